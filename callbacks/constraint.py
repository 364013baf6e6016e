"""The Constraint page: its controls, connected to the blocks of api/constraint."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from dash import Dash, Input, Output, html
from dash.development.base_component import Component

from conatlas.api.constraint import checks
from conatlas.api.constraint.z_scores import ZPlots, gene_listing, z_plots
from conatlas.callbacks import choices, uploads, views
from conatlas.callbacks.site import Site, problem
from conatlas.components.blocks import Block, Listing
from conatlas.components.figures.z_scores import CLASS_LABELS, NULL_LABELS, SCORE_LABELS
from conatlas.components.links import gene_link
from conatlas.components.pages import constraint as layout
from conatlas.components.pages.controls import Form, View
from conatlas.components.panels import chart_card, note
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.constraint.comparisons import GeneScores, read_gene_scores
from conatlas.pipeline.constraint.releases import Release, default_release, read_release
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.genes.sets import GeneSet, from_text, stored_sets
from conatlas.pipeline.io.source import MAX_FILE_BYTES

CONTROLS = ("release", "class", "set", "list", "against", "tab", "score", "other", "scores_file", "column", "sets")
CHECK_TABS = ("model", "dnds", "compare", "sets")  # all but the Scores tab
ALLOWED_VALUES = {"class": CLASS_LABELS, "tab": layout.TABS, "score": SCORE_LABELS, "against": NULL_LABELS}
Selection = dict[str, Any] | None  # what a chart reports: its `points` are genes, or the ends of bins


def page(site: Site, visit: views.Visit) -> list[Component]:
    """The page as its URL asks for it. A value that no control offers becomes the default."""
    view = visit.view(layout.VIEW)
    for control, allowed in ALLOWED_VALUES.items():
        if view[control] not in allowed:
            view[control] = layout.VIEW[control]
    removed = choices.drop_removed(site, view, ["release"])
    view["release"] = view["release"] or default_release(site.store)
    sets = choices.gene_sets(site.store, [view["set"], *view["sets"]])
    releases = choices.datasets(site.store, "constraint")
    return [*removed, *layout.layout(Form("constraint", view, MAX_FILE_BYTES), releases, sets)]


def _overlay(store: Store, view: View) -> GeneSet | None:
    """A pasted list comes before a chosen set."""
    if view["list"].strip():
        return from_text("pasted", "Pasted list", view["list"], gene_index(store))
    if view["set"]:
        (gene_set,) = stored_sets(store, [view["set"]])
        return gene_set
    return None


@lru_cache(maxsize=6)
def _plain_plots(release: Dataset, kind: str) -> ZPlots:
    return z_plots(read_release(release), kind)


def plots(store: Store, view: View) -> ZPlots:
    """The charts of the Scores tab. An overlay that cannot be read leaves them plain, under a note of why."""
    release = store.get(view["release"], "constraint")
    try:
        overlay = _overlay(store, view)
    except InputError as error:
        return _plain_plots(release, view["class"])._replace(notes=[problem(error)])
    if overlay is None:
        return _plain_plots(release, view["class"])
    return z_plots(read_release(release), view["class"], overlay, matched=view["against"] != "all")


def table(store: Store, view: View, bins: Selection, points: Selection) -> Iterator[Block]:
    """The genes under the Scores tab, narrowed to what is selected on its charts."""
    release = read_release(store.get(view["release"], "constraint"))
    try:
        overlay = _overlay(store, view)
    except InputError:
        overlay = None  # the plots' panel says why
    selected = points["points"] if points else None
    yield gene_listing(release, view["class"], gene_set=overlay, z_range=_z_range(bins), selected=selected)


def _z_range(bins: Selection) -> tuple[float, float] | None:
    """JSON has no infinity, so the open ends of the first and last bins come as null."""
    if not bins or not bins["points"]:
        return None
    starts, ends, *_ = np.array(bins["points"], dtype=float).T
    return np.nan_to_num(starts, nan=-np.inf).min(), np.nan_to_num(ends, nan=np.inf).max()


def check_tab(site: Site, view: View) -> Iterator[Block]:
    """The blocks of whichever of CHECK_TABS is open."""
    release = read_release(site.store.get(view["release"], "constraint"))
    if view["tab"] == "model":
        yield from checks.model(release)
    elif view["tab"] == "dnds":
        yield from checks.dnds(release)
    elif view["tab"] == "compare":
        yield from checks.comparison(release, view["score"], _other_score(site, release, view))
    else:
        sets = checks.sets_to_show(site.store, view["sets"])
        yield from checks.gene_sets(release, sets, [view["class"]])


def _other_score(site: Site, release: Release, view: View) -> checks.OtherScore:
    if view["scores_file"]:
        return checks.score_of_table(_uploaded_scores(site, view), view["column"], view["scores_file"]["name"])
    return checks.score_of_release(site.store, release, view["score"], view["other"])


def _uploaded_scores(site: Site, view: View) -> GeneScores:
    source = uploads.held(site, view["scores_file"])
    return site.remembered(
        ["gene scores", view["scores_file"]["token"]],
        lambda: read_gene_scores(source, gene_index(site.store)),
        lambda scores: int(scores.table.memory_usage().sum()),
    )


def _with_gene_links(blocks: Iterator[Block], view: View) -> Iterator[Block]:
    """A link names the release, since the gene may be another organism's or one of its rows alone."""
    path = partial(gene_link, release=view["release"])
    for block in blocks:
        if isinstance(block, Listing):
            columns = [column._replace(link=path) if column.field == "gene" else column for column in block.columns]
            yield replace(block, columns=columns)
        else:
            yield block


