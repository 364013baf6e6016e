"""The De novo page's results: the checks, and one section at a time."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from dash import Dash, Input, Output, State, no_update
from dash.development.base_component import Component

from conatlas.api.denovo.sections import SECTIONS, children, ledger
from conatlas.callbacks import allele_tables, choices, uploads, views
from conatlas.callbacks.denovo import reading, saving, sidebar
from conatlas.callbacks.site import Site, guarded, problem
from conatlas.components.blocks import Block
from conatlas.components.pages import denovo as layout
from conatlas.components.pages.controls import Form, View, options
from conatlas.components.panels import listing
from conatlas.components.theme import class_name
from conatlas.data.errors import InputError
from conatlas.pipeline.denovo.annotation import why_bare
from conatlas.pipeline.denovo.answers import DEFAULT_RISK
from conatlas.pipeline.denovo.trios import Limits
from conatlas.pipeline.genome.variants.headings import HEADINGS
from conatlas.pipeline.io.source import MAX_FILE_BYTES

# A fault in one tab's controls must not show in the others.
OWN_CONTROLS: dict[str, View] = {
    "sets": {"list": "", "sets_file": None},
    "compare": {"group_trios": "", "cut": "", "trait_cut": ""},
    "power": {"risk": ""},
    "states": {"callable": None},
}
KEPT = [*(key for own in OWN_CONTROLS.values() for key in own if key not in layout.VIEW), "split", "trait", "trait_set"]


def page(site: Site, visit: views.Visit) -> list[Component]:
    linked, analysed = visit.view(layout.VIEW), visit.analysed or {}
    view = {**analysed, **linked} if visit.search else {**linked, **analysed}
    view["tab"] = view["tab"] if view["tab"] in SECTIONS else "summary"
    offered = {
        "cohorts": choices.datasets(site.store, "cohort"),
        "rates": options({d.name: f"{d.name}: {d.title}" for d in site.store.datasets("rates")}),
        "releases": choices.datasets(site.store, "constraint"),
        "sets": choices.gene_sets(site.store, view["sets"]),
        "assemblies": choices.assemblies(site.store),
        "alleles": allele_tables.table_options(site.store.datasets("alleles"), view["alleles"]),
    }
    return layout.layout(Form("denovo", view, MAX_FILE_BYTES), offered, HEADINGS, DEFAULT_RISK, asdict(Limits()))


def section(site: Site, form: View, asked: View, tab: str) -> Iterator[Block]:
    for other, blank in OWN_CONTROLS.items():
        asked = asked if other == tab else {**asked, **blank}
    answers = reading.answers(site, form, asked, every_class=False)
    if answers.results.bare and tab != "states":
        yield problem(
            InputError(why_bare(answers.results.study.cases), answers.results.study.cases.title), "See the States tab."
        )._replace(tone="warning")
        return
    for part in SECTIONS[tab]:
        yield from guarded(part(answers))


def register(app: Dash, site: Site) -> None:
    views.remember(app, "denovo", layout.VIEW, KEPT)
    choices.register_set_search(app, site.store, "denovo-sets")
    for key in ("sets_file", "callable"):
        uploads.register_zone(app, site, f"denovo-{key}")
    sidebar.register(app, site)
    saving.register(app, site)
    pickers = ("class", "split", "trait")

    @app.callback(
        output={
            "header": Output("denovo-header", "children"),
            "shown": (Output("denovo-results", "hidden"), Output("denovo-welcome", "hidden")),
            "unused": [Output(f"denovo-ask-{key}", "hidden") for key in ("split", "trait")],
            "pickers": {key: (Output(f"denovo-{key}", "data"), Output(f"denovo-{key}", "value")) for key in pickers},
        },
        inputs={"form": Input("denovo-analysed", "data"), "chosen": views.wires(State, "denovo", pickers)},
    )
    def header(form: View | None, chosen: View) -> dict[str, Any]:
        blank: dict[str, Any] = {
            "header": None,
            "shown": (not form, bool(form)),
            "pickers": dict.fromkeys(pickers, (no_update,) * 2),
        }
        blank["unused"] = [True, True]
        if not form:
            return blank
        try:
            results = reading.results(site, form)
        except InputError:
            return blank  # the section says why
        study, cohort = results.study, results.study.cases
        actions = layout.actions(
            f"{cohort.title}: {cohort.trios:,} trios", can_save=site.writable and bool(study.intake)
        )
        if results.bare:
            return blank | {"header": [actions, site.render(children.who_was_counted(results))]}
        traits = choices.column_options(study.children) if study.children else {}
        offered = {
            "class": {name: class_name(name) for name in results.cases.classes},
            "split": traits | (choices.column_options(study.intake.table) if study.intake else {}),
            "trait": traits,
        }
        values = {key: chosen[key] if chosen[key] in offered[key] else layout.VIEW.get(key) for key in pickers}
        parts = [
            actions,
            site.render([*children.who_was_counted(results), *ledger.checks(results)]),
            layout.ledger(ledger.headline(results), listing(ledger.fates(results))),
        ]
        return blank | {
            "header": parts,
            "unused": [not offered["split"], not traits],
            "pickers": {key: (options(offered[key]), values[key]) for key in pickers},
        }

    app.clientside_callback(
        "(tab) => ['z', 'states', 'recurrence', 'rows'].includes(tab)",  # these show every class
        Output("denovo-class", "disabled"),
        Input("denovo-tab", "value"),
    )

    @app.callback(
        output=[Output("denovo-section", "children"), [Output(f"denovo-ask-{key}", "hidden") for key in SECTIONS]],
        inputs={
            "form": Input("denovo-analysed", "data"),
            "tab": Input("denovo-tab", "value"),
            "asked": views.wires(Input, "denovo", reading.QUESTIONS),
        },
    )
    def show(form: View | None, tab: str, asked: View) -> list[Any]:
        upload = ((form or {}).get("file") or {}).get("token", "")
        return [form and site.render(section(site, form, asked, tab), upload=upload), [key != tab for key in SECTIONS]]
