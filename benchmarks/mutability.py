"""Mutability beside denovonear, on real genes and on a human-sized catalogue; and counting a VCF."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.states import measured
from conatlas.data import queries
from conatlas.data.genome import AS_TEXT, GenomeReader
from conatlas.data.store import Store
from conatlas.pipeline.genome.coding import Coding
from conatlas.pipeline.genome.transcripts import stored_catalogue
from tests import made_up_genes
from tests.dashboard import CONATLAS

FUNGUS = Path("/usr/share/doc/maffilter/examples/Ztritici")
DENOVONEAR = Path(sys.executable).with_name("denovonear")
FEW, MANY = 100, 1100
THEIRS = {"syn": "synonymous_rate", "mis": "missense_rate", "non": "nonsense_rate", "splice": "splice_lof_rate"}


def ours(folder: Path, genome: object, genes: object, label: str) -> tuple[pd.DataFrame, float]:
    wall, seconds, memory = measured(
        *CONATLAS, "mutability", "--genome", genome, "--genes", genes, "--out", folder / "o.tsv"
    )
    table = pd.read_csv(folder / "o.tsv", sep="\t", index_col="gene")
    speed = table["bp"].sum() / seconds
    print(
        f"| {label}: {len(table):,} genes | {wall:.1f} s, {memory:.0f} MB | {speed:,.0f} coding bases per CPU-second |"
    )
    return table, speed


def beside_denovonear(folder: Path, fasta: Path, genes: list[Coding], table: pd.DataFrame, speed: float) -> None:
    """Its time is the difference between two runs, which leaves out its start-up and its reading."""
    genes, lines, times = [own for own in genes if own.has_start and own.has_stop][:MANY], [], []
    for number, own in enumerate(genes):
        row, more = (f"g{number}", own.chrom, "+-"[own.sign < 0]), ' transcript_type "protein_coding";'
        lines.append(made_up_genes.gtf(*row, [own.cds.ravel()[[0, -1]]], 0, more, ["gene", "transcript"]))
        lines.append(made_up_genes.gtf(*row, own.cds, 0, more))
    (folder / "theirs.gtf").write_text("".join(lines))
    for count in (FEW, len(genes)):
        (folder / "genes.txt").write_text("".join(f"g{number}\tg{number}-1\t\n" for number in range(count)))
        files = ["--gencode", folder / "theirs.gtf", "--fasta", fasta, "--out", folder / "theirs.tsv"]
        for _ in range(1 + (count == FEW)):  # the first run indexes the FASTA file
            seconds = measured(DENOVONEAR, "rates", "--genes", folder / "genes.txt", *files, "--log", folder / "log")[1]
        times.append(seconds)
    theirs = sum(len(own.letters) for own in genes[FEW:]) / (times[1] - times[0])
    print(f"| denovonear | | {theirs:,.0f} coding bases per CPU-second; ours is {speed / theirs:.0f}× |")
    found = pd.read_csv(folder / "theirs.tsv", sep="\t", index_col=0).filter(like="_rate")
    found = (
        (10 ** found.loc[[f"g{number}" for number in range(len(genes))]]).fillna(0).set_axis([g.symbol for g in genes])
    )
    own, single = table.loc[found.index], np.array([len(gene.cds) == 1 for gene in genes])
    for label, rows in (("one exon", single), ("several exons", ~single)):
        pairs = {name: (found[column], own[name]) for name, column in THEIRS.items()}
        pairs["mis + stop_lost"] = found["missense_rate"], own["mis"] + own["stop_lost"]
        pairs["syn, with their splice_region"] = found["synonymous_rate"] + found["splice_region_rate"], own["syn"]
        pairs["all coding"] = (
            found[list(THEIRS.values())[:3]].sum(axis=1),
            own[["syn", "mis", "non", "stop_lost"]].sum(axis=1),
        )
        print(f"Theirs over ours, least, median and greatest, in {rows.sum()} genes of {label}:")
        for name, (first, second) in pairs.items():
            print(f"  {name}: {(first / second)[rows].quantile([0, 0.5, 1]).round(5).tolist()}")


def fungus(folder: Path) -> None:
    models = next(FUNGUS.glob("*.gff.gz"))
    measured(
        *CONATLAS,
        "genome",
        "import",
        FUNGUS / "tba_refIPO323.maf.gz",
        "--reference",
        "Ztritici_IPO323",
        "--assembly",
        "z",
    )
    measured(*CONATLAS, "genes", "import", models, "--assembly", "z")
    stored = Store().get("z-genome", "genome")
    with (folder / "fungus.fa").open("wb") as file:
        for chrom, size in queries.table(stored, "sequences").itertuples(index=False):
            file.write(
                b">%s\n%s\n"
                % (chrom.encode(), GenomeReader(stored).between(chrom, 0, size).tobytes().translate(AS_TEXT))
            )
    table, speed = ours(folder, folder / "fungus.fa", models, "Zymoseptoria")
    print(pd.read_csv(folder / "o.skipped.tsv", sep="\t")["reason"].value_counts().to_string())
    beside_denovonear(folder, folder / "fungus.fa", stored_catalogue(Store(), "z").on("chr_1").genes, table, speed)


def human_sized(folder: Path) -> None:
    chromosomes = tuple(map(str, range(1, 21)))
    genome = made_up_genes.write_catalogue(
        folder, 20_000, 0, codons=570, exons=10, intron=5500, chromosomes=chromosomes
    )
    table, speed = ours(
        folder, folder / "genome.fa", folder / "genes.gtf", f"Simulated, {sum(map(len, genome.values())) / 1e9:.1f} Gb"
    )
    measured(*CONATLAS, "genome", "import", folder / "genome.fa", "--assembly", "s")
    measured(*CONATLAS, "genes", "import", folder / "genes.gtf", "--assembly", "s")
    ours(folder, "s-genome", "s-gene-models", "The same from the store")
    beside_denovonear(folder, folder / "genome.fa", stored_catalogue(Store(), "s").on("1").genes, table, speed)
    exons = pd.read_csv(folder / "genes.gtf", sep="\t", header=None)
    exons, random = exons[exons[2] == "CDS"], np.random.default_rng(0)
    for per_exon in (3, 30):
        with (folder / "v.vcf").open("w") as file:
            file.write("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n")
            for chrom, own in exons.groupby(0):
                text = genome[chrom.removeprefix("chr")]
                for at in np.sort(random.integers(own[3].repeat(per_exon) - 1, own[4].repeat(per_exon))).tolist():
                    alt = "CGTA"["ACGT".index(text[at])]
                    file.write(f"{chrom}\t{at + 1}\t.\t{text[at]}\t{alt}\t50\tPASS\tAC=1;AN=20000;AF=5e-05;DP=81234\n")
        options = [
            "--genome",
            "s-genome",
            "--genes",
            "s-gene-models",
            "--out",
            folder / "c.tsv",
            "--calibration",
            "exac-constraint",
        ]
        wall, _, memory = measured(*CONATLAS, "constraint", "--variants", folder / "v.vcf", *options)
        sites = per_exon * len(exons)
        print(
            f"| `constraint`, {sites:,} coding sites | {wall:.1f} s, {memory:.0f} MB | {sites / wall:,.0f} a second |"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(CONATLAS_STORE=f"{scratch}/store", CONATLAS_MIRROR="")
        fungus(Path(scratch))
        human_sized(Path(scratch))
