"""Tables as TSV for people, who open them in spreadsheets."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

SMALLEST_LOG10_P = -300
FORMULA = r"^(\s*[=+\-@])"
NEEDS_QUOTES = r'(?s)^(.*["\t\r\n].*)$'
TEXT = pa.large_string()


def with_p_values(frame: pd.DataFrame) -> pd.DataFrame:
    """Put `p` in the place of each `log10_p`, which moves to the end: it stays exact where `p` stops at 1e-300."""
    logs = [name for name in frame.columns if str(name).endswith(("log10_p", "log10_q"))]
    plain = frame.assign(**{name: 10 ** np.maximum(frame[name].astype(float), SMALLEST_LOG10_P) for name in logs})
    return pd.concat([plain.rename(columns={name: name.replace("log10_", "") for name in logs}), frame[logs]], axis=1)


def _cells(column: pd.Series | pd.Index) -> pa.Array:
    """By Arrow's kernels: pandas' own writer would take longer than the analysis."""
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        return pa.array(column, from_pandas=True).cast(TEXT)
    cells = pa.array(column.astype("str"), TEXT, from_pandas=True)
    distinct = pc.unique(cells)
    safe = pc.replace_substring_regex(distinct, FORMULA, r"'\1")
    safe = pc.replace_substring_regex(pc.replace_substring(safe, '"', '""'), NEEDS_QUOTES, r'"\1"')
    return safe.take(pc.index_in(cells, distinct))


def to_tsv(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    frame = with_p_values(frame)
    columns = [_cells(column) for _, column in frame.items()]
    rows = pc.binary_join_element_wise(*columns, pa.scalar("\t", TEXT), null_handling="replace")
    return "\n".join(["\t".join(_cells(frame.columns.astype("str")).to_pylist()), *rows.to_pylist(), ""])
