"""De novo mutations by conservation state, against where the mutation rates would put them."""

import io
from dataclasses import dataclass

import numpy as np
import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.messages import hint
from conatlas.pipeline.conshmm.alleles.changes import PAIR, changes_by_chromosome, changes_within
from conatlas.pipeline.conshmm.alleles.lookup import STATUSES, checked_states
from conatlas.pipeline.conshmm.alleles.tables import coverage_text
from conatlas.pipeline.core.cells import per_distinct
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.core.intervals import NOWHERE, Intervals, inside
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.fates import FATES as LEDGER_FATES
from conatlas.pipeline.denovo.fates import SET_ASIDE
from conatlas.pipeline.denovo.ledger import mutation_numbers
from conatlas.pipeline.genome.annotation_sets import regions_for
from conatlas.pipeline.genome.effects import NON_CODING, UNKNOWN
from conatlas.pipeline.genome.variants.terms import most_severe_effect
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.stats.counts import benjamini_hochberg, fraction_test, rate_ratio, two_sided

CLUSTER_BASES = 20
MAX_CODING_FRACTION = 0.25  # of a genome's mutations, about 0.015 are coding
CODING_BY_CHANCE = 2  # so few coding mutations pass in a cohort of any size
SUBSTITUTIONS_PER_BASE = 3
FATES = {
    "tested": "a single-base change at a covered, callable base",
    "clustered": f"within {CLUSTER_BASES} bases after another of the same child, so probably the same event",
    "not callable": "outside the callable regions",
    "no context": "a letter beside it is not known, so it has no mutation rate",
    **{status: meaning for status, meaning in STATUSES.items() if status not in ("ok", "unchecked")},
    **{fate: LEDGER_FATES[fate] for fate in ("merged", *SET_ASIDE)},
}


@dataclass(frozen=True, eq=False)
class Background:
    """The substitutions that could have been found."""

    dataset: Dataset  # the allele table
    changes: pd.DataFrame
    callable_regions: Intervals | None = None
    file: str = ""  # of the callable regions


@dataclass(frozen=True, eq=False, kw_only=True)
class StateTests:
    """Observed against expected mutations, at three levels of detail."""

    background: Background
    by_state: pd.DataFrame
    by_group: pd.DataFrame  # by group of states
    by_change: pd.DataFrame  # by the states of the reference and the alternate allele
    rows: pd.DataFrame  # line, fate, state and alt_state
    tested: int
    controls_tested: int
    bases: int  # of the background, on the chromosomes that have a mutation


def background(dataset: Dataset, bed: Source | None) -> Background:
    """Every substitution of an allele table, or those within a BED file's regions."""
    if bed is None:
        return Background(dataset, changes_by_chromosome(dataset))
    regions = regions_for(dataset, bed.name, io.BytesIO(bed.unpacked()))
    return Background(dataset, changes_within(dataset, {bed.name: regions}), regions, bed.name)


