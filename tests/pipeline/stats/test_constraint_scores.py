import numpy as np
import pytest
from scipy import stats

from conatlas.pipeline.stats.constraint import lof_classes, pli_weights, raw_z, z_divisor
from conatlas.pipeline.stats.correlation import pearson, poisson_ceiling, spearman

MEANS = np.random.default_rng(0).gamma(3, 30, 20_000)


def test_z_is_standard_under_the_null_and_constraint_does_not_widen_its_scale():
    random = np.random.default_rng(1)
    raw = raw_z(random.poisson(MEANS), MEANS)
    assert raw_z([16], [25.0])[0] == 1.8 and z_divisor(raw, mirrored=False) == pytest.approx(1, abs=0.02)
    assert (raw / z_divisor(raw, mirrored=True) > 3.09).mean() < 0.002
    selected = raw_z(random.poisson(MEANS * np.resize([1, 1, 0.6], len(MEANS))), MEANS)
    assert (
        z_divisor(selected, mirrored=True) == pytest.approx(1, abs=0.04) and z_divisor(selected, mirrored=False) > 1.5
    )


def test_pli_is_a_posterior_whose_weights_are_recovered():
    ratios, weights = np.array([1, 0.463, 0.089]), np.array([0.2, 0.5, 0.3])
    joint = weights * stats.poisson.pmf(3, 20 * ratios)
    assert lof_classes([3], [20], weights)[0] == pytest.approx(joint / joint.sum())
    random = np.random.default_rng(2)
    assert pli_weights(random.poisson(MEANS * random.choice(ratios, len(MEANS), p=weights)), MEANS) == pytest.approx(
        weights, abs=0.01
    )
    assert pli_weights(random.poisson(MEANS), MEANS)[2] < 0.001


def test_correlations_equal_scipys_and_their_intervals_cover():
    random = np.random.default_rng(3)
    x, y = random.integers(9, size=(2, 50))
    assert pearson(x, y)[:3] == pytest.approx((stats.pearsonr(x, y)[0], *stats.pearsonr(x, y).confidence_interval()))
    assert spearman(x, y).r == pytest.approx(stats.spearmanr(x, y)[0]) and np.isnan(spearman(x, 0 * y).r)
    null = [spearman(*random.normal(size=(2, 60))) for _ in range(1000)]
    assert np.mean([own.low < 0 < own.high for own in null]) == pytest.approx(0.95, abs=0.02)
    assert poisson_ceiling(MEANS / 20) == pytest.approx(pearson(MEANS, random.poisson(MEANS / 20)).r, abs=0.005)
