"""The Conservation states page."""

from typing import Any, NamedTuple

import pandas as pd
from dash import Dash, Input, Output, State, ctx
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from conatlas.api.states import charts
from conatlas.callbacks import views
from conatlas.callbacks.site import Site
from conatlas.components.blocks import Note
from conatlas.components.pages import states as layout
from conatlas.components.pages.controls import Form, View, options
from conatlas.components.panels import note
from conatlas.data.dataset import Dataset
from conatlas.data.errors import some
from conatlas.pipeline.conshmm.states.model_folds import model_folds
from conatlas.pipeline.conshmm.states.stored_models import ModelView, model_view

PUBLISHED_MODEL = "hg19-100way"
NO_MODEL = Note("The store has no state model. Fetch or import one on the", links=[("Data page", "data")])
PICKERS = ("organism", "assembly", "model")
SUBSETS = ("states", "species")


class _Control(NamedTuple):
    value: Any
    choices: list[Any]


def page(site: Site, visit: views.Visit) -> list[Component]:
    """The page's controls as the URL sets them. The callbacks then fill its panels."""
    models = site.store.datasets("state_model")
    if not models:
        return [note(NO_MODEL)]
    view = visit.view(layout.VIEW)
    if view["show"] not in layout.SHOW:
        view["show"] = "both"
    notes = []
    if view["model"] and view["model"] not in [model.name for model in models]:
        # The rest of the link goes too: another model's states and clades would mean something else here.
        fallback = _model_table(models)["model"].iloc[0]
        notes.append(Note(f"The model “{some([view['model']])}” is not available here, so this opened {fallback}."))
        view = {**layout.VIEW, "model": fallback}
    return layout.layout(Form("states", view), fetched=site.store.exists(PUBLISHED_MODEL), notes=notes)


def _model_table(models: list[Dataset]) -> pd.DataFrame:
    """A row for each: human ones first, and those of whole genomes before those of excerpts."""
    table = pd.DataFrame(
        {"model": model.name, "assembly": model.manifest.assembly, "excerpt": False} | model.manifest.parameters
        for model in models
    )
    return table.assign(not_human=table["organism"] != "Human").sort_values(["not_human", "excerpt"], kind="stable")


def _pickers(models: list[Dataset], changed: str, value: str) -> dict[str, _Control]:
    """All three pickers, set to the first model that has this value in the one that changed."""
    table = _model_table(models)
    fitting = table[table[changed] == value]
    picked = table.iloc[0] if fitting.empty else fitting.iloc[0]
    of_organism = table[table["organism"] == picked["organism"]]
    of_assembly = of_organism[of_organism["assembly"] == picked["assembly"]]
    alignments = of_assembly["alignment"]
    labels = alignments.mask(alignments.duplicated(keep=False), alignments + ", " + of_assembly["model"])
    return {
        "organism": _Control(picked["organism"], table["organism"].unique().tolist()),
        "assembly": _Control(picked["assembly"], of_organism["assembly"].unique().tolist()),
        "model": _Control(picked["model"], options(dict(zip(of_assembly["model"], labels, strict=True)))),
    }


def _state_numbers(model: ModelView) -> list[str]:
    return [str(state) for state in sorted(model.states.index)]


def _subset_choices(model: ModelView) -> dict[str, list[Any]]:
    groups = options(dict(zip(model.states["group"], model.states["group_name"], strict=True)))
    clades = [clade for clade in model.species["clade"].dropna().unique() if clade not in model.species.index]
    species = options(model.species["name"].to_dict())
    return {
        "states": [{"group": "Inferred groups", "items": groups}, {"group": "States", "items": _state_numbers(model)}],
        "species": [{"group": "Clades", "items": clades}, {"group": "Species", "items": species}],
    }


def register(app: Dash, site: Site) -> None:
    """Connect the pickers to each other, and to the heatmap, the panels below it and one state's drawer."""
    views.remember(app, "states", layout.VIEW)
    control_outputs = {
        key: (Output(f"states-{key}", "value"), Output(f"states-{key}", "data")) for key in (*PICKERS, *SUBSETS)
    }

    @app.callback(
        output={
            **control_outputs,
            "state": Output("states-state", "data"),
            "lacks_enrichments": Output("states-scale", "disabled"),
        },
        inputs={"chosen": views.wires(Input, "states", PICKERS), "kept": views.wires(State, "states", SUBSETS)},
    )
    def pick(chosen: dict[str, Any], kept: dict[str, Any]) -> dict[str, Any]:
        changed = str(ctx.triggered_id or "model").removeprefix("states-")
        controls = _pickers(site.store.datasets("state_model"), changed, chosen[changed])
        model = model_view(site.store.get(controls["model"].value, "state_model"))
        for key, choices in _subset_choices(model).items():
            # A link's subsets are kept. Another model's would not fit this one.
            controls[key] = _Control([] if ctx.triggered_id else kept[key], choices)
        return {
            **{key: tuple(control) for key, control in controls.items()},
            "state": _state_numbers(model),
            "lacks_enrichments": not model_folds(site.store, model),
        }

    @app.callback(
        Output("states-heatmap", "children"),
        inputs={"view": views.wires(Input, "states", ["model", "show", "scale", "open", *SUBSETS])},
    )
    def draw_heatmap(view: View) -> Component:
        shown = charts.HeatmapView(
            states=view["states"],
            species=view["species"],
            open_clades=view["open"],
            show=view["show"],
            scale=view["scale"],
        )
        return site.render(charts.heatmap(site.store, view["model"], shown), "states-click")

    @app.callback(Output("states-more", "children"), Input("states-model", "value"))
    def draw_shares(name: str) -> Component:
        return site.render(charts.shares(site.store, name), "states-click")

    @app.callback(
        Output("states-details", "children"), Input("states-model", "value"), Input("states-unfold", "n_clicks")
    )
    def draw_details(name: str, clicks: int | None) -> Component | None:
        return site.render(charts.model_details(site.store, name), "states-click") if clicks else None

    @app.callback(
        Output("states-open", "value"),
        Input("states-click", "data"),
        State("states-open", "value"),
        prevent_initial_call=True,
    )
    def open_or_close_clade(click: dict[str, Any] | None, open_clades: list[str]) -> list[str]:
        point = click["points"][0] if click else None
        if not isinstance(point, dict):
            raise PreventUpdate
        return sorted(set(open_clades) ^ {point["clade"]})

    @app.callback(
        Output("states-state", "value"),
        Output("states-drawer", "opened"),
        Output("states-drawer", "title"),
        Output("states-detail", "children"),
        inputs={
            "state": Input("states-state", "value"),
            "click": Input("states-click", "data"),
            "is_open": Input("states-drawer", "opened"),
            "name": Input("states-model", "value"),
        },
    )
    def open_state(*, state: str | None, click: dict[str, Any] | None, is_open: bool, name: str) -> tuple[Any, ...]:
        if ctx.triggered_id == "states-click" and click:
            point = click["points"][0]
            if not isinstance(point, int):
                raise PreventUpdate
            state = str(point)
        was_closed = ctx.triggered_id == "states-drawer" and not is_open
        if was_closed or not (state and state.isdecimal()):
            return None, False, "", None
        detail = site.render(charts.state_detail(site.store, name, int(state)), "states-click")
        return state, True, f"State {state}", detail
