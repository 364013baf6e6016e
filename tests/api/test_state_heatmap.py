from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from conatlas.api.states import charts
from conatlas.api.states.models import import_states, state_model
from conatlas.components.figures.clades import clade_columns
from conatlas.components.figures.state_rows import spread
from conatlas.data import sources
from conatlas.data.segments import Segments
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states import enrich
from conatlas.pipeline.conshmm.states.model_folds import FoldTable
from conatlas.pipeline.conshmm.states.stored_models import model_view
from conatlas.pipeline.genome.genes.parts import gene_parts
from conatlas.pipeline.io.annotations import GENE_PARTS, read_annotations
from conatlas.pipeline.io.source import Source
from tests import made_up

MODEL = Source("model_4.txt", made_up.model_text().encode())
# The first 20 Mb of chr22 are in state 2, and the rest in state 1 but for 1 kb.
CHR22 = pd.DataFrame(
    {"chrom": "chr22", "start": [0, 20_000_000, 20_001_000], "end": [20_000_000, 20_001_000, 51_000_000]}
).assign(state=[2, 3, 1])


def heatmap(store, name, **view):
    return next(charts.heatmap(store, name, charts.HeatmapView(**view)))


def fold_cells(chart):
    return [trace for trace in chart.data if trace["type"] == "heatmap"][-1]


def gaps(chart):
    return next(trace for trace in chart.data if trace.get("name") == "No estimate")


def test_features_count_by_their_segmented_lengths_across_blocks():
    blocks = [
        Segments("chr1", np.array([0, 30]), np.array([20, 50]), np.array([1, 2])),
        Segments("chr1", np.array([50]), np.array([100]), np.array([1])),
    ]
    intervals = np.array([[0, 1], [15, 35], [40, 60], [99, 500], [600, 700]])
    result = enrich.overlap_enrichment(blocks, {"x": {"1": intervals}})
    assert result.overlap["x"].to_dict() == {1: 17, 2: 15}
    assert result.features["x"] == pytest.approx((1 + 10 + 20 + 1) ** 2 / (1 + 100 + 400 + 1))


def test_stored_gene_models_give_the_annotations_of_their_file(store):
    with (sources.BUNDLED / "alignments/hg38_8way.gtf.gz").open("rb") as file:
        from_file = read_annotations(file, "genes.gtf.gz")
    stored = gene_parts(store.get("hg38-8way-gene-models", "gene_models"), ["16"])
    for part in set(GENE_PARTS) - {"CDS"}:  # the store's has the stop codon too
        np.testing.assert_array_equal(stored[part]["16"], from_file[part]["chr16"])


def test_an_imported_segmentation_gets_gene_enrichments_that_are_counted_once(own_store, monkeypatch):
    model = import_states(MODEL, assembly="hg19", name="toy", segmentation=CHR22, store=own_store)
    genes = pd.read_parquet(own_store.root / "GRCh37-transcripts/transcripts.parquet")
    genes = genes[genes["chrom"].isin(["22", "chr22"])]
    tss = pd.Series(np.where(genes["strand"] == "+", genes["start"], genes["end"] - 1)).drop_duplicates()
    tss = tss[tss < 51_000_000]
    folds = model.enrichments.set_index(["annotation", "state"])
    assert folds["fold"]["TSS", 2] == pytest.approx((tss < 20_000_000).mean() / (20 / 51))
    assert folds["supported"]["TSS"].tolist() == [True, True, False, False]

    enrich._in_genes.cache_clear()
    with monkeypatch.context() as patched:
        patched.delattr(enrich, "_count")
        assert state_model("toy", store=Store(own_store.root)).enrichments.equals(model.enrichments)

    (kept,) = (own_store.root / "toy-segments").glob(".gene-overlap-*")
    kept.write_bytes(kept.read_bytes()[:-9] + b"\1" * 9)
    enrich._in_genes.cache_clear()
    assert state_model("toy", store=own_store).enrichments.equals(model.enrichments)

    swapped = CHR22.assign(state=[1, 3, 2])
    again = import_states(MODEL, assembly="hg19", name="toy", segmentation=swapped, replace=True, store=own_store)
    assert again.enrichments.set_index(["annotation", "state"])["fold"]["TSS", 1] == folds["fold"]["TSS", 2]


