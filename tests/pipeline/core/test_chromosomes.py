import numpy as np
import pandas as pd
import pytest

from conatlas.data.errors import InputError
from conatlas.pipeline.core.chromosomes import (
    chromosome_named,
    human_chromosome,
    matching_sequences,
    names_by_key,
    sequence_key,
)
from conatlas.pipeline.io.annotations import read_annotations
from conatlas.pipeline.io.fasta import read_fasta
from conatlas.pipeline.io.tracks import open_track

SPELLINGS = {
    "1": ["1", "chr1", "Chr1", "CHR1", "chr01", "01", "chr_1", "1.0"],
    "10": ["10", "chr10", "10.0", "chr010"],
    "X": ["X", "chrX", "x"],
    "MT": ["MT", "chrM", "M", "chrMT"],
    "2L": ["2L", "chr2L"],
    "GL000192.1": ["GL000192.1"],
}


def spelled(names, sequences, assembly=""):
    return matching_sequences(pd.Series(names, dtype="str"), sequences, assembly).tolist()


@pytest.mark.parametrize("normalise", [sequence_key, human_chromosome])
@pytest.mark.parametrize("key", SPELLINGS)
def test_every_spelling_gives_one_key(normalise, key):
    assert {normalise(name) for name in SPELLINGS[key]} == {key}


def test_other_names_stay_apart():
    names = ["0", "1", "10", "100", "1.1", "scaffold_01", "scaffold_1", "000001F", "1F", "23", "X", "24", "Y"]
    assert len({sequence_key(name) for name in names}) == len(names)


def test_sequence_zero_has_a_key():
    assert sequence_key("0") == sequence_key("chr00") == "0"


@pytest.mark.parametrize(("name", "human"), [("23", "X"), ("chr24", "Y"), ("23.0", "X"), ("0", ""), ("NA", "")])
def test_the_codes_of_human_chromosomes(name, human):
    assert human_chromosome(name) == human


@pytest.mark.parametrize(("assembly", "expected"), [("GRCh38", "chrX"), ("canFam3", ""), ("", "")])
def test_23_is_x_only_in_humans(assembly, expected):
    assert spelled(["23"], ["chr1", "chrX"], assembly) == [expected]


def test_a_dog_has_a_chromosome_23():
    assert spelled(["23", "X"], ["chr23", "chrX"], "canFam3") == ["chr23", "chrX"]


@pytest.mark.parametrize("assembly", ["hg19", "toy"])
@pytest.mark.parametrize("stored", ["chr01", "01", "1", "_1"])
def test_names_that_earlier_releases_stored_still_match(stored, assembly):
    assert spelled(["chr01", "chr1", "1", "2"], [stored], assembly) == [stored, stored, stored, ""]


def test_a_stored_genome_with_names_that_are_alike_is_matched_exactly():
    assert spelled(["1", "01", "0"], ["0", "01", "1"]) == ["1", "01", "0"]


def test_a_name_that_fits_two_sequences_is_refused():
    with pytest.raises(InputError, match="“chr1” could be any of the sequences 01, 1"):
        spelled(["chr1"], ["01", "1"])


def test_names_by_key_keeps_each_spelling():
    assert names_by_key(["chr00", "chr01", "chrM"]) == {"0": "chr00", "1": "chr01", "MT": "chrM"}


@pytest.mark.parametrize("other", ["01", "chr1"])
def test_a_genome_whose_names_are_alike_is_refused(tmp_path, other):
    path = tmp_path / "genome.fa"
    path.write_text(f">{other}\nACGT\n>1\nTTTT\n")
    with pytest.raises(InputError, match=f"“{other}” and “1” would be taken for one sequence"):
        list(read_fasta(path))


def test_gene_models_on_both_01_and_1_are_refused(tmp_path):
    path = tmp_path / "genes.gff3"
    path.write_text("".join(f"{name}\tx\texon\t1\t9\t.\t+\t.\tParent=t\n" for name in ("01", "1")))
    with path.open("rb") as file, pytest.raises(InputError, match="would be taken for one sequence"):
        read_annotations(file, path.name)


def test_a_track_is_not_laid_over_two_sequences(tmp_path):
    path = tmp_path / "depth.bedgraph"
    path.write_text("1\t0\t5\t7\n")
    assert open_track(path, {"chr01": 9}).at(sequence_key("chr01"), np.array([4])).tolist() == [7]
    with pytest.raises(InputError, match="would be taken for one sequence"):
        open_track(path, {"01": 9, "1": 9})


def test_a_file_is_named_for_its_chromosome():
    assert chromosome_named("hg19.chr22.maf.rates") == "chr22"


@pytest.mark.parametrize("file", ["scores.rates", "chr1_to_chr2.rates"])
def test_a_file_must_name_exactly_one_chromosome(file):
    with pytest.raises(InputError, match="does not say which chromosome"):
        chromosome_named(file)
