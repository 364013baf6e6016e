"""The functions for conservation states, called as from a notebook."""

import io
import subprocess
import sys

import pandas as pd
import pytest

from conatlas.api.states.alleles import allele_states, import_alleles
from conatlas.api.states.exporting import export_states
from conatlas.api.states.models import import_states, state_model
from conatlas.api.states.segmentations import compare_states, enrich_states
from conatlas.api.states.segmenting import segment
from conatlas.api.states.training import train_states
from conatlas.cli.main import main
from conatlas.data.errors import InputError
from tests import made_up
from tests.dashboard import ROOT

PEAKS = pd.DataFrame({"end": [900, 2500], "start": [100, 2000], "chrom": "chr1"})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("states")
    (folder / "a.maf").write_text(made_up.bases_maf(made_up.planted_bases(3000, 0), 0))
    (folder / "model.txt").write_text(made_up.model_text())
    (folder / "peaks.bed").write_text("chr1\t100\t900\nchr1\t2000\t2500\n")
    return folder


@pytest.fixture(scope="module")
def maf(folder):
    return folder / "a.maf"


@pytest.fixture(scope="module")
def model(folder, maf):
    """Learned, and not stored."""
    return train_states(
        maf, reference="mm10", states=3, iterations=2, out=folder / "learned.txt", store=folder / "bare"
    )


@pytest.fixture(scope="module")
def segmentation(folder, maf, model):
    return segment(maf, reference="mm10", model=model, store=folder / "bare")


@pytest.fixture(scope="module")
def alleles(folder, maf, model):
    return allele_states(maf, reference="mm10", model=model, store=folder / "bare")


@pytest.fixture
def command(store, folder, tmp_path, monkeypatch):
    """Runs a command beside the inputs, and returns the file that it wrote."""
    monkeypatch.chdir(folder)

    def run(line, ending):
        out = tmp_path / f"command{ending}"
        with pytest.raises(SystemExit) as ended:
            main([*line.split(), "--out", str(out), "--store", str(store.root)])
        assert not ended.value.code
        return out

    return run


def frame(text):
    return pd.read_csv(io.StringIO(text), sep="\t")


def built(figures):
    return [name for name, figure in figures.items() if figure.to_json()]


def assert_same_values(ours, theirs):
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, atol=1e-5)


def test_training_writes_the_commands_file(model, folder, command):
    theirs = command("states train a.maf --reference mm10 --states 3 --iterations 2", ".txt")
    assert (folder / "learned.txt").read_bytes() == theirs.read_bytes()


def test_nothing_is_stored_unless_asked(folder, model, segmentation, alleles):
    assert (model.name, segmentation.name, alleles.name) == (None, None, None)
    assert not list((folder / "bare").glob("*/manifest.json"))


def test_an_unstored_model_has_its_figures(model):
    assert built(model.figures) == ["emissions", "state-shares", "transitions", "training"]


def test_a_name_stores_the_model_that_would_have_been_returned(maf, model, own_store):
    train_states(maf, reference="mm10", states=3, iterations=2, name="mine", store=own_store)
    stored = state_model("mine", store=own_store)
    for table in ("states", "emissions", "transitions", "training"):
        assert_same_values(getattr(stored, table), getattr(model, table))
    assert stored.species["species"].tolist() == model.species["species"].tolist()


def test_a_stored_model_has_its_tables(store):
    opened = state_model("ztritici-13way", store=store)
    assert len(opened.emissions) == len(opened.states) * len(opened.species)
    assert opened.transitions.groupby("state")["p"].sum().to_numpy() == pytest.approx(1)
    assert opened.states["share"].sum() == pytest.approx(1, abs=1e-3)
    assert "Exons" in set(opened.enrichments["annotation"])


def test_a_stored_model_has_the_pages_figures(store):
    figures = state_model("ztritici-13way", state=2, store=store).figures
    assert {"emissions", "state-shares", "transitions", "state-2", "after-state-2"} <= set(built(figures))


def test_the_heatmap_shows_the_chosen_states(store):
    heatmap = state_model("hg38-8way", states=[1, 2], show="aligned", store=store).figures["emissions"]
    assert sorted(heatmap.layout.yaxis.ticktext) == ["1", "2"]


