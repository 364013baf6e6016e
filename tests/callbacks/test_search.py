import pytest

from conatlas.callbacks.search import find


@pytest.mark.parametrize(
    ("typed", "paths"),
    [
        (" scn2a ", ["constraint?gene=SCN2A"]),
        ("MLL", ["constraint?gene=KMT2A"]),
        ("ENSG00000136531", ["constraint?gene=SCN2A"]),
        ("HGNC:10588", ["constraint?gene=SCN2A"]),
        ("16:290000-300000", ["region?table=hg38-8way-alleles&at=16%3A290000-300000"]),
        ("16-287500-T-G", ["region?table=hg38-8way-alleles&at=16-287500-T-G"]),
        ("State 7", [f"states?model={name}&state=7" for name in ("hg38-8way", "mm9-30way", "ztritici-13way")]),
    ],
)
def test_hits(store, typed, paths):
    found = find(store, typed)
    assert [path for _, path in found.links] == paths and not found.text


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("chr1:5-10", "covers chr16:"),
        ("SHAN", "begin with it"),
        ("state 999", "Nothing is"),
        ("'; \0\ud800", "Nothing is"),
    ],
)
def test_a_miss_says_what_there_is(store, typed, answer):
    assert answer in find(store, typed).text
