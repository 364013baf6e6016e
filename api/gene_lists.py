"""What the pages say of a user's own gene lists."""

from collections.abc import Iterable, Iterator

from conatlas.components.blocks import Note
from conatlas.data.errors import some
from conatlas.pipeline.genome.genes.sets import GeneSet

MOST_SHOWN = 500


def renamed_genes(gene_sets: Iterable[GeneSet]) -> Iterator[Note]:
    """Each alias or former symbol with the gene that it was taken for, so that a wrong one is seen."""
    if renamed := sorted({pair for own in gene_sets for pair in own.renamed}):
        yield Note(f"Aliases and former symbols were read: {some(renamed, MOST_SHOWN)}.")
