"""States for some regions only. Each chunk that touches one is decoded whole, so they equal those of a whole run."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np

from conatlas.data.segments import Segments
from conatlas.pipeline.conshmm.alignment.spool import Alignment, Chunk
from conatlas.pipeline.conshmm.alleles.calling import BIN, Stretch
from conatlas.pipeline.core.intervals import NOWHERE, Intervals, clipped, inside


@dataclass(frozen=True, eq=False)
class _AlignmentWithin(Alignment):
    regions: Intervals

    def chunks(self, species: Sequence[str], *, whole: bool) -> list[Chunk]:
        """Only those that touch a region."""
        return [
            chunk
            for chunk in super().chunks(species, whole=whole)
            if len(clipped(self.regions.get(chunk.chrom, NOWHERE), chunk.start, chunk.start + chunk.length))
        ]


def alignment_within(alignment: Alignment, regions: Intervals) -> Alignment:
    """The alignment, without the chunks that touch no region. `regions` spell the sequences as it does."""
    values = {field.name: getattr(alignment, field.name) for field in fields(alignment)}
    return _AlignmentWithin(**values, regions=regions)


def segments_within(blocks: Iterable[Segments], regions: Intervals) -> Iterator[Segments]:
    """The parts of the segments that lie in a region. Within a block, each must begin where the last one ends."""
    for block in blocks:
        near = clipped(regions[block.chrom], block.start[0], block.end[-1])
        if not len(near):
            continue
        edges = np.union1d(np.r_[block.start, block.end[-1]], near.ravel())
        is_kept = inside(edges[:-1], near)
        starts = edges[:-1][is_kept]
        states = block.state[np.searchsorted(block.start, starts, "right") - 1]
        yield Segments(block.chrom, starts, edges[1:][is_kept], states)


def stretches_within(stretches: Iterable[Stretch], regions: Intervals) -> Iterator[Stretch]:
    """The bases that lie in a region. At the others no species counts as aligned, as outside the alignment's blocks."""
    for bases, outcomes in stretches:
        kept = bases.rows(inside(bases.start, regions[bases.chrom]))
        if not len(kept.start):
            continue
        bins = np.unique(kept.start // BIN)
        kept_outcomes = outcomes[np.isin(np.unique(bases.start // BIN), bins)]
        is_inside = inside(bins[:, None] * BIN + np.arange(BIN), regions[bases.chrom])
        yield Stretch(kept, kept_outcomes * is_inside[:, None, :])
