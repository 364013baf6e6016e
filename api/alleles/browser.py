"""The Region page's charts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from conatlas.api.alleles.captions import about
from conatlas.api.alleles.region_notes import gene_links
from conatlas.api.alleles.variants import ShownVariants
from conatlas.components.blocks import About, Chart, cited
from conatlas.components.figures.region.figure import RegionFigure
from conatlas.components.figures.region.genes import LANES, add_codons, add_genes
from conatlas.components.figures.region.scores import add_score
from conatlas.components.figures.region.species import add_species
from conatlas.components.figures.region.states import add_allele_states, add_reference, add_states
from conatlas.components.figures.region.variants import add_variants
from conatlas.components.theme import SERIES
from conatlas.data import queries
from conatlas.data.alleles import BASES, STATE_COLUMNS, UNKNOWN_BASE
from conatlas.data.dataset import Dataset
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.region import Interval, Tracks, bin_edges, tracks
from conatlas.pipeline.conshmm.alleles.search import Variant, covered_region
from conatlas.pipeline.conshmm.alleles.simulate import SIMULATED
from conatlas.pipeline.conshmm.alleles.tables import has_states, locus, model_for
from conatlas.pipeline.conshmm.states.stored_models import ModelView
from conatlas.pipeline.core.assemblies import on_assembly
from conatlas.pipeline.genome.exome import build_of, exome
from conatlas.pipeline.genome.genes.models import genes_in
from conatlas.pipeline.genome.variants.typed import reference_bases
from conatlas.pipeline.scores.linked import LinkError
from conatlas.pipeline.scores.lookup import by_allele, mean_scores

WIDEST_WITH_EXONS = 3_000_000  # bases
SURROUNDINGS_REACH = 100_000  # bases on each side
LEAST_WIDENING = 4  # the surroundings are drawn only if they are this much wider than the view
LANES_WITHOUT_STATES = 10  # of genes with names, which then have the page to themselves


@dataclass(frozen=True, eq=False)
class Browser:
    """Draws views of a `browsable` data set, with the store's genes and scores of its assembly."""

    store: Store
    dataset: Dataset

    @cached_property
    def model(self) -> ModelView | None:
        """That of its states. A build's genes have none."""
        return model_for(self.store, self.dataset) if has_states(self.dataset) else None

    @property
    def _assembly(self) -> str:
        return self.dataset.manifest.assembly or ""

    def chart(self, view: Interval, variant: Variant | None, shown: ShownVariants | None) -> Chart:
        """Every track. `variant` is pointed out with a box, and those `shown` get a track."""
        figure = self._empty_figure(view)
        names_may_all_fit = not self.model and view.length <= WIDEST_WITH_EXONS
        footnotes = self._add_genes(figure, view, lanes=LANES_WITHOUT_STATES if names_may_all_fit else LANES)
        if shown:
            add_variants(figure, variants_in(shown, view))
        footnotes += self._add_scores(figure)
        if self.model:
            binned = tracks(self.dataset, view, len(self.model.states))
            footnotes += _add_states(figure, binned)
            footnotes += _add_allele_states(figure, binned)
            footnotes += _add_species(figure, binned, self.model)
        elif figure.width == 1:
            footnotes += self._add_bases(figure, view)
        return figure.chart(
            name="region",
            title=f"{locus(*view)}, {self._assembly}",
            method=" ".join(footnotes),
            about=self._about(shown.source if shown else ""),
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
        figure = self._empty_figure(wide)
        footnotes = self._add_genes(figure, wide, lanes=LANES)
        if self.model:
            footnotes += _add_states(figure, tracks(self.dataset, wide, len(self.model.states), with_species=False))
        footnotes.append("The orange box is the view above.")
        yield figure.chart(
            name="surroundings",
            title=f"Overview: {locus(*wide)}",
            method=" ".join(footnotes),
            about=self._about(),
            marked=(view.start, view.end),
        )

    def _about(self, variants: str = "") -> About:
        if self.model:
            return about(self.dataset, self.model, variants)
        source = f"Human {self._assembly}. Variants: {variants}" if variants else f"Human {self._assembly}"
        flag = "Simulated variants" if variants.startswith(SIMULATED) else ""
        return About(source, flag, cited(self.dataset))

    def _empty_figure(self, view: Interval) -> RegionFigure:
        edges = bin_edges(view)
        states = self.model.states if self.model else pd.DataFrame(columns=["name", "group", "group_name"], dtype="str")
        return RegionFigure(*view, bins=pd.Index(edges[:-1]), width=int(edges[1] - edges[0]), states=states)

    # Each of these adds its tracks, if it has any, and returns its sentences for the footnote.

    def _add_genes(self, figure: RegionFigure, view: Interval, *, lanes: int) -> list[str]:
        genes, source = genes_in(self.store, self._assembly, *view, parts=view.length <= WIDEST_WITH_EXONS)
        if self.model and (genes is None or genes.empty):
            return [f"Genes: {source}; none here."] if source else []
        if genes is None:  # the track is drawn empty, since there may be no other
            genes = pd.DataFrame(columns=["symbol", "transcript", "strand", "start", "end"])
            source = self.dataset.title
        named = add_genes(
            figure, genes.assign(link=gene_links(self.store, self._assembly, genes["symbol"])), lanes_named=lanes
        )
        if not self.model:
            figure.tables.append(_genes_by_bin(genes, figure))
        if genes.empty:
            return [f"Genes: {source}; none here."]
        build = build_of(self._assembly)
        is_bundled = build and source == exome(self.store, build).dataset.title  # which says as much
        footnotes = [f"Genes: {source}." if is_bundled else f"Genes: {source}, one transcript each."]
        if "cds" in genes:
            footnotes.append("Coding parts are thick.")
        if named < len(genes):
            last_row = "the rest" if "cds" in genes else "them all"
            footnotes.append(f"{named:,} of {len(genes):,} are named; the last row has {last_row}.")
        return footnotes

    def _add_bases(self, figure: RegionFigure, view: Interval) -> list[str]:
        build = build_of(self._assembly)
        bundled = exome(self.store, build)
        positions = figure.bins.to_numpy()
        numbered = []
        for gene in queries.transcripts_in(bundled.dataset, *view, parts=False)["symbol"]:
            transcript = bundled.get(gene)
            if transcript and transcript.codons(positions).any():
                add_codons(figure, gene, pd.Series(transcript.codons(positions), figure.bins))
                numbered.append(transcript.transcript)
        footnotes = [f"Codons are those of {' and '.join(numbered)}."] if numbered else []
        bases = reference_bases(self.store, build, view.chrom, positions)
        if (bases != UNKNOWN_BASE).any():
            add_reference(figure, pd.Series(np.array(list(BASES))[bases], figure.bins))
            footnotes.append("Reference bases are the plus strand's.")
        return footnotes

    def _add_scores(self, figure: RegionFigure) -> list[str]:
        edges = np.r_[figure.bins, figure.bins[-1] + figure.width]
        drawn: list[Dataset] = []
        footnotes = []
        for score in on_assembly(self.store.datasets("scores"), self._assembly):
            try:
                means = mean_scores(score, figure.chrom, edges)
            except LinkError as error:
                footnotes.append(error.message)
                continue
            if np.isfinite(means).any():
                add_score(figure, score.title, means, colour=SERIES[len(drawn) % len(SERIES)])
                drawn.append(score)
        if drawn and figure.width > 1:
            footnotes.append("Scores are means over a bin's scored bases.")
        if any(map(by_allele, drawn)):
            footnotes.append("A score by allele shows each base's highest.")
        return footnotes


def variants_in(shown: ShownVariants, view: Interval) -> pd.DataFrame:
    """The rows of those that start in the view."""
    table = shown.table
    return table[(table["chrom"] == view.chrom) & table["start"].between(view.start, view.end - 1)]


def _genes_by_bin(genes: pd.DataFrame, figure: RegionFigure) -> pd.DataFrame:
    symbols, starts, ends = (genes[column].to_numpy() for column in ("symbol", "start", "end"))
    names = [",".join(symbols[(starts < start + figure.width) & (ends > start)]) for start in figure.bins]
    return pd.DataFrame({"genes": names}, figure.bins)


def _add_states(figure: RegionFigure, binned: Tracks) -> list[str]:
    add_states(figure, binned.states)
    if binned.width > 1:
        return [f"Colours are inferred groups of states, as shares of {binned.width:,} bases."]
    return ["Colours are inferred groups of states."]


def _add_allele_states(figure: RegionFigure, binned: Tracks) -> list[str]:
    bases = binned.bases
    if bases is None:
        return []
    table = pd.DataFrame(bases.states.T, index=bases.start, columns=list(STATE_COLUMNS))
    add_allele_states(figure, table.assign(ref=np.array(list(BASES))[bases.ref]))
    return ["A letter is faint where it keeps the state."]


def _add_species(figure: RegionFigure, binned: Tracks, model: ModelView) -> list[str]:
    if binned.aligned is None or binned.matched is None:
        return []
    species = model.species
    add_species(
        figure,
        aligned=binned.aligned[species.index],
        matched=binned.matched[species.index],
        covered=binned.states.sum(axis=1),
        names=species["name"],
    )
    return ["A species' shade is the mean over the bin's covered bases."] if binned.width > 1 else []
