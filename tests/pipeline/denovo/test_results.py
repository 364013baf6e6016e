import numpy as np
import pytest
from scipy import stats

from conatlas.data import queries
from conatlas.data.errors import InputError
from conatlas.pipeline.datasets import bundled
from conatlas.pipeline.denovo.analysis import Settings
from conatlas.pipeline.denovo.answers import Answers, Questions
from conatlas.pipeline.denovo.calibration import CALIBRATION
from conatlas.pipeline.denovo.enrichment import count_test, gene_threshold, synonymous_check
from conatlas.pipeline.denovo.methods import methods
from conatlas.pipeline.denovo.rate_tables import read_rates, stored_rates
from conatlas.pipeline.denovo.simulate import simulate_mutations
from conatlas.pipeline.denovo.typed import trio_counts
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


@pytest.fixture
def small(store, index):
    return lambda calls=CALLS, **options: run(store, table(calls), rates=read_rates(source(RATES), index), **options)


def row(frame, **where):
    for column, value in where.items():
        frame = frame[frame[column.rstrip("_")] == value]
    (only,) = frame.to_dict("records")
    return only


def test_totals_and_genes_by_hand(small):
    results = small()
    lof, mis = (row(results.by_class, class_=name) for name in ("lof", "mis"))
    assert (lof["observed"], lof["expected"]) == (3, pytest.approx(0.1))
    assert 10 ** lof["log10_p"] == pytest.approx(stats.poisson.sf(2, 0.1))
    assert 10 ** mis["log10_p"] == pytest.approx(2 * stats.poisson.sf(1, 1.4))
    gene = row(results.by_gene, gene="SCN2A", class_="lof")
    assert [10 ** gene["log10_p"], 10 ** gene["log10_q"]] == pytest.approx(stats.poisson.sf(1, 0.02) * np.array([1, 3]))
    assert row(results.by_class, class_="misD")["observed"] == 1
    assert gene_threshold(results.cases) == 0.05 / (3 * 4)


def test_a_child_counts_once_in_a_genes_test(small):
    gene = row(small().by_gene, gene="KMT2A", class_="prot")
    assert (gene["observed"], 10 ** gene["log10_p"]) == (2, pytest.approx(stats.poisson.sf(0, 0.86)))


def test_sons_lower_the_expectation_on_x_alone(small):
    expected = small(males=100, females=0).cases.model.expected["syn"]
    assert expected[["MECP2", "SCN2A"]].tolist() == pytest.approx([0.2 / 4.4, 0.2])


def test_a_followed_up_gene_has_its_own_trios_and_leaves_the_totals(small):
    results = small(settings=Settings(gene_trios={"SCN2A": 500}))
    assert row(results.by_gene, gene="SCN2A", class_="lof")["expected"] == pytest.approx(0.1)
    assert results.cases.totals.loc["lof"].tolist() == pytest.approx([1, 0.08])


def test_calibration_carries_the_noise_of_the_synonymous_count(small):
    lof = row(small(settings=Settings(calibrate=True)).by_class, class_="lof")
    assert lof["expected"] == pytest.approx(0.1 / 0.8)
    assert 10 ** lof["log10_p"] == pytest.approx(stats.binom.sf(2, 4, 0.1 / 0.9))


@pytest.mark.parametrize(
    ("count", "flagged", "says"),
    [(8000, False, "No sign"), (7500, False, "within 10%"), (4000, True, "Too few"), (12000, True, "Too many")],
)
def test_the_synonymous_check_needs_both_a_fold_and_a_p(small, count, flagged, says):
    check = synonymous_check(small([["gene", "class"], *[["SCN2A", "syn"]] * count], trios=1_000_000).cases)
    assert check.flagged == flagged and says in check.message


def test_gene_sets_and_their_intersection_by_hand(small, index):
    own = from_text("a", "A", "scn2a, MECP2", index), from_text("b", "B", "SCN2A MLL", index)
    found = row(Answers(small(), Questions(own_sets=own, intersect=True)).gene_sets, gene_set="a&b", class_="lof")
    assert (found["observed"], found["total"], found["genes_hit"]) == (2, 3, 1)
    assert [found["fold"], 10 ** found["log10_p"]] == pytest.approx([2 / 3 / 0.2, stats.binom.sf(1, 3, 0.2)])


def test_go_by_query_agrees_with_the_same_term_as_a_set(store):
    answers = Answers(run(store, table(CALLS[:4])), Questions(sets=("GO:0005248",), every_class=False))
    by_query, as_set = (row(frame, gene_set="GO:0005248") for frame in (answers.go, answers.gene_sets))
    for column in ("observed", "genes", "genes_hit", "expected", "log10_p"):
        assert by_query[column] == pytest.approx(as_set[column])
    assert by_query["observed"] == 2


def test_a_set_that_one_gene_carries_says_so(store):
    def carrier(genes):
        answers = Answers(
            run(store, table([gene, "lof"] for gene in genes)), Questions(sets=("GO:0005248",), every_class=False)
        )
        return [row(frame, gene_set="GO:0005248")["carried_by"] for frame in (answers.gene_sets, answers.go)]

    assert carrier(["SCN2A", "SCN2A", "SCN2A", "SCN1A", "TTN"]) == ["SCN2A", "SCN2A"]
    assert carrier(["SCN2A", "SCN8A", "SCN1A", "TTN"]) == ["", ""]


def test_the_direct_comparison_counts_genes_that_have_no_rate(small):
    calls = [["gene", "class", "status"], ["SCN2A", "lof", "case"], ["CHD8", "lof", "case"], ["TTN", "lof", "control"]]
    lof = row(small(calls, control_trios=100).case_control, class_="lof")
    assert (lof["observed"], lof["other_observed"]) == (2, 1)


