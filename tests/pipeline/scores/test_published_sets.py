"""Against the saved answers on real sets."""

import pandas as pd
import pytest

from conatlas.pipeline.datasets.published_scores import CADD_SCORES, REGBASE_SCORES
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.scores import labelled_file
from conatlas.pipeline.scores.blockiness import blockiness
from conatlas.pipeline.scores.effects import blockiest, effect_correlations
from conatlas.pipeline.scores.evaluation import Evaluation, default_factors, positives
from conatlas.pipeline.scores.importing import import_scores
from conatlas.pipeline.scores.labelled import load_labelled
from conatlas.pipeline.scores.thresholds import threshold_enrichment

SUBSETS = {"all": "all", "consequence_matched_weighted": "matched by consequence", "missense": "NON_SYNONYMOUS"}


def saved(mirror, name):
    return pd.read_csv(mirror / f"scores/expected/{name}.tsv", sep="\t")


def stored(store, name):
    return load_labelled(store.get(name, "labelled"))


def assert_same(labelled, expected):
    found = Evaluation(labelled, positives(labelled, large=1), default_factors(labelled)).table()
    found = found.query("variants == 'own'").set_index(["subset", "score"])
    assert len(expected) >= 6
    for row in expected.itertuples():
        ours = found.loc[SUBSETS[row.subset], row.score]
        assert (ours["positives"], ours["negatives"]) == (row.n_pos, row.n_neg)
        assert ours["auroc"] == pytest.approx(row.auroc, abs=1e-7)
        assert ours["average_precision"] == pytest.approx(row.average_precision, abs=1e-7)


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
    roles = labelled_file.role_columns(table, {})
    assert_same(labelled_file.labelled_from(table, roles, expected["score"].unique()), expected)


def test_correlations_with_measured_effects(published, mirror):
    sets = [stored(published, name) for name in ("mutagenesis", "mutagenesis-ldlr")]
    found = pd.concat(effect_correlations(labelled, blockiest(labelled)) for labelled in sets).sort_values("r")
    expected = saved(mirror, "satmut_spearman").sort_values("spearman_abs_effect")
    assert found[["element", "n"]].to_numpy().tolist() == expected[["element", "n"]].to_numpy().tolist()
    assert found["r"].tolist() == pytest.approx(expected["spearman_abs_effect"].tolist(), abs=1e-7)


@pytest.mark.parametrize(("name", "theirs"), [("clinvar-common", "clinvar_vs_esp_v1.3"), ("mutagenesis-ldlr", "LDLR")])
def test_enrichment_by_threshold(published, mirror, name, theirs):
    labelled = stored(published, name)
    positive = positives(labelled, large=1).copy()
    positive[labelled.variants["element"] == "LDLR.2"] = None
    found = threshold_enrichment(labelled, positive).query("background == 'all substitutions'")
    expected = saved(mirror, "threshold_enrichment")
    expected = expected[expected["dataset"].str.startswith(theirs)][["covered", "enrichment", "coverage_of_negatives"]]
    assert found[["covered", "enrichment", "negatives_share"]].to_numpy() == pytest.approx(expected.to_numpy(), 1e-6)


@pytest.mark.parametrize("file", ["fitcons.bed.gz", "small_CADD.tsv"])
def test_blockiness(own_store, mirror, file):
    path = mirror / "scores/tracks" / file
    import_scores(own_store, "track", [path], assembly="hg19", chrom="", licence="", replace=False)
    found = blockiness(own_store.get("track", "scores"))
    expected = saved(mirror, "blockiness")
    expected = expected[expected["track"].str.startswith(file)].iloc[0].drop(["track", "modal_value"])
    assert {key: found[key] for key in expected.index} == pytest.approx(expected.to_dict(), 1e-6)
