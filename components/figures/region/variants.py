"""A region's variants, marked by what they do to the state."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.components.blocks import Spec
from conatlas.components.figures.marks import legend_key
from conatlas.components.figures.region.figure import RegionFigure, named_axis
from conatlas.components.text import plain
from conatlas.components.theme import HIGHLIGHT, INK, MUTED

MOST_MARKERS = 1500


class VariantKind(NamedTuple):
    """How variants of one kind are marked."""

    name: str
    colour: str
    symbol: str
    row: int  # from the top of the track


VARIANT_KINDS = (
    VariantKind("Changes group", "#d55e00", "triangle-down", row=0),
    VariantKind("Changes state", HIGHLIGHT, "diamond", row=1),
    VariantKind("Keeps state", MUTED, "circle", row=2),
    VariantKind("No allele state", MUTED, "x-thin", row=2),
)
CHANGES_GROUP, CHANGES_STATE, KEEPS_STATE, NO_STATE = range(len(VARIANT_KINDS))


def add_variants(figure: RegionFigure, variants: pd.DataFrame) -> None:
    """Rows of start, site (its name), ref_state and alt_state. Of very many, each bin shows one of each kind."""
    ref_state = variants["ref_state"].fillna(0)
    alt_state = variants["alt_state"].fillna(0)
    rules = [ref_state == 0, ref_state.map(figure.groups) != alt_state.map(figure.groups), ref_state != alt_state]
    conditions = [np.asarray(rule, bool) for rule in rules]
    table = variants.assign(kind=np.select(conditions, [NO_STATE, CHANGES_GROUP, CHANGES_STATE], KEEPS_STATE))
    if len(table) > MOST_MARKERS:
        table = table.assign(bin=table["start"] // figure.width).drop_duplicates(["bin", "kind"])
    traces = [legend_key("", INK)]  # so that the track is drawn even if it is empty
    traces += [_variant_markers(figure, of_kind, kind) for kind, of_kind in table.groupby("kind")]
    figure.add_track(traces, pixels=42, y_axis=named_axis("Variants", 2.7, -0.7))


def _variant_markers(figure: RegionFigure, variants: pd.DataFrame, kind: int) -> Spec:
    name, colour, symbol, row = VARIANT_KINDS[kind]
    hover = []
    for variant in variants.itertuples():
        label = plain(variant.site)
        if kind != NO_STATE:
            label += f"<br>From state {figure.state_label(int(variant.ref_state))}"
            label += f"<br>to state {figure.state_label(int(variant.alt_state))}"
        hover.append(label)
    # Alleles of one base stand side by side.
    by_base = variants.groupby("start")["start"]
    within_base = (by_base.cumcount() + 1) / (by_base.transform("size") + 1)
    return {
        "type": "scatter",
        "mode": "markers",
        "x": figure.x(variants["start"] + within_base),
        "y": [row] * len(variants),
        "marker": {"color": colour, "symbol": symbol, "size": 10, "line": {"color": colour, "width": 1.2}},
        "name": name,
        "showlegend": True,
        "customdata": variants["site"].tolist(),
        "hoverinfo": "text",
        "hovertext": hover,
    }
