"""Start-up, callback times and memory of the dashboard, and the de novo analysis at scale."""

import csv
import gzip
import json
import os
import subprocess
import tempfile
import time
import urllib.request
from collections import defaultdict
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import Browser, Request

from conatlas.data.store import Store
from conatlas.pipeline.datasets.fetch import configured_mirror
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.stored import load_study
from tests.dashboard import CONATLAS, ROOT, Visitor, chromium, serving

REPEATS = 3
CALLBACKS_SHOWN = 6
GENES = ("KMT2D", "TTN", "PACS1", "DDX3X", "SHANK3", "ARID1B", "OR4F5", "RNU4-2")


def report(what: str, value: float, unit: str, target: str = "") -> None:
    decimals = 0 if unit in ("ms", "MB") else 2
    print(f"| {what} | {value:,.{decimals}f} {unit} | {target} |", flush=True)


def start_up(store: Path, mirror: str = "") -> float:
    began = time.perf_counter()
    # A new installation has no compiled kernels.
    with serving(store, log=subprocess.DEVNULL, CONATLAS_MIRROR=mirror, NUMBA_CACHE_DIR=f"{store}-kernels"):
        return time.perf_counter() - began


def browse(user: Visitor) -> None:
    """Each page's controls, as a person would go through them."""
    user.open("states?state=28").open("states").choose("states-assembly", "hg38").choose("states-species", "Primate")
    user.open("constraint?release=exac-constraint").choose("constraint-set", "FMRP targets")
    user.choose("constraint-release", "gnomAD 2.1 (2018 release)").type("constraint-set", "synapse")
    user.open("data").open("denovo?cohort=asd-2014")
    user.press("Genes", "tab").view("Power")
    user.press("Kinds of gene", "tab").view("Missense Z").view("Gene sets").view("GO")
    user.press("Checks", "tab").view("Every row")


def callbacks(browser: Browser, store: Path) -> None:
    times: dict[str, list[float]] = defaultdict(list)

    def record(request: Request) -> None:
        if "_dash-update-component" in request.url:
            body = request.post_data_json or {}
            first_output, *_ = body["output"].strip(".").split(".")
            name = "table rows" if "getRows" in body["output"] else first_output
            if '"later"' in body["output"]:
                name = f"denovo-section {body['inputs'][0]['value']['tab']}, later part"
            controls = [control for control in body["inputs"] if isinstance(control, dict)]
            tab = [control["value"] for control in controls if control["id"] == "denovo-tab"]
            times[" ".join([name, *tab])].append(request.timing["responseStart"] - request.timing["requestStart"])

    with serving(store) as (address, server):
        process = psutil.Process(server.pid)
        wait_until_idle(process)
        user = Visitor(browser, address)
        user.page.on("requestfinished", record)
        for _ in range(REPEATS):
            browse(user)
        slowest_first = sorted(times, key=lambda name: -median(times[name]))
        for name in slowest_first[:CALLBACKS_SHOWN]:
            report(f"Callback {name}, median of {len(times[name])}", median(times[name]), "ms", "200 ms")
        report("Server memory after browsing", process.memory_info().rss / 1e6, "MB", "500 MB")


