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
from conatlas.pipeline.core.chromosomes import human_chromosome, sequence_key
from conatlas.pipeline.denovo import vcf
from conatlas.pipeline.denovo.calling import Calling
from conatlas.pipeline.denovo.children import child_ids
from conatlas.pipeline.denovo.columns import detect, known_terms, vcf_columns
from conatlas.pipeline.denovo.fates import NOT_A_MUTATION
from conatlas.pipeline.denovo.ledger import ANY_TRANSCRIPT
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
# In the entries' column `canonical`. Other transcripts have 0.
CANONICAL_MARK = 1
MANE_MARK = 2


@dataclass(frozen=True, eq=False)
class MutationFile:
    """A lab's table or VCF as read, before any filter, status or number of trios is applied."""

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
        """The heading of the column that was read for each role, such as gene or consequence."""
        return {role: self.table.label(column) for role, column in self.columns.items()}

    def find_column(
        self, name: str, per_child: Sequence[Table | None], *, prefer_children: bool = False
    ) -> tuple[Table, int]:
        """A column, and the table that has it: this file's, or one of those with a row for each child."""
        if prefer_children or not _has_column(self.table, name):
            for table in per_child:
                if table and _has_column(table, name):
                    return table, locate(table, name)
        if self.vcf:
            _check_field(self.vcf, name)
        return self.table, locate(self.table, name)

    def per_entry(self, table: Table, values: pd.Series, *, absent: object = False) -> np.ndarray:
        """Spread values given per row of this file, or per row of a per-child table, over the entries."""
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
) -> MutationFile:
    """Read an upload, or a path. A VCF or BCF at a path is streamed, and has no size limit.

    `chosen` names the column of a role, or switches it off with "". `fields` are further INFO or annotation fields to
    make columns of.
    """
    chosen = chosen or {}
    calling = calling or Calling()
    uploaded = isinstance(file, Source)
    with io.BytesIO(file.data) if isinstance(file, Source) else file.open("rb") as stream:
        reader = VcfReader(stream, file.name)
        if holds_vcf(reader.columns):
            if isinstance(file, Source):
                vcf.check_upload(file)
            return _from_vcf(reader, calling, chosen, fields, uploaded=uploaded)

    table = read_table(file if isinstance(file, Source) else Source.open(file), ALL_HEADINGS.__contains__, sheet)
    if holds_vcf(table.header):
        return _from_vcf(from_spreadsheet(table), calling, chosen, fields, uploaded=uploaded)
    table, columns = detect(_unpack_extra(table, fields), index, chosen)
    table = _with_rows_above_header(table, columns)
    _check_row_lengths(table, columns)
    entries = _entries(table, columns)
    pedigree = None
    if calling.pedigree:
        pedigree = calling.pedigree.spelled_as(entries["person"].unique())
    return MutationFile(table, columns, entries, pedigree)


def _from_vcf(
    reader: VcfReader, calling: Calling, chosen: Mapping[str, str], fields: Sequence[str], *, uploaded: bool
) -> MutationFile:
    wanted_fields = [*fields, *chosen.values()]
    called = vcf.read_vcf(reader, calling, wanted_fields, uploaded=uploaded, use_samples=chosen.get("person") != "")
    for name in chosen.values():
        if name:
            _check_field(called, name)
    columns = vcf_columns(called.table, chosen)
    return MutationFile(called.table, columns, _entries(called.table, columns), called.pedigree, called)


def _has_column(table: Table, name: str) -> bool:
    return table.find([heading_key(name)]) is not None


def _check_field(called: CalledVcf, name: str) -> None:
    if not _has_column(called.table, name) and not name.isdecimal():
        raise InputError(f"has no field “{name}”. Use one of: {some(called.fields, 60)}.", called.table.file)


def _unpack_extra(table: Table, fields: Sequence[str]) -> Table:
    """VEP's `Extra` holds KEY=value pairs. Those that play a role, and the `fields` asked for, become columns."""
    extra = table.find(["extra"])
    if extra is None:
        return table
    cells = table.cells.copy(deep=False)
    header = table.header + [""] * (cells.shape[1] - len(table.header))
    keys_and_headings = [(key, f"Extra {key}") for key in EXTRA_KEYS]
    keys_and_headings += [(name, name) for name in fields if name and not _has_column(table, name)]
    for key, heading in keys_and_headings:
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
        positions = above[columns.get("pos", columns.get("variant"))]
        is_data = positions.str.fullmatch(rf"[0-9,]+|{LOCUS}")
    mutations = above[is_data & ~above[0].str.startswith("#")]
    if not len(mutations):
        return table
    return replace(table, cells=pd.concat([mutations, table.cells]))


