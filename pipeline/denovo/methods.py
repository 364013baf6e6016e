"""A methods paragraph for pasting into a paper. Each sentence is written from the analyses and questions themselves."""

from collections.abc import Iterator

from conatlas.data import VERSION
from conatlas.data.errors import some
from conatlas.data.sources import ARNESON_2020, SAMOCHA_2014
from conatlas.pipeline.conshmm.alleles.tables import method
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.answers import Answers
from conatlas.pipeline.denovo.by_state import CLUSTER
from conatlas.pipeline.denovo.enrichment import gene_threshold, tested_classes
from conatlas.pipeline.denovo.model import PATERNAL_TO_MATERNAL
from conatlas.pipeline.denovo.set_tests import GO_SIZES, LENGTH_STRATA


def methods(answers: Answers) -> str:
    """What was done to the input, the model, and every test that the answers hold."""
    sentences = [answers.results.study.cases.provenance]
    if not answers.results.bare:
        cases = answers.results.cases
        sentences += [*_cohort(cases), *_classes(cases), *_rates(answers), *_tests(answers), *_comparisons(answers)]
    return " ".join(filter(None, [*sentences, *_states(answers)]))


def _cohort(analysis: Analysis) -> Iterator[str]:
    cohort = analysis.cohort
    details = ", ".join(filter(None, [cohort.sequencing, cohort.assembly]))
    trios = f"{cohort.trios:,} trios ({details})" if details else f"{cohort.trios:,} trios"
    kind = "Simulated de novo" if cohort.simulated else "De novo"
    program = f"Constraint Atlas {VERSION}"
    yield f"{kind} mutations in {trios} were analysed with {program}, in the framework of {SAMOCHA_2014}."


def _classes(analysis: Analysis) -> Iterator[str]:
    cohort = analysis.cohort
    yield "Loss of function (LoF) comprised nonsense, essential splice site and frameshift mutations."
    if cohort.annotation:
        yield (
            f"Consequences were called by the program on one transcript per gene of {cohort.annotation}: MANE Select, "
            "else the canonical, else the longest."
        )
    elif cohort.entries["canonical"].any() and not analysis.settings.as_published:
        marks = " or ".join(
            name for mark, name in ((2, "MANE"), (1, "canonical")) if (cohort.entries["canonical"] == mark).any()
        )
        yield f"In each gene, a mutation took the class of the {marks} transcript if marked, else its most severe."
    else:
        yield "Each mutation took the most severe of the consequences given for it."
    if analysis.settings.as_published:
        yield "Gene names were matched as written, and mutations in genes without a rate counted in totals."
    else:
        yield "Gene names were resolved to HGNC identity, and genes without a rate were left out of the totals."


def _rates(answers: Answers) -> Iterator[str]:
    cases = answers.results.cases
    cohort, genes = cases.cohort, cases.model.genes
    yield (
        f"A gene's expected count in each class was twice the number of trios times its rate in {cases.rates.name} "
        f"({cases.rates.citation}), which covers {(~genes['estimated']).sum():,} genes."
    )
    if factors := cases.rates.facts.get("calibration"):
        exomes = f", and all classes by {factors['exomes']} for exomes" if cases.rates.facts["exomes"] else ""
        yield (
            f"That table multiplies ExAC's sequence rates by {factors['missense']} for missense and {factors['lof']} "
            f"for LoF, as fitted in LoF-tolerant genes of 31,058 trios{exomes}."
        )
    if estimated := int(genes["estimated"].sum()):
        yield f"Another {estimated:,} genes were tested singly, on rates that were estimated to err upward."
    for other in answers.cohorts[1:]:
        if other.rates.name != cases.rates.name:
            yield f"The expectation for {other.cohort.title} was from {other.rates.name} ({other.rates.citation})."
    if cases.model.x_factor is None:
        yield "Expectations on chrX were not corrected for sex."
    else:
        yield (
            f"Expectations on chrX were multiplied by {cases.model.x_factor:.4f}, for {cohort.males:,} sons, "
            f"{cohort.females:,} daughters and a paternal to maternal ratio of {PATERNAL_TO_MATERNAL}."
        )
    if cases.settings.gene_trios:
        own = ", ".join(f"{gene} ({trios:,} trios)" for gene, trios in cases.settings.gene_trios.items())
        yield f"Genes followed up in a different number of trios were left out of the totals: {own}."


