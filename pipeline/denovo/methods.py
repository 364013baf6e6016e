"""A methods paragraph for pasting into a paper. Each sentence is written from the analysis itself."""

from collections.abc import Callable, Iterable, Iterator

from conatlas.data import VERSION
from conatlas.data.errors import InputError, some
from conatlas.data.sources import ARNESON_2019, ARNESON_2020, KAPLANIS, SAMOCHA_2014
from conatlas.pipeline.conshmm.alleles.tables import method_text
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.burden import Burden
from conatlas.pipeline.denovo.by_state import StateTests
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.discovery.evidence import INFRAME_PER_MISSENSE
from conatlas.pipeline.denovo.discovery.gene_test import CONSTRAINED_PRIORITY
from conatlas.pipeline.denovo.discovery.severity import INFRAME, LOF, MISSENSE
from conatlas.pipeline.denovo.gene_tests import FAMILY_WISE_LEVEL, gene_threshold, tested_classes
from conatlas.pipeline.denovo.intake import CANONICAL_MARK, MANE_MARK
from conatlas.pipeline.denovo.model import PATERNAL_TO_MATERNAL
from conatlas.pipeline.denovo.set_tests import LENGTH_STRATA, MAX_GO_GENES, MIN_GO_GENES
from conatlas.pipeline.denovo.state_ledger import CLUSTER_BASES

HE_2013 = "He et al. 2013, PLoS Genet 9:e1003671"
MARK_NAMES = {MANE_MARK: "MANE", CANONICAL_MARK: "canonical"}


def methods(analysis: Analysis, *, partial: bool = False) -> str:
    """What was done to the input, the model, and every test of the analysis.

    If `partial`, a test that fails for its options goes unmentioned, as it does in a report that leaves it out.
    """
    sentences = []
    if analysis.study.cases.provenance:
        sentences.append(analysis.study.cases.provenance)
    parts: list[Callable[[Analysis], Iterable[str]]] = []
    if not analysis.bare:
        sentences.append(_cohort(analysis.cases.cohort))
        sentences += _classes(analysis.cases)
        sentences += _rates(analysis.cases)
        sentences += _count_tests(analysis.cases)
        parts = [_joint_test, _pooling, _other_rates, _recurrence, _gene_sets, _ontology, _z_scores, _power]
        parts += [_cohorts, _groups, _carriers]
    for part in (*parts, _states):
        try:
            sentences += list(part(analysis))
        except InputError:
            if not partial:
                raise
    return " ".join(sentences)


def _cohort(cohort: Cohort) -> str:
    trios = f"{cohort.trios:,} trios"
    details = [detail for detail in (cohort.sequencing, cohort.assembly) if detail]
    if details:
        trios += f" ({', '.join(details)})"
    kind = "Simulated de novo" if cohort.simulated else "De novo"
    program = f"Constraint Atlas {VERSION}"
    return f"{kind} mutations in {trios} were analysed with {program}, in the framework of {SAMOCHA_2014}."


def _classes(cases: Burden) -> Iterator[str]:
    yield "Loss of function (LoF) comprised nonsense, essential splice site and frameshift mutations."
    marks = cases.cohort.entries["canonical"]
    if cases.cohort.annotation:
        yield (
            f"Consequences were called by the program on one transcript per gene of {cases.cohort.annotation}: "
            "MANE Select, else the canonical, else the longest."
        )
    elif marks.any() and not cases.as_published:
        marked = " or ".join(name for mark, name in MARK_NAMES.items() if (marks == mark).any())
        yield f"In each gene, a mutation took the class of the {marked} transcript if marked, else its most severe."
    else:
        yield "Each mutation took the most severe of the consequences given for it."
    if cases.as_published:
        yield "Gene names were matched as written, and mutations in genes without a rate counted in totals."
    else:
        yield "Gene names were resolved to HGNC identity, and genes without a rate were left out of the totals."


