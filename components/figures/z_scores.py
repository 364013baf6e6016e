"""Figures of Z scores: of all genes, and of the genes that were hit."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.components import text
from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.estimates import estimate_rows, rows_height
from conatlas.components.figures.marks import axis, key, line_key, log_ticks, rule
from conatlas.components.text import p_label, plain
from conatlas.components.theme import HIGHLIGHT, INK, NULL, class_colour, class_name, class_phrase

CONSTRAINED_Z = 3.09
Z_RANGE = (-6.0, 10.0)
ENDS = "The end bins hold all values beyond them."


def z_edges(step: float) -> np.ndarray:
    return np.arange(Z_RANGE[0], Z_RANGE[1] + step / 2, step)


def _percent(z: np.ndarray, edges: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    counts = np.histogram(np.clip(z, *Z_RANGE), edges, weights=weights)[0]
    return 100 * counts / (counts.sum() or 1)


def _outline(edges: np.ndarray, heights: np.ndarray, name: str, colour: str) -> Spec:
    line = {"color": colour, "width": 2.5, "shape": "hv"}
    points = {"x": edges, "y": np.r_[heights, heights[-1]], "hoverinfo": "skip"}
    return {"type": "scatter", "mode": "lines", "name": name, "line": line} | points


def _bins(edges: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"z_from": np.r_[-np.inf, edges[1:-1]], "z_below": np.r_[edges[1:-1], np.inf]})


class Overlay(NamedTuple):
    title: str
    members: np.ndarray  # whether each gene is in the set
    null_title: str
    weights: np.ndarray  # of each gene among those that the set is tested against
    test: str


def z_distribution(z: pd.Series, name: str, about: About, overlay: Overlay | None = None) -> Chart:
    """All scored genes, and perhaps outlines of a gene set and of its null. Selecting bars reports their ends."""
    edges = z_edges(0.25)
    table = _bins(edges).assign(genes=np.histogram(z.clip(*Z_RANGE), edges)[0])
    data: list[Spec] = [
        {"type": "bar", "x": edges[:-1] + 0.125, "y": _percent(z.to_numpy(), edges), "name": f"All {len(z):,} genes"}
        | {"marker": {"color": class_colour(name), "opacity": 0.75}, "customdata": table}
        | {"hovertemplate": "Z near %{x:.2f}: %{customdata[2]:,} genes<extra></extra>"},
        line_key(f"Z > {CONSTRAINED_Z}: {(z > CONSTRAINED_Z).sum():,} genes", colour=INK),
    ]
    method = ENDS
    if overlay:
        chosen = z.to_numpy()[overlay.members]
        table = table.assign(
            genes_in_set=np.histogram(chosen.clip(*Z_RANGE), edges)[0],
            percent_in_set=_percent(chosen, edges),
            percent_null=_percent(z.to_numpy(), edges, overlay.weights),
        )
        label = f"{plain(overlay.title, 40)}: {len(chosen):,} genes"
        data[0]["marker"]["opacity"] = 0.3  # the outlines are what is tested
        data.append(_outline(edges, table["percent_null"].to_numpy(), overlay.null_title, INK))
        data.append(_outline(edges, table["percent_in_set"].to_numpy(), label, HIGHLIGHT))
        method = f"{overlay.test} {ENDS}"
    layout = {
        "xaxis": axis(f"{class_name(name)} Z (higher is more constrained)", range=Z_RANGE),
        "yaxis": axis("% of genes", rangemode="tozero"),
        "shapes": [rule("x", CONSTRAINED_Z, colour=INK)],
        "bargap": 0.05,
        "dragmode": "select",
        "selectdirection": "h",
    }
    return Chart(f"z-{name}", f"{class_name(name)} Z scores", method, about, data, layout, table)


def count_axis(title: str, top: float) -> Spec:
    """Logarithmic, with 0.5 standing for none."""
    ticks = log_ticks(0.4, top)
    whole = [(value, label) for value, label in zip(ticks["tickvals"], ticks["ticktext"], strict=True) if value >= 1]
    ticks["tickvals"], ticks["ticktext"] = zip((0.5, "0"), *whole, strict=True)
    return axis(f"{title} (log scale)", **ticks)


def observed_against_expected(genes: pd.DataFrame, name: str, about: About, in_set: np.ndarray, title: str) -> Chart:
    """Scored genes. Selecting points reports their names."""
    table = genes[["gene", f"exp_{name}", f"obs_{name}", f"{name}_z"]]
    # A logarithmic axis has no 0, so none is drawn at the foot of the axis.
    x, y = table[f"exp_{name}"].clip(lower=0.1), table[f"obs_{name}"].astype(float).clip(lower=0.5)
    constrained = (table[f"{name}_z"] > CONSTRAINED_Z).to_numpy()
    layers = [
        ("Other genes", NULL, ~constrained & ~in_set),
        (f"Z > {CONSTRAINED_Z}", class_colour(name), constrained & ~in_set),
        (plain(title, 40), HIGHLIGHT, in_set),
    ]
    data: list[Spec] = [
        {"type": "scattergl", "mode": "markers", "name": label, "x": x[where], "y": y[where]}
        | {"marker": {"color": colour, "size": 4, "opacity": 0.75}, "customdata": table["gene"][where]}
        | {"text": table[f"obs_{name}"][where].to_numpy(dtype=int)}
        | {"hovertemplate": "<b>%{customdata}</b><br>%{text} observed, %{x:.1f} expected<extra></extra>"}
        for label, colour, where in layers
        if where.any()
    ]
    top = 1.4 * max(x.max(), y.max())
    diagonal = {"type": "line", "x0": 1, "y0": 1, "x1": top, "y1": top, "line": {"color": INK, "width": 1}}
    layout = {
        "xaxis": axis("Expected rare variants (log scale)", **log_ticks(max(x.min(), 0.1) / 1.3, top)),
        "yaxis": count_axis("Observed", top),
        "shapes": [diagonal],
        "legend": {"itemsizing": "constant"},
        "dragmode": "select",
    }
    method = f"{len(table):,} genes. On the line, as many variants were observed as expected."
    title = f"{class_name(name)} variants, observed against expected"
    return Chart(f"observed-expected-{name}", title, method, about, data, layout, table.assign(in_set=in_set))


def gene_ratios(table: pd.DataFrame, gene: str, about: About, *, computed: bool) -> Chart:
    """A gene's rows of class, observed, expected, oe, oe_lower, oe_upper and z. `computed`: the intervals are ours."""
    rows = table.assign(label=table["class"].map(class_name), value=table["oe"])
    rows = rows.assign(low=table["oe_lower"].clip(upper=table["oe"]), high=table["oe_upper"].clip(lower=table["oe"]))
    rows["note"] = [
        f"{text.count(row.observed)} vs {text.amount(row.expected)}; Z = {text.fixed(row.z)}"
        for row in table.itertuples()
    ]
    data, layout = estimate_rows(rows, "Observed / expected rare variants", bars=True, level=90)
    intervals = "90% intervals, computed by Constraint Atlas with" if computed else "90% intervals by"
    method = f"Whiskers: {intervals} gnomAD's method, which stops at 2. Right: variants observed vs expected."
    return Chart(f"constraint-{gene}", f"Constraint of {gene}", method, about, data, layout, table, 220, wide=True)


