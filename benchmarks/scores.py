"""INSIGHT, fitCons and evaluation: their speed, and the real runs. Needs Debian's `maffilter-examples` and `time`."""

import gzip
import os
import sys
import tempfile
import timeit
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
    own = table.dropna(subset=name)
    print(roc_auc_score(own["label"], own[name]), average_precision_score(own["label"], own[name]))"""
REGIONS = {
    "exon": "GENCODE_protein_coding_exons",
    "gene": "GENCODE_genes",
    "island": "CpGIsland",
    "promoter": "RefSeqTSS2kb",
}


def timed(what: str, *command: object) -> None:
    wall, _, memory = measured(*command)
    print(f"| {what} | {wall:.1f} s, {memory:.0f} MB |")


def show(path: Path, *columns: str) -> None:
    table = pd.read_parquet(path)
    print(table[list(columns or table)].to_string(index=False, float_format="%.3f"))


def fit(mirror: Path) -> None:
    patterns = pd.read_csv(mirror / "scores/insight_simulated/patterns.tsv.gz", sep="\t", keep_default_na=False)
    own, flanks = (sites_of(patterns[patterns["cls"] == name]) for name in ("coding", "neutral_flank"))
    times = timeit.repeat(lambda: insight.fit(own, insight.estimate_betas(flanks)), number=1, repeat=9)
    print(f"| INSIGHT on {own.weight.sum():,.0f} simulated sites | {np.median(times):.3f} s |")


def evaluate(folder: Path) -> None:
    random, rows = np.random.default_rng(0), 1_000_000
    table = pd.DataFrame({"chrom": random.integers(1, 23, rows), "pos": random.integers(1, 10**8, rows)})
    table = table.assign(label=random.integers(0, 2, rows), consequence=random.choice(list("uvwxyz"), rows))
    for name in "abcde":
        table[name] = (table["label"] + random.normal(size=rows)).round(5).where(random.random(rows) > 0.02)
    table.to_csv(file := folder / "simulated.tsv", sep="\t", index=False)
    scores = [word for name in "abcde" for word in ("--score", name)]
    command = "scores", "evaluate", file, "--label", "label", *scores, "--out", folder / "o.tsv"
    timed("`scores evaluate`, a million simulated variants, five scores", *CONATLAS, *command)
    timed("pandas and scikit-learn: the ten unmatched areas alone", sys.executable, "-c", PEER, file)


def fungus(store: Path) -> None:
    strains = ",".join(f"Zpseudotritici_{number}" for number in (53, 221, 431, 591, 3111))
    command = ["fitcons", "build", FUNGUS / "tba_refIPO323.maf.gz", "--reference", "Ztritici_IPO323", "--cutoff", 0.3]
    command += ["--strains", strains, "--outgroups", "Ztritici_IPO323,Zardabiliae_111,Spasserinii_P63"]
    for neutral in ("four-fold", "intron"):
        options = "--genes", next(FUNGUS.glob("*.gff.gz")), "--neutral", neutral, "--name", neutral
        timed(f"`fitcons build`, Zymoseptoria, neutral {neutral}", *CONATLAS, *command, *options)
        show(store / neutral / "classes.parquet", "class", "bases", "sites", "rho", "rho_se", "beta1", "beta3", "flag")


def apes(mirror: Path, folder: Path, store: Path) -> None:
    beds = {name: mirror / f"conshmm/annotations/hg19/{stem}.hg19.bed.gz" for name, stem in REGIONS.items()}
    free = np.ones(52_000_000 // 100, bool)
    for line in (line for path in beds.values() for line in gzip.decompress(path.read_bytes()).decode().splitlines()):
        if (cells := line.split())[0] == "chr22":
            free[int(cells[1]) // 100 : int(cells[2]) // 100 + 1] = False
    edges = 100 * np.flatnonzero(np.diff(np.r_[False, free, False])).reshape(-1, 2).clip(max=513_045)
    (folder / "neutral.bed").write_text("".join(f"chr22\t{start}\t{end}\n" for start, end in edges))
    maf = next(APES.glob("*.maf.gz"))
    given = [maf, "--reference", "Hsap", "--assembly", "hg19"]
    measured(*CONATLAS, "states", "train", *given, "--name", "apes")
    measured(*CONATLAS, "states", "alleles", *given[:3], "--model", "apes")
    given += ["--outgroups", "Ptro,Ggor,Ppyg", *(f"--regions={name}={path}" for name, path in beds.items())]
    timed(
        "`fitcons divergence`, ape chr22",
        *CONATLAS,
        "fitcons",
        "divergence",
        *given,
        "--neutral",
        folder / "neutral.bed",
    )
    show(store / "hg19-fitconsd/classes.parquet", "class", "sites", "score", "score_low", "score_high", "flag")
    timed("`scores train`, ape chr22", *CONATLAS, "scores", "train", *given, "--alleles", "apes-alleles")
    show(store / "hg19-depletion-model/validation.parquet")
    timed("`scores apply`, ape chr22", *CONATLAS, "scores", "apply", maf, "--model", "hg19-depletion-model")


if __name__ == "__main__":
    mirror = configured_mirror()
    assert mirror, "set CONATLAS_MIRROR"
    with tempfile.TemporaryDirectory() as scratch:
        folder, store = Path(scratch), Path(scratch) / "store"
        os.environ.update(CONATLAS_STORE=str(store), CONATLAS_MIRROR="")
        measured(*CONATLAS, "build")
        fit(mirror)
        evaluate(folder)
        fungus(store)
        apes(mirror, folder, store)
