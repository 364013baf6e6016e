"""Rows of long tables, sorted and searched on the server."""

from contextlib import suppress
from typing import Any

import flask
import pandas as pd
from dash import ALL, MATCH, Dash, Input, Output, ctx, no_update

from conatlas.callbacks.site import Site
from conatlas.components.blocks import Listing
from conatlas.components.panels import PAGE_ROWS
from conatlas.data.tsv import tsv_parts


def arranged(listing: Listing, request: dict[str, Any]) -> pd.DataFrame:
    """The table after the searches and the sorting of the browser's grid."""
    table = listing.table
    fields = {column.field: column for column in listing.columns}
    searches = request.get("filterModel") or {}
    for field, search in searches.items():
        if field in fields:
            cells = table[field].astype("str")
            if under := fields[field].under:
                cells = cells + " " + table[under.field].astype("str")
            table = table[cells.str.contains(search["filter"].strip(), case=False, regex=False)]
    order = [key for key in request.get("sortModel") or [] if key["colId"] in fields]
    if order:
        ascending = [key["sort"] == "asc" for key in order]
        table = table.sort_values([key["colId"] for key in order], ascending=ascending, kind="stable")
    return table


def page_of(listing: Listing, request: dict[str, Any]) -> dict[str, Any]:
    """The rows that the grid asks for."""
    table = arranged(listing, request)
    start = request["startRow"]
    return {"rowData": listing.cells(table.iloc[start : start + PAGE_ROWS]), "rowCount": len(table)}


def register(app: Dash, site: Site) -> None:
    """Answer every grid's requests for rows and for its file, and pass on clicks on its sites."""

    @app.server.post("/table.tsv")
    def download() -> flask.Response:
        with suppress(AttributeError, KeyError, TypeError, RecursionError):
            asked = flask.request.get_json()
            if listing := site.listings.get(asked["held"]):
                return flask.Response(
                    tsv_parts(arranged(listing, asked)[listing.fields]), mimetype="application/octet-stream"
                )
        return flask.Response("No such table is held.", 404, mimetype="text/plain")

    @app.callback(
        Output({"grid": MATCH}, "getRowsResponse"),
        Output({"grid": MATCH, "part": "found"}, "children"),
        Input({"grid": MATCH}, "getRowsRequest"),
    )
    def rows(request: dict[str, Any] | None) -> Any:
        if not request:
            return no_update
        if listing := site.listings.get(ctx.outputs_list[0]["id"]["grid"]):
            page = page_of(listing, request)
            return page, f"; the search leaves {page['rowCount']:,}" if request.get("filterModel") else ""
        lost = dict.fromkeys(("gene", "title", "site", "state"), "Expired: change a control")
        return {"rowData": [lost], "rowCount": request["startRow"] + 1}, ""

    # A click on a site goes to the Region page's store, and the page back up to its figure.
    app.clientside_callback(
        """() => {
            const cell = dash_clientside.callback_context.triggered[0]?.value;
            if (cell?.colId === "site" && document.getElementById("region-list")) {
                dash_clientside.set_props("region-pick", {data: {points: [cell.value], at: Date.now()}});
                scrollTo(0, 0);
            }
        }""",
        Input({"grid": ALL}, "cellClicked"),
    )
