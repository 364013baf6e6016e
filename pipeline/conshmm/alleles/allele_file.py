"""Allele tables as text: ours (chrom, pos, ref, A, C, G, T) and ConsHMM's (pos, A, C, T, G, counted from 0)."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conatlas.data.alleles import LETTERS, OTHER, Bases, joined
from conatlas.data.errors import InputError, some
from conatlas.data.tsv import tabbed_rows
from conatlas.pipeline.conshmm.alleles.calling import BIN, Stretch
from conatlas.pipeline.core.chromosomes import chromosome_named, sequence_key
from conatlas.pipeline.io.fasta import read_fasta
from conatlas.pipeline.io.maf_blocks import CHUNK
from conatlas.pipeline.io.stream import numbered_lines

SEPARATORS = r'[\s,;"]+'
TITLE_LINES, BLOCK_LINES = 10, 200_000
OURS, THEIRS = {"chrom", "pos", "ref", *"acgt"}, {"pos", *"acgt"}


def write_tsv(file: IO[bytes], blocks: Iterable[Bases]) -> None:
    file.write(b"chrom\tpos\tref\tA\tC\tG\tT\n")
    for chrom, start, ref, states in blocks:
        file.write(tabbed_rows(chrom, start + 1, pa.array(list(LETTERS)).take(ref), *states[:OTHER]))


def _blocks(path: Path, chrom: str, states: int, size: int = BLOCK_LINES) -> Iterator[Bases]:
    with path.open("rb") as file:
        lines = numbered_lines(file, path.name)
        headers = (re.sub(SEPARATORS, " ", text).lower().split() for _, text in islice(lines, TITLE_LINES))
        header = next((own for own in headers if set(own) in (OURS, THEIRS) and len(set(own)) == len(own)), None)
        if header is None:
            raise InputError("needs the header `pos A C T G`, or `chrom pos ref A C G T`.", path.name)
        chrom = chrom or ("" if "chrom" in header else chromosome_named(path.name))
        while block := list(islice(lines, size)):
            yield from _parsed(block, header, chrom, states, path.name)


def _parsed(block: list[tuple[int, str]], header: list[str], chrom: str, states: int, file: str) -> Iterator[Bases]:
    texts = pc.utf8_trim(pa.array([text for _, text in block]), ' \t\n,;"')
    filled = pc.not_equal(texts, "")
    lines = block[0][0] + np.flatnonzero(filled)
    rows = pc.split_pattern(pc.replace_substring_regex(texts.filter(filled), SEPARATORS, " "), " ")

    def check(good: object, cause: str) -> None:
        if len(bad := np.flatnonzero(~np.asarray(good))):
            raise InputError(cause, file, lines[bad[0]])

    def whole(name: str) -> np.ndarray:
        check(pc.match_substring_regex(cells[name], "^[0-9]{1,10}$"), f"needs a whole number of 0 or more as {name}.")
        return cells[name].cast(pa.int64()).to_numpy()

    check(pc.equal(pc.list_value_length(rows), len(header)), f"needs {len(header)} cells. The file may be cut short.")
    cells = {name: pc.list_element(rows, column) for column, name in enumerate(header)}
    start, four = whole("pos") - ("ref" in cells), np.stack([whole(letter) for letter in "acgt"])
    check(((four >= 1) & (four <= states)).all(axis=0), f"has a state outside the model's 1 to {states}.")
    check(start >= 0, "has position 0, but this layout counts from 1.")
    ref, names = np.full(len(start), OTHER, np.uint8), pd.Series(chrom, range(len(start)))
    if "ref" in cells:
        found = pc.index_in(pc.utf8_upper(cells["ref"]), pa.array(list(LETTERS)))
        check(found.is_valid(), "needs A, C, G, T or N as ref.")
        ref, names = found.to_numpy().astype(np.uint8), cells["chrom"].to_pandas()
    bases = Bases("", start, ref, np.vstack([four, np.zeros_like(start)]).astype(np.int16))
    for _, own in names.groupby((names != names.shift()).cumsum()):
        yield bases.rows(slice(own.index[0], own.index[-1] + 1))._replace(chrom=own.iloc[0])


def _by_chunk(blocks: Iterable[tuple[str, Bases]]) -> Iterator[Bases]:
    """One chromosome's rows, with their file's name, cut as the store has them."""
    parts: list[Bases] = []
    last, repeats = -1, 0
    for file, bases in blocks:
        steps = np.diff(bases.start, prepend=last)
        # ConsHMM prints one position of each chromosome twice.
        repeats += (steps == 0).sum()
        if (steps < 0).any() or repeats > 1:
            at = bases.start[(steps <= 0).nonzero()[0][-1]] + 1
            raise InputError(f"repeats or goes back at {bases.chrom}:{at:,}. Sort it, and give each base once.", file)
        last, bases = bases.start[-1], bases.rows(steps > 0)
        for chunk in np.unique(bases.start // CHUNK):
            if parts and parts[0].start[0] // CHUNK != chunk:
                yield joined(bases.chrom, *parts)
                parts = []
            parts.append(bases.between(chunk * CHUNK, (chunk + 1) * CHUNK))
    yield joined(parts[0].chrom, *parts)


def _stretch(bases: Bases, genome: np.ndarray | None) -> Stretch:
    if genome is not None:
        if bases.start[-1] >= len(genome):
            raise InputError(f"The table goes past the end of the FASTA's {bases.chrom}. Use its own assembly.")
        if ((bases.ref != genome[bases.start]) & (bases.ref != OTHER)).any():
            raise InputError(f"The table's letters are not the FASTA's on {bases.chrom}. Use its own assembly.")
        bases = bases._replace(ref=genome[bases.start])
    bases.states[OTHER] = bases.states[bases.ref, np.arange(len(bases.ref))]
    return Stretch(bases, np.empty((len(np.unique(bases.start // BIN)), 0, BIN), np.uint8))


def _first_site(path: Path, chrom: str, states: int) -> tuple[str, int]:
    if (first := next(_blocks(path, chrom, states, 100), None)) is None:
        raise InputError("has no rows below its header. Leave it out.", path.name)
    return sequence_key(first.chrom), first.start[0]


def read_allele_files(paths: Sequence[Path], chrom: str, states: int, genome: Path | None) -> Iterator[Stretch]:
    """Files may come in any order. ConsHMM's have no reference letters, which only a `genome` can add."""
    files = defaultdict(list)
    for (key, _), path in sorted((_first_site(path, chrom, states), path) for path in paths):
        files[key].append(path)
    sequences = read_fasta(genome) if genome else ((key, None) for key in list(files))
    done: set[str] = set()
    for name, letters in sequences:
        blocks = ((p.name, b) for p in files.pop(sequence_key(name), []) for b in _blocks(p, chrom, states))
        for key, own in groupby(blocks, key=lambda pair: sequence_key(pair[1].chrom)):
            if key in done or (genome and key != sequence_key(name)):
                raise InputError(f"Sequence {key} is mixed with others. Sort the rows, or give a file per chromosome.")
            done.add(key)
            yield from (_stretch(bases, letters) for bases in _by_chunk(own))
    if files:
        raise InputError(f"The FASTA file has no sequence {some(files)}. Use the table's own assembly.")
