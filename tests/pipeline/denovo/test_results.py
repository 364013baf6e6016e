from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from conatlas.data import queries
from conatlas.data.errors import InputError
from conatlas.pipeline.datasets import bundled
from conatlas.pipeline.denovo.cohort import trio_counts
from conatlas.pipeline.denovo.default_rates import CALIBRATION
from conatlas.pipeline.denovo.enrichment import count_test, synonymous_check
from conatlas.pipeline.denovo.gene_tests import gene_threshold
from conatlas.pipeline.denovo.methods import methods
from conatlas.pipeline.denovo.model import simulate_mutations
from conatlas.pipeline.denovo.rate_tables import read_rates, stored_rates
from conatlas.pipeline.genome.genes.sets import from_text
from tests.made_up import run, source, table

RATES = """gene syn mis lof misD
SCN2A 1e-3 2e-3 1e-4 5e-4
MLL 2e-3 4e-3 3e-4 1e-3
MECP2 1e-3 1e-3 1e-4 1e-4
"""
CALLS = [
    ["person", "gene", "class", "iq"],
    ["a", "SCN2A", "lof", 60],
    ["b", "SCN2A", "lof", 70],
    ["c", "KMT2A", "lof", 100],
    ["c", "KMT2A", "misD", 100],
    ["d", "MECP2", "missense", 110],
    ["e", "MECP2", "synonymous", 120],
]
CHILDREN = table([["person", "sex"], *zip("abcdefghij", "FFMMMMMMMF", strict=True)])
LOG_RATES = "gene;bp;syn;mis;lof\nSCN2A;6,018;-5;-4;-6\nCHD8;7.746E+03;-5;-4;NA\n"


@pytest.fixture(scope="module")
def small(store, index):
    """Analyses rows under the three genes' rates."""
    rates = read_rates(source(RATES), index)
    return lambda calls=CALLS, **options: run(store, table(calls), rates=rates, **options)


@pytest.fixture(scope="module")
def analysis(small):
    return small()


def row(frame, **where):
    for column, value in where.items():
        frame = frame[frame[column.rstrip("_")] == value]
    (only,) = frame.to_dict("records")
    return only


def test_the_lof_total_is_tested_in_the_upper_tail(analysis):
    lof = row(analysis.by_class, class_="lof")
    assert (lof["observed"], lof["expected"]) == (3, pytest.approx(0.1))
    assert 10 ** lof["log10_p"] == pytest.approx(stats.poisson.sf(2, 0.1))


def test_the_missense_total_is_tested_two_sided(analysis):
    assert 10 ** row(analysis.by_class, class_="mis")["log10_p"] == pytest.approx(2 * stats.poisson.sf(1, 1.4))


def test_a_genes_q_is_over_all_modelled_genes(analysis):
    gene = row(analysis.by_gene, gene="SCN2A", class_="lof")
    p = stats.poisson.sf(1, 0.02)
    assert 10 ** gene["log10_p"] == pytest.approx(p)
    assert 10 ** gene["log10_q"] == pytest.approx(3 * p)


def test_a_further_column_of_rates_becomes_a_class(analysis):
    assert row(analysis.by_class, class_="misD")["observed"] == 1


def test_the_gene_threshold_is_over_genes_and_classes(analysis):
    assert gene_threshold(analysis.cases) == 0.05 / (3 * 4)


def test_a_copy_for_another_test_shares_the_base_results(analysis):
    other = replace(analysis, focus="mis", compare=("example-simulated",))
    assert other.by_gene is analysis.by_gene
    assert other.cases is analysis.cases


@pytest.mark.parametrize(
    "change", [{"calibrate": True}, {"as_published": True}, {"gene_trios": {"SCN2A": 500}}, {"rates": None}]
)
def test_a_copy_under_another_model_counts_again(analysis, change):
    totals = analysis.by_class
    assert replace(analysis, **change).cases is not analysis.cases
    assert analysis.by_class is totals


def test_a_child_counts_once_in_a_genes_test(analysis):
    gene = row(analysis.by_gene, gene="KMT2A", class_="prot")
    assert (gene["observed"], 10 ** gene["log10_p"]) == (2, pytest.approx(stats.poisson.sf(0, 0.86)))


def test_sons_lower_the_expectation_on_x_alone(small):
    expected = small(males=100, females=0).cases.model.expected["syn"]
    assert expected[["MECP2", "SCN2A"]].tolist() == pytest.approx([0.2 / 4.4, 0.2])


def test_a_followed_up_gene_has_its_own_trios_and_leaves_the_totals(small):
    followed_up = small(gene_trios={"SCN2A": 500})
    assert row(followed_up.by_gene, gene="SCN2A", class_="lof")["expected"] == pytest.approx(0.1)
    assert followed_up.cases.totals.loc["lof"].tolist() == pytest.approx([1, 0.08])


def test_calibration_carries_the_noise_of_the_synonymous_count(small):
    lof = row(small(calibrate=True).by_class, class_="lof")
    assert lof["expected"] == pytest.approx(0.1 / 0.8)
    assert 10 ** lof["log10_p"] == pytest.approx(stats.binom.sf(2, 4, 0.1 / 0.9))


