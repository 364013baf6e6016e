"""Gene models from GTF, GFF3, JGI's GFF2 or BED12, as the `transcripts` table."""

import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO, NamedTuple
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa

from conatlas.data.errors import InputError
from conatlas.data.schemas import SCHEMAS
from conatlas.pipeline.io import bed, gff
from conatlas.pipeline.io.bed_text import positions

COLUMNS = [column.name for column in SCHEMAS["gene_models"]["transcripts"].columns]
ATTRIBUTE = re.compile(r'(\w+)[ =]+"*([^";]*)')
PART_TYPES = ("exon", "cds", "stop_codon")
PARENT_TYPE_ENDINGS = ("gene", "rna", "transcript", "segment")
MANE_TAG = re.compile(r"(?i)MANE[ _]Select")
CANONICAL_TAG = re.compile(r"(?i)Ensembl_canonical|RefSeq[ _]Select")
UNTAGGED, CANONICAL, MANE = range(3)
NOT_BED12 = "is not BED12: twelve columns, whose blocks run from the start to the end."


class _Row(NamedTuple):
    """The table's `COLUMNS`, in their order."""

    symbol: str
    gene_id: str
    transcript: str
    chrom: str
    strand: str
    start: int
    end: int
    exons: list[int]
    cds: list[int]
    phase: int = 0
    canonical: int = UNTAGGED
    biotype: str = ""


@dataclass(slots=True)
class _Parts:
    """What a transcript's exon, CDS and stop codon lines say. Starts and ends come in turn."""

    attributes: str  # of the first line
    exons: array = field(default_factory=lambda: array("q"))
    cds: array = field(default_factory=lambda: array("q"))
    first_cds: tuple[float, int] = (np.inf, 0)  # how far downstream it begins, and its phase


def read_transcripts(file: IO[bytes], name: str) -> pd.DataFrame:
    """A row for each transcript, by position. The CDS includes the stop codon."""
    models = bed.IntervalFile(file, name)
    rows = _from_gff(models) if models.is_gff else _from_bed(models)
    table = pd.DataFrame(rows, columns=COLUMNS)
    if table.empty:
        raise InputError("has no exon or CDS line. Choose a file of gene models.", name)
    return table.sort_values(["chrom", "start", "transcript"], ignore_index=True)


def _joined(edges: Sequence[int]) -> list[int]:
    """Starts and ends in turn, sorted. Parts that touch become one, as a stop codon and its CDS do."""
    joined: list[int] = []
    for start, end in sorted(zip(edges[::2], edges[1::2], strict=True)):
        if joined and start <= joined[-1]:
            joined[-1] = max(joined[-1], end)
        else:
            joined += start, end
    return joined


def _from_gff(models: bed.IntervalFile) -> Iterator[_Row]:
    transcripts: dict[tuple[str, str, str], _Parts] = {}
    parents: dict[str, str] = {}  # the attributes of the lines of genes and transcripts, by ID
    for line, chrom, kind, start, end, strand, phase, attributes in models.gff_features():
        if kind not in PART_TYPES:
            if kind.endswith(PARENT_TYPE_ENDINGS):
                parents[gff.feature_id(attributes)] = attributes
            continue
        for name in gff.transcripts_named(attributes, models.name, line):
            key = (chrom, strand, name)
            if key not in transcripts:
                transcripts[key] = _Parts(attributes)
            parts = transcripts[key]
            edges = parts.exons if kind == "exon" else parts.cds
            edges.extend((start, end))
            if kind == "cds":
                downstream = -end if strand == "-" else start
                skipped_bases = int(phase) if phase in ("1", "2") else 0
                parts.first_cds = min(parts.first_cds, (downstream, skipped_bases))
    for (chrom, strand, name), parts in transcripts.items():
        yield _gff_row(name, chrom, strand, parts, parents)


def _gff_row(name: str, chrom: str, strand: str, parts: _Parts, parents: dict[str, str]) -> _Row:
    transcript_line = parents.get(name, "")
    # A part's parent is the transcript. Only the transcript's line can name the gene as its parent.
    transcript = _attributes(parts.attributes) | {"parent": ""} | _attributes(transcript_line)
    gene = _attributes(parents.get(transcript["parent"], ""))
    gene_id = _first_of(transcript, "gene_id", "geneid") or _first_of(gene, "gene_id") or transcript["parent"]
    symbol = _first_of(transcript, "gene_name", "gene") or _first_of(gene, "gene_name", "name") or gene_id or name
    if gene_id in ("", name):  # UCSC's tables give the transcript's ID as the gene's too
        gene_id = symbol
    exons = _joined(parts.exons + parts.cds)
    _, phase = parts.first_cds
    return _Row(
        symbol=symbol,
        gene_id=gene_id,
        transcript=_first_of(transcript, "transcript_id") or name,
        chrom=chrom,
        strand=strand.replace("?", "."),
        start=exons[0],
        end=exons[-1],
        exons=exons,
        cds=_joined(parts.cds),
        phase=phase,
        canonical=_rank_of_tags(parts.attributes + transcript_line),
        biotype=_first_of(transcript, "transcript_type", "transcript_biotype", "biotype"),
    )


def _attributes(text: str) -> dict[str, str]:
    return {key.lower(): unquote(value.strip()) for key, value in ATTRIBUTE.findall(text)}


def _first_of(attributes: dict[str, str], *keys: str) -> str:
    return next((attributes[key] for key in keys if attributes.get(key)), "")


def _rank_of_tags(attributes: str) -> int:
    if MANE_TAG.search(attributes):
        return MANE
    if CANONICAL_TAG.search(attributes):
        return CANONICAL
    return UNTAGGED


def _from_bed(models: bed.IntervalFile) -> Iterator[_Row]:
    for rows in models.bed_rows():
        bed12 = rows.bed12(NOT_BED12)
        first_blocks = np.cumsum(bed12.block_counts) - bed12.block_counts
        _check_blocks(rows, bed12, first_blocks)
        all_exons = np.column_stack([bed12.block_starts, bed12.block_ends])
        names = rows.column(bed.NAME).tolist()
        chroms = rows.column(bed.CHROM).tolist()
        strands = rows.column(bed.STRAND).tolist()
        for row, exons in enumerate(np.split(all_exons, first_blocks[1:])):
            coding = exons.clip(bed12.thick_start[row], bed12.thick_end[row])
            coding = coding[coding[:, 0] < coding[:, 1]]
            yield _Row(
                symbol=names[row],
                gene_id=names[row],
                transcript=names[row],
                chrom=chroms[row],
                strand=strands[row],
                start=int(rows.start[row]),
                end=int(rows.end[row]),
                exons=_joined(exons.ravel().tolist()),
                cds=_joined(coding.ravel().tolist()),
            )


def _check_blocks(rows: bed.BedRows, bed12: bed.Bed12, first_blocks: np.ndarray) -> None:
    is_sound = rows.column(bed.STRAND).isin(["+", "-", "."]).to_numpy(copy=True)
    is_sound &= bed12.block_counts == positions(pa.array(rows.column(bed.BLOCK_COUNT)))
    is_sound &= np.minimum.reduceat(bed12.block_starts, first_blocks) == rows.start
    is_sound &= np.maximum.reduceat(bed12.block_ends, first_blocks) == rows.end
    is_sound &= np.logical_and.reduceat(bed12.block_starts < bed12.block_ends, first_blocks)
    rows.refuse(~is_sound, NOT_BED12)
