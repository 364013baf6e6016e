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
    credits = ((own.title, own.manifest.credit) for own in datasets)
    return tuple(f"{title}: {credit.citation or credit.source}" for title, credit in credits)


def about_datasets(*datasets: Dataset) -> About:
    excerpt = any(own.manifest.parameters.get("excerpt") for own in datasets)
    return About("; ".join(own.title for own in datasets), "Excerpt" * excerpt, cited(*datasets))


@dataclass(frozen=True, eq=False)
class Chart:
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
    dense: Sequence[Sequence[str]] = ()  # an axis whose every tick must show, and one that can take half of them

    @property
    def footnote(self) -> str:
        return f"{self.about.source}. {self.method}"

    @cached_property
    def json(self) -> str:
        """For assets/chart.js. Plain dicts, because Plotly's validation takes longer than a whole callback may."""
        fields = {name: getattr(self, name) for name in ("name", "title", "footnote", "height", "labels", "dense")}
        figure = {"data": self.data, "layout": self.layout | {"template": TEMPLATE}}
        about = {"flag": self.about.flag, "citations": self.about.citations}
        return json.dumps(_jsonable(fields | figure | about | {"tsv": to_tsv(self.table)}))


class Column(NamedTuple):
    field: str
    heading: str
    write: Callable[[Any], str] = text.words
    tip: str = ""
    link: Callable[[Any], str] | None = None  # from a value to a path within the dashboard

    @property
    def meaning(self) -> str:
        return self.tip or TERMS.get(self.heading, TERMS["Z"] * self.heading.endswith(" Z"))

    @property
    def numeric(self) -> bool:
        return self.write not in (text.words, text.yes) and self.field != "class"


@dataclass(frozen=True, eq=False)
class Listing:
    title: str
    table: pd.DataFrame
    columns: Sequence[Column]
    note: str = ""
    paged: str = ""  # a long table's name, by which the browser asks for its rows

    def cells(self, rows: pd.DataFrame) -> list[dict[str, str]]:
        """A cell that is a link has its path under "FIELD link"."""
        return [
            {c.field: c.write(row[c.field]) for c in self.columns}
            | {f"{c.field} link": c.link(row[c.field]) for c in self.columns if c.link and text.words(row[c.field])}
            for row in rows.to_dict("records")
        ]


class Note(NamedTuple):
    text: str
    tone: Literal["info", "good", "warning", "error"] = "info"
    title: str = ""
    links: Sequence[tuple[str, str]] = ()  # text and path, within the dashboard


Block = Chart | Listing | Note


def _jsonable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]
    if isinstance(value, np.ndarray | np.generic | float | pd.Series | pd.Index | pd.DataFrame):
        array = np.asarray(value)
        if array.dtype.kind != "f":
            return np.where(pd.isna(array), NULL, array).tolist()
        # Six digits are finer than any pixel or hover label, and keep the message small.
        finite = np.isfinite(array)
        scale = 10.0 ** (5 - np.floor(np.log10(np.clip(np.abs(np.where(finite, array, 1)), 1e-15, 1e5))))
        return np.where(finite, np.round(array * scale) / scale, NULL).tolist()
    return value
