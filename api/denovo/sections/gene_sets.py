"""Which kinds of gene were hit: gene sets, GO terms and constraint."""

from collections.abc import Iterator

import pandas as pd

from conatlas.api.denovo.sections.captions import CLASS, COUNTS, P, Q, about, no_mutations
from conatlas.api.gene_lists import renamed_genes
from conatlas.components import text
from conatlas.components.blocks import About, Block, Column, Listing, Note
from conatlas.components.figures.gene_sets import set_bars
from conatlas.components.figures.z_scores import hit_genes
from conatlas.data.errors import some
from conatlas.pipeline.denovo.answers import Answers
from conatlas.pipeline.denovo.set_tests import MAX_LENGTH_MATCHED

COLUMNS = [
    Column("title", "Set"),
    CLASS,
    Column("genes", "Genes with a rate", text.count),
    Column("genes_hit", "Genes hit", text.count),
    COUNTS[0],
    Column("rate_expected", "Expected by the rates", text.amount),
    Column("rate_fold", "Fold", text.fixed, "Observed over what the rates predict, as on the Summary"),
    Column(
        "fold", "Share ratio", text.fixed, "The set's share of the mutations over its share of the rate; p tests this"
    ),
    P,
    Q,
    Column("carried_by", "Carried by", tip="One gene has most of the mutations, or p is 0.05 or more without it"),
]
MATCHED = [
    Column("matched_fold", "Share ratio, length matched", text.fixed),
    Column("matched_log10_p", "p, length matched", text.p_value),
]


def _bars(answers: Answers, table: pd.DataFrame, *, go: bool) -> Iterator[Block]:
    for name in answers.classes:
        tested = table[(table["class"] == name) & table["log10_p"].notna() & (table["total"] > 0)]
        if len(tested):
            yield set_bars(tested, name, about(answers.results.cases), go=go)
        else:
            yield no_mutations(name)


def chosen(answers: Answers) -> Iterator[Block]:
    if unknown := sorted({symbol for own in answers.questions.own_sets for symbol in own.unresolved}):
        yield Note(f"Names in your sets that fit no single gene: {some(unknown, 12)}.", "warning")
    yield from renamed_genes(answers.questions.own_sets)
    table = answers.gene_sets
    if len(empty := table["title"][table["genes"] == 0].unique()):
        yield Note(f"Not tested, since none of their genes has a rate: {some(empty)}.", "warning")
    yield from _bars(answers, table, go=False)
    note = f"Length matching covers each class's best {MAX_LENGTH_MATCHED} sets."
    yield Listing("Gene sets", table, [*COLUMNS, *MATCHED], note, "gene_sets")


def ontology(answers: Answers) -> Iterator[Block]:
    yield from _bars(answers, answers.go, go=True)
    yield Listing("GO terms", answers.go, [Column("gene_set", "ID"), *COLUMNS], paged="go")


def z_method(answers: Answers) -> str:
    if answers.results.settings.as_published:
        return "Rank-sum test of the genes hit against all genes, two-sided. It also responds to gene length."
    return "Each mutation counts. The null picks genes in proportion to their rate; upper tail of the mean."


def with_release(answers: Answers, caption: About) -> About:
    return caption._replace(source=f"{caption.source}. Z: {answers.release.title}")


def z_scores(answers: Answers) -> Iterator[Block]:
    cases = answers.results.cases
    for name, shift in answers.z_shifts.items():
        method = z_method(answers) + f" Without a Z: {shift.unscored:,} mutations." * bool(shift.unscored)
        caption = with_release(answers, about(cases))
        if len(shift.hit):
            yield hit_genes(shift.hit, shift.null, shift.weights, shift.log10_p, name, caption, method)
        else:
            yield no_mutations(name)
    means = {"mean_z": "Mean Z", "mean_low": "95% from", "mean_high": "95% to", "null_mean": "Mean under the null"}
    columns = [CLASS, Column("n", "n", text.count), *(Column(*pair, text.fixed) for pair in means.items()), P]
    yield Listing("Missense Z of the genes hit", answers.z_shift, columns)
