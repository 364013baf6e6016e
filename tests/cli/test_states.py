import contextlib
import gzip
import io
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from conatlas.cli.main import main
from conatlas.data import queries, sources
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states.settings import atlas_states
from tests import made_up
from tests.dashboard import CONATLAS, ROOT

SEGMENT = "states segment a.maf --reference mm10 --model model.txt"
TRAIN = "states train a.maf --reference mm10 --states 4"
LAYOUTS = ("plain", "dense", "expanded")
OUTCOMES = made_up.planted_outcomes(20_000, 0)


def write_inputs(folder):
    (folder / "a.maf").write_text(made_up.maf_text(OUTCOMES, start=190_000))
    (folder / "model.txt").write_text(made_up.model_text())


@pytest.fixture(autouse=True)
def files(tmp_path):
    write_inputs(tmp_path)


def read_bed(path):
    return pd.read_csv(path, sep="\t", names=["chrom", "start", "end", "state"])


class Journey(NamedTuple):
    folder: Path
    store: Store
    printed: dict[str, str]


@pytest.fixture(scope="module")
def journey(store, tmp_path_factory):
    """Train, segment, enrich and export, both through the store and from file to file."""
    folder = tmp_path_factory.mktemp("journey")
    write_inputs(folder)
    (folder / "x.bed").write_text("track name=x\n1 190000 195000\n1 194000 196000\n")
    copy = Store(shutil.copytree(store.root, folder / "store"))

    def run(line):
        stdout = io.StringIO()
        with contextlib.chdir(folder), contextlib.redirect_stdout(stdout), pytest.raises(SystemExit) as ended:
            main([*line.split(), "--store", str(copy.root)])
        assert not ended.value.code
        return stdout.getvalue()

    printed = {}
    run(f"{SEGMENT} --out part.bed")
    run(f"{SEGMENT} --out whole.bed.gz --whole-chromosomes")
    printed["train"] = run(f"{TRAIN} --iterations 3 --name m")
    run(f"{TRAIN} --iterations 3 --out direct.txt --threads 1")
    run("states export m --out stored.txt")
    run("states segment a.maf --reference mm10 --model m")
    run("states segment a.maf --reference mm10 --model direct.txt --out direct.bed")
    for layout in LAYOUTS:
        run(f"states export m-segments --layout {layout} --out {layout}.bed")
        run(f"states export {layout}.bed --out {layout}-again.bed")
    printed["enrich"] = run("states enrich m-segments x.bed")
    return Journey(folder, copy, printed)


@pytest.mark.parametrize(("file", "span"), [("part.bed", (190_000, 210_000)), ("whole.bed.gz", (0, 210_050))])
def test_segments_tile_the_aligned_span_or_the_whole_chromosome(journey, file, span):
    rows = read_bed(journey.folder / file)
    assert (rows["start"].iloc[0], rows["end"].iloc[-1]) == span
    assert rows["start"].tolist()[1:] == rows["end"].tolist()[:-1]
    assert (rows["state"] != rows["state"].shift()).all()


def test_covering_the_whole_chromosome_changes_no_state(journey):
    part = read_bed(journey.folder / "part.bed")[1:-1]
    whole = read_bed(journey.folder / "whole.bed.gz").query("190_000 < start and end < 210_000")
    assert part.to_numpy().tolist() == whole.to_numpy().tolist()


def test_training_says_how_many_states_it_learned(journey):
    assert "4 states" in journey.printed["train"]


def test_a_stored_model_exports_as_the_file_that_training_writes(journey):
    # Only training knows the first line's log-likelihood.
    _, _, direct = (journey.folder / "direct.txt").read_text().partition("\n")
    _, _, stored = (journey.folder / "stored.txt").read_text().partition("\n")
    assert direct == stored


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_reads_back_as_the_segmentation(journey, layout):
    assert (journey.folder / f"{layout}-again.bed").read_text() == (journey.folder / "direct.bed").read_text()


def test_enrichment_says_how_many_bases_it_counted(journey):
    assert "over 20,000 bases" in journey.printed["enrich"]


def test_stored_folds_equal_counting_base_by_base(journey):
    rows = read_bed(journey.folder / "direct.bed")
    segment_states = rows["state"].str.removeprefix("E").astype(int)
    states = pd.Series(np.repeat(segment_states, rows["end"] - rows["start"]).to_numpy())
    naive = (states[:6000].value_counts(normalize=True) / states.value_counts(normalize=True)).fillna(0)
    stored = queries.table(journey.store.get("m-segments-enrichments", "enrichment"), "enrichments")
    assert stored.set_index("state")["fold"].to_dict() == pytest.approx(naive.to_dict())


