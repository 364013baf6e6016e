import numpy as np
import pandas as pd
import pytest

from conatlas.data import queries
from conatlas.data.errors import InputError
from conatlas.data.sources import published_files
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states.naming import group_names, state_names
from conatlas.pipeline.conshmm.states.rings import rings_around
from conatlas.pipeline.conshmm.states.species import arrange_species
from conatlas.pipeline.conshmm.states.stationary import implied_shares
from conatlas.pipeline.conshmm.states.stored_models import model_view, state_fractions
from conatlas.pipeline.conshmm.states.taxa import TAXA, shared_lineage, taxon_of
from conatlas.pipeline.datasets import published
from conatlas.pipeline.datasets.recipe import outdated
from conatlas.pipeline.io.newick import read_leaves
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.state_model import StateModel
from tests import made_up

PRIMATES = ["rheMac3", "calJac3", "otoGar3"]
OTHER_PLACENTALS = ["mm10", "rn6", "bosTau8", "canFam3", "equCab2", "loxAfr3"]
FISH = ["danRer7", "fr3", "oryLat2"]
VERTEBRATES = [*PRIMATES, *OTHER_PLACENTALS, *FISH]
UNKNOWN = [f"s{number}" for number in range(1, 13)]
ARTEFACT = "likely an alignment artefact"


def names_of(aligned, match=None, *, species=VERTEBRATES, reference="hg38", clades=None, groups=None):
    """Each row is a digit for each species: 9 is certain, and 0 is never."""

    def probabilities(rows):
        return pd.DataFrame([[int(digit) / 9 for digit in row.replace(" ", "")] for row in rows], columns=species)

    aligned = probabilities(aligned)
    matched = aligned * probabilities(match) if match else aligned
    table = pd.DataFrame({"name": species, "clade": clades}, species)
    rings = rings_around(reference, table, aligned, has_tree=False)
    if groups:
        return group_names(aligned, matched, pd.Series(list(groups)), rings, table["name"]).tolist()
    return state_names(aligned, matched, rings, table["name"]).tolist()


@pytest.mark.parametrize(
    ("aligned", "name"),
    [
        ("999 999999 999", "aligns and matches through vertebrates"),
        ("999 999999 000", "aligns and matches through placental mammals"),
        ("999 909999 000", "aligns and matches through placental mammals except rn6"),
        ("999 999999 333", "placental mammals and some other vertebrates"),
        ("999 555555 000", "primates and many other placental mammals"),
        ("999 000000 000", "primates only"),
        ("999 111111 000", "mainly primates"),
        ("999 500000 000", "mainly primates"),
        ("444 000000 000", "some primates only"),
        ("900 000900 000", "rheMac3 and canFam3 only"),
        ("000 999999 000", "aligns and matches through placental mammals except primates"),
        ("111 111111 000", "few species align"),
        ("000 000000 000", "nothing aligns"),
        ("000 000000 999", f"distant species only: {ARTEFACT}"),
        ("999 000000 999", f"distant species, skipping closer ones: {ARTEFACT}"),
    ],
)
def test_a_name_tells_how_far_species_align(aligned, name):
    assert names_of([aligned]) == [name]


@pytest.mark.parametrize(
    ("match", "ending"),
    [
        ("999 111111 111", "mismatches beyond primates"),
        ("111 999999 999", "mismatches in primates"),
        ("999 009999 999", "mismatches in some"),
        ("111 111111 111", "but mismatches"),
    ],
)
def test_a_name_tells_where_species_mismatch(match, ending):
    assert names_of(["999 999999 999"], [match]) == [f"aligns through vertebrates, {ending}"]


def test_the_same_emissions_are_an_artefact_to_a_human_and_not_to_a_fish():
    assert names_of(["000 000000 999"], reference="gasAcu1") == ["ray-finned fish only"]


def test_one_species_does_not_stand_for_its_taxon():
    assert names_of(["999 9"], species=[*PRIMATES, "galGal6"]) == ["aligns and matches through galGal6"]


def test_unknown_species_are_named_by_their_clades():
    clades = ["near"] * 3 + ["middle"] * 6 + ["far"] * 3
    names = names_of(["999 000000 000", "999 999999 000", "999 000000 999"], species=UNKNOWN, clades=clades)
    assert names == ["near only", "aligns and matches through middle", "near and far only"]


