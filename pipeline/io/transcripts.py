"""Gene models from GTF, GFF3, JGI's GFF2 or BED12, as the `transcripts` table."""

import csv
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError
from conatlas.data.schemas import SCHEMAS
from conatlas.pipeline.io import gff

COLUMNS = [column.name for column in SCHEMAS["gene_models"]["transcripts"].columns]
PAIR = re.compile(r'(\w+)[ =]+"*([^";]*)')
PARTS = ("exon", "cds", "stop_codon")
MANE, CANONICAL = re.compile(r"(?i)MANE[ _]Select"), re.compile(r"(?i)Ensembl_canonical|RefSeq[ _]Select")


@dataclass(slots=True)
class _Transcript:
    attributes: str  # of its first part
    exons: array = field(default_factory=lambda: array("q"))
    cds: array = field(default_factory=lambda: array("q"))
    first_codon: tuple[float, int] = (np.inf, 0)  # how far downstream its part is, and its phase


def _joined(parts: array) -> list[int]:
    """Starts and ends in turn. Parts that touch become one, as a stop codon and its CDS do."""
    edges: list[int] = []
    for start, end in sorted(zip(parts[::2], parts[1::2], strict=True)):
        if edges and start <= edges[-1]:
            edges[-1] = max(edges[-1], end)
        else:
            edges += start, end
    return edges


def _pairs(attributes: str) -> dict[str, str]:
    return {key.lower(): unquote(value.strip()) for key, value in PAIR.findall(attributes)}


def _first(pairs: dict[str, str], *keys: str) -> str:
    return next((pairs[key] for key in keys if pairs.get(key)), "")


def _from_gff(lines: gff.Lines, file: str) -> Iterator[tuple[Any, ...]]:
    found: dict[tuple[str, str, str], _Transcript] = {}
    parents: dict[str, str] = {}  # the attributes of genes' and transcripts' own lines
    for line, chrom, kind, start, end, strand, phase, attributes in gff.features(lines, file):
        if kind not in PARTS:
            if kind.endswith(("gene", "rna", "transcript", "segment")):
                named = gff.TRANSCRIPT[-1].search(attributes) or gff.TRANSCRIPT[0].search(attributes)
                parents[named[1].strip() if named else ""] = attributes
            continue
        for name in gff.transcripts_named(attributes, file, line):
            if (own := found.get(key := (chrom, strand, name))) is None:
                own = found[key] = _Transcript(attributes)
            (own.exons if kind == "exon" else own.cds).extend((start, end))
            if kind == "cds":
                place = -end if strand == "-" else start
                own.first_codon = min(own.first_codon, (place, int(phase) if phase in ("1", "2") else 0))
    for (chrom, strand, name), own in found.items():
        text = parents.get(name, "")
        pairs = _pairs(own.attributes) | {"parent": ""} | _pairs(text)
        gene = _pairs(parents.get(pairs["parent"], ""))
        gene_id = _first(pairs, "gene_id", "geneid") or _first(gene, "gene_id") or pairs["parent"]
        symbol = _first(pairs, "gene_name", "gene") or _first(gene, "gene_name", "name") or gene_id or name
        # UCSC's tables give the transcript's ID as the gene's too.
        gene_id = symbol if gene_id in ("", name) else gene_id
        cds, tags = _joined(own.cds), own.attributes + text
        exons = _joined(own.exons + own.cds)
        canonical = 2 if MANE.search(tags) else int(bool(CANONICAL.search(tags)))
        biotype = _first(pairs, "transcript_type", "transcript_biotype", "biotype")
        span = chrom, strand.replace("?", "."), exons[0], exons[-1], exons, cds
        yield symbol, gene_id, _first(pairs, "transcript_id") or name, *span, own.first_codon[1], canonical, biotype


def _from_bed(lines: gff.Lines, file: str) -> Iterator[tuple[Any, ...]]:
    for line, text in lines:
        separator = gff.bed_separator(text)
        cells = [cell.strip() for cell in next(csv.reader([text], delimiter=separator))] if separator else text.split()
        try:
            chrom, origin, last = gff.bed_interval(text)  # type: ignore[misc]
            name, _, strand = cells[3:6]
            thick = [round(float(cell)) for cell in cells[6:8]]
            sizes, offsets = (np.array(cells[at].rstrip(",").split(","), np.int64) for at in (10, 11))
            edges = origin + np.column_stack([offsets, offsets + sizes])
            whole = len(edges) == int(cells[9]) and (edges.min(), edges.max()) == (origin, last) and sizes.min() > 0
        except (TypeError, ValueError, IndexError, OverflowError):
            whole = False
        if not whole or strand not in ("+", "-", "."):
            raise InputError("is not BED12: twelve columns, whose blocks run from the start to the end.", file, line)
        coding = edges.clip(thick[0], thick[1])
        exons, cds = (_joined(array("q", own[own[:, 0] < own[:, 1]].ravel())) for own in (edges, coding))
        yield name, name, name, chrom, strand, origin, last, exons, cds, 0, 0, ""


def read_transcripts(file: IO[bytes], name: str) -> pd.DataFrame:
    is_gff, lines = gff.data_lines(file, name)
    table = pd.DataFrame((_from_gff if is_gff else _from_bed)(lines, name), columns=COLUMNS)
    if table.empty:
        raise InputError("has no exon or CDS line. Choose a file of gene models.", name)
    return table.sort_values(["chrom", "start", "transcript"], ignore_index=True)
