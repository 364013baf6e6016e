import contextlib
import io
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from conatlas.cli.main import main
from conatlas.data import queries
from conatlas.data.store import Store
from tests.made_up import table
from tests.made_up_population import BASES, SELECTED, SELECTED_DIVERGENCE, STRAINS, alignment_text, write_population
from tests.workshop import ALIGNMENT, CLASSES

SAMPLE = f"--strains {','.join(STRAINS)} --cutoff 0.25"
TRAIN = f"scores train {ALIGNMENT} --ignore-species {','.join(STRAINS)}"
CADD = "## CADD GRCh38-v1.6\n#Chrom\tPos\tRef\tAlt\tRawScore\tPHRED\n"


@dataclass
class Project:
    """A folder with the simulated population and a store, in which tests share the results of slow commands."""

    folder: Path
    store: Store

    def run(self, line):
        """What the command printed, or its error."""
        printed = io.StringIO()
        with contextlib.chdir(self.folder), contextlib.redirect_stdout(printed), pytest.raises(SystemExit) as ended:
            main([*line.split(), "--store", str(self.store.root)])
        return str(ended.value.code or printed.getvalue())

    def write(self, file, text):
        (self.folder / file).write_text(text)

    def read(self, file):
        return read(self.folder / file)

    def stored(self, name, kind, table):
        return queries.table(self.store.get(name, kind), table)


def read(file):
    return pd.read_csv(file, sep="\t", keep_default_na=False, na_values="")


@pytest.fixture(scope="module")
def project(store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("population")
    write_population(folder)
    return Project(folder, Store(shutil.copytree(store.root, folder / "store")))


@pytest.fixture(scope="module")
def fitcons_printed(project):
    return project.run(f"fitcons build {CLASSES} {SAMPLE} --name planted")


@pytest.fixture(scope="module")
def fitcons_classes(project, fitcons_printed):
    return project.stored("planted", "fitcons", "classes").set_index("class")


def test_fitcons_finds_the_planted_selection(fitcons_classes):
    elements = fitcons_classes.loc["elements"]
    assert abs(elements["rho"] - SELECTED) < 3 * elements["rho_se"] < 0.08
    assert not elements["flag"]


def test_fitcons_finds_none_in_the_neutral_class_and_flags_it(fitcons_classes):
    assert fitcons_classes["rho"]["none"] < 0.03
    assert fitcons_classes["flag"]["none"]


def test_fitcons_prints_the_mean_score_as_the_upper_bound(fitcons_printed, fitcons_classes):
    assert f"to {fitcons_classes['rho'].mean():.1%} of the scored" in fitcons_printed


def test_a_vcf_gives_what_the_strains_give(project, fitcons_classes):
    project.run(f"fitcons build {CLASSES} --vcf simulated.vcf --callable all.bed --cutoff 0.25 --out vcf.tsv")
    from_vcf = project.read("vcf.tsv").set_index("class")
    assert from_vcf["rho"]["elements"] == pytest.approx(fitcons_classes["rho"]["elements"], abs=1e-6)


def test_blockiness_counts_a_segment_for_each_kilobase(project, fitcons_printed):
    project.run("scores blockiness planted-track --out blocks.tsv")
    assert project.read("blocks.tsv").iloc[0][["segments", "n50", "distinct_values"]].tolist() == [400, 1000, 2]


def test_coverage_finds_all_the_elements_at_the_top_score(project, fitcons_printed):
    project.run("scores coverage planted-track --elements elements.bed --out curve.tsv")
    assert project.read("curve.tsv")[["elements", "background"]].to_numpy().tolist() == [[1, 0.5], [1, 1]]


@pytest.fixture(scope="module")
def fitconsd_classes(project):
    project.run(f"fitcons divergence {CLASSES} --out divergence.tsv")
    return project.read("divergence.tsv").set_index("class")


def test_fitconsd_finds_the_divergence_that_is_lost(fitconsd_classes):
    lost = SELECTED * (1 - SELECTED_DIVERGENCE)
    assert fitconsd_classes["score_low"]["elements"] < lost < fitconsd_classes["score_high"]["elements"] < 0.57


def test_fitconsd_scores_the_neutral_class_zero(fitconsd_classes):
    assert fitconsd_classes["score"]["none"] == pytest.approx(0, abs=1e-5)


@pytest.fixture(scope="module")
def classes_by_cell(project):
    project.write("rna.bedgraph", "chr1\t5000\t5020\t9\nchr1\t0\t3000\t1\n")
    project.write("states.bed", "chr1\t0\t200000\tTss\nchr1\t200000\t300000\tEnh\n")
    tracks = "--signal liver:rna=rna.bedgraph --cuts rna=0,5 --labels brain:state=states.bed"
    project.run(f"fitcons build {CLASSES} {SAMPLE} {tracks} --name cells")
    return project.stored("cells", "fitcons", "classes").set_index(["cell", "class"])


def test_each_cell_type_has_its_classes(classes_by_cell):
    assert classes_by_cell["bases"]["liver", "elements, rna over 5"] == 20
    assert classes_by_cell["bases"]["brain", "elements, state Enh"] == 50_000


def test_a_tiny_class_is_flagged(classes_by_cell):
    assert classes_by_cell["flag"]["liver", "elements, rna over 5"] == "too few sites"


def test_tiny_classes_have_no_score_in_the_track(project, classes_by_cell):
    assert project.stored("cells-liver", "scores", "values")["bases"].sum() == BASES - 3020
    assert project.stored("cells-brain", "scores", "values")["bases"].sum() == BASES


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (f"{SAMPLE} --cutoff 0.1", "above 1/10"),
        ("--vcf simulated.vcf", "--callable"),
        (f"{SAMPLE} --outgroups near,yeti", "has no yeti"),
        (f"{SAMPLE} --signal overlapping.bedgraph", "overlap"),
        (f"{SAMPLE} --regions other.hg19.bed --assembly hg38", "hg19"),
        (f"{SAMPLE} --neutral other.hg19.bed --assembly hg19", "neutral sites"),
        (f"{SAMPLE} --regions elements=all.bed", "Two tracks are named elements"),
        (f"{SAMPLE} --cuts rna", "NAME=X,Y"),
    ],
)
def test_fitcons_names_what_is_wrong(project, options, cause):
    project.write("overlapping.bedgraph", "chr1\t0\t100\t1\nchr1\t50\t200\t2\n")
    project.write("other.hg19.bed", "chr1\t0\t100\n")
    assert cause in project.run(f"fitcons build {CLASSES} {options}")


