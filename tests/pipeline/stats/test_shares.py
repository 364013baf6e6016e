from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from conatlas.pipeline.stats.counts import hypergeometric_upper
from conatlas.pipeline.stats.paired import paired_ratio
from conatlas.pipeline.stats.shares import share_test

LEVEL = np.log10(0.05)


@given(st.lists(st.integers(0, 300), min_size=4, max_size=4).filter(any))
def test_the_hypergeometric_tail_equals_its_sum(cells):
    a, b, c, d = cells
    naive = sum(comb(a + c, x) * comb(b + d, a + b - x) for x in range(a, a + b + 1)) / comb(sum(cells), a + b)
    assert 10 ** hypergeometric_upper(a, a + b, a + c, sum(cells))[0] == pytest.approx(naive, rel=1e-8)


def test_the_hypergeometric_tail_on_the_atlas_papers_counts_and_under_the_null():
    counts = 455, 3231, 492_177, 55_324_866
    naive = stats.hypergeom.logsf(counts[0] - 1, counts[3], counts[2], counts[1]) / np.log(10)
    assert hypergeometric_upper(*counts)[0] == pytest.approx(naive) and naive < -300
    null = np.random.default_rng(0).hypergeometric(5000, 95_000, 4000, 4000)
    assert 0.03 < (hypergeometric_upper(null, 4000, 5000, 100_000) < LEVEL).mean() < 0.06


def test_a_share_is_tested_as_a_binomial_and_holds_its_level():
    found = share_test([30], 200, [20.0])
    assert 10 ** found["log10_p"][0] == pytest.approx(2 * stats.binom.sf(29, 200, 0.1))
    assert [found["fold_low"][0], found["fold_high"][0]] == pytest.approx(
        10 * np.array(stats.binomtest(30, 200).proportion_ci())
    )
    null = np.random.default_rng(0).binomial([500, 500], [0.02, 0.3], (4000, 2)).sum(axis=1)
    assert 0.02 < (share_test(null, 1000, np.full(4000, 160))["log10_p"] < LEVEL).mean() < 0.05


def test_paired_counts_get_mcnemars_test_and_an_interval_that_covers():
    found = paired_ratio([130, 0, 4], [110, 5, 0], [100, 0, 0])
    assert 10 ** found["log10_p"][0] == pytest.approx(stats.binomtest(30, 40).pvalue)
    for end in (found["low"][0], found["high"][0]):
        assert (130 - end * 110) ** 2 == pytest.approx(stats.norm.ppf(0.975) ** 2 * end * 40)
    assert (found["low"][1], found["high"][2]) == (0, np.inf)
    for first_alone, ratio in ((0.02, 1), (0.05, 1.25)):
        both, a, b, _ = np.random.default_rng(0).multinomial(3000, [0.1, first_alone, 0.02, 0], 4000).T
        found = paired_ratio(both + a, both + b, both)
        assert ((found["low"] < ratio) & (ratio < found["high"])).mean() == pytest.approx(0.95, abs=0.012)
        assert ((found["log10_p"] < LEVEL).mean() < 0.055) == (ratio == 1)
