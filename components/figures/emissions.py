"""The emission heatmap, with its clade bar, state groups and enrichments."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import cycle

import numpy as np
import pandas as pd

from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.marks import axis, legend_key
from conatlas.components.text import plain
from conatlas.components.theme import BLUES, CATEGORIES, DIVERGING, GRID, INK, NULL, REDS

HALVES = {"aligned": "Aligned", "matched": "Matched"}
MEANINGS = {"aligned": "P(aligned)", "matched": "P(aligned) × P(match | aligned)"}
VERTEBRATE_CLADES = (
    "Primate",
    "Euarchontoglires",
    "Laurasiatheria",
    "Afrotheria",
    "Other mammals",
    "Aves",
    "Sarcopterygii",
    "Fish",
)
LOG2_LIMIT = 4
LONGEST_LABEL = 26  # characters
# Fractions of the figure's width.
GAP = 0.012
GROUP_WIDTH = 0.02
# Pixels below the top of the plot.
HEADING_BOTTOM = 24
CLADE_BAR_TOP = 25
CLADE_BAR_BOTTOM = 39
CELLS_TOP_BELOW_CLADES = 42
# Numbers of the x axes. The groups have the first. Each half has two, for names below and above it.
FIRST_HALF_AXIS = 2
ENRICHMENT_AXIS = 6


def clade_colours(clades: pd.Series) -> dict[str, str]:
    """The vertebrate clades keep their colours from model to model. Others take what is left."""
    present = clades.dropna().unique()
    fixed = {clade: colour for clade, colour in zip(VERTEBRATE_CLADES, CATEGORIES, strict=False) if clade in present}
    free = cycle([colour for colour in CATEGORIES if colour not in fixed.values()])
    return {clade: fixed.get(clade) or next(free) for clade in present}


def colour_bar(title: str, y: float, **options: object) -> Spec:
    """A heatmap's scale at the right edge, hanging from `y`."""
    bar = {"thickness": 12, "len": 0.3, "y": y, "yanchor": "top", "x": 1.0, "outlinewidth": 0.5}
    return bar | {"title": {"text": title, "side": "right"}, **options}


def state_axis(states: pd.Index, title: str) -> Spec:
    """A y axis with a labelled row for each state, the first at the top."""
    ticks = {"tickvals": np.arange(len(states)), "ticktext": states.astype(str), "ticklen": 2}
    return axis(title, range=[len(states) - 0.5, -0.5], showgrid=False, fixedrange=True, **ticks)


def column_axis(names: pd.Series | pd.Index, domain: list[float]) -> Spec:
    """An x axis with a column for each name, labelled vertically."""
    return {
        "domain": domain,
        "range": [-0.5, len(names) - 0.5],
        "fixedrange": True,
        "ticklen": 3,
        "tickvals": np.arange(len(names)),
        "ticktext": [plain(name, LONGEST_LABEL) for name in names],
        "tickangle": -90,
    }


@dataclass
class _Canvas:
    """The heatmap, as its panels are added."""

    height: int  # of the plot, in pixels
    cells_top: float  # as a fraction of that
    layout: Spec
    data: list[Spec] = field(default_factory=list)
    dense: list[list[str]] = field(default_factory=lambda: [["yaxis"]])

    def add_heading(self, text: str, domain: list[float]) -> None:
        self.layout["annotations"].append(
            {
                "x": sum(domain) / 2,
                "xref": "paper",
                "xanchor": "center",
                "y": 1 - HEADING_BOTTOM / self.height,
                "yref": "paper",
                "yanchor": "bottom",
                "text": f"<b>{text}</b>",
                "showarrow": False,
                "borderpad": 0,
            }
        )


