import io
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pybigtools
import pytest

from conatlas.api.alleles.region import region
from conatlas.api.scores.evaluation import evaluate_scores
from conatlas.api.scores.tracks import import_scores, score_blockiness, score_coverage
from conatlas.api.variants.annotation import annotate
from conatlas.api.variants.score_annotator import ScoreAnnotator
from conatlas.callbacks.region import blocks as region_blocks
from conatlas.callbacks.site import Site
from conatlas.components.blocks import Chart
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.scores import importing
from conatlas.pipeline.scores.linked import LinkError
from conatlas.pipeline.scores.lookup import StoredTrack, mean_scores, variant_scores
from tests.api.test_gene import ON_GRCH38, notes, titled, uploaded
from tests.gene_page import gene_blocks
from tests.indexed import BY_POSITION, CADD_HEADER, bgzipped, indexed

CASES = Path(__file__).parents[1] / "cases"
CADD = (CASES / "cadd_noversion.tsv").read_text()
ALPHAMISSENSE = (CASES / "alphamissense.tsv").read_text()
OTHER_TRANSCRIPTS = "".join(
    f"chr1\t70001\tG\t{alt}\thg38\tQ2\tENST2\tV9L\t{score}\tambiguous\n" for alt, score in (("T", 0.5), ("A", 0.4))
)
RUNS = [("chr1", 10, 20, 0.25), ("chr1", 20, 21, -1.5), ("chr1", 40_000, 90_000, 3.0)]
BEDGRAPH = "".join("\t".join(map(str, run)) + "\n" for run in RUNS)
NONE = np.nan


@pytest.fixture(scope="module")
def lab(store, tmp_path_factory):
    return Store(shutil.copytree(store.root, tmp_path_factory.mktemp("linked") / "store"))


@pytest.fixture
def add(lab):
    """Imports files as the score `mine`."""

    def imported(*paths, assembly="hg38", **options):
        import_scores(paths, assembly=assembly, name="mine", replace=True, store=lab, **options)
        return lab.get("mine", "scores")

    return imported


def scores_of(dataset, *variants):
    sites = pd.DataFrame(variants, columns=["start", "ref", "alt"]).assign(chrom="1")
    return variant_scores(dataset, sites.assign(start=sites["start"] - 1))["score"].tolist()


def info_cells(lab, assembly="hg38"):
    written = io.BytesIO()
    annotate(CASES / "cadd_query.vcf", out=written, assembly=assembly, store=lab)
    return [line.split("\t")[7] for line in written.getvalue().decode().splitlines() if not line.startswith("#")]


@pytest.mark.parametrize("copy", [False, True])
def test_an_indel_finds_its_score_however_it_is_written(add, tmp_path, copy):
    dataset = add(indexed(tmp_path / "cadd.gz", CADD + "1\t300\tGCA\tGA\t1\t7\n1\t400\tTC\tGC\t1\t8\n"), copy=copy)
    assert dataset.has("scores") == copy
    expected = {
        (100, "ATT", "AT"): 25.1,
        (99, "CAT", "CA"): 25.1,
        (101, "T", "-"): 25.1,
        (100, "-", "T"): 24,
        (100, "ATT", "ATTT"): 24,
        (199, "ACG", "ATG"): 3.3,
        (300, "GC", "G"): 7,
        (400, "T", "G"): 8,
        (100, "A", "AG"): NONE,
        (100, "A", "<DEL>"): NONE,
        (101, "T", ""): NONE,
    }
    assert scores_of(dataset, *expected) == pytest.approx(list(expected.values()), nan_ok=True)


def test_each_allele_is_scored_and_an_empty_info_is_a_dot(add, lab):
    add(CASES / "cadd_noversion.tsv", assembly="toy")
    first, *_, last = info_cells(lab, "toy")
    assert first.startswith("PHRED_MINE=26.2,25.1,24")
    assert last == "."


