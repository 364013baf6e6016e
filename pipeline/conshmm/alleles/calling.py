"""Giving each aligned base the state of all four letters, a chunk at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from conatlas.data import queries
from conatlas.data.alleles import BINS, OTHER, Bases
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.pipeline.conshmm.alignment.observations import UNCOVERED, Columns, group_count
from conatlas.pipeline.conshmm.alignment.spool import CODEC, Alignment, Chunk
from conatlas.pipeline.conshmm.hmm.inference import Hmm
from conatlas.pipeline.conshmm.states.training import hmm_at, save_arrays
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.core.workers import Workers, whole_file
from conatlas.pipeline.io.maf_blocks import CHUNK
from conatlas.pipeline.io.state_model import StateModel

FLANKS = range(11)
SAMPLED_SITES, SAMPLED_CHUNKS, SEED = 10_000, 20, 2020
BIN = min(BINS)


class Stretch(NamedTuple):
    """The covered bases of one chunk."""

    bases: Bases
    outcomes: np.ndarray  # its bins that hold a base x groups of species x bases


def with_shares_as_initial(model: StateModel, segmentation: Dataset) -> StateModel:
    """A window can start anywhere, so the paper takes each state's share of the genome as its prior."""
    bases = queries.table(segmentation, "coverage").set_index("state")["bases"]
    digest = segmentation.manifest.parameters.get("model_digest", model.digest())
    if digest != model.digest() or bases[bases.index > model.states].any():
        raise InputError("was made with another model. Use this model's segmentation.", segmentation.title)
    return replace(model, initial=bases.reindex(range(1, model.states + 1), fill_value=0).to_numpy() / bases.sum())


def _flanked(hmm: Hmm, own: Columns, neighbours: tuple[Chunk | None, Chunk | None], flank: int) -> Columns:
    """Past the alignment's blocks and the chromosome's ends, nothing aligns."""
    blank = Chunk("", 0, flank, []).load_alleles(hmm.species)
    before, after = (chunk.load(hmm.species)[1] if chunk else blank.own for chunk in neighbours)
    sides = before[len(before) - flank :], np.concatenate([after[:flank], blank.own])[:flank]
    left, right = (blank._replace(own=side) for side in sides)
    return Columns(*map(np.concatenate, zip(left, own, right, strict=True)))


def _agreement(hmm: Hmm, columns: Columns, exact: np.ndarray, share: float, seed: int) -> list[int]:
    """Of random substitutions: how many were drawn, and then how many each window gives the exact state."""
    random, edge = np.random.default_rng([SEED, seed]), FLANKS[-1]
    sites = np.flatnonzero(columns.ref[edge:-edge] < OTHER) + edge
    sites = sites[random.random(len(sites)) < share]
    alts, counts = (columns.ref[sites] + random.integers(1, 4, len(sites))) % 4, [len(sites)]
    for flank in FLANKS if len(sites) else ():
        windows = columns.rows((sites[:, None] + np.arange(-flank, flank + 1)).ravel())
        centres = np.arange(len(sites)) * (2 * flank + 1) + flank
        windows.ref[:], windows.ref[centres] = UNCOVERED, columns.ref[sites]
        counts.append(int((hmm.alleles(windows, flank)[alts, centres] == exact[alts, sites]).sum()))
    return counts if len(sites) else []


def _call(
    chunk: Chunk, neighbours: tuple[Chunk | None, Chunk | None], flank: int | None, share: float, result: Path
) -> bytes:
    if result.exists():
        return result.read_bytes()
    hmm = hmm_at(result.with_name("model.npz"))
    columns = chunk.load_alleles(hmm.species)
    exact = hmm.alleles(columns) if flank is None or share else np.empty(0)
    states = exact
    if flank is not None:
        states = hmm.alleles(_flanked(hmm, columns, neighbours, flank), flank)[:, flank : flank + chunk.length]
    counts = _agreement(hmm, columns, exact, share, chunk.start) if share else []
    outcomes = np.pad(columns.own, ((0, -chunk.length % BIN), (0, 0))).reshape(-1, BIN, columns.own.shape[1])
    parts = np.array(counts, np.int64), states, columns.ref, outcomes.transpose(0, 2, 1).copy()
    packed = pa.Codec(CODEC, compression_level=-1).compress(whole := b"".join(p.tobytes() for p in parts), asbytes=True)
    with whole_file(result) as file:
        file.write(packed := len(whole).to_bytes(8) + packed)
    return packed


@dataclass
class AlleleRun:
    """`flank` is the paper's W; None takes the whole chunk. `agreement` is known once the stretches are read."""

    alignment: Alignment
    model: StateModel
    flank: int | None = None
    sampled: bool = True
    _counts: np.ndarray = field(default_factory=lambda: np.zeros(len(FLANKS) + 1, np.int64))

    def stretches(self, workers: Workers, progress: Progress) -> Iterator[Stretch]:
        folder = self.alignment.folder / f"alleles-{self.model.digest(dynamics=True)[:16]}-{self.flank}"
        folder.mkdir(exist_ok=True)
        save_arrays(folder / "model.npz", self.model)
        chunks = {(c.chrom, c.start): c for c in self.alignment.chunks(self.model.species, False) if c.parts}
        step = -(-len(chunks) // SAMPLED_CHUNKS)
        share = self.sampled * SAMPLED_SITES * step / self.alignment.bases

        def task(number: int, chunk: Chunk) -> tuple[object, ...]:
            near = tuple(chunks.get((chunk.chrom, chunk.start + by)) if self.flank else None for by in (-CHUNK, CHUNK))
            return chunk, near, self.flank, share * (number % step == 0), folder / str(number)

        results = workers.map(_call, (task(*pair) for pair in enumerate(chunks.values())))
        for done, chunk in enumerate(chunks.values()):
            progress(done, len(chunks), "chunk")
            yield self._unpacked(chunk, next(results))

    def _unpacked(self, chunk: Chunk, packed: bytes) -> Stretch:
        data = np.frombuffer(pa.decompress(memoryview(packed)[8:], int.from_bytes(packed[:8]), CODEC), np.uint8)
        bins, groups = -(-chunk.length // BIN), group_count(len(self.model.species))
        counts, states, ref, outcomes = np.split(data, -bins * groups * BIN - chunk.length * np.array([11, 1, 0]))
        if len(counts):
            self._counts += counts.view(np.int64)
        covered, five = np.flatnonzero(ref != UNCOVERED), states.view(np.int16).reshape(-1, chunk.length)
        bases = Bases(chunk.chrom, chunk.start + covered, ref.take(covered), five.take(covered, axis=1))
        filled = np.diff(np.searchsorted(covered, BIN * np.arange(bins + 1))) > 0
        return Stretch(bases, outcomes.reshape(bins, groups, BIN)[filled])

    def agreement(self) -> pd.DataFrame | None:
        sampled, *agreeing = self._counts
        return pd.DataFrame({"flank": FLANKS, "sampled": sampled, "agreeing": agreeing}) if sampled else None
