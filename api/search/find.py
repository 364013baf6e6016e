"""What a search means. Each answer is a note whose links are the hits; a lone hit without text opens at once."""

import re
from collections.abc import Iterator

from conatlas.api.search.genes import Hit, find_change, find_name, similar_genes
from conatlas.api.search.places import covered_places, find_place, other_assemblies
from conatlas.components.blocks import Note
from conatlas.components.links import gene_link, link
from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.search import LONGEST_SEARCH
from conatlas.pipeline.conshmm.alleles.tables import with_states
from conatlas.pipeline.genome.variants.notation import is_change_of_accession, plain_place, split_build

STATE = re.compile(r"(?i)(?:state\s*|[EU])?(?P<number>[0-9]{1,4})")
EXAMPLES = "Try SCN2A, SCN2A R853Q, chr2:165342465 G>A, chr16:290,000-300,000 or state 7."


def find(store: Store, text: str) -> Note:
    """The pages for a gene, a protein or coding change, a variant or region of either build, or a state."""
    text = " ".join(text[:LONGEST_SEARCH].encode(errors="replace").decode().split())
    try:
        build, text = split_build(text)
    except InputError as error:
        return Note(error.message, "warning")
    text = plain_place(text)

    if is_change_of_accession(text):
        return find_change(store, text) or _nothing(store, text)
    states = list(_states(store, text))
    name = find_name(store, text)
    place = None if states else find_place(store, text, build)
    if name and name.text:  # a choice, which also takes whatever else the text may mean
        elsewhere = place.links if place else _other_genes(store, text, other_assemblies(store))
        return name._replace(links=[*states, *elsewhere, *name.links])
    if name or states:
        return Note("", links=[*states, *(name.links if name else [])])
    if place:
        return place
    change = find_change(store, text)
    if change and not change.text:
        return change
    other_genes = _other_genes(store, text, with_states(store))
    if other_genes:
        return Note("", links=other_genes)
    return change or _nothing(store, text)


def _states(store: Store, text: str) -> Iterator[Hit]:
    found = STATE.fullmatch(text)
    if not found:
        return
    state = int(found["number"])
    for model in store.datasets("state_model"):
        if state in set(queries.table(model, "states")["state"]):
            yield f"State {state} of {model.title}", link("states", model=model.name, state=state)


def _other_genes(store: Store, text: str, datasets: list[Dataset]) -> list[Hit]:
    """Genes and sequences that HGNC does not know by this name, such as another organism's."""
    in_releases = [
        (f"{text} in {release.title}", gene_link(text, release=release.name))
        for release in store.datasets("constraint")
        if len(queries.gene_rows(release, "constraint", text))
    ]
    return [*in_releases, *covered_places(store, datasets, text)]


def _nothing(store: Store, text: str) -> Note:
    advice, links = similar_genes(store, text)
    return Note(f"Nothing is called “{some([text])}”. {advice or EXAMPLES}", "warning", links=links)
