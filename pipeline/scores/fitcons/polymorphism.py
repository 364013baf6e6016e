"""Each base's alleles in a population sample: from strains in the alignment, or from a VCF."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.alleles import UNKNOWN_BASE
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.genome import GenomeReader
from conatlas.data.messages import hint
from conatlas.pipeline.conshmm.alignment.spool import Chunk
from conatlas.pipeline.core.chromosomes import NOT_AUTOSOMES, matching_sequences, sequence_key
from conatlas.pipeline.genome.variants.frequencies import allele_numbers, frequencies, passed
from conatlas.pipeline.genome.variants.reading import VariantFile
from conatlas.pipeline.genome.variants.sites import check_reference_bases, substitutions
from conatlas.pipeline.scores.fitcons.classes import Mask
from conatlas.pipeline.stats.insight import HIGH, LOW, MONOMORPHIC

LEAST_CALLED = 0.9  # of the sample's chromosomes
LEAST_CHROMOSOMES = 4
# Of AN along a sex chromosome. Its highest AN is in the pseudoautosomal regions, where both sexes have two copies.
FULLY_CALLED_QUANTILE = 0.9
ROUNDING = 1e-9  # so that a frequency equal to the cutoff is common, however it was computed


class Alleles(NamedTuple):
    """For each base. OTHER stands for no minor allele, and for the major allele of a base that cannot be used."""

    major: np.ndarray
    minor: np.ndarray
    kind: np.ndarray  # INSIGHT's MONOMORPHIC, LOW or HIGH


class SampledBases(NamedTuple):
    """A chunk's bases in the sample and in the outgroups."""

    aligned: np.ndarray  # where the reference has a base
    alleles: Alleles
    outgroups: np.ndarray  # outgroups x bases
    usable: np.ndarray  # where the sample's alleles and an outgroup's base are known


def check_cutoff(cutoff: float, chromosomes: int) -> None:
    """Refuse a sample or a cutoff with which a polymorphism could not be rare, or could not be common."""
    if chromosomes < LEAST_CHROMOSOMES:
        raise InputError(
            f"A sample of {chromosomes} chromosomes cannot tell rare alleles from common ones. "
            f"Give {LEAST_CHROMOSOMES} or more."
        )
    highest = chromosomes // 2 / chromosomes
    if not 1 / chromosomes < cutoff <= highest:
        raise InputError(
            f"Among {chromosomes:,} chromosomes, a frequency cutoff of {cutoff:g} leaves no polymorphism on one side. "
            f"Give one above 1/{chromosomes} and up to {highest:g}{hint('cutoff')}."
        )


def _kinds(minor_frequency: np.ndarray, cutoff: float) -> np.ndarray:
    conditions = [minor_frequency == 0, minor_frequency < cutoff - ROUNDING]
    return np.select(conditions, [MONOMORPHIC, LOW], default=HIGH).astype(np.uint8)


def _strain_alleles(strains: np.ndarray, cutoff: float) -> Alleles:
    """From strains x sites. A site needs a base in every strain, and at most two alleles."""
    sample_size, length = strains.shape
    sites = np.arange(length)
    counts = np.stack([(strains == base).sum(axis=0) for base in range(UNKNOWN_BASE)])
    major = counts.argmax(axis=0)
    major_count = counts[major, sites]
    counts[major, sites] = 0
    minor = counts.argmax(axis=0)
    minor_count = counts[minor, sites]
    usable = major_count + minor_count == sample_size
    return Alleles(
        major=np.where(usable, major, UNKNOWN_BASE),
        minor=np.where(minor_count > 0, minor, UNKNOWN_BASE),
        kind=_kinds(minor_count / sample_size, cutoff),
    )


