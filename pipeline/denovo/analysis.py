"""The de novo analysis of a study: its options, and every test's result."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, partial
from itertools import combinations
from typing import Any, TypeVar

import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint
from conatlas.data.store import Store
from conatlas.pipeline.constraint.releases import EXAC, default_release
from conatlas.pipeline.denovo import comparison, enrichment, gene_tests, set_tests
from conatlas.pipeline.denovo.annotation import annotated, bare_error, catalogue_for
from conatlas.pipeline.denovo.burden import Burden, count_burden
from conatlas.pipeline.denovo.by_state import StateTests, check_whole_genomes, state_tests
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.default_rates import GENOME_RATES
from conatlas.pipeline.denovo.discovery.pooling import Pooling, pool
from conatlas.pipeline.denovo.discovery.result import Discovery
from conatlas.pipeline.denovo.groups import split_cases
from conatlas.pipeline.denovo.multi_hit import MultiHit, multi_hit
from conatlas.pipeline.denovo.overlap import Overlap, overlap
from conatlas.pipeline.denovo.per_child import PerChild, per_child
from conatlas.pipeline.denovo.power import DEFAULT_RISK, PowerCurves, power_curves
from conatlas.pipeline.denovo.rate_tables import PAPER_RATES, RateTable, rates_for, stored_rates
from conatlas.pipeline.denovo.state_basis import choose_basis
from conatlas.pipeline.denovo.state_rates import NotSummedError, SumRates, state_rates
from conatlas.pipeline.denovo.status import CASE, CONTROL, is_unaffected
from conatlas.pipeline.denovo.stored import load_cohort
from conatlas.pipeline.denovo.study import Study
from conatlas.pipeline.denovo.traits import carrier_test
from conatlas.pipeline.denovo.z_shift import ZShift, z_shift, z_table
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.genes.sets import GO, GeneSet, intersection, list_sets, stored_sets
from conatlas.pipeline.genome.variants.sites import holds_variants
from conatlas.pipeline.io.source import Source

MAX_COMPARED = 8
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Analysis:
    """A study under one choice of options, which `conatlas.dnm` describes. Each result is made when first read.

    The base results depend only on the study and on the options of the mutation model. A copy from
    `dataclasses.replace` that leaves those alone shares them, so that asking for another test counts nothing again.
    """

    store: Store
    study: Study
    _: KW_ONLY

    # The mutation model.
    rates: RateTable | None = None  # if none is chosen, each cohort gets the default for its sequencing
    as_published: bool = False
    calibrate: bool = False
    gene_trios: Mapping[str, int] = field(default_factory=dict)

    # The test of each gene.
    pool_with: tuple[str, ...] = ()  # stored cohorts
    score: str = ""  # a stored score that grades missense changes

    # The further tests.
    focus: str = "lof"  # the class of the power and carrier analyses
    every_class: bool = True  # else the other tables cover the focus alone
    set_names: tuple[str, ...] = ()  # of stored gene sets
    user_sets: tuple[GeneSet, ...] = ()
    intersect: bool = False
    constraint: str = ""  # else the newest release, or ExAC's for an analysis as published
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
    alleles: str = ""  # an allele table or a segmentation; else the one that covers most mutations
    callable_regions: Source | None = None

    # How a front end works.
    sum_rates: SumRates = state_rates  # the long pass of the tests by state
    unreadable: Mapping[str, InputError] = field(default_factory=dict)  # by option; only its own test fails

    _base_results: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        made_from = (self.store, self.study, self.rates, self.as_published, self.calibrate, self.gene_trios)
        if self._base_results.get("made from") != made_from:
            object.__setattr__(self, "_base_results", {"made from": made_from})

    def _base(self, key: Hashable, make: Callable[[], T]) -> T:
        """A base result, made once for this analysis and the copies that share it."""
        if key not in self._base_results:
            self._base_results[key] = make()
        return self._base_results[key]

    def _latest(self, key: str, inputs: object, make: Callable[[], T]) -> T:
        """A result that depends on further options too. Only the last one made stays with the base results."""
        last = self._base_results.get(key)
        if last is None or last[0] != inputs:
            last = self._base_results[key] = (inputs, make())
        return last[1]

    def _check_readable(self, *options: str) -> None:
        for option in options:
            if option in self.unreadable:
                raise self.unreadable[option].copy()

    def _burden_of(self, cohort: Cohort) -> Burden:
        if cohort.bare:
            gene_models = catalogue_for(self.store, cohort)
            if not gene_models:
                raise bare_error(cohort)
            cohort = annotated(cohort, gene_models)
        return count_burden(
            cohort,
            self.rates or rates_for(self.store, cohort, as_published=self.as_published),
            gene_index(self.store),
            as_published=self.as_published,
            calibrate=self.calibrate,
            gene_trios=self.gene_trios,
        )

    # The base results.

    @property
    def bare(self) -> bool:
        """Whether the mutations have no consequences and can get none, so that only states can be tested."""
        cases = self.study.cases
        return self._base("bare", lambda: cases.bare and not catalogue_for(self.store, cases))

    @property
    def cases(self) -> Burden:
        """The cases' observed and expected mutations, and the ledger of every input row."""
        return self._base("cases", lambda: self._burden_of(self.study.cases))

    @property
    def controls(self) -> Burden | None:
        """The same for the study's own controls."""
        controls = self.study.controls
        if not controls:
            return None
        return self._base("controls", lambda: self._burden_of(controls))

    @property
    def burdens(self) -> dict[str, Burden]:
        """`cases` and any `controls`, by their status."""
        burdens = {CASE: self.cases}
        if self.controls:
            burdens[CONTROL] = self.controls
        return burdens

    @property
    def by_class(self) -> pd.DataFrame:
        """The cases' total of each class against its expectation."""
        return self._base("by_class", lambda: enrichment.by_class(self.cases))

    @property
    def by_gene(self) -> pd.DataFrame:
        """The test of each gene and class that was hit in the cases, the best first."""
        return self._base("by_gene", lambda: gene_tests.by_gene(self.cases))

    @cached_property
    def pooling(self) -> Pooling:
        """The cohorts over which genes are tested: the cases, and those of `pool_with`."""
        datasets = tuple(self.store.get(name, "cohort") for name in dict.fromkeys(self.pool_with))
        return self._latest(
            "pooling", datasets, lambda: pool(self.store, self.cases, datasets, are_unaffected=self._are_unaffected())
        )

    def _are_unaffected(self) -> bool:
        """Whether the cohort that is analysed as the cases is known to be of controls."""
        if self.study.mutation_file:
            return self.study.holds_no_case
        title = self.study.cases.title
        return any(is_unaffected(dataset) for dataset in self.store.datasets("cohort") if dataset.title == title)

    @property
    def discovery(self) -> Discovery:
        """The one test of each gene."""
        return self._latest(
            "discovery",
            (self.pooling, self.release, self.score),
            lambda: Discovery(self.store, self.pooling.burdens, self.release, self.score, whole_cohort=self.cases),
        )

    @property
    def recurrence_warning(self) -> str:
        """On the genes that need the user's trios, where one shared child with one mutation would go unseen; or ""."""
        if not self.pooling.repeated_genes:
            return ""
        genes = self.discovery.genes
        doubtful = genes["gene"][genes["needs_yours"] & genes["gene"].isin(self.pooling.repeated_genes)]
        if doubtful.empty:
            return ""
        return (
            "These genes need your trios, and one of your variants in each is in a pooled cohort too: "
            f"{', '.join(doubtful)}. That was taken for recurrence. Make sure that it is not the same child."
        )

    @property
    def genome_order(self) -> pd.DataFrame:
        """Where each modelled gene goes in a Manhattan plot."""
        return self._base("genome_order", lambda: gene_tests.genome_order(self.cases, gene_index(self.store)))

    @property
    def multi_hit(self) -> MultiHit:
        """The number of genes hit more than once in the cases, against chance."""
        return self._base("multi_hit", lambda: multi_hit(self.cases))

    @property
    def case_control(self) -> pd.DataFrame | None:
        """The cases' mutations per trio over their controls'."""
        controls = self.controls
        if not controls:
            return None
        return self._base("case_control", lambda: comparison.rate_ratios(self.cases, controls))

    @property
    def per_child(self) -> dict[str, PerChild]:
        """Mutations per child, by status, for each group whose mutations name their children."""
        return self._base("per_child", self._count_per_child)

    def _count_per_child(self) -> dict[str, PerChild]:
        counted = {}
        for status, burden in self.burdens.items():
            counts = per_child(burden, self.study.known_children(status))
            if counts:
                counted[status] = counts
        return counted

    @property
    def children(self) -> pd.DataFrame | None:
        """Each child's person, group, mutations and outlier. Only a file's are named, to the user who brought it."""
        if not self.study.mutation_file or not self.per_child:
            return None
        return self._base("children", self._list_children)

    def _list_children(self) -> pd.DataFrame:
        tables = [counts.children.assign(group=status) for status, counts in self.per_child.items()]
        return pd.concat(tables, ignore_index=True)[["person", "group", "mutations", "outlier"]]

    @property
    def calls(self) -> pd.DataFrame | None:
        """The mutations that were found in a VCF that names its children."""
        if not self.study.vcf_children:
            return None
        return self._base("calls", self._list_calls)

    def _list_calls(self) -> pd.DataFrame:
        tables = [burden.mutation_list().assign(group=status) for status, burden in self.burdens.items()]
        return pd.concat(tables).sort_values("line", kind="stable", ignore_index=True)

    # Gene sets, constraint and single genes.

    @cached_property
    def classes(self) -> list[str]:
        """The classes that the further tests cover: the focus first, and the synonymous control last."""
        known = self.cases.classes
        if self.focus not in known:
            raise InputError(f"“{self.focus}” is not a class of this analysis. Use one of: {some(known)}.")
        if not self.every_class:
            return [self.focus]
        synonymous, *others = known
        return [self.focus, *(name for name in (*others, synonymous) if name != self.focus)]

    @cached_property
    def chosen_sets(self) -> list[GeneSet]:
        """The gene sets to test. If none is asked for, every stored one but GO's."""
        self._check_readable("user_sets")
        chosen = [*stored_sets(self.store, self.set_names), *self.user_sets]
        if self.intersect:
            if len(chosen) < 2:
                raise InputError("An intersection needs two or more gene sets. Choose another.")
            return [*chosen, intersection(chosen)]
        return chosen or stored_sets(self.store, list_sets(self.store)["gene_set"].tolist())

    @cached_property
    def gene_sets(self) -> pd.DataFrame:
        """The test of each chosen set, in each class."""
        return set_tests.by_gene_set(self.cases, self.chosen_sets, self.classes)

    @cached_property
    def go(self) -> pd.DataFrame:
        """The test of each Gene Ontology term, in each class."""
        ontology = self.store.get(GO, "gene_sets")
        tables = [set_tests.by_go_term(self.cases, ontology, name) for name in self.classes]
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def release(self) -> Dataset:
        """The constraint release whose Z scores are used."""
        default = EXAC if self.as_published else default_release(self.store)
        return self.store.get(self.constraint or default, "constraint")

    @cached_property
    def constraint_scores(self) -> pd.DataFrame:
        """That release's table, with a row for each gene."""
        return queries.table(self.release, "constraint")

    @cached_property
    def z_shifts(self) -> dict[str, ZShift]:
        """The missense Z of the genes hit against its null, by class."""
        return {name: z_shift(self.cases, self.constraint_scores, name) for name in self.cases.classes}

    @cached_property
    def z_shift(self) -> pd.DataFrame:
        """`z_shifts`, as a row for each class."""
        return z_table(self.z_shifts)

    @cached_property
    def other_rate_table(self) -> RateTable:
        """The table under which the top genes are tested again. By default, the first at hand that is not in use."""
        candidates = (name for name in (PAPER_RATES, "exac", GENOME_RATES) if name != self.cases.rates.name)
        default = next(name for name in candidates if self.store.exists(name))
        return stored_rates(self.store, self.other_rates or default)

    @property
    def under_other_rates(self) -> pd.DataFrame:
        """The top genes under `other_rate_table`. That takes a second count, so it is kept with the base results."""
        rates = self.other_rate_table
        return self._base(rates, lambda: gene_tests.top_genes_again(self.by_gene, replace(self, rates=rates).by_gene))

    @cached_property
    def power(self) -> PowerCurves | None:
        """For the gene asked for, else for the best gene of the focus class. None if that class hit no gene."""
        self._check_readable("relative_risk")
        class_name = self.classes[0]
        genes_hit = self.by_gene["gene"][self.by_gene["class"] == class_name]
        gene = self.power_gene or next(iter(genes_hit), "")
        if not gene:
            return None
        return power_curves(
            self.cases, gene_index(self.store), symbol=gene, class_name=class_name, relative_risk=self.relative_risk
        )

    # Comparisons.

    @cached_property
    def cohorts(self) -> list[Burden]:
        """The cases, their controls, and the stored cohorts to compare them with."""
        names = dict.fromkeys(self.compare)
        if len(names) > MAX_COMPARED:
            raise InputError(f"Compare with at most {MAX_COMPARED} cohorts at once.")
        stored = [load_cohort(self.store.get(name, "cohort")) for name in names]
        controls = self.study.controls
        if controls and not self.study.mutation_file:  # a stored cohort brings its controls along
            stored = [cohort for cohort in stored if cohort.title != controls.title]
        others = [self._burden_of(cohort) for cohort in stored]
        burdens = [*self.burdens.values(), *others]
        titles = pd.Index([burden.cohort.title for burden in burdens])
        if titles.has_duplicates:
            raise InputError(f"“{titles[titles.duplicated()][0]}” is in the comparison twice. Leave one out.")
        return burdens

    @cached_property
    def overlaps(self) -> dict[tuple[str, str], Overlap]:
        """By the titles of each pair of `cohorts`. A study's own cases and controls are known to be apart."""
        return {
            (first.cohort.title, second.cohort.title): overlap(self.store, first, second)
            for first, second in combinations(self.cohorts, 2)
            if second is not self.controls
        }

    @cached_property
    def cohort_ratios(self) -> pd.DataFrame:
        """The cases' mutations per trio over those of each other cohort."""
        cases, *others = self.cohorts
        ratios = pd.concat([comparison.rate_ratios(cases, other) for other in others], ignore_index=True)
        return comparison.without_shared(ratios, self.overlaps)

    @cached_property
    def groups(self) -> list[Burden]:
        """The cases, divided by the column `split`."""
        self._check_readable("cut", "group_trios")
        groups = split_cases(self.study, self.split, cut=self.cut, group_trios=self.group_trios)
        return [self._burden_of(group) for group in groups]

    @cached_property
    def group_ratios(self) -> pd.DataFrame:
        """The ratio of mutations per trio, for every pair of `groups`."""
        ratios = [comparison.rate_ratios(first, second) for first, second in combinations(self.groups, 2)]
        return pd.concat(ratios, ignore_index=True)

    @cached_property
    def carriers(self) -> pd.DataFrame:
        """The test of `trait` in the children who have a mutation of the focus class, against the others."""
        self._check_readable("trait_cut")
        if self.study.children is None:
            raise InputError(
                f"Carriers are tested on a per-child table. Add one that lists every child{hint('children')}."
            )
        gene_set = None
        if self.trait_set:
            (gene_set,) = stored_sets(self.store, [self.trait_set])
        return carrier_test(
            self.cases,
            self.study.children,
            self.trait,
            cut=self.trait_cut,
            class_name=self.classes[0],
            gene_set=gene_set,
        )

    # Conservation states.

    @cached_property
    def states(self) -> StateTests:
        """The tests by conservation state, or an InputError that says why there can be none."""
        self._check_readable("callable_regions")
        cases = self.study.cases if self.bare else self.cases.cohort
        if not holds_variants(cases.entries):
            raise InputError("It needs each mutation's chromosome, position, and reference and alternate allele.")
        if not cases.assembly:
            raise InputError(f"Give the assembly of the mutations' positions{hint('assembly')}.")

        def test() -> StateTests:
            if not self.callable_regions:
                check_whole_genomes(cases)
            basis = choose_basis(self.store, self.alleles, cases.assembly or "", cases.entries, self.callable_regions)
            return state_tests(cases, self.study.controls, basis, partial(self.sum_rates, self.store))

        regions = self.callable_regions.checksum() if self.callable_regions else None
        return self._latest("states", (self.alleles, regions, self.store.scan()), test)

    @cached_property
    def states_error(self) -> InputError | None:
        """Why there are no `states`, if there are none."""
        try:
            _ = self.states
        except InputError as error:
            return error.copy()
        return None

    @property
    def states_if_possible(self) -> StateTests | None:
        """`states`, or None if there can be none. That stays an error if they were asked for, or are all there is."""
        error = self.states_error
        if not error:
            return self.states
        if isinstance(error, NotSummedError):
            raise error.copy()
        if self.bare:
            cause = bare_error(self.study.cases)
            message = f"{cause.message} As to states: {error.message}"
            raise InputError(message, fetch=error.fetch or cause.fetch) from error
        if self.alleles or self.callable_regions or "callable_regions" in self.unreadable:
            raise error.copy()
        return None
