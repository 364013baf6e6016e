"""A segmentation as plain, dense or expanded BED, streamed: a human one has hundreds of millions of rows."""

from collections.abc import Iterator
from typing import IO

import numpy as np
import pandas as pd

from conatlas.pipeline.io.bed import BED12_WIDTH, NAME, BedRows, IntervalFile
from conatlas.pipeline.io.state_model import state_numbers

MOST_KNOWN_LABELS = 10_000  # a file may give every row a label of its own


def read_segments(stream: IO[bytes], file: str, states: int) -> Iterator[pd.DataFrame]:
    """Blocks of chrom, start, end and state, for a model with that many `states`. The index is the line."""
    bed = IntervalFile(stream, file, if_empty="holds no segments. Choose the segmentation's BED file.")
    known_labels: dict[str, int] = {}
    for rows in bed.bed_rows():
        yield _segments(rows, states, known_labels)


def _segments(rows: BedRows, states: int, known_labels: dict[str, int]) -> pd.DataFrame:
    rows.refuse(rows.widths <= NAME, "needs chrom, start, end and state, separated by tabs or spaces.")
    rows.refuse_empty()
    segments = rows.intervals(state=_states(rows, states, known_labels))
    is_expanded = rows.widths >= BED12_WIDTH
    if not is_expanded.any():
        return segments
    from_blocks = _blocks_as_segments(rows.only(is_expanded), segments[is_expanded])
    return pd.concat([segments[~is_expanded], from_blocks])


def _states(rows: BedRows, states: int, known_labels: dict[str, int]) -> np.ndarray:
    """`known_labels` saves reading the same few labels again for every block."""
    labels = rows.column(NAME)
    places, distinct = pd.factorize(labels)
    if not known_labels.keys() >= set(distinct.tolist()):
        first_uses = labels.drop_duplicates()
        if len(known_labels) > MOST_KNOWN_LABELS:
            known_labels.clear()
        known_labels.update(zip(first_uses, state_numbers(first_uses, rows.file), strict=True))
    numbers = np.array([known_labels[label] for label in distinct.tolist()], np.int64)[places]
    rows.refuse(numbers > states, f"has a state beyond the model's {states}. Use this model's segmentation.")
    return numbers


def _blocks_as_segments(rows: BedRows, spans: pd.DataFrame) -> pd.DataFrame:
    """In the expanded layout, a row holds all of a state's segments on a chromosome.

    For a browser's sake, a first and a last block of at most one base pad the row out to the chromosome's ends.
    They lie outside its thick part.
    """
    bed12 = rows.bed12("has BED12 blocks that cannot be read. Copy the file again.")
    starts, ends = bed12.block_starts, bed12.block_ends
    row_of_block = np.repeat(np.arange(len(spans)), bed12.block_counts)
    last_blocks = np.cumsum(bed12.block_counts) - 1
    first_blocks = last_blocks - bed12.block_counts + 1

    is_thick = (bed12.thick_start[row_of_block] <= starts) & (ends <= bed12.thick_end[row_of_block])
    is_segment = is_thick & (starts < ends)
    # The SARS-CoV-2 tracks pad with an empty first block, and a last one that is thick.
    has_thick_padding = starts[first_blocks] == ends[first_blocks]
    is_segment[last_blocks[has_thick_padding]] = False

    may_be_padding = np.zeros(len(starts), bool)
    may_be_padding[first_blocks] = True
    may_be_padding[last_blocks] = True
    lost_bases = np.where(is_segment, 0, ends - starts)
    is_lost = lost_bases > np.where(may_be_padding, 1, 0)
    rows.refuse(
        np.bincount(row_of_block[is_lost], minlength=len(spans)) > 0,
        "has a block that is neither in its thick part nor one base of padding. Give a row for each segment.",
    )
    return spans.iloc[row_of_block[is_segment]].assign(start=starts[is_segment], end=ends[is_segment])
