"""Variants as rows of chrom, start, ref and alt."""

import numpy as np
import pandas as pd

from conatlas.data.alleles import UNKNOWN_BASE
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.pipeline.core.cells import capture, whole_numbers

LOCUS = r"^(?i:chr)?(?P<chrom>[0-9]{1,2}|[XYxy]|MT?)[:_-](?P<pos>[0-9,]+)(?:-[0-9,]+)?(?P<alleles>[:_ -].*)?$"
ALLELES = r"^[:_ -]?(?P<ref>[ACGTNacgtn]+|-)[:_/>-](?P<alt>[ACGTNacgtn][ACGTNacgtn,*]*|-)$"
# On another assembly a base matches one time in four, and those variants would get another base's answer.
MISMATCHES_TO_REFUSE = 3
FRACTION_TO_REFUSE = 0.2
# By luck, eight bases match once in 65,000 files.
MATCHES_TO_CONFIRM = 8
FRACTION_TOLERATED = 0.05


def read_sites(chrom: pd.Series, pos: pd.Series, ref: pd.Series, alt: pd.Series, variant: pd.Series) -> pd.DataFrame:
    """Position and alleles, from columns of their own or from cells such as `1:1000:A:G` and `A>G`.

    `start` counts from 0, and is missing where no position can be read.
    """
    position = whole_numbers(pos)
    alleles = variant
    for cells in (pos, variant):
        unplaced = position.isna() & (cells != "")
        if unplaced.any():
            locus = capture(cells[unplaced], LOCUS).query("pos != ''")
            position = position.fillna(whole_numbers(locus["pos"]))
            chrom = chrom.mask(chrom == "", locus["chrom"]).fillna("")
            alleles = locus["alleles"][locus["alleles"] != ""].reindex(alleles.index).fillna(alleles)
    in_one_cell = (ref == "") & (alt == "") & (alleles != "")
    if in_one_cell.any():
        found = capture(_without_brackets(alleles[in_one_cell]), ALLELES).reindex(ref.index, fill_value="")
        ref = ref.mask(in_one_cell, found["ref"])
        alt = alt.mask(in_one_cell, found["alt"])
    return pd.DataFrame({"chrom": chrom, "start": position - 1, "ref": ref.str.upper(), "alt": alt.str.upper()})


def _without_brackets(alleles: pd.Series) -> pd.Series:
    """Hail's `["T","G"]` as `T>G`."""
    bracketed = alleles.str.startswith("[")
    listed = alleles[bracketed].str.replace(r"[\[\]\"' ]", "", regex=True)
    return alleles.mask(bracketed, listed.str.replace(",", ">", n=1))


def holds_variants(sites: pd.DataFrame) -> bool:
    """Whether any row has a chromosome, a position and both alleles."""
    placed = sites["start"].notna() & (sites["chrom"] != "")
    return bool((placed & (sites["ref"] != "") & (sites["alt"] != "")).any())


def trimmed(ref: str, alt: str) -> tuple[int, str, str]:
    """Drop the bases that both alleles have at the end, and then at the start.

    Returns how many were dropped at the start, and what is left of `ref` and of `alt`.
    """
    shorter = min(len(ref), len(alt))
    tail = 0
    while tail < shorter and ref[-1 - tail] == alt[-1 - tail]:
        tail += 1
    head = 0
    while head < shorter - tail and ref[head] == alt[head]:
        head += 1
    return head, ref[head : len(ref) - tail], alt[head : len(alt) - tail]


def changed_spans(sites: pd.DataFrame) -> pd.DataFrame:
    """The `start` and `end` of the bases that each site replaces, and how many are `inserted` in their place.

    An insertion has `start == end`. Alleles that are not bases, such as "del(4)", count as a change of one base.
    """
    pair_of_site, pairs = pd.factorize(sites["ref"] + " " + sites["alt"])
    by_pair = np.array([_changed_span(pair) for pair in pairs.tolist()], np.int64).reshape(-1, 3)
    shift, removed, inserted = by_pair[pair_of_site].T
    start = sites["start"].fillna(-1).to_numpy(np.int64) + shift
    return pd.DataFrame({"start": start, "end": start + removed, "inserted": inserted}, index=sites.index)


def _changed_span(pair: str) -> tuple[int, int, int]:
    """From two alleles with a space between: the offset of the change, and its old and new lengths."""
    ref, _, alt = pair.replace("-", "").partition(" ")
    if ref == alt or not set(ref + alt) <= set("ACGT"):
        return 0, 1, 1
    if not ref:  # such an insertion follows its position
        return 1, 0, len(alt)
    shift, old, new = trimmed(ref, alt)
    return shift, len(old), len(new)


def substitutions(sites: pd.DataFrame) -> pd.DataFrame:
    """Each site's `kind`: snv, indel, not_snv or no_position.

    An snv also has the `start` of the base that changes, and `ref` and `alt` as places in ACGT.
    """
    pair_of_site, pairs = pd.factorize(sites["ref"] + " " + sites["alt"])
    types = {"kind": "str", "start": np.int64, "ref": np.int64, "alt": np.int64}
    by_pair = pd.DataFrame([_substitution(pair) for pair in pairs.tolist()], columns=list(types)).astype(types)
    table = by_pair.take(pair_of_site).set_axis(sites.index)
    start = sites["start"].fillna(-1).to_numpy(np.int64)
    placed = (start >= 0) & (sites["chrom"] != "")
    return table.assign(kind=table["kind"].where(placed, "no_position"), start=start + table["start"])


def _substitution(pair: str) -> tuple[str, int, int, int]:
    """From two alleles with a space between: the kind, the changed base's offset, and its old and new number."""
    ref, _, alt = pair.replace("-", "").partition(" ")
    if set(ref + alt) <= set("ACGT"):
        shift, old, new = trimmed(ref, alt)
        if len(old) == len(new) == 1:
            return "snv", shift, "ACGT".index(old), "ACGT".index(new)
        if len(old) != len(new):
            return "indel", 0, UNKNOWN_BASE, UNKNOWN_BASE
    return "not_snv", 0, UNKNOWN_BASE, UNKNOWN_BASE


def reference_bases_match(counts: np.ndarray) -> bool:
    """Whether enough reference bases match to confirm an assembly. `counts` are the matches and the mismatches."""
    matches, mismatches = counts
    return bool(matches >= MATCHES_TO_CONFIRM and mismatches <= FRACTION_TOLERATED * (matches + mismatches))


def check_reference_bases(counts: np.ndarray, dataset: Dataset, file: str) -> None:
    """Refuse a file whose reference bases are not the data set's. `counts` are the matches and the mismatches."""
    matches, mismatches = counts
    checked = matches + mismatches
    if mismatches >= MISMATCHES_TO_REFUSE and mismatches > FRACTION_TO_REFUSE * checked:
        raise InputError(
            f"{mismatches:,} of the {checked:,} reference letters that could be checked are not those of "
            f"{dataset.manifest.assembly or 'the genome'} in “{dataset.name}”. "
            "The variants are probably of another assembly, or their positions count from 0.",
            file,
        )