@pytest.mark.parametrize("copy", [False, True])
def test_alphamissense_gives_a_variant_the_highest_of_its_transcripts(add, tmp_path, copy):
    dataset = add(indexed(tmp_path / "am.gz", ALPHAMISSENSE + OTHER_TRANSCRIPTS), copy=copy)
    assert scores_of(dataset, (70001, "G", "T"), (70001, "G", "A")) == pytest.approx([0.5, 0.72])


def test_alphamissense_is_no_phred_score_and_tells_its_assembly(add, lab):
    add(CASES / "alphamissense.tsv")
    variants = pd.DataFrame({"chrom": "1", "pos": 70001, "ref": "G", "alt": ["T", "A"]})
    assert annotate(variants, assembly="hg38", store=lab)["score_mine"].tolist() == pytest.approx([0.31, 0.72])
    judged = evaluate_scores(variants.assign(label=[0, 1]), stored="mine", assembly="hg38", store=lab)
    assert set(judged.thresholds["background"]) == {"the negatives"}
    with pytest.raises(InputError, match="is of hg38, not hg19"):
        add(CASES / "alphamissense.tsv", assembly="hg19")


@pytest.mark.parametrize("form", ["bigWig", "bedGraph"])
def test_a_linked_track_serves_variants_views_and_features(add, tmp_path, form):
    path = tmp_path / "track"
    if form == "bigWig":
        pybigtools.open(str(path.with_suffix(".bw")), "w").write({"chr1": 10**7}, iter(RUNS))
        path = path.with_suffix(".bw")
    else:
        indexed(path, BEDGRAPH, "-p bed")
    dataset = add(path)
    found = scores_of(dataset, *((at, "A", "C") for at in (90_000, 10, 11, 21, 22, 90_001, 10**8)))
    assert found == pytest.approx([3, NONE, 0.25, -1.5, NONE, NONE, NONE], nan_ok=True)
    means = mean_scores(dataset, "1", np.arange(0, 60_001, 20_000))
    assert means == pytest.approx([1 / 11, NONE, 3], nan_ok=True)
    assert np.isnan(mean_scores(dataset, "1", np.arange(100, 110))).all()
    assert StoredTrack(dataset).between("1", 19, 22) == pytest.approx([0.25, -1.5, NONE], nan_ok=True)
    with pytest.raises(LinkError, match="only in views of up to"):
        mean_scores(dataset, "1", np.arange(0, 10**7, 10**5))


def test_cadds_files_of_snvs_and_of_indels_are_one_score(add, tmp_path):
    snvs = indexed(tmp_path / "snvs.gz", CADD_HEADER + "chr1\t100\tA\tG\t1\t5\n")
    dataset = add(snvs, indexed(tmp_path / "indels.gz", CADD, "-C " + BY_POSITION))
    assert scores_of(dataset, (100, "A", "G"), (100, "AT", "A")) == pytest.approx([5, 25.1])


def test_reference_bases_are_checked_against_a_linked_file(add, tmp_path):
    dataset = add(indexed(tmp_path / "cadd.gz", CADD))
    sites = pd.DataFrame({"chrom": "chr1", "start": [199, 199, 99, 299], "ref": list("CGAC"), "alt": "T"})
    assert variant_scores(dataset, sites)["wrong"].tolist() == pytest.approx([0, 1, 0, NONE], nan_ok=True)


def test_a_file_that_goes_during_annotation_leaves_cells_that_are_counted(add, tmp_path):
    path = indexed(tmp_path / "cadd.gz", CADD)
    annotator = ScoreAnnotator(add(path), "calls.vcf")
    path.unlink()
    added = annotator(pd.DataFrame({"chrom": "1", "start": [199, 299], "ref": "C", "alt": "T"}))
    assert added.isna().sum().to_dict() == {"phred_mine": 2, "raw_mine": 2}
    assert "2 variants were not looked up" in annotator.summary()[-1]


def test_two_scores_for_a_base_are_refused_when_it_is_looked_up(add, tmp_path):
    dataset = add(indexed(tmp_path / "track.gz", "1\t0\t900\t1\n1\t5\t6\t2\n1\t500\t600\t3\n", "-p bed"))
    with pytest.raises(LinkError, match="two scores"):
        scores_of(dataset, (550, "A", "C"))


