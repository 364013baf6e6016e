"""A file of variants written again, with columns or INFO keys added. No row is dropped."""

import re
from collections.abc import Iterator, Sequence
from typing import Protocol
from urllib.parse import quote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conatlas.data.tsv import header_line, tabbed_rows, tsv_lines
from conatlas.pipeline.genome.variants.reading import VariantBlock, VariantFile


class ColumnSource(Protocol):
    """Something that adds columns to variants, such as their consequences or a score."""

    @property
    def fields(self) -> dict[str, tuple[str, str]]:
        """Each column's VCF type and description."""

    def __call__(self, sites: pd.DataFrame) -> pd.DataFrame:
        """The columns, with a row for each site."""


def as_table(variants: VariantFile, annotators: Sequence[ColumnSource]) -> Iterator[bytes]:
    """A row for each alternate allele. A column of the input gives way to one of ours by taking `_input`."""
    added_names = [name for annotator in annotators for name in annotator.fields]
    input_names = [f"{name}_input" if name in added_names else name for name in variants.header]
    input_names[0] = input_names[0].lstrip("#")
    header = header_line([*input_names, *added_names])
    for block in variants.blocks():
        added = _added_columns(block, annotators)
        cells = block.cells.take(block.sites["row"]).reset_index(drop=True)
        if variants.alt_column is not None:
            multiallelic = block.sites["row"].duplicated(keep=False)
            cells[variants.alt_column] = cells[variants.alt_column].mask(multiallelic, block.sites["alt"])
        if "samples" in cells:
            samples = cells.pop("samples").str.split("\t", expand=True)
            samples = samples.reindex(columns=range(len(input_names) - len(cells.columns)))
            cells = pd.concat([cells, samples], axis=1)
        yield (header + tsv_lines(pd.concat([cells, added], axis=1))).encode()
        header = ""


def as_vcf(variants: VariantFile, annotators: Sequence[ColumnSource]) -> Iterator[bytes]:
    """The VCF with an INFO key for each added column. Keys of an earlier run are replaced."""
    fields = {_info_key(name): about for annotator in annotators for name, about in annotator.fields.items()}
    any_key = "|".join(map(re.escape, fields))
    meta = [line for line in variants.meta if not re.match(f"##INFO=<ID=({any_key}),", line)]
    for key, (vcf_type, description) in fields.items():
        plain = re.sub(r"[^\w ,.:()'-]", " ", description)
        meta.append(f'##INFO=<ID={key},Number=A,Type={vcf_type},Description="{plain}">')
    header = "\n".join([*meta, "\t".join(variants.header), ""]).encode()

    for block in variants.blocks():
        # While INFO is edited, every key has a semicolon before it, the first one too.
        info = (";" + block.cells["info"]).str.replace(f";({any_key})=[^;]*|^;\\.$", "", regex=True)
        line_offsets = np.r_[np.flatnonzero(block.sites["allele"] == 0), len(block.sites)].astype(np.int32)
        added = _added_columns(block, annotators)
        entries = [_info_entries(_info_key(name), column, line_offsets) for name, column in added.items()]
        joined = pc.binary_join_element_wise(_as_arrow(info), *entries, "", null_handling="replace")
        info = pd.Series(pd.array(joined, "str"), info.index)
        cells = block.cells.assign(info=info.str[1:].replace("", "."))
        yield header + tabbed_rows(*(column for _, column in cells.items()))
        header = b""


def _added_columns(block: VariantBlock, annotators: Sequence[ColumnSource]) -> pd.DataFrame:
    return pd.concat([annotator(block.sites) for annotator in annotators], axis=1)


def _info_key(name: str) -> str:
    """Other programs' VCFs have a GENE, a CONSEQUENCE or a PROTEIN_CHANGE of their own."""
    is_common = "_" not in name or name.startswith("protein_")
    return f"ATLAS_{name.upper()}" if is_common else name.upper()


def _info_entries(key: str, column: pd.Series, line_offsets: np.ndarray) -> pa.Array:
    """For each line, such as `;KEY=1,.`; null if none of its alleles has a value.

    Each offset is that of a line's first allele.
    """
    distinct_of_allele, distinct = pd.factorize(column)
    values = _escaped(pd.Series(distinct).astype("str"))
    has_value = np.r_[values != "", False][distinct_of_allele]  # a missing value is number -1
    by_allele = _as_arrow(values).take(pa.array(distinct_of_allele, mask=~has_value)).fill_null(".")
    is_blank = ~np.logical_or.reduceat(has_value, line_offsets[:-1])
    by_line = pa.ListArray.from_arrays(line_offsets, by_allele, mask=pa.array(is_blank))
    return pc.binary_join_element_wise(f";{key}=", pc.binary_join(by_line, ","), "")


def _escaped(values: pd.Series) -> pd.Series:
    """Percent-encoded for INFO. The = of p.Lys45= is too common to be worth taking one value at a time."""
    is_odd = ~values.str.fullmatch(r"[A-Za-z0-9_.:+?=-]*")
    if is_odd.any():
        values = values.mask(is_odd, values[is_odd].map(lambda value: quote(value, safe=":+?=")))
    return values.str.replace("=", "%3D")


def _as_arrow(texts: pd.Series) -> pa.Array:
    return pa.table({"texts": texts})["texts"].combine_chunks().cast(pa.string())
