"""Genes tested over several cohorts, and the children that cohorts share."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import conatlas
from conatlas.cli.dnm import dnm as command
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.discovery.evidence import gather
from conatlas.pipeline.denovo.model import x_factor
from conatlas.pipeline.denovo.overlap import overlap
from conatlas.pipeline.denovo.stored import load_study
from conatlas.pipeline.denovo.study import Study
from conatlas.pipeline.genome.exome import exome
from tests.pipeline.denovo.test_gene_test import COLUMNS, missense

PASSENGERS = ["OR4F5", "TTN", "MUC16", "OBSCN", "USH2A", "ABCA4"]


def cohort(store, prefix, residues, *, build="GRCh37"):
    """For each gene, a child with a missense mutation at each of its residues."""
    table = pd.concat([missense(store, gene, places, build) for gene, places in residues.items()], ignore_index=True)
    return table.assign(person=[f"{prefix}{child}" for child in range(len(table))])


@pytest.fixture(scope="module")
def lab_store(store, tmp_path_factory):
    """With the cohort `theirs`: 300 exomes on GRCh37."""
    own = Store(shutil.copytree(store.root, tmp_path_factory.mktemp("pooling") / "store"))
    theirs = cohort(own, "T", {"PACS1": [203], "MECP2": [100], **{gene: [20, 40] for gene in PASSENGERS}})
    options = {"males": 100, "females": 200, "sequencing": "exomes", "assembly": "GRCh37"}
    conatlas.dnm(theirs, trios=300, name="theirs", store=own, **options)
    return own


def pooled(store, mutations, **options):
    return conatlas.dnm(mutations, **{"trios": 100, "pool_with": "theirs", **options}, store=store)


@pytest.fixture(scope="module")
def independent(lab_store):
    yours = cohort(lab_store, "Y", {"PACS1": [203], "MECP2": [100], "TTN": [90]}, build="GRCh38")
    return pooled(lab_store, yours, assembly="GRCh38")


def test_each_cohort_has_its_own_rates_and_chrx_factor(independent):
    table = independent.pooled_cohorts
    assert table["rates"].tolist() == ["calibrated", "calibrated-exomes"]
    rates = [burden.rates.genes.set_index("gene")["mis"]["MECP2"] for burden in independent.analysis.pooling.burdens]
    expected = 2 * 100 * rates[0] + 2 * 300 * x_factor(100, 200) * rates[1]
    assert independent.genes.set_index("gene")["mis_expected"]["MECP2"] == pytest.approx(expected)
    assert independent.by_class.set_index("class")["observed"]["mis"] == 3


def test_recurrence_in_disease_genes_is_not_sharing(independent):
    assert independent.analysis.pooling.trios == 400
    genes = independent.genes.set_index("gene")
    assert (genes["mis_observed"]["PACS1"], genes["needs_yours"]["PACS1"]) == (2, True)
    assert "PACS1" in independent.analysis.recurrence_warning


def test_the_report_and_the_methods_say_what_is_pooled(independent, tmp_path):
    independent.write(tmp_path)
    report = (tmp_path / "report.html").read_text()
    assert "Only the joint test of each gene and TADA are pooled" in report
    assert "400 trios" in independent.methods


@pytest.fixture(scope="module")
def partly_shared(lab_store):
    return cohort(lab_store, "Y", {"CHD8": [500], **{gene: [20] for gene in PASSENGERS[:3]}}, build="GRCh38")


def test_shared_children_count_once_under_other_ids_and_on_the_other_build(lab_store, partly_shared):
    result = pooled(lab_store, partly_shared, assembly="GRCh38", males=50, females=50, compare="theirs")
    assert result.pooled_cohorts[["trios", "counted_elsewhere"]].to_numpy().tolist() == [[97, 3], [300, 0]]
    assert result.pooled_cohorts["x_factor"][0] == pytest.approx(x_factor(47, 50))
    assert result.genes.set_index("gene")["mis_observed"][["CHD8", "TTN"]].tolist() == [1, 2]
    assert result.cohort_ratios["shares_children"].all()


def test_shared_children_without_ids_are_refused(lab_store, partly_shared):
    with pytest.raises(InputError, match="does not name its children"):
        pooled(lab_store, partly_shared.drop(columns="person"), assembly="GRCh38")


def test_a_cohort_adds_nothing_to_itself(lab_store):
    pooling = conatlas.dnm("theirs", pool_with="theirs", store=lab_store).analysis.pooling
    assert (pooling.trios, pooling.is_pooled) == (300, False)
    assert "is not added" in pooling.warnings[0]


def test_without_positions_it_warns_that_sharing_was_not_checked(lab_store, caplog):
    pooled(lab_store, pd.DataFrame({"gene": ["CHD8"], "consequence": "stop_gained"}))
    assert "Warning: Shared children could not be looked for" in caplog.text


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"pool_with": "example-simulated"}, "is simulated"),
        ({"as_published": True, "rates": "exac"}, "did not pool"),
        ({"assembly": "mm10", "rates": "exac"}, "only human cohorts"),
    ],
)
def test_what_cannot_be_pooled_is_refused(lab_store, options, reason):
    with pytest.raises(InputError, match=reason):
        pooled(lab_store, pd.DataFrame({"gene": ["CHD8"], "consequence": "stop_gained"}), **options)


def test_a_stored_cohort_is_counted_once_for_all_uploads(lab_store, independent):
    again = conatlas.dnm(missense(lab_store, "CHD8", [7]), trios=9, pool_with="theirs", store=lab_store)
    assert again.analysis.pooling.burdens[1] is independent.analysis.pooling.burdens[1]


def test_the_command_takes_a_stored_cohort_and_counts_the_genes(lab_store, capsys):
    command("theirs", store=lab_store)
    assert "Significant genes: 0\nFor tables and a report" in capsys.readouterr().out


def children_counted(store, rows, **options):
    genes = conatlas.dnm(rows, **options, store=store).genes
    return int(genes["mis_observed"][0] + genes["lof_observed"][0])


def test_a_nameless_change_of_several_bases_is_one_childs(store):
    start = exome(store, "GRCh38").get("SCN2A").codon_positions(853)[0] + 1
    rows = pd.DataFrame([("", "SCN2A", "missense", "2", start + step, "A", "C") for step in (0, 1, 2, 0, 60)])
    assert children_counted(store, rows.set_axis(COLUMNS, axis=1).drop(columns="person"), trios=1000) == 3


def test_no_gene_has_more_children_than_there_are_trios(store):
    assert children_counted(store, pd.DataFrame({"gene": ["CHD8"] * 5, "consequence": "stop_gained"}), trios=2) == 2


def test_a_variant_that_siblings_share_counts_once(store):
    parents = {"P0": "A", "P1": "A", "P2": "B"}
    ped = pd.DataFrame(
        [(family, child, f"F{family}", f"M{family}", 1, 2) for child, family in parents.items()],
        columns=["family", "individual", "father", "mother", "sex", "status"],
    )
    assert children_counted(store, missense(store, "SCN2A", [853] * 3), ped=ped) == 2


# The published cohorts.


def analysis_of(store, name, *pool_with):
    return Analysis(store, load_study(store, name), pool_with=pool_with)


def test_the_halves_of_a_cohort_are_apart_and_add_up_to_it(published):
    whole = analysis_of(published, "dd-2020").cases
    cohort = replace(whole.cohort, trios=whole.cohort.trios // 2, males=17422 // 2, females=13636 // 2)
    in_first = cohort.entries["person"].isin(np.random.default_rng(1).permutation(cohort.children)[::2])
    halves = [
        Analysis(published, Study(replace(cohort, entries=cohort.entries[rows]))).cases
        for rows in (in_first, ~in_first)
    ]
    found = overlap(published, *halves, may_be_siblings=False)
    assert ("PACS1" in found.genes, found.same_children) == (True, False)
    together, alone = gather(published, halves), gather(published, [whole])
    pd.testing.assert_frame_equal(together.genes, alone.genes)
    assert together.mutations["child"].nunique() == alone.mutations["child"].nunique()


def test_published_cohorts_that_overlap(published):
    with pytest.raises(InputError, match="share children"):
        _ = analysis_of(published, "asd-2014", "asd-2018").pooling
    # Six children with autism have the same variants in two genes as six of dd-2020. id-2014 has only hot spots.
    assert analysis_of(published, "asd-2018", "dd-2020").pooling.counted_elsewhere[0] >= 6
    assert analysis_of(published, "id-2014", "dd-2020").pooling.trios == 151 + 31058
    pooling = analysis_of(published, "id-2014", "siblings-2014", "controls-2014").pooling
    assert pooling.trios == 151 + 647
    assert [warning.split()[0] for warning in pooling.warnings] == ["“Unaffected", "Unaffected"]
