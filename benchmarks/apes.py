"""Whole-genome de novo mutations against states learned on ape chr22. Needs Debian's `maffilter-examples`."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from conatlas.data.alleles import AlleleReader
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.simulate import simulate_sites
from conatlas.pipeline.conshmm.alleles.tables import model_for
from conatlas.pipeline.datasets.fetch import configured_mirror
from conatlas.pipeline.datasets.published import AN_2018, AN_FILES
from conatlas.pipeline.denovo.by_state import state_tests
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.state_basis import Basis
from conatlas.pipeline.denovo.state_rates import state_rates
from tests.dashboard import CONATLAS, ROOT, Visitor, chromium

APES = Path("/usr/share/doc/maffilter/examples/Gorilla")
COHORTS = 200


def conatlas(*words: object) -> None:
    subprocess.run([*CONATLAS, *map(str, words)], cwd=ROOT, check=True)


def real(mutations: Path, out: Path) -> int:
    """Print the tests and draw the manual's figure. Returns the number of mutations tested."""
    design = ["--trios", 2 * 1902, "--sequencing", "genomes", "--assembly", "GRCh37", "--alleles", "apes-alleles"]
    conatlas("dnm", mutations, *design, "--keep", f"study={AN_2018}", "--keep", "confidence=high", "--out", out)
    print(pd.read_csv(out / "state_rows.tsv", sep="\t")["fate"].value_counts().to_string())
    shown = ["observed", "plain_fold", "plain_p", "fold", "fold_low", "fold_high", "p", "q"]
    for name, keys in (("by_state_change", [0, 1]), ("by_state_group", 0), ("by_state", 0)):
        table = pd.read_csv(out / f"{name}.tsv", sep="\t", index_col=keys)
        print(table[shown].nsmallest(5 if name == "by_state_change" else 100, "p").to_string(float_format="%.3g"))
    with chromium() as browser:
        reader = Visitor(browser, f"file://{out}", 1300)
        reader.page.goto(f"file://{out}/report.html")
        chart = reader.settle().page.locator(".chart", has_text="De novo mutations by state")
        chart.screenshot(path=ROOT / "docs/images/apes.png", style=".chart-buttons { display: none }")
    return int(table["observed"].sum())


def simulated(store: Store, count: int) -> None:
    table = store.get("apes-alleles", "alleles")
    basis = Basis(table, model_for(store, table))
    sites = simulate_sites(AlleleReader(table).between("chr22", 0, 10**9), COHORTS * count, 0)
    blank = dict.fromkeys(["person", "variant", "symbol", "transcript", "consequence", "skip"], "")
    sites = sites.sample(frac=1, random_state=0, ignore_index=True).assign(line=np.arange(len(sites)) + 1, **blank)
    cohorts = (
        Cohort("simulated", entries, trios=1, sequencing="genomes")
        for _, entries in sites.groupby(sites.index // count)
    )
    tests = pd.concat(state_tests(cohort, None, basis, partial(state_rates, store)).by_state for cohort in cohorts)
    for name in ("plain_log10_p", "log10_p"):
        rejected = (tests[name] < np.log10(0.05)).mean()
        print(f"{COHORTS} simulated cohorts, states with {name} under 0.05: {rejected:.1%}")


def main() -> None:
    mirror = configured_mirror()
    assert mirror, "set CONATLAS_MIRROR"
    store = Store()
    maf = next(APES.glob("*.maf.gz"))
    if not store.exists("apes"):
        conatlas("states", "train", maf, "--reference", "Hsap", "--assembly", "hg19", "--name", "apes")
    conatlas("states", "alleles", maf, "--reference", "Hsap", "--model", "apes", "--replace")
    with tempfile.TemporaryDirectory() as scratch:
        mutations_file, _ = AN_FILES
        tested = real(mirror / mutations_file, Path(scratch))
        simulated(store, tested)


if __name__ == "__main__":
    main()
