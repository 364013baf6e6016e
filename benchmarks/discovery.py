"""The gene test on the 31,058 trios, and on chr20's genes beside `denovowest` and `denovonear cluster`."""

import argparse
import math
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.mutability import write_fasta, write_gtf_for_denovonear
from benchmarks.states import measured
from conatlas.api.store import ready_store
from conatlas.data import queries
from conatlas.data.alleles import BASES
from conatlas.data.store import Store
from conatlas.pipeline.datasets.human_genomes import CHROMOSOME_LENGTHS
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.discovery.evidence import Evidence
from conatlas.pipeline.denovo.discovery.gene_test import gene_test
from conatlas.pipeline.denovo.discovery.severity import LOF, MISSENSE, hit_genes
from conatlas.pipeline.denovo.discovery.sites import Sites, stored_genome
from conatlas.pipeline.denovo.stored import load_study
from conatlas.pipeline.genome.coding import Transcript, stranded
from conatlas.pipeline.genome.exome import exome
from conatlas.pipeline.genome.genetic_code import STOP, translate
from conatlas.pipeline.genome.sequence import save_genome
from conatlas.pipeline.genome.structure import Structure
from conatlas.pipeline.io.fasta import read_fasta
from tests.dashboard import CONATLAS
from tests.needs import CHR20

COHORT = "dd-2020"
CPU_LIMIT = 10  # seconds
MEMORY_LIMIT_MB = 1000
# Each peer is stopped a little after it has taken this many times our time.
GOALS = {"denovonear": 50, "denovowest": 1000}
GENES_ALONE = f"import sys, conatlas; conatlas.dnm('{COHORT}', store=sys.argv[1]).genes"
CONSEQUENCES = {"mis": "missense", "lof": "stop_gained", "inframe": "inframe_deletion"}
WEIGHTS = {"mis": MISSENSE, "lof": LOF, "inframe": MISSENSE}


def simulated_genome(store: Store) -> Iterator[tuple[str, np.ndarray]]:
    """Random bases of GRCh37's lengths, with an open reading frame at each bundled transcript."""
    random = np.random.default_rng(0)
    models = queries.arrow_table(exome(store, "GRCh37").dataset, "transcripts").to_pandas()
    for chrom, length in CHROMOSOME_LENGTHS["GRCh37"].items():
        bases = random.integers(0, 4, length, np.uint8)
        for row in models[models["chrom"].str.removeprefix("chr") == chrom.removeprefix("chr")].itertuples():
            gene = Structure.of_row(row)
            positions = gene.coding_positions()
            coding = random.integers(0, 4, len(positions), np.uint8)
            stops = np.flatnonzero(np.frombuffer(translate(coding), np.uint8) == STOP)
            coding[3 * stops] = BASES.index("C")
            bases[positions] = stranded(coding, gene.sign)
        yield chrom, bases


def add_genome(store: Store, sequences: Iterator[tuple[str, np.ndarray]]) -> None:
    save_genome(store, "genome", sequences, path=CHR20, assembly="GRCh37", progress=lambda *_: None)


def every_gene(store: Store, label: str) -> None:
    _, cpu, memory = measured(sys.executable, "-c", GENES_ALONE, store.root)
    verdict = "met" if cpu < CPU_LIMIT and memory < MEMORY_LIMIT_MB else "MISSED"
    print(f"| `conatlas.dnm().genes`, {label} | {cpu:.1f} s | {memory:.0f} MB | {verdict} |")
    _, cpu, memory = measured(*CONATLAS, "dnm", COHORT, "--store", store.root, "--out", store.root.parent / "out")
    print(f"| `conatlas dnm` with every table and the report, {label} | {cpu:.1f} s | {memory:.0f} MB | |", flush=True)


def limited(command: list[object], log: Path, seconds: int) -> tuple[float, bool]:
    """The CPU-seconds of a command that is stopped after so many, and whether it finished."""
    with log.open("w") as file:
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=file,
            stderr=file,
            cwd=log.parent,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds)),
        )
    _, status, usage = os.wait4(process.pid, 0)
    code = os.waitstatus_to_exitcode(status)
    assert code in (0, -signal.SIGKILL, -signal.SIGXCPU), log.read_text()[-2000:]
    return usage.ru_utime + usage.ru_stime, code == 0


def site_table(sites: Sites, genes: np.ndarray, consequence: str, weight: int) -> pd.DataFrame:
    tables = []
    for gene in sites.read(genes):
        transcript = gene.transcript
        base, new = np.nonzero(gene.rates)
        offset = gene.in_transcript[base]
        columns = {
            "gene_id": f"g{gene.gene}",
            "chrom": transcript.chrom,
            "pos": transcript.positions()[offset] + 1,
            "ref": np.array(list(BASES))[stranded(transcript.bases[offset], transcript.sign)],
            "alt": np.array(list(BASES))[stranded(new, transcript.sign)],
            "prob": gene.rates[base, new],
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables).assign(consequence=consequence, score=weight / LOF)


