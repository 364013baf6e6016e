"""What a panel or a report is made of: charts, listings and notes."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from conatlas.components import text
from conatlas.components.terms import TERMS
from conatlas.components.theme import TEMPLATE
from conatlas.data.dataset import Dataset
from conatlas.data.tsv import to_tsv

Spec = dict[str, Any]  # a trace or a layout, as plotly.js takes it
NULL = np.array(None)


class About(NamedTuple):
    """What a figure says of its data."""

    source: str
    flag: str = ""  # such as "Simulated data"
    citations: tuple[str, ...] = ()


def cited(*datasets: Dataset) -> tuple[str, ...]:
    """Whom to cite for each data set."""
    citations = []
    for dataset in datasets:
        credit = dataset.manifest.credit
        citations.append(f"{dataset.title}: {credit.citation or credit.source}")
    return tuple(citations)


def about_datasets(*datasets: Dataset) -> About:
    """For a figure of these data sets. It is flagged if one of them covers only an excerpt of its genome."""
    is_excerpt = any(dataset.manifest.parameters.get("excerpt") for dataset in datasets)
    titles = "; ".join(dataset.title for dataset in datasets)
    return About(titles, "Excerpt" if is_excerpt else "", cited(*datasets))


@dataclass(frozen=True, eq=False)
class Chart:
    """A figure, with the words that let it stand alone and the table behind it."""

    name: str  # of the exported file
    title: str
    method: str
    about: About
    data: list[Spec]
    layout: Spec
    table: pd.DataFrame
    height: int = 380
    wide: bool = False
    labels: Sequence[Spec] = ()  # x, y and text, most important first; those with room are drawn
    dense: Sequence[Sequence[str]] = ()  # axes whose labels are sized to their cells
    hint: str = ""  # what a click does: shown on a page, and in no export

    @property
    def footnote(self) -> str:
        """Its data and its method, drawn inside every export."""
        return f"{self.about.source}. {self.method}"

    @property
    def css_classes(self) -> str:
        """Of its card, on a page and in a report."""
        return "card chart wide" if self.wide else "card chart"

    @cached_property
    def json(self) -> str:
        """For assets/chart.js. Plain dicts, because Plotly's validation takes longer than a whole callback may."""
        names = ("name", "title", "footnote", "hint", "height", "labels", "dense")
        fields = {name: getattr(self, name) for name in names}
        figure = {"data": self.data, "layout": self.layout | {"template": TEMPLATE}}
        about = {"flag": self.about.flag, "citations": self.about.citations}
        return json.dumps(_jsonable(fields | figure | about | {"tsv": to_tsv(self.table)}))


class Column(NamedTuple):
    """A column of a listing, and how its values are written."""

    field: str
    heading: str
    write: Callable[[Any], str] = text.words
    tip: str = ""
    link: Callable[[Any], str] | None = None  # from a value to a path within the dashboard
    under: "Column | None" = None  # a second value, on a line beneath the first
    width: int = 0  # the fewest pixels in a long table, where the default does not suit

    @property
    def meaning(self) -> str:
        """What its heading says on hover."""
        term = "Z" if self.heading.endswith(" Z") else self.heading
        return self.tip or TERMS.get(term, "")

    @property
    def numeric(self) -> bool:
        """Whether it is aligned to the right."""
        return self.write not in (text.words, text.yes) and self.field != "class"


@dataclass(frozen=True, eq=False)
class Listing:
    """A table to read. `note` goes beneath it."""

    title: str
    table: pd.DataFrame
    columns: Sequence[Column]
    note: str = ""
    paged: str = ""  # a long table's name, by which the browser asks for its rows
    held: str = ""  # the key under which a server keeps it, for its rows and its download

    @property
    def fields(self) -> list[str]:
        """The table's columns that are shown, in their order."""
        shown = [part.field for column in self.columns for part in (column, column.under) if part]
        return list(dict.fromkeys(shown))

    def cells(self, rows: pd.DataFrame) -> list[dict[str, str]]:
        """A cell that is a link has its path under "FIELD link"."""
        written = []
        columns = [*self.columns, *(column.under for column in self.columns if column.under)]
        for row in rows.to_dict("records"):
            cells = {column.field: column.write(row[column.field]) for column in columns}
            for column in self.columns:
                if column.link and text.words(row[column.field]):
                    cells[f"{column.field} link"] = column.link(row[column.field])
            written.append(cells)
        return written


class Note(NamedTuple):
    """A message among the figures. The title of an "answer" is a heading."""

    text: str
    tone: Literal["answer", "info", "good", "warning", "error"] = "info"
    title: str = ""
    links: Sequence[tuple[str, str]] = ()  # text and path, within the dashboard
    fetch: str = ""  # what would mend it, such as GRCh38: the dashboard shows a button that downloads it


Block = Chart | Listing | Note


def _jsonable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [item if isinstance(item, str) else _jsonable(item) for item in value]
    if isinstance(value, np.ndarray | np.generic | float | pd.Series | pd.Index | pd.DataFrame):
        array = np.asarray(value)
        if array.dtype.kind != "f":
            return np.where(pd.isna(array), NULL, array).tolist()
        # Six digits are finer than any pixel or hover label, and keep the message small.
        finite = np.isfinite(array)
        scale = 10.0 ** (5 - np.floor(np.log10(np.clip(np.abs(np.where(finite, array, 1)), 1e-15, 1e5))))
        return np.where(finite, np.round(array * scale) / scale, NULL).tolist()
    return value
