import gzip
import io
import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy
from scipy.spatial import distance

from conatlas.data import queries
from conatlas.data.errors import InputError
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states.importing import ModelFiles, ModelLabels, import_model
from conatlas.pipeline.conshmm.states.ordering import optimal_leaf_order
from conatlas.pipeline.conshmm.states.stored_models import leaving, model_view, segmentation_of
from conatlas.pipeline.io.source import Source
from tests import made_up
from tests.made_up import ALIGNED, MATCH, SPECIES, source


@pytest.fixture
def empty(tmp_path):
    return Store(tmp_path)


def load(store, model, assembly="mm10", bed=None, **texts):
    sources = {role: source(text, role) for role, text in texts.items()}
    segmentation = ("s.bed", io.BytesIO(bed)) if bed else None
    files = ModelFiles(source(model, "model.txt"), segmentation=segmentation, **sources)
    manifest = Manifest("state_model", "", Credit("test"))
    return model_view(import_model(store, "m", files, ModelLabels(assembly), manifest))


@pytest.fixture(scope="module")
def complete(tmp_path_factory):
    """A model with a tree, enrichments and a segmentation."""
    store = Store(tmp_path_factory.mktemp("complete"))
    bed = gzip.compress(made_up.SEGMENTS.encode())
    return load(store, made_up.model_text(), tree=made_up.TREE, enrichments=made_up.ENRICHMENTS, bed=bed)


@pytest.mark.parametrize(
    "text", [made_up.model_text(), made_up.emissions_text(), made_up.emissions_text().replace("\t", ",")]
)
def test_matched_is_the_product(empty, text):
    model = load(empty, text)
    assert model.aligned.sort_index()[SPECIES].to_numpy() == pytest.approx(ALIGNED)
    assert model.matched.sort_index()[SPECIES].to_numpy() == pytest.approx(ALIGNED * MATCH)
    assert model.states.index.tolist() == [1, 3, 4, 2]


def test_the_state_column_can_be_anywhere(empty):
    def mirrored(text):
        return made_up.table(line.split("\t")[::-1] for line in text.splitlines())

    model = load(empty, mirrored(made_up.emissions_text()), enrichments=mirrored(made_up.ENRICHMENTS))
    assert model.matched.sort_index()[SPECIES].to_numpy() == pytest.approx(ALIGNED * MATCH)
    assert model.enrichments["Exon"].tolist() == [8, 3, 1, 0.1]


def test_a_tree_gives_each_species_its_distance(complete):
    assert complete.species["distance"].to_dict() == pytest.approx({"rn6": 0.17, "hg38": 0.49, "galGal6": 1.15})


def test_enrichments_follow_the_order_of_the_states(complete):
    assert complete.enrichments["Exon"].tolist() == [8, 3, 1, 0.1]


def test_fractions_of_the_genome_come_from_the_enrichment_table(complete):
    assert complete.states["share"].tolist() == pytest.approx([0.05, 0.1, 0.25, 0.6])


def test_the_segmentation_is_stored_beside_its_model(complete):
    segmentation = segmentation_of(Store(complete.dataset.path.parent), complete.dataset)
    assert queries.table(segmentation, "coverage")["bases"].tolist() == [30, 170, 0, 0]


def test_transitions_follow_the_order_of_the_states(complete):
    order = complete.states.index - 1
    assert complete.transitions.to_numpy() == pytest.approx(made_up.TRANSITIONS[np.ix_(order, order)])


def test_run_length_and_next_states_come_from_the_transitions(complete):
    mean_run_length, next_states = leaving(complete.transitions, 1)
    assert mean_run_length == pytest.approx(10)
    assert next_states.to_dict() == pytest.approx({3: 0.75, 4: 0.25})


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"model": "gene\tclass\nA\tlof\n"}, "not a ConsHMM model"),
        ({"model": made_up.model_text()[:-200].rpartition("\n")[0]}, "cut short"),
        ({"model": made_up.emissions_text().replace("0.95", "95")}, "not a probability"),
        ({"tree": "(mm10,rn6);"}, "lacks hg38, galGal6"),
        ({"tree": "((mm10,rn6);"}, "Newick"),
        ({"enrichments": made_up.ENRICHMENTS + "9\t1\t1\t1\n"}, "state 9"),
        ({"bed": b"chr1\t0\t5\tE9\n"}, "beyond the model"),
        ({"bed": b"chr1\t0\t5\tE1\nchr1\t3\t8\tE2\n"}, "overlap"),
    ],
)
def test_a_bad_file_adds_nothing(empty, files, cause):
    with pytest.raises(InputError, match=cause):
        load(empty, **{"model": made_up.model_text()} | files)
    assert empty.scan() == ([], {})


@pytest.mark.parametrize("seed", range(5))
def test_leaf_order_is_the_best_of_all_flips(seed):
    between = distance.pdist(np.random.default_rng(seed).random((8, 3)))
    tree = hierarchy.linkage(between, "complete")
    square = distance.squareform(between)
    orders = [[[leaf]] for leaf in range(8)]
    for left, right in tree[:, :2].astype(int):
        pairs = list(itertools.product(orders[left], orders[right]))
        orders.append([first + second for first, second in pairs] + [second + first for first, second in pairs])
    ours = optimal_leaf_order(tree, square)
    assert ours in orders[-1]
    least = min(square[order[:-1], order[1:]].sum() for order in orders[-1])
    assert square[ours[:-1], ours[1:]].sum() == pytest.approx(least)


def test_the_raw_hg19_model_comes_out_in_the_published_order(empty, mirror):
    folder = mirror / "conshmm/models/hg19_multiz100way"
    model = load(empty, Source.open(folder / "raw_order/model_100.txt").data, "hg19")
    theirs = pd.read_csv(folder / "state_table.derived.tsv", sep="\t")
    assert model.states.index.tolist() == theirs["raw_state"].tolist()
    our_groups, _ = pd.factorize(model.states["group"])
    their_groups, _ = pd.factorize(theirs["inferred_group"])
    assert (our_groups == their_groups).all()


def test_the_published_hg19_model_keeps_its_numbering(published):
    model = model_view(published.get("hg19-100way", "state_model"))
    assert model.states.index.tolist() == list(range(1, 101))


def test_the_published_hg19_model_has_names_and_clades(published):
    model = model_view(published.get("hg19-100way", "state_model"))
    assert model.species["name"].iloc[[0, -1]].tolist() == ["Chimp", "Lamprey"]
    assert model.species["clade"].notna().all()
