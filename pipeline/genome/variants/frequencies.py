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


def allele_numbers(variants: VariantFile, block: VariantBlock, name: str) -> pd.Series:
    """Each site's value of a field such as AC. NaN where the row has none, or not one for each of its alleles."""
    cells = _field(variants, block, name)
    if cells is None:
        return pd.Series(np.nan, block.sites.index)
    # In a table's row of one allele, a comma is a decimal comma.
    is_list = name != "AN" and (variants.table is None or block.sites["allele"].any())
    texts = block.per_allele(cells) if is_list else block.per_site(cells)
    lines = block.cells.index[block.sites["row"]]  # for an error to name
    return numbers(texts.set_axis(lines), name, variants.name).set_axis(texts.index)


def frequencies(variants: VariantFile, block: VariantBlock, key: str = "AF", *, required: bool = True) -> pd.Series:
    """Each site's AF, which may be of more people than the file has genotypes for; else AC / AN.

    If they are `required`, a file whose first block has none is refused.
    """
    values = allele_numbers(variants, block, key)
    if key == "AF" and values.isna().any():
        total = allele_numbers(variants, block, "AN")
        values = values.fillna(allele_numbers(variants, block, "AC") / total.where(total > 0))
    out_of_range = ((values < 0) | (values > 1)) & block.sites["start"].notna()
    if out_of_range.any():
        line = block.cells.index[block.sites["row"][out_of_range.idxmax()]]
        raise InputError("has a frequency outside 0 to 1. Give shares, not percentages.", variants.name, line)
    if required and block is variants.first and values.isna().all():
        raise InputError(f"has no allele frequencies. It needs {key}, or AC and AN.", variants.name)
    return values


def passed(variants: VariantFile, block: VariantBlock) -> pd.Series:
    """Whether each site passes FILTER. In a table without such a column, all do."""
    cells = _field(variants, block, "filter")
    if cells is None:
        return pd.Series(data=True, index=block.sites.index)
    return block.per_site(cells.str.upper().isin(PASSING))


def _field(variants: VariantFile, block: VariantBlock, name: str) -> pd.Series | None:
    """For each row: a column's cells, else an INFO key's values."""
    if variants.table is None:
        return block.cells[name] if name in block.cells else info_values(block.cells["info"], name)
    column = variants.table.find(HEADINGS.get(name, [name.lower().replace("_", "")]))
    if column is not None:
        return block.cells[column]
    info_column = variants.table.find(HEADINGS["info"])
    if info_column is None or name == "filter":
        return None
    return info_values(block.cells[info_column], name)
