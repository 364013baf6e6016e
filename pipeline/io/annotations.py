"""Annotations as merged intervals, from BED, or from gene models in GTF, GFF3 or JGI's GFF2."""

from array import array
from collections import defaultdict
from typing import IO

import numpy as np

from conatlas.data.errors import InputError
from conatlas.pipeline.core.intervals import Intervals, merged
from conatlas.pipeline.io import gff
from conatlas.pipeline.io.gff import Lines

TSS_FLANK = 2000


def read_annotations(file: IO[bytes], name: str) -> dict[str, Intervals]:
    """A BED file gives one annotation, under its own name. Gene models give six."""
    is_gff, lines = gff.data_lines(file, name)
    flat = _gene_models(lines, name) if is_gff else {name: _bed(lines, name)}
    return {
        label: {chrom: merged(np.array(own).reshape(-1, 2)) for chrom, own in found.items()}
        for label, found in flat.items()
    }


def _columns() -> dict[str, array]:
    return defaultdict(lambda: array("q"))


def _bed(lines: Lines, file: str) -> dict[str, array]:
    found = _columns()
    for number, text in lines:
        if not (row := gff.bed_interval(text)):
            raise InputError("needs a sequence, a start and an end that is no less, as whole numbers.", file, number)
        found[row[0]].extend(row[1:])
    return found


def _gene_models(lines: Lines, file: str) -> dict[str, dict[str, array]]:
    parts = {name: _columns() for name in ("Exons", "CDS", "Genes", "TSS", "TES", "TSS ±2 kb")}
    spans: dict[tuple[str, str, str], tuple[int, int]] = {}
    for number, chrom, feature, start, end, strand, _, attributes in gff.features(lines, file):
        if (kind := {"exon": "Exons", "cds": "CDS"}.get(feature)) is None:
            continue
        parts[kind][chrom].extend((start, end))
        for transcript in gff.transcripts_named(attributes, file, number):
            first, last = spans.get(key := (chrom, strand, transcript), (start, end))
            spans[key] = min(first, start), max(last, end)
    if not spans:
        raise InputError("has no exon or CDS line. For other features, give them as BED.", file)
    for (chrom, strand, _), (start, end) in spans.items():
        parts["Genes"][chrom].extend((start, end))
        if strand in "+-":
            tss, tes = (start, end - 1) if strand == "+" else (end - 1, start)
            parts["TSS"][chrom].extend((tss, tss + 1))
            parts["TES"][chrom].extend((tes, tes + 1))
            parts["TSS ±2 kb"][chrom].extend((max(0, tss - TSS_FLANK), tss + TSS_FLANK + 1))
    return parts
