"""A methods paragraph that says what this analysis did, for pasting into a paper."""

from data import VERSION
from data.sources import ARNESON_2020, SAMOCHA_2014
from pipeline.alleles.mutations import CLUSTER
from pipeline.alleles.tables import method
from pipeline.denovo.answers import Answers
from pipeline.denovo.enrichment import gene_threshold, tested_classes
from pipeline.denovo.model import PATERNAL_TO_MATERNAL
from pipeline.denovo.set_tests import GO_SIZES, LENGTH_STRATA


def methods(answers: Answers) -> str:
    by_gene = [] if answers.results.bare else [*_model(answers), *_tests(answers), *_comparisons(answers)]
    intake = answers.results.study.intake
    calling = intake.vcf.origin.method if intake and intake.vcf else ""
    return " ".join(filter(None, [calling, *by_gene, *_states(answers)]))


def _states(answers: Answers) -> list[str]:
    if not answers.state_tables():
        return []
    tests, dataset = answers.states, answers.states.background.dataset
    within = f", within the regions of {tests.background.file}" * bool(tests.background.file)
    return [
        f"Allele-specific conservation states ({dataset.title}, {method(dataset)}; {ARNESON_2020}) were looked up "
        f"for {tests.tested:,} single-base mutations with Constraint Atlas {VERSION}, counting a child's mutations "
        f"within {CLUSTER} bases once.",
        "The share of each state, group and change of state was compared, by a two-sided exact binomial test, with "
        f"its share of the trinucleotide mutation rate ({SAMOCHA_2014}) over each chromosome's covered bases{within}.",
    ]


def _model(answers: Answers) -> list[str]:
    analysis = answers.results.cases
    cohort, settings, genes = analysis.cohort, analysis.settings, analysis.model.genes
    sentences = [
        f"{'Simulated de' if cohort.simulated else 'De'} novo mutations in {cohort.trios:,} trios were analysed with "
        f"Constraint Atlas {VERSION}, in the framework of {SAMOCHA_2014}.",
        f"A gene's expected count in each class was twice the number of trios times its rate in {analysis.rates.name} "
        f"({analysis.rates.citation}), which covers {(~genes['estimated']).sum():,} genes.",
        "Loss of function (LoF) comprised nonsense, essential splice site and frameshift mutations.",
    ]
    if cohort.annotation:
        sentences.append(
            f"Consequences were called by the program on one transcript per gene of {cohort.annotation}: MANE Select, "
            "else the canonical, else the longest."
        )
    if settings.as_published:
        sentences.append("Gene names were matched as written, and mutations in genes without a rate counted in totals.")
    else:
        sentences.append(
            "In each gene, a mutation took the class of the MANE or canonical transcript where one was marked, else "
            "its most severe. "
            "Gene names were resolved to HGNC identity, and mutations in genes without a rate were not tested."
        )
    if estimated := int(genes["estimated"].sum()):
        sentences.append(f"Another {estimated:,} genes were tested singly, on rates estimated from gnomAD 2.1.")
    sentences.append(
        "Expectations on chrX were not corrected for sex."
        if analysis.model.x_factor is None
        else f"Expectations on chrX were multiplied by {analysis.model.x_factor:.4f}, for {cohort.males:,} sons, "
        f"{cohort.females:,} daughters and a paternal to maternal ratio of {PATERNAL_TO_MATERNAL}."
    )
    if settings.gene_trios:
        own = ", ".join(f"{gene} ({trios:,} trios)" for gene, trios in settings.gene_trios.items())
        sentences.append(f"Genes followed up in a different number of trios were left out of the totals: {own}.")
    return sentences


def _tests(answers: Answers) -> list[str]:
    analysis = answers.results.cases
    published = analysis.settings.as_published
    test = (
        f"an exact binomial test against the synonymous count, which was {analysis.scale:.3f} times its expectation"
        if analysis.settings.calibrate
        else "an exact Poisson test"
    )
    family = f"{len(analysis.model.genes):,} genes and {len(tested_classes(analysis))} classes"
    null = (
        "with that of all genes by a two-sided rank-sum test"
        if published
        else "with its distribution when mutations pick genes in proportion to their rate"
    )
    return [
        f"Counts were compared with expectation by {test}: two-sided for synonymous and missense totals, "
        "and upper-tailed for other totals and for single genes.",
        f"The threshold for a gene was p < {gene_threshold(analysis):.3g}"
        + ("." if published else f" (Bonferroni over {family}), with each child counted once per gene."),
        "The number of genes hit more than once was compared with its exact distribution for as many mutations as "
        f"were {'expected' if published else 'observed'}.",
        "Gene sets were tested by an upper-tailed binomial test of their share of the mutations against their share "
        f"of the rate, and again within {LENGTH_STRATA} bands of gene length.",
        f"Gene Ontology terms of {GO_SIZES[0]} to {GO_SIZES[1]:,} genes were tested by the same binomial test.",
        "False discovery rates follow Benjamini and Hochberg, within each class.",
        f"The missense Z of genes hit ({answers.release.title}; {answers.release.manifest.credit.citation}) was "
        f"compared {null}.",
    ]


def _comparisons(answers: Answers) -> list[str]:
    asked, sentences = answers.questions, []
    others = [*answers.cohorts[1:], *(answers.groups if asked.split else [])]
    if others:
        named = "; ".join(f"{other.cohort.title}, {other.cohort.trios:,} trios" for other in others)
        test = (
            "Fisher's exact test against their synonymous counts"
            if answers.results.settings.calibrate
            else "an exact test of the ratio of mutations per trio"
        )
        sentences.append(f"Cohorts or groups ({named}) were compared directly by {test}, two-sided.")
    if asked.trait:
        sentences.append(f"Carriers and other children were compared for {asked.trait} by Fisher's exact test.")
    return sentences
