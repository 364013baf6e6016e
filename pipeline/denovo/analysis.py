"""A cohort set against a rate table: the counts that every test starts from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from data.errors import InputError
from pipeline.denovo.cohort import Cohort
from pipeline.denovo.consequences import term_key, terms
from pipeline.denovo.ledger import TESTED, classify, ledger_summary, row_ledger
from pipeline.denovo.model import Model, build_model
from pipeline.denovo.rate_tables import RateTable
from pipeline.genes.resolve import GeneIndex


@dataclass(frozen=True)
class Settings:
    as_published: bool = False
    calibrate: bool = False  # scale expectations to the synonymous count
    gene_trios: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Analysis:
    cohort: Cohort
    rates: RateTable
    settings: Settings
    model: Model
    mutations: pd.DataFrame  # those in any test: key, class, extra, person, fate
    rows: pd.DataFrame  # the ledger

    @property
    def classes(self) -> list[str]:
        return list(self.model.expected.columns)

    def of_class(self, name: str) -> pd.DataFrame:
        basic = self.mutations["class"].isin(["mis", "lof"] if name == "prot" else [name])
        return self.mutations[basic | (self.mutations["extra"] == name)]

    @cached_property
    def observed(self) -> pd.DataFrame:
        """Mutations per modelled gene and class."""
        return self._per_gene({name: self.of_class(name)["key"] for name in self.classes})

    @cached_property
    def independent(self) -> pd.DataFrame:
        """The same with each child counted once per gene: two changes there are usually one event."""
        if self.settings.as_published:
            return self.observed
        hits = {name: self.of_class(name) for name in self.classes}
        return self._per_gene(
            {name: m["key"][(m["person"] == "") | ~m.duplicated(["person", "key"])] for name, m in hits.items()}
        )

    def _per_gene(self, keys: dict[str, pd.Series]) -> pd.DataFrame:
        genes = self.model.genes.index
        rows = {name: genes.get_indexer(column) for name, column in keys.items()}
        return pd.DataFrame({name: np.bincount(r[r >= 0], minlength=len(genes)) for name, r in rows.items()}, genes)

    @cached_property
    def totals(self) -> pd.DataFrame:
        """Per class, before any calibration. As published, `observed` includes genes that have no rate."""
        observed = [int((self.of_class(name)["fate"] == "counted").sum()) for name in self.classes]
        expected = self.model.expected[self.model.genes["in_totals"]].sum()
        return pd.DataFrame({"observed": observed, "expected": expected})

    @cached_property
    def scale(self) -> float:
        """What calibration multiplies expected counts by."""
        syn = self.totals.loc["syn"]
        return float(syn["observed"] / syn["expected"]) if self.settings.calibrate else 1.0

    @cached_property
    def summary(self) -> pd.DataFrame:
        return ledger_summary(self.rows)


def analyse(cohort: Cohort, rates: RateTable, settings: Settings, index: GeneIndex) -> Analysis:
    used = {term for cell in cohort.entries["consequence"].unique() for term in terms(cell)} if rates.extras else ()
    extras = [name for name in rates.extras if term_key(name) in used]
    model = build_model(cohort, rates, extras, index, settings.as_published, settings.gene_trios)
    classified = classify(cohort.entries, model, extras, index, settings.as_published)
    mutations = classified.loc[classified["fate"].isin(TESTED), ["key", "class", "extra", "person", "fate"]]
    analysis = Analysis(cohort, rates, settings, model, mutations, row_ledger(classified, model))
    if (empty := analysis.totals["expected"] <= 0).any():
        raise InputError(f"has no {empty.idxmax()} rate above zero. Fill that column.", rates.name)
    if settings.calibrate and not analysis.totals.loc["syn", "observed"]:
        raise InputError(f"“{cohort.title}” has no synonymous mutation to calibrate on. Switch calibration off.")
    return analysis
