"""The emission heatmap, with its clade bar, named groups of states and enrichments."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.clades import clade_bar
from conatlas.components.figures.folds import FoldPanel
from conatlas.components.figures.marks import axis, legend_key
from conatlas.components.figures.state_rows import group_labels, group_runs, state_titles
from conatlas.components.text import plain
from conatlas.components.theme import BLUES, INK

HALVES = {"aligned": "Aligned", "matched": "Matched"}
MEANINGS = {"aligned": "P(aligned)", "matched": "P(aligned) × P(match | aligned)"}
LONGEST_LABEL = 26  # characters
MOST_SLANTED_LABELS = 36
# Fractions of the plot's width.
GAP = 0.012
GROUPS_END = 0.03
CELLS_START = 0.083  # the states' numbers lie between the two
# Pixels below the top of the plot.
HEADING_BOTTOM = 18
CLADE_BAR_TOP = 20
CLADE_BAR_BOTTOM = 34
CELLS_TOP_BELOW_CLADES = 36
# Pixels of height. With its labels, the figure then fits a screen of 768.
ROWS_PIXELS = 400
LEAST_ROWS_PIXELS = 280  # for the two colour bars
MOST_LABEL_PIXELS = 100  # longer labels take their room from the rows
TALLEST_ROW = 30
LOWEST_ROW = 4
FIRST_HALF_AXIS = 2  # the groups have the first x axis


def colour_bar(title: str, y: float, **options: object) -> Spec:
    """A heatmap's scale at the right edge, hanging from `y`."""
    bar = {"thickness": 12, "len": 0.3, "y": y, "yanchor": "top", "x": 1.0, "outlinewidth": 0.5}
    return bar | {"title": {"text": title, "side": "right", "font": {"size": 13}}, **options}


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

    states: pd.DataFrame
    height: int  # of the plot, in pixels
    cells_top: float  # as a fraction of that
    label_angle: int
    layout: Spec
    data: list[Spec] = field(default_factory=list)
    dense: list[list[str]] = field(default_factory=lambda: [["yaxis"]])

    def add_panel(self, heading: str, labels: pd.Series | pd.Index, domain: list[float]) -> str:
        """Gives the name of its x axis."""
        number = FIRST_HALF_AXIS + len(self.dense) - 1
        self.layout[f"xaxis{number}"] = column_axis(labels, domain) | {"anchor": "y", "tickangle": self.label_angle}
        self.dense.append([f"xaxis{number}"])
        self._add_heading(heading, domain)
        return f"x{number}"

    def cells(self, x_axis: str, columns: Iterable[str], value: str) -> Spec:
        """`meta` names the rows and columns once; the browser spreads them over the cells for hover and clicks."""
        meta = {
            "rows": self.states.index,
            "titles": state_titles(self.states["name"]),
            "columns": [plain(name) for name in columns],
        }
        hover = f"%{{text}}<br>{value}<extra></extra>"
        return {"type": "heatmap", "xaxis": x_axis, "meta": meta, "hovertemplate": hover}

    def _add_heading(self, text: str, domain: list[float]) -> None:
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
    columns: pd.DataFrame,
    colours: Mapping[str, str],
    folds: FoldPanel | None,
    about: About,
    title: str,
    method: str,
) -> Chart:
    """The paper's figure. `halves` are in the order of `states` and `columns`, and `colours` are the clades'.

    `columns` are from `clade_columns` or `species_columns`.
    """
    annotations = pd.Index([]) if folds is None else folds.folds.columns
    labels = [*columns["label"].tolist() * len(halves), *annotations]
    has_clades = bool(columns["clade"].notna().any())
    opens = bool(columns["opens"].notna().any())
    canvas = _empty_canvas(states, has_clades=has_clades, labels=len(labels))
    domains = _panel_domains(len(halves), len(columns), len(annotations))
    for (half, values), domain in zip(halves.items(), domains, strict=False):
        x_axis = _add_half(canvas, half, values, columns=columns, domain=domain)
        if has_clades:
            canvas.data.append(clade_bar(columns, colours) | {"xaxis": x_axis, "yaxis": "y2"})
        if opens:
            canvas.layout["meta"]["opens"][x_axis] = columns["opens"]
    if not opens:  # else the clades label the columns
        canvas.data += [legend_key(plain(clade, 24), colours[clade]) for clade in columns["clade"].dropna().unique()]

    tables = [states[["group", "name", "group_name"]].rename(columns={"group": "inferred_group"})]
    tables += [values.add_suffix(f"_{half}") for half, values in halves.items()]
    if folds is not None:
        _add_enrichments(canvas, folds, domains[-1])
        tables.append(folds.folds.reindex(states.index).add_suffix("_fold"))
    legend_pixels = 26 if has_clades and not opens else 0
    return Chart(
        name="emissions",
        title=title,
        method=method,
        about=about,
        data=canvas.data,
        layout=canvas.layout,
        table=pd.concat(tables, axis=1).reset_index(),
        height=canvas.height + _label_pixels(labels, canvas.label_angle) + legend_pixels,
        wide=True,
        dense=canvas.dense,
        hint="Click a clade to open or close it, or a row for its state." if opens else "Click a row for its state.",
    )


