"""Data sets belong together by name, never by a likeness of contents."""

import shutil
from pathlib import Path

import pytest

from conatlas.pipeline.conshmm.states.stored_models import model_of, segmentation_of
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.methods import methods
from conatlas.pipeline.denovo.stored import load_study
from tests import made_up
from tests.faults.test_stores import FORMAT_1

IMPORT = "states import model.txt --assembly mm10 --name"
SAVE = "dnm calls.tsv --trios 5 --name lab"


@pytest.fixture(autouse=True)
def files(conatlas):
    Path("model.txt").write_text(made_up.model_text())
    Path("segments.bed").write_text(made_up.SEGMENTS)
    Path("peaks.bed").write_text("chr1\t10\t90\n")
    Path("calls.tsv").write_text("child\tgene\tclass\tstatus\na\tSCN2A\tlof\tcase\nb\tTTN\tmis\tcontrol\n")


def test_a_copy_of_a_model_adds_nothing_to_the_original(conatlas, own_store):
    conatlas(f"{IMPORT} original")
    conatlas(f"{IMPORT} copy --segmentation segments.bed")
    assert segmentation_of(own_store, own_store.get("original", "state_model")) is None
    assert segmentation_of(own_store, own_store.get("copy", "state_model")).name == "copy-segments"


def test_removing_takes_the_parts_along_and_says_what_stays(conatlas, own_store):
    conatlas(f"{IMPORT} toy --segmentation segments.bed")
    conatlas("states enrich toy-segments peaks.bed --name peaks")
    said = conatlas("remove toy")
    assert "Removed with it: toy-segments" in said
    assert "made with the former toy: peaks" in said
    assert not own_store.exists("toy-segments")
    assert own_store.exists("peaks")


def test_replacing_a_model_takes_its_old_segmentation(conatlas, own_store):
    conatlas(f"{IMPORT} toy --segmentation segments.bed")
    conatlas(f"{IMPORT} toy --replace")
    assert not own_store.exists("toy-segments")


def test_a_saved_cohort_reopens_with_its_controls_and_its_methods(conatlas, own_store):
    conatlas(f"{SAVE} --control-trios 4 --keep gene!=CHD8")
    analysis = Analysis(own_store, load_study(own_store, "lab"), compare=("lab-controls",))
    assert analysis.controls.cohort.trios == 4
    assert analysis.controls.totals.loc["mis", "observed"] == 1
    assert len(analysis.cohorts) == 2
    assert "“gene!=CHD8”" in methods(analysis)


def test_a_cohort_saved_again_without_controls_loses_the_old_ones(conatlas, own_store):
    conatlas(f"{SAVE} --control-trios 4")
    conatlas(f"{SAVE} --controls none --replace")
    assert not own_store.exists("lab-controls")
    assert load_study(own_store, "lab").controls is None


def test_a_cohort_whose_controls_were_removed_says_so(conatlas, own_store):
    conatlas(f"{SAVE} --control-trios 4")
    assert "lab stays" in conatlas("remove lab-controls")
    assert "Only its cases" in load_study(own_store, "lab").warnings[0]


def test_data_sets_of_format_1_find_what_they_belong_to(conatlas, own_store):
    shutil.unpack_archive(FORMAT_1, own_store.root)
    assert model_of(own_store, own_store.get("toy-alleles", "alleles")).name == "toy"
    assert own_store.parts()["toy-imported"] == ["toy-imported-segments"]
    assert own_store.parts()["toy-counts"] == ["toy-counts-constrained"]
    assert not conatlas("list --verify").startswith("Error")
