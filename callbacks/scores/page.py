"""The Scores page's controls."""

import json
from typing import Any

from dash import Dash, Input, Output, ctx, no_update

from conatlas.callbacks import choices, uploads, views
from conatlas.callbacks.scores import stored, variants
from conatlas.callbacks.site import Site
from conatlas.components.pages import scores as layout
from conatlas.components.pages.controls import Form, View, options
from conatlas.data import queries
from conatlas.data.errors import InputError
from conatlas.pipeline.io.source import MAX_FILE_BYTES

TABS = {
    "classes": variants.classification,
    "effects": variants.measured_effects,
    "thresholds": variants.thresholds,
    "tracks": stored.tracks,
    "selection": stored.selection,
}
PUBLISHED_SET = "clinvar-common"
ROLES = [f"role_{role}" for role in layout.ROLES]
# What was chosen for one set of variants, or one file, says nothing of the next.
PER_SET: View = {
    "scores": [],
    "match": [],
    "stored": [],
    "segments": None,
    "positive": "",
    "negative": "",
    **dict.fromkeys(ROLES),
}


def page(site: Site, visit: views.Visit) -> list[Any]:
    view, store = visit.view(layout.VIEW), site.store
    offered = {
        "sets": choices.datasets(store, "labelled"),
        "tracks": choices.datasets(store, "scores"),
        "fits": options({own.name: own.title for own in stored.fits(store)}),
        "assemblies": choices.assemblies(store),
    }
    view["tab"] = view["tab"] if view["tab"] in TABS else layout.VIEW["tab"]
    view["set"] = view["set"] or PUBLISHED_SET * store.exists(PUBLISHED_SET)
    for key, own in (("set", "sets"), ("fit", "fits")):
        view[key] = view[key] or next((option["value"] for option in offered[own]), "")
    return layout.layout(Form("scores", view, MAX_FILE_BYTES), offered)


def _offers(site: Site, view: View) -> dict[str, Any]:
    """What the pickers hold. Where the set cannot be read, the panel says why."""
    found: dict[str, Any] = {"roles": dict.fromkeys(ROLES, ([], "")), "names": [[], []], "labelled": True}
    try:
        if view["file"]:
            table, roles = variants.upload(site, view)
            columns = options(choices.column_options(table))
            taken = {f"role_{role}": table.label(column) for role, column in roles.items()}
            found["roles"] = {key: (columns, taken.get(key, "(none)")) for key in ROLES}
        whole = variants.whole_set(site, view)
        found["names"] = [list(whole.scores), [*whole.scores, *view["stored"]]]
        found["labelled"] = whole.has("label") or view["tab"] == "effects"
    except InputError:
        pass
    return found


def register(app: Dash, site: Site) -> None:
    views.remember(app, "scores", layout.VIEW, [*variants.READING, "assembly", "elements", "informative"])
    for key in ("file", "elements", "informative"):
        uploads.register_zone(app, site, f"scores-{key}")
    app.clientside_callback(
        f"(tab) => {json.dumps(list(layout.SHOWN.values()))}.map((tabs) => !tabs.includes(tab))",
        [Output(f"scores-ask-{key}", "hidden") for key in layout.SHOWN],
        Input("scores-tab", "value"),
    )
    controls = (*variants.CONTROLS, "tab", "tracks", "elements", "informative", "fit", "cell")

    @app.callback(
        output={
            "panel": Output("scores-view", "children"),
            "values": views.wires(Output, "scores", PER_SET),
            "roles": {key: (Output(f"scores-{key}", "data"), Output(f"scores-{key}", "placeholder")) for key in ROLES},
            "names": [Output(f"scores-{key}", "data") for key in ("scores", "segments")],
            "labelled": Output("scores-ask-large", "hidden"),
            "stored": Output("scores-columns", "hidden"),
            "uploaded": Output("scores-set", "disabled"),
            "cells": (Output("scores-cell", "data"), Output("scores-ask-cell", "hidden")),
        },
        inputs={"view": views.wires(Input, "scores", controls)},
    )
    def draw(view: View) -> dict[str, Any]:
        changes = PER_SET if ctx.triggered_id in ("scores-set", "scores-file") else {}
        view = {**view, **changes}
        fits = [own for own in stored.fits(site.store) if own.name == view["fit"]]
        cells = [cell for own in fits for cell in queries.table(own, "classes")["cell"].unique() if cell]
        return _offers(site, view) | {
            "panel": site.render(TABS[view["tab"]](site, view), upload=(view["file"] or {}).get("token", "")),
            "values": {key: changes.get(key, no_update) for key in PER_SET},
            "stored": not view["file"],
            "uploaded": bool(view["file"]),
            "cells": (cells, not cells),
        }
