"""A cohort's observed and expected mutations: the counts that every test starts from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError
from conatlas.pipeline.core.cells import places_among
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.fates import TESTED, WITH_CLASS
from conatlas.pipeline.denovo.ledger import classify, ledger_summary, row_ledger, with_uncalled
from conatlas.pipeline.denovo.model import Model, build_model
from conatlas.pipeline.denovo.rate_tables import RateTable
from conatlas.pipeline.genome.genes.resolve import GeneIndex
from conatlas.pipeline.genome.variants.terms import term_key, terms


@dataclass(frozen=True, eq=False, kw_only=True)
class Burden:
    """One cohort set against one rate table. `count_burden` makes it."""

    cohort: Cohort
    rates: RateTable
    model: Model
    as_published: bool
    calibrate: bool  # expectations are scaled to the synonymous count
    gene_trios: Mapping[str, int]  # of the genes that were followed up
    mutations: pd.DataFrame  # those in any test: key, class, extra, person, fate
    rows: pd.DataFrame  # the ledger
    kept: pd.DataFrame  # key, gene, effect, class, extra and fate of each mutation, by its place in the entries

    @property
    def classes(self) -> list[str]:
        """syn, mis, lof and prot, and then any that a user's rate table adds."""
        return list(self.model.expected.columns)

    @property
    def coding(self) -> pd.DataFrame:
        """The rows of `kept` that have a class, whether or not their gene has a rate."""
        return self.kept[self.kept["fate"].isin(WITH_CLASS)]

    @cached_property
    def coding_counts(self) -> pd.Series:
        """The number of `coding` mutations in each class, without the genes that were followed up in more trios."""
        genes = self.model.genes
        followed_up = genes.index[genes["trios"] != self.cohort.trios]
        coding = self.coding
        coding = coding[~coding["key"].isin(followed_up)]
        return pd.Series({name: int(_in_class(coding, name).sum()) for name in self.classes})

    def mutation_list(self) -> pd.DataFrame:
        """The cohort's own mutations: line, person, chrom, pos (from 1), ref, alt, gene, class, fate."""
        kept = self.kept.loc[self.kept["fate"] != "control", ["gene", "class", "fate"]]
        sites = self.cohort.entries.iloc[kept.index].set_axis(kept.index)
        sites = sites.assign(pos=sites["start"] + 1)[["line", "person", "chrom", "pos", "ref", "alt"]]
        table = sites.join(kept).sort_values("fate", kind="stable")
        # A filter on annotations leaves a mutation both kept and filtered.
        return table.drop_duplicates(["line", "person", "alt"]).sort_index()

    def of_class(self, class_name: str) -> pd.DataFrame:
        """The rows of `mutations` in a class. Classes overlap: a missense mutation is in `prot` too."""
        return self.mutations[_in_class(self.mutations, class_name)]

    @cached_property
    def observed(self) -> pd.DataFrame:
        """Mutations per modelled gene and class."""
        return self._per_gene(once_per_child=False)

    @cached_property
    def independent(self) -> pd.DataFrame:
        """As `observed`, with each child counted once per gene: two changes there are usually one event."""
        if self.as_published:
            return self.observed
        return self._per_gene(once_per_child=True)

    @cached_property
    def _gene_numbers(self) -> np.ndarray:
        """Each mutation's row in the model, or -1 for none."""
        return places_among(self.mutations["key"], self.model.genes.index)

    def _child_numbers(self) -> np.ndarray:
        """The same number for one child's mutations. A mutation that names no child gets a number to itself."""
        people = self.mutations["person"]
        numbers, _ = pd.factorize(people)
        unused_numbers = len(people) + np.arange(len(people))
        return np.where(people == "", unused_numbers, numbers)

    def _per_gene(self, *, once_per_child: bool) -> pd.DataFrame:
        genes = self.model.genes.index
        children = self._child_numbers() if once_per_child else None
        counts = {}
        for name in self.classes:
            is_counted = _in_class(self.mutations, name) & (self._gene_numbers >= 0)
            genes_hit = self._gene_numbers[is_counted]
            if children is not None:
                child_gene_pairs = np.unique(children[is_counted] * len(genes) + genes_hit)
                genes_hit = child_gene_pairs % len(genes)
            counts[name] = np.bincount(genes_hit, minlength=len(genes))
        return pd.DataFrame(counts, index=genes)

    @cached_property
    def totals(self) -> pd.DataFrame:
        """Per class, before any calibration. As published, `observed` includes genes that have no rate."""
        is_counted = self.mutations["fate"] == "counted"
        observed = [int((_in_class(self.mutations, name) & is_counted).sum()) for name in self.classes]
        expected = self.model.expected[self.model.genes["in_totals"]].sum()
        return pd.DataFrame({"observed": observed, "expected": expected})

    @cached_property
    def scale(self) -> float:
        """What expected counts are multiplied by: the synonymous obs/exp with calibration, else 1."""
        if not self.calibrate:
            return 1.0
        synonymous = self.totals.loc["syn"]
        return float(synonymous["observed"] / synonymous["expected"])

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The number of input rows of each fate."""
        return ledger_summary(self.rows)


def _in_class(mutations: pd.DataFrame, class_name: str) -> np.ndarray:
    members = ["mis", "lof"] if class_name == "prot" else [class_name]
    return (mutations["class"].isin(members) | (mutations["extra"] == class_name)).to_numpy()


def count_burden(
    cohort: Cohort,
    rates: RateTable,
    index: GeneIndex,
    *,
    as_published: bool,
    calibrate: bool,
    gene_trios: Mapping[str, int],
) -> Burden:
    """Give each mutation a gene, a class and a fate, and each gene its expected counts."""
    extras = _extra_classes_in_use(cohort, rates)
    model = build_model(cohort, rates, index, extras=extras, gene_trios=gene_trios, as_published=as_published)
    classified = classify(cohort.entries, model, extras, index, as_published=as_published)
    rows = row_ledger(classified, model)
    if cohort.uncalled:
        rows = with_uncalled(rows, cohort.uncalled, index)
    burden = Burden(
        cohort=cohort,
        rates=rates,
        model=model,
        as_published=as_published,
        calibrate=calibrate,
        gene_trios=gene_trios,
        mutations=classified.loc[classified["fate"].isin(TESTED), ["key", "class", "extra", "person", "fate"]],
        rows=rows,
        kept=classified.loc[classified["fate"] != "merged", ["key", "gene", "effect", "class", "extra", "fate"]],
    )
    expects_none = burden.totals["expected"] <= 0
    if expects_none.any():
        raise InputError(f"has no {expects_none.idxmax()} rate above zero. Fill that column.", rates.name)
    if calibrate and not burden.totals.loc["syn", "observed"]:
        raise InputError(f"“{cohort.title}” has no synonymous mutation to calibrate on. Switch calibration off.")
    return burden


def _extra_classes_in_use(cohort: Cohort, rates: RateTable) -> list[str]:
    """The rate table's further columns whose heading is the consequence of some mutation."""
    if not rates.extras:
        return []
    used_terms = {term for cell in cohort.entries["consequence"].unique() for term in terms(cell)}
    return [name for name in rates.extras if term_key(name) in used_terms]
