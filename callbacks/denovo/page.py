"""The De novo page's results: any warnings, and one view at a time."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from dash import MATCH, Dash, Input, Output, State, no_update
from dash.development.base_component import Component

from conatlas.api.denovo.sections import SECTIONS, children, ledger
from conatlas.callbacks import allele_tables, choices, uploads, views
from conatlas.callbacks.denovo import buttons, reading, sidebar
from conatlas.callbacks.site import Site, guarded, problem
from conatlas.components.blocks import Block, Note
from conatlas.components.pages import denovo as layout
from conatlas.components.pages.controls import Form, View, hint, options
from conatlas.components.theme import class_name
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.tables import with_states
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.annotation import bare_error
from conatlas.pipeline.denovo.discovery.sites import stored_genome
from conatlas.pipeline.denovo.power import DEFAULT_RISK
from conatlas.pipeline.denovo.trios import Limits
from conatlas.pipeline.genome.exome import build_of
from conatlas.pipeline.genome.variants.headings import HEADINGS
from conatlas.pipeline.io.source import MAX_FILE_BYTES

# These may hold something of an upload, so the browser keeps them and no link does.
KEPT_OUT_OF_LINKS = ["list", "sets_file", "group_trios", "cut", "trait_cut", "callable", "split", "trait", "trait_set"]
# What these offer depends on the analysis.
COLUMN_PICKERS = ("split", "trait")
PICKERS = ("class", *COLUMN_PICKERS)


def page(site: Site, visit: views.Visit) -> list[Component]:
    """The layout, with its controls as a link sets them, or else as they were left, even if that was refused."""
    view = visit.view(layout.VIEW)
    if not visit.search:
        view |= visit.kept
    if view["tab"] not in SECTIONS:
        view["tab"] = "summary"
    removed = choices.drop_removed(site, view, ["cohort", "rates", "release", "other_rates"])
    offered = {
        "cohorts": choices.datasets(site.store, "cohort"),
        "scores": options(_fitting_scores(site.store)),
        "rates": options({rates.name: f"{rates.name}: {rates.title}" for rates in site.store.datasets("rates")}),
        "releases": choices.datasets(site.store, "constraint"),
        "sets": choices.gene_sets(site.store, view["sets"]),
        "assemblies": choices.assemblies(site.store),
        "alleles": allele_tables.table_options(with_states(site.store), view["alleles"]),
    }
    form = Form("denovo", view, MAX_FILE_BYTES)
    return [*removed, *layout.layout(form, offered, HEADINGS, DEFAULT_RISK, asdict(Limits()))]


def _fitting_scores(store: Store) -> dict[str, str]:
    """The titles, by name, of the scores that can grade missense changes: those of a stored human genome."""
    titles = {}
    for score in store.datasets("scores"):
        build = build_of(score.manifest.assembly)
        if build and stored_genome(store, build):
            titles[score.name] = score.title
    return titles


def section(site: Site, form: View, tab_controls: View, tab: str, *, later: bool = False) -> Iterator[Block]:
    """One view's blocks, for the class that is chosen: those that show at once, or those that come `later`."""
    analysis = reading.with_further_tests(site, form, tab_controls, every_class=False)
    if analysis.bare and tab != "states":
        yield problem(bare_error(analysis.study.cases))._replace(tone="warning")
        return
    said: list[Note] = []  # parts that fail for one cause say so once
    for part in SECTIONS[tab].later if later else SECTIONS[tab].parts:
        for block in guarded(part(analysis)):
            if block not in said:
                yield block
            if isinstance(block, Note):
                said.append(block)


def register(app: Dash, site: Site) -> None:
    """Connect every control of the page."""
    views.remember(app, "denovo", layout.VIEW, [*KEPT_OUT_OF_LINKS, *reading.SIDEBAR])
    choices.register_set_search(app, site.store, "denovo-sets")
    for key in ("sets_file", "callable"):
        uploads.register_zone(app, site, f"denovo-{key}")
    sidebar.register(app, site)
    buttons.register(app, site)
    _register_header(app, site)
    _register_tabs(app, site)


