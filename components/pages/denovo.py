"""The De novo page."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple
from uuid import uuid4

import dash_mantine_components as dmc
from dash import dcc, html
from dash.development.base_component import Component

from conatlas.components.pages.controls import Form, Options, View, hint, options, row, stack
from conatlas.components.pages.shell import dialog
from conatlas.components.panels import panel
from conatlas.components.theme import CLASS_NAMES

# What a link restores. Nothing here comes from an upload.
VIEW: View = {
    "cohort": "",
    "rates": "",
    "published": False,
    "calibrate": False,
    "gene_trios": "",
    "tab": "summary",
    "class": "lof",
    "with": [],
    "score": "",
    "sets": [],
    "intersect": False,
    "release": "",
    "other_rates": "",
    "compare": [],
    "gene": "",
    "risk": "",
    "alleles": "",
}


class Question(NamedTuple):
    """A tab. Its `views` are labels by the value of `tab` in a link, and the first opens with it."""

    label: str
    asks: str
    views: Mapping[str, str]


QUESTIONS = {
    "excess": Question("Excess", "Are there more mutations than chance predicts?", {"summary": "Excess"}),
    "genes": Question(
        "Genes",
        "Which genes, and which of them are new?",
        {
            "genes": "All evidence",
            "classes": "By class",
            "rates": "Other rates",
            "power": "Power",
            "recurrence": "Repeat hits",
        },
    ),
    "kinds": Question(
        "Kinds of gene",
        "In which kinds of gene does the excess lie?",
        {"loeuf": "Share of the excess", "z": "Missense Z", "sets": "Gene sets", "go": "GO"},
    ),
    "states": Question("States", "In which conservation states do the mutations lie?", {"states": "States"}),
    "compare": Question("Compare", "How do cohorts and groups compare?", {"compare": "Compare"}),
    "checks": Question(
        "Checks",
        "Can it be trusted, and what became of each row?",
        {"checks": "Checks and ledger", "rows": "Every row"},
    ),
}
TABS = [tab for question in QUESTIONS.values() for tab in question.views]
# Each group of controls, and the views in which it shows.
ASKED_IN = {
    "class": ["genes", "classes", "power", "sets", "go", "compare"],
    "release": ["loeuf", "z"],
    **{tab: [tab] for tab in ("genes", "rates", "power", "sets", "states", "compare")},
}
ROLE_NAMES = {"chrom": "Chromosome", "pos": "Position", "gene_id": "Gene ID", "mane": "MANE", "aa_change": "AA change"}
LIMIT_NAMES = {
    "min_gq": "Least genotype quality",
    "min_depth": "Least depth",
    "min_allele_balance": "Least allele balance in the child",
    "max_parent_reads": "Most parents' reads with the allele",
    "max_frequency": "Highest frequency outside children",
}
Choices = Mapping[str, Options]


def layout(
    form: Form, choices: Choices, roles: Iterable[str], risk: float, limits: Mapping[str, float]
) -> list[Component]:
    """The sidebar, the welcome card, and the results, which stay hidden until there is a cohort.

    `choices` are the store's options for the menus and `roles` those that a column can play. `risk` and `limits` are
    the default relative risk and genotype limits, which blank boxes show.
    """
    class_menu = form.select("class", "", options(CLASS_NAMES), w=160, size="xs", **{"aria-label": "Class"})
    results = stack(
        html.Div(
            [_actions(form), html.Div(id="denovo-remarks", className="stack")], id="denovo-header", className="stack"
        ),
        row(_questions(form), html.Div(class_menu, id="denovo-ask-class")),
        html.Div([_views(form), *_tab_controls(form, choices, risk)], className="controls view-controls"),
        panel("denovo-section"),
        id="denovo-results",
        hidden=True,
    )
    main = stack(html.Div(id="denovo-message"), _welcome(form), results)
    return [
        html.Div([_sidebar(form, choices, roles, limits), main], className="with-sidebar"),
        _paste_dialog(form),
        _save_dialog(form),
        dcc.Store(id="denovo-download"),
    ]


def _open_question(form: Form) -> str:
    return next(key for key, question in QUESTIONS.items() if form.view["tab"] in question.views)


def _questions(form: Form) -> Component:
    tabs = [
        dmc.TabsTab(html.Span(question.label, title=question.asks), value=key) for key, question in QUESTIONS.items()
    ]
    return dmc.Tabs(
        dmc.TabsList(tabs), id="denovo-question", value=_open_question(form), flex=1, miw="min(100%, 520px)"
    )


def _views(form: Form) -> Component:
    """The views of the open tab. Its value is the link's `tab`, also where there is only one and it is hidden."""
    views = QUESTIONS[_open_question(form)].views
    choice = dmc.SegmentedControl(id="denovo-tab", data=options(views), value=form.view["tab"], color="blue")
    return html.Div(choice, id="denovo-views", hidden=len(views) == 1)


