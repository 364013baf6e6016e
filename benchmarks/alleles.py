"""Allele-specific states beside plain segmentation, and queries over all of mouse chrY."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.states import HUMAN_MODEL, MOUSE_MODEL, measured, repeated_excerpt
from conatlas.callbacks.region.page import blocks
from conatlas.callbacks.site import Site
from conatlas.data.alleles import OTHER, AlleleReader
from conatlas.data.intervals import SegmentReader
from conatlas.data.positional import positional
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.lookup import variant_states
from conatlas.pipeline.conshmm.alleles.tables import covered_bases, locus
from conatlas.pipeline.datasets.fetch import configured_mirror
from tests import made_up
from tests.dashboard import CONATLAS

COPIES, VARIANTS = 100, 100_000
RUNS = {"segments": ["segment"], "window": ["alleles", "--window", 10], "exact": ["alleles"]}


def costs(data: Path, folder: Path) -> None:
    core = sorted(os.sched_getaffinity(0))[:1]
    repeated_excerpt(data, folder, COPIES)
    for reference, maf, small, model, bases in (
        ("hg38", folder / "human.maf.gz", "hg38_100way_MALAT1.maf", HUMAN_MODEL, COPIES * 156_246),
        ("mm10", data / "maf/mm10_24way_chrY.maf.gz", None, MOUSE_MODEL, 67_987_614),
    ):
        plain = 0.0
        for name, words in RUNS.items():
            options = ["--reference", reference, "--model", data / model, "--name", f"{reference}-{name}", "--replace"]
            for own in (data / "maf" / small if small else maf, maf):  # the first compiles
                _, seconds, memory = measured(*CONATLAS, "states", *words, own, *options, cores=core)
            plain = plain or seconds
            print(
                f"| {reference}, {name} | {bases / seconds:,.0f} | {seconds / plain:.1f}× | {memory:.0f} MB |",
                flush=True,
            )


def queries(data: Path, folder: Path) -> None:
    store, random = Store(), np.random.default_rng(0)
    table, segments = store.get("mm10-exact", "alleles"), SegmentReader(store.get("mm10-segments", "segmentation"))
    size, bases = sum(path.stat().st_size for path in table.path.rglob("*.*")), covered_bases(table)
    print(f"| On disk | {size / bases:.2f} bytes per base |")
    rows, different = [], 0
    for own in AlleleReader(table):
        first = own.start[0]
        different += (
            segments.states(own.chrom, first, own.start[-1] + 1)[own.start - first] != own.states[OTHER]
        ).sum()
        own = own.rows((random.random(len(own.start)) < 1.02 * VARIANTS / bases) & (own.ref < OTHER))
        rows += [["Y", at + 1, "ACGT"[ref], "CGTA"[ref]] for at, ref in zip(own.start, own.ref, strict=True)]
    print(f"| Bases whose own letter's state is not the segmentation's | {different:,} of {bases:,} |")
    times = []
    for chrom, position, ref, alt in rows[:: VARIANTS // 20]:
        positional.cache_clear()
        began = time.perf_counter()
        variant_states(table, pd.DataFrame({"chrom": [chrom], "start": position - 1, "ref": ref, "alt": alt}))
        times.append(time.perf_counter() - began)
    print(f"| One variant, with the file's index read afresh | {1000 * np.median(times):.0f} ms |")
    (folder / "v.vcf").write_text(made_up.vcf(rows[:VARIANTS]))
    wall, _, memory = measured(*CONATLAS, "annotate", folder / "v.vcf", "--assembly", "mm10", "--out", folder / "o.vcf")
    print(f"| {len(rows[:VARIANTS]):,} variants annotated | {wall:.1f} s, {memory:.0f} MB |")
    measured(*CONATLAS, "genes", "import", data / "annotations/mm10/ncbiRefSeq.chrY.gtf", "--assembly", "mm10")
    site = Site(store)
    for name, chrom in (("mm10-exact", "chrY"), ("hg38-exact", "chr21")):
        medians, covered = {}, [own.start[len(own.start) // 2] for own in AlleleReader(store.get(name, "alleles"))]
        for span in (50, 300, 3000, 30_000, 150_000, 3_000_000, 15_000_000, 90_000_000):
            times = []
            for start in random.choice(covered, 5):
                view = {"table": name, "at": locus(chrom, start, start + span), "file": None, "analysed": None}
                began = time.perf_counter()
                assert site.render(blocks(site, view)).children[0].className.startswith("card chart")
                times.append(1000 * (time.perf_counter() - began))
            medians[span] = np.median(times)
        print(f"| A region of {name}, by its width | {', '.join(f'{s:,}: {t:.0f} ms' for s, t in medians.items())} |")


if __name__ == "__main__":
    mirror = configured_mirror()
    assert mirror, "set CONATLAS_MIRROR"
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(CONATLAS_STORE=f"{scratch}/store", CONATLAS_MIRROR="")
        costs(mirror / "conshmm", Path(scratch))
        queries(mirror / "conshmm", Path(scratch))