def test_figures_are_of_the_result_even_after_its_name_was_replaced(folder, own_store):
    first = import_states(folder / "model.txt", assembly="mm10", name="m", store=own_store)
    import_states(frame(made_up.emissions_text()), assembly="mm10", name="m", replace=True, store=own_store)
    assert "transitions" in first.figures


def test_a_model_is_imported_from_data_frames(own_store):
    segments = pd.DataFrame({"state": [2, 1], "chrom": "chr1", "start": [0, 75], "end": [75, 100]})
    imported = import_states(
        frame(made_up.emissions_text()),
        assembly="mm10",
        enrichments=frame(made_up.ENRICHMENTS),
        segmentation=segments,
        species=pd.DataFrame({"species": ["rn6"], "name": ["Rat"]}),
        store=own_store,
    )
    assert imported.name == "mm10-data-frame"
    assert "Rat" in set(imported.species["name"])
    assert imported.states["share"].tolist() == [0.25, 0.75, 0, 0]
    assert imported.enrichments.query("annotation == 'Exon'")["fold"].tolist() == [8, 0.1, 3, 1]
    assert built(imported.figures) == ["emissions", "state-shares"]


def test_a_model_is_imported_from_uploads(own_store):
    uploaded = made_up.source(made_up.model_text(), "model.txt")
    bed = made_up.source(made_up.SEGMENTS, "s.bed")
    import_states(uploaded, assembly="mm10", name="m", segmentation=bed, store=own_store)
    assert own_store.parts()["m"] == ["m-segments"]


def test_segments_equal_the_commands_file(segmentation, command):
    bed = command("states segment a.maf --reference mm10 --model learned.txt", ".bed")
    theirs = pd.read_csv(bed, sep="\t", names=["chrom", "start", "end", "state"])
    theirs["state"] = theirs["state"].str.removeprefix("E").astype(int)
    assert_same_values(segmentation.segments, theirs)


def test_storing_a_segmentation_stores_its_model_once(maf, model, own_store):
    first = segment(maf, reference="mm10", model=model, save=True, store=own_store)
    segment(maf, reference="mm10", model=model, name="again", store=own_store)
    assert first.name == "mm10-states-segments"
    assert own_store.get("again", "segmentation").manifest.links.depends_on == ("mm10-states",)
    assert state_model("mm10-states", store=own_store).training is not None


def test_a_segmentation_can_be_both_stored_and_written(maf, model, segmentation, own_store, tmp_path):
    both = segment(maf, reference="mm10", model=model, name="s", out=tmp_path / "s.bed", store=own_store)
    assert both.segments is None
    assert_same_values(export_states(both, store=own_store), segmentation.segments)
    assert_same_values(export_states(tmp_path / "s.bed", store=own_store), segmentation.segments)


def test_a_result_fits_only_its_own_reference(maf, model, store):
    with pytest.raises(InputError, match=r"model of mm10, not of rn6.*`assembly`: mm10"):
        segment(maf, reference="rn6", model=model, store=store)


def test_enrichments_of_data_frames_equal_the_commands_file(segmentation, store, command, tmp_path):
    export_states(segmentation, out=tmp_path / "s.bed", store=store)
    theirs = pd.read_csv(command(f"states enrich {tmp_path}/s.bed peaks.bed", ".txt"), sep="\t", index_col=0)
    ours = enrich_states(segmentation.segments, {"peaks.bed": PEAKS}, store=store)
    assert_same_values(ours.folds.drop(columns="state"), theirs.drop("Base").reset_index(drop=True))
    assert ours.annotations.to_numpy().tolist() == [["peaks.bed", 1300, pytest.approx(130 / 3)]]


def test_unstored_enrichments_are_drawn_beside_their_model(store):
    region = pd.DataFrame({"chrom": ["chr16"], "start": 287_000, "end": 300_000})
    result = enrich_states("hg38-8way-segments", region, store=store)
    assert result.name is None
    assert "data-frame" in result.figures["emissions"].to_json()


def test_stored_enrichments_join_their_model(maf, model, own_store):
    stored = segment(maf, reference="mm10", model=model, save=True, store=own_store)
    enrich_states(stored, {"Peaks": PEAKS}, save=True, store=own_store)
    assert set(state_model("mm10-states", store=own_store).enrichments["annotation"]) == {"Peaks"}


