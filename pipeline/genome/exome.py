"""The bundled human transcripts: one for each coding gene, on GRCh37 and on GRCh38."""

from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.store import Store
from conatlas.pipeline.core.assemblies import assembly_key
from conatlas.pipeline.core.cells import among, places_among
from conatlas.pipeline.core.chromosomes import human_chromosome
from conatlas.pipeline.genome.structure import FARTHEST_FROM_EXON, Structure
from conatlas.pipeline.genome.variants.places import STRIDE, layout
from conatlas.pipeline.genome.variants.sites import changed_spans

EDGE_COLUMNS = ("exons", "cds")
BUILDS = ("GRCh37", "GRCh38")


class Exome:
    """One build's bundled transcripts, by the gene's current symbol."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset

    @cached_property
    def _table(self) -> pa.Table:
        table = queries.arrow_table(self.dataset, "transcripts")
        for name in EDGE_COLUMNS:  # a human position fits half the memory
            table = table.set_column(table.column_names.index(name), name, table[name].cast(pa.list_(pa.int32())))
        return table

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {gene: row for row, gene in enumerate(self._table["symbol"].to_pylist())}

    @cached_property
    def coding_bases(self) -> dict[str, int]:
        """By gene, the length of its coding sequence."""
        edges = self._table["cds"]
        starts_and_ends = pc.list_flatten(edges).to_numpy().reshape(-1, 2)
        rows = pc.list_parent_indices(edges).to_numpy()[::2]
        bases = np.bincount(rows, starts_and_ends[:, 1] - starts_and_ends[:, 0], len(edges)).astype(int).tolist()
        return {gene: bases[row] for gene, row in self._row_of.items()}

    @cached_property
    def _columns(self) -> dict[str, pa.Array]:
        return {name: self._table[name].chunk(0) for name in self._table.column_names}

    def row(self, gene: str) -> SimpleNamespace:
        """The gene's row of the table. It is made on demand: all of them at once would take 20 MB."""
        number = self._row_of[gene]
        row = SimpleNamespace()
        for name, column in self._columns.items():
            cell = column[number]
            setattr(row, name, cell.values.to_numpy().astype(np.int64) if name in EDGE_COLUMNS else cell.as_py())
        return row

    def get(self, gene: str) -> Structure | None:
        """The gene's transcript, or None if it is not coding or the build lacks it."""
        if gene not in self._row_of:
            return None
        return Structure.of_row(self.row(gene))


def build_of(assembly: str | None) -> str:
    """GRCh37 or GRCh38, for any name of either; else ""."""
    key = assembly_key(assembly or "")
    return next((build for build in BUILDS if assembly_key(build) == key), "")


def transcripts_name(build: str) -> str:
    """The name of the data set that holds a build's bundled transcripts."""
    return f"{build}-transcripts"


def exome(store: Store, build: str) -> Exome:
    """The bundled transcripts of one of `BUILDS`."""
    return _exome(store.get(transcripts_name(build), "gene_models"))


@lru_cache(maxsize=4)
def _exome(dataset: Dataset) -> Exome:
    return Exome(dataset)


def protein(store: Store, gene: str) -> Structure | None:
    """The transcript by which the gene's residues are numbered: GRCh38's, or GRCh37's if only that has one."""
    return exome(store, "GRCh38").get(gene) or exome(store, "GRCh37").get(gene)


def residues(store: Store, gene: str, sites: pd.DataFrame) -> pd.DataFrame:
    """The `residue` and `exon` of `protein(store, gene)` for sites of either build, under the sites' index.

    `sites` has assembly, chrom, start, ref and alt. A change of several bases takes its first codon, and one within
    50 bases of a coding exon the codon beside it. Both are missing for any other site, and for one in an exon
    that the two builds do not share.
    """
    placed = pd.DataFrame(pd.NA, index=sites.index, columns=["residue", "exon"], dtype="Int64")
    numbering = protein(store, gene)
    if numbering is None:
        return placed
    for build in BUILDS:
        transcript = exome(store, build).get(gene)
        if transcript is None:
            continue
        on_build = [build_of(assembly) == build for assembly in sites["assembly"].fillna("")]
        on_chrom = [human_chromosome(chrom) == human_chromosome(transcript.chrom) for chrom in sites["chrom"]]
        here = np.array(on_build, bool) & np.array(on_chrom, bool) & sites["start"].notna().to_numpy()
        positions = _on_other_transcript(_first_changed(transcript, sites[here]), transcript, numbering)
        codons = numbering.codons(positions)
        exons = numbering.exon_numbers(positions)
        placed.loc[here, "residue"] = pd.Series(codons, dtype="Int64").mask(codons < 1).array
        placed.loc[here, "exon"] = pd.Series(exons, dtype="Int64").mask(codons < 1).array
    return placed


