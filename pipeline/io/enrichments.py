"""ChromHMM's OverlapEnrichment table."""

import re

import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.pipeline.core.cells import numbers
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.state_model import state_numbers
from conatlas.pipeline.io.table import heading_key, read_table


def annotation_label(file: str) -> str:
    """An annotation's name in figures: its file's, without .bed, .txt and .gz."""
    return re.sub(r"(\.(bed|txt|gz))+$", "", file, flags=re.IGNORECASE)


def read_enrichments(source: Source, states: int) -> tuple[pd.DataFrame, pd.Series | None]:
    """Rows of state, annotation and fold, and each state's fraction of the genome if the table has it."""
    table = read_table(source, lambda key: key.startswith(("state", "genome"))).headed()
    headed_state = (column for column, name in enumerate(table.header) if heading_key(name).startswith("state"))
    state_column = next(headed_state, None)
    if state_column is None or len(table.header) == 1:
        raise InputError("needs a header with “state”, then a column for each annotation.", source.name)
    cells = _rows_by_state(table.cells, state_column)
    state = _checked_states(cells[state_column], states, source.name)

    folds = {}
    fractions = None
    for column, name in enumerate(table.header):
        if column == state_column or not name:
            continue
        if heading_key(name) == "genome":
            fractions = _values(cells[column].str.rstrip("% "), name, source.name).set_axis(state) / 100
            continue
        values = _values(cells[column], name, source.name)
        label = annotation_label(name)
        if label in folds:
            raise InputError(f"has two columns for {some([label])}. Rename one.", source.name)
        folds[label] = values.set_axis(state)
    if not folds or state.empty:
        raise InputError("holds no enrichments. Choose the output of OverlapEnrichment.", source.name)
    wide = pd.DataFrame(folds).rename_axis("state").reset_index()
    return wide.melt("state", var_name="annotation", value_name="fold"), fractions


def _rows_by_state(cells: pd.DataFrame, state_column: int) -> pd.DataFrame:
    """Without empty rows, and without the `Base` row, which holds each annotation's percentage of the genome."""
    has_values = (cells.drop(columns=state_column) != "").any(axis=1)
    return cells[(cells[state_column].str.lower() != "base") & has_values]


def _checked_states(cells: pd.Series, states: int, file: str) -> pd.Series:
    state = state_numbers(cells, file)
    is_bad = (state > states) | state.duplicated()
    if is_bad.any():
        cause = f"state {state[is_bad].iloc[0]} is repeated or beyond the model's {states}."
        raise InputError(f"{cause} Use this model's own table.", file, is_bad.idxmax())
    return state


def _values(cells: pd.Series, heading: str, file: str) -> pd.Series:
    values = numbers(cells, heading, file)
    if (values < 0).any():
        raise InputError(f"{heading} has a negative fold. Give folds, not their logarithms.", file)
    return values
