import pytest

from conatlas.pipeline.io.newick import outward_from, read_leaves
from conatlas.pipeline.io.source import Source
from tests.made_up import source


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("((David's_bat:1,cow:2):1,Burton's_fish:3);", ["David's_bat", "cow", "Burton's_fish"]),
        ("(('David''s bat, small':1,cow:2):1,'a (b)':3);", ["David's bat, small", "cow", "a (b)"]),
        ("((David's bat,cow)mammals,zebra fish);", ["David's bat", "cow", "zebra fish"]),
        ("(((sacCer3 sacPar) sacMik) (sacCas:0.1 sacKlu))", ["sacCer3", "sacPar", "sacMik", "sacCas", "sacKlu"]),
    ],
)
def test_names_and_their_order(text, names):
    leaves = read_leaves(source(text))
    first, *others = names
    assert list(leaves) == names
    assert list(outward_from(leaves[first])) == others


def test_ucscs_tree_with_common_names_has_the_shape_of_that_with_assemblies(mirror):
    common = read_leaves(Source.open(mirror / "conshmm/species/hg19.100way.commonNames.nh"))
    assemblies = read_leaves(Source.open(mirror / "conshmm/species/hg19.100way.nh"))
    assembly_of = dict(zip(common, assemblies, strict=True))
    assert len(assembly_of) == 100
    assert (assembly_of["David's_myotis"], assembly_of["Burton's_mouthbreeder"]) == ("myoDav1", "hapBur1")
    assert [assembly_of[name] for name in outward_from(common["Human"])] == list(outward_from(assemblies["hg19"]))