def state_tests(cases: Cohort, controls: Cohort | None, possible: Background, state_groups: pd.Series) -> StateTests:
    """Test the fraction of the mutations in each state, group of states and change of state.

    Each is a two-sided exact binomial test against the fraction of the trinucleotide mutation rate and, in the columns
    `plain_*`, against the fraction of the bases. With controls, `controls_*` is the exact test of two fractions' ratio.
    """
    if possible.callable_regions is None:
        _check_whole_genomes(cases)
    placed = _place_mutations(cases, possible)
    tested = _with_groups(placed[placed["fate"] == "tested"], state_groups)
    if tested.empty:
        fates = ", ".join(f"{count:,} {fate}" for fate, count in placed["fate"].value_counts().items())
        raise InputError(f"No mutation can be tested by state ({fates}). {coverage_text(possible.dataset)}")
    in_controls = None
    if controls:
        in_controls = _with_groups(_place_mutations(controls, possible).query("fate == 'tested'"), state_groups)
    expected = _with_groups(_expected(possible.changes, tested["chrom"]), state_groups)

    by_state = _tests(["state"], expected, tested, in_controls)
    by_state.insert(1, "group", by_state["state"].map(state_groups))
    substitutions = possible.changes["in_context"][possible.changes["chrom"].isin(tested["chrom"])].sum()
    return StateTests(
        background=possible,
        by_state=by_state,
        by_group=_tests(["group"], expected, tested, in_controls),
        by_change=_tests(PAIR, expected, tested, in_controls),
        rows=_ledger(placed, cases),
        tested=len(tested),
        controls_tested=0 if in_controls is None else len(in_controls),
        bases=int(substitutions // SUBSTITUTIONS_PER_BASE),
    )


def _check_whole_genomes(cohort: Cohort) -> None:
    """Exons are conserved, so any cohort that was called only there would look enriched."""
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


def _place_mutations(cohort: Cohort, possible: Background) -> pd.DataFrame:
    """For each entry: line, chrom, start, fate, state and alt_state."""
    entries = cohort.entries.reset_index(drop=True)
    is_repeat = pd.Series(mutation_numbers(entries)).duplicated()
    mutations = entries[(entries["skip"] == "") & ~is_repeat]
    sites = checked_states(possible.dataset, mutations, cohort.title, context=True)
    sites = sites.rename(columns={"ref_state": "state"})

    fate = sites["status"].astype("str").replace({"ok": "tested", "unchecked": "no context"})
    fate = fate.mask((fate == "tested") & ~sites["in_context"], "no context")
    if possible.callable_regions is not None:
        for chrom, starts in sites["start"][fate == "tested"].groupby(sites["chrom"]):
            regions = possible.callable_regions.get(sequence_key(chrom), NOWHERE)
            fate[starts.index[~inside(starts.to_numpy(), regions)]] = "not callable"

    names_child = (fate == "tested") & (mutations["person"] != "")
    in_order = sites.assign(person=mutations["person"])[names_child].sort_values("start")
    distance_to_previous = in_order.groupby(["person", "chrom"])["start"].diff()
    fate[in_order.index[distance_to_previous <= CLUSTER_BASES]] = "clustered"

    fate = fate.reindex(entries.index).fillna(entries["skip"].replace("", "merged"))
    return sites[["chrom", "start", *PAIR]].reindex(entries.index).assign(line=entries["line"], fate=fate)


def _with_groups(table: pd.DataFrame, state_groups: pd.Series) -> pd.DataFrame:
    table = table.astype(dict.fromkeys(PAIR, np.int64))
    return table.assign(group=table["state"].map(state_groups))


def _expected(changes: pd.DataFrame, chromosomes: pd.Series) -> pd.DataFrame:
    """Each chromosome's mutations are spread within it: chrX has fewer per base, and some are not called."""
    on_chromosome = changes["chrom"].map(chromosomes.value_counts()).fillna(0)

    def spread_by(weights: pd.Series) -> pd.Series:
        return on_chromosome * weights / weights.groupby(changes["chrom"]).transform("sum")

    table = changes[PAIR].assign(expected=spread_by(changes["rate"]), plain_expected=spread_by(changes["in_context"]))
    return table[(on_chromosome > 0) & (changes["in_context"] > 0)]


def _tests(keys: list[str], expected: pd.DataFrame, cases: pd.DataFrame, controls: pd.DataFrame | None) -> pd.DataFrame:
    sums = expected.groupby(keys)[["expected", "plain_expected"]].sum()

    def count(mutations: pd.DataFrame) -> np.ndarray:
        return mutations.groupby(keys).size().reindex(sums.index, fill_value=0).to_numpy()

    observed = count(cases)
    against_rate = fraction_test(observed, len(cases), sums["expected"])
    against_bases = fraction_test(observed, len(cases), sums["plain_expected"])
    columns = {
        "observed": observed,
        "expected": sums["expected"],
        **against_rate,
        "log10_q": benjamini_hochberg(against_rate["log10_p"]),
        "plain_expected": sums["plain_expected"],
        **{f"plain_{name}": values for name, values in against_bases.items()},
    }
    if controls is not None and len(controls):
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
    return pd.DataFrame(columns, index=sums.index).reset_index()


def _ledger(placed: pd.DataFrame, cases: Cohort) -> pd.DataFrame:
    """A row for each mutation that is tested, and one for each input line that has none."""
    rows = placed.assign(fate=pd.Categorical(placed["fate"], list(FATES), ordered=True))
    is_best_of_line = ~rows.sort_values("fate", kind="stable")["line"].duplicated().sort_index()
    rows = rows[(rows["fate"] == "tested") | is_best_of_line]
    ledger = rows[["line", "fate", *PAIR]].reset_index(drop=True)
    if not cases.uncalled:
        return ledger
    uncalled = cases.uncalled.lines[["line", "fate"]].astype({"fate": ledger["fate"].dtype})
    return pd.concat([ledger, uncalled]).sort_values("line", kind="stable", ignore_index=True)