@pytest.mark.parametrize(
    ("count", "flagged", "says"),
    [(8000, False, "No sign"), (7500, False, "within 10%"), (4000, True, "Too few"), (12000, True, "Too many")],
)
def test_the_synonymous_check_needs_both_a_fold_and_a_p(small, count, flagged, says):
    check = synonymous_check(small([["gene", "class"], *[["SCN2A", "syn"]] * count], trios=1_000_000).cases)
    assert check.flagged == flagged
    assert says in check.message


def test_gene_sets_and_their_intersection_by_hand(analysis, index):
    gene_sets = from_text("a", "A", "scn2a, MECP2", index), from_text("b", "B", "SCN2A MLL", index)
    both = row(replace(analysis, user_sets=gene_sets, intersect=True).gene_sets, gene_set="a&b", class_="lof")
    assert (both["observed"], both["total"], both["genes_hit"]) == (2, 3, 1)
    assert both["fold"] == pytest.approx(2 / 3 / 0.2)
    assert 10 ** both["log10_p"] == pytest.approx(stats.binom.sf(1, 3, 0.2))


def sodium_channels(store, calls):
    """One GO term's LoF test: from the test of all terms, and as a chosen set."""
    term = "GO:0005248"
    analysis = replace(run(store, table(calls)), set_names=(term,), every_class=False)
    return row(analysis.go, gene_set=term), row(analysis.gene_sets, gene_set=term)


def test_a_go_term_agrees_with_the_same_term_as_a_set(store):
    among_all, as_set = sodium_channels(store, CALLS[:4])
    for column in ("observed", "genes", "genes_hit", "expected", "log10_p"):
        assert among_all[column] == pytest.approx(as_set[column])
    assert among_all["observed"] == 2


@pytest.mark.parametrize("as_published", [False, True])
def test_the_sums_of_every_go_term_agree_with_a_plain_join(store, as_published):
    rates = stored_rates(store, "exac")
    calls = simulate_mutations(rates.genes.dropna(subset="lof"), trios=3000, seed=1)
    analysis = run(store, calls.to_csv(sep="\t", index=False), trios=3000, rates=rates, as_published=as_published)
    burden = analysis.cases
    ours = replace(analysis, every_class=False).go.set_index("gene_set").sort_index()

    genes = pd.DataFrame({"observed": burden.observed["lof"], "rate_expected": burden.model.expected["lof"]})
    genes = genes.assign(genes=1, genes_hit=genes["observed"].clip(upper=1))[burden.model.genes["in_totals"]]
    members = queries.arrow_table(store.get("go", "gene_sets"), "members").to_pandas()
    members["key"] = members["symbol"].str.upper() if as_published else members["gene"]
    joined = members.merge(genes.reset_index()).groupby("gene_set")[list(genes.columns)].sum()
    joined = joined[joined["genes"].between(10, 2000)]
    assert len(joined) > 5000 and joined["observed"].max() > 10
    pd.testing.assert_frame_equal(ours[joined.columns], joined, check_dtype=False)


@pytest.mark.parametrize(
    ("genes", "carried_by"),
    [(["SCN2A", "SCN2A", "SCN2A", "SCN1A", "TTN"], "SCN2A"), (["SCN2A", "SCN8A", "SCN1A", "TTN"], "")],
)
def test_a_set_that_one_gene_carries_says_so(store, genes, carried_by):
    among_all, as_set = sodium_channels(store, [[gene, "lof"] for gene in genes])
    assert among_all["carried_by"] == as_set["carried_by"] == carried_by


def test_the_direct_comparison_counts_genes_that_have_no_rate(small):
    calls = [["gene", "class", "status"], ["SCN2A", "lof", "case"], ["CHD8", "lof", "case"], ["TTN", "lof", "control"]]
    lof = row(small(calls, control_trios=100).case_control, class_="lof")
    assert (lof["observed"], lof["other_observed"]) == (2, 1)


def test_every_coding_gene_has_a_default_rate(store, index):
    rates = stored_rates(store, "calibrated").genes
    assert set(index.genes.index[index.genes["coding"]]) <= set(rates["gene"][rates["lof"] > 0])


def test_the_rates_for_exomes_differ_by_one_factor(store):
    genomes = stored_rates(store, "calibrated").genes[["syn", "mis", "lof"]]
    exomes = stored_rates(store, "calibrated-exomes").genes[["syn", "mis", "lof"]]
    ratios = (exomes / genomes).stack().dropna().tolist()
    assert ratios == pytest.approx([CALIBRATION.exomes] * (genomes > 0).sum(axis=None))


def test_no_default_rate_is_below_exacs(store):
    exac = stored_rates(store, "exac").genes
    both = exac.merge(stored_rates(store, "calibrated").genes, on="symbol", suffixes=("_exac", ""))
    assert (both["syn"] >= both["syn_exac"]).all()


@pytest.fixture(scope="module")
def large_cohort(store):
    return run(store, "SCN2A\tlof\n", 30_000).cases