def later(request: View) -> Component:
    """A place for the blocks that take longer. A callback fills it when it appears, so that the rest need not wait."""
    place = uuid4().hex  # so that a slow answer cannot land in a later view
    asking = dcc.Store(id={"later": place, "holds": "request"}, data=dict(request))
    return html.Div([asking, html.Div(id={"later": place, "holds": "blocks"}, className="later")], key=place)


def _fold(title: str, *parts: Component, **more: str) -> Component:
    """A section that opens when its title is clicked."""
    return html.Details([html.Summary(title), stack(*parts)], className="fold", **more)  # type: ignore[arg-type]


def _sidebar(form: Form, choices: Choices, roles: Iterable[str], limits: Mapping[str, float]) -> Component:
    assembly = form.select(
        "assembly", "Assembly of the positions", choices["assemblies"], clearable=True, placeholder="Work it out"
    )
    return html.Div(
        [
            form.file("file", "Drop a VCF or a table of mutations here, or choose one", large=True),
            form.file("pedigree", "Pedigree (PED), if any"),
            form.button("paste", "Paste rows instead", "subtle", size="compact-sm"),
            form.select("cohort", "or a stored cohort", choices["cohorts"], clearable=True, placeholder="None"),
            html.Div(assembly, id="denovo-ask-assembly"),
            _study_design(form, roles, limits),
            dmc.Divider(),
            form.select("rates", "Rate table", choices["rates"], clearable=True, placeholder="Default"),
            form.switch("published", "As published in 2014"),
            form.switch("calibrate", "Calibrate on synonymous"),
            _fold(
                "Own rates and follow-ups",
                form.file("own_rates", "Your own rate table"),
                form.text("gene_trios", "Genes followed up in more trios", placeholder="CHD8=2750; …"),
            ),
        ],
        className="card stack",
    )


def _study_design(form: Form, roles: Iterable[str], limits: Mapping[str, float]) -> Component:
    """What the user says of an upload. A stored cohort needs none of it."""
    targets = options({"exomes": "Exomes", "genomes": "Genomes"})
    sequencing = form.select("sequencing", "Sequencing", targets, placeholder="Unstated", allowDeselect=True)
    return stack(
        dmc.Group([form.count("trios", "Trios"), sequencing], grow=True, gap="xs"),
        dmc.Group([form.count("males", "Sons"), form.count("females", "Daughters")], grow=True, gap="xs"),
        hint(
            "With a pedigree, leave these blank. Else count every trio, with or without a mutation. "
            "Sons and daughters are optional, and correct chrX."
        ),
        form.button("analyse", "Analyse", "filled"),
        _limits_fold(form, limits),
        _controls_fold(form),
        _columns_fold(form, roles),
        id="denovo-design",
    )


def _limits_fold(form: Form, limits: Mapping[str, float]) -> Component:
    boxes = [
        form.number(key, name, placeholder=f"{limits[key]:g}", min=0, size="xs") for key, name in LIMIT_NAMES.items()
    ]
    return _fold(
        "Genotype limits",
        hint("For a VCF with parents. A blank box means the default that it shows."),
        *boxes,
        form.switch("no_limits", "Genotypes alone, without limits"),
        form.text("tag", "Caller's de novo tag", placeholder="denovo or hiConfDeNovo; or none", size="xs"),
    )


def _controls_fold(form: Form) -> Component:
    return _fold(
        "Controls and children",
        form.count("control_trios", "Control trios"),
        form.text("cases", "Which rows are cases", placeholder="COLUMN=VALUE"),
        form.text("controls", "Which rows are controls", placeholder="COLUMN=VALUE, or none"),
        form.file("children", "Per-child table (sex, IQ, …)"),
        id="denovo-controls-fold",
    )


def _columns_fold(form: Form, roles: Iterable[str]) -> Component:
    menus = [
        form.select(f"role_{role}", ROLE_NAMES.get(role, role.capitalize()), clearable=True, size="xs")
        for role in roles
    ]
    return _fold(
        "Columns",
        form.select("sheet", "Sheet", clearable=True),
        *menus,
        form.text("keep", "Keep only rows with", placeholder="LoF!=LC; gnomAD_AF<0.001"),
        id="denovo-columns-fold",
    )