def _rates(cases: Burden) -> Iterator[str]:
    is_estimated = cases.model.genes["estimated"]
    yield (
        f"A gene's expected count in each class was twice the number of trios times its rate in {cases.rates.name} "
        f"({cases.rates.citation}), which covers {(~is_estimated).sum():,} genes."
    )
    factors = cases.rates.facts.get("calibration")
    if factors:
        exomes = f", and all classes by {factors['exomes']} for exomes" if cases.rates.facts["exomes"] else ""
        yield (
            f"That table multiplies ExAC's sequence rates by {factors['missense']} for missense and {factors['lof']} "
            f"for LoF, as fitted in LoF-tolerant genes of 31,058 trios{exomes}."
        )
    if is_estimated.any():
        yield f"Another {is_estimated.sum():,} genes were tested singly, on rates that were estimated to err upward."
    if cases.model.x_factor is None:
        yield "Expectations on chrX were not corrected for sex."
    else:
        yield (
            f"Expectations on chrX were multiplied by {cases.model.x_factor:.4f}, for {cases.cohort.males:,} sons, "
            f"{cases.cohort.females:,} daughters and a paternal to maternal ratio of {PATERNAL_TO_MATERNAL}."
        )
    if cases.gene_trios:
        followed_up = ", ".join(f"{gene} ({trios:,} trios)" for gene, trios in cases.gene_trios.items())
        yield f"Genes followed up in a different number of trios were left out of the totals: {followed_up}."


def _count_tests(cases: Burden) -> Iterator[str]:
    test = "an exact Poisson test"
    if cases.calibrate:
        test = f"an exact binomial test against the synonymous count, which was {cases.scale:.3f} times its expectation"
    yield (
        f"Counts were compared with expectation by {test}: two-sided for synonymous and missense totals, "
        "and upper-tailed for other totals and for single genes."
    )
    variance = cases.rates.variance("lof")
    if variance:
        yield (
            f"Class totals allowed for the error of the rates' calibration ({variance**0.5:.1%} for LoF), "
            "by taking each expectation as a count of that precision in an exact comparison of two rates."
        )
    subject = "a gene" if cases.as_published else "a gene in one class"
    threshold = f"The threshold for {subject} was p < {gene_threshold(cases):.3g}"
    if not cases.as_published:
        threshold += f" (Bonferroni over {len(cases.model.genes):,} genes and {len(tested_classes(cases))} classes)"
        if (cases.mutations["person"] != "").any():
            threshold += ", with each child counted once per gene"
    yield f"{threshold}."


def _joint_test(analysis: Analysis) -> Iterator[str]:
    discovery = analysis.discovery
    if not discovery.tada:  # as published
        return
    yield (
        "Each gene also had one joint test, in which a child counted once. Its p was twice the smaller of two, as in "
        f"DeNovoWEST ({KAPLANIS.citation}): the exact upper tail of a severity-weighted count ({LOF} for LoF, "
        f"{MISSENSE} for missense and {INFRAME} for in-frame indels, which were expected at {INFRAME_PER_MISSENSE} "
        "times the missense rate), and that of the missense count joined with the clustering of those mutations."
    )
    yield from discovery.test.basis
    thresholds = discovery.test.thresholds
    yield (
        f"A family-wise error rate of {FAMILY_WISE_LEVEL} was divided among {len(thresholds):,} genes by weighted "
        f"Bonferroni correction, with {CONSTRAINED_PRIORITY} times the weight for genes that are constrained in gnomAD "
        f"2.1, which gave thresholds from {thresholds.min():.2g} to {thresholds.max():.2g}."
    )
    yield f"Bayes factors and Bayesian false discovery rates were those of TADA ({HE_2013})."
    yield discovery.tada.description


def _pooling(analysis: Analysis) -> Iterator[str]:
    pooling = analysis.pooling
    if not pooling.is_pooled:
        return
    cohorts = "; ".join(map(_pooled_cohort, pooling.burdens))
    yield (
        f"For the joint test and TADA alone, observed and expected counts were summed over {pooling.trios:,} trios: "
        f"{cohorts}."
    )
    if pooling.is_checked:
        yield "Children in more than one cohort were looked for by their IDs and their variants."
    else:
        yield "For lack of positions, it could not be ruled out that children were in more than one cohort."
    for burden, children in zip(pooling.burdens, pooling.counted_elsewhere, strict=True):
        if children:
            yield f"Of {burden.cohort.title}, {children:,} children who may be in another cohort were left out."


def _pooled_cohort(burden: Burden) -> str:
    cohort = burden.cohort
    factor = burden.model.x_factor
    on_x = "chrX not corrected" if factor is None else f"chrX times {factor:.4f}"
    details = [f"{cohort.trios:,} trios", cohort.sequencing, cohort.assembly, f"{burden.rates.name} rates", on_x]
    return f"{cohort.title} ({', '.join(filter(None, [*details, cohort.citation]))})"


def _other_rates(analysis: Analysis) -> Iterator[str]:
    yield f"The best genes were tested again with the rates of {analysis.other_rate_table.name}."


