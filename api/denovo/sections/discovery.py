"""One test for each gene: how many are significant, their table, their Manhattan plot, and its negative control."""

from collections.abc import Iterator

import pandas as pd

from conatlas.api.denovo.sections.captions import P, Q, about
from conatlas.components import text
from conatlas.components.blocks import About, Block, Column, Listing, Note
from conatlas.components.figures.genes import joint_quantile_plot
from conatlas.components.figures.manhattan import joint_manhattan
from conatlas.components.links import GENE
from conatlas.data.errors import some
from conatlas.data.messages import fetch_hint
from conatlas.pipeline.datasets.fetch import PUBLISHED
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.discovery.quantiles import against_uniform
from conatlas.pipeline.denovo.discovery.result import Discovery

MARKS = {"one_variant": "one variant", "estimated_rate": "estimated rate", "syn_excess": "syn. excess"}
KINDS = {"lof": "LoF", "mis": "Missense", "inframe": "In-frame", "syn": "Syn."}
COLUMNS = [
    GENE._replace(
        tip="Beneath it, the strongest claim that a list of disease genes makes of it",
        under=Column("listed_as", "listed as"),
        width=112,
    ),
    Column(
        "result",
        "Result",
        tip="Significant: p is below the gene's own threshold. New: in no list of disease genes. Only with yours: "
        "not significant in the other pooled cohorts alone",
        under=Column("pooled_result", ""),
        width=124,
    ),
    P._replace(under=Q, tip="Of the gene's one test. q is the false discovery rate at which it is called", width=82),
    Column(
        "driver",
        "Driven by",
        tip="The evidence that reaches p < 0.01 alone. Marks: not significant without the repeats of one variant; a "
        "rate that is an upper estimate; too many synonymous mutations, so that the rate or the calls may be wrong",
        under=Column("marks", "marks"),
        width=184,
    ),
    *(
        Column(
            f"{kind}_observed",
            heading,
            text.count,
            tip="Children with such a mutation, and the number expected. A child counts once, with the most severe",
            under=Column(f"{kind}_expected", "expected", text.amount),
            width=74,
        )
        for kind, heading in KINDS.items()
    ),
    Column("loeuf", "LOEUF", text.fixed, under=Column("mis_z", "mis. Z", text.fixed), width=68),
    Column(
        "bayes_factor_log10",
        "log₁₀ BF",
        text.fixed,
        tip="TADA's Bayes factor, and its false discovery rate. They play no part in the result",
        under=Column("tada_fdr", "TADA FDR", text.probability),
        width=82,
    ),
]
AS_PUBLISHED = "As published in 2014: each gene's least p of any class, by an exact Poisson test."
JOINT_TEST = "One test a gene: a count weighted by severity, joined with the clustering of missense mutations."


def answer(analysis: Analysis) -> Iterator[Note]:
    """How many genes are significant and how many of those are new, and what that rests on."""
    discovery = analysis.discovery
    significant = discovery.genes.query("significant")
    has_lists = bool(analysis.store.datasets("diseases"))
    cannot_tell = len(significant) > 0 and not has_lists

    sentences = []
    if cannot_tell:
        sentences.append(f"The store has no list of disease genes{fetch_hint(PUBLISHED)}.")
    elif len(significant):
        sentences.append(_what_new_means(analysis, significant))
    sentences += [_test_name(discovery), *_basis(discovery), *analysis.pooling.notes]
    title = _heading(significant, has_lists=has_lists)
    yield Note(" ".join(sentences), "answer", title=title, fetch=PUBLISHED if cannot_tell else "")
    for warning in analysis.pooling.warnings:
        yield Note(warning, "warning")
    if analysis.recurrence_warning:
        yield Note(analysis.recurrence_warning, "warning")


def _heading(significant: pd.DataFrame, *, has_lists: bool) -> str:
    if significant.empty:
        return "No gene is significant."
    is_single = len(significant) == 1
    found = "1 gene is significant" if is_single else f"{len(significant):,} genes are significant"
    if not has_lists:
        heading = f"{found}. We cannot tell {'whether it is' if is_single else 'how many are'} new."
    elif is_single:
        heading = f"{found}, and it is {'a known disease gene' if significant['known'].all() else 'new'}."
    else:
        new = int((~significant["known"]).sum())
        heading = f"{found}, and {f'{new:,}' if new else 'none'} of them {'are' if new > 1 else 'is'} new."
    if "needs_yours" in significant:
        needing = int(significant["needs_yours"].sum())
        heading += f" {needing or 'None'} {'need' if needing > 1 else 'needs'} your trios."
    return heading


