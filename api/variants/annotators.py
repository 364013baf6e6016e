"""What the store can add to variants."""

from collections import Counter
from dataclasses import KW_ONLY, dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd

from conatlas.api.variants.score_annotator import ScoreAnnotator
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.messages import fetch_hint
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.lookup import (
    STATUSES,
    choose_table,
    reference_matches,
    variant_states,
    variants_assembly,
)
from conatlas.pipeline.conshmm.alleles.tables import MAKE_ONE, coverage_text, method_text, model_for
from conatlas.pipeline.core.assemblies import on_assembly
from conatlas.pipeline.genome.effects import TERMS
from conatlas.pipeline.genome.exome import build_of
from conatlas.pipeline.genome.genes.models import gene_models
from conatlas.pipeline.genome.transcripts import Catalogue, how_to_add, stored_catalogue
from conatlas.pipeline.genome.variants.annotate import ColumnSource
from conatlas.pipeline.genome.variants.consequences import consequences
from conatlas.pipeline.genome.variants.places import locate
from conatlas.pipeline.genome.variants.reading import VariantFile
from conatlas.pipeline.genome.variants.sites import check_reference_bases


class Annotator(ColumnSource, Protocol):
    """Adds columns to one block of sites after another, and keeps count of what it found."""

    def summary(self) -> list[str]:
        """Lines for the user, about all the sites so far."""


def _none_checked() -> np.ndarray:
    """How many reference bases match, and how many do not."""
    return np.zeros(2, np.int64)


@dataclass(eq=False)
class StateAnnotator:
    """The conservation states of the reference and the alternate base, from an allele table."""

    dataset: Dataset
    states: pd.DataFrame  # of its model
    file: str
    _: KW_ONLY
    strict: bool = True  # stop if many reference bases are wrong
    counts: Counter[str] = field(default_factory=Counter)
    matches: np.ndarray = field(default_factory=_none_checked)

    @property
    def fields(self) -> dict[str, tuple[str, str]]:
        """The first one's description names the table and its method."""
        table = f"{self.dataset.name}, {self.dataset.manifest.assembly}, {method_text(self.dataset)}"
        return {
            "ref_state": ("Integer", f"Conservation state of the reference letter ({table})"),
            "alt_state": ("Integer", "The same for the alternate letter"),
            "ref_group": ("String", "Inferred group of the reference letter's state"),
            "alt_group": ("String", "The same for the alternate letter"),
            "state_status": ("String", f"One of {', '.join(STATUSES)}"),
            "ref_state_name": ("String", "Plain name of the reference letter's state"),
            "alt_state_name": ("String", "The same for the alternate letter"),
            "ref_group_name": ("String", "Plain name of the group of the reference letter's state"),
            "alt_group_name": ("String", "The same for the alternate letter"),
        }

    def __call__(self, sites: pd.DataFrame) -> pd.DataFrame:
        """A site without states has the reason as its state_status."""
        found = variant_states(self.dataset, sites)
        self.counts.update(found["status"].value_counts().to_dict())
        self.matches += reference_matches(found)
        if self.strict:
            check_reference_bases(self.matches, self.dataset, self.file)
        columns = found.assign(state_status=found["status"].astype("str"))
        for side in ("ref", "alt"):
            rows = self.states.index.get_indexer(found[f"{side}_state"].fillna(0))
            for column, of_model in (("group", "group"), ("state_name", "name"), ("group_name", "group_name")):
                columns[f"{side}_{column}"] = self.states[of_model].array.take(rows, allow_fill=True)
        return columns[list(self.fields)]

    def summary(self) -> list[str]:
        """A count for each status. If the table covers few of the sites, also what it does cover."""
        lines = [f"States from {self.dataset.name} ({self.dataset.manifest.assembly}):"]
        for status, meaning in STATUSES.items():
            if self.counts[status]:
                lines.append(f"{self.counts[status]:>11,} {status}: {meaning}")
        if self.counts["uncovered"] > self.counts["ok"]:
            lines.append(coverage_text(self.dataset))
        return lines


