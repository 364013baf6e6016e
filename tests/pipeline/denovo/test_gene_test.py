"""The one test of each gene, on small cohorts whose answer can be worked out."""

import numpy as np
import pandas as pd
import pytest

import conatlas
from conatlas.pipeline.constraint.regional import gene_regions
from conatlas.pipeline.genome.exome import BUILDS, coding_offsets, exome, protein

COLUMNS = ["person", "gene", "consequence", "chrom", "pos", "ref", "alt"]


def missense(store, gene, residues, build="GRCh38"):
    transcript = exome(store, build).get(gene)
    sites = [(transcript.chrom, transcript.codon_positions(residue)[0] + 1, "A", "C") for residue in residues]
    return pd.DataFrame([(f"P{child}", gene, "missense", *site) for child, site in enumerate(sites)], columns=COLUMNS)


def best_gene(store, mutations, **options):
    return conatlas.dnm(mutations, **{"trios": 5000, **options}, store=store).genes.iloc[0]


def test_lof_alone_is_twice_the_tail_of_the_weighted_count(store):
    mutations = pd.DataFrame({"gene": ["CHD8"] * 4, "consequence": "stop_gained"})
    gene = best_gene(store, mutations, trios=500)
    assert (gene["lof_observed"], gene["driver"], gene["significant"]) == (4, "LoF", True)
    assert gene["p"] == pytest.approx(2 * gene["weighted_p"])
    assert gene["cluster_p"] == 1


def test_the_thresholds_add_up_to_the_level_and_favour_constrained_genes(store):
    thresholds = conatlas.dnm("example-simulated", store=store).analysis.discovery.results["threshold"]
    assert thresholds.sum() == pytest.approx(0.05)
    assert thresholds["SCN2A"] == pytest.approx(45 * thresholds["OR4F5"])


def test_clustered_missense_is_found_where_scattered_is_not(store):
    clustered = best_gene(store, missense(store, "SCN2A", [850, 853, 856, 860]))
    scattered = best_gene(store, missense(store, "SCN2A", [100, 700, 1300, 1900]))
    assert (clustered["significant"], clustered["driver"], clustered["one_variant"]) == (
        True,
        "clustered missense",
        False,
    )
    assert not scattered["significant"]
    assert clustered["weighted_p"] == scattered["weighted_p"]


@pytest.mark.parametrize("gene", ["SCN2A", "BRAF"])
def test_both_builds_give_the_same_answer(store, gene):
    old, new = (best_gene(store, missense(store, gene, [590, 600, 600, 601], build)) for build in BUILDS)
    assert old["cluster_p"] == new["cluster_p"] < 1e-3


@pytest.mark.parametrize("gene", ["BRAF", "SHANK2"])
def test_the_last_residue_of_grch37_has_its_offset_on_grch38s_protein(store, gene):
    old = exome(store, "GRCh37").get(gene)
    positions = np.r_[old.codon_positions(old.residues), 1000]
    found = coding_offsets(store, "GRCh37", pd.Series([gene] * 4), positions)
    last_codon = 3 * (protein(store, gene).residues - 1)
    assert found["offset"].tolist() == [last_codon, last_codon + 1, last_codon + 2, -1]


def test_a_gene_that_rests_on_one_variant_is_marked(store):
    gene = best_gene(store, missense(store, "PACS1", [203] * 4))
    assert (gene["significant"], gene["one_variant"]) == (True, True)


def test_a_gene_that_one_mutation_makes_significant_is_marked(store):
    gene = best_gene(store, pd.DataFrame({"gene": ["CALM1"], "consequence": "stop_gained"}), trios=1)
    assert (gene["significant"], gene["one_variant"]) == (True, True)


def test_a_child_counts_once_with_the_most_severe_mutation(store):
    mutations = missense(store, "SCN2A", [850, 853, 856, 860]).assign(person="P1")
    mutations.loc[2, "consequence"] = "stop_gained"
    gene = best_gene(store, mutations)
    assert (gene["lof_observed"], gene["mis_observed"], gene["cluster_p"]) == (1, 0, 1)


def test_in_frame_indels_count(store):
    gene = best_gene(store, pd.DataFrame({"gene": ["ATN1"] * 7, "consequence": "inframe_deletion"}), trios=500)
    assert (gene["inframe_observed"], gene["significant"]) == (7, True)


def test_missense_in_a_constrained_region_weighs_more(published):
    regions = gene_regions(published, "SRRM1")
    constrained, tolerant = (regions.loc[row] for row in (regions["oe"].idxmin(), regions["oe"].idxmax()))
    p_values = [
        best_gene(published, missense(published, "SRRM1", [int(region["first"]) + 5] * 3))["weighted_p"]
        for region in (constrained, tolerant)
    ]
    assert p_values[0] < p_values[1] / 2


def test_lists_of_disease_genes_label_a_gene_but_leave_its_test_alone(store, published):
    mutations = pd.DataFrame({"gene": ["CHD8"] * 4 + ["OR4F5"], "consequence": "stop_gained"})
    without, with_lists = (conatlas.dnm(mutations, trios=500, store=opened).genes for opened in (store, published))
    assert without["known"].isna().all()
    assert with_lists["known"].tolist() == [True, False]
    assert with_lists["p"].tolist() == without["p"].tolist()


def test_calibration_allows_for_the_error_of_the_synonymous_count(store):
    mutations = pd.DataFrame({"gene": ["CHD8"] * 4 + ["TTN"] * 3, "consequence": ["lof"] * 4 + ["synonymous"] * 3})
    plain = best_gene(store, mutations, trios=10)
    calibrated = best_gene(store, mutations, trios=10, calibrate=True)
    assert calibrated["lof_expected"] == pytest.approx(plain["lof_expected"], rel=0.1)
    assert calibrated["p"] > 2 * plain["p"]


def test_as_published_gives_the_papers_two_genes(published):
    genes = conatlas.dnm("asd-2014", as_published=True, store=published).genes
    assert genes.query("significant")["gene"].tolist() == ["DYRK1A", "SCN2A"]
    assert genes["p"][0] == pytest.approx(6.15e-8, rel=0.01)


def test_a_cohort_of_synonymous_mutations_has_nothing_to_test(store):
    genes = conatlas.dnm(pd.DataFrame({"gene": ["TTN"], "consequence": "synonymous"}), trios=5, store=store).genes
    assert genes[["gene", "p", "significant"]].to_numpy().tolist() == [["TTN", 1.0, False]]
