"""De novo mutations from the genotypes of children and their parents."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError
from conatlas.pipeline.core.cells import per_distinct, whole_numbers
from conatlas.pipeline.core.chromosomes import chromosome
from conatlas.pipeline.denovo.calls import Call, Lines, Origin
from conatlas.pipeline.denovo.status import pedigree_groups
from conatlas.pipeline.io.genotypes import Evidence

# On chrX, from 1 and inclusive. Where the assembly is not known, both count.
PSEUDOAUTOSOMAL = {
    "hg19": [(60_001, 2_699_520), (154_931_044, 155_260_560)],
    "hg38": [(10_001, 2_781_479), (155_701_383, 156_030_895)],
}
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


def failed_limit(
    child: Evidence, parents: Sequence[Evidence], allele: int, limits: Limits, *, haploid: Sequence[bool]
) -> str:
    """The fate of a call that fails a limit, else "". A limit on a field that the line lacks is not applied.

    `haploid` says, for the child and then for each parent, whether they have one copy of this sequence.
    """
    family = list(zip([child, *parents], [0.5 if single else 1.0 for single in haploid], strict=True))
    if any(own.quality is not None and own.quality < share * limits.min_gq for own, share in family):
        return "low quality"
    if any(own.depth is not None and own.depth < share * limits.min_depth for own, share in family):
        return "low depth"
    if reads := child.allele_reads:
        with_allele = reads[allele] / sum(reads)
        without_allele = (sum(reads) - reads[allele]) / sum(reads)
        if with_allele < limits.min_allele_balance or (not haploid[0] and without_allele < limits.min_allele_balance):
            return "allele balance"
    if sum(own.allele_reads[allele] for own in parents if own.allele_reads) > limits.max_parent_reads:
        return "parent's reads"
    return ""


class TrioCaller:
    """A mutation is an allele that a child has, and that the parents who gave it that sequence are called without."""

    def __init__(
        self, trios: pd.DataFrame, samples: list[str], limits: Limits | None, *, assembly: str, source: str
    ) -> None:
        """`trios` are rows of a pedigree whose three members are all among `samples`."""
        self.limits, self.source = limits, source
        self.names = trios["person"].tolist()
        column = pd.Index(samples).get_indexer
        self.child, self.father, self.mother = (column(trios[role]) for role in ("person", "father", "mother"))
        self.others = np.setdiff1d(np.arange(len(samples)), self.child)
        self.is_son = (trios["sex"] == "male").to_numpy()
        self.is_daughter = (trios["sex"] == "female").to_numpy()
        self.sibship = trios.groupby(["father", "mother", pedigree_groups(trios["status"])]).ngroup().to_numpy()
        self.regions = PSEUDOAUTOSOMAL.get(assembly) or [*PSEUDOAUTOSOMAL["hg19"], *PSEUDOAUTOSOMAL["hg38"]]
        self.unchecked: Counter[str] = Counter()

    def call(self, lines: Lines) -> None:
        """Add the block's calls and exclusions to it."""
        assert lines.genotypes
        chrom = self._chromosomes(lines.cells)
        for allele, rows in lines.alleles():
            carry, called = lines.genotypes.carry(rows, allele), lines.genotypes.called(rows)
            from_father, from_mother = self._inheritance(chrom[rows])
            in_child = carry[:, self.child]
            in_parent = (carry[:, self.father] & from_father) | (carry[:, self.mother] & from_mother)
            unknown = (~called[:, self.father] & from_father) | (~called[:, self.mother] & from_mother)
            candidate = in_child & ~in_parent & ~unknown
            frequent = self._too_frequent(carry, called)
            lines.exclude(rows[carry.any(axis=1) & ~in_child.any(axis=1)], "not in a child")
            lines.exclude(rows[(in_child & in_parent).any(axis=1)], "inherited")
            lines.exclude(rows[(in_child & ~in_parent & unknown).any(axis=1)], "parent not called")
            lines.exclude(rows[candidate.any(axis=1) & frequent], "too frequent")
            candidate[frequent] = False

            counted = set()
            for at, trio in np.argwhere(candidate).tolist():
                row = int(rows[at])
                fate = self._judge(lines, row, allele, trio, chrom[row], (from_father[at, trio], from_mother[at, trio]))
                if not fate and (row, self.sibship[trio]) in counted:
                    fate = "shared with a sibling"
                if fate:
                    lines.exclude(row, fate)
                else:
                    lines.add(row, Call(allele, self.names[trio]))
                    counted.add((row, self.sibship[trio]))

    def finish(self) -> Origin:
        """How the calls were made, and which limits the file had no field for."""
        method = (
            "A mutation was de novo if the child had the allele and both parents were called without it "
            "(on a son's X, the mother). Siblings who shared one counted once. "
        )
        method += self.limits.describe() if self.limits else "No limit on genotype quality was applied."
        warnings = []
        if self.unchecked:
            lacking = ", ".join(f"{field} ({calls:,})" for field, calls in self.unchecked.items())
            warnings.append(f"Some calls lack a field, and were kept without the limits on it: {lacking}.")
        return Origin(self.names, f"from {self.source}", " ".join([method, *warnings]), tuple(warnings))

    def _chromosomes(self, cells: pd.DataFrame) -> np.ndarray:
        """Each line's, with PAR for the parts of X that sons have twice."""
        chrom = per_distinct(cells["chrom"], chromosome).to_numpy(object)
        if not (chrom == "X").any():
            return chrom
        position = whole_numbers(cells["pos"]).fillna(self.regions[0][0]).to_numpy(np.int64)
        for start, end in self.regions:
            chrom[(chrom == "X") & (position >= start) & (position <= end)] = "PAR"
        return chrom

    def _inheritance(self, chrom: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Lines x trios: whether the child has this sequence from the father, and from the mother."""
        from_father = ~((chrom == "X")[:, None] & self.is_son) & (chrom != "MT")[:, None]
        from_mother = ~((chrom == "Y")[:, None] & self.is_son)
        return from_father, from_mother

    def _too_frequent(self, carry: np.ndarray, called: np.ndarray) -> np.ndarray:
        """Children are left out of the frequency, so that a mutation that recurs in patients is never dropped."""
        if not self.limits:
            return np.zeros(len(carry), bool)
        carriers = carry[:, self.others].sum(axis=1)
        chromosomes = 2 * called[:, self.others].sum(axis=1)
        # In a small cohort, a single carrier says nothing of the frequency.
        return (carriers > 1) & (carriers > self.limits.max_frequency * chromosomes)

    def _judge(self, lines: Lines, row: int, allele: int, trio: int, chrom: str, gives: tuple[bool, bool]) -> str:
        """The fate of a candidate that fails, else "". `gives` says whether father and mother are to be judged."""
        sex_linked = chrom in ("X", "Y")
        child = lines.evidence(row, self.child[trio])
        parents = []
        # A child of unknown sex may be a son.
        haploid = [chrom == "MT" or (sex_linked and not self.is_daughter[trio])]
        for parent, judged, is_haploid in zip((self.father, self.mother), gives, (sex_linked, False), strict=True):
            if judged:
                parents.append(lines.evidence(row, parent[trio]))
                haploid.append(is_haploid)
        if not all(own.passed for own in (child, *parents)):
            return "filtered"
        if not self.limits:
            return ""
        fate = failed_limit(child, parents, allele, self.limits, haploid=haploid)
        if not fate:
            lacking = [name for name in FIELD_OF if any(getattr(own, name) is None for own in (child, *parents))]
            self.unchecked.update(FIELD_OF[name] for name in lacking)
        return fate
