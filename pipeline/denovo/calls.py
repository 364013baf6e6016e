"""What every way of finding the children's mutations in a VCF starts from, and what it gives."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from conatlas.pipeline.denovo.fates import NOT_CALLED
from conatlas.pipeline.genome.variants.allele_matching import PLACEHOLDERS
from conatlas.pipeline.io.genotypes import Evidence, Genotypes
from conatlas.pipeline.io.vcf import PASSING, VcfReader

# A line can have several reasons for giving no mutation, so each has a bit.
BIT = {fate: 1 << place for place, fate in enumerate(NOT_CALLED)}


class Call(NamedTuple):
    """A child's mutation."""

    allele: int  # from 1
    person: str  # "" where the file names nobody
    skip: str = ""  # the fate, if it cannot be used after all


class Lines:
    """A block of VCF lines, which gathers each one's calls and its reasons for leaving others out."""

    def __init__(self, vcf: VcfReader, cells: pd.DataFrame) -> None:
        self.cells = cells
        self.alts: list[list[str]] = [alt.upper().split(",") for alt in cells["alt"].tolist()]
        self.genotypes = Genotypes(cells, len(vcf.samples), vcf.name) if vcf.samples else None
        self.passing = cells["filter"].str.upper().isin(PASSING).to_numpy()
        self.calls: dict[int, list[Call]] = {}  # by row
        self.reasons = np.where(self.passing, 0, BIT["filtered"]).astype(np.int16)  # by row, a sum of BIT

    def alleles(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each allele's number, with the rows that pass FILTER and have a real allele of that number."""
        rows_with_allele: dict[int, list[int]] = {}
        for row in np.flatnonzero(self.passing).tolist():
            for number, alt in enumerate(self.alts[row], 1):
                if alt not in PLACEHOLDERS:
                    rows_with_allele.setdefault(number, []).append(row)
        return ((number, np.array(rows)) for number, rows in sorted(rows_with_allele.items()))

    def evidence(self, row: int, sample: int) -> Evidence:
        """What a sample's cell says for its genotype."""
        assert self.genotypes
        alleles_with_reference = len(self.alts[row]) + 1
        return self.genotypes.evidence(row, sample, alleles_with_reference)

    def add(self, row: int, call: Call) -> None:
        """Note a mutation."""
        self.calls.setdefault(row, []).append(call)

    def exclude(self, rows: int | np.ndarray, fate: str) -> None:
        """Note why an allele or a child on these rows gives no mutation."""
        self.reasons[rows] |= BIT[fate]


@dataclass(frozen=True)
class Origin:
    """How a VCF's mutations were found, for the user and for the methods paragraph."""

    children: list[str]  # the samples taken as children
    source: str  # completes "taken as children"
    method: str = ""
    warnings: tuple[str, ...] = ()
    samples_as_children: bool = False  # nothing but the lack of relatives says that they are


class Caller(Protocol):
    """One way of finding the mutations."""

    def call(self, lines: Lines) -> None:
        """Add the block's calls and exclusions to it."""

    def finish(self) -> Origin:
        """Once every block has been seen."""
