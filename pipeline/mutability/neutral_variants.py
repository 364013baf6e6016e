"""A trinucleotide table from the variants of neutral regions."""

from collections import Counter

import numpy as np
import pandas as pd

from conatlas.data.alleles import UNKNOWN_BASE
from conatlas.data.errors import InputError, some
from conatlas.data.genome import BLOCK, GenomeReader
from conatlas.pipeline.core.chromosomes import matching_sequences, sequence_key
from conatlas.pipeline.core.intervals import NOWHERE, Intervals, clipped, inside
from conatlas.pipeline.genome.coding import every_position
from conatlas.pipeline.genome.genetic_code import triplets
from conatlas.pipeline.genome.trinucleotides import CHANGES, other_strand
from conatlas.pipeline.genome.variants.frequencies import frequencies, passed
from conatlas.pipeline.genome.variants.reading import VariantBlock, VariantFile
from conatlas.pipeline.genome.variants.sites import check_reference_bases, substitutions
from conatlas.pipeline.mutability.sums import TRIPLETS

LEAST_SEEN = 10
# Where most people have the alternate base, the reference's is probably the new one.
MOST_FREQUENT = 0.5


class ChangeCounter:
    """Counts single-base variants by trinucleotide and new base, within `regions` if there are any.

    `fates` tells what became of each alternate allele.
    """

    def __init__(self, genome: GenomeReader, regions: Intervals | None) -> None:
        self.fates: Counter[str] = Counter()
        self._genome = genome
        self._regions = regions
        self._changes = np.zeros((TRIPLETS, 4))
        self._sequences: set[str] = set()  # those that have a variant
        self._reference_checks = np.zeros(2, np.int64)  # how many reference bases match, and how many do not

    def add(self, variants: VariantFile) -> None:
        """Count a file. One whose reference bases are not the genome's is refused."""
        for block in variants.blocks():
            self._add_block(variants, block)
            check_reference_bases(self._reference_checks, self._genome.dataset, variants.name)

    def _add_block(self, variants: VariantFile, block: VariantBlock) -> None:
        sites = substitutions(block.sites)
        frequency = frequencies(variants, block, required=False)
        chrom = matching_sequences(
            block.sites["chrom"], self._genome.sizes, self._genome.dataset.manifest.assembly or ""
        )
        exclusions = {
            "filtered": ~passed(variants, block),
            "not an SNV": sites["kind"] != "snv",
            "unknown sequence": chrom == "",
            "over 50%": frequency > MOST_FREQUENT,
            "not seen": frequency == 0,
        }
        fate = np.select(list(exclusions.values()), list(exclusions), "")
        self.fates.update(fate[fate != ""].tolist())
        for sequence, snvs in sites[fate == ""].groupby(chrom):
            self._add_snvs(sequence, snvs)

    def _add_snvs(self, sequence: str, snvs: pd.DataFrame) -> None:
        start, ref, alt = snvs[["start", "ref", "alt"]].drop_duplicates().to_numpy().T
        before, base, after = (self._genome.at(sequence, start + step) for step in (-1, 0, 1))
        matches = base == ref
        self._reference_checks += matches.sum(), (~matches & (base < UNKNOWN_BASE)).sum()

        is_counted = matches
        if self._regions is not None:
            is_counted = matches & inside(start, self._regions.get(sequence_key(sequence), NOWHERE))
        np.add.at(self._changes, (triplets(before, base, after)[is_counted], alt[is_counted]), 1)
        self._sequences.add(sequence)
        self.fates["counted"] += is_counted.sum()
        self.fates["outside the regions"] += (matches & ~is_counted).sum()
        self.fates["ref_mismatch"] += (~matches).sum()
        self.fates["repeated"] += len(snvs) - len(start)

    def changes(self) -> np.ndarray:
        """The variants, with the axes of an array of rates."""
        return _without_n(self._changes)

    def contexts(self) -> np.ndarray:
        """The bases of each trinucleotide where variants were sought, on the sequences that have a variant."""
        counts = np.zeros(TRIPLETS)
        for sequence in self._sequences:
            for start in range(0, self._genome.sizes[sequence], BLOCK):
                counts += self._contexts_in(sequence, start, start + BLOCK)
        return _without_n(counts)

    def _contexts_in(self, sequence: str, start: int, end: int) -> np.ndarray:
        if self._regions is None:
            sought = np.array([[start, end]])
        else:
            sought = clipped(self._regions.get(sequence_key(sequence), NOWHERE), start, end)
        if not len(sought):
            return np.zeros(TRIPLETS)
        flanked = self._genome.between(sequence, start - 1, end + 1)
        contexts = triplets(flanked[:-2], flanked[1:-1], flanked[2:])
        return np.bincount(contexts[every_position(sought) - start], minlength=TRIPLETS)


def _without_n(counts: np.ndarray) -> np.ndarray:
    """From a row for each of `triplets` to an axis for each of the three bases."""
    return counts.reshape(5, 5, 5, -1)[:UNKNOWN_BASE, :UNKNOWN_BASE, :UNKNOWN_BASE]


def estimate_rates(changes: np.ndarray, contexts: np.ndarray, mean_rate: float) -> pd.DataFrame:
    """Each change's rate is proportional to -ln(1 - the fraction of its sites that show it), on both strands together.

    That undoes the saturation of CpG sites, if mutations fall on a site as a Poisson process. Variants give only
    ratios, so the rates are scaled to `mean_rate` per base, as in Samocha et al. 2014.
    """
    sites = np.broadcast_to(contexts, changes.shape)
    seen = changes + other_strand(changes)
    possible = sites + other_strand(sites)
    unusable = [f"{old}>{new}" for old, new, place in CHANGES if not LEAST_SEEN <= seen[place] < possible[place]]
    if unusable:
        raise InputError(
            f"Each change must be seen {LEAST_SEEN} times, and not at every site. Not so: {some(unusable)}."
        )
    rates = -np.log1p(-seen / possible)
    rates *= mean_rate * contexts.sum() / (rates * contexts).sum()
    rows = [(old, new, rates[place], int(seen[place]), int(possible[place])) for old, new, place in CHANGES]
    return pd.DataFrame(rows, columns=["from", "to", "mu_snp", "variants", "sites"])
