"""200,000 bare calls on a simulated genome of human size: `annotate` beside `bcftools csq`, and then `dnm`.

The chromosomes' lengths and the transcripts' coordinates are GRCh38's. The bases and the calls are simulated.
Give a folder to keep the files for another run. They take 4 GB.
"""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.states import measured
from conatlas.api.store import ready_store
from conatlas.data import queries
from conatlas.data.genome import AS_NUMBERS, AS_TEXT
from conatlas.data.store import Store
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.core.lengths import HUMAN_LENGTHS
from conatlas.pipeline.genome.coding import every_position, stranded
from conatlas.pipeline.genome.exome import exome
from conatlas.pipeline.genome.sequence import save_genome
from conatlas.pipeline.genome.transcripts import Catalogue, stored_catalogue
from conatlas.pipeline.genome.variants.consequences import consequences
from conatlas.pipeline.io.fasta import read_fasta
from tests import consequence_peers
from tests.dashboard import CONATLAS
from tests.made_up_genes import SENSE_CODONS, random_bases

BUILD = "GRCh38"
SIZES = {chrom: size for chrom, size in HUMAN_LENGTHS[BUILD].items() if chrom != "chrM"}
CALLS = 200_000
INDEL_FRACTION = 0.08
INDEL_LENGTHS = [1, 1, 1, 2, 3, 4, 6]
FASTA_WIDTH = 60
EXCERPT_END = 400_000  # before it, the bundled allele table has chr16's real bases, and would refuse ours


def simulated_chromosomes(store: Store) -> Iterator[tuple[str, np.ndarray]]:
    """Random bases, with an open reading frame in each bundled transcript. Of two that overlap, one is spoiled."""
    random = np.random.default_rng(1)
    transcripts = queries.arrow_table(exome(store, BUILD).dataset, "transcripts").to_pandas()
    for chrom, size in SIZES.items():
        bases = random.integers(4, size=size, dtype=np.uint8)
        for row in transcripts[transcripts["chrom"].map(sequence_key) == sequence_key(chrom)].itertuples():
            sign = 1 if row.strand == "+" else -1
            positions = every_position(row.cds.reshape(-1, 2))[::sign][row.phase :]
            frame = "ATG" + "".join(random.choice(SENSE_CODONS, len(positions) // 3 - 2).tolist()) + "TAA"
            bases[positions[: len(frame)]] = stranded(
                np.frombuffer(frame.encode().translate(AS_NUMBERS), np.uint8), sign
            )
        yield chrom, bases


def write_fasta(path: Path, store: Store) -> None:
    with path.open("wb") as file:
        for chrom, bases in simulated_chromosomes(store):
            text = bases.tobytes().translate(AS_TEXT)
            file.write(f">{chrom}\n".encode())
            file.writelines(text[start : start + FASTA_WIDTH] + b"\n" for start in range(0, len(text), FASTA_WIDTH))


def simulated_calls(catalogue: Catalogue, *, coding: bool) -> pd.DataFrame:
    """Spread evenly over the coding bases, or over the genome."""
    random = np.random.default_rng(2)
    coding_bases = {chrom: np.concatenate([gene.positions() for gene in catalogue.on(chrom).genes]) for chrom in SIZES}
    weights = np.array([len(coding_bases[chrom]) if coding else size for chrom, size in SIZES.items()])
    rows = []
    for chrom, count in zip(SIZES, random.multinomial(CALLS, weights / weights.sum()), strict=True):
        first = EXCERPT_END if chrom == "chr16" else 0
        if coding:
            starts = random.choice(coding_bases[chrom][coding_bases[chrom] >= first], count)
        else:
            starts = random.integers(first, SIZES[chrom] - max(INDEL_LENGTHS), count)
        for start in np.sort(starts):
            length = random.choice(INDEL_LENGTHS) if random.random() < INDEL_FRACTION else 0
            ref = catalogue.genome.between(chrom, start, start + 1 + length).tobytes().translate(AS_TEXT).decode()
            if not length:
                alt = "ACGT".replace(ref, "")[random.integers(3)]
            elif random.random() < 0.5:
                alt = ref[0]
            else:
                ref, alt = ref[0], ref[0] + random_bases(random, length)
            rows.append((chrom, start + 1, ref, alt))
    return pd.DataFrame(rows, columns=consequence_peers.SITE)


def prepare(folder: Path) -> None:
    store = ready_store(folder / "store")
    fasta = folder / "simulated.fa"
    if not fasta.exists():
        write_fasta(fasta, store)
        save_genome(store, "simulated", read_fasta(fasta), path=fasta, assembly=BUILD, progress=lambda *_: None)
    catalogue = stored_catalogue(store, BUILD)
    assert catalogue
    transcripts = [gene for chrom in SIZES for gene in catalogue.on(chrom).genes]
    print(f"Simulated: {sum(SIZES.values()):,} bases, {len(transcripts):,} readable genes, {CALLS:,} calls.")
    for name in ("genome", "exome"):
        calls = simulated_calls(catalogue, coding=name == "exome")
        consequence_peers.write_vcf(folder / f"{name}.vcf", calls, SIZES)
        calls.insert(0, "child", np.random.default_rng(3).integers(trios_of(name), size=CALLS))
        calls.to_csv(folder / f"{name}.tsv", sep="\t", index=False)
    consequence_peers.write_gff(folder / "genes.gff3", transcripts)


def trios_of(name: str) -> int:
    return CALLS // 70 if name == "genome" else CALLS


def consequences_alone(store: Path, calls: Path) -> float:
    """CPU-seconds from a table of calls to their consequences, with nothing of the genome or the genes read yet."""
    sites = consequence_peers.as_sites(pd.read_csv(calls, sep="\t"))
    genome = Store(store).get("simulated", "genome")
    models = exome(Store(store), BUILD).dataset
    started = time.process_time()
    consequences(Catalogue(genome, models), sites)
    return time.process_time() - started


def main(folder: Path) -> None:
    os.environ["CONATLAS_STORE"] = str(folder / "store")
    if not (folder / "genes.gff3").exists():
        prepare(folder)
    print("| simulated calls | command | CPU-seconds | peak MB |\n| --- | --- | --- | --- |")
    for name in ("genome", "exome"):
        vcf = folder / f"{name}.vcf"
        csq = consequence_peers.csq_command(folder / "simulated.fa", folder / "genes.gff3", vcf, folder / "csq.vcf")
        if not (folder / "simulated.fa.fai").exists():
            measured(*csq)  # its first run indexes the FASTA file
        commands = {
            "conatlas annotate": [*CONATLAS, "annotate", vcf, "--assembly", BUILD, "--out", folder / "ours.vcf"],
            "bcftools csq": csq,
            "conatlas dnm": [
                *(*CONATLAS, "dnm", folder / f"{name}.tsv", "--assembly", BUILD),
                *("--trios", trios_of(name), "--sequencing", f"{name}s", "--out", folder / "dnm"),
            ],
        }
        alone = consequences_alone(folder / "store", folder / f"{name}.tsv")
        print(f"| over the {name} | the consequences alone | {alone:.1f} | |", flush=True)
        for label, command in commands.items():
            _, cpu, memory = measured(*command)
            print(f"| over the {name} | `{label}` | {cpu:.1f} | {memory:.0f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch).absolute())
