"""RefSeq's and GenBank's names of chromosomes."""

import pandas as pd
import pytest

from conatlas.data.errors import InputError
from conatlas.pipeline.core.accessions import accession_build
from conatlas.pipeline.core.assemblies import check_accessions, header_assembly
from conatlas.pipeline.core.chromosomes import is_chromosome, matching_sequences, sequence_key

SPELLINGS = {
    "1": ["NC_000001.11", "NC_000001.10", "NC_000001.9", "NC_000001", "nc_000001.11", "CM000663.2"],
    "22": ["NC_000022.11", "CM000684.1"],
    "X": ["NC_000023.11", "CM000685.2"],
    "Y": ["NC_000024.9", "CM000686.2"],
    "MT": ["NC_012920.1", "J01415.2", "NC_005089.1", "mitochondrion_genome", "MtDNA", "Mito"],
}


@pytest.mark.parametrize("key", SPELLINGS)
def test_an_accession_is_its_chromosome(key):
    assert {sequence_key(name) for name in SPELLINGS[key]} == {key}


@pytest.mark.parametrize("name", ["NC_000025.1", "NC_000067.7", "CM000662.1", "CM000687.1", "NT_000001.1"])
def test_other_accessions_keep_their_names(name):
    assert sequence_key(name) == name


@pytest.mark.parametrize(
    ("name", "build"),
    [
        ("NC_000017.10", "hg19"),
        ("NC_000016.10", "hg38"),
        ("NC_000007.14", "hg38"),
        ("NC_000021.8", "hg19"),
        ("CM000685.2", "hg38"),
        ("NC_000001.9", ""),
        ("NC_000001", None),
        ("NC_012920.1", None),
        ("chr1", None),
    ],
)
def test_the_version_tells_the_build(name, build):
    assert accession_build(name) == build


@pytest.mark.parametrize(
    ("names", "assembly"),
    [
        (["NC_000001.10"], "GRCh38"),
        (["NC_000001.11"], "b37"),
        (["NC_000001.9"], "hg19"),
        (["NC_000001.11"], "mm10"),
        (["NC_000001.11"], "T2T-CHM13v2"),
        (["NC_000001.11", "NC_000002.11"], "mine"),
    ],
)
def test_a_contradiction_is_refused(names, assembly):
    with pytest.raises(InputError, match=f"The sequence {names[-1]} is of"):
        check_accessions(names, assembly)


@pytest.mark.parametrize(
    ("name", "assembly"),
    [("NC_000001.11", "GRCh38.p14"), ("NC_000001.9", "hg18"), ("NC_000001", "hg19"), ("NC_000001.11", "mine")],
)
def test_an_accession_that_may_be_of_the_assembly_is_matched(name, assembly):
    assert matching_sequences(pd.Series([name], dtype="str"), ["chr1"], assembly).tolist() == ["chr1"]


def test_two_versions_of_one_accession_are_never_matched():
    with pytest.raises(InputError, match="is of hg19, not of hg38"):
        matching_sequences(pd.Series(["NC_000001.10"], dtype="str"), ["NC_000001.11"], "")


def test_the_contigs_of_a_vcf_tell_its_build():
    assert header_assembly(["##reference=genome.fa", "##contig=<ID=NC_000023.10,length=155270560>"]) == "hg19"


def test_chromosomes_are_told_from_patches_and_scaffolds():
    chromosomes = ["chr22", "X", "2L", "chrIV", "MT", "NC_000017.10", "NC_000086.8"]
    others = ["chr22_KQ759762v2_fix", "HG1311_HG2539_PATCH", "NT_167251.1", "KI270728.1", "scaffold_1", ""]
    assert [name for name in chromosomes + others if is_chromosome(name)] == chromosomes
