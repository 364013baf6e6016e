"""ChromHMM's OverlapEnrichment table."""

import re

import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.pipeline.core.cells import numbers
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.state_model import state_numbers
from conatlas.pipeline.io.table import heading_key, read_table


def annotation_label(file: str) -> str:
    return re.sub(r"(\.(bed|txt|gz))+$", "", file, flags=re.IGNORECASE)


def read_enrichments(source: Source, states: int) -> tuple[pd.DataFrame, pd.Series | None]:
    """Folds by state and annotation, and each state's share of the genome if the table has it."""
    table = read_table(source, lambda key: key.startswith(("state", "genome"))).headed()
    header, cells = table.header, table.cells
    first = next((c for c, name in enumerate(header) if heading_key(name).startswith("state")), None)
    if first is None or len(header) == 1:
        raise InputError("needs a header with “state”, then a column for each annotation.", source.name)
    # The `Base` row holds each annotation's share of the genome, not a state.
    cells = cells[(cells[first].str.lower() != "base") & (cells.drop(columns=first) != "").any(axis=1)]
    state = state_numbers(cells[first], source.name)
    if (bad := (state > states) | state.duplicated()).any():
        raise InputError(
            f"state {state[bad].iloc[0]} is repeated or beyond the model's {states}. Use this model's own table.",
            source.name,
            bad.idxmax(),
        )
    folds, share = {}, None
    for column, name in enumerate(header):
        if column == first or not name:
            continue
        is_share = heading_key(name) == "genome"
        values = numbers(cells[column].str.rstrip("% ") if is_share else cells[column], name, source.name)
        if (values < 0).any():
            raise InputError(f"{name} has a negative fold. Give folds, not their logarithms.", source.name)
        if is_share:
            share = values.set_axis(state) / 100
            continue
        short = annotation_label(name)
        if short in folds:
            raise InputError(f"has two columns for {some([short])}. Rename one.", source.name)
        folds[short] = values.set_axis(state)
    if not folds or state.empty:
        raise InputError("holds no enrichments. Choose the output of OverlapEnrichment.", source.name)
    long = pd.DataFrame(folds).rename_axis("state").reset_index()
    return long.melt("state", var_name="annotation", value_name="fold"), share
