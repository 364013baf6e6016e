"""De novo mutations that a caller has already marked, with an INFO key that lists the children."""

import re
from collections.abc import Sequence

import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint
from conatlas.pipeline.denovo.calls import Call, Lines, Origin
from conatlas.pipeline.denovo.fates import UNASSIGNED
from conatlas.pipeline.genome.variants.allele_matching import PLACEHOLDERS
from conatlas.pipeline.io.vcf import VcfReader, info_values

KNOWN_TAGS = ("denovo", "x_denovo", "hiconfdenovo")  # slivar's two, and GATK's
TO_IGNORE = f"To do without the tag, give none as the de novo tag{hint('tag', value='none')}."


def find_tags(vcf: VcfReader, keys: Sequence[str], asked: str) -> list[str]:
    """Among the file's INFO `keys`: those `asked` for, none for "none", and by default any that is known."""
    if asked.lower() == "none":
        return []
    if asked:
        tags = [tag.strip() for tag in asked.split(",")]
        absent = [tag for tag in tags if tag not in keys]
        if absent:
            raise InputError(f"has no INFO key {some(absent)}. It has: {some(keys, 30)}.", vcf.name)
        return tags
    # A flag or a score of the same name does not say who the child is.
    nameless = {line.get("id") for line in vcf.declared("INFO") if line.get("type", "String") != "String"}
    return [key for key in keys if key.lower() in KNOWN_TAGS and key not in nameless]


def _listed_children(values: Sequence[str]) -> list[str]:
    """Each child, once, that a line's tags name as in `A,B` or `[A,B]`."""
    names = re.findall(r"[^,\[\]]+", ",".join(values))
    return [name for name in dict.fromkeys(names) if name != "."]


class TagCaller:
    """The tag is trusted: no limit on quality is applied. Genotypes only say which allele of the line is meant."""

    def __init__(self, vcf: VcfReader, tags: list[str], trios: pd.DataFrame | None) -> None:
        self.file = vcf.name
        self.tags = tags
        self.sample_number = {sample: number for number, sample in enumerate(vcf.samples)}
        self.parents = None
        if trios is not None:
            self.parents = {trio.person: (trio.father, trio.mother) for trio in trios.itertuples()}
        self.tag_seen = False
        self.children: set[str] = set()

    def call(self, lines: Lines) -> None:
        """Add the block's calls and exclusions to it."""
        tag_values = [info_values(lines.cells["info"], tag).tolist() for tag in self.tags]
        for row, values in enumerate(zip(*tag_values, strict=True)):
            children = _listed_children(values)
            if not children:
                lines.exclude(row, "not tagged")
                continue
            self.tag_seen = True
            if lines.passing[row]:
                for child in children:
                    self._call_child(lines, row, child)

    def finish(self) -> Origin:
        """Raises if no line had the tag, which the header alone had promised."""
        named = " or ".join(self.tags)
        if not self.tag_seen:
            raise InputError(f"declares the de novo tag {named}, but no line has it. {TO_IGNORE}", self.file)
        method = f"De novo mutations were those that the caller had marked with {named}."
        if self.parents is None:
            return Origin(sorted(self.children), f"from the tag {named}", method)
        return Origin(list(self.parents), f"from the pedigree, with the mutations that {named} marks", method)

    def _call_child(self, lines: Lines, row: int, child: str) -> None:
        if self.sample_number and child not in self.sample_number:
            cause = f"its de novo tag names “{some([child])}”, which is not a sample of the file. {TO_IGNORE}"
            raise InputError(cause, self.file, lines.cells.index[row])
        if self.parents is not None and child not in self.parents:
            lines.exclude(row, "not in a child")
            return
        if self.sample_number and not lines.evidence(row, self.sample_number[child]).passed:
            lines.exclude(row, "filtered")
            return
        alleles = self._alleles(lines, row, child)
        if not alleles:
            lines.exclude(row, "no carrier")
            return
        self.children.add(child)
        lines.add(row, Call(alleles[0], child, skip=UNASSIGNED if len(alleles) > 1 else ""))

    def _alleles(self, lines: Lines, row: int, child: str) -> list[int]:
        """Those that the tag may mean. Splitting a line copies its tag to alleles that the child does not have."""
        alleles = [number for number, alt in enumerate(lines.alts[row], 1) if alt not in PLACEHOLDERS]
        if not lines.genotypes:
            return alleles
        genotype = lines.genotypes.alleles(row, self.sample_number[child])
        is_called = set(genotype) != {None}
        if is_called:
            alleles = [allele for allele in alleles if allele in genotype]
        parents = self.parents[child] if self.parents else ()
        sequenced = [self.sample_number[parent] for parent in parents if parent in self.sample_number]
        inherited = {allele for parent in sequenced for allele in lines.genotypes.alleles(row, parent)}
        not_inherited = [allele for allele in alleles if allele not in inherited]
        return not_inherited or alleles
