"""`import_genome`, `import_genes`, `mutability` and `trinucleotides`, as a notebook calls them."""

import numpy as np
import pandas as pd
import pytest

from conatlas.api.genome import import_genes, import_genome
from conatlas.api.mutability import mutability, trinucleotides
from conatlas.cli.main import main
from conatlas.data.errors import InputError
from conatlas.data.sources import BUNDLED
from conatlas.data.tsv import to_tsv
from tests import made_up_genes


def run_command(store, *arguments):
    with pytest.raises(SystemExit) as ended:
        main([*map(str, arguments), "--store", str(store.root)])
    assert not ended.value.code


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("genes")
    made_up_genes.write_catalogue(folder, 4, 0)
    return folder


@pytest.fixture(scope="module")
def files(folder):
    return folder / "genome.fa", folder / "genes.gtf"


@pytest.fixture(scope="module")
def result(files, store):
    return mutability(*files, store=store)


def test_the_rates_are_those_of_the_commands_file(result, files, store, tmp_path):
    genome, genes = files
    run_command(store, "mutability", "--genome", genome, "--genes", genes, "--out", tmp_path / "rates.tsv")
    assert to_tsv(result.rates) == (tmp_path / "rates.tsv").read_text()
    assert to_tsv(result.skipped) == (tmp_path / "rates.skipped.tsv").read_text()


def test_by_default_nothing_is_written_or_stored(result, folder, store):
    assert repr(result) == "Mutability(4 genes, 0 transcripts skipped)"
    assert sorted(path.name for path in folder.iterdir()) == ["genes.gtf", "genome.fa"]
    assert {dataset.manifest.origin for dataset in store.datasets("rates")} == {"bundled"}


def test_an_imported_genome_and_its_genes_give_the_same_rates(result, files, own_store):
    genome_file, genes_file = files
    genome = import_genome(str(genome_file), assembly="toy", store=own_store)
    genes = import_genes(genes_file, assembly="toy", store=own_store.root)
    assert genome.sequences["chrom"].tolist() == ["1"]
    assert genes.transcripts["symbol"].tolist() == result.rates["gene"].tolist()
    stored = mutability(genome.name, genes.name, save=True, store=own_store)
    assert stored.name == "toy-rates"
    pd.testing.assert_frame_equal(stored.rates, result.rates)


def test_a_name_alone_stores_the_rates_beside_their_file(files, own_store, tmp_path):
    mutability(*files, assembly="toy", name="ours", out=tmp_path / "rates.tsv", store=own_store)
    assert own_store.exists("ours")
    assert (tmp_path / "rates.tsv").exists()


def test_a_trinucleotide_table_can_be_a_data_frame(result, files, store):
    table = pd.read_csv(BUNDLED / "trinucleotide_rates.txt", sep=" ")
    doubled = mutability(*files, trinucleotides=table.assign(mu_snp=2 * table["mu_snp"]), store=store)
    assert (doubled.rates["lof"] / result.rates["lof"]).tolist() == pytest.approx([2] * 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"save": True}, r"Give the assembly \(`assembly`\)"),
        ({"fit": pd.DataFrame()}, "`fit` needs `depth` or `divergence`"),
        ({"mitochondria": "fly"}, "`mitochondria` must be one of: vertebrate"),
    ],
)
def test_a_refusal_names_the_keyword(files, store, options, message):
    with pytest.raises(InputError, match=message):
        mutability(*files, **options, store=store)


def test_trinucleotide_rates_from_data_frames_are_those_of_the_commands_file(store, tmp_path):
    genome = {"1": made_up_genes.random_bases(np.random.default_rng(0), 200_000)}
    variants = made_up_genes.rare_variants(genome, 30_000, seed=0)
    fasta, vcf, bed, out = (tmp_path / name for name in ("genome.fa", "neutral.vcf", "neutral.bed", "mu.tsv"))
    fasta.write_text(f">1\n{genome['1']}\n")
    vcf.write_text(made_up_genes.vcf(variants))
    bed.write_text("1\t1000\t200000\n")
    run_command(store, "trinucleotides", vcf, "--genome", fasta, "--regions", bed, "--out", out)

    regions = pd.DataFrame({"chrom": ["1"], "start": [1000], "end": [200_000]})
    assert to_tsv(trinucleotides(variants, fasta, regions=regions, store=store)) == out.read_text()


def test_a_mean_rate_per_genome_is_refused(store):
    with pytest.raises(InputError, match="`mean_rate` must be from"):
        trinucleotides("neutral.vcf", "genome.fa", mean_rate=70, store=store)
