"""De novo calling from a joint VCF, beside bcftools and pysam. Needs Debian's `bcftools`, `tabix` and `time`."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.states import measured
from conatlas.pipeline.datasets.fetch import configured_mirror
from tests.dashboard import CONATLAS
from tests.made_up_trios import JointCohort, trio_dnm2

COHORT = JointCohort(trios=1000, lines=50_000, de_novo_share=0.03)
PYSAM_LINES = 2_000
PYSAM = f"""import itertools, sys, pysam
for record in itertools.islice(pysam.VariantFile(sys.argv[1]), {PYSAM_LINES}):
    [sample["GT"] for sample in record.samples.itervalues()]"""


def timed(what: str, *command: object) -> float:
    wall, cpu, memory = measured(*command)
    print(f"| {what} | {cpu:.1f} s | {wall:.1f} s | {memory:.0f} MB |", flush=True)
    return cpu


def found(folder: Path, by: str = "person") -> set[tuple[int, str]]:
    calls = pd.read_csv(folder / "de_novo_calls.tsv", sep="\t")
    return set(zip(calls["pos"], calls[by], strict=True))


def simulated(folder: Path, dnm: tuple[object, ...]) -> None:
    vcf = folder / "joint.vcf.gz"
    bcf = folder / "joint.bcf"
    ped = folder / "joint.ped"
    planted: set[tuple[int, str]] = set()
    ped.write_text(COHORT.pedigree)
    with vcf.open("wb") as file, subprocess.Popen(["bgzip", "-l", "3"], stdin=subprocess.PIPE, stdout=file) as bgzip:
        bgzip.stdin.writelines(line.encode() for line in COHORT.text(planted))
    subprocess.run(["bcftools", "view", "-Ob1", "-o", bcf, vcf], check=True)
    print("| simulated: 3,000 samples by 50,000 lines | CPU | wall | peak memory |\n| --- | --- | --- | --- |")
    for file in (vcf, bcf):
        theirs = timed(f"`bcftools view`, {file.name}", "bcftools", "view", "-o", "/dev/null", file)
        ours = timed(f"`conatlas dnm`, {file.name}", *dnm, file, "--ped", ped)
        print(f"| ratio | {ours / theirs:.2f} | | |")
    cpu = timed(f"pysam, GT alone, {PYSAM_LINES:,} lines", sys.executable, "-c", PYSAM, vcf)
    print(f"| the same, scaled to all lines | {cpu * COHORT.lines / PYSAM_LINES:.0f} s | | |")
    for options in ((), ("--no-limits",)):
        measured(*dnm, vcf, "--ped", ped, *options)
        calls = found(folder / "out")
        print(f"{options}: {len(calls & planted):,} of {len(planted):,} planted; {len(calls - planted):,} false.")


def real_trio(folder: Path, dnm: tuple[object, ...], files: Path) -> None:
    vcf = files / "giab_trio.vcf.gz"
    ped = files / "giab_trio.ped"
    theirs = {
        "naive": trio_dnm2(vcf, ped, "--use-NAIVE"),
        "default, over 0.99": trio_dnm2(vcf, ped, "--with-pAD", "--dnm-tag", "DNM:prob"),
    }
    for options in (("--no-limits",), ()):
        measured(*dnm, vcf, "--ped", ped, *options)
        ours = found(folder / "out", "ref")
        for model, calls in theirs.items():
            print(f"GIAB {options}: ours {len(ours)}, trio-dnm2 {model} {len(calls)}, both {len(ours & calls.keys())}.")
            genotypes = pd.Series([" ".join(calls[site]) for site in calls.keys() - ours])
            print("  Only theirs:", genotypes.value_counts().to_dict())


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        dnm = (*CONATLAS, "dnm", "--store", folder / "store", "--out", folder / "out")
        measured(*CONATLAS, "build", "--store", folder / "store")
        if mirror := configured_mirror():
            real_trio(folder, dnm, mirror / "lab_files")
        simulated(folder, dnm)


if __name__ == "__main__":
    main()
