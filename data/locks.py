"""Keeping a store's readers and writers out of each other's way. The system releases a dead process's locks."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from conatlas.data.commit import is_interrupted, recover

LOCK = ".lock"
SCRATCH_PREFIX = ".draft-"


@contextmanager
def writer_lock(root: Path) -> Iterator[None]:
    """Have the store alone. It is created if need be, and a killed writer's commit is finished first."""
    root.mkdir(mode=0o700, parents=True, exist_ok=True)  # saved cohorts are patient data
    with (root / LOCK).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        recover(root)
        yield


@contextmanager
def reader_lock(root: Path) -> Iterator[None]:
    """Keep a reader out of the moment between a writer's renames."""
    with ExitStack() as held:
        if (root / LOCK).exists():
            descriptor = held.enter_context(file_descriptor(root / LOCK))
            fcntl.flock(descriptor, fcntl.LOCK_SH)
        if is_interrupted(root):  # no writer is at work, so one has died
            held.close()
            held.enter_context(writer_lock(root))
        yield


@contextmanager
def scratch_folder(root: Path) -> Iterator[Path]:
    """A private folder in the store. It is locked while in use, so that a killed run's can be told and removed."""
    with writer_lock(root):
        for earlier in root.glob(f"{SCRATCH_PREFIX}*"):
            _remove_unless_locked(earlier)
        folder = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=root))
        descriptor = os.open(folder, os.O_RDONLY)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os.close(descriptor)


@contextmanager
def file_descriptor(path: Path) -> Iterator[int]:
    """To lock or flush a path by. Unlike `open`, it takes a folder too."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _remove_unless_locked(folder: Path) -> None:
    try:
        with file_descriptor(folder) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder, ignore_errors=True)
    except (BlockingIOError, FileNotFoundError):
        pass  # its writer is alive, or has just finished
