"""Stored state models: their tables in the order of the figures, and the data sets that were made with them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states.clades import with_known_clades
from conatlas.pipeline.conshmm.states.naming import group_names, state_names
from conatlas.pipeline.conshmm.states.rings import rings_around
from conatlas.pipeline.conshmm.states.segmentations import bases_by_state, segmented_bases
from conatlas.pipeline.conshmm.states.stationary import implied_shares
from conatlas.pipeline.conshmm.states.taxa import taxon_of
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.state_model import EMISSIONS, StateModel, read_model


@dataclass(frozen=True, eq=False)
class ModelView:
    """A stored model with everything in display order: one state order drives every panel."""

    dataset: Dataset
    states: pd.DataFrame  # indexed by state; the stored columns, and name, group_name, note and implied_share
    species: pd.DataFrame  # indexed by species
    aligned: pd.DataFrame  # states x species
    matched: pd.DataFrame
    transitions: pd.DataFrame | None  # states x states
    enrichments: pd.DataFrame | None  # states x annotations


class Leaving(NamedTuple):
    """How runs of one state end."""

    mean_run_length: float  # in bases
    next_states: pd.Series  # P(next state | the state is left), the likeliest first


class StateFractions(NamedTuple):
    """The fraction of bases in each state, and where that was counted."""

    fractions: pd.Series  # by state; missing where nothing tells
    counted_in: Dataset | None = None  # None: they are from the imported enrichment table
    bases: int = 0


@lru_cache(maxsize=8)
def model_view(dataset: Dataset) -> ModelView:
    """Read a stored model. The result is shared between callers, who must not change it."""
    states = queries.table(dataset, "states").sort_values("rank").set_index("state")
    species = queries.table(dataset, "species").sort_values("rank").set_index("species")

    def by_state(table: str, columns: str, values: str) -> pd.DataFrame:
        return _wide(dataset, table, columns, values).reindex(states.index)

    aligned = by_state("emissions", "species", "aligned")[species.index]
    match = by_state("emissions", "species", "match")[species.index]
    matched = aligned * match
    transitions = by_state("transitions", "next", "p")[states.index] if dataset.has("transitions") else None

    reference = _reference(dataset)
    species["clade"] = with_known_clades(species["clade"], reference)
    rings = rings_around(reference, species, aligned, has_tree=species["distance"].notna().all())
    states["name"] = state_names(aligned, matched, rings, species["name"])
    states["group_name"] = states["group"].map(group_names(aligned, matched, states["group"], rings, species["name"]))
    states["note"] = ""
    if dataset.has("notes"):
        states.update(queries.table(dataset, "notes").set_index("state"))
    states["implied_share"] = np.nan
    if transitions is not None:
        states["implied_share"] = implied_shares(transitions.to_numpy(), states["initial"].to_numpy())
    return ModelView(
        dataset=dataset,
        states=states,
        species=species,
        aligned=aligned,
        matched=matched,
        transitions=transitions,
        enrichments=by_state("enrichments", "annotation", "fold") if dataset.has("enrichments") else None,
    )


def _reference(model: Dataset) -> str:
    """Its name in the alignment if that tells the species, and else the assembly's."""
    in_alignment = model.manifest.parameters.get("reference", "")
    return in_alignment if taxon_of(in_alignment) else model.manifest.assembly or ""


def _wide(dataset: Dataset, table: str, columns: str, values: str) -> pd.DataFrame:
    long = queries.table(dataset, table)
    return long.pivot(index="state", columns=columns, values=values)[long[columns].unique()]


def leaving(transitions: pd.DataFrame, state: int) -> Leaving:
    """The mean run length in bases, and where a run goes next.

    Runs are geometric, so the mean is 1 / P(leave). That is summed from the other states rather than taken
    as 1 - P(stay), which would lose digits. A state that is never left gives infinity and no next state.
    """
    others = transitions.loc[state].drop(state)
    others = others[others > 0].sort_values(ascending=False)
    if others.empty:
        return Leaving(np.inf, others)
    return Leaving(1 / others.sum(), others / others.sum())


