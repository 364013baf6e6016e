"""Rows of long tables, sorted and searched on the server."""

from typing import Any

from dash import ALL, MATCH, Dash, Input, Output, ctx, no_update

from conatlas.callbacks.site import Site
from conatlas.components.blocks import Listing
from conatlas.components.panels import PAGE_ROWS


def page_of(listing: Listing, request: dict[str, Any]) -> dict[str, Any]:
    table, fields = listing.table, [column.field for column in listing.columns]
    for field, search in (request.get("filterModel") or {}).items():
        if field in fields:
            table = table[table[field].astype("str").str.contains(search["filter"].strip(), case=False, regex=False)]
    if order := [by for by in request.get("sortModel") or [] if by["colId"] in fields]:
        ascending = [by["sort"] == "asc" for by in order]
        table = table.sort_values([by["colId"] for by in order], ascending=ascending, kind="stable")
    start = request["startRow"]
    return {"rowData": listing.cells(table.iloc[start : start + PAGE_ROWS]), "rowCount": len(table)}


def register(app: Dash, site: Site) -> None:
    @app.callback(Output({"grid": MATCH}, "getRowsResponse"), Input({"grid": MATCH}, "getRowsRequest"))
    def rows(request: dict[str, Any] | None) -> Any:
        if not request:
            return no_update
        if listing := site.listings.get(ctx.outputs_list["id"]["grid"]):
            return page_of(listing, request)
        lost = dict.fromkeys(("gene", "title", "site", "state"), "Expired: change a control")
        return {"rowData": [lost], "rowCount": request["startRow"] + 1}

    # A click in a column of links goes to its page's store.
    app.clientside_callback(
        """() => {
            const cell = dash_clientside.callback_context.triggered[0]?.value;
            const links = {gene: ["constraint-plots", "constraint-click"], site: ["region-list", "region-pick"]};
            const [panel, store] = links[cell?.colId] || [];
            if (store && document.getElementById(panel))
                dash_clientside.set_props(store, {data: {points: [cell.value], at: Date.now()}});
        }""",
        Input({"grid": ALL}, "cellClicked"),
    )
