"""The paper's tables and denovolyzeR's saved output."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.stats import poisson

from benchmarks.calibration import fit
from conatlas.pipeline.denovo.analysis import Settings
from conatlas.pipeline.denovo.answers import Answers, Questions
from conatlas.pipeline.denovo.calibration import CALIBRATION
from conatlas.pipeline.denovo.fates import TESTED
from conatlas.pipeline.denovo.results import Results
from conatlas.pipeline.denovo.stored import load_cohort
from conatlas.pipeline.denovo.study import Study
from tests.made_up import run

AS_PUBLISHED = Settings(as_published=True)


@cache
def stored(store, name, as_published=True):
    return Results(store, Study(load_cohort(store.get(name, "cohort"))), Settings(as_published))


@pytest.fixture
def expected(mirror):
    return lambda name: pd.read_csv(mirror / f"denovo/expected/{name}.tsv", sep="\t").rename(columns={"class": "kind"})


def close(value):
    return pytest.approx(value, rel=1e-6, abs=0)


def test_tables_1a_and_3a(published, expected):
    for row in expected("paper_tables_1a_3a_by_class").itertuples():
        ours = stored(published, f"{row.cohort}-2014").by_class.set_index("class").loc[row.kind]
        assert (ours["observed"], ours["expected"]) == (row.observed, close(row.expected))
        assert 10 ** ours["log10_p"] == close(row.p_upper if row.kind == "lof" else row.p_two_sided)


def test_tables_1b_and_3b(published, expected):
    for row in expected("paper_tables_1b_3b_multihit").itertuples():
        ours = stored(published, f"{row.cohort}-2014").multi_hit.table.set_index("class").loc[row.kind]
        assert (ours["observed"], ours["draws"]) == (row.observed_genes, row.draws_expected)
        assert ours["expected"] == close(row.mean_expected)
        p = 10 ** ours["log10_p"]
        # The reference is from 20,000 draws.
        assert abs(p - row.p_expected) <= 3 * np.sqrt(p * (1 - p) / 20_000) + 1 / 20_000


def test_tables_2_and_4(published, expected):
    for row in expected("paper_tables_2_4_by_gene").query("cohort != 'asd_plus_targeted'").itertuples():
        ours = stored(published, f"{row.cohort}-2014").by_gene.set_index(["gene", "class"]).loc[row.gene, row.kind]
        assert (ours["observed"], ours["expected"], 10 ** ours["log10_p"]) == (
            row.observed,
            close(row.expected),
            close(row.p),
        )


def test_the_targeted_follow_up_of_chd8(published):
    results = run(published, "CHD8\tlof\n" * 10, 1078, settings=Settings(True, gene_trios={"CHD8": 2750}))
    assert 10 ** results.by_gene.set_index("class")["log10_p"]["lof"] == pytest.approx(8.39e-20, rel=1e-3, abs=0)


@pytest.mark.parametrize("cohort", ["asd", "id", "controls"])
def test_figure_1(published, expected, cohort):
    rows = expected("paper_figure1_gene_sets").query("cohort == @cohort")
    answers = Answers(stored(published, f"{cohort}-2014"), Questions(sets=tuple(rows["gene_set"].unique())))
    for row in rows.itertuples():
        ours = answers.gene_sets.set_index(["gene_set", "class"]).loc[row.gene_set, row.kind]
        assert (ours["observed"], ours["total"], ours["genes"]) == (row.in_set, row.total, row.genes_in_table)
        assert (ours["fold"], 10 ** ours["log10_p"]) == (close(row.fold), close(row.p_binomial))


@pytest.mark.parametrize("cohort", ["asd_paperlist", "asd_packagelist", "dd31058"])
def test_genes_agree_with_denovolyzer(published, mirror, expected, cohort):
    if cohort == "asd_packagelist":
        calls = (mirror / "denovo/expected/denovolyzer_input_autismDeNovos.tsv").read_bytes()
        results = run(published, calls, 1078, settings=AS_PUBLISHED)
    else:
        results = stored(published, "dd-2020" if cohort == "dd31058" else "asd-2014")
    theirs = expected(f"denovolyzer_{cohort}_table2014_bygene").set_index("gene")
    for kind in ("lof", "prot"):
        rated = theirs[(theirs[f"{kind}_observed"] > 0) & (theirs[f"{kind}_expected"] > 0)]
        ours = results.by_gene[results.by_gene["class"] == kind]
        ours = ours.set_index(ours["gene"].str.upper())
        assert sorted(ours.index) == sorted(rated.index)
        ours = ours.loc[rated.index]
        assert ours["observed"].tolist() == rated[f"{kind}_observed"].tolist()
        assert ours["expected"].tolist() == close(rated[f"{kind}_expected"].tolist())
        assert (10 ** ours["log10_p"]).tolist() == close(rated[f"{kind}_pValue"].tolist())


def test_the_default_finds_a_rate_for_99_percent_of_31058_trios(published):
    analysis = stored(published, "dd-2020", False).cases
    rated = analysis.rows["gene"].isin(analysis.model.genes.index)
    assert len(rated) == 45_221 and rated.mean() > 0.99
    assert set(analysis.rows["fate"][analysis.rows["gene"] == "FOXG1"]) & set(TESTED) == {"estimated rate"}
    assert analysis.model.x_factor == pytest.approx(0.5665, abs=5e-5)


def test_the_calibration_is_what_the_script_fits(published, mirror):
    assert fit(published, mirror) == CALIBRATION


def test_healthy_siblings_show_no_excess_by_default(published):
    totals = stored(published, "siblings-2018", False).by_class
    assert totals["fold"].between(0.9, 1.1).all() and (totals["log10_p"] > np.log10(0.05)).all()


def test_no_gene_is_found_for_its_coverage_and_none_is_lost_for_want_of_a_rate(published):
    genes = stored(published, "dd-2020", False).by_gene
    significant = set(genes["gene"][genes["significant"]])
    assert {"SRRM2", "H1-4"} <= significant
    assert not significant & {"PIEZO1", "PIEZO2", "CCDC154", "EML6", "PKD1L2"}
    assert genes.query("gene == 'KAT6B'")[["syn_observed", "syn_excess"]].iloc[0].tolist() == [9, True]


def test_synonymous_p_values_are_no_smaller_than_chance_gives(published):
    results = stored(published, "dd-2020", False)
    log10_p, genes = results.by_gene.query("`class` == 'syn'")["log10_p"], len(results.cases.model.genes)
    for level in (0.05, 0.01, 1e-3, 1e-4, 0.05 / genes):
        assert (log10_p < np.log10(level)).sum() <= poisson.ppf(0.95, genes * level)


def test_a_sets_fold_against_the_rates_stands_beside_its_share(published):
    answers = Answers(stored(published, "dd-2020", False), Questions(sets=("gnomad_loeuf",), every_class=False))
    (found,) = answers.gene_sets.to_dict("records")
    assert found["fold"] == pytest.approx(2.2, abs=0.05) and found["carried_by"] == ""
    assert found["rate_fold"] == pytest.approx(found["fold"] * answers.results.by_class["fold"][2])


@pytest.mark.parametrize(
    ("first", "second", "shared"),
    [("asd-2014", "asd-2018", True), ("asd-2014", "siblings-2014", False), ("asd-2018", "dd-2020", False)],
)
def test_cohorts_that_share_children_get_no_p_value(published, first, second, shared):
    ratios = Answers(stored(published, first, False), Questions(compare=(second,))).cohort_ratios
    assert ratios["log10_p"].isna().tolist() == ratios["shares_children"].tolist() == [shared] * 4


def test_probands_exceed_their_siblings(published):
    ratios = Answers(stored(published, "asd-2018", False), Questions(compare=("siblings-2018",))).cohort_ratios
    syn, _, lof, _ = ratios.to_dict("records")
    assert syn["ratio_low"] < 1 < syn["ratio_high"] and lof["ratio_low"] > 1.3
