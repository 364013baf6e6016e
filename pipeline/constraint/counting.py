"""Each gene's rare single-base variants, by class."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.alleles import UNKNOWN_BASE
from conatlas.data.errors import InputError
from conatlas.data.messages import setting
from conatlas.pipeline.core.assemblies import assembly_key
from conatlas.pipeline.core.chromosomes import matching_sequences, sequence_key
from conatlas.pipeline.core.intervals import NOWHERE, merged
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.genome.coding import Transcript
from conatlas.pipeline.genome.effects import Effect
from conatlas.pipeline.genome.transcripts import Catalogue
from conatlas.pipeline.genome.variants.consequences import genes_hit, snv_effects
from conatlas.pipeline.genome.variants.frequencies import frequencies, passed
from conatlas.pipeline.genome.variants.reading import VariantBlock, VariantFile, open_variants
from conatlas.pipeline.genome.variants.sites import check_reference_bases, substitutions
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.mutability.model import SequenceModel
from conatlas.pipeline.mutability.sums import CLASS_OF, CLASSES

SPLICE_BASES = 2  # on each side of a coding exon
FETCHED_TOGETHER = 20_000  # coding parts this close are read from an index in one go
OBSERVED_CLASSES = {"obs_syn": ["syn"], "obs_mis": ["mis"], "obs_lof": ["non", "splice"]}


class RareCounter:
    """Counts the SNVs that pass their filters and have a frequency above 0 and below `max_af`.

    Memory grows with the genes, not with the variants. A variant that comes again counts once.
    """

    def __init__(self, catalogue: Catalogue, *, max_af: float, af_key: str = "AF") -> None:
        self.catalogue = catalogue
        self.max_af = max_af
        self.af_key = af_key
        self.fates: Counter[str] = Counter()  # what became of each alternate allele
        self.sequences: set[str] = set()  # those that have a variant
        self._seen: dict[str, np.ndarray] = {}  # by gene: for each site, a bit for each of the four bases
        self._counts: dict[str, np.ndarray] = {}  # by gene: the variants of each of CLASSES
        self._reference_checks = np.zeros(2, np.int64)  # how many reference bases match, and how many do not

    def regions(self, contig: str) -> np.ndarray:
        """What is worth reading of a sequence of an indexed file: its coding exons and their splice sites."""
        sequence = self._genome_spellings(pd.Series([contig], dtype="str")).iloc[0]
        genes = self.catalogue.on(sequence).genes if sequence else []
        if not genes:
            return NOWHERE
        # Each part is stretched so that it merges with those close behind it, and then cut back.
        stretched = np.concatenate([gene.cds for gene in genes]) + np.array([-SPLICE_BASES, FETCHED_TOGETHER])
        return (merged(stretched) - [0, FETCHED_TOGETHER - SPLICE_BASES]).clip(0)

    def add(self, variants: VariantFile) -> None:
        """Count a file. One whose reference bases are not the genome's is refused."""
        for block in variants.blocks():
            self._add_block(variants, block)
            check_reference_bases(self._reference_checks, self.catalogue.genome.dataset, variants.name)

    def observed(self, genes: Iterable[str]) -> pd.DataFrame:
        """obs_syn, obs_mis and obs_lof of these genes, in their order."""
        if not self._counts:
            fates = ", ".join(f"{count:,} {fate}" for fate, count in self.fates.most_common() if count)
            raise InputError(
                f"No rare coding variant was found ({fates}). Among N people none is rarer than 1 / 2N, "
                f"so a small cohort needs a higher {setting('max_af')}."
            )
        none = [0] * len(CLASSES)
        counts = pd.DataFrame([self._counts.get(gene, none) for gene in genes], columns=CLASSES)
        return pd.DataFrame({column: counts[classes].sum(axis=1) for column, classes in OBSERVED_CLASSES.items()})

    def _genome_spellings(self, names: pd.Series) -> pd.Series:
        return matching_sequences(
            names, self.catalogue.sequences, self.catalogue.genome.dataset.manifest.assembly or ""
        )

    def _add_block(self, variants: VariantFile, block: VariantBlock) -> None:
        sites = substitutions(block.sites)
        chrom = self._genome_spellings(block.sites["chrom"])
        frequency = frequencies(variants, block, self.af_key)
        exclusions = {
            "on a sequence without genes": chrom == "",
            "filtered": ~passed(variants, block),
            "not an SNV": sites["kind"] != "snv",
            "no frequency": frequency.isna(),
            "not seen": frequency == 0,
            "too common": frequency >= self.max_af,
        }
        is_left = np.ones(len(sites), bool)
        for fate, applies in exclusions.items():
            is_excluded = is_left & applies.to_numpy()
            self.fates[fate] += int(is_excluded.sum())
            is_left &= ~is_excluded
        self.sequences.update(chrom.unique())
        for sequence, snvs in sites[is_left].groupby(chrom):
            self._add_snvs(sequence, snvs)

    def _add_snvs(self, sequence: str, snvs: pd.DataFrame) -> None:
        start, ref, alt = snvs[["start", "ref", "alt"]].to_numpy().T
        genome_bases = self.catalogue.genome.at(sequence, start)
        matches = genome_bases == ref
        self._reference_checks += matches.sum(), (~matches & (genome_bases < UNKNOWN_BASE)).sum()
        start, alt = start[matches], alt[matches]

        is_counted = np.zeros(len(start), bool)
        for transcript, rows in genes_hit(self.catalogue.on(sequence).genes, start):
            effects, places = snv_effects(transcript, start[rows], alt[rows])
            has_class = effects > Effect.coding_sequence_variant
            if has_class.any():
                counted_rows = rows[has_class]
                is_counted[counted_rows] = True
                self._count(transcript, places[has_class], alt[counted_rows], effects[has_class])
        self.fates["ref_mismatch"] += (~matches).sum()
        self.fates["non-coding"] += (~is_counted).sum()
        self.fates["counted"] += is_counted.sum()

    def _count(self, transcript: Transcript, places: np.ndarray, alt: np.ndarray, effects: np.ndarray) -> None:
        """Add the variants that the gene has not had before. `places` are among its coding and splice sites."""
        gene = transcript.symbol
        if gene not in self._seen:
            self._seen[gene] = np.zeros(len(transcript.contexts), np.uint8)
            self._counts[gene] = np.zeros(len(CLASSES), np.int64)
        _, distinct = np.unique(4 * places + alt, return_index=True)
        places = places[distinct]
        bits = (1 << alt[distinct]).astype(np.uint8)
        is_new = (self._seen[gene][places] & bits) == 0
        np.bitwise_or.at(self._seen[gene], places, bits)
        self._counts[gene] += np.bincount(CLASS_OF[effects[distinct][is_new]], minlength=len(CLASSES))


