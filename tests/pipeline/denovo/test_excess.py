"""Where the excess of mutations lies, in tables and in figures."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import conatlas
from conatlas.api.denovo.sections import excess as sections
from conatlas.pipeline.denovo.discovery.excess import excess_by_gene_group
from conatlas.pipeline.stats.excess import excess_interval, excess_shares

GENES = ["CHD8"] * 30 + ["OR4F5"] * 10 + ["OR2T1"]  # known, new and other


@pytest.fixture(scope="module")
def analysis(published):
    return conatlas.dnm(pd.DataFrame({"gene": GENES, "consequence": "stop_gained"}), trios=20, store=published).analysis


def test_deciles_hold_a_tenth_of_the_genes_and_every_mutation(analysis):
    table = analysis.discovery.by_loeuf
    lof = table[table["class"] == "lof"]
    assert lof["observed"].iloc[0] == 30
    assert lof["genes"].iloc[:10].between(1400, 2000).all()
    assert (lof["loeuf_to"].to_numpy()[:9] < lof["loeuf_from"].to_numpy()[1:10]).all()
    sums = table.groupby("class", sort=False)[["observed", "expected"]].sum()
    np.testing.assert_allclose(sums, analysis.by_class[["observed", "expected"]][:3])


def test_the_excess_per_child_is_that_of_the_class_total(analysis):
    total = analysis.by_class.set_index("class").loc["lof"]
    excess = analysis.discovery.excess.set_index(["gene_group", "class"])
    assert excess.loc[("all", "lof"), "per_child"] == pytest.approx((41 - total["expected"]) / 20)
    assert 20 * excess.loc[("all", "lof"), "per_child_low"] == pytest.approx(29.42 - total["expected"], abs=0.02)
    assert excess.loc[("all", "mis"), "per_child_high"] < 0


def test_the_gene_groups_share_out_the_excess(analysis):
    groups = analysis.discovery.excess.query("gene_group != 'all'")
    lof = groups[groups["class"] == "lof"]
    assert lof["observed"].tolist() == [30, 10, 1]
    assert lof["share"].sum() == pytest.approx(1)
    assert groups.query("`class` == 'mis'")["share"].isna().all()


def test_an_empty_group_has_no_estimate(analysis):
    table = excess_by_gene_group(analysis.cases, pd.Series(["CHD8"]), pd.Index([]))
    assert table.query("gene_group == 'new'")[["fold", "per_child", "per_child_high", "share"]].isna().all(axis=None)


def test_the_tables_are_of_the_users_whole_cohort_and_not_of_the_pool(analysis, published):
    other = conatlas.dnm(pd.DataFrame({"gene": ["TTN"], "consequence": "missense"}), trios=9, store=published)
    pooled = replace(analysis.discovery, burdens=[other.analysis.cases] * 2, whole_cohort=analysis.cases)
    pd.testing.assert_frame_equal(pooled.by_loeuf, analysis.discovery.by_loeuf)
    assert pooled.excess.query("gene_group == 'known' and `class` == 'lof'")["observed"].item() == 30


@pytest.mark.parametrize(("mean", "expectation", "synonymous"), [(140, 70, 25), (4000, 700, 500), (220, 220, 500)])
def test_the_interval_of_an_excess_covers_the_truth(mean, expectation, synonymous):
    random = np.random.default_rng(0)
    counts = random.poisson(synonymous, 4000)
    low, high = excess_interval(random.poisson(mean, 4000), expectation * counts / synonymous, 1 / counts)
    assert 0.94 < np.mean((low < mean - expectation) & (mean - expectation < high)) < 0.975


def test_a_shares_interval_covers_the_truth():
    random = np.random.default_rng(0)
    expected = np.array([700.0, 2500.0])
    covered = []
    for _ in range(2000):
        means = expected * random.normal(1, 0.045) + [1500, 500]
        _, low, high = excess_shares(random.poisson(means), expected, 0.045**2)
        covered.append(low[0] < 0.75 < high[0])
    assert np.mean(covered) == pytest.approx(0.95, abs=0.015)


def test_the_footnotes_name_the_sources_and_the_selection(analysis):
    (deciles,) = sections.by_loeuf(analysis)
    (groups,) = sections.by_gene_group(analysis)
    (per_child,) = sections.per_child(analysis)
    assert f"LOEUF: {analysis.release.title}" in deciles.footnote
    assert "None observed" in deciles.json
    assert "chosen for their excess" in groups.footnote
    assert "Rates: calibrated" in per_child.footnote


def test_without_disease_lists_or_loeuf_a_note_says_what_to_do(store):
    analysis = conatlas.dnm("example-simulated", store=store).analysis
    (groups,) = sections.by_gene_group(analysis)
    vars(analysis)["constraint_scores"] = analysis.constraint_scores.assign(oe_lof_upper=np.nan)
    (deciles,) = sections.by_loeuf(analysis)
    assert groups.fetch == "published"
    assert "has no LOEUF" in deciles.text
    assert set(analysis.discovery.excess["gene_group"]) == {"all"}
