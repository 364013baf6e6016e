"""What all callbacks share."""

import json
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from dash.development.base_component import Component

from conatlas.callbacks.jobs import Job, Jobs
from conatlas.callbacks.memory import Memory, frame_bytes, new_token
from conatlas.components import panels
from conatlas.components.blocks import Block, Listing, Note
from conatlas.data.errors import InputError
from conatlas.data.guarded import GuardedStore
from conatlas.data.store import Store
from conatlas.pipeline.io.source import MB

HOLD_HOURS = 4
LEAST_LISTING_BYTES = 20_000  # what a frame costs beside its cells
READ_ONLY = "Visitors cannot change this server's data. Its owner can, or can start it with --allow-changes."
NEEDS_TOKEN = (
    "To see, add or remove data sets of your own, open the link that `conatlas serve` printed. "
    "If you open it in another tab, this one keeps its uploads."
)
T = TypeVar("T")


def _memory(megabytes: int, *, seconds: int = HOLD_HOURS * 3600) -> Callable[[], Memory]:
    return lambda: Memory(megabytes * MB, seconds)


@dataclass(frozen=True)
class Site:
    """`writable` is the server's setting. `is_owner` says whether the request in hand came with the token."""

    store: Store
    writable: bool = True
    is_owner: Callable[[], bool] = lambda: True
    uploads: Memory = field(default_factory=_memory(400))
    results: Memory = field(default_factory=_memory(80))
    listings: Memory = field(default_factory=_memory(40))
    downloads: Memory = field(default_factory=_memory(400, seconds=60))  # until the browser collects them
    jobs: Jobs = field(default_factory=Jobs)

    @property
    def memories(self) -> tuple[Memory, ...]:
        """Every place that may hold something of an upload."""
        return self.uploads, self.results, self.listings, self.downloads

    def guarded_by(self, is_owner: Callable[[], bool]) -> "Site":
        """The same site, which hides what users added from every request that is not the owner's."""
        return replace(self, store=GuardedStore(self.store.root, is_owner), is_owner=is_owner)

    def visible_jobs(self) -> list[Job]:
        """The background jobs that the request in hand may know of."""
        return self.jobs.seen_by(owner=self.is_owner())

    def changeable_store(self, notify: Callable[[str], object]) -> Store:
        """The store, for the owner alone. `notify` is told what a change takes along and what it leaves."""
        if not self.writable:
            raise InputError(READ_ONLY)
        if not self.is_owner():
            raise InputError(NEEDS_TOKEN)
        return Store(self.store.root, notify=notify)

    def forget_unused(self) -> None:
        """Runs for ever, so that patients' data leaves a server that nobody visits."""
        while True:
            time.sleep(60)
            for memory in self.memories:
                memory.purge()

    def remembered(self, key: Any, make: Callable[[], T], size: Callable[[T], int]) -> T:
        """A key holds the tokens of the uploads behind its value, so no other visitor can ask for it."""
        text = json.dumps([self.is_owner(), key], sort_keys=True)  # the owner's may hold what the owner added
        if (value := self.results.get(text)) is None:
            value = make()
            self.results.put(value, size(value), text)
        return value

    def versions(self) -> list[tuple[str, tuple[int, int]]]:
        """For the key of a value that any data set may have gone into."""
        datasets, _ = self.store.scan()
        return [(dataset.name, dataset.stamp) for dataset in datasets]

    def render(self, blocks: Iterable[Block], click: str = "", upload: str = "", zoom: str = "") -> Component:
        """Tables stay here, to be paged and downloaded. They go when the `upload` whose token is given does."""
        return panels.render([self._for_page(block, upload) for block in guarded(blocks)], click, zoom)

    def _for_page(self, block: Block, upload: str) -> Block:
        if not isinstance(block, Listing):
            return block
        size = max(frame_bytes(block.table), LEAST_LISTING_BYTES)
        return replace(block, held=self.listings.put(block, size, new_token() + upload))


def problem(error: InputError, after: str = "") -> Note:
    """The error as a note, with a sentence to follow it."""
    return Note(f"{error.message} {after}".strip(), "error", fetch=error.fetch)


def guarded(blocks: Iterable[Block]) -> list[Block]:
    """Run a generator of blocks. If it fails, the cause takes the place of the rest."""
    made: list[Block] = []
    try:
        for block in blocks:
            made.append(block)
    except InputError as error:
        made.append(problem(error))
    return made
