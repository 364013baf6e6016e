"""Changes that survived on the reference's lineage against simulated ones, told apart by a logistic regression.

The design is that of CADD (Kircher et al. 2014); the details are our own.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from conatlas.data.alleles import BASES, UNKNOWN_BASE
from conatlas.data.errors import InputError
from conatlas.data.messages import hint
from conatlas.pipeline.conshmm.alignment import columns
from conatlas.pipeline.conshmm.alignment.spool import Chunk
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.genome.genetic_code import triplets
from conatlas.pipeline.scores.depletion.features import NEARBY, Changes, Feature, Sites, consequence_feature, is_coding
from conatlas.pipeline.scores.depletion.model import INTERCEPT, ModelInputs, Trained
from conatlas.pipeline.scores.labelled_file import SIMULATED
from conatlas.pipeline.stats import phylogeny, roc
from conatlas.pipeline.stats.phylogeny import Tree

CERTAIN = 0.95  # the posterior from which the ancestor's base is taken as known
MOST_CHANGES = 300_000
LEAST_CHANGES = 200
LEAST_PER_CLASS = 10  # both to train on and to hold out
# The alignment is cut into regions, of which every fifth is held out.
LEAST_REGIONS = 100
LONGEST_REGION = 10**6
FOLDS = 5
REVEALING = 0.85  # most simulated changes are harmless, so no fair feature comes near this AUROC
TREE_CHUNKS = 50
REFERENCE_NODE = 0
DECIMALS = 4  # of the held-out changes' scores


class _Design(NamedTuple):
    """The training changes as the regression takes them. Each array but `is_numeric` has a row for each change."""

    matrix: sparse.csr_array  # a column for each number, and for each level
    is_numeric: np.ndarray  # for each column
    is_held_out: np.ndarray
    parts: dict[str, np.ndarray]  # the changes of each model: "all", or "coding" and "noncoding"


class _Fit(NamedTuple):
    weights: dict[str, np.ndarray]  # by part, with the intercept last
    raw: np.ndarray  # each change's score


def train(inputs: ModelInputs, progress: Progress, *, seed: int, separate: bool) -> Trained:
    """Fit the model, and as a control fit it to shuffled labels too.

    `separate` coding and noncoding models keep their own numbers of each class, so both give log odds on one scale.
    """
    if separate and not inputs.context.catalogue:
        raise InputError(f"Separate coding and noncoding models need gene models{hint('genes')}.")
    features, changes = _sample(inputs, seed, progress)
    simulated = changes[SIMULATED].to_numpy()
    _check_leaks(features, simulated)
    design = _design(features, _held_out(changes, inputs.context.alignment.bases), separate=separate)

    progress(0, 2, "the model, on shuffled labels")
    shuffled = np.random.default_rng(seed).permutation(simulated)
    control = _validation(design, _fit(design, shuffled).raw, shuffled, "shuffled")
    progress(1, 2, "the model, on true labels")
    fit = _fit(design, simulated)
    validation = pd.DataFrame([*control, *_validation(design, fit.raw, simulated, "true")])

    names = [name for feature in features for name in feature.columns]
    weights = pd.DataFrame(fit.weights, index=pd.Index([*names, INTERCEPT], name="feature")).reset_index()
    return Trained(
        weights=weights.melt("feature", var_name="part", value_name="weight"),
        validation=validation[::-1],
        held_out=_with_scores(changes, features, fit.raw)[design.is_held_out],
    )


def training_changes(
    reference: np.ndarray, sites: Sites, *, tree: Tree, outgroups: int, fraction: float, random: np.random.Generator
) -> Changes:
    """A random fraction of the lineage's changes in a chunk, and then as many simulated ones.

    Each of those makes a real one's change between the same two neighbours, at a random site of the chunk.
    """
    pattern_of_site, patterns = pd.factorize(columns.packed(sites.others[:outgroups]))
    posteriors = phylogeny.ancestor(tree, columns.unpacked(patterns, outgroups))
    ancestor = posteriors.argmax(axis=1)[pattern_of_site]
    is_certain = (posteriors.max(axis=1) >= CERTAIN)[pattern_of_site]
    before, after = sites.neighbours(np.arange(len(reference)))
    is_usable = is_certain & (before < UNKNOWN_BASE) & (reference < UNKNOWN_BASE) & (after < UNKNOWN_BASE)
    is_drawn = random.random(len(reference)) < fraction
    real = np.flatnonzero(is_usable & (reference != ancestor) & is_drawn)

    trinucleotide = triplets(before, ancestor, after)
    candidates = np.flatnonzero(is_usable)
    candidates = candidates[np.argsort(trinucleotide[candidates], kind="stable")]
    first_alike = np.searchsorted(trinucleotide[candidates], trinucleotide[real], "left")
    after_alike = np.searchsorted(trinucleotide[candidates], trinucleotide[real], "right")
    simulated = candidates[random.integers(first_alike, after_alike)]

    offsets = np.r_[real, simulated]
    return Changes(offsets, old=ancestor[offsets], new=np.tile(reference[real], 2).astype(np.int64))


def _outgroup_tree(inputs: ModelInputs, chunks: Sequence[Chunk]) -> Tree:
    """Of the reference and the outgroups, from chunks spread over the alignment."""
    names = [inputs.context.alignment.reference, *inputs.outgroups]

    def informative_columns() -> Iterator[np.ndarray]:
        for chunk in chunks[:: math.ceil(len(chunks) / TREE_CHUNKS)]:
            bases = chunk.bases(len(inputs.species))[: len(names)]
            yield bases[:, columns.informative(bases)]

    return columns.fit_tree(informative_columns(), names, "bases")


def _sample(inputs: ModelInputs, seed: int, progress: Progress) -> tuple[list[Feature], pd.DataFrame]:
    """The training changes of the whole alignment: their features, and a table that says which they are."""
    chunks = inputs.chunks()
    tree = _outgroup_tree(inputs, chunks)
    lineage_length = next(length for child, _, length in tree.branches if child == REFERENCE_NODE)
    fraction = MOST_CHANGES / (inputs.context.alignment.bases * lineage_length)
    features_by_chunk = []
    tables = []
    for number, chunk in enumerate(chunks):
        progress(number, len(chunks), "chunk")
        reference, sites = inputs.read(chunk)
        random = np.random.default_rng([seed, number])
        changes = training_changes(
            reference, sites, tree=tree, outgroups=len(inputs.outgroups), fraction=fraction, random=random
        )
        if len(changes.offsets):
            features_by_chunk.append(sites.features(changes))
            tables.append(_changes_table(changes, sites))
    if sum(map(len, tables)) < 2 * LEAST_CHANGES:
        raise InputError(
            f"The outgroups show fewer than {LEAST_CHANGES} changes on the reference's lineage. Give nearer ones."
        )
    features = [_joined(pieces) for pieces in zip(*features_by_chunk, strict=True)]
    return features, pd.concat(tables, ignore_index=True)


def _joined(pieces: Sequence[Feature]) -> Feature:
    return pieces[0]._replace(values=np.concatenate([piece.values for piece in pieces]))


def _changes_table(changes: Changes, sites: Sites) -> pd.DataFrame:
    bases = np.array(list(BASES))
    count = len(changes.offsets)
    return pd.DataFrame(
        {
            "chrom": sites.chunk.chrom,
            "pos": sites.chunk.start + changes.offsets + 1,
            "ref": bases[changes.old],
            "alt": bases[changes.new],
            SIMULATED: np.arange(count) >= count // 2,
            "conservation": sites.conservation(changes.offsets, NEARBY),
        }
    )


def _with_scores(changes: pd.DataFrame, features: list[Feature], raw: np.ndarray) -> pd.DataFrame:
    """As a labelled set, to be evaluated like any other."""
    table = changes.astype({SIMULATED: int}).assign(
        conservation=changes["conservation"].round(DECIMALS), depletion=raw.round(DECIMALS)
    )
    consequence = consequence_feature(features)
    if consequence:
        table["consequence"] = np.array(consequence.levels)[consequence.values]
    return table


def _auroc(scores: np.ndarray, simulated: np.ndarray) -> roc.Estimate:
    return roc.separation(roc.levels_of(scores), simulated, np.ones(len(scores))).auroc


def _check_leaks(features: list[Feature], simulated: np.ndarray) -> None:
    for feature in features:
        values = feature.values
        if feature.levels:  # a level scores the fraction of its changes that are simulated
            values = pd.Series(simulated).groupby(values).transform("mean")
        auroc = _auroc(np.asarray(values, float), simulated).value
        if abs(auroc - 0.5) > REVEALING - 0.5:
            raise InputError(
                f"“{feature.name}” alone tells real from simulated changes (AUROC {max(auroc, 1 - auroc):.2f}), so it "
                "must have seen the reference's own letters. Leave out that track, or the reference's own strains"
                f"{hint('ignore_species')}."
            )


def _held_out(changes: pd.DataFrame, aligned_bases: int) -> np.ndarray:
    """Whole regions are held out, since changes near each other have like features."""
    region_length = min(LONGEST_REGION, aligned_bases // LEAST_REGIONS + 1)
    region = changes.groupby(["chrom", changes["pos"] // region_length]).ngroup()
    return (region % FOLDS == 0).to_numpy()


def _design(features: list[Feature], is_held_out: np.ndarray, *, separate: bool) -> _Design:
    if separate:
        coding = is_coding(features)
        parts = {"coding": coding, "noncoding": ~coding}
    else:
        parts = {"all": np.ones(len(is_held_out), bool)}
    return _Design(
        matrix=sparse.hstack([_columns(feature) for feature in features], format="csr"),
        is_numeric=np.array([not feature.levels for feature in features for _ in feature.columns]),
        is_held_out=is_held_out,
        parts=parts,
    )


def _columns(feature: Feature) -> sparse.csr_array:
    if not feature.levels:
        return sparse.csr_array(feature.values[:, None].astype(float))
    count = len(feature.values)
    return sparse.csr_array((np.ones(count), (np.arange(count), feature.values)), shape=(count, len(feature.levels)))


def _fit(design: _Design, simulated: np.ndarray) -> _Fit:
    weights = {}
    raw = np.empty(len(simulated))
    for part, in_part in design.parts.items():
        to_train = in_part & ~design.is_held_out
        to_test = in_part & design.is_held_out
        if any(np.bincount(simulated[rows], minlength=2).min() < LEAST_PER_CLASS for rows in (to_train, to_test)):
            raise InputError(f"Too few {part} changes to train on and to hold out. Give more of the alignment.")
        slopes, intercept = _logistic_regression(design.matrix[to_train], simulated[to_train], design.is_numeric)
        weights[part] = np.r_[slopes, intercept]
        raw[in_part] = design.matrix[in_part] @ slopes + intercept
    return _Fit(weights, raw)


def _logistic_regression(
    matrix: sparse.csr_array, simulated: np.ndarray, is_numeric: np.ndarray
) -> tuple[np.ndarray, float]:
    """Slopes and intercept, with an L2 penalty (C = 1). Numbers are standardised for the penalty; levels are not."""
    from sklearn.linear_model import LogisticRegression  # slow to import

    numbers = matrix[:, is_numeric].toarray()
    mean = numbers.mean(axis=0)
    spread = np.where(np.ptp(numbers, axis=0) > 0, numbers.std(axis=0), 1)
    standardised = sparse.hstack([sparse.csr_array((numbers - mean) / spread), matrix[:, ~is_numeric]], format="csr")
    model = LogisticRegression(solver="newton-cholesky", tol=1e-7, max_iter=200).fit(standardised, simulated)

    # Back to the features' own scales and order.
    of_numbers, of_levels = np.split(model.coef_[0], [len(mean)])
    slopes = np.empty(len(is_numeric))
    slopes[is_numeric] = of_numbers / spread
    slopes[~is_numeric] = of_levels
    return slopes, model.intercept_[0] - slopes[is_numeric] @ mean


def _validation(design: _Design, raw: np.ndarray, simulated: np.ndarray, labels: str) -> list[dict[str, object]]:
    """The AUROC on the held-out changes: of all, and of each part."""
    held_out = {"all": design.is_held_out}
    held_out |= {part: in_part & design.is_held_out for part, in_part in design.parts.items()}
    rows = []
    for part, tested in held_out.items():
        auroc = _auroc(raw[tested], simulated[tested])
        low, high = auroc.interval()
        rows.append(
            {
                "labels": labels,
                "part": part,
                "simulated": simulated[tested].sum(),
                "derived": (~simulated[tested]).sum(),
                "auroc": auroc.value,
                "low": low,
                "high": high,
            }
        )
    return rows
