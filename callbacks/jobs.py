"""Long work that a page starts, and that goes on in the server whatever the browser does."""

import errno
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from conatlas.callbacks.faults import log_fault
from conatlas.callbacks.memory import new_token
from conatlas.data.errors import InputError
from conatlas.pipeline.core.progress import Progress

State = Literal["queued", "running", "done", "failed", "cancelled"]
Links = Sequence[tuple[str, str]]  # text and path, within the dashboard

AT_ONCE = 2  # so that a job of hours does not hold up one of seconds
MOST_ENDED = 10
FAULT = "Something went wrong in Constraint Atlas. The server's log says where."


class Outcome(NamedTuple):
    """What to tell the user at the end, and where to see the result."""

    message: str
    links: Links = ()


Work = Callable[[Progress], str | Outcome]  # or it raises InputError


class _Cancelled(BaseException):
    """Raised inside the work, as Ctrl+C would be, so that no `except Exception` there swallows it."""


@dataclass(eq=False)
class Job:
    """A piece of work, and how far it has come. It never holds the work's inputs."""

    key: str  # what it does: while it is active, no other job has the same
    title: str
    private: bool  # only the server's owner may know of it
    id: str = field(default_factory=new_token)
    state: State = "queued"
    fraction: float | None = None  # None while the work cannot tell
    message: str = ""  # the step in hand, and at the end the outcome
    links: Links = ()
    stopping: bool = False

    @property
    def active(self) -> bool:
        """Whether it has yet to end."""
        return self.state in ("queued", "running")

    def report(self, done: int, total: int, step: str) -> None:
        """The work's progress callback, which is also where a cancelled job stops."""
        if self.stopping:
            raise _Cancelled
        self.fraction = min(done / total, 1.0) if total else None
        self.message = step


class Jobs:
    """Runs jobs in the order given, `at_once` at a time. One that has ended stays until it is dismissed."""

    def __init__(self, at_once: int = AT_ONCE) -> None:
        self._at_once = at_once
        self._jobs: list[Job] = []
        self._waiting: dict[Job, Work] = {}
        self._lock = threading.Lock()

    def start(self, key: str, title: str, work: Work, *, private: bool = True) -> Job:
        """Queue the work, unless a job with this key is active: then that one is returned.

        The work runs outside any request, so check the visitor's rights first, and give it a store of its own.
        """
        with self._lock:
            for job in self._jobs:
                if job.key == key and job.active:
                    return job
            job = Job(key, title, private)
            self._jobs = [other for other in self._jobs if other.key != key]  # a new try replaces the last outcome
            self._jobs.append(job)
            self._waiting[job] = work
            self._advance()
        return job

    def seen_by(self, *, owner: bool) -> list[Job]:
        """Copies of the jobs that a visitor may know of, as they are now, the oldest first."""
        with self._lock:
            return [replace(job) for job in self._jobs if owner or not job.private]

    def cancel(self, job_id: str, *, owner: bool) -> None:
        """A queued job never starts. A running one stops when it next reports progress."""
        with self._lock:
            for job in self._named(job_id, owner=owner):
                if self._waiting.pop(job, None):
                    job.state = "cancelled"
                job.stopping = True

    def dismiss(self, job_id: str, *, owner: bool) -> None:
        """Forget a job that has ended."""
        with self._lock:
            for job in self._named(job_id, owner=owner):
                if not job.active:
                    self._jobs.remove(job)

    def _named(self, job_id: str, *, owner: bool) -> list[Job]:
        return [job for job in self._jobs if job.id == job_id and (owner or not job.private)]

    def _advance(self) -> None:
        running = sum(job.state == "running" for job in self._jobs)
        for job in list(self._waiting)[: self._at_once - running]:
            job.state = "running"
            # A daemon, so that Ctrl+C need not wait for it. The store takes a data set whole or not at all.
            threading.Thread(target=self._run, args=[job, self._waiting.pop(job)], daemon=True).start()

    def _run(self, job: Job, work: Work) -> None:
        state, outcome = _outcome(job, work)
        if isinstance(outcome, str):
            outcome = Outcome(outcome)
        with self._lock:
            job.state = state
            job.message = outcome.message
            job.links = outcome.links
            others = [other for other in self._jobs if not other.active and other is not job]
            for oldest in others[: -(MOST_ENDED - 1)]:
                self._jobs.remove(oldest)
            self._advance()


def _outcome(job: Job, work: Work) -> tuple[State, str | Outcome]:
    try:
        return "done", work(job.report)
    except _Cancelled:
        return "cancelled", ""
    except InputError as error:
        return "failed", error.message
    except MemoryError:
        return "failed", "The server ran out of memory. Close other programs, and try again."
    except BaseException as error:  # whatever ends the thread must end the job, or it would hold its place for ever
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return "failed", "The store's disk is full. Free some space, and try again."
        log_fault(error, "a job")
        return "failed", FAULT