def _check_row_lengths(table: Table, columns: Columns) -> None:
    """An unquoted separator inside a cell shifts the rest of its row, which would misread it."""
    width = len(table.header)
    if not width or table.cells.shape[1] == width:
        return
    if heading_key(table.header[-1]).startswith("otherinfo"):
        return  # ANNOVAR's one heading for all further columns
    if "consequence" not in columns:
        return  # a shifted variant has no position or no alleles, and is listed so
    long_rows = table.cells[(table.cells.iloc[:, width:] != "").any(axis=1)]
    is_term = pd.concat([known_terms(long_rows[column]) for column in long_rows], axis=1)
    consequence = columns["consequence"]
    has_spilled = is_term.iloc[:, width:].any(axis=1) | is_term.get(consequence + 1, False)
    has_moved = is_term.any(axis=1) & ~is_term[consequence]
    is_shifted = has_spilled | has_moved
    if is_shifted.any():
        raise InputError(
            "has more cells than the header, so a cell must hold the separator. Put such cells in quotes "
            '(from SnpSift, extract with -s ",").',
            table.file,
            is_shifted.idxmax(),
        )


def _entries(table: Table, columns: Columns) -> pd.DataFrame:
    cells = table.cells.reset_index(drop=True)
    blanks = pd.Series("", index=cells.index, dtype="str")

    def text(role: str) -> pd.Series:
        return blank_missing(cells[columns[role]]) if role in columns else blanks

    annotations = pd.DataFrame({name: text("gene" if name == "symbol" else name) for name in Annotation._fields})
    annotations = _one_gene_per_row(annotations, text("region"), text("aa_change"))
    sites = read_sites(text("chrom"), text("pos"), text("ref"), text("alt"), text("variant"))
    sites = sites.assign(
        chrom=per_distinct(sites["chrom"], human_chromosome),
        variant=text("variant"),
        line=table.cells.index,
        person=text("person"),
        skip=_skips(table).array,
    )
    if len(sites) != len(annotations):
        sites = sites.loc[annotations.index]

    transcripts = annotations["transcript"]
    if "transcript" not in columns and table.find(PER_TRANSCRIPT_HEADINGS) is not None:
        transcripts = transcripts.mask(transcripts == "", ANY_TRANSCRIPT)
    id_heading = table.label(columns["gene_id"]) if "gene_id" in columns else ""
    return sites.assign(
        symbol=annotations["symbol"].array,
        gene_id=_gene_ids(annotations["gene_id"], id_heading).array,
        transcript=transcripts.array,
        consequence=_consequences(annotations).array,
        canonical=_transcript_marks(annotations),
    )


def _gene_ids(cells: pd.Series, heading: str) -> pd.Series:
    """A bare number gets the prefix of the database that its heading names, and loses a spreadsheet's `.0`."""
    prefix = ""
    if "hgnc" in heading_key(heading):
        prefix = "HGNC:"
    elif "entrez" in heading_key(heading):
        prefix = "ENTREZ:"
    return cells.str.replace(r"^(\d+)(?:[.,]0+)?$", prefix + r"\1", regex=True)


def _transcript_marks(annotations: pd.DataFrame) -> np.ndarray:
    is_canonical = annotations["canonical"].str.lower().isin(CANONICAL)
    is_mane = per_distinct(annotations["mane"], lambda cell: bool(MANE.match(cell)), bool)
    marks = np.zeros(len(annotations), np.int8)
    marks[is_canonical] = CANONICAL_MARK
    marks[is_mane] = MANE_MARK
    return marks


def _consequences(annotations: pd.DataFrame) -> pd.Series:
    """As written, except on a transcript that makes no protein."""
    if (annotations["biotype"] == "").all():
        return annotations["consequence"]
    pairs = annotations["consequence"] + "\n" + annotations["biotype"]
    return per_distinct(pairs, lambda pair: in_biotype(*pair.rsplit("\n", 1)))


def _one_gene_per_row(annotations: pd.DataFrame, region: pd.Series, aa_change: pd.Series) -> pd.DataFrame:
    """A row that lists several genes becomes several rows with the same index."""
    genes = annotations["symbol"].mask(annotations["symbol"] == "", annotations["gene_id"])
    lists_several = genes.str.contains(SEVERAL) | region.str.contains(SEVERAL)
    consequence = annotations["consequence"]
    single = annotations.assign(consequence=consequence.mask(consequence == "", region))[~lists_several]
    if not lists_several.any():
        return single

    listed = annotations.assign(region=region, aa_change=aa_change)[lists_several]
    split_rows = []
    row_numbers = []
    for row_number, (*fields, row_region, row_aa_change) in zip(listed.index, listed.to_numpy(object), strict=True):
        row = Annotation(*fields)
        parts = split_annovar(row, row_region, row_aa_change) if row_region else split_lists(row)
        split_rows += parts
        row_numbers += [row_number] * len(parts)
    return pd.concat([single, pd.DataFrame(split_rows, index=row_numbers, dtype="str")]).sort_index(kind="stable")


def _skips(table: Table) -> pd.Series:
    """Each row's fate if it is known to give no mutation, else ""."""
    first_cells = table.cells[0]
    if vcf.SKIP in table.header:
        fates = table.cells[table.header.index(vcf.SKIP)]
    else:
        fates = pd.Series("", index=table.cells.index, dtype="str")
    is_noise = first_cells.str.startswith("#") & ~first_cells.str.match(r"(?i)#(?:N/A|\d)")
    if len(table.header) > 1 and table.header[1]:
        repeats_header = (first_cells == table.header[0]) & (table.cells[1] == table.header[1])
        is_noise |= repeats_header
    return fates.mask(is_noise, NOT_A_MUTATION)
