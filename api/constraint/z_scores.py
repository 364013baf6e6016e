"""The Scores tab of the Constraint page: Z of every gene, a gene set laid over it, and the table of genes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.api.gene_lists import membership_notes
from conatlas.components import text
from conatlas.components.blocks import About, Chart, Column, Listing, Note
from conatlas.components.figures.z_scores import (
    CLASS_LABELS,
    NULL_LABELS,
    Overlay,
    observed_against_expected,
    z_distribution,
)
from conatlas.components.theme import class_phrase
from conatlas.data.errors import InputError
from conatlas.pipeline.constraint.comparisons import SetShift, set_shift
from conatlas.pipeline.constraint.releases import Release, loeuf_is_computed
from conatlas.pipeline.core.cells import among
from conatlas.pipeline.genome.genes.sets import GeneSet


class ZPlots(NamedTuple):
    """The two charts of one class, and what there is to say of the gene set on them."""

    notes: list[Note]
    histogram: Chart
    scatter: Chart  # observed against expected


def about_release(release: Release, *also_cited: Release) -> About:
    """What a figure says of a release, which need not be stored."""
    citations = []
    for cited in (release, *also_cited):
        credit = cited.manifest.credit
        citations.append(f"{cited.title}: {credit.citation or credit.source}")
    return About(release.title, citations=tuple(citations))


def z_plots(release: Release, kind: str, gene_set: GeneSet | None = None, *, matched: bool = True) -> ZPlots:
    """The charts of one class. A `gene_set` is tested against genes that are `matched` to it, or against all others."""
    genes = release.with_mutability().dropna(subset=[f"{kind}_z", f"obs_{kind}", f"exp_{kind}"])
    if genes.empty:
        raise InputError(f"{release.title} has no scores for this class. Choose another.")
    notes: list[Note] = []
    overlay = None
    if gene_set:
        in_set = among(genes["gene"], gene_set.members["gene"])
        if in_set.any() and not in_set.all():
            shift = set_shift(genes, in_set, f"{kind}_z", matched=matched)
            overlay = Overlay(
                title=gene_set.title,
                members=in_set,
                null_title=NULL_LABELS["matched" if matched else "all"],
                weights=shift.weights,
                test=_test_in_words(shift, kind, matched=matched),
            )
            notes = [_summary(gene_set, overlay, shift), *membership_notes(gene_set)]
        else:
            notes = [Note(f"{gene_set.title} leaves nothing to compare in {release.title}.", "warning")]
    about = about_release(release)
    return ZPlots(
        notes=notes,
        histogram=z_distribution(genes[f"{kind}_z"], kind, about, overlay),
        scatter=observed_against_expected(genes, kind, about, overlay),
    )


def _test_in_words(shift: SetShift, kind: str, *, matched: bool) -> str:
    if np.isnan(shift.log10_p):
        return "Not tested: the set holds every gene of like expected count, or their scores do not differ."
    medians = f"Median Z {shift.median:.2f} in the set, {shift.null_median:.2f} in"
    result = f"rank-sum {text.p_statement(shift.log10_p)}, two-sided."
    if not matched:
        return f"{medians} all other genes; {result} Not matched: long genes score higher for their length alone."
    test = f"{medians} random genes of like expected {class_phrase(kind)} count and size; stratified {result}"
    if shift.unmatched:
        test += f" Members with no such gene outside the set, which add no evidence: {shift.unmatched:,}."
    return test


def _summary(gene_set: GeneSet, overlay: Overlay, shift: SetShift) -> Note:
    size = gene_set.members["gene"].nunique()
    summary = f"{overlay.members.sum():,} of its {size:,} genes have a score. {overlay.test}"
    if not np.isnan(shift.auc):
        summary += f" A member outranks a gene that it is compared with {shift.auc:.0%} of the time."
    return Note(summary, title=gene_set.title)


def gene_listing(
    release: Release,
    kind: str,
    *,
    gene_set: GeneSet | None = None,
    z_range: tuple[float, float] | None = None,
    selected: Sequence[str] | None = None,
) -> Listing:
    """The genes, most constrained in the class first: all, or those within `z_range` and among the `selected`.

    `z_range` includes its lower end only. The members of a `gene_set` are marked.
    """
    genes = release.constraint.sort_values(f"{kind}_z", ascending=False)
    title = "Genes" if z_range is None and selected is None else "Selected genes"
    if z_range is not None and selected is not None:
        title = "Genes selected in both plots"
    if z_range is not None:
        low, high = z_range
        genes = genes[genes[f"{kind}_z"].between(low, high, inclusive="left")]
    if selected is not None:
        genes = genes[among(genes["gene"], pd.Series(selected, dtype="str"))]

    columns = _gene_columns(kind)
    table = genes[[column.field for column in columns]]
    if gene_set:
        table = table.assign(in_set=np.where(among(genes["gene"], gene_set.members["gene"]), "yes", "no"))
        columns.append(Column("in_set", "In the set"))
    note = f"{release.title}. Click a gene to open it. Drag over a plot to select genes; double-click there to undo."
    if loeuf_is_computed(release):
        note += " LOEUF is not the release's: Constraint Atlas computed it by gnomAD's method."
    return Listing(f"{title}: {len(genes):,} of {len(release.constraint):,}", table, columns, note, paged="genes")


def _gene_columns(kind: str) -> list[Column]:
    return [
        Column("gene", "Gene"),
        Column("symbol", "Listed as", tip="The symbol in the release"),
        Column(f"obs_{kind}", f"{CLASS_LABELS[kind]} observed", text.count),
        Column(f"exp_{kind}", f"{CLASS_LABELS[kind]} expected", text.amount),
        Column(f"oe_{kind}", "Ratio", text.fixed),
        *(Column(f"{any_kind}_z", f"{label} Z", text.fixed) for any_kind, label in CLASS_LABELS.items()),
        Column("pli", "pLI", text.fixed),
        Column("oe_lof_upper", "LOEUF", text.fixed),
    ]