def test_a_chromosome_that_is_added_is_the_only_one_counted(own_store, monkeypatch):
    import_states(MODEL, assembly="hg19", name="one", segmentation=CHR22, store=own_store)
    both = pd.concat([CHR22.assign(chrom="chr21", end=CHR22["end"].clip(upper=48_000_000)), CHR22])
    whole = import_states(MODEL, assembly="hg19", name="two", segmentation=both, store=own_store)
    (kept,) = (own_store.root / "one-segments").glob(".gene-overlap-*")
    kept.replace(own_store.root / "two-segments" / kept.name)
    enrich._in_genes.cache_clear()
    spy = Mock(wraps=enrich.gene_parts)
    monkeypatch.setattr(enrich, "gene_parts", spy)
    assert state_model("two", store=own_store).enrichments.equals(whole.enrichments)
    assert spy.call_args.args[1] == ["chr21"]


def test_a_fold_needs_five_expected_or_ten_observed_features():
    folds = pd.DataFrame({"x": [0, 0, 9.9, 10, np.nan]})
    reasons = FoldTable(folds, pd.DataFrame({"x": [5, 4.99, 1, 1, 0]})).why_missing(folds.index)["x"]
    assert (reasons == "").tolist() == [True, False, False, True, False]
    assert "put 4.9 independent" in reasons[1]


def test_ten_genes_give_no_fold_for_their_tss(store):
    chart = heatmap(store, "hg38-8way")
    assert list(fold_cells(chart)["z"].columns) == list(GENE_PARTS)
    assert chart.table["TSS_fold"].isna().all() and chart.table["CDS_fold"].max() > 4
    assert sum("<br>TSS<br>Too few" in hover for hover in gaps(chart)["hovertext"]) == 25


def test_states_that_an_imported_table_lacks_are_gaps(own_store):
    table = pd.DataFrame({"state": [1, 2], "Exon": [8, 0.1]})
    import_states(MODEL, assembly="mm10", name="toy", enrichments=table, store=own_store)
    chart = heatmap(own_store, "toy")
    assert set(gaps(chart)["customdata"]) == {3, 4} and "nan" not in chart.json
    assert all("imported table has no value" in hover for hover in gaps(chart)["hovertext"])
    (shares,) = charts.shares(own_store, "toy")
    assert "implied" in shares.title and shares.table["implied_share"].sum() == pytest.approx(1)


def test_chosen_states_keep_the_whole_models_scale(store):
    whole = fold_cells(heatmap(store, "ztritici-13way", scale="column"))["z"]
    one = fold_cells(heatmap(store, "ztritici-13way", scale="column", states=["7"]))["z"]
    assert one.notna().all(axis=None) and one.equals(whole.loc[[7]])


def test_a_clade_is_the_mean_of_its_species_until_it_is_opened(store):
    model = model_view(store.get("mm9-30way", "state_model"))
    primates = model.species.index[model.species["clade"] == "Primate"]
    closed = heatmap(store, "mm9-30way").table.set_index("state")
    np.testing.assert_allclose(closed["Primate_matched"], model.matched[primates].mean(axis=1))
    opened = heatmap(store, "mm9-30way", open_clades=["Primate"]).table.set_index("state")
    np.testing.assert_allclose(opened[primates + "_matched"], model.matched[primates])
    assert "Primate_matched" not in opened and "Laurasiatheria_matched" in opened


@pytest.mark.parametrize("clades", [[None] * 30, ["x"] * 4 + [None] * 20 + ["x", "y"] + [None] * 4])
def test_every_species_is_in_one_column_whatever_its_clade(clades):
    names = [f"s{number}" for number in range(30)]
    columns = clade_columns(pd.DataFrame({"name": names, "clade": clades}, names), [])
    assert sorted(columns["members"].explode()) == sorted(names) and len(columns) <= 12
    assert columns["label"].str.contains(" to ").any()


def test_labels_move_no_further_than_they_must():
    places = spread(np.array([0, 1, 50, 51, 99]), np.full(5, 4), 0, 100)
    assert places.tolist() == [2, 6, 48.5, 52.5, 98]
