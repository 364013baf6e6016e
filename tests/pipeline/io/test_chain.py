import pytest

from conatlas.data.errors import InputError
from conatlas.pipeline.io.chain import Link, Side, read_chain

HEADER = "chain 99 chr1 100 + 10 40 chr9 200 - 50 75 1\n"


def read(tmp_path, text):
    path = tmp_path / "lift.chain"
    path.write_text(text)
    return list(read_chain(path))


def test_blocks_on_the_minus_strand_are_placed_on_the_plus_strand(tmp_path):
    assert read(tmp_path, HEADER + "10 5 0\n15\n") == [
        Link(Side("chr1", 100, minus=False, start=10), Side("chr9", 200, minus=True, start=140), length=10),
        Link(Side("chr1", 100, minus=False, start=25), Side("chr9", 200, minus=True, start=125), length=15),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("10 5 0\n", "line 1: is not the next line"),
        ("chain 99 chr1 100\n", "line 1: is not the next line"),
        (HEADER + "10 5\n", "line 2: is not the next line"),
        (HEADER + "10 5 0\n14\n", "line 3: has blocks that do not add up"),
        (HEADER + "10 5 0\n", "is cut short"),
    ],
)
def test_a_broken_chain_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_a_chain_that_comes_again_under_another_spelling_is_read_once(tmp_path):
    blocks = "10 5 0\n15\n\n"
    assert read(tmp_path, HEADER + blocks + HEADER.replace("chr1", "1") + blocks) == read(tmp_path, HEADER + blocks)
