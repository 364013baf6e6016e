"""Blocks as Dash components."""

import re
from collections.abc import Iterable
from typing import Any
from uuid import uuid4

import dash_ag_grid as dag
import pandas as pd
from dash import html
from dash.development.base_component import Component

from conatlas.components import text
from conatlas.components.blocks import Block, Chart, Column, Listing, Note
from conatlas.data.messages import Mention, worded

PAGE_ROWS = 100


def panel(identity: str) -> Component:
    """An empty place that a callback fills with blocks."""
    return html.Div(id=identity, className="panel")


def render(blocks: Iterable[Block], click: str = "", zoom: str = "") -> Component:
    """`click` and `zoom` name the stores that hear of those on the charts."""
    parts = []
    for block in blocks:
        if isinstance(block, Chart):
            parts.append(chart_card(block, click, zoom=zoom))
        elif isinstance(block, Note):
            parts.append(note(block))
        else:
            parts.append(listing(block))
    return html.Div(parts, className="blocks")


def chart_card(chart: Chart, click: str = "", select: str = "", zoom: str = "") -> Component:
    """A card that assets/chart.js draws into. The keywords name the stores that hear of those gestures."""
    attributes: dict[str, Any] = {"data-chart": chart.json, "data-name": chart.name}
    attributes |= {"data-click": click, "data-select": select, "data-zoom": zoom}
    # Not a Div: React would reuse the element for a listing, with what chart.js drew still in it.
    return html.Figure(className=chart.css_classes, **attributes)


def as_controls(mention: Mention) -> str:
    """Settings on a page, where each has a control: no hint is needed, and a name is plain words."""
    if mention.is_hint:
        return ""
    return " ".join([*mention.names, mention.value]).replace("_", " ").strip()


def note(block: Note) -> Component:
    """A message, with its title, its links, and the button for a download that would mend it."""
    message = _with_code(worded(block.text, as_controls))
    title = html.H3(block.title) if block.tone == "answer" else html.Strong(block.title)
    parts: list[Any] = [title, *message] if block.title else message
    parts += [html.A(label, href=path) for label, path in block.links]
    if block.fetch:
        parts.append(offer(block.fetch))
    return html.Div(parts, className=f"note {block.tone}", role="alert" if block.tone == "error" else "status")


def _with_code(message: str) -> list[Any]:
    """What only the command line can do has no button, so its command is set as code."""
    pieces = re.split(r"`(conatlas [^`]+)`", message)
    return [html.Code(piece) if place % 2 else piece for place, piece in enumerate(pieces)]


def offer(name: str, *, brief: bool = False) -> Component:
    """A place for a download's button. A callback fills it, as befits the visitor and what is running."""
    return html.Span(id={"offer": name, "brief": brief, "place": uuid4().hex}, className="offer")


def listing(block: Listing) -> Component:
    """A table in a card: whole if it is short, else a page at a time. Only a long one has two-line cells."""
    body = grid(block) if block.paged else _table(block)
    title: list[Any] = [block.title]
    if block.paged:
        title.append(html.Span(id={"grid": block.held, "part": "found"}, className="found"))
    parts = [html.H3(title, className="chart-title"), body, html.P(block.note, className="chart-footnote")]
    if block.held:
        parts.append(_download(block))
    return html.Div(parts, className="card listing wide", key=block.held if block.paged else None)


def _download(block: Listing) -> Component:
    """assets/tables.js asks the server for the file."""
    words = re.findall(r"[a-z]+", block.title.partition(":")[0].lower())
    attributes: dict[str, Any] = {"data-held": block.held, "data-file": f"{'-'.join(words[:6]) or 'table'}.tsv"}
    button = html.Button("TSV", className="chart-button", title="Save the rows, as searched and sorted", **attributes)
    return html.Div([button, html.Span(className="chart-status", role="status")], className="chart-buttons")


def _cell(row: dict[str, str], field: str) -> Component | str:
    path = row.get(f"{field} link")
    return html.A(row[field], href=path) if path else row[field]


def _table(block: Listing) -> Component:
    align = {column.field: "numeric" if column.numeric else "" for column in block.columns}
    head = html.Tr(
        [html.Th(column.heading, title=column.meaning, className=align[column.field]) for column in block.columns]
    )
    rows = [
        html.Tr([html.Td(_cell(row, field), className=align[field]) for field in align])
        for row in block.cells(block.table)
    ]
    return html.Table([html.Thead(head), html.Tbody(rows)])


def _text_width(cells: pd.Series) -> int:
    """Pixels for the first page's longest text, within reason."""
    longest = max(map(len, map(text.words, cells.head(PAGE_ROWS))), default=0)
    return min(max(125, 30 + 7 * longest), 220)


def _grid_column(column: Column, table: pd.DataFrame) -> dict[str, Any]:
    definition: dict[str, Any] = {"field": column.field, "headerName": column.heading, "headerTooltip": column.meaning}
    longest_word = max(map(len, column.heading.split()), default=0)
    definition["minWidth"] = max(84, 26 + 8 * longest_word)  # a heading wraps only between words
    if column.link:
        definition["cellRenderer"] = "Link"
    if column.numeric:
        definition["type"] = "rightAligned"
    if column.write is text.words:
        definition["filter"] = "agTextColumnFilter"
        definition["floatingFilter"] = True
        definition["filterParams"] = {"filterOptions": ["contains"], "maxNumConditions": 1}
        definition["minWidth"] = _text_width(table[column.field])
    if column.under:
        definition["headerName"] = f"{column.heading}\n{column.under.heading}"
        definition["cellRenderer"] = "TwoLines"
        definition["cellRendererParams"] = {"under": column.under.field}
    if column.width:
        definition["minWidth"] = column.width
    return definition


def grid(block: Listing) -> Component:
    """The server sorts, filters and formats the rows, a page at a time. Cells are drawn as text."""
    has_two_lines = any(column.under for column in block.columns)
    return dag.AgGrid(
        className="two-lines" if has_two_lines else "",
        id={"grid": block.held},
        rowModelType="infinite",
        columnDefs=[_grid_column(column, block.table) for column in block.columns],
        defaultColDef={
            "flex": 1,
            "wrapHeaderText": True,
            "autoHeaderHeight": True,
            "suppressHeaderFilterButton": True,
            "suppressFloatingFilterButton": True,
        },
        dashGridOptions={
            "cacheBlockSize": PAGE_ROWS,
            "maxConcurrentDatasourceRequests": 1,
            "rowHeight": 40 if has_two_lines else 30,
            "enableCellTextSelection": True,
            "tooltipShowDelay": 300,
            # Otherwise a table below the fold is blank in a screenshot of the whole page.
            "suppressContentVisibilityAuto": True,
        },
        style={"height": 560 if has_two_lines else 460, "--ag-spacing": "5px"},
    )