def test_an_empty_ins_file_is_named(project):
    project.write("empty.ins", "samples 108\nblock b theta 0.001 lambda 0.004\nbeta 0.7 0.2 0.1\n")
    assert "empty.ins: has no site line" in project.run("fitcons fit empty.ins")


@pytest.fixture(scope="module")
def validation(project):
    project.run(f"{TRAIN} --regions elements.bed --name depletion-model --held-out held.tsv")
    return project.stored("depletion-model", "score_model", "validation").set_index("labels")


@pytest.fixture(scope="module")
def scores(project, validation):
    project.run("scores apply simulated.maf --model depletion-model --out all.tsv")
    return pd.read_csv(project.folder / "all.tsv", sep="\t", skiprows=1)


def test_training_learns_the_planted_selection(validation):
    assert validation["low"]["true"] > 0.53


def test_training_learns_nothing_from_shuffled_labels(project, validation):
    aurocs = [validation["auroc"]["shuffled"]]
    for seed in range(5):
        project.run(f"{TRAIN} --regions elements.bed --seed {seed} --name reseeded --replace")
        reseeded = project.stored("reseeded", "score_model", "validation").set_index("labels")
        aurocs.append(reseeded["auroc"]["shuffled"])
    assert np.mean(aurocs) == pytest.approx(0.5, abs=0.015)  # three standard errors


def test_applying_scores_every_substitution(scores):
    assert len(scores) == 3 * BASES


def test_phred_is_the_rank_of_the_raw_score(scores):
    naive = -10 * np.log10(scores["RawScore"].rank(ascending=False, method="max") / len(scores))
    assert np.abs(scores["PHRED"] - naive).max() < 1e-3


def test_applying_gives_the_scores_of_training(project, scores):
    held_out = project.read("held.tsv")
    both = held_out.merge(scores, left_on=["pos", "ref", "alt"], right_on=["Pos", "Ref", "Alt"])
    assert len(both) > 0.45 * len(held_out)  # the real changes start from a base that the reference has lost
    assert np.abs(both["depletion"] - both["RawScore"]).max() < 2e-4


def test_a_track_that_changed_since_training_is_refused(project, validation):
    elements = (project.folder / "elements.bed").read_text()
    project.write("elements.bed", "chr1\t0\t9\n")
    try:
        assert "elements.bed changed" in project.run("scores apply simulated.maf --model depletion-model")
    finally:
        project.write("elements.bed", elements)


def test_a_track_that_saw_the_reference_is_refused(project):
    assert "must have seen the reference" in project.run(f"{TRAIN} --regions elements.bed --signal leak.bedgraph")


def test_no_feature_gives_away_changes_that_are_all_neutral(conatlas, own_store):
    random = np.random.default_rng(5)
    species = ("ref", "near", "far", "other")
    shape = (len(species), 300_000)
    ancestor = random.integers(0, 4, shape[1])
    sequences = np.where(random.random(shape) < 0.02, random.integers(0, 4, shape), ancestor)
    Path("simulated.maf").write_text(alignment_text(dict(zip(species, sequences, strict=True))))
    conatlas("states train simulated.maf --reference ref --states 4 --iterations 3 --name states")
    conatlas("states alleles simulated.maf --reference ref --model states")
    conatlas(f"scores train {ALIGNMENT} --alleles states-alleles --name neutral")
    validation = queries.table(own_store.get("neutral", "score_model"), "validation").set_index("labels")
    assert validation["low"]["true"] < 0.5 < validation["high"]["true"]


