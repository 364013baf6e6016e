"""Importing a simulated segmentation as dense as the Atlas's, and showing it on the Region page.

Give a number of segments for a smaller run: `python -m benchmarks.segments 5000000`.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from isal import igzip

from benchmarks.states import HUMAN_MODEL, measured
from conatlas.callbacks.region import blocks
from conatlas.callbacks.site import Site
from conatlas.data.dataset import Dataset
from conatlas.data.segments import SegmentReader
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states.lookup import states_at
from conatlas.pipeline.conshmm.states.segmentations import bases_by_state
from conatlas.pipeline.core.lengths import HUMAN_LENGTHS
from conatlas.pipeline.datasets.fetch import configured_mirror
from tests.dashboard import CONATLAS

SEGMENTS = 200_000_000
UNSORTED_FRACTION = 5  # the unsorted file has a fifth as many
MEGABASE = 1_000_000
PER_MEGABASE = 364_000  # so that chr1 has 90 million
STATES = 100
SITES = 100_000
MB = 1e6


class Megabase(NamedTuple):
    """The place of one copy of the simulated segments."""

    chrom: str
    number: int


def simulated_megabase(random: np.random.Generator) -> pd.DataFrame:
    """Segments of random length and state, with no gaps between them."""
    edges = np.sort(random.choice(MEGABASE, PER_MEGABASE + 1, replace=False))
    return pd.DataFrame({"start": edges[:-1], "end": edges[1:], "state": random.integers(1, STATES + 1, PER_MEGABASE)})


def megabases(segments: int) -> list[Megabase]:
    """From the start of chr1, as many as hold that many segments."""
    lengths = HUMAN_LENGTHS["GRCh38"]
    genome = [Megabase(chrom, number) for chrom, size in lengths.items() for number in range(1, size // MEGABASE)]
    return genome[: -(-segments // PER_MEGABASE)]


def write_bed(path: Path, rows: pd.DataFrame, places: list[Megabase]) -> None:
    """The rows are put into text once. Each copy only gets its chromosome and its positions' leading digits."""
    lines = (f"@{start:06}\t#{end:06}\tE{state}\n" for start, end, state in rows.itertuples(index=False))
    template = "".join(lines).encode()
    with igzip.open(path, "wb", compresslevel=1) as file:
        for chrom, number in places:
            file.write(template.replace(b"@", f"{chrom}\t{number}".encode()).replace(b"#", str(number).encode()))


def bytes_in(folder: Path) -> int:
    """Files may come and go meanwhile."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_size
    return total


def timed_import(name: str, rows: pd.DataFrame, places: list[Megabase], model: Path, folder: Path) -> Dataset:
    """The whole command, from a gzipped file. The store's size is watched while it runs."""
    bed = folder / f"{name}.bed.gz"
    write_bed(bed, rows, places)
    store = Store()
    before = peak = bytes_in(store.root)
    command = ["states", "import", model, "--assembly", "hg38", "--name", name, "--segmentation", bed]
    with ThreadPoolExecutor() as pool:
        running = pool.submit(measured, *CONATLAS, *command)
        while not wait([running], timeout=0.5).done:
            peak = max(peak, bytes_in(store.root))
    _, seconds, memory = running.result()
    bed.unlink()
    after = bytes_in(store.root)
    segments = len(rows) * len(places)
    disk = f"{(after - before) / MB:,.0f} MB | {max(0, peak - after) / MB:,.0f} MB"
    print(f"| {name} | {segments:,} | {segments / seconds:,.0f} | {memory:.0f} MB | {disk} |", flush=True)

    stored = store.get(f"{name}-segments", "segmentation")
    expected = (rows["end"] - rows["start"]).groupby(rows["state"]).sum() * len(places)
    assert bases_by_state(stored).tolist() == expected.tolist()
    return stored


def query_times(stored: Dataset, random: np.random.Generator) -> Iterator[tuple[str, float]]:
    """CPU-seconds for views of the Region page, and for the states of scattered sites."""
    site = Site(Store())
    for place in ("chr1:1,000,001-1,000,050", "chr1", "chr1:1-15,000,000", "chr1:1,000,001-2,500,000"):
        view = {"table": stored.name, "at": place, "file": None, "analysed": None}
        began = time.process_time()
        assert site.render(blocks(site, view)).children[0].className.startswith("card chart")
        yield f"Region, {place}", time.process_time() - began
    starts = random.integers(*SegmentReader(stored).span("chr1"), SITES)
    began = time.process_time()
    states_at(stored, np.full(SITES, "chr1"), starts)
    yield f"The states of {SITES:,} sites all over chr1", time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("segments", type=int, nargs="?", default=SEGMENTS)
    segments = parser.parse_args().segments
    mirror = configured_mirror()
    assert mirror, "set CONATLAS_MIRROR"
    model = mirror / "conshmm" / HUMAN_MODEL
    random = np.random.default_rng(0)
    rows = simulated_megabase(random)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ.update(CONATLAS_STORE=f"{scratch}/store", CONATLAS_MIRROR="")
        measured(*CONATLAS, "build")
        print("| input | segments | per CPU-second | memory | stored | scratch beyond that |")
        stored = timed_import("sorted", rows, megabases(segments), model, folder)
        times = list(query_times(stored, random))
        places = megabases(segments // UNSORTED_FRACTION)
        shuffled = [places[number] for number in random.permutation(len(places))]
        timed_import("unsorted", rows.sample(frac=1, random_state=random), shuffled, model, folder)
        for label, seconds in times:
            print(f"| {label} | {seconds:.2f} s |")


if __name__ == "__main__":
    main()
