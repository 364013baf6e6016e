"""Annotations as merged intervals, from BED, or from gene models in GTF, GFF3 or JGI's GFF2."""

from array import array
from collections import defaultdict
from typing import IO

import numpy as np

from conatlas.data.errors import InputError
from conatlas.pipeline.core.intervals import Intervals, merged
from conatlas.pipeline.io import gff
from conatlas.pipeline.io.bed import CHROM, IntervalFile

TSS_FLANK = 2000
GENE_PARTS = ("Exons", "CDS", "Genes", "TSS", "TES", "TSS ±2 kb")
PART_OF_FEATURE = {"exon": "Exons", "cds": "CDS"}

Edges = dict[str, array]  # per sequence: starts and ends in turn


def read_annotations(file: IO[bytes], name: str) -> dict[str, Intervals]:
    """A BED file gives one annotation, under the file's name. Gene models give the six `GENE_PARTS`."""
    intervals = IntervalFile(file, name)
    annotations = _gene_parts(intervals) if intervals.is_gff else {name: _regions(intervals)}
    return {label: _merged(edges) for label, edges in annotations.items()}


def _no_edges() -> Edges:
    return defaultdict(lambda: array("q"))


def _merged(edges: Edges) -> Intervals:
    return {chrom: merged(np.array(flat).reshape(-1, 2)) for chrom, flat in edges.items()}


def _regions(bed: IntervalFile) -> Edges:
    edges = _no_edges()
    for rows in bed.bed_rows():
        spans = np.column_stack([rows.start, rows.end])
        chroms = rows.column(CHROM)
        for chrom, places in chroms.groupby(chroms, sort=False).indices.items():
            edges[chrom].frombytes(spans[places].tobytes())
    return edges


def _gene_parts(models: IntervalFile) -> dict[str, Edges]:
    parts = {part: _no_edges() for part in GENE_PARTS}
    transcript_spans: dict[tuple[str, str, str], tuple[int, int]] = {}
    for line, chrom, kind, start, end, strand, _, attributes in models.gff_features():
        if kind not in PART_OF_FEATURE:
            continue
        parts[PART_OF_FEATURE[kind]][chrom].extend((start, end))
        for transcript in gff.transcripts_named(attributes, models.name, line):
            key = (chrom, strand, transcript)
            least_start, greatest_end = transcript_spans.get(key, (start, end))
            transcript_spans[key] = min(least_start, start), max(greatest_end, end)
    if not transcript_spans:
        raise InputError("has no exon or CDS line. For other features, give them as BED.", models.name)

    for (chrom, strand, _), (start, end) in transcript_spans.items():
        parts["Genes"][chrom].extend((start, end))
        if strand in ("+", "-"):
            tss, tes = (start, end - 1) if strand == "+" else (end - 1, start)
            parts["TSS"][chrom].extend((tss, tss + 1))
            parts["TES"][chrom].extend((tes, tes + 1))
            parts["TSS ±2 kb"][chrom].extend((max(0, tss - TSS_FLANK), tss + TSS_FLANK + 1))
    return parts
