"""From a lab's file to `entries`: one row for each annotation of each mutation, still as written."""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.pipeline.core.cells import blank_missing, capture, per_distinct
from conatlas.pipeline.core.chromosomes import chromosome, sequence_key
from conatlas.pipeline.denovo import vcf
from conatlas.pipeline.denovo.calling import Calling
from conatlas.pipeline.denovo.children import child_ids
from conatlas.pipeline.denovo.columns import detect, known_terms, vcf_columns
from conatlas.pipeline.denovo.fates import NOT_A_MUTATION
from conatlas.pipeline.denovo.multigene import SEVERAL, Annotation, split_annovar, split_lists
from conatlas.pipeline.denovo.vcf import CalledVcf
from conatlas.pipeline.genome.genes.resolve import GeneIndex
from conatlas.pipeline.genome.variants.headings import ALL_HEADINGS, Columns, locate
from conatlas.pipeline.genome.variants.sites import LOCUS, read_sites
from conatlas.pipeline.genome.variants.terms import CANONICAL, MANE, in_biotype
from conatlas.pipeline.io.pedigree import Pedigree
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.table import Table, heading_key, read_table
from conatlas.pipeline.io.vcf import VcfReader, from_spreadsheet, holds_vcf

EXTRA_KEYS = ("SYMBOL", "HGNC_ID", "CANONICAL", "MANE_SELECT", "MANE", "BIOTYPE", "IND")
PER_TRANSCRIPT_HEADINGS = ("uploadedvariation", "anneffect", "effeffect")


@dataclass(frozen=True, eq=False)
class Intake:
    table: Table
    columns: Columns
    entries: pd.DataFrame  # the index is the position of the entry's row in `table.cells`
    pedigree: Pedigree | None = None  # of a VCF with parents, only the trios that it holds
    vcf: CalledVcf | None = None

    def cells(self, column: int) -> pd.Series:
        """Any column of the file, for each entry."""
        return self.table.cells[column].iloc[self.entries.index].set_axis(self.entries.index)

    def sequences(self) -> pd.Series:
        """Each entry's chromosome, without taking 23 and 24 for X and Y."""
        if "chrom" not in self.columns:
            return self.entries["chrom"]
        return per_distinct(blank_missing(self.cells(self.columns["chrom"])), sequence_key)

    def roles(self) -> dict[str, str]:
        return {role: self.table.label(column) for role, column in self.columns.items()}

    def find_column(
        self, name: str, per_child: Sequence[Table | None], *, prefer_children: bool = False
    ) -> tuple[Table, int]:
        """The table that has a column: the upload, or one of those with a row for each child."""
        key = [heading_key(name)]
        if prefer_children or self.table.find(key) is None:
            for table in filter(None, per_child):
                if table.find(key) is not None:
                    return table, locate(table, name)
        if self.vcf:
            _check_field(self.vcf, name)
        return self.table, locate(self.table, name)

    def per_entry(self, table: Table, values: pd.Series, *, absent: object = False) -> np.ndarray:
        """Spread values given per row of the upload, or per row of a per-child table, over the entries."""
        if table is self.table:
            return values.to_numpy()[self.entries.index]
        return values.set_axis(child_ids(table)).reindex(self.entries["person"], fill_value=absent).to_numpy()


def read_mutations(
    file: Source | Path,
    index: GeneIndex,
    sheet: str | None = None,
    chosen: Mapping[str, str] | None = None,
    *,
    calling: Calling | None = None,
    fields: Sequence[str] = (),
) -> Intake:
    """Read an upload, or a path. A VCF or BCF at a path is streamed, and has no size limit.

    `chosen` names the column of a role, or switches it off with "". `fields` are further INFO or annotation fields to
    make columns of.
    """
    chosen, calling = chosen or {}, calling or Calling()
    is_upload = isinstance(file, Source)

    def from_vcf(reader: VcfReader) -> Intake:
        asked = [*fields, *chosen.values()]
        called = vcf.read_vcf(reader, calling, asked, uploaded=is_upload, use_samples=chosen.get("person") != "")
        for name in filter(None, chosen.values()):
            _check_field(called, name)
        columns = vcf_columns(called.table, chosen)
        return Intake(called.table, columns, _entries(called.table, columns), called.pedigree, called)

    with io.BytesIO(file.data) if isinstance(file, Source) else file.open("rb") as stream:
        reader = VcfReader(stream, file.name)
        if holds_vcf(reader.columns):
            if isinstance(file, Source):
                vcf.check_upload(file)
            return from_vcf(reader)
    table = read_table(file if isinstance(file, Source) else Source.open(file), ALL_HEADINGS.__contains__, sheet)
    if holds_vcf(table.header):
        return from_vcf(from_spreadsheet(table))
    table, columns = detect(_unpack_extra(table, fields), index, chosen)
    table = _with_rows_above_header(table, columns)
    _check_row_lengths(table, columns)
    entries = _entries(table, columns)
    pedigree = calling.pedigree and calling.pedigree.spelled_as(entries["person"].unique())
    return Intake(table, columns, entries, pedigree)


def _check_field(called: CalledVcf, name: str) -> None:
    if called.table.find([heading_key(name)]) is None and not name.isdecimal():
        raise InputError(f"has no field “{name}”. Use one of: {some(called.fields, 60)}.", called.table.file)


