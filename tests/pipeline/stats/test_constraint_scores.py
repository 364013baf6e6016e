import numpy as np
import pytest
from scipy import stats

from conatlas.pipeline.stats.constraint import lof_classes, pli_weights, raw_z, z_divisor
from conatlas.pipeline.stats.correlation import pearson, poisson_ceiling, spearman

MEANS = np.random.default_rng(0).gamma(3, 30, 20_000)
CLASS_OBS_EXP = np.array([1, 0.463, 0.089])
CLASS_WEIGHTS = np.array([0.2, 0.5, 0.3])
TIED_PAIRS = np.random.default_rng(3).integers(9, size=(2, 50))


def test_a_deficit_has_a_positive_z():
    assert raw_z([16], [25.0]).tolist() == [1.8]


def test_z_is_standard_under_the_null():
    raw = raw_z(np.random.default_rng(1).poisson(MEANS), MEANS)
    assert z_divisor(raw, mirrored=False) == pytest.approx(1, abs=0.02)
    assert (raw / z_divisor(raw, mirrored=True) > 3.09).mean() < 0.002


def test_constraint_widens_the_scale_of_z_unless_it_is_mirrored():
    obs_exp = np.resize([1, 1, 0.6], len(MEANS))
    raw = raw_z(np.random.default_rng(1).poisson(MEANS * obs_exp), MEANS)
    assert z_divisor(raw, mirrored=True) == pytest.approx(1, abs=0.04)
    assert z_divisor(raw, mirrored=False) > 1.5


def test_pli_is_a_posterior():
    joint = CLASS_WEIGHTS * stats.poisson.pmf(3, 20 * CLASS_OBS_EXP)
    (posterior,) = lof_classes([3], [20], CLASS_WEIGHTS)
    assert posterior == pytest.approx(joint / joint.sum())


def test_the_weights_of_pli_are_recovered():
    random = np.random.default_rng(2)
    obs_exp = random.choice(CLASS_OBS_EXP, len(MEANS), p=CLASS_WEIGHTS)
    assert pli_weights(random.poisson(MEANS * obs_exp), MEANS) == pytest.approx(CLASS_WEIGHTS, abs=0.01)


def test_no_gene_is_haploinsufficient_under_the_null():
    *_, haploinsufficient = pli_weights(np.random.default_rng(2).poisson(MEANS), MEANS)
    assert haploinsufficient < 0.001


def test_pearsons_r_and_its_interval_equal_scipys():
    ours = pearson(*TIED_PAIRS)
    theirs = stats.pearsonr(*TIED_PAIRS)
    assert (ours.r, ours.low, ours.high) == pytest.approx((theirs.statistic, *theirs.confidence_interval()))


def test_spearmans_r_equals_scipys():
    assert spearman(*TIED_PAIRS).r == pytest.approx(stats.spearmanr(*TIED_PAIRS).statistic)


def test_a_constant_has_no_correlation():
    assert np.isnan(spearman(np.arange(50), np.zeros(50)).r)


def test_spearmans_interval_covers():
    random = np.random.default_rng(3)
    nulls = [spearman(*random.normal(size=(2, 60))) for _ in range(1000)]
    assert np.mean([null.low < 0 < null.high for null in nulls]) == pytest.approx(0.95, abs=0.02)


def test_poisson_counts_reach_the_ceiling():
    counts = np.random.default_rng(3).poisson(MEANS / 20)
    assert poisson_ceiling(MEANS / 20) == pytest.approx(pearson(MEANS, counts).r, abs=0.005)
