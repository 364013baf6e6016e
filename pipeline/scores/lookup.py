"""Reading a stored score: at variants, base by base, or in bins."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from conatlas.data.alleles import BASES
from conatlas.data.dataset import Dataset
from conatlas.data.positional import positional
from conatlas.pipeline.core.chromosomes import matching_sequences, names_by_key, sequence_key
from conatlas.pipeline.genome.variants.sites import substitutions
from conatlas.pipeline.io.tracks import Track, spread_runs
from conatlas.pipeline.scores.tracks import BIN, Runs, binned, per_position


def by_allele(dataset: Dataset) -> bool:
    """Whether it scores each substitution, as CADD does, and not each base."""
    return bool(dataset.manifest.parameters["by_allele"])


def _read_groups(dataset: Dataset, chrom: str, groups: range | list[int]) -> pd.DataFrame:
    columns = ["start", "end", "score"]
    if by_allele(dataset):
        columns += ["ref", "alt", "raw"]
    return positional(dataset, "scores").read(chrom, groups, columns).to_pandas()


def _runs_around(dataset: Dataset, chrom: str, start: int, end: int) -> Runs:
    """Those of every row group that reaches into the interval."""
    groups = positional(dataset, "scores").groups(chrom, start, end)
    return per_position(_read_groups(dataset, chrom, groups))


def every_run(dataset: Dataset) -> Iterator[tuple[str, Runs]]:
    """The whole score, a row group at a time, each with its chromosome."""
    table = positional(dataset, "scores")
    for chrom in table.chromosomes:
        for group in table.groups(chrom):
            yield chrom, per_position(_read_groups(dataset, chrom, [group]))


class StoredTrack(Track):
    """A stored score, where a bigWig or bedGraph file could stand."""

    def __init__(self, dataset: Dataset) -> None:
        self.name = dataset.name
        self.dataset = dataset
        table = positional(dataset, "scores")
        self._names = names_by_key(table.chromosomes, dataset.name)
        self.ends = {}
        for key, chrom in self._names.items():
            _, self.ends[key] = table.span(chrom)

    def between(self, key: str, start: int, end: int) -> np.ndarray:
        """A score or NaN for each base."""
        if key not in self.ends:
            return np.full(end - start, np.nan)
        return spread_runs(_runs_around(self.dataset, self._names[key], start, end), start, end)


def mean_scores(dataset: Dataset, chrom: str, edges: np.ndarray) -> np.ndarray:
    """The mean over the scored bases between each two edges; NaN where there are none."""
    table = positional(dataset, "bins")
    stored_chrom = names_by_key(table.chromosomes, dataset.name).get(sequence_key(chrom))
    if stored_chrom is None:
        return np.full(len(edges) - 1, np.nan)
    if edges[1] - edges[0] < BIN:
        bases, total = binned(_runs_around(dataset, stored_chrom, edges[0], edges[-1]), edges)
    else:
        groups = table.groups(stored_chrom, edges[0], edges[-1])
        bins = table.read(stored_chrom, groups, ["start", "bases", "total"])
        places = np.searchsorted(bins["start"].to_numpy(), edges)
        bases = _sums_between(bins["bases"].to_numpy(), places)
        total = _sums_between(bins["total"].to_numpy(), places)
    return total / np.where(bases > 0, bases, np.nan)


def _sums_between(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    return np.diff(np.r_[0, np.cumsum(values)][places])


def variant_scores(dataset: Dataset, sites: pd.DataFrame) -> pd.DataFrame:
    """Each variant's `score`, and `raw` if the score is by allele. A score of bases has values for SNVs only.

    `wrong` is 1 where the variant's reference base differs from the score's, 0 where they match, and else NaN.
    """
    changes = substitutions(sites)
    is_snv = (changes["kind"] == "snv").to_numpy()
    bases = np.array(list(BASES))
    variants = pd.DataFrame(
        {
            "start": changes["start"].to_numpy(),
            "ref": np.where(is_snv, bases[changes["ref"]], sites["ref"]),
            "alt": np.where(is_snv, bases[changes["alt"]], sites["alt"]),
            "row": np.arange(len(sites)),
        }
    )
    stored_chromosomes = positional(dataset, "scores").chromosomes
    chrom = matching_sequences(sites["chrom"], stored_chromosomes, dataset.manifest.assembly or "").to_numpy()
    can_have_score = (chrom != "") & (is_snv | by_allele(dataset))

    found = np.full((3, len(sites)), np.nan, np.float32)
    score, raw, wrong = found
    for near, rows in _with_row_groups(dataset, variants[can_have_score], chrom):
        if by_allele(dataset):
            rows = rows[rows["start"].isin(near["start"])]
            same_allele = near.merge(rows, on=["start", "ref", "alt"])
            score[same_allele["row"]] = same_allele["score"]
            raw[same_allele["row"]] = same_allele["raw"]
            snvs = near[is_snv[near["row"]]]
            same_position = snvs.merge(rows.drop_duplicates("start"), on="start", suffixes=("", "_stored"))
            wrong[same_position["row"]] = same_position["ref"] != same_position["ref_stored"].str[0]
        else:
            run = np.searchsorted(rows["end"], near["start"], "right")
            is_inside = rows["start"].to_numpy()[run] <= near["start"].to_numpy()
            score[near["row"][is_inside]] = rows["score"].to_numpy()[run[is_inside]]
    return pd.DataFrame(found.T, index=sites.index, columns=["score", "raw", "wrong"])


def _with_row_groups(
    dataset: Dataset, variants: pd.DataFrame, chrom: np.ndarray
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """For each row group that holds some of the variants: those variants, and its rows. `chrom` goes by their index."""
    table = positional(dataset, "scores")
    for name, on_chromosome in variants.groupby(lambda row: chrom[row]):
        _, starts, ends = table.index(name)
        position = on_chromosome["start"]
        group = np.searchsorted(ends, position, "right").clip(max=len(ends) - 1)
        is_inside = ((position >= starts[group]) & (position < ends[group])).to_numpy()
        for number, near in on_chromosome[is_inside].groupby(group[is_inside]):
            yield near, _read_groups(dataset, name, [number])


def reference_base_checks(found: pd.DataFrame) -> np.ndarray:
    """From `variant_scores`: how many reference bases match the score's, and how many do not."""
    return np.array([(found["wrong"] == 0).sum(), (found["wrong"] == 1).sum()])
