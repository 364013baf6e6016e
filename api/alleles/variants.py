"""The variants that are shown in a region, and one variant's two states."""

import textwrap
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from conatlas.api.alleles.captions import about, state_note
from conatlas.components import text
from conatlas.components.blocks import Block, Column, Listing, Note
from conatlas.components.figures.alleles import profile_pair
from conatlas.components.links import state_links
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.lookup import STATUSES, WITH_STATES, table_for, variant_states
from conatlas.pipeline.conshmm.alleles.search import Variant, shown_variants
from conatlas.pipeline.conshmm.alleles.tables import MAKE_ONE, check_assembly
from conatlas.pipeline.conshmm.states.stored_models import ModelView
from conatlas.pipeline.denovo.ledger import mutation_numbers
from conatlas.pipeline.genome.variants.reading import VariantFile

LONGEST_ALLELE = 9  # characters in a heading
HEADING_WIDTH = 46  # characters, which fit half of the Region page's drawer
NAME_PIXELS = 340


class ShownVariants(NamedTuple):
    """A file's or a cohort's variants, ready to be drawn."""

    source: str
    table: pd.DataFrame  # those within the covered regions
    total: int


def file_variants(store: Store, dataset: Dataset, variants: VariantFile, assembly: str) -> ShownVariants:
    """A file of another assembly is refused. So is one whose assembly is neither given nor evident."""
    if dataset.manifest.kind == "alleles":
        table_for(store, dataset.name, assembly, variants)
    else:  # there are no reference bases to tell it by
        assembly = assembly or variants.assembly()
        if not assembly:
            raise InputError("does not say which assembly it is of. Choose it.", variants.name)
        check_assembly(dataset, assembly)
    tables = []
    total = 0
    for cells, sites in variants.blocks():
        tables.append(shown_variants(dataset, sites.assign(line=cells.index[sites["row"]]), variants.name))
        total += len(sites)
    return ShownVariants(variants.name, pd.concat(tables, ignore_index=True), total)


def cohort_variants(dataset: Dataset, entries: pd.DataFrame, title: str) -> ShownVariants:
    """Each mutation of a cohort once, though it may have an entry for every transcript."""
    placed = entries[(entries["skip"] == "") & entries["start"].notna()]
    is_repeat = pd.Series(mutation_numbers(placed)).duplicated().to_numpy()
    sites = placed[~is_repeat].reset_index(drop=True)
    return ShownVariants(title, shown_variants(dataset, sites, title), total=len(sites))


def variant_listing(shown: ShownVariants, model: ModelView | None) -> Listing:
    """Every variant in the covered regions, with links to its states if there is a model."""
    columns = [Column("site", "Variant"), Column("line", "Line", text.count)]
    table = shown.table
    if model:
        link_to_state = state_links(model.dataset.name)
        names = model.states["name"]
        table = table.assign(ref_state_name=table["ref_state"].map(names), alt_state_name=table["alt_state"].map(names))
        columns += [
            Column("ref_state", "Reference state", text.count, link=link_to_state),
            Column("ref_state_name", "Its name", width=NAME_PIXELS),
            Column("alt_state", "Alternate state", text.count, link=link_to_state),
            Column("alt_state_name", "Its name", width=NAME_PIXELS),
            Column("status", "Status"),
        ]
    title = f"{shown.source}: {len(shown.table):,} of {shown.total:,} variants lie in the covered regions"
    return Listing(title, table, columns, note="Click a variant to go there.", paged="variants")


def two_states(dataset: Dataset, model: ModelView, variant: Variant) -> Iterator[Block]:
    """The emissions of the variant's reference and alternate state side by side, or why it has no states."""
    if dataset.manifest.kind != "alleles":
        raise InputError(
            f"A plain segmentation has only the reference's state. The rest need an allele table. {MAKE_ONE}"
        )
    found = variant_states(dataset, pd.DataFrame([variant])).iloc[0]
    status = found["status"]
    if status not in WITH_STATES:
        cause = f"{variant} has no states: {STATUSES[status]}."
        if status == "ref_mismatch":
            cause += f" The alignment has {found['table_base']}; check the assembly."
        yield Note(cause, "warning")
        return
    ref_state = int(found["ref_state"])
    alt_state = int(found["alt_state"])
    headings = [
        (_heading("Reference", variant.ref, ref_state, model), ref_state),
        (_heading("Alternate", variant.alt, alt_state, model), alt_state),
    ]
    change = f"keeps state {ref_state}" if ref_state == alt_state else f"turns state {ref_state} into state {alt_state}"
    method = f"Emission probabilities. Species {model.dataset.manifest.parameters['species_order']}."
    if status == "unchecked":
        method += " The reference letter could not be checked."
    emissions = _emissions(model, [ref_state, alt_state])
    yield profile_pair(headings, emissions, title=f"{variant} {change}", method=method, about=about(dataset, model))
    yield state_note(model, [ref_state, alt_state])


def _heading(side: str, allele: str, state: int, model: ModelView) -> str:
    name = "<br>".join(map(text.plain, textwrap.wrap(model.states["name"][state], HEADING_WIDTH)))
    return f"<b>{side} {text.plain(allele, LONGEST_ALLELE)}: state {state}</b><br>{name}"


def _emissions(model: ModelView, states: list[int]) -> pd.DataFrame:
    columns = {}
    for state in states:
        columns[f"aligned_{state}"] = model.aligned.loc[state]
        columns[f"matched_{state}"] = model.matched.loc[state]
    return model.species[["name"]].assign(**columns).reset_index()
