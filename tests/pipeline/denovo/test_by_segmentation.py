"""De novo mutations by the states of a plain segmentation, and lifted from the other build."""

import shutil
import time
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from conatlas.api.denovo.sections.states import conservation
from conatlas.callbacks.denovo import summing
from conatlas.callbacks.site import Site
from conatlas.components.blocks import Chart
from conatlas.data.alleles import AlleleReader
from conatlas.data.errors import InputError
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.simulate import simulate_sites
from conatlas.pipeline.denovo import state_rates
from conatlas.pipeline.denovo.methods import methods
from conatlas.pipeline.genome.lifting import chain_blocks
from conatlas.pipeline.io.chain import Link, Side
from tests import made_up

SEGMENTS = "hg38-8way-segments"
ALLELES = "hg38-8way-alleles"
GENOME = "hg38-8way-genome"
TARGETS = "16\t199000\t203000\n16\t250000\t320000\n"
# A made-up GRCh37: its chr5:1-60,000 is chr16:200,001-260,000, and its chr5:100,001-150,000 is chr16:350,000-300,001.
LINKS = [
    Link(Side("5", 10**6, minus=False, start=0), Side("16", 10**6, minus=False, start=200_000), 60_000),
    Link(Side("5", 10**6, minus=False, start=100_000), Side("16", 10**6, minus=True, start=300_000), 50_000),
]
COMPLEMENT = dict(zip("ACGT", "TGCA", strict=True))


def copy_of(store, folder, *names):
    for name in ("genes", "hg38-8way", *names):
        shutil.copytree(store.root / name, folder / name)
    return Store(folder)


def analysis_of(store, sites, name="", bed=None, **options):
    text = sites.assign(start=sites["start"] + 1).rename(columns={"start": "pos"}).to_csv(index=False)
    analysis = made_up.run(store, text, 10_000, **{"sequencing": "genomes", "assembly": "GRCh38"} | options)
    return replace(analysis, alleles=name, callable_regions=made_up.source(bed, "callable.bed") if bed else None)


@pytest.fixture(scope="module")
def bases(store):
    return AlleleReader(store.get(ALLELES, "alleles")).between("chr16", 0, 10**6)


@pytest.fixture(scope="module")
def sites(bases):
    return simulate_sites(bases, 1500, 1).assign(status=["case", "case", "control"] * 500)


@pytest.fixture(scope="module")
def cases(sites):
    return sites.drop(columns="status")


@pytest.mark.parametrize("bed", [None, TARGETS])
def test_a_segmentation_and_its_genome_give_the_allele_tables_test(store, sites, bed):
    plain, alleles = (analysis_of(store, sites, name, bed, control_trios=500).states for name in (SEGMENTS, ALLELES))
    pd.testing.assert_frame_equal(plain.by_state, alleles.by_state, rtol=1e-9)
    pd.testing.assert_frame_equal(plain.by_group, alleles.by_group, rtol=1e-9)
    assert plain.rows[["fate", "state"]].equals(alleles.rows[["fate", "state"]])
    assert (plain.bases, plain.by_change) == (alleles.bases, None)


def test_a_segmentation_checks_the_reference_bases(store, cases):
    with pytest.raises(InputError, match="probably of another assembly"):
        _ = analysis_of(store, cases.assign(start=cases["start"] + 1), SEGMENTS).states


@pytest.fixture(scope="module")
def without_genome(store, tmp_path_factory):
    return copy_of(store, tmp_path_factory.mktemp("plain"), SEGMENTS)


def test_without_a_genome_only_the_controls_are_tested_against(store, without_genome, sites):
    analysis = analysis_of(without_genome, sites, control_trios=500)
    table = analysis.states.by_group
    with_genome = analysis_of(store, sites, SEGMENTS, control_trios=500).states.by_group
    pd.testing.assert_frame_equal(table, with_genome[table.columns])
    assert not table.columns.str.contains("expected|fold").any()
    assert "trinucleotide" not in methods(analysis)
    blocks = list(conservation(analysis))
    assert [block.name for block in blocks if isinstance(block, Chart)] == ["groups-controls", "states-controls"]
    assert blocks[1].fetch == "GRCh38"


def test_with_neither_the_genome_is_offered(without_genome, cases):
    (note,) = conservation(analysis_of(without_genome, cases))
    assert note.fetch == "GRCh38"
    assert "Or give controls" in note.text


def test_exomes_need_callable_regions_even_against_controls(without_genome, sites):
    with pytest.raises(InputError, match="Exomes cannot be tested"):
        _ = analysis_of(without_genome, sites, control_trios=500, sequencing="exomes").states


def test_the_charts_name_the_groups_and_the_states(store, cases):
    analysis = analysis_of(store, cases, SEGMENTS)
    states = analysis.states.basis.model.states
    by_group, by_state = (block for block in conservation(analysis) if isinstance(block, Chart))
    drawn = [label.replace("<br>", " ") for label in by_group.layout["yaxis"]["ticktext"]]
    assert drawn == states["group_name"].unique().tolist()
    assert by_state.data[0]["hovertext"][0].startswith(f"State {states.index[0]}, {states['name'].iloc[0]}")


