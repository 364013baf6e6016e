"""The tests by state of a plain segmentation: the speed of the pass, and nulls both simulated and real.

It adds to the store, so give it a copy that has the published data. Needs Debian's vt-examples and maffilter-examples.
"""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.apes import APES, conatlas
from conatlas.data.alleles import UNKNOWN_BASE
from conatlas.data.dataset import Dataset
from conatlas.data.genome import GenomeReader
from conatlas.data.manifest import Credit, Links, Manifest
from conatlas.data.segments import Segments
from conatlas.data.store import ROW_GROUP, Store
from conatlas.pipeline.conshmm.states.segmentations import save_segmentation
from conatlas.pipeline.denovo.by_state import state_tests
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.state_basis import Basis, choose_basis
from conatlas.pipeline.denovo.state_rates import state_rates
from conatlas.pipeline.denovo.stored import load_cohort
from conatlas.pipeline.genome.sequence import save_genome
from conatlas.pipeline.genome.trinucleotides import strandless_rates
from conatlas.pipeline.io.fasta import read_fasta
from tests.needs import CHR20

STATES = 100
COHORTS = 40
MUTATIONS = 5000
LEVEL = np.log10(0.05)
LETTERS = np.array(list("ACGT"))
C, G = 1, 2


def made_up_segments(bases: np.ndarray) -> Iterator[Segments]:
    """Runs of three bases on average, as in the Atlas. Those that start on a CpG take one of ten states."""
    chance = np.random.default_rng(0)
    edges = np.cumsum(chance.geometric(1 / 3, len(bases) // 3))
    edges = edges[edges < len(bases) - 1]
    for first in range(0, len(edges) - 1, ROW_GROUP):
        some_edges = edges[first : first + ROW_GROUP + 1]
        start = some_edges[:-1]
        is_cpg = (bases[start] == C) & (bases[start + 1] == G)
        yield Segments("chr20", start, some_edges[1:], 1 + chance.integers(np.where(is_cpg, 10, STATES)))


def made_up_segmentation(store: Store, bases: np.ndarray) -> Dataset:
    model = store.get("hg19-100way", "state_model")
    facts = {"model_digest": model.manifest.parameters["model_digest"]}
    manifest = Manifest(
        "segmentation",
        "Made-up states on chr20",
        Credit(""),
        assembly="hg19",
        parameters=facts,
        links=Links((model.name,)),
    )
    return save_segmentation(store, "chr20-states", manifest, made_up_segments(bases), states=STATES, replace=True)


def simulated_cohort(bases: np.ndarray, seed: int) -> Cohort:
    """Substitutions drawn evenly, each of which is kept in proportion to its rate."""
    chance = np.random.default_rng(seed)
    rates = strandless_rates()
    start = chance.integers(1, len(bases) - 1, 100 * MUTATIONS)
    start = start[np.max([bases[start - 1], bases[start], bases[start + 1]], axis=0) < UNKNOWN_BASE]
    alt = chance.integers(4, size=len(start))
    is_kept = chance.random(len(start)) * rates.max() < rates[bases[start - 1], bases[start], bases[start + 1], alt]
    sites = pd.DataFrame({"chrom": "20", "start": start, "ref": LETTERS[bases[start]], "alt": LETTERS[alt]})
    blank = dict.fromkeys(["person", "variant", "symbol", "transcript", "consequence", "skip"], "")
    entries = sites[is_kept].head(MUTATIONS).assign(line=np.arange(MUTATIONS), **blank)
    return Cohort("simulated", entries, trios=1, sequencing="genomes")


def simulated(store: Store, basis: Basis, bases: np.ndarray) -> None:
    tables = []
    for seed in range(COHORTS):
        cases, controls = (simulated_cohort(bases, 2 * seed + arm) for arm in range(2))
        tables.append(state_tests(cases, controls, basis, partial(state_rates, store)).by_state)
    tests = pd.concat(tables)
    for column in ("plain_log10_p", "log10_p", "controls_log10_p"):
        print(f"  {column} under 0.05 in {(tests[column] < LEVEL).mean():.1%} of {len(tests):,} states")


def probands_against_siblings(store: Store, name: str) -> None:
    cases, controls = (load_cohort(store.get(cohort, "cohort")) for cohort in ("asd-2018", "siblings-2018"))
    basis = choose_basis(store, name, "GRCh37", cases.entries, None)
    tests = state_tests(cases, controls, basis, partial(state_rates, store))
    print(f"{name}: {tests.tested:,} probands' and {tests.controls_tested:,} siblings' mutations")
    print(f"  {tests.rows['fate'].value_counts().loc[lambda counts: counts > 0].to_dict()}")
    for level, table in (("states", tests.by_state), ("groups", tests.by_group)):
        for prefix, against in (("controls_", "siblings"), ("", "mutability")):
            if f"{prefix}log10_q" in table:
                small = (table[f"{prefix}log10_p"] < LEVEL).sum()
                least_q = 10 ** table[f"{prefix}log10_q"].min()
                print(f"  against {against}: p < 0.05 in {small} of {len(table)} {level}, least q {least_q:.2g}")


def main() -> None:
    store = Store()
    if not store.exists("chr20"):
        save_genome(store, "chr20", read_fasta(CHR20), path=CHR20, assembly="GRCh37", progress=lambda *_: None)
    genome = GenomeReader(store.get("chr20", "genome"))
    bases = genome.between("20", 0, genome.sizes["20"])
    segmentation = made_up_segmentation(store, bases)
    basis = choose_basis(store, segmentation.name, "GRCh37", pd.DataFrame(), None)
    started = time.process_time()
    state_rates(store, basis)
    print(f"The pass: {len(bases) / (time.process_time() - started):,.0f} bases a CPU-second")
    print(f"{COHORTS} simulated cohorts of {MUTATIONS:,} mutations, each with as many in controls:")
    simulated(store, basis, bases)
    probands_against_siblings(store, segmentation.name)

    store.remove("chr20")  # it has nothing of chr22
    maf = next(APES.glob("*.maf.gz"))
    if not store.exists("apes-plain"):
        options = ["--reference", "Hsap", "--assembly", "hg19"]
        conatlas("states", "train", maf, *options, "--iterations", 5, "--name", "apes-5", "--replace")
        conatlas("states", "segment", maf, "--reference", "Hsap", "--model", "apes-5", "--name", "apes-plain")
    probands_against_siblings(store, "apes-plain")


if __name__ == "__main__":
    main()
