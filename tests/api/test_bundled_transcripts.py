"""A human genome needs no gene models of its own."""

import dataclasses
from pathlib import Path

import pandas as pd
import pytest

import conatlas
from conatlas.data import queries
from conatlas.data.errors import InputError
from conatlas.data.genome import GenomeReader, write_genome
from conatlas.pipeline.genome.transcripts import how_to_add, stored_catalogue

CASES = Path(__file__).parents[1] / "cases"


def names(catalogue):
    return catalogue and (catalogue.genome.dataset.name, catalogue.models.name)


def add_genome(store, name, origin):
    """The bundled excerpt's bases, under another name."""
    excerpt = GenomeReader(store.get("hg38-8way-genome", "genome"))
    with store.draft(name, dataclasses.replace(excerpt.dataset.manifest, origin=origin)) as draft:
        write_genome(draft, [("chr16", excerpt.between("chr16", 0, 500_000))])


def add_my_genes(store):
    excerpt = store.get("hg38-8way-gene-models", "gene_models")
    tables = {"transcripts": queries.table(excerpt, "transcripts")}
    store.put("my-genes", dataclasses.replace(excerpt.manifest, origin="user"), tables)


def test_the_excerpt_comes_only_when_allowed_and_with_its_own_gene_models(own_store):
    add_my_genes(own_store)
    assert names(stored_catalogue(own_store, "GRCh38")) == ("hg38-8way-genome", "hg38-8way-gene-models")
    assert stored_catalogue(own_store, "GRCh38", excerpts=False) is None
    assert stored_catalogue(own_store, "GRCh37") is None


def test_what_the_user_imported_comes_before_what_was_fetched_or_bundled(own_store):
    add_genome(own_store, "fetched", "published")
    assert names(stored_catalogue(own_store, "hg38", excerpts=False)) == ("fetched", "GRCh38-transcripts")
    add_genome(own_store, "mine", "user")
    add_genome(own_store, "fetched-later", "published")
    add_my_genes(own_store)
    assert names(stored_catalogue(own_store, "hg38")) == ("mine", "my-genes")


def test_a_human_genome_is_fetched_and_another_imported():
    assert how_to_add("hg19") == "`conatlas fetch GRCh37`"
    assert "genome import FASTA --assembly mm10" in how_to_add("mm10")


@pytest.mark.parametrize(("assembly", "cause"), [("mm10", "not for mm10"), ("", "assembly is not known")])
def test_other_assemblies_need_gene_models(assembly, cause, store):
    with pytest.raises(InputError, match=f"Give the gene models.*{cause}"):
        conatlas.mutability(CASES / "toy.fa", assembly=assembly, store=store)


def test_a_genome_that_was_not_fetched_is_named(store):
    with pytest.raises(InputError, match="fetch") as refused:
        conatlas.mutability("GRCh38-genome", store=store)
    assert refused.value.fetch == "GRCh38"


@pytest.fixture(scope="module")
def chr20(real_genome_store):
    return conatlas.mutability("GRCh37-genome", store=real_genome_store)


def test_rates_are_of_the_transcripts_that_consequences_use(chr20, real_genome_store):
    annotated = stored_catalogue(real_genome_store, "GRCh37", excerpts=False).on("20").genes
    assert chr20.rates["transcript"].tolist() == [gene.transcript for gene in annotated]
    bundled = queries.table(real_genome_store.get("GRCh37-transcripts", "gene_models"), "transcripts")
    assert len(chr20.rates) + len(chr20.skipped) == len(bundled)
    assert len(chr20.rates) > 500


def test_variants_are_counted_on_the_bundled_transcripts(real_genome_store):
    # PRNP's M129V and its synonymous A117A.
    variants = pd.DataFrame({"chrom": "chr20", "pos": [4680251, 4680217], "ref": "A", "alt": "G", "AF": 1e-4})
    result = conatlas.constraint(
        variants=variants, genome="GRCh37-genome", calibration="exac-constraint", store=real_genome_store
    )
    assert result.genes.set_index("gene").loc["PRNP", ["obs_syn", "obs_mis", "obs_lof"]].tolist() == [1, 1, 0]


def test_a_bare_call_in_two_genes_is_one_mutation_for_the_tests_by_state(real_genome_store):
    # In UBOX5 and in FASTKD5. The store's states are of GRCh38, so it is lifted.
    calls = pd.DataFrame({"child": ["A"], "chrom": "20", "pos": 3128165, "ref": "C", "alt": "T"})
    result = conatlas.dnm(calls, trios=1, assembly="GRCh37", sequencing="genomes", store=real_genome_store)
    assert "(1 uncovered, 1 merged)" in result.analysis.states_error.message
