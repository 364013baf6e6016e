"""Blocks as Dash components."""

from collections.abc import Iterable
from typing import Any

import dash_ag_grid as dag
import pandas as pd
from dash import html
from dash.development.base_component import Component

from conatlas.components import text
from conatlas.components.blocks import Block, Chart, Listing, Note
from conatlas.data.messages import Mention, worded

PAGE_ROWS = 100


def panel(identity: str) -> Component:
    return html.Div(id=identity, className="panel")


def render(blocks: Iterable[Block], click: str = "", zoom: str = "") -> Component:
    """`click` and `zoom` name the stores that hear of those on the charts."""
    parts = [
        chart_card(block, click, zoom=zoom)
        if isinstance(block, Chart)
        else note(block)
        if isinstance(block, Note)
        else listing(block)
        for block in blocks
    ]
    return html.Div(parts, className="blocks")


def chart_card(chart: Chart, click: str = "", select: str = "", zoom: str = "") -> Component:
    attributes: dict[str, Any] = {"data-chart": chart.json, "data-name": chart.name}
    attributes |= {"data-click": click, "data-select": select, "data-zoom": zoom}
    # Not a Div: React would reuse the element for a listing, with what chart.js drew still in it.
    return html.Figure(className="card chart" + " wide" * chart.wide, **attributes)


def as_controls(mention: Mention) -> str:
    """Settings on a page, where each has a control: no hint is needed, and a name is plain words."""
    if mention.is_hint:
        return ""
    return " ".join([*mention.names, mention.value]).replace("_", " ").strip()


def note(block: Note) -> Component:
    """A message, with its title and links."""
    message = worded(block.text, as_controls)
    parts: list[Any] = [html.Strong(block.title), message] if block.title else [message]
    parts += [html.A(label, href=path) for label, path in block.links]
    return html.Div(parts, className=f"note {block.tone}", role="alert" if block.tone == "error" else "status")


def listing(block: Listing) -> Component:
    body = grid(block) if block.paged else _table(block)
    parts = [html.H3(block.title, className="chart-title"), body, html.P(block.note, className="chart-footnote")]
    return html.Div(parts, className="card listing wide", key=block.paged or None)


def _cell(row: dict[str, str], field: str) -> Component | str:
    return html.A(row[field], href=path) if (path := row.get(f"{field} link")) else row[field]


def _table(block: Listing) -> Component:
    align = {column.field: "numeric" if column.numeric else "" for column in block.columns}
    head = html.Tr([html.Th(c.heading, title=c.meaning, className=align[c.field]) for c in block.columns])
    rows = [
        html.Tr([html.Td(_cell(row, field), className=align[field]) for field in align])
        for row in block.cells(block.table)
    ]
    return html.Table([html.Thead(head), html.Tbody(rows)])


def _text_width(cells: pd.Series) -> int:
    """Pixels for the first page's longest text, within reason."""
    longest = max(map(len, map(text.words, cells.head(PAGE_ROWS))), default=0)
    return min(max(125, 30 + 7 * longest), 220)


def grid(block: Listing) -> Component:
    """The server sorts, filters and formats the rows, a page at a time. Cells are drawn as text."""
    search = {"filterOptions": ["contains"], "maxNumConditions": 1}
    columns = [
        {"field": column.field, "headerName": column.heading, "headerTooltip": column.meaning}
        | ({"cellRenderer": "Link"} if column.link else {})
        | ({"type": "rightAligned"} if column.numeric else {})
        | (
            {"filter": "agTextColumnFilter", "floatingFilter": True, "filterParams": search}
            | {"minWidth": _text_width(block.table[column.field])}
            if column.write is text.words
            else {}
        )
        for column in block.columns
    ]
    return dag.AgGrid(
        id={"grid": block.paged},
        rowModelType="infinite",
        columnDefs=columns,
        defaultColDef={"flex": 1, "minWidth": 84, "wrapHeaderText": True, "autoHeaderHeight": True}
        | {"suppressHeaderFilterButton": True, "suppressFloatingFilterButton": True},
        dashGridOptions={"cacheBlockSize": PAGE_ROWS, "maxConcurrentDatasourceRequests": 1, "rowHeight": 30}
        | {"enableCellTextSelection": True, "tooltipShowDelay": 300}
        # Otherwise a table below the fold is blank in a screenshot of the whole page.
        | {"suppressContentVisibilityAuto": True},
        style={"height": 460, "--ag-spacing": "5px"},
    )
