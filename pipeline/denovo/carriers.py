"""A VCF that is taken to hold de novo mutations alone, and the signs that it does not."""

import re
from array import array
from collections import Counter
from itertools import combinations

import numpy as np

from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint
from conatlas.pipeline.core.chromosomes import chromosome
from conatlas.pipeline.denovo.calls import Call, Lines, Origin

PARENT = re.compile(r"(?i)(?<![a-z])(father|mother|dad|mom|mum|parent|paternal|maternal)(?![a-z])|[._-](fa|mo)$")
# Of the 45,221 mutations in 31,058 published trios, 3% repeat another child's.
OCCASIONAL = 0.2
NEARBY = 100  # bases: changes this close can be one event
MOST_PAIRED = 4  # a variant with more carriers says nothing of any one pair
FIRST_CHECK = 2_000  # calls


class PedigreeNeededError(InputError):
    """The VCF seems to hold parents or inherited variants."""

    def __init__(self, sign: str, file: str) -> None:
        super().__init__(
            f"{sign}, which points to parents or inherited variants. "
            f"Add the pedigree{hint('ped', value='FILE')}, with each child's parents among the VCF's samples.",
            file,
        )


class SitesCaller:
    """Without samples, each alternate allele is one mutation of an unnamed child."""

    def call(self, lines: Lines) -> None:
        """Add the block's calls to it."""
        for allele, rows in lines.alleles():
            for row in rows.tolist():
                lines.add(row, Call(allele, ""))

    def finish(self) -> Origin:
        """No child is named."""
        return Origin([], "")


class CarrierCaller:
    """Every sample is a child, and every allele that it has is a mutation, unless something suggests relatives."""

    def __init__(self, samples: list[str], file: str, *, known_children: bool) -> None:
        """With `known_children` a pedigree names them all, so they may be siblings or have any name."""
        self.samples, self.file, self.known_children = samples, file, known_children
        self.calls = array("q", [0]) * len(samples)
        self.variants = self.shared = self.homozygous = 0
        self.pairs: Counter[tuple[int, int]] = Counter()
        self._last_shared: dict[tuple[int, int], tuple[str, int]] = {}
        self._total, self._next_check = 0, FIRST_CHECK

    def call(self, lines: Lines) -> None:
        """Add the block's calls and exclusions to it. Raises as soon as the signs are clear."""
        assert lines.genotypes
        chrom, pos = lines.cells["chrom"].tolist(), lines.cells["pos"].tolist()
        for allele, rows in lines.alleles():
            for row, carry in zip(rows.tolist(), lines.genotypes.carry(rows, allele), strict=True):
                if not lines.genotypes.present[row]:
                    lines.add(row, Call(allele, ""))
                carriers = []
                for sample in np.flatnonzero(carry).tolist():
                    if lines.evidence(row, sample).passed:
                        carriers.append(sample)
                        lines.add(row, Call(allele, self.samples[sample]))
                    else:
                        lines.exclude(row, "filtered")
                if carriers:
                    twice = any(lines.genotypes.alleles(row, sample) == [allele, allele] for sample in carriers)
                    self._tally(carriers, chrom[row], int(pos[row]) if pos[row].isdecimal() else 0, homozygous=twice)

    def finish(self) -> Origin:
        """Raises if the whole file suggests relatives or inherited variants."""
        self._check(whole_file=True)
        method = "Every alternate allele of a sample in the VCF was taken to be de novo."
        return Origin(self.samples, "since nothing suggests parents among them", method, samples_as_children=True)

    def _tally(self, carriers: list[int], chrom: str, position: int, *, homozygous: bool) -> None:
        self.variants += 1
        self.shared += len(carriers) > 1
        self.homozygous += homozygous and chromosome(chrom) not in ("X", "Y", "MT")
        for sample in carriers:
            self.calls[sample] += 1
        for pair in combinations(carriers, 2) if len(carriers) <= MOST_PAIRED else ():
            last_chrom, last_position = self._last_shared.get(pair, ("", 0))
            self.pairs[pair] += last_chrom != chrom or abs(position - last_position) > NEARBY
            self._last_shared[pair] = chrom, position
        self._total += len(carriers)
        if self._total > self._next_check and self.variants >= 100:
            self._next_check *= 2
            self._check(whole_file=False)

    def _check(self, *, whole_file: bool) -> None:
        # A file may start with its recurrent mutations, so stopping early takes stronger signs.
        share = OCCASIONAL if whole_file else 2 * OCCASIONAL
        of_all = f"of its {'' if whole_file else 'first '}{self.variants:,} variants"
        if self.shared >= 3 and self.shared > share * self.variants:
            raise PedigreeNeededError(f"{self.shared:,} {of_all} are in several samples", self.file)
        if self.homozygous >= 2 and self.homozygous > share / 2 * self.variants:
            raise PedigreeNeededError(f"{self.homozygous:,} {of_all} are homozygous on an autosome", self.file)
        if self.known_children:
            return
        parents = [name for name, calls in zip(self.samples, self.calls, strict=True) if calls and PARENT.search(name)]
        if parents:
            raise PedigreeNeededError(f"has samples that are named like parents ({some(parents, 3)})", self.file)
        for (first, second), shared in self.pairs.items() if whole_file else ():
            if shared >= 2 and shared > OCCASIONAL * min(self.calls[first], self.calls[second]):
                names = some([self.samples[first], self.samples[second]])
                raise PedigreeNeededError(f"has two samples ({names}) that share {shared:,} variants", self.file)
