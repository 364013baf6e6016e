"""De novo mutations from the genotypes of children and their parents."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError
from conatlas.pipeline.core.cells import per_distinct, whole_numbers
from conatlas.pipeline.core.chromosomes import human_chromosome
from conatlas.pipeline.denovo.calls import Call, Lines, Origin
from conatlas.pipeline.denovo.status import pedigree_groups
from conatlas.pipeline.io.genotypes import Evidence

# On chrX, from 1 and inclusive. Where the assembly is not known, both count.
PSEUDOAUTOSOMAL = {
    "hg19": [(60_001, 2_699_520), (154_931_044, 155_260_560)],
    "hg38": [(10_001, 2_781_479), (155_701_383, 156_030_895)],
}
# The FORMAT fields that each part of a sample's `Evidence` comes from.
FIELD_OF = {"quality": "GQ", "depth": "DP or AD", "allele_reads": "AD"}


@dataclass(frozen=True)
class Limits:
    """What a de novo call must meet. docs/denovo-vcf.md gives the source of each default."""

    min_gq: float = 20
    min_depth: float = 10
    min_allele_balance: float = 0.2
    max_parent_reads: float = 1
    max_frequency: float = 0.001

    def __post_init__(self) -> None:
        if not all(getattr(self, limit.name) >= 0 for limit in fields(self)):
            raise InputError("A genotype limit must be a number of 0 or more.")
        if self.min_allele_balance > 0.5 or self.max_frequency > 1:
            raise InputError("Give shares, not percentages: an allele balance up to 0.5, and a frequency up to 1.")

    @classmethod
    def given(cls, values: Mapping[str, float | None]) -> "Limits":
        """With the default wherever a value is None."""
        return cls(**{name: value for name, value in values.items() if value is not None})

    def describe(self) -> str:
        """The limits, in a sentence."""
        return (
            f"Child and parents needed a genotype quality of {self.min_gq:g} and a depth of {self.min_depth:g} "
            "(half of each on a male's X or Y); the child an allele balance of "
            f"{self.min_allele_balance:g} to {1 - self.min_allele_balance:g} (or more, if haploid); "
            f"and the parents together at most {self.max_parent_reads:g} of the allele's reads. "
            f"An allele was left out if two or more samples other than children had it, at a frequency over "
            f"{self.max_frequency:g}."
        )


class Member(NamedTuple):
    """A child or a parent, at one site."""

    evidence: Evidence
    haploid: bool

    def falls_short(self, value: float | None, limit: float) -> bool:
        """Whether a quality or a depth is below its limit. One copy of a sequence needs only half as much."""
        return value is not None and value < (limit / 2 if self.haploid else limit)


def failed_limit(child: Member, parents: Sequence[Member], allele: int, limits: Limits) -> str:
    """The fate of a call that fails a limit, else "". A limit on a field that the line lacks is not applied."""
    family = [child, *parents]
    if any(member.falls_short(member.evidence.quality, limits.min_gq) for member in family):
        return "low quality"
    if any(member.falls_short(member.evidence.depth, limits.min_depth) for member in family):
        return "low depth"
    reads = child.evidence.allele_reads
    if reads:
        with_allele = reads[allele] / sum(reads)
        without_allele = (sum(reads) - reads[allele]) / sum(reads)
        balance = with_allele if child.haploid else min(with_allele, without_allele)
        if balance < limits.min_allele_balance:
            return "allele balance"
    parent_reads = sum(parent.evidence.allele_reads[allele] for parent in parents if parent.evidence.allele_reads)
    if parent_reads > limits.max_parent_reads:
        return "parent's reads"
    return ""


class TrioCaller:
    """A mutation is an allele that a child has, and that the parents who gave it that sequence are called without."""

    def __init__(
        self, trios: pd.DataFrame, samples: list[str], limits: Limits | None, *, assembly: str, source: str
    ) -> None:
        """`trios` are rows of a pedigree whose three members are all among `samples`."""
        self.limits = limits
        self.source = source
        self.names = trios["person"].tolist()
        # For each trio, its members' places among the samples.
        sample_index = pd.Index(samples)
        self.child = sample_index.get_indexer(trios["person"])
        self.father = sample_index.get_indexer(trios["father"])
        self.mother = sample_index.get_indexer(trios["mother"])
        self.not_children = np.setdiff1d(np.arange(len(samples)), self.child)
        self.is_son = (trios["sex"] == "male").to_numpy()
        self.is_daughter = (trios["sex"] == "female").to_numpy()
        self.sibship = trios.groupby(["father", "mother", pedigree_groups(trios["status"])]).ngroup().to_numpy()
        self.pseudoautosomal = PSEUDOAUTOSOMAL.get(assembly, PSEUDOAUTOSOMAL["hg19"] + PSEUDOAUTOSOMAL["hg38"])
        self.calls_lacking_field: Counter[str] = Counter()

    def call(self, lines: Lines) -> None:
        """Add the block's calls and exclusions to it."""
        chrom = self._chromosomes(lines.cells)
        for allele, rows in lines.alleles():
            counted = set()
            for at, trio in np.argwhere(self._candidates(lines, rows, allele, chrom[rows])).tolist():
                row = int(rows[at])
                in_sibship = (row, self.sibship[trio])
                fate = self._judge(lines, row, allele, trio, chrom[row])
                if fate:
                    lines.exclude(row, fate)
                elif in_sibship in counted:
                    lines.exclude(row, "shared with a sibling")
                else:
                    lines.add(row, Call(allele, self.names[trio]))
                    counted.add(in_sibship)

    def finish(self) -> Origin:
        """How the calls were made, and which limits the file had no field for."""
        method = (
            "A mutation was de novo if the child had the allele and both parents were called without it "
            "(on a son's X, the mother). Siblings who shared one counted once. "
        )
        method += self.limits.describe() if self.limits else "No limit on genotype quality was applied."
        warnings = []
        if self.calls_lacking_field:
            lacking = ", ".join(f"{field} ({calls:,})" for field, calls in self.calls_lacking_field.items())
            warnings.append(f"Some calls lack a field, and were kept without the limits on it: {lacking}.")
        return Origin(
            children=self.names,
            source=f"from {self.source}",
            method=" ".join([method, *warnings]),
            warnings=tuple(warnings),
        )

    def _chromosomes(self, cells: pd.DataFrame) -> np.ndarray:
        """Each line's, with PAR for the parts of X that sons have twice."""
        chrom = per_distinct(cells["chrom"], human_chromosome).to_numpy(object)
        if not (chrom == "X").any():
            return chrom
        first_start, _ = self.pseudoautosomal[0]  # without a position, both parents are judged
        position = whole_numbers(cells["pos"]).fillna(first_start).to_numpy(np.int64)
        for start, end in self.pseudoautosomal:
            chrom[(chrom == "X") & (position >= start) & (position <= end)] = "PAR"
        return chrom

    def _candidates(self, lines: Lines, rows: np.ndarray, allele: int, chrom: np.ndarray) -> np.ndarray:
        """Rows x trios: whether the genotypes alone make the allele de novo. Notes on the lines why others are not."""
        assert lines.genotypes
        carry = lines.genotypes.carry(rows, allele)
        called = lines.genotypes.called(rows)
        from_father = _from_father(chrom[:, None], self.is_son)
        from_mother = _from_mother(chrom[:, None], self.is_son)

        in_child = carry[:, self.child]
        in_parent = (carry[:, self.father] & from_father) | (carry[:, self.mother] & from_mother)
        parent_not_called = (~called[:, self.father] & from_father) | (~called[:, self.mother] & from_mother)
        candidate = in_child & ~in_parent & ~parent_not_called
        frequent = self._too_frequent(carry, called)

        lines.exclude(rows[carry.any(axis=1) & ~in_child.any(axis=1)], "not in a child")
        lines.exclude(rows[(in_child & in_parent).any(axis=1)], "inherited")
        lines.exclude(rows[(in_child & ~in_parent & parent_not_called).any(axis=1)], "parent not called")
        lines.exclude(rows[candidate.any(axis=1) & frequent], "too frequent")
        candidate[frequent] = False
        return candidate

    def _too_frequent(self, carry: np.ndarray, called: np.ndarray) -> np.ndarray:
        """Children are left out of the frequency, so that a mutation that recurs in patients is never dropped."""
        if not self.limits:
            return np.zeros(len(carry), bool)
        carriers = carry[:, self.not_children].sum(axis=1)
        chromosomes = 2 * called[:, self.not_children].sum(axis=1)
        # In a small cohort, a single carrier says nothing of the frequency.
        return (carriers > 1) & (carriers > self.limits.max_frequency * chromosomes)

    def _judge(self, lines: Lines, row: int, allele: int, trio: int, chrom: str) -> str:
        """The fate of a candidate that fails, else ""."""
        sex_linked = chrom in ("X", "Y")
        may_be_son = not self.is_daughter[trio]
        child = Member(lines.evidence(row, self.child[trio]), haploid=chrom == "MT" or (sex_linked and may_be_son))
        parents = []
        if _from_father(chrom, self.is_son[trio]):
            parents.append(Member(lines.evidence(row, self.father[trio]), haploid=sex_linked))
        if _from_mother(chrom, self.is_son[trio]):
            parents.append(Member(lines.evidence(row, self.mother[trio]), haploid=False))
        family = [child, *parents]
        if not all(member.evidence.passed for member in family):
            return "filtered"
        if not self.limits:
            return ""
        fate = failed_limit(child, parents, allele, self.limits)
        if not fate:
            for part, field in FIELD_OF.items():
                if any(getattr(member.evidence, part) is None for member in family):
                    self.calls_lacking_field[field] += 1
        return fate


def _from_father(chrom: np.ndarray | str, is_son: np.ndarray) -> np.ndarray:
    """Whether the father is to be judged: not on a son's X, nor on MT."""
    return ~(is_son & (chrom == "X")) & (chrom != "MT")


def _from_mother(chrom: np.ndarray | str, is_son: np.ndarray) -> np.ndarray:
    """Whether the mother is to be judged: not on a son's Y."""
    return ~(is_son & (chrom == "Y"))
