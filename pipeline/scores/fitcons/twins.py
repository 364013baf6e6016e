"""Pairs of a fitCons and a fitConsD data set, which score the same classes. The later one names the earlier."""

from conatlas.data.dataset import Dataset
from conatlas.data.manifest import Links, Manifest
from conatlas.data.store import Store

OTHER_KIND = {"fitcons": "fitconsd", "fitconsd": "fitcons"}


def twin_links(store: Store, manifest: Manifest) -> Links:
    """For a new data set: the user's own of the other kind that were made from the same tracks."""
    fits = [own for own in store.datasets(OTHER_KIND[manifest.kind]) if own.manifest.origin == "user"]
    return Links(tuple(own.name for own in fits if _same_classes(own.manifest, manifest)))


def divergence_twins(store: Store, fitcons: Dataset) -> list[Dataset]:
    """The fitConsD data sets that name this one or that it names, as long as their classes are still the same."""
    linked = dict.fromkeys([*store.sources(fitcons, "fitconsd"), *store.dependents(fitcons, "fitconsd")])
    return [own for own in linked if _same_classes(own.manifest, fitcons.manifest)]


def _same_classes(one: Manifest, other: Manifest) -> bool:
    return one.parameters.get("classes_digest") == other.parameters.get("classes_digest")
