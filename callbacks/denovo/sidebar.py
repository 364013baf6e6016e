"""The sidebar: files and settings in, and out the form that was last analysed, or why it could not be."""

from typing import Any

from dash import Dash, Input, Output, State, no_update, set_props

from conatlas.callbacks import choices, uploads, views
from conatlas.callbacks.denovo import reading
from conatlas.callbacks.denovo.reading import COUNTS, LIMITS, ROLES, SIDEBAR, UNUSED
from conatlas.callbacks.presses import touched_controls
from conatlas.callbacks.site import Site, problem
from conatlas.components.blocks import Note
from conatlas.components.pages.controls import View, options
from conatlas.components.panels import as_controls, note
from conatlas.data.errors import InputError
from conatlas.data.messages import named_settings, worded
from conatlas.pipeline.conshmm.alleles.simulate import example_variants
from conatlas.pipeline.datasets.bundled import EXAMPLE_TRIOS, example_file
from conatlas.pipeline.datasets.bundled_states import HUMAN_ALLELES
from conatlas.pipeline.denovo.columns import ColumnsNeededError
from conatlas.pipeline.denovo.study import ControlTriosNeededError
from conatlas.pipeline.genome.variants.headings import Columns
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.table import SheetNeededError, Table

PER_FILE = ("sheet", *ROLES)
NO_COUNTS = dict.fromkeys(COUNTS, "")
EXAMPLE: dict[str, Any] = {
    **NO_COUNTS,
    "trios": EXAMPLE_TRIOS,
    "sequencing": "exomes",
    "controls": "",
    "keep": "",
    "assembly": None,
    "cases": "",
    "pedigree": None,
}
STATES_EXAMPLE = EXAMPLE | {"trios": 600_000, "sequencing": "genomes", "assembly": "GRCh38"}
# The controls that can show a message beneath them.
MARKABLE = (*COUNTS, *LIMITS, "tag", "cases", "controls", "keep", "assembly", "cohort", "rates", "gene_trios")
SETTABLE = ("file", "cohort", "rates", *PER_FILE, *EXAMPLE)
ANALYSE_BUTTONS = ("analyse", "example", "example-states")
CURRENT = "stack"
STALE = "stack stale"
STILL_PREVIOUS = "The results below are still the previous ones."
RECOUNT = (
    "This is another file than the last. Check the numbers of trios, the pedigree and the assembly, then press Analyse."
)
Pickers = dict[str, tuple[Any, Any]]  # each one's choices, and its placeholder


def register(app: Dash, site: Site) -> None:
    """Connect the upload zones, the dialog for pasting, and the callback that analyses at every change."""
    for key in ("file", "pedigree", "children", "own_rates"):
        uploads.register_zone(app, site, f"denovo-{key}")

    @app.callback(
        output={
            "analysed": Output("denovo-analysed", "data"),
            "message": Output("denovo-message", "children"),
            "values": views.wires(Output, "denovo", SETTABLE),
            "pickers": {
                key: (Output(f"denovo-{key}", "data"), Output(f"denovo-{key}", "placeholder")) for key in PER_FILE
            },
            "errors": {key: Output(f"denovo-{key}", "error") for key in MARKABLE},
            "results_style": Output("denovo-results", "className"),
            "open_columns": Output("denovo-columns-fold", "open"),
            "open_controls": Output("denovo-controls-fold", "open"),
            "hide_design": Output("denovo-design", "hidden"),
            "hide_assembly": Output("denovo-ask-assembly", "hidden"),
        },
        inputs={
            "form": views.wires(Input, "denovo", SIDEBAR),
            "_": [Input(f"denovo-{key}", "n_clicks") for key in (*ANALYSE_BUTTONS, "paste-use")],
            "pasted": State("denovo-pasted", "value"),
            "analysed": State("denovo-analysed", "data"),
        },
    )
    def analyse(form: View, _: list[int], pasted: str, analysed: View | None) -> dict[str, Any]:
        touched = {control.removeprefix("denovo-") for control in touched_controls()}
        changes = _changes(site, form, touched, pasted)
        form = {**form, **changes}
        pickers, unreadable = _read(site, form)
        sidebar = {
            "analysed": no_update if touched else analysed,  # a page that has just opened must draw them
            "message": None,
            "values": {key: changes.get(key, no_update) for key in SETTABLE},
            "pickers": pickers,
            "errors": dict.fromkeys(MARKABLE, ""),
            "results_style": CURRENT,
            "open_columns": no_update,
            "open_controls": no_update,
            "hide_design": bool(form["cohort"]),
            "hide_assembly": _has_stored_assembly(site, form["cohort"]),
        }
        if unreadable and not form["cohort"]:
            return sidebar | _refusal(unreadable, touched, analysed)
        return sidebar | _outcome(site, form, touched, analysed)

    app.clientside_callback(
        "(file) => [Boolean(file), file?.name ?? 'Default']",
        Output("denovo-rates", "disabled"),
        Output("denovo-rates", "placeholder"),
        Input("denovo-own_rates", "data"),
    )
    app.clientside_callback(
        "() => dash_clientside.callback_context.triggered_id === 'denovo-paste'",
        Output("denovo-paste-dialog", "opened"),
        Input("denovo-paste", "n_clicks"),
        Input("denovo-paste-use", "n_clicks"),
        prevent_initial_call=True,
    )


