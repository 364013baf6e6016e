"""INSIGHT, fitCons and evaluation: their speed, and the real runs. Needs Debian's `maffilter-examples` and `time`."""

import gzip
import os
import sys
import tempfile
import timeit
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.apes import APES
from benchmarks.mutability import FUNGUS
from benchmarks.states import measured
from conatlas.pipeline.datasets.fetch import configured_mirror
from conatlas.pipeline.stats import insight
from tests.dashboard import CONATLAS
from tests.pipeline.stats.test_insight import sites_of

PEER = """import sys, pandas
from sklearn.metrics import average_precision_score, roc_auc_score
table = pandas.read_csv(sys.argv[1], sep="\\t")
for name in "abcde":
    scored = table.dropna(subset=name)
    print(roc_auc_score(scored["label"], scored[name]), average_precision_score(scored["label"], scored[name]))"""
REGIONS = {
    "exon": "GENCODE_protein_coding_exons",
    "gene": "GENCODE_genes",
    "island": "CpGIsland",
    "promoter": "RefSeqTSS2kb",
}
STEP = 100  # bases; the grid on which neutral sites are found
CHR22_STEPS = 513_045  # whole ones, in hg19


def timed(what: str, *command: object) -> None:
    wall, _, memory = measured(*command)
    print(f"| {what} | {wall:.1f} s, {memory:.0f} MB |")


def show(path: Path, *columns: str) -> None:
    table = pd.read_parquet(path)
    print(table[list(columns or table)].to_string(index=False, float_format="%.3f"))


def fit(mirror: Path) -> None:
    patterns = pd.read_csv(mirror / "scores/insight_simulated/patterns.tsv.gz", sep="\t", keep_default_na=False)
    coding = sites_of(patterns[patterns["cls"] == "coding"])
    flanks = sites_of(patterns[patterns["cls"] == "neutral_flank"])
    times = timeit.repeat(lambda: insight.fit(coding, insight.estimate_betas(flanks)), number=1, repeat=9)
    print(f"| INSIGHT on {coding.weight.sum():,.0f} simulated sites | {np.median(times):.3f} s |")


def evaluate(folder: Path) -> None:
    random = np.random.default_rng(0)
    rows = 1_000_000
    table = pd.DataFrame({"chrom": random.integers(1, 23, rows), "pos": random.integers(1, 10**8, rows)})
    table = table.assign(label=random.integers(0, 2, rows), consequence=random.choice(list("uvwxyz"), rows))
    for name in "abcde":
        table[name] = (table["label"] + random.normal(size=rows)).round(5).where(random.random(rows) > 0.02)
    file = folder / "simulated.tsv"
    table.to_csv(file, sep="\t", index=False)
    scores = [f"--score={name}" for name in "abcde"]
    command = ["scores", "evaluate", file, "--label", "label", *scores, "--out", folder / "results.tsv"]
    timed("`scores evaluate`, a million simulated variants, five scores", *CONATLAS, *command)
    timed("pandas and scikit-learn: the ten unmatched areas alone", sys.executable, "-c", PEER, file)


def fungus(store: Path) -> None:
    strains = ",".join(f"Zpseudotritici_{number}" for number in (53, 221, 431, 591, 3111))
    command = ["fitcons", "build", FUNGUS / "tba_refIPO323.maf.gz", "--reference", "Ztritici_IPO323", "--cutoff", 0.3]
    command += ["--strains", strains, "--outgroups", "Ztritici_IPO323,Zardabiliae_111,Spasserinii_P63"]
    for neutral in ("four-fold", "intron"):
        options = ["--genes", next(FUNGUS.glob("*.gff.gz")), "--neutral", neutral, "--name", neutral]
        timed(f"`fitcons build`, Zymoseptoria, neutral {neutral}", *CONATLAS, *command, *options)
        show(store / neutral / "classes.parquet", "class", "bases", "sites", "rho", "rho_se", "beta1", "beta3", "flag")


def write_neutral_sites(beds: Iterable[Path], out: Path) -> None:
    """The parts of chr22 that none of the BED files touch."""
    is_free = np.ones(CHR22_STEPS, bool)
    for path in beds:
        for line in gzip.decompress(path.read_bytes()).decode().splitlines():
            chrom, start, end, *_ = line.split()
            if chrom == "chr22":
                is_free[int(start) // STEP : int(end) // STEP + 1] = False
    edges = STEP * np.flatnonzero(np.diff(np.r_[False, is_free, False])).reshape(-1, 2)
    out.write_text("".join(f"chr22\t{start}\t{end}\n" for start, end in edges))


def apes(mirror: Path, folder: Path, store: Path) -> None:
    beds = {name: mirror / f"conshmm/annotations/hg19/{stem}.hg19.bed.gz" for name, stem in REGIONS.items()}
    neutral = folder / "neutral.bed"
    write_neutral_sites(beds.values(), neutral)
    maf = next(APES.glob("*.maf.gz"))
    alignment = [maf, "--reference", "Hsap"]
    measured(*CONATLAS, "states", "train", *alignment, "--assembly", "hg19", "--name", "apes")
    measured(*CONATLAS, "states", "alleles", *alignment, "--model", "apes")

    inputs = [*alignment, "--assembly", "hg19", "--outgroups", "Ptro,Ggor,Ppyg"]
    inputs += [f"--regions={name}={path}" for name, path in beds.items()]
    timed("`fitcons divergence`, ape chr22", *CONATLAS, "fitcons", "divergence", *inputs, "--neutral", neutral)
    show(store / "hg19-fitconsd/classes.parquet", "class", "sites", "score", "score_low", "score_high", "flag")
    timed("`scores train`, ape chr22", *CONATLAS, "scores", "train", *inputs, "--alleles", "apes-alleles")
    show(store / "hg19-depletion-model/validation.parquet")
    timed("`scores apply`, ape chr22", *CONATLAS, "scores", "apply", maf, "--model", "hg19-depletion-model")


if __name__ == "__main__":
    mirror = configured_mirror()
    assert mirror, "set CONATLAS_MIRROR"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        store = folder / "store"
        os.environ.update(CONATLAS_STORE=str(store), CONATLAS_MIRROR="")
        measured(*CONATLAS, "build")
        fit(mirror)
        evaluate(folder)
        fungus(store)
        apes(mirror, folder, store)
