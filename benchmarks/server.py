"""Twenty visitors for two minutes, five of them uploading. They replay the requests that a real browser made."""

import json
import random
import re
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import requests
from playwright.sync_api import Request

from conatlas.api.store import build as prepare
from conatlas.data.store import Store
from conatlas.pipeline.datasets.bundled import EXAMPLE_TRIOS, example_file
from tests.dashboard import Visitor, chromium, serving

VISITORS, UPLOADERS, SECONDS, PAUSE = 20, 5, 120, (2, 8)
TOKEN, RECORDED = "a-token-for-this-benchmark", "visitor-99-0.tsv"
GRID = re.compile(r'"grid":\s*"([\w-]+)"')
Tour = list[list[str]]  # each action's callbacks


def browsing(user: Visitor) -> Iterator[object]:
    yield user.open("states")
    yield user.open("states?state=5")
    yield user.open("region")
    yield user.press("Zoom out")
    yield user.open("changes")
    yield user.open("constraint")
    yield user.open("gene/SCN2A")
    yield user.open("denovo?cohort=asd-2014")
    yield user.press("Genes", "tab")
    yield user.press("Kinds of gene", "tab")
    yield user.open("scores")


def uploading(user: Visitor, rows: bytes) -> Iterator[object]:
    yield user.upload("denovo-file", RECORDED, rows)
    for tab in ("Genes", "Kinds of gene", "Checks"):
        yield user.press(tab, "tab")
    yield user.view("Every row")


def record(user: Visitor, actions: Iterator[object]) -> Tour:
    sent = list[str]()
    tour = []

    def note(request: Request) -> None:
        if "_dash-update" in request.url:
            sent.append(request.post_data or "")

    user.page.on("request", note)
    for _ in actions:
        user.settle()
        tour.append(sent.copy())
        sent.clear()
    return tour


class Replay:
    def __init__(self, address: str, number: int, until: float) -> None:
        self.address = address
        self.number = number
        self.until = until
        self.chance = random.Random(number)
        self.times = list[float]()
        self.faults = Counter[str]()
        self.uploads = 0
        self.grid = ""
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.post(address, {"token": TOKEN}).raise_for_status()

    def act(self, bodies: list[str], file_name: str = "") -> str:
        time.sleep(self.chance.uniform(*PAUSE))
        answers = []
        for body in bodies:
            if found := GRID.search(body):
                body = body.replace(found[1], self.grid)
            began = time.perf_counter()
            answer = self.session.post(f"{self.address}_dash-update-component", json=json.loads(body), timeout=60)
            self.times.append(time.perf_counter() - began)
            self.grid = next(iter(GRID.findall(answer.text)), self.grid) if not found else self.grid
            self.faults["errors"] += not answer.ok or "note error" in answer.text or "Expired" in answer.text
            self.faults["another's file"] += bool(set(re.findall(r"visitor-\d+-\d+", answer.text)) - {file_name})
            answers.append(answer.text)
        return "".join(answers)

    def browse(self, tour: Tour) -> None:
        step = self.chance.randrange(len(tour))
        while time.monotonic() < self.until:
            self.act(tour[(step := step + 1) % len(tour)])

    def upload(self, tour: Tour, lines: list[bytes]) -> None:
        """Each file has a number of rows that no other has, which its results must show."""
        token = re.findall(r'"token":\s*"([\w-]+)"', "".join(tour[0]))[0]
        while time.monotonic() < self.until:
            rows = len(lines) - 1 - self.number - UPLOADERS * self.uploads
            name = f"visitor-{self.number}-{self.uploads}"
            headers = {"X-File-Name": f"{name}.tsv"}
            self.uploads += 1
            receipt = self.session.post(f"{self.address}upload", b"".join(lines[: rows + 1]), headers=headers).json()
            steps = [
                [body.replace(token, receipt["token"]).replace(RECORDED, receipt["name"]) for body in step]
                for step in tour
            ]
            self.faults["wrong rows"] += f"{rows:,} rows:" not in self.act(steps[0], name)
            for step in steps[1:]:
                if time.monotonic() < self.until:
                    self.act(step, name)


def crowd(address: str, memory: Callable[[], float], tour: Tour, upload: Tour, rows: bytes) -> None:
    visitors = [Replay(address, number, time.monotonic() + SECONDS) for number in range(VISITORS)]
    with ThreadPoolExecutor(VISITORS) as threads:
        running = [
            threads.submit(visitor.upload, upload, rows.splitlines(keepends=True)) for visitor in visitors[:UPLOADERS]
        ]
        running += [threads.submit(visitor.browse, tour) for visitor in visitors[UPLOADERS:]]
        samples = [time.sleep(1) or memory() for _ in range(SECONDS)]
        for task in running:
            task.result()
    times = np.concatenate([visitor.times for visitor in visitors])
    faults = Counter[str]()
    for visitor in visitors:
        faults.update(visitor.faults)
    print(
        f"{len(times):,} callbacks and {sum(visitor.uploads for visitor in visitors)} uploads; faults: {dict(faults)}"
    )
    print(f"Within 1 s: {(times <= 1).mean():.1%}. Median, 95%, slowest: {np.quantile(times, [0.5, 0.95, 1]).round(2)}")
    print(f"Mean memory in each 20 s: {np.reshape(samples, (-1, 20)).mean(axis=1).round()} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        prepare(store := Store(Path(scratch)))
        rows = example_file(store).data
        with serving(store.root) as (address, _), chromium() as browser:
            tour = record(user := Visitor(browser, address), browsing(user))
            user = Visitor(browser, address).open("denovo").type("denovo-trios", EXAMPLE_TRIOS)
            upload = record(user, uploading(user, rows))
        with serving(store.root, CONATLAS_TOKEN=TOKEN) as (link, server):
            process = psutil.Process(server.pid)
            crowd(link.partition("#")[0], lambda: process.memory_info().rss / 1e6, tour, upload, rows)
