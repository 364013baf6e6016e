"""From a name to the gene that a page is about."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import pandas as pd

from conatlas.components.blocks import Note
from conatlas.components.links import gene_link
from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import some
from conatlas.data.store import Store
from conatlas.pipeline.constraint.releases import NEWEST_FIRST
from conatlas.pipeline.core.assemblies import assembly_key, is_human
from conatlas.pipeline.genome.exome import protein
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.structure import Structure

FORMER = ("recent", "previous")
EXACT = ("id", "current", *FORMER)  # an alias is not: SCN is one of SRI
MOST_CHOICES = 8


@dataclass(frozen=True, eq=False)
class Subject:
    """A gene in a store. Its `name` is its current HGNC symbol, or else a release's key for it."""

    store: Store
    name: str
    chosen_release: Dataset | None = None

    @cached_property
    def other_assembly(self) -> str:
        """The assembly of a gene of another organism. It is empty for a human gene."""
        assembly = self.chosen_release.manifest.assembly or "" if self.chosen_release else ""
        return "" if is_human(assembly) else assembly

    def is_of_organism(self, assembly: str | None) -> bool:
        """Whether data on this assembly can be about the gene."""
        if self.other_assembly:
            return assembly_key(assembly or "") == assembly_key(self.other_assembly)
        return is_human(assembly or "")

    def datasets(self, kind: str) -> list[Dataset]:
        """The stored data sets of one kind that are of the gene's organism."""
        return [dataset for dataset in self._of_organism if dataset.manifest.kind == kind]

    @cached_property
    def _of_organism(self) -> list[Dataset]:
        datasets, _ = self.store.scan()
        return [dataset for dataset in datasets if self.is_of_organism(dataset.manifest.assembly)]

    @cached_property
    def hgnc(self) -> pd.Series | None:
        """Its row of the `genes` table, if it is a human gene that HGNC knows."""
        genes = gene_index(self.store).genes
        if self.other_assembly or self.name not in genes.index:
            return None
        return genes.loc[self.name]

    @cached_property
    def protein(self) -> Structure | None:
        """The bundled transcript by which its residues are numbered."""
        return None if self.hgnc is None else protein(self.store, self.name)

    @property
    def is_non_coding(self) -> bool:
        """Whether HGNC lists it as anything but a protein-coding gene, and no transcript says otherwise."""
        return self.hgnc is not None and not self.hgnc["coding"] and self.protein is None

    @cached_property
    def releases(self) -> list[Dataset]:
        """The constraint releases of its organism: the published ones, newest first, and then the user's."""
        rank = {name: number for number, name in enumerate(NEWEST_FIRST)}
        return sorted(self.datasets("constraint"), key=lambda release: rank.get(release.name, len(rank)))

    @cached_property
    def release(self) -> Dataset | None:
        """The release to draw: the chosen one, else the first that has the gene."""
        if self.chosen_release:
            return self.chosen_release
        return next((release for release in self.releases if release_row(release, self.name)), None)


def release_rows(release: Dataset, key: str) -> pd.DataFrame:
    """The release's row with this key, or no row."""
    rows = queries.table(release, "constraint")
    return rows[rows["gene"] == key].reset_index(drop=True)


@lru_cache(maxsize=64)
def release_row(release: Dataset, key: str) -> Mapping[str, Any]:
    """The same by its columns. It is empty if there is none."""
    return next(iter(release_rows(release, key).to_dict("records")), {})


def find_subject(store: Store, name: str, release: str = "") -> Subject | None:
    """The gene with exactly this symbol, former symbol, ID or key in a release. None for an alias or any other name.

    Without a `release`, a human gene comes before another organism's.
    """
    chosen = store.get(release, "constraint") if release else None
    if chosen and not is_human(chosen.manifest.assembly or ""):
        return Subject(store, name, chosen) if release_row(chosen, name) else None
    index = gene_index(store)
    if name in index.genes.index:
        return Subject(store, name, chosen)
    identity = index.resolve_one(name)
    if identity.match in EXACT:
        return Subject(store, identity.gene, chosen)
    for candidate in [chosen] if chosen else store.datasets("constraint"):
        # Without a release, a name that fits several human genes is a question, and not one release's row.
        is_question = not chosen and identity.match != "unknown" and is_human(candidate.manifest.assembly or "")
        if not is_question and release_row(candidate, name):
            return Subject(store, name, candidate)
    return None


def choices(store: Store, name: str) -> Note:
    """For a name that is not exact: links to the genes that it may mean, and to those that begin with it."""
    index = gene_index(store)
    identity = index.resolve_one(name)
    meant = [gene for gene in (identity.gene, *identity.candidates.split(" or ")) if gene]
    symbols = index.genes.index
    beginning_with_it = symbols[symbols.str.upper().str.startswith(name.upper())] if name else []
    coding_first = sorted(beginning_with_it, key=lambda gene: (not index.genes.at[gene, "coding"], len(gene)))
    offered = list(dict.fromkeys([*meant, *coding_first[:MOST_CHOICES]]))

    message = f"No gene has the symbol “{some([name])}”." if name else "No gene was named."
    if identity.match == "alias":
        message += f" It is an alias of {identity.gene}."
    message += " Choose one:" if offered else " Type a symbol or an ID in the search box."
    return Note(message, "warning", links=[(gene, gene_link(gene)) for gene in offered])


def how_it_was_named(subject: Subject, name: str) -> str:
    """A sentence if `name` is a former symbol or an alias of the gene, and else nothing."""
    if subject.hgnc is None or name.upper() == subject.name.upper():
        return ""
    names = gene_index(subject.store).names
    matches = set(names["match"][(names["gene"] == subject.name) & (names["name"] == name.upper())])
    if matches.intersection(FORMER):
        return f"{name} is a former symbol of {subject.name}."
    if "alias" in matches:
        return f"{name} is an alias of {subject.name}."
    return ""
