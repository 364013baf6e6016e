"""The figures of a stored state model, for the Conservation states page and for notebooks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from conatlas.components import text
from conatlas.components.blocks import About, Block, Chart, Note, cited
from conatlas.components.figures import states as figures
from conatlas.components.figures.clades import (
    MOST_SPECIES_UNFOLDED,
    clade_colours,
    clade_columns,
    column_means,
    species_columns,
)
from conatlas.components.figures.emissions import HALVES, MEANINGS, emission_heatmap
from conatlas.components.figures.folds import FoldPanel
from conatlas.components.links import link
from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states.model_folds import LEAST_EXPECTED, LEAST_OBSERVED, FoldTable, model_folds
from conatlas.pipeline.conshmm.states.stored_models import (
    ModelView,
    StateFractions,
    is_of_excerpt,
    leaving,
    made_with,
    model_view,
    state_fractions,
)

SCALE_NAMES = {"fold": "one log scale", "column": "each column scaled from its least to its greatest in the model"}
IMPLIED = "implied by the model's transitions and not counted in a segmentation"


class HeatmapView(NamedTuple):
    """What the heatmap shows. Where no state or no species is chosen, all are."""

    states: Sequence[str] = ()  # numbers or group letters
    species: Sequence[str] = ()  # species or clades; each species that is chosen gets a column
    open_clades: Sequence[str] = ()
    show: str = "both"  # or a key of HALVES
    scale: str = "fold"  # a key of SCALE_NAMES; anything else hides the enrichments


WHOLE_MODEL = HeatmapView()


def heatmap(store: Store, name: str, view: HeatmapView = WHOLE_MODEL) -> Iterator[Block]:
    """The emissions, with all the model's enrichments beside them."""
    model = model_view(store.get(name, "state_model"))
    tables = model_folds(store, model) if view.scale in SCALE_NAMES else []
    yield heatmap_with_folds(model, tables, view)


def heatmap_with_folds(model: ModelView, tables: Sequence[FoldTable], view: HeatmapView) -> Chart:
    """`heatmap`, for given folds."""
    rows = model.states
    if view.states:
        rows = rows[rows.index.astype(str).isin(view.states) | rows["group"].isin(view.states)]
    species = model.species
    if view.species:
        species = species[species.index.isin(view.species) | species["clade"].isin(view.species)]
    if rows.empty or species.empty:
        raise InputError("This model has none of the chosen states or species. Clear those two lists.")

    by_clade = not view.species and len(species) > MOST_SPECIES_UNFOLDED
    columns = clade_columns(species, view.open_clades) if by_clade else species_columns(species)
    halves = {
        half: column_means(getattr(model, half).loc[rows.index], columns)
        for half in HALVES
        if view.show in (half, "both")
    }
    facts = model.dataset.manifest.parameters
    method = (
        f"Matched is {MEANINGS['matched']}. {len(rows)} of {len(model.states)} states, {facts['state_order']}; groups "
        f"and their names are inferred. {len(species)} of {len(model.species)} species, {facts['species_order']}"
    )
    method += "; a column of several is their mean." if len(columns) < len(species) else "."
    about = _about(model)
    panel = None
    if tables:
        panel = _fold_panel(tables, model.states.index, view.scale)
        method += " " + _fold_method(tables, view.scale)
        about = about._replace(citations=about.citations + cited(*(table.genes for table in tables if table.genes)))
    return emission_heatmap(
        halves,
        states=rows,
        columns=columns,
        colours=clade_colours(model.species["clade"]),
        folds=panel,
        about=about,
        title=f"Conservation states of {model.dataset.title}",
        method=method,
    )


def _fold_panel(tables: Sequence[FoldTable], states: pd.Index, scale: str) -> FoldPanel:
    folds = pd.concat([table.folds.reindex(states) for table in tables], axis=1)
    why_missing = pd.concat([table.why_missing(states) for table in tables], axis=1)
    return FoldPanel(folds.where(why_missing == ""), why_missing, scale)


