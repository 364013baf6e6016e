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
from conatlas.pipeline.scores.labelled import Labelled, locality
from conatlas.pipeline.stats import roc

# What controls can be matched on, and the column that it needs.
FACTORS = {"consequence": "consequence", "frequency": "frequency", "tss": "tss_distance", "locality": "start"}
FREQUENCY_EDGES = [0.001, 0.005, 0.01, 0.02, *np.arange(0.05, 0.5, 0.05)]
LEAST_PER_CLASS, MOST_CONSEQUENCES = 10, 30
CURVE_POINTS = 400
ALL = "all"
Found = tuple[np.ndarray, roc.Separation]  # with the numbers of negatives and positives


class Subset(NamedTuple):
    variants: str  # "own" or "common"
    subset: str  # ALL, "matched by ...", or a consequence


def strata(variants: pd.DataFrame, factors: Sequence[str]) -> np.ndarray:
    """Bins of minor allele frequency, half decades of distance, and megabases. A missing value is a bin of its own."""
    frequency, distance = (variants[name].astype(float) for name in ("frequency", "tss_distance"))
    bins = {
        "consequence": lambda: variants["consequence"].astype("str").str.lower(),
        "frequency": lambda: pd.Series(np.digitize(np.minimum(frequency, 1 - frequency), FREQUENCY_EDGES)).where(
            frequency.notna()
        ),
        "tss": lambda: np.floor(2 * np.log10(distance.abs().clip(lower=100))),
        "locality": lambda: locality(variants),
    }
    return variants.groupby([bins[name]() for name in factors], dropna=False, sort=False).ngroup().to_numpy()


