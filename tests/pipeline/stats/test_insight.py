import numpy as np
import pandas as pd
import pytest
from scipy import stats

from conatlas.pipeline.io.ins import read_ins
from conatlas.pipeline.stats import insight, phylogeny
from tests.made_up_population import outcomes

BETAS = (0.75, 0.21, 0.04)


@pytest.fixture(scope="module")
def patterns(mirror):
    return pd.read_csv(mirror / "scores/insight_simulated/patterns.tsv.gz", sep="\t", keep_default_na=False)


def sites_of(rows):
    columns = rows["p_major"], rows["p_minor"], rows["theta"] * insight.watterson(108), rows["lambda"], rows["count"]
    return insight.Sites(rows["site_type"].map("MLH".index).to_numpy(), *(column.to_numpy(float) for column in columns))


@pytest.mark.parametrize("name", ["coding", "promoter", "enhancer", "null", "small", "promoter_weighted"])
def test_fits_equal_the_reference_on_simulated_classes(mirror, patterns, name):
    saved = pd.read_csv(
        mirror / "scores/expected/insight_sim_fits.tsv", sep="\t", keep_default_na=False, na_values="NA"
    )
    saved = saved.set_index("cls").loc[name]
    elements = patterns[patterns["cls"] == name]
    flanks = patterns[(patterns["cls"] == "neutral_flank") & patterns["block_start"].isin(elements["block_start"])]
    found = insight.fit(sites_of(elements), insight.estimate_betas(sites_of(flanks)))
    names = {key: key for key in ("rho", "eta", "gamma", "beta1", "beta2", "beta3")}
    names |= {f"{key}_se": f"se_{key}" for key in insight.PARAMETERS}
    names |= {"adaptive_per_kb": "Dp_per_kb", "weak_per_kb": "Pw_per_kb"}
    names |= {"adaptive_per_kb_se": "se_Dp", "weak_per_kb_se": "se_Pw"}
    for ours, theirs in names.items():
        assert found[ours] == pytest.approx(saved[theirs], abs=1e-4, nan_ok=True), ours
    assert found["log_likelihood"] == pytest.approx(-saved["nll"], abs=1e-3)
    for key, freedom in zip(insight.PARAMETERS, (3, 1, 1), strict=True):
        assert found[f"{key}_lrt"] == pytest.approx(saved[f"lrt_{key}"], abs=2e-3)
        assert 10 ** found[f"{key}_log10_p"] == pytest.approx(stats.chi2.sf(found[f"{key}_lrt"], freedom), rel=1e-6)


def test_an_ins_file_gives_the_same_fit(mirror):
    found = insight.fit(*read_ins(mirror / "scores/insight_simulated/small.ins.gz"))
    assert (found["sites"], found["rho"]) == (61_750, pytest.approx(0.402192, abs=1e-5))


def test_the_likelihood_is_the_papers_table():
    sites, times = outcomes(0.4, 0.3, 0.7, 0.02, 0.05, BETAS)
    selected = np.array([1, 0.3, 0.7, 0.3 * 0.7]) @ insight.selected_terms(sites)
    assert times * (0.6 * insight.neutral_terms(sites, BETAS) + 0.4 * selected) == pytest.approx(sites.weight)
    assert sites.weight.sum() == pytest.approx(1)


def draws(count, *truth):
    sites, _ = outcomes(*truth, 0.005, 0.004, BETAS)
    samples = np.random.default_rng(3).multinomial(10**6, sites.weight, count).astype(float)
    return pd.DataFrame(insight.fit(sites._replace(weight=counts), BETAS) for counts in samples)


def test_intervals_cover_planted_values_at_their_rate():
    fits = draws(400, 0.36, 0.8, 1.3)
    planted = {"rho": 0.36, "eta": 0.8, "gamma": 1.3, "adaptive_per_kb": 0.36 * 0.8 * 4}
    for name, value in (planted | {"weak_per_kb": 0.36 * 1.3 * 5 * (1 - 0.8 * 0.004)}).items():
        assert 0.92 < ((fits[name] - value).abs() < 1.96 * fits[f"{name}_se"]).mean() < 0.98, name


@pytest.mark.parametrize(("name", "truth"), [("rho", (0, 1, 1)), ("eta", (0.5, 0, 0.6)), ("gamma", (0.5, 0.5, 0))])
def test_ratio_tests_hold_their_level(name, truth):
    assert (draws(100, *truth)[f"{name}_log10_p"] < np.log10(0.05)).mean() <= 0.06


@pytest.fixture
def tree():
    return phylogeny.neighbour_joining(np.array([[0, 3, 6, 8], [3, 0, 7, 9], [6, 7, 0, 8], [8, 9, 8, 0]]) / 100)


def test_neighbour_joining_recovers_a_tree(tree):
    assert sorted(length for *_, length in tree.branches) == pytest.approx([0.01, 0.02, 0.02, 0.03, 0.05])


def test_pruning_equals_the_sum_over_ancestors(tree):
    def step(length):
        return np.exp(-4 / 3 * length) * np.eye(4) + (1 - np.exp(-4 / 3 * length)) / 4

    naive = step(0.02)[:, 0] * (step(0.02) @ (step(0.03)[:, 2] * step(0.05)[:, 0]))
    assert phylogeny.ancestor(tree, np.array([[0, 2, 0]]))[0] == pytest.approx(naive / naive.sum())


def test_the_scale_of_two_species_is_their_jukes_cantor_distance():
    tree = phylogeny.neighbour_joining(np.array([[0, 0.1], [0.1, 0]]))
    scale, error = phylogeny.fit_scale(tree, np.array([[0, 0], [0, 1]]), np.array([9500.0, 500]))
    distance = -0.75 * np.log(1 - 0.05 / 0.75)
    distance_error = (0.05 * 0.95 / 1e4) ** 0.5 / (1 - 0.05 / 0.75)
    assert scale == pytest.approx(10 * distance, rel=1e-3)
    assert error * distance == pytest.approx(distance_error, rel=1e-3)
