"""Against the saved answers on real sets."""

import pandas as pd
import pytest

from conatlas.pipeline.datasets.published_scores import CADD_SCORES, REGBASE_SCORES
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.scores import effects, evaluation, importing, labelled_file, tracks
from conatlas.pipeline.scores import labelled as sets

SUBSETS = {"all": "all", "consequence_matched_weighted": "matched by consequence", "missense": "NON_SYNONYMOUS"}


def saved(mirror, name):
    return pd.read_csv(mirror / f"scores/expected/{name}.tsv", sep="\t")


def stored(store, name):
    return sets.load_labelled(store.get(name, "labelled"))


def assert_same(labelled, expected):
    factors = ["consequence"] * labelled.has("consequence")
    found = evaluation.Evaluation(labelled, evaluation.positives(labelled, 1), factors).table()
    found = found.query("variants == 'own'").set_index(["subset", "score"])
    assert len(expected) >= 6
    for row in expected.itertuples():
        own = found.loc[SUBSETS[row.subset], row.score]
        assert (own["positives"], own["negatives"]) == (row.n_pos, row.n_neg)
        assert (own["auroc"], own["average_precision"]) == pytest.approx((row.auroc, row.average_precision), abs=1e-7)


@pytest.mark.parametrize(
    ("name", "theirs", "names"),
    [
        ("clinvar-common", "clinvar_vs_esp_v1.3", CADD_SCORES),
        ("eqtl-gtex", "regbase_GTEx_eQTL", REGBASE_SCORES),
        ("eqtl-reporter", "regbase_MPRA_eQTL", REGBASE_SCORES),
        ("eqtl-somatic", "regbase_Somatic_eQTL", REGBASE_SCORES),
    ],
)
def test_fetched_sets_classify_as_saved(published, mirror, name, theirs, names):
    expected = saved(mirror, "classification").query("dataset == @theirs and subset in @SUBSETS and score in @names")
    assert_same(stored(published, name), expected.assign(score=expected["score"].map(names)))


@pytest.mark.parametrize(
    ("file", "theirs"),
    [
        ("clinvar_esp/derived_clinvar_vs_esp_v1.3.tsv.gz", "clinvar_vs_esp_v1.3"),
        ("regbase/Rare_Patho_SNV_dataset_XY.tsv", "regbase_Rare_Patho_SNV"),
    ],
)
def test_uploaded_tables_classify_as_saved(mirror, file, theirs):
    table = labelled_file.read_scored_table(Source.open(mirror / "scores" / file))
    expected = saved(mirror, "classification").query("dataset == @theirs and subset in @SUBSETS")
    assert_same(
        labelled_file.labelled_from(table, labelled_file.role_columns(table, {}), expected["score"].unique()), expected
    )


def test_correlations_with_measured_effects(published, mirror):
    labelled = [stored(published, name) for name in ("mutagenesis", "mutagenesis-ldlr")]
    found = pd.concat(effects.effect_correlations(own, effects.blockiest(own)) for own in labelled)
    expected = saved(mirror, "satmut_spearman").sort_values("spearman_abs_effect")
    found = found.sort_values("r")
    assert found[["element", "n"]].to_numpy().tolist() == expected[["element", "n"]].to_numpy().tolist()
    assert found["r"].tolist() == pytest.approx(expected["spearman_abs_effect"].tolist(), abs=1e-7)


@pytest.mark.parametrize(("name", "theirs"), [("clinvar-common", "clinvar_vs_esp_v1.3"), ("mutagenesis-ldlr", "LDLR")])
def test_enrichment_by_threshold(published, mirror, name, theirs):
    labelled, expected = stored(published, name), saved(mirror, "threshold_enrichment")
    positive = evaluation.positives(labelled, 1).copy()
    positive[labelled.variants["element"] == "LDLR.2"] = None
    found = effects.threshold_enrichment(labelled, positive).query("background == 'all substitutions'")
    expected = expected[expected["dataset"].str.startswith(theirs)][["covered", "enrichment", "coverage_of_negatives"]]
    assert found[["covered", "enrichment", "negatives_share"]].to_numpy() == pytest.approx(expected.to_numpy(), 1e-6)


@pytest.mark.parametrize("file", ["fitcons.bed.gz", "small_CADD.tsv"])
def test_blockiness(own_store, mirror, file):
    importing.import_scores(own_store, "track", [mirror / "scores/tracks" / file], "hg19", "", "", overwrite=False)
    found, expected = tracks.blockiness(own_store.get("track", "scores")), saved(mirror, "blockiness")
    expected = expected[expected["track"].str.startswith(file)].iloc[0].drop(["track", "modal_value"])
    assert {key: found[key] for key in expected.index} == pytest.approx(expected.to_dict(), 1e-6)