def test_species_without_clades_are_named_by_their_order():
    rows = ["999 000000 000", "999 999999 000", "999 990000 000", "999 999900 000", "000 000000 999"]
    assert names_of(rows, species=UNKNOWN) == [
        "the 3 closest species only",
        "aligns and matches through the 9 closest species",
        "aligns and matches through the 5 closest species",
        "aligns and matches through the 7 closest species",
        f"distant species only: {ARTEFACT}",
    ]


def test_a_model_of_one_species_has_names():
    assert names_of(["9", "0", "3"], species=["other"]) == [
        "aligns and matches through other",
        "nothing aligns",
        "few species align",
    ]


def test_a_group_is_only_primates_if_each_of_its_states_is():
    rows = ["999 000000 000"] * 5 + ["999 900000 000"]
    assert names_of(rows, groups="AAAAAA") == ["mainly primates"]


def test_groups_have_different_names():
    assert names_of(["999 000000 000", "777 000000 000", "777 000000 000"], groups="ABC") == [
        "primates only (25% align, 25% match)",
        "primates only (19% align, 19% match), group B",
        "primates only (19% align, 19% match), group C",
    ]


def model_of(species):
    half = np.full((2, len(species)), 0.5)
    return StateModel(list(species), aligned=half, unaligned=half, match=half, mismatch=half)


def clades_in(tree, species, reference="ref"):
    table, _ = arrange_species(model_of(species), reference, made_up.source(tree), None)
    return table["clade"].tolist()


def test_an_unknown_tree_gives_its_branches_as_clades():
    clades = clades_in("(((ref,a),(b,dm6)),(d,e));", ["a", "b", "dm6", "d", "e"])
    assert clades == ["a", "dm6 clade", "dm6 clade", "d clade", "d clade"]


def test_a_branch_with_most_species_is_divided():
    assert clades_in("(ref,((a,b),(c,d)));", "abcd") == ["a clade", "a clade", "c clade", "c clade"]


def test_a_ladder_gives_at_most_eight_clades():
    clades = clades_in("(" * 12 + "ref," + "),".join(UNKNOWN) + ");", UNKNOWN)
    assert clades[:2] == ["s1 and others"] * 2
    assert len(set(clades)) == 8


def test_a_species_between_two_of_one_clade_joins_it():
    tree = "((((hg38,panTro4),new),rheMac3),Bos_taurus);"
    clades = clades_in(tree, ["panTro4", "new", "rheMac3", "Bos_taurus"], "hg38")
    assert clades == ["Primate", "Primate", "Primate", "Laurasiatheria"]


def test_a_similar_common_name_is_not_taken_from_among_other_leaves():
    names = pd.DataFrame({"species": ["rn6"], "name": "Rat", "clade": None})
    with pytest.raises(InputError, match="lacks rn6"):
        arrange_species(model_of(["rn6"]), "hg38", made_up.source("(Human,(Kangaroo_rat,Mouse));"), names)


@pytest.fixture(scope="module")
def with_hg19(mirror, tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("hg19"))
    for recipe in published.RECIPES:
        if recipe.name in ("ucsc-species", "hg19-100way"):
            files = [Source.open(mirror / published_files()[path].path) for path in recipe.files]
            recipe.make(store, recipe.name, recipe.manifest("published", {}), files)
    return store


@pytest.fixture(scope="module")
def hg19(with_hg19):
    return model_view(with_hg19.get("hg19-100way", "state_model"))


def test_our_clades_are_those_of_the_authors_list(with_hg19):
    theirs = queries.table(with_hg19.get("ucsc-species", "species"), "species")
    assert [taxon_of(species).clade for species in theirs["species"]] == theirs["clade"].tolist()


def test_each_of_our_taxa_is_a_branch_of_ucscs_tree(mirror):
    below = {}
    for species, node in read_leaves(Source.open(mirror / "conshmm/species/hg19.100way.nh")).items():
        while node:
            below.setdefault(node, set()).add(species)
            node = node.parent
    everything = max(below.values(), key=len)
    for name in {name for taxon in TAXA.values() for name in taxon.lineage}:
        assert {species for species in everything if name in taxon_of(species).lineage} in below.values(), name
    assert shared_lineage(taxon_of("Homo_sapiens"), taxon_of("monDom5"))[-1] == "mammals"


