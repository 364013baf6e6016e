"""Figures of Z scores: of all genes, of one gene, and of the genes that were hit."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.components import text
from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.estimates import estimate_rows, rows_height
from conatlas.components.figures.marks import axis, genes_under, legend_key, line_key, log_ticks, rule
from conatlas.components.text import p_label, plain
from conatlas.components.theme import CLASS_NAMES, HIGHLIGHT, INK, NULL, class_colour, class_name, class_phrase

# What a release can be viewed by, in the order of the page's controls.
CLASS_LABELS = {kind: CLASS_NAMES[kind] for kind in ("mis", "syn", "lof")}
SCORE_LABELS = {f"{kind}_z": f"{label} Z" for kind, label in CLASS_LABELS.items()}
SCORE_LABELS |= {"pli": "pLI", "oe_lof_upper": "LOEUF"}
NULL_LABELS = {"matched": "Genes of like expected count", "all": "All other genes"}

CONSTRAINED_Z = 3.09
LOWEST_Z, HIGHEST_Z = Z_RANGE = (-6.0, 10.0)
BIN_WIDTH = 0.25
END_BINS = "The end bins hold all values beyond them."
HITS_FOR_NARROW_BINS = 500
# A logarithmic axis has no 0, so a count of none is drawn here.
NONE_OBSERVED = 0.5
LEAST_EXPECTED = 0.1


class Overlay(NamedTuple):
    """A gene set to draw over the histogram of Z, with the null that it was tested against."""

    title: str
    members: np.ndarray  # whether each gene is in the set
    null_title: str
    weights: np.ndarray  # of each gene in the null
    test: str  # its result, in words


def _edges(bin_width: float) -> np.ndarray:
    return np.arange(LOWEST_Z, HIGHEST_Z + bin_width / 2, bin_width)


def _bins(edges: np.ndarray) -> pd.DataFrame:
    inner = edges[1:-1]
    return pd.DataFrame({"z_from": np.r_[-np.inf, inner], "z_below": np.r_[inner, np.inf]})


def _counts(z: np.ndarray, edges: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    counts, _ = np.histogram(np.clip(z, LOWEST_Z, HIGHEST_Z), edges, weights=weights)
    return counts


def _percentages(z: np.ndarray, edges: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    counts = _counts(z, edges, weights)
    return 100 * counts / (counts.sum() or 1)


def _outline(edges: np.ndarray, heights: pd.Series, name: str, colour: str) -> Spec:
    return {
        "type": "scatter",
        "mode": "lines",
        "name": name,
        "line": {"color": colour, "width": 2.5, "shape": "hv"},
        "x": edges,
        "y": np.r_[heights.to_numpy(), heights.iloc[-1]],
        "hoverinfo": "skip",
    }


def z_distribution(z: pd.Series, kind: str, about: About, overlay: Overlay | None = None) -> Chart:
    """A histogram of all scored genes, perhaps with outlines of a gene set and its null.

    Selecting bars reports their ends.
    """
    scores = z.to_numpy()
    edges = _edges(BIN_WIDTH)
    table = _bins(edges).assign(genes=_counts(scores, edges))
    bars = {
        "type": "bar",
        "x": edges[:-1] + BIN_WIDTH / 2,
        "y": _percentages(scores, edges),
        "name": f"All {len(scores):,} genes",
        # The bars fade under an overlay, since its outlines are what is tested.
        "marker": {"color": class_colour(kind), "opacity": 0.3 if overlay else 0.75},
        "customdata": table,
        "hovertemplate": "Z near %{x:.2f}: %{customdata[2]:,} genes<extra></extra>",
    }
    data = [bars, line_key(f"Z > {CONSTRAINED_Z}: {(scores > CONSTRAINED_Z).sum():,} genes", colour=INK)]
    method = END_BINS
    if overlay:
        in_set = scores[overlay.members]
        table = table.assign(
            genes_in_set=_counts(in_set, edges),
            percent_in_set=_percentages(in_set, edges),
            percent_null=_percentages(scores, edges, overlay.weights),
        )
        label = f"{plain(overlay.title, 40)}: {len(in_set):,} genes"
        data.append(_outline(edges, table["percent_null"], overlay.null_title, INK))
        data.append(_outline(edges, table["percent_in_set"], label, HIGHLIGHT))
        method = f"{overlay.test} {END_BINS}"
    layout = {
        "xaxis": axis(f"{class_name(kind)} Z (higher is more constrained)", range=Z_RANGE),
        "yaxis": axis("% of genes", rangemode="tozero"),
        "shapes": [rule("x", CONSTRAINED_Z, colour=INK)],
        "bargap": 0.05,
        "dragmode": "select",
        "selectdirection": "h",
    }
    title = f"{class_name(kind)} Z scores"
    return Chart(name=f"z-{kind}", title=title, method=method, about=about, data=data, layout=layout, table=table)


def count_axis(title: str, top: float) -> Spec:
    """A logarithmic axis of whole numbers, with a tick for none at its foot."""
    ticks = log_ticks(0.4, top)
    labels = {NONE_OBSERVED: "0"}
    for value, label in zip(ticks["tickvals"], ticks["ticktext"], strict=True):
        if value >= 1:
            labels[value] = label
    ticks |= {"tickvals": list(labels), "ticktext": list(labels.values())}
    return axis(f"{title} (log scale)", **ticks)


def observed_against_expected(genes: pd.DataFrame, kind: str, about: About, overlay: Overlay | None = None) -> Chart:
    """A point for each scored gene, with the constrained ones and any overlaid set in colour.

    Selecting points reports their genes.
    """
    table = genes[["gene", f"exp_{kind}", f"obs_{kind}", f"{kind}_z"]]
    expected = table[f"exp_{kind}"].clip(lower=LEAST_EXPECTED)
    observed = table[f"obs_{kind}"].astype(float).clip(lower=NONE_OBSERVED)
    is_constrained = (table[f"{kind}_z"] > CONSTRAINED_Z).to_numpy()
    in_set = overlay.members if overlay else np.zeros(len(table), bool)

    def points(label: str, colour: str, rows: np.ndarray) -> Spec:
        return {
            "type": "scattergl",
            "mode": "markers",
            "name": label,
            "x": expected[rows],
            "y": observed[rows],
            "marker": {"color": colour, "size": 4, "opacity": 0.75},
            "customdata": table["gene"][rows],
            "meta": genes_under("customdata"),
            "text": table[f"obs_{kind}"][rows].to_numpy(dtype=int),
            "hovertemplate": "<b>%{customdata}</b><br>%{text} observed, %{x:.1f} expected<extra></extra>",
        }

    layers = [
        ("Other genes", NULL, ~is_constrained & ~in_set),
        (f"Z > {CONSTRAINED_Z}", class_colour(kind), is_constrained & ~in_set),
    ]
    if overlay:
        layers.append((plain(overlay.title, 40), HIGHLIGHT, in_set))
    top = 1.4 * max(expected.max(), observed.max())
    layout = {
        "xaxis": axis("Expected rare variants (log scale)", **log_ticks(expected.min() / 1.3, top)),
        "yaxis": count_axis("Observed", top),
        "shapes": [{"type": "line", "x0": 1, "y0": 1, "x1": top, "y1": top, "line": {"color": INK, "width": 1}}],
        "legend": {"itemsizing": "constant"},
        "dragmode": "select",
    }
    return Chart(
        name=f"observed-expected-{kind}",
        title=f"{class_name(kind)} variants, observed against expected",
        method=f"{len(table):,} genes. On the line, as many variants were observed as expected.",
        about=about,
        data=[points(label, colour, rows) for label, colour, rows in layers if rows.any()],
        layout=layout,
        table=table.assign(in_set=in_set),
    )


def gene_ratios(table: pd.DataFrame, gene: str, about: About, *, computed: bool) -> Chart:
    """Bars of a gene's obs/exp, from rows of class, observed, expected, oe, oe_lower, oe_upper and z.

    `computed` says that the intervals are this program's, and not the release's.
    """
    rows = table.assign(
        label=table["class"].map(class_name),
        value=table["oe"],
        low=table["oe_lower"].clip(upper=table["oe"]),
        high=table["oe_upper"].clip(lower=table["oe"]),
    )
    rows["note"] = [
        f"{text.count(row.observed)} vs {text.amount(row.expected)}; Z = {text.fixed(row.z)}"
        for row in table.itertuples()
    ]
    data, layout = estimate_rows(rows, "Observed / expected rare variants", bars=True, level=90)
    intervals = "90% intervals, computed by Constraint Atlas with" if computed else "90% intervals by"
    return Chart(
        name=f"constraint-{gene}",
        title=f"Constraint of {gene}",
        method=f"Whiskers: {intervals} gnomAD's method, which stops at 2. Right: variants observed vs expected.",
        about=about,
        data=data,
        layout=layout,
        table=table,
        height=220,
        wide=True,
    )


def hit_genes(
    hit: np.ndarray, null: np.ndarray, weights: np.ndarray, log10_p: float, name: str, about: About, method: str
) -> Chart:
    """A histogram of the missense Z of the genes `hit` by the class `name`, under an outline of the weighted `null`."""
    edges = _edges(0.5 if len(hit) > HITS_FOR_NARROW_BINS else 1.0)
    table = _bins(edges).assign(percent_hit=_percentages(hit, edges), percent_null=_percentages(null, edges, weights))
    bars = {
        "type": "bar",
        "x": (edges[:-1] + edges[1:]) / 2,
        "y": table["percent_hit"],
        "name": f"Hit (n = {len(hit):,}): mean {hit.mean():.2f}; {p_label(log10_p)}",
        "marker": {"color": class_colour(name), "opacity": 0.8},
        "hovertemplate": "%{y:.1f}%<extra></extra>",
    }
    layout = {
        "xaxis": axis("Missense Z of the gene (higher is more constrained)", range=Z_RANGE),
        "yaxis": axis("% of all", rangemode="tozero"),
        "bargap": 0.05,
    }
    return Chart(
        name=f"z-of-hit-genes-{name}",
        title=f"Constraint of genes with de novo {class_phrase(name)} mutations",
        method=f"{method} {END_BINS}",
        about=about,
        data=[bars, _outline(edges, table["percent_null"], f"Null: mean {weights @ null:.2f}", INK)],
        layout=layout,
        table=table,
    )


def cohort_means(table: pd.DataFrame, name: str, about: About, method: str) -> Chart:
    """For each cohort, the mean missense Z of the genes hit by the class `name`, beside its mean under the null."""
    rows = table.assign(label=table["cohort"], value=table["mean_z"], low=table["mean_low"], high=table["mean_high"])
    rows["note"] = [f"n = {row.n:,}; {p_label(row.log10_p)}" for row in table.itertuples()]
    data, layout = estimate_rows(
        rows, "Mean missense Z of the genes hit", null=None, also=table["null_mean"], bars=False
    )
    null_means = legend_key("Mean under the null", INK, "line-ns-open")
    null_means.update(x=table["null_mean"], y=np.arange(len(table)), hoverinfo="x")
    null_means["marker"] |= {"size": 16, "line": {"width": 2}}
    data += [legend_key("Mean, with 95% interval", class_colour(name), "circle"), null_means]
    layout["showlegend"] = True
    return Chart(
        name=f"z-by-cohort-{name}",
        title=f"Constraint of genes with de novo {class_phrase(name)} mutations, by cohort",
        method=method,
        about=about,
        data=data,
        layout=layout,
        table=table,
        height=rows_height(len(rows), rows["label"]),
        wide=True,
    )
