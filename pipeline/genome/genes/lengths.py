"""Each gene's coding length, from Ensembl's transcripts and RefSeq's proteins."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from conatlas.pipeline.genome.genes.resolve import GeneIndex

BED_COLUMNS = {
    0: "chrom",
    1: "start",
    3: "transcript",
    6: "cds_start",
    7: "cds_end",
    10: "sizes",
    11: "offsets",
    12: "symbol",
}


def coding_lengths(files: Iterable[Path], proteins: Path, index: GeneIndex) -> pd.DataFrame:
    """`gene`, and `bp` of its longest coding sequence.

    `files` are BED12 with the symbol as a 13th column. `proteins` is a CSV with the columns HGNC and aa.length.
    """
    lengths = pd.concat([_ensembl_lengths(files, index), _refseq_lengths(proteins, index)])
    return lengths[lengths["gene"] != ""].groupby("gene")["bp"].max().reset_index()


def _ensembl_lengths(files: Iterable[Path], index: GeneIndex) -> pd.DataFrame:
    tables = (pd.read_csv(file, sep="\t", header=None, usecols=list(BED_COLUMNS), dtype=str) for file in files)
    transcripts = pd.concat(tables, ignore_index=True).rename(columns=BED_COLUMNS)
    transcripts["bp"] = [_coding_bases(transcript) for _, transcript in transcripts.iterrows()]
    chrom = transcripts["chrom"].str.removeprefix("chr")
    transcripts["gene"] = index.resolve(transcripts["symbol"], transcripts["transcript"], chrom)["gene"]
    return transcripts[["gene", "bp"]]


def _refseq_lengths(path: Path, index: GeneIndex) -> pd.DataFrame:
    proteins = pd.read_csv(path, usecols=["HGNC", "refseq.ID", "aa.length"]).dropna()
    proteins["gene"] = index.resolve(proteins["HGNC"], proteins["refseq.ID"])["gene"]
    proteins["bp"] = 3 * (proteins["aa.length"].astype(int) + 1)  # with the stop codon
    return proteins[["gene", "bp"]]


def _coding_bases(transcript: pd.Series) -> int:
    exon_starts = int(transcript["start"]) + np.array(transcript["offsets"].split(","), int)
    exon_ends = exon_starts + np.array(transcript["sizes"].split(","), int)
    coding_starts = np.maximum(exon_starts, int(transcript["cds_start"]))
    coding_ends = np.minimum(exon_ends, int(transcript["cds_end"]))
    return int((coding_ends - coding_starts).clip(0).sum())
