"""A constraint release in a notebook: its genes, and the figures of the Constraint page."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from conatlas.api.constraint import checks
from conatlas.api.constraint.checks import OtherScore
from conatlas.api.constraint.z_scores import z_plots
from conatlas.api.figures import Figures
from conatlas.api.gene_lists import membership_notes
from conatlas.api.inputs import TableLike, as_names, as_source
from conatlas.api.notes import say
from conatlas.api.store import StoreLike, ready_store
from conatlas.components.blocks import Block, Note
from conatlas.components.figures.z_scores import CLASS_LABELS, NULL_LABELS
from conatlas.data.errors import InputError, some
from conatlas.data.messages import setting
from conatlas.data.store import Store
from conatlas.pipeline.constraint.comparisons import read_gene_scores
from conatlas.pipeline.constraint.releases import Release, default_release, read_release
from conatlas.pipeline.core.cells import among
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.genes.sets import GeneSet, from_text, stored_sets

# Each score's column in the store, by its name in the tables that a user gets.
STORED_SCORES = {"mis_z": "mis_z", "syn_z": "syn_z", "lof_z": "lof_z", "pli": "pli", "loeuf": "oe_lof_upper"}


@dataclass(frozen=True, eq=False, repr=False)
class Constraint:
    """The constraint of every gene.

    Attributes
    ----------
    genes : DataFrame
        A row for each gene. For each of syn, mis and lof it has the counts obs_ and exp_, their ratio oe_ with its
        90% interval, and Z. It also has pli, loeuf and flags.
    name : str
        The release's name in the store, or "" if it is not stored.
    figures : mapping of str to Plotly figure
        The Constraint page's, such as "z-mis", "observed-expected-lof", "model-bp", "z-dnds", "compare-scores"
        and "sets-pli". One that the release has no data for is left out, with a note.
    """

    genes: pd.DataFrame
    name: str
    figures: Figures

    def __repr__(self) -> str:
        stored = f", stored as {self.name!r}" if self.name else ""
        return f"Constraint({len(self.genes):,} genes{stored})"


def constraint_release(
    name: str = "",
    *,
    gene_set: str | Iterable[str] | None = None,
    against: Literal["matched", "all"] = "matched",
    score: Literal["mis_z", "syn_z", "lof_z", "pli", "loeuf"] = "mis_z",
    other: str = "",
    other_scores: TableLike | None = None,
    column: str = "",
    sets: str | Sequence[str] = (),
    store: StoreLike = None,
) -> Constraint:
    """A stored constraint release, as the Constraint page shows it.

    Parameters
    ----------
    name : str, optional
        "exac-constraint", "gnomad-2.1", "gnomad-4.1" once it is fetched, or a release that `constraint` stored.
        By default it is the newest published one in the store.
    gene_set : str or list of str, optional
        A stored set's name, such as "GO:0006338", or a list of genes. The figures of Z overlay it, and give its
        two-sided rank-sum test in their footnote.
    against : {"matched", "all"}
        Test `gene_set` against genes of like expected count and size, or against all others. Long genes score
        higher for their length alone, so "all" overstates a set of long genes.
    score : {"mis_z", "syn_z", "lof_z", "pli", "loeuf"}
        The release's score in the figure "compare-scores".
    other : str, optional
        The release to compare `score` with. By default it is the first other one in the store.
    other_scores : DataFrame or path, optional
        In the place of `other`: a table with a column of genes and columns of scores, such as RVIS.
    column : str, optional
        The score to take from `other_scores`. By default it is the first.
    sets : list of str, optional
        Up to 20 stored gene sets for the figures "sets-...". By default they are the published lists of disease
        genes, if those have been fetched.
    store : Store or path, optional
        By default CONATLAS_STORE, else your data directory.

    Returns
    -------
    Constraint
        `genes` and `figures`. `gene` is the current HGNC symbol and `symbol` the release's own. With a `gene_set`,
        the column `in_set` marks its members.
    """
    for keyword, value, allowed in (("against", against, NULL_LABELS), ("score", score, STORED_SCORES)):
        if value not in allowed:
            raise InputError(f"{setting(keyword)} must be one of: {', '.join(allowed)}.")
    if other and other_scores is not None:
        raise InputError(f"Give either {setting('other')} or {setting('other_scores')}.")
    if column and other_scores is None:
        raise InputError(f"{setting('column')} needs {setting('other_scores')}, of which it names a column.")
    opened = ready_store(store)
    release = read_release(opened.get(name or default_release(opened), "constraint"))

    # What the caller names is looked up at once, so that a slip fails here and not when a figure is asked for.
    overlay = None if gene_set is None else _gene_set(opened, gene_set)
    chosen_sets = checks.sets_to_show(opened, as_names(sets))
    other_score = None
    if other:
        other_score = checks.score_of_release(opened, release, STORED_SCORES[score], other)
    elif other_scores is not None:
        other_score = _users_score(opened, other_scores, column)

    genes = with_loeuf(release.with_mutability())
    if overlay:
        genes["in_set"] = among(genes["gene"], overlay.members["gene"])

    def blocks() -> Iterator[Block]:
        return release_blocks(
            opened,
            release,
            overlay=overlay,
            matched=against == "matched",
            score=STORED_SCORES[score],
            other=other_score,
            sets=chosen_sets,
        )

    return Constraint(genes=genes, name=release.name, figures=Figures(blocks))


def with_loeuf(genes: pd.DataFrame) -> pd.DataFrame:
    """Rows of a release, with the upper end of the LoF interval under the name that it has in the file."""
    return genes.rename(columns={"oe_lof_upper": "loeuf"})


def _gene_set(store: Store, given: str | Iterable[str]) -> GeneSet:
    if isinstance(given, str):
        (gene_set,) = stored_sets(store, [given])
        return gene_set
    genes = pd.Series(list(given), dtype="str").dropna()
    gene_set = from_text("listed", "Your genes", "\n".join(genes), gene_index(store))
    say(*(note.text for note in membership_notes(gene_set)))
    return gene_set


def _users_score(store: Store, table: TableLike, column: str) -> OtherScore:
    source = as_source(table)
    scores = read_gene_scores(source, gene_index(store))
    if column and column not in scores.table:
        raise InputError(f"has no column of numbers named “{column}”. It has: {some(scores.table)}.", source.name)
    return checks.score_of_table(scores, column, source.name)


def release_blocks(
    store: Store,
    release: Release,
    *,
    overlay: GeneSet | None = None,
    matched: bool = True,
    score: str = "mis_z",
    other: OtherScore | None = None,
    sets: Sequence[GeneSet] | None = None,
) -> Iterator[Block]:
    """Every tab of the Constraint page, for each class. A tab that the release has no data for is left out."""
    chosen_sets = checks.sets_to_show(store, ()) if sets is None else sets

    def scores_tab(kind: str) -> Iterator[Block]:
        notes, histogram, scatter = z_plots(release, kind, overlay, matched=matched)
        yield from notes
        yield histogram
        yield scatter

    def compare_tab() -> Iterator[Block]:
        yield from checks.comparison(release, score, other or checks.score_of_release(store, release, score))

    tabs = [
        *(scores_tab(kind) for kind in CLASS_LABELS),
        checks.model(release),
        checks.dnds(release),
        compare_tab(),
        checks.gene_sets(release, chosen_sets, list(CLASS_LABELS)),
    ]
    said = {note.text for note in membership_notes(overlay)} if overlay else set()
    for tab in tabs:
        for block in _until_refused(tab):
            if isinstance(block, Note) and block.tone == "warning" and block.text not in said:
                said.add(block.text)
                say(block.text)
            yield block


def _until_refused(blocks: Iterator[Block]) -> Iterator[Block]:
    try:
        yield from blocks
    except InputError as error:
        yield Note(f"A figure is left out. {error.message}", "warning")