@dataclass(frozen=True, eq=False)
class VcfSample:
    """Sites that the VCF does not list have the reference's base in everyone. It takes 20 bytes a variant."""

    sites: dict[str, pd.DataFrame]  # by position: alt, and its frequency, which is NaN where the base is masked
    chromosomes: int
    fates: Counter[str]  # of the alternate alleles

    @classmethod
    def read(cls, files: Iterable[VariantFile], genome: Dataset, chromosomes: int | None) -> "VcfSample":
        """Without `chromosomes`, the sample's size is the highest AN.

        A base is masked by an indel, a failed filter, a wrong reference base, a third allele, or too few calls.
        """
        fates: Counter[str] = Counter()
        tables = _alternate_alleles(files, genome, fates)
        if not tables:
            raise InputError("The VCF has no variant on the alignment's sequences. Check their names.")
        chromosomes = chromosomes or int(max(table["called"].fillna(0).max() for table in tables.values()))
        if not chromosomes:
            raise InputError(f"The VCF has no AN. Give the number of chromosomes sampled{hint('chromosomes')}.")

        sites = {}
        for chrom, table in tables.items():
            seen = table[table["frequency"] != 0]
            least_called = LEAST_CALLED * _copies_in_sample(chrom, table["called"], chromosomes)
            is_masked = seen["start"].duplicated(keep=False) | (seen["called"] < least_called)
            seen = seen.assign(frequency=seen["frequency"].mask(is_masked))
            used = int(seen["frequency"].count())
            fates.update({"used": used, "masking their base": len(seen) - used, "not seen": len(table) - len(seen)})
            sites[chrom] = seen.drop_duplicates("start").set_index("start").sort_index()[["alt", "frequency"]]
        return cls(sites, chromosomes, fates)

    def alleles(self, chunk: Chunk, reference: np.ndarray, cutoff: float) -> Alleles:
        """Of the chunk, whose reference bases are given. No base is usable on a sequence that the VCF lacks."""
        minor = np.full_like(reference, UNKNOWN_BASE)
        minor_frequency = np.zeros(len(reference))
        if chunk.chrom not in self.sites:
            return Alleles(major=minor, minor=minor, kind=_kinds(minor_frequency, cutoff))
        variants = self.sites[chunk.chrom].loc[chunk.start : chunk.start + chunk.length - 1]
        offsets = variants.index.to_numpy() - chunk.start
        ref, alt = reference[offsets], variants["alt"].to_numpy()
        frequency = variants["frequency"].to_numpy()

        alt_is_major = frequency > 0.5
        major = reference.copy()
        major[offsets] = np.where(alt_is_major, alt, ref)
        minor[offsets] = np.where(alt_is_major, ref, alt)
        minor_frequency[offsets] = np.nan_to_num(np.minimum(frequency, 1 - frequency))
        major[offsets[np.isnan(frequency) | (ref == UNKNOWN_BASE)]] = UNKNOWN_BASE
        return Alleles(major, np.where(minor_frequency > 0, minor, UNKNOWN_BASE), _kinds(minor_frequency, cutoff))


def _copies_in_sample(chrom: str, called: pd.Series, chromosomes: int) -> float:
    """The AN of a fully called site. Off the autosomes it depends on the sexes, so the sequence's own AN tells it."""
    key = sequence_key(chrom)
    if key not in NOT_AUTOSOMES or called.isna().all():
        return chromosomes
    fewest = chromosomes / 2 if key in ("X", "Z") else 0  # everyone has at least one
    return float(np.clip(called.quantile(FULLY_CALLED_QUANTILE), fewest, chromosomes))


def _alternate_alleles(files: Iterable[VariantFile], genome: Dataset, fates: Counter[str]) -> dict[str, pd.DataFrame]:
    """By sequence: start, alt, frequency and the number of chromosomes `called`. Only good SNVs have a frequency."""
    reader = GenomeReader(genome)
    parts = defaultdict(list)
    matches_and_mismatches = np.zeros(2, np.int64)
    for file in files:
        for block in file.blocks():
            variants = substitutions(block.sites).assign(frequency=frequencies(file, block))
            variants["called"] = allele_numbers(file, block, "AN").astype(np.float32)
            variants["frequency"] = variants["frequency"].where(passed(file, block) & (variants["kind"] == "snv"))
            chrom = matching_sequences(block.sites["chrom"], reader.sizes, genome.manifest.assembly or "")
            fates["outside the alignment's sequences"] += int((chrom == "").sum())
            for name, placed in variants[(chrom != "") & (variants["kind"] != "no_position")].groupby(chrom):
                reference = reader.at(name, placed["start"].to_numpy())
                is_snv = placed["kind"] == "snv"
                matches = is_snv & (reference == placed["ref"])
                mismatches = is_snv & (reference != placed["ref"]) & (reference < UNKNOWN_BASE)
                matches_and_mismatches += matches.sum(), mismatches.sum()
                placed = placed.assign(frequency=placed["frequency"].mask(mismatches)).astype({"alt": np.uint8})
                parts[name].append(placed[["start", "alt", "frequency", "called"]])
            check_reference_bases(matches_and_mismatches, genome, file.name)
    return {name: pd.concat(tables).drop_duplicates() for name, tables in parts.items()}


@dataclass(frozen=True, eq=False)
class Population:
    """The sample, as `strains` of the alignment or as a `vcf`, with its outgroups."""

    strains: Sequence[str]
    vcf: VcfSample | None
    outgroups: Sequence[str]
    cutoff: float  # a minor allele is rare below this frequency
    callable_bases: Mask | None = None

    @property
    def chromosomes(self) -> int:
        """The sample's size."""
        return self.vcf.chromosomes if self.vcf else len(self.strains)

    def read(self, chunk: Chunk) -> SampledBases:
        """The chunk must be set to read the strains and then the outgroups."""
        bases = chunk.bases(len(self.strains) + len(self.outgroups))
        reference = bases[0]
        strains, outgroups = np.split(bases[1:], [len(self.strains)])
        alleles = self.vcf.alleles(chunk, reference, self.cutoff) if self.vcf else _strain_alleles(strains, self.cutoff)
        usable = (alleles.major < UNKNOWN_BASE) & (outgroups < UNKNOWN_BASE).any(axis=0)
        if self.callable_bases:
            usable &= self.callable_bases(chunk)
        return SampledBases(aligned=reference < UNKNOWN_BASE, alleles=alleles, outgroups=outgroups, usable=usable)