def emission_heatmap(
    halves: Mapping[str, pd.DataFrame],
    *,
    states: pd.DataFrame,
    species: pd.DataFrame,
    colours: Mapping[str, str],
    folds: pd.DataFrame | None,
    scale: str,
    about: About,
    title: str,
    method: str,
) -> Chart:
    """The paper's figure. `halves` and `folds` are states x columns, already in the order of `states` and `species`.

    `colours` are the clades'. `scale` is "fold" (one log scale for all) or "column" (each from its least to its
    greatest).
    """
    has_clades = bool(species["clade"].notna().any())
    canvas = _empty_canvas(states.index, has_clades=has_clades)
    domains = _panel_domains(len(halves), len(species), folds)
    _add_groups(canvas, states["group"].to_numpy())
    for number, (half, values) in enumerate(halves.items()):
        x_axis = FIRST_HALF_AXIS + 2 * number
        _add_half(canvas, half, values, names=species["name"], x_axis=x_axis, domain=domains[number])
        if has_clades:
            canvas.data.append(_clade_bar(species["clade"], colours, x_axis))
    canvas.data += [legend_key(plain(clade, 24), colours[clade]) for clade in species["clade"].dropna().unique()]
    tables = [states[["group"]].rename(columns={"group": "inferred_group"})]
    tables += [values.add_suffix(f"_{half}") for half, values in halves.items()]
    if folds is not None:
        _add_enrichments(canvas, folds, scale, domains[-1])
        tables.append(folds.add_suffix("_fold"))
    return Chart(
        name="emissions",
        title=title,
        method=method,
        about=about,
        data=canvas.data,
        layout=canvas.layout,
        table=pd.concat(tables, axis=1).reset_index(),
        height=int(canvas.height + _label_pixels(species["name"], len(halves)) + 50),
        wide=True,
        dense=canvas.dense,
    )


def _empty_canvas(states: pd.Index, *, has_clades: bool) -> _Canvas:
    """Its three y axes are for the states, the clade bar, and the names above."""
    # Rows are 30 pixels high until they fill 600, and never under 9.
    height = max(240, min(30 * len(states), max(600, 9 * len(states))))
    cells_top = 1 - (CELLS_TOP_BELOW_CLADES if has_clades else HEADING_BOTTOM) / height
    hidden = {"visible": False, "fixedrange": True}
    layout = {
        "yaxis": state_axis(states, "State, and inferred group") | {"domain": [0, cells_top]},
        "yaxis2": {"domain": [1 - CLADE_BAR_BOTTOM / height, 1 - CLADE_BAR_TOP / height], **hidden},
        "yaxis3": {"domain": [1 - 1 / height, 1], **hidden},
        "annotations": [],
        "shapes": [],
        "showlegend": has_clades,
        "legend": {"itemclick": False},
    }
    return _Canvas(height, cells_top, layout)


def _panel_domains(halves: int, species: int, folds: pd.DataFrame | None) -> list[list[float]]:
    """From left to right. An annotation is two species wide, and together they get a fifth of the halves' width."""
    columns: list[float] = [species] * halves
    if folds is not None:
        columns.append(max(len(folds.columns) * 2.0, 0.2 * species * halves))
    widths = np.array(columns, dtype=float)
    widths *= (1 - GROUP_WIDTH - GAP * (len(widths) - 0.7)) / widths.sum()
    starts = GROUP_WIDTH + 0.3 * GAP + np.r_[0, np.cumsum(widths + GAP)[:-1]]
    return [[start, min(start + width, 1.0)] for start, width in zip(starts, widths, strict=True)]


def _label_pixels(names: pd.Series, halves: int) -> float:
    pixels = 7 * min(LONGEST_LABEL, names.str.len().max())
    names_alternate = len(names) * halves > 110  # between the bottom and the top
    return 1.4 * pixels if names_alternate else pixels


def _add_groups(canvas: _Canvas, groups: np.ndarray) -> None:
    """A lettered band for each run of a group, and a line between runs."""
    firsts = np.flatnonzero(np.r_[True, groups[1:] != groups[:-1]])
    sizes = np.diff(np.r_[firsts, len(groups)])
    middles = firsts + (sizes - 1) / 2
    canvas.layout["xaxis"] = {"domain": [0, GROUP_WIDTH], "range": [0, 1], "visible": False, "fixedrange": True}
    canvas.data.append(
        {
            "type": "bar",
            "orientation": "h",
            "x": np.ones(len(firsts)),
            "y": middles,
            "width": sizes,
            "marker": {"color": [NULL if run % 2 else GRID for run in range(len(firsts))]},
            "showlegend": False,
            "hoverinfo": "text",
            "hovertext": [f"Group {group} (inferred)" for group in groups[firsts]],
        }
    )
    for group, middle, size in zip(groups[firsts], middles, sizes, strict=True):
        has_room = size > 1 or len(groups) < 50
        font = {"size": 13 if has_room else 9}
        canvas.layout["annotations"].append(
            {"x": 0.5, "y": middle, "text": f"<b>{group}</b>", "showarrow": False, "font": font}
        )
    line = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "line": {"color": INK, "width": 0.6}}
    canvas.layout["shapes"] += [line | {"y0": first - 0.5, "y1": first - 0.5} for first in firsts[1:]]


