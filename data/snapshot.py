"""A store that is listed once, for work that asks again and again what it holds."""

from conatlas.data.dataset import Dataset
from conatlas.data.store import Store


class Snapshot(Store):
    """The data sets that a store showed at one moment. It is for reading, and for no longer than one request."""

    def __init__(self, store: Store) -> None:
        super().__init__(store.root)
        self._store = store
        self._scanned = store.scan()

    def scan(self) -> tuple[list[Dataset], dict[str, str]]:
        """As the store gave them, so that what it hid stays hidden."""
        return self._scanned

    def exists(self, name: str) -> bool:
        """As the store says."""
        return self._store.exists(name)

    def get(self, name: str, kind: str) -> Dataset:
        """The named data set. If it was not there, the store says why."""
        datasets, _ = self._scanned
        found = (dataset for dataset in datasets if dataset.name == name and dataset.manifest.kind == kind)
        return next(found, None) or self._store.get(name, kind)
