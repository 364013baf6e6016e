"""A gene's page without a browser."""

from conatlas.api.gene.naming import find_subject
from conatlas.api.gene.page import GeneView


def gene_blocks(store, name, release="", analysed=(), **asked):
    return list(GeneView(find_subject(store, name, release), analysed).blocks(**asked))
