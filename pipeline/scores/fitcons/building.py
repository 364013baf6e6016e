"""fitCons (Gulko et al. 2015): INSIGHT fitted to each class, against neutral sites nearby."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.pipeline.conshmm.alignment import columns
from conatlas.pipeline.conshmm.alignment.spool import Chunk
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.scores.fitcons.blocks import (
    in_blocks,
    join_windows,
    log_odds,
    neutral_rates,
    sites_of,
    usable_betas,
)
from conatlas.pipeline.scores.fitcons.classes import Fingerprints, Mask
from conatlas.pipeline.scores.fitcons.fits import fitted_class
from conatlas.pipeline.scores.fitcons.polymorphism import Population, SampledBases, check_cutoff
from conatlas.pipeline.scores.layers import Context
from conatlas.pipeline.stats import insight, phylogeny
from conatlas.pipeline.stats.phylogeny import Tree

WINDOW = 5000  # bases
LEAST_POSTERIOR = 1e-12  # keeps the log odds finite


class _Counts(NamedTuple):
    """What one pass over the alignment gathers. The last three go by cell type."""

    chrom_of_window: np.ndarray
    neutral_sites: pd.DataFrame
    class_sites: dict[str, list[pd.DataFrame]]  # a table for each chunk
    bases: dict[str, np.ndarray]  # aligned ones, by class
    neutral_bases: dict[str, np.ndarray]


def fit_classes(
    context: Context, population: Population, neutral: Mask, cells: Sequence[Fingerprints], progress: Progress
) -> pd.DataFrame:
    """A row for each class of each cell type that has an aligned base.

    A class takes the betas of the blocks where it lies, or those of all blocks if its own have too few polymorphisms.
    """
    check_cutoff(population.cutoff, population.chromosomes)
    counts = _count_sites(context, population, neutral, cells, progress)
    block_of_window = join_windows(counts.neutral_sites.groupby("window")["count"].sum(), counts.chrom_of_window)
    counts = counts._replace(neutral_sites=in_blocks(counts.neutral_sites, block_of_window))
    blocks, overall_betas = neutral_rates(counts.neutral_sites, population.chromosomes)
    polymorphisms = counts.neutral_sites[counts.neutral_sites["kind"] != insight.MONOMORPHIC]

    rows = []
    for cell in cells:
        sites = in_blocks(pd.concat(counts.class_sites.pop(cell.cell)), block_of_window)
        rows_of_class = sites.groupby("code").indices
        codes = np.flatnonzero(counts.bases[cell.cell])
        for done, code in enumerate(codes):
            progress(done, len(codes), "class")
            class_sites = sites.iloc[rows_of_class.get(code, [])]
            nearby = polymorphisms[polymorphisms["block"].isin(class_sites["block"].unique())]
            betas = usable_betas(sites_of(nearby, blocks)) or overall_betas
            rows.append(
                {
                    "cell": cell.cell,
                    "class": cell.name(int(code)),
                    "code": code,
                    "bases": counts.bases[cell.cell][code],
                    "neutral_bases": counts.neutral_bases[cell.cell][code],
                    **fitted_class(sites_of(class_sites, blocks), betas),
                }
            )
    return pd.DataFrame(rows)


def _neutral_tree(chunks: Sequence[Chunk], population: Population, neutral: Mask, progress: Progress) -> Tree:
    """Of the sample's major alleles and the outgroups."""

    def neutral_columns() -> Iterator[np.ndarray]:
        for done, chunk in enumerate(chunks):
            progress(done, len(chunks), "the neutral tree")
            sampled = population.read(chunk)
            yield np.vstack([sampled.alleles.major, sampled.outgroups])[:, sampled.usable & neutral(chunk)]

    return columns.fit_tree(neutral_columns(), ["the sample", *population.outgroups], "usable neutral sites")


def _count_sites(
    context: Context, population: Population, neutral: Mask, cells: Sequence[Fingerprints], progress: Progress
) -> _Counts:
    chunks = context.chunks([*population.strains, *population.outgroups])
    tree = _neutral_tree(chunks, population, neutral, progress)
    chrom_of_window: list[int] = []
    neutral_sites = []
    class_sites: dict[str, list[pd.DataFrame]] = {cell.cell: [] for cell in cells}
    bases = {cell.cell: np.zeros(cell.count, np.int64) for cell in cells}
    neutral_bases = {cell.cell: np.zeros(cell.count, np.int64) for cell in cells}
    for done, chunk in enumerate(chunks):
        progress(done, len(chunks), "sites")
        sampled = population.read(chunk)
        sites = _usable_sites(sampled, tree, first_window=len(chrom_of_window))
        chrom_number = context.alignment.sequences.index.get_loc(chunk.chrom)
        chrom_of_window += [chrom_number] * math.ceil(chunk.length / WINDOW)
        is_neutral = neutral(chunk)
        neutral_sites.append(_counted(sites[is_neutral[sampled.usable]]))
        for cell in cells:
            codes = cell.classes(chunk)
            bases[cell.cell] += np.bincount(codes[sampled.aligned], minlength=cell.count)
            neutral_bases[cell.cell] += np.bincount(codes[sampled.aligned & is_neutral], minlength=cell.count)
            class_sites[cell.cell].append(_counted(sites.assign(code=codes[sampled.usable].astype(np.int32))))
    return _Counts(np.array(chrom_of_window), pd.concat(neutral_sites), class_sites, bases, neutral_bases)


def _usable_sites(sampled: SampledBases, tree: Tree, *, first_window: int) -> pd.DataFrame:
    """A row for each. `p` and `q` are the `log_odds` that the ancestor had the major and the minor allele."""
    usable, alleles = sampled.usable, sampled.alleles
    pattern_of_site, patterns = pd.factorize(columns.packed(sampled.outgroups[:, usable]))
    posteriors = phylogeny.ancestor(tree, columns.unpacked(patterns, len(sampled.outgroups)))
    odds = log_odds(posteriors.clip(LEAST_POSTERIOR, 1 - LEAST_POSTERIOR))
    odds = np.pad(odds, ((0, 0), (0, 1)))  # a fifth column, for a site without a minor allele
    return pd.DataFrame(
        {
            "window": (first_window + np.flatnonzero(usable) // WINDOW).astype(np.int32),
            "kind": alleles.kind[usable],
            "p": odds[pattern_of_site, alleles.major[usable]],
            "q": odds[pattern_of_site, alleles.minor[usable]],
        }
    )


def _counted(sites: pd.DataFrame) -> pd.DataFrame:
    return sites.value_counts(sort=False).astype(np.int32).reset_index()
