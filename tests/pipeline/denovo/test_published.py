"""The paper's tables and denovolyzeR's saved output."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.stats import poisson

from benchmarks.calibration import fit
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.default_rates import CALIBRATION
from conatlas.pipeline.denovo.fates import TESTED
from conatlas.pipeline.denovo.stored import load_study
from tests.made_up import run


@cache
def as_published(store, name):
    return Analysis(store, load_study(store, name), as_published=True)


@cache
def by_default(store, name):
    return Analysis(store, load_study(store, name))


@pytest.fixture
def expected(mirror):
    return lambda name: pd.read_csv(mirror / f"denovo/expected/{name}.tsv", sep="\t").rename(columns={"class": "kind"})


def close(value):
    return pytest.approx(value, rel=1e-6, abs=0)


def test_tables_1a_and_3a(published, expected):
    for row in expected("paper_tables_1a_3a_by_class").itertuples():
        ours = as_published(published, f"{row.cohort}-2014").by_class.set_index("class").loc[row.kind]
        assert (ours["observed"], ours["expected"]) == (row.observed, close(row.expected))
        assert 10 ** ours["log10_p"] == close(row.p_upper if row.kind == "lof" else row.p_two_sided)


def test_tables_1b_and_3b(published, expected):
    for row in expected("paper_tables_1b_3b_multihit").itertuples():
        ours = as_published(published, f"{row.cohort}-2014").multi_hit.table.set_index("class").loc[row.kind]
        assert (ours["observed"], ours["draws"]) == (row.observed_genes, row.draws_expected)
        assert ours["expected"] == close(row.mean_expected)
        p = 10 ** ours["log10_p"]
        # The reference is from 20,000 draws.
        assert abs(p - row.p_expected) <= 3 * np.sqrt(p * (1 - p) / 20_000) + 1 / 20_000


def test_tables_2_and_4(published, expected):
    for row in expected("paper_tables_2_4_by_gene").query("cohort != 'asd_plus_targeted'").itertuples():
        ours = (
            as_published(published, f"{row.cohort}-2014").by_gene.set_index(["gene", "class"]).loc[row.gene, row.kind]
        )
        assert (ours["observed"], ours["expected"]) == (row.observed, close(row.expected))
        assert 10 ** ours["log10_p"] == close(row.p)


def test_the_targeted_follow_up_of_chd8(published):
    analysis = run(published, "CHD8\tlof\n" * 10, 1078, as_published=True, gene_trios={"CHD8": 2750})
    assert 10 ** analysis.by_gene.set_index("class")["log10_p"]["lof"] == pytest.approx(8.39e-20, rel=1e-3, abs=0)


@pytest.mark.parametrize("cohort", ["asd", "id", "controls"])
def test_figure_1(published, expected, cohort):
    rows = expected("paper_figure1_gene_sets").query("cohort == @cohort")
    analysis = replace(as_published(published, f"{cohort}-2014"), set_names=tuple(rows["gene_set"].unique()))
    for row in rows.itertuples():
        ours = analysis.gene_sets.set_index(["gene_set", "class"]).loc[row.gene_set, row.kind]
        assert (ours["observed"], ours["total"], ours["genes"]) == (row.in_set, row.total, row.genes_in_table)
        assert (ours["fold"], 10 ** ours["log10_p"]) == (close(row.fold), close(row.p_binomial))


@pytest.mark.parametrize("cohort", ["asd_paperlist", "asd_packagelist", "dd31058"])
def test_genes_agree_with_denovolyzer(published, mirror, expected, cohort):
    if cohort == "asd_packagelist":
        calls = (mirror / "denovo/expected/denovolyzer_input_autismDeNovos.tsv").read_bytes()
        analysis = run(published, calls, 1078, as_published=True)
    else:
        analysis = as_published(published, "dd-2020" if cohort == "dd31058" else "asd-2014")
    theirs = expected(f"denovolyzer_{cohort}_table2014_bygene").set_index("gene")
    for kind in ("lof", "prot"):
        rated = theirs[(theirs[f"{kind}_observed"] > 0) & (theirs[f"{kind}_expected"] > 0)]
        ours = analysis.by_gene[analysis.by_gene["class"] == kind]
        ours = ours.set_index(ours["gene"].str.upper())
        assert sorted(ours.index) == sorted(rated.index)
        ours = ours.loc[rated.index]
        assert ours["observed"].tolist() == rated[f"{kind}_observed"].tolist()
        assert ours["expected"].tolist() == close(rated[f"{kind}_expected"].tolist())
        assert (10 ** ours["log10_p"]).tolist() == close(rated[f"{kind}_pValue"].tolist())


def test_the_default_finds_a_rate_for_99_percent_of_31058_trios(published):
    cases = by_default(published, "dd-2020").cases
    has_rate = cases.rows["gene"].isin(cases.model.genes.index)
    assert len(has_rate) == 45_221
    assert has_rate.mean() > 0.99


def test_a_gene_that_exac_omits_is_tested_on_an_estimated_rate(published):
    rows = by_default(published, "dd-2020").cases.rows
    assert set(rows["fate"][rows["gene"] == "FOXG1"]) & set(TESTED) == {"estimated rate"}


def test_chrx_is_corrected_for_the_cohorts_sexes(published):
    assert by_default(published, "dd-2020").cases.model.x_factor == pytest.approx(0.5665, abs=5e-5)


def test_the_calibration_is_what_the_script_fits(published, mirror):
    assert fit(published, mirror) == CALIBRATION


def test_healthy_siblings_show_no_excess_by_default(published):
    totals = by_default(published, "siblings-2018").by_class
    assert totals["fold"].between(0.9, 1.1).all()
    assert (totals["log10_p"] > np.log10(0.05)).all()


@pytest.fixture
def significant_genes(published):
    return set(by_default(published, "dd-2020").by_gene.query("significant")["gene"])


def test_no_gene_is_lost_for_want_of_a_rate(significant_genes):
    assert {"SRRM2", "H1-4"} <= significant_genes


def test_no_gene_is_found_for_its_coverage(significant_genes):
    assert not significant_genes & {"PIEZO1", "PIEZO2", "CCDC154", "EML6", "PKD1L2"}


def test_a_genes_own_synonymous_excess_is_marked(published):
    kat6b = by_default(published, "dd-2020").by_gene.query("gene == 'KAT6B'").iloc[0]
    assert kat6b["syn_observed"] == 9
    assert kat6b["syn_excess"]


def test_synonymous_p_values_are_no_smaller_than_chance_gives(published):
    analysis = by_default(published, "dd-2020")
    log10_p = analysis.by_gene.query("`class` == 'syn'")["log10_p"]
    genes = len(analysis.cases.model.genes)
    for level in (0.05, 0.01, 1e-3, 1e-4, 0.05 / genes):
        assert (log10_p < np.log10(level)).sum() <= poisson.ppf(0.95, genes * level)


def test_a_sets_fold_against_the_rates_stands_beside_its_share(published):
    analysis = replace(by_default(published, "dd-2020"), set_names=("gnomad_loeuf",), every_class=False)
    (found,) = analysis.gene_sets.to_dict("records")
    assert found["fold"] == pytest.approx(2.2, abs=0.05)
    assert found["carried_by"] == ""
    assert found["rate_fold"] == pytest.approx(found["fold"] * analysis.by_class.set_index("class")["fold"]["lof"])


@pytest.mark.parametrize(
    ("first", "second", "shared"),
    [("asd-2014", "asd-2018", True), ("asd-2014", "siblings-2014", False), ("asd-2018", "dd-2020", False)],
)
def test_cohorts_that_share_children_get_no_p_value(published, first, second, shared):
    ratios = replace(by_default(published, first), compare=(second,)).cohort_ratios
    assert ratios["log10_p"].isna().tolist() == ratios["shares_children"].tolist() == [shared] * 4


def test_probands_exceed_their_siblings(published):
    ratios = replace(by_default(published, "asd-2018"), compare=("siblings-2018",)).cohort_ratios
    syn, _, lof, _ = ratios.to_dict("records")
    assert syn["ratio_low"] < 1 < syn["ratio_high"]
    assert lof["ratio_low"] > 1.3
