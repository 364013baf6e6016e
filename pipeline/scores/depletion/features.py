"""What the model knows of a substitution. Nothing here reads the reference's own base at the site.

A change that happened on the reference's lineage shows there, and a simulated one does not, so that base would
give the label away. The caller says which base changes into which. The features' names are stored with a model.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from conatlas.data.alleles import UNKNOWN_BASE, AlleleReader
from conatlas.data.dataset import Dataset
from conatlas.data.genome import GenomeReader
from conatlas.pipeline.conshmm.alignment.spool import Chunk
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.core.intervals import NOWHERE
from conatlas.pipeline.genome.coding import Transcript
from conatlas.pipeline.genome.effects import TERMS, Effect
from conatlas.pipeline.genome.genetic_code import AMINO_ACIDS, codon_effects, codons, genetic_code
from conatlas.pipeline.genome.variants.consequences import genes_hit, snv_effects
from conatlas.pipeline.io.tracks import Labels, Track
from conatlas.pipeline.scores.layers import Context, Layer

A, C, G, T = range(4)
CHANGES = tuple(f"{old}>{new}" for old in "ACGT" for new in "ACGT")
# How many bases on each side of the site are looked at.
COMPOSITION_REACH = 75
CONSERVATION_REACHES = (2, 10, 50)
NEARBY = 10
FLANK = COMPOSITION_REACH + 1  # read on each side of a chunk
# A distance is taken as log10(bases + 10), which is 1 at the mark itself.
DISTANCE_OFFSET = 10
NEAREST = 1
FARTHEST = 5.5
AMINO_ACID_LEVELS = ("none", *AMINO_ACIDS)
LEVEL_OF_AMINO_ACID = np.zeros(256, np.int64)  # by its ASCII code
LEVEL_OF_AMINO_ACID[[ord(acid) for acid in AMINO_ACIDS]] = range(1, len(AMINO_ACID_LEVELS))
CODON_PLACE_VALUES = np.array([25, 5, 1])  # a codon's number has a digit in base 5 for each of its bases


class Feature(NamedTuple):
    """One property of some substitutions: a number, or one of several levels."""

    name: str
    values: np.ndarray  # numbers; or, with `levels`, places among those
    levels: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        """The names of its weights: one for a number, else one for each level."""
        return [f"{self.name}: {level}" for level in self.levels] or [self.name]


class Changes(NamedTuple):
    """Substitutions in one chunk. Bases are places in ACGT."""

    offsets: np.ndarray  # from the chunk's start
    old: np.ndarray
    new: np.ndarray


class _Consequences(NamedTuple):
    """Of each change, on the transcript where it is most severe."""

    effects: np.ndarray
    old_acids: np.ndarray  # places in AMINO_ACID_LEVELS; "none" unless it is missense
    new_acids: np.ndarray
    place_in_protein: np.ndarray  # from 0 to 1


class _CodonChanges(NamedTuple):
    effects: np.ndarray
    old_acids: np.ndarray
    new_acids: np.ndarray


@dataclass(frozen=True, eq=False)
class Sites:
    """One chunk, with all that the features are made from."""

    context: Context
    chunk: Chunk
    others: np.ndarray  # the other species x bases
    alleles: Dataset | None  # an allele table, for conservation states

    def features(self, changes: Changes) -> list[Feature]:
        """Always in the same order, for the same inputs."""
        features = [*self._sequence_features(changes), *self._species_features(changes)]
        if self.alleles:
            features += self._state_features(self.alleles, changes)
        if self.context.catalogue:
            features += self._gene_features(changes)
        for layer in self.context.layers:
            features += self._layer_features(layer, changes.offsets)
        return features

    def neighbours(self, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The reference's bases before and after each site."""
        return self._flanked[offsets + (FLANK - 1)], self._flanked[offsets + (FLANK + 1)]

    def conservation(self, offsets: np.ndarray, reach: int) -> np.ndarray:
        """The fraction of the other species that have their column's commonest base, averaged around each site."""
        return _window_sums(self._agreement, reach)[offsets] / (2 * reach + 1)

    @cached_property
    def _flanked(self) -> np.ndarray:
        chunk = self.chunk
        reader = GenomeReader(self.context.genome)
        return reader.between(chunk.chrom, chunk.start - FLANK, chunk.start + chunk.length + FLANK)

    @cached_property
    def _base_fractions(self) -> np.ndarray:
        """ACGT x sites: the fraction of the other species that have that base."""
        return np.stack([(self.others == base).mean(axis=0) for base in range(UNKNOWN_BASE)])

    @cached_property
    def _agreement(self) -> np.ndarray:
        return self._base_fractions.max(axis=0)

    def _sequence_features(self, changes: Changes) -> Iterator[Feature]:
        offsets, old, new = changes
        before, after = self.neighbours(offsets)
        yield Feature("change", 4 * old + new, CHANGES)
        yield Feature("at a CpG", _in_cpg(before, old, after))
        yield Feature("makes a CpG", _in_cpg(before, new, after))

        # The site's own base is taken out of every sum.
        sequence = self._flanked
        site = offsets + FLANK
        is_known = sequence < UNKNOWN_BASE
        is_gc = (sequence == C) | (sequence == G)
        begins_cpg = np.r_[(sequence[:-1] == C) & (sequence[1:] == G), False]
        known_bases = np.maximum((_window_sums(is_known, COMPOSITION_REACH) - is_known)[site], 1)
        gc_bases = (_window_sums(is_gc, COMPOSITION_REACH) - is_gc)[site]
        yield Feature("GC content", gc_bases / known_bases)
        cpgs = _window_sums(begins_cpg, COMPOSITION_REACH)[site] - begins_cpg[site] - begins_cpg[site - 1]
        yield Feature("CpG content", cpgs / known_bases)

    def _species_features(self, changes: Changes) -> Iterator[Feature]:
        offsets, old, new = changes
        yield Feature("species aligned", self._base_fractions.sum(axis=0)[offsets])
        yield Feature("species with the old letter", self._base_fractions[old, offsets])
        yield Feature("species with the new letter", self._base_fractions[new, offsets])
        for reach in CONSERVATION_REACHES:
            yield Feature(f"conservation within {reach}", self.conservation(offsets, reach))

    def _state_features(self, alleles: Dataset, changes: Changes) -> Iterator[Feature]:
        """An allele table's state under a base does not depend on which base the reference has."""
        chunk = self.chunk
        reader = AlleleReader(alleles)
        states = np.zeros((UNKNOWN_BASE, chunk.length), np.int64)
        if chunk.chrom in reader.table.chromosomes:
            stored = reader.between(chunk.chrom, chunk.start, chunk.start + chunk.length)
            states[:, stored.start - chunk.start] = stored.states[:UNKNOWN_BASE]
        levels = ("missing", *map(str, range(1, alleles.manifest.parameters["states"] + 1)))
        yield Feature("state of the old letter", states[changes.old, changes.offsets], levels)
        yield Feature("state of the new letter", states[changes.new, changes.offsets], levels)

    def _gene_features(self, changes: Changes) -> Iterator[Feature]:
        assert self.context.catalogue
        consequences = self._consequences(changes)
        yield Feature("consequence", consequences.effects, tuple(TERMS))
        yield Feature("old amino acid", consequences.old_acids, AMINO_ACID_LEVELS)
        yield Feature("new amino acid", consequences.new_acids, AMINO_ACID_LEVELS)
        yield Feature("place in the protein", consequences.place_in_protein)
        is_missense = consequences.effects == Effect.missense_variant
        yield Feature("conservation, if missense", is_missense * self.conservation(changes.offsets, NEARBY))

        positions = self.chunk.start + changes.offsets
        transcripts = self.context.catalogue.on(self.chunk.chrom).genes
        starts = np.sort([_transcription_start(transcript) for transcript in transcripts])
        yield Feature("distance to a TSS", _log_distance(positions, starts))
        exon_edges = np.sort(np.concatenate([[], *(transcript.exons.ravel() for transcript in transcripts)]))
        yield Feature("distance to an exon's edge", _log_distance(positions, exon_edges))

    def _consequences(self, changes: Changes) -> _Consequences:
        positions = self.chunk.start + changes.offsets
        worst = np.zeros(len(positions), np.int64)
        old_acids = np.zeros(len(positions), np.int64)
        new_acids = np.zeros(len(positions), np.int64)
        place_in_protein = np.zeros(len(positions))
        for transcript, rows in genes_hit(self.context.transcripts(self.chunk), positions):
            effects, cds_offsets = snv_effects(transcript, positions[rows], changes.new[rows])
            in_cds = (cds_offsets >= 0) & (cds_offsets < len(transcript.bases))
            cds_rows = rows[in_cds]
            cds_offsets = cds_offsets[in_cds]
            changed = _codon_changes(transcript, cds_offsets, changes.old[cds_rows], changes.new[cds_rows])
            effects[in_cds] = np.maximum(changed.effects, Effect.coding_sequence_variant)

            is_worse = effects[in_cds] > worst[cds_rows]
            worse_rows = cds_rows[is_worse]
            old_acids[worse_rows] = changed.old_acids[is_worse]
            new_acids[worse_rows] = changed.new_acids[is_worse]
            place_in_protein[worse_rows] = cds_offsets[is_worse] / len(transcript.bases)
            worst[rows] = np.maximum(effects, worst[rows])
        not_missense = worst != Effect.missense_variant
        old_acids[not_missense] = 0
        new_acids[not_missense] = 0
        return _Consequences(worst, old_acids, new_acids, place_in_protein)

    def _layer_features(self, layer: Layer, offsets: np.ndarray) -> Iterator[Feature]:
        name = f"{layer.cell} {layer.name}" if layer.cell else layer.name
        values = layer.values(self.chunk)[offsets]
        if isinstance(layer.source, Labels):
            yield Feature(name, np.nan_to_num(values + 1).astype(np.int64), ("missing", *layer.source.labels))
        elif isinstance(layer.source, Track):
            yield Feature(name, np.nan_to_num(values))
            yield Feature(f"{name} is missing", np.isnan(values))
        else:
            yield Feature(f"in {name}", values)
            edges = layer.source.get(sequence_key(self.chunk.chrom), NOWHERE).ravel()
            to_edge = _log_distance(self.chunk.start + offsets, edges)
            yield Feature(f"distance to {name}", np.where(values, NEAREST, to_edge))


