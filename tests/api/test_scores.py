"""The score workflows, as a notebook calls them."""

import shutil

import numpy as np
import pandas as pd
import pytest

from conatlas.api.scores.depletion import apply_score, train_score
from conatlas.api.scores.evaluation import evaluate_scores
from conatlas.api.scores.selection import fit_insight, fitcons, fitcons_classes, fitcons_divergence
from conatlas.api.scores.tracks import import_scores, score_blockiness, score_coverage
from conatlas.cli.main import main
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from tests.made_up_population import STRAINS, write_population
from tests.workshop import CLASSES

BASES = 30_000
ALIGNMENT = {"reference": "ref", "outgroups": ["near", "far"]}
INS_SITES = "samples 108\nblock b theta 0.001 lambda 0.004\n" + "site s M 0.9997\n" * 6 + "site s L 0.9997 0.0001\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    write_population(folder, BASES)
    return folder


@pytest.fixture(scope="module")
def atlas(store, folder):
    """A store that the tests share, so each saves under a name of its own."""
    return Store(shutil.copytree(store.root, folder / "store"))


@pytest.fixture
def command_writes(atlas, folder, tmp_path, monkeypatch):
    """Runs a command among the inputs, and returns the path of its --out."""
    monkeypatch.chdir(folder)

    def run(line):
        out = tmp_path / "out.tsv"
        with pytest.raises(SystemExit) as ended:
            main([*line.split(), "--out", str(out), "--store", str(atlas.root)])
        assert not ended.value.code
        return out

    return run


def assert_as_file(frame, path):
    written = pd.read_csv(path, sep="\t")
    pd.testing.assert_frame_equal(frame.mask(frame == ""), written, check_dtype=False)


def built_figures(result):
    assert all(figure.to_json() for figure in result.figures.values())
    return list(result.figures)


def names_in(store):
    datasets, _ = store.scan()
    return {dataset.name for dataset in datasets}


def read_bed(path):
    return pd.read_csv(path, sep="\t", names=["chrom", "start", "end"])


@pytest.fixture(scope="module")
def variants():
    random = np.random.default_rng(0)
    effect = random.normal(size=120)
    return pd.DataFrame(
        {
            "chrom": "1",
            "pos": np.arange(120) + 1,
            "label": np.where(abs(effect) > 0.7, "sick, badly", "well"),
            "effect": effect,
            "consequence": ["missense", "intron"] * 60,
            "fine, raw": abs(effect) + random.normal(size=120),
            "blocky": np.arange(120) // 30,
        }
    )


@pytest.fixture(scope="module")
def evaluation(variants, atlas):
    return evaluate_scores(variants, positive=["sick, badly"], store=atlas)


def test_evaluation_gives_the_tables_of_the_command(evaluation, variants, folder, command_writes):
    variants.to_csv(folder / "variants.tsv", sep="\t", index=False)
    out = command_writes("scores evaluate variants.tsv --negative well")
    assert_as_file(evaluation.by_score, out)
    for table in ("pairs", "thresholds", "effects"):
        assert_as_file(getattr(evaluation, table), out.with_suffix(f".{table}.tsv"))


def test_evaluation_draws_the_figures_of_the_page(evaluation):
    expected = {"auroc", "roc-matched", "precision-unmatched", "by-consequence", "thresholds", "effects-within"}
    assert expected <= set(built_figures(evaluation))


def test_evaluation_shows_no_row_in_its_repr(evaluation):
    assert repr(evaluation) == "ScoreEvaluation(fine, raw, blocky)"


def test_one_text_is_one_score_and_an_empty_list_is_no_matching(variants, atlas):
    result = evaluate_scores(variants, negative="well", score="fine, raw", match=[], store=atlas)
    assert set(result.by_score["score"]) == {"fine, raw"}
    assert set(result.by_score["subset"]) == {"all", "missense", "intron"}


def test_evaluating_a_data_frame_needs_no_store(variants, tmp_path):
    assert not evaluate_scores(variants, negative="well", store=tmp_path / "store").name
    assert not (tmp_path / "store").exists()


def test_a_name_stores_the_set(evaluation, variants, atlas):
    assert evaluate_scores(variants, negative="well", name="mine", store=atlas).name == "mine"
    pd.testing.assert_frame_equal(evaluate_scores("mine", store=atlas).by_score, evaluation.by_score)


def test_a_stored_set_cannot_be_saved_again(atlas):
    with pytest.raises(InputError, match="in the store already"):
        evaluate_scores("ztritici-held-out", save=True, store=atlas)


def test_an_error_names_the_keywords(variants, atlas):
    with pytest.raises(InputError, match="`positive`, `negative`"):
        evaluate_scores(variants, store=atlas)


@pytest.fixture(scope="module")
def imported(atlas):
    rows = [("chr1", 0, 1000, 0.25), ("chr1", 1000, 2000, 0.5)]
    track = pd.DataFrame(rows, columns=["chrom", "start", "end", "score"])
    return import_scores(track, assembly="toy", name="steps", store=atlas)


def test_a_data_frame_of_alleles_is_imported_without_its_missing_scores(atlas):
    alleles = pd.DataFrame({"Chrom": "1", "Pos": 5, "Ref": "A", "Alt": ["C", "G"], "RawScore": 1, "PHRED": [9, None]})
    assert import_scores(alleles, assembly="toy", name="alleles", store=atlas).rows_without_score == 1
    assert atlas.get("alleles", "scores").manifest.parameters["by_allele"]


