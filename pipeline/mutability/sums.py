"""A gene's mutability: the rates of all its possible substitutions, added up by class (Samocha et al. 2014)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError
from conatlas.pipeline.core.chromosomes import NOT_AUTOSOMES, sequence_key
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.genome.coding import Transcript
from conatlas.pipeline.genome.effects import rate_class_numbers
from conatlas.pipeline.genome.genetic_code import codon_effects, codons
from conatlas.pipeline.genome.transcripts import Catalogue, Skipped, tally_reasons
from conatlas.pipeline.genome.trinucleotides import bundled_rates
from conatlas.pipeline.io.tracks import Track
from conatlas.pipeline.mutability import adjustments
from conatlas.pipeline.mutability.adjustments import Coefficients

CLASSES = ("syn", "mis", "non", "stop_lost", "splice")
SYN, MIS, NON, STOP_LOST, SPLICE = range(len(CLASSES))
CLASS_OF = rate_class_numbers(CLASSES)  # by Effect code; len(CLASSES) for an effect in no class
LENGTH = len(CLASSES)  # a gene's sums have a row for each class, and then one that counts its coding bases

FRAMESHIFTS_PER_NONSENSE = 1.25
# Measured in the 2014 table, which shares 1.25 x the exome's nonsense rate out by coding length.
FRAMESHIFT_PER_BASE = 6.334135e-10
LEAST_GENES_FOR_FRAMESHIFTS = 1000

TRIPLETS = 5**3  # of ACGTN, whether codons or trinucleotide contexts
FILE_COLUMNS = ["gene", "transcript", "bp", "syn", "mis", "non", "splice", "frameshift", "lof"]
FILE_COLUMNS += ["stop_lost", "chrom", "gene_id"]


class SiteRates:
    """What a site adds to each class follows from its codon, its place in that and its two neighbours in the genome.

    So every such case is worked out once, and a transcript's sites are only looked up.
    """

    def __init__(self, rates: np.ndarray) -> None:
        with_n = np.pad(rates, [(0, 1), (0, 1), (0, 1), (0, 0)])  # a context with an N has no rate
        self._by_context = with_n.reshape(TRIPLETS, 4)
        self._table = cache(self._make_table)

    def _make_table(self, mitochondria: str) -> np.ndarray:
        """A row for each context of each place of each codon, and then for each context of a splice site."""
        coding_classes = CLASS_OF[codon_effects(mitochondria)].reshape(-1, 4)
        classes = np.vstack([coding_classes, [SPLICE] * 4])
        is_of_class = classes[..., None] == np.arange(len(CLASSES))
        # p: place, a: new base, c: class, x: context
        return np.einsum("pac,xa->pxc", is_of_class, self._by_context).reshape(-1, len(CLASSES))

    def of(self, transcript: Transcript) -> np.ndarray:
        """The transcript's coding and then its splice sites x CLASSES."""
        rows_per_codon = 3 * TRIPLETS
        first_splice_row = TRIPLETS * rows_per_codon
        first_rows = np.full(len(transcript.contexts), first_splice_row, np.int32)
        codon_rows = rows_per_codon * codons(transcript.bases).astype(np.int32)
        for place in range(3):
            first_rows[place : len(transcript.bases) : 3] = codon_rows + TRIPLETS * place
        return self._table(transcript.mitochondria).take(first_rows + transcript.contexts, axis=0)