def _unpack_extra(table: Table, fields: Sequence[str]) -> Table:
    """VEP's `Extra` holds KEY=value pairs. Those that play a role, and the `fields` asked for, become columns."""
    extra = table.find(["extra"])
    if extra is None:
        return table
    cells = table.cells.copy(deep=False)
    header = table.header + [""] * (cells.shape[1] - len(table.header))
    headings = [(key, f"Extra {key}") for key in EXTRA_KEYS]
    asked = [(name, name) for name in fields if name and table.find([heading_key(name)]) is None]
    for key, heading in [*headings, *asked]:
        values = capture(cells[extra], f"(?i)(?:^|;) *{re.escape(key)}=(?P<value>[^;]*)")["value"]
        if (values != "").any():
            cells[len(header)] = values
            header.append(heading)
    return replace(table, header=header, cells=cells)


def _with_rows_above_header(table: Table, columns: Columns) -> Table:
    """Sorting a sheet can move its header below some of its mutations."""
    above = table.above.reindex(columns=table.cells.columns, fill_value="")
    if "consequence" in columns:
        is_data = known_terms(above[columns["consequence"]])
    else:
        is_data = above[columns.get("pos", columns.get("variant"))].str.fullmatch(rf"[0-9,]+|{LOCUS}")
    mutations = above[is_data & ~above[0].str.startswith("#")]
    return replace(table, cells=pd.concat([mutations, table.cells])) if len(mutations) else table


def _check_row_lengths(table: Table, columns: Columns) -> None:
    """An unquoted separator inside a cell shifts the rest of its row, which would misread it."""
    cells, width = table.cells, len(table.header)
    if not width or cells.shape[1] == width or heading_key(table.header[-1]).startswith("otherinfo"):
        return
    if "consequence" not in columns:
        return  # a shifted variant has no position or no alleles, and is listed so
    long = cells[(cells.iloc[:, width:] != "").any(axis=1)]
    is_term = pd.concat([known_terms(long[column]) for column in long], axis=1)
    at = columns["consequence"]
    spilled = is_term.iloc[:, width:].any(axis=1) | is_term.get(at + 1, False)
    shifted = spilled | (is_term.any(axis=1) & ~is_term[at])
    if shifted.any():
        raise InputError(
            "has more cells than the header, so a cell must hold the separator. Put such cells in quotes "
            '(from SnpSift, extract with -s ",").',
            table.file,
            shifted.idxmax(),
        )


def _entries(table: Table, columns: Columns) -> pd.DataFrame:
    cells = table.cells.reset_index(drop=True)
    empty = pd.Series("", index=cells.index, dtype="str")

    def text(role: str) -> pd.Series:
        return blank_missing(cells[columns[role]]) if role in columns else empty

    annotations = pd.DataFrame({name: text("gene" if name == "symbol" else name) for name in Annotation._fields})
    annotations = _split_rows(annotations, text("region"), text("aa_change"))
    sites = read_sites(text("chrom"), text("pos"), text("ref"), text("alt"), text("variant"))
    sites = sites.assign(chrom=per_distinct(sites["chrom"], chromosome), variant=text("variant"))
    sites = sites.assign(line=table.cells.index, person=text("person"), skip=_skips(table).array)
    entries = sites if len(sites) == len(annotations) else sites.loc[annotations.index]

    id_heading = heading_key(table.label(columns["gene_id"])) if "gene_id" in columns else ""
    prefix = "HGNC:" if "hgnc" in id_heading else "ENTREZ:" if "entrez" in id_heading else ""
    canonical = annotations["canonical"].str.lower().isin(CANONICAL)
    mane = per_distinct(annotations["mane"], lambda cell: bool(MANE.match(cell)), bool)
    transcript = annotations["transcript"]
    if "transcript" not in columns and table.find(PER_TRANSCRIPT_HEADINGS) is not None:
        transcript = transcript.mask(transcript == "", "*")
    return entries.assign(
        symbol=annotations["symbol"].array,
        gene_id=annotations["gene_id"].str.replace(r"^(\d+)(?:[.,]0+)?$", prefix + r"\1", regex=True).array,
        transcript=transcript.array,
        consequence=_consequences(annotations).array,
        canonical=np.where(mane, 2, canonical).astype(np.int8),
    )


def _consequences(annotations: pd.DataFrame) -> pd.Series:
    """As written, except on a transcript that makes no protein."""
    consequence, biotype = annotations["consequence"], annotations["biotype"]
    if (biotype == "").all():
        return consequence
    return per_distinct(consequence + "\n" + biotype, lambda pair: in_biotype(*pair.rsplit("\n", 1)))


def _split_rows(annotations: pd.DataFrame, region: pd.Series, aa_change: pd.Series) -> pd.DataFrame:
    genes = annotations["symbol"].mask(annotations["symbol"] == "", annotations["gene_id"])
    several = genes.str.contains(SEVERAL) | region.str.contains(SEVERAL)
    consequence = annotations["consequence"]
    simple = annotations.assign(consequence=consequence.mask(consequence == "", region))[~several]
    if not several.any():
        return simple
    rows, index = [], []
    complex_rows = annotations.assign(region=region, aa_change=aa_change)[several]
    for at, (*fields, place, change) in zip(complex_rows.index, complex_rows.to_numpy(object), strict=True):
        row = Annotation(*fields)
        parts = split_annovar(row, place, change) if place else split_lists(row)
        rows += parts
        index += [at] * len(parts)
    return pd.concat([simple, pd.DataFrame(rows, index=index, dtype="str")]).sort_index(kind="stable")


def _skips(table: Table) -> pd.Series:
    cells = table.cells
    skip = cells[table.header.index(vcf.SKIP)] if vcf.SKIP in table.header else cells[0].str[:0]
    noise = cells[0].str.startswith("#") & ~cells[0].str.match(r"(?i)#(?:N/A|\d)")
    if len(table.header) > 1:
        noise |= (cells[0] == table.header[0]) & (cells[1] == table.header[1]) & (table.header[1] != "")
    return skip.mask(noise, NOT_A_MUTATION)
