"""Reading a stored score: at variants, base by base, or in bins."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from conatlas.data.alleles import LETTERS
from conatlas.data.dataset import Dataset
from conatlas.data.positional import positional
from conatlas.pipeline.core.chromosomes import own_names, sequence_key
from conatlas.pipeline.genome.variants.sites import substitutions
from conatlas.pipeline.io.tracks import Track, spread_runs
from conatlas.pipeline.scores.saving import BIN, Runs, binned, per_position


def by_allele(dataset: Dataset) -> bool:
    return bool(dataset.manifest.parameters["by_allele"])


def _rows(dataset: Dataset, chrom: str, groups: range | list[int]) -> pd.DataFrame:
    columns = ["start", "end", "score", *["ref", "alt", "raw"] * by_allele(dataset)]
    return positional(dataset, "scores").read(chrom, groups, columns).to_pandas()


def runs_between(dataset: Dataset, chrom: str, start: int, end: int) -> Runs:
    return per_position(_rows(dataset, chrom, positional(dataset, "scores").groups(chrom, start, end)))


def every_run(dataset: Dataset) -> Iterator[tuple[str, Runs]]:
    table = positional(dataset, "scores")
    for chrom in table.chromosomes:
        yield from ((chrom, per_position(_rows(dataset, chrom, [group]))) for group in table.groups(chrom))


class StoredTrack(Track):
    def __init__(self, dataset: Dataset) -> None:
        self.name, self.dataset, table = dataset.name, dataset, positional(dataset, "scores")
        self._names = {sequence_key(name): name for name in table.chromosomes}
        self.ends = {key: table.span(name)[1] for key, name in self._names.items()}

    def between(self, key: str, start: int, end: int) -> np.ndarray:
        if key not in self._names:
            return np.full(end - start, np.nan)
        return spread_runs(runs_between(self.dataset, self._names[key], start, end), start, end)


def mean_scores(dataset: Dataset, chrom: str, edges: np.ndarray) -> np.ndarray:
    """Over the scored bases between each two edges; NaN where there are none."""
    table = positional(dataset, "bins")
    if (name := next((own for own in table.chromosomes if sequence_key(own) == sequence_key(chrom)), None)) is None:
        return np.full(len(edges) - 1, np.nan)
    if edges[1] - edges[0] < BIN:
        bases, total = binned(runs_between(dataset, name, edges[0], edges[-1]), edges)
    else:
        bins = table.read(name, table.groups(name, edges[0], edges[-1]), ["start", "bases", "total"])
        places = np.searchsorted(bins["start"].to_numpy(), edges)
        bases, total = (np.diff(np.r_[0, np.cumsum(bins[own].to_numpy())][places]) for own in ("bases", "total"))
    return total / np.where(bases > 0, bases, np.nan)


def variant_scores(dataset: Dataset, sites: pd.DataFrame) -> pd.DataFrame:
    """`score`, and `raw` if it is by allele. A score of bases has none for a change of several.

    `wrong` marks a reference letter that is not the score's own.
    """
    table, changes, alleles = positional(dataset, "scores"), substitutions(sites), by_allele(dataset)
    single = (changes["kind"] == "snv").to_numpy()
    letters = {name: np.where(single, np.array(list(LETTERS))[changes[name]], sites[name]) for name in ("ref", "alt")}
    wanted = pd.DataFrame({"start": changes["start"].to_numpy(), **letters, "row": np.arange(len(sites))})
    chrom = own_names(sites["chrom"], table.chromosomes, dataset.manifest.assembly or "").to_numpy()
    found = np.full((3, len(sites)), np.nan, np.float32)
    for name, own in wanted[(chrom != "") & (single | alleles)].groupby(lambda row: chrom[row]):
        _, starts, ends = table.index(name)
        group = np.searchsorted(ends, own["start"], "right").clip(max=len(ends) - 1)
        within = ((own["start"] >= starts[group]) & (own["start"] < ends[group])).to_numpy()
        for number, near in own[within].groupby(group[within]):
            rows = _rows(dataset, name, [number])
            if alleles:
                rows = rows[rows["start"].isin(near["start"])]
                both = near.merge(rows, on=["start", "ref", "alt"])
                found[:2, both["row"]] = both[["score", "raw"]].to_numpy().T
                known = near[single[near["row"]]].merge(rows.drop_duplicates("start"), on="start")
                found[2, known["row"]] = known["ref_x"] != known["ref_y"].str[0]
            else:
                at = np.searchsorted(rows["end"], near["start"], "right")
                hit = rows["start"].to_numpy()[at] <= near["start"].to_numpy()
                found[0, near["row"][hit]] = rows["score"].to_numpy()[at[hit]]
    return pd.DataFrame(found.T, sites.index, ["score", "raw", "wrong"])


def letter_checks(found: pd.DataFrame) -> np.ndarray:
    return np.array([(found["wrong"] == value).sum() for value in (0, 1)])
