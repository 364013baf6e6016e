"""`conatlas mutability` on 1,000 genes, each at one depth, on ten chromosomes, each of one divergence."""

import numpy as np
import pandas as pd
import pybigtools
import pytest

from tests import made_up, made_up_genes

FILES = "--genome genome.fa --genes genes.gtf"
GENES = tuple(f"simulated{number}" for number in range(1000))
DEPTH = np.resize([80, 50, 20, 3, 0.5, np.nan], 1000)
DIVERGENCE = np.arange(1000) % 10 / 50
COMMAND = f"mutability {FILES} --divergence divergence.bw --out adjusted.tsv"


def factor(*, floor, slope, per_divergence):
    by_depth = np.where(DEPTH >= 50, 1, floor + slope * np.log(np.fmax(DEPTH, 1)))
    return by_depth * (1 + per_divergence * DIVERGENCE)


@pytest.fixture(scope="module")
def unadjusted(lab):
    """Writes the genome, the genes and both tracks."""
    chromosomes = [str(number) for number in range(1, 11)]
    genome = made_up_genes.write_catalogue(lab.folder, 1000, 0, chromosomes=chromosomes)
    columns = {0: "chrom", 3: "first", 4: "last", 8: "gene"}
    parts = pd.read_csv(lab.folder / "genes.gtf", sep="\t", header=None).rename(columns=columns)
    spans = parts.groupby("gene", sort=False).agg({"chrom": "first", "first": "min", "last": "max"})
    steps = spans.assign(first=spans["first"] - 1, depth=DEPTH).dropna()
    lab.write("depth.bedgraph", "track type=bedGraph\n" + made_up.table(steps[::-1].to_numpy(), " "))

    sizes = {chrom: len(genome[chrom]) for chrom in sorted(genome)}
    divergences = ((chrom, 0, size, (int(chrom) - 1) / 50) for chrom, size in sizes.items())
    pybigtools.open(str(lab.folder / "divergence.bw"), "w").write(sizes, divergences)
    lab.run(f"mutability {FILES} --out unadjusted.tsv")
    return lab.read("unadjusted.tsv").loc[list(GENES)]


def test_a_whole_catalogue_sets_its_own_frameshift_rate(unadjusted):
    assert unadjusted["frameshift"].sum() == pytest.approx(1.25 * unadjusted["non"].sum())


def test_the_default_coefficients_adjust_the_rates(lab, unadjusted):
    lab.run(f"{COMMAND} --depth depth.bedgraph")
    adjusted = lab.read("adjusted.tsv").loc[unadjusted.index]
    expected = 0.9822219 * factor(floor=0.089, slope=0.217, per_divergence=0.31898)
    for kind in ("syn", "lof"):
        assert (adjusted[kind] / unadjusted[kind]).tolist() == pytest.approx(expected)


def test_planted_coefficients_are_found(lab, unadjusted):
    truth = unadjusted["syn"] * factor(floor=0.3, slope=0.1, per_divergence=2)
    counts = pd.DataFrame({"obs_syn": np.random.default_rng(0).poisson(2e9 * truth), "obs_mis": 1}, truth.index)
    counts.to_csv(lab.folder / "counts.csv")
    lab.run(f"{COMMAND} --depth depth.bedgraph --fit counts.csv")
    ratio = lab.read("adjusted.tsv")["syn"] / truth
    assert ratio.std() / ratio.mean() < 0.01


@pytest.mark.parametrize(
    ("track", "cause"),
    [("1\t0\t10\t5\n1\t9\t20\t6\n", "gives 1:10 two values"), ("1\t0\t10000000\t5\n", "another assembly")],
)
def test_a_track_that_overlaps_itself_or_passes_the_genomes_end_is_refused(lab, unadjusted, track, cause):
    lab.write("faulty.bedgraph", track)
    assert cause in lab.run(f"{COMMAND} --depth faulty.bedgraph")
