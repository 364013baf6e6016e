"""Fetching from a loopback server that drops and throttles. Waits are recorded, not slept."""

import hashlib
import threading
import time
from dataclasses import replace
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from conatlas.data.sources import PublishedFile
from conatlas.data.store import Store
from conatlas.pipeline.datasets import download
from conatlas.pipeline.datasets import fetch as fetching
from tests.conftest import quiet

NAMES = ["a", "b", "c", "d"]


def body(name):
    return name.encode() * 1000


class Flaky(BaseHTTPRequestHandler):
    """Answers each request with the next of the server's faults, and properly once they are used up."""

    def do_GET(self):
        name = self.path[1:]
        self.server.asked.append(name)
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == "drop":
            return
        status, retry_after = fault if isinstance(fault, tuple) else (200, None)
        self.send_response(status)
        if retry_after:
            self.send_header("Retry-After", retry_after)
        if fault != "cut, with no length":
            self.send_header("Content-Length", "1000")
        self.end_headers()
        if fault == "stall":
            self.rfile.read(1)  # until the client hangs up
        elif fault in ("cut", "cut, with no length"):
            self.wfile.write(body(name)[:400])
        else:
            self.wfile.write(body("x" if fault == "wrong" else name))

    def log_message(self, *_):
        pass


@pytest.fixture
def host(tmp_path, monkeypatch):
    """Four data sets of one file each. `host.fetch(faults)` gives the report."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Flaky)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    server.asked, server.waits, server.made = [], [], {}

    def make(store, name, manifest, files):
        server.made[name] = files[0].data

    def fetch(faults):
        server.faults = list(faults)
        return fetching.fetch(Store(tmp_path), None, quiet)

    address = f"http://127.0.0.1:{server.server_port}"
    files = {name: PublishedFile(name, hashlib.sha256(body(name)).hexdigest(), f"{address}/{name}") for name in NAMES}
    recipes = [replace(fetching.RECIPES[0], name=name, files=(name,), make=make) for name in NAMES]
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(fetching, "RECIPES", recipes)
    monkeypatch.setattr(fetching, "published_files", lambda: files)
    monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=server.waits.append, time=time.time))
    server.fetch = fetch
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("fault", ["drop", "cut", "cut, with no length", (503, None), (429, "soon")])
def test_a_passing_fault_is_retried_with_growing_waits(host, fault):
    assert host.fetch([fault] * 5).added == NAMES
    assert host.waits == [2, 4, 8, 16] and host.made == {name: body(name) for name in NAMES}


def test_a_body_that_stalls_is_retried(host, monkeypatch):
    monkeypatch.setattr(download, "READ_SECONDS", 0.2)
    assert host.fetch(["stall"]).added == NAMES and host.asked[:2] == ["a", "a"]


def test_retry_after_is_honoured_in_seconds_and_as_a_date(host):
    host.fetch([(429, "7"), (503, formatdate(time.time() + 59, usegmt=True))])
    assert host.waits[0] == 7 and 2 < host.waits[1] <= 59 and list(host.made) == NAMES


def test_a_long_retry_after_ends_the_run_without_waiting_or_asking_again(host):
    (problem,) = host.fetch([None, (429, "3600")]).problems()
    assert "b, c, d" in problem and "Retry-After: 3600" in problem
    assert host.asked == ["a", "b"] and not host.waits


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        (["drop"] * 6, "broke off"),
        (["cut", "drop", (503, None), "drop", "cut", "cut"], "broke off"),
        ([(500, None)] * 6, "answered 500"),
        ([(404, None)], "answered 404"),
        (["wrong"], "checksum"),
    ],
)
def test_a_file_that_keeps_failing_costs_only_its_data_set(host, faults, cause):
    report = host.fetch(faults)
    assert report.added == NAMES[1:] and cause in report.failed["a"] and host.asked.count("a") == len(faults)


@pytest.mark.parametrize(("faults", "added"), [([], NAMES), (["drop"] * 6, ["c", "d"])])
def test_a_file_that_two_data_sets_share_is_tried_once(host, faults, added):
    fetching.RECIPES[1] = replace(fetching.RECIPES[1], files=("a",))
    assert host.fetch(faults).added == added and host.asked.count("a") == max(len(faults), 1)


def test_a_host_that_keeps_failing_is_given_up_after_two_files(host):
    report = host.fetch(["drop"] * 99)
    assert set(host.asked) == {"a", "b"} and sum(host.waits) == 60 and "keeps failing" in report.failed["d"]


def test_a_host_that_is_down_is_named_once_and_soon(host):
    host.shutdown()
    host.server_close()
    (problem,) = host.fetch([]).problems()
    assert "a, b, c, d. No connection to 127.0.0.1" in problem and "mirror folder" in problem and host.waits == [2]


def test_a_host_that_goes_down_midway_gets_every_retry(host):
    def go_down(*_):
        host.shutdown()
        host.server_close()

    fetching.RECIPES[0] = replace(fetching.RECIPES[0], make=go_down)
    assert host.fetch([]).added == ["a"] and host.waits == [2, 4, 8, 16]
