"""The State changes page."""

from dash import dcc, html
from dash.development.base_component import Component

from conatlas.components.pages.controls import Form, Options, View, row
from conatlas.components.pages.region import variant_controls
from conatlas.components.panels import panel

VIEW: View = {"table": "", "from": "", "to": "", "maf": ""}


def layout(form: Form, tables: Options, assemblies: Options) -> list[Component]:
    """The controls, and empty panels for the callbacks to fill."""
    return [
        row(
            form.select("table", "Allele table", tables, w=330),
            form.select("from", "Reference state", searchable=True, w=480),
            form.select("to", "Alternate state", searchable=True, w=480),
            form.file("annotation", "Add an annotation: drop a BED or GTF file"),
        ),
        panel("changes-pairs"),
        html.H2("Major and minor alleles", className="result-title"),
        row(
            *variant_controls(form, "Drop a VCF or a table with allele frequencies", assemblies),
            form.number("maf", "", placeholder="Least minor frequency", min=0, max=0.5, w=190),
        ),
        panel("changes-frequencies"),
        panel("changes-windows"),
        dcc.Store(id="changes-click"),
    ]
