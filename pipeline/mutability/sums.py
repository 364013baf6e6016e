"""A gene's mutability: the rates of all its possible substitutions, added up by class (Samocha et al. 2014)."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.genome.coding import Coding
from conatlas.pipeline.genome.genetic_code import Effect, codon_effects, codons
from conatlas.pipeline.genome.transcripts import Catalogue
from conatlas.pipeline.genome.trinucleotides import bundled_rates
from conatlas.pipeline.io.tracks import Track
from conatlas.pipeline.mutability import adjustments
from conatlas.pipeline.mutability.adjustments import Coefficients

CLASSES = ("syn", "mis", "non", "stop_lost", "splice")
SPLICE = CLASSES.index("splice")
# As in the paper's table, a lost start codon counts as missense. The last class is for no change.
CLASS_OF = np.full(len(Effect), len(CLASSES))
CLASS_OF[[Effect.synonymous_variant, Effect.missense_variant, Effect.stop_gained, Effect.stop_lost]] = range(4)
CLASS_OF[[Effect.start_lost, Effect.splice_donor_variant, Effect.splice_acceptor_variant]] = 1, SPLICE, SPLICE
FRAMESHIFTS_PER_NONSENSE, WHOLE_CATALOGUE = 1.25, 1000  # genes
NOT_AUTOSOMES = ("X", "Y", "Z", "W", "MT")


class SiteRates:
    """What a site adds to each class follows from its codon, its place in that and its two neighbours in the genome."""

    def __init__(self, rates: np.ndarray) -> None:
        self._by_context = np.pad(rates, [(0, 1)] * 3 + [(0, 0)]).reshape(125, 4)  # one with an N has no rate
        self._table = cache(self._make)

    def _make(self, mitochondria: str) -> np.ndarray:
        """A row for each context of each place of each codon, and then of a splice site."""
        classes = np.vstack([CLASS_OF[codon_effects(mitochondria)].reshape(-1, 4), [SPLICE] * 4])
        flags = classes[..., None] == np.arange(len(CLASSES))
        return np.einsum("pac,xa->pxc", flags, self._by_context).reshape(-1, len(CLASSES))

    def __call__(self, coding: Coding) -> np.ndarray:
        """The coding and then the splice sites x CLASSES."""
        places = np.full(len(coding.contexts), 125 * 3 * 125, np.int32)
        first = 3 * 125 * codons(coding.letters).astype(np.int32)
        for place in range(3):
            places[place : len(coding.letters) : 3] = first + 125 * place
        return self._table(coding.mitochondria).take(places + coding.contexts, axis=0)


@dataclass(frozen=True, eq=False)
class Sums:
    genes: pd.DataFrame  # gene, gene_id, transcript, chrom, bp; and divergence, if a track gave it
    terms: np.ndarray  # genes x (CLASSES, coding bases) x depth terms
    skipped: pd.DataFrame
    rates: np.ndarray

    def _divergence(self) -> np.ndarray | None:
        if "divergence" not in self.genes:
            return None
        return self.genes["divergence"].fillna(adjustments.USUAL_DIVERGENCE).to_numpy()

    def fitted(self, synonymous: pd.Series) -> Coefficients:
        """On rare synonymous counts, one for each gene or NaN."""
        used = synonymous.notna() & ~self.genes["chrom"].map(sequence_key).isin(NOT_AUTOSOMES)
        used, divergence = used.to_numpy() & (self.terms[:, 0].sum(axis=1) > 0), self._divergence()
        counts = synonymous.to_numpy(float, na_value=np.nan)[used]
        return adjustments.fit_coefficients(
            counts, self.terms[used, 0], None if divergence is None else divergence[used]
        )

    def frameshift_per_base(self) -> float:
        """1.25 times all genes' nonsense rate, shared out by length. A handful of genes takes the paper's value."""
        if len(self.genes) < WHOLE_CATALOGUE:
            return float(FRAMESHIFT_PER_BASE * self.rates.sum() / bundled_rates().sum())
        plain = self.terms[..., :2].sum(axis=(0, 2))
        return float(FRAMESHIFTS_PER_NONSENSE * plain[CLASSES.index("non")] / plain[-1])

    def table(self, coefficients: Coefficients) -> pd.DataFrame:
        sums = self.terms @ coefficients.depth_weights()
        if (divergence := self._divergence()) is not None:
            sums *= coefficients.regional(divergence)[:, None]
        table = self.genes.join(pd.DataFrame(sums, columns=[*CLASSES, "frameshift"]))
        table["frameshift"] *= self.frameshift_per_base()
        table["lof"] = table["non"] + table["splice"] + table["frameshift"]
        first = ["gene", "transcript", "bp", "syn", "mis", "non", "splice", "frameshift", "lof", "stop_lost", "chrom"]
        return table[[*first, "gene_id"]]


def gene_sums(
    catalogue: Catalogue, rates: np.ndarray, depth: Track | None, divergence: Track | None, progress: Progress
) -> Sums:
    site_rates, frames, terms, skipped = SiteRates(rates), [], [], [catalogue.set_aside.to_numpy().tolist()]
    for done, chrom in enumerate(sequences := [name for name in catalogue.genome.sizes if name in catalogue.sequences]):
        progress(done, len(sequences), chrom)
        (genes, left_out, _), key = catalogue.on(chrom), sequence_key(chrom)
        if depth and key not in depth.ends:
            genes, left_out = (
                [],
                left_out + [(g.symbol, g.transcript, "the depth track lacks its sequence") for g in genes],
            )
        for coding in genes:
            sums = site_rates(coding)
            own = np.zeros((len(CLASSES) + 1, 3))
            if depth:
                weights = adjustments.depth_terms(depth.at(key, np.r_[coding.positions(), coding.splice_sites]))
                own[:-1], own[-1] = sums.T @ weights, weights[: len(coding.letters)].sum(axis=0)
            else:
                own[:-1, 0], own[-1, 0] = np.ones(len(sums)) @ sums, len(coding.letters)
            terms.append(own)
        rows = [(own.symbol, own.gene_id, own.transcript, chrom, len(own.letters)) for own in genes]
        frame = pd.DataFrame(rows, columns=["gene", "gene_id", "transcript", "chrom", "bp"])
        if divergence and genes:
            middles = np.array([(own.cds[0, 0] + own.cds[-1, 1]) // 2 for own in genes])
            frame["divergence"] = adjustments.regional_means(divergence, key, middles)
        frames += [frame] * bool(genes)
        skipped.append(left_out)
    unused = pd.DataFrame(
        [row for rows in skipped for row in rows], columns=["gene", "transcript", "reason"], dtype="str"
    )
    if not terms:
        reasons = ", ".join(f"{count:,}: {why}" for why, count in unused["reason"].value_counts().items())
        raise InputError(f"No transcript can be used ({reasons}). Check that the genome holds these genes.")
    return Sums(pd.concat(frames, ignore_index=True), np.array(terms), unused, rates)


# Measured in the 2014 table, which shares 1.25 x the exome's nonsense rate out by coding length.
FRAMESHIFT_PER_BASE = 6.334135e-10
