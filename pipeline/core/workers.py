"""Running many tasks: on this machine's cores or on a Dask cluster, with files that let a killed run resume."""

import fcntl
import os
import pickle
import shutil
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

import pyarrow as pa

from conatlas.data.errors import InputError
from conatlas.data.messages import setting

CODEC = "lz4"  # of results that wait, or that are kept to resume from
CONNECT_SECONDS = 10
WAITING_PER_WORKER = 3
LEAST_CLUSTER_TASKS = 100  # workers from a job queue may arrive later, and should find something to do
T = TypeVar("T")
_thread = threading.local()


@dataclass(frozen=True)
class Workers:
    """Threads or a cluster, from `open_workers`."""

    executor: Executor
    count: int  # of tasks worth having under way

    def map(self, task: Callable[..., T], arguments: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """Results in the order of the arguments. Only so many wait at once, which bounds memory."""
        waiting: deque[Future[T]] = deque()
        try:
            for task_arguments in arguments:
                waiting.append(self.executor.submit(task, *task_arguments))
                if len(waiting) > WAITING_PER_WORKER * self.count:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            for future in waiting:
                future.cancel()


def stop_if_asked() -> None:
    """For a long task to call now and then, so that Ctrl+C or another task's error need not wait for it."""
    stop = getattr(_thread, "stop", None)
    if stop and stop.is_set():
        raise CancelledError


def open_workers(threads: int | None = None, scheduler: str = "") -> AbstractContextManager[Workers]:
    """The Dask cluster at the address `scheduler`, or else threads: by default, one for each core."""
    if scheduler:
        return _cluster(scheduler)
    return _threads(threads or _usable_cores())


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # a batch system may allow only some
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def _threads(count: int) -> Iterator[Workers]:
    """The kernels release the interpreter's lock, so there is no need for processes."""
    stop = threading.Event()
    with ThreadPoolExecutor(count, initializer=setattr, initargs=(_thread, "stop", stop)) as executor:
        try:
            yield Workers(executor, count)
        finally:
            stop.set()


def _packed_result(task: Callable[..., Any], *arguments: Any) -> tuple[bytes, int]:
    pickled = pickle.dumps(task(*arguments))
    return pa.compress(pickled, CODEC, asbytes=True), len(pickled)


class _ClusterWorkers(Workers):
    def map(self, task: Callable[..., T], arguments: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """Hundreds of results may wait, so they are compressed until their turn."""
        for compressed, size in super().map(partial(_packed_result, task), arguments):
            yield pickle.loads(pa.decompress(compressed, size, CODEC))


@contextmanager
def _cluster(scheduler: str) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            f"{setting('scheduler')} needs Dask. Install this package with its `cluster` extra."
        ) from error
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}. Check the address.") from error
    with client:
        count = max(LEAST_CLUSTER_TASKS, sum(client.nthreads().values()))
        yield _ClusterWorkers(client.get_executor(pure=False), count)


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """The file appears complete or not at all, even if two workers write it."""
    unfinished = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with unfinished.open("wb") as file:
            yield file
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


@contextmanager
def work_folder(folder: Path, *, keep: bool = False) -> Iterator[Path]:
    """Finished work stays here if the run is killed or fails, and goes when it succeeds or its input is bad."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise InputError(
                f"Another run is working on these files. Wait for it, or use another {setting('work')}."
            ) from error
        try:
            yield folder
        except InputError:
            if not keep:
                shutil.rmtree(folder, ignore_errors=True)
            raise
        if not keep:
            shutil.rmtree(folder, ignore_errors=True)
