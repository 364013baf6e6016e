"""Mutations by conservation state."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from conatlas.api.alleles.captions import about as about_states
from conatlas.api.denovo.sections.captions import EXPECTED, FOLD, FOLD_INTERVAL, OBSERVED, SIMULATED, P, Q
from conatlas.components import text
from conatlas.components.blocks import About, Block, Chart, Column, Listing, Note
from conatlas.components.figures.alleles import Series
from conatlas.components.figures.by_state import ratios_by_state, ratios_in_rows
from conatlas.components.links import state_links
from conatlas.components.theme import MATCHED, PLAIN
from conatlas.data.errors import InputError
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.by_state import StateTests, why_no_rates
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.state_basis import Basis
from conatlas.pipeline.denovo.state_ledger import FATES
from conatlas.pipeline.denovo.state_rates import NotSummedError
from conatlas.pipeline.genome.exome import build_of


class Against(NamedTuple):
    """How the ratios of one kind of test are drawn."""

    series: list[Series]
    log10_q: str  # the column that earns a star
    axis_title: str


MUTABILITY = Against(
    [
        Series("Against bases", PLAIN, "plain_fold", "plain_fold_low", "plain_fold_high", "plain_log10_p"),
        Series("Against mutability", MATCHED, "fold", "fold_low", "fold_high", "log10_p"),
    ],
    "log10_q",
    "Observed / expected",
)
CONTROLS = Against(
    [Series("Cases over controls", MATCHED, "controls_ratio", "controls_low", "controls_high", "controls_log10_p")],
    "controls_log10_q",
    "Ratio of shares",
)
MOST_CHANGES = 10
ROW_HEIGHT = 50  # pixels, for a name of two lines
FALSE_DISCOVERY = "False discovery rate, within this table"
MUTABILITY_COLUMNS = [
    EXPECTED,
    FOLD,
    P,
    Q._replace(tip=FALSE_DISCOVERY),
    *FOLD_INTERVAL,
    Column("plain_fold", "Fold against bases", text.fixed, tip="Misleading alone: CpG-rich states look enriched"),
]
CONTROL_COLUMNS = [
    Column("controls_observed", "In controls", text.count),
    Column("controls_ratio", "Cases over controls", text.fixed, tip="The ratio of the two shares of the mutations"),
    Column("controls_log10_p", "p against controls", text.p_value),
    Column("controls_log10_q", "q against controls", text.p_value, tip=FALSE_DISCOVERY),
]
NAME = Column("name", "Name", width=500)
GROUP = Column("group_name", "Group", width=500)
CAUTION = (
    "Trinucleotides do not explain all of mutability or of calling: CpG islands mutate less than their context "
    "predicts, and repeats are called less. Confirm a difference against controls."
)


def conservation(analysis: Analysis) -> Iterator[Block]:
    """The tests by group of states, by state and by change of state, or why there are none."""
    try:
        tests = analysis.states
    except NotSummedError as error:
        yield Note(error.message, title="Not tested yet")
        return
    except InputError as error:
        yield Note(error.message.strip(), "warning", title="Not tested by state", fetch=error.fetch)
        return
    basis = tests.basis
    fates = _fates(tests)
    counts = ", ".join(f"{row.rows:,} {row.fate}" for row in fates.itertuples() if row.rows)
    yield Note(f"{counts}. {_lifting(basis)}".strip(), title="Rows")
    if not basis.has_rates:
        build = build_of(basis.dataset.manifest.assembly)
        yield Note(why_no_rates(basis), title="Tested against the controls only", fetch=build)

    about = _caption(analysis.study.cases, basis)
    if tests.controls_tested:
        yield from _against_controls(tests, about)
    if basis.has_rates:
        yield from _against_mutability(tests, about)
    yield from _listings(tests)

    columns = [Column("fate", "Fate"), Column("rows", "Rows", text.count)]
    if "controls" in fates:
        columns.append(Column("controls", "Controls' rows", text.count))
    yield Listing("What became of each row", fates, [*columns, Column("meaning", "Meaning")])


def _fates(tests: StateTests) -> pd.DataFrame:
    counts = tests.rows["fate"].value_counts(sort=False).to_frame("rows")
    if tests.control_rows is not None:
        counts["controls"] = tests.control_rows["fate"].value_counts(sort=False)
    fates = counts[counts.any(axis=1)].reset_index()
    return fates.assign(meaning=fates["fate"].map(FATES))


def _lifting(basis: Basis) -> str:
    return f"Lifted with {basis.chain.title}." if basis.chain else ""


def _caption(cohort: Cohort, basis: Basis) -> About:
    of_states = about_states(basis.dataset, basis.model)
    flags = [SIMULATED] if cohort.simulated else []
    if of_states.flag:
        flags.append(of_states.flag)
    title = f"{cohort.title}, lifted from {basis.chain.manifest.assembly}" if basis.chain else cohort.title
    return About(f"{title}. {of_states.source}", " · ".join(flags), of_states.citations)


def _within(basis: Basis) -> str:
    return f" within {basis.bed.name}" if basis.bed else ""


def _against_controls(tests: StateTests, about: About) -> Iterator[Chart]:
    method = (
        f"The share of {tests.tested:,} cases' mutations over that of {tests.controls_tested:,} controls'"
        f"{_within(tests.basis)}, with 95% intervals. Exact test of the ratio, two-sided."
    )
    groups = _in_model_order(tests.by_group, tests.basis, "group")
    title = "Cases against controls, by group of states"
    yield _rows("groups-controls", title, groups, groups["group_name"], CONTROLS, method=method, about=about)
    yield _columns("states-controls", "Cases against controls, by state", tests, CONTROLS, method=method, about=about)


def _against_mutability(tests: StateTests, about: About) -> Iterator[Chart]:
    method = (
        f"{tests.tested:,} mutations over {tests.bases:,} covered bases{_within(tests.basis)}, with 95% intervals. "
        "Stars are for the background weighted by trinucleotide mutability; exact binomial test, two-sided."
    )
    groups = _in_model_order(tests.by_group, tests.basis, "group")
    title = "De novo mutations by group of states"
    yield _rows("by-state-group", title, groups, groups["group_name"], MUTABILITY, method=method, about=about)
    yield _columns("by-state", "De novo mutations by state", tests, MUTABILITY, method=method, about=about)
    if tests.by_change is None:
        return

    changes = tests.by_change[tests.by_change["state"] != tests.by_change["alt_state"]]
    top = changes.sort_values(["log10_p", "expected"], ascending=[True, False]).head(MOST_CHANGES)
    if len(top):
        names = pd.Series(f"{row.state}: {row.name}\n→ {row.alt_state}: {row.alt_name}" for row in top.itertuples())
        method += f" The {len(top)} smallest p of {len(changes):,} changes, so some stand out by chance."
        title = "De novo mutations by change of state"
        yield _rows("by-state-change", title, top, names, MUTABILITY, method=method, about=about)


def _in_model_order(table: pd.DataFrame, basis: Basis, key: str) -> pd.DataFrame:
    """As in the heatmap. `key` is "state" or "group"."""
    order = basis.model.states.reset_index()[[key]].drop_duplicates()
    return order.merge(table, on=key)


def _rows(
    name: str, title: str, table: pd.DataFrame, names: pd.Series, against: Against, *, method: str, about: About
) -> Chart:
    starred = table[against.log10_q] < text.LOG10_LEVEL
    data, layout = ratios_in_rows(table, names.tolist(), against.series, starred, against.axis_title)
    height = 90 + ROW_HEIGHT * max(len(table), 4)
    return Chart(name, title, method, about, data, layout, table, height=height, wide=True)


def _columns(name: str, title: str, tests: StateTests, against: Against, *, method: str, about: About) -> Chart:
    table = _in_model_order(tests.by_state, tests.basis, "state")
    starred = table[against.log10_q] < text.LOG10_LEVEL
    groups = tests.basis.model.states["group"]
    data, layout = ratios_by_state(table, groups, against.series, starred, against.axis_title)
    return Chart(name, title, method, about, data, layout, table, height=460, wide=True, dense=[["xaxis"]])


def _listings(tests: StateTests) -> Iterator[Listing]:
    columns = [OBSERVED]
    note = ""
    if tests.basis.has_rates:
        columns += MUTABILITY_COLUMNS
        note = CAUTION
    if tests.controls_tested:
        columns += CONTROL_COLUMNS
    state = Column("state", "State", text.count, link=state_links(tests.basis.model.dataset.name))

    groups = _in_model_order(tests.by_group, tests.basis, "group")
    yield Listing("Groups of states", groups, [GROUP, *columns], note=note)
    yield Listing("States", tests.by_state, [state, NAME, *columns, GROUP], paged="by_state")
    if tests.by_change is not None:
        alt_state = state._replace(field="alt_state", heading="Alternate state")
        names = [NAME, NAME._replace(field="alt_name", heading="Alternate state's name")]
        changes = tests.by_change.sort_values("log10_p")
        yield Listing("Changes of state", changes, [state, alt_state, *columns, *names], paged="by_state_change")
