"""Variants scored from a simulated file in CADD's form, beside `tabix -R`. Needs Debian's `tabix` and `time`.

python -m benchmarks.linked_scores [MILLIONS_OF_ROWS]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.states import cpu_seconds, measured
from conatlas.data.store import Store
from conatlas.pipeline.scores.lookup import variant_scores
from tests.dashboard import CONATLAS
from tests.indexed import BY_POSITION, CADD_HEADER

VARIANTS = 100_000
FEW_VARIANTS = 1_000  # lie about as far apart as 100,000 do in a whole genome
CHROMOSOMES = 8
FIRST_POSITION = 10_000_000  # so that every row has the same width
PATTERN = 100_000  # positions, after which the alleles and scores repeat
GENE_CHANGES = 200_000


def simulated_pattern() -> pd.DataFrame:
    """Three rows for each position, with random scores."""
    random = np.random.default_rng(0)
    ref = random.integers(0, 4, PATTERN).repeat(3)
    alt = (ref + np.tile([1, 2, 3], PATTERN)) % 4
    bases = np.array(list("ACGT"))
    raw = random.random(len(ref)).round(6)
    return pd.DataFrame({"ref": bases[ref], "alt": bases[alt], "raw": raw, "phred": (10 + 30 * raw).round(3)})


def write_scores(path: Path, pattern: pd.DataFrame, repeats: int) -> None:
    """Only the digits of the chromosome and the position are written anew for each repeat."""
    text = "".join(
        f"0\t{number // 3:08}\t{row.ref}\t{row.alt}\t{row.raw:.6f}\t{row.phred:.3f}\n"
        for number, row in enumerate(pattern.itertuples())
    )
    rows = np.frombuffer(text.encode(), np.uint8).reshape(len(pattern), -1).copy()
    with path.open("wb") as file, subprocess.Popen(["bgzip", "-l", "2"], stdin=subprocess.PIPE, stdout=file) as bgzip:
        assert bgzip.stdin
        bgzip.stdin.write(CADD_HEADER.encode())
        for chrom in range(1, CHROMOSOMES + 1):
            rows[:, 0] = ord(str(chrom))
            for repeat in range(repeats):
                rows[:, 2:5] = list(str(FIRST_POSITION // PATTERN + repeat).encode())
                bgzip.stdin.write(rows.tobytes())
    subprocess.run(["tabix", *BY_POSITION.split(), path], check=True)


def variants_of(rows: np.ndarray, pattern: pd.DataFrame, repeats: int) -> pd.DataFrame:
    """The variants in these rows of the file, with their true scores."""
    chrom, row = np.divmod(np.sort(rows), repeats * len(pattern))
    sites = pd.DataFrame({"chrom": (chrom + 1).astype(str), "pos": FIRST_POSITION + row // 3})
    return sites.join(pattern.take(row % len(pattern)).reset_index(drop=True))


def report(what: str, *command: object) -> None:
    wall, cpu, memory = measured(*command)
    print(f"| {what} | {cpu:.1f} CPU-s | {wall:.1f} s | {memory:.0f} MB |", flush=True)


def annotate(variants: pd.DataFrame, folder: Path) -> None:
    variants[["chrom", "pos", "ref", "alt"]].to_csv(folder / "variants.tsv", sep="\t", index=False)
    command = ["annotate", folder / "variants.tsv", "--assembly", "simulated", "--out", folder / "scored.tsv"]
    report(f"`annotate`, {len(variants):,} variants", *CONATLAS, *command)
    found = pd.read_csv(folder / "scored.tsv", sep="\t")
    assert np.allclose(found[["phred_cadd", "raw_cadd"]], variants[["phred", "raw"]], rtol=1e-5)


def tabix(variants: pd.DataFrame, scores: Path) -> None:
    regions = scores.with_name("regions.tsv")
    variants[["chrom", "pos"]].to_csv(regions, sep="\t", index=False, header=False)
    report(f"`tabix -R`, the same {len(variants):,}", "tabix", "-R", regions, scores)


def gene_changes(pattern: pd.DataFrame, repeats: int) -> None:
    """As the gene test asks: every change of exons of 150 bases, 5 kb apart."""
    exons = np.arange(GENE_CHANGES // 450)
    variants = variants_of((15_000 * exons[:, None] + np.arange(450)).ravel(), pattern, repeats)
    sites = variants.assign(start=variants["pos"] - 1)
    score = Store().get("cadd", "scores")
    assert np.allclose(variant_scores(score, sites)["score"], variants["phred"])
    seconds = cpu_seconds(lambda: variant_scores(score, sites))
    print(f"| All {len(sites):,} changes of {len(exons)} exons | {seconds:.1f} CPU-s |")


if __name__ == "__main__":
    millions = int(sys.argv[1]) if sys.argv[1:] else 100
    pattern = simulated_pattern()
    repeats = -(-millions * 10**6 // (CHROMOSOMES * len(pattern)))
    rows = repeats * CHROMOSOMES * len(pattern)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ.update(CONATLAS_STORE=str(folder / "store"), CONATLAS_MIRROR="")
        measured(*CONATLAS, "build")
        scores = folder / "cadd.tsv.gz"
        write_scores(scores, pattern, repeats)
        what = f"`scores import`, {rows:,} rows in {scores.stat().st_size / 1e6:,.0f} MB"
        report(what, *CONATLAS, "scores", "import", scores, "--assembly", "simulated")
        chosen = np.random.default_rng(1).choice(rows, VARIANTS, replace=False)
        annotate(variants_of(chosen[:FEW_VARIANTS], pattern, repeats), folder)
        gene_changes(pattern, repeats)
        variants = variants_of(chosen, pattern, repeats)
        annotate(variants, folder)
        tabix(variants, scores)
