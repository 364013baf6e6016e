"""A VCF or any table of variants, as blocks of its rows and of the sites on them."""

import io
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conatlas.data.errors import InputError, some
from conatlas.pipeline.core.accessions import accessions_assembly
from conatlas.pipeline.core.assemblies import header_assembly
from conatlas.pipeline.core.cells import blank_missing
from conatlas.pipeline.genome.variants.headings import ALL_HEADINGS, SITE_ROLES, site_columns
from conatlas.pipeline.genome.variants.sites import holds_variants, read_sites
from conatlas.pipeline.io.source import MAX_FILE_BYTES, MAX_ROWS, Source
from conatlas.pipeline.io.table import Table, read_table
from conatlas.pipeline.io.vcf import VcfReader, index_of

VCF_COLUMNS = {role: role for role in ("chrom", "pos", "ref", "alt")}
# A file's path, and a function that gives the regions of interest on each sequence.
Wanted = tuple[Path, Callable[[str], np.ndarray]]


class VariantBlock(NamedTuple):
    """Some rows of a file as they are written, and their sites: one for each alternate allele."""

    cells: pd.DataFrame  # the index is the line
    sites: pd.DataFrame  # row (of `cells`), allele (from 0), chrom, start, ref, alt

    def per_site(self, cells: pd.Series) -> pd.Series:
        """A value for each row as one for each site."""
        return cells.take(self.sites["row"]).set_axis(self.sites.index)

    def per_allele(self, lists: pd.Series) -> pd.Series:
        """From a list for each row, as in `AF=0.1,0.2`, each site's value; "" if the list is of another length."""
        split = pc.split_pattern(pa.array(lists), ",")
        if isinstance(split, pa.ChunkedArray):
            split = split.combine_chunks()
        rows = self.sites["row"].to_numpy()
        offsets = split.offsets.to_numpy()
        one_for_each_allele = np.diff(offsets)[rows] == np.bincount(rows)[rows]
        places = pa.array(offsets[rows] + self.sites["allele"].to_numpy(), mask=~one_for_each_allele)
        values = split.values.take(places).fill_null("")
        return pd.Series(pd.array(values, "str"), self.sites.index)


@dataclass(eq=False)
class VariantFile:
    """An open file of variants. Its first block has been read, so that it can be looked at before the rest."""

    name: str
    header: list[str]
    first: VariantBlock
    rest: Iterator[VariantBlock]
    meta: list[str] = field(default_factory=list)  # the ## lines
    alt_column: int | str | None = "alt"  # of the cells
    table: Table | None = None  # None for a VCF

    def blocks(self) -> Iterator[VariantBlock]:
        """Every block, the first included. They can be read only once."""
        return chain([self.first], self.rest)

    def assembly(self) -> str:
        """As a VCF's header names it, if it names only one; else as the versions of its accessions tell it."""
        return header_assembly(self.meta) or accessions_assembly(self.first.sites["chrom"].dropna().unique())


def open_variants(file: IO[bytes], name: str, wanted: Wanted | None = None) -> VariantFile:
    """A VCF or BCF is streamed, and a table is read whole. Of a VCF with an index, only what is `wanted` is read."""
    vcf = VcfReader(file, name)
    if vcf.columns:
        return _open_vcf(vcf, wanted)
    vcf.release()
    file.seek(0)
    return _open_table(read_table(Source.read(file, name), ALL_HEADINGS.__contains__), name)


def uploaded_variants(source: Source) -> VariantFile:
    """`open_variants`, within the limits on an upload."""
    source.unpacked_size()  # so that the limit on that holds for a VCF too
    return open_variants(io.BytesIO(source.data), source.name)


def _open_vcf(vcf: VcfReader, wanted: Wanted | None) -> VariantFile:
    blocks = (_block(cells, VCF_COLUMNS, vcf.name) for cells in _vcf_rows(vcf, wanted))
    first = next(blocks, None)
    if first is None:
        raise InputError("has no variant to read. Choose a file that holds the data.", vcf.name)
    return VariantFile(name=vcf.name, header=vcf.columns, first=first, rest=blocks, meta=vcf.meta)


def _vcf_rows(vcf: VcfReader, wanted: Wanted | None) -> Iterator[pd.DataFrame]:
    if wanted:
        path, regions = wanted
        if index_of(path) and not vcf.is_bcf:
            return vcf.indexed_blocks(path, regions)
    return vcf.blocks()


def _open_table(table: Table, name: str) -> VariantFile:
    columns = site_columns(table)
    # Sorting a sheet can move its header below some of its rows. Those above it without a position are titles.
    cells = pd.concat([table.above, table.cells]).fillna("")[table.cells.columns]
    block = _block(cells, columns, name)
    is_title = (block.sites["row"] < len(table.above)) & block.sites["start"].isna()
    if is_title.any():
        title_lines = cells.index[block.sites["row"][is_title]]
        block = _block(cells.drop(title_lines), columns, name)
    if not holds_variants(block.sites):
        raise InputError(
            "needs the columns chrom, pos, ref and alt, or one of variants such as 1:1000:A:G. "
            f"It has: {some(table.header or table.cells.iloc[0], 8)}.",
            name,
        )
    return VariantFile(
        name=name,
        header=[table.label(column) for column in cells.columns],
        first=block,
        rest=iter(()),
        meta=table.meta,
        alt_column=columns.get("alt"),
        table=table,
    )


def _block(cells: pd.DataFrame, columns: Mapping[str, int | str], file: str) -> VariantBlock:
    rows = cells.reset_index(drop=True)
    empty = pd.Series("", rows.index, "str")

    def text(role: str) -> pd.Series:
        if role not in columns:
            return empty
        written = rows[columns[role]]
        return written if role in ("ref", "alt") else blank_missing(written)  # a dash is an allele

    sites = read_sites(*map(text, SITE_ROLES)).assign(row=rows.index, allele=0)
    if sites["alt"].str.contains(",", regex=False).any():
        _check_allele_count(sites, file)
        sites = _split_alleles(sites)
    return VariantBlock(cells, sites)


def _check_allele_count(sites: pd.DataFrame, file: str) -> None:
    """Each alternate allele gets a row, with a copy of the reference allele."""
    added_rows = sites["alt"].str.count(",")
    added_bytes = added_rows * (sites["ref"].str.len() + sites["chrom"].str.len())
    if added_rows.sum() > MAX_ROWS or added_bytes.sum() > MAX_FILE_BYTES:
        raise InputError("has more alternate alleles than the limit. Give each a row of its own.", file)


def _split_alleles(sites: pd.DataFrame) -> pd.DataFrame:
    alt_lists = pc.split_pattern(pa.array(sites["alt"]), ",")
    alts = pc.utf8_trim_whitespace(pc.list_flatten(alt_lists))
    rows = pc.list_parent_indices(alt_lists).to_numpy()
    # A long list of alleles must not be copied to each of its rows.
    split = sites.drop(columns="alt").take(rows).reset_index(drop=True)
    split.insert(sites.columns.get_loc("alt"), "alt", pd.array(alts, "str"))
    split["allele"] = split.groupby("row").cumcount()
    return split
