"""Telling what the user did from a page that was only drawn again."""

from dash import ctx
from dash.exceptions import PreventUpdate


def is_redraw() -> bool:
    """When a page is drawn over itself, Dash reports all its controls as changed, even buttons that have no click."""
    return any(trigger["prop_id"].endswith("n_clicks") and not trigger["value"] for trigger in ctx.triggered)


def touched_controls() -> set[str]:
    """The IDs of the controls that the user has just changed or pressed."""
    if is_redraw():
        return set()
    return {str(control) for control in ctx.triggered_prop_ids.values()}


def stop_if_redraw() -> None:
    """For the start of a button's callback."""
    if is_redraw():
        raise PreventUpdate
