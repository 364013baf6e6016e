"""The plot of a gene's mutations along its protein."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from conatlas.api.denovo.sections.captions import SIMULATED
from conatlas.components.blocks import About, Chart, cited
from conatlas.components.figures.lollipop import OTHER, Protein, Side, lollipop
from conatlas.data.dataset import Dataset
from conatlas.data.store import Store
from conatlas.pipeline.constraint.regional import REGIONS, gene_regions
from conatlas.pipeline.denovo.summaries import Summary
from conatlas.pipeline.genome.effects import CLASS_OF_EFFECT
from conatlas.pipeline.genome.genes.proteins import CLINVAR, DOMAINS, clinvar_variants, gene_domains
from conatlas.pipeline.genome.structure import Structure

HEAD_COLUMNS = ["residue", "class", "group", "children", "label", "details"]
DRAWN_COLUMNS = ["residue", "effect", "protein_change", "group", "source", "cohort", "child"]
MOST_COHORTS_NAMED = 8
REVIEWED = "only those with agreeing submitters or expert review"


@dataclass(frozen=True, eq=False)
class Features:
    """What the store knows along one human protein."""

    store: Store
    structure: Structure

    @cached_property
    def domains(self) -> pd.DataFrame:
        """First, last and name."""
        return gene_domains(self.store, self.structure.gene)

    @cached_property
    def regions(self) -> pd.DataFrame:
        """First, last, observed, expected and oe, of regional missense constraint."""
        return gene_regions(self.store, self.structure.gene)

    @cached_property
    def clinvar(self) -> pd.DataFrame:
        """ClinVar's pathogenic and likely pathogenic variants."""
        return clinvar_variants(self.store, self.structure.gene)

    @cached_property
    def sources(self) -> dict[str, Dataset]:
        """The data set behind each track that has something to show."""
        tracks = {
            "domains": (self.domains, DOMAINS, "domains"),
            "regions": (self.regions, REGIONS, "regional_constraint"),
            "clinvar": (self.clinvar, CLINVAR, "clinvar"),
        }
        return {track: self.store.get(name, kind) for track, (rows, name, kind) in tracks.items() if len(rows)}

    def to_draw(self) -> Protein:
        """The tracks, as the figure takes them."""
        structure = self.structure
        edges = (np.r_[0, np.cumsum(structure.coding_lengths)] - structure.phase) / 3
        numbers = structure.exon_numbers(structure.cds[:: structure.sign, 0])
        exons = pd.DataFrame({"exon": numbers, "start": edges[:-1], "end": edges[1:]})
        placed = self.clinvar.dropna(subset="residue")
        classes = placed["effect"].map(CLASS_OF_EFFECT).fillna(OTHER).replace("syn", OTHER).rename("class")
        variants = placed.groupby([placed["residue"].astype(int), classes]).size()
        return Protein(structure.residues, exons, self.domains, self.regions, variants.reset_index(name="variants"))


def heads(mutations: pd.DataFrame) -> pd.DataFrame:
    """A lollipop for each residue, class and group, from the rows of `gene_mutations` that have a residue.

    Its `children` are those of the one cohort that has most there. Cohorts can share children under other IDs and
    other spellings of the alleles, so a sum could make one child's mutation look recurrent.
    """
    placed = mutations.loc[mutations["residue"].notna(), DRAWN_COLUMNS]
    spots: dict[tuple[int, str, str], list[dict[str, Any]]] = {}
    for values in placed.to_numpy():
        mutation = dict(zip(DRAWN_COLUMNS, values, strict=True))
        class_name = CLASS_OF_EFFECT.get(mutation["effect"], OTHER)
        spots.setdefault((mutation["residue"], class_name, mutation["group"]), []).append(mutation)
    return pd.DataFrame([(*spot, *_head(spot[0], rows)) for spot, rows in spots.items()], columns=HEAD_COLUMNS)


