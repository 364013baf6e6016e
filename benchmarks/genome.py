"""Importing a simulated genome with GRCh38's chromosome lengths, from 2bit and from gzipped FASTA."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from isal import igzip

from benchmarks.states import measured
from conatlas.api.store import ready_store
from conatlas.data.genome import GenomeReader
from conatlas.pipeline.datasets.human_genomes import CHROMOSOME_LENGTHS
from tests import makers
from tests.dashboard import CONATLAS

LENGTHS = CHROMOSOME_LENGTHS["GRCh38"]
LINE = 60
PIECE = 100_000 * LINE  # bases
TELOMERE = 10_000  # bases of N at each chromosome's start
REPEAT_EVERY = 600  # bases, which gives 5 million stretches in lower case
MEMORY_LIMIT_MB = 1000
# The four bases that each byte of 2bit stands for.
UNPACKED = np.frombuffer(b"TCAG", np.uint8)[(np.arange(256)[:, None] >> [6, 4, 2, 0]) & 3]


def random_pieces(chrom: str) -> Iterator[tuple[np.ndarray, int]]:
    """A chromosome's packed bytes a piece at a time, with the number of bases. They are the same at every call."""
    random = np.random.default_rng(LENGTHS[chrom])
    for start in range(0, LENGTHS[chrom], PIECE):
        bases = min(PIECE, LENGTHS[chrom] - start)
        yield random.integers(0, 256, (bases + 3) // 4, np.uint8), bases


def write_twobit(path: Path) -> None:
    heads = {}
    for chrom, length in LENGTHS.items():
        repeats = [(start, start + REPEAT_EVERY // 2) for start in range(0, length - REPEAT_EVERY, REPEAT_EVERY)]
        heads[chrom] = makers.record_head(length, [(0, TELOMERE)], repeats)
    with path.open("wb") as file:
        file.write(makers.file_head({chrom: len(head) + (LENGTHS[chrom] + 3) // 4 for chrom, head in heads.items()}))
        for chrom, head in heads.items():
            file.write(head)
            for packed, _ in random_pieces(chrom):
                file.write(packed.tobytes())


def write_fasta(path: Path) -> None:
    with igzip.open(path, "wb", compresslevel=1) as file:
        for chrom in LENGTHS:
            file.write(f">{chrom}\n".encode())
            for number, (packed, bases) in enumerate(random_pieces(chrom)):
                text = UNPACKED.take(packed, axis=0).ravel()[:bases]
                if number == 0:
                    text[:TELOMERE] = ord("N")
                file.write(np.insert(text, np.arange(LINE, bases, LINE), ord("\n")).tobytes() + b"\n")


def main() -> None:
    print(f"| {sum(LENGTHS.values()):,} bases from | file | wall | CPU | peak memory | stored |")
    print("| --- | --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        store = ready_store(Path(folder) / "store")
        genomes = []
        peaks = []
        for name, write in {"genome.2bit": write_twobit, "genome.fa.gz": write_fasta}.items():
            path = Path(folder) / name
            write(path)
            options = ["--assembly", "GRCh38", "--name", name, "--store", store.root]
            wall, cpu, peak = measured(*CONATLAS, "genome", "import", path, *options)
            genome = store.get(name, "genome")
            stored = sum(file.stat().st_size for file in genome.path.rglob("*"))
            sizes = f"{path.stat().st_size / 1e6:.0f} MB", f"{stored / 1e6:.0f} MB"
            print(f"| {name} | {sizes[0]} | {wall:.0f} s | {cpu:.0f} s | {peak:.0f} MB | {sizes[1]} |", flush=True)
            path.unlink()
            genomes.append(GenomeReader(genome))
            peaks.append(peak)
        for chrom, length in LENGTHS.items():
            for start in (0, length - 2 * TELOMERE):
                first, second = (genome.between(chrom, start, start + 2 * TELOMERE) for genome in genomes)
                assert np.array_equal(first, second), f"the two imports differ on {chrom}"
        assert max(peaks) < MEMORY_LIMIT_MB, "an import took too much memory"


if __name__ == "__main__":
    main()