def stored_tables(dataset: Dataset, names: Iterable[str]) -> dict[str, pd.DataFrame]:
    """Those of the named tables that the data set has."""
    return {name: queries.table(dataset, name) for name in names if dataset.has(name)}


def model_from_tables(tables: Mapping[str, pd.DataFrame]) -> StateModel:
    """The probabilities in a model's tables `emissions`, `states` and, if it is there, `transitions`."""
    emissions = tables["emissions"]
    species = emissions["species"].unique().tolist()
    arrays = {
        name: emissions.pivot(index="state", columns="species", values=name)[species].to_numpy() for name in EMISSIONS
    }
    if "transitions" in tables:
        arrays["initial"] = tables["states"].sort_values("state")["initial"].to_numpy()
        arrays["transitions"] = tables["transitions"].pivot(index="state", columns="next", values="p").to_numpy()
    return StateModel(species, **arrays)


def find_model(store: Store, given: str, *, transitions: bool = True) -> tuple[StateModel, Dataset | None]:
    """A stored model by its name, or a model file by its path. With `transitions`, it must have them."""
    if store.means_file(given):
        dataset = None
        model = read_model(Source.open(Path(given)))
    else:
        dataset = store.get(given, "state_model")
        model = model_from_tables(stored_tables(dataset, ("emissions", "states", "transitions")))
    if transitions:
        check_has_transitions(model, given)
    return model, dataset


def check_has_transitions(model: StateModel, label: str) -> None:
    """Refuse a model that came from an emissions file."""
    if model.transitions is None:
        raise InputError("has emissions only. This needs the full model file, with its transitions.", label)


def made_with(store: Store, model: Dataset, kind: str) -> list[Dataset]:
    """The data sets that name this model, unless they were made with a different one of that name."""
    return [dataset for dataset in store.dependents(model, kind) if _same_states(model, dataset)]


def model_of(store: Store, dataset: Dataset) -> Dataset | None:
    """The model that a data set names. None if that was removed, or replaced by a different one."""
    return next((model for model in store.sources(dataset, "state_model") if _same_states(model, dataset)), None)


def _same_states(model: Dataset, dataset: Dataset) -> bool:
    return model.manifest.parameters["model_digest"] == dataset.manifest.parameters.get("model_digest")


def segmentation_of(store: Store, model: Dataset) -> Dataset | None:
    """The largest of those that were made with the model."""
    return max(made_with(store, model, "segmentation"), key=segmented_bases, default=None)


def state_fractions(store: Store, model: ModelView) -> StateFractions:
    """From the segmentation or computed enrichment that covers the most bases, else from the imported table."""
    candidates = []
    segmentation = segmentation_of(store, model.dataset)
    if segmentation:
        bases = bases_by_state(segmentation)
        candidates.append(StateFractions(bases / bases.sum(), segmentation, bases.sum()))
    for enrichment in made_with(store, model.dataset, "enrichment"):
        fractions = queries.table(enrichment, "shares").set_index("state")["share"]
        candidates.append(StateFractions(fractions, enrichment, enrichment.manifest.parameters["bases"]))

    imported = StateFractions(model.states["share"])
    largest = max(candidates, key=lambda candidate: candidate.bases, default=imported)
    if largest.counted_in is None:
        return imported
    # A few kilobases say nothing of a model that was learned on a genome.
    if is_of_excerpt(largest.counted_in) and not is_of_excerpt(model.dataset):
        return imported
    return largest._replace(fractions=largest.fractions.reindex(model.states.index, fill_value=0))


def is_of_excerpt(dataset: Dataset) -> bool:
    """Whether it was made from under half of a genome."""
    return bool(dataset.manifest.parameters.get("excerpt"))
