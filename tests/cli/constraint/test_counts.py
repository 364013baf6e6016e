"""`conatlas constraint --counts`, on ExAC's and gnomAD's tables."""

import pandas as pd
import pytest

from conatlas.data.sources import BUNDLED

GNOMAD_2_1 = "packages/constraint/gnomad_2.1_constraint.tsv.gz"
GNOMAD_2018 = "denovo/constraint/gnomad_v2.1_2018_lof_metrics_by_gene.txt.gz"
GNOMAD_4_1 = "denovo/constraint/gnomad.v4.1.constraint_metrics_reduced.tsv"
EXAC_2016 = "denovo/constraint/forweb_cleaned_exac_r03_march16_z_data_pLI.txt.gz"


@pytest.fixture(scope="module")
def exac():
    return pd.read_parquet(BUNDLED / "exac.parquet")


@pytest.fixture(scope="module")
def printed(lab, exac):
    exac.drop(columns=["syn_z", "mis_z", "lof_z", "pLI"]).to_csv(lab.folder / "counts.csv", index=False)
    return lab.run("constraint --counts counts.csv --out scores.tsv")


@pytest.fixture(scope="module")
def scores(lab, printed):
    return lab.read("scores.tsv", index=None)


def test_every_gene_is_kept_in_its_order(printed, scores, exac):
    assert "18,225 genes, 1,61" in printed
    assert (scores["gene"] == exac["gene"]).all()


def test_exacs_counts_give_exacs_z_scores(scores, exac):
    assert (scores[["syn_z", "mis_z"]] - exac[["syn_z", "mis_z"]]).abs().max(axis=None) < 0.002
    assert abs((scores["mis_z"] > 3.09).sum() - 1614) <= 1


def test_exacs_counts_give_exacs_pli(scores, exac):
    assert (scores["pli"] - exac["pLI"]).abs().max() < 1e-6


def test_the_papers_rule_excludes_more_outliers(lab, scores):
    lab.run("constraint --counts counts.csv --out paper.tsv --outliers paper")
    paper = lab.read("paper.tsv")
    on_one_side = scores["syn_z"] * scores["mis_z"] > 0
    both_extreme = (scores[["syn_z", "mis_z"]].abs() > 3.09).all(axis=1)
    assert paper["outlier"].sum() == (on_one_side & both_extreme).sum()
    assert paper["outlier"].sum() > scores["outlier"].sum()
    assert paper["constrained"].sum() < scores["constrained"].sum()


@pytest.fixture(scope="module")
def few_genes(lab, exac):
    columns = ["gene", "chr", "n_syn", "n_mis", "n_lof", "exp_syn", "exp_mis", "exp_lof"]
    exac[:50][columns].to_csv(lab.folder / "few.csv", index=False)
    return exac[:50]


def test_a_few_genes_cannot_calibrate_themselves(lab, few_genes):
    assert "takes 500 genes with variants, and there are 50" in lab.run("constraint --counts few.csv --out few.tsv")


def test_a_few_genes_take_a_stored_releases_calibration(lab, few_genes):
    lab.run("constraint --counts few.csv --out few.tsv --calibration exac-constraint")
    found = lab.read("few.tsv")[["mis_z", "lof_z", "pli"]].to_numpy()
    assert found == pytest.approx(few_genes[["mis_z", "lof_z", "pLI"]].to_numpy(), abs=1e-4)


def test_a_release_with_no_constrained_gene_leaves_an_empty_set_untested(lab, exac):
    exac[exac["mis_z"] < 1].to_csv(lab.folder / "mild.csv", index=False)
    lab.run("constraint --counts mild.csv --assembly GRCh37 --name mild")
    lab.write("calls.tsv", "gene\tclass\nSCN2A\tframeshift\nCHD8\tmissense\n")
    lab.run("dnm calls.tsv --trios 9 --out results")
    sets = lab.read("results/gene_sets.tsv", index="gene_set")
    assert (sets.loc["mild-constrained", "genes"] == 0).all()
    assert sets.loc["mild-constrained", "p"].isna().all()
    assert sets.loc["exac_pli", "p"].notna().all()


def published_column(path, column):
    table = pd.read_csv(path, sep="\t", usecols=["transcript", column])
    return table.drop_duplicates("transcript").set_index("transcript")[column]


@pytest.mark.parametrize(
    ("file", "genes", "mis_z"),
    [
        (GNOMAD_2_1, 19_724, "mis_z"),
        (GNOMAD_2018, 19_705, "mis_z"),
        (GNOMAD_4_1, 238, "mis.z_score"),
        (EXAC_2016, 18_225, "mis_z"),
    ],
)
def test_each_gene_keeps_the_score_of_its_ensembl_transcript(lab, mirror, file, genes, mis_z):
    lab.run(f"constraint --counts {mirror / file} --out kept.tsv")
    kept = lab.read("kept.tsv", index="transcript")
    assert len(kept) == genes
    assert kept.index.str.startswith("ENST").mean() > 0.95
    published = published_column(mirror / file, mis_z)
    assert kept["mis_z"].tolist() == pytest.approx(published[kept.index].tolist(), nan_ok=True)


@pytest.mark.parametrize(
    ("file", "loeuf"),
    [(GNOMAD_2_1, "oe_lof_upper"), (GNOMAD_2018, "oe_lof_upper"), (GNOMAD_4_1, "lof.oe_ci.upper")],
)
def test_loeuf_computed_again_is_gnomads(lab, mirror, file, loeuf):
    lab.run(f"constraint --counts {mirror / file} --out again.tsv --refit --calibration exac-constraint")
    computed = lab.read("again.tsv", index="transcript")["loeuf"]
    assert (computed - published_column(mirror / file, loeuf)).abs().max() < 0.00101
