"""The depletion score of every possible substitution, and its rank among them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from conatlas.data.alleles import OTHER
from conatlas.data.errors import InputError, some
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.scores.depletion.features import Changes, Feature, is_coding
from conatlas.pipeline.scores.depletion.training import INTERCEPT, Source

STEPS, FARTHEST = 10_000, 50  # raw scores have four decimals, and stop there


def raw_scores(features: list[Feature], weights: pd.DataFrame) -> np.ndarray:
    """The log odds of being simulated. `weights` is features x parts."""
    if unknown := [name for own in features if not own.levels for name in own.columns if name not in weights.index]:
        raise InputError(f"The model was not trained with {some(unknown)}. Train it again.")
    scores = {}
    for part, own in weights.items():
        scores[part] = np.full(len(features[0].values), own[INTERCEPT])
        for feature in features:
            found = own.reindex(feature.columns, fill_value=0).to_numpy()
            scores[part] += found[feature.values] if feature.levels else found[0] * feature.values
    return scores["all"] if "all" in scores else np.where(is_coding(features), scores["coding"], scores["noncoding"])


def _substitutions(reference: np.ndarray) -> Changes:
    at, new = np.nonzero((reference[:, None] != np.arange(OTHER)) & (reference[:, None] < OTHER))
    return Changes(at, reference[at].astype(np.int64), new)


def scored_rows(source: Source, weights: pd.DataFrame, scratch: Path, progress: Progress) -> Iterator[pd.DataFrame]:
    """PHRED is -10 log10 of the share of all these substitutions that score as high or higher."""
    chunks, counts = source.chunks(), np.zeros(2 * STEPS * FARTHEST + 1, np.int64)
    by_part = weights.pivot(index="feature", columns="part", values="weight")
    with (scratch / "raw").open("w+b") as file:
        for number, chunk in enumerate(chunks):
            progress(number, 2 * len(chunks), "scores")
            reference, sites = source.read(chunk)
            raw = raw_scores(sites.features(_substitutions(reference)), by_part).clip(-FARTHEST, FARTHEST)
            steps = np.rint(STEPS * (raw + FARTHEST)).astype(np.int32)
            counts += np.bincount(steps, minlength=len(counts))
            file.write(steps.tobytes())
        phred = np.abs(-10 * np.log10(np.maximum(counts[::-1].cumsum()[::-1], 1) / counts.sum())).round(3)
        file.seek(0)
        for number, chunk in enumerate(chunks, len(chunks)):
            progress(number, 2 * len(chunks), "ranks")
            at, old, new = _substitutions(chunk.letters(len(source.species))[0])
            steps, start = np.frombuffer(file.read(4 * len(at)), np.int32), chunk.start + at
            ref, alt = (pd.array(pa.array(list("ACGT")).take(own), "str") for own in (old, new))
            scores = {"score": phred[steps], "raw": (steps - STEPS * FARTHEST) / STEPS}
            yield pd.DataFrame(
                {"chrom": chunk.chrom, "start": start, "end": start + 1, "ref": ref, "alt": alt, **scores}
            )
