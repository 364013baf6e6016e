"""The saved answers of ConsHMM 1.1."""

import gzip
import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment

from conatlas.data.errors import InputError
from conatlas.data.segments import SegmentReader
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.hmm.inference import Hmm
from conatlas.pipeline.conshmm.states.enrich import enrich
from conatlas.pipeline.conshmm.states.segmentations import open_segmentation
from conatlas.pipeline.conshmm.states.segmenting import check_species, segment
from conatlas.pipeline.conshmm.states.settings import TrainingSettings
from conatlas.pipeline.conshmm.states.training import train
from conatlas.pipeline.core.workers import open_workers
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.state_model import model_text, read_model
from tests.conftest import quiet
from tests.made_up import read_alignment, source, unpack

HG19 = "models/hg19_multiz100way/raw_order/model_100.txt"
HG38 = "models/hg38_multiz100way_2018/model_100.txt"
MOUSE = "mm10_24way_chrY"
MODELS = {
    "hg19_100way_chr22": HG19,
    "hg38_100way_chr21": HG38,
    "hg38_100way_MALAT1": HG38,
    MOUSE: f"expected/{MOUSE}/model_25.iter10.txt.gz",
}


@pytest.fixture(scope="module")
def folder(mirror):
    return mirror / "conshmm"


@pytest.fixture(scope="module")
def alignments(folder, tmp_path_factory):
    paths = {name: next(folder.glob(f"maf/{name}.maf*")) for name in MODELS}
    found = {
        name: read_alignment(tmp_path_factory.mktemp("maf"), path, reference=name[:4]) for name, path in paths.items()
    }
    # The mouse answers are for the first ten chunks.
    return found | {
        "all": found[MOUSE],
        MOUSE: replace(found[MOUSE], sequences=found[MOUSE].sequences.assign(end=2_000_000)),
    }


@pytest.mark.parametrize("name", MODELS)
def test_observations_equal_conshmms(folder, alignments, name):
    paths = sorted((folder / "expected" / name).glob("observations/*" if name == MOUSE else "observations.*"))
    assert paths
    for number, path in enumerate(paths):
        text = gzip.decompress(path.read_bytes()).replace(b"\t\n", b"\n")
        theirs = pd.read_csv(io.BytesIO(text), sep="\t", skiprows=1, dtype="int8")
        species = [column.removesuffix("_aligned") for column in theirs.columns if column.endswith("_aligned")]
        chunk = alignments[name].chunks(species, whole=False)[number]
        ours = unpack(chunk.load(len(species)).codes, len(species))
        their_aligned = theirs[[f"{genome}_aligned" for genome in species]].to_numpy(int)
        their_matched = theirs[[f"{genome}_matched" for genome in species]].to_numpy(int)
        assert (their_aligned == (ours > 0)).all()
        # ConsHMM writes 2 where the species does not align.
        assert (their_matched == np.array([2, 0, 1])[ours]).all()


def test_the_whole_mouse_chromosome_is_counted_once(folder, alignments):
    species = alignments["all"].species
    totals = 0
    bases = 0
    for chunk in alignments["all"].chunks(species, whole=True):
        reference, codes = chunk.load(len(species))
        outcomes = unpack(codes[codes.any(axis=1)], len(species))
        totals += np.column_stack([(outcomes > 0).sum(axis=0), (outcomes == 2).sum(axis=0)])
        bases += np.count_nonzero(reference)
    theirs = pd.read_csv(folder / f"expected/{MOUSE}/whole_chromosome_counts.tsv", sep="\t", index_col=0)
    assert bases == theirs.loc["mm10", "aligned"]
    assert totals.tolist() == theirs.loc[species].to_numpy().tolist()


@pytest.mark.parametrize("name", MODELS)
def test_the_segmentation_equals_conshmms(folder, alignments, tmp_path, name):
    model = read_model(Source.open(folder / MODELS[name]))
    alignment = alignments[name]
    check_species(alignment, model, (), allow_missing=False)
    with open_workers() as workers:
        blocks = list(segment(alignment, model, workers, quiet, whole=False))
    ours = np.concatenate([np.repeat(block.state, block.end - block.start) for block in blocks])
    with open_segmentation(Store(tmp_path), str(folder / f"expected/{name}/segments.bed.gz")) as expected:
        theirs = SegmentReader(expected).states(blocks[0].chrom, *alignment.sequences.iloc[0][["start", "end"]])
    assert (ours == theirs).mean() >= 0.9999


