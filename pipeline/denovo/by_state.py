"""De novo mutations by conservation state, against where the mutation rates or the controls would put them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError
from conatlas.data.messages import fetch_hint, hint
from conatlas.pipeline.conshmm.alleles.changes import PAIR
from conatlas.pipeline.conshmm.alleles.tables import coverage_text
from conatlas.pipeline.conshmm.states.mutability import SUBSTITUTIONS_PER_BASE
from conatlas.pipeline.core.cells import per_distinct
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.ledger import mutation_numbers
from conatlas.pipeline.denovo.state_basis import Basis
from conatlas.pipeline.denovo.state_ledger import ledger, place_mutations
from conatlas.pipeline.genome.effects import NON_CODING, UNKNOWN
from conatlas.pipeline.genome.exome import build_of
from conatlas.pipeline.genome.variants.terms import most_severe_effect
from conatlas.pipeline.stats.counts import benjamini_hochberg, fraction_test, rate_ratio, two_sided

MAX_CODING_FRACTION = 0.25  # of a genome's mutations, about 0.015 are coding
CODING_BY_CHANCE = 2  # so few coding mutations pass in a cohort of any size


@dataclass(frozen=True, eq=False, kw_only=True)
class StateTests:
    """Observed against expected mutations, or against the controls', at up to three levels of detail."""

    basis: Basis
    by_state: pd.DataFrame
    by_group: pd.DataFrame  # by group of states
    by_change: pd.DataFrame | None  # by the states of the reference and the alternate allele, in an allele table
    rows: pd.DataFrame  # line, fate, state and alt_state
    control_rows: pd.DataFrame | None  # the same of the controls
    tested: int
    controls_tested: int
    bases: int  # that have a rate, on the chromosomes that have a mutation


def state_tests(
    cases: Cohort, controls: Cohort | None, basis: Basis, sum_rates: Callable[[Basis], pd.DataFrame]
) -> StateTests:
    """Test the fraction of the mutations in each state, group of states and change of state.

    Where the bases are known, each is a two-sided exact binomial test against the fraction of the trinucleotide
    mutation rate and, in the columns `plain_*`, against the fraction of the bases. With controls, `controls_*` is the
    exact test of two fractions' ratio. `sum_rates` may take long, so it is called only once nothing else can fail.
    """
    states = basis.model.states
    placed = place_mutations(cases, basis)
    tested = _tested(placed, states)
    if tested.empty:
        fates = ", ".join(f"{count:,} {fate}" for fate, count in placed["fate"].value_counts().items())
        raise InputError(f"No mutation can be tested by state ({fates}). {coverage_text(basis.dataset)}")
    control_rows = None
    in_controls = tested.iloc[:0]
    if controls:
        controls_placed = place_mutations(controls, basis)
        control_rows = ledger(controls_placed, controls)
        in_controls = _tested(controls_placed, states)

    expected = None
    bases = 0
    if basis.has_rates:
        rates = sum_rates(basis)
        expected = _expected(rates, tested["chrom"])
        expected["group"] = expected["state"].map(states["group"])
        bases = rates["in_context"][rates["chrom"].isin(tested["chrom"])].sum() // SUBSTITUTIONS_PER_BASE
    elif in_controls.empty:
        raise InputError(
            f"{why_no_rates(basis)} Or give controls, and the cases are compared with them{hint('controls')}.",
            fetch=build_of(basis.dataset.manifest.assembly),
        )

    def tests(keys: list[str]) -> pd.DataFrame:
        return _named(_tests(keys, expected, tested, in_controls), states)

    return StateTests(
        basis=basis,
        by_state=tests(["state", "group"]),
        by_group=tests(["group"]),
        by_change=tests(PAIR) if basis.has_alleles else None,
        rows=ledger(placed, cases),
        control_rows=control_rows,
        tested=len(tested),
        controls_tested=len(in_controls),
        bases=int(bases),
    )


def why_no_rates(basis: Basis) -> str:
    """What a segmentation lacks for the test against mutability."""
    assembly = basis.dataset.manifest.assembly
    build = build_of(assembly)
    remedy = f"download the genome of {build}{fetch_hint(build)}" if build else f"import the genome of {assembly}"
    return f"“{basis.dataset.name}” has states but no bases. To test against mutability, {remedy}."


