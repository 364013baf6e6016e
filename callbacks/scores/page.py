"""The Scores page's controls."""

import json
from contextlib import suppress
from typing import Any

from dash import Dash, Input, Output, State, no_update

from conatlas.api.scores.sections.selection import cell_types, stored_fits
from conatlas.callbacks import choices, uploads, views
from conatlas.callbacks.scores import stored, variants
from conatlas.callbacks.scores.variants import ROLE_CONTROLS
from conatlas.callbacks.site import Site
from conatlas.components.pages import scores as layout
from conatlas.components.pages.controls import Form, Options, View, options
from conatlas.data.errors import InputError
from conatlas.pipeline.io.source import MAX_FILE_BYTES

TABS = {
    "classes": variants.classification,
    "effects": variants.measured_effects,
    "thresholds": variants.thresholds,
    "tracks": stored.tracks,
    "selection": stored.selection,
}
CONTROLS = (*variants.CONTROLS, "tab", "tracks", "elements", "informative", "fit", "cell")
PUBLISHED_SET = "clinvar-common"
# What was chosen for one set of variants, or one file, says nothing of the next.
RESET_FOR_NEW_SET: View = {
    "scores": [],
    "match": [],
    "stored": [],
    "reverse": [],
    "segments": None,
    "positive": "",
    "negative": "",
    **dict.fromkeys(ROLE_CONTROLS),
}


def page(site: Site, visit: views.Visit) -> list[Any]:
    """The layout. Unless the link names a set, it opens on ClinVar's if that was fetched, else on the first."""
    view = visit.view(layout.VIEW)
    store = site.store
    offered = {
        "sets": choices.datasets(store, "labelled"),
        "tracks": choices.datasets(store, "scores"),
        "fits": options({dataset.name: dataset.title for dataset in stored_fits(store)}),
        "assemblies": choices.assemblies(store),
    }
    if view["tab"] not in TABS:
        view["tab"] = layout.VIEW["tab"]
    if not view["set"]:
        view["set"] = PUBLISHED_SET if store.exists(PUBLISHED_SET) else _first_value(offered["sets"])
    if not view["fit"]:
        view["fit"] = _first_value(offered["fits"])
    return layout.layout(Form("scores", view, MAX_FILE_BYTES), offered)


def _first_value(offered: Options) -> str:
    return offered[0]["value"] if offered else ""


def _role_pickers(site: Site, view: View) -> dict[str, tuple[Options, str]]:
    """For each role: the upload's columns, and as a placeholder the one that has the role."""
    if view["file"]:
        with suppress(InputError):  # the panel says why
            table, roles = variants.upload(site, view)
            columns = options(choices.column_options(table))
            taken = {f"role_{role}": table.label(column) for role, column in roles.items()}
            return {control: (columns, taken.get(control, "(none)")) for control in ROLE_CONTROLS}
    return dict.fromkeys(ROLE_CONTROLS, ([], ""))


def _score_pickers(site: Site, view: View) -> dict[str, Any]:
    """The scores to choose from, and whether the size of a large effect is asked for."""
    try:
        labelled = variants.whole_set(site, view)
    except InputError:  # the panel says why
        return {"scores": no_update, "reverse": no_update, "segments": no_update, "hide_large": True}
    all_scores = list(dict.fromkeys([*labelled.scores, *view["stored"]]))
    return {
        "scores": list(labelled.scores),
        "reverse": all_scores,
        "segments": all_scores,
        "hide_large": labelled.has("label") or view["tab"] == "effects",
    }


def register(app: Dash, site: Site) -> None:
    """One callback draws the open tab and fills the pickers that depend on the set."""
    views.remember(app, "scores", layout.VIEW, [*variants.READING, "assembly", "elements", "informative"])
    for zone in ("file", "elements", "informative"):
        uploads.register_zone(app, site, f"scores-{zone}")
    app.clientside_callback(
        f"(tab) => {json.dumps(list(layout.SHOWN.values()))}.map((tabs) => !tabs.includes(tab))",
        [Output(f"scores-ask-{group}", "hidden") for group in layout.SHOWN],
        Input("scores-tab", "value"),
    )

    @app.callback(
        output={
            "panel": Output("scores-view", "children"),
            "values": views.wires(Output, "scores", RESET_FOR_NEW_SET),
            "roles": {
                control: (Output(f"scores-{control}", "data"), Output(f"scores-{control}", "placeholder"))
                for control in ROLE_CONTROLS
            },
            "scores": Output("scores-scores", "data"),
            "reverse": Output("scores-reverse", "data"),
            "chosen_for": Output("scores-chosen-for", "data"),
            "segments": Output("scores-segments", "data"),
            "hide_large": Output("scores-ask-large", "hidden"),
            "hide_columns": Output("scores-columns", "hidden"),
            "disable_set": Output("scores-set", "disabled"),
            "cells": Output("scores-cell", "data"),
            "hide_cells": Output("scores-ask-cell", "hidden"),
        },
        inputs={"view": views.wires(Input, "scores", CONTROLS)},
        state={"chosen_for": State("scores-chosen-for", "data")},
    )
    def draw(view: View, chosen_for: list[str]) -> dict[str, Any]:
        # Which control fired does not tell: on opening the page, the upload's does.
        reset = RESET_FOR_NEW_SET if layout.variants_of(view) != chosen_for else {}
        view = {**view, **reset}
        receipt = view["file"] or {}
        cells = cell_types(site.store, view["fit"])
        return {
            "roles": _role_pickers(site, view),
            **_score_pickers(site, view),
            "panel": site.render(TABS[view["tab"]](site, view), upload=receipt.get("token", "")),
            "values": {control: reset.get(control, no_update) for control in RESET_FOR_NEW_SET},
            "chosen_for": layout.variants_of(view),
            "hide_columns": not receipt,
            "disable_set": bool(receipt),
            "cells": cells,
            "hide_cells": not cells,
        }
