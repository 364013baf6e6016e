"""Runs commands in forked processes that die or run out of disk. A line of JSON asks, and another answers."""

import json
import os
import resource
import signal
import sys
import traceback
from importlib import import_module

import numba

from conatlas.cli.main import main

# Imported once here, so that no child waits for them.
SLOW = ("conatlas.callbacks.server", "sklearn.linear_model", "scipy.cluster.hierarchy", "rich.progress")


def child(arguments, *, kill_at=None, kill_in_commit=None, file_limit=None, survives=True):
    """Dies before its change number `kill_at` to the disk. A write past `file_limit` fails, or kills it.

    `kill_in_commit` counts from the rename that decides a commit.
    """
    changes = []

    def watch(event, details):
        nonlocal kill_at
        if kill_in_commit and event == "os.rename" and str(details[1]).endswith("/.commit"):
            kill_at = len(changes) + kill_in_commit
        if event in ("os.rename", "os.mkdir", "os.remove", "os.rmdir") or (event == "open" and details[2] & 3):
            if len(changes) == kill_at:
                os.kill(os.getpid(), signal.SIGKILL)
            changes.append(event)

    if file_limit:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN if survives else signal.SIG_DFL)
    sys.addaudithook(watch)
    try:
        main(arguments)
    except SystemExit as ended:
        return {"said": ended.code, "changes": changes}
    except BaseException:
        return {"said": traceback.format_exc()}


if __name__ == "__main__":
    for name in SLOW:
        import_module(name)
    numba.njit(lambda: 0)()  # its first use sets up the compiler, which takes half a second
    for line in sys.stdin:
        reader, writer = os.pipe()
        if not (process := os.fork()):
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            os.write(writer, json.dumps(child(**json.loads(line))).encode())
            os._exit(0)
        os.close(writer)
        with os.fdopen(reader) as answer:
            print(answer.read() or '{"said": "killed"}', flush=True)
        os.waitpid(process, 0)
