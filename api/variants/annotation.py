"""Variants with their consequences, conservation states and scores."""

import io
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, overload

import pandas as pd

from conatlas.api.inputs import FRAME_NAME, PathLike, TableLike, as_source, as_stream, files_among
from conatlas.api.notes import say
from conatlas.api.outputs import output
from conatlas.api.store import StoreLike, ready_store
from conatlas.api.variants.annotators import Annotator, annotators_for
from conatlas.data.errors import InputError, some
from conatlas.pipeline.genome.variants.annotate import as_table, as_vcf
from conatlas.pipeline.genome.variants.headings import site_columns
from conatlas.pipeline.genome.variants.reading import VariantBlock, VariantFile, open_variants
from conatlas.pipeline.io.table import Table

ROWS_TO_TELL_COLUMNS = 1000
VCF_POSITION = 1  # its column's number, from 0


@overload
def annotate(
    variants: TableLike,
    *,
    out: None = None,
    assembly: str = "",
    alleles: str = "",
    allow_mismatches: bool = False,
    store: StoreLike = None,
) -> pd.DataFrame: ...


@overload
def annotate(
    variants: TableLike,
    *,
    out: PathLike | IO[bytes],
    assembly: str = "",
    alleles: str = "",
    allow_mismatches: bool = False,
    store: StoreLike = None,
) -> None: ...


def annotate(
    variants: TableLike,
    *,
    out: PathLike | IO[bytes] | None = None,
    assembly: str = "",
    alleles: str = "",
    allow_mismatches: bool = False,
    store: StoreLike = None,
) -> pd.DataFrame | None:
    """Add each variant's consequence, its two alleles' conservation states, and the stored scores.

    What is added depends on what the store has of the variants' assembly. A genome with gene models gives
    consequence, gene, transcript, exon, protein_position and protein_change. GRCh37 and GRCh38 need neither for all
    but the protein change, though a substitution in a codon is then only a coding_sequence_variant. An allele table
    gives ref_state, alt_state, ref_group, alt_group, state_status, and their plain names as ref_state_name,
    alt_state_name, ref_group_name and alt_group_name. Each score gives score_NAME, or phred_NAME and raw_NAME.

    Parameters
    ----------
    variants : path or DataFrame
        A VCF or BCF, or a table with chrom, pos (from 1), ref and alt, or with one column such as 1:1000:A:G.
        A table may have three million rows; a VCF, any number.
    out : path or binary file, optional
        Write the result there a block at a time, and return nothing. A path ends in .vcf or .tsv, with or without
        .gz. An open file gets a VCF for a VCF, and TSV for a table.
    assembly : str
        The variants' assembly. Default: as a VCF's header names it, else the one whose reference bases match.
    alleles : str
        The allele table to use. Default: the one that covers most variants.
    allow_mismatches : bool
        Go on even if many reference bases are wrong, which suggests another assembly.
    store : Store or path, optional
        Default: CONATLAS_STORE, else your data directory.

    Returns
    -------
    DataFrame, or None with `out`
        Every row, in order, with the added columns. A data frame keeps its index and its columns' types; a file's
        columns are text, but for the position. A row with several alternate alleles is repeated for each. An
        input column with the name of an added one takes the ending _input.
    """
    path = Path(out) if isinstance(out, str | os.PathLike) else None
    ending = _checked_ending(path) if path else ""
    opened = ready_store(store)

    def annotators_of(read: VariantFile) -> list[Annotator]:
        return annotators_for(opened, read, assembly, alleles, strict=not allow_mismatches)

    annotated = None
    if out is None and isinstance(variants, pd.DataFrame):
        columns = _frame_site_columns(variants)
        read = _frame_sites(variants, columns)
        annotators = annotators_of(read)
        annotated = _annotated_frame(variants, read.first, annotators, alt_column=columns.get("alt"))
    else:
        with output(path, files_among(variants)) as written, as_stream(variants) as (file, stream):
            read = open_variants(stream, file)
            if ending == ".vcf" and read.table:
                raise InputError("is a table, so the output must end in .tsv.", file)
            annotators = annotators_of(read)
            destination = written if isinstance(out, str | os.PathLike) else out
            if destination is None:
                annotated = _annotated_file(read, annotators)
            else:
                as_text = as_table if read.table or ending == ".tsv" else as_vcf
                for text in as_text(read, annotators):
                    destination.write(text)
    for annotator in annotators:
        say(*annotator.summary())
    return annotated