def gene_page_cost(address: str, process: psutil.Process, gene: str) -> float:
    """The server's CPU time, in milliseconds, for the one request that makes a gene's page."""
    place = {"page": f"gene/{gene}", "search": "", "kept": {}}
    outputs = [{"id": name, "property": "children"} for name in ("nav", "page", "fault")]
    body = {
        "output": "..nav.children...page.children...fault.children..",
        "outputs": outputs,
        "inputs": [{"id": "url", "property": "data", "value": place}],
        "state": [{"id": "denovo-analysed", "property": "data"}],
        "changedPropIds": ["url.data"],
    }
    root, _, _ = address.partition("#")
    request = urllib.request.Request(
        f"{root}_dash-update-component", json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    before = cpu_seconds(process)
    with urllib.request.urlopen(request) as response:
        assert b"gnomad.broadinstitute.org" in response.read(), f"{gene} has no page"
    return 1000 * (cpu_seconds(process) - before)


def cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system


def wait_until_idle(process: psutil.Process) -> None:
    """After its start, a server analyses the stored cohorts for the gene pages."""
    while process.cpu_percent(interval=1):
        pass


def gene_pages(store: Path) -> None:
    with serving(store) as (address, server):
        process = psutil.Process(server.pid)
        at_start = cpu_seconds(process)
        wait_until_idle(process)
        report("Gene page: analysing the stored cohorts after the start, CPU", cpu_seconds(process) - at_start, "s")
        report("Gene page: the server's first request, CPU", gene_page_cost(address, process, "SCN2A"), "ms", "300 ms")
        for visit in ("first", "later"):
            costs = [gene_page_cost(address, process, gene) for gene in GENES]
            report(f"Gene page: {visit} visit, median of {len(GENES)} genes, CPU", median(costs), "ms", "300 ms")
            report(f"Gene page: {visit} visit, slowest gene, CPU", max(costs), "ms", "300 ms")
        report("Server memory after those pages", process.memory_info().rss / 1e6, "MB", "500 MB")


def upload_times(user: Visitor, file: Path, trios: int) -> tuple[float, float]:
    """Seconds from the upload's arrival to the first figure, and to the zip of every table."""
    user.open("denovo").type("denovo-trios", trios)
    assert not user.page.locator(".chart").count(), "a figure is there before the upload"
    with user.page.expect_response("**/upload"):
        user.page.set_input_files('[data-store="denovo-file"] input', file)
    began = time.perf_counter()
    user.page.wait_for_function("document.querySelector('.chart.drawn')")
    first = time.perf_counter() - began
    user.settle()
    began = time.perf_counter()
    user.download(user.page.locator("#denovo-get-all"))
    return first, first + time.perf_counter() - began


def upload(browser: Browser, store: Path, file: Path, trios: int) -> None:
    times = []
    with serving(store) as (address, server):
        process = psutil.Process(server.pid)
        wait_until_idle(process)
        for _ in range(REPEATS):
            user = Visitor(browser, address)  # a new one, since a tab keeps its upload
            times.append(upload_times(user, file, trios))
            user.page.context.close()
        first, everything = np.median(times, axis=0)
        report(f"{trios:,} trios: upload to the first figure drawn", first, "s", "1.5 s")
        report(f"{trios:,} trios: upload to every table and the report", everything, "s", "5 s")
        report("Server memory after those uploads", process.memory_info().rss / 1e6, "MB", "500 MB")


def first_children(file: Path, children: int, out: Path) -> Path:
    """The rows of the first children of the 31,058 trios' table."""
    table = pd.read_csv(file, sep="\t", dtype=str)
    child = table["id"]
    table[child.isin(child.unique()[:children])].to_csv(out, sep="\t", index=False)
    return out


def command(store: Path, file: Path, label: str, *, trios: int, time_target: str, memory_target: str) -> None:
    arguments = ["dnm", file, "--trios", str(trios), "--out", store.parent / "out", "--store", store]
    began = time.perf_counter()
    process = subprocess.Popen([*CONATLAS, *arguments], cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"conatlas dnm failed on {label}"
    report(f"`conatlas dnm`, {label}", time.perf_counter() - began, "s", time_target)
    report(f"`conatlas dnm`, {label}, peak memory", usage.ru_maxrss * 1024 / 1e6, "MB", memory_target)


def multi_hit(store: Path, mirror: Path) -> None:
    """The exact method, beside the simulation that it replaces and denovolyzeR's saved time."""
    analysis = Analysis(Store(store), load_study(Store(store), "dd-2020"))
    expected = analysis.cases.model.expected
    began = time.perf_counter()
    table = analysis.multi_hit.table
    report("Multi-hit p-values, exact", time.perf_counter() - began, "s")
    random = np.random.default_rng(0)
    began = time.perf_counter()
    for name, draws in zip(table["class"], table["draws"], strict=True):
        (random.multinomial(draws, expected[name] / expected[name].sum(), 1000) > 1).sum(axis=1)
    report("The same from 1,000 draws in NumPy", time.perf_counter() - began, "s")
    with (mirror / "denovo/expected/denovolyzer_timings.tsv").open() as lines:
        saved = {row["run"]: float(row["median_seconds"]) for row in csv.DictReader(lines, delimiter="\t")}
    report("denovolyzeR, 1,000 draws (saved, not run here)", saved["dd31058_table2014_multihit_actual_1000perm"], "s")


def main() -> None:
    mirror = configured_mirror()
    assert mirror, "set CONATLAS_MIRROR"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        store = folder / "store"
        report("First start, bundled data", start_up(folder / "bundled"), "s", "30 s")
        report("First start, with the published data from a mirror", start_up(store, str(mirror)), "s", "30 s")
        report("Later start", median(start_up(store) for _ in range(REPEATS)), "s", "3 s")
        gene_pages(store)
        with chromium() as browser:
            callbacks(browser, store)
            cohort = next((mirror / "denovo/dnm/kaplanis2020").glob("DDD_*.gz"))
            upload(browser, store, first_children(cohort, 1000, folder / "thousand.tsv"), trios=1000)
            upload(browser, store, cohort, trios=31_058)
        file = mirror / "denovo/dnm/dnm_cohorts_2019/de_novos.grch37.txt.gz"
        command(store, file, "271,025 rows", trios=20_000, time_target="10 s", memory_target="1,000 MB")
        header, *rows = gzip.decompress(file.read_bytes()).splitlines(keepends=True)
        with gzip.open(folder / "tenfold.gz", "wb", compresslevel=6) as tenfold:
            tenfold.write(header)
            for copy in range(10):
                tenfold.write(b"".join(b"%d%s" % (copy, row) for row in rows))
        command(
            store,
            folder / "tenfold.gz",
            "those rows for ten times the children",
            trios=200_000,
            time_target="tenfold",
            memory_target="tenfold",
        )
        multi_hit(store, mirror)


if __name__ == "__main__":
    main()