def _tests(answers: Answers) -> Iterator[str]:
    cases = answers.results.cases
    published = cases.settings.as_published
    test = "an exact Poisson test"
    if cases.settings.calibrate:
        test = f"an exact binomial test against the synonymous count, which was {cases.scale:.3f} times its expectation"
    yield (
        f"Counts were compared with expectation by {test}: two-sided for synonymous and missense totals, "
        "and upper-tailed for other totals and for single genes."
    )
    if variance := cases.rates.variance("lof"):
        yield (
            f"Class totals allowed for the error of the rates' calibration ({variance**0.5:.1%} for LoF), "
            "by taking each expectation as a count of that precision in an exact comparison of two rates."
        )
    threshold = f"The threshold for a gene was p < {gene_threshold(cases):.3g}"
    if not published:
        threshold += f" (Bonferroni over {len(cases.model.genes):,} genes and {len(tested_classes(cases))} classes)"
        if (cases.mutations["person"] != "").any():
            threshold += ", with each child counted once per gene"
    yield f"{threshold}."
    yield f"The best genes were tested again with the rates of {answers.other_rates.name}."
    yield (
        "The number of genes hit more than once was compared with its exact distribution for as many mutations as "
        f"were {'expected' if published else 'observed'}."
    )
    yield (
        f"Gene sets ({some([own.title for own in answers.sets], 8)}) were tested by an upper-tailed binomial test of "
        f"their share of the mutations against their share of the rate, and again within {LENGTH_STRATA} bands of "
        "gene length."
    )
    yield f"Gene Ontology terms of {GO_SIZES[0]} to {GO_SIZES[1]:,} genes were tested by the same binomial test."
    yield "False discovery rates follow Benjamini and Hochberg, within each class."
    null = "with its distribution when mutations pick genes in proportion to their rate"
    if published:
        null = "with that of all genes by a two-sided rank-sum test"
    release = f"{answers.release.title}; {answers.release.manifest.credit.citation}"
    yield f"The missense Z of genes hit ({release}) was compared {null}."
    if answers.power:
        subject = f"{answers.classes[0]} mutations in {answers.power[0]}"
        yield f"Power was computed for {subject}, at a relative risk of {answers.questions.relative_risk:g}."


def _comparisons(answers: Answers) -> Iterator[str]:
    asked = answers.questions
    others = [*answers.cohorts[1:], *(answers.groups if asked.split else [])]
    if others:
        named = "; ".join(f"{other.cohort.title}, {other.cohort.trios:,} trios" for other in others)
        test = "an exact test of the ratio of mutations per trio"
        if answers.results.settings.calibrate:
            test = "Fisher's exact test against their synonymous counts"
        yield f"Cohorts or groups ({named}) were compared directly by {test}, two-sided, in all genes."
    for (first, second), found in answers.overlaps.items():
        if found.same_children:
            yield f"{first} and {second} share children, and were not tested against each other."
    if asked.trait:
        test = answers.carriers.iloc[0]
        yield (
            f"Carriers of a {test['class']} mutation in {test['genes']} were compared with other children for "
            f"{test['trait']} ({test['value']} against {test['other_value']}) by Fisher's exact test."
        )


def _states(answers: Answers) -> Iterator[str]:
    if not answers.state_tables():
        return
    tests, dataset = answers.states, answers.states.background.dataset
    within = f", within the regions of {tests.background.file}" if tests.background.file else ""
    yield (
        f"Allele-specific conservation states ({dataset.title}, {method(dataset)}; {ARNESON_2020}) were looked up "
        f"for {tests.tested:,} single-base mutations with Constraint Atlas {VERSION}, counting a child's mutations "
        f"within {CLUSTER} bases once."
    )
    yield (
        "The share of each state, group and change of state was compared, by a two-sided exact binomial test, with "
        f"its share of the trinucleotide mutation rate ({SAMOCHA_2014}) over each chromosome's covered bases{within}."
    )