def test_blockiness_gives_the_commands_table_and_a_figure(imported, atlas, command_writes):
    result = score_blockiness(imported.name, store=atlas)
    assert result.table[["segments", "n50"]].to_numpy().tolist() == [[2, 1000]]
    assert_as_file(result.table, command_writes("scores blockiness steps"))
    assert built_figures(result) == ["blockiness"]


def test_coverage_gives_the_commands_table_and_a_figure(imported, atlas, folder, command_writes):
    result = score_coverage([imported.name], elements=read_bed(folder / "elements.bed"), store=atlas)
    assert_as_file(result.table, command_writes("scores coverage steps --elements elements.bed"))
    assert built_figures(result) == ["coverage"]


@pytest.fixture(scope="module")
def classes(folder, atlas):
    """The keywords for CLASSES, with data frames for its BED files."""
    regions = {"elements": read_bed(folder / "elements.bed")}
    return ALIGNMENT | {"neutral": read_bed(folder / "neutral.bed"), "regions": regions, "store": atlas}


def test_fit_insight_gives_the_commands_table(folder, atlas, command_writes):
    (folder / "class.ins").write_text(INS_SITES + "beta 0.75 0.21 0.04\n")
    result = fit_insight(folder / "class.ins", store=atlas)
    assert_as_file(result.classes, command_writes("fitcons fit class.ins"))
    assert built_figures(result) == []  # seven sites are too few for a score


def test_fit_insight_names_the_keyword_for_missing_betas(folder, atlas):
    (folder / "no-betas.ins").write_text(INS_SITES)
    with pytest.raises(InputError, match="`flanks`"):
        fit_insight(folder / "no-betas.ins", store=atlas)


def test_fitcons_gives_the_commands_table_and_a_figure(folder, classes, command_writes):
    result = fitcons(folder / "simulated.maf", strains=STRAINS, **classes)
    assert_as_file(result.classes, command_writes(f"fitcons build {CLASSES} --strains {','.join(STRAINS)}"))
    assert result.under_selection["upper"].item() == pytest.approx(result.classes["rho"].mean())
    assert built_figures(result) == ["classes"]


def test_fitcons_divergence_gives_the_commands_table_and_a_figure(folder, classes, command_writes):
    result = fitcons_divergence(folder / "simulated.maf", **classes)
    assert_as_file(result.classes, command_writes(f"fitcons divergence {CLASSES}"))
    assert built_figures(result) == ["classes"]


def test_nothing_is_stored_by_default(folder, classes, atlas):
    before = names_in(atlas)
    assert not fitcons_divergence(folder / "simulated.maf", **classes).name
    assert names_in(atlas) == before


def test_saved_fits_of_the_same_tracks_are_compared_in_each_cell_type(folder, classes, atlas):
    by_cell = classes | {"regions": {"liver:dnase": folder / "elements.bed", "brain:dnase": folder / "all.bed"}}
    fitcons_divergence(folder / "simulated.maf", save=True, **by_cell)
    result = fitcons(folder / "simulated.maf", strains=STRAINS, name="cells", **by_cell)
    assert {"ref-fitconsd", "cells", "cells-liver", "cells-brain"} <= names_in(atlas)
    assert built_figures(result) == ["classes-brain", "divergence-brain", "classes-liver", "divergence-liver"]


def test_a_name_that_cannot_be_a_tracks_is_refused(folder, classes):
    with pytest.raises(InputError, match="cannot name a track"):
        fitcons_divergence(folder / "simulated.maf", **classes | {"regions": {"a=b": folder / "all.bed"}})


def test_stored_classes_are_browsed(atlas):
    result = fitcons_classes("ztritici-fitcons", store=atlas)
    assert "rho_p" in result.classes
    assert built_figures(result) == ["classes", "divergence"]


@pytest.fixture(scope="module")
def trained(folder, atlas):
    options = {"ignore_species": STRAINS, "regions": folder / "elements.bed", "save": True, "store": atlas}
    return train_score(folder / "simulated.maf", **ALIGNMENT, **options)


def test_training_gives_the_weights_of_the_command(trained, command_writes):
    options = f"--reference ref --outgroups near,far --ignore-species {','.join(STRAINS)} --regions elements.bed"
    assert_as_file(trained.weights, command_writes(f"scores train simulated.maf {options}"))


def test_held_out_changes_can_be_evaluated(trained, atlas):
    result = evaluate_scores(trained.held_out, score="depletion", store=atlas)
    assert result.by_score["auroc"][0] == pytest.approx(trained.validation["auroc"][0], abs=1e-3)


def test_a_model_to_save_takes_no_data_frame(folder, atlas):
    with pytest.raises(InputError, match="Give them as files"):
        train_score(
            folder / "simulated.maf", **ALIGNMENT, regions=read_bed(folder / "all.bed"), name="lost", store=atlas
        )


def test_applying_gives_the_rows_of_the_command(trained, folder, atlas, command_writes):
    result = apply_score(folder / "simulated.maf", model=trained.name, store=atlas)
    written = pd.read_csv(command_writes(f"scores apply simulated.maf --model {trained.name}"), sep="\t", skiprows=1)
    pd.testing.assert_frame_equal(result.scores, written.rename(columns={"#Chrom": "Chrom"}))


def test_one_pass_fills_a_file_and_the_store(trained, folder, atlas, tmp_path):
    out = tmp_path / "scores.tsv"
    result = apply_score(folder / "simulated.maf", model=trained.name, out=out, save=True, store=atlas)
    assert result.scores is None
    assert len(pd.read_csv(out, sep="\t", skiprows=1)) == 3 * BASES
    assert score_blockiness("ref-depletion", store=atlas).table["bases"].item() == BASES
