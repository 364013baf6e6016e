"""Reading a stored score, copied or linked: at variants, base by base, or in bins."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from conatlas.data.alleles import BASES
from conatlas.data.dataset import Dataset
from conatlas.data.positional import positional
from conatlas.pipeline.core.chromosomes import matching_sequences, names_by_key, sequence_key
from conatlas.pipeline.core.intervals import merged
from conatlas.pipeline.genome.variants.sites import trimmed
from conatlas.pipeline.io.tracks import Track, spread_runs
from conatlas.pipeline.scores.linked import check_width, is_linked, linked_ends, linked_rows
from conatlas.pipeline.scores.tracks import BIN, Runs, binned, per_position

CHANGE = ["changed", "old", "new"]


def by_allele(dataset: Dataset) -> bool:
    """Whether it scores each substitution, as CADD does, and not each base."""
    return bool(dataset.manifest.parameters["by_allele"])


def is_phred(dataset: Dataset) -> bool:
    """Whether it is a PHRED-scaled rank, with a raw score beside it. In release 0.3.0, every score by allele was."""
    return bool(dataset.manifest.parameters.get("phred", by_allele(dataset)))


def _read_groups(dataset: Dataset, chrom: str, groups: range | list[int]) -> pd.DataFrame:
    columns = ["start", "end", "score"]
    if by_allele(dataset):
        columns += ["ref", "alt", "raw"]
    return positional(dataset, "scores").read(chrom, groups, columns).to_pandas()


def _chromosomes(dataset: Dataset) -> list[str]:
    return list(linked_ends(dataset)) if is_linked(dataset) else positional(dataset, "scores").chromosomes


def _runs_around(dataset: Dataset, chrom: str, start: int, end: int) -> Runs:
    """Those that reach into the interval, and perhaps more."""
    if is_linked(dataset):
        return per_position(linked_rows(dataset, chrom, np.array([[start, end]])))
    groups = positional(dataset, "scores").groups(chrom, start, end)
    return per_position(_read_groups(dataset, chrom, groups))


def every_run(dataset: Dataset) -> Iterator[tuple[str, Runs]]:
    """The whole of a copied score, a row group at a time, each with its chromosome."""
    table = positional(dataset, "scores")
    for chrom in table.chromosomes:
        for group in table.groups(chrom):
            yield chrom, per_position(_read_groups(dataset, chrom, [group]))


class StoredTrack(Track):
    """A stored score, where a bigWig or bedGraph file could stand."""

    def __init__(self, dataset: Dataset) -> None:
        self.name = dataset.name
        self.dataset = dataset
        self._names = names_by_key(_chromosomes(dataset), dataset.name)
        self.ends = {}
        for key, chrom in self._names.items():
            if is_linked(dataset):
                self.ends[key] = linked_ends(dataset)[chrom]
            else:
                _, self.ends[key] = positional(dataset, "scores").span(chrom)

    def between(self, key: str, start: int, end: int) -> np.ndarray:
        """A score or NaN for each base."""
        if key not in self.ends:
            return np.full(end - start, np.nan)
        return spread_runs(_runs_around(self.dataset, self._names[key], start, end), start, end)


def mean_scores(dataset: Dataset, chrom: str, edges: np.ndarray) -> np.ndarray:
    """The mean over the scored bases between each two edges; NaN where there are none.

    A linked score has no stored bins, so it raises LinkError for a view that would take long to read.
    """
    stored_chrom = names_by_key(_chromosomes(dataset), dataset.name).get(sequence_key(chrom))
    if stored_chrom is None:
        return np.full(len(edges) - 1, np.nan)
    if is_linked(dataset):
        check_width(dataset, edges[-2] - edges[0])  # the last bin may reach beyond the view
    if is_linked(dataset) or edges[1] - edges[0] < BIN:
        bases, total = binned(_runs_around(dataset, stored_chrom, edges[0], edges[-1]), edges)
    else:
        table = positional(dataset, "bins")
        if stored_chrom not in table.chromosomes:  # it has only indels
            return np.full(len(edges) - 1, np.nan)
        groups = table.groups(stored_chrom, edges[0], edges[-1])
        bins = table.read(stored_chrom, groups, ["start", "bases", "total"])
        places = np.searchsorted(bins["start"].to_numpy(), edges)
        bases = _sums_between(bins["bases"].to_numpy(), places)
        total = _sums_between(bins["total"].to_numpy(), places)
    return total / np.where(bases > 0, bases, np.nan)


def _sums_between(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    return np.diff(np.r_[0, np.cumsum(values)][places])


def variant_scores(dataset: Dataset, sites: pd.DataFrame) -> pd.DataFrame:
    """Each variant's `score`, and `raw` if it is a PHRED score. A score of bases has values for SNVs only.

    Alleles match once the bases that they share are trimmed, so ATT>AT finds the score of AT>A.
    `wrong` is 1 where the variant's reference base differs from the score's, 0 where they match, and else NaN.
    A linked file that cannot be read raises LinkError.
    """
    chrom = matching_sequences(sites["chrom"], _chromosomes(dataset), dataset.manifest.assembly or "").to_numpy()
    variants = _with_changes(sites[["start", "ref", "alt"]].reset_index(drop=True)).assign(chrom=chrom)
    variants = variants[(chrom != "") & (variants["start"] >= 0) & (variants["is_snv"] | by_allele(dataset))]

    found = np.full((3, len(sites)), np.nan, np.float32)
    look_up = _look_up_alleles if by_allele(dataset) else _look_up_bases
    for name, on_chromosome in variants.groupby("chrom"):
        look_up(dataset, str(name), on_chromosome, found)
    return pd.DataFrame(found.T, index=sites.index, columns=["score", "raw", "wrong"])


def _look_up_bases(dataset: Dataset, chrom: str, snvs: pd.DataFrame, found: np.ndarray) -> None:
    """Fill in `found`, at the places that the SNVs' index gives."""
    score, _, _ = found
    position = snvs["changed"].sort_values()
    for rows in _rows_at(dataset, chrom, position.to_numpy()):
        starts, ends, values = per_position(rows)
        near = position.iloc[np.searchsorted(position, starts[0]) : np.searchsorted(position, ends[-1])]
        run = np.searchsorted(ends, near, "right")
        is_inside = starts[run] <= near.to_numpy()
        score[near.index[is_inside]] = values[run[is_inside]]


