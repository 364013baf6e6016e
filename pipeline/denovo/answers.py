"""The further questions put to a study's results. Each table is made when first read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint
from conatlas.pipeline.constraint.releases import EXAC
from conatlas.pipeline.denovo import comparison, gene_views, set_tests
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.annotation import why_bare
from conatlas.pipeline.denovo.by_state import StateTests
from conatlas.pipeline.denovo.default_rates import GENOME_RATES
from conatlas.pipeline.denovo.groups import split
from conatlas.pipeline.denovo.overlap import Overlap, overlap
from conatlas.pipeline.denovo.rate_tables import RateTable, stored_rates
from conatlas.pipeline.denovo.results import Results
from conatlas.pipeline.denovo.stored import load_cohort
from conatlas.pipeline.denovo.traits import carrier_test
from conatlas.pipeline.denovo.z_shift import ZShift, z_shift, z_table
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.genes.sets import GO, GeneSet, catalogue, intersection, stored_sets
from conatlas.pipeline.io.source import Source

MAX_COMPARED = 8
DEFAULT_RISK = 50.0


@dataclass(frozen=True)
class Questions:
    focus: str = "lof"  # the class of the power and carrier analyses
    every_class: bool = True  # else the other tables cover the focus alone
    sets: tuple[str, ...] = ()  # stored; with no set at all, every stored one but GO's
    own_sets: tuple[GeneSet, ...] = ()
    intersect: bool = False
    constraint: str = EXAC
    other_rates: str = ""
    compare: tuple[str, ...] = ()
    split: str = ""
    cut: float | None = None
    group_trios: Mapping[str, int] = field(default_factory=dict)
    trait: str = ""
    trait_cut: float | None = None
    trait_set: str = ""
    power_gene: str = ""
    relative_risk: float = DEFAULT_RISK
    alleles: str = ""  # else the table of their assembly that covers most mutations
    callable: Source | None = None


@dataclass(frozen=True, eq=False)
class Answers:
    results: Results
    questions: Questions = field(default_factory=Questions)

    @cached_property
    def classes(self) -> list[str]:
        """The focus first, and the synonymous control last."""
        focus, known = self.questions.focus, self.results.cases.classes
        if focus not in known:
            raise InputError(f"“{focus}” is not a class of this analysis. Use one of: {some(known)}.")
        others = [name for name in (*known[1:], known[0]) if name != focus]
        return [focus, *others] if self.questions.every_class else [focus]

    @cached_property
    def sets(self) -> list[GeneSet]:
        store, asked = self.results.store, self.questions
        chosen = [*stored_sets(store, asked.sets), *asked.own_sets]
        if asked.intersect and len(chosen) < 2:
            raise InputError("An intersection needs two or more gene sets. Choose another.")
        if asked.intersect:
            return [*chosen, intersection(chosen)]
        return chosen or stored_sets(store, catalogue(store)["gene_set"].tolist())

    @cached_property
    def gene_sets(self) -> pd.DataFrame:
        return set_tests.by_gene_set(self.results.cases, self.sets, self.classes)

    @cached_property
    def go(self) -> pd.DataFrame:
        go = self.results.store.get(GO, "gene_sets")
        return pd.concat([set_tests.by_go_term(self.results.cases, go, c) for c in self.classes], ignore_index=True)

    @cached_property
    def release(self) -> Dataset:
        return self.results.store.get(self.questions.constraint, "constraint")

    @cached_property
    def constraint(self) -> pd.DataFrame:
        return queries.table(self.release, "constraint")

    @cached_property
    def z_shifts(self) -> dict[str, ZShift]:
        return {name: z_shift(self.results.cases, self.constraint, name) for name in self.results.cases.classes}

    @cached_property
    def z_shift(self) -> pd.DataFrame:
        return z_table(self.z_shifts)

    @cached_property
    def other_rates(self) -> RateTable:
        store, used = self.results.store, self.results.cases.rates.name
        default = next(n for n in ("samocha2014", "exac", GENOME_RATES) if n != used and store.exists(n))
        return stored_rates(store, self.questions.other_rates or default)

    @cached_property
    def moves(self) -> pd.DataFrame:
        return self.results.moves(self.other_rates)

    @cached_property
    def cohorts(self) -> list[Analysis]:
        """The cases, their controls, and the stored cohorts to compare them with."""
        own, names = self.results, dict.fromkeys(self.questions.compare)
        if len(names) > MAX_COMPARED:
            raise InputError(f"Compare with at most {MAX_COMPARED} cohorts at once.")
        stored = [load_cohort(own.store.get(name, "cohort")) for name in names]
        if own.study.controls and not own.study.intake:  # a saved cohort brings its controls along
            stored = [cohort for cohort in stored if cohort.title != own.study.controls.title]
        others = [own.analyse(cohort) for cohort in stored]
        analyses = [own.cases, *filter(None, [own.controls]), *others]
        titles = pd.Index([analysis.cohort.title for analysis in analyses])
        if titles.has_duplicates:
            raise InputError(f"“{titles[titles.duplicated()][0]}” is in the comparison twice. Leave one out.")
        return analyses

    @cached_property
    def cohort_ratios(self) -> pd.DataFrame:
        first, *others = self.cohorts
        ratios = pd.concat([comparison.rate_ratios(first, other) for other in others], ignore_index=True)
        return comparison.without_shared(ratios, self.overlaps)

    @cached_property
    def overlaps(self) -> dict[tuple[str, str], Overlap]:
        """By the titles of each pair of cohorts. An upload's own cases and controls are known to be apart."""
        pairs = (pair for pair in combinations(self.cohorts, 2) if pair[1] is not self.results.controls)
        return {(first.cohort.title, second.cohort.title): overlap(first, second) for first, second in pairs}

    @cached_property
    def groups(self) -> list[Analysis]:
        asked = self.questions
        return [self.results.analyse(g) for g in split(self.results.study, asked.split, asked.cut, asked.group_trios)]

    @cached_property
    def group_ratios(self) -> pd.DataFrame:
        return pd.concat([comparison.rate_ratios(*pair) for pair in combinations(self.groups, 2)], ignore_index=True)

    @cached_property
    def carriers(self) -> pd.DataFrame:
        own, asked = self.results, self.questions
        if own.study.children is None:
            raise InputError(
                f"Carriers are tested on a per-child table. Add one that lists every child{hint('children')}."
            )
        gene_set = stored_sets(own.store, [asked.trait_set])[0] if asked.trait_set else None
        return carrier_test(own.cases, own.study.children, asked.trait, asked.trait_cut, self.classes[0], gene_set)

    @cached_property
    def power(self) -> tuple[str, float, pd.DataFrame, pd.DataFrame] | None:
        """Of the gene asked for, else of the class's best gene."""
        own, name = self.results, self.classes[0]
        gene = self.questions.power_gene or next(iter(own.by_gene["gene"][own.by_gene["class"] == name]), "")
        if not gene:
            return None
        return gene_views.power_curves(own.cases, gene_index(own.store), gene, name, self.questions.relative_risk)

    @property
    def states(self) -> StateTests:
        return self.results.by_state(self.questions.alleles, self.questions.callable)

    def state_tables(self) -> dict[str, pd.DataFrame]:
        """Unless they were asked for, or are all there is, none where they cannot be made."""
        try:
            return self.states.tables | {"state_rows": self.states.rows}
        except InputError as error:
            if self.results.bare:
                raise InputError(
                    f"{self.results.study.cases.title}: {why_bare(self.results.study.cases)} As to states: {error.message}"
                ) from error
            if self.questions.alleles or self.questions.callable:
                raise
            return {}

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by the name of its file."""
        own, asked = self.results, self.questions
        if own.bare:
            return self.state_tables()
        tables = {
            "by_class": own.by_class,
            "by_gene": own.by_gene,
            "gene_sets": self.gene_sets,
            "go": self.go,
            "multi_hit": own.multi_hit.table,
            "z_shift": self.z_shift,
            "other_rates": self.moves,
            "rows": own.cases.rows,
        }
        if own.controls:
            tables |= {"case_control": own.case_control, "rows_controls": own.controls.rows}
        if own.children is not None:
            tables["per_child"] = own.children
        if own.calls is not None:
            tables["de_novo_calls"] = own.calls
        if len(self.cohorts) > 1:
            tables |= {"cohorts": comparison.folds(self.cohorts), "cohort_ratios": self.cohort_ratios}
        if asked.split:
            tables |= {"groups": comparison.folds(self.groups), "group_ratios": self.group_ratios}
        if asked.trait:
            tables["carriers"] = self.carriers
        if self.power:
            tables["power"] = self.power[3].assign(gene=self.power[0], **{"class": self.classes[0]})
        return tables | self.state_tables()
