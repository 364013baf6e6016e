"""Drawing the open page again."""

from dash import Dash, Input, Output


def register(app: Dash) -> None:
    """Draw the page again when a job ends, and never draw it over itself. See assets/redraw.js."""
    app.clientside_callback(
        "(active, ended) => atlas.redrawAfterJobs(active, ended)",
        Input("jobs-active", "data"),
        Input("jobs-ended", "data"),
    )
    app.clientside_callback(
        "(place) => atlas.clearSamePage(place)",
        Output("page", "children", allow_duplicate=True),
        Input("url", "data"),
        prevent_initial_call=True,
    )
