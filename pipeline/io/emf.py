"""Ensembl's EMF alignments, which have a line for each column, turned into MAF text."""

import re
from collections.abc import Iterator
from typing import IO, NamedTuple

from conatlas.data.errors import InputError, some
from conatlas.pipeline.io.stream import MB, numbered_lines

SIGNATURE = re.compile(rb"\s*## ?(FORMAT|DATE|RELEASE)\b")
FORMAT = re.compile(r"## ?FORMAT\W+(\w+)")
SEQ = re.compile(r"SEQ (\S+) (\S+) (\d{1,10}) (\d{1,10}) (\+?1|-1|\+|-)(?: (?:\(chr_length=)?(\d{1,10})\)?)?", re.ASCII)
SKIPPED_KINDS = ("TREE", "ID")
BLOCK_END = "//"


class _Sequence(NamedTuple):
    """A SEQ line."""

    line: int
    maf_fields: str  # its s line, less the text


def as_maf(file: IO[bytes], name: str, reference: str, *, max_block_bytes: int) -> Iterator[bytes]:
    """The text of each block. An s line has the number of its SEQ line, so that a message can name either."""
    lines = numbered_lines(file, name)
    written = 1  # the number of the line on which the text so far ends
    while sequences_and_scores := _header(lines, name, reference):
        sequences, scores = sequences_and_scores
        columns = _columns(lines, name, sequences, scores, max_block_bytes)
        opening_line = sequences[0].line - 1
        text = [b"\n" * (opening_line - written), b"a"]
        written = opening_line
        for place, sequence in enumerate(sequences):
            # A blank line would end the block, so comments take the place of other lines.
            text += [b"\n#" * (sequence.line - written - 1), b"\n", sequence.maf_fields.encode()]
            text.append(bytes(columns[place :: len(sequences)]))
            written = sequence.line
        yield b"".join(text)


def _header(lines: Iterator[tuple[int, str]], name: str, reference: str) -> tuple[list[_Sequence], int] | None:
    """Read past the next DATA line. Returns the SEQ lines and the number of SCORE lines, or None at the file's end."""
    sequences = []
    scores = 0
    for number, line in lines:
        words = line.split()
        if (stated := FORMAT.match(line)) and stated.group(1).lower() != "compara":
            cause = (
                f"is an EMF file of the kind “{some([stated.group(1)])}”. Use a genome alignment, of the kind compara."
            )
            raise InputError(cause, name, number)
        if not words or words[0].startswith("#") or words[0] in SKIPPED_KINDS:
            continue
        if words[0] == "SEQ" and not scores:
            sequences.append(_sequence(" ".join(words), name, number, reference))
        elif words[0] == "SCORE":
            scores += 1
        elif words[0] == "DATA" and sequences:
            return sequences, scores
        else:
            raise InputError(
                "is out of place. An EMF block has SEQ lines, any SCORE lines, and then DATA.", name, number
            )
    if sequences:
        raise InputError("begins a block that has no DATA. The file may be cut short.", name, sequences[0].line)
    return None


def _sequence(line: str, name: str, number: int, reference: str) -> _Sequence:
    """EMF counts from 1 on the plus strand, with the end included. MAF counts from 0 on the row's own strand."""
    found = SEQ.fullmatch(line)
    if not found:
        raise InputError("needs SEQ, species, sequence, start, end, strand and (chr_length=N).", name, number)
    species, sequence, first, last, strand, stated_length = found.groups()
    if species == reference and not stated_length:
        raise InputError("does not give the length of the reference's sequence. Add (chr_length=N).", name, number)
    length = int(stated_length or last)
    if species == reference and not 1 <= int(first) <= int(last) <= length:
        raise InputError("needs a start and an end that lie in its sequence, in that order.", name, number)
    bases = int(last) - int(first) + 1
    if strand.startswith("-"):
        return _Sequence(number, f"s {species}.{sequence} {length - int(last)} {bases} - {length} ")
    return _Sequence(number, f"s {species}.{sequence} {int(first) - 1} {bases} + {length} ")


def _columns(
    lines: Iterator[tuple[int, str]], name: str, sequences: list[_Sequence], scores: int, max_bytes: int
) -> bytearray:
    """Read past the block's end. Returns its columns end to end, without their scores."""
    columns = bytearray()
    for number, line in lines:
        words = line.split()
        if not words or words[0].startswith("#"):
            continue
        if words[0] == BLOCK_END:
            return columns
        column = "".join(words[: len(words) - scores]).encode()
        if len(column) != len(sequences):
            cause = f"needs a character for each of {len(sequences)} SEQ lines, and then a word for each SCORE line."
            raise InputError(f"{cause} The file may be cut short.", name, number)
        columns += column
        if len(columns) > max_bytes:
            raise InputError(f"begins a block over the limit of {max_bytes // MB} MB.", name, sequences[0].line)
    raise InputError(f"begins a block that no {BLOCK_END} ends. The file may be cut short.", name, sequences[0].line)