def _fold_method(tables: Sequence[FoldTable], scale: str) -> str:
    scopes = [bases_in_words(table.counted_in, table.bases) if table.counted_in else "all bases" for table in tables]
    scope = " or ".join(dict.fromkeys(scopes))
    sentences = [f"Fold: the state's share of the annotation over its share of {scope}; {SCALE_NAMES[scale]}."]
    sentences += [f"Genes: {table.genes.title}." for table in tables if table.genes]
    if any(table.expected is not None for table in tables):
        sentences.append(
            f"No estimate under {LEAST_EXPECTED} expected and {LEAST_OBSERVED} observed independent features."
        )
    if any(table.expected is None for table in tables):
        sentences.append("A table without counts of features is drawn whole, however few they were.")
    return " ".join(sentences)


def shares(store: Store, name: str) -> Iterator[Block]:
    """Each state's fraction of the bases: as counted, else as the transitions imply, else nothing."""
    model = model_view(store.get(name, "state_model"))
    counted = state_fractions(store, model)
    names = model.states["name"]
    implied = model.states["implied_share"]
    if counted.fractions.notna().any():
        method = f"Of {_scope_of(counted)}."
        yield figures.fraction_bars(counted.fractions, names, _about(model), method, implied=False)
    elif implied.notna().any():
        yield figures.fraction_bars(implied, names, _about(model), f"As {IMPLIED}.", implied=True)


def model_details(store: Store, name: str) -> Iterator[Block]:
    """The transitions and the training curve, as far as the model has them."""
    model = model_view(store.get(name, "state_model"))
    if model.transitions is None:
        yield Note("Transitions need the full model file; only emissions were imported.")
    else:
        yield figures.transition_heatmap(model.transitions, model.states["name"], _about(model))
    if model.dataset.has("training"):
        yield figures.training_curve(queries.table(model.dataset, "training"), _about(model))


def state_detail(store: Store, name: str, state: int) -> Iterator[Block]:
    """One state: a note of its facts, its authors' note, its emission profile, and the states that follow it."""
    model = model_view(store.get(name, "state_model"))
    if state not in model.states.index:
        raise InputError(f"This model has no state {state}.")
    row = model.states.loc[state]
    facts = [f"Its group, inferred by clustering: {row['group_name']}."]
    counted = state_fractions(store, model)
    if pd.notna(counted.fractions[state]):
        facts.append(f"It holds {text.percent(counted.fractions[state])}% of {_scope_of(counted)}.")
    elif pd.notna(row["implied_share"]):
        facts.append(f"It holds {text.percent(row['implied_share'])}% of the bases, as {IMPLIED}.")
    if model.transitions is None:
        next_states = pd.Series()
        facts.append("Run length and next states need the full model file; only emissions were imported.")
    else:
        mean_run_length, next_states = leaving(model.transitions, state)
        facts.append(f"Mean run length under the model: {text.amount(mean_run_length)} bases.")
    links = [
        (f"Its changes in {table.title}", link("changes", table=table.name, **{"from": state}))
        for table in made_with(store, model.dataset, "alleles")
    ]
    yield Note(" ".join(facts), "answer", title=row["name"], links=links)
    if row["note"]:
        yield Note(row["note"], title="The authors' note (Ernst lab)")

    emissions = model.species[["name"]].assign(aligned=model.aligned.loc[state], matched=model.matched.loc[state])
    species_order = model.dataset.manifest.parameters["species_order"]
    yield figures.profile(state, row["name"], emissions.reset_index(), _about(model), species_order)
    if not next_states.empty:
        yield figures.next_states(state, next_states, model.states["name"], _about(model))


def bases_in_words(dataset: Dataset, bases: int) -> str:
    """For a footnote: which bases a segmentation or an enrichment covers."""
    words = f"the {bases:,} bases of an excerpt" if is_of_excerpt(dataset) else f"the {bases:,} segmented bases"
    if dataset.manifest.origin == "user":  # the figure's credit is the model's, whose authors did not make this
        words += f" (from your {dataset.name})"
    return words


def _scope_of(counted: StateFractions) -> str:
    if counted.counted_in is None:
        return "the bases that the enrichment table covers"
    return bases_in_words(counted.counted_in, counted.bases)


def _about(model: ModelView) -> About:
    manifest = model.dataset.manifest
    source = f"{manifest.title}. {manifest.credit.citation or manifest.credit.source}"
    if "bases" in manifest.parameters:
        source += f" ({manifest.parameters['bases']:,} bases)"
    flag = "Learned from an excerpt" if is_of_excerpt(model.dataset) else ""
    return About(source, flag=flag, citations=cited(model.dataset))
