"""UCSC's chain files, which pair the bases of two assemblies."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from conatlas.data.errors import InputError
from conatlas.pipeline.io.stream import numbered_lines


class Side(NamedTuple):
    chrom: str
    size: int
    minus: bool
    start: int  # on the plus strand


class Link(NamedTuple):
    """An ungapped block."""

    source: Side
    target: Side
    length: int


def read_chain(path: Path) -> Iterator[Link]:
    sides: list[Side] = []  # of the open chain; here `start` counts along the side's own strand
    ends, number = [], 0
    with path.open("rb") as file:
        for number, text in numbered_lines(file, path.name):
            if not (cells := text.split()) or text.startswith("#"):
                continue
            try:
                if not sides and cells[0] == "chain":
                    sides = [Side(cells[i], int(cells[i + 1]), cells[i + 2] == "-", int(cells[i + 3])) for i in (2, 7)]
                    ends = [int(cells[6]), int(cells[11])]
                    continue
                length, *gaps = numbers = [int(cell) for cell in cells]
                source, target = (s._replace(start=s.size - s.start - length) if s.minus else s for s in sides)
                sides = [s._replace(start=s.start + length + gap) for s, gap in zip(sides, gaps or (0, 0), strict=True)]
            except (ValueError, IndexError) as error:
                raise InputError("is not the next line of a chain file. Copy it again.", path.name, number) from error
            reached = [side.start for side in sides]
            inside = all(at <= end <= side.size for at, end, side in zip(reached, ends, sides, strict=True))
            if min(*numbers, source.start, target.start) < 0 or not inside or (not gaps and reached != ends):
                raise InputError("has blocks that do not add up to their chain's span.", path.name, number)
            yield Link(source, target, length)
            sides = sides if gaps else []
    if sides or not ends:
        raise InputError("is cut short, or holds no chain. Copy it again.", path.name, number)
