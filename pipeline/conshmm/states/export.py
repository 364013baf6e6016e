"""A segmentation as BED: plain, or in the dense and expanded layouts of genome browsers."""

import colorsys
import re
import shutil
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.intervals import SegmentReader, Segments
from conatlas.data.store import Store
from conatlas.data.tsv import joined_rows
from conatlas.pipeline.conshmm.states.view import model_of
from conatlas.pipeline.genome.sequence import sequence_sizes


def write_plain(file: IO[bytes], blocks: Iterable[Segments]) -> None:
    for chrom, start, end, state in blocks:
        file.write(joined_rows(f"{chrom}\t", start, "\t", end, "\tE", state, "\n"))


def state_colours(store: Store, segmentation: Dataset) -> dict[int, str]:
    """A hue for each inferred group of a stored model, and otherwise for each state."""
    states = queries.table(segmentation, "coverage").query("bases > 0")["state"]
    model = model_of(store, segmentation)
    groups = states.map(queries.table(model, "states").set_index("state")["group"]) if model else states
    hues = 0.8 * (groups.rank(method="dense") - 1) / groups.nunique()
    rgb = (",".join(str(round(255 * part)) for part in colorsys.hsv_to_rgb(hue, 0.75, 0.85)) for hue in hues)
    return dict(zip(states, rgb, strict=True))


def _track_line(segmentation: Dataset, visibility: int) -> bytes:
    title = re.sub(r"[^\w .,:()-]", " ", segmentation.title)
    excerpt = " (excerpt)" * bool(segmentation.manifest.parameters.get("excerpt"))
    return f'track name="{title}" description="{title}{excerpt}" visibility={visibility} itemRgb="On"\n'.encode()


def write_dense(file: IO[bytes], segmentation: Dataset, colours: dict[int, str]) -> None:
    file.write(_track_line(segmentation, 1))
    palette = pa.array([colours.get(state) for state in range(max(colours) + 1)])
    for chrom, start, end, state in SegmentReader(segmentation):
        span = ("\t", start, "\t", end, "\t")
        file.write(joined_rows(chrom, *span, "E", state, "\t0\t.", *span, palette.take(state), "\n"))


def write_expanded(file: IO[bytes], segmentation: Dataset, colours: dict[int, str], scratch: Path) -> None:
    """A BED12 row per chromosome and state. Thin one-base blocks at the ends keep each state on a line of its own."""
    file.write(_track_line(segmentation, 2))
    reader, sizes = SegmentReader(segmentation), sequence_sizes(segmentation)
    for chrom, blocks in groupby(reader, key=lambda block: block.chrom):
        rows: dict[int, tuple[int, int, int]] = {}  # first start, last end, segments
        for _, start, end, states in blocks:
            for state in np.unique(states).tolist():
                starts, ends = start[states == state], end[states == state]
                first, _, count = rows.get(state, (starts[0], 0, 0))
                rows[state] = first, ends[-1], count + len(starts)
                # A human chromosome's rows would not fit in memory.
                for name, values in (("sizes", ends - starts), ("starts", starts)):
                    with (scratch / f"{state}.{name}").open("ab" if count else "wb") as part:
                        part.write(joined_rows(values, ","))
        size = sizes.get(chrom) or reader.span(chrom)[1]
        for state, (first, last, count) in sorted(rows.items(), reverse=True):
            before, after = int(first > 0), int(last < size)
            cells = (chrom, 0, size, f"E{state}", 0, ".", first, last, colours[state], count + before + after)
            file.write("\t".join(map(str, cells)).encode())
            for name, head, tail in (("sizes", "1,", "1,"), ("starts", "0,", f"{size - 1},")):
                file.write(f"\t{head * before}".encode())
                with (scratch / f"{state}.{name}").open("rb") as part:
                    shutil.copyfileobj(part, file)
                file.write((tail * after).encode())
            file.write(b"\n")
