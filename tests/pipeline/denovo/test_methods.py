"""Every setting that changes an analysis changes its methods paragraph."""

from dataclasses import fields, replace
from inspect import signature

import pytest

from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.methods import methods
from conatlas.pipeline.denovo.rate_tables import stored_rates
from conatlas.pipeline.denovo.study import build_study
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
STUDY_OPTIONS = {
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
MODEL_OPTIONS = {"as_published": True, "calibrate": True, "gene_trios": {"CHD8": 50}}
TEST_OPTIONS = {
    "focus": ({}, {"focus": "prot"}),
    "set_names": ({}, {"set_names": ("exac_pli",)}),
    "intersect": ({"set_names": ("exac_pli", "exac_mis_z")}, {"intersect": True}),
    "constraint": ({}, {"constraint": "exac-constraint"}),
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
    return methods(run(store, CALLS, **{"trios": 10} | options))


@pytest.fixture(scope="module")
def analysis(store):
    return run(store, CALLS, 10, children=CHILDREN)


def test_no_option_of_a_study_is_left_out_here():
    assert signature(build_study).parameters.keys() - {"file", "children"} == STUDY_OPTIONS.keys()


def test_no_option_of_an_analysis_is_left_out_here():
    options = {field.name for field in fields(Analysis)} - {"store", "study", "_base_results"}
    # `every_class` only chooses which tables a page computes. The states' two are in test_by_state.py,
    # `pool_with` is in test_pooling.py, and `score` is told by the gene test's basis.
    elsewhere = {"rates", "every_class", "user_sets", "alleles", "callable_regions", "pool_with", "score"}
    of_front_ends = {"sum_rates", "unreadable"}
    assert options == {*MODEL_OPTIONS, *TEST_OPTIONS, *elsewhere, *of_front_ends}


@pytest.mark.parametrize("name", STUDY_OPTIONS)
def test_each_option_of_the_study(store, name):
    before, change = STUDY_OPTIONS[name]
    assert paragraph(store, **before) != paragraph(store, **before | change)


@pytest.mark.parametrize("name", MODEL_OPTIONS)
def test_each_option_of_the_model(store, name):
    rates = stored_rates(store, "exac")
    assert paragraph(store, rates=rates) != paragraph(store, rates=rates, **{name: MODEL_OPTIONS[name]})


@pytest.mark.parametrize("name", TEST_OPTIONS)
def test_each_option_of_the_further_tests(analysis, name):
    before, change = TEST_OPTIONS[name]
    assert methods(replace(analysis, **before)) != methods(replace(analysis, **before | change))


def test_each_genotype_limit(store):
    choices = [None, Limits(), *(Limits(**{field.name: 0.3}) for field in fields(Limits))]
    paragraphs = {methods(run(store, CASES / "trio_with_parents.vcf", None, limits=limits)) for limits in choices}
    assert len(paragraphs) == len(choices)


def test_a_filter_is_quoted(store):
    assert "“confidence=high”" in paragraph(store, keep=("confidence=high",))


def test_a_filter_on_children_names_none_of_them(store):
    assert "patient2" not in paragraph(store, keep=("child!=patient2",))


@pytest.mark.parametrize(("role", "words"), [("canonical", "canonical"), ("person", "once per gene")])
def test_a_step_is_claimed_only_if_its_column_was_read(store, analysis, role, words):
    assert words in methods(analysis)
    assert words not in paragraph(store, columns={role: ""})


def test_a_chosen_column_is_named(store):
    assert "“revised”" in paragraph(store, columns={"consequence": "revised"})


def test_each_cohorts_rate_table_is_named(analysis):
    text = methods(replace(analysis, compare=("example-simulated",)))
    assert "rate in calibrated (" in text
    assert "from calibrated-exomes (" in text


def test_a_users_gene_set_is_named(analysis, index):
    assert "My genes" in methods(replace(analysis, user_sets=(from_text("a", "My genes", "CHD8", index),)))
