"""The Conservation states page."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from dash import Dash, Input, Output, State, ctx
from dash.development.base_component import Component

from conatlas.callbacks import views
from conatlas.callbacks.site import Site
from conatlas.components import text
from conatlas.components.blocks import About, Block, Note, cited
from conatlas.components.figures import states as figures
from conatlas.components.figures.emissions import HALVES, MEANINGS, clade_colours, emission_heatmap
from conatlas.components.links import link
from conatlas.components.pages import states as layout
from conatlas.components.pages.controls import Form, View, options
from conatlas.components.panels import note
from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states.view import (
    ModelView,
    enrichments,
    leaving,
    made_with,
    model_view,
    segmentation_of,
)

PUBLISHED_MODEL = "hg19-100way"
NO_MODEL = Note("The store has no state model. Fetch or import one on the", links=[("Data page", "data")])
SCALE_NAMES = {"fold": "one log scale", "column": "each column scaled from its least to its greatest"}


def page(site: Site, visit: views.Visit) -> list[Component]:
    if not site.store.datasets("state_model"):
        return [note(NO_MODEL)]
    view = visit.view(layout.VIEW)
    view["show"] = view["show"] if view["show"] in layout.SHOW else "both"
    return layout.layout(Form("states", view), fetched=site.store.exists(PUBLISHED_MODEL))


def _about(model: ModelView) -> About:
    credit, facts = model.dataset.manifest.credit, model.dataset.manifest.parameters
    bases = f" ({facts['bases']:,} bases)" if "bases" in facts else ""
    flag = "Learned from an excerpt" * bool(facts.get("excerpt"))
    return About(f"{model.dataset.title}. {credit.citation or credit.source}{bases}", flag, cited(model.dataset))


def _scope(dataset: Dataset, bases: int) -> str:
    scope = "bases of an excerpt" if dataset.manifest.parameters.get("excerpt") else "segmented bases"
    if dataset.manifest.origin == "user":  # the figure's credit is the model's, whose authors did not make this
        scope += f" (from your {dataset.name})"
    return f"the {bases:,} {scope}"


def heatmap(store: Store, view: View) -> Iterator[Block]:
    model = model_view(store.get(view["model"], "state_model"))
    states, species, how = model.states, model.species, model.dataset.manifest.parameters
    if view["states"]:
        states = states[states.index.astype(str).isin(view["states"]) | states["group"].isin(view["states"])]
    if view["species"]:
        species = species[species.index.isin(view["species"]) | species["clade"].isin(view["species"])]
    if states.empty or species.empty:
        raise InputError("This model has none of the chosen states or species. Clear those two lists.")
    halves = {h: getattr(model, h).loc[states.index, species.index] for h in HALVES if view["show"] in (h, "both")}
    folds, computed = enrichments(store, model) if view["scale"] in SCALE_NAMES else (None, [])
    method = (
        f"Matched is {MEANINGS['matched']}. {len(states)} of {len(model.states)} states, {how['state_order']}; "
        f"groups are inferred by clustering. {len(species)} of {len(model.species)} species, {how['species_order']}."
    )
    if folds is not None:
        scopes = " and ".join(dict.fromkeys(_scope(d, d.manifest.parameters["bases"]) for d in computed))
        method += f" Fold: the state's share of the annotation over its share of {scopes or 'all bases'}; "
        method += f"{SCALE_NAMES[view['scale']]}."
        folds = folds.loc[states.index]
    title = f"Conservation states of {model.dataset.title}"
    colours = clade_colours(model.species["clade"])
    yield emission_heatmap(halves, states, species, colours, folds, view["scale"], _about(model), title, method)


def _shares(store: Store, model: ModelView) -> tuple[pd.Series, str]:
    """From whichever source covers the most bases. An imported enrichment table is taken to cover the genome."""
    found = [
        (d.manifest.parameters["bases"], d, queries.table(d, "shares").set_index("state")["share"])
        for d in made_with(store, model.dataset, "enrichment")
    ]
    if segmentation := segmentation_of(store, model.dataset):
        bases = queries.table(segmentation, "coverage").set_index("state")["bases"]
        found.insert(0, (bases.sum(), segmentation, bases / bases.sum()))
    if found:
        total, dataset, shares = max(found, key=lambda own: own[0])
        # A few kilobases say nothing of a model that was learned on a genome.
        if not dataset.manifest.parameters.get("excerpt") or model.dataset.manifest.parameters.get("excerpt"):
            return shares.reindex(model.states.index, fill_value=0), _scope(dataset, total)
    return model.states["share"], "the bases that the enrichment table covers"


def more(store: Store, name: str) -> Iterator[Block]:
    model = model_view(store.get(name, "state_model"))
    shares, of = _shares(store, model)
    if shares.notna().any():
        yield figures.share_bars(model.states.assign(share=shares), _about(model), f"Of {of}.")
    if model.transitions is not None:
        yield figures.transition_heatmap(model.transitions, _about(model))
    if model.dataset.has("training"):
        yield figures.training_curve(queries.table(model.dataset, "training"), _about(model))


def detail(store: Store, name: str, state: int) -> Iterator[Block]:
    model = model_view(store.get(name, "state_model"))
    if state not in model.states.index:
        raise InputError(f"This model has no state {state}.")
    group, (shares, of) = model.states["group"][state], _shares(store, model)
    facts = [f"Inferred group {group}, in which on average {model.describe_groups()[group]}."]
    if pd.notna(shares[state]):
        facts.append(f"It holds {text.amount(100 * shares[state])}% of {of}.")
    run, chances = leaving(model.transitions, state) if model.transitions is not None else (None, pd.Series())
    facts.append(
        f"Mean run length under the model: {text.amount(run)} bases."
        if run
        else "Run length and next states need the full model file; only emissions were imported."
    )
    tables = made_with(store, model.dataset, "alleles")
    links = [(f"Its changes in {own.title}", link("changes", table=own.name, **{"from": state})) for own in tables]
    yield Note(" ".join(facts), links=links)
    table = model.species[["name"]].assign(aligned=model.aligned.loc[state], matched=model.matched.loc[state])
    yield figures.profile(state, table.reset_index(), _about(model), model.dataset.manifest.parameters["species_order"])
    if len(chances):
        yield figures.next_states(state, chances, model.states["group"], _about(model))


def _pickers(models: list[Dataset], chosen: dict[str, Any], changed: str) -> tuple[str, dict[str, Any]]:
    """The model that fits the picker just changed, and all three pickers' choices."""
    table = pd.DataFrame(
        {"model": m.name, "assembly": m.manifest.assembly, "excerpt": False} | m.manifest.parameters for m in models
    )
    table = table.assign(other=table["organism"] != "Human").sort_values(["other", "excerpt"], kind="stable")
    fits = table[table[changed] == chosen[changed]]
    own = (fits if len(fits) else table).iloc[0]
    relatives = table[table["organism"] == own["organism"]]
    same = relatives[relatives["assembly"] == own["assembly"]]
    labels = same["alignment"].mask(same["alignment"].duplicated(keep=False), same["alignment"] + ", " + same["model"])
    data = {
        "organism": table["organism"].unique().tolist(),
        "assembly": relatives["assembly"].unique().tolist(),
        "model": options(dict(zip(same["model"], labels, strict=True))),
    }
    return own["model"], {key: (own[key], data[key]) for key in data}


