"""Allele tables as text: ours (chrom, pos, ref, A, C, G, T) and ConsHMM's (pos, A, C, T, G, counted from 0)."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conatlas.data.alleles import BASES, UNKNOWN_BASE, Bases, joined
from conatlas.data.errors import InputError, some
from conatlas.data.tsv import tabbed_rows
from conatlas.pipeline.core.chromosomes import chromosome_named, sequence_key
from conatlas.pipeline.io.genome import read_genome
from conatlas.pipeline.io.state_model import CHUNK
from conatlas.pipeline.io.stream import numbered_lines

SEPARATORS = r'[\s,;"]+'
TITLE_LINES = 10  # the header must be among so many
BLOCK_LINES = 200_000
FIRST_LINES = 100  # enough to see where a file begins
OUR_COLUMNS = {"chrom", "pos", "ref", *"acgt"}
CONSHMM_COLUMNS = {"pos", *"acgt"}


class _FileRows(NamedTuple):
    file: str
    bases: Bases


def write_allele_table(file: IO[bytes], blocks: Iterable[Bases]) -> None:
    """In our layout, with positions counted from 1."""
    file.write(b"chrom\tpos\tref\tA\tC\tG\tT\n")
    for chrom, start, ref, states in blocks:
        file.write(tabbed_rows(chrom, start + 1, pa.array(list(BASES)).take(ref), *states[:UNKNOWN_BASE]))


def allele_frame(blocks: Iterable[Bases]) -> pd.DataFrame:
    """The rows that `write_allele_table` would write, in memory."""
    frames = []
    for chrom, start, ref, states in blocks:
        site = {"chrom": chrom, "pos": start + 1, "ref": pa.array(list(BASES)).take(ref).to_pandas()}
        frames.append(pd.DataFrame(site | dict(zip("ACGT", states[:UNKNOWN_BASE], strict=True))))
    return pd.concat(frames, ignore_index=True)


def read_allele_tables(
    paths: Sequence[Path], *, states: int, chrom: str = "", genome: Path | None = None
) -> Iterator[Bases]:
    """The rows of each chunk of 200 kb in turn. Files may come in any order, but each must be sorted.

    ConsHMM's files name no chromosome, which comes from `chrom` or else from the file's name. Nor have they
    reference bases, which only a FASTA `genome` can add. `states` is the model's number of them.
    """
    files_by_sequence = defaultdict(list)
    for (key, _), path in sorted((_first_site(path, chrom, states), path) for path in paths):
        files_by_sequence[key].append(path)
    sequences = read_genome(genome) if genome else ((key, None) for key in list(files_by_sequence))
    done: set[str] = set()
    for name, sequence in sequences:
        files = files_by_sequence.pop(sequence_key(name), [])
        blocks = (_FileRows(path.name, bases) for path in files for bases in _read_file(path, chrom, states))
        for key, sequence_blocks in groupby(blocks, key=lambda block: sequence_key(block.bases.chrom)):
            if key in done or (genome and key != sequence_key(name)):
                raise InputError(f"Sequence {key} is mixed with others. Sort the rows, or give a file per chromosome.")
            done.add(key)
            for bases in _by_chunk(sequence_blocks):
                yield _with_reference(bases, sequence)
    if files_by_sequence:
        raise InputError(f"The genome has no sequence {some(files_by_sequence)}. Use the table's own assembly.")


def _first_site(path: Path, chrom: str, states: int) -> tuple[str, int]:
    first = next(_read_file(path, chrom, states, block_lines=FIRST_LINES), None)
    if first is None:
        raise InputError("has no rows below its header. Leave it out.", path.name)
    return sequence_key(first.chrom), first.start[0]


def _read_file(path: Path, chrom: str, states: int, *, block_lines: int = BLOCK_LINES) -> Iterator[Bases]:
    with path.open("rb") as file:
        lines = numbered_lines(file, path.name)
        header = _header(lines, path.name)
        if not chrom and "chrom" not in header:
            chrom = chromosome_named(path.name)
        while block := list(islice(lines, block_lines)):
            yield from _parsed(_Cells(block, header, path.name), chrom, states)


def _header(lines: Iterator[tuple[int, str]], file: str) -> list[str]:
    for _, text in islice(lines, TITLE_LINES):
        names = re.sub(SEPARATORS, " ", text).lower().split()
        if set(names) in (OUR_COLUMNS, CONSHMM_COLUMNS) and len(set(names)) == len(names):
            return names
    raise InputError("needs the header `pos A C T G`, or `chrom pos ref A C G T`.", file)


class _Cells:
    """Some numbered lines, as columns of text. Blank lines are left out."""

    def __init__(self, block: list[tuple[int, str]], header: list[str], file: str) -> None:
        texts = pc.utf8_trim(pa.array([text for _, text in block]), ' \t\n,;"')
        filled = pc.not_equal(texts, "")
        first_line, _ = block[0]
        self._lines = first_line + np.flatnonzero(filled)
        self._file = file
        rows = pc.split_pattern(pc.replace_substring_regex(texts.filter(filled), SEPARATORS, " "), " ")
        is_complete = pc.equal(pc.list_value_length(rows), len(header))
        self.check(is_complete, f"needs {len(header)} cells. The file may be cut short.")
        self.columns = {name: pc.list_element(rows, place) for place, name in enumerate(header)}

    def check(self, is_good: object, cause: str) -> None:
        bad_rows = np.flatnonzero(~np.asarray(is_good))
        if len(bad_rows):
            raise InputError(cause, self._file, self._lines[bad_rows[0]])

    def whole_numbers(self, name: str) -> np.ndarray:
        is_number = pc.match_substring_regex(self.columns[name], "^[0-9]{1,10}$")
        self.check(is_number, f"needs a whole number of 0 or more as {name}.")
        return self.columns[name].cast(pa.int64()).to_numpy()


def _parsed(cells: _Cells, chrom: str, states: int) -> Iterator[Bases]:
    """The rows, cut wherever the chromosome changes. The reference's own state is left at 0."""
    is_our_layout = "ref" in cells.columns
    first_position = 1 if is_our_layout else 0
    start = cells.whole_numbers("pos") - first_position
    allele_states = np.stack([cells.whole_numbers(allele) for allele in "acgt"])
    in_model = (allele_states >= 1) & (allele_states <= states)
    cells.check(in_model.all(axis=0), f"has a state outside the model's 1 to {states}.")
    cells.check(start >= 0, "has position 0, but this layout counts from 1.")
    if is_our_layout:
        ref_numbers = pc.index_in(pc.utf8_upper(cells.columns["ref"]), pa.array(list(BASES)))
        cells.check(ref_numbers.is_valid(), "needs A, C, G, T or N as ref.")
        ref = ref_numbers.to_numpy().astype(np.uint8)
        chroms = cells.columns["chrom"].to_pandas()
    else:
        ref = np.full(len(start), UNKNOWN_BASE, np.uint8)
        chroms = pd.Series(chrom, range(len(start)))

    bases = Bases("", start, ref, np.vstack([allele_states, np.zeros_like(start)]).astype(np.int16))
    for _, run in chroms.groupby((chroms != chroms.shift()).cumsum()):
        yield bases.rows(slice(run.index[0], run.index[-1] + 1))._replace(chrom=run.iloc[0])


