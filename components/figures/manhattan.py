"""Genes' p-values along the genome, on an axis that leaves room around the threshold."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from conatlas.components import text
from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.marks import axis, genes_under, legend_key, line_key, rule
from conatlas.components.text import p_label, plain
from conatlas.components.theme import GRID, INK, KNOWN_GENE, MUTED, NEW_GENE, PLAIN, class_colour, class_phrase

MINUS_LOG_P = "−log<sub>10</sub> p"
HIGHEST = -text.LEAST_LOG10_P
LINEAR_UP_TO = 10  # in −log10 p. Most genes that are new lie between the thresholds and here
TENFOLD_HEIGHT = 5  # above that, of ten times the −log10 p
TICKS = (0, 2, 4, 6, 8, 10, 20, 50, 100, HIGHEST)
MOST_LABELS = 25
MOST_NEW_LABELS = 30
LOWEST_LABELLED = 3.5  # −log10 p
MOST_SVG_POINTS = 2000  # more are drawn by WebGL
TOO_NARROW_TO_NAME = ("13", "15", "18", "20", "21", "22", "Y", "MT", "?")  # chromosomes
MARKS = ["one_variant", "estimated_rate", "syn_excess"]


def height_of(minus_log10_p: pd.Series | Sequence[float]) -> np.ndarray:
    """Linear up to `LINEAR_UP_TO` and logarithmic above. It stops where p is written as a bound."""
    value = np.minimum(np.asarray(minus_log10_p, float), HIGHEST)
    decades_above = np.log10(np.maximum(value, LINEAR_UP_TO) / LINEAR_UP_TO)
    return np.minimum(value, LINEAR_UP_TO) + TENFOLD_HEIGHT * decades_above


def joint_manhattan(
    genes: pd.DataFrame, order: pd.DataFrame, *, thresholds: Sequence[float], about: About, method: str
) -> Chart:
    """Each gene's one p-value, with the significant ones coloured as known or new.

    `genes` are rows of genes.tsv. `order` has every modelled gene's chrom and rank. `thresholds` are the one of
    all genes, or that of constrained genes and then that of the others.
    """
    placed = _placed(genes.sort_values(["log10_p", "gene"]), order)
    significant = placed[placed["significant"]]
    is_known = significant["known"].to_numpy(bool, na_value=False)
    is_new = (~significant["known"]).to_numpy(bool, na_value=False)
    groups = [
        ("Known", KNOWN_GENE, significant[is_known]),
        ("New", NEW_GENE, significant[is_new]),
        ("Significant", INK, significant[~is_known & ~is_new]),
    ]
    others = placed[~placed["significant"]]
    data = [_joint_points(others, "Not significant", PLAIN, size=4)] if len(others) else []
    data += [
        _joint_points(rows, f"{name} ({len(rows):,})", colour, size=8) for name, colour, rows in groups if len(rows)
    ]

    marked = significant[significant[MARKS].any(axis=1)]
    if len(marked):
        holes = _over(marked, "Marked", "circle", size=3) | {"marker": {"color": "#ffffff", "size": 3.5}}
        data += [holes | {"showlegend": False}, legend_key("Hollow: marked", INK, "circle-open")]
        method += " Marked: it rests on one variant or an estimated rate, or has a synonymous excess."
    needs_yours = significant[significant["needs_yours"]] if "needs_yours" in significant else significant.head(0)
    if len(needs_yours):
        data.append(_over(needs_yours, f"Only with your trios ({len(needs_yours):,})", "diamond-open", size=13))

    names = ["Threshold"] if len(thresholds) == 1 else ["Constrained genes", "Other genes"]
    lines = list(zip(names, thresholds, ("dash", "dot"), strict=False))
    data += [line_key(p_label(np.log10(threshold), f"{name}, p ="), dash) for name, threshold, dash in lines]
    layout = _layout(placed, order, lowest_threshold=min(thresholds))
    layout["shapes"] += [_threshold_rule(threshold, dash) for _, threshold, dash in lines]

    new = significant[is_new]
    first = pd.concat([new, needs_yours]).drop_duplicates("gene").head(MOST_NEW_LABELS)
    first_labels = [
        label | {"leader": True, "color": NEW_GENE if is_new_gene else INK}
        for label, is_new_gene in zip(_labels(first), first.index.isin(new.index), strict=True)
    ]
    best = placed.drop(first.index).query(f"y > {LOWEST_LABELLED}").head(MOST_LABELS)
    return Chart(
        name="genes",
        title="Genes with more de novo mutations than chance predicts",
        method=method,
        about=about,
        data=data,
        layout=layout,
        table=genes[["gene", "log10_p", "threshold", "significant", "known", "driver", *MARKS]],
        height=470,
        wide=True,
        labels=[*first_labels, *_labels(best)],
    )


def class_manhattan(
    hits: pd.DataFrame, order: pd.DataFrame, name: str, *, threshold: float, about: About, test: str
) -> Chart:
    """Each gene's p-value for the class `name` alone. `hits` are that class's rows of by_gene.tsv, best first."""
    placed = _placed(hits, order)
    data = [_class_points(genes, name, estimated=estimated) for estimated, genes in placed.groupby("estimated_rate")]
    doubtful = placed[placed["significant"] & placed["syn_excess"]]
    if len(doubtful):
        data.append(_over(doubtful, "Synonymous excess too", "x-thin", size=8))
    layout = _layout(placed, order, lowest_threshold=threshold)
    layout["shapes"].append(_threshold_rule(threshold, "dash"))
    method = (
        f"{test}, upper tail. {len(hits):,} of {len(order):,} modelled genes were hit; "
        f"{hits['significant'].sum():,} pass the threshold."
    )
    columns = ["gene", "class", "observed", "expected", "log10_p", "estimated_rate", "syn_observed", "syn_expected"]
    return Chart(
        name=f"genes-{name}",
        title=f"Genes with de novo {class_phrase(name)} mutations",
        method=method,
        about=about,
        data=[*data, threshold_key(threshold)],
        layout=layout,
        table=hits[columns],
        labels=_labels(placed.query(f"y > {LOWEST_LABELLED}").head(MOST_LABELS)),
    )


def threshold_key(threshold: float) -> Spec:
    """The legend's entry for the one threshold of a class's tests."""
    return line_key(p_label(np.log10(threshold), "Threshold, p ="))


def gene_points(genes: pd.DataFrame, name: str, marker: Spec, *, details: Sequence[str] = (), hover: str = "") -> Spec:
    """Genes at their `x` and `y`, which open their pages when clicked.

    Hovering shows p, and then `hover`, in which the columns `details` are customdata[1] and onward.
    """
    written_p = [plain(text.p_statement(log10_p)) for log10_p in genes["log10_p"].tolist()]
    return {
        "type": "scattergl" if len(genes) > MOST_SVG_POINTS else "scatter",
        "mode": "markers",
        "name": name,
        "x": genes["x"],
        "y": genes["y"],
        "marker": marker,
        "text": [plain(gene) for gene in genes["gene"].tolist()],
        "meta": genes_under("text"),
        "customdata": genes.assign(p=written_p)[["p", *details]],
        "hovertemplate": f"<b>%{{text}}</b><br>%{{customdata[0]}}{hover}<extra></extra>",
    }


def _placed(genes: pd.DataFrame, order: pd.DataFrame) -> pd.DataFrame:
    return genes.assign(x=genes["gene"].map(order["rank"]), y=height_of(-genes["log10_p"]))


def _joint_points(genes: pd.DataFrame, name: str, colour: str, *, size: int) -> Spec:
    marker = {"color": colour, "size": size, "opacity": 0.85, "line": {"width": 0}}
    points = gene_points(genes, name, marker, details=["driver"], hover="<br>%{customdata[1]}")
    points["meta"]["uncovered"] = bool(genes["significant"].all())  # no label is put over these
    return points


def _class_points(genes: pd.DataFrame, name: str, *, estimated: bool) -> Spec:
    marker = {
        "color": class_colour(name),
        "symbol": "diamond-open" if estimated else "circle",
        "opacity": 0.85,
        "size": np.where(genes["significant"], 8, 5),
        "line": {"width": 1 if estimated else 0},
    }
    hover = (
        "<br>%{customdata[1]} observed, %{customdata[2]:.3g} expected"
        "<br>Synonymous: %{customdata[3]} observed, %{customdata[4]:.3g} expected"
    )
    details = ["observed", "expected", "syn_observed", "syn_expected"]
    short = genes.round({"expected": 7, "syn_expected": 7})  # keeps the message small
    return gene_points(short, "Estimated rate" if estimated else "Gene", marker, details=details, hover=hover)


def _over(genes: pd.DataFrame, name: str, symbol: str, *, size: int) -> Spec:
    """A mark on points that another trace draws."""
    marker = {"symbol": symbol, "size": size, "color": INK, "line": {"color": INK, "width": 1.3}}
    return legend_key(name, INK) | {"x": genes["x"], "y": genes["y"], "hoverinfo": "skip", "marker": marker}


def _layout(placed: pd.DataFrame, order: pd.DataFrame, *, lowest_threshold: float) -> Spec:
    chromosomes = order.groupby("chrom")["rank"].agg(["min", "max"]).sort_values("min")
    named = chromosomes[~chromosomes.index.isin(TOO_NARROW_TO_NAME)]
    top = 1.1 * max(placed["y"].max(), *height_of([-np.log10(lowest_threshold)]))
    is_compressed = placed["y"].max() > LINEAR_UP_TO
    return {
        "xaxis": axis(
            "Genes in order along the chromosomes",
            tickvals=named.mean(axis=1),
            ticktext=named.index,
            range=[-0.01 * len(order), 1.01 * len(order)],
            tickangle=0,
            tickfont={"size": 11},
            ticks="",
        ),
        "yaxis": axis(
            f"{MINUS_LOG_P} (log scale above {LINEAR_UP_TO})" if is_compressed else MINUS_LOG_P,
            tickvals=height_of(TICKS),
            ticktext=[f"≥{tick}" if tick == HIGHEST else str(tick) for tick in TICKS],
            range=[0, top],
            showgrid=False,
        ),
        "shapes": [_stripe(first, last) for first, last in chromosomes.to_numpy()[1::2]],
        "showlegend": True,
    }


def _threshold_rule(threshold: float, dash: str) -> Spec:
    (height,) = height_of([-np.log10(threshold)])
    return rule("y", height, dash, MUTED)


def _stripe(first: int, last: int) -> Spec:
    extent = {"x0": first, "x1": last, "yref": "paper", "y0": 0, "y1": 1}
    return {"type": "rect", **extent, "layer": "below", "fillcolor": GRID, "opacity": 0.6, "line": {"width": 0}}


def _labels(genes: pd.DataFrame) -> list[Spec]:
    return [{"x": row.x, "y": row.y, "text": plain(row.gene, 20)} for row in genes.itertuples()]