def hit_genes(
    hit: np.ndarray, null: np.ndarray, weights: np.ndarray, log10_p: float, name: str, about: About, method: str
) -> Chart:
    edges = z_edges(0.5 if len(hit) > 500 else 1.0)
    table = _bins(edges).assign(percent_hit=_percent(hit, edges), percent_null=_percent(null, edges, weights))
    data = [
        {"type": "bar", "x": (edges[:-1] + edges[1:]) / 2, "y": table["percent_hit"]}
        | {"name": f"Hit (n = {len(hit):,}): mean {hit.mean():.2f}; {p_label(log10_p)}"}
        | {"marker": {"color": class_colour(name), "opacity": 0.8}, "hovertemplate": "%{y:.1f}%<extra></extra>"},
        _outline(edges, table["percent_null"].to_numpy(), f"Null: mean {weights @ null:.2f}", INK),
    ]
    layout = {
        "xaxis": axis("Missense Z of the gene (higher is more constrained)", range=Z_RANGE),
        "yaxis": axis("% of all", rangemode="tozero"),
        "bargap": 0.05,
    }
    title = f"Constraint of genes with de novo {class_phrase(name)} mutations"
    return Chart(f"z-of-hit-genes-{name}", title, f"{method} {ENDS}", about, data, layout, table)


def cohort_means(table: pd.DataFrame, name: str, about: About, method: str) -> Chart:
    rows = table.assign(label=table["cohort"], value=table["mean_z"], low=table["mean_low"], high=table["mean_high"])
    rows["note"] = [f"n = {row.n:,}; {p_label(row.log10_p)}" for row in table.itertuples()]
    data, layout = estimate_rows(rows, "Mean missense Z of the genes hit", None, also=table["null_mean"], bars=False)
    null = key("Mean under the null", INK, "line-ns-open")
    null.update(x=table["null_mean"], y=np.arange(len(table)))
    null["marker"] |= {"size": 16, "line": {"width": 2}}
    data += [key("Mean, with 95% interval", class_colour(name), "circle"), null | {"hoverinfo": "x"}]
    title = f"Constraint of genes with de novo {class_phrase(name)} mutations, by cohort"
    layout["showlegend"] = True
    return Chart(
        f"z-by-cohort-{name}",
        title,
        method,
        about,
        data,
        layout,
        table,
        rows_height(len(rows), rows["label"]),
        wide=True,
    )
