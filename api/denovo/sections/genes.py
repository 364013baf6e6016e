"""Single genes: their tests, their recurrence, and the power to find them."""

from collections.abc import Iterator

from conatlas.api.denovo.sections.captions import CLASS, COUNTS, FOLD, P, Q, about, count_test, no_mutations
from conatlas.components import text
from conatlas.components.blocks import About, Block, Column, Listing, Note
from conatlas.components.figures import genes
from conatlas.components.links import GENE
from conatlas.components.theme import class_phrase
from conatlas.data.errors import some
from conatlas.pipeline.denovo.answers import Answers
from conatlas.pipeline.denovo.enrichment import gene_threshold
from conatlas.pipeline.denovo.gene_views import quantile_table
from conatlas.pipeline.denovo.results import Results

COLUMNS = [
    GENE,
    CLASS,
    *COUNTS,
    Column("children", "Children", text.count, "What the test counts: a child once per gene, except as published"),
    FOLD[0],
    P,
    Q,
    Column("significant", "Passes threshold", text.yes),
    Column(
        "estimated_rate", "Estimated rate", text.yes, "The rate table omits the gene, so its rate is an upper estimate"
    ),
    Column("syn_observed", "Syn.", text.count, "The gene's own synonymous mutations"),
    Column("syn_expected", "Syn. expected", text.amount),
    Column("syn_excess", "Syn. excess", text.yes, "At p < 0.01: the gene's rate or its calls may be wrong"),
]


def manhattan(results: Results, name: str) -> Block:
    hits, cases = results.by_gene[results.by_gene["class"] == name], results.cases
    if hits.empty:
        return no_mutations(name)
    return genes.manhattan(hits, results.genome_order, name, gene_threshold(cases), about(cases), count_test(cases))


def tests(answers: Answers) -> Iterator[Block]:
    own, whole = answers.results, answers.questions.every_class
    if len(doubtful := own.by_gene.query("significant and syn_excess").drop_duplicates("gene")):
        counts = [
            f"{row.gene} ({row.syn_observed:,} vs {text.amount(row.syn_expected)})" for row in doubtful.itertuples()
        ]
        yield Note(
            f"These significant genes have too many synonymous mutations as well: {some(counts, 20)}. "
            "Their rates may be too low, or their calls false.",
            "warning",
        )
    for name in answers.classes:
        if name != "syn" or not whole:
            yield manhattan(own, name)
        if (own.by_gene["class"] == name).any():
            yield genes.quantile_plot(quantile_table(own.cases, own.by_gene, name), name, about(own.cases))
    table = own.by_gene[own.by_gene["class"].isin(answers.classes)]
    note = f"Genes that were hit and have a rate. The threshold is p < {gene_threshold(own.cases):.3g}."
    if len(table):
        yield Listing("Per-gene tests", table, COLUMNS, note, "by_gene")


def other_rates(answers: Answers) -> Iterator[Block]:
    cases = answers.results.cases
    if len(answers.moves):
        yield genes.moves(
            answers.moves, cases.rates.name, answers.other_rates.name, gene_threshold(cases), about(cases)
        )


def recurrence(answers: Answers) -> Iterator[Block]:
    cases, hits = answers.results.cases, answers.results.multi_hit
    drawn = "expected" if cases.settings.as_published else "observed"
    least = hits.null.groupby("class")["genes"].min()
    if (hits.table["observed"] < hits.table["class"].map(least)).any():
        yield Note(
            "Fewer genes recur than by chance. That happens when a few genes take many of the mutations, "
            "as in a large cohort with strong signals. The per-gene tests show those genes."
        )
    for name in cases.classes:
        yield genes.multi_hit(hits.table, hits.null, name, about(cases), drawn)
    columns = [CLASS, Column("draws", "Mutations drawn", text.count), *COUNTS, P]
    columns.append(Column("p_is_bound", "p is an upper bound", text.yes))
    yield Listing("Genes hit more than once", hits.table, columns)


def power(answers: Answers) -> Iterator[Block]:
    if answers.power is None:
        yield Note("Name a gene to see how many trios would find it.")
        return
    gene, needed, by_trios, by_risk = answers.power
    cases, name, risk = answers.results.cases, answers.classes[0], answers.questions.relative_risk
    source = f"Rates: {cases.rates.name}" + f", scaled by {cases.scale:.2f}" * cases.settings.calibrate
    source += ", chrX corrected" * (cases.model.x_factor is not None)
    planned = About(f"{source}. Threshold: p < {gene_threshold(cases):.3g}", "", about(cases).citations)
    subject = f"{class_phrase(name)} in {gene}"
    yield genes.power_by_trios(by_trios, subject, risk, needed, name, planned)
    yield genes.trios_by_risk(by_risk, subject, risk, needed, name, planned)
