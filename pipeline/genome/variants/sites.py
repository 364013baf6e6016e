"""Variants as rows of chrom, start, ref and alt."""

import numpy as np
import pandas as pd

from conatlas.data.alleles import OTHER
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.pipeline.core.cells import capture, whole_numbers

LOCUS = r"^(?i:chr)?(?P<chrom>[0-9]{1,2}|[XYxy]|MT?)[:_-](?P<pos>[0-9,]+)(?:-[0-9,]+)?(?P<alleles>[:_ -].*)?$"
ALLELES = r"^[:_ -]?(?P<ref>[ACGTNacgtn]+|-)[:_/>-](?P<alt>[ACGTNacgtn][ACGTNacgtn,*]*|-)$"
# On another assembly a letter agrees one time in four, and those variants would get another base's answer.
LEAST_WRONG, MOST_WRONG = 3, 0.2
LEAST_TO_VOUCH = 8


def read_sites(chrom: pd.Series, pos: pd.Series, ref: pd.Series, alt: pd.Series, variant: pd.Series) -> pd.DataFrame:
    """Position and alleles, from their own columns or from cells such as `1:1000:A:G` and `A>G`."""
    position = whole_numbers(pos)
    alleles = variant
    for cells in (pos, variant):
        if (open_rows := position.isna() & (cells != "")).any():
            locus = capture(cells[open_rows], LOCUS).query("pos != ''")
            position = position.fillna(whole_numbers(locus["pos"]))
            chrom = chrom.mask(chrom == "", locus["chrom"]).fillna("")
            alleles = locus["alleles"][locus["alleles"] != ""].reindex(alleles.index).fillna(alleles)
    if (open_rows := (ref == "") & (alt == "") & (alleles != "")).any():
        written = _without_brackets(alleles[open_rows])
        found = capture(written, ALLELES).reindex(ref.index, fill_value="")
        ref, alt = ref.mask(open_rows, found["ref"]), alt.mask(open_rows, found["alt"])
    return pd.DataFrame({"chrom": chrom, "start": position - 1, "ref": ref.str.upper(), "alt": alt.str.upper()})


def _without_brackets(alleles: pd.Series) -> pd.Series:
    """Hail's `["T","G"]` as `T>G`."""
    listed = alleles[alleles.str.startswith("[")].str.replace(r"[\[\]\"' ]", "", regex=True)
    return alleles.mask(alleles.str.startswith("["), listed.str.replace(",", ">", n=1))


def trimmed(ref: str, alt: str) -> tuple[int, str, str]:
    """Without the letters that both share at the end, and then at the start; and how many went there."""
    shared = min(len(ref), len(alt))
    tail = next((n for n in range(shared) if ref[-1 - n] != alt[-1 - n]), shared)
    head = next((n for n in range(shared - tail) if ref[n] != alt[n]), shared - tail)
    return head, ref[head : len(ref) - tail], alt[head : len(alt) - tail]


def _substitution(ref: str, alt: str) -> tuple[str, int, int, int]:
    ref, alt = (allele.replace("-", "") for allele in (ref, alt))
    if set(ref + alt) <= set("ACGT"):
        shift, old, new = trimmed(ref, alt)
        if len(old) == len(new) == 1:
            return "snv", shift, "ACGT".index(old), "ACGT".index(new)
        if len(old) != len(new):
            return "indel", 0, OTHER, OTHER
    return "not_snv", 0, OTHER, OTHER


def substitutions(sites: pd.DataFrame) -> pd.DataFrame:
    """`kind` is snv, indel, not_snv or no_position. An snv has its base's `start`, and its letters' numbers."""
    codes, pairs = pd.factorize(sites["ref"] + " " + sites["alt"])
    rows = [_substitution(*pair.partition(" ")[::2]) for pair in pairs.tolist()]
    types = {"kind": "str", "start": np.int64, "ref": np.int64, "alt": np.int64}
    table = pd.DataFrame(rows, columns=list(types)).astype(types).take(codes).set_axis(sites.index)
    start = sites["start"].fillna(-1).to_numpy(np.int64)
    placed = (start >= 0) & (sites["chrom"] != "")
    return table.assign(kind=table["kind"].where(placed, "no_position"), start=start + table["start"])


def letters_vouch(counts: np.ndarray) -> bool:
    """Given how many reference letters agree and differ. By luck, eight agree once in 65,000 files."""
    return bool(counts[0] >= LEAST_TO_VOUCH and counts[1] <= 0.05 * counts.sum())


def check_letters(counts: np.ndarray, dataset: Dataset, file: str) -> None:
    if counts[1] >= LEAST_WRONG and counts[1] > MOST_WRONG * counts.sum():
        raise InputError(
            f"{counts[1]:,} of the {counts.sum():,} reference letters that could be checked are not those of "
            f"{dataset.manifest.assembly or 'the genome'} in “{dataset.name}”. "
            "The variants are probably of another assembly, or their positions count from 0.",
            file,
        )


def holds_variants(sites: pd.DataFrame) -> bool:
    return bool((sites["start"].notna() & (sites["chrom"] != "") & (sites["ref"] != "") & (sites["alt"] != "")).any())
