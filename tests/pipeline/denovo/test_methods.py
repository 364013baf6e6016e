"""Every setting that changes an analysis changes its methods paragraph."""

from dataclasses import fields

import pytest

from conatlas.pipeline.denovo.analysis import Settings
from conatlas.pipeline.denovo.answers import Answers, Questions
from conatlas.pipeline.denovo.design import Design
from conatlas.pipeline.denovo.methods import methods
from conatlas.pipeline.denovo.rate_tables import stored_rates
from conatlas.pipeline.denovo.trios import Limits
from conatlas.pipeline.genome.genes.sets import from_text
from tests.made_up import CASES, run, table

CALLS = table(
    [
        ["child", "gene", "class", "revised", "canonical", "confidence", "arm", "iq"],
        ["patient1", "SCN2A", "lof", "lof", "yes", "high", "x", 60],
        ["patient2", "CHD8", "lof", "mis", "yes", "low", "y", 70],
        ["patient3", "TTN", "syn", "syn", "", "high", "x", 100],
        ["patient4", "TTN", "syn", "syn", "", "high", "y", 120],
    ]
)
CHILDREN = table([["child", "sex", "age"], *([f"patient{n}", "MF"[n % 2], 5 + n % 3] for n in range(10))])
SPLIT = {"split": "iq", "cut": 80, "group_trios": {"below": 4, "above": 6}}
# For each setting: what it is first given with, and then what changes.
DESIGN = {
    "trios": ({}, {"trios": 11}),
    "males": ({}, {"males": 6, "females": 4}),
    "females": ({"males": 6, "females": 4}, {"males": 5, "females": 5}),
    "sequencing": ({}, {"sequencing": "genomes"}),
    "assembly": ({}, {"assembly": "GRCh37"}),
    "keep": ({}, {"keep": ("confidence=high",)}),
    "cases": ({}, {"cases": "arm=x"}),
    "controls": ({"controls": "arm=x", "control_trios": 5}, {"controls": "arm=y"}),
    "control_trios": ({"controls": "arm=x", "control_trios": 5}, {"control_trios": 6}),
}
SETTINGS = {"as_published": True, "calibrate": True, "gene_trios": {"CHD8": 50}}
QUESTIONS = {
    "focus": ({}, {"focus": "prot"}),
    "sets": ({}, {"sets": ("exac_pli",)}),
    "intersect": ({"sets": ("exac_pli", "exac_mis_z")}, {"intersect": True}),
    "constraint": ({}, {"constraint": "gnomad-2.1"}),
    "other_rates": ({}, {"other_rates": "calibrated-exomes"}),
    "compare": ({}, {"compare": ("example-simulated",)}),
    "split": ({}, SPLIT),
    "cut": (SPLIT, {"cut": 90}),
    "group_trios": (SPLIT, {"group_trios": {"below": 5, "above": 5}}),
    "trait": ({}, {"trait": "sex"}),
    "trait_cut": ({"trait": "age", "trait_cut": 6}, {"trait_cut": 7}),
    "trait_set": ({"trait": "sex"}, {"trait_set": "exac_pli"}),
    "power_gene": ({}, {"power_gene": "TTN"}),
    "relative_risk": ({}, {"relative_risk": 20}),
}


def paragraph(store, **options):
    return methods(Answers(run(store, CALLS, **{"trios": 10} | options)))


@pytest.fixture(scope="module")
def results(store):
    return run(store, CALLS, 10, children=CHILDREN)


def test_no_setting_is_left_out_here():
    # `every_class` only chooses which tables a page computes. The states' two are in test_mutations.py.
    elsewhere = {"every_class", "own_sets", "alleles", "callable"}
    for kind, tested in ((Design, DESIGN), (Settings, SETTINGS), (Questions, QUESTIONS.keys() | elsewhere)):
        assert {field.name for field in fields(kind)} == set(tested)


@pytest.mark.parametrize("name", DESIGN)
def test_the_design(store, name):
    before, change = DESIGN[name]
    assert paragraph(store, **before) != paragraph(store, **before | change)


@pytest.mark.parametrize("name", SETTINGS)
def test_the_settings(store, name):
    rates = stored_rates(store, "exac")
    assert paragraph(store, rates=rates) != paragraph(store, rates=rates, settings=Settings(**{name: SETTINGS[name]}))


@pytest.mark.parametrize("name", QUESTIONS)
def test_the_questions(results, name):
    before, change = QUESTIONS[name]
    assert methods(Answers(results, Questions(**before))) != methods(Answers(results, Questions(**before | change)))


def test_each_genotype_limit(store):
    choices = [None, Limits(), *(Limits(**{field.name: 0.3}) for field in fields(Limits))]
    written = {methods(Answers(run(store, CASES / "trio_with_parents.vcf", None, limits=own))) for own in choices}
    assert len(written) == len(choices)


def test_it_says_what_was_done_and_no_more(store, results, index):
    assert "“confidence=high”" in paragraph(store, keep=("confidence=high",))
    assert "canonical" in paragraph(store) and "canonical" not in paragraph(store, columns={"canonical": ""})
    assert "once per gene" in paragraph(store) and "once per gene" not in paragraph(store, columns={"person": ""})
    assert "“revised”" in paragraph(store, columns={"consequence": "revised"})
    asked = Questions(compare=("example-simulated",), own_sets=(from_text("a", "My genes", "CHD8", index),))
    both = methods(Answers(results, asked))
    assert "rate in calibrated (" in both and "from calibrated-exomes (" in both and "My genes" in both


def test_a_filter_on_children_names_none_of_them(store):
    assert "patient2" not in paragraph(store, keep=("child!=patient2",))