@pytest.fixture(scope="module")
def annotated(project):
    """Each file but the last gives 0.25 to chr1:10 and 0.5 to chr2:12, in its own form and order."""
    files = {
        "graph.bedgraph": "chr2\t10\t12\t0.5\nchr1\t9\t11\t0.25\n",
        "steps.wig": "fixedStep chrom=chr1 start=10 step=1\n0.25\n0.25\nvariableStep chrom=chr2 span=2\n11 0.5\n",
        "alleles.tsv": CADD + "2\t12\tG\tT\t1\t0.5\n1\t10\tA\tG\t3\t30\n1\t10\tA\tC\t-1\t0.25\n",
        "chr1.rates": "0\t0\n" * 9 + "2\t0.25\n",
    }
    for file, contents in files.items():
        project.write(file, contents)
        assert "Added" in project.run(f"scores import {file} --assembly hg38 --name {file.replace('.', '_')}")
    variants = [("chrom", "pos", "ref", "alt"), (1, 9, "A", "C"), (1, 10, "A", "C"), (2, 12, "G", "T")]
    project.write("variants.tsv", table(variants))
    assert "Wrote" in project.run("annotate variants.tsv --assembly hg38 --out annotated.tsv")
    return project.read("annotated.tsv")


@pytest.mark.parametrize("column", ["score_graph_bedgraph", "score_steps_wig", "phred_alleles_tsv"])
def test_a_score_reaches_annotate_whatever_its_form_and_order(annotated, column):
    assert annotated[column].tolist() == pytest.approx([np.nan, 0.25, 0.5], nan_ok=True)


def test_two_zeros_in_gerp_rates_are_no_score(annotated):
    assert annotated["score_chr1_rates"].tolist() == pytest.approx([np.nan, 0.25, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("chr1\t0\t10\t1\nchr1\t5\t20\t2\n", "gives chr1:6 two scores"),
        (CADD.replace("38", "37") + "1\t10\tA\tG\t3\t30\n", "of GRCh37, not hg38"),
        (CADD + "1\t10\tA\tG\t3\t30\n1\t11\tA", "line 4"),
        (CADD, "holds no score"),
    ],
)
def test_a_faulty_track_is_refused(project, contents, cause):
    project.write("track.txt", contents)
    assert cause in project.run("scores import track.txt --assembly hg38")
    assert not project.store.exists("track")


@pytest.fixture(scope="module")
def variants():
    """The first 50 lack the score b."""
    random = np.random.default_rng(0)
    variants = pd.DataFrame({"truth": np.arange(200) % 2, "a": random.random(200), "b": random.random(200)})
    variants.loc[:49, "b"] = np.nan
    return variants


@pytest.fixture(scope="module")
def results(project, variants):
    in_words = variants.assign(truth=variants["truth"].map({0: "Benign", 1: "Pathogenic"}))
    project.write("scored.csv", in_words.to_csv(index=False, na_rep="."))
    project.run("scores evaluate scored.csv --label truth --score a --score b --out results.tsv")
    return project.read("results.tsv").set_index(["variants", "score"])


def test_a_score_is_judged_on_all_that_it_covers(results, variants):
    assert results["auroc"]["own", "a"] == pytest.approx(roc_auc_score(variants["truth"], variants["a"]))


def test_a_score_is_judged_on_what_all_cover(results, variants):
    common = variants.dropna()
    assert results["auroc"]["common", "a"] == pytest.approx(roc_auc_score(common["truth"], common["a"]))


def test_missing_scores_are_counted(results):
    assert results["missing"].tolist() == [0, 50, 0, 50]


def test_the_paired_tests_are_written_beside_the_results(project, results):
    assert project.read("results.pairs.tsv")["measure"].tolist() == ["AUROC", "Average precision"]


def test_without_out_evaluate_prints_the_results_and_stores_the_set(project, results):
    printed = project.run("scores evaluate scored.csv")
    assert printed == (project.folder / "results.tsv").read_text()
    assert project.store.exists("scored")


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ("1,0.1\n1,0.2\n", "", "has no negatives"),
        ("1,0.1\nmaybe,0.2\n", "", "line 3"),
        ("1,0.1\n0,high\n", "--score a", "line 3"),
        ("1,0.1\n0,0.2\n", "--match frequency", "cannot be matched by frequency"),
        ("1,0.1\n0,0.2\n", "--stored hg38-8way-fitconsd-track --assembly hg19", "is of hg38"),
    ],
)
def test_evaluate_names_what_is_wrong(project, rows, options, cause):
    project.write("faulty.csv", f"label,a\n{rows}")
    assert cause in project.run(f"scores evaluate faulty.csv {options} --out faulty.tsv")