def _subsets(model: ModelView) -> dict[str, Any]:
    numbers = [str(state) for state in sorted(model.states.index)]
    groups = options({group: f"Group {group}" for group in model.states["group"].unique()})
    clades = [clade for clade in model.species["clade"].dropna().unique() if clade not in model.species.index]
    names = options(model.species["name"].to_dict())
    return {
        "states": [{"group": "Inferred groups", "items": groups}, {"group": "States", "items": numbers}],
        "species": [{"group": "Clades", "items": clades}, {"group": "Species", "items": names}],
        "state": numbers,
    }


def register(app: Dash, site: Site) -> None:
    views.remember(app, "states", layout.VIEW)
    pickers, subsets = ("organism", "assembly", "model"), ("states", "species")

    @app.callback(
        output={
            key: (Output(f"states-{key}", "value"), Output(f"states-{key}", "data")) for key in (*pickers, *subsets)
        }
        | {"state": Output("states-state", "data"), "plain": Output("states-scale", "disabled")},
        inputs={"chosen": views.wires(Input, "states", pickers), "kept": views.wires(State, "states", subsets)},
    )
    def pick(chosen: dict[str, Any], kept: dict[str, Any]) -> dict[str, Any]:
        changed = str(ctx.triggered_id or "model").removeprefix("states-")
        name, values = _pickers(site.store.datasets("state_model"), chosen, changed)
        if changed == "model" and chosen["model"] and chosen["model"] != name:
            # A link to a model that is not here must not show another one in its place.
            values["model"] = (chosen["model"], [chosen["model"], *values["model"][1]])
        model = model_view(site.store.get(name, "state_model"))
        data = _subsets(model)
        values |= {key: ([] if ctx.triggered_id else kept[key], data[key]) for key in subsets}
        return values | {"state": data["state"], "plain": enrichments(site.store, model)[0] is None}

    @app.callback(
        Output("states-heatmap", "children"),
        inputs={"view": views.wires(Input, "states", ["model", "show", "scale", *subsets])},
    )
    def draw(view: View) -> Component:
        return site.render(heatmap(site.store, view), "states-click")

    @app.callback(Output("states-more", "children"), Input("states-model", "value"))
    def draw_more(name: str) -> Component | None:
        return site.render(more(site.store, name), "states-click") if site.store.exists(name) else None

    @app.callback(
        Output("states-state", "value"),
        Output("states-drawer", "opened"),
        Output("states-drawer", "title"),
        Output("states-detail", "children"),
        Input("states-state", "value"),
        Input("states-click", "data"),
        Input("states-drawer", "opened"),
        Input("states-model", "value"),
    )
    def open_state(state: str | None, click: dict[str, Any] | None, opened: bool, name: str) -> tuple[Any, ...]:
        if ctx.triggered_id == "states-click" and click:
            state = str(click["points"][0])
        if not (state and state.isdecimal()) or (ctx.triggered_id == "states-drawer" and not opened):
            return None, False, "", None
        return state, True, f"State {state}", site.render(detail(site.store, name, int(state)), "states-click")
