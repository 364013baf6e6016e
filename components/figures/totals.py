"""Figures of class totals, in one cohort and between cohorts."""

import numpy as np
import pandas as pd

from conatlas.components import text
from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.estimates import class_keys, estimate_rows, rows_height
from conatlas.components.figures.marks import axis, legend_key, log_ticks, rule, whiskers
from conatlas.components.text import p_label, plain
from conatlas.components.theme import HIGHLIGHT, INK, NULL, class_colour, class_name, class_phrase


def class_bars(table: pd.DataFrame, about: About, test: str) -> Chart:
    """Observed / expected in each class, as bars from 1. `table` is a `by_class` one, and `test` names its test."""
    x = list(range(len(table)))
    floor, ceiling = _fold_range(table)
    top = table["fold_high"].fillna(table["fold"]).clip(lower=1).fillna(1)
    # A fold of 0 has no place on the axis, so only its interval is drawn.
    fold = table["fold"].clip(lower=floor)
    is_drawn = table["fold"] > 0
    bars = {
        "type": "bar",
        "x": x,
        "base": 1,
        "y": (fold - 1).where(is_drawn),
        "width": 0.6,
        "marker": {"color": [class_colour(name) for name in table["class"]]},
        "hoverinfo": "skip",
    }
    points = {
        "type": "scatter",
        "mode": "markers",
        "x": x,
        "y": fold,
        "marker": {"color": INK, "size": np.where(is_drawn, 6, 0), "opacity": 1},
        "error_y": whiskers(fold, table["fold_low"].clip(lower=floor), table["fold_high"], INK),
        "customdata": table[["fold", "fold_low", "fold_high"]],
        "hovertemplate": (
            "%{customdata[0]:.2f}-fold (95% interval %{customdata[1]:.2f} to %{customdata[2]:.2f})<extra></extra>"
        ),
    }
    crowded = table["observed"].max() >= 1000 or len(table) > 4
    versus = "<br>vs " if crowded else " vs "
    ticks = [f"{plain(class_name(row['class']), 20)}<br>{_counts(row, versus)}" for _, row in table.iterrows()]
    layout = {
        "xaxis": axis(
            "Class, with mutations observed vs expected",
            tickvals=x,
            ticktext=ticks,
            tickangle=0,
            tickfont={"size": 13},
            range=[-0.55, len(x) - 0.45],
        ),
        "yaxis": axis("Observed / expected (log scale)", **log_ticks(floor, ceiling)),
        "showlegend": False,
        "shapes": [rule("y", 1, colour=INK)],
        "annotations": [_fold_note(row, x=bar, y=np.log10(top.iloc[bar])) for bar, row in table.iterrows()],
    }
    return Chart(
        name="enrichment-by-class",
        title="De novo enrichment by class",
        method=f"{test}: two-sided for missense, upper tail for the others. Whiskers: exact 95% intervals.",
        about=about,
        data=[bars, points],
        layout=layout,
        table=table,
    )


def _fold_range(table: pd.DataFrame) -> tuple[float, float]:
    """The ends of the axis: it reaches 0.7 and 1.5 at least, and leaves room for the notes above the bars."""
    values = table[["fold", "fold_low", "fold_high"]].to_numpy(dtype=float)
    values = values[np.isfinite(values) & (values > 0)]
    floor = values.min(initial=0.77) / 1.1
    highest = values.max(initial=1.5)
    return floor, highest * (highest / floor) ** 0.25


def cohort_folds(table: pd.DataFrame, about: About) -> Chart:
    """Observed / expected in several cohorts, from their `by_class` tables with `cohort`, `trios` and `rates` added."""
    shown = _class_by_class(table)
    rows = shown.assign(label=shown["cohort"], value=shown["fold"], low=shown["fold_low"], high=shown["fold_high"])
    rows["note"] = [f"{_counts(row)}; {_verdict(row)}" for _, row in shown.iterrows()]
    data, layout = estimate_rows(rows, "Observed / expected (log scale)", bars=False)
    return Chart(
        name="cohorts-against-the-model",
        title="Each cohort against its own expectation",
        method="Points: exact 95% intervals. Right: mutations observed vs expected.",
        about=about,
        data=[*data, *class_keys(rows["class"])],
        layout=layout | {"showlegend": True},
        table=table,
        height=rows_height(len(rows) + 1, rows["label"]),
        wide=True,
    )


