"""Scores against labels: each on its own variants and all on the same ones, as they come and matched."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint
from conatlas.pipeline.core.cells import per_distinct
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.scores.labelled import REVERSED, Labelled
from conatlas.pipeline.stats import roc

# What controls can be matched on, and the column that it needs.
FACTORS = {"consequence": "consequence", "frequency": "frequency", "tss": "tss_distance", "locality": "start"}
FREQUENCY_EDGES = [0.001, 0.005, 0.01, 0.02, *np.arange(0.05, 0.5, 0.05)]
NEAREST_TSS = 100  # bases; all nearer variants are in one bin
MEGABASE = 10**6
LEAST_PER_CLASS = 10  # variants, for a consequence to be judged apart
MOST_CONSEQUENCES = 30
THREADS = 2
ALL = "all"
# Where a curve is sampled, as fractions of the variants called positive: evenly, and more finely among the top scores.
CURVE_MARKS = np.r_[np.linspace(0, 1, 400), np.geomspace(1e-4, 0.1, 50)]
NO_SCORE_COVERS_BOTH = "has no score that covers both a positive and a negative variant."
Rows = np.ndarray | slice  # a slice stands for every variant, and copies nothing


class Subset(NamedTuple):
    """The variants that a result is about."""

    variants: str  # "own": all that the score covers. "common": those that every score covers
    subset: str  # ALL, "matched by ...", or a consequence


class _Result(NamedTuple):
    positives: int
    negatives: int
    separation: roc.Separation


def positives(labelled: Labelled, large: float) -> np.ndarray:
    """1, 0 or NaN for each variant: its label; in a set without labels, whether its effect is `large` either way."""
    if labelled.has("label"):
        return labelled.variants["label"].to_numpy(float)
    effect_size = labelled.variants["effect"].astype(float).abs()
    return (effect_size >= large).astype(float).where(effect_size.notna()).to_numpy()


def default_factors(labelled: Labelled) -> tuple[str, ...]:
    """Unless told otherwise, controls are matched by consequence, where the set has that."""
    return ("consequence",) if labelled.has("consequence") else ()


def strata(variants: pd.DataFrame, factors: Sequence[str]) -> np.ndarray:
    """A number for each variant, which it shares with those that are in the same bin of every factor."""
    bins = [_bins(variants, factor) for factor in factors]
    return variants.groupby(bins, dropna=False, sort=False).ngroup().to_numpy()


def _bins(variants: pd.DataFrame, factor: str) -> pd.Series:
    """Consequences, bins of minor allele frequency, half decades of distance, or megabases. NaN is a bin too."""
    if factor == "consequence":
        return variants["consequence"].astype("str").str.lower()
    if factor == "frequency":
        frequency = variants["frequency"].astype(float)
        minor = np.minimum(frequency, 1 - frequency)
        return pd.Series(np.digitize(minor, FREQUENCY_EDGES)).where(frequency.notna())
    if factor == "tss":
        distance = variants["tss_distance"].astype(float).abs().clip(lower=NEAREST_TSS)
        return np.floor(2 * np.log10(distance))
    chrom = per_distinct(variants["chrom"].astype("str").fillna(""), sequence_key)
    return variants.groupby([chrom, variants["start"] // MEGABASE], dropna=False).ngroup()


@dataclass(frozen=True, eq=False)
class Evaluation:
    """AUROC and average precision of each score, on every subset. They are computed once, when first asked for."""

    labelled: Labelled
    positive: np.ndarray  # 1, 0, or NaN for no label
    factors: Sequence[str] = ()  # keys of FACTORS

    def __post_init__(self) -> None:
        title = self.labelled.title
        for label, name in ((1, "positives"), (0, "negatives")):
            if not (self.positive == label).any():
                raise InputError(f"has no {name}, and one class cannot be told from another. Check the labels.", title)
        possible = [factor for factor, column in FACTORS.items() if self.labelled.has(column)]
        for factor in self.factors:
            if factor not in possible:
                raise InputError(f"cannot be matched by {factor}, only by: {some(possible) or 'nothing'}.", title)

    @property
    def matched(self) -> str:
        """The name of the subset in which controls are matched."""
        return f"matched by {', '.join(self.factors)}"

    def notes(self) -> list[str]:
        """What was left out, and what could not be compared."""
        notes = []
        unlabelled = np.isnan(self.positive).sum()
        if unlabelled:
            notes.append(f"Variants without a label, left out: {unlabelled:,}.")
        judged = self._results.get(Subset("own", ALL), {})
        lacking = [name for name in self.labelled.scores if name not in judged]
        if lacking:
            notes.append(f"No result for {some(lacking)}, which scores only one class or none.")
        backwards = [name for name, result in judged.items() if result.separation.auroc.interval()[1] < 0.5]
        if backwards:
            if all(name.endswith(REVERSED) for name in backwards):
                remedy = "It seems to need no reversing."
            else:
                remedy = f"If a score runs the other way, as SIFT does, reverse it{hint('reverse')}."
            notes.append(
                f"Lower values of {some(backwards)} mark the positives, "
                f"but a higher score is taken to predict one. {remedy}"
            )
        if Subset("common", ALL) not in self._results:
            notes.append("No positive and negative variants have all these scores, so they cannot be compared.")
        elif self.factors and Subset("common", self.matched) not in self._results:
            notes.append(f"No positive has a control {self.matched}.")
        return notes

    def table(self) -> pd.DataFrame:
        """A row for each subset and score. On the common variants, each score is also tested against the first."""
        rows = []
        for subset in sorted(self._results, key=lambda subset: subset.variants != "own"):
            results = self._results[subset]
            first = next(iter(results))
            for name, result in results.items():
                row = self._row(name, subset, result)
                if subset.variants == "common" and name != first:
                    baseline = results[first].separation.auroc
                    difference, _, _, log10_p = roc.paired_difference(result.separation.auroc, baseline)
                    row |= {"against": first, "auroc_difference": difference, "difference_log10_p": log10_p}
                rows.append(row)
        if not rows:
            raise InputError(NO_SCORE_COVERS_BOTH, self.labelled.title)
        return pd.DataFrame(rows)

    def pairs(self) -> pd.DataFrame:
        """Paired two-sided tests of every two scores on the common variants, as they come and matched."""
        rows = []
        for subset in (ALL, self.matched):
            separations = self._on_common_variants(subset)
            for first, second in combinations(separations, 2):
                one, other = separations[first], separations[second]
                auroc = roc.paired_difference(one.auroc, other.auroc)
                precision = roc.paired_difference(one.average_precision, other.average_precision)
                rows.append((subset, first, second, "AUROC", *auroc))
                rows.append((subset, first, second, "Average precision", *precision))
        columns = ["subset", "first", "second", "measure", "difference", "low", "high", "log10_p"]
        return pd.DataFrame(rows, columns=columns)

    def curves(self, subset: str) -> pd.DataFrame:
        """Points of each score's ROC and precision-recall curves, on the common variants."""
        frames = [_curve(name, separation) for name, separation in self._on_common_variants(subset).items()]
        if not frames:
            return pd.DataFrame(columns=["score", "recall", "false_positive_rate", "precision"])
        return pd.concat(frames, ignore_index=True)

    def _on_common_variants(self, subset: str) -> dict[str, roc.Separation]:
        results = self._results.get(Subset("common", subset), {})
        return {name: result.separation for name, result in results.items()}

    def _row(self, name: str, subset: Subset, result: _Result) -> dict[str, object]:
        auroc, precision = result.separation.auroc, result.separation.average_precision
        auroc_low, auroc_high = auroc.interval()
        precision_low, precision_high = precision.interval()
        return {
            "score": name,
            "positives": result.positives,
            "negatives": result.negatives,
            "auroc": auroc.value,
            "average_precision": precision.value,
            "variants": subset.variants,
            "subset": subset.subset,
            "auroc_low": auroc_low,
            "auroc_high": auroc_high,
            "average_precision_low": precision_low,
            "average_precision_high": precision_high,
            "missing": self._missing[name],
        }

    @cached_property
    def _usable(self) -> pd.DataFrame:
        """For each variant and score: whether it has both a label and that score."""
        return self.labelled.scores.notna() & ~np.isnan(self.positive)[:, None]

    @cached_property
    def _missing(self) -> dict[str, int]:
        with_label = int((~np.isnan(self.positive)).sum())
        return {name: with_label - int(usable.sum()) for name, usable in self._usable.items()}

    @cached_property
    def _subsets(self) -> dict[str, Rows]:
        subsets: dict[str, Rows] = {ALL: slice(None)}
        if self.factors:
            subsets[self.matched] = slice(None)
        if self.labelled.has("consequence"):
            rows = self.labelled.variants.groupby("consequence").indices
            largest = sorted(rows, key=lambda consequence: -len(rows[consequence]))[:MOST_CONSEQUENCES]
            # A consequence that is itself called "all" gets a space after its name.
            subsets |= {f"{name} " if name in subsets else name: rows[name] for name in largest}
        return subsets

    @cached_property
    def _results(self) -> dict[Subset, dict[str, _Result]]:
        stratum = strata(self.labelled.variants, self.factors) if self.factors else None
        common = self._usable.all(axis=1).to_numpy()
        names = list(self.labelled.scores)
        results: dict[Subset, dict[str, _Result]] = {}
        with ThreadPoolExecutor(THREADS) as threads:
            by_score = threads.map(lambda name: list(self._judge(name, common, stratum)), names)
            for name, by_subset in zip(names, by_score, strict=True):
                for subset, result in by_subset:
                    results.setdefault(subset, {})[name] = result
        return results

    def _judge(self, name: str, common: np.ndarray, stratum: np.ndarray | None) -> Iterator[tuple[Subset, _Result]]:
        """One score, on each subset that has enough of both classes."""
        is_positive = self.positive == 1
        covered = self._usable[name].to_numpy()
        covers_only_common = (covered == common).all()
        all_levels = roc.levels_of(self.labelled.scores[name].fillna(0).to_numpy())

        def separate(subset: str, levels: np.ndarray, used: np.ndarray) -> _Result | None:
            rows = self._subsets[subset]
            if subset == self.matched and stratum is not None:
                weights = roc.matching_weights(stratum, is_positive, used)
            else:
                weights = used[rows].astype(float)
            negatives, positives = np.bincount(is_positive[rows], weights > 0, minlength=2)
            least = 1 if isinstance(rows, slice) else LEAST_PER_CLASS
            if min(negatives, positives) < least:
                return None
            return _Result(int(positives), int(negatives), roc.separation(levels, is_positive[rows], weights))

        for subset, rows in self._subsets.items():
            levels = all_levels if isinstance(rows, slice) else roc.levels_of(-all_levels[rows])
            result = separate(subset, levels, covered)
            if result:
                # Only results on the common variants are paired, so only they keep each variant's influence.
                yield Subset("own", subset), result._replace(separation=result.separation.summary())
            if not covers_only_common:
                result = separate(subset, levels, common)
            if result:
                yield Subset("common", subset), result


def _curve(name: str, separation: roc.Separation) -> pd.DataFrame:
    """Some of the score's thresholds, each with the one before it, so that every long step is kept."""
    true, false = separation.true, separation.false
    called = true + false
    points = np.searchsorted(called, CURVE_MARKS * called[-1]).clip(max=len(called) - 1)
    kept = np.unique(np.r_[points, points - 1].clip(0))
    kept = kept[called[kept] > 0]
    return pd.DataFrame(
        {
            "score": name,
            "recall": true[kept] / true[-1],
            "false_positive_rate": false[kept] / false[-1],
            "precision": true[kept] / called[kept],
        }
    )