@pytest.mark.parametrize("name", MODELS)
def test_enrichments_equal_conshmms(folder, tmp_path, name):
    theirs = pd.read_csv(folder / f"expected/{name}/enrichment.txt", sep="\t", index_col=0)
    with open_segmentation(Store(tmp_path), str(folder / f"expected/{name}/segments.bed.gz")) as segmentation:
        text = enrich(segmentation, [folder / "annotations" / name[:4] / file for file in theirs.columns[1:]]).text()
    ours = pd.read_csv(io.StringIO(text), sep="\t", index_col=0)
    pd.testing.assert_frame_equal(ours, theirs, check_exact=False, rtol=0, atol=1.01e-5, check_names=False)


@pytest.mark.parametrize(
    ("name", "states", "iterations"), [(MOUSE, 25, 1), (MOUSE, 25, 10), ("hg38_100way_chr21", 100, 3)]
)
def test_training_gives_conshmms_curve_and_model(folder, alignments, name, states, iterations):
    theirs = read_model(Source.open(folder / f"expected/{name}/model_{states}.iter{iterations}.txt.gz"))
    with open_workers() as workers:
        ours, curve = train(alignments[name], TrainingSettings(states=states, iterations=iterations), workers, quiet)
    expected = pd.read_csv(folder / f"expected/{name}/log_likelihood.tsv", sep="\t")["log_likelihood"][:iterations]
    # ConsHMM was also given the species that the excerpt lacks. Each starts with P(unaligned) = 0.99, and then 1.
    curve.loc[0, "log_likelihood"] += (len(theirs.species) - len(ours.species)) * curve["bases"][0] * np.log(0.99)
    assert curve["log_likelihood"].tolist() == pytest.approx(expected.tolist(), abs=0.01)
    ours = read_model(source(model_text(ours)))
    seen = [theirs.species.index(species) for species in ours.species]
    _, order = linear_sum_assignment(abs(theirs.matched[:, None, seen] - ours.matched).sum(axis=2))
    ours = ours.renumbered(order)
    for part in ("aligned", "matched"):
        assert abs(getattr(ours, part) - getattr(theirs, part)[:, seen]).max() < 1e-6
    for part in ("initial", "transitions"):
        assert abs(getattr(ours, part) - getattr(theirs, part)).max() < 1e-6


def test_the_46_way_alignment_does_not_fit_the_100_way_model(folder, tmp_path):
    alignment = read_alignment(tmp_path, folder / "maf/hg19_46way_chrY.maf", reference="hg19")
    with pytest.raises(InputError, match=r"has no .*panTro2.* lacks the model's .*panTro4"):
        check_species(alignment, read_model(Source.open(folder / HG19)), (), allow_missing=False)


@pytest.mark.parametrize("name", ["sarbecovirus", "vertebrateCoV"])
def test_the_authors_browser_tracks_read_as_their_plain_files(folder, tmp_path, name):
    stem = f"{folder}/published_segmentations/wuhCor1.{name}ConsHMM"
    states = []
    for suffix in (".bed", ".segments.bed"):
        with open_segmentation(Store(tmp_path), stem + suffix) as dataset:
            reader = SegmentReader(dataset)
            states.append(reader.states(reader.chromosomes[0], 0, 29_903))
    of_track, of_plain_file = states
    assert of_track.all()
    assert (of_track == of_plain_file).all()


def test_the_forward_pass_settles_in_runs_of_one_column_so_that_sparse_alignments_are_quick(folder, alignments):
    model = read_model(Source.open(folder / MODELS[MOUSE]))
    chunks = alignments["all"].chunks(model.species, whole=False)[::40]
    steady = [Hmm(model)._forward(chunk.load(len(model.species)).codes).steady.mean() for chunk in chunks]
    assert np.mean(steady) > 0.5