def test_every_coding_gene_has_a_default_rate_and_exomes_one_factor(store, index):
    genomes, exomes, exac = (stored_rates(store, name).genes for name in ("calibrated", "calibrated-exomes", "exac"))
    assert set(index.genes.index[index.genes["coding"]]) <= set(genomes["gene"][genomes["lof"] > 0])
    classes = ["syn", "mis", "lof"]
    assert (exomes[classes] / genomes[classes]).stack().dropna().tolist() == pytest.approx(
        [CALIBRATION.exomes] * (genomes[classes] > 0).sum(axis=None)
    )
    both = exac.merge(genomes, on="symbol", suffixes=("_exac", ""))
    assert (both["syn"] >= both["syn_exac"]).all()


def test_class_totals_hold_their_level_when_the_calibration_errs(store):
    cases = run(store, "SCN2A\tlof\n", 30_000).cases
    expected, variance = cases.totals.loc["lof", "expected"], cases.rates.variance("lof")
    draw = np.random.default_rng(0)
    counts = draw.poisson(expected * draw.gamma(1 / variance, variance, 4000))
    allowing, plain = (count_test(cases, counts, expected, variance=own)["upper"] for own in (variance, 0))
    assert 0.03 < np.mean(allowing < np.log10(0.05)) < 0.06 and np.mean(plain < np.log10(0.05)) > 0.2
    worth = round(1 / variance)
    assert 10 ** allowing[0] == pytest.approx(stats.nbinom.sf(counts[0] - 1, worth + 1, worth / (worth + expected)))


def test_the_retired_rate_table_leaves_an_old_store_and_names_its_successor(own_store):
    exac = own_store.get("exac", "rates")
    own_store.put("exac-depth", exac.manifest, {"rates": queries.table(exac, "rates")})
    bundled.build(own_store, lambda *_: None)
    with pytest.raises(InputError, match="Use calibrated-exomes"):
        stored_rates(own_store, "exac-depth")


def test_a_cut_gives_each_group_its_own_trios(small):
    with pytest.raises(InputError, match="above=N"):
        _ = Answers(small(), Questions(split="IQ", cut=100)).groups
    ratios = Answers(small(), Questions(split="IQ", cut=100, group_trios={"below": 20, "above": 80})).group_ratios
    lof = row(ratios, class_="lof")
    assert (lof["cohort"], lof["observed"], lof["other_observed"], lof["ratio"]) == ("iq < 100", 2, 1, pytest.approx(8))


def test_carriers_are_set_against_all_other_children(small):
    children = table([["person", "sex"], *zip("abcdefghij", "FFMMMMMMMF", strict=True)])
    test = Answers(small(trios=10, children=children), Questions(trait="sex")).carriers.iloc[0]
    assert test[["value", "carriers_with", "carriers", "others_with", "others"]].tolist() == ["female", 2, 3, 1, 7]
    assert 10 ** test["log10_p"] == pytest.approx(stats.fisher_exact([[2, 1], [1, 6]]).pvalue)
    with pytest.raises(InputError, match="lists 10 children, but there are 11"):
        _ = Answers(small(trios=11, children=children), Questions(trait="sex")).carriers


def test_the_methods_follow_the_settings(small):
    plain, other = methods(Answers(small())), methods(Answers(small(males=60, females=40, settings=Settings(True))))
    assert "Bonferroni over 3 genes and 4 classes" in plain and "doi:10.1038/ng.3050" in plain
    assert "p < 1e-06." in other and "rank-sum" in other and "not corrected" in other


def test_a_rate_table_in_logs_with_lengths_in_any_notation(index):
    text = "gene;bp;syn;mis;lof\nSCN2A;6,018;-5;-4;-6\nCHD8;7.746E+03;-5;-4;NA\n"
    genes = read_rates(source(text), index).genes
    assert (genes["bp"].tolist(), genes["lof"].tolist()) == ([6018, 7746], [pytest.approx(1e-6), 0])
    with pytest.raises(InputError, match="line 2: “long” under bp"):
        read_rates(source(text.replace("6,018", "long")), index)


def test_typed_counts():
    assert trio_counts(["CHD8=2,750; SCN2A = 15", "A B=3,C=4"], "GENE") == {"CHD8": 2750, "SCN2A": 15, "A B": 3, "C": 4}
    for text in ("CHD8", "CHD8=2.750", "CHD8=27,50", "A=1;A=2", "A=0"):
        with pytest.raises(InputError):
            trio_counts([text], "GENE")


def test_no_test_rejects_null_cohorts_more_often_than_its_level(store):
    rates = queries.table(store.get("calibrated", "rates"), "rates")
    p, any_gene, any_term = {}, [], []
    for seed in range(60):
        calls = simulate_mutations(rates, 1500, seed).to_csv(index=False)
        results = run(store, calls, 1500, settings=Settings(calibrate=bool(seed % 2)))
        answers = Answers(results, Questions(sets=("exac_pli",)))
        tables = {"class": results.by_class, "multi": results.multi_hit.table, "z": answers.z_shift}
        tables |= {
            "set": answers.gene_sets,
            "matched": answers.gene_sets.assign(log10_p=lambda t: t["matched_log10_p"]),
        }
        for name, frame in tables.items():
            p.setdefault(name, []).extend(frame["log10_p"][frame["class"] != "prot"].dropna())
        any_gene.append(results.by_gene["significant"].any())
        any_term.append((Answers(results, Questions(every_class=False)).go["log10_q"] < np.log10(0.05)).any())
    rejections = {name: np.array(values) < np.log10(0.05) for name, values in p.items()}
    for name, rejected in (rejections | {"gene": any_gene, "go": any_term}).items():
        assert sum(rejected) <= stats.binom.ppf(0.99, len(rejected), 0.05), name