def _tab_controls(form: Form, choices: Choices, risk: float) -> list[Component]:
    """The views' own controls. A callback shows those that `ASKED_IN` gives for the open one."""
    all_sets = "All stored sets; type to search GO"
    best_table = "The one that covers most"
    score = form.select("score", "Grade missense by", choices["scores"], clearable=True, placeholder="No score", w=190)
    controls = {
        "genes": [
            form.several("with", "Pool with", choices["cohorts"], placeholder="Stored cohorts", flex=1, miw=240),
            html.Div(score, hidden=not (choices["scores"] or form.view["score"])),
        ],
        "rates": [form.select("other_rates", "Other rate table", choices["rates"], placeholder="Default", w=300)],
        "sets": [
            form.several("sets", "Gene sets", choices["sets"], placeholder=all_sets, flex=1, miw=300),
            form.lines("list", "Paste a gene list", placeholder="SCN2A, CHD8, …", w=190),
            form.file("sets_file", "List or GMT file"),
            form.switch("intersect", "Intersect", mb=8),
        ],
        "release": [
            form.select(
                "release", "Constraint release", choices["releases"], clearable=True, placeholder="Default", w=280
            )
        ],
        "states": [
            form.select("alleles", "States of", choices["alleles"], clearable=True, placeholder=best_table, w=330),
            form.file("callable", "Callable regions (BED); needed for exomes"),
        ],
        "compare": [_compare_controls(form, choices)],
        "power": [
            form.text("gene", "Gene", placeholder="The top gene", w=180),
            form.number("risk", "Relative risk", placeholder=f"{risk:g}", w=120),
        ],
    }
    return [row(*group, id=f"denovo-ask-{key}", hidden=True) for key, group in controls.items()]


def _compare_controls(form: Form, choices: Choices) -> Component:
    cohorts = form.several("compare", "Compare with stored cohorts", choices["cohorts"], placeholder="Choose")
    split = row(
        form.select("split", "Split by column", clearable=True, searchable=True, w=200),
        form.number("cut", "Numeric cut", w=110),
        form.text("group_trios", "Trios in each group", placeholder="below=800; above=278", flex=1),
        id="denovo-ask-split",
    )
    trait = row(
        form.select("trait", "Carriers' trait", clearable=True, placeholder="Per-child column", w=200),
        form.number("trait_cut", "Numeric cut", w=110),
        form.select("trait_set", "Carriers in", choices["sets"], clearable=True, placeholder="All genes", flex=1),
        id="denovo-ask-trait",
    )
    return stack(cohorts, split, trait, style={"flex": 1})


def _welcome(form: Form) -> Component:
    steps = [
        "Drop in the file you already have. It needs a gene and a consequence for each mutation: a spreadsheet, "
        "a VEP, SnpEff or ANNOVAR table, or an annotated VCF or BCF, with or without the parents.",
        "Add the pedigree, or enter how many trios were sequenced. Say whether as exomes or genomes.",
        "Heed any warning, then see the excess and the genes. Every figure exports for a slide.",
    ]
    parts = [
        html.H2("Are there more mutations than chance predicts?"),
        html.Ol([html.Li(step) for step in steps]),
        html.P(
            f"A file may be up to {form.upload_limit // 10**6} MB. It stays in this server's memory, for you alone, "
            "and is written to disk only if you save it as a cohort."
        ),
        row(
            form.button("example", "Try a simulated example", "light"),
            form.button("example-states", "Or one by conservation state", "subtle"),
        ),
    ]
    return html.Div(parts, id="denovo-welcome", className="card welcome")


def _actions(form: Form) -> Component:
    """The results' title and buttons. They are never drawn again, which would lose a press that is on its way."""
    buttons = [
        form.button("get-report", "Report", size="xs", className="when-settled"),
        form.button("get-all", "All tables (zip)", size="xs", className="when-settled"),
        form.button("get-rows", "Ledger", size="xs", className="when-settled"),
        form.button("save-open", "Save as cohort", size="xs", display="none"),
    ]
    title = html.H2(id="denovo-title", className="result-title")
    return dmc.Group([title, dmc.Group(buttons, gap=6)], justify="space-between")


def _paste_dialog(form: Form) -> Component:
    rows = form.lines(
        "pasted", "", placeholder="gene\tclass\nSCN2A\tframeshift", minRows=10, maxRows=16, debounce=False
    )
    body = stack(rows, form.button("paste-use", "Use these rows", "filled"))
    return dialog(body, "denovo-paste-dialog", "Paste a table of mutations", size="lg")


def _save_dialog(form: Form) -> Component:
    body = stack(
        hint("This writes the mutations and children's IDs to the store. Everyone who uses this dashboard sees them."),
        form.text("save-name", "Name", placeholder="my-trios", debounce=False),
        form.switch("save-replace", "Replace a cohort of that name"),
        form.button("save", "Save", "filled"),
        html.Div(id="denovo-saved"),
    )
    return dialog(body, "denovo-save-dialog", "Save as a cohort")
