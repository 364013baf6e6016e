import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from conatlas.data import queries
from tests.made_up import table
from tests.made_up_population import STRAINS, write_population
from tests.workshop import ALIGNMENT, CLASSES

SAMPLE = f"--strains {','.join(STRAINS)} --cutoff 0.25"
TRAIN = f"scores train {ALIGNMENT} --ignore-species {','.join(STRAINS)} --regions elements.bed"
CADD = "## CADD GRCh38-v1.6\n#Chrom\tPos\tRef\tAlt\tRawScore\tPHRED\n"


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    write_population(folder := tmp_path_factory.mktemp("population"))
    return folder


@pytest.fixture
def population(simulated, tmp_path):
    shutil.copytree(simulated, tmp_path, dirs_exist_ok=True)


def read(file):
    return pd.read_csv(file, sep="\t", keep_default_na=False, na_values="", comment=None)


def test_fitcons_finds_planted_selection_from_strains_or_a_vcf(conatlas, population, own_store):
    printed = conatlas(f"fitcons build {CLASSES} {SAMPLE} --name planted")
    classes = queries.table(own_store.get("planted", "fitcons"), "classes").set_index("class")
    own = classes.loc["elements"]
    assert abs(own["rho"] - 0.6) < 3 * own["rho_se"] < 0.08 and not own["flag"]
    assert classes["rho"]["none"] < 0.03 and classes["flag"]["none"]
    assert f"to {classes['rho'].mean():.1%} of the scored" in printed
    conatlas(f"fitcons build {CLASSES} --vcf simulated.vcf --callable all.bed --cutoff 0.25 --out vcf.tsv")
    assert read("vcf.tsv").set_index("class")["rho"]["elements"] == pytest.approx(own["rho"], abs=1e-6)
    conatlas("scores blockiness planted-track --out blocks.tsv")
    assert read("blocks.tsv").iloc[0][["segments", "n50", "distinct_values"]].tolist() == [400, 1000, 2]
    conatlas("scores coverage planted-track --elements elements.bed --out curve.tsv")
    assert read("curve.tsv")[["elements", "background"]].to_numpy().tolist() == [[1, 0.5], [1, 1]]


def test_fitconsd_finds_the_divergence_that_is_lost(conatlas, population):
    conatlas(f"fitcons divergence {CLASSES} --out d.tsv")
    found = read("d.tsv").set_index("class")
    assert found["score_low"]["elements"] < 0.6 * 0.9 < found["score_high"]["elements"] < 0.57
    assert found["score"]["none"] == pytest.approx(0, abs=1e-5)


def test_each_cell_type_has_its_classes_and_a_tiny_class_has_no_score(conatlas, population, own_store):
    Path("rna.bedgraph").write_text("chr1\t5000\t5020\t9\nchr1\t0\t3000\t1\n")
    Path("states.bed").write_text("chr1\t0\t200000\tTss\nchr1\t200000\t300000\tEnh\n")
    tracks = "--signal liver:rna=rna.bedgraph --cuts rna=0,5 --labels brain:state=states.bed"
    conatlas(f"fitcons build {CLASSES} {SAMPLE} {tracks} --name cells")
    classes = queries.table(own_store.get("cells", "fitcons"), "classes").set_index(["cell", "class"])
    assert classes.loc["liver", "elements, rna over 5"][["bases", "flag"]].tolist() == [20, "too few sites"]
    assert classes["bases"]["brain", "elements, state Enh"] == 50_000
    scored = {cell: queries.table(own_store.get(f"cells-{cell}", "scores"), "values") for cell in ("liver", "brain")}
    assert scored["liver"]["bases"].sum() == 400_000 - 3020 and scored["brain"]["bases"].sum() == 400_000


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (f"{SAMPLE} --cutoff 0.1", "above 1/10"),
        ("--vcf simulated.vcf", "--callable"),
        (f"{SAMPLE} --outgroups near,yeti", "has no yeti"),
        (f"{SAMPLE} --signal overlapping.bedgraph", "overlap"),
        (f"{SAMPLE} --regions other.hg19.bed --assembly hg38", "hg19"),
        (f"{SAMPLE} --neutral other.hg19.bed --assembly hg19", "neutral sites"),
    ],
)
def test_fitcons_names_what_is_wrong(conatlas, population, options, cause):
    Path("overlapping.bedgraph").write_text("chr1\t0\t100\t1\nchr1\t50\t200\t2\n")
    Path("other.hg19.bed").write_text("chr1\t0\t100\n")
    assert cause in conatlas(f"fitcons build {CLASSES} {options}")


def test_an_empty_ins_file_is_named(conatlas):
    Path("empty.ins").write_text("samples 108\nblock b theta 0.001 lambda 0.004\nbeta 0.7 0.2 0.1\n")
    assert "empty.ins: has no site line" in conatlas("fitcons fit empty.ins")


