"""Which kinds of gene were hit: gene sets, GO terms and constraint."""

from collections.abc import Iterator

import pandas as pd

from conatlas.api.denovo.sections.captions import CLASS, OBSERVED, P, Q, about, no_mutations
from conatlas.api.gene_lists import renamed_genes
from conatlas.components import text
from conatlas.components.blocks import About, Block, Column, Listing, Note
from conatlas.components.figures.gene_sets import set_folds
from conatlas.components.figures.z_scores import hit_genes
from conatlas.data.errors import some
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.set_tests import MAX_LENGTH_MATCHED

COLUMNS = [
    Column("title", "Set", width=220),
    CLASS,
    P._replace(under=Q),
    Column(
        "fold",
        "Share ratio",
        text.fixed,
        tip="The set's share of the mutations over its share of the rate, which p tests; and observed over expected",
        under=Column("rate_fold", "fold", text.fixed),
    ),
    OBSERVED._replace(under=Column("rate_expected", "expected", text.amount)),
    Column("genes_hit", "Genes hit", text.count, under=Column("genes", "with a rate", text.count)),
    Column("carried_by", "Carried by", tip="One gene has most of the mutations, or p is 0.05 or more without it"),
]
LENGTH_MATCHED = Column(
    "matched_fold",
    "Length matched",
    text.fixed,
    tip="The share ratio among genes of like length",
    under=Column("matched_log10_p", "p", text.p_value),
    width=120,
)
Z_COLUMNS = [
    CLASS,
    Column("n", "n", text.count),
    Column("mean_z", "Mean Z", text.fixed),
    Column("mean_low", "95% from", text.fixed),
    Column("mean_high", "95% to", text.fixed),
    Column("null_mean", "Mean under the null", text.fixed),
    P,
]


def chosen(analysis: Analysis) -> Iterator[Block]:
    """The tests of the chosen gene sets, after what the user should know of how they were read."""
    unresolved = sorted({symbol for gene_set in analysis.user_sets for symbol in gene_set.unresolved})
    if unresolved:
        yield Note(f"Names in your sets that fit no single gene: {some(unresolved, 12)}.", "warning")
    yield from renamed_genes(analysis.user_sets)
    tests = analysis.gene_sets
    untested = tests["title"][tests["genes"] == 0].unique()
    if len(untested):
        yield Note(f"Not tested, since none of their genes has a rate: {some(untested)}.", "warning")
    yield from _bars(analysis, tests, go=False)
    note = f"Length matching covers each class's best {MAX_LENGTH_MATCHED} sets."
    yield Listing("Gene sets", tests, [*COLUMNS, LENGTH_MATCHED], note=note, paged="gene_sets")


def ontology(analysis: Analysis) -> Iterator[Block]:
    """The best GO terms as bars, and all of them in a table."""
    yield from _bars(analysis, analysis.go, go=True)
    term = Column("title", "Term", under=Column("gene_set", "ID"), width=320)
    yield Listing("GO terms", analysis.go, [term, *COLUMNS[1:]], paged="go")


def _bars(analysis: Analysis, tests: pd.DataFrame, *, go: bool) -> Iterator[Block]:
    for class_name in analysis.classes:
        tested = tests[(tests["class"] == class_name) & tests["log10_p"].notna() & (tests["total"] > 0)]
        if len(tested):
            yield set_folds(tested, class_name, about(analysis.cases), go=go)
        else:
            yield no_mutations(class_name)


def z_scores(analysis: Analysis) -> Iterator[Block]:
    """The missense Z of the genes hit against its null, for every class."""
    for class_name, shift in analysis.z_shifts.items():
        if not len(shift.hit):
            yield no_mutations(class_name)
            continue
        method = z_method(analysis)
        if shift.unscored:
            method += f" Mutations without a Z: {shift.unscored:,}."
        caption = with_release(analysis, about(analysis.cases))
        yield hit_genes(shift.hit, shift.null, shift.weights, shift.log10_p, class_name, about=caption, method=method)
    yield Listing("Missense Z of the genes hit", analysis.z_shift, Z_COLUMNS)


def z_method(analysis: Analysis) -> str:
    """How Z was tested, for a footnote."""
    if analysis.as_published:
        return "Rank-sum test of the genes hit against all genes, two-sided. It also responds to gene length."
    return "Each mutation counts. The null picks genes in proportion to their rate; upper tail of the mean."


def with_release(analysis: Analysis, caption: About) -> About:
    """The caption, naming the release that the Z scores are from."""
    return caption._replace(source=f"{caption.source}. Z: {analysis.release.title}")