def consequence_feature(features: list[Feature]) -> Feature | None:
    """None if the features were made without gene models."""
    return next((feature for feature in features if feature.name == "consequence"), None)


def is_coding(features: list[Feature]) -> np.ndarray:
    """For each change. Splice sites count as coding; without gene models, nothing does."""
    consequence = consequence_feature(features)
    if consequence is None:
        return np.zeros(len(features[0].values), bool)
    return consequence.values >= Effect.coding_sequence_variant


def _window_sums(values: np.ndarray, reach: int) -> np.ndarray:
    """For each place, the sum of its value and of `reach` values on each side."""
    sums_before = np.r_[np.zeros(reach + 1), np.cumsum(values), np.full(reach, values.sum())]
    return sums_before[2 * reach + 1 :] - sums_before[: len(values)]


def _in_cpg(before: np.ndarray, base: np.ndarray, after: np.ndarray) -> np.ndarray:
    return ((base == C) & (after == G)) | ((base == G) & (before == C))


def _log_distance(positions: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """To the nearest of some sorted positions, as CADD takes it."""
    marks = np.r_[-np.inf, marks, np.inf]
    following = np.searchsorted(marks, positions)
    nearest = np.minimum(marks[following] - positions, positions - marks[following - 1])
    return np.minimum(np.log10(nearest + DISTANCE_OFFSET), FARTHEST)


def _transcription_start(transcript: Transcript) -> int:
    return transcript.exons[0, 0] if transcript.sign > 0 else transcript.exons[-1, 1]


def _codon_changes(transcript: Transcript, cds_offsets: np.ndarray, old: np.ndarray, new: np.ndarray) -> _CodonChanges:
    """With the old base put into the reference's codon, since the reference may already have the new one."""
    if transcript.sign < 0:
        old, new = T - old, T - new  # their complements
    codon_number, place = np.divmod(cds_offsets, 3)
    place_value = CODON_PLACE_VALUES[place]
    rest_of_codon = codons(transcript.bases)[codon_number] - place_value * transcript.bases[cds_offsets]
    old_codon = rest_of_codon + place_value * old
    new_codon = rest_of_codon + place_value * new
    code = genetic_code(transcript.mitochondria)
    return _CodonChanges(
        effects=codon_effects(transcript.mitochondria)[old_codon, place, new],
        old_acids=LEVEL_OF_AMINO_ACID[code[old_codon]],
        new_acids=LEVEL_OF_AMINO_ACID[code[new_codon]],
    )
