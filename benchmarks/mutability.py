"""Mutability beside denovonear, on real genes and on a human-sized catalogue; and counting a VCF."""

import os
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.states import measured
from conatlas.data.genome import AS_TEXT, GenomeReader
from conatlas.data.store import Store
from conatlas.pipeline.genome.coding import Transcript
from conatlas.pipeline.genome.transcripts import stored_catalogue
from tests import made_up_genes
from tests.dashboard import CONATLAS

FUNGUS = Path("/usr/share/doc/maffilter/examples/Ztritici")
DENOVONEAR = Path(sys.executable).with_name("denovonear")
DENOVONEAR_COLUMNS = {
    "syn": "synonymous_rate",
    "mis": "missense_rate",
    "non": "nonsense_rate",
    "splice": "splice_lof_rate",
}
# denovonear's time is the difference between runs on these many genes, which leaves out its start-up and reading.
FEW_GENES = 100
MANY_GENES = 1100


class Run(NamedTuple):
    rates: pd.DataFrame  # indexed by gene
    speed: float  # coding bases per CPU-second


def run_mutability(folder: Path, genome: object, genes: object, label: str) -> Run:
    out = folder / "rates.tsv"
    wall, cpu, memory = measured(*CONATLAS, "mutability", "--genome", genome, "--genes", genes, "--out", out)
    rates = pd.read_csv(out, sep="\t", index_col="gene")
    speed = rates["bp"].sum() / cpu
    print(
        f"| {label}: {len(rates):,} genes | {wall:.1f} s, {memory:.0f} MB | {speed:,.0f} coding bases per CPU-second |"
    )
    return Run(rates, speed)


def write_gtf_for_denovonear(path: Path, transcripts: list[Transcript]) -> None:
    """The genes are named g0, g1 and so on."""
    lines = []
    biotype = ' transcript_type "protein_coding";'
    for number, transcript in enumerate(transcripts):
        gene = (f"g{number}", transcript.chrom, "+" if transcript.sign > 0 else "-")
        span = (transcript.cds.min(), transcript.cds.max())
        lines.append(made_up_genes.gtf(*gene, [span], attributes=biotype, features=["gene", "transcript"]))
        lines.append(made_up_genes.gtf(*gene, transcript.cds, attributes=biotype))
    path.write_text("".join(lines))


def run_denovonear(folder: Path, fasta: Path, transcripts: list[Transcript]) -> Run:
    gtf = folder / "denovonear.gtf"
    out = folder / "denovonear.tsv"
    names = [f"g{number}" for number in range(len(transcripts))]
    write_gtf_for_denovonear(gtf, transcripts)

    def cpu_seconds(genes: list[str]) -> float:
        (folder / "genes.txt").write_text("".join(f"{gene}\t{gene}-1\t\n" for gene in genes))
        files = ["--genes", folder / "genes.txt", "--gencode", gtf, "--fasta", fasta, "--out", out]
        _, cpu, _ = measured(DENOVONEAR, "rates", *files, "--log", folder / "log")
        return cpu

    cpu_seconds(names[:FEW_GENES])  # the first run indexes the FASTA file
    for_few = cpu_seconds(names[:FEW_GENES])
    for_all = cpu_seconds(names)
    further_bases = sum(len(transcript.bases) for transcript in transcripts[FEW_GENES:])

    log10_rates = pd.read_csv(out, sep="\t", index_col=0).filter(like="_rate").loc[names]
    rates = (10**log10_rates).fillna(0).set_axis([transcript.symbol for transcript in transcripts])
    return Run(rates, further_bases / (for_all - for_few))


def beside_denovonear(folder: Path, fasta: Path, transcripts: list[Transcript], ours: Run) -> None:
    complete = [transcript for transcript in transcripts if transcript.has_start and transcript.has_stop][:MANY_GENES]
    theirs = run_denovonear(folder, fasta, complete)
    print(
        f"| denovonear | | {theirs.speed:,.0f} coding bases per CPU-second; ours is {ours.speed / theirs.speed:.0f}× |"
    )

    ratios = rate_ratios(theirs.rates, ours.rates.loc[theirs.rates.index])
    has_one_exon = np.array([len(transcript.cds) == 1 for transcript in complete])
    for label, rows in (("one exon", has_one_exon), ("several exons", ~has_one_exon)):
        print(f"Theirs over ours, least, median and greatest, in {rows.sum()} genes of {label}:")
        for name, ratio in ratios.items():
            print(f"  {name}: {ratio[rows].quantile([0, 0.5, 1]).round(5).tolist()}")