def _what_new_means(analysis: Analysis, significant: pd.DataFrame) -> str:
    lists = " or ".join(dataset.title for dataset in analysis.store.datasets("diseases"))
    weakly_listed = int((significant["known"] & (significant["listed_as"] != "dominant")).sum())
    if not weakly_listed:
        return f"New means not in {lists}."
    return f"New means not in {lists}. Known only as recessive or on limited evidence: {weakly_listed:,}."


def _test_name(discovery: Discovery) -> str:
    return AS_PUBLISHED if discovery.as_published else JOINT_TEST


def _basis(discovery: Discovery) -> tuple[str, ...]:
    return () if discovery.as_published else discovery.test.basis


def table(analysis: Analysis) -> Iterator[Block]:
    """A row for each gene that was hit. Most cells hold two values, so that the table fits a laptop's screen."""
    genes = analysis.discovery.genes
    if genes.empty:
        return
    novelty = genes["known"].map({True: "known", False: "new"}).astype("str")
    result = ("significant, " + novelty).fillna("significant").where(genes["significant"], "")
    marks = pd.Series("", index=genes.index)
    for column, words in MARKS.items():
        marks = marks.mask(genes[column], marks + ", " + words)
    shown = genes.assign(result=result, marks=marks.str.replace(r"^, ", "⚠ ", regex=True), pooled_result="")
    if "needs_yours" in genes:
        shown.loc[genes["needs_yours"], "pooled_result"] = "only with yours"
    note = (
        "Genes that were hit and have a rate, the furthest past their threshold first. "
        f"LOEUF and Z: {analysis.release.title}."
    )
    if analysis.discovery.tada:
        note += f" {analysis.discovery.tada.description}"
    yield Listing("One test for each gene", shown, COLUMNS, note=note, paged="genes")


def manhattan(analysis: Analysis) -> Iterator[Block]:
    """Every gene's p-value along the genome."""
    discovery = analysis.discovery
    genes = discovery.genes.query("log10_p < 0")
    if genes.empty:
        return
    thresholds = sorted(discovery.results["threshold"].unique(), reverse=True)
    method = f"{_test_name(discovery)} Of {len(discovery.results):,} genes, those with p below 1 are drawn."
    if not discovery.as_published:
        method += " The thresholds add up to 5% over all genes. Constrained: LOEUF below 0.35 or missense Z above 3.09."
    if genes["known"].notna().any():
        method += " New: in no list of disease genes."
    yield joint_manhattan(genes, analysis.genome_order, thresholds=thresholds, about=_about(analysis), method=method)


def synonymous_control(analysis: Analysis) -> Iterator[Block]:
    """The same test on the synonymous mutations, in which nothing should be found. The paper of 2014 had none."""
    discovery = analysis.discovery
    if discovery.as_published:
        return
    labels = discovery.evidence.genes["label"]
    results = discovery.synonymous_results
    quantiles = against_uniform(labels, results["log10_p"])
    if quantiles.empty:
        yield Note("There are too few synonymous mutations to check the gene test on.")
        return
    names = labels.mask(results["one_variant"], labels + " (rests on one variant)")
    found = names[results["significant"]].tolist()
    verdict = f"Significant: {some(found, 8)}." if found else "No gene is significant."
    method = (
        f"Synonymous mutations are taken as missense, in {len(results):,} genes. {verdict} "
        "Points should lie in or below the band: tests of small counts are conservative."
    )
    yield joint_quantile_plot(quantiles, about=_about(analysis), method=method)


def _about(analysis: Analysis) -> About:
    caption = about(*analysis.discovery.burdens)
    if analysis.pooling.is_pooled:
        caption = caption._replace(source=f"Pooled: {caption.source}")
    if analysis.score:
        caption = caption._replace(source=f"{caption.source}. Missense graded by {analysis.score}")
    return caption
