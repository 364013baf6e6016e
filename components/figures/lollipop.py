"""Mutations along a protein, with its domains, exons, regional constraint and known pathogenic variants.

Everything is drawn on one y axis, in units of about a pixel, with the protein at 0.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.marks import axis, legend_key
from conatlas.components.text import fixed, plain
from conatlas.components.theme import (
    CLASS_COLOURS,
    EXTRA_CLASS_COLOUR,
    GRID,
    HIGHLIGHT,
    INK,
    MUTED,
    NULL,
    PLAIN,
    class_name,
    class_phrase,
)

OTHER = "other"  # the class of in-frame changes and the like, and of substitutions that have not been classed
COLOURS = {name: CLASS_COLOURS[name] for name in ("lof", "mis", "syn")} | {OTHER: EXTRA_CLASS_COLOUR}
# Paul Tol's pale colours, which cannot be taken for a class's.
DOMAIN_COLOURS = ["#bbccee", "#eeeebb", "#ccddaa", "#ffcccc", "#cceeff", "#ddbbdd", "#eeccaa"]
OTHER_DOMAINS = "#c9cdd3"
DEPLETION = [[0, "#3f1f6b"], [0.5, "#a99bcb"], [1, "#f4f2f8"]]
LEGEND_CHARACTERS = 270  # shared by the domains' names
LONGEST_NAME = 68

HALF_PROTEIN = 12
SHORTEST_STEM = 36
STEM_PER_CHILD = 27
TALLEST_STEM = 145
LABEL_ROOM = 26
TRACK_HEIGHT = 24
HEAD_PIXELS = 9
FRAME_PIXELS = 135  # the legends and the x axis
LEGEND_LINE_PIXELS = 20
NAMES_IN_A_LINE = 3
MARGIN = 0.012  # of the protein's length, at each end


class Protein(NamedTuple):
    """What is drawn along a protein, apart from mutations. Residues count from 1, and ends are included."""

    length: int
    exons: pd.DataFrame  # exon, and its start and end in codons from 0
    domains: pd.DataFrame  # first, last and name
    regions: pd.DataFrame  # first, last, observed, expected and oe
    clinvar: pd.DataFrame  # residue, class (lof, mis or other) and variants


class Side(NamedTuple):
    """The lollipops above or below the protein."""

    title: str
    sign: int
    heads: pd.DataFrame  # residue, class, group ("cases" or "controls"), children, label and details

    def y(self, children: pd.Series | np.ndarray) -> np.ndarray:
        """Where a head goes. The scale is linear from one child on."""
        most = self.heads["children"].max()
        step = min(STEM_PER_CHILD, (TALLEST_STEM - SHORTEST_STEM) / max(1, most - 1))
        return self.sign * (HALF_PROTEIN + SHORTEST_STEM + step * (np.asarray(children) - 1))

    @property
    def reach(self) -> float:
        """How far from the protein it needs room."""
        if self.heads.empty:
            return HALF_PROTEIN + 8
        most = self.heads["children"].max()
        return abs(self.y(np.array([most]))[0]) + (LABEL_ROOM if most > 1 else 18)

    @property
    def ticks(self) -> dict[float, str]:
        """A few round numbers of children, by their place on the axis."""
        most = int(self.heads["children"].max())
        step = next(step for step in (1, 2, 5, 10, 20, 50, 100, most) if most <= 5 * step)
        counts = np.array([1, *range(step, most + 1, step)] if step > 2 else range(1, most + 1, step))
        return dict(zip(self.y(counts), map(str, counts), strict=True))


def lollipop(
    protein: Protein, above: Side, below: Side, *, marked: tuple[int, str] | None, title: str, method: str, about: About
) -> Chart:
    """The plot. `marked` is a residue to point out, with its name."""
    sides = [side for side in (above, below) if len(side.heads)]
    data = [
        *(stems for side in sides for stems in _stems(side, protein.domains)),
        _backbone(protein),
        *_domains(protein.domains),
    ]
    data += [heads for side in sides for heads in _heads(side)]
    ticks = {y: count for side in sides for y, count in side.ticks.items()}
    shapes = [_gridline(y) for y in ticks]

    bottom = -below.reach
    for name, track in _tracks(protein):
        y = bottom - TRACK_HEIGHT / 2
        data.append(track | {"y": [y] * len(track["x"])})
        ticks[y] = name
        bottom -= TRACK_HEIGHT
    ticks[0] = "Domains" if len(protein.domains) else "Protein"

    top = above.reach
    annotations = [_side_title(side) for side in sides]
    if marked:
        shapes.append(_mark(marked[0], bottom, top))
        annotations.append(_mark_name(*marked, top=top, length=protein.length))
        top += LABEL_ROOM
    margin = MARGIN * protein.length
    y_axis = {"range": [bottom - 3, top], "tickvals": list(ticks), "ticktext": list(ticks.values())}
    y_axis |= {"fixedrange": True, "showgrid": False, "showline": False, "ticks": "", "tickfont": {"size": 12}}
    layout = {
        "xaxis": axis("Residue", range=[0.5 - margin, protein.length + 1.5 + margin], tickformat=",d"),
        "yaxis": y_axis,
        "barmode": "overlay",
        "uniformtext": {"mode": "hide", "minsize": 10},
        "margin": {"l": 125, "t": 34},
        "legend2": {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom", "font": {"size": 12}},
        "shapes": shapes,
        "annotations": annotations,
    }
    further_legend_lines = min(protein.domains["name"].nunique(), len(DOMAIN_COLOURS)) // (NAMES_IN_A_LINE + 1)
    table = pd.concat([side.heads.assign(side=side.title) for side in (above, below)], ignore_index=True)
    return Chart(
        name="protein",
        title=title,
        method=method,
        about=about,
        data=[*data, *_keys(table)],
        layout=layout,
        table=table[["side", "residue", "class", "group", "children"]],
        height=round(top - bottom) + FRAME_PIXELS + LEGEND_LINE_PIXELS * further_legend_lines,
        wide=True,
        labels=_labels(sides),
    )


# The lollipops


def _stems(side: Side, domains: pd.DataFrame) -> Iterator[Spec]:
    """One line with gaps for single mutations, and a darker one for recurrent ones."""
    for is_recurrent, heads in side.heads.groupby(side.heads["children"] > 1):
        gaps = np.full(len(heads), np.nan)
        residues = heads["residue"].to_numpy()[:, None]
        in_domain = ((domains["first"].to_numpy() <= residues) & (residues <= domains["last"].to_numpy())).any(axis=1)
        feet = side.sign * np.where(in_domain, HALF_PROTEIN, HALF_PROTEIN / 2)
        yield {
            "type": "scatter",
            "mode": "lines",
            "x": np.column_stack([heads["residue"], heads["residue"], gaps]).astype(float).ravel(),
            "y": np.column_stack([feet, side.y(heads["children"]), gaps]).ravel(),
            "line": {"color": MUTED if is_recurrent else NULL, "width": 1},
            "hoverinfo": "skip",
            "showlegend": False,
        }


def _heads(side: Side) -> Iterator[Spec]:
    """Heads on one spot are drawn as rings around each other, so that none is hidden."""
    heads = side.heads.sort_values("group", kind="stable")
    for ring, rows in reversed(list(heads.groupby(heads.groupby(["residue", "children"]).cumcount()))):
        is_control = (rows["group"] == "controls").to_numpy()
        colours = rows["class"].map(COLOURS).to_numpy()
        yield {
            "type": "scatter",
            "mode": "markers",
            "x": rows["residue"],
            "y": side.y(rows["children"]),
            "marker": {
                "symbol": np.where(is_control, "diamond", "circle"),
                "size": HEAD_PIXELS + 5 * ring,
                "color": np.where(is_control, "#ffffff", colours),
                "line": {"color": np.where(is_control, colours, "#ffffff"), "width": np.where(is_control, 1.8, 0.6)},
                "opacity": 1,
            },
            "hovertext": ["<br>".join(plain(line, 120) for line in lines) for lines in rows["details"]],
            "hoverinfo": "text",
            "showlegend": False,
        }


def _labels(sides: list[Side]) -> list[Spec]:
    """For the recurrent mutations, the commonest first."""
    labels = []
    for side in sides:
        recurrent = side.heads[side.heads["children"] > 1]
        for head, y in zip(recurrent.itertuples(), side.y(recurrent["children"]), strict=True):
            text = f"{plain(head.label, 24)} ×{head.children}"
            labels.append((head.children, {"x": head.residue, "y": y, "text": text, "stem": side.sign}))
    return [label for _, label in sorted(labels, key=lambda pair: -pair[0])]


def _keys(heads: pd.DataFrame) -> Iterator[Spec]:
    for name, colour in COLOURS.items():
        if name in set(heads["class"]):
            yield legend_key("Other or not classed" if name == OTHER else class_name(name), colour)
    if "cases" in set(heads["group"]):
        yield legend_key("Cases", INK, "circle")
    if "controls" in set(heads["group"]):
        yield legend_key("Controls", INK, "diamond-open")


def _side_title(side: Side) -> Spec:
    y = side.sign * (HALF_PROTEIN + side.reach) / 2
    place = {"xref": "paper", "x": 0, "xanchor": "right", "xshift": -24, "y": y, "align": "right"}
    return {"text": f"<b>{side.title}</b><br>children", "showarrow": False, "font": {"size": 12}, **place}


def _gridline(y: float) -> Spec:
    ends = {"xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y}
    return {"type": "line", "layer": "below", "line": {"color": GRID, "width": 1}, **ends}


def _mark(residue: int, bottom: float, top: float) -> Spec:
    ends = {"x0": residue, "x1": residue, "y0": bottom, "y1": top}
    return {"type": "line", "layer": "below", "opacity": 0.35, "line": {"color": HIGHLIGHT, "width": 7}, **ends}


def _mark_name(residue: int, name: str, *, top: float, length: int) -> Spec:
    anchor = ("left", "center", "right")[int(np.digitize(residue / length, [0.1, 0.9]))]
    place = {"x": residue, "y": top, "xanchor": anchor, "yanchor": "bottom"}
    return {"text": f"<b>{plain(name)}</b>", "showarrow": False, "font": {"size": 13}, **place}


# The protein and its tracks


def _boxes(start: pd.Series, end: pd.Series, height: float, **options: object) -> Spec:
    """Horizontal bars at y = 0, from `start` to `end` in codons from 0. Residue 1 is drawn from 0.5 to 1.5."""
    return {
        "type": "bar",
        "orientation": "h",
        "base": start + 0.5,
        "x": end - start,
        "y": [0] * len(start),
        "width": height,
        "textposition": "inside",
        "insidetextanchor": "middle",
        "textangle": 0,
        "textfont": {"size": 10},
        "hoverinfo": "text",
        "showlegend": False,
        **options,
    }


def _backbone(protein: Protein) -> Spec:
    return _boxes(pd.Series([0]), pd.Series([protein.length]), HALF_PROTEIN, marker={"color": PLAIN}, hoverinfo="skip")


def _domains(domains: pd.DataFrame) -> Iterator[Spec]:
    """The kinds that cover most of the protein get a colour and a place in the legend."""
    covered = (domains["last"] - domains["first"]).groupby(domains["name"]).sum()
    largest = covered.nlargest(len(DOMAIN_COLOURS)).index
    named = [name for name in domains.sort_values("first")["name"].unique() if name in largest]
    kinds = [(name, colour, domains["name"] == name) for name, colour in zip(named, DOMAIN_COLOURS, strict=False)]
    kinds.append(("Other domains", OTHER_DOMAINS, ~domains["name"].isin(named)))
    longest = min(LONGEST_NAME, LEGEND_CHARACTERS // max(1, len(named)))
    for name, colour, is_of_kind in kinds:
        rows = domains[is_of_kind]
        if len(rows):
            yield _boxes(
                rows["first"] - 1,
                rows["last"],
                2 * HALF_PROTEIN,
                name=plain(name, longest),
                marker={"color": colour, "line": {"color": MUTED, "width": 0.5}},
                text=[plain(name, longest) for name in rows["name"]],
                hovertext=[f"{plain(row.name, 120)}: {row.first:,}–{row.last:,}" for row in rows.itertuples()],
                showlegend=True,
                legend="legend2",
            )


def _tracks(protein: Protein) -> Iterator[tuple[str, Spec]]:
    """Each track's name and trace."""
    yield "Exons", _exons(protein.exons)
    if len(protein.regions):
        yield "Missense obs/exp", _regions(protein.regions)
    for name, colour in COLOURS.items():
        variants = protein.clinvar[protein.clinvar["class"] == name]
        if len(variants):
            yield f"ClinVar {class_phrase(name)}", _clinvar(variants, colour)