def check_whole_genomes(cohort: Cohort) -> None:
    """Refuse others, for lack of callable regions. Exons are conserved, so calls made only there look enriched."""
    remedy = f"a BED file of the regions in which mutations could be called{hint('callable_regions')}."
    if cohort.sequencing == "exomes":
        raise InputError(f"Exomes cannot be tested against the whole genome. Give {remedy}")
    if cohort.sequencing is None:
        raise InputError(f"Say whether these are exomes or genomes{hint('sequencing')}. For exomes: give {remedy}")
    effects = per_distinct(cohort.entries["consequence"], most_severe_effect)
    is_coding = (~effects.isin([NON_CODING, UNKNOWN])).groupby(mutation_numbers(cohort.entries)).any()
    if is_coding.sum() > max(CODING_BY_CHANCE, MAX_CODING_FRACTION * len(is_coding)):
        raise InputError(
            f"{is_coding.mean():.0%} of these mutations are coding, unlike those of whole genomes. Give {remedy}"
        )


def _tested(placed: pd.DataFrame, states: pd.DataFrame) -> pd.DataFrame:
    tested = placed[placed["fate"] == "tested"].fillna({"alt_state": 0}).astype(dict.fromkeys(PAIR, np.int64))
    return tested.assign(group=tested["state"].map(states["group"]))


def _expected(rates: pd.DataFrame, chromosomes: pd.Series) -> pd.DataFrame:
    """Each chromosome's mutations are spread within it: chrX has fewer per base, and some are not called."""
    on_chromosome = rates["chrom"].map(chromosomes.value_counts()).fillna(0)

    def spread_by(weights: pd.Series) -> pd.Series:
        return on_chromosome * weights / weights.groupby(rates["chrom"]).transform("sum")

    table = rates[PAIR].assign(expected=spread_by(rates["rate"]), plain_expected=spread_by(rates["in_context"]))
    return table[(on_chromosome > 0) & (rates["in_context"] > 0)]


def _tests(keys: list[str], expected: pd.DataFrame | None, cases: pd.DataFrame, controls: pd.DataFrame) -> pd.DataFrame:
    """A row for each value of the keys that has an expectation or, without any, that has a mutation."""
    possible = pd.concat([cases, controls]) if expected is None else expected
    index = possible.groupby(keys).size().index

    def count(mutations: pd.DataFrame) -> np.ndarray:
        return mutations.groupby(keys).size().reindex(index, fill_value=0).to_numpy()

    observed = count(cases)
    columns = {"observed": observed}
    if expected is not None:
        sums = expected.groupby(keys)[["expected", "plain_expected"]].sum()
        against_rate = fraction_test(observed, len(cases), sums["expected"])
        against_bases = fraction_test(observed, len(cases), sums["plain_expected"])
        columns |= {
            "expected": sums["expected"],
            **against_rate,
            "log10_q": benjamini_hochberg(against_rate["log10_p"]),
            "plain_expected": sums["plain_expected"],
            **{f"plain_{name}": values for name, values in against_bases.items()},
        }
    if len(controls):
        in_controls = count(controls)
        direct = rate_ratio(observed, len(cases), in_controls, len(controls))
        log10_p = two_sided(direct["upper"], direct["lower"])
        columns |= {
            "controls_observed": in_controls,
            "controls_ratio": direct["ratio"],
            "controls_low": direct["low"],
            "controls_high": direct["high"],
            "controls_log10_p": log10_p,
            "controls_log10_q": benjamini_hochberg(log10_p),
        }
    return pd.DataFrame(columns, index=index).reset_index()


def _named(tests: pd.DataFrame, states: pd.DataFrame) -> pd.DataFrame:
    """With the plain names of its states and groups, as the last columns."""
    if "state" in tests:
        tests["name"] = tests["state"].map(states["name"])
    if "alt_state" in tests:
        tests["alt_name"] = tests["alt_state"].map(states["name"])
    if "group" in tests:
        tests["group_name"] = tests["group"].map(states.groupby("group")["group_name"].first())
    return tests
