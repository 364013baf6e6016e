"""What the pages say of a user's own gene lists."""

from collections.abc import Iterable, Iterator

from conatlas.components.blocks import Note
from conatlas.data.errors import some
from conatlas.pipeline.genome.genes.sets import GeneSet

MOST_RENAMED_SHOWN = 500
MOST_UNRESOLVED_SHOWN = 12


def renamed_genes(gene_sets: Iterable[GeneSet]) -> Iterator[Note]:
    """Each alias or former symbol with the gene that it was taken for, so that a wrong one is seen."""
    renamed = sorted({pair for gene_set in gene_sets for pair in gene_set.renamed})
    if renamed:
        yield Note(f"Aliases and former symbols were read: {some(renamed, MOST_RENAMED_SHOWN)}.")


def membership_notes(gene_set: GeneSet) -> Iterator[Note]:
    """Which of a list's names were taken for another symbol, and which for no gene at all."""
    yield from renamed_genes([gene_set])
    if gene_set.unresolved:
        yield Note(f"Names that fit no single gene: {some(gene_set.unresolved, MOST_UNRESOLVED_SHOWN)}.", "warning")