def _exons(exons: pd.DataFrame) -> Spec:
    return _boxes(
        exons["start"],
        exons["end"],
        TRACK_HEIGHT - 3,
        marker={"color": np.where(exons["exon"] % 2, GRID, NULL)},
        text=exons["exon"].astype("str"),
        hovertext=[f"Exon {number}" for number in exons["exon"]],
    )


def _regions(regions: pd.DataFrame) -> Spec:
    marker = {"color": regions["oe"], "colorscale": DEPLETION, "cmin": 0, "cmax": 1}
    return _boxes(
        regions["first"] - 1,
        regions["last"],
        TRACK_HEIGHT - 3,
        marker=marker | {"line": {"color": MUTED, "width": 0.5}},
        text=[fixed(ratio) for ratio in regions["oe"]],
        hovertext=[
            f"{row.first:,}–{row.last:,}: {row.observed:,.0f} missense variants, {row.expected:,.1f} expected"
            for row in regions.itertuples()
        ],
    )


def _clinvar(variants: pd.DataFrame, colour: str) -> Spec:
    return {
        "type": "scatter",
        "mode": "markers",
        "x": variants["residue"],
        "marker": {"symbol": "line-ns", "size": 9, "opacity": 0.7, "line": {"color": colour, "width": 1}},
        "customdata": variants["variants"],
        "hovertemplate": "Residue %{x}: %{customdata} in ClinVar<extra></extra>",
        "showlegend": False,
    }
