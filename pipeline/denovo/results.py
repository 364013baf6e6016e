"""A study under one choice of settings. Each table is made when first read."""

from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.messages import hint
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.lookup import choose_table
from conatlas.pipeline.conshmm.alleles.tables import model_for
from conatlas.pipeline.denovo import comparison, enrichment, gene_views
from conatlas.pipeline.denovo.analysis import Analysis, Settings, analyse
from conatlas.pipeline.denovo.annotation import annotated, catalogue_for, why_bare
from conatlas.pipeline.denovo.by_state import StateTests, background, state_tests
from conatlas.pipeline.denovo.children import child_ids
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.multi_hit import MultiHit, multi_hit
from conatlas.pipeline.denovo.per_child import PerChild, per_child
from conatlas.pipeline.denovo.rate_tables import RateTable, rates_for
from conatlas.pipeline.denovo.status import CASE, CONTROL
from conatlas.pipeline.denovo.study import Study
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.variants.sites import holds_variants
from conatlas.pipeline.io.source import Source


@dataclass(frozen=True, eq=False)
class Results:
    store: Store
    study: Study
    settings: Settings = field(default_factory=Settings)
    rates: RateTable | None = None  # if none is chosen, each cohort gets the default for its sequencing
    _moves: dict[RateTable, pd.DataFrame] = field(default_factory=dict, init=False)
    _states: dict[tuple[Dataset, str], StateTests] = field(default_factory=dict, init=False)

    @cached_property
    def bare(self) -> bool:
        """Whether only the tests by conservation state are possible."""
        return self.study.cases.bare and not catalogue_for(self.store, self.study.cases)

    def by_state(self, name: str, callable_bases: Source | None) -> StateTests:
        """The last answer is kept: a BED file's background takes a pass over the allele table."""
        cases = self.study.cases if self.bare else self.cases.cohort
        if not holds_variants(cases.entries):
            raise InputError("It needs each mutation's chromosome, position, and reference and alternate allele.")
        if not cases.assembly:
            raise InputError(f"Give the assembly of the mutations' positions{hint('assembly')}.")
        dataset = choose_table(self.store, name, cases.assembly, cases.entries)
        key = dataset, str(callable_bases and callable_bases.checksum())
        if (tests := self._states.get(key)) is None:
            groups = model_for(self.store, dataset).states["group"]
            tests = state_tests(cases, self.study.controls, background(dataset, callable_bases), groups)
            self._states.clear()
            self._states[key] = tests
        return tests

    def analyse(self, cohort: Cohort) -> Analysis:
        if cohort.bare:
            if not (catalogue := catalogue_for(self.store, cohort)):
                raise InputError(why_bare(cohort), cohort.title)
            cohort = annotated(cohort, catalogue)
        rates = self.rates or rates_for(self.store, cohort, as_published=self.settings.as_published)
        return analyse(cohort, rates, self.settings, gene_index(self.store))

    def moves(self, rates: RateTable) -> pd.DataFrame:
        """The top genes under other rates. That takes a second analysis, so the answer is kept."""
        if rates not in self._moves:
            other = Results(self.store, self.study, self.settings, rates)
            self._moves[rates] = gene_views.top_gene_moves(self.by_gene, other.by_gene)
        return self._moves[rates]

    @cached_property
    def cases(self) -> Analysis:
        return self.analyse(self.study.cases)

    @cached_property
    def controls(self) -> Analysis | None:
        return self.analyse(self.study.controls) if self.study.controls else None

    @cached_property
    def per_child(self) -> dict[str, PerChild]:
        """For the cases and for the controls, where their mutations name the children."""
        study = self.study
        tables = {CASE: study.children, CONTROL: study.control_children}
        known = {group: child_ids(table).tolist() for group, table in tables.items() if table}
        if study.intake and study.intake.vcf and not study.status:
            known.setdefault(CASE, study.intake.vcf.origin.children)
        found = {group: per_child(own, known.get(group, ())) for group, own in self._by_group.items()}
        return {group: own for group, own in found.items() if own}

    @cached_property
    def children(self) -> pd.DataFrame | None:
        """Each child's person, group, mutations and outlier. Only an upload's are named, to the user who brought it."""
        if not self.study.intake:
            return None
        tables = [own.children.assign(group=group) for group, own in self.per_child.items()]
        return pd.concat(tables, ignore_index=True)[["person", "group", "mutations", "outlier"]] if tables else None

    @cached_property
    def calls(self) -> pd.DataFrame | None:
        """The mutations that were found in a VCF that names its children."""
        intake = self.study.intake
        if not (intake and intake.vcf and intake.vcf.origin.children):
            return None
        tables = [own.mutation_list().assign(group=group) for group, own in self._by_group.items()]
        return pd.concat(tables).sort_values("line", kind="stable", ignore_index=True)

    @property
    def _by_group(self) -> dict[str, Analysis]:
        return {CASE: self.cases} | ({CONTROL: self.controls} if self.controls else {})

    @cached_property
    def by_class(self) -> pd.DataFrame:
        return enrichment.by_class(self.cases)

    @cached_property
    def by_gene(self) -> pd.DataFrame:
        return enrichment.by_gene(self.cases)

    @cached_property
    def multi_hit(self) -> MultiHit:
        return multi_hit(self.cases)

    @cached_property
    def case_control(self) -> pd.DataFrame | None:
        return comparison.rate_ratios(self.cases, self.controls) if self.controls else None

    @cached_property
    def genome_order(self) -> pd.DataFrame:
        return gene_views.genome_order(self.cases, gene_index(self.store))