def test_finished_runs_leave_no_work_behind(journey):
    assert not list(journey.store.work_folder().iterdir())


GENES = {
    "gtf": 'gene_id "g"; transcript_id "t";',
    "unquoted": "gene_id g; transcript_id t;",
    "gff3": "ID=e;Parent=t",
    "jgi": 'name "t"; transcriptId 7',
}


@pytest.mark.parametrize("style", GENES)
def test_gene_models_give_six_annotations(conatlas, style):
    rows = [("exon", 3001, 3100), ("CDS", 3051, 3100), ("exon", 4001, 5000), ("start_codon", 1, 3)]
    Path("g.gff.gz").write_bytes(
        gzip.compress(made_up.table(["chr1", "x", *row, ".", "-", ".", GENES[style]] for row in rows).encode())
    )
    Path("s.bed").write_text("chr1\t0\t4000\tE1\nchr1\t4000\t10000\tE2\n")
    conatlas("states enrich s.bed g.gff.gz --out e.txt")
    table = pd.read_csv("e.txt", sep="\t", index_col=0)
    assert table.loc["Base"].to_dict() == {
        "Genome %": 100,
        "Exons": 11,
        "CDS": 0.5,
        "Genes": 20,
        "TSS": 0.01,
        "TES": 0.01,
        "TSS ±2 kb": 40.01,
    }
    assert table.loc["1", ["TSS", "TES"]].tolist() == [0, 2.5]


CHAIN = "chain 1 chr1 50 + 0 30 chr9 100 - 0 33 1\n10 2 5\n18\n\n"


@pytest.fixture
def two_assemblies(tmp_path):
    (tmp_path / "a.bed").write_text("chr1\t0\t10\tE1\nchr1\t10\t30\tE2\n")
    (tmp_path / "b.bed").write_text("chr9\t60\t85\tE5\nchr9\t85\t100\tE7\n")


def test_compare_follows_a_chain_onto_the_minus_strand(conatlas, two_assemblies):
    Path("c.chain").write_text(CHAIN)
    table = pd.read_csv(io.StringIO(conatlas("states compare a.bed b.bed --chain c.chain --all-pairs")), sep="\t")
    assert table[["state", "other_state", "bases"]].to_numpy().tolist() == [[1, 7, 10], [2, 5, 18]]
    assert table["fold"].tolist() == pytest.approx([2.8, 28 / 18])


def test_compare_needs_a_base_in_common(conatlas, two_assemblies):
    assert "no base in common" in conatlas("states compare a.bed b.bed")


def test_compare_refuses_a_chain_that_is_cut_short(conatlas, two_assemblies):
    Path("c.chain").write_text(CHAIN.removesuffix("18\n\n"))
    assert "cut short" in conatlas("states compare a.bed b.bed --chain c.chain")


def test_the_bundled_excerpt_segments_as_it_was_bundled(conatlas):
    maf = sources.BUNDLED / "alignments/hg38_8way.maf.gz"
    conatlas(f"states segment {maf} --reference hg38 --model hg38-8way --out new.bed")
    table = pd.read_csv(io.StringIO(conatlas("states compare new.bed hg38-8way-segments")), sep="\t")
    assert (table["state"] == table["other_state"]).all()
    assert table["bases"].sum() > 0.9999 * 210_155


