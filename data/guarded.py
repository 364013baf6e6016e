"""The store as a server's visitor sees it."""

from collections.abc import Callable
from pathlib import Path

from conatlas.data.dataset import Dataset
from conatlas.data.privacy import PUBLIC_ORIGINS, is_public
from conatlas.data.store import Store

LOCKED = "Data sets that you added show only after you open the link that `conatlas serve` printed."


class GuardedStore(Store):
    """Unless `is_owner` says yes at the time of asking, it holds only the bundled and the published data sets.

    Every list, search and look-up goes through these methods, so no page has to remember to hide anything.
    """

    def __init__(self, root: Path, is_owner: Callable[[], bool]) -> None:
        super().__init__(root)
        self._is_owner = is_owner

    def scan(self) -> tuple[list[Dataset], dict[str, str]]:
        """A visitor is not told even of a user's damaged data sets."""
        datasets, problems = super().scan()
        if self._is_owner():
            return datasets, problems
        public = [dataset for dataset in datasets if dataset.manifest.origin in PUBLIC_ORIGINS]
        return public, {name: cause for name, cause in problems.items() if is_public(self.root / name)}

    def _exists(self, name: str) -> bool:
        return super()._exists(name) and (self._is_owner() or is_public(self.root / name))

    def _where_to_get(self) -> str:
        # The same for every name, so that it does not tell which exist.
        advice = super()._where_to_get()
        return advice if self._is_owner() else f"{advice} {LOCKED}"