def test_a_comparison_equals_the_commands_file(store, command):
    theirs = pd.read_csv(command("states compare hg38-8way-segments hg38-8way-segments", ".tsv"), sep="\t")
    as_frame = export_states("hg38-8way-segments", store=store)
    assert_same_values(compare_states(as_frame, "hg38-8way-segments", store=store), theirs)


def test_an_unstored_segmentation_keeps_its_assembly(segmentation, store):
    with pytest.raises(InputError, match=r"of mm10 and hg38\. Give `chain`"):
        compare_states(segmentation, "hg38-8way-segments", store=store)


def test_an_unstored_model_is_exported(model, folder, store, tmp_path):
    export_states(model, out=tmp_path / "m.txt", store=store)
    assert (tmp_path / "m.txt").read_text().splitlines()[1:] == (folder / "learned.txt").read_text().splitlines()[1:]


def test_allele_states_equal_the_commands_file(alleles, command):
    theirs = pd.read_csv(command("states alleles a.maf --reference mm10 --model learned.txt", ".tsv"), sep="\t")
    assert_same_values(alleles.states, theirs)


def test_allele_states_come_with_the_windows_agreement(alleles):
    assert alleles.agreement["flank"].tolist() == list(range(11))
    assert built(alleles.figures) == ["window-agreement"]


def test_windows_start_from_an_unstored_segmentation(maf, model, segmentation, store):
    windowed = allele_states(maf, reference="mm10", model=model, window=2, initial=segmentation, store=store)
    assert len(windowed.states) == 3000


def test_a_data_frame_of_alleles_is_imported_and_read_back(alleles, model, own_store):
    imported = import_alleles(alleles.states, model=model, store=own_store)
    assert (imported.name, imported.bases) == ("mm10-states-alleles", 3000)
    assert_same_values(export_states(imported.name, store=own_store), alleles.states)


def test_results_print_briefly(model, segmentation, alleles):
    assert repr(model) == "ConservationStates(Mouse mm10, 4-way: 3 states, 3 species)"
    assert repr(segmentation).endswith("segments, from 3,000 aligned bases of mm10)")
    assert repr(alleles) == "AlleleStates(3,000 bases)"


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        (train_states, {"states": 1}, "`states` must be a whole number from 2 to 500"),
        (train_states, {"iterations": 0}, "`iterations` must be"),
        (allele_states, {"model": "hg38-8way", "window": -1}, "`window` must be"),
        (allele_states, {"model": "hg38-8way", "initial": "x"}, "`initial` needs `window`"),
    ],
)
def test_a_bad_setting_is_named_by_its_keyword(maf, store, function, options, cause):
    with pytest.raises(InputError, match=cause):
        function(maf, reference="mm10", store=store, **options)


def test_browsing_a_model_does_not_wait_for_numba():
    modules = "import sys; from conatlas.api.states import models, segmentations"
    modules += "; from conatlas.pipeline.datasets.atlas.catalogue import ALIGNMENTS, cost_text"
    modules += "; cost_text(ALIGNMENTS[0], 100, learns=True, downloads=True)"
    subprocess.run([sys.executable, "-c", f"{modules}; assert 'numba' not in sys.modules"], cwd=ROOT, check=True)


def test_agreement_is_sampled_after_a_kept_run_that_did_not_sample(folder, maf, model, tmp_path):
    options = {"reference": "mm10", "model": model, "work": tmp_path, "keep_work": True, "store": folder / "bare"}
    allele_states(maf, out=tmp_path / "plain.tsv", **options)
    again = allele_states(maf, out=tmp_path / "again.tsv", agreement=tmp_path / "agreement.tsv", **options)
    assert again.agreement["sampled"].min() > 0


def test_training_does_not_write_over_its_tree(folder, maf, tmp_path):
    tree = tmp_path / "tree.nwk"
    tree.write_text(made_up.TREE)
    with pytest.raises(InputError, match="is an input too"):
        train_states(maf, reference="mm10", states=2, iterations=1, tree=tree, out=tree, store=folder / "bare")
