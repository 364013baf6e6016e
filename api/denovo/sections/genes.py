"""Single genes, one class at a time: their tests, their recurrence, and the power to find them."""

from collections.abc import Iterator

from conatlas.api.denovo.sections.captions import (
    CLASS,
    EXPECTED,
    FOLD,
    OBSERVED,
    P,
    Q,
    about,
    count_test_name,
    no_mutations,
)
from conatlas.components import text
from conatlas.components.blocks import About, Block, Column, Listing, Note
from conatlas.components.figures import genes
from conatlas.components.figures.manhattan import class_manhattan
from conatlas.components.links import GENE
from conatlas.components.theme import class_phrase
from conatlas.data.errors import some
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.gene_tests import gene_threshold, quantile_table

COLUMNS = [
    GENE,
    CLASS._replace(width=110),
    OBSERVED._replace(under=Column("expected", "expected", text.amount)),
    Column("children", "Children", text.count, tip="What the test counts: a child once per gene, except as published"),
    FOLD,
    P._replace(under=Q),
    Column("significant", "Passes threshold", text.yes),
    Column(
        "estimated_rate",
        "Estimated rate",
        text.yes,
        tip="The rate table omits the gene, so its rate is an upper estimate",
    ),
    Column(
        "syn_observed",
        "Syn.",
        text.count,
        tip="The gene's own synonymous mutations",
        under=Column("syn_expected", "expected", text.amount),
    ),
    Column("syn_excess", "Syn. excess", text.yes, tip="At p < 0.01: the gene's rate or its calls may be wrong"),
]
MULTI_HIT_COLUMNS = [
    CLASS,
    Column("draws", "Mutations drawn", text.count),
    OBSERVED,
    EXPECTED,
    P,
    Column("p_is_bound", "p is an upper bound", text.yes),
]


def class_plots(analysis: Analysis) -> Iterator[Block]:
    """A Manhattan and a QQ plot for each class. Among other classes, `syn` gets only a QQ plot."""
    cases = analysis.cases
    by_gene = analysis.by_gene
    for class_name in analysis.classes:
        hits = by_gene[by_gene["class"] == class_name]
        if hits.empty:
            yield no_mutations(class_name)
            continue
        if class_name != "syn" or not analysis.every_class:
            yield class_manhattan(
                hits,
                analysis.genome_order,
                class_name,
                threshold=gene_threshold(cases),
                about=about(cases),
                test=count_test_name(cases),
            )
        yield genes.quantile_plot(quantile_table(cases, by_gene, class_name), class_name, about(cases))


def class_table(analysis: Analysis) -> Iterator[Block]:
    """The test of each gene in each class alone, after a warning of those that synonymous mutations put in doubt."""
    cases = analysis.cases
    by_gene = analysis.by_gene
    doubtful = by_gene.query("significant and syn_excess").drop_duplicates("gene")
    if len(doubtful):
        counts = [
            f"{row.gene} ({row.syn_observed:,} vs {text.amount(row.syn_expected)})" for row in doubtful.itertuples()
        ]
        yield Note(
            f"These genes pass a class's threshold, but have too many synonymous mutations as well: "
            f"{some(counts, 20)}. Their rates may be too low, or their calls false.",
            "warning",
        )
    shown = by_gene[by_gene["class"].isin(analysis.classes)]
    if len(shown):
        note = (
            f"Genes that were hit in {cases.cohort.title} and have a rate. These tests are never pooled. "
            f"Their threshold is p < {gene_threshold(cases):.3g}."
        )
        yield Listing("Tests of one class alone", shown, COLUMNS, note=note, paged="by_gene")


def other_rates(analysis: Analysis) -> Iterator[Block]:
    """How far the top genes' p-values move under another rate table."""
    cases = analysis.cases
    if analysis.under_other_rates.empty:
        yield Note("No gene has a missense or LoF mutation to test again.")
        return
    yield genes.rate_table_comparison(
        analysis.under_other_rates,
        rates=cases.rates.name,
        other=analysis.other_rate_table.name,
        threshold=gene_threshold(cases),
        about=about(cases),
    )


def recurrence(analysis: Analysis) -> Iterator[Block]:
    """The number of genes hit more than once against its null, for every class."""
    table = analysis.multi_hit.table
    null = analysis.multi_hit.null
    yield Note(
        "This test of 2014 counts the genes that were hit twice or more, which suits a small cohort. In a large one, "
        "strong genes take many mutations each and leave fewer genes to recur, so its p can be 1 however many genes "
        "are significant.",
        title="A large p here does not mean that there is no signal.",
    )
    drawn = "expected" if analysis.as_published else "observed"
    for class_name in analysis.cases.classes:
        yield genes.multi_hit(table, null, class_name, about=about(analysis.cases), drawn=drawn)
    yield Listing("Genes hit more than once", table, MULTI_HIT_COLUMNS)


def power(analysis: Analysis) -> Iterator[Block]:
    """One gene's power by the number of trios, and the trios needed by relative risk."""
    curves = analysis.power
    if curves is None:
        yield Note("Name a gene to see how many trios would find it.")
        return
    cases = analysis.cases
    source = f"Rates: {cases.rates.name}"
    if cases.calibrate:
        source += f", scaled by {cases.scale:.2f}"
    if cases.model.x_factor is not None:
        source += ", chrX corrected"
    source += f". Threshold of the per-class tests: p < {gene_threshold(cases):.3g}"
    caption = About(source, citations=about(cases).citations)
    subject = f"{class_phrase(analysis.focus)} in {curves.gene}"
    for draw, table in ((genes.power_by_trios, curves.by_trios), (genes.trios_by_risk, curves.by_risk)):
        yield draw(
            table, subject, risk=analysis.relative_risk, needed=curves.trios_needed, name=analysis.focus, about=caption
        )
