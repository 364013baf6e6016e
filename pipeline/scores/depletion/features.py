"""What the model knows of a substitution. Nothing here reads the reference's own letter at the site.

A change that happened on the reference's lineage shows there, and a simulated one does not, so that letter would
give the label away. The caller says which letter changes into which.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from conatlas.data.alleles import OTHER, AlleleReader
from conatlas.data.dataset import Dataset
from conatlas.data.genome import GenomeReader
from conatlas.pipeline.conshmm.alignment.spool import Chunk
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.core.intervals import NOWHERE
from conatlas.pipeline.genome.genetic_code import AMINO_ACIDS, Effect, codon_effects, codons, genetic_code
from conatlas.pipeline.genome.variants.consequences import TERMS, genes_hit, snv_effects
from conatlas.pipeline.io.tracks import Labels, Track
from conatlas.pipeline.scores.layers import Context, Layer

COMPOSITION_REACH, CONSERVATION_REACHES = 75, (2, 10, 50)
FARTHEST = 5.5  # log10 of a distance
ACIDS = ["none", *AMINO_ACIDS]
ACID_NUMBER = np.zeros(256, np.int64)
ACID_NUMBER[[ord(acid) for acid in AMINO_ACIDS]] = range(1, len(ACIDS))
CHANGES = [f"{old}>{new}" for old in "ACGT" for new in "ACGT"]


class Feature(NamedTuple):
    name: str
    values: np.ndarray  # numbers; or, with `levels`, places among those
    levels: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        return [f"{self.name}: {level}" for level in self.levels] or [self.name]


class Changes(NamedTuple):
    at: np.ndarray  # within the chunk
    old: np.ndarray
    new: np.ndarray


def _window_sums(flags: np.ndarray, reach: int) -> np.ndarray:
    before = np.r_[np.zeros(reach + 1), np.cumsum(flags), np.full(reach, flags.sum())]
    return before[2 * reach + 1 :] - before[: len(flags)]


def _distance(name: str, positions: np.ndarray, marks: np.ndarray) -> Feature:
    """To the nearest of some sorted positions, as CADD takes it."""
    ends = np.r_[-np.inf, marks, np.inf]
    after = np.searchsorted(ends, positions)
    nearest = np.minimum(ends[after] - positions, positions - ends[after - 1])
    return Feature(f"distance to {name}", np.minimum(np.log10(nearest + 10), FARTHEST))


@dataclass(frozen=True, eq=False)
class Sites:
    """One chunk."""

    context: Context
    chunk: Chunk
    others: np.ndarray  # the other species x bases
    alleles: Dataset | None

    @cached_property
    def _around(self) -> np.ndarray:
        start, reach = self.chunk.start, COMPOSITION_REACH + 1
        return GenomeReader(self.context.genome).between(
            self.chunk.chrom, start - reach, start + self.chunk.length + reach
        )

    def neighbours(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._around[at + COMPOSITION_REACH], self._around[at + COMPOSITION_REACH + 2]

    def _sequence(self, changes: Changes) -> Iterator[Feature]:
        (at, old, new), letters, reach = changes, self._around, COMPOSITION_REACH
        (before, after), centre = self.neighbours(at), at + reach + 1
        yield Feature("change", 4 * old + new, tuple(CHANGES))
        yield Feature("at a CpG", (old == 1) & (after == 2) | (old == 2) & (before == 1))
        yield Feature("makes a CpG", (new == 1) & (after == 2) | (new == 2) & (before == 1))
        known, strong = letters < OTHER, (letters == 1) | (letters == 2)
        pairs = np.r_[(letters[:-1] == 1) & (letters[1:] == 2), False]
        bases = np.maximum((_window_sums(known, reach) - known)[centre], 1)
        yield Feature("GC content", (_window_sums(strong, reach) - strong)[centre] / bases)
        yield Feature("CpG content", (_window_sums(pairs, reach)[centre] - pairs[centre] - pairs[centre - 1]) / bases)

    def conservation(self, at: np.ndarray, reach: int) -> np.ndarray:
        """Nearby: the share of the other species that have their column's commonest letter."""
        return _window_sums(self._agreement, reach)[at] / (2 * reach + 1)

    @cached_property
    def _shares(self) -> np.ndarray:
        return np.stack([(self.others == letter).mean(axis=0) for letter in range(OTHER)])

    @cached_property
    def _agreement(self) -> np.ndarray:
        return self._shares.max(axis=0)

    def _species(self, changes: Changes) -> Iterator[Feature]:
        yield Feature("species aligned", self._shares.sum(axis=0)[changes.at])
        yield Feature("species with the old letter", self._shares[changes.old, changes.at])
        yield Feature("species with the new letter", self._shares[changes.new, changes.at])
        yield from (Feature(f"conservation within {n}", self.conservation(changes.at, n)) for n in CONSERVATION_REACHES)

    def _states(self, table: Dataset, changes: Changes) -> Iterator[Feature]:
        """An allele table's state under a letter does not depend on which letter the reference has."""
        reader, (chrom, start, length, *_) = AlleleReader(table), self.chunk
        states = np.zeros((OTHER, length), np.int64)
        if chrom in reader.table.chromosomes:
            bases = reader.between(chrom, start, start + length)
            states[:, bases.start - start] = bases.states[:OTHER]
        levels = ("missing", *map(str, range(1, table.manifest.parameters["states"] + 1)))
        yield Feature("state of the old letter", states[changes.old, changes.at], levels)
        yield Feature("state of the new letter", states[changes.new, changes.at], levels)

    def effects(self, changes: Changes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The most severe effect, its two amino acids, and its place along the protein."""
        start, (_, old, new) = self.chunk.start + changes.at, changes
        effects, along = np.zeros(len(start), np.int64), np.zeros(len(start))
        acids = np.zeros((2, len(start)), np.int64)
        for coding, rows in genes_hit(self.context.genes(self.chunk), start):
            found, places = snv_effects(coding, start[rows], new[rows])
            inner = (places >= 0) & (places < len(coding.letters))
            own, (codon, place) = rows[inner], np.divmod(places[inner], 3)
            first, second = (letters[own] if coding.sign > 0 else 3 - letters[own] for letters in (old, new))
            weight = np.array([25, 5, 1])[place]
            blank = codons(coding.letters)[codon] - weight * coding.letters[places[inner]]
            changed = codon_effects(coding.mitochondria)[blank + weight * first, place, second]
            found[inner] = np.maximum(changed, Effect.coding_sequence_variant)
            worse = (found > effects[rows])[inner]
            effects[rows] = np.maximum(found, effects[rows])
            for side, letter in enumerate((first, second)):
                acids[side, own[worse]] = ACID_NUMBER[genetic_code(coding.mitochondria)[blank + weight * letter]][worse]
            along[own[worse]] = places[inner][worse] / len(coding.letters)
        return effects, acids * (effects == Effect.missense_variant), along

    def _genes(self, changes: Changes) -> Iterator[Feature]:
        assert self.context.catalogue
        (effects, acids, along), start = self.effects(changes), self.chunk.start + changes.at
        yield Feature("consequence", effects, tuple(TERMS))
        yield Feature("old amino acid", acids[0], tuple(ACIDS))
        yield Feature("new amino acid", acids[1], tuple(ACIDS))
        yield Feature("place in the protein", along)
        yield Feature(
            "conservation, if missense", (effects == Effect.missense_variant) * self.conservation(changes.at, 10)
        )
        genes = self.context.catalogue.on(self.chunk.chrom).genes
        yield _distance(
            "a TSS", start, np.sort([own.exons[0, 0] if own.sign > 0 else own.exons[-1, 1] for own in genes])
        )
        yield _distance("an exon's edge", start, np.sort(np.concatenate([[], *(own.exons.ravel() for own in genes)])))

    def _layer(self, layer: Layer, at: np.ndarray) -> Iterator[Feature]:
        name, values = " ".join(filter(None, (layer.cell, layer.name))), layer.values(self.chunk)[at]
        if isinstance(layer.source, Labels):
            yield Feature(name, np.nan_to_num(values + 1).astype(np.int64), ("missing", *layer.source.labels))
        elif isinstance(layer.source, Track):
            yield Feature(name, np.nan_to_num(values))
            yield Feature(f"{name} is missing", np.isnan(values))
        else:
            yield Feature(f"in {name}", values)
            edges = layer.source.get(sequence_key(self.chunk.chrom), NOWHERE).ravel()
            outside = _distance(name, self.chunk.start + at, edges)
            yield outside._replace(values=np.where(values, 1, outside.values))

    def features(self, changes: Changes) -> list[Feature]:
        found = [*self._sequence(changes), *self._species(changes)]
        found += self._states(self.alleles, changes) if self.alleles else ()
        found += self._genes(changes) if self.context.catalogue else ()
        return found + [feature for layer in self.context.layers for feature in self._layer(layer, changes.at)]


def is_coding(features: list[Feature]) -> np.ndarray:
    """Splice sites count as coding."""
    effects = next((own.values for own in features if own.name == "consequence"), 0 * features[0].values)
    return effects >= Effect.coding_sequence_variant
