import os
import time

import pytest

from conatlas.callbacks.apart import run_apart


class Cancelled(BaseException):
    pass


def silent_for_hours(progress):
    progress(os.getpid(), 0, "Working")
    time.sleep(10_000)


def test_cancel_ends_work_that_reports_nothing():
    workers = []

    def progress(done, total, text):
        if text == "Working":
            workers.append(done)
        if len(workers) == 2:
            raise Cancelled

    with pytest.raises(Cancelled):
        run_apart(silent_for_hours, progress)
    assert workers[0] != os.getpid()
    with pytest.raises(ProcessLookupError):
        os.getpgid(workers[0])
