"""UCSC's chain files, which pair the bases of two assemblies."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from conatlas.data.errors import InputError
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.io.stream import numbered_lines

SOURCE_CELLS = slice(2, 7)  # of a chain's first line
TARGET_CELLS = slice(7, 12)


class Side(NamedTuple):
    """Where a block lies in one of the two assemblies."""

    chrom: str
    size: int
    minus: bool
    start: int  # on the plus strand


class Link(NamedTuple):
    """An ungapped block."""

    source: Side
    target: Side
    length: int


@dataclass(slots=True)
class _Cursor:
    """One side of the chain that is being read. As in the file, positions count along its strand."""

    chrom: str
    size: int
    minus: bool
    position: int
    end: int

    @classmethod
    def parse(cls, cells: list[str]) -> "_Cursor":
        chrom, size, strand, start, end = cells
        return cls(chrom, int(size), minus=strand == "-", position=int(start), end=int(end))

    def span(self) -> tuple[str, bool, int, int]:
        """What is left of this side, under any spelling of its sequence."""
        return sequence_key(self.chrom), self.minus, self.position, self.end

    def take(self, length: int, gap: int) -> Side:
        """The next block, after which the cursor passes the gap."""
        start = self.size - self.position - length if self.minus else self.position
        self.position += length + gap
        return Side(self.chrom, self.size, self.minus, start)

    def fits(self, *, is_last: bool) -> bool:
        if is_last:
            return self.position == self.end <= self.size
        return self.position <= self.end <= self.size


def read_chain(path: Path) -> Iterator[Link]:
    """Every block of every chain, in the file's order. The source is the side that a chain names first.

    A chain that comes again is passed over: Ensembl's files give each for `1`, and once more for `chr1`.
    """
    cursors: list[_Cursor] = []  # empty between chains
    seen = set()
    is_repeat = False
    line = 0
    with path.open("rb") as file:
        for line, text in numbered_lines(file, path.name):
            cells = text.split()
            if not cells or text.startswith("#"):
                continue
            try:
                if not cursors and cells[0] == "chain":
                    cursors = [_Cursor.parse(cells[SOURCE_CELLS]), _Cursor.parse(cells[TARGET_CELLS])]
                    spans = tuple(cursor.span() for cursor in cursors)
                    is_repeat = spans in seen
                    seen.add(spans)
                    continue
                source, target = cursors
                length, *gaps = map(int, cells)
                is_last = not gaps
                source_gap, target_gap = (0, 0) if is_last else gaps
            except ValueError as error:
                raise InputError("is not the next line of a chain file. Copy it again.", path.name, line) from error
            link = Link(source.take(length, source_gap), target.take(length, target_gap), length)
            has_negative = min(length, source_gap, target_gap, link.source.start, link.target.start) < 0
            if has_negative or not source.fits(is_last=is_last) or not target.fits(is_last=is_last):
                raise InputError("has blocks that do not add up to their chain's span.", path.name, line)
            if not is_repeat:
                yield link
            if is_last:
                cursors = []
    if cursors or not seen:
        raise InputError("is cut short, or holds no chain. Copy it again.", path.name, line)