@pytest.fixture(scope="module")
def with_chain(store, tmp_path_factory):
    lifting = copy_of(store, tmp_path_factory.mktemp("lifting"), SEGMENTS, ALLELES, GENOME)
    manifest = Manifest("chain", "a made-up chain", Credit(""), assembly="GRCh37")
    lifting.put("GRCh37-to-GRCh38", manifest, {"blocks": chain_blocks(LINKS)})
    return lifting


def on_the_other_build(sites):
    """By the comment on LINKS. The rest go where the chain has no block."""
    rows = []
    for _, start, ref, alt in sites.itertuples(index=False):
        if 200_000 <= start < 260_000:
            rows.append(("chr5", start - 200_000, ref, alt))
        elif 300_000 <= start < 350_000:
            rows.append(("chr5", 100_000 + 349_999 - start, COMPLEMENT[ref], COMPLEMENT[alt]))
        else:
            rows.append(("chr5", start + 500_000, ref, alt))
    return pd.DataFrame(rows, columns=sites.columns)


@pytest.mark.parametrize(
    ("name", "bed", "lifted_bed"),
    [
        (ALLELES, None, "16\t200000\t260000\n16\t300000\t350000\n"),
        (SEGMENTS, "5\t50000\t110000\n", "16\t250000\t260000\n16\t340000\t350000\n"),
    ],
)
def test_a_lifted_upload_is_tested_as_one_of_the_states_own_build(with_chain, cases, name, bed, lifted_bed):
    old = on_the_other_build(cases)
    lifted = analysis_of(with_chain, old, name, bed, assembly="GRCh37")
    native = analysis_of(with_chain, cases, name, lifted_bed).states
    pd.testing.assert_frame_equal(lifted.states.by_state, native.by_state)
    if name == ALLELES:
        pd.testing.assert_frame_equal(lifted.states.by_change, native.by_change)
    in_no_block = old["start"] > 500_000
    assert ((lifted.states.rows["fate"] == "not lifted") == in_no_block).all()
    assert f"left out {in_no_block.sum():,} mutations" in methods(lifted)


def test_every_row_of_a_lifted_upload_has_a_fate(with_chain, cases):
    odd_rows = pd.DataFrame(
        [("5", 70_000, "A", "C"), ("5", 10, "A", "ACC"), ("9", 10, "A", "C")], columns=cases.columns
    )
    sites = pd.concat([odd_rows, on_the_other_build(cases[cases["start"] > 200_000].head(1))])
    fates = analysis_of(with_chain, sites, SEGMENTS, assembly="GRCh37").states.rows["fate"]
    assert fates.tolist() == ["not lifted", "indel", "not lifted", "tested"]
    with pytest.raises(InputError, match="2 not lifted, 1 indel"):
        _ = analysis_of(with_chain, odd_rows, assembly="GRCh37").states


def test_without_the_chain_it_is_offered(store, cases):
    (note,) = conservation(analysis_of(store, cases, assembly="GRCh37"))
    assert note.fetch == "published"


@pytest.fixture
def long_pass(store, tmp_path, monkeypatch):
    """A store in which the excerpt passes for a genome, in a process that has summed nothing yet."""
    monkeypatch.setattr(state_rates, "LONG_PASS", 1000)
    monkeypatch.setattr(state_rates, "_remembered", {})
    monkeypatch.setattr(summing, "set_props", lambda *_: None)
    return copy_of(store, tmp_path, SEGMENTS, GENOME)


def test_a_long_pass_is_kept_for_its_own_regions_and_goes_with_its_segmentation(long_pass, cases, monkeypatch):
    first = analysis_of(long_pass, cases).states
    assert analysis_of(long_pass, cases, bed=TARGETS).states.bases == 74_000
    monkeypatch.setattr(state_rates, "_remembered", {})
    monkeypatch.delattr(state_rates, "rates_by_state")
    pd.testing.assert_frame_equal(analysis_of(long_pass, cases).states.by_state, first.by_state)
    long_pass.remove(SEGMENTS)
    assert not long_pass.datasets("state_rates")


@pytest.mark.parametrize("writable", [True, False])
def test_the_page_leaves_a_long_pass_to_a_job(long_pass, cases, writable):
    site = Site(long_pass, writable=writable)
    analysis = replace(analysis_of(long_pass, cases), sum_rates=partial(summing.rates_or_job, site))
    (note,) = conservation(analysis)
    assert "is being summed" in note.text
    while site.visible_jobs()[0].active:
        time.sleep(0.01)
    assert np.isclose(replace(analysis).states.by_state["expected"].sum(), len(cases))
    assert len(long_pass.datasets("state_rates")) == writable


def test_a_job_that_failed_is_not_started_again_by_the_redraw(long_pass, cases, monkeypatch):
    def fail(*_):
        raise InputError("It is damaged.")

    monkeypatch.setattr(state_rates, "rates_by_state", fail)
    site = Site(long_pass)
    analysis = replace(analysis_of(long_pass, cases), sum_rates=partial(summing.rates_or_job, site))
    list(conservation(analysis))
    while site.visible_jobs()[0].active:
        time.sleep(0.01)
    (note,) = conservation(analysis)
    assert "did not finish" in note.text
