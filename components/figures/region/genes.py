"""A region's genes, and the codons of one."""

import numpy as np
import pandas as pd

from conatlas.components.blocks import Spec
from conatlas.components.figures.region.figure import MOST_WRITTEN, RegionFigure, named_axis, pale
from conatlas.components.text import plain
from conatlas.components.theme import GRID, INK, MATCHED

LANES = 4  # of genes with names
LANE_PIXELS = 30
CHARACTER_WIDTH = 0.0095  # as a fraction of the plot's width on a slide
CODONS_BETWEEN_NUMBERS = 5  # in a wider view
GENE_LABELS = {"+": "{} →", "-": "← {}", ".": "{}"}  # by strand


def add_genes(figure: RegionFigure, genes: pd.DataFrame, *, lanes_named: int = LANES) -> int:
    """Rows of symbol, transcript, strand, start, end and link; and of exons and cds, if those are to be drawn.

    A click on a gene sends its link. Returns how many genes found room for their names.
    """
    left, right = figure.x([figure.start, figure.end])
    starts = figure.x(genes["start"])
    ends = _visible_ends(figure, starts, figure.x(genes["end"]))
    names = [GENE_LABELS[gene.strand].format(plain(gene.symbol, 24)) for gene in genes.itertuples()]
    lanes, middles = _gene_lanes(names, starts, ends, left=left, right=right, lanes_named=lanes_named)
    has_parts = "exons" in genes
    traces = [_strokes(starts, ends, lanes, thickness=1.2 if has_parts else 6)]
    if has_parts and len(genes):
        traces.append(_gene_parts(figure, genes["exons"], lanes, thickness=6))
        traces.append(_gene_parts(figure, genes["cds"], lanes, thickness=12))
    is_named = lanes < lanes_named
    if not has_parts and not is_named.all():  # else the last row would have gaps where the genes are named
        traces.append(_strokes(starts[is_named], ends[is_named], np.full(is_named.sum(), lanes_named), thickness=6))
    labels = {
        "type": "scatter",
        "mode": "text",
        "x": middles,
        "y": np.where(is_named, lanes - 0.48, lanes),
        "text": np.where(is_named, np.array(names, object), ""),
        "textfont": {"size": 12, "style": "italic"},
        "customdata": genes["link"].tolist(),
        "hoverinfo": "text",
        "hovertext": [f"{plain(gene.symbol)}<br>{plain(gene.transcript)}" for gene in genes.itertuples()],
    }
    rows = int(lanes.max(initial=0)) + 1
    figure.add_track([*traces, labels], pixels=LANE_PIXELS * rows + 4, y_axis=named_axis("Genes", rows - 0.7, -0.8))
    return int(is_named.sum())


def _visible_ends(figure: RegionFigure, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """So that a gene or an exon stays visible when it is narrower than a pixel."""
    left, right = figure.x([figure.start, figure.end])
    return np.maximum(ends, starts + (right - left) / 1000)


def _gene_parts(figure: RegionFigure, parts: pd.Series, lanes: np.ndarray, thickness: int) -> Spec:
    """Each gene's `parts` are starts and ends in turn."""
    starts, ends = figure.x(np.concatenate(parts.tolist())).reshape(-1, 2).T
    part_lanes = np.repeat(lanes, parts.map(len) // 2)
    in_view = starts < ends
    ends = _visible_ends(figure, starts, ends)
    return _strokes(starts[in_view], ends[in_view], part_lanes[in_view], thickness)


def _gene_lanes(
    names: list[str], starts: np.ndarray, ends: np.ndarray, *, left: float, right: float, lanes_named: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's lane, and where its name is centred.

    A gene takes the first lane with room for it and its name. Those that find none lie unnamed in one more lane.
    """
    lanes = np.full(len(names), lanes_named)
    middles = (starts + ends) / 2
    free_from = [-np.inf] * lanes_named
    for gene, name in enumerate(names):
        half_name = CHARACTER_WIDTH * (right - left) * (len(name) + 1) / 2
        middle = min(max(middles[gene], left + half_name), right - half_name)
        for lane in range(lanes_named):
            if free_from[lane] < min(starts[gene], middle - half_name):
                lanes[gene] = lane
                middles[gene] = middle
                free_from[lane] = max(ends[gene], middle + half_name)
                break
    return lanes, middles


def _strokes(starts: np.ndarray, ends: np.ndarray, lanes: np.ndarray, thickness: float) -> Spec:
    """Many level lines as one trace, which NaN breaks between them."""
    gaps = np.full(len(starts), np.nan)
    return {
        "type": "scatter",
        "mode": "lines",
        "line": {"color": INK, "width": thickness},
        "hoverinfo": "skip",
        "x": np.column_stack([starts, ends, gaps]).ravel(),
        "y": np.column_stack([lanes, lanes, gaps]).ravel(),
    }


def add_codons(figure: RegionFigure, gene: str, codons: pd.Series) -> None:
    """Each base's codon in one gene, or 0 where it has none. Every other codon is shaded."""
    coding = codons.reset_index(drop=True)[codons.to_numpy() > 0]
    bars = {
        "type": "bar",
        "x": coding.index,
        "y": [1] * len(coding),
        "width": 1,
        "marker": {"color": np.where(coding % 2, GRID, pale(MATCHED)), "line": {"width": 0}},
        "hoverinfo": "text",
        "hovertext": [f"{plain(gene)}, codon {codon:,}" for codon in coding],
    }
    middles = coding.index.to_series().groupby(coding).mean()
    if len(codons) > MOST_WRITTEN:
        middles = middles[middles.index % CODONS_BETWEEN_NUMBERS == 0]
    numbers = {
        "type": "scatter",
        "mode": "text",
        "x": middles,
        "y": [0.5] * len(middles),
        "text": middles.index.astype(str),
        "textfont": {"size": 11},
        "hoverinfo": "skip",
    }
    figure.add_track([bars, numbers], pixels=22, y_axis=named_axis(f"{plain(gene, 24)} codon", 0, 1))
    figure.tables.append(codons.astype("Int64").mask(codons == 0).to_frame(f"{gene}_codon"))