def rate_ratios(theirs: pd.DataFrame, ours: pd.DataFrame) -> dict[str, pd.Series]:
    """By class, and then in sums that make up for the two programs' different classes."""
    ratios = {kind: theirs[column] / ours[kind] for kind, column in DENOVONEAR_COLUMNS.items()}
    ratios["mis + stop_lost"] = theirs["missense_rate"] / (ours["mis"] + ours["stop_lost"])
    ratios["syn, with their splice_region"] = (theirs["synonymous_rate"] + theirs["splice_region_rate"]) / ours["syn"]
    their_coding = theirs[["synonymous_rate", "missense_rate", "nonsense_rate"]].sum(axis=1)
    ratios["all coding"] = their_coding / ours[["syn", "mis", "non", "stop_lost"]].sum(axis=1)
    return ratios


def write_fasta(path: Path, genome: GenomeReader) -> None:
    with path.open("wb") as file:
        for chrom, size in genome.sizes.items():
            bases = genome.between(chrom, 0, size).tobytes().translate(AS_TEXT)
            file.write(b">%s\n%s\n" % (chrom.encode(), bases))


def fungus(folder: Path) -> None:
    alignment = FUNGUS / "tba_refIPO323.maf.gz"
    models = next(FUNGUS.glob("*.gff.gz"))
    measured(*CONATLAS, "genome", "import", alignment, "--reference", "Ztritici_IPO323", "--assembly", "z")
    measured(*CONATLAS, "genes", "import", models, "--assembly", "z")
    catalogue = stored_catalogue(Store(), "z")
    fasta = folder / "fungus.fa"
    write_fasta(fasta, catalogue.genome)
    ours = run_mutability(folder, fasta, models, "Zymoseptoria")
    print(pd.read_csv(folder / "rates.skipped.tsv", sep="\t")["reason"].value_counts().to_string())
    beside_denovonear(folder, fasta, catalogue.on("chr_1").genes, ours)


def human_sized(folder: Path) -> None:
    chromosomes = [str(number) for number in range(1, 21)]
    genome = made_up_genes.write_catalogue(
        folder, 20_000, seed=0, codons=570, exons=10, intron=5500, chromosomes=chromosomes
    )
    fasta = folder / "genome.fa"
    gtf = folder / "genes.gtf"
    gigabases = sum(map(len, genome.values())) / 1e9
    ours = run_mutability(folder, fasta, gtf, f"Simulated, {gigabases:.1f} Gb")
    measured(*CONATLAS, "genome", "import", fasta, "--assembly", "s")
    measured(*CONATLAS, "genes", "import", gtf, "--assembly", "s")
    run_mutability(folder, "s-genome", "s-gene-models", "The same from the store")
    beside_denovonear(folder, fasta, stored_catalogue(Store(), "s").on("1").genes, ours)
    count_variants(folder, genome, gtf)


def count_variants(folder: Path, genome: dict[str, str], gtf: Path) -> None:
    columns = {0: "chrom", 2: "feature", 3: "first", 4: "last"}
    exons = pd.read_csv(gtf, sep="\t", header=None).rename(columns=columns).query("feature == 'CDS'")
    random = np.random.default_rng(0)
    vcf = folder / "cohort.vcf"
    options = ["--genome", "s-genome", "--genes", "s-gene-models", "--calibration", "exac-constraint"]
    for per_exon in (3, 30):
        write_vcf(vcf, genome, exons, per_exon, random)
        wall, _, memory = measured(*CONATLAS, "constraint", "--variants", vcf, *options, "--out", folder / "scores.tsv")
        sites = per_exon * len(exons)
        print(
            f"| `constraint`, {sites:,} coding sites | {wall:.1f} s, {memory:.0f} MB | {sites / wall:,.0f} a second |"
        )


def write_vcf(
    path: Path, genome: dict[str, str], exons: pd.DataFrame, per_exon: int, random: np.random.Generator
) -> None:
    alt_of = {"A": "C", "C": "G", "G": "T", "T": "A"}
    with path.open("w") as file:
        file.write("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n")
        for chrom, on_chrom in exons.groupby("chrom"):
            sequence = genome[chrom.removeprefix("chr")]
            starts = random.integers(on_chrom["first"].repeat(per_exon) - 1, on_chrom["last"].repeat(per_exon))
            for start in np.sort(starts).tolist():
                ref = sequence[start]
                file.write(
                    f"{chrom}\t{start + 1}\t.\t{ref}\t{alt_of[ref]}\t50\tPASS\tAC=1;AN=20000;AF=5e-05;DP=81234\n"
                )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(CONATLAS_STORE=f"{scratch}/store", CONATLAS_MIRROR="")
        fungus(Path(scratch))
        human_sized(Path(scratch))
