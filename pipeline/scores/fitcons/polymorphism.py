"""Each base's alleles in a population sample: from strains in the alignment, or from a VCF."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.alleles import OTHER
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.genome import GenomeReader
from conatlas.data.messages import hint
from conatlas.pipeline.conshmm.alignment.spool import Chunk
from conatlas.pipeline.core.chromosomes import own_names
from conatlas.pipeline.genome.variants.frequencies import allele_numbers, frequencies, passed
from conatlas.pipeline.genome.variants.reading import VariantFile
from conatlas.pipeline.genome.variants.sites import check_letters, substitutions
from conatlas.pipeline.scores.fitcons.classes import Mask
from conatlas.pipeline.stats.insight import HIGH, LOW, MONOMORPHIC

LEAST_CALLED = 0.9  # of the sample's chromosomes


class Alleles(NamedTuple):
    """For each base. One that cannot be used has no major allele."""

    major: np.ndarray
    minor: np.ndarray
    kind: np.ndarray


def check_cutoff(cutoff: float, chromosomes: int) -> None:
    """Both kinds of polymorphism must be possible."""
    if chromosomes < 4:
        raise InputError(
            f"A sample of {chromosomes} chromosomes cannot tell rare alleles from common ones. Give 4 or more."
        )
    highest = chromosomes // 2 / chromosomes
    if not 1 / chromosomes < cutoff <= highest:
        raise InputError(
            f"Among {chromosomes:,} chromosomes, a frequency cutoff of {cutoff:g} leaves no polymorphism on one side. "
            f"Give one above 1/{chromosomes} and up to {highest:g}{hint('cutoff')}."
        )


def _kinds(minor_share: np.ndarray, cutoff: float) -> np.ndarray:
    return np.select([minor_share == 0, minor_share < cutoff - 1e-9], [MONOMORPHIC, LOW], HIGH).astype(np.uint8)


def of_strains(letters: np.ndarray, cutoff: float) -> Alleles:
    """Strains x bases. A base needs a letter in every strain, and at most two alleles."""
    counts = np.stack([(letters == letter).sum(axis=0) for letter in range(OTHER)])
    major, bases = counts.argmax(axis=0), np.arange(letters.shape[1])
    most, counts[major, bases] = counts[major, bases], 0
    minor = counts.argmax(axis=0)
    usable = most + (fewer := counts[minor, bases]) == len(letters)
    return Alleles(
        np.where(usable, major, OTHER), np.where(fewer > 0, minor, OTHER), _kinds(fewer / len(letters), cutoff)
    )


@dataclass(eq=False)
class VcfSample:
    """Bases that the VCF does not list have the reference's letter in everyone. It takes 20 bytes a variant."""

    sites: dict[str, pd.DataFrame] = field(default_factory=dict)  # by position: alt, and its frequency or NaN
    chromosomes: int = 0
    fates: Counter[str] = field(default_factory=Counter)

    @classmethod
    def read(cls, files: Iterable[VariantFile], genome: Dataset, chromosomes: int | None) -> "VcfSample":
        reader, parts, sample, letters = GenomeReader(genome), defaultdict(list), cls(), np.zeros(2, np.int64)
        for variants in files:
            for block in variants.blocks():
                sites = substitutions(block.sites).assign(share=frequencies(variants, block))
                sites["called"] = allele_numbers(variants, block, "AN").astype(np.float32)
                sites["share"] = sites["share"].where(passed(variants, block) & (sites["kind"] == "snv"))
                chrom = own_names(block.sites["chrom"], reader.sizes, genome.manifest.assembly or "")
                sample.fates["outside the alignment's sequences"] += int((chrom == "").sum())
                for name, own in sites[(chrom != "") & (sites["kind"] != "no_position")].groupby(chrom):
                    found, single = reader.at(name, own["start"].to_numpy()), own["kind"] == "snv"
                    wrong = single & (found != own["ref"]) & (found < OTHER)
                    letters += (single & (found == own["ref"])).sum(), wrong.sum()
                    own = own.assign(share=own["share"].mask(wrong)).astype({"alt": np.uint8})
                    parts[name].append(own[["start", "alt", "share", "called"]])
                check_letters(letters, genome, variants.name)
        if not parts:
            raise InputError("The VCF has no variant on the alignment's sequences. Check their names.")
        tables = {name: pd.concat(own).drop_duplicates() for name, own in parts.items()}
        sample.chromosomes = chromosomes or int(max(own["called"].fillna(0).max() for own in tables.values()))
        if not sample.chromosomes:
            raise InputError(f"The VCF has no AN. Give the number of chromosomes sampled{hint('chromosomes')}.")
        for name, table in tables.items():
            seen = table[table["share"] != 0]
            masked = seen["start"].duplicated(keep=False) | (seen["called"] < LEAST_CALLED * sample.chromosomes)
            seen = seen.assign(share=seen["share"].mask(masked))
            used = int(seen["share"].count())
            sample.fates.update(
                {"used": used, "masking their base": len(seen) - used, "not seen": len(table) - len(seen)}
            )
            sample.sites[name] = seen.drop_duplicates("start").set_index("start").sort_index()[["alt", "share"]]
        return sample

    def alleles(self, chunk: Chunk, reference: np.ndarray, cutoff: float) -> Alleles:
        major, minor, share = reference.copy(), np.full_like(reference, OTHER), np.zeros(len(reference))
        if chunk.chrom not in self.sites:
            return Alleles(minor, minor, _kinds(share, cutoff))
        own = self.sites[chunk.chrom].loc[chunk.start : chunk.start + chunk.length - 1]
        at, alt, frequency = own.index.to_numpy() - chunk.start, own["alt"].to_numpy(), own["share"].to_numpy()
        major[at], minor[at] = np.where(frequency > 0.5, [alt, reference[at]], [reference[at], alt])
        share[at] = np.nan_to_num(np.minimum(frequency, 1 - frequency))
        major[at[np.isnan(frequency) | (reference[at] == OTHER)]] = OTHER
        return Alleles(major, np.where(share > 0, minor, OTHER), _kinds(share, cutoff))


@dataclass(frozen=True, eq=False)
class Population:
    strains: Sequence[str]
    vcf: VcfSample | None
    outgroups: Sequence[str]
    cutoff: float
    callable: Mask | None = None

    @property
    def chromosomes(self) -> int:
        return self.vcf.chromosomes if self.vcf else len(self.strains)

    def read(self, chunk: Chunk) -> tuple[np.ndarray, Alleles, np.ndarray, np.ndarray]:
        """Which bases are aligned, their alleles, the outgroups' letters, and which bases can be used."""
        letters = chunk.letters(len(self.strains) + len(self.outgroups))
        reference, strains, outgroups = letters[0], letters[1 : 1 + len(self.strains)], letters[1 + len(self.strains) :]
        alleles = self.vcf.alleles(chunk, reference, self.cutoff) if self.vcf else of_strains(strains, self.cutoff)
        usable = (alleles.major < OTHER) & (outgroups < OTHER).any(axis=0)
        return reference < OTHER, alleles, outgroups, usable & self.callable(chunk) if self.callable else usable