def protein_lengths(store: Store) -> pd.Series:
    """By gene, the `residues` of its `protein`."""
    grch37, grch38 = (_coding_sizes(exome(store, build).dataset)["bases"] for build in BUILDS)
    only_grch37 = grch37[~among(grch37.index, grch38.index)]
    return pd.concat([grch38, only_grch37]) // 3 - 1


def coding_offsets(store: Store, build: str, genes: pd.Series, positions: np.ndarray) -> pd.DataFrame:
    """For positions of a build, each in its own gene: where they lie in the coding sequence of the gene's `protein`.

    Under the index of `genes`, it gives the `offset` from 0, which is -1 outside that sequence, the sequence's
    `length`, and the gene's `sign` on this build.
    """
    models = exome(store, build).dataset
    transcripts = layout(models)
    sizes = _coding_sizes(models)
    rows = places_among(genes, sizes.index)
    origin = rows.clip(min=0) * STRIDE
    on_line = origin + positions.clip(0, STRIDE // 2)
    here = sizes.iloc[rows].set_axis(genes.index)
    on_the_left = transcripts.cds.bases(origin, on_line)
    is_coding = (rows >= 0) & (transcripts.cds.bases(on_line, on_line + 1) > 0)
    offset = np.where(here["sign"] > 0, on_the_left, here["bases"] - 1 - on_the_left)
    found = pd.DataFrame({"offset": np.where(is_coding, offset, -1), "length": here["bases"], "sign": here["sign"]})

    grch38 = _coding_sizes(exome(store, "GRCh38").dataset)["bases"]
    grch38_rows = places_among(genes, grch38.index)
    differs = is_coding & (grch38_rows >= 0) & (grch38.to_numpy()[grch38_rows] != here["bases"])
    for gene, in_gene in pd.Series(positions, genes.index)[differs].groupby(genes):
        transcript, numbering = exome(store, build).get(gene), protein(store, gene)
        if transcript and numbering:
            moved = _on_other_transcript(in_gene.to_numpy(), transcript, numbering)
            found.loc[in_gene.index, "offset"] = np.where(moved < 0, -1, numbering.offsets(moved))
            found.loc[in_gene.index, "length"] = numbering.coding_lengths.sum()
    return found


@lru_cache(maxsize=4)
def _coding_sizes(models: Dataset) -> pd.DataFrame:
    """Each gene's coding `bases` and its `sign`, in the order of the layout."""
    genes = layout(models)
    origin = np.arange(len(genes.transcripts)) * STRIDE
    sign = np.where(genes.transcripts["strand"] == "+", 1, -1)
    return pd.DataFrame({"bases": genes.cds.bases(origin, origin + STRIDE), "sign": sign}, genes.transcripts["symbol"])


def _first_changed(transcript: Structure, sites: pd.DataFrame) -> np.ndarray:
    """Each change's first base in reading order; or its last, if only that one is near a coding exon."""
    spans = changed_spans(sites)
    start = spans["start"].to_numpy()
    end = spans["end"].to_numpy()
    first, last = (start, end - 1)[:: transcript.sign]
    return np.where(transcript.codons(first, within=FARTHEST_FROM_EXON) > 0, first, last)


def _on_other_transcript(positions: np.ndarray, here: Structure, there: Structure) -> np.ndarray:
    """The coding base of `there` that stands for the coding base of `here` nearest to each position, or -1."""
    bases_there = there.coding_positions()
    base_there = np.full(here.coding_lengths.sum(), -1)
    edges_here = np.r_[0, np.cumsum(here.coding_lengths)]
    edges_there = np.r_[0, np.cumsum(there.coding_lengths)]
    for first_here, first_there, exon_count in shared_exons(here, there):
        run_here = slice(edges_here[first_here], edges_here[first_here + exon_count])
        run_there = slice(edges_there[first_there], edges_there[first_there + exon_count])
        base_there[run_here] = bases_there[run_there]
    is_near = here.codons(positions, within=FARTHEST_FROM_EXON) > 0
    return np.where(is_near, base_there[here.offsets(positions)], -1)


def shared_exons(here: Structure, there: Structure) -> list[tuple[int, int, int]]:
    """Runs of coding exons with the same lengths: where each begins in the two transcripts, and its number of exons.

    A lone exon of the same length may be chance, unless it is all that there is.
    """
    lengths = here.coding_lengths.tolist()
    matcher = SequenceMatcher(a=lengths, b=there.coding_lengths.tolist(), autojunk=False)
    return [run for run in matcher.get_matching_blocks() if run.size >= min(2, len(lengths))]
