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
    if any(d.name == recipe.name and d.manifest.origin == "user" for d in store.scan()[0]):
        raise InputError(f"“{recipe.name}” is a data set of your own. Remove it first to get this one.")