def _checked_ending(path: Path) -> str:
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if ending not in (".vcf", ".tsv"):
        raise InputError("must end in .vcf or .tsv, with or without .gz.", str(path))
    return ending


def _with_index_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame's columns, then its named index levels, which may hold chrom and pos."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns = [frame.index.get_level_values(name).to_frame(index=False) for name in levels]
    return pd.concat([frame.reset_index(drop=True), *columns], axis=1)


def _frame_site_columns(frame: pd.DataFrame) -> dict[str, int]:
    """The numbers of the columns that hold the variants, found as they are in a file."""
    top = _with_index_columns(frame.head(ROWS_TO_TELL_COLUMNS))
    headings = [str(name) for name in top.columns]
    has_header = not pd.api.types.is_integer_dtype(top.columns)
    cells = top.astype("str").fillna("").set_axis(range(len(headings)), axis=1)
    columns = site_columns(Table(FRAME_NAME, headings if has_header else [], cells, above=cells.head(0)))
    if "pos" not in columns and "variant" not in columns:
        raise InputError(
            "needs the columns chrom, pos, ref and alt, or one of variants such as 1:1000:A:G. "
            f"It has: {some(headings, 8)}.",
            FRAME_NAME,
        )
    return columns


def _frame_sites(frame: pd.DataFrame, columns: dict[str, int]) -> VariantFile:
    """Only those columns pass through the reader, which leaves the others as they are however wide or odd."""
    sites = _with_index_columns(frame).iloc[:, list(columns.values())].set_axis(list(columns), axis=1)
    # The reader drops a row that is empty, and wants two headings that it knows.
    sites.insert(0, "id", range(len(sites)))
    return open_variants(io.BytesIO(as_source(sites).data), FRAME_NAME)


def _annotated_frame(
    frame: pd.DataFrame, block: VariantBlock, annotators: Sequence[Annotator], alt_column: int | None
) -> pd.DataFrame:
    """`block` has a row of cells for each of the frame's rows."""
    rows = frame.take(block.sites["row"])
    has_several = block.sites["row"].duplicated(keep=False).to_numpy()
    if has_several.any() and alt_column is not None and alt_column < rows.shape[1]:
        alleles = rows.iloc[:, alt_column].astype("str").mask(has_several, block.sites["alt"].to_numpy())
        rows.isetitem(alt_column, alleles.array)
    added = pd.concat([annotator(block.sites) for annotator in annotators], axis=1)
    rows = rows.rename(columns={name: f"{name}_input" for name in added.columns})
    return rows.assign(**{name: _empty_as_missing(column).array for name, column in added.items()})


def _empty_as_missing(column: pd.Series) -> pd.Series:
    return column.mask(column == "") if pd.api.types.is_string_dtype(column) else column


def _annotated_file(read: VariantFile, annotators: Sequence[Annotator]) -> pd.DataFrame:
    parts = []
    for block in read.blocks():
        alt_column = None if read.alt_column is None else block.cells.columns.get_loc(read.alt_column)
        parts.append(_annotated_frame(_headed_cells(read, block), block, annotators, alt_column))
    table = pd.concat(parts, ignore_index=True)
    position = site_columns(read.table).get("pos") if read.table else VCF_POSITION
    if position is not None:
        with suppress(ValueError, TypeError):  # it may hold text, such as 1:1000:A:G
            table.isetitem(position, pd.to_numeric(table.iloc[:, position]).astype("Int64").array)
    return table


def _headed_cells(read: VariantFile, block: VariantBlock) -> pd.DataFrame:
    """The block's rows under the file's headings. A VCF's samples get a column each."""
    cells = block.cells
    if "samples" in cells:
        samples = cells["samples"].str.split("\t", expand=True)
        cells = cells.drop(columns="samples")
        cells = pd.concat([cells, samples.reindex(columns=range(len(read.header) - cells.shape[1]))], axis=1)
    first, *others = read.header
    return cells.set_axis([first.lstrip("#"), *others], axis=1)
