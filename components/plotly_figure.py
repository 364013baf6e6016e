"""A chart as a Plotly figure that stands alone. On a page, assets/drawing.js does these last steps."""

import json
import textwrap
from html import escape

from plotly.graph_objects import Figure

from conatlas.components.blocks import Chart, Spec
from conatlas.components.theme import INK, MUTED

CHARACTERS_IN_A_LINE = 130
LINE_PIXELS = 15
TITLE_PIXELS = 44
LEGEND_PIXELS = 44
MOST_LABELS = 8  # a page draws as many as it finds room for


def plotly_figure(chart: Chart) -> Figure:
    """With its title, its footnote and the names of its most important points."""
    drawn = json.loads(chart.json)
    figure = Figure([_completed(trace) for trace in drawn["data"]], drawn["layout"])
    for label in drawn["labels"][:MOST_LABELS]:
        _name_point(figure, label)
    for axis, *_ in chart.dense:
        figure.layout[axis].tickfont.size = 9

    title = f"<b>{escape(chart.title)}</b>"
    if chart.about.flag:
        title += f" ({escape(chart.about.flag)})"
    lines = textwrap.wrap(chart.footnote, CHARACTERS_IN_A_LINE)
    heading_pixels = TITLE_PIXELS + LINE_PIXELS * len(lines)
    height = chart.height + heading_pixels
    footnote = {"text": "<br>".join(map(escape, lines)), "font": {"size": 11, "color": MUTED}}
    top_margin = figure.layout.margin.t or LEGEND_PIXELS
    figure.update_layout(
        title={"text": title, "subtitle": footnote, "x": 0.01, "y": 1 - 22 / height, "yanchor": "top"},
        height=height,
        margin={"t": heading_pixels + top_margin},
        legend={"yref": "paper", "y": 1.02, "yanchor": "bottom"},
    )
    return figure


def _completed(trace: Spec) -> Spec:
    """A heatmap's hover texts are sent as one row and one column, to keep a page's message small."""
    meta = trace.pop("meta", None)
    if not isinstance(meta, dict):
        return trace | {"meta": meta}
    if "rows" in meta:
        trace["customdata"] = [[row] * len(meta["columns"]) for row in meta["rows"]]
        trace["text"] = [meta["columns"]] * len(meta["rows"])
    if "titles" in meta:
        trace["text"] = [[f"<b>{title}</b><br>{column}" for column in meta["columns"]] for title in meta["titles"]]
    if "names" in meta:
        trace["hovertext"] = [[name] * len(cells) for name, cells in zip(meta["names"], trace["z"], strict=True)]
    if "groundcolors" in meta:
        trace["textfont"] = {"size": 11, "color": [_ink_on(colour) for colour in meta["groundcolors"]]}
    return trace


def _ink_on(colour: str) -> str:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return INK if 0.3 * red + 0.59 * green + 0.11 * blue > 128 else "#ffffff"


def _name_point(figure: Figure, label: Spec) -> None:
    # A trace, because an annotation would need its place in the logarithms of a log axis.
    figure.add_scatter(
        x=[label["x"]],
        y=[label["y"]],
        text=[label["text"]],
        mode="text",
        textposition="bottom center" if label.get("stem") == -1 else "top center",
        textfont={"size": 12, "style": "normal" if "stem" in label else "italic"},
        cliponaxis=False,
        hoverinfo="skip",
        showlegend=False,
    )