@dataclass(frozen=True, eq=False)
class Sums:
    """Every gene's rates, summed apart for each depth term, so that coefficients can be fitted or chosen later."""

    genes: pd.DataFrame  # gene, gene_id, transcript, chrom, bp; and divergence, if a track gave it
    terms: np.ndarray  # genes x (CLASSES, LENGTH) x depth terms
    skipped: pd.DataFrame  # gene, transcript and reason
    rates: np.ndarray  # of the trinucleotides

    def _divergence(self) -> np.ndarray | None:
        if "divergence" not in self.genes:
            return None
        return self.genes["divergence"].fillna(adjustments.USUAL_DIVERGENCE).to_numpy()

    def fitted(self, synonymous: pd.Series) -> Coefficients:
        """Coefficients from the autosomal genes' rare synonymous counts, of which each gene has one or NaN."""
        is_autosomal = ~self.genes["chrom"].map(sequence_key).isin(NOT_AUTOSOMES)
        has_rate = self.terms[:, SYN].sum(axis=1) > 0
        is_used = (synonymous.notna() & is_autosomal).to_numpy() & has_rate
        observed = synonymous.to_numpy(float, na_value=np.nan)[is_used]
        divergence = self._divergence()
        if divergence is not None:
            divergence = divergence[is_used]
        return adjustments.fit_coefficients(observed, self.terms[is_used, SYN], divergence)

    def frameshift_per_base(self) -> float:
        """1.25 times all genes' nonsense rate, over their coding bases (Samocha et al. 2014).

        Under 1,000 genes it is the paper's value, scaled with the trinucleotide table.
        """
        if len(self.genes) < LEAST_GENES_FOR_FRAMESHIFTS:
            return float(FRAMESHIFT_PER_BASE * self.rates.sum() / bundled_rates().sum())
        # The first two depth terms together count every base once.
        unadjusted = self.terms[..., :2].sum(axis=(0, 2))
        return float(FRAMESHIFTS_PER_NONSENSE * unadjusted[NON] / unadjusted[LENGTH])

    def table(self, coefficients: Coefficients) -> pd.DataFrame:
        """Each gene's adjusted rates, per chromosome copy and generation, in the columns of the file."""
        sums = self.terms @ coefficients.depth_weights()
        divergence = self._divergence()
        if divergence is not None:
            sums *= coefficients.regional(divergence)[:, None]
        table = self.genes.join(pd.DataFrame(sums, columns=[*CLASSES, "adjusted_bp"]))
        table["frameshift"] = table["adjusted_bp"] * self.frameshift_per_base()
        table["lof"] = table["non"] + table["splice"] + table["frameshift"]
        return table[FILE_COLUMNS]


def gene_sums(
    catalogue: Catalogue, rates: np.ndarray, *, depth: Track | None, divergence: Track | None, progress: Progress
) -> Sums:
    """Sum the trinucleotide `rates` over each gene's chosen transcript, in the genome's order."""
    site_rates = SiteRates(rates)
    sequences = [name for name in catalogue.genome.sizes if name in catalogue.sequences]
    gene_tables = []
    terms: list[np.ndarray] = []
    skipped_rows = catalogue.set_aside.to_numpy().tolist()
    for done, sequence in enumerate(sequences):
        progress(done, len(sequences), sequence)
        key = sequence_key(sequence)
        chosen = catalogue.on(sequence)
        skipped_rows += chosen.skipped
        if depth and key not in depth.ends:
            reason = "the depth track lacks its sequence"
            skipped_rows += [Skipped(gene.symbol, gene.transcript, reason) for gene in chosen.genes]
        elif chosen.genes:
            terms += [_terms(transcript, site_rates, depth, key) for transcript in chosen.genes]
            gene_tables.append(_gene_table(chosen.genes, divergence, key))

    skipped = pd.DataFrame(skipped_rows, columns=list(Skipped._fields), dtype="str")
    if not terms:
        raise InputError(
            f"No transcript can be used ({tally_reasons(skipped)}). Check that the genome holds these genes."
        )
    return Sums(genes=pd.concat(gene_tables, ignore_index=True), terms=np.array(terms), skipped=skipped, rates=rates)


def _terms(transcript: Transcript, site_rates: SiteRates, depth: Track | None, key: str) -> np.ndarray:
    """(CLASSES, LENGTH) x depth terms. Without a track, every base is at full depth."""
    rates = site_rates.of(transcript)
    coding_bases = len(transcript.bases)
    terms = np.zeros((len(CLASSES) + 1, adjustments.DEPTH_TERMS))
    if depth:
        sites = np.r_[transcript.positions(), transcript.splice_sites]
        weights = adjustments.depth_terms(depth.at(key, sites))
        terms[:LENGTH] = rates.T @ weights
        terms[LENGTH] = weights[:coding_bases].sum(axis=0)
    else:
        terms[:LENGTH, 0] = np.ones(len(rates)) @ rates  # faster than a sum down the columns
        terms[LENGTH, 0] = coding_bases
    return terms


def _gene_table(genes: Sequence[Transcript], divergence: Track | None, key: str) -> pd.DataFrame:
    rows = [(gene.symbol, gene.gene_id, gene.transcript, gene.chrom, len(gene.bases)) for gene in genes]
    table = pd.DataFrame(rows, columns=["gene", "gene_id", "transcript", "chrom", "bp"])
    if divergence:
        middles = np.array([(gene.cds[0, 0] + gene.cds[-1, 1]) // 2 for gene in genes])
        table["divergence"] = adjustments.regional_means(divergence, key, middles)
    return table
