"""Large files that come from their makers' own servers, or from a mirror folder laid out by host and path.

No checksum is pinned for them. They are checked by the makers' own, and a download outlives the process.
"""

import fcntl
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from conatlas.data.errors import InputError
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.messages import hint
from conatlas.data.store import Store
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.datasets.partial import Checksum, PartialFile
from conatlas.pipeline.io.stream import MB

if TYPE_CHECKING:
    from conatlas.pipeline.datasets.download import Downloader

MD5_LIST = "md5sum.txt"
MD5_LINE = re.compile(r"(?m)^(?P<digest>[0-9a-fA-F]{32}) [ *]?(?:\./)?(?P<name>.+?)\s*$")
SECONDS_BETWEEN_TRIES = 0.2  # for a file that another process holds


@dataclass(frozen=True)
class MakersFile:
    """A file in a folder of its makers' server."""

    folder: str  # host and path, as in "hgdownload.soe.ucsc.edu/goldenPath/hg38/bigZips"
    name: str  # within the folder, and as its md5sum.txt has it
    megabytes: int  # roughly: to tell the user, and to check the free space, before anything is asked of the server
    has_md5_list: bool = False  # whether the folder has an md5sum.txt

    @property
    def location(self) -> str:
        """Its address without the scheme, which is also its path in a mirror folder."""
        return f"{self.folder}/{self.name}"


@dataclass(frozen=True)
class MakersRecipe:
    """A data set that is made from one such file."""

    name: str
    kind: str
    title: str
    credit: Credit
    assembly: str
    file: MakersFile
    stored_megabytes: int
    make: Callable[[Store, str, Manifest, Path, Progress], object]  # raises InputError if the content is wrong

    def is_in(self, store: Store) -> bool:
        """Whether the store has a data set of this name and kind that opens."""
        return any(dataset.name == self.name for dataset in store.datasets(self.kind))


def address(location: str) -> str:
    """The URL of a host and path. CONATLAS_MAKERS_URL names a server that has them all, laid out as a mirror is."""
    if server := os.environ.get("CONATLAS_MAKERS_URL"):
        return f"{server.rstrip('/')}/{location}"
    return f"https://{location}"


@contextmanager
def only_run(store: Store, location: str, progress: Progress) -> Iterator[None]:
    """Have a file or a folder of the makers' alone. A second process waits until the first has left it."""
    path = download_place(store, location).path
    # The lock's file stays: were it deleted, two processes could each lock one of that name.
    with path.with_name(f"{path.name}.lock").open("a") as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                progress(0, 1, f"Waiting for another run that is fetching {path.name}")
                time.sleep(SECONDS_BETWEEN_TRIES)
        yield


def download_place(store: Store, location: str) -> PartialFile:
    """The place in the store's work folder for the file at this host and path. Use it within `only_run`."""
    path = store.work_folder() / "downloads" / location
    path.parent.mkdir(parents=True, exist_ok=True)
    return PartialFile(path)


def check_free_space(store: Store, needed: int) -> None:
    """Refuse work that needs more bytes than the store's disk has free."""
    free = shutil.disk_usage(store.root).free
    if free < needed:
        raise InputError(
            f"This needs {needed / MB:,.0f} MB of free space, and the disk of {store.root} has {free / MB:,.0f} MB. "
            "Make room, or keep the store on another disk."
        )


def download(downloader: "Downloader", file: MakersFile, partial: PartialFile, progress: Progress) -> Path:
    """Complete the file at its `download_place`, checked by the folder's md5sum.txt or else by the server's MD5."""
    checksum = None
    if file.has_md5_list:
        url = address(f"{file.folder}/{MD5_LIST}")
        md5_list = PartialFile(partial.path.with_name(f"{partial.path.name}.md5"))
        md5_list.discard()  # a killed run's may be out of date
        try:
            downloader.save(url, md5_list, lambda *_: None)
            checksum = _listed_md5(md5_list.path, file.name, url)
        finally:
            md5_list.discard()
    downloader.save(address(file.location), partial, progress, checksum=checksum)
    return partial.path


def from_mirror(file: MakersFile, mirror: Path, progress: Progress) -> Path:
    """The file where it lies in the mirror, checked by the md5sum.txt beside it if its makers have one."""
    names = [file.name, MD5_LIST] if file.has_md5_list else [file.name]
    folder = mirror / file.folder
    if missing := [name for name in names if not (folder / name).is_file()]:
        urls = " and ".join(f"https://{file.folder}/{name}" for name in missing)
        raise InputError(
            f"The mirror folder lacks {' and '.join(missing)}. Copy {urls} into {folder}. "
            f"Or, to download from the makers, unset CONATLAS_MIRROR and name no mirror folder{hint('mirror')}."
        )
    path = folder / file.name
    if file.has_md5_list:
        progress(0, 1, f"Checking {path.name}")
        if not _listed_md5(folder / MD5_LIST, file.name, str(folder / MD5_LIST)).fits(path):
            raise InputError(f"does not have the checksum in {MD5_LIST}. Copy both to the mirror again.", str(path))
    return path


def read_md5_list(data: bytes) -> dict[str, Checksum]:
    """The checksums in an md5sum.txt, by the files' names as it writes them."""
    lines = MD5_LINE.finditer(data.decode("utf-8-sig", errors="replace"))
    return {line["name"]: Checksum("md5", line["digest"].lower()) for line in lines}


def _listed_md5(md5_list: Path, name: str, source: str) -> Checksum:
    checksums = read_md5_list(md5_list.read_bytes())
    if name not in checksums:
        raise InputError(f"gives no checksum for {name}, so that cannot be checked. Try again later.", source)
    return checksums[name]
