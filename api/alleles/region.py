"""Browsing a region: its genes, variants, scores, states and species."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from conatlas.api.alleles.captions import about
from conatlas.api.alleles.variants import ShownVariants, file_variants, two_states
from conatlas.api.figures import Figures
from conatlas.api.inputs import TableLike, as_stream
from conatlas.api.store import StoreLike, ready_store
from conatlas.components.blocks import Block, Chart, Note
from conatlas.components.figures.region import RegionFigure
from conatlas.components.links import gene_link
from conatlas.components.theme import SERIES
from conatlas.data.alleles import BASES, STATE_COLUMNS
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.region import MOST_BINS, Interval, Tracks, tracks
from conatlas.pipeline.conshmm.alleles.search import Variant, covered_region, search
from conatlas.pipeline.conshmm.alleles.tables import (
    MAKE_ONE,
    coverage_text,
    human_first,
    locus,
    model_for,
    table_or_segmentation,
)
from conatlas.pipeline.conshmm.states.stored_models import ModelView
from conatlas.pipeline.core.assemblies import is_human, on_assembly
from conatlas.pipeline.genome.genes.models import ADD_MODELS, gene_models, genes_in
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.variants.reading import open_variants
from conatlas.pipeline.scores.lookup import by_allele, mean_scores

WIDEST_WITH_EXONS = 3_000_000  # bases
SURROUNDINGS_REACH = 100_000  # bases on each side
LEAST_WIDENING = 4  # the surroundings are drawn only if they are this much wider than the view
MOST_GENE_LINKS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Region:
    """The result of `region`.

    Attributes
    ----------
    locus : str
        The interval that is shown, counting from 1.
    table : DataFrame
        A row for each bin, as the Region page exports it: chrom, first and last (from 1), each stored score's
        mean, the bases in each state, and the bases at which each species aligns and matches. At 300 bases or
        fewer a bin is one base, and A, C, G and T hold its state under each allele.
    figures : Figures
        "region"; "two-states" for a variant that has states; and "surroundings" for a narrow view.
    """

    locus: str
    table: pd.DataFrame
    figures: Figures

    def __repr__(self) -> str:
        return f"Region({self.locus}, {len(self.table)} bins)"


def region(
    where: str = "",
    *,
    table: str = "",
    variants: TableLike | None = None,
    assembly: str = "",
    store: StoreLike = None,
) -> Region:
    """A region's genes, scores, conservation states and species, as on the Region page.

    Parameters
    ----------
    where : str
        A gene or transcript, a chromosome, an interval ("chr16:290,000-300,000") or a variant
        ("chr16:287,500 T>G"). Positions count from 1. Default: a close-up of a well-conserved place.
    table : str
        The name of a stored allele table or segmentation. Default: the largest allele table, a human one first.
    variants : path or DataFrame, optional
        Variants to mark in the figure: a VCF, or a table of chrom, pos (from 1), ref and alt.
    assembly : str
        Their assembly. Default: as a VCF's header names it, else the table's if the reference bases match.
    store : Store or path, optional
        Default: CONATLAS_STORE, else your data directory.

    Returns
    -------
    Region
        With `locus`, `table` and `figures`.
    """
    opened = ready_store(store)
    dataset = table_or_segmentation(opened, table) if table else _default_table(opened)
    browser = Browser(opened, dataset, model_for(opened, dataset))
    view, variant = search(opened, dataset, where)
    shown = None
    if variants is not None:
        with as_stream(variants) as (file, stream):
            shown = file_variants(opened, dataset, open_variants(stream, file), assembly)
    chart = browser.chart(view, variant, shown)

    def blocks() -> Iterator[Block]:
        yield chart
        if variant and dataset.manifest.kind == "alleles":
            yield from two_states(dataset, browser.model, variant)
        yield from browser.surroundings(view)

    return Region(locus(*view), chart.table.reset_index(drop=True), Figures(blocks))


def _default_table(store: Store) -> Dataset:
    tables = human_first(store.datasets("alleles"))
    if not tables:
        raise InputError(f"The store has no allele table. {MAKE_ONE}")
    return tables[0]


@dataclass(frozen=True, eq=False)
class Browser:
    """Draws views of an allele table or a segmentation, with the store's genes and scores of its assembly."""

    store: Store
    dataset: Dataset
    model: ModelView

    @property
    def _assembly(self) -> str:
        return self.dataset.manifest.assembly or ""

    def chart(self, view: Interval, variant: Variant | None, shown: ShownVariants | None) -> Chart:
        """Every track. `variant` is pointed out with a box, and those `shown` get a track."""
        binned = tracks(self.dataset, view, len(self.model.states))
        figure = self._empty_figure(view, binned)
        footnotes = self._add_genes(figure, view)
        if shown:
            table = shown.table
            in_view = (table["chrom"] == view.chrom) & table["start"].between(view.start, view.end - 1)
            figure.add_variants(table[in_view])
        footnotes += self._add_scores(figure)
        footnotes += _add_states(figure, binned)
        footnotes += _add_allele_states(figure, binned)
        footnotes += self._add_species(figure, binned)
        return figure.chart(
            name="region",
            title=f"{locus(*view)}, {self.dataset.manifest.assembly}",
            method=" ".join(footnotes),
            about=about(self.dataset, self.model, shown.source if shown else ""),
            marked=(variant.start, variant.start + 1) if variant else None,
        )

    def surroundings(self, view: Interval) -> Iterator[Chart]:
        """The genes and states around a narrow view. A wide one gets no such chart."""
        wide = covered_region(self.dataset, view)
        if wide.length > 3 * SURROUNDINGS_REACH:
            middle = (view.start + view.end) // 2
            start = max(wide.start, middle - SURROUNDINGS_REACH)
            end = min(wide.end, middle + SURROUNDINGS_REACH)
            wide = Interval(wide.chrom, start, end)
        if wide.length <= LEAST_WIDENING * view.length:
            return
        binned = tracks(self.dataset, wide, len(self.model.states), with_species=False)
        figure = self._empty_figure(wide, binned)
        footnotes = self._add_genes(figure, wide)
        footnotes += _add_states(figure, binned)
        footnotes.append("The orange box is the view above.")
        yield figure.chart(
            name="surroundings",
            title=f"Around it: {locus(*wide)}",
            method=" ".join(footnotes),
            about=about(self.dataset, self.model),
            marked=(view.start, view.end),
        )

    def notes(self, view: Interval) -> Iterator[Note]:
        """What the page says below its charts: links to the genes' constraint, and how to move about."""
        genes = self._genes_to_link(view)
        if genes:
            yield Note("Constraint of", links=[(gene, gene_link(gene)) for gene in genes])
        hints = ["Drag across a plot to zoom in."]
        if self.dataset.manifest.kind == "alleles":
            hints.append(
                f"At {MOST_BINS} bases or fewer, click a letter's cell or a variant to compare its two states."
            )
        if not gene_models(self.store, self._assembly):
            hints.append(f"For gene models, add them with {ADD_MODELS}.")
        yield Note(" ".join([*hints, coverage_text(self.dataset)]))

    def _genes_to_link(self, view: Interval) -> list[str]:
        if not is_human(self._assembly):
            return []
        genes, _ = genes_in(self.store, self._assembly, *view, parts=False)
        if genes is None or not 0 < len(genes) <= MOST_GENE_LINKS:
            return []
        symbols = gene_index(self.store).genes.index
        return [gene for gene in genes["symbol"].unique() if gene in symbols]

    def _empty_figure(self, view: Interval, binned: Tracks) -> RegionFigure:
        return RegionFigure(*view, bins=binned.states.index, width=binned.width, groups=self.model.states["group"])

    # Each of these adds its tracks, if it has any, and returns its sentences for the footnote.

    def _add_genes(self, figure: RegionFigure, view: Interval) -> list[str]:
        genes, source = genes_in(self.store, self._assembly, *view, parts=view.length <= WIDEST_WITH_EXONS)
        if genes is None:
            return []
        if genes.empty:
            return [f"Genes: {source}, one transcript each; none here."]
        figure.add_genes(genes)
        return [f"Genes: {source}, one transcript each."]

    def _add_scores(self, figure: RegionFigure) -> list[str]:
        edges = np.r_[figure.bins, figure.bins[-1] + figure.width]
        drawn: list[Dataset] = []
        for score in on_assembly(self.store.datasets("scores"), self._assembly):
            means = mean_scores(score, figure.chrom, edges)
            if np.isfinite(means).any():
                figure.add_score(score.title, means, colour=SERIES[len(drawn) % len(SERIES)])
                drawn.append(score)
        footnotes = []
        if drawn and figure.width > 1:
            footnotes.append("Scores are means over a bin's scored bases.")
        if any(map(by_allele, drawn)):
            footnotes.append("A score by allele shows each base's highest.")
        return footnotes

    def _add_species(self, figure: RegionFigure, binned: Tracks) -> list[str]:
        if binned.aligned is None or binned.matched is None:
            return []
        species = self.model.species
        figure.add_species(
            aligned=binned.aligned[species.index],
            matched=binned.matched[species.index],
            covered=binned.states.sum(axis=1),
            names=species["name"],
        )
        return ["A species' shade is the mean over the bin's covered bases."] if binned.width > 1 else []


def _add_states(figure: RegionFigure, binned: Tracks) -> list[str]:
    figure.add_states(binned.states)
    if binned.width > 1:
        return [f"Colours are inferred groups of states, as shares of {binned.width:,} bases."]
    return ["Colours are inferred groups of states."]


def _add_allele_states(figure: RegionFigure, binned: Tracks) -> list[str]:
    bases = binned.bases
    if bases is None:
        return []
    table = pd.DataFrame(bases.states.T, index=bases.start, columns=list(STATE_COLUMNS))
    figure.add_allele_states(table.assign(ref=np.array(list(BASES))[bases.ref]))
    return ["A letter is faint where it keeps the state."]
