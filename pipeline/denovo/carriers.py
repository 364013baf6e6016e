"""A VCF that is taken to hold de novo mutations alone, and the signs that it does not."""

import re
from array import array
from collections import Counter
from itertools import combinations

import numpy as np

from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint
from conatlas.pipeline.core.chromosomes import human_chromosome
from conatlas.pipeline.denovo.calls import Call, Lines, Origin

PARENT = re.compile(r"(?i)(?<![a-z])(father|mother|dad|mom|mum|parent|paternal|maternal)(?![a-z])|[._-](fa|mo)$")
# Of the 45,221 mutations in 31,058 published trios, 3% repeat another child's.
MOST_SHARED = 0.2  # the fraction of variants that may be in several samples; half as many may be homozygous
FEWEST_SHARED = 3  # variants, below which no fraction is a sign
FEWEST_HOMOZYGOUS = 2
FEWEST_SHARED_BY_PAIR = 2
NEARBY = 100  # bases: changes this close can be one event
MOST_PAIRED = 4  # a variant with more carriers says nothing of any one pair
# The signs are first judged after so many calls and variants, and again whenever the calls have doubled.
FIRST_CHECK_CALLS = 2_000
FIRST_CHECK_VARIANTS = 100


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
                lines.add(row, Call(allele, person=""))

    def finish(self) -> Origin:
        """No child is named."""
        return Origin(children=[], source="")


class CarrierCaller:
    """Every sample is a child, and every allele that it has is a mutation, unless something suggests relatives."""

    def __init__(self, samples: list[str], file: str, *, known_children: bool) -> None:
        """With `known_children` a pedigree names them all, so they may be siblings or have any name."""
        self.samples = samples
        self.file = file
        self.known_children = known_children
        self.calls_of_sample = array("q", [0]) * len(samples)
        self.total_calls = 0
        self.variants = 0
        self.shared = 0  # variants in several samples
        self.homozygous = 0  # variants that are homozygous on an autosome
        self.shared_by_pair: Counter[tuple[int, int]] = Counter()
        self._last_shared: dict[tuple[int, int], tuple[str, int]] = {}  # by pair, a chromosome and position
        self._next_check = FIRST_CHECK_CALLS

    def call(self, lines: Lines) -> None:
        """Add the block's calls and exclusions to it. Raises as soon as the signs are clear."""
        assert lines.genotypes
        chrom = lines.cells["chrom"].tolist()
        pos = lines.cells["pos"].tolist()
        for allele, rows in lines.alleles():
            for row, has_allele in zip(rows.tolist(), lines.genotypes.carry(rows, allele), strict=True):
                if not lines.genotypes.present[row]:
                    lines.add(row, Call(allele, person=""))
                carriers = []
                for sample in np.flatnonzero(has_allele).tolist():
                    if lines.evidence(row, sample).passed:
                        carriers.append(sample)
                        lines.add(row, Call(allele, self.samples[sample]))
                    else:
                        lines.exclude(row, "filtered")
                if carriers:
                    homozygous = any(lines.genotypes.alleles(row, sample) == [allele, allele] for sample in carriers)
                    position = int(pos[row]) if pos[row].isdecimal() else 0
                    self._tally(carriers, chrom[row], position, homozygous=homozygous)

    def finish(self) -> Origin:
        """Raises if the whole file suggests relatives or inherited variants."""
        self._check(whole_file=True)
        return Origin(
            children=self.samples,
            source="since nothing suggests parents among them",
            method="Every alternate allele of a sample in the VCF was taken to be de novo.",
            samples_as_children=True,
        )

    def _tally(self, carriers: list[int], chrom: str, position: int, *, homozygous: bool) -> None:
        """Count one variant towards the signs."""
        self.variants += 1
        if len(carriers) > 1:
            self.shared += 1
        if homozygous and human_chromosome(chrom) not in ("X", "Y", "MT"):
            self.homozygous += 1
        for sample in carriers:
            self.calls_of_sample[sample] += 1
        if len(carriers) <= MOST_PAIRED:
            for pair in combinations(carriers, 2):
                self._tally_pair(pair, chrom, position)
        self.total_calls += len(carriers)
        if self.total_calls > self._next_check and self.variants >= FIRST_CHECK_VARIANTS:
            self._next_check *= 2
            self._check(whole_file=False)

    def _tally_pair(self, pair: tuple[int, int], chrom: str, position: int) -> None:
        last_chrom, last_position = self._last_shared.get(pair, ("", 0))
        same_event = last_chrom == chrom and abs(position - last_position) <= NEARBY
        self.shared_by_pair[pair] += 0 if same_event else 1
        self._last_shared[pair] = chrom, position

    def _check(self, *, whole_file: bool) -> None:
        if whole_file:
            fraction = MOST_SHARED
            of_all = f"of its {self.variants:,} variants"
        else:
            # A file may start with its recurrent mutations, so stopping early takes stronger signs.
            fraction = 2 * MOST_SHARED
            of_all = f"of its first {self.variants:,} variants"
        if self.shared >= FEWEST_SHARED and self.shared > fraction * self.variants:
            raise PedigreeNeededError(f"{self.shared:,} {of_all} are in several samples", self.file)
        if self.homozygous >= FEWEST_HOMOZYGOUS and self.homozygous > fraction / 2 * self.variants:
            raise PedigreeNeededError(f"{self.homozygous:,} {of_all} are homozygous on an autosome", self.file)
        if not self.known_children:
            self._check_names()
            if whole_file:
                self._check_pairs()

    def _check_names(self) -> None:
        with_calls = [name for name, calls in zip(self.samples, self.calls_of_sample, strict=True) if calls]
        parents = [name for name in with_calls if PARENT.search(name)]
        if parents:
            raise PedigreeNeededError(f"has samples that are named like parents ({some(parents, 3)})", self.file)

    def _check_pairs(self) -> None:
        for pair, shared in self.shared_by_pair.items():
            fewer_calls = min(self.calls_of_sample[sample] for sample in pair)
            if shared >= FEWEST_SHARED_BY_PAIR and shared > MOST_SHARED * fewer_calls:
                names = some([self.samples[sample] for sample in pair])
                raise PedigreeNeededError(f"has two samples ({names}) that share {shared:,} variants", self.file)
