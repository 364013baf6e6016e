"""Figures of class totals, in one cohort and between cohorts."""

import pandas as pd

from conatlas.components import text
from conatlas.components.blocks import About, Chart
from conatlas.components.figures.estimates import class_keys, estimate_rows, rows_height
from conatlas.components.figures.marks import axis, key, rule, whiskers
from conatlas.components.text import p_label, plain
from conatlas.components.theme import HIGHLIGHT, INK, NULL, class_colour, class_name, class_phrase


def _counted(row: pd.Series) -> str:
    return f"{row['observed']:,} vs {text.amount(row['expected'])}"


def _verdict(row: pd.Series) -> str:
    if row.get("shares_children"):
        return "shared children: not tested"
    return "calibration" if row["class"] == "syn" else p_label(row["log10_p"])


def class_bars(table: pd.DataFrame, about: About, test: str) -> Chart:
    x = list(range(len(table)))
    top = table["fold_high"].fillna(table["fold"])
    bars = {
        "type": "bar",
        "x": x,
        "y": table["fold"],
        "width": 0.6,
        "marker": {"color": [class_colour(name) for name in table["class"]]},
        "error_y": whiskers(table["fold"], table["fold_low"], table["fold_high"], INK),
        "customdata": table[["fold_low", "fold_high"]],
        "hovertemplate": "%{y:.2f}-fold (95% interval %{customdata[0]:.2f} to %{customdata[1]:.2f})<extra></extra>",
    }
    notes = [
        {"x": at, "y": max(top.iloc[at], 1), "yanchor": "bottom", "showarrow": False, "font": {"size": 13}}
        | {"text": f"<b>{row['fold']:.2f}×</b><br>{_verdict(row)}"}
        for at, row in table.iterrows()
    ]
    versus = "<br>vs " if table["observed"].max() >= 1000 or len(table) > 4 else " vs "
    ticks = [
        f"{plain(class_name(row['class']), 20)}<br>{_counted(row).replace(' vs ', versus)}"
        for _, row in table.iterrows()
    ]
    layout = {
        "xaxis": axis("Class, with mutations observed vs expected", tickvals=x, ticktext=ticks, tickangle=0)
        | {"tickfont": {"size": 13}, "range": [-0.55, len(x) - 0.45]},
        "yaxis": axis("Observed / expected", range=[0, 1.2 * max(top.max(), 1)]),
        "shapes": [rule("y", 1, colour=INK)],
        "annotations": notes,
    }
    method = f"{test}: two-sided for missense, upper tail for the others. Whiskers: exact 95% intervals."
    return Chart("enrichment-by-class", "De novo enrichment by class", method, about, [bars], layout, table)


def cohort_folds(table: pd.DataFrame, about: About) -> Chart:
    """Several cohorts' `by_class` tables, with `cohort`, `trios` and `rates`."""
    shown = pd.concat(rows for _, rows in table[table["class"] != "prot"].groupby("class", sort=False))
    rows = shown.assign(label=shown["cohort"], value=shown["fold"], low=shown["fold_low"], high=shown["fold_high"])
    rows["note"] = [f"{_counted(row)}; {_verdict(row)}" for _, row in shown.iterrows()]
    data, layout = estimate_rows(rows, "Observed / expected (log scale)", bars=False)
    return Chart(
        "cohorts-against-the-model",
        "Each cohort against its own expectation",
        "Points: exact 95% intervals. Right: mutations observed vs expected.",
        about,
        [*data, *class_keys(rows["class"])],
        layout | {"showlegend": True},
        table,
        rows_height(len(rows) + 1, rows["label"]),
        wide=True,
    )


def rate_ratios(table: pd.DataFrame, about: About, *, calibrated: bool) -> Chart:
    pairs = table[["cohort", "against"]].drop_duplicates()
    single = len(pairs) == 1
    rows = table.assign(value=table["ratio"], low=table["ratio_low"], high=table["ratio_high"])
    one_cohort = pairs["cohort"].nunique() == 1
    against = "vs " + table["against"] if one_cohort else table["cohort"] + " vs " + table["against"]
    rows["label"] = table["class"].map(class_name) if single else against
    rows["note"] = [
        f"{row['observed']:,} vs {row['other_observed']:,}; <b>{text.fixed(row['ratio'])}×</b>; {_verdict(row)}"
        for _, row in table.iterrows()
    ]
    if not single:
        rows = pd.concat(own for _, own in rows[rows["class"] != "prot"].groupby("class", sort=False))
    unit = "per synonymous mutation" if calibrated else "per trio"
    data, layout = estimate_rows(rows, f"Ratio of mutations {unit} (log scale)", bars=False)
    first, second = pairs.iloc[0]
    test = "Fisher's exact test against the synonymous counts" if calibrated else "Exact rate-ratio test"
    return Chart(
        "rate-ratios",
        f"{first} against {second}" if single else f"{first if one_cohort else 'Groups'} compared directly",
        f"{test}, two-sided, with 95% intervals. It uses no mutation rates. Right: mutations in each cohort.",
        about,
        data if single else [*data, *class_keys(rows["class"])],
        layout | {"showlegend": not single},
        table,
        rows_height(len(rows) + 1, rows["label"]),
        wide=True,
    )


def carrier_bars(table: pd.DataFrame, about: About) -> Chart:
    """The one row of a carrier test."""
    row = table.iloc[0]
    groups = ("carriers", "others")
    share, low, high = (pd.Series([100 * row[f"{g}_share{end}"] for g in groups]) for end in ("", "_low", "_high"))
    ticks = [
        f"{name}<br>{row[f'{g}_with']:,} of {row[g]:,}" for g, name in zip(groups, ("Carriers", "Others"), strict=True)
    ]
    bars = {"type": "bar", "x": [0, 1], "y": share, "width": 0.5, "marker": {"color": [HIGHLIGHT, NULL]}}
    bars |= {"error_y": whiskers(share, low, high, INK), "hovertemplate": "%{y:.1f}%<extra></extra>"}
    result = (
        f"Odds ratio {text.fixed(row['odds_ratio'])} ({text.fixed(row['low'])} to {text.fixed(row['high'])}), "
        + p_label(row["log10_p"])
    )
    layout = {
        "xaxis": axis("Children", tickvals=[0, 1], ticktext=ticks),
        "yaxis": axis(f"% {plain(row['value'], 30)}", rangemode="tozero"),
        "showlegend": True,
    }
    return Chart(
        "carriers",
        f"{row['trait']} in carriers of a de novo {class_phrase(row['class'])} mutation",
        f"Mutations in {row['genes']}. Fisher's exact test, two-sided, of {row['value']} against "
        f"{row['other_value']}; {row['unknown']:,} children lack a value. Whiskers: exact 95% intervals.",
        about,
        [bars | {"showlegend": False}, key(result, "#ffffff")],
        layout,
        table,
    )
