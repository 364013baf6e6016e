"""Allele frequencies and filters, of a VCF or a table."""

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError
from conatlas.pipeline.core.cells import numbers
from conatlas.pipeline.genome.variants.reading import VariantBlock, VariantFile
from conatlas.pipeline.io.vcf import PASSING, info_values

HEADINGS = {
    "AF": ("af", "allelefrequency", "altfrequency", "frequency", "freq"),
    "AC": ("ac", "allelecount"),
    "AN": ("an", "allelenumber"),
    "filter": ("filter", "filters"),
    "info": ("info",),
}


def _field(variants: VariantFile, block: VariantBlock, name: str) -> pd.Series | None:
    """For each row: a column's cells, else an INFO key's values."""
    if variants.table is None:
        return block.cells[name] if name in block.cells else info_values(block.cells["info"], name)
    if (column := variants.table.find(HEADINGS.get(name) or [name.lower().replace("_", "")])) is not None:
        return block.cells[column]
    info = _field(variants, block, "info") if name not in ("info", "filter") else None
    return None if info is None else info_values(info, name)


def allele_numbers(variants: VariantFile, block: VariantBlock, name: str) -> pd.Series:
    """For each site; NaN where the row has none, or not one for each of its alleles."""
    if (cells := _field(variants, block, name)) is None:
        return pd.Series(np.nan, block.sites.index)
    # In a table's row of one allele, a comma is a decimal comma.
    listed = name != "AN" and (variants.table is None or block.sites["allele"].any())
    own = block.own_values(cells) if listed else block.column(cells)
    return numbers(own.set_axis(block.cells.index[block.sites["row"]]), name, variants.name).set_axis(own.index)


def frequencies(variants: VariantFile, block: VariantBlock, key: str = "AF", *, required: bool = True) -> pd.Series:
    """AF, which may be of more people than the file has genotypes for; else AC / AN."""
    values = allele_numbers(variants, block, key)
    if key == "AF" and values.isna().any():
        total = allele_numbers(variants, block, "AN")
        values = values.fillna(allele_numbers(variants, block, "AC") / total.where(total > 0))
    if (bad := ((values < 0) | (values > 1)) & block.sites["start"].notna()).any():
        line = block.cells.index[block.sites["row"][bad.idxmax()]]
        raise InputError("has a frequency outside 0 to 1. Give shares, not percentages.", variants.name, line)
    if required and block is variants.first and values.isna().all():
        raise InputError(f"has no allele frequencies. It needs {key}, or AC and AN.", variants.name)
    return values


def passed(variants: VariantFile, block: VariantBlock) -> pd.Series:
    if (cells := _field(variants, block, "filter")) is None:
        return pd.Series(True, block.sites.index)
    return block.column(cells.str.upper().isin(PASSING))
