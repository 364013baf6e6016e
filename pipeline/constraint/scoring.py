"""From counts of rare variants to constraint: expected counts, Z, observed over expected, pLI and LOEUF."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.messages import hint, setting
from conatlas.pipeline.constraint.releases import CLASSES
from conatlas.pipeline.mutability.sums import NOT_AUTOSOMES
from conatlas.pipeline.stats import constraint as stats

CONSTRAINED_Z = 3.09
OUTLIER_RULES = {"exac": 3.71, "paper": 3.09}  # the synonymous Z beyond which a missense Z is not trusted
LEAST_GENES, LEAST_SYNONYMOUS = 500, 100


def _compartments(table: pd.DataFrame) -> pd.Series:
    """A sample holds fewer sex chromosomes than autosomes, so each has its own scale."""
    return table["chrom"].where(table["chrom"].isin(NOT_AUTOSOMES), "autosomes")


def _usable(table: pd.DataFrame, kind: str) -> pd.Series:
    counts = table[f"obs_{kind}"].notna() & ~table["flags"].str.contains("no_variants")
    return counts & (table[f"exp_{kind}"] > 0)


@dataclass(frozen=True, eq=False)
class Calibration:
    """What takes many genes to know. With a `name`, it is read off that stored release's own numbers."""

    table: pd.DataFrame
    name: str = ""

    def _genes(self, usable: pd.Series, what: str) -> pd.DataFrame:
        if not self.name and usable.sum() < LEAST_GENES:
            raise InputError(
                f"Calibrating {what} takes {LEAST_GENES} genes with variants, and there are {usable.sum():,}. "
                f"Name a stored release to take it from{hint('calibration')}, such as exac-constraint."
            )
        if not usable.any():
            raise InputError(f"“{self.name}” has nothing to calibrate {what} with. Name another release.")
        return self.table[usable]

    def variants_per_rate(self) -> pd.Series:
        """By compartment: the rare synonymous variants over their summed mutability."""
        rates = self.table.get("mu_syn", pd.Series(np.nan, self.table.index))
        usable = (rates > 0) & self.table["obs_syn"].notna() & ~self.table["flags"].str.contains("no_variants")
        genes = self._genes(usable, "expected counts")
        sums = genes.groupby(_compartments(genes))[["obs_syn", "mu_syn"]].sum()
        return (sums["obs_syn"] / sums["mu_syn"])[sums["obs_syn"] >= LEAST_SYNONYMOUS]

    def divisor(self, kind: str) -> float:
        genes = self._genes(_usable(self.table, kind), f"the {kind} Z")
        raw = stats.raw_z(genes[f"obs_{kind}"], genes[f"exp_{kind}"])
        if self.name:
            return float((raw / genes[f"{kind}_z"].where(genes[f"{kind}_z"] != 0)).median())
        if not (divisor := stats.z_divisor(raw, mirrored=kind != "syn")) > 0:
            raise InputError(
                f"No gene has its expected number of {kind} variants, so Z has no scale. Give {setting('calibration')}."
            )
        return divisor

    def weights(self) -> np.ndarray:
        genes = self._genes(_usable(self.table, "lof"), "pLI")
        return stats.pli_weights(genes["obs_lof"], genes["exp_lof"])


def stored_calibration(release: Dataset) -> Calibration:
    return Calibration(with_mutability(release), release.name)


def with_mutability(release: Dataset) -> pd.DataFrame:
    table = queries.table(release, "constraint")
    return table.merge(queries.table(release, "mutability"), "left") if release.has("mutability") else table


class Scored(NamedTuple):
    table: pd.DataFrame
    computed: list[str]
    facts: dict[str, object]  # the calibration that was used


def _flagged(table: pd.DataFrame, where: pd.Series, flag: str) -> pd.Series:
    kept = table["flags"].str.replace(rf"(^|,){flag}(,|$)", ",", regex=True).str.strip(",")
    return kept.mask(where, (kept + f",{flag}").str.lstrip(","))


def score(counts: pd.DataFrame, stored: Calibration | None, rule: str, *, refit: bool, refit_expected: bool) -> Scored:
    """A column that `counts` brings is kept whole. `refit` drops its scores, and `refit_expected` its expected too."""
    kinds = [kind for kind in CLASSES if f"obs_{kind}" in counts]
    dropped = "^(oe_|pli$)|_z$" + "|^exp_" * refit_expected if refit or refit_expected else "^$"
    table, facts = counts.drop(columns=counts.filter(regex=dropped).columns), dict[str, object]()
    brought = set(table.columns)
    if not {f"exp_{kind}" for kind in kinds} <= brought:
        # A gene without a single variant was probably not sequenced, and would top the list.
        table["flags"] = _flagged(table, table.filter(regex="^obs_").sum(axis=1) == 0, "no_variants")
        if lacking := [f"mu_{kind}" for kind in kinds if not {f"mu_{kind}", f"exp_{kind}"} & brought]:
            raise InputError(
                f"Expected counts need {', '.join(lacking)}. Add the columns, or name a rate table{hint('rates')}."
            )
        per_rate = (stored or Calibration(table)).variants_per_rate()
        facts["variants_per_rate"], scale = per_rate.to_dict(), _compartments(table).map(per_rate)
        table["flags"] = _flagged(table, scale.isna(), "no_calibration")
        table = table.assign(**{f"exp_{k}": scale * table[f"mu_{k}"] for k in kinds if f"exp_{k}" not in brought})
    calibration = stored or Calibration(table)
    for kind in kinds:
        own = table[_usable(table, kind)]
        observed, expected = own[f"obs_{kind}"], own[f"exp_{kind}"]
        table[f"oe_{kind}"] = table[f"obs_{kind}"] / table[f"exp_{kind}"].where(table[f"exp_{kind}"] > 0)
        if f"{kind}_z" not in brought:
            facts[f"{kind}_divisor"] = divisor = calibration.divisor(kind)
            table[f"{kind}_z"] = pd.Series(stats.raw_z(observed, expected) / divisor, own.index)
        if missing := [end for end in ("lower", "upper") if f"oe_{kind}_{end}" not in brought]:
            ends = dict(zip(("lower", "upper"), stats.oe_interval(observed, expected), strict=True))
            table = table.assign(**{f"oe_{kind}_{end}": pd.Series(ends[end], own.index) for end in missing})
        if kind == "lof" and "pli" not in brought:
            facts["pli_weights"] = (weights := calibration.weights()).tolist()
            table["pli"] = pd.Series(stats.lof_classes(observed, expected, weights)[:, -1], own.index)
    z = table[["syn_z", "mis_z"]] / [OUTLIER_RULES[rule], CONSTRAINED_Z]
    table["outlier"] = (z > 1).all(axis=1) | (z < -1).all(axis=1)
    table["flags"] = _flagged(table, table["outlier"], "outlier")
    table["constrained"] = (z["mis_z"] > 1) & ~table["outlier"] & ~table["flags"].str.contains("no_variants")
    computed = [name for name in table.filter(regex="^(exp_|pli$)|_(z|upper)$") if name not in brought]
    return Scored(table, computed, facts)
