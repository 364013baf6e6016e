"""The states of variants' reference and alternate letters."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from conatlas.data.alleles import LETTERS, OTHER, AlleleReader
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.genome import GenomeReader
from conatlas.data.messages import hint
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.tables import MAKE_ONE, check_assembly, covered_bases, in_regions
from conatlas.pipeline.core.assemblies import on_assembly
from conatlas.pipeline.core.chromosomes import own_names
from conatlas.pipeline.genome.variants.reading import VariantFile
from conatlas.pipeline.genome.variants.sites import check_letters, letters_vouch, substitutions

STATUSES = {
    "ok": "the reference letter is the alignment's",
    "unchecked": "has states, but the table has no letter to check the reference against",
    "ref_mismatch": "the reference letter is not the alignment's",
    "uncovered": "the table does not cover the position",
    "indel": "an insertion or deletion, which has no allele-specific state",
    "not_snv": "several bases, a symbolic allele, or alleles that are missing",
    "no_position": "no chromosome and position could be read",
}
PLACED = ["ok", "unchecked"]
LOOKED_AT, CHECKED_IN_GENOME = 20_000, 300  # variants, to tell their assembly


def variant_states(dataset: Dataset, sites: pd.DataFrame, *, context: bool = False) -> pd.DataFrame:
    """For each row of chrom, start, ref and alt: `status`, `ref_state`, `alt_state`, and the table's own `letter`.

    `chrom` and `start` are the changed base's, as the table has them. With `context`, `in_context` says whether
    the letters on both sides are known.
    """
    reader, changes = AlleleReader(dataset), substitutions(sites)
    chrom = own_names(sites["chrom"], reader.table.chromosomes, dataset.manifest.assembly or "")
    start, ref, alt = (changes[name].to_numpy() for name in ("start", "ref", "alt"))
    letter, states = np.full((3, len(sites)), -1), np.zeros((2, len(sites)), np.int64)
    wanted = np.flatnonzero((chrom != "") & (changes["kind"] == "snv"))
    for name, rows in pd.Series(wanted).groupby(chrom.array[wanted]):
        offsets, own = (-1, 0, 1) if context else (0,), rows.to_numpy()
        found = reader.at(name, np.unique(start[own, None] + offsets))
        for offset in offsets if len(found.start) else ():
            at = np.searchsorted(found.start, start[own] + offset).clip(max=len(found.start) - 1)
            hit = found.start[at] == start[own] + offset
            letter[offset, own[hit]] = found.ref[at[hit]]
            if not offset:
                states[:, own[hit]] = found.states[np.stack([ref, alt])[:, own[hit]], at[hit]]
    rules = [changes["kind"] != "snv", letter[0] < 0, letter[0] == OTHER, letter[0] != ref]
    status = np.select(rules, [changes["kind"].to_numpy(object), "uncovered", "unchecked", "ref_mismatch"], "ok")
    table = pd.DataFrame({"chrom": chrom, "start": start, "status": pd.Categorical(status, list(STATUSES))})
    table["ref_state"], table["alt_state"] = (
        pd.arrays.IntegerArray(own, ~table["status"].isin(PLACED).to_numpy()) for own in states
    )
    return table.assign(
        letter=np.array([*LETTERS, ""])[letter[0]], in_context=((letter >= 0) & (letter < OTHER)).all(axis=0)
    )


def letter_counts(found: pd.DataFrame) -> np.ndarray:
    """How many reference letters agree with the table, and how many do not."""
    return np.array([(found["status"] == status).sum() for status in ("ok", "ref_mismatch")])


def checked_states(dataset: Dataset, sites: pd.DataFrame, file: str, *, context: bool = False) -> pd.DataFrame:
    found = variant_states(dataset, sites, context=context)
    check_letters(letter_counts(found), dataset, file)
    return found


def best_covering(tables: Sequence[Dataset], sites: pd.DataFrame) -> Dataset:
    """The table whose regions hold the most sites, and of equals the largest."""
    return max(tables, key=lambda own: (in_regions(own, sites).sum(), covered_bases(own)))


def _letters(dataset: Dataset, sites: pd.DataFrame) -> np.ndarray:
    if dataset.manifest.kind == "alleles":
        return letter_counts(variant_states(dataset, sites))
    genome, counts = GenomeReader(dataset), np.zeros(2, np.int64)
    changes = substitutions(sites := sites.iloc[:: len(sites) // CHECKED_IN_GENOME + 1])
    chrom = own_names(sites["chrom"], genome.sizes, dataset.manifest.assembly or "")
    for name, own in changes[(changes["kind"] == "snv") & (chrom != "")].groupby(chrom):
        found = genome.at(name, own["start"].to_numpy())
        counts += (found == own["ref"]).sum(), ((found != own["ref"]) & (found < OTHER)).sum()
    return counts


def variants_assembly(store: Store, table: str, given: str, variants: VariantFile) -> str:
    """As given, else as the header names it, else the one for which the reference letters vouch.

    Naming an allele `table` does not say that the variants are of its assembly.
    """
    if assembly := given or variants.assembly():
        return assembly
    known = [store.get(table, "alleles")] if table else [*store.datasets("alleles"), *store.datasets("genome")]
    counts = {own: _letters(own, variants.first.sites.head(LOOKED_AT)) for own in known}
    fitting = [own for own in known if letters_vouch(counts[own])]
    if table and not fitting:
        check_letters(counts[known[0]], known[0], variants.name)
    if not fitting or len(on_assembly(fitting, assembly := fitting[0].manifest.assembly or "")) < len(fitting):
        cause = f"does not show which assembly it is of. Give the variants' assembly{hint('assembly')}."
        raise InputError(cause, variants.name)
    return assembly


def choose_table(store: Store, name: str, assembly: str, sites: pd.DataFrame) -> Dataset:
    if name:
        check_assembly(dataset := store.get(name, "alleles"), assembly)
        return dataset
    tables = store.datasets("alleles")
    if not (fitting := on_assembly(tables, assembly)):
        there = some(dict.fromkeys(own.manifest.assembly for own in tables))
        raise InputError(f"The store has no allele table of {assembly}, only of {there}. {MAKE_ONE}")
    return best_covering(fitting, sites)


def table_for(store: Store, name: str, assembly: str, variants: VariantFile) -> Dataset:
    return choose_table(store, name, variants_assembly(store, name, assembly, variants), variants.first.sites)
