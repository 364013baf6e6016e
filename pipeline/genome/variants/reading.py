"""A VCF or any table of variants, as blocks of its own rows and of the sites on them."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conatlas.data.errors import InputError, some
from conatlas.pipeline.core.assemblies import header_assembly
from conatlas.pipeline.core.cells import blank_missing
from conatlas.pipeline.genome.variants.headings import ALL_HEADINGS, SITE_ROLES, site_columns
from conatlas.pipeline.genome.variants.sites import holds_variants, read_sites
from conatlas.pipeline.io.source import MAX_FILE_BYTES, MAX_ROWS, Source
from conatlas.pipeline.io.table import Table, read_table
from conatlas.pipeline.io.vcf import VcfReader, index_of


class VariantBlock(NamedTuple):
    cells: pd.DataFrame  # the index is the line
    sites: pd.DataFrame  # one for each alternate allele: row (of `cells`), allele (from 0), chrom, start, ref, alt

    def column(self, cells: pd.Series) -> pd.Series:
        """A value for each row as one for each site."""
        return cells.take(self.sites["row"]).set_axis(self.sites.index)

    def own_values(self, lists: pd.Series) -> pd.Series:
        """From a list for each row, as in `AF=0.1,0.2`, each site's own; "" if the list is of another length."""
        rows, split = self.sites["row"].to_numpy(), pc.split_pattern(pa.array(lists), ",")
        split = split.combine_chunks() if isinstance(split, pa.ChunkedArray) else split
        offsets = split.offsets.to_numpy()
        fits = np.diff(offsets)[rows] == np.bincount(rows)[rows]
        values = split.values.take(pa.array(offsets[rows] + self.sites["allele"].to_numpy(), mask=~fits))
        return pd.Series(pd.array(values.fill_null(""), "str"), self.sites.index)


@dataclass(eq=False)
class VariantFile:
    name: str
    header: list[str]
    first: VariantBlock
    rest: Iterator[VariantBlock]
    meta: list[str] = field(default_factory=list)
    alt_column: int | str | None = "alt"  # of the cells
    table: Table | None = None  # None for a VCF

    def blocks(self) -> Iterator[VariantBlock]:
        """They can be read once."""
        return chain([self.first], self.rest)

    def assembly(self) -> str:
        """As a VCF's header names it, if it names only one."""
        return header_assembly(self.meta)


def _check_alleles(sites: pd.DataFrame, file: str) -> None:
    """Each alternate allele gets a row, with a copy of the reference allele."""
    extra = sites["alt"].str.count(",")
    copied = extra * (sites["ref"].str.len() + sites["chrom"].str.len())
    if extra.sum() > MAX_ROWS or copied.sum() > MAX_FILE_BYTES:
        raise InputError("has more alternate alleles than the limit. Give each a row of its own.", file)


def _block(cells: pd.DataFrame, columns: dict[str, int | str], file: str) -> VariantBlock:
    rows = cells.reset_index(drop=True)
    empty = pd.Series("", rows.index, "str")

    def text(role: str) -> pd.Series:
        if role not in columns:
            return empty
        own = rows[columns[role]]
        return own if role in ("ref", "alt") else blank_missing(own)  # a dash is an allele

    sites = read_sites(*map(text, SITE_ROLES)).assign(row=rows.index, allele=0)
    if sites["alt"].str.contains(",", regex=False).any():
        _check_alleles(sites, file)
        alts = pc.split_pattern(pa.array(sites["alt"]), ",")
        sites = sites.drop(columns="alt").take(pc.list_parent_indices(alts).to_numpy()).reset_index(drop=True)
        sites.insert(3, "alt", pd.array(pc.utf8_trim_whitespace(pc.list_flatten(alts)), "str"))
        sites["allele"] = sites.groupby("row").cumcount()
    return VariantBlock(cells, sites)


def open_variants(
    file: IO[bytes], name: str, wanted: tuple[Path, Callable[[str], np.ndarray]] | None = None
) -> VariantFile:
    """`wanted` is the file's path and each sequence's regions of interest. With an index, only they are read."""
    vcf = VcfReader(file, name)
    if vcf.columns:
        rows = vcf.indexed_blocks(*wanted) if wanted and index_of(wanted[0]) and not vcf.is_bcf else vcf.blocks()
        blocks = (_block(cells, {role: role for role in SITE_ROLES[:4]}, name) for cells in rows)
        if (first := next(blocks, None)) is None:
            raise InputError("has no variant to read. Choose a file that holds the data.", name)
        return VariantFile(name, vcf.columns, first, blocks, vcf.meta)
    vcf.release()
    file.seek(0)
    table = read_table(Source.read(file, name), ALL_HEADINGS.__contains__)
    # Sorting a sheet can move its header below some of its rows.
    cells, columns = pd.concat([table.above, table.cells]).fillna("")[table.cells.columns], site_columns(table)
    block = _block(cells, dict(columns), name)
    titles = block.sites["row"][(block.sites["row"] < len(table.above)) & block.sites["start"].isna()]
    if len(titles):
        block = _block(cells.drop(cells.index[titles]), dict(columns), name)
    if not holds_variants(block.sites):
        raise InputError(
            "needs the columns chrom, pos, ref and alt, or one of variants such as 1:1000:A:G. "
            f"It has: {some(table.header or table.cells.iloc[0], 8)}.",
            name,
        )
    header = [table.label(column) for column in cells.columns]
    return VariantFile(name, header, block, iter(()), table.meta, columns.get("alt"), table)


def uploaded_variants(source: Source) -> VariantFile:
    source.unpacked_size()  # so that the limit on that holds for a VCF too
    return open_variants(io.BytesIO(source.data), source.name)
