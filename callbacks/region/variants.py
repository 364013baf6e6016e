"""The variants that the Region page shows, and one variant's two states."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from conatlas.callbacks import allele_tables
from conatlas.callbacks.denovo import reading
from conatlas.callbacks.memory import frame_bytes
from conatlas.callbacks.site import Site
from conatlas.callbacks.uploads import Receipt, held
from conatlas.components import text
from conatlas.components.blocks import Block, Column, Listing, Note
from conatlas.components.figures.alleles import profile_pair
from conatlas.components.links import state_links
from conatlas.components.pages.controls import View
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.pipeline.conshmm.alleles.lookup import PLACED, STATUSES, table_for, variant_states
from conatlas.pipeline.conshmm.alleles.search import Variant, shown_variants
from conatlas.pipeline.conshmm.alleles.tables import check_assembly
from conatlas.pipeline.conshmm.states.view import ModelView
from conatlas.pipeline.core.assemblies import on_assembly
from conatlas.pipeline.denovo.ledger import mutation_numbers
from conatlas.pipeline.genome.variants.reading import uploaded_variants


class Shown(NamedTuple):
    source: str
    table: pd.DataFrame  # those within the covered regions
    total: int
    token: str


def _uploaded(site: Site, dataset: Dataset, receipt: Receipt, assembly: str) -> Shown:
    variants = uploaded_variants(held(site, receipt))
    if dataset.manifest.kind == "alleles":
        table_for(site.store, dataset.name, assembly, variants)
    elif assembly := assembly or variants.assembly():
        check_assembly(dataset, assembly)
    else:
        raise InputError("does not say which assembly it is of. Choose it.", variants.name)
    tables, total = [], 0
    for cells, sites in variants.blocks():
        tables.append(shown_variants(dataset, sites.assign(line=cells.index[sites["row"]]), variants.name))
        total += len(sites)
    return Shown(variants.name, pd.concat(tables, ignore_index=True), total, receipt["token"])


def _de_novo(site: Site, dataset: Dataset, form: View) -> Shown | None:
    cohort = reading.results(site, form).study.cases
    if not on_assembly([dataset], cohort.assembly or ""):
        return None
    entries = cohort.entries[(cohort.entries["skip"] == "") & cohort.entries["start"].notna()]
    sites = entries[~pd.Series(mutation_numbers(entries)).duplicated().to_numpy()].reset_index(drop=True)
    token = "" if form["cohort"] else form["file"]["token"]
    return Shown(cohort.title, shown_variants(dataset, sites, cohort.title), len(sites), token)


def shown(site: Site, dataset: Dataset, view: View) -> Shown | None:
    """This page's upload, else the mutations last analysed on the De novo page, if they are of this assembly."""

    def size(own: Shown | None) -> int:
        return frame_bytes(own.table) if own else 0

    key = ["region", dataset.name, dataset.stamp]
    if receipt := view["file"]:
        held(site, receipt)
        assembly = view["assembly"] or ""
        return site.remembered(
            [*key, receipt["token"], assembly], lambda: _uploaded(site, dataset, receipt, assembly), size
        )
    if form := view["analysed"]:
        return site.remembered([*key, form, site.versions()], lambda: _de_novo(site, dataset, form), size)
    return None


def listing(own: Shown, model: ModelView) -> Listing:
    columns = [
        Column("site", "Variant"),
        Column("line", "Line", text.count),
        Column("ref_state", "Reference state", text.count, link=state_links(model.dataset.name)),
        Column("alt_state", "Alternate state", text.count, link=state_links(model.dataset.name)),
        Column("status", "Status"),
    ]
    title = f"{own.source}: {len(own.table):,} of {own.total:,} variants lie in the covered regions"
    return Listing(title, own.table, columns, "Click a variant to go there.", "variants")


def detail(dataset: Dataset, model: ModelView, variant: Variant) -> Iterator[Block]:
    if dataset.manifest.kind != "alleles":
        raise InputError(
            "A plain segmentation has only the reference's state. `conatlas states alleles` adds the rest."
        )
    found = variant_states(dataset, pd.DataFrame([variant])).iloc[0]
    if found["status"] not in PLACED:
        letter = f" The alignment has {found['letter']}; check the assembly." * (found["status"] == "ref_mismatch")
        yield Note(f"{variant} has no states: {STATUSES[found['status']]}.{letter}", "warning")
        return
    groups, letters = model.states["group"], {"ref": variant.ref, "alt": variant.alt}
    states = {side: int(found[f"{side}_state"]) for side in letters}
    headings = [
        (f"{name} {text.plain(letters[side], 9)}: state {state}, group {groups[state]}", state)
        for name, (side, state) in zip(("Reference", "Alternate"), states.items(), strict=True)
    ]
    halves = {f"{h}_{state}": getattr(model, h).loc[state] for state in states.values() for h in ("aligned", "matched")}
    change = "keeps state {ref}" if states["ref"] == states["alt"] else "turns state {ref} into state {alt}"
    method = f"Emission probabilities. Species {model.dataset.manifest.parameters['species_order']}."
    method += " The reference letter could not be checked." * (found["status"] == "unchecked")
    table, title = model.species[["name"]].assign(**halves).reset_index(), f"{variant} {change.format(**states)}"
    yield profile_pair(headings, table, title, method, allele_tables.about(dataset, model))
    yield allele_tables.state_note(model, states.values())
