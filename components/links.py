"""Links between pages. They are relative, so that they hold under a path prefix."""

from collections.abc import Callable
from urllib.parse import urlencode

from conatlas.components import text
from conatlas.components.blocks import Column


def link(page: str, **view: object) -> str:
    return f"{page}?{urlencode(view)}"


def gene_link(gene: object) -> str:
    return link("constraint", gene=gene)


def state_links(model: str) -> Callable[[object], str]:
    return lambda state: link("states", model=model, state=text.count(state))


GENE = Column("gene", "Gene", link=gene_link)
