"""The fold enrichments that are shown beside a model, and why some are not."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states.enrich import Enrichment, gene_enrichments
from conatlas.pipeline.conshmm.states.segmentations import segmented_bases
from conatlas.pipeline.conshmm.states.stored_models import ModelView, made_with, segmentation_of
from conatlas.pipeline.io.annotations import GENE_PARTS
from conatlas.pipeline.io.enrichments import annotation_label

LEAST_EXPECTED = 5  # features
LEAST_OBSERVED = 10


@dataclass(frozen=True, eq=False)
class FoldTable:
    """Folds from one source."""

    folds: pd.DataFrame  # states x annotations
    expected: pd.DataFrame | None = None  # independent features in each cell, by chance; None if not counted
    counted_in: Dataset | None = None  # a segmentation or a stored enrichment; None for an imported table
    bases: int = 0
    genes: Dataset | None = None  # the gene models, if the annotations are from the store's

    def why_missing(self, states: pd.Index) -> pd.DataFrame:
        """For each of these states and each annotation, why its fold is not drawn, or "" if it is.

        A fold's relative error is about 1 / sqrt(features). It is drawn if chance would put `LEAST_EXPECTED`
        features in the state, so that a depletion could show, or if `LEAST_OBSERVED` features' worth lie there.
        """
        folds = self.folds.reindex(states)
        reasons = pd.DataFrame("", folds.index, folds.columns)
        if self.expected is not None:
            expected = self.expected.reindex(states)
            is_too_few = (expected < LEAST_EXPECTED) & (expected * folds < LEAST_OBSERVED)
            reasons = reasons.mask(is_too_few, expected.map(_too_few, na_action="ignore"))
        absent = "No segmented base is in this state" if self.counted_in else "The imported table has no value here"
        return reasons.mask(folds.isna(), absent)


def _too_few(expected: float) -> str:
    rounded_down = f"{np.floor(10 * expected) / 10:g}" if expected >= 0.1 else "under 0.1"
    return (
        f"Too few to tell: chance would put {rounded_down} independent features here, and {LEAST_EXPECTED} are needed"
    )


def counted_folds(result: Enrichment, segmentation: Dataset, genes: Dataset | None = None) -> FoldTable:
    """The folds of one pass over a segmentation, with the annotations as figures name them."""
    expected = _expected(result.bases / result.bases.sum(), result.features)
    return FoldTable(
        folds=result.folds.rename(columns=annotation_label),
        expected=expected.rename(columns=annotation_label),
        counted_in=segmentation,
        bases=round(result.bases.sum()),
        genes=genes,
    )


def _expected(shares: pd.Series, features: pd.Series) -> pd.DataFrame:
    return pd.DataFrame(np.outer(shares, features), shares.index, features.index)


def _stored_folds(dataset: Dataset) -> FoldTable:
    rows = queries.table(dataset, "enrichments")
    folds = rows.pivot(index="state", columns="annotation", values="fold")[rows["annotation"].unique()]
    expected = None
    if dataset.has("annotations"):  # 0.3.0 did not count them
        shares = queries.table(dataset, "shares").set_index("state")["share"]
        features = queries.table(dataset, "annotations").set_index("annotation")["features"]
        expected = _expected(shares, features[folds.columns])
    return FoldTable(folds, expected, dataset, dataset.manifest.parameters["bases"])


def model_folds(store: Store, model: ModelView) -> list[FoldTable]:
    """The table that was imported with the model, those stored for it, and its largest segmentation's in genes.

    The last are left out if a stored table already has gene models counted over as many bases. An annotation whose
    name is taken gets its data set's name too.
    """
    tables = [] if model.enrichments is None else [FoldTable(model.enrichments)]
    tables += [_stored_folds(dataset) for dataset in made_with(store, model.dataset, "enrichment")]
    segmentation = segmentation_of(store, model.dataset)
    if segmentation and not any(_has_genes_over(table, segmented_bases(segmentation)) for table in tables):
        in_genes = gene_enrichments(store, segmentation)
        if in_genes:
            tables.append(counted_folds(in_genes.enrichment, segmentation, in_genes.gene_models))
    return _with_distinct_names(tables)


def _has_genes_over(table: FoldTable, bases: int) -> bool:
    has_gene_parts = table.folds.columns.isin(GENE_PARTS).sum() > 1  # one may be a BED file of that name
    return bool(has_gene_parts) and table.expected is not None and table.bases >= bases


def _with_distinct_names(tables: list[FoldTable]) -> list[FoldTable]:
    taken: set[str] = set()
    distinct = []
    for table in tables:
        source = table.genes or table.counted_in
        if source:
            names = {annotation: f"{annotation} ({source.name})" for annotation in taken}
            expected = None if table.expected is None else table.expected.rename(columns=names)
            table = replace(table, folds=table.folds.rename(columns=names), expected=expected)
        taken.update(table.folds.columns)
        distinct.append(table)
    return distinct
