"""From counts of rare variants to constraint: expected counts, Z, obs/exp, pLI and LOEUF."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError
from conatlas.data.messages import hint, setting
from conatlas.pipeline.constraint.releases import CLASSES, COLUMNS, MUTABILITY_COLUMNS
from conatlas.pipeline.mutability.sums import NOT_AUTOSOMES
from conatlas.pipeline.stats import constraint as stats

CONSTRAINED_Z = 3.09  # a one-sided p of 0.001
OUTLIER_RULES = {"exac": 3.71, "paper": 3.09}  # the synonymous Z beyond which a missense Z is not trusted
LEAST_GENES = 500  # to calibrate on
LEAST_SYNONYMOUS = 100  # variants, to give a compartment its expected counts

EXPECTED_COLUMNS = [f"exp_{kind}" for kind in CLASSES]
Z_COLUMNS = [f"{kind}_z" for kind in CLASSES]
OE_COLUMNS = [f"oe_{kind}{end}" for kind in CLASSES for end in ("", "_lower", "_upper")]
SCORE_COLUMNS = [*Z_COLUMNS, *OE_COLUMNS, "pli"]
# A user is told which of these were computed, and a release's manifest records it.
REPORTED_COLUMNS = [*EXPECTED_COLUMNS, *Z_COLUMNS, *(f"oe_{kind}_upper" for kind in CLASSES), "pli"]
FIRST_IN_FILE = ["gene", "obs_mis", "exp_mis", "syn_z", "mis_z", "lof_z", "pli", "loeuf", "constrained", "outlier"]


@dataclass(frozen=True, eq=False)
class Calibration:
    """The scales that take many genes to know. With a `name`, they are read off that stored release's numbers."""

    table: pd.DataFrame
    name: str = ""

    def variants_per_rate(self) -> pd.Series:
        """The rare synonymous variants over their summed mutability, for autosomes and each other chromosome."""
        rates = self.table.get("mu_syn", pd.Series(np.nan, self.table.index))
        is_usable = (rates > 0) & self.table["obs_syn"].notna() & _was_sequenced(self.table)
        genes = self._genes(is_usable, "expected counts")
        sums = genes.groupby(_compartments(genes))[["obs_syn", "mu_syn"]].sum()
        return (sums["obs_syn"] / sums["mu_syn"])[sums["obs_syn"] >= LEAST_SYNONYMOUS]

    def z_divisor(self, kind: str) -> float:
        """What a class's raw Z is divided by: its spread, or in a stored release the median of raw Z over its Z."""
        genes = self._genes(_can_be_scored(self.table, kind), f"the {kind} Z")
        raw = stats.raw_z(genes[f"obs_{kind}"], genes[f"exp_{kind}"])
        if self.name:
            stored_z = genes[f"{kind}_z"]
            return float((raw / stored_z.where(stored_z != 0)).median())
        divisor = stats.z_divisor(raw, mirrored=kind != "syn")
        if np.isnan(divisor) or divisor <= 0:
            raise InputError(
                f"No gene has its expected number of {kind} variants, so Z has no scale. Give {setting('calibration')}."
            )
        return divisor

    def pli_weights(self) -> np.ndarray:
        """The fractions of tolerant, recessive and haploinsufficient genes, which are the prior of pLI."""
        genes = self._genes(_can_be_scored(self.table, "lof"), "pLI")
        return stats.pli_weights(genes["obs_lof"], genes["exp_lof"])

    def _genes(self, is_usable: pd.Series, purpose: str) -> pd.DataFrame:
        if not self.name and is_usable.sum() < LEAST_GENES:
            raise InputError(
                f"Calibrating {purpose} takes {LEAST_GENES} genes with variants, and there are {is_usable.sum():,}. "
                f"Name a stored release to take it from{hint('calibration')}, such as exac-constraint."
            )
        if not is_usable.any():
            raise InputError(f"“{self.name}” has nothing to calibrate {purpose} with. Name another release.")
        return self.table[is_usable]


class Scored(NamedTuple):
    """Genes with their scores, and how they got them."""

    table: pd.DataFrame
    computed: list[str]  # those of REPORTED_COLUMNS that the counts did not bring
    scales: dict[str, object]  # the calibration that was used, for a manifest

    def for_file(self) -> pd.DataFrame:
        """With the most used columns first. Genes keep their names as written."""
        table = self.table.rename(columns={"symbol": "gene", "oe_lof_upper": "loeuf"})
        rest = [name for name in (*COLUMNS, *MUTABILITY_COLUMNS) if name in table and name not in FIRST_IN_FILE]
        return table.reindex(columns=[*FIRST_IN_FILE, *rest])


