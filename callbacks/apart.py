"""A job's work in a process of its own, so that hours of computing neither slow the pages nor outlast Cancel."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import NamedTuple, TypeVar

from conatlas.callbacks.faults import log_fault
from conatlas.callbacks.jobs import FAULT
from conatlas.data.errors import InputError
from conatlas.pipeline.core.progress import Progress

SECONDS_BETWEEN_LOOKS = 0.2
NICENESS = 10
T = TypeVar("T")


class _Step(NamedTuple):
    done: int
    total: int
    text: str


def run_apart(work: Callable[[Progress], T], progress: Progress) -> T:
    """The result of `work`, which must be picklable, and safe to kill at any moment: it is, if `progress` raises."""
    context = multiprocessing.get_context("spawn")  # a fork would inherit the server's threads' locks
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_work_and_send, args=[work, sender], daemon=True)
    process.start()
    sender.close()
    step = _Step(0, 0, "Starting")
    try:
        while True:
            progress(*step)
            if not receiver.poll(SECONDS_BETWEEN_LOOKS):
                continue
            message = receiver.recv()
            if isinstance(message, BaseException):
                raise message
            if not isinstance(message, _Step):
                return message
            step = message
    except EOFError as error:
        raise InputError("The work was ended, perhaps for lack of memory. Start it again to go on.") from error
    finally:
        process.kill()
        process.join()
        receiver.close()


def _work_and_send(work: Callable[[Progress], object], sender: Connection) -> None:
    os.nice(NICENESS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the server, with which this ends
    threading.Thread(target=_end_with_server, daemon=True).start()
    try:
        sender.send(work(lambda *step: sender.send(_Step(*step))))
    except (InputError, MemoryError) as error:
        sender.send(error)
    except Exception as error:
        log_fault(error, "a job")  # here, since its frames cannot be sent
        sender.send(InputError(FAULT))


def _end_with_server() -> None:
    server = multiprocessing.parent_process()
    assert server
    server.join()
    os._exit(1)
