"""Allele-specific states against decoding the changed alignment again, and against ConsHMM's saved answers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from conatlas.data.alleles import joined
from conatlas.pipeline.conshmm.alignment.observations import pack
from conatlas.pipeline.conshmm.alleles.calling import AlleleRun
from conatlas.pipeline.conshmm.hmm.inference import Hmm
from conatlas.pipeline.core.workers import open_workers
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.state_model import read_model
from tests import made_up

MODEL = read_model(made_up.source(made_up.model_text()))
HUMAN_MODELS = {"hg19": "hg19_multiz100way/raw_order", "hg38": "hg38_multiz100way_2018"}


def called(alignment, model, flank=None):
    run = AlleleRun(alignment, model, flank)
    with open_workers() as workers:
        parts = [stretch.bases for stretch in run.stretches(workers, lambda *_: None)]
    return joined(parts[0].chrom, *parts), run.agreement()


def observed(letters, ref):
    return pack(((letters != ord("-")).astype(int) + (letters == ref)).T.astype(np.uint8))


def changed(ref, at, letter):
    return np.r_[ref[:at], ord(letter), ref[at + 1 :]]


@pytest.mark.parametrize("certain", [False, True])
def test_exact_states_equal_decoding_each_changed_chunk(tmp_path, certain):
    """With certain matches, many letters have no state that can both be reached and emit them."""
    letters, model = made_up.planted_letters(900, 1), MODEL
    letters[1:, 300:700] = ord("-")
    if certain:
        match = np.where([[True], [False], [True], [True]], 1.0, MODEL.match)
        model = replace(MODEL, match=match, mismatch=1 - match)
    bases, _ = called(
        made_up.read_alignment(tmp_path, made_up.letters_maf(letters, 0, size=900), reference="mm10"), model
    )
    hmm, others = Hmm(model), letters[[1 + made_up.SPECIES.index(name) for name in model.species]]
    brute = [[hmm.decode(observed(others, changed(letters[0], at, x)))[at] for at in range(900)] for x in "ACGT"]
    assert (bases.states[4] == hmm.decode(observed(others, letters[0]))).all()
    assert (bases.states[:4] == brute).all() and (bases.states[0] != bases.states[1]).any()


@pytest.mark.parametrize("flank", [0, 1, 10])
def test_windows_reach_into_the_next_chunk_and_past_the_chromosome(tmp_path, flank):
    letters, start = made_up.planted_letters(205, 2), 199_800
    letters[1:, 60:120] = ord("-")
    text = made_up.letters_maf(letters, start, size=200_005)
    bases, agreement = called(made_up.read_alignment(tmp_path, text, reference="mm10"), MODEL, flank)
    hmm, width = Hmm(MODEL), 2 * flank + 1
    others = letters[[1 + made_up.SPECIES.index(name) for name in MODEL.species]]
    others, ref = np.pad(others, ((0, 0), (flank, flank)), constant_values=ord("-")), np.pad(letters[0], flank)
    naive = [
        [
            hmm.decode(observed(others[:, at : at + width], changed(ref[at : at + width], flank, x)))[flank]
            for at in range(205)
        ]
        for x in "ACGT"
    ]
    assert (bases.start == start + np.arange(205)).all() and (bases.states[:4] == naive).all()
    assert agreement["agreeing"][0] < agreement["agreeing"][10] <= agreement["sampled"][0] <= 205


def human(mirror, tmp_path, name):
    model = read_model(Source.open(mirror / "conshmm/models" / HUMAN_MODELS[name[:4]] / "model_100.txt"))
    return made_up.read_alignment(tmp_path, mirror / f"conshmm/maf/{name}.maf", reference=name[:4]), model


@pytest.mark.parametrize(
    ("name", "answer"),
    [("hg19_100way_chr22", ""), ("hg38_100way_MALAT1", ""), ("hg38_100way_MALAT1", "updated_init.")],
)
def test_a_window_of_ten_gives_conshmms_corrected_calls(mirror, tmp_path, name, answer):
    (alignment, model), folder = human(mirror, tmp_path, name), mirror / "conshmm/expected"
    if answer:
        model = read_model(Source.open(folder / "hg38_100way_chr21/model_100.updated_init.txt.gz"))
    theirs = pd.read_csv(folder / name / f"alleles.{answer}corrected.txt.gz", sep=r"\s+", index_col="pos")
    bases, _ = called(alignment, model, 10)
    assert bases.start.tolist() == theirs.index.tolist()
    assert (bases.states[:4] == theirs[list("ACGT")].T).to_numpy().mean() >= 0.9999


def test_exact_states_on_a_real_alignment(mirror, tmp_path):
    alignment, model = human(mirror, tmp_path, "hg38_100way_MALAT1")
    (bases, _), hmm, (chunk,) = called(alignment, model), Hmm(model), alignment.chunks(model.species, False)
    folder = mirror / "conshmm/expected/hg38_100way_MALAT1"
    segments = pd.read_csv(folder / "segments.bed.gz", sep="\t", names=["chrom", "start", "end", "label"])
    own = segments["label"].str[1:].astype(int).to_numpy()[np.searchsorted(segments["end"], bases.start, "right")]
    assert (bases.states[bases.ref, np.arange(len(own))] == own).all()
    columns = pd.read_csv(folder / "columns.csv.gz").reindex(columns=model.species, fill_value="-")
    codes, random = chunk.load(hmm.species)[1], np.random.default_rng(0)
    for row in random.choice(len(own), 40, replace=False):
        at, letter, again = bases.start[row] - chunk.start, (bases.ref[row] + random.integers(1, 4)) % 4, codes.copy()
        again[at] = observed(np.array([[ord(cell)] for cell in columns.iloc[row]]), b"ACGT"[letter])
        assert hmm.decode(again)[at] == bases.states[letter, row]
