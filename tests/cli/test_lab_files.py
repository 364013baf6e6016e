import os
import shutil
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from conatlas.pipeline.denovo import vcf
from conatlas.pipeline.io import source
from tests.made_up import CASES, table
from tests.made_up_trios import JointCohort


def tsv(path):
    return pd.read_csv(path, sep="\t")


def test_a_joint_vcf_has_no_size_limit_and_every_line_a_fate(conatlas, monkeypatch):
    cohort = JointCohort(trios=10, lines=400)
    planted = set()
    Path("joint.vcf").write_text("".join(cohort.text(planted)))
    Path("joint.ped").write_text(cohort.pedigree)
    monkeypatch.setattr(source, "MAX_FILE_BYTES", 10_000)
    monkeypatch.setattr(source, "MAX_ROWS", 100)
    monkeypatch.setattr(vcf, "MAX_UPLOADED_BYTES", 10_000)
    assert "Wrote" in conatlas("dnm joint.vcf --ped joint.ped --out out")
    calls = tsv("out/de_novo_calls.tsv")
    assert set(zip(calls["pos"], calls["person"], strict=True)) <= planted
    assert len(tsv("out/rows.tsv")) == 400
    assert tsv("out/per_child.tsv")["mutations"].sum() == len(calls) > 30
    assert "Added" in conatlas("dnm joint.vcf --ped joint.ped --min-depth 30")


def test_a_limit_and_no_limits_are_refused_together(conatlas):
    shutil.copy(CASES / "trio_with_parents.vcf", "trio.vcf")
    assert "--no-limits, not both" in conatlas("dnm trio.vcf --min-depth 30 --no-limits")


def test_a_vcf_can_come_through_a_pipe(conatlas):
    os.mkfifo("calls.vcf")
    data = (CASES / "trio_with_parents.vcf").read_bytes()
    threading.Thread(target=Path("calls.vcf").write_bytes, args=[data], daemon=True).start()
    conatlas("dnm calls.vcf --out out")
    assert tsv("out/by_class.tsv")["observed"].tolist() == [0, 0, 1, 1]


def test_a_bcf_is_annotated_and_analysed(conatlas):
    shutil.copytree(CASES, ".", dirs_exist_ok=True)
    conatlas("genome import toy.fa --assembly toy")
    conatlas("genes import toy.gtf --assembly toy")
    conatlas("annotate toy.bcf --assembly toy --out toy.tsv")
    assert tsv("toy.tsv")["POS"].tolist() == [131, 194, 653, 1158, 1158, 1725]
    conatlas("dnm toy.bcf --trios 10 --assembly toy --rates exac --out toy")
    assert tsv("toy/rows.tsv")["consequence_as_written"].tolist() == tsv("toy.tsv")["consequence"].tolist()


def test_hails_table_is_annotated_and_analysed(conatlas):
    shutil.copy(CASES / "hail_locus_alleles.tsv", ".")
    conatlas("annotate hail_locus_alleles.tsv --assembly hg38 --out hail.tsv")
    assert tsv("hail.tsv")["state_status"].tolist() == ["ok"]
    printed = conatlas("dnm hail_locus_alleles.tsv --trios 10 --assembly hg38 --sequencing genomes --out hail")
    assert "Tested 1 mutations" in printed


def test_genes_without_a_mane_row_keep_their_longest_transcript(conatlas, mirror):
    conatlas(f"constraint --counts {mirror}/lab_files/gnomad_v4.0_excerpt.tsv --out o.tsv")
    genes = tsv("o.tsv").set_index("gene")
    assert len(genes) == 238
    assert genes.loc["USP28", "transcript"] == "ENST00000003302"


@pytest.mark.parametrize("options", ["", "--positive Pathogenic,Likely_pathogenic", "--negative Benign"])
def test_uncertain_variants_are_no_negatives(conatlas, options):
    labels = {"Pathogenic": 9, "Likely_pathogenic": 8, "Benign": 1, "Uncertain_significance": 10, "Conflicting": 10}
    Path("v.tsv").write_text(table([["label", "cadd"], *labels.items()]))
    conatlas(f"scores evaluate v.tsv {options} --out o.tsv")
    assert tsv("o.tsv").loc[0, ["positives", "negatives", "auroc"]].tolist() == [2, 1, 1]


def test_odd_cells_late_scores_and_columns_that_are_no_scores(conatlas):
    draw = np.random.default_rng(0)
    rows = 7000
    variants = pd.DataFrame({"label": draw.integers(2, size=rows), "Start": range(rows), "End": range(rows)})
    variants = variants.assign(VariationID=range(rows), ID=range(rows), start_loss=draw.random(rows))
    variants["odd"] = ["0.1;0.2", "<0.001", *draw.random(rows - 2)]
    variants["late"] = pd.Series(draw.random(rows))[6000:]
    variants.to_csv("v.tsv", sep="\t", index=False)
    conatlas("scores evaluate v.tsv --out o.tsv")
    missing = tsv("o.tsv").groupby("score")["missing"].first()
    assert missing.to_dict() == {"start_loss": 0, "odd": 2, "late": 6000}