def _look_up_alleles(dataset: Dataset, chrom: str, variants: pd.DataFrame, found: np.ndarray) -> None:
    """The same. A change may be written at the variant's position, at its own, or at the base before an indel."""
    score, raw, wrong = found
    before_indels = variants["changed"][~variants["is_snv"]] - 1
    positions = np.unique(np.r_[variants["start"], variants["changed"], before_indels].clip(0))
    parts = [rows[rows["start"].isin(positions)] for rows in _rows_at(dataset, chrom, positions)]
    if not parts:
        return
    rows = _with_changes(pd.concat(parts, ignore_index=True))

    same_change = variants[CHANGE].reset_index(names="row").merge(rows, on=CHANGE)
    same_change = same_change.sort_values("score").drop_duplicates("row", keep="last")  # a file may write it twice
    score[same_change["row"]] = same_change["score"]
    raw[same_change["row"]] = same_change.get("raw", np.nan)

    stored_bases = rows[rows["ref"] != "-"].drop_duplicates("start").set_index("start")["ref"].str[:1]
    snvs = variants[variants["is_snv"]].join(stored_bases.rename("stored"), on="changed", how="inner")
    wrong[snvs.index] = snvs["old"] != snvs["stored"]


def _with_changes(variants: pd.DataFrame) -> pd.DataFrame:
    """With what each one changes, however it is written: from the position `changed`, the bases `old` to `new`."""
    pair_of_variant, pairs = pd.factorize(variants["ref"].fillna("") + " " + variants["alt"].fillna(""))
    types = {"shift": np.int64, "old": "str", "new": "str", "is_snv": bool}
    by_pair = pd.DataFrame([_change(pair) for pair in pairs.tolist()], columns=list(types)).astype(types)
    changes = by_pair.take(pair_of_variant).set_axis(variants.index)
    start = variants["start"].fillna(-1).to_numpy(np.int64)
    return variants.assign(start=start, changed=start + changes.pop("shift"), **changes)


def _change(pair: str) -> tuple[int, str, str, bool]:
    """From two alleles with a space between: the change's offset, its old and new bases, and whether it is an SNV."""
    ref, _, alt = pair.replace("-", "").partition(" ")
    if "" in pair.split(" ") or not set(ref + alt) <= set(BASES):  # such alleles match only as they are written
        return 0, pair, "", False
    if not ref:  # such an insertion follows its position
        return 1, "", alt, False
    shift, old, new = trimmed(ref, alt)
    return shift, old, new, len(old) == len(new) == 1


def _rows_at(dataset: Dataset, chrom: str, positions: np.ndarray) -> Iterator[pd.DataFrame]:
    """Sorted rows, in parts that are not empty, among which are all those at these positions."""
    if is_linked(dataset):
        rows = linked_rows(dataset, chrom, merged(np.column_stack([positions, positions + 1])))
        if len(rows):
            yield rows
        return
    _, starts, ends = positional(dataset, "scores").index(chrom)
    group = np.searchsorted(ends, positions, "right").clip(max=len(ends) - 1)
    is_inside = (positions >= starts[group]) & (positions < ends[group])
    for number in np.unique(group[is_inside]).tolist():
        yield _read_groups(dataset, chrom, [number])


def reference_base_checks(found: pd.DataFrame) -> np.ndarray:
    """From `variant_scores`: how many reference bases match the score's, and how many do not."""
    return np.array([(found["wrong"] == 0).sum(), (found["wrong"] == 1).sum()])
