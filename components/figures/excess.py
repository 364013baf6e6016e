"""Figures of where a cohort's excess of de novo mutations lies."""

import numpy as np
import pandas as pd

from conatlas.components import text
from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.estimates import class_keys, estimate_rows, rows_height
from conatlas.components.figures.marks import axis, legend_key, log_ticks, rule, whiskers
from conatlas.components.theme import GRID, KNOWN_GENE, MUTED, NEW_GENE, PLAIN, class_colour, class_name

GENE_GROUPS = {"known": "Known disease genes", "new": "New, significant", "other": "Other"}
GROUP_COLOURS = {"known": KNOWN_GENE, "new": NEW_GENE, "other": PLAIN}
PER_CHILD_AXIS = "(Observed − expected) per child"
CLASS_OFFSETS = {"syn": -0.22, "mis": 0.0, "lof": 0.22}  # within a decile
LOWEST_FOLD = 0.1  # an interval is not followed below this, unless an estimate lies there


def decile_folds(table: pd.DataFrame, about: About, method: str) -> Chart:
    """Observed / expected by class, in each LOEUF decile of a `by_loeuf` table."""
    shown = table.dropna(subset=["decile", "fold"]).astype({"decile": int})
    least_estimate = shown["fold"][shown["fold"] > 0].min()
    bottom = np.nanmin([max(shown["fold_low"].min(), LOWEST_FOLD), least_estimate, shown["fold_high"].min(), 1]) / 1.15
    top = max(shown["fold_high"].max(), 1) * 1.15
    data = [_decile_trace(name, rows, bottom) for name, rows in shown.groupby("class", sort=False)]
    data += class_keys(shown["class"])
    if (shown["observed"] == 0).any():
        data.append(legend_key("None observed", MUTED, "triangle-down-open"))

    deciles = shown.drop_duplicates("decile")
    ticks = [f"{row.decile}<br>≤{row.loeuf_to:.2f}" for row in deciles.itertuples()]
    layout = {
        "xaxis": axis(
            "LOEUF decile and its highest LOEUF (1 is the most constrained)",
            tickvals=deciles["decile"],
            ticktext=ticks,
            tickangle=0,
            range=[0.5, 10.5],
        ),
        "yaxis": axis("Observed / expected (log scale)", **log_ticks(bottom, top)),
        "shapes": [rule("y", 1)],
        "showlegend": True,
    }
    return Chart(
        name="burden-by-loeuf",
        title="De novo enrichment by LOEUF decile",
        method=method,
        about=about,
        data=data,
        layout=layout,
        table=table,
        wide=True,
    )


def class_excess(table: pd.DataFrame, about: About, method: str) -> Chart:
    """The excess per child in each class, from an `excess_by_class` table."""
    rows = _estimates(table).assign(label=table["class"].map(class_name))
    rows["note"] = [_per_child_note(row) for _, row in table.iterrows()]
    data, layout = _excess_rows(rows)
    layout["yaxis"]["ticktext"] = [f"{text.plain(row['label'], 20)}<br>{_counts(row)}" for _, row in rows.iterrows()]
    return Chart(
        name="excess-per-child",
        title="Excess de novo mutations per child",
        method=method,
        about=about,
        data=data,
        layout=layout,
        table=table,
    )


def gene_group_excess(table: pd.DataFrame, about: About, method: str) -> Chart:
    """The excess per child in known, new and other genes, from an `excess_by_gene_group` table."""
    shown = table[table["class"] != "prot"]  # which only adds up two others
    groups = shown["gene_group"]
    rows = _estimates(shown).assign(colour=groups.map(GROUP_COLOURS))
    rows["label"] = shown["class"].map(class_name) + " in " + groups + " genes"
    rows["note"] = [_share_note(row) for _, row in shown.iterrows()]
    rows["class"] = groups  # each gets a trace and a colour
    data, layout = _excess_rows(rows)
    between_classes = np.flatnonzero(groups == groups.iloc[0])[1:] - 0.5
    layout["shapes"] += [rule("y", at, "solid", GRID) for at in between_classes]
    for group, genes in shown.groupby("gene_group", sort=False)["genes"].first().items():
        data.append(legend_key(f"{GENE_GROUPS[group]} ({genes:,})", GROUP_COLOURS[group], "circle"))
    return Chart(
        name="excess-by-gene-group",
        title="The excess in known, new and other genes",
        method=method,
        about=about,
        data=data,
        layout=layout | {"showlegend": True},
        table=table,
        height=rows_height(len(rows) + 2),
        wide=True,
    )


def _decile_trace(name: str, rows: pd.DataFrame, bottom: float) -> Spec:
    """A fold of 0 has no place on the axis, so an open triangle on the floor stands for it."""
    fold = rows["fold"].clip(lower=bottom)
    colour = class_colour(name)
    return {
        "type": "scatter",
        "mode": "markers",
        "x": rows["decile"] + CLASS_OFFSETS[name],
        "y": fold,
        "marker": {"color": colour, "size": 9, "symbol": np.where(rows["fold"] > 0, "circle", "triangle-down-open")},
        "error_y": whiskers(fold, rows["fold_low"].clip(lower=bottom), rows["fold_high"], colour) | {"width": 0},
        "cliponaxis": False,
        "showlegend": False,
        "hoverinfo": "text",
        "hovertext": [
            f"{class_name(name)}, decile {row['decile']}: {_counts(row)}<br>"
            f"{row['fold']:.2f}-fold (95% interval {row['fold_low']:.2f} to {row['fold_high']:.2f})"
            for _, row in rows.iterrows()
        ],
    }


def _estimates(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(value=table["per_child"], low=table["per_child_low"], high=table["per_child_high"])


def _excess_rows(rows: pd.DataFrame) -> tuple[list[Spec], Spec]:
    return estimate_rows(rows, PER_CHILD_AXIS, null=0.0, bars=False)


def _counts(row: pd.Series) -> str:
    return f"{row['observed']:,} vs {text.amount(row['expected'])}"


def _signed(value: float, decimals: int) -> str:
    """With a true minus sign, and none on a zero."""
    return f"{value:z.{decimals}f}".replace("-", "−")


def _per_child_note(row: pd.Series) -> str:
    if pd.isna(row["per_child_low"]):
        return "calibration"
    value, low, high = (_signed(row[name], 3) for name in ("per_child", "per_child_low", "per_child_high"))
    return f"<b>{value}</b><br>{low} to {high}"


def _share_note(row: pd.Series) -> str:
    if not row["genes"]:
        return "no such gene"
    if pd.isna(row["share"]):
        return _counts(row)
    decimals = 1 if abs(row["share"]) < 0.05 else 0
    share, low, high = (_signed(100 * row[name], decimals) for name in ("share", "share_low", "share_high"))
    return f"{_counts(row)}; <b>{share}%</b> ({low} to {high})"
