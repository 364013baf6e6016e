"""A region's reference bases and their states, and the states under each allele."""

from itertools import cycle

import numpy as np
import pandas as pd

from conatlas.components.blocks import Spec
from conatlas.components.figures.region.figure import MOST_WRITTEN, RegionFigure, named_axis, pale
from conatlas.components.text import plain
from conatlas.components.theme import CATEGORIES, GRID

ALLELES = "ACGT"
MOST_STATES_ON_HOVER = 4
CELL = "cell/"  # opens what a click on an allele's cell sends, which unlike a variant is no patient's data
LONGEST_NAME = 72  # characters in the legend


def group_colours(groups: pd.Series) -> dict[str, str]:
    """By the group's letter, spread over the palette, so that a model's groups look the same on every page."""
    names = sorted(groups.unique())
    places = np.linspace(0, len(CATEGORIES) - 1, min(len(names), len(CATEGORIES)), endpoint=len(names) > 5)
    return dict(zip(names, cycle(CATEGORIES[round(place)] for place in places)))


def add_states(figure: RegionFigure, counts: pd.DataFrame) -> None:
    """Stacked bars of the groups. `counts` is bins x states, with a column 0 for bases whose state is not known."""
    known = counts.drop(columns=0)
    fractions = known / figure.width
    by_group = fractions.T.groupby(figure.groups).sum()
    group_names = figure.states.groupby("group")["group_name"].first()
    traces = [
        _stacked_bars(plain(group_names[group], LONGEST_NAME), colour, by_group.loc[group])
        for group, colour in group_colours(figure.groups).items()
    ]
    traces.append(_stacked_bars("Not covered", GRID, 1 - counts.sum(axis=1) / figure.width))
    traces.append(_state_labels(figure, fractions.to_numpy(), fractions.columns.to_numpy()))
    figure.add_track(traces, pixels=24 if figure.width == 1 else 80, y_axis=named_axis("State", 0, 1))
    figure.tables.append(known.loc[:, known.any(axis=0)].add_prefix("bases_in_state_"))


def _stacked_bars(name: str, colour: str, fractions: pd.Series) -> Spec:
    return {
        "type": "bar",
        "y": fractions,
        "width": 1,
        "name": name,
        "marker": {"color": colour, "line": {"width": 0}},
        "showlegend": bool(fractions.any()),
        "hoverinfo": "skip",
    }


def _state_labels(figure: RegionFigure, fractions: np.ndarray, states: np.ndarray) -> Spec:
    """Each bin's commonest states on hover. Where there is room, each base's state is written on it too."""
    commonest = np.argsort(-fractions)[:, :MOST_STATES_ON_HOVER]
    labels = list(map(figure.state_label, states))
    hover = []
    for start, in_bin, columns in zip(figure.bins, fractions, commonest, strict=True):
        place = f"{start + 1:,}" if figure.width == 1 else f"{start + 1:,}-{start + figure.width:,}"
        present = columns[in_bin[columns] > 0]
        lines = [f"{in_bin[column]:.0%} in state {labels[column]}" for column in present]
        hover.append("<br>".join([place, *lines]))
    count = len(figure.bins)
    spots = {"type": "scatter", "x": np.arange(count), "y": [0.5] * count, "hoverinfo": "text", "hovertext": hover}
    if figure.width > 1 or count > MOST_WRITTEN:
        return spots | {"mode": "markers", "marker": {"opacity": 0}}
    base_states = np.where(fractions.any(axis=1), states[fractions.argmax(axis=1)], 0)
    colours = group_colours(figure.groups)
    grounds = [colours.get(figure.groups.get(state), GRID) for state in base_states]
    return spots | {"mode": "text", "text": list(map(_state_text, base_states)), "meta": {"groundcolors": grounds}}


def _state_text(state: int) -> str:
    return str(state) if state else ""


