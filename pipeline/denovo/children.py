"""A table with one row for each child."""

from dataclasses import replace

import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.pipeline.core.cells import among, blank_missing, numbers
from conatlas.pipeline.genome.variants.headings import HEADINGS
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.table import Table, read_table

TRAIT_HEADINGS = ("sex", "gender", "iq", "fsiq", "nviq", "viq", "age", "phenotype", "status", "affected")
SPELLINGS = {"m": "male", "f": "female"}


def read_children(source: Source) -> Table:
    """A table with one row per child."""
    table = read_table(source, lambda key: key in HEADINGS["person"] or key in TRAIT_HEADINGS).headed()
    column = table.find(HEADINGS["person"])
    if column is None:
        raise InputError("needs a header with a column of children's IDs, such as person or sample.", source.name)
    cells = table.cells[table.cells[column] != ""].drop_duplicates()
    if len(nameless := table.cells[(table.cells[column] == "") & ((table.cells != "").sum(axis=1) > 1)]):
        raise InputError("the child's ID is missing. Fill it in.", source.name, nameless.index[0])
    # A note below the table fills only the first cell, with several words.
    cells = cells[~(cells[0].str.contains(" ") & ((cells != "").sum(axis=1) == 1))]
    if (again := cells[column].duplicated()).any():
        raise InputError("this child has a second, different row. Keep one.", source.name, again.idxmax())
    return replace(table, cells=cells)


def child_ids(children: Table) -> pd.Series:
    return children.cells[children.find(HEADINGS["person"])]


def categories(cells: pd.Series, label: str, file: str, cut: float | None) -> pd.Series:
    """Each cell's group: its value in lower case, or its side of the cut. Missing cells give ""."""
    if cut is None:
        values = blank_missing(cells).str.lower()
        return values.replace(SPELLINGS) if label.lower() in ("sex", "gender") else values
    values = numbers(cells, label, file)
    side = pd.Series(f"{label} ≥ {cut:g}", index=cells.index).mask(values < cut, f"{label} < {cut:g}")
    return side.mask(values.isna(), "")


def check_complete(children: Table, trios: int, people: pd.Series) -> None:
    """Children without a mutation have no row in the upload, so only this table can count them."""
    if len(children.cells) != trios:
        raise InputError(
            f"lists {len(children.cells):,} children, but there are {trios:,} trios. "
            "List every child once, with or without a mutation.",
            children.file,
        )
    if (people == "").any():
        raise InputError("A per-child table needs a child's ID on every mutation. Choose the person column.")
    if len(absent := people[~among(people, child_ids(children))].unique()):
        raise InputError(f"lacks {len(absent):,} children who have mutations ({some(absent, 3)}).", children.file)
