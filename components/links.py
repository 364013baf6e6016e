"""Links between pages. They are relative, so that they hold under a path prefix."""

from collections.abc import Callable
from urllib.parse import urlencode

from conatlas.components import text
from conatlas.components.blocks import Column


def link(page: str, **view: object) -> str:
    """A page's path, with the values of some of its controls."""
    return f"{page}?{urlencode(view)}"


def gene_link(gene: object) -> str:
    """The path that opens a gene."""
    return link("constraint", gene=gene)


def state_links(model: str) -> Callable[[object], str]:
    """For a table's column: from a state's number to the path that opens it in this model."""
    return lambda state: link("states", model=model, state=text.count(state))


GENE = Column("gene", "Gene", link=gene_link)
