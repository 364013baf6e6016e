"""A VCF as a table with a row for each child's mutation and annotation. Of its other lines, a few bytes are kept."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import pandas as pd
import pyarrow as pa

from conatlas.data.errors import InputError
from conatlas.pipeline.denovo.calling import Calling, Plan, plan_calling
from conatlas.pipeline.denovo.calls import Call, Lines, Origin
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

SKIP = "Set aside"
SITE_HEADER = ["CHROM", "POS", "REF", "ALT", "Sample", SKIP]
FIXED_FIELDS = ("ID", "QUAL", "FILTER")
MAX_UPLOADED_BYTES = 2_000 * MB  # it is streamed, so this bounds the time and not the memory
MAX_UPLOADED_TEXT = 200 * MB  # in the table of its mutations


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
    if (first := next(blocks, None)) is None:
        raise InputError("has no variant to read. Choose a file that holds the data.", vcf.name)
    layout = find_layout(vcf, first["info"])
    asked_keys = {heading_key(name) for name in asked if name}
    wanted = _role_fields(layout, first["info"]) + [name for name in layout.names if heading_key(name) in asked_keys]
    reader = AnnotationReader(layout, list(dict.fromkeys(wanted)), file=vcf.name)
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
    origin = replace(origin, warnings=(*plan.warnings, *origin.warnings))
    return CalledVcf(rows.table(vcf.meta), uncalled.gathered(), origin, plan.pedigree, [*FIXED_FIELDS, *layout.names])


def check_upload(upload: source.Source) -> None:
    """Refuse an uploaded VCF that is past the limits, before the slower work on it starts."""
    size = lines = 0
    for chunk in upload.chunks():
        size += len(chunk)
        lines += chunk.count(b"\n")
        _check_size(size, lines, upload.name)


def _role_fields(layout: Layout, info: pd.Series) -> list[str]:
    headings = {heading for role in ANNOTATION_ROLES for heading in HEADINGS[role]}
    by_heading: dict[str, str] = {}
    for name in layout.fields or layout.info:
        by_heading.setdefault(heading_key(name), name)
    names = [name for heading, name in by_heading.items() if heading in headings]
    if layout.tag:
        return names
    vague = [name for name in names if heading_key(name) in HEADINGS["consequence"] and "ExonicFunc" not in name]
    return [name for name in names if name not in vague or holds_terms(info, name)]


def _check_size(size: int, lines: int, file: str) -> None:
    if size > MAX_UPLOADED_BYTES or lines > source.MAX_ROWS:
        limits = f"{MAX_UPLOADED_BYTES // MB:,} MB or {source.MAX_ROWS:,} lines"
        raise InputError(f"unpacks to more than the limit of {limits}. The command `conatlas dnm` has no limit.", file)


def _annotate(lines: Lines, reader: AnnotationReader, fixed: list[str], rows: "_Rows", uncalled: UncalledLines) -> None:
    cells = {name: lines.cells[name].tolist() for name in ("chrom", "pos", "ref", "info", *map(str.lower, fixed))}
    unassigned = [reader.without_annotation("not assigned")]
    for row, line in enumerate(lines.cells.index.tolist()):
        ref, alts = cells["ref"][row], lines.alts[row]
        annotations = reader.of_alleles(line, ref, alts, cells["info"][row])
        if row not in lines.calls:
            uncalled.add(line, int(lines.reasons[row]), [values for own in annotations for values in own or ()])
            continue
        if lines.reasons[row]:
            uncalled.add_beside_calls(line, int(lines.reasons[row]))
        for call in lines.calls[row]:
            own = None if call.skip else annotations[call.allele - 1]
            site = (cells["chrom"][row], cells["pos"][row], ref, alts[call.allele - 1])
            call = call._replace(skip=UNASSIGNED) if own is None else call
            rows.add(line, site, call, tuple(cells[name.lower()][row] for name in fixed), own or unassigned)


class _Rows:
    """The table as it grows. Repeated texts are held once, so that a file past the limit is refused early."""

    def __init__(self, header: list[str], file: str, *, limited: bool) -> None:
        self.header, self.file = header, file
        self.rows_left = min(source.MAX_ROWS, MAX_CELLS // len(header)) if limited else math.inf
        self.bytes_left = MAX_UPLOADED_TEXT if limited else math.inf
        self._open: list[tuple[int | str, ...]] = []
        self._packed: list[list[pa.Array]] = []

    def add(self, line: int, site: Values, call: Call, fixed: Values, annotations: list[Values]) -> None:
        start = (*site, call.person, call.skip, *fixed)
        self.rows_left -= len(annotations)
        self.bytes_left -= len(annotations) * sum(map(len, start)) + sum(map(len, chain.from_iterable(annotations)))
        if self.rows_left < 0 or self.bytes_left < 0:
            limits = f"{source.MAX_ROWS:,} annotations or {MAX_UPLOADED_TEXT // MB} MB"
            raise InputError(
                f"has mutations with more than the limit of {limits}. Annotate fewer transcripts.", self.file
            )
        self._open += [(line, *start, *values) for values in annotations]
        if len(self._open) > 20_000:
            self._pack()

    def _pack(self) -> None:
        lines, *columns = list(zip(*self._open, strict=True)) or [()] * (1 + len(self.header))
        texts = [pa.array(column, pa.large_string()).dictionary_encode() for column in columns]
        small = pa.dictionary(pa.int16() if len(lines) < 2**15 else pa.int32(), pa.large_string())
        self._packed.append([pa.array(lines, pa.int64()), *(column.cast(small) for column in texts)])
        self._open = []

    def table(self, meta: list[str]) -> Table:
        self._pack()
        lines, *columns = zip(*self._packed, strict=True)
        texts = (pa.concat_arrays([part.dictionary_decode() for part in column]) for column in columns)
        index = pd.Index(pa.concat_arrays(lines).to_numpy(), name="line")
        cells = pd.DataFrame({at: pd.array(text, "str") for at, text in enumerate(texts)}, index)
        return Table(self.file, self.header, cells, cells.iloc[:0], meta)
