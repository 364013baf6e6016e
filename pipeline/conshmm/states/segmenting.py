"""Giving each base of an alignment its state."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint, setting
from conatlas.data.segments import Segments
from conatlas.pipeline.conshmm.alignment.spool import Alignment, Chunk
from conatlas.pipeline.conshmm.hmm.checkpoints import hmm_at, save_checkpoint
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.core.workers import CODEC, Workers, whole_file
from conatlas.pipeline.io.state_model import StateModel

# An alignment of this many bases or more should show this fraction of the model's species.
ENOUGH_SPECIES = {100_000: 0.25, 10_000_000: 0.9}
MOST_SPECIES_NAMED = 100
STATE_TYPE = np.dtype(np.uint16)
NO_STATE = 0


class _Decoded(NamedTuple):
    chunk: Chunk
    states: np.ndarray  # of each of its bases


def check_species(alignment: Alignment, model: StateModel, ignored: Sequence[str], *, allow_missing: bool) -> list[str]:
    """Refuse an alignment that does not fit the model. Returns the model's species that never align.

    Unchecked, a species under another name would pass for one that never aligns.
    """
    absent = sorted(set(model.species) - {*alignment.species, *alignment.ancestors})
    unknown = sorted(set(alignment.species) - set(model.species) - set(ignored))
    if unknown:
        cause = f"The alignment does not fit the model, which has no {some(unknown, MOST_SPECIES_NAMED)}."
        if absent:
            cause += f" It lacks the model's {some(absent, MOST_SPECIES_NAMED)}."
        raise InputError(f"{cause} Use the model's own alignment, or leave those species out{hint('ignore_species')}.")

    seen = 1 - len(absent) / len(model.species)
    shows_too_few = any(alignment.bases >= bases and seen < fraction for bases, fraction in ENOUGH_SPECIES.items())
    if shows_too_few and not allow_missing:
        raise InputError(
            f"In {alignment.bases:,} bases the alignment never shows {len(absent)} of the model's {len(model.species)} "
            f"species: {some(absent, MOST_SPECIES_NAMED)}. "
            f"Use the model's own alignment or, if this is it, {setting('allow_missing_species')}."
        )
    return absent


def segment(
    alignment: Alignment, model: StateModel, workers: Workers, progress: Progress, *, whole: bool
) -> Iterator[Segments]:
    """Runs of the state of highest posterior, in order.

    They cover `whole` chromosomes, or else each from its first to its last aligned base. Either way a chunk is
    decoded whole, and only then cut.
    """
    model = model.with_species_order(model.nearest_first())
    chunks = alignment.chunks(model.species, whole=whole)
    folder = alignment.folder / f"segment-{model.digest(dynamics=True)[:16]}-{whole:d}"
    decoded = _decoded_chunks(chunks, model, folder, workers, progress)
    for adjacent in _adjacent(chunks):
        start = adjacent[0].start
        end = adjacent[-1].start + adjacent[-1].length
        if not whole:
            aligned = alignment.sequences.loc[adjacent[0].chrom]
            start = max(start, int(aligned["start"]))
            end = min(end, int(aligned["end"]))
        yield from _runs(islice(decoded, len(adjacent)), start, end)


def _adjacent(chunks: Iterable[Chunk]) -> list[list[Chunk]]:
    """The chunks, split wherever one does not begin at the end of the last."""
    groups: list[list[Chunk]] = []
    reached = None
    for chunk in chunks:
        if (chunk.chrom, chunk.start) != reached:
            groups.append([])
        groups[-1].append(chunk)
        reached = (chunk.chrom, chunk.start + chunk.length)
    return groups


def _decoded_chunks(
    chunks: Sequence[Chunk], model: StateModel, folder: Path, workers: Workers, progress: Progress
) -> Iterator[_Decoded]:
    folder.mkdir(exist_ok=True)
    checkpoint = folder / "model.npz"
    save_checkpoint(checkpoint, model)
    results = workers.map(_decode, ((chunk, checkpoint, folder / str(number)) for number, chunk in enumerate(chunks)))
    for done, chunk in enumerate(chunks):
        progress(done, len(chunks), "chunk")
        states = pa.decompress(next(results), STATE_TYPE.itemsize * chunk.length, CODEC)
        yield _Decoded(chunk, np.frombuffer(states, STATE_TYPE))


def _decode(chunk: Chunk, checkpoint: Path, result: Path) -> bytes:
    """A worker's task. The compressed states are also kept in `result`, to resume from."""
    if result.exists():
        return result.read_bytes()
    hmm = hmm_at(checkpoint)
    states = hmm.decode(chunk.load(hmm.species).codes)
    compressed = pa.compress(states.data, CODEC, asbytes=True)
    with whole_file(result) as file:
        file.write(compressed)
    return compressed


def _runs(decoded: Iterable[_Decoded], span_start: int, span_end: int) -> Iterator[Segments]:
    """The runs of equal states in adjacent chunks, within the span."""
    # The run that reaches a chunk's end is held back: it may go on in the next.
    open_start = span_start
    open_state = NO_STATE
    for chunk, chunk_states in decoded:
        first_base = max(span_start, chunk.start)
        states = chunk_states[first_base - chunk.start : span_end - chunk.start]
        changes = np.flatnonzero(np.r_[states[0] != open_state, states[1:] != states[:-1]])
        run_starts = np.r_[open_start, first_base + changes]
        run_states = np.r_[open_state, states[changes].astype(np.int64)]
        if open_state == NO_STATE:
            run_starts, run_states = run_starts[1:], run_states[1:]
        if chunk.start + chunk.length >= span_end:
            yield Segments(chunk.chrom, run_starts, np.r_[run_starts[1:], span_end], run_states)
        elif len(run_starts) > 1:
            yield Segments(chunk.chrom, run_starts[:-1], run_starts[1:], run_states[:-1])
        open_start, open_state = run_starts[-1], run_states[-1]
