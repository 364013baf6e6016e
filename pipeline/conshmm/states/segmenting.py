"""Giving each base of an alignment its state."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa

from conatlas.data.errors import InputError, some
from conatlas.data.intervals import Segments
from conatlas.data.messages import hint, setting
from conatlas.pipeline.conshmm.alignment.spool import CODEC, Alignment, Chunk
from conatlas.pipeline.conshmm.states.training import hmm_at, save_arrays
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.core.workers import Workers, whole_file
from conatlas.pipeline.io.state_model import StateModel

# An alignment of this many bases or more should show this share of the model's species.
ENOUGH_SPECIES = {100_000: 0.25, 10_000_000: 0.9}


def check_species(alignment: Alignment, model: StateModel, ignored: Sequence[str], *, allow_missing: bool) -> list[str]:
    """A species under another name would pass for one that never aligns. Returns those that never do."""
    absent = sorted(set(model.species) - set(alignment.species))
    if strangers := sorted(set(alignment.species) - set(model.species) - set(ignored)):
        lacking = f" It lacks the model's {some(absent, 100)}." * bool(absent)
        raise InputError(
            f"The alignment does not fit the model, which has no {some(strangers, 100)}.{lacking} "
            f"Use the model's own alignment, or leave those species out{hint('ignore_species')}."
        )
    seen = 1 - len(absent) / len(model.species)
    if not allow_missing and any(alignment.bases >= bases and seen < share for bases, share in ENOUGH_SPECIES.items()):
        raise InputError(
            f"In {alignment.bases:,} bases the alignment never shows {len(absent)} of the model's {len(model.species)} "
            f"species: {some(absent, 100)}. Use the model's own alignment or, if this is it, {setting('allow_missing_species')}."
        )
    return absent


def _decode(chunk: Chunk, model: Path, result: Path) -> bytes:
    if result.exists():
        return result.read_bytes()
    hmm = hmm_at(model)
    packed = pa.compress(hmm.decode(chunk.load(hmm.species)[1]).data, CODEC, asbytes=True)
    with whole_file(result) as file:
        file.write(packed)
    return packed


def segment(
    alignment: Alignment, model: StateModel, workers: Workers, progress: Progress, *, whole: bool
) -> Iterator[Segments]:
    """Runs of the state of highest posterior, in order. Chunks are decoded whole, and then cut to what is reported."""
    (folder := alignment.folder / f"segment-{model.digest(dynamics=True)[:16]}-{whole:d}").mkdir(exist_ok=True)
    save_arrays(folder / "model.npz", model)
    chunks = alignment.chunks(model.species, whole)
    decoded = workers.map(_decode, ((chunk, folder / "model.npz", folder / str(n)) for n, chunk in enumerate(chunks)))
    spans = {
        chrom: (0, size) if whole else (start, end) for chrom, size, start, end in alignment.sequences.itertuples()
    }
    for chrom, own in groupby(enumerate(chunks), key=lambda pair: pair[1].chrom):
        first, last = spans[chrom]
        # The run that reaches a chunk's end is held back: it may go on in the next.
        open_start, open_state = first, 0
        for done, chunk in own:
            progress(done, len(chunks), "chunk")
            begin = max(first, chunk.start)
            states = np.frombuffer(pa.decompress(next(decoded), 2 * chunk.length, CODEC), np.uint16)
            states = states[begin - chunk.start : last - chunk.start]
            changes = np.flatnonzero(np.r_[states[0] != open_state, states[1:] != states[:-1]])
            start, state = np.r_[open_start, begin + changes], np.r_[open_state, states[changes].astype(np.int64)]
            if not open_state:
                start, state = start[1:], state[1:]
            if chunk.start + chunk.length >= last:
                yield Segments(chrom, start, np.r_[start[1:], last], state)
            elif len(start) > 1:
                yield Segments(chrom, start[:-1], start[1:], state[:-1])
            open_start, open_state = start[-1], state[-1]