def _recurrence(analysis: Analysis) -> Iterator[str]:
    drawn = "expected" if analysis.as_published else "observed"
    yield (
        "The number of genes hit more than once was compared with its exact distribution for as many mutations as "
        f"were {drawn}."
    )


def _gene_sets(analysis: Analysis) -> Iterator[str]:
    titles = some([gene_set.title for gene_set in analysis.chosen_sets], 8)
    yield (
        f"Gene sets ({titles}) were tested by an upper-tailed binomial test of their share of the mutations against "
        f"their share of the rate, and again within {LENGTH_STRATA} bands of gene length."
    )


def _ontology(analysis: Analysis) -> Iterator[str]:
    yield f"Gene Ontology terms of {MIN_GO_GENES} to {MAX_GO_GENES:,} genes were tested by the same binomial test."
    yield "False discovery rates follow Benjamini and Hochberg, within each class."


def _z_scores(analysis: Analysis) -> Iterator[str]:
    null = "with its distribution when mutations pick genes in proportion to their rate"
    if analysis.as_published:
        null = "with that of all genes by a two-sided rank-sum test"
    release = f"{analysis.release.title}; {analysis.release.manifest.credit.citation}"
    yield f"The missense Z of genes hit ({release}) was compared {null}."


def _power(analysis: Analysis) -> Iterator[str]:
    if analysis.power:
        subject = f"{analysis.focus} mutations in {analysis.power.gene}"
        yield f"Power was computed for {subject}, at a relative risk of {analysis.relative_risk:g}."


def _cohorts(analysis: Analysis) -> Iterator[str]:
    cases, *others = analysis.cohorts
    for other in others:
        if other.rates.name != cases.rates.name:
            yield f"The expectation for {other.cohort.title} was from {other.rates.name} ({other.rates.citation})."
    if others:
        yield _compared("Cohorts", others, calibrated=analysis.calibrate)
    for (first, second), overlap in analysis.overlaps.items():
        if overlap.same_children:
            yield f"{first} and {second} share children, and were not tested against each other."


def _groups(analysis: Analysis) -> Iterator[str]:
    if analysis.split:
        yield _compared("Groups", analysis.groups, calibrated=analysis.calibrate)


def _compared(subject: str, burdens: Iterable[Burden], *, calibrated: bool) -> str:
    named = "; ".join(f"{burden.cohort.title}, {burden.cohort.trios:,} trios" for burden in burdens)
    test = "an exact test of the ratio of mutations per trio"
    if calibrated:
        test = "Fisher's exact test against their synonymous counts"
    return f"{subject} ({named}) were compared directly by {test}, two-sided, in all genes."


def _carriers(analysis: Analysis) -> Iterator[str]:
    if analysis.trait:
        row = analysis.carriers.iloc[0]
        yield (
            f"Carriers of a {row['class']} mutation in {row['genes']} were compared with other children for "
            f"{row['trait']} ({row['value']} against {row['other_value']}) by Fisher's exact test."
        )


def _states(analysis: Analysis) -> Iterator[str]:
    tests = analysis.states_if_possible
    if not tests:
        return
    basis = tests.basis
    states = f"Conservation states ({basis.dataset.title}; {ARNESON_2019})"
    subject = "The share of each state and group"
    if basis.has_alleles:
        source = f"{basis.dataset.title}, {method_text(basis.dataset)}; {ARNESON_2020}"
        states = f"Allele-specific conservation states ({source})"
        subject = "The share of each state, group and change of state"
    within = f" within the regions of {basis.bed.name}" if basis.bed else ""
    yield (
        f"{states} were looked up for {tests.tested:,} single-base mutations{within} with Constraint Atlas {VERSION}, "
        f"counting a child's mutations within {CLUSTER_BASES} bases once."
    )
    if basis.chain:
        yield (
            f"Positions were first lifted with {basis.chain.title}, which left out {_not_lifted(tests):,} mutations, "
            "and only bases to which it leads were counted."
        )
    if basis.has_rates:
        yield (
            f"{subject} was compared, by a two-sided exact binomial test, with its share of the trinucleotide "
            f"mutation rate ({SAMOCHA_2014}) over each chromosome's covered bases{within}."
        )
    if tests.controls_tested:
        yield (
            f"{subject} was compared with its share of {tests.controls_tested:,} mutations of the controls, "
            "by a two-sided exact test of the ratio."
        )


def _not_lifted(tests: StateTests) -> int:
    ledgers = [rows for rows in (tests.rows, tests.control_rows) if rows is not None]
    return sum((rows["fate"] == "not lifted").sum() for rows in ledgers)
