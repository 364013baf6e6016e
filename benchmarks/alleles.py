"""Allele-specific states beside plain segmentation, and queries over all of mouse chrY."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.states import COPIES, EXCERPT_BASES, HUMAN_MODEL, MOUSE_MODEL, measured, repeated_excerpt
from conatlas.callbacks.region import blocks
from conatlas.callbacks.site import Site
from conatlas.data.alleles import UNKNOWN_BASE, AlleleReader
from conatlas.data.dataset import Dataset
from conatlas.data.positional import positional
from conatlas.data.segments import SegmentReader
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.lookup import variant_states
from conatlas.pipeline.conshmm.alleles.tables import covered_bases, locus
from conatlas.pipeline.datasets.fetch import configured_mirror
from tests import made_up
from tests.dashboard import CONATLAS

VARIANTS = 100_000
MOUSE_BASES = 67_987_614
SPANS = (50, 300, 3000, 30_000, 150_000, 3_000_000, 15_000_000, 90_000_000)
RUNS = {"segments": ["segment"], "window": ["alleles", "--window", 10], "exact": ["alleles"]}


def costs(data: Path, folder: Path) -> None:
    """Also fills the store for the queries."""
    one_core = sorted(os.sched_getaffinity(0))[:1]
    repeated_excerpt(data, folder, COPIES)
    mouse = data / "maf/mm10_24way_chrY.maf.gz"
    for reference, maf, warm_up, model, bases in (
        ("hg38", folder / "human.maf.gz", data / "maf/hg38_100way_MALAT1.maf", HUMAN_MODEL, COPIES * EXCERPT_BASES),
        ("mm10", mouse, mouse, MOUSE_MODEL, MOUSE_BASES),
    ):
        seconds = {}
        for name, words in RUNS.items():
            options = ["--reference", reference, "--model", data / model, "--name", f"{reference}-{name}", "--replace"]
            measured(*CONATLAS, "states", *words, warm_up, *options, cores=one_core)  # to compile
            _, seconds[name], memory = measured(*CONATLAS, "states", *words, maf, *options, cores=one_core)
            speed = f"{bases / seconds[name]:,.0f} | {seconds[name] / seconds['segments']:.1f}×"
            print(f"| {reference}, {name} | {speed} | {memory:.0f} MB |", flush=True)


def size_and_agreement(table: Dataset, segmentation: Dataset) -> None:
    bases = covered_bases(table)
    size = sum(path.stat().st_size for path in table.path.rglob("*.*"))
    print(f"| On disk | {size / bases:.2f} bytes per base |")
    segments = SegmentReader(segmentation)
    different = 0
    for block in AlleleReader(table):
        first = block.start[0]
        segmented = segments.states(block.chrom, first, block.start[-1] + 1)[block.start - first]
        different += (segmented != block.states[UNKNOWN_BASE]).sum()
    print(f"| Bases whose own letter's state is not the segmentation's | {different:,} of {bases:,} |")


def random_variants(table: Dataset, random: np.random.Generator) -> list[tuple[str, int, str, str]]:
    """A few more than VARIANTS, as chrom, pos, ref and alt."""
    fraction = 1.02 * VARIANTS / covered_bases(table)
    variants = []
    for block in AlleleReader(table):
        drawn = block.rows((random.random(len(block.start)) < fraction) & (block.ref < UNKNOWN_BASE))
        for start, ref in zip(drawn.start, drawn.ref, strict=True):
            variants.append(("Y", start + 1, "ACGT"[ref], "CGTA"[ref]))
    return variants


def lookups(table: Dataset, variants: list[tuple[str, int, str, str]], folder: Path) -> None:
    times = []
    for chrom, position, ref, alt in variants[:: VARIANTS // 20]:
        positional.cache_clear()
        began = time.perf_counter()
        variant_states(table, pd.DataFrame({"chrom": [chrom], "start": position - 1, "ref": ref, "alt": alt}))
        times.append(time.perf_counter() - began)
    print(f"| One variant, with the file's index read afresh | {1000 * np.median(times):.0f} ms |")
    (folder / "v.vcf").write_text(made_up.vcf(variants[:VARIANTS]))
    wall, _, memory = measured(*CONATLAS, "annotate", folder / "v.vcf", "--assembly", "mm10", "--out", folder / "o.vcf")
    print(f"| {len(variants[:VARIANTS]):,} variants annotated | {wall:.1f} s, {memory:.0f} MB |")


def regions(site: Site, name: str, chrom: str, random: np.random.Generator) -> None:
    covered = [block.start[len(block.start) // 2] for block in AlleleReader(site.store.get(name, "alleles"))]
    medians = []
    for span in SPANS:
        times = []
        for start in random.choice(covered, 5):
            view = {"table": name, "at": locus(chrom, start, start + span), "file": None, "analysed": None}
            began = time.perf_counter()
            assert site.render(blocks(site, view)).children[0].className.startswith("card chart")
            times.append(1000 * (time.perf_counter() - began))
        medians.append(f"{span:,}: {np.median(times):.0f} ms")
    print(f"| A region of {name}, by its width | {', '.join(medians)} |")


def queries(data: Path, folder: Path) -> None:
    store = Store()
    random = np.random.default_rng(0)
    table = store.get("mm10-exact", "alleles")
    size_and_agreement(table, store.get("mm10-segments", "segmentation"))
    lookups(table, random_variants(table, random), folder)
    measured(*CONATLAS, "genes", "import", data / "annotations/mm10/ncbiRefSeq.chrY.gtf", "--assembly", "mm10")
    site = Site(store)
    regions(site, "mm10-exact", "chrY", random)
    regions(site, "hg38-exact", "chr21", random)


def main() -> None:
    mirror = configured_mirror()
    assert mirror, "set CONATLAS_MIRROR"
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(CONATLAS_STORE=f"{scratch}/store", CONATLAS_MIRROR="")
        costs(mirror / "conshmm", Path(scratch))
        queries(mirror / "conshmm", Path(scratch))


if __name__ == "__main__":
    main()