def test_the_depletion_score_learns_selection_and_ranks_every_substitution(conatlas, population, own_store):
    conatlas(f"{TRAIN} --name planted-model --held-out held.tsv")
    found = queries.table(own_store.get("planted-model", "score_model"), "validation").set_index("labels")
    assert found["low"]["true"] > 0.53
    shuffled = [found["auroc"]["shuffled"]]
    for seed in range(5):
        conatlas(f"{TRAIN} --seed {seed} --name other --replace")
        shuffled.append(queries.table(own_store.get("other", "score_model"), "validation")["auroc"].iloc[-1])
    assert np.mean(shuffled) == pytest.approx(0.5, abs=0.015)  # three standard errors
    conatlas("scores apply simulated.maf --model planted-model --out all.tsv")
    scores, held = pd.read_csv("all.tsv", sep="\t", skiprows=1), read("held.tsv")
    assert len(scores) == 3 * 400_000
    naive = -10 * np.log10(scores["RawScore"].rank(ascending=False, method="max") / len(scores))
    assert np.abs(scores["PHRED"] - naive).max() < 1e-3
    both = held.merge(scores, left_on=["pos", "ref", "alt"], right_on=["Pos", "Ref", "Alt"])
    assert len(both) > 0.45 * len(held) and np.abs(both["depletion"] - both["RawScore"]).max() < 2e-4
    Path("elements.bed").write_text("chr1\t0\t9\n")
    assert "elements.bed changed" in conatlas("scores apply simulated.maf --model planted-model")


def test_no_feature_gives_away_changes_that_are_all_neutral(conatlas, own_store):
    random, bases = np.random.default_rng(5), 300_000
    ancestor = random.integers(0, 4, bases)
    rows = np.where(random.random((4, bases)) < 0.02, random.integers(0, 4, (4, bases)), ancestor)
    names, texts = ("ref", "near", "far", "other"), ("".join(np.array(list("ACGT"))[own]) for own in rows)
    lines = (f"s {name}.chr1 0 {bases} + {bases} {text}\n" for name, text in zip(names, texts, strict=True))
    Path("simulated.maf").write_text("a\n" + "".join(lines) + "\n")
    conatlas("states train simulated.maf --reference ref --states 4 --iterations 3 --name states")
    conatlas("states alleles simulated.maf --reference ref --model states")
    conatlas(f"scores train {ALIGNMENT} --alleles states-alleles --name neutral")
    found = queries.table(own_store.get("neutral", "score_model"), "validation").set_index("labels")
    assert found["low"]["true"] < 0.5 < found["high"]["true"]


def test_a_track_that_saw_the_reference_is_refused(conatlas, population):
    assert "must have seen the reference" in conatlas(f"{TRAIN} --signal leak.bedgraph")


def test_imported_scores_reach_annotate_whatever_their_form_and_order(conatlas):
    files = {
        "graph.bedgraph": "chr2\t10\t12\t0.5\nchr1\t9\t11\t0.25\n",
        "steps.wig": "fixedStep chrom=chr1 start=10 step=1\n0.25\n0.25\nvariableStep chrom=chr2 span=2\n11 0.5\n",
        "alleles.tsv": CADD + "2\t12\tG\tT\t1\t0.5\n1\t10\tA\tG\t3\t30\n1\t10\tA\tC\t-1\t0.25\n",
        "chr1.rates": "0\t0\n" * 9 + "2\t0.25\n",
    }
    for name, contents in files.items():
        Path(name).write_text(contents)
        assert "Added" in conatlas(f"scores import {name} --assembly hg38 --name {name.replace('.', '_')}")
    Path("v.tsv").write_text(
        table([("chrom", "pos", "ref", "alt"), (1, 9, "A", "C"), (1, 10, "A", "C"), (2, 12, "G", "T")])
    )
    assert "Wrote" in conatlas("annotate v.tsv --assembly hg38 --out out.tsv")
    found = read("out.tsv").fillna(-1)
    for column in ("score_graph_bedgraph", "score_steps_wig", "phred_alleles_tsv"):
        assert found[column].tolist() == [-1, 0.25, 0.5]
    assert found["score_chr1_rates"].tolist() == [-1, 0.25, -1]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("chr1\t0\t10\t1\nchr1\t5\t20\t2\n", "gives chr1:6 two scores"),
        (CADD.replace("38", "37") + "1\t10\tA\tG\t3\t30\n", "of GRCh37, not hg38"),
        (CADD + "1\t10\tA\tG\t3\t30\n1\t11\tA", "line 4"),
        (CADD, "holds no score"),
    ],
)
def test_a_faulty_track_is_refused(conatlas, own_store, contents, cause):
    Path("track.txt").write_text(contents)
    assert cause in conatlas("scores import track.txt --assembly hg38") and not own_store.exists("track")


def test_evaluate_reports_own_and_common_variants(conatlas):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"truth": np.arange(200) % 2, "a": random.random(200), "b": random.random(200)})
    rows.loc[:49, "b"] = np.nan
    rows.assign(truth=rows["truth"].map({0: "Benign", 1: "Pathogenic"})).to_csv("v.csv", index=False, na_rep=".")
    conatlas("scores evaluate v.csv --label truth --score a --score b --out o.tsv")
    found = read("o.tsv").set_index(["variants", "score"])
    assert found["auroc"]["own", "a"] == pytest.approx(roc_auc_score(rows["truth"], rows["a"]))
    assert found["auroc"]["common", "a"] == pytest.approx(roc_auc_score(rows["truth"][50:], rows["a"][50:]))
    assert found["missing"].tolist() == [0, 50, 0, 50] and len(read("o.pairs.tsv")) == 2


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
def test_evaluate_names_what_is_wrong(conatlas, rows, options, cause):
    Path("v.csv").write_text(f"label,a\n{rows}")
    assert cause in conatlas(f"scores evaluate v.csv {options} --out o.tsv")
