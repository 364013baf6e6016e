"""Numbers, codes and missing values from cells of text."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conatlas.data.errors import InputError, some

MISSING = frozenset({"", ".", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
NUMBER = r"[-+−]?[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?"
SAMPLED_CELLS = 5000  # that tell whether a column is numeric
LEAST_FILLED_CELLS = 100  # among the first; with fewer, the whole column is searched


def per_distinct(column: pd.Series, convert: Callable[[Any], Any], dtype: Any = "str") -> pd.Series:
    """Apply a Python function once to each distinct value."""
    places, values = pd.factorize(column)
    converted = pd.Series([convert(value) for value in values.tolist()], dtype=dtype)
    return pd.Series(converted.array.take(places), index=column.index, dtype=dtype)


def among(texts: pd.Series | pd.Index, others: pd.Series | pd.Index) -> np.ndarray:
    """`isin` for many `others`, which pandas would convert one at a time."""
    return np.asarray(pc.is_in(_as_arrow(texts), _as_arrow(others)))


def places_among(texts: pd.Series | pd.Index, others: pd.Series | pd.Index) -> np.ndarray:
    """`others.get_indexer(texts)`, after which pandas would keep a Python string for each of the others."""
    return np.asarray(pc.index_in(_as_arrow(texts), _as_arrow(others)).fill_null(-1), np.intp)


def _as_arrow(texts: pd.Series | pd.Index) -> pa.Array:
    return pa.array(texts.astype("str").array, pa.large_string())


def capture(cells: pd.Series, pattern: str) -> pd.DataFrame:
    """Named groups, by Arrow's engine, which is many times faster than the default."""
    return cells.astype("large_string[pyarrow]").str.extract(pattern).astype("str").fillna("")


def blank_missing(column: pd.Series) -> pd.Series:
    """With "" for NA and the other ways of writing that there is no value."""
    return column.mask(column.str.lower().isin(MISSING), "")


def codes(column: pd.Series) -> pd.Series:
    """A column of statuses or sexes in lower case and plain letters, with `2.0` and `2E+00` as `2`."""

    def plain(cell: str) -> str:
        text = unicodedata.normalize("NFKC", cell).lower()
        return re.sub(r"^(-?[0-9])([.,]0+)?(e\+?0+)?$", r"\1", text)

    return per_distinct(column, plain)


def is_numeric(column: pd.Series) -> bool:
    """Whether most of its first filled cells are numbers."""
    cells = blank_missing(column.head(SAMPLED_CELLS))
    if (cells != "").sum() < LEAST_FILLED_CELLS:
        cells = blank_missing(column)
    filled = cells[cells != ""].head(SAMPLED_CELLS)
    return not filled.empty and bool(filled.str.fullmatch(NUMBER).mean() > 0.5)


def numbers(column: pd.Series, label: str, file: str, *, odd_as_missing: bool = False) -> pd.Series:
    """Floats, NaN where missing. A decimal comma is read as one unless it could group thousands.

    A cell that is no number is refused, unless `odd_as_missing`.
    """
    text = blank_missing(column)
    with suppress(pa.ArrowInvalid):  # the usual case, many times faster than the rest
        plain = pa.array(text.mask(text == ""), from_pandas=True).cast(pa.float64())
        if not pc.any(pc.invert(pc.is_finite(plain))).as_py():
            return pd.Series(plain.to_numpy(zero_copy_only=False), column.index, name=column.name, copy=True)
    text = _with_decimal_points(text.str.replace("−", "-"), label, file)
    is_number = text.str.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
    odd = text[(text != "") & ~is_number]
    if len(odd) and not odd_as_missing:
        raise InputError(f"“{some(odd.iloc[:1])}” under {label} is not a number. Correct it.", file, odd.index[0])
    return text.where(is_number).astype(np.float64)


def _with_decimal_points(text: pd.Series, label: str, file: str) -> pd.Series:
    """One comma that cannot group thousands shows that all of the column's are decimal."""
    with_comma = text[text.str.contains(",", regex=False)]
    if len(with_comma) and with_comma.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all():
        raise InputError(
            f"“{with_comma.iloc[0]}” under {label} could be a decimal or thousands. Save numbers with a decimal point.",
            file,
            with_comma.index[0],
        )
    return text.str.replace(r"^([-+]?\d*),(\d+([eE][-+]?\d+)?)$", r"\1.\2", regex=True)


def whole_numbers(column: pd.Series) -> pd.Series:
    """Integers from 0, with any thousands separator. Any other cell is missing: `2.01E+08` has lost its digits."""
    is_grouped = column.str.fullmatch(r"[0-9]{1,3}([,.' ’\x{a0}\x{202f}][0-9]{3})+")
    text = column.mask(is_grouped, column[is_grouped].str.replace(r"[^0-9]", "", regex=True))
    text = text.str.replace(r"[.,]0{1,2}$", "", regex=True)
    return text.where(text.str.fullmatch(r"[0-9]{1,15}")).astype("int64[pyarrow]").astype("Int64")
