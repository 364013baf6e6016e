"""A segmentation as BED: plain, or in the dense and expanded layouts of genome browsers."""

import colorsys
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.segments import SegmentReader, Segments
from conatlas.data.store import Store
from conatlas.data.tsv import joined_rows
from conatlas.pipeline.conshmm.states.stored_models import is_of_excerpt, model_of
from conatlas.pipeline.genome.sequence import sequence_sizes

# The UCSC browser's display modes.
DENSE_VISIBILITY = 1
FULL_VISIBILITY = 2
HUE_RANGE = 0.8  # short of the whole circle, so that the last colour is not the first again
SATURATION = 0.75
BRIGHTNESS = 0.85


def write_plain(file: IO[bytes], blocks: Iterable[Segments]) -> None:
    """Chrom, start, end and a label such as E7, as ChromHMM writes them."""
    for chrom, start, end, state in blocks:
        file.write(joined_rows(f"{chrom}\t", start, "\t", end, "\tE", state, "\n"))


def state_colours(store: Store, segmentation: Dataset) -> dict[int, str]:
    """As "R,G,B": a hue for each inferred group of a stored model, and otherwise for each state."""
    states = queries.table(segmentation, "coverage").query("bases > 0")["state"]
    groups = states
    model = model_of(store, segmentation)
    if model:
        groups = states.map(queries.table(model, "states").set_index("state")["group"])
    hues = HUE_RANGE * (groups.rank(method="dense") - 1) / groups.nunique()
    return dict(zip(states, map(_rgb, hues), strict=True))


def _rgb(hue: float) -> str:
    return ",".join(str(round(255 * part)) for part in colorsys.hsv_to_rgb(hue, SATURATION, BRIGHTNESS))


def _track_line(segmentation: Dataset, visibility: int) -> bytes:
    title = re.sub(r"[^\w .,:()-]", " ", segmentation.title)
    description = f"{title} (excerpt)" if is_of_excerpt(segmentation) else title
    return f'track name="{title}" description="{description}" visibility={visibility} itemRgb="On"\n'.encode()


def write_dense(file: IO[bytes], segmentation: Dataset, colours: dict[int, str]) -> None:
    """One browser track, with a coloured BED9 row for each segment."""
    file.write(_track_line(segmentation, DENSE_VISIBILITY))
    palette = pa.array([colours.get(state) for state in range(max(colours) + 1)])
    for chrom, start, end, state in SegmentReader(segmentation):
        span = ("\t", start, "\t", end, "\t")
        file.write(joined_rows(chrom, *span, "E", state, "\t0\t.", *span, palette.take(state), "\n"))


@dataclass
class _StateRow:
    """One state's segments on one chromosome. Their lists wait on disk: a human chromosome's would fill the memory."""

    sizes_file: Path
    starts_file: Path
    first_start: int
    last_end: int = 0
    segments: int = 0

    def add(self, starts: np.ndarray, ends: np.ndarray) -> None:
        mode = "ab" if self.segments else "wb"
        for path, values in ((self.sizes_file, ends - starts), (self.starts_file, starts)):
            with path.open(mode) as listing:
                listing.write(joined_rows(values, ","))
        self.last_end = ends[-1]
        self.segments += len(starts)


def write_expanded(file: IO[bytes], segmentation: Dataset, colours: dict[int, str], scratch: Path) -> None:
    """A BED12 row for each chromosome and state, so that a browser shows each state on a line of its own."""
    file.write(_track_line(segmentation, FULL_VISIBILITY))
    reader = SegmentReader(segmentation)
    sizes = sequence_sizes(segmentation)
    for chrom, blocks in groupby(reader, key=lambda block: block.chrom):
        rows = _state_rows(blocks, scratch)
        _, segmented_end = reader.span(chrom)
        size = sizes.get(chrom) or segmented_end
        for state in sorted(rows, reverse=True):
            _write_bed12(file, rows[state], chrom=chrom, size=size, label=f"E{state}", colour=colours[state])


def _state_rows(blocks: Iterable[Segments], scratch: Path) -> dict[int, _StateRow]:
    rows: dict[int, _StateRow] = {}
    for block in blocks:
        for state in np.unique(block.state).tolist():
            in_state = block.state == state
            starts = block.start[in_state]
            if state not in rows:
                rows[state] = _StateRow(scratch / f"{state}.sizes", scratch / f"{state}.starts", starts[0])
            rows[state].add(starts, block.end[in_state])
    return rows


def _write_bed12(file: IO[bytes], row: _StateRow, *, chrom: str, size: int, label: str, colour: str) -> None:
    """Thin blocks of one base pad the row out to both ends of the chromosome, so that no two rows share a line."""
    pads_start = row.first_start > 0
    pads_end = row.last_end < size
    blocks = row.segments + int(pads_start) + int(pads_end)
    cells = (chrom, 0, size, label, 0, ".", row.first_start, row.last_end, colour, blocks)
    file.write("\t".join(map(str, cells)).encode())
    for path, start_pad, end_pad in ((row.sizes_file, "1,", "1,"), (row.starts_file, "0,", f"{size - 1},")):
        file.write(b"\t")
        if pads_start:
            file.write(start_pad.encode())
        with path.open("rb") as listing:
            shutil.copyfileobj(listing, file)
        if pads_end:
            file.write(end_pad.encode())
    file.write(b"\n")
