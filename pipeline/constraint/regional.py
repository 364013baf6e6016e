"""Regional missense constraint: stretches of a protein that differ in how many missense variants they tolerate."""

import io

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.store import Store
from conatlas.pipeline.core.chromosomes import human_chromosome
from conatlas.pipeline.genome.exome import exome
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.structure import Structure
from conatlas.pipeline.io.source import Source

REGIONS = "regional-missense"
KIND = "regional_constraint"
FILE_COLUMNS = {
    "hgnc_symbol": "symbol",
    "ensembl_transcript_enst": "transcript",
    "chr": "chrom",
    "cds_start": "start",
    "cds_end": "end",
    "protein_start": "published_first",
    "protein_end": "published_last",
    "obs_missense": "observed",
    "exp_missense": "expected",
}
TYPES = {"gene": "str", "first": int, "last": int, "observed": int, "expected": float, "oe": float}
# A region's counts describe our protein only if it has about as many codons there as the source's.
LENGTH_TOLERANCE = 0.1


def read_regions(source: Source, store: Store) -> pd.DataFrame:
    """The `regions` table: every published region, with its residues on the bundled protein or why it has none."""
    table = pd.read_csv(io.BytesIO(source.unpacked()), sep="\t", usecols=list(FILE_COLUMNS), dtype={"chr": str})
    table = table.rename(columns=FILE_COLUMNS)
    table["start"] -= 1
    gene = gene_index(store).resolve(table["symbol"], chrom=table["chrom"])["gene"]
    table["gene"] = gene.mask(gene == "", table["symbol"])
    # The file's own ratio is cut to 1 in some rows, and not in others.
    table["oe"] = table["observed"] / table["expected"]

    grch38 = exome(store, "GRCh38")
    transcripts = {gene: grch38.get(gene) for gene in set(table["gene"])}
    places = [
        place_region(
            transcripts[region.gene],
            region.chrom,
            region.start,
            region.end,
            codons=region.published_last - region.published_first + 1,
        )
        for region in table.itertuples()
    ]
    placed = pd.DataFrame(places, columns=["first", "last", "unplaced"]).astype({"first": "Int64", "last": "Int64"})
    return table.join(placed).sort_values(["gene", "published_first"])


def place_region(
    transcript: Structure | None, chrom: str, start: int, end: int, *, codons: int
) -> tuple[int | None, int | None, str]:
    """The first and last residue of a genomic span that has so many `codons` in its source, or why there are none.

    A codon belongs to the span that holds its middle base, so that neighbours never share one.
    """
    if transcript is None or human_chromosome(transcript.chrom) != human_chromosome(chrom):
        return None, None, "no bundled transcript on its chromosome"
    middles = transcript.coding_positions()[transcript.phase + 1 :: 3]
    inside = np.flatnonzero((middles >= start) & (middles < end)) + 1
    residues = inside[inside <= transcript.residues]  # the source counts the stop codon too
    if not len(residues):
        return None, None, "outside the bundled protein"
    if abs(len(inside) - codons) > LENGTH_TOLERANCE * codons:
        return None, None, "of another length on the bundled protein"
    return int(residues[0]), int(residues[-1]), ""


def all_regions(store: Store) -> pd.DataFrame:
    """Gene, first, last, observed, expected and oe of each region that could be placed. It is empty until fetched.

    Residues count from 1, on `exome.protein`, and include both ends. `oe` is observed over expected rare missense
    variants. A gene without regions was not divided by the source; that does not make it unconstrained.
    """
    if not store.exists(REGIONS):
        return pd.DataFrame(columns=list(TYPES)).astype(TYPES)
    regions = queries.table(store.get(REGIONS, KIND), "regions")
    placed = regions.loc[regions["unplaced"] == "", list(TYPES)]
    return placed.astype(TYPES).sort_values(["gene", "first"], ignore_index=True)


def gene_regions(store: Store, gene: str) -> pd.DataFrame:
    """One gene's rows of `all_regions`, without the column `gene`."""
    regions = all_regions(store)
    return regions[regions["gene"] == gene].drop(columns="gene").reset_index(drop=True)
