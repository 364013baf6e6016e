"""The states of variants' reference and alternate bases, and the allele table to take them from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.alleles import BASES, UNKNOWN_BASE, AlleleReader, Bases
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.genome import GenomeReader
from conatlas.data.messages import hint
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.tables import MAKE_ONE, check_assembly, covered_bases, in_regions
from conatlas.pipeline.core.assemblies import on_assembly
from conatlas.pipeline.core.chromosomes import matching_sequences
from conatlas.pipeline.genome.builds import check_build, evidence_of_positions
from conatlas.pipeline.genome.exome import build_of
from conatlas.pipeline.genome.variants.reading import VariantFile
from conatlas.pipeline.genome.variants.sites import check_reference_bases, reference_bases_match, substitutions

STATUSES = {
    "ok": "the reference letter is the alignment's",
    "unchecked": "has states, but the table has no letter to check the reference against",
    "ref_mismatch": "the reference letter is not the alignment's",
    "uncovered": "the table does not cover the position",
    "indel": "an insertion or deletion, which has no allele-specific state",
    "not_snv": "several bases, a symbolic allele, or alleles that are missing",
    "no_position": "no chromosome and position could be read",
}
WITH_STATES = ["ok", "unchecked"]
UNCOVERED = -1  # in the place of a base's number
# How many variants are looked at to tell their assembly. In a genome, each may cost a block's reading.
CHECKED_IN_TABLE = 20_000
CHECKED_IN_GENOME = 300


class _TableRows(NamedTuple):
    """What an allele table holds at each site."""

    base: np.ndarray
    ref_state: np.ndarray
    alt_state: np.ndarray
    in_context: np.ndarray


def variant_states(dataset: Dataset, sites: pd.DataFrame, *, context: bool = False) -> pd.DataFrame:
    """For each row of chrom, start, ref and alt: `status`, `ref_state`, `alt_state` and `table_base`.

    `chrom` and `start` are the changed base's, as the table has them. With `context`, `in_context` says whether
    the base and both its neighbours are known.
    """
    reader = AlleleReader(dataset)
    changes = substitutions(sites)
    chrom = matching_sequences(sites["chrom"], reader.table.chromosomes, dataset.manifest.assembly or "")
    found = _look_up(reader, chrom, changes, context=context)
    status = np.select(
        [changes["kind"] != "snv", found.base == UNCOVERED, found.base == UNKNOWN_BASE, found.base != changes["ref"]],
        [changes["kind"].to_numpy(object), "uncovered", "unchecked", "ref_mismatch"],
        default="ok",
    )
    table = pd.DataFrame(
        {"chrom": chrom, "start": changes["start"].to_numpy(), "status": pd.Categorical(status, list(STATUSES))}
    )
    has_no_states = ~table["status"].isin(WITH_STATES).to_numpy()
    return table.assign(
        ref_state=pd.arrays.IntegerArray(found.ref_state, has_no_states),
        alt_state=pd.arrays.IntegerArray(found.alt_state, has_no_states.copy()),
        table_base=np.array([*BASES, ""])[found.base],  # UNCOVERED takes the last
        in_context=found.in_context,
    )


def _look_up(reader: AlleleReader, chrom: pd.Series, changes: pd.DataFrame, *, context: bool) -> _TableRows:
    start, ref, alt = (changes[column].to_numpy() for column in ("start", "ref", "alt"))
    found = _TableRows(
        base=np.full(len(changes), UNCOVERED),
        ref_state=np.zeros(len(changes), np.int64),
        alt_state=np.zeros(len(changes), np.int64),
        in_context=np.zeros(len(changes), bool),
    )
    offsets = (-1, 0, 1) if context else (0,)
    wanted = np.flatnonzero((chrom != "") & (changes["kind"] == "snv"))
    for name, on_chromosome in pd.Series(wanted).groupby(chrom.array[wanted]):
        sites = on_chromosome.to_numpy()
        bases = reader.at(name, np.unique(start[sites, None] + offsets))
        if not len(bases.start):
            continue
        rows, is_covered = _rows_at(bases, start[sites])
        sites = sites[is_covered]
        rows = rows[is_covered]
        found.base[sites] = bases.ref[rows]
        found.ref_state[sites] = bases.states[ref[sites], rows]
        found.alt_state[sites] = bases.states[alt[sites], rows]
        if context:
            found.in_context[sites] = np.all([_is_known(bases, start[sites] + offset) for offset in offsets], axis=0)
    return found


def _rows_at(bases: Bases, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row for each position, and whether it is that position's."""
    rows = np.searchsorted(bases.start, positions).clip(max=len(bases.start) - 1)
    return rows, bases.start[rows] == positions


