import pytest

from conatlas.data.errors import InputError
from conatlas.pipeline.core.assemblies import assembly_key, check_file_name, is_excerpt, is_human, organism_of


@pytest.mark.parametrize(("name", "key"), [("GRCh38.p14", "hg38"), ("b37", "hg19"), ("GRCm38", "mm10"), ("Toy", "toy")])
def test_names_of_one_assembly_have_one_key(name, key):
    assert assembly_key(name) == key


@pytest.mark.parametrize(("name", "human"), [("GRCh37", True), ("T2T", True), ("", True), ("GRCm38", False)])
def test_which_assemblies_are_human(name, human):
    assert is_human(name) == human


def test_an_unknown_organism_goes_by_its_assembly():
    assert [organism_of("GRCm39"), organism_of("toy1")] == ["Mouse", "toy1"]


def test_a_file_named_for_another_assembly_is_refused():
    check_file_name("exons.hg19.bed", "GRCh37")
    with pytest.raises(InputError, match="is named for hg19, not GRCh38"):
        check_file_name("exons.hg19.bed", "GRCh38")


def test_an_excerpt_is_judged_by_the_genome_where_its_size_is_known():
    assert is_excerpt("hg38", bases=50_000_000, sequence_bases=50_000_000)
    assert not is_excerpt("toy", bases=50_000_000, sequence_bases=50_000_000)
