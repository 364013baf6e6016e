"""Colours and Plotly defaults. The colours are Okabe and Ito's and Paul Tol's, safe for colour-blind readers."""

from typing import Any

FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"
INK = "#1c2530"
MUTED = "#56616e"
GRID = "#e8ebef"
NULL = "#c3cad3"  # what chance alone would give
HIGHLIGHT = "#e69f00"  # whatever the user picked out
PLAIN = "#9aa3ae"  # an estimate shown only for comparison
ALIGNED = "#88ccee"
MATCHED = "#12356b"
KNOWN_GENE = "#332288"  # significant, and in a list of disease genes
NEW_GENE = "#ee3377"  # significant, and in none

CLASS_NAMES = {"syn": "Synonymous", "mis": "Missense", "lof": "LoF", "prot": "Missense + LoF"}
CLASS_COLOURS = {"syn": "#8a929c", "mis": "#0072b2", "lof": "#d55e00", "prot": "#aa4499"}
EXTRA_CLASS_COLOUR = "#009e73"
CATEGORIES = ["#332288", "#88ccee", "#44aa99", "#117733", "#999933", "#ddcc77", "#cc6677", "#882255", "#aa4499"]
SERIES = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]
SERIES += ["#332288", "#999933", "#882255", "#117733", "#8a929c", "#ddcc77"]

BLUES = [[0, "#ffffff"], [0.25, "#c6dbef"], [0.5, "#6baed6"], [0.75, "#2171b5"], [1, "#08306b"]]
REDS = [[0, "#ffffff"], [0.5, "#ef8a62"], [1, "#8c1020"]]
DIVERGING = [[0, "#1b7837"], [0.5, "#ffffff"], [1, "#762a83"]]

_AXIS = {
    "automargin": True,
    "gridcolor": GRID,
    "linecolor": MUTED,
    "showline": True,
    "ticks": "outside",
    "ticklen": 4,
    "tickcolor": MUTED,
    "zeroline": False,
    "title": {"standoff": 8},
    "exponentformat": "none",
    "separatethousands": True,
}
TEMPLATE: dict[str, Any] = {
    "layout": {
        "font": {"family": FONT, "size": 14, "color": INK},
        "paper_bgcolor": "#ffffff",
        "plot_bgcolor": "#ffffff",
        "margin": {"l": 8, "r": 16, "t": 12, "b": 8},
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "#ffffff", "bordercolor": MUTED, "font": {"color": INK, "family": FONT}},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yref": "container", "yanchor": "top", "traceorder": "normal"},
        "xaxis": _AXIS | {"showgrid": False},
        "yaxis": _AXIS,
    }
}


def class_name(name: str) -> str:
    """A class's name for a title or legend. A user's further class keeps its heading."""
    return CLASS_NAMES.get(name, name)


def class_phrase(name: str) -> str:
    """The name within a sentence."""
    return {"syn": "synonymous", "mis": "missense", "prot": "missense + LoF"}.get(name, class_name(name))


def class_colour(name: str) -> str:
    """The same on every page."""
    return CLASS_COLOURS.get(name, EXTRA_CLASS_COLOUR)