def test_class_totals_hold_their_level_when_the_calibration_errs(large_cohort):
    expected = large_cohort.totals.loc["lof", "expected"]
    variance = large_cohort.rates.variance("lof")
    random = np.random.default_rng(0)
    counts = random.poisson(expected * random.gamma(1 / variance, variance, 4000))
    allowing = count_test(large_cohort, counts, expected, variance=variance)["upper"]
    plain = count_test(large_cohort, counts, expected)["upper"]
    assert 0.03 < np.mean(allowing < np.log10(0.05)) < 0.06
    assert np.mean(plain < np.log10(0.05)) > 0.2


def test_an_uncertain_expectation_gives_a_negative_binomial_tail(large_cohort):
    expected = large_cohort.totals.loc["lof", "expected"]
    variance = large_cohort.rates.variance("lof")
    observed = round(1.05 * expected)
    (log10_p,) = count_test(large_cohort, [observed], expected, variance=variance)["upper"]
    size = round(1 / variance)
    assert 10**log10_p == pytest.approx(stats.nbinom.sf(observed - 1, size + 1, size / (size + expected)))


def test_the_retired_rate_table_leaves_an_old_store_and_names_its_successor(own_store):
    exac = own_store.get("exac", "rates")
    own_store.put("exac-depth", exac.manifest, {"rates": queries.table(exac, "rates")})
    bundled.build(own_store, lambda *_: None)
    with pytest.raises(InputError, match="Use calibrated-exomes"):
        stored_rates(own_store, "exac-depth")


def test_a_cut_asks_for_each_groups_trios(analysis):
    with pytest.raises(InputError, match="above=N"):
        _ = replace(analysis, split="IQ", cut=100).groups


def test_a_cut_gives_each_group_its_own_trios(analysis):
    ratios = replace(analysis, split="IQ", cut=100, group_trios={"below": 20, "above": 80}).group_ratios
    lof = row(ratios, class_="lof")
    assert (lof["cohort"], lof["observed"], lof["other_observed"], lof["ratio"]) == ("iq < 100", 2, 1, pytest.approx(8))


def test_carriers_are_set_against_all_other_children(small):
    test = replace(small(trios=10, children=CHILDREN), trait="sex").carriers.iloc[0]
    assert test[["value", "carriers_with", "carriers", "others_with", "others"]].tolist() == ["female", 2, 3, 1, 7]
    assert 10 ** test["log10_p"] == pytest.approx(stats.fisher_exact([[2, 1], [1, 6]]).pvalue)


def test_the_carrier_test_needs_every_child(small):
    with pytest.raises(InputError, match="lists 10 children, but there are 11"):
        _ = replace(small(trios=11, children=CHILDREN), trait="sex").carriers


def test_the_methods_give_the_default_threshold_and_the_paper(analysis):
    text = methods(analysis)
    assert "Bonferroni over 3 genes and 4 classes" in text
    assert "doi:10.1038/ng.3050" in text


def test_the_methods_follow_the_paper_when_the_analysis_does(small):
    text = methods(small(males=60, females=40, as_published=True))
    for words in ("p < 1e-06.", "rank-sum", "not corrected"):
        assert words in text


def test_a_rate_table_in_logs_with_lengths_in_any_notation(index):
    genes = read_rates(source(LOG_RATES), index).genes
    assert genes["bp"].tolist() == [6018, 7746]
    assert genes["lof"].tolist() == [pytest.approx(1e-6), 0]


def test_a_length_that_is_no_number_is_named(index):
    with pytest.raises(InputError, match="line 2: “long” under bp"):
        read_rates(source(LOG_RATES.replace("6,018", "long")), index)


def test_typed_counts():
    assert trio_counts(["CHD8=2,750; SCN2A = 15", "A B=3,C=4"], "GENE") == {"CHD8": 2750, "SCN2A": 15, "A B": 3, "C": 4}


@pytest.mark.parametrize("text", ["CHD8", "CHD8=2.750", "CHD8=27,50", "CHD8=27,50=3", "A=1;A=2", "A=0"])
def test_a_mistyped_count_is_refused(text):
    with pytest.raises(InputError):
        trio_counts([text], "GENE")


def test_no_test_rejects_null_cohorts_more_often_than_its_level(store):
    rates = queries.table(store.get("calibrated", "rates"), "rates")
    level = np.log10(0.05)
    rejections = defaultdict(list)
    for seed in range(40):
        calls = simulate_mutations(rates, 1500, seed).to_csv(index=False)
        null = replace(run(store, calls, 1500, calibrate=seed % 2 == 1), set_names=("exac_pli",))
        tables = {
            "class": null.by_class,
            "multi": null.multi_hit.table,
            "z": null.z_shift,
            "set": null.gene_sets,
            "matched": null.gene_sets.assign(log10_p=null.gene_sets["matched_log10_p"]),
        }
        for name, tests in tables.items():
            rejections[name].extend(tests["log10_p"][tests["class"] != "prot"].dropna() < level)
        rejections["gene"].append(null.by_gene["significant"].any())
        rejections["go"].append((replace(null, every_class=False).go["log10_q"] < level).any())
    for name, rejected in rejections.items():
        assert sum(rejected) <= stats.binom.ppf(0.99, len(rejected), 0.05), name