def peer_mutations(evidence: Evidence) -> pd.DataFrame:
    """The genes are named g0, g1 and so on."""
    mutations = evidence.mutations.query("kind != 'syn'")
    return mutations.assign(
        gene_id="g" + mutations["gene"].astype(str),
        pos=mutations["start"] + 1,
        consequence=mutations["kind"].map(CONSEQUENCES),
        score=mutations["kind"].map(WEIGHTS) / LOF,
    )[["gene_id", "chrom", "pos", "consequence", "ref", "alt", "score"]]


def denovowest_arguments(folder: Path, store: Store, evidence: Evidence) -> list[object]:
    """It is handed each site's rate, with our weights for scores. Otherwise it runs with its defaults."""
    genome = stored_genome(store, "GRCh37")
    genes = np.arange(len(evidence.genes))
    missense = site_table(Sites(store, evidence, genome, "mis"), genes, CONSEQUENCES["mis"], MISSENSE)
    nonsense = site_table(Sites(store, evidence, genome, "non"), genes, CONSEQUENCES["lof"], LOF)
    pd.concat([missense, nonsense]).to_csv(folder / "rates.tsv", sep="\t", index=False)
    peer_mutations(evidence).to_csv(folder / "dnm.tsv", sep="\t", index=False)
    sexes = ["--nmales", int(evidence.genes["trios"].max()), "--nfemales", 0]  # they matter only on chrX
    return ["simulation", "dnm.tsv", "rates.tsv", "score", *sexes]


def denovonear_arguments(folder: Path, evidence: Evidence, transcripts: list[Transcript]) -> list[object]:
    """With both --gencode and --fasta it never calls Ensembl. It is given the missense mutations alone."""
    write_fasta(folder / "chr20.fa", transcripts[0].genome)
    write_gtf_for_denovonear(folder / "genes.gtf", transcripts)
    missense = peer_mutations(evidence).query("consequence == 'missense'")
    missense.iloc[:, :4].assign(consequence="missense_variant", type="snv").to_csv(
        folder / "missense.tsv", sep="\t", index=False
    )
    files = ["--in", "missense.tsv", "--gencode", "genes.gtf", "--fasta", "chr20.fa", "--out", "clusters.tsv"]
    return ["cluster", *files, "--log", "denovonear.log"]


def beside_peers(folder: Path, store: Store, peers: Path) -> None:
    evidence = Analysis(store, load_study(store, COHORT)).discovery.evidence
    readable = list(Sites(store, evidence, stored_genome(store, "GRCh37"), "mis").read(hit_genes(evidence)))
    evidence = evidence.only(np.array([gene.gene for gene in readable]))
    began = time.process_time()
    gene_test(store, evidence).results()
    ours = time.process_time() - began
    print(f"\n| chr20: {len(readable)} genes that were hit | CPU, without start-up | genes begun | times ours |")
    print(f"| --- | --- | --- | --- |\n| ours, both tests, from the genome | {ours:.3f} s | all | |", flush=True)

    transcripts = [gene.transcript for gene in readable]
    runs = [
        ("denovonear", denovonear_arguments(folder, evidence, transcripts), "denovonear.log", "checking "),
        ("denovowest", denovowest_arguments(folder, store, evidence), "output.log", "Testing "),
    ]
    for name, arguments, log, begins_gene in runs:
        start_up, _ = limited([peers / name, "--help"], folder / "output.log", seconds=60)
        seconds = math.ceil(start_up + 1.1 * GOALS[name] * ours)
        cpu, finished = limited([peers / name, *arguments], folder / "output.log", seconds)
        begun = "all" if finished else (folder / log).read_text().count(begins_gene)
        bound = "" if finished else "over "
        theirs = cpu - start_up
        print(
            f"| `{name} {arguments[0]}` | {bound}{theirs:.0f} s | {begun} | {bound}{theirs / ours:,.0f} |", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, default=Path(sys.executable).parent, help="the folder of their commands")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        store = ready_store(folder / "store")
        print("| every gene of 31,058 trios | CPU | peak memory | 10 s and 1 GB |\n| --- | --- | --- | --- |")
        every_gene(store, "no genome")
        with_genome = Store(shutil.copytree(store.root, folder / "with_genome"))
        add_genome(with_genome, simulated_genome(store))
        every_gene(with_genome, "a whole simulated genome")
        print(*Analysis(with_genome, load_study(with_genome, COHORT)).discovery.test.basis)
        add_genome(store, read_fasta(CHR20))
        beside_peers(folder, store, options.peers.resolve())


if __name__ == "__main__":
    main()
