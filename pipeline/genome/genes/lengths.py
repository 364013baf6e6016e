"""Each gene's coding length, from Ensembl's transcripts and RefSeq's proteins."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from conatlas.pipeline.genome.genes.resolve import GeneIndex
from conatlas.pipeline.io import bed

SYMBOL_COLUMN = 12


def coding_lengths(files: Iterable[Path], proteins: Path, index: GeneIndex) -> pd.DataFrame:
    """`gene`, and `bp` of its longest coding sequence.

    `files` are BED12 with the symbol as a 13th column. `proteins` is a CSV with the columns HGNC and aa.length.
    """
    lengths = pd.concat([_ensembl_lengths(files, index), _refseq_lengths(proteins, index)])
    return lengths[lengths["gene"] != ""].groupby("gene")["bp"].max().reset_index()


def _ensembl_lengths(files: Iterable[Path], index: GeneIndex) -> pd.DataFrame:
    transcripts = pd.concat([table for path in files for table in _transcript_lengths(path)], ignore_index=True)
    chrom = transcripts["chrom"].str.removeprefix("chr")
    transcripts["gene"] = index.resolve(transcripts["symbol"], transcripts["transcript"], chrom)["gene"]
    return transcripts[["gene", "bp"]]


def _refseq_lengths(path: Path, index: GeneIndex) -> pd.DataFrame:
    proteins = pd.read_csv(path, usecols=["HGNC", "refseq.ID", "aa.length"]).dropna()
    proteins["gene"] = index.resolve(proteins["HGNC"], proteins["refseq.ID"])["gene"]
    proteins["bp"] = 3 * (proteins["aa.length"].astype(int) + 1)  # with the stop codon
    return proteins[["gene", "bp"]]


def _transcript_lengths(path: Path) -> Iterator[pd.DataFrame]:
    """Chrom, transcript, symbol and bp: the bases of its exons that lie within the coding range."""
    with path.open("rb") as file:
        for rows in bed.IntervalFile(file, path.name).bed_rows():
            exons = rows.bed12("needs the twelve columns of BED12.")
            row_of_exon = np.repeat(np.arange(len(exons.block_counts)), exons.block_counts)
            starts = np.maximum(exons.block_starts, exons.thick_start[row_of_exon])
            ends = np.minimum(exons.block_ends, exons.thick_end[row_of_exon])
            coding_bases = np.bincount(row_of_exon, (ends - starts).clip(min=0))
            yield pd.DataFrame(
                {
                    "chrom": rows.column(bed.CHROM),
                    "transcript": rows.column(bed.NAME),
                    "symbol": rows.column(SYMBOL_COLUMN),
                    "bp": coding_bases.astype(np.int64),
                }
            )
