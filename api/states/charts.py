"""The figures of a stored state model, for the Conservation states page and for notebooks."""

from collections.abc import Iterator, Sequence

import pandas as pd

from conatlas.components import text
from conatlas.components.blocks import About, Block, Chart, Note, cited
from conatlas.components.figures import states as figures
from conatlas.components.figures.emissions import HALVES, MEANINGS, clade_colours, emission_heatmap
from conatlas.components.links import link
from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states.stored_models import (
    ModelView,
    StateFractions,
    is_of_excerpt,
    leaving,
    made_with,
    model_enrichments,
    model_view,
    state_fractions,
)

SCALE_NAMES = {"fold": "one log scale", "column": "each column scaled from its least to its greatest"}


def heatmap(
    store: Store,
    name: str,
    *,
    states: Sequence[str] = (),
    species: Sequence[str] = (),
    show: str = "both",
    scale: str = "fold",
) -> Iterator[Block]:
    """The emissions, with all the model's enrichments beside them unless `scale` is "none".

    `states` are numbers or group letters, and `species` are species or clades. Where none is chosen, all are shown.
    """
    model = model_view(store.get(name, "state_model"))
    folds = None
    scope = "all bases"
    if scale in SCALE_NAMES:
        folds, computed = model_enrichments(store, model)
        scopes = [bases_in_words(dataset, dataset.manifest.parameters["bases"]) for dataset in computed]
        if scopes:
            scope = " and ".join(dict.fromkeys(scopes))
    yield heatmap_with_folds(model, folds, scope, states=states, species=species, show=show, scale=scale)


def heatmap_with_folds(
    model: ModelView,
    folds: pd.DataFrame | None,
    scope: str,
    *,
    states: Sequence[str] = (),
    species: Sequence[str] = (),
    show: str = "both",
    scale: str = "fold",
) -> Chart:
    """`heatmap`, for given folds (states x annotations). `scope` says over which bases they were counted."""
    rows = model.states
    if states:
        rows = rows[rows.index.astype(str).isin(states) | rows["group"].isin(states)]
    columns = model.species
    if species:
        columns = columns[columns.index.isin(species) | columns["clade"].isin(species)]
    if rows.empty or columns.empty:
        raise InputError("This model has none of the chosen states or species. Clear those two lists.")

    facts = model.dataset.manifest.parameters
    method = (
        f"Matched is {MEANINGS['matched']}. {len(rows)} of {len(model.states)} states, {facts['state_order']}; "
        f"groups are inferred by clustering. {len(columns)} of {len(model.species)} species, {facts['species_order']}."
    )
    if folds is not None:
        method += f" Fold: the state's share of the annotation over its share of {scope}; {SCALE_NAMES[scale]}."
        folds = folds.reindex(rows.index)
    shown_halves = [half for half in HALVES if show in (half, "both")]
    return emission_heatmap(
        {half: getattr(model, half).loc[rows.index, columns.index] for half in shown_halves},
        states=rows,
        species=columns,
        colours=clade_colours(model.species["clade"]),
        folds=folds,
        scale=scale,
        about=_about(model),
        title=f"Conservation states of {model.dataset.title}",
        method=method,
    )


def overview(store: Store, name: str) -> Iterator[Block]:
    """Each state's fraction of the bases, the transitions and the training curve, as far as the model has them."""
    model = model_view(store.get(name, "state_model"))
    counted = state_fractions(store, model)
    if counted.fractions.notna().any():
        yield figures.fraction_bars(counted.fractions, _about(model), f"Of {_scope_of(counted)}.")
    if model.transitions is not None:
        yield figures.transition_heatmap(model.transitions, _about(model))
    if model.dataset.has("training"):
        yield figures.training_curve(queries.table(model.dataset, "training"), _about(model))


def state_detail(store: Store, name: str, state: int) -> Iterator[Block]:
    """One state: a note of its facts, its emission profile, and the states that follow it."""
    model = model_view(store.get(name, "state_model"))
    if state not in model.states.index:
        raise InputError(f"This model has no state {state}.")
    group = model.states["group"][state]
    facts = [f"Inferred group {group}, in which on average {model.describe_groups()[group]}."]
    counted = state_fractions(store, model)
    if pd.notna(counted.fractions[state]):
        facts.append(f"It holds {text.amount(100 * counted.fractions[state])}% of {_scope_of(counted)}.")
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
    yield Note(" ".join(facts), links=links)

    emissions = model.species[["name"]].assign(aligned=model.aligned.loc[state], matched=model.matched.loc[state])
    species_order = model.dataset.manifest.parameters["species_order"]
    yield figures.profile(state, emissions.reset_index(), _about(model), species_order)
    if not next_states.empty:
        yield figures.next_states(state, next_states, model.states["group"], _about(model))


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