def rewritten_at_the_same_time(path):
    before = path.stat()
    os.utime(bgzipped(path, CADD.replace("25.1", "21.5")), ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.rename(path.with_name("moved")), "its file .*cadd.gz is no longer there"),
        (lambda path: Path(f"{path}.tbi").unlink(), "its index .* is no longer there"),
        (lambda path: Path(f"{path}.tbi").write_bytes(b""), "its index .* has changed"),
        (rewritten_at_the_same_time, "its file .* has changed"),
    ],
)
def test_a_file_that_is_not_as_it_was_linked_gives_no_score(add, tmp_path, spoil, cause):
    path = indexed(tmp_path / "cadd.gz", CADD)
    dataset = add(path)
    assert scores_of(dataset, (200, "C", "T")) == pytest.approx([3.3])
    spoil(path)
    with pytest.raises(LinkError, match=cause):
        scores_of(dataset, (200, "C", "T"))


def test_annotate_goes_on_without_a_moved_file_and_says_so(add, lab, tmp_path, caplog):
    path = indexed(tmp_path / "cadd.gz", CADD)
    add(path)
    assert "PHRED_MINE=3.3" in info_cells(lab)[2]
    path.unlink()
    info = info_cells(lab)[2]
    assert "ATLAS_CONSEQUENCE" in info
    assert "MINE" not in info
    assert "cadd.gz is no longer there" in caplog.text


def test_region_and_the_gene_page_show_a_linked_score_or_say_why_not(add, lab, tmp_path):
    path = indexed(tmp_path / "cadd.gz", CADD_HEADER + "2\t165342465\tG\tA\t4\t31\n")
    add(path)
    cohort = uploaded(lab, [f"a,{ON_GRCH38},SCN2A,missense,case"], "GRCh38")
    assert region("SCN2A R853Q", table="GRCh38-transcripts", store=lab).table["mine"].max() == 31
    listing = titled(gene_blocks(lab, "SCN2A", analysed=cohort), "De novo mutations: 1")
    assert listing.table[listing.columns[-1].field].tolist() == [31]

    path.unlink()
    view = {"table": "GRCh38-transcripts", "at": "SCN2A", "file": None, "analysed": None}
    chart = next(block for block in region_blocks(Site(lab), view) if isinstance(block, Chart))
    assert "cadd.gz is no longer there" in chart.method
    assert "cadd.gz is no longer there" in notes(gene_blocks(lab, "SCN2A", analysed=cohort))


@pytest.mark.parametrize("summary", [score_blockiness, score_coverage])
def test_a_summary_of_the_whole_genome_asks_for_a_copy(add, lab, tmp_path, summary):
    add(indexed(tmp_path / "cadd.gz", CADD))
    with pytest.raises(InputError, match="Import it again as a copy"):
        summary("mine", store=lab)


def test_a_file_too_large_to_copy_is_told_how_to_get_an_index(add, tmp_path, monkeypatch):
    path = bgzipped(tmp_path / "cadd.gz", CADD)
    monkeypatch.setattr(importing, "MOST_ROWS_UNASKED", 2)
    with pytest.raises(InputError, match=f"has no index.*tabix -f -s 1 -b 2 -e 2 {path}"):
        add(path)
    assert add(path, copy=True).has("scores")
    monkeypatch.setattr(importing, "BYTES_PER_ROW", 10**15)
    with pytest.raises(InputError, match="Leave out `copy`"):
        add(indexed(path, CADD), copy=True)


def test_a_score_that_runs_the_other_way_is_pointed_out_and_reversed(caplog):
    variants = pd.DataFrame({"label": [0, 1] * 20, "SIFT": [0.6, 0.01] * 19 + [0.0, 0.9]})
    as_given = evaluate_scores(variants).by_score
    assert "Lower values of SIFT mark the positives" in caplog.text
    caplog.clear()
    result = evaluate_scores(variants, reverse="SIFT").by_score
    assert set(result["score"]) == {"SIFT (reversed)"}
    assert result["auroc"].tolist() == pytest.approx(1 - as_given["auroc"])
    assert "Lower values" not in caplog.text