def _register_header(app: Dash, site: Site) -> None:
    @app.callback(
        output={
            "title": Output("denovo-title", "children"),
            "remarks": Output("denovo-remarks", "children"),
            "save_display": Output("denovo-save-open", "display"),
            "hide_header": Output("denovo-header", "hidden"),
            "hide_results": Output("denovo-results", "hidden"),
            "hide_welcome": Output("denovo-welcome", "hidden"),
            "hide_pickers": {key: Output(f"denovo-ask-{key}", "hidden") for key in COLUMN_PICKERS},
            "pickers": {key: (Output(f"denovo-{key}", "data"), Output(f"denovo-{key}", "value")) for key in PICKERS},
        },
        inputs={"form": Input("denovo-analysed", "data"), "chosen": views.wires(State, "denovo", PICKERS)},
    )
    def header(form: View | None, chosen: View) -> dict[str, Any]:
        blank: dict[str, Any] = {
            "title": None,
            "remarks": None,
            "save_display": "none",
            "hide_header": True,
            "hide_results": not form,
            "hide_welcome": bool(form),
            "hide_pickers": dict.fromkeys(COLUMN_PICKERS, True),
            "pickers": dict.fromkeys(PICKERS, (no_update, no_update)),
        }
        if not form:
            return blank
        try:
            analysis = reading.base_analysis(site, form)
        except InputError:
            return blank  # the section says why
        if analysis.bare:
            return blank | _header(site, analysis)
        offered = _offered(analysis)
        values = {key: chosen[key] if chosen[key] in offered[key] else layout.VIEW.get(key) for key in PICKERS}
        pickers = {
            "hide_pickers": {key: not offered[key] for key in COLUMN_PICKERS},
            "pickers": {key: (options(offered[key]), values[key]) for key in PICKERS},
        }
        return blank | _header(site, analysis) | pickers


def _header(site: Site, analysis: Analysis) -> dict[str, Any]:
    cases = analysis.study.cases
    can_save = site.writable and analysis.study.mutation_file is not None
    return {
        "title": f"{cases.title}: {cases.trios:,} trios",
        "remarks": _remarks(site, analysis),
        "save_display": "inline-block" if can_save else "none",
        "hide_header": False,
    }


def _remarks(site: Site, analysis: Analysis) -> list[Component]:
    """Warnings stand above every result. Checks that pass take a line of small print, and are whole in their tab."""
    if analysis.bare:
        return [site.render(children.who_was_counted(analysis))]
    who = list(children.who_was_counted(analysis))
    warnings = [note for note in (*ledger.checks(analysis), *who) if note.tone == "warning"]
    small_print = [*(note.text for note in who if note not in warnings), ledger.in_brief(analysis)]
    return [*map(hint, small_print), site.render(warnings)]


def _offered(analysis: Analysis) -> dict[str, dict[str, str]]:
    """The labels of each picker's choices, by their values."""
    study = analysis.study
    child_columns = choices.column_options(study.children) if study.children else {}
    file_columns = choices.column_options(study.mutation_file.table) if study.mutation_file else {}
    return {
        "class": {name: class_name(name) for name in analysis.cases.classes},
        "split": child_columns | file_columns,
        "trait": child_columns,
    }


def _register_tabs(app: Dash, site: Site) -> None:
    views_by_question = {key: options(question.views) for key, question in layout.QUESTIONS.items()}
    arrangement = json.dumps({"views": views_by_question, "askedIn": list(layout.ASKED_IN.values())})
    app.clientside_callback(
        f"(question, tab) => atlas.followTabs(question, tab, {arrangement})",
        Output("denovo-question", "value"),
        Output("denovo-tab", "value"),
        Output("denovo-tab", "data"),
        Output("denovo-views", "hidden"),
        *(Output(f"denovo-ask-{key}", "hidden") for key in layout.ASKED_IN),
        Input("denovo-question", "value"),
        Input("denovo-tab", "value"),
    )

    def drawn(blocks: Iterable[Block], form: View) -> Component:
        receipt = form.get("file") or {}
        return site.render(blocks, upload=receipt.get("token", ""))

    @app.callback(
        output=Output("denovo-section", "children"),
        inputs={
            "form": Input("denovo-analysed", "data"),
            "tab": Input("denovo-tab", "value"),
            "tab_controls": views.wires(Input, "denovo", reading.TAB_CONTROLS),
        },
    )
    def show(form: View | None, tab: str, tab_controls: View) -> list[Component]:
        if not form:
            return []
        blocks = guarded(section(site, form, tab_controls, tab))
        # Results beneath a refusal would pass for the answer.
        is_refused = all(isinstance(block, Note) and block.tone in ("warning", "error") for block in blocks)
        if is_refused or not SECTIONS[tab].later:
            return [drawn(blocks, form)]
        return [drawn(blocks, form), layout.later({"form": form, "tab_controls": tab_controls, "tab": tab})]

    @app.callback(
        Output({"later": MATCH, "holds": "blocks"}, "children"), Input({"later": MATCH, "holds": "request"}, "data")
    )
    def show_later(request: View) -> Component:
        form = request["form"]
        return drawn(section(site, form, request["tab_controls"], request["tab"], later=True), form)
