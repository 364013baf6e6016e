"""Mutations by conservation state."""

from collections.abc import Iterator

import pandas as pd

from conatlas.api.alleles.captions import about as about_allele_table
from conatlas.api.denovo.sections.captions import EXPECTED, FOLD, FOLD_INTERVAL, OBSERVED, SIMULATED, P, Q
from conatlas.components import text
from conatlas.components.blocks import About, Block, Chart, Column, Listing, Note
from conatlas.components.figures.alleles import Series, ratios
from conatlas.components.links import state_links
from conatlas.components.theme import MATCHED, PLAIN
from conatlas.data.errors import InputError
from conatlas.pipeline.conshmm.alleles.tables import model_for
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.by_state import FATES, StateTests
from conatlas.pipeline.denovo.cohort import Cohort

MOST_CHANGES = 12  # also the most that a chart of half the width has room for
AGAINST_BACKGROUNDS = [
    Series("Against bases", PLAIN, "plain_fold", "plain_fold_low", "plain_fold_high", "plain_log10_p"),
    Series("Against mutability", MATCHED, "fold", "fold_low", "fold_high", "log10_p"),
]
AGAINST_CONTROLS = [
    Series("Cases over controls", MATCHED, "controls_ratio", "controls_low", "controls_high", "controls_log10_p")
]
TEST_COLUMNS = [
    OBSERVED,
    EXPECTED,
    FOLD,
    *FOLD_INTERVAL,
    P,
    Q._replace(tip="False discovery rate, within this table"),
    Column("plain_fold", "Fold against bases", text.fixed, tip="Misleading alone: CpG-rich states look enriched"),
]
FATE_COLUMNS = [Column("fate", "Fate"), Column("rows", "Rows", text.count), Column("meaning", "Meaning")]
CAUTION = (
    "Trinucleotides do not explain all of mutability or of calling: CpG islands mutate less than their context "
    "predicts, and repeats are called less. Confirm a difference against controls."
)


def conservation(analysis: Analysis) -> Iterator[Block]:
    """The tests by state, by group of states and by change of state, or why there are none."""
    try:
        tests = analysis.states
    except InputError as error:
        yield Note(error.message.strip(), "warning", title="Not tested by state")
        return
    allele_table = tests.background.dataset
    model = model_for(analysis.store, allele_table)
    fates = tests.rows["fate"].value_counts(sort=False).rename("rows").reset_index().query("rows > 0")
    yield Note(", ".join(f"{row.rows:,} {row.fate}" for row in fates.itertuples()) + ".", title="Rows")
    caption = _caption(analysis.study.cases, about_allele_table(allele_table, model))
    yield from _charts(tests, model.states.index, caption)

    state = Column("state", "State", text.count, link=state_links(model.dataset.name))
    alt_state = state._replace(field="alt_state", heading="Alternate state")
    state_columns = [state, Column("group", "Group"), *TEST_COLUMNS]
    yield Listing("States", tests.by_state, state_columns, note=CAUTION, paged="by_state")
    changes = tests.by_change.sort_values("log10_p")
    yield Listing("Changes of state", changes, [state, alt_state, *TEST_COLUMNS], paged="by_state_change")
    yield Listing("What became of each row", fates.assign(meaning=fates["fate"].map(FATES)), FATE_COLUMNS)


def _caption(cohort: Cohort, about_table: About) -> About:
    flags = [SIMULATED] if cohort.simulated else []
    if about_table.flag:
        flags.append(about_table.flag)
    return About(f"{cohort.title}. {about_table.source}", " · ".join(flags), about_table.citations)


def _charts(tests: StateTests, state_order: pd.Index, about: About) -> Iterator[Chart]:
    by_state = tests.by_state.set_index("state").reindex(state_order).dropna(subset="expected").reset_index()
    states = by_state["state"].astype(str).rename("State")
    if tests.controls_tested:
        method = (
            f"Each state's share of {tests.tested:,} cases' mutations over its share of {tests.controls_tested:,} "
            "controls', with 95% intervals. Exact test of the ratio, two-sided."
        )
        title = "Cases against controls, by state"
        yield _chart("states-controls", title, by_state, states, method=method, about=about, against_controls=True)

    within = f" within {tests.background.file}" if tests.background.file else ""
    method = (
        f"{tests.tested:,} mutations over {tests.bases:,} covered bases{within}, with 95% intervals. Stars are for "
        "the background weighted by trinucleotide mutability; exact binomial test, two-sided."
    )
    yield _chart("by-state", "De novo mutations by state", by_state, states, method=method, about=about)
    groups = tests.by_group["group"].rename("Inferred group of states")
    yield _chart("by-state-group", "By group of states", tests.by_group, groups, method=method, about=about)

    changes = tests.by_change[tests.by_change["state"] != tests.by_change["alt_state"]]
    top = changes.sort_values(["log10_p", "expected"], ascending=[True, False]).head(MOST_CHANGES)
    if len(top):
        labels = (top["state"].astype(str) + " → " + top["alt_state"].astype(str)).rename("Reference → alternate state")
        method += f" The {len(top)} smallest p of {len(changes):,} changes, so some stand out by chance."
        yield _chart("by-state-change", "By change of state", top, labels, method=method, about=about)


def _chart(
    name: str,
    title: str,
    table: pd.DataFrame,
    labels: pd.Series,
    *,
    method: str,
    about: About,
    against_controls: bool = False,
) -> Chart:
    """The name of `labels` is the title of the x axis."""
    if against_controls:
        series = AGAINST_CONTROLS
        log10_q = table["controls_log10_q"]
        y_title = "Ratio of shares"
    else:
        series = AGAINST_BACKGROUNDS
        log10_q = table["log10_q"]
        y_title = "Observed / expected"
    data, layout = ratios(table, labels.tolist(), series, log10_q < text.LOG10_LEVEL, (str(labels.name), y_title))
    return Chart(
        name=name,
        title=title,
        method=method,
        about=about,
        data=data,
        layout=layout,
        table=table,
        wide=len(table) > MOST_CHANGES,
        dense=[["xaxis"]],
    )