def rate_ratios(table: pd.DataFrame, about: About, *, calibrated: bool) -> Chart:
    """Each `cohort` against another, by class: per trio, or per synonymous mutation if `calibrated`."""
    pairs = table[["cohort", "against"]].drop_duplicates()
    cohort, against = pairs.iloc[0]
    several_pairs = len(pairs) > 1
    if not several_pairs:
        title = f"{cohort} against {against}"
        labels = table["class"].map(class_name)
    elif pairs["cohort"].nunique() == 1:
        title = f"{cohort} compared directly"
        labels = "vs " + table["against"]
    else:
        title = "Groups compared directly"
        labels = table["cohort"] + " vs " + table["against"]

    rows = table.assign(value=table["ratio"], low=table["ratio_low"], high=table["ratio_high"], label=labels)
    rows["note"] = [
        f"{row['observed']:,} vs {row['other_observed']:,}; <b>{text.fixed(row['ratio'])}×</b>; {_verdict(row)}"
        for _, row in table.iterrows()
    ]
    if several_pairs:
        rows = _class_by_class(rows)
    unit = "per synonymous mutation" if calibrated else "per trio"
    data, layout = estimate_rows(rows, f"Ratio of mutations {unit} (log scale)", bars=False)
    if several_pairs:
        data += class_keys(rows["class"])
    test = "Fisher's exact test against the synonymous counts" if calibrated else "Exact rate-ratio test"
    return Chart(
        name="rate-ratios",
        title=title,
        method=f"{test}, two-sided, with 95% intervals. It uses no mutation rates. Right: mutations in each cohort.",
        about=about,
        data=data,
        layout=layout | {"showlegend": several_pairs},
        table=table,
        height=rows_height(len(rows) + 1, rows["label"]),
        wide=True,
    )


def carrier_bars(table: pd.DataFrame, about: About) -> Chart:
    """The percentage of carriers, and of the other children, who have a trait. `table` is the test's one row."""
    row = table.iloc[0]
    percent = 100 * pd.Series([row["carriers_share"], row["others_share"]])
    low = 100 * pd.Series([row["carriers_share_low"], row["others_share_low"]])
    high = 100 * pd.Series([row["carriers_share_high"], row["others_share_high"]])
    bars = {
        "type": "bar",
        "x": [0, 1],
        "y": percent,
        "width": 0.5,
        "marker": {"color": [HIGHLIGHT, NULL]},
        "error_y": whiskers(percent, low, high, INK),
        "hovertemplate": "%{y:.1f}%<extra></extra>",
        "showlegend": False,
    }
    ticks = [
        f"Carriers<br>{row['carriers_with']:,} of {row['carriers']:,}",
        f"Others<br>{row['others_with']:,} of {row['others']:,}",
    ]
    interval = f"{text.fixed(row['low'])} to {text.fixed(row['high'])}"
    result = f"Odds ratio {text.fixed(row['odds_ratio'])} ({interval}), {p_label(row['log10_p'])}"
    layout = {
        "xaxis": axis("Children", tickvals=[0, 1], ticktext=ticks),
        "yaxis": axis(f"% {plain(row['value'], 30)}", rangemode="tozero"),
        "showlegend": True,
    }
    method = (
        f"Mutations in {row['genes']}. Fisher's exact test, two-sided, of {row['value']} against "
        f"{row['other_value']}; {row['unknown']:,} children lack a value. Whiskers: exact 95% intervals."
    )
    return Chart(
        name="carriers",
        title=f"{row['trait']} in carriers of a de novo {class_phrase(row['class'])} mutation",
        method=method,
        about=about,
        data=[bars, legend_key(result, "#ffffff")],
        layout=layout,
        table=table,
    )


def _class_by_class(table: pd.DataFrame) -> pd.DataFrame:
    """The rows with each class's together, and without `prot`, which only adds up two others."""
    by_class = table[table["class"] != "prot"].groupby("class", sort=False)
    return pd.concat(rows for _, rows in by_class)


def _counts(row: pd.Series, versus: str = " vs ") -> str:
    return f"{row['observed']:,}{versus}{text.amount(row['expected'])}"


def _verdict(row: pd.Series) -> str:
    if row.get("shares_children"):
        return "shared children: not tested"
    return "calibration" if row["class"] == "syn" else p_label(row["log10_p"])


def _fold_note(row: pd.Series, x: int, y: float) -> Spec:
    note = f"<b>{row['fold']:.2f}×</b><br>{_verdict(row)}"
    return {"x": x, "y": y, "yanchor": "bottom", "showarrow": False, "font": {"size": 13}, "text": note}
