"""Each gene's rare single-base variants, by class."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from conatlas.data.alleles import OTHER
from conatlas.data.errors import InputError
from conatlas.data.messages import setting
from conatlas.pipeline.core.assemblies import assembly_key
from conatlas.pipeline.core.chromosomes import own_names, sequence_key
from conatlas.pipeline.core.intervals import NOWHERE, merged
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.genome.genetic_code import Effect
from conatlas.pipeline.genome.transcripts import Catalogue
from conatlas.pipeline.genome.variants.consequences import genes_hit, snv_effects
from conatlas.pipeline.genome.variants.frequencies import frequencies, passed
from conatlas.pipeline.genome.variants.reading import VariantBlock, VariantFile, open_variants
from conatlas.pipeline.genome.variants.sites import check_letters, substitutions
from conatlas.pipeline.mutability.model import SequenceModel
from conatlas.pipeline.mutability.sums import CLASS_OF, CLASSES

NEAR = 20_000  # coding parts this close are fetched from an index together
SHOWN = {"obs_syn": ["syn"], "obs_mis": ["mis"], "obs_lof": ["non", "splice"]}


@dataclass(eq=False)
class RareCounter:
    """Memory grows with the genes, not with the variants. A variant that comes again counts once."""

    catalogue: Catalogue
    cut: float
    key: str = "AF"
    fates: Counter[str] = field(default_factory=Counter)
    sequences: set[str] = field(default_factory=set)  # those that have a variant
    _seen: dict[str, np.ndarray] = field(default_factory=dict)  # by gene: a bit for each site's four letters
    _counts: dict[str, np.ndarray] = field(default_factory=dict)
    _letters: np.ndarray = field(default_factory=lambda: np.zeros(2, np.int64))

    def _names(self, names: pd.Series) -> pd.Series:
        return own_names(names, self.catalogue.sequences, self.catalogue.genome.dataset.manifest.assembly or "")

    def regions(self, contig: str) -> np.ndarray:
        """What is worth reading of a sequence of an indexed file."""
        if not (chrom := self._names(pd.Series([contig], dtype="str")).iloc[0]):
            return NOWHERE
        parts = [coding.cds + np.array([-2, NEAR]) for coding in self.catalogue.on(chrom).genes]
        return (merged(np.concatenate(parts)) - [0, NEAR - 2]).clip(0) if parts else NOWHERE

    def add(self, variants: VariantFile) -> None:
        for block in variants.blocks():
            self._add(variants, block)
            check_letters(self._letters, self.catalogue.genome.dataset, variants.name)

    def _add(self, variants: VariantFile, block: VariantBlock) -> None:
        sites, chrom = substitutions(block.sites), self._names(block.sites["chrom"])
        share = frequencies(variants, block, self.key)
        rules = {
            "on a sequence without genes": chrom == "",
            "filtered": ~passed(variants, block),
            "not an SNV": sites["kind"] != "snv",
            "no frequency": share.isna(),
            "not seen": share == 0,
            "too common": share >= self.cut,
        }
        fate = np.select(list(rules.values()), range(1, len(rules) + 1))
        self.fates.update(dict(zip(rules, np.bincount(fate, minlength=len(rules) + 1)[1:].tolist(), strict=True)))
        self.sequences.update(chrom.unique())
        for name, own in sites[fate == 0].groupby(chrom):
            start, ref, alt = own[["start", "ref", "alt"]].to_numpy().T
            letters = self.catalogue.genome.at(name, start)
            self._letters += (right := letters == ref).sum(), (~right & (letters < OTHER)).sum()
            start, alt, coding = start[right], alt[right], np.zeros(right.sum(), bool)
            for gene, rows in genes_hit(self.catalogue.on(name).genes, start):
                effects, places = snv_effects(gene, start[rows], alt[rows])
                coding[rows[hit := effects > Effect.coding_sequence_variant]] = True
                if hit.any():
                    self._count(gene.symbol, len(gene.contexts), places[hit], alt[rows[hit]], effects[hit])
            self.fates.update({"ref_mismatch": (~right).sum(), "non-coding": (~coding).sum(), "counted": coding.sum()})

    def _count(self, gene: str, sites: int, places: np.ndarray, alt: np.ndarray, effects: np.ndarray) -> None:
        if gene not in self._seen:
            self._seen[gene], self._counts[gene] = np.zeros(sites, np.uint8), np.zeros(len(CLASSES), np.int64)
        first = np.unique(4 * places + alt, return_index=True)[1]
        places, bits = places[first], (1 << alt[first]).astype(np.uint8)
        new = self._seen[gene][places] & bits == 0
        np.bitwise_or.at(self._seen[gene], places, bits)
        self._counts[gene] += np.bincount(CLASS_OF[effects[first][new]], minlength=len(CLASSES))

    def observed(self, genes: Iterable[str]) -> pd.DataFrame:
        if not self._counts:
            why = ", ".join(f"{count:,} {fate}" for fate, count in self.fates.most_common() if count)
            raise InputError(
                f"No rare coding variant was found ({why}). Among N people none is rarer than 1 / 2N, "
                f"so a small cohort needs a higher {setting('max_af')}."
            )
        table = pd.DataFrame([self._counts.get(gene, [0] * len(CLASSES)) for gene in genes], columns=CLASSES)
        return pd.DataFrame({name: table[parts].sum(axis=1) for name, parts in SHOWN.items()})


def count_genes(
    model: SequenceModel, counter: RareCounter, paths: Sequence[Path], progress: Progress, *, fit: bool
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """A table of counts and mutability, and what a manifest says of it."""
    for done, path in enumerate(paths):
        progress(done, len(paths), path.name)
        with path.open("rb") as stream:
            variants = open_variants(stream, path.name, (path, counter.regions))
            named = "" if model.inputs.assembly else variants.assembly()
            if named and model.assembly and named != assembly_key(model.assembly):
                raise InputError(f"is of {named}, but the genome is of {model.assembly}.", path.name)
            counter.add(variants)
    # The genes of a chromosome that the files lack would all look constrained.
    genes = model.sums.genes
    observed = counter.observed(genes["gene"])[genes["chrom"].isin(counter.sequences)]
    rates, facts = model.rates(observed["obs_syn"].reindex(genes.index) if fit else None)
    table = rates.assign(mu_lof=rates["non"] + rates["splice"], chrom=rates["chrom"].map(sequence_key), flags="")
    table = table.rename(columns={"gene": "symbol", "syn": "mu_syn", "mis": "mu_mis"})
    return table.join(observed, how="inner"), facts | {"max_af": counter.cut}
