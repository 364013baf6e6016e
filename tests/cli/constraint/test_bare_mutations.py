"""De novo mutations without consequences, on computed rates, in a human and in another organism."""

import pandas as pd
import pytest

from tests import made_up, made_up_genes
from tests.made_up_genes import rare_variants

FILES = "--genome genome.fa --genes genes.gtf"


@pytest.fixture(scope="module", params=["GRCh38", "toy"])
def assembly(request):
    return request.param


@pytest.fixture(scope="module")
def lab(assembly, new_lab):
    """A new one for each assembly."""
    return new_lab()


@pytest.fixture(scope="module")
def snvs(lab, assembly):
    """Writes the genome, the genes, and calls.txt with these SNVs and then a deletion of one base."""
    chromosomes = ("2", "23") if assembly == "toy" else ("2", "11")  # only in humans is 23 the X chromosome
    names = ["SCN2A", "MLL", "orphan.1", "Dl"]
    genome = made_up_genes.write_catalogue(lab.folder, 4, 0, chromosomes=chromosomes, names=names)
    variants = pd.concat(rare_variants(genome, 150, seed=0, chrom=chrom) for chrom in genome)
    rows = variants[["chrom", "pos", "ref", "alt"]].to_numpy().tolist()
    deletion = [2, 20, genome["2"][19:21], genome["2"][19]]
    lab.write("calls.txt", made_up.table([*rows, deletion]))
    return rows


@pytest.fixture(scope="module")
def dnm(lab, assembly, snvs):
    def run(file, options=""):
        return lab.run(f"dnm {file} --trios 1000 --assembly {assembly} --out results {options}")

    return run


@pytest.fixture(scope="module")
def without_genome(dnm):
    return dnm("calls.txt")


@pytest.fixture(scope="module")
def with_genome(lab, assembly, without_genome):
    """What `mutability` printed when it stored the rates."""
    lab.run(f"genome import genome.fa --assembly {assembly}")
    lab.run(f"genes import genes.gtf --assembly {assembly}")
    lab.run(f"annotate calls.txt --assembly {assembly} --out annotated.tsv")
    lab.run(f"mutability {FILES} --out rates.tsv")
    return lab.run(f"mutability {FILES} --assembly {assembly} --name ours")


def test_without_a_genome_the_message_gives_the_command_that_adds_one(assembly, without_genome):
    command = "fetch GRCh38" if assembly == "GRCh38" else f"genome import FASTA --assembly {assembly}"
    assert f"conatlas {command}" in without_genome


def test_every_gene_gets_a_stored_rate(with_genome):
    assert "Added ours: 4 genes" in with_genome


@pytest.mark.parametrize("rates", ["ours", "rates.tsv"])
def test_they_are_annotated_and_tested_on_computed_rates(lab, dnm, with_genome, rates):
    terms = lab.read("annotated.tsv", index=None)["consequence"]
    assert terms.iloc[-1] == "frameshift_variant"
    dnm("calls.txt", f"--rates {rates}")
    found = lab.read("results/by_class.tsv", index=None)[:3]
    naive = [terms.str.match(pattern).sum() for pattern in ("syn", "mis", "stop_g|splice|frameshift")]
    assert found["observed"].tolist() == naive
    expected = 2000 * lab.read("rates.tsv")[["syn", "mis", "lof"]].sum()
    assert found["expected"].tolist() == pytest.approx(expected.tolist())


def test_only_another_organism_takes_the_computed_rates_by_default(assembly, dnm, with_genome):
    assert ("Against the ours rates" in dnm("calls.txt")) == (assembly == "toy")


def test_positions_that_are_one_base_off_stop_the_analysis(lab, dnm, snvs, with_genome):
    lab.write("shifted.txt", made_up.table([chrom, pos + 1, ref, alt] for chrom, pos, ref, alt in snvs))
    assert "probably of another assembly" in dnm("shifted.txt")


def test_many_mutations_beyond_the_stored_genome_stop_the_analysis(lab, dnm, snvs, with_genome):
    lab.write("beyond.txt", made_up.table([[5, 100, "A", "C"], *snvs[:3]]))
    assert "Import the whole genome's" in dnm("beyond.txt")
