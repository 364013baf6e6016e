"""A VCF as a table with a row for each child's mutation and annotation. Of its other lines, a few bytes are kept."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import pandas as pd
import pyarrow as pa

from conatlas.data.errors import InputError
from conatlas.pipeline.denovo.calling import Calling, Plan, plan_calling
from conatlas.pipeline.denovo.calls import Lines, Origin
from conatlas.pipeline.denovo.carriers import SitesCaller
from conatlas.pipeline.denovo.columns import ANNOTATION_ROLES
from conatlas.pipeline.denovo.fates import UNASSIGNED
from conatlas.pipeline.denovo.uncalled import Uncalled, UncalledLines
from conatlas.pipeline.genome.variants.headings import HEADINGS
from conatlas.pipeline.genome.variants.vcf_annotations import AnnotationReader, Layout, Values, find_layout, holds_terms
from conatlas.pipeline.io import source
from conatlas.pipeline.io.grid import MAX_CELLS
from conatlas.pipeline.io.pedigree import Pedigree
from conatlas.pipeline.io.stream import MB
from conatlas.pipeline.io.table import Table, heading_key
from conatlas.pipeline.io.vcf import VcfReader

SKIP = "Set aside"  # the column with the fate of a mutation that cannot be used
SITE_HEADER = ["CHROM", "POS", "REF", "ALT", "Sample", SKIP]
FIXED_FIELDS = ("ID", "QUAL", "FILTER")
MAX_UPLOADED_BYTES = 2_000 * MB  # it is streamed, so this bounds the time and not the memory
MAX_UPLOADED_TEXT = 200 * MB  # in the table of its mutations
ROWS_PER_PACK = 20_000


@dataclass(frozen=True, eq=False)
class CalledVcf:
    """What a VCF gives the analysis."""

    table: Table
    uncalled: Uncalled
    origin: Origin
    pedigree: Pedigree | None
    fields: list[str]  # every field that could have been asked for


def read_vcf(vcf: VcfReader, calling: Calling, asked: Sequence[str], *, uploaded: bool, use_samples: bool) -> CalledVcf:
    """The table has the fields that play a role, and those `asked` for. Only an `uploaded` file has size limits."""
    blocks = vcf.blocks()
    first = next(blocks, None)
    if first is None:
        raise InputError("has no variant to read. Choose a file that holds the data.", vcf.name)
    layout = find_layout(vcf, first["info"])
    asked_keys = {heading_key(name) for name in asked if name}
    asked_fields = [name for name in layout.names if heading_key(name) in asked_keys]
    wanted = list(dict.fromkeys([*_role_fields(layout, first["info"]), *asked_fields]))
    reader = AnnotationReader(layout, wanted, file=vcf.name)
    fixed = [name for name in FIXED_FIELDS if heading_key(name) in asked_keys]
    plan = plan_calling(vcf, calling, list(layout.info)) if use_samples else Plan(SitesCaller(), calling.pedigree)

    rows = _Rows([*SITE_HEADER, *fixed, *reader.header], vcf.name, limited=uploaded)
    uncalled = UncalledLines(reader.header)
    for cells in chain([first], blocks):
        if uploaded:  # a BCF's size as text shows only now
            _check_size(vcf.size, vcf.line, vcf.name)
        lines = Lines(vcf, cells)
        plan.caller.call(lines)
        _annotate(lines, reader, fixed, rows, uncalled)
    origin = plan.caller.finish()
    return CalledVcf(
        table=rows.table(vcf.meta),
        uncalled=uncalled.gathered(),
        origin=replace(origin, warnings=(*plan.warnings, *origin.warnings)),
        pedigree=plan.pedigree,
        fields=[*FIXED_FIELDS, *layout.names],
    )


def check_upload(upload: source.Source) -> None:
    """Refuse an uploaded VCF that is past the limits, before the slower work on it starts."""
    size = 0
    lines = 0
    for chunk in upload.chunks():
        size += len(chunk)
        lines += chunk.count(b"\n")
        _check_size(size, lines, upload.name)


def _role_fields(layout: Layout, info: pd.Series) -> list[str]:
    """The fields whose names say that they give the gene, the consequence, the transcript and so on."""
    headings = {heading for role in ANNOTATION_ROLES for heading in HEADINGS[role]}
    by_heading: dict[str, str] = {}
    for name in layout.fields or layout.info:
        by_heading.setdefault(heading_key(name), name)
    names = [name for heading, name in by_heading.items() if heading in headings]
    if layout.tag:
        return names
    # An INFO key such as TYPE has a consequence's heading, but may hold something else.
    vague = [name for name in names if heading_key(name) in HEADINGS["consequence"] and "ExonicFunc" not in name]
    return [name for name in names if name not in vague or holds_terms(info, name)]


def _check_size(size: int, lines: int, file: str) -> None:
    if size > MAX_UPLOADED_BYTES or lines > source.MAX_ROWS:
        limits = f"{MAX_UPLOADED_BYTES // MB:,} MB or {source.MAX_ROWS:,} lines"
        raise InputError(f"unpacks to more than the limit of {limits}. The command `conatlas dnm` has no limit.", file)


def _annotate(lines: Lines, reader: AnnotationReader, fixed: list[str], rows: "_Rows", uncalled: UncalledLines) -> None:
    """Put each mutation of a block into `rows` with its annotations, and each other line into `uncalled`."""
    chrom, pos, ref, info = (lines.cells[name].tolist() for name in ("chrom", "pos", "ref", "info"))
    fixed_columns = [lines.cells[name.lower()].tolist() for name in fixed]
    unassigned = [reader.without_annotation("not assigned")]
    for row, line in enumerate(lines.cells.index.tolist()):
        alts = lines.alts[row]
        reasons = int(lines.reasons[row])
        by_allele = reader.of_alleles(line, ref[row], alts, info[row])
        if row not in lines.calls:
            uncalled.add(line, reasons, [values for matched in by_allele if matched for values in matched])
            continue
        if reasons:
            uncalled.add_beside_calls(line, reasons)
        fixed_values = [column[row] for column in fixed_columns]
        for call in lines.calls[row]:
            annotations = None if call.skip else by_allele[call.allele - 1]
            skip = UNASSIGNED if annotations is None else call.skip
            mutation = (chrom[row], pos[row], ref[row], alts[call.allele - 1], call.person, skip, *fixed_values)
            rows.add(line, mutation, annotations or unassigned)


class _Rows:
    """The table as it grows. Repeated texts are held once, so that a file past the limit is refused early."""

    def __init__(self, header: list[str], file: str, *, limited: bool) -> None:
        self.header = header
        self.file = file
        self.rows_left = min(source.MAX_ROWS, MAX_CELLS // len(header)) if limited else math.inf
        self.bytes_left = MAX_UPLOADED_TEXT if limited else math.inf
        self._open: list[tuple[int | str, ...]] = []
        self._packed: list[list[pa.Array]] = []

    def add(self, line: int, mutation: Values, annotations: list[Values]) -> None:
        """A row for each annotation, which starts with the `mutation`'s own cells."""
        self.rows_left -= len(annotations)
        self.bytes_left -= len(annotations) * sum(map(len, mutation))
        self.bytes_left -= sum(map(len, chain.from_iterable(annotations)))
        if self.rows_left < 0 or self.bytes_left < 0:
            limits = f"{source.MAX_ROWS:,} annotations or {MAX_UPLOADED_TEXT // MB} MB"
            raise InputError(
                f"has mutations with more than the limit of {limits}. Annotate fewer transcripts.", self.file
            )
        self._open += [(line, *mutation, *values) for values in annotations]
        if len(self._open) > ROWS_PER_PACK:
            self._pack()

    def table(self, meta: list[str]) -> Table:
        """Once every row has been added."""
        self._pack()
        lines, *columns = zip(*self._packed, strict=True)
        texts = (pa.concat_arrays([part.dictionary_decode() for part in column]) for column in columns)
        index = pd.Index(pa.concat_arrays(lines).to_numpy(), name="line")
        cells = pd.DataFrame({column: pd.array(text, "str") for column, text in enumerate(texts)}, index)
        return Table(self.file, self.header, cells, above=cells.iloc[:0], meta=meta)

    def _pack(self) -> None:
        """Turn the open rows into columns that hold each distinct text once."""
        if self._open:
            lines, *columns = zip(*self._open, strict=True)
        else:
            lines, *columns = [()] * (1 + len(self.header))
        code_type = pa.int16() if len(lines) < 2**15 else pa.int32()
        coded = pa.dictionary(code_type, pa.large_string())
        texts = [pa.array(column, pa.large_string()).dictionary_encode().cast(coded) for column in columns]
        self._packed.append([pa.array(lines, pa.int64()), *texts])
        self._open = []