def _scores_panel(store: Store, view: View) -> Component:
    try:
        notes, histogram, scatter = plots(store, view)
    except InputError as error:
        return note(problem(error))
    cards = [
        chart_card(histogram, select="constraint-bins"),
        chart_card(scatter, select="constraint-points"),
    ]
    return html.Div([*map(note, notes), *cards], className="blocks")


def register(app: Dash, site: Site) -> None:
    """Add the page's callbacks to the app."""
    _register_controls(app, site)
    _register_panels(app, site)


def _register_controls(app: Dash, site: Site) -> None:
    views.remember(app, "constraint", layout.VIEW, ["list", "scores_file", "column"])
    for control in ("constraint-set", "constraint-sets"):
        choices.register_set_search(app, site.store, control)
    uploads.register_zone(app, site, "constraint-scores_file")
    app.clientside_callback(
        f"(tab) => {list(layout.TABS)}.map((key) => key !== tab)",
        [Output(f"constraint-ask-{tab}", "hidden") for tab in layout.TABS],
        Input("constraint-tab", "value"),
    )

    @app.callback(
        Output("constraint-column", "data"), inputs={"view": views.wires(Input, "constraint", ["scores_file"])}
    )
    def offer_columns(view: View) -> list[str]:
        if not view["scores_file"]:
            return []
        try:
            return _uploaded_scores(site, view).table.columns.tolist()
        except InputError:
            return []  # the plots' panel says why


def _register_panels(app: Dash, site: Site) -> None:
    controls = views.wires(Input, "constraint", CONTROLS)

    @app.callback(
        output=[
            Output("constraint-plots", "children"),
            Output("constraint-bins", "data"),
            Output("constraint-points", "data"),
        ],
        inputs={"view": controls},
    )
    def draw(view: View) -> list[Any]:
        """New charts have nothing selected."""
        if view["tab"] in CHECK_TABS:
            return [site.render(_with_gene_links(check_tab(site, view), view)), None, None]
        return [_scores_panel(site.store, view), None, None]

    @app.callback(
        Output("constraint-table", "children"),
        inputs={
            "view": controls,
            "bins": Input("constraint-bins", "data"),
            "points": Input("constraint-points", "data"),
        },
    )
    def list_genes(view: View, bins: Selection, points: Selection) -> Component | None:
        if view["tab"] in CHECK_TABS:
            return None
        return site.render(_with_gene_links(table(site.store, view, bins, points), view))
