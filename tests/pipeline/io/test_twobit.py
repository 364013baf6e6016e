"""2bit files: others' and made-up ones, whole and damaged."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from conatlas.data.errors import InputError
from conatlas.data.genome import GenomeReader
from conatlas.data.store import Store
from conatlas.pipeline.genome.sequence import open_reference, save_genome
from conatlas.pipeline.io import twobit as reader
from conatlas.pipeline.io.genome import read_genome
from tests.conftest import quiet
from tests.makers import twobit
from tests.needs import require

SAMPLES = Path("/usr/share/doc/python-biopython-doc/Tests/TwoBit")
SMALL = {"chr1": "NNNACGTacgtnnGATTACA", "chr2": "TTGCA"}


def texts(path):
    return {name: "".join("ACGTN"[base] for base in bases) for name, bases in read_genome(path)}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    """Writes bytes to a file whose name does not tell its format."""
    path = tmp_path_factory.mktemp("twobit") / "genome"

    def write(data):
        path.write_bytes(data)
        return path

    return write


@pytest.fixture
def samples():
    require(SAMPLES.exists(), "Debian's python-biopython-doc")
    return SAMPLES


@pytest.mark.parametrize("order", ["little", "big"])
def test_a_real_file_gives_the_bases_of_its_fasta(samples, order):
    expected = texts(samples / "sequence.fa")
    assert len(expected) == 6 and texts(samples / f"sequence.{order}endian.2bit") == expected


def test_the_long_kind_is_refused_with_a_remedy(samples):
    with pytest.raises(InputError, match="twoBitToFa"):
        texts(samples / "sequence.long.2bit")


@given(st.lists(st.text("ACGTNacgtn", max_size=40), min_size=1, max_size=3), st.sampled_from("<>"))
def test_bases_are_right_across_the_readers_pieces(file, sequences, order):
    named = {f"s{number}": text for number, text in enumerate(sequences)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reader, "BASES_AT_ONCE", 7)
        assert texts(file(twobit(named, order))) == {name: text.upper() for name, text in named.items()}


def test_a_file_that_is_cut_anywhere_is_refused(file):
    whole = twobit(SMALL)
    for size in range(len(whole)):
        with pytest.raises(InputError):
            texts(file(whole[:size]))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (gzip.compress(twobit(SMALL)), "Unpack it"),
        (twobit({}), "no sequence"),
        (twobit(SMALL).replace(b"chr2", b"chr1"), "repeated"),
        (twobit({"chr1": "A", "1": "C"}), "taken for one sequence"),
    ],
    ids=["gzip", "empty", "repeated", "alike"],
)
def test_a_refusal_names_its_cause(file, data, cause):
    with pytest.raises(InputError, match=cause):
        texts(file(data))


def test_a_workflow_takes_2bit_as_its_genome(file, tmp_path):
    with open_reference(Store(tmp_path), str(file(twobit(SMALL)))) as reference:
        assert GenomeReader(reference.genome).between("chr1", 2, 8).tolist() == [4, 0, 1, 2, 3, 0]


@pytest.mark.parametrize(("chrom", "length"), [("21", 48_129_895), ("NC_000001.10", 100)])
def test_grch37_is_not_imported_as_grch38(file, tmp_path, chrom, length):
    def save(assembly):
        sequences = [(chrom, np.full(length, 4, np.uint8))]
        return save_genome(Store(tmp_path), "genome", sequences, path=file(b""), assembly=assembly, progress=quiet)

    with pytest.raises(InputError, match=r"GRCh37|hg19"):
        save("GRCh38")
    assert GenomeReader(save("hg19")).sizes == {chrom: length}
