"""A file of variants written again, with columns or INFO keys added. No row is dropped."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conatlas.api.variants.annotators import Annotator
from conatlas.data.tsv import header_line, tabbed_rows, tsv_lines
from conatlas.pipeline.core.cells import per_distinct
from conatlas.pipeline.genome.variants.reading import VariantBlock, VariantFile


def _added(block: VariantBlock, annotators: Sequence[Annotator]) -> pd.DataFrame:
    return pd.concat([annotator(block.sites) for annotator in annotators], axis=1)


def as_table(variants: VariantFile, annotators: Sequence[Annotator]) -> Iterator[bytes]:
    """A row for each alternate allele. A column of the input gives way to one of ours by taking `_input`."""
    ours = [name for annotator in annotators for name in annotator.fields]
    theirs = [name + "_input" * (name in ours) for name in variants.header]
    header = header_line([theirs[0].lstrip("#"), *theirs[1:], *ours])
    for block in variants.blocks():
        added, cells = _added(block, annotators), block.cells.take(block.sites["row"]).reset_index(drop=True)
        several = block.sites["row"].duplicated(keep=False)
        if variants.alt_column is not None:
            cells[variants.alt_column] = cells[variants.alt_column].mask(several, block.sites["alt"])
        if "samples" in cells:
            samples = cells.pop("samples").str.split("\t", expand=True)
            cells = pd.concat([cells, samples.reindex(columns=range(len(theirs) - cells.shape[1]))], axis=1)
        yield (header + tsv_lines(pd.concat([cells, added], axis=1))).encode()
        header = ""


def _key(name: str) -> str:
    """Other programs' VCFs have a GENE or a CONSEQUENCE of their own."""
    return name.upper() if "_" in name else f"ATLAS_{name.upper()}"


def as_vcf(variants: VariantFile, annotators: Sequence[Annotator]) -> Iterator[bytes]:
    """Keys of an earlier run are replaced."""
    fields = {_key(name): about for annotator in annotators for name, about in annotator.fields.items()}
    keys = "|".join(map(re.escape, fields))
    lines = [line for line in variants.meta if not re.match(f"##INFO=<ID=({keys}),", line)]
    for key, (kind, about) in fields.items():
        plain = re.sub(r"[^\w ,.:()'-]", " ", about)
        lines.append(f'##INFO=<ID={key},Number=A,Type={kind},Description="{plain}">')
    header = "\n".join([*lines, "\t".join(variants.header), ""]).encode()
    for block in variants.blocks():
        info = (";" + block.cells["info"]).str.replace(f";({keys})=[^;]*|^;\\.$", "", regex=True)
        firsts = np.r_[np.flatnonzero(block.sites["allele"] == 0), len(block.sites)].astype(np.int32)
        for name, column in _added(block, annotators).items():
            values = per_distinct(column.astype("str").fillna(""), lambda value: quote(value, safe=":+") or ".")
            lists = pc.binary_join(pa.ListArray.from_arrays(firsts, pa.array(values.tolist(), pa.string())), ",")
            listed = pd.Series(pd.array(lists, "str"), info.index)
            info += (f";{_key(name)}=" + listed).mask(listed.str.fullmatch(r"[.,]+"), "")
        cells = block.cells.assign(info=info.str[1:])
        yield header + tabbed_rows(*(column for _, column in cells.items()))
        header = b""