def score(
    counts: pd.DataFrame, stored: Calibration | None, *, outliers: str, refit: bool, refit_expected: bool
) -> Scored:
    """Add whichever of the expected counts and the scores `counts` lacks. A column that it brings is kept whole.

    `refit` drops its scores first, and `refit_expected` its expected counts too. Without a `stored` calibration, the
    scales come from these genes. `outliers` is a key of OUTLIER_RULES.
    """
    dropped = []
    if refit or refit_expected:
        dropped += SCORE_COLUMNS
    if refit_expected:
        dropped += EXPECTED_COLUMNS
    table = counts.drop(columns=dropped, errors="ignore")
    brought = set(table.columns)
    kinds = [kind for kind in CLASSES if f"obs_{kind}" in table]

    scales: dict[str, object] = {}
    if any(f"exp_{kind}" not in table for kind in kinds):
        scales["variants_per_rate"] = _add_expected(table, kinds, stored).to_dict()
    calibration = stored or Calibration(table)
    for kind in kinds:
        scales |= _add_scores(table, kind, calibration)
    _add_verdicts(table, OUTLIER_RULES[outliers])

    computed = [name for name in table.columns if name in REPORTED_COLUMNS and name not in brought]
    return Scored(table, computed, scales)


def _add_expected(table: pd.DataFrame, kinds: Sequence[str], stored: Calibration | None) -> pd.Series:
    """Add the missing exp_ columns, as mutability x variants per rate. Returns the variants per rate."""
    # A gene without a single variant was probably not sequenced, and would top the list.
    variants = table[[f"obs_{kind}" for kind in kinds]].sum(axis=1)
    _set_flag(table, "no_variants", where=variants == 0)

    missing = [kind for kind in kinds if f"exp_{kind}" not in table]
    if lacking := [f"mu_{kind}" for kind in missing if f"mu_{kind}" not in table]:
        raise InputError(
            f"Expected counts need {', '.join(lacking)}. Add the columns, or name a rate table{hint('rates')}."
        )
    variants_per_rate = (stored or Calibration(table)).variants_per_rate()
    scale = _compartments(table).map(variants_per_rate)
    _set_flag(table, "no_calibration", where=scale.isna())
    for kind in missing:
        table[f"exp_{kind}"] = scale * table[f"mu_{kind}"]
    return variants_per_rate


def _add_scores(table: pd.DataFrame, kind: str, calibration: Calibration) -> dict[str, object]:
    """Add a class's obs/exp, and whichever of its Z, interval and pLI are missing. Returns the scales that it took."""
    table[f"oe_{kind}"] = table[f"obs_{kind}"] / table[f"exp_{kind}"].where(table[f"exp_{kind}"] > 0)
    genes = table[_can_be_scored(table, kind)]
    observed, expected = genes[f"obs_{kind}"], genes[f"exp_{kind}"]
    scales: dict[str, object] = {}

    if f"{kind}_z" not in table:
        divisor = calibration.z_divisor(kind)
        table[f"{kind}_z"] = pd.Series(stats.raw_z(observed, expected) / divisor, genes.index)
        scales[f"{kind}_divisor"] = divisor

    interval_columns = (f"oe_{kind}_lower", f"oe_{kind}_upper")
    if any(column not in table for column in interval_columns):
        for column, ends in zip(interval_columns, stats.oe_interval(observed, expected), strict=True):
            if column not in table:
                table[column] = pd.Series(ends, genes.index)

    if kind == "lof" and "pli" not in table:
        weights = calibration.pli_weights()
        _, _, haploinsufficient = stats.lof_classes(observed, expected, weights).T
        table["pli"] = pd.Series(haploinsufficient, genes.index)
        scales["pli_weights"] = weights.tolist()
    return scales


def _add_verdicts(table: pd.DataFrame, synonymous_limit: float) -> None:
    """Add `outlier` and `constrained`. Selection does not explain a gene that is extreme for synonymous Z too."""
    syn_z, mis_z = table["syn_z"], table["mis_z"]
    both_too_few = (syn_z > synonymous_limit) & (mis_z > CONSTRAINED_Z)
    both_too_many = (syn_z < -synonymous_limit) & (mis_z < -CONSTRAINED_Z)
    table["outlier"] = both_too_few | both_too_many
    _set_flag(table, "outlier", where=table["outlier"])
    table["constrained"] = (mis_z > CONSTRAINED_Z) & ~table["outlier"] & _was_sequenced(table)


def _set_flag(table: pd.DataFrame, flag: str, *, where: pd.Series) -> None:
    """Give the flag to those genes, and take it from the others."""
    other_flags = table["flags"].str.replace(rf"(^|,){flag}(,|$)", ",", regex=True).str.strip(",")
    table["flags"] = other_flags.mask(where, (other_flags + f",{flag}").str.lstrip(","))


def _compartments(table: pd.DataFrame) -> pd.Series:
    """A sample holds fewer sex chromosomes than autosomes, so each has its own scale."""
    return table["chrom"].where(table["chrom"].isin(NOT_AUTOSOMES), "autosomes")


def _was_sequenced(table: pd.DataFrame) -> pd.Series:
    return ~table["flags"].str.contains("no_variants")


def _can_be_scored(table: pd.DataFrame, kind: str) -> pd.Series:
    return table[f"obs_{kind}"].notna() & (table[f"exp_{kind}"] > 0) & _was_sequenced(table)
