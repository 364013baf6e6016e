"""What it takes to make a data set that the product knows by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from conatlas.data.errors import InputError
from conatlas.data.manifest import Credit, Links, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.io.source import Source

Make = Callable[[Store, str, Manifest, Sequence[Source]], object]


@dataclass(frozen=True)
class Recipe:
    """A data set's description, the files that it is made from, and the function that makes it."""

    name: str
    kind: str
    title: str
    credit: Credit
    files: tuple[str, ...]
    make: Make
    assembly: str | None = None
    revision: int = 1  # raise it when the result changes, and stores will make it again
    depends_on: tuple[str, ...] = ()

    def manifest(self, origin: str, inputs: dict[str, str]) -> Manifest:
        """`origin` is "bundled" or "published", and `inputs` are the files' checksums."""
        facts = {"revision": self.revision}
        links = Links(self.depends_on)
        return Manifest(self.kind, self.title, self.credit, origin, self.assembly, inputs, facts, links=links)


def outdated(store: Store, recipes: Sequence[Recipe]) -> list[Recipe]:
    """Those that are missing or of an earlier revision. A user's data set of that name is left alone."""
    found, problems = store.scan()
    manifests = {dataset.name: dataset.manifest for dataset in found}

    def needed(recipe: Recipe) -> bool:
        if manifest := manifests.get(recipe.name):
            return manifest.origin != "user" and manifest.parameters["revision"] < recipe.revision
        return recipe.name not in problems

    return [recipe for recipe in recipes if needed(recipe)]


def check_not_users(store: Store, recipe: Recipe) -> None:
    """Refuse to overwrite a user's data set that has the recipe's name."""
    datasets, _ = store.scan()
    if any(dataset.name == recipe.name and dataset.manifest.origin == "user" for dataset in datasets):
        raise InputError(f"“{recipe.name}” is a data set of your own. Remove it first to get this one.")
