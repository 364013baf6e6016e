"""A stored state model, as the tables that its figures draw."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from data import queries
from data.store import Dataset, Store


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


@lru_cache(maxsize=8)
def model_view(dataset: Dataset) -> ModelView:
    states = queries.table(dataset, "states").sort_values("rank").set_index("state")
    species = queries.table(dataset, "species").sort_values("rank").set_index("species")

    def wide(table: str, columns: str, values: str) -> pd.DataFrame:
        long = queries.table(dataset, table)
        return long.pivot(index="state", columns=columns, values=values).reindex(states.index)[long[columns].unique()]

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


def segmentation_of(store: Store, model: Dataset) -> Dataset | None:
    """A segmentation made with these very parameters, not with an earlier model of the same name."""
    wanted = {"model": model.name, "model_digest": model.manifest.parameters["model_digest"]}
    return next((d for d in store.datasets("segmentation") if wanted.items() <= d.manifest.parameters.items()), None)
