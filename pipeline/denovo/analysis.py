"""A cohort set against a rate table: the counts that every test starts from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.fates import TESTED, WITH_CLASS
from conatlas.pipeline.denovo.ledger import classify, ledger_summary, row_ledger, with_uncalled
from conatlas.pipeline.denovo.model import Model, build_model
from conatlas.pipeline.denovo.rate_tables import RateTable
from conatlas.pipeline.genome.genes.resolve import GeneIndex
from conatlas.pipeline.genome.variants.terms import term_key, terms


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
    kept: pd.DataFrame  # key, gene, class, extra and fate of each mutation, by its place in the entries

    @property
    def classes(self) -> list[str]:
        return list(self.model.expected.columns)

    def _is_class(self, name: str) -> np.ndarray:
        return _in_class(self.mutations, name)

    @property
    def coding(self) -> pd.DataFrame:
        """The rows of `kept` that have a class, whether or not their gene has a rate."""
        return self.kept[self.kept["fate"].isin(WITH_CLASS)]

    @cached_property
    def all_counts(self) -> pd.Series:
        """Their number in each class, but for genes that were followed up in more trios."""
        followed_up = self.model.genes.index[self.model.genes["trios"] != self.cohort.trios]
        coding = self.coding[~self.coding["key"].isin(followed_up)]
        return pd.Series({name: int(_in_class(coding, name).sum()) for name in self.classes})

    def mutation_list(self) -> pd.DataFrame:
        """The cohort's own mutations: line, person, chrom, pos (from 1), ref, alt, gene, class, fate."""
        kept = self.kept.loc[self.kept["fate"] != "control", ["gene", "class", "fate"]]
        sites = self.cohort.entries.iloc[kept.index].set_axis(kept.index)
        sites = sites.assign(pos=sites["start"] + 1)[["line", "person", "chrom", "pos", "ref", "alt"]]
        table = sites.join(kept).sort_values("fate", kind="stable")
        # A filter on annotations leaves a mutation both kept and filtered.
        return table.drop_duplicates(["line", "person", "alt"]).sort_index()

    def of_class(self, name: str) -> pd.DataFrame:
        return self.mutations[self._is_class(name)]

    @cached_property
    def observed(self) -> pd.DataFrame:
        """Mutations per modelled gene and class."""
        return self._per_gene(once_per_child=False)

    @cached_property
    def independent(self) -> pd.DataFrame:
        """The same with each child counted once per gene: two changes there are usually one event."""
        return self.observed if self.settings.as_published else self._per_gene(once_per_child=True)

    @cached_property
    def _numbered(self) -> tuple[np.ndarray, np.ndarray]:
        """Each mutation's row in the model (-1 for none), and its child's number. A nameless child is a new one."""
        person = self.mutations["person"]
        child = np.where(person == "", len(person) + np.arange(len(person)), pd.factorize(person)[0])
        return self.model.genes.index.get_indexer(self.mutations["key"]), child

    def _per_gene(self, *, once_per_child: bool) -> pd.DataFrame:
        (row, child), genes, counts = self._numbered, self.model.genes.index, {}
        for name in self.classes:
            own = self._is_class(name) & (row >= 0)
            rows = np.unique(child[own] * len(genes) + row[own]) % len(genes) if once_per_child else row[own]
            counts[name] = np.bincount(rows, minlength=len(genes))
        return pd.DataFrame(counts, genes)

    @cached_property
    def totals(self) -> pd.DataFrame:
        """Per class, before any calibration. As published, `observed` includes genes that have no rate."""
        observed = [int((self._is_class(name) & (self.mutations["fate"] == "counted")).sum()) for name in self.classes]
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


def _in_class(mutations: pd.DataFrame, name: str) -> np.ndarray:
    basic = mutations["class"].isin(["mis", "lof"] if name == "prot" else [name])
    return (basic | (mutations["extra"] == name)).to_numpy()


def analyse(cohort: Cohort, rates: RateTable, settings: Settings, index: GeneIndex) -> Analysis:
    used = {term for cell in cohort.entries["consequence"].unique() for term in terms(cell)} if rates.extras else ()
    extras = [name for name in rates.extras if term_key(name) in used]
    model = build_model(cohort, rates, extras, index, settings.gene_trios, as_published=settings.as_published)
    classified = classify(cohort.entries, model, extras, index, as_published=settings.as_published)
    mutations = classified.loc[classified["fate"].isin(TESTED), ["key", "class", "extra", "person", "fate"]]
    rows = row_ledger(classified, model)
    if cohort.uncalled:
        rows = with_uncalled(rows, cohort.uncalled, index)
    kept = classified.loc[classified["fate"] != "merged", ["key", "gene", "class", "extra", "fate"]]
    analysis = Analysis(cohort, rates, settings, model, mutations, rows, kept)
    if (empty := analysis.totals["expected"] <= 0).any():
        raise InputError(f"has no {empty.idxmax()} rate above zero. Fill that column.", rates.name)
    if settings.calibrate and not analysis.totals.loc["syn", "observed"]:
        raise InputError(f"“{cohort.title}” has no synonymous mutation to calibrate on. Switch calibration off.")
    return analysis
