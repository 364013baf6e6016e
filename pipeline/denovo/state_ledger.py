"""Each mutation's conservation state, or the reason why it is not tested by state."""

import numpy as np
import pandas as pd

from conatlas.pipeline.conshmm.alleles.changes import PAIR
from conatlas.pipeline.conshmm.alleles.lookup import STATUSES, checked_states, reference_matches
from conatlas.pipeline.conshmm.states.mutability import substitution_states
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.core.intervals import NOWHERE, inside
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.fates import FATES as LEDGER_FATES
from conatlas.pipeline.denovo.fates import SET_ASIDE
from conatlas.pipeline.denovo.ledger import mutation_numbers
from conatlas.pipeline.denovo.state_basis import Basis
from conatlas.pipeline.genome.lifting import lift_substitutions
from conatlas.pipeline.genome.variants.sites import check_reference_bases, substitutions

CLUSTER_BASES = 20
FATES = {
    "tested": "a single-base change at a covered, callable base",
    "clustered": f"within {CLUSTER_BASES} bases after another of the same child, so probably the same event",
    "not callable": "outside the callable regions",
    "no context": "its base or one beside it is not known, so it has no mutation rate",
    "ref_mismatch": "its reference base is not that of the states' assembly",
    "uncovered": "the position has no state",
    "not lifted": "the chain gives its position no place on the states' build",
    "indel": "an insertion or deletion; only substitutions are tested",
    **{status: STATUSES[status] for status in ("not_snv", "no_position")},
    **{fate: LEDGER_FATES[fate] for fate in ("merged", *SET_ASIDE)},
}


def place_mutations(cohort: Cohort, basis: Basis) -> pd.DataFrame:
    """For each entry: line, fate, state and alt_state, and its chrom and start on the states' build."""
    entries = cohort.entries.reset_index(drop=True)
    is_repeat = pd.Series(mutation_numbers(entries)).duplicated()
    mutations = entries[(entries["skip"] == "") & ~is_repeat]
    lifted = lift_substitutions(basis.chain, mutations) if basis.chain else mutations
    sites = _states(basis, lifted, cohort.title)

    fate = sites["status"].astype("str").replace({"ok": "tested", "unchecked": "tested"})
    if basis.has_rates:
        fate = fate.mask((fate == "tested") & ~sites["in_context"], "no context")
    if basis.regions is not None:
        for chrom, starts in sites["start"][fate == "tested"].groupby(sites["chrom"]):
            regions = basis.regions.get(sequence_key(chrom), NOWHERE)
            fate[starts.index[~inside(starts.to_numpy(), regions)]] = "not callable"

    sites["person"] = mutations["person"]
    in_order = sites[(fate == "tested") & (sites["person"] != "")].sort_values("start")
    distance_to_previous = in_order.groupby(["person", "chrom"])["start"].diff()
    fate[in_order.index[distance_to_previous <= CLUSTER_BASES]] = "clustered"

    left_behind = substitutions(mutations.drop(lifted.index))["kind"].replace("snv", "not lifted")
    fate = pd.concat([fate, left_behind]).reindex(entries.index).fillna(entries["skip"].replace("", "merged"))
    return sites[["chrom", "start", *PAIR]].reindex(entries.index).assign(line=entries["line"], fate=fate)


def _states(basis: Basis, sites: pd.DataFrame, title: str) -> pd.DataFrame:
    """A cohort with many wrong reference bases is refused."""
    if basis.has_alleles:
        found = checked_states(basis.dataset, sites, title, context=True)
    else:
        found = substitution_states(basis.dataset, basis.genome, sites)
        found["alt_state"] = pd.Series(np.nan, found.index).astype("Int64")
        if basis.genome:
            check_reference_bases(reference_matches(found), basis.genome, title)
    return found.rename(columns={"ref_state": "state"})


def ledger(placed: pd.DataFrame, cohort: Cohort) -> pd.DataFrame:
    """A row for each mutation that is tested, and one for each input line that has none."""
    rows = placed.assign(fate=pd.Categorical(placed["fate"], list(FATES), ordered=True))
    is_best_of_line = ~rows.sort_values("fate", kind="stable")["line"].duplicated().sort_index()
    rows = rows[(rows["fate"] == "tested") | is_best_of_line]
    rows = rows[["line", "fate", *PAIR]].reset_index(drop=True)
    if not cohort.uncalled:
        return rows
    uncalled = cohort.uncalled.lines[["line", "fate"]].astype({"fate": rows["fate"].dtype})
    return pd.concat([rows, uncalled]).sort_values("line", kind="stable", ignore_index=True)
