"""Variants with scores and with something to judge them by: a label, or a measured effect."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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
from conatlas.pipeline.genome.variants.sites import check_reference_bases
from conatlas.pipeline.scores.lookup import reference_base_checks, variant_scores

MOST_SCORES = 12
REVERSED = " (reversed)"  # ends the name of a score that was multiplied by -1
VARIANT_COLUMNS = [column.name for column in SCHEMAS["labelled"]["variants"].columns if column.name != "row"]


@dataclass(frozen=True, eq=False)
class Labelled:
    """A set of variants to judge scores on. Its two tables have the same rows."""

    title: str
    variants: pd.DataFrame  # VARIANT_COLUMNS
    scores: pd.DataFrame  # a column for each
    flag: str = ""  # such as "Simulated positives"
    tracks: Mapping[str, Dataset] = field(default_factory=dict)  # the scores that came from the store
    notes: tuple[str, ...] = ()  # on what was left out in reading its file

    def has(self, role: str) -> bool:
        """Whether any variant has a value in this column, such as `label` or `effect`."""
        return bool(self.variants[role].notna().any())

    def only(self, names: Sequence[str]) -> "Labelled":
        """The same variants with just these scores, of which there must be 1 to MOST_SCORES."""
        available = some(self.scores, 30)
        unknown = [name for name in names if name not in self.scores]
        if unknown:
            raise InputError(f"has no score {some(unknown)}. It has: {available}.", self.title)
        chosen = list(dict.fromkeys(names))
        if not 0 < len(chosen) <= MOST_SCORES:
            raise InputError(f"Choose 1 to {MOST_SCORES} scores{hint('score')}. The columns are: {available}.")
        return dataclasses.replace(self, scores=self.scores[chosen])

    def name_of(self, score: str) -> str:
        """What a score is called here, where it may be reversed; "" if it is not among them."""
        return next((name for name in (score, score + REVERSED) if name in self.scores), "")

    def reversing(self, names: Sequence[str]) -> "Labelled":
        """With these scores multiplied by -1, and named so. In a score such as SIFT, lower means more harmful."""
        if not names:
            return self
        self.only(names)  # which checks them
        signs = np.where(self.scores.columns.isin(names), -1, 1)
        scores = (self.scores * signs + 0).rename(columns={name: name + REVERSED for name in names})  # + 0: no -0.0
        return dataclasses.replace(self, scores=scores)


def with_stored(labelled: Labelled, store: Store, names: Sequence[str], assembly: str) -> Labelled:
    """The set with these stored scores looked up and added under their names. `assembly` is the variants'."""
    if not names:
        return labelled
    scores = labelled.scores.copy(deep=False)
    tracks = dict(labelled.tracks)
    sites = labelled.variants.assign(**labelled.variants[["chrom", "ref", "alt"]].astype("str").fillna(""))
    for name in names:
        dataset = store.get(name, "scores")
        if not assembly or not on_assembly([dataset], assembly):
            raise InputError(
                f"“{name}” is of {dataset.manifest.assembly}. "
                f"To look it up, the variants' assembly must be that{hint('assembly')}."
            )
        found = variant_scores(dataset, sites)
        check_reference_bases(reference_base_checks(found), dataset, labelled.title)
        scores[name] = found["score"].astype(float)
        tracks[name] = dataset
    return dataclasses.replace(labelled, scores=scores, tracks=tracks)


def save_labelled(store: Store, name: str, manifest: Manifest, labelled: Labelled, *, replace: bool) -> Dataset:
    """Store the set, with its scores in long form: a row for each variant and score that has a value."""
    # The underscores keep these names apart from a user's score called `row` or `value`.
    long_form = labelled.scores.reset_index(names="_row").melt("_row", var_name="_name", value_name="_value")
    tables = {
        "variants": labelled.variants.assign(row=np.arange(len(labelled.variants))),
        "scores": long_form.set_axis(["row", "score", "value"], axis=1).dropna(),
    }
    manifest = dataclasses.replace(manifest, parameters=manifest.parameters | {"flag": labelled.flag})
    return store.put(name, manifest, tables, replace=replace)


@lru_cache(maxsize=4)
def load_labelled(dataset: Dataset) -> Labelled:
    """A stored set, with its scores in their first order. The result is cached, so do not change it."""
    variants = queries.table(dataset, "variants").set_index("row")
    long_form = queries.table(dataset, "scores")
    scores = long_form.pivot(index="row", columns="score", values="value")
    scores = scores.reindex(variants.index)[long_form["score"].unique()].rename_axis(columns=None)
    return Labelled(dataset.title, variants, scores, flag=dataset.manifest.parameters["flag"])