def _by_chunk(blocks: Iterable[_FileRows]) -> Iterator[Bases]:
    """One chromosome's rows, cut as the store has them."""
    parts: list[Bases] = []
    previous_start = -1
    repeats = 0
    for file, bases in blocks:
        steps = np.diff(bases.start, prepend=previous_start)
        # ConsHMM prints one position of each chromosome twice.
        repeats += (steps == 0).sum()
        if (steps < 0).any() or repeats > 1:
            position = bases.start[steps <= 0][-1] + 1
            cause = f"repeats or goes back at {bases.chrom}:{position:,}. Sort it, and give each base once."
            raise InputError(cause, file)
        previous_start = bases.start[-1]
        bases = bases.rows(steps > 0)
        for chunk in np.unique(bases.start // CHUNK):
            if parts and parts[0].start[0] // CHUNK != chunk:
                yield joined(bases.chrom, *parts)
                parts = []
            parts.append(bases.between(chunk * CHUNK, (chunk + 1) * CHUNK))
    yield joined(parts[0].chrom, *parts)


def _with_reference(bases: Bases, sequence: np.ndarray | None) -> Bases:
    """Take the reference bases from the sequence, if there is one, and fill in the reference's own state."""
    if sequence is not None:
        if bases.start[-1] >= len(sequence):
            raise InputError(f"The table goes past the end of the FASTA's {bases.chrom}. Use its own assembly.")
        ref = sequence[bases.start]
        if ((bases.ref != ref) & (bases.ref != UNKNOWN_BASE)).any():
            raise InputError(f"The table's letters are not the FASTA's on {bases.chrom}. Use its own assembly.")
        bases = bases._replace(ref=ref)
    bases.states[UNKNOWN_BASE] = bases.states[bases.ref, np.arange(len(bases.ref))]
    return bases
