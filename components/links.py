"""Links between pages. They are relative, so that they hold under a path prefix."""

from collections.abc import Callable
from urllib.parse import quote, urlencode

from conatlas.components import text
from conatlas.components.blocks import Column


def link(page: str, **view: object) -> str:
    """A page's path, with the values of some of its controls."""
    return f"{page}?{urlencode(view)}"


def gene_link(
    gene: object,
    *,
    residue: int | None = None,
    change: str = "",
    former: str = "",
    release: str = "",
    build: str = "",
    told_by: str = "",
) -> str:
    """The path of a gene's page, such as gene/SCN2A?residue=853.

    `residue` is marked there, and named by `change`, such as p.Arg853Gln. Both must be what the user typed, never an
    upload's. `former` is the symbol that led to the gene. `release` is the constraint release to draw. A typed
    variant was read on `build`, which the user gave unless it was `told_by` its "exon" or its reference "base".
    """
    path = f"gene/{quote(str(gene), safe='')}"
    view = {
        "residue": residue,
        "change": change,
        "from": former,
        "release": release,
        "build": build,
        "told_by": told_by,
    }
    given = {key: value for key, value in view.items() if value}
    return link(path, **given) if given else path


def state_links(model: str) -> Callable[[object], str]:
    """For a table's column: from a state's number to the path that opens it in this model."""
    return lambda state: link("states", model=model, state=text.count(state))


GENE = Column("gene", "Gene", link=gene_link)
