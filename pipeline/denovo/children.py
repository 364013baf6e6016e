"""A table with one row for each child."""

from dataclasses import replace

import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.pipeline.core.cells import among, blank_missing, numbers
from conatlas.pipeline.genome.variants.headings import HEADINGS
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.table import Table, read_table

TRAIT_HEADINGS = ("sex", "gender", "iq", "fsiq", "nviq", "viq", "age", "phenotype", "status", "affected")
SEXES = {"m": "male", "f": "female"}


def read_children(source: Source) -> Table:
    """Read the table, without its footnotes and repeated rows. Each row needs an ID, and no two the same."""
    table = read_table(source, lambda key: key in HEADINGS["person"] or key in TRAIT_HEADINGS).headed()
    id_column = table.find(HEADINGS["person"])
    if id_column is None:
        raise InputError("needs a header with a column of children's IDs, such as person or sample.", source.name)
    has_id = table.cells[id_column] != ""
    lacks_id = ~has_id & (_filled_cells(table.cells) > 1)
    if lacks_id.any():
        raise InputError("the child's ID is missing. Fill it in.", source.name, lacks_id.idxmax())

    cells = table.cells[has_id].drop_duplicates()
    # A note below the table fills only the first cell, with several words.
    is_note = cells[0].str.contains(" ") & (_filled_cells(cells) == 1)
    cells = cells[~is_note]
    repeated = cells[id_column].duplicated()
    if repeated.any():
        raise InputError("this child has a second, different row. Keep one.", source.name, repeated.idxmax())
    return replace(table, cells=cells)


def _filled_cells(cells: pd.DataFrame) -> pd.Series:
    return (cells != "").sum(axis=1)


def child_ids(children: Table) -> pd.Series:
    """The column of IDs, in a table from `read_children`."""
    return children.cells[children.find(HEADINGS["person"])]


def trait_groups(cells: pd.Series, label: str, file: str, cut: float | None) -> pd.Series:
    """Each cell's group: its value in lower case, or its side of the cut. Missing cells give ""."""
    if cut is None:
        values = blank_missing(cells).str.lower()
        return values.replace(SEXES) if label.lower() in ("sex", "gender") else values
    values = numbers(cells, label, file)
    side = pd.Series(f"{label} ≥ {cut:g}", index=cells.index).mask(values < cut, f"{label} < {cut:g}")
    return side.mask(values.isna(), "")


def check_complete(children: Table, trios: int, people: pd.Series) -> None:
    """Refuse a table that does not list every child. `people` has the child of each mutation.

    Children without a mutation have no row among the mutations, so only this table can count them.
    """
    if len(children.cells) != trios:
        raise InputError(
            f"lists {len(children.cells):,} children, but there are {trios:,} trios. "
            "List every child once, with or without a mutation.",
            children.file,
        )
    if (people == "").any():
        raise InputError("A per-child table needs a child's ID on every mutation. Choose the person column.")
    absent = people[~among(people, child_ids(children))].unique()
    if len(absent):
        raise InputError(f"lacks {len(absent):,} children who have mutations ({some(absent, 3)}).", children.file)
