"""Changes that survived on the reference's lineage against simulated ones, told apart by a logistic regression.

The design is that of CADD (Kircher et al. 2014); the details are our own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from conatlas.data.alleles import LETTERS, OTHER
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.messages import hint
from conatlas.pipeline.conshmm.alignment import columns
from conatlas.pipeline.conshmm.alignment.spool import Chunk
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.genome.genetic_code import triplets
from conatlas.pipeline.scores.depletion.features import Changes, Feature, Sites, is_coding
from conatlas.pipeline.scores.labelled_file import SIMULATED
from conatlas.pipeline.scores.layers import Context
from conatlas.pipeline.stats import phylogeny, roc
from conatlas.pipeline.stats.phylogeny import Tree

CERTAIN = 0.95  # the posterior from which the ancestor's letter is taken as known
MOST_CHANGES, LEAST_CHANGES = 300_000, 200
REGIONS, FOLDS = 100, 5  # every fifth region is held out
REVEALING = 0.85  # most simulated changes are harmless, so no fair feature comes near this AUROC
TREE_CHUNKS = 50
INTERCEPT = "intercept"


@dataclass(frozen=True, eq=False)
class Source:
    """The alignment's chunks, with all species in order: the outgroups first."""

    context: Context
    outgroups: Sequence[str]
    species: Sequence[str]
    alleles: Dataset | None

    def chunks(self) -> list[Chunk]:
        return self.context.chunks(self.species)

    def read(self, chunk: Chunk) -> tuple[np.ndarray, Sites]:
        """The reference's letters, and all else."""
        letters = chunk.letters(len(self.species))
        return letters[0], Sites(self.context, chunk, letters[1:], self.alleles)


class Trained(NamedTuple):
    weights: pd.DataFrame  # part, feature and weight
    validation: pd.DataFrame
    held_out: pd.DataFrame


def training_changes(
    tree: Tree, outgroups: int, reference: np.ndarray, sites: Sites, share: float, random: np.random.Generator
) -> Changes:
    """A share of the lineage's changes, and then as many simulated ones.

    Each of those makes a real one's change between the same two neighbours, at a random site of the chunk.
    """
    which, codes = pd.factorize(columns.packed(sites.others[:outgroups]))
    chances = phylogeny.ancestor(tree, columns.unpacked(codes, outgroups))
    old, (before, after) = chances.argmax(axis=1)[which], sites.neighbours(np.arange(len(reference)))
    known = (chances.max(axis=1) >= CERTAIN)[which] & (np.maximum(np.maximum(before, after), reference) < OTHER)
    real = np.flatnonzero(known & (reference != old) & (random.random(len(old)) < share))
    context, pool = triplets(before, old, after), np.flatnonzero(known)
    pool = pool[np.argsort(context[pool], kind="stable")]
    first, last = (np.searchsorted(context[pool], context[real], side) for side in ("left", "right"))
    at = np.r_[real, pool[random.integers(first, last)]]
    return Changes(at, old[at], np.tile(reference[real], 2).astype(np.int64))


def _matrix(features: list[Feature]) -> sparse.csr_array:
    rows = np.arange(len(features[0].values))
    blocks = [
        sparse.csr_array((np.ones(len(rows)), (rows, own.values)), (len(rows), len(own.levels)))
        if own.levels
        else sparse.csr_array(own.values[:, None].astype(float))
        for own in features
    ]
    return sparse.hstack(blocks, format="csr")


def _fit(matrix: sparse.csr_array, simulated: np.ndarray, numeric: np.ndarray) -> np.ndarray:
    """Weights and then the intercept, with an L2 penalty (C = 1). Numbers are standardised for it; levels are not."""
    from sklearn.linear_model import LogisticRegression

    numbers = matrix[:, numeric].toarray()
    mean, spread = numbers.mean(axis=0), np.where(np.ptp(numbers, axis=0) > 0, numbers.std(axis=0), 1)
    standard = sparse.hstack([sparse.csr_array((numbers - mean) / spread), matrix[:, ~numeric]], format="csr")
    model = LogisticRegression(solver="newton-cholesky", tol=1e-7, max_iter=200).fit(standard, simulated)
    weights = np.empty(len(numeric))
    weights[numeric], weights[~numeric] = model.coef_[0, : len(mean)] / spread, model.coef_[0, len(mean) :]
    return np.r_[weights, model.intercept_[0] - weights[numeric] @ mean]


def _auroc(scores: np.ndarray, simulated: np.ndarray) -> roc.Estimate:
    return roc.separation(roc.levels_of(scores), simulated, np.ones(len(scores))).auroc