def _add_half(
    canvas: _Canvas, half: str, values: pd.DataFrame, *, names: pd.Series, x_axis: int, domain: list[float]
) -> None:
    upper_axis = x_axis + 1
    unmarked = {"showline": False, "showticklabels": False, "ticks": ""}
    canvas.layout[f"xaxis{x_axis}"] = column_axis(names, domain) | {"anchor": "y"}
    canvas.layout[f"xaxis{upper_axis}"] = column_axis(names, domain) | {"anchor": "y3", "side": "top"} | unmarked
    canvas.add_heading(HALVES[half], domain)
    canvas.dense.append([f"xaxis{x_axis}", f"xaxis{upper_axis}"])
    colouring = {
        "zmin": 0,
        "zmax": 1,
        "colorscale": BLUES,
        "showscale": x_axis == FIRST_HALF_AXIS,
        "colorbar": colour_bar("Probability", canvas.cells_top),
    }
    canvas.data.append(_cells(values, x_axis, f"{MEANINGS[half]} = %{{z:.3f}}", names) | colouring)
    # Plotly draws an axis only if some trace is on it.
    canvas.data.append(legend_key("", INK) | {"xaxis": f"x{upper_axis}", "yaxis": "y3", "showlegend": False})


def _clade_bar(clades: pd.Series, colours: Mapping[str, str], x_axis: int) -> Spec:
    return {
        "type": "bar",
        "xaxis": f"x{x_axis}",
        "yaxis": "y2",
        "y": [1] * len(clades),
        "width": 1,
        "marker": {"color": clades.map(colours).fillna(NULL), "line": {"width": 0}},
        "showlegend": False,
        "hoverinfo": "text",
        "hovertext": [plain(clade) for clade in clades.fillna("")],
    }


def _add_enrichments(canvas: _Canvas, folds: pd.DataFrame, scale: str, domain: list[float]) -> None:
    canvas.layout[f"xaxis{ENRICHMENT_AXIS}"] = column_axis(folds.columns, domain) | {"anchor": "y"}
    canvas.add_heading("Enrichment", domain)
    canvas.dense.append([f"xaxis{ENRICHMENT_AXIS}"])
    cells = _cells(folds, ENRICHMENT_AXIS, "%{hovertext}-fold", folds.columns)
    cells["hovertext"] = folds.map("{:.3g}".format)
    bar_top = canvas.cells_top - 0.36  # below the emissions' colour bar
    if scale == "column":
        cells["z"] = (folds - folds.min()) / (folds.max() - folds.min())
        bar = colour_bar("Fold, scaled by column", bar_top, tickvals=[0, 1], ticktext=["min", "max"])
        cells |= {"zmin": 0, "zmax": 1, "colorscale": REDS, "colorbar": bar}
    else:
        cells["z"] = np.log2(folds.clip(2.0**-LOG2_LIMIT, 2.0**LOG2_LIMIT))
        ticks = {"tickvals": [-4, -2, 0, 2, 4], "ticktext": ["≤ 1/16", "1/4", "1", "4", "≥ 16"]}
        bar = colour_bar("Fold enrichment", bar_top, **ticks)
        cells |= {"zmin": -LOG2_LIMIT, "zmax": LOG2_LIMIT, "colorscale": DIVERGING, "colorbar": bar}
    canvas.data.append(cells)


def _cells(values: pd.DataFrame, x_axis: int, meaning: str, names: pd.Series | pd.Index) -> Spec:
    """`meta` names the rows and columns once; the browser spreads them over the cells for hover and clicks."""
    meta = {"rows": values.index, "columns": [plain(name) for name in names]}
    hover = f"<b>State %{{customdata}}</b>, %{{text}}<br>{meaning}<extra></extra>"
    return {"type": "heatmap", "xaxis": f"x{x_axis}", "z": values, "meta": meta, "hovertemplate": hover}
