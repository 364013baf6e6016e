"""Mutations by conservation state."""

from collections.abc import Iterator

import pandas as pd

from conatlas.api.denovo.sections.captions import COUNTS, FOLD, P, Q
from conatlas.callbacks import allele_tables
from conatlas.callbacks.site import problem
from conatlas.components import text
from conatlas.components.blocks import About, Block, Chart, Column, Listing, Note
from conatlas.components.figures.alleles import Series, ratios
from conatlas.components.links import state_links
from conatlas.components.theme import MATCHED, PLAIN
from conatlas.data.errors import InputError
from conatlas.pipeline.conshmm.alleles.tables import model_for
from conatlas.pipeline.denovo.answers import Answers
from conatlas.pipeline.denovo.by_state import FATES, StateTests

MOST_CHANGES = 12
BACKGROUNDS = [
    Series("Against bases", PLAIN, "plain_fold", "plain_fold_low", "plain_fold_high", "plain_log10_p"),
    Series("Against mutability", MATCHED, "fold", "fold_low", "fold_high", "log10_p"),
]
DIRECT = [Series("Cases over controls", MATCHED, *(f"controls_{name}" for name in ("ratio", "low", "high", "log10_p")))]
TESTS = [
    *COUNTS,
    *FOLD,
    P,
    Q._replace(tip="False discovery rate, within this table"),
    Column("plain_fold", "Fold against bases", text.fixed, "Misleading alone: CpG-rich states look enriched"),
]


def _chart(
    name: str, title: str, table: pd.DataFrame, labels: pd.Series, method: str, about: About, *, direct: bool
) -> Chart:
    starred = table["controls_log10_q" if direct else "log10_q"] < text.LOG10_LEVEL
    titles = str(labels.name), "Ratio of shares" if direct else "Observed / expected"
    data, layout = ratios(table, labels.tolist(), DIRECT if direct else BACKGROUNDS, starred, titles)
    return Chart(name, title, method, about, data, layout, table, 380, len(table) > MOST_CHANGES, dense=[["xaxis"]])


def _charts(tests: StateTests, order: pd.Index, about: About) -> Iterator[Chart]:
    by_state, by_group, changes = tests.tables.values()
    by_state = by_state.set_index("state").reindex(order).dropna(subset="expected").reset_index()
    states = by_state["state"].astype(str).rename("State")
    if tests.controls_tested:
        method = (
            f"Each state's share of {tests.tested:,} cases' mutations over its share of {tests.controls_tested:,} "
            "controls', with 95% intervals. Exact test of the ratio, two-sided."
        )
        yield _chart(
            "states-controls", "Cases against controls, by state", by_state, states, method, about, direct=True
        )
    within = f" within {tests.background.file}" * bool(tests.background.file)
    method = (
        f"{tests.tested:,} mutations over {tests.bases:,} covered bases{within}, with 95% intervals. Stars are for "
        "the background weighted by trinucleotide mutability; exact binomial test, two-sided."
    )
    yield _chart("by-state", "De novo mutations by state", by_state, states, method, about, direct=False)
    groups = by_group["group"].rename("Inferred group of states")
    yield _chart("by-state-group", "By group of states", by_group, groups, method, about, direct=False)
    moves = changes[changes["state"] != changes["alt_state"]]
    top = moves.sort_values(["log10_p", "expected"], ascending=[True, False]).head(MOST_CHANGES)
    labels = (top["state"].astype(str) + " → " + top["alt_state"].astype(str)).rename("Reference → alternate state")
    if len(top):
        method += f" The {len(top)} smallest p of {len(moves):,} changes, so some stand out by chance."
        yield _chart("by-state-change", "By change of state", top, labels, method, about, direct=False)


def conservation(answers: Answers) -> Iterator[Block]:
    try:
        tests = answers.states
    except InputError as error:
        yield problem(error)._replace(tone="warning", title="Not tested by state")
        return
    cohort, dataset = answers.results.study.cases, tests.background.dataset
    model = model_for(answers.results.store, dataset)
    fates = tests.rows["fate"].value_counts(sort=False).rename("rows").reset_index().query("rows > 0")
    yield Note(", ".join(f"{row.rows:,} {row.fate}" for row in fates.itertuples()) + ".", title="Rows")
    about = allele_tables.about(dataset, model)
    flag = " · ".join(filter(None, ["Simulated data" * cohort.simulated, about.flag]))
    yield from _charts(tests, model.states.index, About(f"{cohort.title}. {about.source}", flag, about.citations))
    note = (
        "Trinucleotides do not explain all of mutability or of calling: CpG islands mutate less than their context "
        "predicts, and repeats are called less. Confirm a difference against controls."
    )
    state = Column("state", "State", text.count, link=state_links(model.dataset.name))
    yield Listing("States", tests.tables["by_state"], [state, Column("group", "Group"), *TESTS], note, "by_state")
    columns = [state, state._replace(field="alt_state", heading="Alternate state"), *TESTS]
    changes = tests.tables["by_state_change"].sort_values("log10_p")
    yield Listing("Changes of state", changes, columns, paged="by_state_change")
    columns = [Column("fate", "Fate"), Column("rows", "Rows", text.count), Column("meaning", "Meaning")]
    yield Listing("What became of each row", fates.assign(meaning=fates["fate"].map(FATES)), columns)
