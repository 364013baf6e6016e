"""Each gene's coding length, from Ensembl's transcripts and RefSeq's proteins."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from conatlas.pipeline.genome.genes.resolve import GeneIndex

COLUMNS = {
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
    tables = (pd.read_csv(file, sep="\t", header=None, usecols=list(COLUMNS), dtype=str) for file in files)
    transcripts = pd.concat(tables, ignore_index=True).rename(columns=COLUMNS)
    transcripts["bp"] = [_coding_bases(row) for _, row in transcripts.iterrows()]
    chrom = transcripts["chrom"].str.removeprefix("chr")
    transcripts["gene"] = index.resolve(transcripts["symbol"], transcripts["transcript"], chrom)["gene"]
    refseq = pd.read_csv(proteins, usecols=["HGNC", "refseq.ID", "aa.length"]).dropna()
    refseq["gene"] = index.resolve(refseq["HGNC"], refseq["refseq.ID"])["gene"]
    refseq["bp"] = 3 * (refseq["aa.length"].astype(int) + 1)  # with the stop codon
    both = pd.concat([transcripts[["gene", "bp"]], refseq[["gene", "bp"]]])
    return both[both["gene"] != ""].groupby("gene")["bp"].max().reset_index()


def _coding_bases(transcript: pd.Series) -> int:
    starts = int(transcript["start"]) + np.array(transcript["offsets"].split(","), int)
    ends = starts + np.array(transcript["sizes"].split(","), int)
    overlap = np.minimum(ends, int(transcript["cds_end"])) - np.maximum(starts, int(transcript["cds_start"]))
    return int(overlap.clip(0).sum())
