"""One table of a gene's de novo mutations in all cohorts."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from conatlas.api.gene.denovo import group
from conatlas.api.gene.naming import Subject
from conatlas.api.gene.sequence import Sequenced, named_changes, on_assembly_with_position
from conatlas.components import text
from conatlas.components.blocks import Block, Column, Listing, Note
from conatlas.components.links import link
from conatlas.data.dataset import Dataset
from conatlas.pipeline.conshmm.alleles.lookup import variant_states
from conatlas.pipeline.conshmm.alleles.search import around
from conatlas.pipeline.conshmm.alleles.tables import in_regions, locus
from conatlas.pipeline.conshmm.states.lookup import states_at
from conatlas.pipeline.conshmm.states.stored_models import model_of, model_view
from conatlas.pipeline.denovo import coding_mutations
from conatlas.pipeline.denovo.summaries import Summary
from conatlas.pipeline.genome.exome import build_of, residues
from conatlas.pipeline.scores.linked import LinkError
from conatlas.pipeline.scores.lookup import variant_scores

COLUMNS = [*coding_mutations.COLUMNS, "cohort", "assembly", "group", "published", "simulated", "source", "child"]
TYPES = {"start": "Int64", "published": bool, "simulated": bool}
TYPES |= dict.fromkeys(("person", "effect", "chrom", "ref", "alt", "cohort", "assembly"), "str")
SITE = ["chrom", "start", "ref", "alt"]
MOST_UNPAGED = 12
NAME_PIXELS = 340


def gene_mutations(subject: Subject, cohorts: Sequence[Summary], sequenced: list[Sequenced]) -> pd.DataFrame:
    """A row for each coding mutation in each cohort, in the order of the protein. Those without a place come last.

    `source` numbers the cohorts, and `child` the children of one. Only an upload's children are named, under `person`.
    """
    rows = []
    for source, cohort in enumerate(cohorts):
        about = {"cohort": cohort.title, "assembly": cohort.assembly, "group": group(cohort), "source": source}
        about |= {"published": cohort.is_published, "simulated": cohort.is_simulated}
        children: dict[object, int] = {}
        for number, mutation in enumerate(cohort.mutations_in(subject.name)):
            child = children.setdefault(mutation["person"] or number, len(children))
            person = "" if cohort.dataset else mutation["person"]
            rows.append(mutation | about | {"child": child, "person": person})
    table = pd.DataFrame(rows, columns=COLUMNS).astype(TYPES)

    sites = table[[*SITE, "assembly"]]
    table[["residue", "exon"]] = residues(subject.store, subject.name if subject.protein else "", sites)
    table["protein_change"] = named_changes(subject, sequenced, sites.assign(residue=table["residue"]))
    return table.sort_values(["residue", "published", "start", "source"], kind="stable", ignore_index=True)


def mutation_blocks(subject: Subject, mutations: pd.DataFrame, sequenced: list[Sequenced]) -> Iterator[Block]:
    """The table, with the states and scores that the store has there, and an offer of the genome if it would add."""
    if mutations.empty:
        return
    table = mutations.assign(variant=[_variant_in_words(row) for row in mutations[SITE].itertuples()])
    table["also_in"] = _other_cohorts(table)
    paths = _region_paths(subject, table)
    optional = [
        Column("residue", "Residue", text.count),
        Column("exon", "Exon", text.count),
        Column("protein_change", "Protein change"),
        Column("effect", "Effect", tip="As the cohort gives it, which may be for another transcript"),
        Column("variant", "Variant", link=lambda variant: paths.get(variant, "")),
        Column("assembly", "Build"),
        Column("cohort", "Cohort"),
        Column("group", "Group"),
        Column("person", "Child"),
        Column("also_in", "Also in", tip="Other cohorts with this effect at this residue. It may be the same child"),
    ]
    scores, unreadable = _scores(subject, table)
    for number, (column, values) in enumerate([*_states(subject, table), *scores]):
        table[f"track_{number}"] = values
        optional.append(column._replace(field=f"track_{number}"))
    columns = [column for column in optional if any(map(text.words, table[column.field]))]
    note = "A row for each cohort that lists a mutation. Cohorts can overlap, so one child can have several rows."
    paged = "mutations" if len(table) > MOST_UNPAGED else ""
    yield Listing(f"De novo mutations: {len(table):,} listed", table, columns, note, paged)
    yield from unreadable
    yield from _offer_genome(table, sequenced)


def _variant_in_words(mutation: Any) -> str:
    if pd.isna(mutation.start):
        return ""
    alleles = ">".join(allele for allele in (mutation.ref, mutation.alt) if allele)
    return f"{mutation.chrom}:{mutation.start + 1} {alleles}".strip()


def _other_cohorts(mutations: pd.DataFrame) -> list[str]:
    """For each row, the other cohorts with its effect at its residue. They may write one indel differently."""
    spots = list(zip(mutations["residue"].fillna(0), mutations["effect"], strict=True))
    cohorts_at: dict[tuple[int, str], list[str]] = {}
    for (residue, effect), cohort in dict.fromkeys(zip(spots, mutations["cohort"], strict=True)):
        if residue:
            cohorts_at.setdefault((residue, effect), []).append(cohort)
    return [
        "; ".join(other for other in cohorts_at.get(spot, []) if other != cohort)
        for spot, cohort in zip(spots, mutations["cohort"], strict=True)
    ]


def _sites_for(subject: Subject, kind: str, mutations: pd.DataFrame) -> Iterator[tuple[Dataset, pd.DataFrame]]:
    """Each data set of a kind, with the mutations of its assembly, if there are any."""
    for dataset in subject.datasets(kind):
        sites = on_assembly_with_position(mutations[[*SITE, "assembly", "variant"]], dataset.manifest.assembly or "")
        if len(sites):
            yield dataset, sites


def _states(subject: Subject, mutations: pd.DataFrame) -> Iterator[tuple[Column, pd.Series]]:
    for alleles, sites in _sites_for(subject, "alleles", mutations):
        states = variant_states(alleles, sites.reset_index(drop=True)).set_axis(sites.index)
        yield from _with_names(subject, alleles, "Reference state", states["ref_state"])
        yield from _with_names(subject, alleles, "Alternate state", states["alt_state"])
    for segmentation, sites in _sites_for(subject, "segmentation", mutations):
        yield from _with_names(subject, segmentation, "State", states_at(segmentation, sites["chrom"], sites["start"]))


def _with_names(
    subject: Subject, dataset: Dataset, heading: str, states: pd.Series
) -> Iterator[tuple[Column, pd.Series]]:
    """A column of states, and one of their plain names if the store has their model."""
    yield Column("", f"{heading}, {dataset.name}", text.count, dataset.title), states
    model = model_of(subject.store, dataset)
    if model:
        names = states.map(model_view(model).states["name"])
        yield Column("", f"{heading}'s name, {dataset.name}", width=NAME_PIXELS), names


def _scores(subject: Subject, mutations: pd.DataFrame) -> tuple[list[tuple[Column, pd.Series]], list[Note]]:
    """A column for each score, and a note for each linked one that cannot be read."""
    columns = []
    notes = []
    for score, sites in _sites_for(subject, "scores", mutations):
        try:
            scores = variant_scores(score, sites.reset_index(drop=True)).set_axis(sites.index)
        except LinkError as error:
            notes.append(Note(error.message, "warning"))
            continue
        columns.append((Column("", score.name, text.three, score.title), scores["score"]))
    return columns, notes


def _region_paths(subject: Subject, mutations: pd.DataFrame) -> dict[str, str]:
    """To the Region page, for each `variant` that an allele table covers. A patient's position stays out of links."""
    paths = {}
    for alleles, sites in _sites_for(subject, "alleles", mutations[mutations["published"]]):
        for row in sites[in_regions(alleles, sites)].itertuples():
            paths[row.variant] = link("region", table=alleles.name, at=locus(*around(row.chrom, int(row.start))))
    return paths


def _offer_genome(mutations: pd.DataFrame, sequenced: list[Sequenced]) -> Iterator[Note]:
    """Of the build that most of the placed mutations without a genome are on."""
    builds = mutations["assembly"][mutations["residue"].notna()].map(build_of)
    lacking = builds[~builds.isin([build_of(one.assembly) for one in sequenced])]
    if len(lacking):
        build = lacking.mode().iloc[0]
        message = f"Protein changes of mutations on {build} need that genome."
        if not sequenced:
            message += " So does the mutability along the transcript."
        yield Note(message, fetch=build)
