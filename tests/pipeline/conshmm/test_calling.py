"""Allele-specific states against decoding the changed alignment again, and against ConsHMM's saved answers."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from conatlas.data.alleles import UNKNOWN_BASE, joined
from conatlas.pipeline.conshmm.alignment.observations import pack
from conatlas.pipeline.conshmm.alleles.calling import AlleleCaller
from conatlas.pipeline.conshmm.hmm.inference import Hmm
from conatlas.pipeline.core.workers import open_workers
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.state_model import read_model
from tests import made_up
from tests.conftest import quiet

MODEL = read_model(made_up.source(made_up.model_text()))
HUMAN_MODELS = {"hg19": "hg19_multiz100way/raw_order", "hg38": "hg38_multiz100way_2018"}
GAP = ord("-")


def called(alignment, model, flank=None):
    caller = AlleleCaller(alignment, model, flank)
    with open_workers() as workers:
        parts = [stretch.bases for stretch in caller.stretches(workers, quiet)]
    return joined(parts[0].chrom, *parts), caller.agreement()


def observed(species_bases, ref):
    outcomes = (species_bases != GAP).astype(int) + (species_bases == ref)
    return pack(outcomes.T.astype(np.uint8))


def changed(ref, position, allele):
    return np.r_[ref[:position], ord(allele), ref[position + 1 :]]


def reference_and_species(planted):
    """The rows of `planted_bases`, with the species in the model's order."""
    return planted[0], planted[[1 + made_up.SPECIES.index(name) for name in MODEL.species]]


@pytest.mark.parametrize("kind", ["plain", "certain", "alike"])
def test_exact_states_equal_decoding_each_changed_chunk(tmp_path, kind):
    """With certain matches, many alleles have no state that can both be reached and emit them.

    With states that are alike, the best often leads by less than the error of the rough logarithms.
    """
    planted = made_up.planted_bases(900, 1)
    planted[1:, 300:700] = GAP
    model = MODEL
    if kind == "alike":
        match = 0.5 + MODEL.match / 20
        aligned = 0.5 + MODEL.aligned / 50
        transitions = 0.95 / MODEL.states + 0.05 * MODEL.transitions
        model = replace(
            MODEL, match=match, mismatch=1 - match, aligned=aligned, unaligned=1 - aligned, transitions=transitions
        )
    if kind == "certain":
        match = np.where([[True], [False], [True], [True]], 1.0, MODEL.match)
        model = replace(MODEL, match=match, mismatch=1 - match)
    alignment = made_up.read_alignment(tmp_path, made_up.bases_maf(planted, 0, size=900), reference="mm10")
    bases, _ = called(alignment, model)

    hmm = Hmm(model)
    ref, others = reference_and_species(planted)
    naive = [
        [hmm.decode(observed(others, changed(ref, position, allele)))[position] for position in range(900)]
        for allele in "ACGT"
    ]
    assert (bases.states[UNKNOWN_BASE] == hmm.decode(observed(others, ref))).all()
    assert (bases.states[:UNKNOWN_BASE] == naive).all()
    assert (bases.states[0] != bases.states[1]).any()


@pytest.fixture(scope="module", params=[0, 1, 10])
def windows(request, tmp_path_factory):
    """205 bases, from 200 before a chunk's end to the chromosome's."""
    planted = made_up.planted_bases(205, 2)
    planted[1:, 60:120] = GAP
    text = made_up.bases_maf(planted, 199_800, size=200_005)
    alignment = made_up.read_alignment(tmp_path_factory.mktemp("windows"), text, reference="mm10")
    bases, agreement = called(alignment, MODEL, request.param)
    return SimpleNamespace(flank=request.param, planted=planted, bases=bases, agreement=agreement)


