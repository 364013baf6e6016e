"""The Conservation states page."""

from typing import Any, NamedTuple

import pandas as pd
from dash import Dash, Input, Output, State, ctx
from dash.development.base_component import Component

from conatlas.api.states import charts
from conatlas.callbacks import views
from conatlas.callbacks.site import Site
from conatlas.components.blocks import Note
from conatlas.components.pages import states as layout
from conatlas.components.pages.controls import Form, View, options
from conatlas.components.panels import note
from conatlas.data.dataset import Dataset
from conatlas.pipeline.conshmm.states.stored_models import ModelView, model_enrichments, model_view

PUBLISHED_MODEL = "hg19-100way"
NO_MODEL = Note("The store has no state model. Fetch or import one on the", links=[("Data page", "data")])
PICKERS = ("organism", "assembly", "model")
SUBSETS = ("states", "species")


class _Control(NamedTuple):
    value: Any
    choices: list[Any]


def page(site: Site, visit: views.Visit) -> list[Component]:
    """The page's controls as the URL sets them. The callbacks then fill its panels."""
    if not site.store.datasets("state_model"):
        return [note(NO_MODEL)]
    view = visit.view(layout.VIEW)
    if view["show"] not in layout.SHOW:
        view["show"] = "both"
    return layout.layout(Form("states", view), fetched=site.store.exists(PUBLISHED_MODEL))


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
    groups = options({group: f"Group {group}" for group in model.states["group"].unique()})
    clades = [clade for clade in model.species["clade"].dropna().unique() if clade not in model.species.index]
    species = options(model.species["name"].to_dict())
    return {
        "states": [{"group": "Inferred groups", "items": groups}, {"group": "States", "items": _state_numbers(model)}],
        "species": [{"group": "Clades", "items": clades}, {"group": "Species", "items": species}],
    }


def register(app: Dash, site: Site) -> None:
    """Connect the pickers to each other, and to the heatmap, the panel below it and one state's drawer."""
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
        name, model_choices = controls["model"]
        if changed == "model" and chosen["model"] and chosen["model"] != name:
            # A link to a model that is not here must not show another one in its place.
            controls["model"] = _Control(chosen["model"], [chosen["model"], *model_choices])
        model = model_view(site.store.get(name, "state_model"))
        for key, choices in _subset_choices(model).items():
            # A link's subsets are kept. Another model's would not fit this one.
            controls[key] = _Control([] if ctx.triggered_id else kept[key], choices)
        return {
            **{key: tuple(control) for key, control in controls.items()},
            "state": _state_numbers(model),
            "lacks_enrichments": model_enrichments(site.store, model).folds is None,
        }

    @app.callback(
        Output("states-heatmap", "children"),
        inputs={"view": views.wires(Input, "states", ["model", "show", "scale", *SUBSETS])},
    )
    def draw_heatmap(view: View) -> Component:
        blocks = charts.heatmap(
            site.store,
            view["model"],
            states=view["states"],
            species=view["species"],
            show=view["show"],
            scale=view["scale"],
        )
        return site.render(blocks, "states-click")

    @app.callback(Output("states-more", "children"), Input("states-model", "value"))
    def draw_overview(name: str) -> Component | None:
        if not site.store.exists(name):
            return None
        return site.render(charts.overview(site.store, name), "states-click")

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
            state = str(click["points"][0])
        was_closed = ctx.triggered_id == "states-drawer" and not is_open
        if was_closed or not (state and state.isdecimal()):
            return None, False, "", None
        detail = site.render(charts.state_detail(site.store, name, int(state)), "states-click")
        return state, True, f"State {state}", detail
