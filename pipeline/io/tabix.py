"""The rows at given positions of a bgzipped table with a tabix index.

An index places a row only to within 16 kb, which in CADD is 49,000 rows, and htslib parses all those before the wanted
one. Here they are passed over by the block, and then by bisection (benchmarks/linked_scores.py compares the two).
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from conatlas.data.errors import InputError, some
from conatlas.pipeline.io.bgzf import END_BLOCK, BgzfFile
from conatlas.pipeline.io.stream import LONGEST_LINE
from conatlas.pipeline.io.tabix_index import SequenceIndex, TabixIndex

BLOCK_TEXT = 2**16  # the factor of a block's offset in a virtual offset
NO_ROW = re.compile(rb"(?m)^(#.*|track .*|browser .*|\s*)\n")


def stale_index(name: str) -> InputError:
    """The refusal of a file whose index was made of other contents."""
    return InputError("does not fit its index, which is stale or another file's. Make it again with tabix -f.", name)


def check_extent(path: Path, index: TabixIndex) -> None:
    """Refuse a file that is cut short, or that has rows before or after those that its index knows."""
    with path.open("rb") as file:
        blocks = BgzfFile(file, path.name)
        if not blocks.is_block(0):
            raise InputError("has an index, but is not packed by bgzip. Pack it so, and index it again.", path.name)
        last_block = file.seek(-len(END_BLOCK), 2)
        if file.read() != END_BLOCK:
            raise InputError("is cut short. Copy or download it again.", path.name)
        end_of_file = last_block * BLOCK_TEXT
        first = min((int(sequence.offsets[0]) for sequence in index.sequences.values()), default=end_of_file)
        end = max((sequence.end for sequence in index.sequences.values()), default=end_of_file)
        if not blocks.is_block(first // BLOCK_TEXT):
            raise stale_index(path.name)
        if end != (last_block + len(END_BLOCK)) * BLOCK_TEXT and not blocks.is_block(end // BLOCK_TEXT):
            raise stale_index(path.name)
        if NO_ROW.sub(b"", _text_between(blocks, end, end_of_file) + b"\n"):
            raise stale_index(path.name)
        # A header need not begin with #, but it has no number where rows have their position.
        has_position = rb"(?m)^(?!#)([^\t\n]*\t){%d}[0-9]" % (index.columns[1] - 1)
        if re.search(has_position, _text_between(blocks, 0, first)):
            raise InputError("has rows at its top that its index lacks. Make that again with tabix -f.", path.name)


def _text_between(blocks: BgzfFile, start: int, end: int) -> bytes:
    """Between two virtual offsets, but no more than tells a header from rows."""
    offset, skipped = divmod(start, BLOCK_TEXT)
    text = b""
    while offset * BLOCK_TEXT < end and len(text) < LONGEST_LINE:
        block = blocks.block(offset)
        text += block.text[: end - offset * BLOCK_TEXT]
        offset = block.following
    return text[skipped:]


class SequenceReader:
    """Reads forward through one sequence's rows, once. It raises InputError where they do not fit the index.

    Each row is of one position, counted from 1; or with `intervals`, of a start from 0 and an end, as in BED.
    """

    def __init__(self, file: IO[bytes], name: str, index: TabixIndex, chrom: str, *, intervals: bool) -> None:
        self._blocks = BgzfFile(file, name)
        self._index: SequenceIndex = index.sequences[chrom]
        self._chrom = chrom.encode()
        self._chrom_column, self._start_column, _ = (column - 1 for column in index.columns)
        self._cells_needed = max(index.columns[:2])
        self._intervals = intervals
        self._text = b""  # the whole rows of the block in hand
        self._unread = 0  # where in them the rows begin that were neither given nor passed over
        self._unfinished = b""  # the row that goes on in the next block
        self._following = 0  # that block

    def rows(self, spans: np.ndarray) -> Iterator[bytes]:
        """The text of the rows in these sorted, disjoint spans, in pieces of whole lines.

        Of `intervals` there are more, since any earlier one of the index's window may reach into a span.
        """
        windows = np.searchsorted(self._index.positions, spans[:, 0], "right") - 1
        for window, (start, end) in zip(windows.tolist(), spans.tolist(), strict=True):
            if self._index.offsets[window] >= self._following * BLOCK_TEXT:
                self._go_to_window(window)
            if not self._intervals:
                self._pass_rows_before(start)
            yield from self._rows_before(end)

    def last_rows(self) -> bytes:
        """Some rows that end with the sequence's last."""
        self._go_to_window(len(self._index.offsets) - 1)
        last = self._text
        while self._read_block():
            last = self._text or last
        return last

    def _go_to_window(self, window: int) -> None:
        virtual_offset = int(self._index.offsets[window])
        offset, skipped = divmod(virtual_offset, BLOCK_TEXT)
        if not self._blocks.is_block(offset):
            raise stale_index(self._blocks.name)
        text, self._following = self._blocks.block(offset)
        before = text[:skipped]
        if len(before) < skipped or before[-1:] not in (b"", b"\n"):
            raise stale_index(self._blocks.name)
        previous_row = before.rfind(b"\n", 0, -1) + 1  # 0 if it may have begun in an earlier block
        is_checkable = previous_row and virtual_offset > self._index.offsets[0] and not NO_ROW.match(text, previous_row)
        if is_checkable and self._start_of_row(text, previous_row) >= self._index.positions[window]:
            raise stale_index(self._blocks.name)
        self._unfinished = b""
        self._take(offset, text, skipped)

    def _pass_rows_before(self, start: int) -> None:
        while not self._text or self._start_of_row(self._text, len(self._text) - 1) < start:
            if not (self._skip_blocks_before(start) or self._read_block()):
                break
        self._unread = self._first_row_from(start)

    def _rows_before(self, end: int) -> Iterator[bytes]:
        while True:
            first = self._unread
            self._unread = self._first_row_from(end)
            yield self._text[first : self._unread]
            if self._unread < len(self._text) or not self._read_block():
                return

    def _skip_blocks_before(self, start: int) -> bool:
        """Go to the last block whose first whole row lies before `start`, unless that is the next block anyway."""
        offset = self._following
        if offset * BLOCK_TEXT >= self._index.end:
            return False
        while self._begins_before(later := self._blocks.following(offset), start):
            offset = later
        if offset == self._following:
            return False
        text, self._following = self._blocks.block(offset)
        self._unfinished = b""
        self._take(offset, text, text.index(b"\n") + 1)
        return True

    def _begins_before(self, offset: int, start: int) -> bool:
        """Whether a glance at the block shows a row of the sequence that lies before `start`."""
        if offset * BLOCK_TEXT >= self._index.end:
            return False
        text = self._blocks.peek(offset)[: self._index.end - offset * BLOCK_TEXT]
        row = text.find(b"\n") + 1
        is_whole = text.find(b"\n", row) > 0 and not NO_ROW.match(text, row)
        return is_whole and self._start_of_row(text, row) < start

    def _read_block(self) -> bool:
        """Take the next block, unless the sequence has ended."""
        offset = self._following
        if offset * BLOCK_TEXT >= self._index.end:
            return False
        text, self._following = self._blocks.block(offset)
        self._take(offset, text, 0)
        return True

    def _take(self, offset: int, text: bytes, skipped: int) -> None:
        """Make a block's text the one in hand, without its first `skipped` bytes and any later sequence's rows."""
        text = self._unfinished + text[skipped : self._index.end - offset * BLOCK_TEXT]
        if self._following * BLOCK_TEXT >= self._index.end and not text.endswith(b"\n"):
            text += b"\n"  # the file's last line may have no line end
        whole = text.rfind(b"\n") + 1
        self._text = text[:whole]
        self._unfinished = text[whole:]
        self._unread = 0
        if len(self._unfinished) > LONGEST_LINE:
            raise stale_index(self._blocks.name)
        if b"#" in self._text or self._text.isspace():
            self._text = NO_ROW.sub(b"", self._text)

    def _first_row_from(self, position: int) -> int:
        """Where in the text the first unread row begins that starts at or after the position."""
        text = self._text
        return bisect_left(range(len(text)), position, self._unread, key=lambda byte: self._start_of_row(text, byte))

    def _start_of_row(self, text: bytes, byte: int) -> int:
        """Of the row that holds this byte, from 0."""
        row = text[text.rfind(b"\n", 0, byte) + 1 : text.find(b"\n", byte)]
        cells = row.split(b"\t", self._cells_needed)
        try:
            chrom = cells[self._chrom_column]
            position = int(cells[self._start_column])
        except (IndexError, ValueError) as error:
            raise InputError(
                f"has the line “{some([row.decode(errors='replace')])}” where its index expects a row with a position "
                "in plain digits. If the file has such a line, correct it. Then index it again with tabix -f.",
                self._blocks.name,
            ) from error
        if chrom != self._chrom:
            raise stale_index(self._blocks.name)
        return position if self._intervals else position - 1
