"""The figure of mutations per child."""

import pandas as pd

from conatlas.components.blocks import About, Chart
from conatlas.components.figures.marks import axis
from conatlas.components.theme import HIGHLIGHT, INK, NULL


def per_child_bars(table: pd.DataFrame, mean: float, about: About) -> Chart:
    """From a table of mutations, children, outliers and expected, whose last row is for that many or more."""
    x, last = table["mutations"], int(table["mutations"].iloc[-1])
    bar = {"type": "bar", "x": x, "hovertemplate": "%{y:,} children<extra></extra>"}
    data = [bar | {"y": table["children"] - table["outliers"], "name": "Observed", "marker": {"color": NULL}}]
    if table["outliers"].any():
        data.append(bar | {"y": table["outliers"], "name": "Outliers", "marker": {"color": HIGHLIGHT}})
    expected = {"type": "scatter", "x": x, "y": table["expected"], "mode": "lines+markers"}
    expected |= {"name": f"Poisson with a mean of {mean:.2f}", "line": {"color": INK, "width": 1.2}}
    data.append(expected | {"hovertemplate": "%{y:,.1f} expected<extra></extra>"})
    # A bar of one child among thousands has no height, so outliers are marked above it.
    marks = [
        {
            "x": row.mutations,
            "y": row.children,
            "text": f"{row.outliers:,}",
            "ax": 0,
            "ay": -28,
            "arrowcolor": HIGHLIGHT,
        }
        for row in table[table["outliers"] > 0].itertuples()
    ]
    step = 1 + last // 16
    ticks = list(range(0, last - step + 1, step))
    layout = {
        "xaxis": axis("Synonymous, missense and LoF mutations in a child", range=[-0.6, last + 0.6])
        | {"tickvals": [*ticks, last], "ticktext": [*map(str, ticks), f"≥{last}"]},
        "yaxis": axis("Children", rangemode="tozero"),
        "barmode": "stack",
        "showlegend": True,
        "annotations": marks,
    }
    method = "Outliers exceed the others' rate by an exact binomial test, at 5% for all children together."
    return Chart("per-child", "Mutations per child", method, about, data, layout, table, height=320, wide=True)
