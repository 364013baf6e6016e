"""Browsing a region: its genes, variants, scores, states and species."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from conatlas.api.alleles.browser import Browser
from conatlas.api.alleles.variants import file_variants, two_states
from conatlas.api.figures import Figures
from conatlas.api.inputs import TableLike, as_stream
from conatlas.api.store import StoreLike, ready_store
from conatlas.components.blocks import Block
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.anywhere import find_view
from conatlas.pipeline.conshmm.alleles.tables import (
    MAKE_ONE,
    browsable,
    human_first,
    locus,
    model_for,
)
from conatlas.pipeline.genome.variants.reading import open_variants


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
        fewer a bin is one base, and A, C, G and T hold its state under each allele. Where there are no states, it
        has the bin's genes instead and, for single bases, each gene's codon and a stored genome's base as ref.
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
        A human place is read on the table's build, unless it names another ("chr2:166,198,975 hg19").
    table : str
        The name of a stored allele table or segmentation, or "GRCh37-transcripts" or "GRCh38-transcripts".
        Default: the largest allele table, a human one first. A human place that it does not cover is shown with
        its genes and scores, but without states or species.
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
    chosen = browsable(opened, table) if table else _default_table(opened)
    dataset, view, variant = find_view(opened, chosen, where)
    browser = Browser(opened, dataset)
    shown = None
    if variants is not None:
        with as_stream(variants) as (file, stream):
            shown = file_variants(opened, dataset, open_variants(stream, file), assembly)
    chart = browser.chart(view, variant, shown)

    def blocks() -> Iterator[Block]:
        yield chart
        if variant and dataset.manifest.kind == "alleles":
            yield from two_states(dataset, model_for(opened, dataset), variant)
        yield from browser.surroundings(view)

    return Region(locus(*view), chart.table.reset_index(drop=True), Figures(blocks))


def _default_table(store: Store) -> Dataset:
    tables = human_first(store.datasets("alleles"))
    if not tables:
        raise InputError(f"The store has no allele table. {MAKE_ONE}")
    return tables[0]