def _is_known(bases: Bases, positions: np.ndarray) -> np.ndarray:
    rows, is_covered = _rows_at(bases, positions)
    return is_covered & (bases.ref[rows] < UNKNOWN_BASE)


def reference_matches(found: pd.DataFrame) -> np.ndarray:
    """Of the result of `variant_states`: how many reference bases match the table's, and how many do not."""
    return np.array([(found["status"] == status).sum() for status in ("ok", "ref_mismatch")])


def checked_states(dataset: Dataset, sites: pd.DataFrame, file: str, *, context: bool = False) -> pd.DataFrame:
    """`variant_states`, but a file with many wrong reference bases is refused."""
    found = variant_states(dataset, sites, context=context)
    check_reference_bases(reference_matches(found), dataset, file)
    return found


def _matches_in(dataset: Dataset, sites: pd.DataFrame) -> np.ndarray:
    """`reference_matches`, against an allele table or a genome."""
    if dataset.manifest.kind == "alleles":
        return reference_matches(variant_states(dataset, sites))
    genome = GenomeReader(dataset)
    sample = sites.iloc[:: len(sites) // CHECKED_IN_GENOME + 1]
    changes = substitutions(sample)
    chrom = matching_sequences(sample["chrom"], genome.sizes, dataset.manifest.assembly or "")
    matching = differing = 0
    for name, snvs in changes[(changes["kind"] == "snv") & (chrom != "")].groupby(chrom):
        bases = genome.at(name, snvs["start"].to_numpy())
        matching += (bases == snvs["ref"]).sum()
        differing += ((bases != snvs["ref"]) & (bases < UNKNOWN_BASE)).sum()
    return np.array([matching, differing])


def variants_assembly(store: Store, table: str, given: str, variants: VariantFile) -> str:
    """As given, else as the header names it, else as the reference bases or the human genes show it.

    A human build that contradicts the genes is refused. Naming an allele `table` does not say that the variants are
    of its assembly.
    """
    sites = variants.first.sites
    stated = given or variants.assembly()
    if stated:
        if build_of(stated):
            check_build(evidence_of_positions(store, sites), stated, variants.name)
        return stated
    candidates = [store.get(table, "alleles")] if table else [*store.datasets("alleles"), *store.datasets("genome")]
    assembly = matching_assembly(candidates, sites)
    if table and not assembly:
        check_reference_bases(_matches_in(candidates[0], sites.head(CHECKED_IN_TABLE)), candidates[0], variants.name)
    assembly = assembly or evidence_of_positions(store, sites).build
    if not assembly:
        cause = f"does not show which assembly it is of. Give the variants' assembly{hint('assembly')}."
        raise InputError(cause, variants.name)
    return assembly


def matching_assembly(datasets: Sequence[Dataset], sites: pd.DataFrame) -> str:
    """Of some allele tables and genomes, the one assembly whose reference bases are the sites'; else ""."""
    sites = sites.head(CHECKED_IN_TABLE)
    fitting = [dataset for dataset in datasets if reference_bases_match(_matches_in(dataset, sites))]
    if not fitting:
        return ""
    assembly = fitting[0].manifest.assembly or ""
    return assembly if len(on_assembly(fitting, assembly)) == len(fitting) else ""


def choose_table(store: Store, name: str, assembly: str, sites: pd.DataFrame) -> Dataset:
    """The named allele table, which must be of the assembly. Without a name, the one that covers most sites."""
    if name:
        dataset = store.get(name, "alleles")
        check_assembly(dataset, assembly)
        return dataset
    tables = store.datasets("alleles")
    fitting = on_assembly(tables, assembly)
    if not fitting:
        available = some(dict.fromkeys(table.manifest.assembly for table in tables))
        raise InputError(f"The store has no allele table of {assembly}, only of {available}. {MAKE_ONE}")
    return _best_covering(fitting, sites)


def _best_covering(tables: Sequence[Dataset], sites: pd.DataFrame) -> Dataset:
    """The table whose regions hold the most sites, and of equals the largest."""
    return max(tables, key=lambda table: (in_regions(table, sites).sum(), covered_bases(table)))


def table_for(store: Store, name: str, assembly: str, variants: VariantFile) -> Dataset:
    """`choose_table` for a file, whose assembly is worked out if it is not given."""
    assembly = variants_assembly(store, name, assembly, variants)
    return choose_table(store, name, assembly, variants.first.sites)
