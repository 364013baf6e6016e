"""A stored state model, as the tables that its figures draw."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states.segmentations import segmented_bases
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.state_model import StateModel, read_model


@dataclass(frozen=True, eq=False)
class ModelView:
    """Everything in display order: one state order drives every panel."""

    dataset: Dataset
    states: pd.DataFrame  # indexed by state
    species: pd.DataFrame  # indexed by species
    aligned: pd.DataFrame  # states x species
    matched: pd.DataFrame
    transitions: pd.DataFrame | None  # states x states
    enrichments: pd.DataFrame | None  # states x annotations

    def describe_groups(self) -> dict[str, str]:
        group = self.states["group"]
        aligned, matched = (half.mean(axis=1).groupby(group).mean() for half in (self.aligned, self.matched))
        return {name: f"{aligned[name]:.0%} of species align, {matched[name]:.0%} match" for name in aligned.index}


def _wide(dataset: Dataset, table: str, columns: str, values: str) -> pd.DataFrame:
    long = queries.table(dataset, table)
    return long.pivot(index="state", columns=columns, values=values)[long[columns].unique()]


@lru_cache(maxsize=8)
def model_view(dataset: Dataset) -> ModelView:
    states = queries.table(dataset, "states").sort_values("rank").set_index("state")
    species = queries.table(dataset, "species").sort_values("rank").set_index("species")

    def wide(table: str, columns: str, values: str) -> pd.DataFrame:
        return _wide(dataset, table, columns, values).reindex(states.index)

    aligned = wide("emissions", "species", "aligned")[species.index]
    return ModelView(
        dataset,
        states,
        species,
        aligned,
        aligned * wide("emissions", "species", "match")[species.index],
        wide("transitions", "next", "p")[states.index] if dataset.has("transitions") else None,
        wide("enrichments", "annotation", "fold") if dataset.has("enrichments") else None,
    )


def leaving(transitions: pd.DataFrame, state: int) -> tuple[float, pd.Series]:
    """The mean run length in bases, and where a run goes next.

    Runs are geometric, so the mean is 1 / P(leave). That is summed from the other states rather than taken
    as 1 - P(stay), which would lose digits. A state that is never left gives infinity and no next state.
    """
    others = transitions.loc[state].drop(state)
    others = others[others > 0].sort_values(ascending=False)
    return (1 / others.sum(), others / others.sum()) if len(others) else (np.inf, others)


def stored_model(dataset: Dataset) -> StateModel:
    emissions, states = queries.table(dataset, "emissions"), queries.table(dataset, "states").sort_values("state")
    species = emissions["species"].unique().tolist()
    names = ("aligned", "unaligned", "match", "mismatch")
    arrays = [emissions.pivot(index="state", columns="species", values=name)[species].to_numpy() for name in names]
    if dataset.has("transitions"):
        moves = queries.table(dataset, "transitions").pivot(index="state", columns="next", values="p")
        arrays += [states["initial"].to_numpy(), moves.to_numpy()]
    return StateModel(species, *arrays)


def find_model(store: Store, given: str, *, transitions: bool = True) -> tuple[StateModel, Dataset | None]:
    """A stored model by name, or a file."""
    dataset = None if store.means_file(given) else store.get(given, "state_model")
    model = stored_model(dataset) if dataset else read_model(Source.open(Path(given)))
    if transitions and model.transitions is None:
        raise InputError("has emissions only. This needs the full model file, with its transitions.", given)
    return model, dataset


def made_with(store: Store, model: Dataset, kind: str) -> list[Dataset]:
    """The data sets that name this model, unless they were made with a different one of that name."""
    return [dataset for dataset in store.dependents(model, kind) if _same_states(model, dataset)]


def model_of(store: Store, dataset: Dataset) -> Dataset | None:
    """The model that a data set names. None if that was removed, or replaced by a different one."""
    return next((model for model in store.sources(dataset, "state_model") if _same_states(model, dataset)), None)


def _same_states(model: Dataset, dataset: Dataset) -> bool:
    return model.manifest.parameters["model_digest"] == dataset.manifest.parameters.get("model_digest")


def segmentation_of(store: Store, model: Dataset) -> Dataset | None:
    """The largest."""
    return max(made_with(store, model, "segmentation"), key=segmented_bases, default=None)


def enrichments(store: Store, model: ModelView) -> tuple[pd.DataFrame | None, list[Dataset]]:
    """States x annotations: those imported with the model, then those computed for it, and the latter's data sets."""
    tables, datasets = (
        [] if model.enrichments is None else [model.enrichments],
        made_with(store, model.dataset, "enrichment"),
    )
    for dataset in datasets:
        own, taken = _wide(dataset, "enrichments", "annotation", "fold"), {name for table in tables for name in table}
        tables.append(own.rename(columns={name: f"{name} ({dataset.name})" for name in taken}))
    return pd.concat(tables, axis=1).reindex(model.states.index) if tables else None, datasets