def test_the_bundled_genes_are_in_the_chromosomes_coordinates():
    gtf = sources.BUNDLED / "alignments/hg38_8way.gtf.gz"
    genes = pd.read_csv(gtf, sep="\t", header=None, usecols=[3, 8], names=["start", "attributes"])
    assert genes["start"][genes["attributes"].str.contains('"AXIN1"')].min() == 287_440


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("states segment a.maf --reference mm10 --model hg38-8way", "model of hg38, not of mm10"),
        ("states segment a.maf --reference rn6 --model model.txt --out o.bed", "has no mm10. It lacks the model's rn6"),
        (f"{SEGMENT} --out o.txt", "must end in .bed"),
        (f"{SEGMENT} --out no/o.bed", "cannot be written"),
        ("states train a.maf --reference mm10 --out a.maf", "is an input too"),
        ("states train a.maf --reference mm10 --tree model.txt --out o.bed", "model.txt"),
        ("states train a.maf --reference mm10 --ignore-species cow", "has no cow"),
        ("states train unread.maf --reference mm10 --name hg38-8way --replace", "is the bundled state model"),
        ("states compare hg38-8way-segments mm9-30way-segments", "Give --chain"),
        ("states enrich hg38-8way-segments exons.hg19.bed", "is named for hg19"),
        ("states enrich mm9-30way-segments far.bed", "past the end of chr10"),
        ("states enrich hg38-8way-segments far.bed", "No annotation overlaps"),
    ],
)
def test_bad_input_ends_with_one_message_and_no_file(conatlas, line, cause):
    for name in ("exons.hg19.bed", "far.bed"):
        Path(name).write_text("chr10\t200000000\t200000100\n")
    assert cause in conatlas(line)
    assert not list(Path().glob("*o.bed*"))


def test_an_alignment_of_far_fewer_species_is_refused(conatlas):
    outcomes = np.tile(OUTCOMES[:, :1], (6, 1))
    Path("few.maf").write_text(made_up.maf_text(outcomes, species=["rn4"]).replace("mm10.", "mm9."))
    line = "states segment few.maf --reference mm9 --model mm9-30way --out o.bed"
    assert "never shows 28 of the model's 29" in conatlas(line)
    assert "Wrote" in conatlas(f"{line} --allow-missing-species")


def test_the_atlas_rule_for_the_number_of_states():
    assert [atlas_states(species) for species in (24, 25, 50, 51, 100)] == [25, 50, 50, 51, 100]


def long_run(line, tmp_path, finished, least):
    """Starts a command on 152 chunks, and returns once that many results are on disk."""
    scattered = (made_up.maf_text(OUTCOMES[:50], start=200_000 * chunk, size=30_020_050) for chunk in range(150))
    blocks = made_up.maf_text(OUTCOMES, start=30_000_000), made_up.maf_text(OUTCOMES, "chr2"), *scattered
    (tmp_path / "a.maf").write_text("".join(blocks))
    arguments = [
        f"{tmp_path}/{word}" if word.endswith((".maf", ".txt", ".bed", ".tsv")) else word for word in line.split()
    ]
    process = subprocess.Popen(
        [*CONATLAS, *arguments, "--work", tmp_path / "work", "--store", tmp_path / "store"], cwd=ROOT
    )
    while True:
        done = list(tmp_path.glob(f"work/*/{finished}"))
        if len(done) >= least:
            return process, done
        assert process.poll() is None
        time.sleep(0.01)


# The command, the pattern of its finished work, how many such files to wait for, and its output.
RUNS = {
    "segment": (f"{SEGMENT} --out o.bed --whole-chromosomes", "segment-*/[0-9]*", 20, "o.bed"),
    "alleles": (f"{SEGMENT.replace('segment', 'alleles')} --window 2 --out o.tsv", "alleles-*/[0-9]*", 10, "o.tsv"),
    "train": (f"{TRAIN} --out o.txt --whole-chromosomes --chunks 152 --iterations 3", "train-*.npz", 2, "o.txt"),
}


@pytest.mark.parametrize("kind", RUNS)
def test_a_killed_run_resumes_without_redoing_its_work(conatlas, tmp_path, kind):
    line, finished, least, out = RUNS[kind]
    process, done = long_run(line, tmp_path, finished, least)
    process.kill()
    assert process.wait()
    assert not Path(out).exists()
    stamps = {path: path.stat().st_mtime_ns for path in [*done, *tmp_path.glob("work/*/0.pieces")]}
    conatlas(f"{line} --work work --keep-work")
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps}
    assert not list(tmp_path.glob(f".{out}.*"))
    resumed = Path(out).read_bytes()
    conatlas(line)
    assert resumed == Path(out).read_bytes()


@pytest.mark.parametrize("kind", RUNS)
def test_a_cluster_that_loses_a_worker_gives_the_same_file(conatlas, tmp_path, kind):
    line, finished, least, out = RUNS[kind]
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path / "dask"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster):
        process, _ = long_run(f"{line} --scheduler {cluster.scheduler_address}", tmp_path, finished, least)
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert process.poll() is None
        assert process.wait(200) == 0
    clustered = Path(out).read_bytes()
    conatlas(line)
    assert clustered == Path(out).read_bytes()
