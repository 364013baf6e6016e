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
from conatlas.pipeline.genome.variants.terms import NON_CODING, UNKNOWN, effect
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.stats.counts import benjamini_hochberg, rate_ratio, two_sided
from conatlas.pipeline.stats.shares import share_test

CLUSTER = 20  # bases
MOST_CODING = 0.25  # of a genome's mutations, about 0.015 are coding
FATES = {
    "tested": "a single-base change at a covered, callable base",
    "clustered": f"within {CLUSTER} bases after another of the same child, so probably the same event",
    "not callable": "outside the callable regions",
    "no context": "a letter beside it is not known, so it has no mutation rate",
    **{status: meaning for status, meaning in STATUSES.items() if status not in ("ok", "unchecked")},
    **{fate: LEDGER_FATES[fate] for fate in ("merged", *SET_ASIDE)},
}
LEVELS = {"by_state": ["state"], "by_state_group": ["group"], "by_state_change": PAIR}


@dataclass(frozen=True, eq=False)
class Background:
    """The substitutions that could have been found."""

    dataset: Dataset
    changes: pd.DataFrame
    callable: Intervals | None = None
    file: str = ""


@dataclass(frozen=True, eq=False)
class StateTests:
    background: Background
    tables: dict[str, pd.DataFrame]  # by the names in LEVELS
    rows: pd.DataFrame  # line, fate, state and alt_state
    tested: int
    bases: int  # of the background, on the chromosomes that have a mutation
    controls_tested: int


def background(dataset: Dataset, bed: Source | None) -> Background:
    if bed is None:
        return Background(dataset, changes_by_chromosome(dataset))
    regions = regions_for(dataset, bed.name, io.BytesIO(bed.unpacked()))
    return Background(dataset, changes_within(dataset, {bed.name: regions}), regions, bed.name)


def check_whole_genomes(cohort: Cohort) -> None:
    """Exons are conserved, so any cohort that was called only there would look enriched."""
    remedy = f"a BED file of the regions in which mutations could be called{hint('callable_regions')}."
    if cohort.sequencing == "exomes":
        raise InputError(f"Exomes cannot be tested against the whole genome. Give {remedy}")
    if cohort.sequencing is None:
        raise InputError(f"Say whether these are exomes or genomes{hint('sequencing')}. For exomes: give {remedy}")
    effects = per_distinct(cohort.entries["consequence"], effect)
    coding = (~effects.isin([NON_CODING, UNKNOWN])).groupby(mutation_numbers(cohort.entries)).any()
    if coding.sum() > max(2, MOST_CODING * len(coding)):
        raise InputError(
            f"{coding.mean():.0%} of these mutations are coding, unlike those of whole genomes. Give {remedy}"
        )


def place_mutations(cohort: Cohort, among: Background) -> pd.DataFrame:
    """For each entry: line, chrom, start, fate, state and alt_state."""
    entries = cohort.entries.reset_index(drop=True)
    again = pd.Series(mutation_numbers(entries)).duplicated()
    own = entries[(entries["skip"] == "") & ~again]
    table = checked_states(among.dataset, own, cohort.title, context=True).rename(columns={"ref_state": "state"})
    fate = table["status"].astype("str").replace({"ok": "tested", "unchecked": "no context"})
    fate = fate.mask((fate == "tested") & ~table["in_context"], "no context")
    if among.callable is not None:
        for chrom, starts in table["start"][fate == "tested"].groupby(table["chrom"]):
            regions = among.callable.get(sequence_key(chrom), NOWHERE)
            fate[starts.index[~inside(starts.to_numpy(), regions)]] = "not callable"
    named = table.assign(person=own["person"])[(fate == "tested") & (own["person"] != "")].sort_values("start")
    fate[named.index[named.groupby(["person", "chrom"])["start"].diff() <= CLUSTER]] = "clustered"
    fate = fate.reindex(entries.index).fillna(entries["skip"].replace("", "merged"))
    return table[["chrom", "start", *PAIR]].reindex(entries.index).assign(line=entries["line"], fate=fate)


