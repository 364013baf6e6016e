"""The emission heatmap, with its clade bar, state groups and enrichments."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd

from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.marks import axis, key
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
GAP, GROUP_WIDTH = 0.012, 0.02


def clade_colours(clades: pd.Series) -> dict[str, str]:
    """The vertebrate clades keep their colours from model to model. Others take what is left."""
    present = clades.dropna().unique()
    fixed = {clade: colour for clade, colour in zip(VERTEBRATE_CLADES, CATEGORIES, strict=False) if clade in present}
    free = cycle([colour for colour in CATEGORIES if colour not in fixed.values()])
    return {clade: fixed.get(clade) or next(free) for clade in present}


def colour_bar(title: str, y: float, **options: object) -> Spec:
    bar = {"thickness": 12, "len": 0.3, "y": y, "yanchor": "top", "x": 1.0, "outlinewidth": 0.5}
    return bar | {"title": {"text": title, "side": "right"}, **options}


def state_axis(states: pd.Index, title: str) -> Spec:
    ticks = {"tickvals": np.arange(len(states)), "ticktext": states.astype(str), "ticklen": 2}
    return axis(title, range=[len(states) - 0.5, -0.5], showgrid=False, fixedrange=True, **ticks)


def column_axis(names: pd.Series | pd.Index, domain: list[float]) -> Spec:
    ticks = {"tickvals": np.arange(len(names)), "ticktext": [plain(name, 26) for name in names], "tickangle": -90}
    return {"domain": domain, "range": [-0.5, len(names) - 0.5], "fixedrange": True, "ticklen": 3, **ticks}


def _heading(text: str, domain: list[float], y: float) -> Spec:
    place = {"x": sum(domain) / 2, "xref": "paper", "xanchor": "center", "y": y, "yref": "paper", "yanchor": "bottom"}
    return place | {"text": text, "showarrow": False, "borderpad": 0}


def emission_heatmap(
    halves: Mapping[str, pd.DataFrame],
    states: pd.DataFrame,
    species: pd.DataFrame,
    colours: Mapping[str, str],
    folds: pd.DataFrame | None,
    scale: str,
    about: About,
    title: str,
    method: str,
) -> Chart:
    """`halves` and `folds` are states x columns, already in the order of `states` and `species`."""
    plot = max(240, min(30 * len(states), max(600, 9 * len(states))))
    has_clades = species["clade"].notna().any()
    top = 1 - (42 if has_clades else 24) / plot
    side = [] if folds is None else [max(len(folds.columns) * 2.0, 0.2 * len(species) * len(halves))]
    widths = np.array([len(species)] * len(halves) + side, dtype=float)
    widths *= (1 - GROUP_WIDTH - GAP * (len(widths) - 0.7)) / widths.sum()
    starts = GROUP_WIDTH + 0.3 * GAP + np.r_[0, np.cumsum(widths + GAP)[:-1]]
    domains = [[start, min(start + width, 1.0)] for start, width in zip(starts, widths, strict=True)]

    data: list[Spec] = []
    layout: Spec = {"yaxis": state_axis(states.index, "State, and inferred group") | {"domain": [0, top]}}
    layout |= {"yaxis2": {"domain": [1 - 39 / plot, 1 - 25 / plot], "visible": False, "fixedrange": True}}
    layout |= {"yaxis3": {"domain": [1 - 1 / plot, 1], "visible": False, "fixedrange": True}}
    layout |= {"annotations": [], "shapes": [], "showlegend": bool(has_clades), "legend": {"itemclick": False}}
    _add_groups(data, layout, states)
    dense = [["yaxis"]]
    for number, (half, values) in enumerate(halves.items()):
        own, twin, domain = 2 + 2 * number, 3 + 2 * number, domains[number]
        layout[f"xaxis{own}"] = column_axis(species["name"], domain) | {"anchor": "y"}
        layout[f"xaxis{twin}"] = column_axis(species["name"], domain) | {"anchor": "y3", "side": "top"}
        layout[f"xaxis{twin}"] |= {"showline": False, "showticklabels": False, "ticks": ""}
        layout["annotations"].append(_heading(f"<b>{HALVES[half]}</b>", domain, 1 - 24 / plot))
        dense.append([f"xaxis{own}", f"xaxis{twin}"])
        data.append(
            _cells(values, own, f"{MEANINGS[half]} = %{{z:.3f}}", species["name"])
            | {"zmin": 0, "zmax": 1, "colorscale": BLUES, "showscale": not number}
            | {"colorbar": colour_bar("Probability", top)}
        )
        data.append(key("", INK) | {"xaxis": f"x{twin}", "yaxis": "y3", "showlegend": False})
        if has_clades:
            data.append(
                {"type": "bar", "xaxis": f"x{own}", "yaxis": "y2", "y": [1] * len(species), "width": 1}
                | {"marker": {"color": species["clade"].map(colours).fillna(NULL), "line": {"width": 0}}}
                | {
                    "showlegend": False,
                    "hoverinfo": "text",
                    "hovertext": [plain(c) for c in species["clade"].fillna("")],
                }
            )
    data += [key(plain(clade, 24), colours[clade]) for clade in species["clade"].dropna().unique()]
    tables = [values.add_suffix(f"_{half}") for half, values in halves.items()]
    if folds is not None:
        layout["xaxis6"] = column_axis(folds.columns, domains[-1]) | {"anchor": "y"}
        layout["annotations"].append(_heading("<b>Enrichment</b>", domains[-1], 1 - 24 / plot))
        dense.append(["xaxis6"])
        data.append(_enrichment_cells(folds, scale, top))
        tables.append(folds.add_suffix("_fold"))
    table = pd.concat([states[["group"]], *tables], axis=1).rename(columns={"group": "inferred_group"}).reset_index()
    labels = 7 * min(26, species["name"].str.len().max()) * (1.4 if len(species) * len(halves) > 110 else 1)
    return Chart("emissions", title, method, about, data, layout, table, int(plot + labels + 50), True, dense=dense)


def _cells(values: pd.DataFrame, x_axis: int, meaning: str, names: pd.Series | pd.Index) -> Spec:
    """`meta` names the rows and columns once; the browser spreads them over the cells for hover and clicks."""
    meta = {"rows": values.index, "columns": [plain(name) for name in names]}
    hover = f"<b>State %{{customdata}}</b>, %{{text}}<br>{meaning}<extra></extra>"
    return {"type": "heatmap", "xaxis": f"x{x_axis}", "z": values, "meta": meta, "hovertemplate": hover}


def _enrichment_cells(folds: pd.DataFrame, scale: str, top: float) -> Spec:
    """`scale` is "fold" (one logarithmic scale for all) or "column" (each from its least to its greatest)."""
    cells = _cells(folds, 6, "%{hovertext}-fold", folds.columns) | {"hovertext": folds.map("{:.3g}".format)}
    if scale == "column":
        z = (folds - folds.min()) / (folds.max() - folds.min())
        bar = colour_bar("Fold, scaled by column", top - 0.36, tickvals=[0, 1], ticktext=["min", "max"])
        return cells | {"z": z, "zmin": 0, "zmax": 1, "colorscale": REDS, "colorbar": bar}
    z = np.log2(folds.clip(2.0**-LOG2_LIMIT, 2.0**LOG2_LIMIT))
    ticks = {"tickvals": [-4, -2, 0, 2, 4], "ticktext": ["≤ 1/16", "1/4", "1", "4", "≥ 16"]}
    bar = colour_bar("Fold enrichment", top - 0.36, **ticks)
    return cells | {"z": z, "zmin": -LOG2_LIMIT, "zmax": LOG2_LIMIT, "colorscale": DIVERGING, "colorbar": bar}


def _add_groups(data: list[Spec], layout: Spec, states: pd.DataFrame) -> None:
    """A lettered band for each run of a group, and a line between runs."""
    group = states["group"].to_numpy()
    firsts = np.flatnonzero(np.r_[True, group[1:] != group[:-1]])
    sizes = np.diff(np.r_[firsts, len(group)])
    middles = firsts + (sizes - 1) / 2
    layout["xaxis"] = {"domain": [0, GROUP_WIDTH], "range": [0, 1], "visible": False, "fixedrange": True}
    shades = [(GRID, NULL)[run % 2] for run in range(len(firsts))]
    data.append(
        {"type": "bar", "orientation": "h", "x": np.ones(len(firsts)), "y": middles, "width": sizes}
        | {"marker": {"color": shades}, "showlegend": False, "hoverinfo": "text"}
        | {"hovertext": [f"Group {letter} (inferred)" for letter in group[firsts]]}
    )
    for letter, middle, size in zip(group[firsts], middles, sizes, strict=True):
        font = {"size": 13 if size > 1 or len(group) < 50 else 9}
        layout["annotations"].append(
            {"x": 0.5, "y": middle, "text": f"<b>{letter}</b>", "showarrow": False, "font": font}
        )
    line = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "line": {"color": INK, "width": 0.6}}
    layout["shapes"] += [line | {"y0": first - 0.5, "y1": first - 0.5} for first in firsts[1:]]
