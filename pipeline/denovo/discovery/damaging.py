"""Which of a gene's possible missense changes a variant score calls the most damaging."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from conatlas.data.alleles import BASES
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.messages import fetch_hint, hint, setting
from conatlas.data.store import Store
from conatlas.pipeline.denovo.discovery.evidence import Evidence
from conatlas.pipeline.denovo.discovery.sites import GeneSites, stored_genome
from conatlas.pipeline.genome.coding import stranded
from conatlas.pipeline.genome.exome import BUILDS, build_of
from conatlas.pipeline.genome.variants.sites import check_reference_bases
from conatlas.pipeline.scores.lookup import reference_base_checks, variant_scores

DAMAGING_FRACTION = 1 / 3  # of a gene's scored missense mutability
GENES_PER_LOOKUP = 50  # about 200,000 changes


def fitting_scores(store: Store) -> list[Dataset]:
    """The stored scores that can grade missense changes: those of a human build whose genome is in the store."""
    builds = [build for build in BUILDS if stored_genome(store, build)]
    return [score for score in store.datasets("scores") if build_of(score.manifest.assembly) in builds]


def genome_for_score(store: Store, evidence: Evidence, score: Dataset) -> Dataset:
    """The genome on which the score is looked up. The cohorts may be of the other build."""
    assembly = score.manifest.assembly
    build = build_of(assembly)
    if not build:
        raise InputError(
            f"“{score.name}” is a score of {assembly or 'no stated assembly'}, so it cannot grade human missense "
            f"changes. Choose one of GRCh37 or GRCh38{hint('score')}."
        )
    if not evidence.has_positions:
        raise InputError(
            f"“{score.name}” cannot grade mutations that have no position on GRCh37 or GRCh38. "
            f"Give their positions and their assembly{hint('assembly')}, or leave out {setting('score')}."
        )
    genome = stored_genome(store, build)
    if genome is None:
        raise InputError(
            f"“{score.name}” is ranked among all of a gene's possible missense changes, which takes the sequence of "
            f"{build}. Add that genome to the store{fetch_hint(build)}, or leave out {setting('score')}."
        )
    return genome


def with_scores(genes: Iterator[GeneSites], score: Dataset) -> Iterator[tuple[GeneSites, np.ndarray]]:
    """Each gene with the score of every change that has a rate, in the shape of its `rates`. The rest are NaN."""
    while batch := list(islice(genes, GENES_PER_LOOKUP)):
        changes = [_changes(sites) for sites in batch]
        found = variant_scores(score, pd.concat(changes, ignore_index=True))
        check_reference_bases(reference_base_checks(found), score, batch[0].transcript.genome.dataset.name)
        ends = np.cumsum([len(of_gene) for of_gene in changes])
        for sites, values in zip(batch, np.split(found["score"].to_numpy(), ends[:-1]), strict=True):
            scores = np.full(sites.rates.shape, np.nan)
            scores[sites.rates > 0] = values
            yield sites, scores


def most_damaging(scores: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """Whether each change is in the top third, by score, of the rate of all that have one. Ties share a middle rank.

    So no score needs a cut-off of its own, and one that is the same throughout a gene calls nothing damaging.
    """
    is_scored = ~np.isnan(scores)
    _, level = np.unique(scores[is_scored], return_inverse=True)
    rate_of_level = np.bincount(level, rates[is_scored])
    rate_below = np.cumsum(rate_of_level) - rate_of_level / 2
    is_damaging = np.zeros(scores.shape, bool)
    is_damaging[is_scored] = rate_below[level] > (1 - DAMAGING_FRACTION) * rate_of_level.sum()
    return is_damaging


def _changes(sites: GeneSites) -> pd.DataFrame:
    """Those that have a rate, as variants of the genome."""
    transcript = sites.transcript
    base, new = np.nonzero(sites.rates)
    offset = sites.in_transcript[base]
    names = pd.array(list(BASES), dtype="str")
    return pd.DataFrame(
        {
            "chrom": transcript.chrom,
            "start": transcript.positions()[offset],
            "ref": names.take(stranded(transcript.bases[offset], transcript.sign)),
            "alt": names.take(stranded(new, transcript.sign)),
        }
    )
