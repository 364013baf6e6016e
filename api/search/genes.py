"""Searches for a human gene, or for a residue of one."""

from difflib import get_close_matches

from conatlas.components.blocks import Note
from conatlas.components.links import gene_link
from conatlas.data.errors import InputError, some
from conatlas.data.store import Store
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.variants.notation import TypedChange
from conatlas.pipeline.genome.variants.typed import gene_of_accession, read_change, residue_of

MOST_CHOICES = 12
LEAST_LIKENESS = 0.75  # of a mistyped symbol to a real one, from 0 to 1
EXACT = ("id", "current")
FORMER = ("recent", "previous")
Hit = tuple[str, str]  # text and path


def find_name(store: Store, text: str) -> Note | None:
    """An ID or a symbol, current or former, opens its gene. An alias or a shared name offers choices."""
    if text.isdecimal():  # a state or a chromosome, not an Entrez ID
        return None
    identity = gene_index(store).resolve_one(text)
    if identity.match == "unknown":
        return None
    if identity.match in (*EXACT, *FORMER):
        path = gene_link(identity.gene, former=text.upper() if identity.match in FORMER else "")
        return Note("", links=[(_titled(store, identity.gene), path)])
    meant = _once_called(store, text)
    links = [(f"{_titled(store, gene)} (also called {text})", gene_link(gene, former=text)) for gene in meant]
    beginning = [gene for gene in _beginning_with(store, text) if gene not in meant]
    links += [_page(store, gene) for gene in beginning[:MOST_CHOICES]]
    message = f"“{some([text])}” is no gene's current symbol."
    if len(beginning) > MOST_CHOICES:
        message += f" {len(beginning):,} symbols begin with it."
    return Note(f"{message} Choose one:", links=links)


def similar_genes(store: Store, text: str) -> tuple[str, list[Hit]]:
    """For a name that no gene has: a sentence to introduce the genes that may be meant, and those genes."""
    genes = _beginning_with(store, text)
    advice = "These genes begin with it:"
    if len(genes) > MOST_CHOICES:
        advice = f"{len(genes):,} genes begin with it, such as:"
    if not genes:
        genes = _spelled_like(store, text)
        advice = "These genes are spelled like it:" if genes else ""
    return advice, [_page(store, gene) for gene in genes[:MOST_CHOICES]]


def find_change(store: Store, text: str) -> Note | None:
    """A change such as SCN2A R853Q opens the gene at that residue, or says why it cannot. None for other text."""
    typed = read_change(store, text)
    if not typed:
        return None
    if not typed.gene:
        gene = gene_of_accession(store, typed.accessions[0])
        if not gene:
            return Note(f"{typed.accessions[0]} is no bundled transcript. Type its gene's symbol too.", "warning")
        return _at_residue(store, gene, typed)
    identity = gene_index(store).resolve_one(typed.gene)
    if identity.match in (*EXACT, *FORMER):
        return _at_residue(store, identity.gene, typed, former=typed.gene.upper() if identity.match in FORMER else "")

    meant = _once_called(store, typed.gene)
    others = _beginning_with(store, typed.gene)
    is_bare_number = typed.protein and not typed.protein.name  # which may as well be a position on a scaffold
    if not (meant or others or is_bare_number):
        others = _spelled_like(store, typed.gene)
    links: list[Hit] = []
    for gene in dict.fromkeys([*meant, *others[:MOST_CHOICES]]):
        found = _at_residue(store, gene, typed, former=typed.gene if gene in meant else "")
        if not found.text:
            links += found.links
    if not links and not meant:
        return None
    message = f"“{some([typed.gene])}” is no gene's current symbol."
    if links:
        return Note(f"{message} The change fits these:", links=links)
    return Note(f"{message} The change fits none of these:", "warning", links=[_page(store, gene) for gene in meant])


def _at_residue(store: Store, gene: str, typed: TypedChange, *, former: str = "") -> Note:
    change = typed.protein or typed.coding
    if not change:
        return Note("", links=[(_titled(store, gene), gene_link(gene, former=former))])
    try:
        residue = residue_of(store, gene, typed)
    except InputError as error:
        return Note(error.message, "warning", links=[(f"Open {gene}", gene_link(gene, former=former))])
    label = f"{gene} {change.name or residue}"
    return Note("", links=[(label, gene_link(gene, residue=residue, change=change.name, former=former))])


def _page(store: Store, gene: str) -> Hit:
    return _titled(store, gene), gene_link(gene)


def _titled(store: Store, gene: str) -> str:
    name = gene_index(store).genes["name"].get(gene)
    return f"{gene}: {name}" if name else gene


def _once_called(store: Store, text: str) -> list[str]:
    """Every gene that has the name as an alias or a former symbol, or that a spreadsheet's date could be."""
    index = gene_index(store)
    identity = index.resolve_one(text)
    bearers = index.names["gene"][index.names["name"] == text.upper()]
    return [gene for gene in dict.fromkeys([identity.gene, *identity.candidates.split(" or "), *bearers]) if gene]


def _beginning_with(store: Store, text: str) -> list[str]:
    """Coding genes come first, and then the shortest symbols."""
    genes = gene_index(store).genes
    coding = genes["coding"][genes.index.str.upper().str.startswith(text.upper())].to_dict()
    return sorted(coding, key=lambda gene: (not coding[gene], len(gene), gene))


def _spelled_like(store: Store, text: str) -> list[str]:
    symbols = gene_index(store).genes.index
    same_initial = symbols[symbols.str.startswith(text[:1].upper())]
    return get_close_matches(text.upper(), same_initial.tolist(), n=MOST_CHOICES, cutoff=LEAST_LIKENESS)
