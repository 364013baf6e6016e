"""The depletion score of every possible substitution, and its rank among them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from conatlas.data.alleles import UNKNOWN_BASE
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.manifest import Credit, Links, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states import from_alignment
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.scores.depletion.features import Changes, Feature, is_coding
from conatlas.pipeline.scores.depletion.model import INTERCEPT, ModelInputs
from conatlas.pipeline.scores.tracks import save_scores

# Raw scores are counted in whole steps from -LARGEST_RAW, so that ranking a genome needs no sort.
STEPS_PER_UNIT = 10_000
LARGEST_RAW = 50
STEP_OF_ZERO = STEPS_PER_UNIT * LARGEST_RAW
STEP_TYPE = np.dtype(np.int32)
PHRED_DECIMALS = 3


def raw_scores(features: list[Feature], weights: pd.DataFrame) -> np.ndarray:
    """The log odds of being simulated. `weights` is features x parts. A level that it lacks weighs nothing."""
    unknown = [feature.name for feature in features if not feature.levels and feature.name not in weights.index]
    if unknown:
        raise InputError(f"The model was not trained with {some(unknown)}. Train it again.")
    if "all" in weights:
        return _weighted_sum(features, weights["all"])
    coding = _weighted_sum(features, weights["coding"])
    noncoding = _weighted_sum(features, weights["noncoding"])
    return np.where(is_coding(features), coding, noncoding)


def _weighted_sum(features: list[Feature], weights: pd.Series) -> np.ndarray:
    total = np.full(len(features[0].values), weights[INTERCEPT])
    for feature in features:
        if feature.levels:
            total += weights.reindex(feature.columns, fill_value=0).to_numpy()[feature.values]
        else:
            total += weights[feature.name] * feature.values
    return total


def _every_substitution(reference: np.ndarray) -> Changes:
    offsets, new = np.nonzero((reference[:, None] != np.arange(UNKNOWN_BASE)) & (reference[:, None] < UNKNOWN_BASE))
    return Changes(offsets, reference[offsets].astype(np.int64), new)


def scored_rows(
    inputs: ModelInputs, weights: pd.DataFrame, scratch: Path, progress: Progress
) -> Iterator[pd.DataFrame]:
    """Chunk by chunk: chrom, start, end, ref, alt, the PHRED `score` and `raw`.

    PHRED is -10 log10 of the fraction of all these substitutions that score as high or higher. So the raw scores
    wait in a file in `scratch` until all are known.
    """
    chunks = inputs.chunks()
    weights_by_part = weights.pivot(index="feature", columns="part", values="weight")
    count_by_step = np.zeros(2 * STEP_OF_ZERO + 1, np.int64)
    with (scratch / "raw").open("w+b") as file:
        for done, chunk in enumerate(chunks):
            progress(done, 2 * len(chunks), "scores")
            reference, sites = inputs.read(chunk)
            raw = raw_scores(sites.features(_every_substitution(reference)), weights_by_part)
            steps = np.rint(STEPS_PER_UNIT * (raw.clip(-LARGEST_RAW, LARGEST_RAW) + LARGEST_RAW)).astype(STEP_TYPE)
            count_by_step += np.bincount(steps, minlength=len(count_by_step))
            file.write(steps.tobytes())

        phred_by_step = _phred(count_by_step)
        file.seek(0)
        for done, chunk in enumerate(chunks, start=len(chunks)):
            progress(done, 2 * len(chunks), "ranks")
            reference = chunk.bases(len(inputs.species))[0]
            changes = _every_substitution(reference)
            steps = np.frombuffer(file.read(STEP_TYPE.itemsize * len(changes.offsets)), STEP_TYPE)
            start = chunk.start + changes.offsets
            yield pd.DataFrame(
                {
                    "chrom": chunk.chrom,
                    "start": start,
                    "end": start + 1,
                    "ref": _spelled(changes.old),
                    "alt": _spelled(changes.new),
                    "score": phred_by_step[steps],
                    "raw": (steps - STEP_OF_ZERO) / STEPS_PER_UNIT,
                }
            )


def _phred(count_by_step: np.ndarray) -> np.ndarray:
    at_or_above = np.maximum(count_by_step[::-1].cumsum()[::-1], 1)
    # abs turns the lowest score's -0.0 into 0.0.
    return np.abs(-10 * np.log10(at_or_above / count_by_step.sum())).round(PHRED_DECIMALS)


def _spelled(bases: np.ndarray) -> pd.api.extensions.ExtensionArray:
    return pd.array(pa.array(list("ACGT")).take(bases), "str")


def save_applied(
    store: Store, name: str, frames: Iterable[pd.DataFrame], *, model: Dataset, inputs: ModelInputs, replace: bool
) -> None:
    """Store `scored_rows` as a score by allele, linked to its model."""
    alignment = inputs.context.alignment
    credit = Credit(f"The model {model.name}")
    manifest = Manifest("scores", f"Depletion PHRED, {name}", credit, links=Links((model.name,)))
    manifest = from_alignment.with_alignment_facts(manifest, alignment, inputs.context.assembly)
    save_scores(store, name, manifest, frames, sizes=alignment.sequences["size"], replace=replace)