def test_ucscs_tree_with_common_names_gives_the_same_species_table(with_hg19, hg19, mirror):
    known = queries.table(with_hg19.get("ucsc-species", "species"), "species")
    text = (mirror / "conshmm/species/hg19.100way.commonNames.nh").read_text()
    table, _ = arrange_species(model_of(sorted(hg19.species.index)), "hg19", made_up.source(text), known)
    assert table["species"].tolist() == hg19.species.index.tolist()


def test_the_hg19_groups_mean_what_the_authors_groups_do(hg19, mirror):
    theirs = pd.read_csv(mirror / "conshmm/models/hg19_multiz100way/state_table.derived.tsv", sep="\t")
    assert set(zip(theirs["inferred_group"], hg19.states["group_name"], strict=True)) == {
        ("AM_allVert", "aligns and matches through vertebrates"),
        ("AM_nonMam", "aligns and matches through amniotes"),
        ("AM_Mam", "aligns and matches through placental mammals"),
        ("AM_SMam", "primates and many other placental mammals"),
        ("A_SMam", "aligns through placental mammals, mismatches beyond primates"),
        ("AM_Prim", "mainly primates"),
        ("AM_SPrim", "some apes"),
        ("artifact", f"distant species, skipping closer ones: {ARTEFACT}"),
    }


def test_the_authors_notes_are_on_the_states_that_they_describe(hg19):
    notes = hg19.states["note"]
    assert "assembly gaps" in hg19.states.query("name == 'nothing aligns'")["note"].item()
    assert "CDS" in notes[hg19.matched.mean(axis=1).idxmax()]
    assert "CpG islands" in notes[28]  # in the file's row 42
    assert notes[42] == ""


def test_a_store_without_the_notes_is_due_to_fetch_them(with_hg19, tmp_path):
    (recipe,) = [recipe for recipe in published.RECIPES if recipe.name == "hg19-100way"]
    model = with_hg19.get("hg19-100way", "state_model")
    manifest = recipe.manifest("published", {})
    manifest.parameters["revision"] = 1
    old = Store(tmp_path)
    old.put(model.name, manifest, {name: queries.table(model, name) for name in ("states", "species", "emissions")})
    assert outdated(old, [recipe]) == [recipe]
    assert outdated(with_hg19, [recipe]) == []
    assert set(model_view(old.get(model.name, "state_model")).states["note"]) == {""}


def test_implied_shares_are_stationary(hg19):
    shares = hg19.states["implied_share"]
    assert shares.sum() == pytest.approx(1)
    assert (shares @ hg19.transitions).to_numpy() == pytest.approx(shares.to_numpy(), rel=1e-9)


def test_implied_shares_are_close_to_a_whole_genomes(store):
    model = model_view(store.get("ztritici-13way", "state_model"))
    counted = state_fractions(store, model)
    assert counted.bases > 39e6
    assert (model.states["implied_share"] - counted.fractions).abs().sum() / 2 < 0.02


@pytest.mark.parametrize(
    ("transitions", "initial", "shares"),
    [
        ([[0.9, 0.1], [0.3, 0.7]], [0, 1], [0.75, 0.25]),
        ([[0, 1], [1, 0]], [1, 0], [0.5, 0.5]),
        ([[1, 0], [0, 1]], [0.2, 0.8], [0.2, 0.8]),
        ([[0.9, 0.1, 0], [0.3, 0.7, 0], [0, 0, 0]], [1, 0, 0], [0.75, 0.25, 0]),
        ([[0.5, 0.1, 0.4], [0, 1, 0], [0, 0, 1]], [1, 0, 0], [0, 0.2, 0.8]),
        ([[1 - 1e-10, 1e-10], [0, 1]], [0.9, 0.1], [0.9, 0.1]),
    ],
    ids=["mixing", "periodic", "apart", "dead state", "two ends", "an end that a chunk never reaches"],
)
def test_implied_shares_of_odd_chains(transitions, initial, shares):
    assert implied_shares(np.array(transitions, float), np.array(initial, float)) == pytest.approx(shares, abs=1e-4)
