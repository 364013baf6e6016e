"""Variants with scores and with something to judge them by: a label, or a measured effect."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.manifest import Manifest
from conatlas.data.messages import hint
from conatlas.data.schemas import SCHEMAS
from conatlas.data.store import Store
from conatlas.pipeline.core.assemblies import on_assembly
from conatlas.pipeline.core.cells import per_distinct
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.genome.variants.sites import check_letters
from conatlas.pipeline.scores.lookup import letter_checks, variant_scores

MOST_SCORES = 12
COLUMNS = [column.name for column in SCHEMAS["labelled"]["variants"].columns]


@dataclass(frozen=True, eq=False)
class Labelled:
    title: str
    variants: pd.DataFrame  # as the store's table, without `row`
    scores: pd.DataFrame  # a column for each
    flag: str = ""  # such as "Simulated positives"
    tracks: Mapping[str, Dataset] = field(default_factory=dict)  # the scores that came from the store
    notes: tuple[str, ...] = ()  # on what was left out in reading its file

    def has(self, role: str) -> bool:
        return bool(self.variants[role].notna().any())

    def only(self, names: Sequence[str]) -> "Labelled":
        if strangers := [name for name in names if name not in self.scores]:
            raise InputError(f"has no score {some(strangers)}. It has: {some(self.scores, 30)}.", self.title)
        if not 0 < len(chosen := list(dict.fromkeys(names))) <= MOST_SCORES:
            raise InputError(
                f"Choose 1 to {MOST_SCORES} scores{hint('score')}. The columns are: {some(self.scores, 30)}."
            )
        return replace(self, scores=self.scores[chosen])


def with_stored(labelled: Labelled, store: Store, names: Sequence[str], assembly: str) -> Labelled:
    """With these stored scores looked up, under their names."""
    if not names:
        return labelled
    scores, tracks = labelled.scores.copy(deep=False), dict(labelled.tracks)
    sites = labelled.variants.assign(**labelled.variants[["chrom", "ref", "alt"]].astype("str").fillna(""))
    for name in names:
        dataset = store.get(name, "scores")
        if not assembly or not on_assembly([dataset], assembly):
            own = dataset.manifest.assembly
            raise InputError(
                f"“{name}” is of {own}. To look it up, the variants' assembly must be that{hint('assembly')}."
            )
        found = variant_scores(dataset, sites)
        check_letters(letter_checks(found), dataset, labelled.title)
        scores[name], tracks[name] = found["score"].astype(float), dataset
    return replace(labelled, scores=scores, tracks=tracks)


def save_labelled(store: Store, name: str, manifest: Manifest, labelled: Labelled, *, overwrite: bool) -> Dataset:
    long = labelled.scores.reset_index(names="_row").melt("_row", var_name="_name", value_name="_value")
    tables = {
        "variants": labelled.variants.assign(row=np.arange(len(labelled.variants))),
        "scores": long.set_axis(["row", "score", "value"], axis=1).dropna(),
    }
    return store.put(
        name, replace(manifest, parameters=manifest.parameters | {"flag": labelled.flag}), tables, replace=overwrite
    )


@lru_cache(maxsize=4)
def load_labelled(dataset: Dataset) -> Labelled:
    variants, long = queries.table(dataset, "variants").set_index("row"), queries.table(dataset, "scores")
    scores = long.pivot(index="row", columns="score", values="value").reindex(variants.index)[long["score"].unique()]
    return Labelled(dataset.title, variants, scores.rename_axis(columns=None), dataset.manifest.parameters["flag"])


def locality(variants: pd.DataFrame) -> pd.Series:
    chrom = per_distinct(variants["chrom"].astype("str").fillna(""), sequence_key)
    return variants.groupby([chrom, variants["start"] // 10**6], dropna=False).ngroup()
