"""Tables as TSV for people, who open them in spreadsheets."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

SMALLEST_LOG10_P = -300
FORMULA = r"^(\s*[=+\-@])"
HARMLESS = r"^[-+]?([0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?)?$"  # a number, a strand or a missing allele
SEPARATOR = r'["\t\r\n]'  # a cell that holds one needs quotes
TEXT = pa.large_string()
BLOCK_ROWS = 100_000


def with_p_values(frame: pd.DataFrame) -> pd.DataFrame:
    """Put `p` in the place of each `log10_p`, which moves to the end: it stays exact where `p` stops at 1e-300.

    The same goes for `q`. A table that has both already is left as it is.
    """
    logs = [name for name in frame.columns if str(name).endswith(("log10_p", "log10_q"))]
    plain_names = {name: name.replace("log10_", "") for name in logs}
    if logs and set(plain_names.values()) <= set(frame.columns):
        return frame
    p_values = {name: 10 ** np.maximum(frame[name].astype(float), SMALLEST_LOG10_P) for name in logs}
    plain = frame.assign(**p_values).rename(columns=plain_names)
    return pd.concat([plain, frame[logs]], axis=1)


def _cells(column: pd.Series | pd.Index) -> pa.Array:
    """By Arrow's kernels: pandas' own writer would take longer than the analysis."""
    if pd.api.types.is_bool_dtype(column):
        return pc.if_else(pa.array(column.astype("boolean").array), pa.scalar("True", TEXT), pa.scalar("False", TEXT))
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column.array, from_pandas=True).cast(TEXT)
    cells = pa.array(column.astype("str").array, TEXT, from_pandas=True)
    distinct = pc.unique(cells)
    if not pc.any(pc.match_substring_regex(distinct, f"{FORMULA}|{SEPARATOR}")).as_py():
        return cells
    escaped = pc.replace_substring_regex(distinct, FORMULA, r"'\1")
    safe = pc.if_else(pc.match_substring_regex(distinct, HARMLESS), distinct, escaped)
    safe = pc.replace_substring(safe, '"', '""')
    safe = pc.replace_substring_regex(safe, f"(?s)^(.*{SEPARATOR}.*)$", r'"\1"')
    return safe.take(pc.index_in(cells, distinct))


def header_line(names: Iterable[object]) -> str:
    """The headings, made safe as cells are, with the line's end."""
    return "\t".join(_cells(pd.Index(names).astype("str")).to_pylist()) + "\n"


def tsv_lines(frame: pd.DataFrame) -> str:
    """The rows without a header. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    columns = [_cells(column) for _, column in frame.items()]
    rows = pc.binary_join_element_wise(*columns, pa.scalar("\t", TEXT), null_handling="replace")
    return "\n".join([*rows.to_pylist(), ""])


def to_tsv(frame: pd.DataFrame) -> str:
    """The whole table as text: without its index, and with p-values beside their logarithms."""
    return "".join(tsv_parts(frame))


def tsv_parts(frame: pd.DataFrame) -> Iterator[str]:
    """The header, then the rows a block at a time, so that a long table is never held as text."""
    yield header_line(with_p_values(frame.iloc[:0]).columns)
    for start in range(0, len(frame), BLOCK_ROWS):
        yield tsv_lines(with_p_values(frame.iloc[start : start + BLOCK_ROWS]))


def joined_rows(*parts: Any) -> bytes:
    """For programs' formats: each row's parts end to end, as they are. A part is an array, or text for every row."""
    texts = [part if isinstance(part, str) else pa.array(part).cast(pa.string()) for part in parts]
    rows = pa.table([pc.binary_join_element_wise(*texts, "")], ["rows"])["rows"].combine_chunks()
    # Arrow already keeps the rows end to end, in one buffer.
    _, offsets, characters = rows.buffers()
    size = np.frombuffer(offsets, np.int32)[len(rows)]
    return memoryview(characters)[:size].tobytes()


def tabbed_rows(*columns: Any) -> bytes:
    """`joined_rows`, as lines with a tab between the columns."""
    parts = [part for column in columns for part in ("\t", column)]
    return joined_rows(*parts[1:], "\n")
