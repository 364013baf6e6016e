"""Rows of long tables, sorted and searched on the server."""

from typing import Any

from dash import ALL, MATCH, Dash, Input, Output, ctx, no_update

from conatlas.callbacks.site import Site
from conatlas.components.blocks import Listing
from conatlas.components.panels import PAGE_ROWS


def page_of(listing: Listing, request: dict[str, Any]) -> dict[str, Any]:
    """The rows that the browser's grid asks for, after its searches and its sorting."""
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
    start = request["startRow"]
    return {"rowData": listing.cells(table.iloc[start : start + PAGE_ROWS]), "rowCount": len(table)}


def register(app: Dash, site: Site) -> None:
    """Answer every grid's requests for rows, and pass on clicks on its sites."""

    @app.callback(Output({"grid": MATCH}, "getRowsResponse"), Input({"grid": MATCH}, "getRowsRequest"))
    def rows(request: dict[str, Any] | None) -> Any:
        if not request:
            return no_update
        if listing := site.listings.get(ctx.outputs_list["id"]["grid"]):
            return page_of(listing, request)
        lost = dict.fromkeys(("gene", "title", "site", "state"), "Expired: change a control")
        return {"rowData": [lost], "rowCount": request["startRow"] + 1}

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
