"""A trinucleotide table from the variants of neutral regions."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from conatlas.data.alleles import OTHER
from conatlas.data.errors import InputError, some
from conatlas.data.genome import BLOCK, GenomeReader
from conatlas.pipeline.core.chromosomes import own_names, sequence_key
from conatlas.pipeline.core.intervals import NOWHERE, Intervals, clipped, inside
from conatlas.pipeline.genome.coding import spread
from conatlas.pipeline.genome.genetic_code import triplets
from conatlas.pipeline.genome.trinucleotides import CHANGES, other_strand
from conatlas.pipeline.genome.variants.frequencies import frequencies, passed
from conatlas.pipeline.genome.variants.reading import VariantFile
from conatlas.pipeline.genome.variants.sites import check_letters, substitutions

LEAST_SEEN = 10


def _known(counts: np.ndarray) -> np.ndarray:
    """From a row for each of `triplets` to an axis for each of the three letters, without N."""
    return counts.reshape(5, 5, 5, -1)[:OTHER, :OTHER, :OTHER]


def _contexts(genome: GenomeReader, chrom: str, regions: Intervals | None) -> Iterator[np.ndarray]:
    for start in range(0, genome.sizes[chrom], BLOCK):
        own = np.array([[start, start + BLOCK]])
        if len(own := own if regions is None else clipped(regions.get(sequence_key(chrom), NOWHERE), *own[0])):
            letters = genome.between(chrom, start - 1, start + BLOCK + 1)
            yield np.bincount(triplets(letters[:-2], letters[1:-1], letters[2:])[spread(own) - start], minlength=125)


def count_changes(
    files: Iterable[VariantFile], genome: GenomeReader, regions: Intervals | None, fates: Counter[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Variants by context and new letter; and each context's bases, on the sequences that have a variant."""
    changes, letters, seen = np.zeros((125, 4)), np.zeros(2, np.int64), set()
    for variants in files:
        for block in variants.blocks():
            sites, share = substitutions(block.sites), frequencies(variants, block, required=False)
            chrom = own_names(block.sites["chrom"], genome.sizes, genome.dataset.manifest.assembly or "")
            # Where most people have the other letter, the reference's is probably the new one.
            rules = [~passed(variants, block), sites["kind"] != "snv", chrom == "", share > 0.5, share == 0]
            fate = np.select(rules, ["filtered", "not an SNV", "unknown sequence", "over 50%", "not seen"], "")
            fates.update(fate[fate != ""].tolist())
            for name, own in sites[fate == ""].groupby(chrom):
                start, ref, alt = own[["start", "ref", "alt"]].drop_duplicates().to_numpy().T
                three = [genome.at(name, start + step) for step in (-1, 0, 1)]
                letters += (right := three[1] == ref).sum(), (~right & (three[1] < OTHER)).sum()
                neutral = right if regions is None else right & inside(start, regions.get(sequence_key(name), NOWHERE))
                np.add.at(changes, (triplets(*three)[neutral], alt[neutral]), 1)
                fates.update({"counted": neutral.sum(), "outside the regions": (right & ~neutral).sum()})
                fates.update({"ref_mismatch": (~right).sum(), "repeated": len(own) - len(start)})
                seen.add(name)
            check_letters(letters, genome.dataset, variants.name)
    bases = sum((counts for name in seen for counts in _contexts(genome, name, regions)), np.zeros(125))
    return _known(changes), _known(bases)


def estimate_rates(changes: np.ndarray, bases: np.ndarray, mean_rate: float) -> pd.DataFrame:
    """Each change's rate is proportional to -ln(1 - the share of its sites that show it), on both strands together.

    That undoes the saturation of CpG sites, if mutations fall on a site as a Poisson process. Variants give only
    ratios, so the rates are scaled to `mean_rate` per base, as in Samocha et al. 2014.
    """
    sites = np.broadcast_to(bases, changes.shape)
    seen, possible = changes + other_strand(changes), sites + other_strand(sites)
    if rare := [f"{old}>{new}" for old, new, place in CHANGES if not LEAST_SEEN <= seen[place] < possible[place]]:
        raise InputError(f"Each change must be seen {LEAST_SEEN} times, and not at every site. Not so: {some(rare)}.")
    rates = -np.log1p(-seen / possible)
    rates *= mean_rate * bases.sum() / (rates * bases).sum()
    rows = [(old, new, rates[place], int(seen[place]), int(possible[place])) for old, new, place in CHANGES]
    return pd.DataFrame(rows, columns=["from", "to", "mu_snp", "variants", "sites"])