class Counted(NamedTuple):
    """Each gene's counts and mutability, ready to be scored, and what a manifest says of them."""

    table: pd.DataFrame
    parameters: dict[str, Any]


def count_genes(
    model: SequenceModel, counter: RareCounter, files: Sequence[Path | Source], progress: Progress, *, fit: bool
) -> Counted:
    """Count the files, and add the model's rates. With `fit`, its coefficients are fitted on the synonymous counts."""
    for done, file in enumerate(files):
        progress(done, len(files), file.name)
        with _opened(file, counter) as variants:
            _check_assembly(variants, model)
            counter.add(variants)

    # The genes of a chromosome that the files lack would all look constrained.
    genes = model.sums.genes
    observed = counter.observed(genes["gene"])[genes["chrom"].isin(counter.sequences)]
    rates, parameters = model.rates(observed["obs_syn"].reindex(genes.index) if fit else None)
    table = rates.assign(mu_lof=rates["non"] + rates["splice"], chrom=rates["chrom"].map(sequence_key), flags="")
    table = table.rename(columns={"gene": "symbol", "syn": "mu_syn", "mis": "mu_mis"})
    return Counted(table.join(observed, how="inner"), parameters | {"max_af": counter.max_af})


@contextmanager
def _opened(file: Path | Source, counter: RareCounter) -> Iterator[VariantFile]:
    if isinstance(file, Source):
        yield open_variants(io.BytesIO(file.data), file.name)
        return
    with file.open("rb") as stream:
        yield open_variants(stream, file.name, wanted=(file, counter.regions))


def _check_assembly(variants: VariantFile, model: SequenceModel) -> None:
    if model.inputs.assembly:
        return  # the user's word overrules a VCF's header
    named = variants.assembly()
    if named and model.assembly and named != assembly_key(model.assembly):
        raise InputError(f"is of {named}, but the genome is of {model.assembly}.", variants.name)
