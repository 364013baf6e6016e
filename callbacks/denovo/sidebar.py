"""The sidebar: files and settings in, and out the form that was last analysed, or why it could not be."""

from typing import Any

from dash import Dash, Input, Output, State, ctx, no_update, set_props

from conatlas.callbacks import choices, uploads, views
from conatlas.callbacks.denovo import reading
from conatlas.callbacks.denovo.reading import COUNTS, ROLES, SIDEBAR, UNUSED
from conatlas.callbacks.site import Site, problem
from conatlas.components.blocks import Note
from conatlas.components.pages.controls import View, options
from conatlas.components.panels import note
from conatlas.data.errors import InputError
from conatlas.pipeline.conshmm.alleles.simulate import example_variants
from conatlas.pipeline.datasets.bundled import EXAMPLE_TRIOS, example_file
from conatlas.pipeline.datasets.bundled_states import HUMAN_ALLELES
from conatlas.pipeline.denovo.columns import ColumnsNeededError
from conatlas.pipeline.denovo.study import ControlTriosNeededError
from conatlas.pipeline.genome.variants.headings import Columns
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.table import SheetNeededError, Table

PER_FILE = ("sheet", *ROLES)
EXAMPLE = dict.fromkeys(COUNTS, "") | {"trios": EXAMPLE_TRIOS, "sequencing": "exomes", "controls": "", "keep": ""}
EXAMPLE |= {"assembly": None, "cases": "", "pedigree": None}
STATES_EXAMPLE = EXAMPLE | {"trios": 600_000, "sequencing": "genomes", "assembly": "GRCh38"}
KEPT = "The results below are still the previous ones."
RECOUNT = (
    "This is another file than the last. Check the numbers of trios, the pedigree and the assembly, then press Analyse."
)


def _pickers(table: Table | None, columns: Columns, sheets: list[str]) -> dict[str, Any]:
    data = options({UNUSED: "(none)"} | choices.column_options(table)) if table else []
    found = {f"role_{role}": table.label(column) for role, column in columns.items()} if table else {}
    pickers = {key: (data, found.get(key, "(none)")) for key in ROLES}
    return pickers | {"sheet": (sheets, (table and table.sheet) or "")}


def _read(site: Site, form: View) -> tuple[dict[str, Any], InputError | None]:
    """What the column pickers offer, and why the file cannot be analysed, if it cannot."""
    if not form["file"]:
        return _pickers(None, {}, []), None
    try:
        intake = reading.intake(site, form)
    except ColumnsNeededError as error:
        return _pickers(error.table, error.columns, error.table.sheets), error
    except SheetNeededError as error:
        return _pickers(None, {}, error.sheets), error
    except InputError as error:
        return dict.fromkeys(PER_FILE, (no_update, no_update)), error
    return _pickers(intake.table, intake.columns, intake.table.sheets), None


def _inherits_counts(form: View, analysed: View | None) -> bool:
    """Whether the trio count in the box, or the pedigree, was given for a different file."""
    if not analysed or not analysed["file"] or form["cohort"] or "digest" not in form["file"]:
        return False
    same_rows = (form["file"]["digest"], form["sheet"]) == (analysed["file"].get("digest"), analysed["sheet"])
    counted_by = "trios" if form["trios"] not in (None, "") else "pedigree"
    return not same_rows and bool(form[counted_by]) and form[counted_by] == analysed[counted_by]


def register(app: Dash, site: Site) -> None:
    for key in ("file", "pedigree", "children", "own_rates"):
        uploads.register_zone(app, site, f"denovo-{key}")
    settable = ("file", "cohort", *PER_FILE, *EXAMPLE)

    @app.callback(
        output={
            "analysed": Output("denovo-analysed", "data"),
            "message": Output("denovo-message", "children"),
            "values": views.wires(Output, "denovo", settable),
            "pickers": {
                key: (Output(f"denovo-{key}", "data"), Output(f"denovo-{key}", "placeholder")) for key in PER_FILE
            },
            "folds": {key: Output(f"denovo-{key}-fold", "open") for key in ("columns", "controls")},
            "stored": Output("denovo-design", "hidden"),
            "placed": Output("denovo-ask-assembly", "hidden"),
        },
        inputs={
            "form": views.wires(Input, "denovo", SIDEBAR),
            "_": [Input(f"denovo-{key}", "n_clicks") for key in ("analyse", "example", "example-states", "paste-use")],
            "pasted": State("denovo-pasted", "value"),
            "analysed": State("denovo-analysed", "data"),
        },
    )
    def analyse(form: View, _: list[int], pasted: str, analysed: View | None) -> dict[str, Any]:
        pressed = {str(control).removeprefix("denovo-") for control in ctx.triggered_prop_ids.values()}
        changes: dict[str, Any] = {}
        if "example" in pressed:
            changes = EXAMPLE | {"file": uploads.hold(site, example_file(site.store))}
        elif "example-states" in pressed:
            variants = example_variants(site.store.get(HUMAN_ALLELES, "alleles"))
            changes = STATES_EXAMPLE | {"file": uploads.hold(site, variants)}
            set_props("denovo-tab", {"value": "states"})
            set_props("denovo-alleles", {"value": HUMAN_ALLELES})
        elif "paste-use" in pressed:
            changes = {"file": uploads.hold(site, Source("Pasted rows", pasted.encode(errors="replace")))}
        if changes or ("file" in pressed and form["file"]):
            changes |= dict.fromkeys(("cohort", *PER_FILE))
        if "pedigree" in pressed and form["pedigree"]:  # counts left in the boxes would overrule it
            changes |= dict.fromkeys(COUNTS, "")
        form = {**form, **changes}
        pickers, unreadable = _read(site, form)
        out: dict[str, Any] = {
            "analysed": no_update,
            "message": None,
            "values": {key: changes.get(key, no_update) for key in settable},
            "pickers": pickers,
            "folds": {"columns": no_update, "controls": no_update},
            "stored": bool(form["cohort"]),
            "placed": any(d.name == form["cohort"] and d.manifest.assembly for d in site.store.datasets("cohort")),
        }
        if not (form["cohort"] or form["file"]):
            asked = note(Note("Choose a file or a stored cohort first.", "error")) if "analyse" in pressed else None
            return out | {"analysed": None, "message": asked}
        try:
            if unreadable and not form["cohort"]:
                raise unreadable
            if not pressed & {"analyse", "example", "example-states"} and _inherits_counts(form, analysed):
                return out | {"message": note(Note(f"{RECOUNT} {KEPT}", "warning"))}
            reading.results(site, form)
        except InputError as error:
            if isinstance(error, ColumnsNeededError | SheetNeededError | ControlTriosNeededError):
                out["folds"]["controls" if isinstance(error, ControlTriosNeededError) else "columns"] = True
            return out | {"message": note(problem(error, KEPT if analysed else ""))}
        return out | {"analysed": form}

    app.clientside_callback(
        "() => dash_clientside.callback_context.triggered_id === 'denovo-paste'",
        Output("denovo-paste-dialog", "opened"),
        Input("denovo-paste", "n_clicks"),
        Input("denovo-paste-use", "n_clicks"),
        prevent_initial_call=True,
    )