def test_windows_reach_into_the_next_chunk_and_past_the_chromosome(windows):
    flank = windows.flank
    hmm = Hmm(MODEL)
    ref, others = reference_and_species(windows.planted)
    ref = np.pad(ref, flank)
    others = np.pad(others, ((0, 0), (flank, flank)), constant_values=GAP)

    def naive_state(position, allele):
        window = slice(position, position + 2 * flank + 1)
        return hmm.decode(observed(others[:, window], changed(ref[window], flank, allele)))[flank]

    naive = [[naive_state(position, allele) for position in range(205)] for allele in "ACGT"]
    assert (windows.bases.start == 199_800 + np.arange(205)).all()
    assert (windows.bases.states[:UNKNOWN_BASE] == naive).all()


def test_wider_windows_agree_more_often_with_the_exact_states(windows):
    agreement = windows.agreement.set_index("flank")
    assert agreement["agreeing"][0] < agreement["agreeing"][10] <= agreement["sampled"][0] <= 205


def human_alignment_and_model(mirror, folder, name):
    assembly, _, _ = name.partition("_")
    model = read_model(Source.open(mirror / "conshmm/models" / HUMAN_MODELS[assembly] / "model_100.txt"))
    return made_up.read_alignment(folder, mirror / f"conshmm/maf/{name}.maf", reference=assembly), model


@pytest.mark.parametrize(
    ("name", "answer"),
    [("hg19_100way_chr22", ""), ("hg38_100way_MALAT1", ""), ("hg38_100way_MALAT1", "updated_init.")],
)
def test_a_window_of_ten_gives_conshmms_corrected_calls(mirror, tmp_path, name, answer):
    alignment, model = human_alignment_and_model(mirror, tmp_path, name)
    folder = mirror / "conshmm/expected"
    if answer:
        model = read_model(Source.open(folder / "hg38_100way_chr21/model_100.updated_init.txt.gz"))
    theirs = pd.read_csv(folder / name / f"alleles.{answer}corrected.txt.gz", sep=r"\s+", index_col="pos")
    bases, _ = called(alignment, model, 10)
    assert bases.start.tolist() == theirs.index.tolist()
    assert (bases.states[:UNKNOWN_BASE] == theirs[list("ACGT")].T).to_numpy().mean() >= 0.9999


@pytest.fixture(scope="module")
def malat1(mirror, tmp_path_factory):
    """Exact states on a real alignment."""
    alignment, model = human_alignment_and_model(mirror, tmp_path_factory.mktemp("malat1"), "hg38_100way_MALAT1")
    bases, _ = called(alignment, model)
    answers = mirror / "conshmm/expected/hg38_100way_MALAT1"
    return SimpleNamespace(alignment=alignment, model=model, bases=bases, answers=answers)


def test_the_reference_alleles_state_is_conshmms_segmentation(malat1):
    bases = malat1.bases
    segments = pd.read_csv(malat1.answers / "segments.bed.gz", sep="\t", names=["chrom", "start", "end", "label"])
    segment_states = segments["label"].str.removeprefix("E").astype(int).to_numpy()
    theirs = segment_states[np.searchsorted(segments["end"], bases.start, "right")]
    assert (bases.states[bases.ref, np.arange(len(theirs))] == theirs).all()


def test_other_alleles_states_equal_decoding_a_real_chunk_again(malat1):
    bases = malat1.bases
    hmm = Hmm(malat1.model)
    (chunk,) = malat1.alignment.chunks(malat1.model.species, whole=False)
    codes = chunk.load(hmm.species).codes
    columns = pd.read_csv(malat1.answers / "columns.csv.gz").reindex(columns=malat1.model.species, fill_value="-")
    random = np.random.default_rng(0)
    for row in random.choice(len(bases.start), 40, replace=False):
        position = bases.start[row] - chunk.start
        allele = (bases.ref[row] + random.integers(1, 4)) % 4
        column = np.array([[ord(cell)] for cell in columns.iloc[row]])
        changed_codes = codes.copy()
        changed_codes[position] = observed(column, b"ACGT"[allele])
        assert hmm.decode(changed_codes)[position] == bases.states[allele, row]
