"""De novo mutations by state, on the bundled human excerpt."""

import numpy as np
import pandas as pd
import pytest

from conatlas.data.alleles import AlleleReader
from conatlas.data.errors import InputError
from conatlas.data.sources import BUNDLED
from conatlas.pipeline.conshmm.alleles.simulate import simulate_sites
from conatlas.pipeline.conshmm.alleles.tables import model_for
from conatlas.pipeline.denovo.answers import Answers, Questions
from conatlas.pipeline.denovo.by_state import background, state_tests
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.methods import methods
from tests import made_up

GENOMES = {"sequencing": "genomes", "assembly": "GRCh38"}


@pytest.fixture(scope="module")
def table(store):
    return store.get("hg38-8way-alleles", "alleles")


@pytest.fixture(scope="module")
def bases(table):
    return AlleleReader(table).between("chr16", 0, 10**6)


def upload(sites, **columns):
    return sites.assign(start=sites["start"] + 1, **columns).rename(columns={"start": "pos"}).to_csv(index=False)


def by_state(store, text, bed=None, **design):
    results = made_up.run(store, text, 10_000, **GENOMES | design)
    return Answers(results, Questions(callable=bed and made_up.source(bed, "callable.bed"))).states


def test_the_weighted_test_holds_its_level_where_the_plain_one_does_not(store, table, bases):
    among, groups, p = background(table, None), model_for(store, table).states["group"], []
    blank = dict.fromkeys(["person", "variant", "symbol", "transcript", "consequence", "skip"], "")
    sites = simulate_sites(bases, 60 * 3000, 0).sample(frac=1, random_state=0, ignore_index=True).assign(**blank)
    for _, own in sites.assign(line=sites.index + 1).groupby(sites.index // 3000):
        tests = state_tests(Cohort("simulated", own, 1, sequencing="genomes"), None, among, groups)
        p.append(tests.tables["by_state"])
    table = pd.concat(p)
    weighted, plain = ((table[name] < np.log10(0.05)).mean() for name in ("log10_p", "plain_log10_p"))
    assert 0.02 < weighted < 0.06 and plain > 0.15
    assert ((table["fold_low"] <= 1) & (table["fold_high"] >= 1)).mean() > 0.94


def test_the_expectation_in_callable_regions_equals_a_sum_over_bases(store, bases):
    mu = pd.read_csv(BUNDLED / "trinucleotide_rates.txt", sep=" ").set_index(["from", "to"])["mu_snp"].to_dict()
    letters, sums = "".join("ACGTN"[n] for n in bases.ref), np.zeros((26, 2))
    for at in np.flatnonzero((bases.start >= 199_000) & (bases.start < 203_000)):
        old = letters[at - 1 : at + 2]
        for new in {old[0] + letter + old[2] for letter in "ACGT"} - {old}:
            flipped = tuple(text[::-1].translate(str.maketrans("ACGT", "TGCA")) for text in (old, new))
            sums[bases.states[4, at]] += mu[old, new] + mu[flipped], 1
    sites = simulate_sites(bases, 2000, 1)
    tests = by_state(store, upload(sites), "16 199000 201000\n16 200500 203000\n", sequencing="exomes")
    assert tests.tested == sites["start"].between(199_000, 202_999).sum() and tests.bases == 4000
    found = tests.tables["by_state"].set_index("state")[["expected", "plain_expected"]]
    assert found.to_numpy() == pytest.approx(tests.tested * (sums / sums.sum(axis=0))[found.index])
    for own in tests.tables.values():
        assert own[["observed", "expected"]].sum().tolist() == pytest.approx([tests.tested] * 2)


def test_every_row_has_a_fate(store, bases):
    def row(child, at, alt=None):
        ref = "ACGT"[bases.ref[at]]
        return [child, 16, bases.start[at] + 1, ref, alt or "ACGT"[(bases.ref[at] + 1) % 4]]

    rows = [row("a", 100), row("a", 100), row("a", 110), row("b", 110), row("c", 0), row("d", 300, "AAAA")]
    rows += [
        ["e", 1, 5, "A", "C"],
        ["f", 16, "", "A", "C"],
        [*row("g", 400)[:3], "ACGT"[(bases.ref[400] + 1) % 4], "ACGT"[bases.ref[400]]],
    ]
    tests = by_state(store, made_up.table([["child", "chrom", "pos", "ref", "alt"], *rows]))
    fates = [
        "tested",
        "merged",
        "clustered",
        "tested",
        "no context",
        "indel",
        "uncovered",
        "no_position",
        "ref_mismatch",
    ]
    assert tests.rows["fate"].tolist() == fates and tests.rows["line"].tolist() == list(range(2, 11))


def test_controls_are_compared_directly(store, bases):
    sites = simulate_sites(bases, 900, 2)
    tests = by_state(store, upload(sites, status=["case", "case", "control"] * 300), control_trios=500)
    table = tests.tables["by_state_group"]
    assert (tests.tested, tests.controls_tested) == (600, 300)
    assert table["controls_ratio"].tolist() == pytest.approx(table["observed"] / table["controls_observed"] / 2)


@pytest.mark.parametrize(
    ("shift", "columns", "design", "cause"),
    [
        (0, {}, {"sequencing": "exomes"}, "Exomes cannot be tested against the whole genome"),
        (0, {}, {"sequencing": None}, "exomes or genomes"),
        (0, {"gene": "AXIN1", "consequence": "missense"}, {}, "100% of these mutations are coding"),
        (0, {}, {"assembly": None}, "Give the assembly"),
        (0, {}, {"assembly": "GRCh37"}, "no allele table of GRCh37"),
        (1, {}, {}, "probably of another assembly"),
        (10**6, {}, {}, "covers chr16:186,964-397,118"),
    ],
)
def test_a_test_that_would_mislead_is_refused(store, bases, shift, columns, design, cause):
    sites = simulate_sites(bases, 50, 3)
    with pytest.raises(InputError, match=cause):
        by_state(store, upload(sites.assign(start=sites["start"] + shift), **columns), **design)


def test_the_methods_name_the_allele_table_and_the_callable_regions(store, table, bases):
    results = made_up.run(store, upload(simulate_sites(bases, 200, 1)), 10_000, **GENOMES)
    bed = made_up.source("chr16\t190000\t390000\n", "callable.bed")
    plain = methods(Answers(results, Questions(alleles=table.name)))
    assert table.title in plain and "callable.bed" not in plain
    assert "callable.bed" in methods(Answers(results, Questions(callable=bed)))