def _head(residue: int, mutations: list[dict[str, Any]]) -> tuple[int, str, list[str]]:
    """Its children, its label, and the lines of its hover text."""
    children: dict[tuple[int, str], set[int]] = {}
    for mutation in mutations:
        children.setdefault((mutation["source"], mutation["cohort"]), set()).add(mutation["child"])
    changes = sorted({mutation["protein_change"].removeprefix("p.") for mutation in mutations})
    effects = sorted({mutation["effect"] for mutation in mutations})
    heading = f"{', '.join(filter(None, changes)) or f'Residue {residue:,}'}: {', '.join(effects)}"
    details = [heading, *(f"{cohort}: {len(ids):,}" for (_, cohort), ids in children.items())]
    return max(map(len, children.values())), _label(residue, changes), details


def _label(residue: int, changes: list[str]) -> str:
    """Arg853Gln if that is the only change, Arg853 for several, and else the number."""
    if len(changes) == 1 and changes[0]:
        return changes[0]
    beginnings = {change[: 3 + len(str(residue))] for change in changes if change}
    if len(beginnings) == 1 and min(beginnings)[3:] == str(residue):
        return min(beginnings)
    return str(residue)


def protein_chart(
    features: Features, mutations: pd.DataFrame, cohorts: list[Summary], *, marked: tuple[int, str] | None = None
) -> Chart:
    """The user's `mutations` above the protein, and the published ones below. They are all real, or all simulated."""
    structure = features.structure
    is_simulated = bool(mutations["simulated"].any())
    unpublished = mutations[~mutations["published"]]
    published = mutations[mutations["published"]]
    above = Side("Simulated" if is_simulated else "Your cohorts", 1, heads(unpublished))
    below = Side("Simulated" if is_simulated else "Published", -1, heads(published))

    mane = " (MANE Select)" if structure.is_mane else ""
    source = f"{structure.transcript}{mane}, {structure.residues:,} residues"
    sentences = [_who("Above", unpublished), _who("Below", published), _how_many(mutations, cohorts)]
    # Simulated mutations must not be seen to fall on real patients' variants.
    protein = features.to_draw()
    sources = dict(features.sources)
    if is_simulated:
        protein = protein._replace(clinvar=protein.clinvar.iloc[:0])
        sources.pop("clinvar", None)
    sentences += _tracks_in_words(features.domains, sources)

    shown = set(mutations["cohort"])
    datasets = [cohort.dataset for cohort in cohorts if cohort.dataset and cohort.title in shown]
    return lollipop(
        protein,
        above,
        below,
        marked=marked,
        title=f"De novo mutations along {structure.gene}" if len(mutations) else f"The protein of {structure.gene}",
        method=" ".join(filter(None, sentences)),
        about=About(source, SIMULATED if is_simulated else "", cited(*datasets, *sources.values())),
    )


def _tracks_in_words(domains: pd.DataFrame, sources: dict[str, Dataset]) -> list[str]:
    databases = " and ".join(domains["source"].unique())
    sentences = [f"Domains: {databases}." if databases else "No domain is confirmed for this isoform."]
    if "regions" in sources:
        sentences.append(f"{sources['regions'].title}: darker where obs/exp is lower.")
    if "clinvar" in sources:
        sentences.append(f"{sources['clinvar'].title}: {REVIEWED}.")
    return sentences


def _who(side: str, mutations: pd.DataFrame) -> str:
    counts = mutations["cohort"][mutations["residue"].notna()].value_counts()
    if counts.empty:
        return ""
    named = [f"{count:,} in {cohort}" for cohort, count in counts.head(MOST_COHORTS_NAMED).items()]
    if len(counts) > MOST_COHORTS_NAMED:
        named.append(f"{len(counts) - MOST_COHORTS_NAMED} more cohorts")
    return f"{side}: {'; '.join(named)}."


def _how_many(mutations: pd.DataFrame, cohorts: list[Summary]) -> str:
    if not cohorts:
        return "No real cohort is stored, or open on the De novo page."
    if mutations.empty:
        return "No cohort has a coding de novo mutation in this gene."
    unplaced = int(mutations["residue"].isna().sum())
    if unplaced:
        places = f"No place on this transcript: {unplaced:,} of {len(mutations):,} mutations."
    else:
        places = "Every mutation has a place."
    height = "Height: children with that class at the residue"
    if mutations.drop_duplicates(["source"]).duplicated(["published", "group"]).any():
        return f"{places} {height}, in the one cohort with most, since cohorts can overlap."
    return f"{places} {height}."