def add_reference(figure: RegionFigure, ref: pd.Series) -> None:
    """Each base of the plus strand. It is written out where there is room."""
    if len(ref) <= MOST_WRITTEN:
        figure.add_track([_sequence_text(ref)], pixels=14, y_axis=named_axis("Reference", -1, 1))
    figure.tables.append(ref.to_frame("ref"))


def _sequence_text(ref: pd.Series) -> Spec:
    return {
        "type": "scatter",
        "mode": "text",
        "x": np.arange(len(ref)),
        "y": [0] * len(ref),
        "text": ref,
        "hoverinfo": "skip",
        "textfont": {"size": 13},
        "cliponaxis": False,
    }


def add_allele_states(figure: RegionFigure, bases: pd.DataFrame) -> None:
    """Indexed by position: ref, its state, and the states under A, C, G and T."""
    bases = bases.reindex(figure.bins)
    ref = bases["ref"].fillna("")
    cells = _allele_cells(figure, bases, ref)
    has_room = len(ref) <= MOST_WRITTEN
    if has_room:
        cells |= {"texttemplate": "%{text}", "textfont": {"size": 11}, "xgap": 1, "ygap": 1}
        figure.add_track([_sequence_text(ref)], pixels=14, y_axis=named_axis("Reference", -1, 1))
    y_axis = {
        "range": [3.55, -0.55],
        "showline": False,
        "tickfont": {"size": 13},
        "tickvals": [0, 1, 2, 3],
        "ticktext": [f"State if {allele}" for allele in ALLELES],
    }
    figure.add_track([cells, _reference_outlines(ref, thickness=1.4 if has_room else 0.8)], pixels=84, y_axis=y_axis)
    figure.tables.append(bases.astype(dict.fromkeys([*ALLELES, "state"], "Int64")))


def _allele_cells(figure: RegionFigure, bases: pd.DataFrame, ref: pd.Series) -> Spec:
    """An allele that keeps the base's state is pale, so that the changes stand out."""
    states = bases[list(ALLELES)].fillna(0).astype(int).T
    colours = group_colours(figure.groups)
    shades = [GRID, *colours.values(), *map(pale, colours.values())]
    shade_of_state = figure.groups.map({group: number for number, group in enumerate(colours, 1)}).to_dict()
    strong_shades = states.map(lambda state: shade_of_state.get(state, 0))
    keeps_state = (states == bases["state"]) & (states > 0)
    sites = [
        [f"{figure.chrom}:{start + 1:,} {base}>{allele}" if base else "" for start, base in ref.items()]
        for allele in ALLELES
    ]
    labels = {0: "not known"} | {state: figure.state_label(state) for state in figure.states.index}
    hover = [
        [f"{plain(site, 80)}<br>State {labels[state]}" for site, state in zip(*row, strict=True)]
        for row in zip(sites, states.to_numpy(), strict=True)
    ]
    return {
        "type": "heatmap",
        "z": np.where(keeps_state, strong_shades + len(colours), strong_shades),
        "zmin": 0,
        "zmax": len(shades) - 1,
        "colorscale": [[number / (len(shades) - 1), colour] for number, colour in enumerate(shades)],
        "showscale": False,
        "customdata": [[CELL + site for site in row] for row in sites],
        "text": states.map(_state_text),
        "hovertext": hover,
        "hovertemplate": "%{hovertext}<extra></extra>",
    }


def _reference_outlines(ref: pd.Series, thickness: float) -> Spec:
    """A square around each reference base's cell."""
    rows = ref.map({allele: row for row, allele in enumerate(ALLELES)}).to_numpy(float)
    return {
        "type": "scatter",
        "mode": "lines",
        "x": np.add.outer(np.arange(len(ref)), [-0.5, 0.5, 0.5, -0.5, -0.5, np.nan]).ravel(),
        "hoverinfo": "skip",
        "y": np.add.outer(rows, [-0.5, -0.5, 0.5, 0.5, -0.5, np.nan]).ravel(),
        "name": "Reference letter",
        "showlegend": True,
        "line": {"color": "#000000", "width": thickness},
    }
