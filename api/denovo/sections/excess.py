"""How many mutations the cases have beyond expectation, and in which genes. Pooled cohorts are not counted."""

from collections.abc import Iterator

from conatlas.api.denovo.sections.captions import about
from conatlas.components.blocks import About, Block, Note, cited
from conatlas.components.figures import excess
from conatlas.data.dataset import Dataset
from conatlas.data.messages import hint
from conatlas.pipeline.constraint.releases import GNOMAD_2
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.burden import Burden
from conatlas.pipeline.denovo.discovery.excess import burden_by_loeuf, excess_by_class
from conatlas.pipeline.denovo.enrichment import synonymous_check


def per_child(analysis: Analysis) -> Iterator[Block]:
    """Each class's excess per child. It does not wait for the gene test."""
    cases = analysis.cases
    method = f"{_reliability(cases)} Left: mutations observed vs expected."
    yield excess.class_excess(excess_by_class(cases), about(cases), method)


def by_loeuf(analysis: Analysis) -> Iterator[Block]:
    """Each class's fold, from the most constrained tenth of the genes to the least. It does not wait either."""
    release = analysis.release
    table = burden_by_loeuf(analysis.cases, analysis.constraint_scores)
    if not table["genes"][table["decile"].notna()].any():
        yield Note(
            f"{release.title} has no LOEUF for these genes. To see the burden by decile, "
            f"choose another constraint release{hint('constraint')}."
        )
        return
    method = f"{_reliability(analysis.cases)} Synonymous mutations are the control."
    unscored = table[table["decile"].isna()]
    if unscored["genes"].any():
        method += f" Not drawn: {unscored['genes'].iloc[0]:,} genes without a LOEUF."
    yield excess.decile_folds(table, _about(analysis.cases, {"LOEUF": [release]}), method)


def by_gene_group(analysis: Analysis) -> Iterator[Block]:
    """The excess in known disease genes, in the significant genes that are new, and in the rest."""
    store = analysis.store
    disease_lists = store.datasets("diseases")
    if not disease_lists:
        advice = "How much of the excess lies in known disease genes? Their lists come with the published data."
        yield Note(advice, fetch="published")
        return
    discovery = analysis.discovery
    table = discovery.excess.query("gene_group != 'all'")
    sources = {"Known genes": disease_lists}
    if not discovery.as_published:
        sources["Gene thresholds"] = [store.get(GNOMAD_2, "constraint")]

    sentences = [_reliability(analysis.cases)]
    if table["share"].notna().any():
        sentences.append("Right: observed vs expected, and the share of the class's excess where that is sure enough.")
    else:
        sentences.append("Right: observed vs expected. No class's excess is sure enough to share out.")
    if table.query("gene_group == 'new'")["genes"].any():
        where = " in the pooled cohorts" if len(discovery.burdens) > 1 else ""
        sentences.append(f"New genes were chosen for their excess{where}, which overstates it.")
    sentences.append("Genes with an estimated rate are left out.")
    yield excess.gene_group_excess(table, _about(analysis.cases, sources), " ".join(sentences))


def _reliability(burden: Burden) -> str:
    """What the intervals allow for. A slide travels without the page's synonymous check, so a failed one is told."""
    intervals = "Lines: exact 95% intervals, taking the rates as known."
    if burden.calibrate or burden.rates.variance("lof"):
        intervals = "Lines: 95% intervals, allowing for the calibration's error."
    observed, expected = burden.totals.loc["syn", ["observed", "expected"]]
    if burden.calibrate or not synonymous_check(burden).flagged:
        return intervals
    if not observed:
        return f"There are no synonymous mutations to check the expectation on. {intervals}"
    effect = "overstated" if observed > expected else "understated"
    return f"Synonymous mutations are at {observed / expected:.2f}-fold, so excesses may be {effect}. {intervals}"


def _about(burden: Burden, sources: dict[str, list[Dataset]]) -> About:
    """The cohort and its rates, and then further data sets, each after what it was used for."""
    caption = about(burden)
    parts = [caption.source]
    citations = caption.citations
    for use, datasets in sources.items():
        parts.append(f"{use}: {', '.join(dataset.title for dataset in datasets)}")
        citations += cited(*datasets)
    return About(". ".join(parts), caption.flag, citations)
