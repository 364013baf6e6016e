"""Single genes: their tests, their recurrence, and the power to find them."""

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
from conatlas.components.links import GENE
from conatlas.components.theme import class_phrase
from conatlas.data.errors import some
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.gene_tests import gene_threshold, quantile_table

COLUMNS = [
    GENE,
    CLASS,
    OBSERVED,
    EXPECTED,
    Column("children", "Children", text.count, tip="What the test counts: a child once per gene, except as published"),
    FOLD,
    P,
    Q,
    Column("significant", "Passes threshold", text.yes),
    Column(
        "estimated_rate",
        "Estimated rate",
        text.yes,
        tip="The rate table omits the gene, so its rate is an upper estimate",
    ),
    Column("syn_observed", "Syn.", text.count, tip="The gene's own synonymous mutations"),
    Column("syn_expected", "Syn. expected", text.amount),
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


def manhattan(analysis: Analysis, class_name: str) -> Block:
    """One class's per-gene p-values along the genome."""
    cases = analysis.cases
    hits = analysis.by_gene[analysis.by_gene["class"] == class_name]
    if hits.empty:
        return no_mutations(class_name)
    return genes.manhattan(
        hits,
        analysis.genome_order,
        class_name,
        threshold=gene_threshold(cases),
        about=about(cases),
        test=count_test_name(cases),
    )


def tests(analysis: Analysis) -> Iterator[Block]:
    """A Manhattan and a QQ plot for each class, and the table. Among other classes, `syn` gets only a QQ plot."""
    cases = analysis.cases
    by_gene = analysis.by_gene
    doubtful = by_gene.query("significant and syn_excess").drop_duplicates("gene")
    if len(doubtful):
        counts = [
            f"{row.gene} ({row.syn_observed:,} vs {text.amount(row.syn_expected)})" for row in doubtful.itertuples()
        ]
        yield Note(
            f"These significant genes have too many synonymous mutations as well: {some(counts, 20)}. "
            "Their rates may be too low, or their calls false.",
            "warning",
        )
    for class_name in analysis.classes:
        if class_name != "syn" or not analysis.every_class:
            yield manhattan(analysis, class_name)
        if (by_gene["class"] == class_name).any():
            yield genes.quantile_plot(quantile_table(cases, by_gene, class_name), class_name, about(cases))
    shown = by_gene[by_gene["class"].isin(analysis.classes)]
    if len(shown):
        note = f"Genes that were hit and have a rate. The threshold is p < {gene_threshold(cases):.3g}."
        yield Listing("Per-gene tests", shown, COLUMNS, note=note, paged="by_gene")


def other_rates(analysis: Analysis) -> Iterator[Block]:
    """How far the top genes' p-values move under another rate table."""
    cases = analysis.cases
    if len(analysis.under_other_rates):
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
    fewest_by_chance = table["class"].map(null.groupby("class")["genes"].min())
    if (table["observed"] < fewest_by_chance).any():
        yield Note(
            "Fewer genes recur than by chance. That happens when a few genes take many of the mutations, "
            "as in a large cohort with strong signals. The per-gene tests show those genes."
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
    caption = About(f"{source}. Threshold: p < {gene_threshold(cases):.3g}", citations=about(cases).citations)
    subject = f"{class_phrase(analysis.focus)} in {curves.gene}"
    for draw, table in ((genes.power_by_trios, curves.by_trios), (genes.trios_by_risk, curves.by_risk)):
        yield draw(
            table, subject, risk=analysis.relative_risk, needed=curves.trios_needed, name=analysis.focus, about=caption
        )
