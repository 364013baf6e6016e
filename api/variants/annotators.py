"""What the store can add to variants."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.lookup import (
    STATUSES,
    choose_table,
    letter_counts,
    variant_states,
    variants_assembly,
)
from conatlas.pipeline.conshmm.alleles.tables import MAKE_ONE, coverage_text, method, model_for
from conatlas.pipeline.core.assemblies import on_assembly
from conatlas.pipeline.genome.transcripts import Catalogue, how_to_add, stored_catalogue
from conatlas.pipeline.genome.variants.consequences import consequences
from conatlas.pipeline.genome.variants.reading import VariantFile
from conatlas.pipeline.genome.variants.sites import check_letters
from conatlas.pipeline.scores.lookup import by_allele, letter_checks, variant_scores


class Annotator(Protocol):
    @property
    def fields(self) -> dict[str, tuple[str, str]]:
        """Each column's VCF type and description."""

    def __call__(self, sites: pd.DataFrame) -> pd.DataFrame: ...

    def summary(self) -> list[str]: ...


@dataclass(eq=False)
class StateAnnotator:
    dataset: Dataset
    groups: pd.Series  # by state
    file: str
    strict: bool = True  # stop if many reference letters are wrong
    counts: Counter[str] = field(default_factory=Counter)
    letters: np.ndarray = field(default_factory=lambda: np.zeros(2, np.int64))

    @property
    def fields(self) -> dict[str, tuple[str, str]]:
        table = f"{self.dataset.name}, {self.dataset.manifest.assembly}, {method(self.dataset)}"
        return {
            "ref_state": ("Integer", f"Conservation state of the reference letter ({table})"),
            "alt_state": ("Integer", "The same for the alternate letter"),
            "ref_group": ("String", "Inferred group of the reference letter's state"),
            "alt_group": ("String", "The same for the alternate letter"),
            "state_status": ("String", f"One of {', '.join(STATUSES)}"),
        }

    def __call__(self, sites: pd.DataFrame) -> pd.DataFrame:
        found = variant_states(self.dataset, sites)
        self.counts.update(found["status"].value_counts().to_dict())
        self.letters += letter_counts(found)
        if self.strict:
            check_letters(self.letters, self.dataset, self.file)
        groups = {f"{side}_group": found[f"{side}_state"].map(self.groups).astype("str") for side in ("ref", "alt")}
        return found.assign(**groups, state_status=found["status"].astype("str"))[list(self.fields)]

    def summary(self) -> list[str]:
        lines = [f"States from {self.dataset.name} ({self.dataset.manifest.assembly}):"]
        lines += [f"{self.counts[s]:>11,} {s}: {meaning}" for s, meaning in STATUSES.items() if self.counts[s]]
        return lines + [coverage_text(self.dataset)] * (self.counts["uncovered"] > self.counts["ok"])


@dataclass(eq=False)
class ConsequenceAnnotator:
    """Where genes overlap, the one that is harmed most."""

    catalogue: Catalogue
    file: str
    strict: bool = True
    counts: Counter[str] = field(default_factory=Counter)
    letters: np.ndarray = field(default_factory=lambda: np.zeros(2, np.int64))

    @property
    def fields(self) -> dict[str, tuple[str, str]]:
        return {
            "consequence": ("String", f"Effect on the gene's chosen transcript ({self.catalogue.models.name})"),
            "gene": ("String", "That gene"),
            "transcript": ("String", "That transcript"),
        }

    def __call__(self, sites: pd.DataFrame) -> pd.DataFrame:
        found, letters = consequences(self.catalogue, sites)
        self.letters += letters
        if self.strict:
            check_letters(self.letters, self.catalogue.genome.dataset, self.file)
        found = found.drop_duplicates("site").set_axis(sites.index)
        self.counts.update(found["consequence"].value_counts().to_dict())
        return found[list(self.fields)]

    def summary(self) -> list[str]:
        sources = f"Consequences from {self.catalogue.models.name} on {self.catalogue.genome.dataset.name}:"
        return [sources, *(f"{count:>11,} {term}" for term, count in self.counts.most_common())]


@dataclass(eq=False)
class ScoreAnnotator:
    dataset: Dataset
    file: str
    strict: bool = True
    scored: int = 0
    letters: np.ndarray = field(default_factory=lambda: np.zeros(2, np.int64))

    @property
    def fields(self) -> dict[str, tuple[str, str]]:
        name, title = re.sub(r"\W", "_", self.dataset.name), self.dataset.title
        if by_allele(self.dataset):
            return {f"phred_{name}": ("Float", title), f"raw_{name}": ("Float", f"Raw score of {title}")}
        return {f"score_{name}": ("Float", title)}

    def __call__(self, sites: pd.DataFrame) -> pd.DataFrame:
        found = variant_scores(self.dataset, sites)
        self.scored, self.letters = self.scored + found["score"].count(), self.letters + letter_checks(found)
        if self.strict:
            check_letters(self.letters, self.dataset, self.file)
        return found.iloc[:, : len(self.fields)].set_axis(list(self.fields), axis=1)

    def summary(self) -> list[str]:
        return [f"Scored by {self.dataset.name}: {self.scored:,}."]


def annotators_for(
    store: Store, variants: VariantFile, assembly: str, alleles: str, *, strict: bool
) -> list[Annotator]:
    assembly = variants_assembly(store, alleles, assembly, variants)
    found: list[Annotator] = []
    if catalogue := stored_catalogue(store, assembly):
        found.append(ConsequenceAnnotator(catalogue, variants.name, strict))
    if alleles or on_assembly(store.datasets("alleles"), assembly):
        table = choose_table(store, alleles, assembly, variants.first.sites)
        found.append(StateAnnotator(table, model_for(store, table).states["group"], variants.name, strict))
    found += [ScoreAnnotator(own, variants.name, strict) for own in on_assembly(store.datasets("scores"), assembly)]
    if not found:
        raise InputError(
            f"The store has nothing of {assembly} to annotate with. For consequences, run {how_to_add(assembly)}. "
            f"States need an allele table. {MAKE_ONE}"
        )
    return found
