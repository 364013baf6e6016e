"""What a cohort's tests by state rest on: whose states, which genome, which chain and which regions."""

import io
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.tables import check_assembly, covered_bases, in_regions, model_for, with_states
from conatlas.pipeline.conshmm.states.stored_models import ModelView
from conatlas.pipeline.core.assemblies import on_assembly
from conatlas.pipeline.core.intervals import Intervals
from conatlas.pipeline.denovo.discovery.sites import stored_genome
from conatlas.pipeline.genome.annotation_sets import regions_for
from conatlas.pipeline.genome.lifting import are_two_builds, chain_name, lift_regions, lift_substitutions, stored_chain
from conatlas.pipeline.io.source import Source


@dataclass(frozen=True, eq=False)
class Basis:
    """An allele table or a segmentation, with what it takes to lay mutations over it."""

    dataset: Dataset
    model: ModelView
    genome: Dataset | None = None  # for a segmentation, which has no bases of its own
    chain: Dataset | None = None  # from the mutations' build, if that is the other
    bed: Source | None = None  # the callable regions, on the mutations' build

    @property
    def has_alleles(self) -> bool:
        """Whether the alternate allele has a state too."""
        return self.dataset.manifest.kind == "alleles"

    @property
    def has_rates(self) -> bool:
        """Whether the bases are known, without which there is no test against mutability."""
        return self.has_alleles or self.genome is not None

    @cached_property
    def regions(self) -> Intervals | None:
        """Where a mutation could be found, on the states' build. None is everywhere.

        No lifted mutation can fall where the chain does not lead, so none may be expected there.
        """
        callable_regions = None
        if self.bed:
            callable_regions = regions_for(self.chain or self.dataset, self.bed.name, io.BytesIO(self.bed.unpacked()))
        return lift_regions(self.chain, callable_regions) if self.chain else callable_regions


def choose_basis(store: Store, name: str, assembly: str, sites: pd.DataFrame, bed: Source | None) -> Basis:
    """By the named allele table or segmentation. Without a name, by the one that covers most of the sites."""
    dataset = _named(store, name) if name else _best_covering(store, assembly, sites)
    states_assembly = dataset.manifest.assembly or ""
    chain = None
    if are_two_builds(assembly, states_assembly):
        chain = stored_chain(store, assembly, states_assembly)
    else:
        check_assembly(dataset, assembly)
    return Basis(dataset, model_for(store, dataset), _genome_for(store, dataset), chain, bed)


def _named(store: Store, name: str) -> Dataset:
    is_segmentation = any(dataset.name == name for dataset in store.datasets("segmentation"))
    return store.get(name, "segmentation" if is_segmentation else "alleles")


def _best_covering(store: Store, assembly: str, sites: pd.DataFrame) -> Dataset:
    """Of equals, one that needs no lifting, then an allele table, then the largest."""
    datasets = with_states(store)
    sites_on = dict.fromkeys(on_assembly(datasets, assembly), sites)
    of_other_build = [dataset for dataset in datasets if are_two_builds(assembly, dataset.manifest.assembly)]
    if of_other_build:
        # Without the chain, unlifted positions still tell a genome from an excerpt, and so whether to ask for it.
        name = chain_name(assembly, of_other_build[0].manifest.assembly or "")
        lifted = lift_substitutions(store.get(name, "chain"), sites) if store.exists(name) else sites
        sites_on |= dict.fromkeys(of_other_build, lifted)
    if not sites_on:
        available = some(dict.fromkeys(dataset.manifest.assembly for dataset in datasets))
        raise InputError(f"The store has no segmentation or allele table of {assembly}, only of {available}.")

    def merit(dataset: Dataset) -> tuple[int, bool, bool, int]:
        covered = in_regions(dataset, sites_on[dataset]).sum()
        return covered, dataset not in of_other_build, dataset.manifest.kind == "alleles", covered_bases(dataset)

    return max(sites_on, key=merit)


def _genome_for(store: Store, dataset: Dataset) -> Dataset | None:
    """The bundled excerpt of a genome serves only the segmentation that was bundled with it."""
    if dataset.manifest.kind != "segmentation":
        return None
    assembly = dataset.manifest.assembly or ""
    if dataset.manifest.origin == "bundled":
        for genome in on_assembly(store.datasets("genome"), assembly):
            if genome.manifest.origin == "bundled":
                return genome
    return stored_genome(store, assembly)
