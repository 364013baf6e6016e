from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from conatlas.pipeline.stats.counts import fraction_test, hypergeometric_upper
from conatlas.pipeline.stats.paired import paired_ratio

LEVEL = np.log10(0.05)


@given(st.lists(st.integers(0, 300), min_size=4, max_size=4).filter(any))
def test_the_hypergeometric_tail_equals_its_sum(cells):
    a, b, c, d = cells
    naive = sum(comb(a + c, x) * comb(b + d, a + b - x) for x in range(a, a + b + 1)) / comb(sum(cells), a + b)
    assert 10 ** hypergeometric_upper(a, a + b, a + c, sum(cells))[0] == pytest.approx(naive, rel=1e-8)


def test_the_hypergeometric_tail_on_the_atlas_papers_counts():
    naive = stats.hypergeom.logsf(455 - 1, M=55_324_866, n=492_177, N=3231) / np.log(10)
    assert naive < -300
    assert hypergeometric_upper(455, drawn=3231, marked=492_177, total=55_324_866)[0] == pytest.approx(naive)


def test_the_hypergeometric_test_holds_its_level():
    null = np.random.default_rng(0).hypergeometric(5000, 95_000, 4000, 4000)
    assert 0.03 < (hypergeometric_upper(null, 4000, 5000, 100_000) < LEVEL).mean() < 0.06


def test_a_fraction_is_tested_as_a_binomial():
    found = fraction_test([30], 200, [20.0])
    assert 10 ** found["log10_p"][0] == pytest.approx(2 * stats.binom.sf(29, 200, 0.1))
    assert [found["fold_low"][0], found["fold_high"][0]] == pytest.approx(
        10 * np.array(stats.binomtest(30, 200).proportion_ci())
    )


def test_the_test_of_a_fraction_holds_its_level_where_chances_differ():
    null = np.random.default_rng(0).binomial([500, 500], [0.02, 0.3], (4000, 2)).sum(axis=1)
    assert 0.02 < (fraction_test(null, 1000, np.full(4000, 160))["log10_p"] < LEVEL).mean() < 0.05


def test_paired_counts_get_mcnemars_test():
    (log10_p,) = paired_ratio([130], [110], both=[100])["log10_p"]
    assert 10**log10_p == pytest.approx(stats.binomtest(30, 40).pvalue)


@pytest.mark.parametrize("end", ["low", "high"])
def test_each_end_of_a_paired_interval_solves_fiellers_equation(end):
    (ratio,) = paired_ratio([130], [110], both=[100])[end]
    assert (130 - ratio * 110) ** 2 == pytest.approx(stats.norm.ppf(0.975) ** 2 * ratio * 40)


def test_a_paired_count_of_zero_leaves_the_interval_open():
    assert paired_ratio([0], [5], both=[0])["low"].tolist() == [0]
    assert paired_ratio([4], [0], both=[0])["high"].tolist() == [np.inf]


@pytest.mark.parametrize(("chance_of_first_alone", "ratio"), [(0.02, 1), (0.05, 1.25)])
def test_the_paired_interval_covers_and_only_a_real_difference_is_found(chance_of_first_alone, ratio):
    chances = [0.1, chance_of_first_alone, 0.02, 0]
    both, first_alone, second_alone, _ = np.random.default_rng(0).multinomial(3000, chances, 4000).T
    found = paired_ratio(both + first_alone, both + second_alone, both)
    assert ((found["low"] < ratio) & (ratio < found["high"])).mean() == pytest.approx(0.95, abs=0.012)
    assert ((found["log10_p"] < LEVEL).mean() < 0.055) == (ratio == 1)