def _check_leaks(features: list[Feature], simulated: np.ndarray) -> None:
    for own in features:
        values = pd.Series(simulated).groupby(own.values).transform("mean") if own.levels else own.values
        if abs((found := _auroc(np.asarray(values, float), simulated).value) - 0.5) > REVEALING - 0.5:
            raise InputError(
                f"“{own.name}” alone tells real from simulated changes (AUROC {max(found, 1 - found):.2f}), so it "
                "must have seen the reference's own letters. Leave out that track, or the reference's own strains"
                f"{hint('ignore_species')}."
            )


def _sample(source: Source, seed: int, progress: Progress) -> tuple[list[Feature], pd.DataFrame]:
    chunks, names = source.chunks(), [source.context.alignment.reference, *source.outgroups]
    sampled = (chunk.letters(len(source.species))[: len(names)] for chunk in chunks[:: -(-len(chunks) // TREE_CHUNKS)])
    tree = columns.fit_tree((own[:, columns.informative(own)] for own in sampled), names, "bases")
    bases, parts, tables = source.context.alignment.bases, [], []
    share = MOST_CHANGES / (bases * next(length for child, _, length in tree.branches if child == 0))
    for number, chunk in enumerate(chunks):
        progress(number, len(chunks), "chunk")
        reference, sites = source.read(chunk)
        changes = training_changes(tree, len(names) - 1, reference, sites, share, np.random.default_rng([seed, number]))
        if len(changes.at):
            parts.append(sites.features(changes))
            letters, start = np.array(list(LETTERS)), chunk.start + changes.at
            table = {"chrom": chunk.chrom, "pos": start + 1, "ref": letters[changes.old], "alt": letters[changes.new]}
            simulated = np.arange(len(start)) >= len(start) // 2
            tables.append(
                pd.DataFrame(table | {"label": simulated, "conservation": sites.conservation(changes.at, 10)})
            )
    if sum(map(len, tables)) < 2 * LEAST_CHANGES:
        raise InputError(
            f"The outgroups show fewer than {LEAST_CHANGES} changes on the reference's lineage. Give nearer ones."
        )
    features = [own[0]._replace(values=np.concatenate([one.values for one in own])) for own in zip(*parts, strict=True)]
    return features, pd.concat(tables, ignore_index=True)


def train(source: Source, seed: int, progress: Progress, *, separate: bool) -> Trained:
    """Coding and noncoding models keep their own numbers of each class, so both give log odds on one scale."""
    if separate and not source.context.catalogue:
        raise InputError(f"Separate coding and noncoding models need gene models{hint('genes')}.")
    features, table = _sample(source, seed, progress)
    simulated, width = table["label"].to_numpy(), min(10**6, source.context.alignment.bases // REGIONS + 1)
    _check_leaks(features, simulated)
    held = (table.groupby(["chrom", table["pos"] // width]).ngroup() % FOLDS == 0).to_numpy()
    matrix, coding = _matrix(features), is_coding(features)
    names = [name for own in features for name in own.columns]
    numeric = np.array([not own.levels for own in features for _ in own.columns])
    parts = {"coding": coding, "noncoding": ~coding} if separate else {"all": np.ones(len(table), bool)}
    weights, rows = {}, []
    for labels, own in (("shuffled", np.random.default_rng(seed).permutation(simulated)), ("true", simulated)):
        progress(int(labels == "true"), 2, f"the model, on {labels} labels")
        raw = np.empty(len(table))
        for part, members in parts.items():
            if min(np.bincount(own[members & side], minlength=2).min() for side in (held, ~held)) < 10:
                raise InputError(f"Too few {part} changes to train on and to hold out. Give more of the alignment.")
            weights[part] = _fit(matrix[members & ~held], own[members & ~held], numeric)
            raw[members] = matrix[members] @ weights[part][:-1] + weights[part][-1]
        for part, members in ({"all": held} | {name: members & held for name, members in parts.items()}).items():
            found = _auroc(raw[members], own[members])
            rows.append((labels, part, own[members].sum(), (~own[members]).sum(), found.value, *found.interval()))
    validation = pd.DataFrame(rows, columns=["labels", "part", "simulated", "derived", "auroc", "low", "high"])
    table = table.assign(
        label=simulated.astype(int), depletion=raw.round(4), conservation=table["conservation"].round(4)
    )
    for feature in (own for own in features if own.name == "consequence"):
        table["consequence"] = np.array(feature.levels)[feature.values]
    long = pd.DataFrame(weights, pd.Index([*names, INTERCEPT], name="feature")).reset_index()
    return Trained(
        long.melt("feature", var_name="part", value_name="weight"),
        validation[::-1],
        table[held].rename(columns={"label": SIMULATED}),
    )