@dataclass(eq=False)
class ConsequenceAnnotator:
    """The effect on each gene's chosen transcript: from the genome where there is one, and else from coordinates."""

    catalogue: Catalogue | None
    without_sequence: list[Dataset]  # the gene models for that, of which a site takes the first that has its chromosome
    file: str
    _: KW_ONLY
    strict: bool = True
    counts: Counter[str] = field(default_factory=Counter)
    matches: np.ndarray = field(default_factory=_none_checked)
    located: Counter[Dataset] = field(default_factory=Counter)  # sites without sequence, by their gene models

    @property
    def models(self) -> Dataset:
        """The gene models that are tried first."""
        return self.catalogue.models if self.catalogue else self.without_sequence[0]

    @property
    def has_genome(self) -> bool:
        """Whether there is more sequence than a bundled excerpt. A whole genome has gaps too."""
        return self.catalogue is not None and self.catalogue.genome.dataset.manifest.origin != "bundled"

    @property
    def fields(self) -> dict[str, tuple[str, str]]:
        """The first one's description names the gene models."""
        return {
            "consequence": ("String", f"Effect on the gene's chosen transcript ({self.models.name})"),
            "gene": ("String", "That gene"),
            "transcript": ("String", "That transcript"),
            "exon": ("Integer", "Its exon, counted from the 5' end. For a splice site, the exon beside it"),
            "protein_position": ("Integer", "Its codon. For a splice site, the codon beside it"),
            "protein_change": ("String", "The change to its protein, in HGVS notation"),
        }

    def __call__(self, sites: pd.DataFrame) -> pd.DataFrame:
        """Where genes overlap, the one that is harmed most."""
        found = self._from_genome(sites) if self.catalogue else None
        for models in self.without_sequence:
            rows = np.arange(len(sites)) if found is None else np.flatnonzero(found["consequence"] == "uncovered")
            if not len(rows):
                break
            located = locate(models, sites.iloc[rows]).drop_duplicates("site").set_axis(rows).assign(protein_change="")
            self.located[models] += int(located["consequence"].isin(TERMS).sum())
            found = pd.concat([located] if found is None else [found.drop(rows), located]).sort_index()
        assert found is not None
        self.counts.update(found["consequence"].value_counts().to_dict())
        return found[list(self.fields)].set_axis(sites.index)

    def _from_genome(self, sites: pd.DataFrame) -> pd.DataFrame:
        assert self.catalogue
        found, matches = consequences(self.catalogue, sites)
        self.matches += matches
        if self.strict:
            check_reference_bases(self.matches, self.catalogue.genome.dataset, self.file)
        return found.drop_duplicates("site", ignore_index=True)

    def summary(self) -> list[str]:
        """A count for each consequence, the commonest first; and how many sites had no sequence."""
        sources = [models.name for models, count in self.located.items() if count]
        if self.catalogue and (self.matches.any() or not sources):
            sources.insert(0, f"{self.catalogue.models.name} on {self.catalogue.genome.dataset.name}")
        lines = [f"Consequences from {', and '.join(sources) or self.models.name}:"]
        lines += [f"{count:>11,} {term}" for term, count in self.counts.most_common()]
        if self.located.total():
            lines.append(
                f"The store has no sequence at {self.located.total():,} of these, so they were placed by position "
                "alone, and their reference bases are unchecked."
            )
            if not self.has_genome or self.counts["coding_sequence_variant"]:
                download = fetch_hint(build_of(self.models.manifest.assembly))
                lines.append(f"The whole genome{download} tells missense from synonymous, and gives protein changes.")
        return lines


def annotators_for(
    store: Store, variants: VariantFile, assembly: str, alleles: str, *, strict: bool
) -> list[Annotator]:
    """All that the store has of the variants' assembly. `alleles` names the allele table, or is empty."""
    assembly = variants_assembly(store, alleles, assembly, variants)
    annotators: list[Annotator] = []
    catalogue = stored_catalogue(store, assembly)
    without_sequence = gene_models(store, assembly) if build_of(assembly) else []
    if catalogue or without_sequence:
        annotators.append(ConsequenceAnnotator(catalogue, without_sequence, variants.name, strict=strict))
    if alleles or on_assembly(store.datasets("alleles"), assembly):
        table = choose_table(store, alleles, assembly, variants.first.sites)
        annotators.append(StateAnnotator(table, model_for(store, table).states, variants.name, strict=strict))
    for score in on_assembly(store.datasets("scores"), assembly):
        annotators.append(ScoreAnnotator(score, variants.name, strict=strict))
    if not annotators:
        raise InputError(
            f"The store has nothing of {assembly} to annotate with. For consequences, run {how_to_add(assembly)}. "
            f"States need an allele table. {MAKE_ONE}"
        )
    return annotators