def _changes(site: Site, form: View, touched: set[str], pasted: str) -> dict[str, Any]:
    """The controls that a button or a new file fills in or clears."""
    changes: dict[str, Any] = {}
    if "example" in touched:
        changes = EXAMPLE | {"file": uploads.hold(site, example_file(site.store))}
    elif "example-states" in touched:
        variants = example_variants(site.store.get(HUMAN_ALLELES, "alleles"))
        changes = STATES_EXAMPLE | {"file": uploads.hold(site, variants)}
        set_props("denovo-tab", {"value": "states"})
        set_props("denovo-alleles", {"value": HUMAN_ALLELES})
    elif "paste-use" in touched:
        changes = {"file": uploads.hold(site, Source("Pasted rows", pasted.encode(errors="replace")))}

    has_new_file = "file" in changes or ("file" in touched and form["file"])
    if has_new_file:
        changes |= dict.fromkeys(("cohort", *PER_FILE), None)
    if "pedigree" in touched and form["pedigree"]:  # counts left in the boxes would overrule it
        changes |= NO_COUNTS
    if form["own_rates"] and form["rates"]:  # the picker must not show a table that is not in use
        changes["rates"] = None
    return changes


def _read(site: Site, form: View) -> tuple[Pickers, InputError | None]:
    """What the column pickers offer, and why the file cannot be analysed, if it cannot."""
    if not form["file"]:
        return _pickers_without_table(sheets=[]), None
    try:
        file = reading.mutation_file(site, form)
    except ColumnsNeededError as error:
        return _pickers(error.table, error.columns), error
    except SheetNeededError as error:
        return _pickers_without_table(error.sheets), error
    except InputError as error:
        return dict.fromkeys(PER_FILE, (no_update, no_update)), error
    return _pickers(file.table, file.columns), None


def _pickers(table: Table, columns: Columns) -> Pickers:
    offered = options({UNUSED: "(none)"} | choices.column_options(table))
    detected = {f"role_{role}": table.label(column) for role, column in columns.items()}
    roles: Pickers = {key: (offered, detected.get(key, "(none)")) for key in ROLES}
    return roles | {"sheet": (table.sheets, table.sheet or "")}


def _pickers_without_table(sheets: list[str]) -> Pickers:
    roles: Pickers = {key: ([], "(none)") for key in ROLES}
    return roles | {"sheet": (sheets, "")}


def _has_stored_assembly(site: Site, cohort: str | None) -> bool:
    return any(dataset.name == cohort and dataset.manifest.assembly for dataset in site.store.datasets("cohort"))


def _outcome(site: Site, form: View, touched: set[str], analysed: View | None) -> dict[str, Any]:
    """The form if it can be analysed, or else a message."""
    if not (form["cohort"] or form["file"]):
        if "analyse" in touched:
            return {"analysed": None, "message": note(Note("Choose a file or a stored cohort first.", "error"))}
        return {"analysed": None}
    if touched.isdisjoint(ANALYSE_BUTTONS) and _inherits_counts(form, analysed):
        return {"message": note(Note(f"{RECOUNT} {STILL_PREVIOUS}", "warning")), "results_style": STALE}
    try:
        reading.base_analysis(site, form)
    except InputError as error:
        return _refusal(error, touched, analysed)
    return {"analysed": form}


def _refusal(error: InputError, touched: set[str], analysed: View | None) -> dict[str, Any]:
    """The message, also beneath the control that it names or that was changed, with the fold open of its remedy."""
    culprit = next((key for key in (*named_settings(error.message), *touched) if key in MARKABLE), None)
    outputs: dict[str, Any] = {
        "message": note(problem(error, STILL_PREVIOUS if analysed else "")),
        "errors": {key: worded(error.message, as_controls) if key == culprit else "" for key in MARKABLE},
        "results_style": STALE,
    }
    if isinstance(error, ColumnsNeededError | SheetNeededError):
        outputs["open_columns"] = True
    elif isinstance(error, ControlTriosNeededError):
        outputs["open_controls"] = True
    return outputs


def _inherits_counts(form: View, analysed: View | None) -> bool:
    """Whether the trio count in the box, or the pedigree, was given for a different file."""
    if not analysed or not analysed["file"] or form["cohort"] or "digest" not in form["file"]:
        return False
    if form["file"]["digest"] == analysed["file"].get("digest") and form["sheet"] == analysed["sheet"]:
        return False
    counted_by = "pedigree" if form["trios"] in (None, "") else "trios"
    return bool(form[counted_by]) and form[counted_by] == analysed[counted_by]