def _expected(changes: pd.DataFrame, chromosomes: pd.Series) -> pd.DataFrame:
    """Each chromosome's mutations are shared out within it: chrX has fewer per base, and some are not called."""
    counts = changes["chrom"].map(chromosomes.value_counts()).fillna(0)
    weights = {"expected": changes["rate"], "plain_expected": changes["in_context"]}
    shares = {name: counts * own / own.groupby(changes["chrom"]).transform("sum") for name, own in weights.items()}
    return changes[PAIR].assign(**shares)[(counts > 0) & (changes["in_context"] > 0)]


def _tests(keys: list[str], expected: pd.DataFrame, cases: pd.DataFrame, controls: pd.DataFrame | None) -> pd.DataFrame:
    table = expected.groupby(keys)[["expected", "plain_expected"]].sum()

    def count(mutations: pd.DataFrame) -> np.ndarray:
        return mutations.groupby(keys).size().reindex(table.index, fill_value=0).to_numpy()

    observed = count(cases)
    weighted, plain = (share_test(observed, len(cases), table[name]) for name in table.columns)
    columns = {"observed": observed, "expected": table["expected"], **weighted}
    columns["log10_q"] = benjamini_hochberg(weighted["log10_p"])
    columns |= {"plain_expected": table["plain_expected"]} | {f"plain_{name}": own for name, own in plain.items()}
    if controls is not None and len(controls):
        direct = rate_ratio(observed, len(cases), count(controls), len(controls))
        log10_p = two_sided(direct["upper"], direct["lower"])
        columns |= {"controls_observed": count(controls)}
        columns |= {f"controls_{name}": direct[name] for name in ("ratio", "low", "high")}
        columns |= {"controls_log10_p": log10_p, "controls_log10_q": benjamini_hochberg(log10_p)}
    return pd.DataFrame(columns, table.index).reset_index()


def state_tests(cases: Cohort, controls: Cohort | None, among: Background, groups: pd.Series) -> StateTests:
    """Each state's, group's and change's share of the mutations, against its share of the rate and of the bases."""
    if among.callable is None:
        check_whole_genomes(cases)
    rows = place_mutations(cases, among)

    def grouped(table: pd.DataFrame) -> pd.DataFrame:
        table = table.astype(dict.fromkeys(PAIR, np.int64))
        return table.assign(group=table["state"].map(groups))

    if (tested := grouped(rows[rows["fate"] == "tested"])).empty:
        why = ", ".join(f"{count:,} {fate}" for fate, count in rows["fate"].value_counts().items())
        raise InputError(f"No mutation can be tested by state ({why}). {coverage_text(among.dataset)}")
    others = grouped(place_mutations(controls, among).query("fate == 'tested'")) if controls else None
    expected = grouped(_expected(among.changes, tested["chrom"]))
    tables = {name: _tests(keys, expected, tested, others) for name, keys in LEVELS.items()}
    tables["by_state"].insert(1, "group", tables["by_state"]["state"].map(groups))
    rows["fate"] = pd.Categorical(rows["fate"], list(FATES), ordered=True)
    rows = rows[(rows["fate"] == "tested") | ~rows.sort_values("fate", kind="stable")["line"].duplicated().sort_index()]
    bases = among.changes["in_context"][among.changes["chrom"].isin(tested["chrom"])].sum() // 3
    ledger = rows[["line", "fate", *PAIR]].reset_index(drop=True)
    if cases.uncalled:
        others = cases.uncalled.lines[["line", "fate"]].astype({"fate": ledger["fate"].dtype})
        ledger = pd.concat([ledger, others]).sort_values("line", kind="stable", ignore_index=True)
    return StateTests(among, tables, ledger, len(tested), int(bases), 0 if others is None else len(others))
