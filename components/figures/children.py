"""The figure of mutations per child."""

import pandas as pd

from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.marks import axis
from conatlas.components.theme import HIGHLIGHT, INK, NULL

MOST_TICKS = 16


def per_child_bars(table: pd.DataFrame, mean: float, about: About) -> Chart:
    """From a table of mutations, children, outliers and expected, whose last row is for that many or more."""
    bar = {"type": "bar", "x": table["mutations"], "hovertemplate": "%{y:,} children<extra></extra>"}
    data = [bar | {"y": table["children"] - table["outliers"], "name": "Observed", "marker": {"color": NULL}}]
    if table["outliers"].any():
        data.append(bar | {"y": table["outliers"], "name": "Outliers", "marker": {"color": HIGHLIGHT}})
    poisson = {
        "type": "scatter",
        "x": table["mutations"],
        "y": table["expected"],
        "mode": "lines+markers",
        "name": f"Poisson with a mean of {mean:.2f}",
        "line": {"color": INK, "width": 1.2},
        "hovertemplate": "%{y:,.1f} expected<extra></extra>",
    }
    layout = {
        "xaxis": _count_axis(last=int(table["mutations"].iloc[-1])),
        "yaxis": axis("Children", rangemode="tozero"),
        "barmode": "stack",
        "showlegend": True,
        "annotations": _outlier_arrows(table),
    }
    return Chart(
        name="per-child",
        title="Mutations per child",
        method="Outliers exceed the others' rate by an exact binomial test, at 5% for all children together.",
        about=about,
        data=[*data, poisson],
        layout=layout,
        table=table,
        height=320,
        wide=True,
    )


def _count_axis(last: int) -> Spec:
    step = 1 + last // MOST_TICKS
    ticks = list(range(0, last - step + 1, step))
    return axis(
        "Synonymous, missense and LoF mutations in a child",
        range=[-0.6, last + 0.6],
        tickvals=[*ticks, last],
        ticktext=[*map(str, ticks), f"≥{last}"],
    )


def _outlier_arrows(table: pd.DataFrame) -> list[Spec]:
    """A bar of one child among thousands has no height, so outliers are marked above it."""
    arrow = {"ax": 0, "ay": -28, "arrowcolor": HIGHLIGHT}
    with_outliers = table[table["outliers"] > 0]
    return [
        {"x": row.mutations, "y": row.children, "text": f"{row.outliers:,}", **arrow}
        for row in with_outliers.itertuples()
    ]