@dataclass(frozen=True, eq=False)
class Evaluation:
    labelled: Labelled
    positive: np.ndarray  # 1, 0, or NaN for no label
    factors: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not ((self.positive == 1).any() and (self.positive == 0).any()):
            which = "positives" if not (self.positive == 1).any() else "negatives"
            raise InputError(
                f"has no {which}, and one class cannot be told from another. Check the labels.", self.labelled.title
            )
        for factor in self.factors:
            if factor not in FACTORS or not self.labelled.has(FACTORS[factor]):
                there = [name for name, column in FACTORS.items() if self.labelled.has(column)]
                raise InputError(
                    f"cannot be matched by {factor}, only by: {some(there) or 'nothing'}.", self.labelled.title
                )

    @property
    def matched(self) -> str:
        return f"matched by {', '.join(self.factors)}"

    @cached_property
    def _scored(self) -> pd.DataFrame:
        return self.labelled.scores.notna() & ~np.isnan(self.positive)[:, None]

    @cached_property
    def _subsets(self) -> dict[str, np.ndarray | slice]:
        subsets: dict[str, np.ndarray | slice] = dict.fromkeys([ALL, *[self.matched] * bool(self.factors)], slice(None))
        if self.labelled.has("consequence"):
            rows = self.labelled.variants.groupby("consequence").indices
            largest = sorted(rows, key=lambda name: -len(rows[name]))[:MOST_CONSEQUENCES]
            subsets |= {name + " " * (name in subsets): rows[name] for name in largest}
        return subsets

    def _judged(self, name: str, common: np.ndarray, groups: np.ndarray | None) -> Iterator[tuple[Subset, Found]]:
        positive, own = self.positive == 1, self._scored[name].to_numpy()
        levels, same = roc.levels_of(self.labelled.scores[name].fillna(0).to_numpy()), (own == common).all()
        for subset, members in self._subsets.items():
            whole, result = isinstance(members, slice), None
            ranks = levels if whole else roc.levels_of(-levels[members])
            for which, used in (("own", own), ("common", common)):
                if which == "own" or not same:
                    weights = used[members].astype(float)
                    if subset == self.matched and groups is not None:
                        weights = roc.matching_weights(groups, positive, used)
                    sizes = np.bincount(positive[members], weights > 0, 2)
                    enough = sizes.min() >= (1 if whole else LEAST_PER_CLASS)
                    result = (sizes, roc.separation(ranks, positive[members], weights)) if enough else None
                if result:
                    yield Subset(which, subset), result if which == "common" else (result[0], result[1].summary())

    @cached_property
    def _found(self) -> dict[Subset, dict[str, Found]]:
        groups = strata(self.labelled.variants, self.factors) if self.factors else None
        common, found = self._scored.all(axis=1).to_numpy(), dict[Subset, dict[str, Found]]()
        with ThreadPoolExecutor(2) as threads:
            results = threads.map(lambda name: (name, list(self._judged(name, common, groups))), self.labelled.scores)
            for name, own in results:
                for subset, result in own:
                    found.setdefault(subset, {})[name] = result
        return found

    def notes(self) -> list[str]:
        notes = [
            f"Variants without a label, left out: {count:,}." for count in [np.isnan(self.positive).sum()] if count
        ]
        if lacking := [name for name in self.labelled.scores if name not in self._found.get(Subset("own", ALL), {})]:
            notes.append(f"No result for {some(lacking)}, which scores only one class or none.")
        if Subset("common", ALL) not in self._found:
            notes.append("No positive and negative variants have all these scores, so they cannot be compared.")
        elif self.factors and Subset("common", self.matched) not in self._found:
            notes.append(f"No positive has a control {self.matched}.")
        return notes

    def table(self) -> pd.DataFrame:
        """On the common variants, each score is also tested against the first."""
        rows, labelled = [], int((~np.isnan(self.positive)).sum())
        for subset, results in sorted(self._found.items(), key=lambda pair: pair[0].variants != "own"):
            first = next(iter(results))
            for name, (sizes, found) in results.items():
                row = {"score": name, "positives": int(sizes[1]), "negatives": int(sizes[0])}
                row |= {
                    "auroc": found.auroc.value,
                    "average_precision": found.average_precision.value,
                    **subset._asdict(),
                }
                for measure, estimate in zip(("auroc", "average_precision"), found[:2], strict=True):
                    row |= dict(zip((f"{measure}_low", f"{measure}_high"), estimate.interval(), strict=True))
                row["missing"] = labelled - int(self._scored[name].sum())
                if subset.variants == "common" and name != first:
                    difference, *_, log10_p = roc.paired_difference(found.auroc, results[first][1].auroc)
                    row |= {"against": first, "auroc_difference": difference, "difference_log10_p": log10_p}
                rows.append(row)
        if not rows:
            raise InputError("has no score that covers both a positive and a negative variant.", self.labelled.title)
        return pd.DataFrame(rows)

    def pairs(self) -> pd.DataFrame:
        """Every two scores on the common variants, as they come and matched."""
        columns = ["subset", "first", "second", "measure", "difference", "low", "high", "log10_p"]
        return pd.DataFrame(list(self._pairs()), columns=columns)

    def _pairs(self) -> Iterator[tuple[object, ...]]:
        for subset in (ALL, self.matched):
            results = self._found.get(Subset("common", subset), {})
            for (first, (_, one)), (second, (_, other)) in combinations(results.items(), 2):
                yield subset, first, second, "AUROC", *roc.paired_difference(one.auroc, other.auroc)
                precision = roc.paired_difference(one.average_precision, other.average_precision)
                yield subset, first, second, "Average precision", *precision

    def curves(self, subset: str) -> pd.DataFrame:
        """On the common variants: some of each score's thresholds, which keep every long step."""
        frames = [pd.DataFrame(columns=["score", "recall", "false_positive_rate", "precision"])]
        for name, (_, found) in self._found.get(Subset("common", subset), {}).items():
            called = found.true + found.false
            marks = np.r_[np.linspace(0, 1, CURVE_POINTS), np.geomspace(1e-4, 0.1, 50)] * called[-1]
            at = np.searchsorted(called, marks).clip(max=len(called) - 1)
            at = (kept := np.unique(np.r_[at, at - 1].clip(0)))[called[kept] > 0]
            rates = {
                "recall": found.true[at] / found.true[-1],
                "false_positive_rate": found.false[at] / found.false[-1],
            }
            frames.append(pd.DataFrame({"score": name, **rates, "precision": found.true[at] / called[at]}))
        return pd.concat(frames[1:] or frames, ignore_index=True)


def positives(labelled: Labelled, large: float) -> np.ndarray:
    """The labels; without any, whether the effect is at least `large` either way."""
    if labelled.has("label"):
        return labelled.variants["label"].to_numpy(float)
    effect = labelled.variants["effect"].astype(float).abs()
    return (effect >= large).astype(float).where(effect.notna()).to_numpy()
