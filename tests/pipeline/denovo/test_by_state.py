"""De novo mutations by state, on the bundled human excerpt."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from conatlas.data.alleles import AlleleReader
from conatlas.data.errors import InputError
from conatlas.data.sources import BUNDLED
from conatlas.pipeline.conshmm.alleles.simulate import simulate_sites
from conatlas.pipeline.conshmm.alleles.tables import model_for
from conatlas.pipeline.denovo.by_state import state_tests
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.methods import methods
from conatlas.pipeline.denovo.state_basis import Basis
from conatlas.pipeline.denovo.state_rates import state_rates
from tests import made_up

GENOMES = {"sequencing": "genomes", "assembly": "GRCh38"}


@pytest.fixture(scope="module")
def allele_table(store):
    return store.get("hg38-8way-alleles", "alleles")


@pytest.fixture(scope="module")
def bases(allele_table):
    return AlleleReader(allele_table).between("chr16", 0, 10**6)


def upload(sites, **columns):
    return sites.assign(start=sites["start"] + 1, **columns).rename(columns={"start": "pos"}).to_csv(index=False)


def by_state(store, text, bed=None, **options):
    analysis = made_up.run(store, text, 10_000, **GENOMES | options)
    regions = made_up.source(bed, "callable.bed") if bed else None
    return replace(analysis, callable_regions=regions).states


@pytest.fixture(scope="module")
def null_tests(store, allele_table, bases):
    """The tests by state of 60 cohorts that were simulated from the mutation rates."""
    basis = Basis(allele_table, model_for(store, allele_table))
    blank = dict.fromkeys(["person", "variant", "symbol", "transcript", "consequence", "skip"], "")
    sites = simulate_sites(bases, 60 * 3000, 0).sample(frac=1, random_state=0, ignore_index=True).assign(**blank)
    tables = []
    for _, entries in sites.assign(line=sites.index + 1).groupby(sites.index // 3000):
        cohort = Cohort("simulated", entries, trios=1, sequencing="genomes")
        tables.append(state_tests(cohort, None, basis, partial(state_rates, store)).by_state)
    return pd.concat(tables)


def test_the_weighted_test_holds_its_level_where_the_plain_one_does_not(null_tests):
    assert 0.02 < (null_tests["log10_p"] < np.log10(0.05)).mean() < 0.06
    assert (null_tests["plain_log10_p"] < np.log10(0.05)).mean() > 0.15


def test_the_intervals_cover_a_fold_of_one(null_tests):
    assert ((null_tests["fold_low"] <= 1) & (null_tests["fold_high"] >= 1)).mean() > 0.94


@pytest.fixture(scope="module")
def sites(bases):
    return simulate_sites(bases, 2000, 1)


@pytest.fixture(scope="module")
def in_regions(store, sites):
    return by_state(store, upload(sites), "16 199000 201000\n16 200500 203000\n", sequencing="exomes")


def reverse_complement(sequence):
    return sequence[::-1].translate(str.maketrans("ACGT", "TGCA"))


def test_only_the_callable_regions_are_tested(in_regions, sites):
    assert in_regions.tested == sites["start"].between(199_000, 202_999).sum()
    assert in_regions.bases == 4000


def test_the_expectation_in_callable_regions_equals_a_sum_over_bases(in_regions, bases):
    rates = pd.read_csv(BUNDLED / "trinucleotide_rates.txt", sep=" ").set_index(["from", "to"])["mu_snp"].to_dict()
    sequence = "".join("ACGTN"[code] for code in bases.ref)
    sums = np.zeros((26, 2))  # by state: the rate, and the number of substitutions
    for offset in np.flatnonzero((bases.start >= 199_000) & (bases.start < 203_000)):
        before, _, after = old = sequence[offset - 1 : offset + 2]
        for new in {before + base + after for base in "ACGT"} - {old}:
            rate = rates[old, new] + rates[reverse_complement(old), reverse_complement(new)]
            sums[bases.states[4, offset]] += rate, 1
    expected = in_regions.by_state.set_index("state")[["expected", "plain_expected"]]
    assert expected.to_numpy() == pytest.approx(in_regions.tested * (sums / sums.sum(axis=0))[expected.index])


def test_each_table_adds_up_to_the_mutations_tested(in_regions):
    for table in (in_regions.by_state, in_regions.by_group, in_regions.by_change):
        assert table[["observed", "expected"]].sum().tolist() == pytest.approx([in_regions.tested] * 2)


def test_every_row_has_a_fate(store, bases):
    def row(child, offset, alt=None):
        ref = "ACGT"[bases.ref[offset]]
        return [child, 16, bases.start[offset] + 1, ref, alt or "ACGT"[(bases.ref[offset] + 1) % 4]]

    *site, ref, alt = row("g", 400)
    rows_by_fate = [
        ("tested", row("a", 100)),
        ("merged", row("a", 100)),
        ("clustered", row("a", 110)),
        ("tested", row("b", 110)),
        ("no context", row("c", 0)),
        ("indel", row("d", 300, "AAAA")),
        ("uncovered", ["e", 1, 5, "A", "C"]),
        ("no_position", ["f", 16, "", "A", "C"]),
        ("ref_mismatch", [*site, alt, ref]),
    ]
    fates, rows = zip(*rows_by_fate, strict=True)
    tests = by_state(store, made_up.table([["child", "chrom", "pos", "ref", "alt"], *rows]))
    assert tuple(tests.rows["fate"]) == fates
    assert tests.rows["line"].tolist() == list(range(2, 11))


def test_controls_are_compared_directly(store, bases):
    sites = simulate_sites(bases, 900, 2)
    tests = by_state(store, upload(sites, status=["case", "case", "control"] * 300), control_trios=500)
    table = tests.by_group
    assert (tests.tested, tests.controls_tested) == (600, 300)
    assert table["controls_ratio"].tolist() == pytest.approx(table["observed"] / table["controls_observed"] / 2)


@pytest.mark.parametrize(
    ("shift", "columns", "options", "cause"),
    [
        (0, {}, {"sequencing": "exomes"}, "Exomes cannot be tested against the whole genome"),
        (0, {}, {"sequencing": None}, "exomes or genomes"),
        (0, {"gene": "AXIN1", "consequence": "missense"}, {}, "100% of these mutations are coding"),
        (0, {}, {"assembly": None}, "Give the assembly"),
        (0, {}, {"assembly": "GRCh37"}, "download Ensembl's chain"),
        (0, {}, {"assembly": "rn6"}, "no segmentation or allele table of rn6"),
        (1, {}, {}, "probably of another assembly"),
        (10**6, {}, {}, "covers chr16:186,964-397,118"),
    ],
)
def test_a_test_that_would_mislead_is_refused(store, bases, shift, columns, options, cause):
    sites = simulate_sites(bases, 50, 3)
    with pytest.raises(InputError, match=cause):
        by_state(store, upload(sites.assign(start=sites["start"] + shift), **columns), **options)


def test_the_methods_name_the_allele_table_and_the_callable_regions(store, allele_table, bases):
    analysis = made_up.run(store, upload(simulate_sites(bases, 200, 1)), 10_000, **GENOMES)
    bed = made_up.source("chr16\t190000\t390000\n", "callable.bed")
    whole_genome = methods(replace(analysis, alleles=allele_table.name))
    assert allele_table.title in whole_genome
    assert "callable.bed" not in whole_genome
    assert "callable.bed" in methods(replace(analysis, callable_regions=bed))
