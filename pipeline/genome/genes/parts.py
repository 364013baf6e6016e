"""Stored gene models as the six annotations that a GTF file gives: exons, CDS, genes, TSS, TES and TSS ±2 kb."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.store import Store
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.core.intervals import Intervals, merged
from conatlas.pipeline.genome.genes.models import gene_models
from conatlas.pipeline.io.annotations import GENE_PARTS, TSS_FLANK


def fullest_gene_models(store: Store, assembly: str, sequences: Iterable[str]) -> Dataset | None:
    """The assembly's gene models with the most transcripts on these sequences. None if none has any there."""
    keys = {sequence_key(chrom) for chrom in sequences}
    transcripts = {}
    for models in gene_models(store, assembly):
        counts = queries.transcripts_per_sequence(models)
        counts = counts[counts["chrom"].map(sequence_key).isin(keys)]
        if len(counts):
            transcripts[models] = counts["transcripts"].sum()
    return max(transcripts, key=transcripts.__getitem__, default=None)


def gene_parts(models: Dataset, sequences: Iterable[str]) -> dict[str, Intervals]:
    """Each of `GENE_PARTS` on these sequences, as merged intervals by `sequence_key`."""
    columns = ["chrom", "strand", "start", "end", "exons", "cds"]
    transcripts = queries.arrow_table(models, "transcripts").select(columns).to_pandas()
    key_of = {chrom: sequence_key(chrom) for chrom in transcripts["chrom"].unique()}
    keys = transcripts["chrom"].map(key_of)
    wanted = keys.isin([sequence_key(chrom) for chrom in sequences])
    parts: dict[str, Intervals] = {part: {} for part in GENE_PARTS}
    for key, on_sequence in transcripts[wanted].groupby(keys):
        for part, intervals in _parts_of(on_sequence).items():
            if len(intervals):
                parts[part][str(key)] = merged(intervals)
    return parts


def _parts_of(transcripts: pd.DataFrame) -> dict[str, np.ndarray]:
    """Rows of start and end. A transcript without a strand has no TSS and no TES."""
    stranded = transcripts[transcripts["strand"].isin(["+", "-"])]
    is_forward = stranded["strand"] == "+"
    first_base = stranded["start"]
    last_base = stranded["end"] - 1
    tss = np.where(is_forward, first_base, last_base)
    tes = np.where(is_forward, last_base, first_base)
    return {
        "Exons": np.concatenate(transcripts["exons"].tolist()).reshape(-1, 2),
        "CDS": np.concatenate(transcripts["cds"].tolist()).reshape(-1, 2),
        "Genes": transcripts[["start", "end"]].to_numpy(),
        "TSS": np.column_stack([tss, tss + 1]),
        "TES": np.column_stack([tes, tes + 1]),
        "TSS ±2 kb": np.column_stack([np.maximum(0, tss - TSS_FLANK), tss + TSS_FLANK + 1]),
    }