def _empty_canvas(states: pd.DataFrame, *, has_clades: bool, labels: int) -> _Canvas:
    """With the groups drawn. Its three y axes are for the states, the clade bar and the groups' names."""
    rows = len(states)
    rows_pixels = max(LEAST_ROWS_PIXELS, min(TALLEST_ROW * rows, ROWS_PIXELS), LOWEST_ROW * rows)
    pixels_above = CELLS_TOP_BELOW_CLADES if has_clades else HEADING_BOTTOM
    height = rows_pixels + pixels_above
    cells_top = 1 - pixels_above / height
    hidden = {"visible": False, "fixedrange": True}
    groups = group_labels(states, row_pixels=rows_pixels / rows)
    rows_axis = state_axis(states.index, "") | {"domain": [0, cells_top]}
    layout = {
        "xaxis": {"domain": [0, GROUPS_END], "range": [0, 1], "anchor": "y3", **hidden},
        "yaxis": rows_axis | {"anchor": f"x{FIRST_HALF_AXIS}", "automargin": False},
        "yaxis2": {"domain": [1 - CLADE_BAR_BOTTOM / height, 1 - CLADE_BAR_TOP / height], "range": [0, 1], **hidden},
        "yaxis3": rows_axis | {"anchor": "x"} | groups.ticks,
        "annotations": [],
        "shapes": _group_borders(states["group"]),
        "showlegend": True,
        "legend": {"itemclick": False, "itemdoubleclick": False},
        "barmode": "overlay",
        "modebar": {"remove": ["select", "lasso"]},
        "margin": {"t": 2, "b": 2},
        "meta": {"opens": {}},
    }
    angle = -90 if labels > MOST_SLANTED_LABELS else -40
    canvas = _Canvas(states, height, cells_top, angle, layout)
    canvas.data += [trace | {"yaxis": "y3"} for trace in groups.traces]
    state_heading = {"x": CELLS_START, "xref": "paper", "xanchor": "right", "y": cells_top, "yref": "paper"}
    canvas.layout["annotations"].append(
        state_heading | {"yanchor": "bottom", "xshift": -4, "text": "Inferred group, and state", "showarrow": False}
    )
    return canvas


def _group_borders(groups: pd.Series) -> list[Spec]:
    line = {"type": "line", "xref": "paper", "x0": CELLS_START, "x1": 1, "line": {"color": INK, "width": 0.6}}
    return [line | {"y0": first - 0.5, "y1": first - 0.5} for first in group_runs(groups)["first"][1:]]


def _panel_domains(halves: int, columns: int, annotations: int) -> list[list[float]]:
    """From left to right. An annotation is as wide as a column, but together they get a fifth of the halves' width."""
    widths = np.array([columns] * halves, dtype=float)
    if annotations:
        widths = np.r_[widths, max(annotations, 0.2 * columns * halves)]
    widths *= (1 - CELLS_START - GAP * (len(widths) - 1)) / widths.sum()
    starts = CELLS_START + np.r_[0, np.cumsum(widths + GAP)[:-1]]
    return [[start, min(start + width, 1.0)] for start, width in zip(starts, widths, strict=True)]


def _label_pixels(labels: list[str], angle: int) -> int:
    length = 6.5 * min(LONGEST_LABEL, max(map(len, labels)))
    return min(round(length * np.sin(np.radians(-angle))) + 12, MOST_LABEL_PIXELS)


def _add_half(canvas: _Canvas, half: str, values: pd.DataFrame, *, columns: pd.DataFrame, domain: list[float]) -> str:
    """Gives the name of its x axis."""
    x_axis = canvas.add_panel(HALVES[half], columns["label"], domain)
    colouring = {
        "z": values,
        "zmin": 0,
        "zmax": 1,
        "colorscale": BLUES,
        "showscale": x_axis == f"x{FIRST_HALF_AXIS}",
        "colorbar": colour_bar("Probability", canvas.cells_top) | {"len": 0.38},
    }
    canvas.data.append(canvas.cells(x_axis, columns["meaning"], f"{MEANINGS[half]} = %{{z:.3f}}") | colouring)
    return x_axis


def _add_enrichments(canvas: _Canvas, panel: FoldPanel, domain: list[float]) -> None:
    annotations = panel.folds.columns
    x_axis = canvas.add_panel("Enrichment", annotations, domain)
    bar = colour_bar(panel.scale_title, canvas.cells_top - 0.44, **panel.scale_ticks)  # below the emissions'
    cells = canvas.cells(x_axis, annotations, "%{hovertext}") | panel.estimates(canvas.states.index)
    canvas.data.append(cells | {"colorbar": bar | {"len": 0.44}})
    gaps = panel.gaps(canvas.states["name"])
    if gaps:
        canvas.data.append(gaps | {"xaxis": x_axis, "legend": "legend2"})
        corner = {"x": 1, "xanchor": "left", "y": 0, "yanchor": "top", "bgcolor": "rgba(0,0,0,0)", "font": {"size": 12}}
        canvas.layout["legend2"] = canvas.layout["legend"] | corner
