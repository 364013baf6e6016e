"""Pairs of a fitCons and a fitConsD data set, which score the same classes. The later one names the earlier."""

from typing import NamedTuple

import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.manifest import Links, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.stats.correlation import spearman

OTHER_KIND = {"fitcons": "fitconsd", "fitconsd": "fitcons"}
CLASSES_DIGEST = "classes_digest"  # a manifest's parameter; equal where the classes are


class Comparison(NamedTuple):
    """fitCons against fitConsD, on the classes that both score."""

    classes: pd.DataFrame  # rho and score, each with its interval
    spearman: float  # NaN for too few classes


def twin_links(store: Store, manifest: Manifest) -> Links:
    """For a new data set: the user's own of the other kind that were made from the same tracks."""
    twins = [
        other.name
        for other in store.datasets(OTHER_KIND[manifest.kind])
        if other.manifest.origin == "user" and _same_classes(other.manifest, manifest)
    ]
    return Links(tuple(twins))


def divergence_twins(store: Store, fitcons: Dataset) -> list[Dataset]:
    """The fitConsD data sets that name this one or that it names, as long as their classes are still the same."""
    linked = dict.fromkeys([*store.sources(fitcons, "fitconsd"), *store.dependents(fitcons, "fitconsd")])
    return [twin for twin in linked if _same_classes(twin.manifest, fitcons.manifest)]


def compare_with_twin(estimates: pd.DataFrame, twin: Dataset) -> Comparison:
    """`estimates` are fitCons's, from `with_intervals`. Classes that fitConsD flags are left out."""
    rho = estimates[["cell", "class", "sites", "flag"]].assign(
        rho=estimates["value"], rho_low=estimates["low"], rho_high=estimates["high"]
    )
    divergence = queries.table(twin, "classes").query("flag == ''").drop(columns=["sites", "flag", "bases"])
    both = rho.merge(divergence, on=["cell", "class"])
    return Comparison(both, spearman(both["rho"], both["score"]).r)


def _same_classes(one: Manifest, other: Manifest) -> bool:
    return one.parameters.get(CLASSES_DIGEST) == other.parameters.get(CLASSES_DIGEST)
