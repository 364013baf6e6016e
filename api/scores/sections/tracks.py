"""Stored scores as tracks: their coverage of some elements, and their blockiness."""

from collections.abc import Iterator, Sequence

import pandas as pd

from conatlas.components import text
from conatlas.components.blocks import Block, Chart, Column, Listing, about_datasets
from conatlas.components.figures import scores as figures
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.scores.blockiness import COMMONEST_VALUES, blockiness, length_curve
from conatlas.pipeline.scores.coverage import Coverage
from conatlas.pipeline.scores.labelled import MOST_SCORES
from conatlas.pipeline.scores.linked import check_copied, is_linked

BLOCKINESS = [
    Column("score", "Score"),
    Column("bases", "Bases", text.count),
    Column("segments", "Segments", text.count),
    Column("median_length", "Median length", text.amount),
    Column("mean_length", "Mean length", text.amount),
    Column("n50", "N50", text.count),
    Column("distinct_values", "Values", text.count),
    *(
        Column(f"share_top{top}", f"% in top {top}", text.percent, "Bases with the commonest values")
        for top in COMMONEST_VALUES
    ),
]


def choose_tracks(store: Store, names: Sequence[str]) -> list[Dataset]:
    """The named scores, or else the store's first that is a copy, since a linked one cannot be measured."""
    if len(names) > MOST_SCORES:
        raise InputError(f"Choose at most {MOST_SCORES} scores.")
    datasets = [store.get(name, "scores") for name in names] or sorted(store.datasets("scores"), key=is_linked)[:1]
    if not datasets:
        raise InputError("The store has no score. Add one with `conatlas scores import`.")
    for dataset in datasets:
        check_copied(dataset, "Measuring coverage and blockiness")
    return datasets


def _colours(datasets: Sequence[Dataset]) -> figures.Colours:
    return figures.score_colours(dataset.name for dataset in datasets)


def coverage_chart(datasets: Sequence[Dataset], coverage: Coverage) -> Chart:
    """With a footnote that says what the elements and the background are."""
    scored_bases = ", ".join(f"{count:,}" for count in coverage.curves["element_bases"].unique())
    method = (
        f"Elements: {coverage.elements} ({scored_bases} scored bases). Background: {coverage.background}. "
        "By allele, a base's highest."
    )
    return figures.coverage(coverage.curves, _colours(datasets), method, about_datasets(*datasets))


def blockiness_table(datasets: Sequence[Dataset]) -> pd.DataFrame:
    """A row for each score."""
    return pd.DataFrame([blockiness(dataset) for dataset in datasets])


def blockiness_blocks(datasets: Sequence[Dataset]) -> Iterator[Block]:
    """The curves of segment length, and the table."""
    curves = pd.concat([length_curve(dataset) for dataset in datasets])
    yield figures.segment_lengths(curves, _colours(datasets), about_datasets(*datasets))
    yield Listing("Segments of one score", blockiness_table(datasets), BLOCKINESS)
