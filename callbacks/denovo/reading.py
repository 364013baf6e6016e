"""From the values of the page's controls to an analysis, remembered so that a change of tab does not repeat it."""

from dataclasses import fields, replace

from conatlas.callbacks.memory import frame_bytes
from conatlas.callbacks.site import Site
from conatlas.callbacks.uploads import held
from conatlas.callbacks.views import number
from conatlas.components.pages.controls import View
from conatlas.data.errors import InputError
from conatlas.pipeline.denovo.analysis import Settings
from conatlas.pipeline.denovo.answers import DEFAULT_RISK, Answers, Questions
from conatlas.pipeline.denovo.calling import Calling
from conatlas.pipeline.denovo.children import read_children
from conatlas.pipeline.denovo.design import Design
from conatlas.pipeline.denovo.intake import Intake, read_mutations
from conatlas.pipeline.denovo.rate_tables import read_rates, stored_rates
from conatlas.pipeline.denovo.results import Results
from conatlas.pipeline.denovo.stored import load_study
from conatlas.pipeline.denovo.study import Study, build_study
from conatlas.pipeline.denovo.trios import Limits
from conatlas.pipeline.denovo.typed import trio_counts
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.genes.sets import from_text, read_sets
from conatlas.pipeline.genome.variants.headings import HEADINGS
from conatlas.pipeline.io.pedigree import read_pedigree
from conatlas.pipeline.io.source import MB

ROLES = [f"role_{role}" for role in HEADINGS]
COUNTS = ("trios", "males", "females", "control_trios")
LIMITS = tuple(limit.name for limit in fields(Limits))
CALLING = ("pedigree", *LIMITS, "no_limits", "tag")
UPLOAD = ("file", "sheet", *ROLES, *COUNTS, *CALLING, "sequencing", "cases", "controls", "keep", "children")
SIDEBAR = (*UPLOAD, "assembly", "cohort", "rates", "own_rates", "published", "calibrate", "gene_trios")
QUESTIONS = (
    *("class", "sets", "list", "sets_file", "intersect", "release", "other_rates", "compare"),
    *("split", "cut", "group_trios", "trait", "trait_cut", "trait_set", "gene", "risk", "alleles", "callable"),
)
UNUSED = "-"  # a role that the user has switched off


def intake(site: Site, form: View) -> Intake:
    """The upload as read with the form's pedigree, limits and columns."""
    source = held(site, form["file"])
    pedigree = held(site, form["pedigree"]) if form["pedigree"] else None
    chosen = {key.removeprefix("role_"): "" if form[key] == UNUSED else form[key] for key in ROLES if form[key]}
    named = _design(form).columns

    def read() -> Intake:
        calling = Calling(
            pedigree=read_pedigree(pedigree) if pedigree else None,
            limits=None if form["no_limits"] else Limits.given({key: number(form[key]) for key in LIMITS}),
            tag=form["tag"].strip(),
            assembly=form["assembly"] or "",
        )
        index = gene_index(site.store)
        return read_mutations(source, index, form["sheet"] or None, chosen, calling=calling, fields=named)

    key = [form["file"]["token"], form["sheet"], chosen, named, form["assembly"], [form[name] for name in CALLING]]
    return site.remembered(key, read, _intake_size)


def _intake_size(read: Intake) -> int:
    uncalled = [read.vcf.uncalled.lines] if read.vcf else []
    return frame_bytes(read.table.cells, read.entries, *uncalled)


def _design(form: View) -> Design:
    trios, males, females, control_trios = (number(form[key]) for key in COUNTS)
    if any(isinstance(count, float) for count in (trios, males, females, control_trios)):
        raise InputError("Trios, sons and daughters are whole numbers. Leave out the decimal point.")
    return Design(
        trios,
        males,
        females,
        sequencing=form["sequencing"],
        control_trios=control_trios,
        controls=form["controls"].strip(),
        cases=form["cases"].strip(),
        keep=tuple(rule.strip() for rule in form["keep"].split(";") if rule.strip()),
        assembly=form["assembly"],
    )


def _study(site: Site, form: View) -> Study:
    if form["cohort"]:
        study = load_study(site.store, form["cohort"])
        assembly = study.cases.assembly or form["assembly"]
        controls = replace(study.controls, assembly=assembly) if study.controls else None
        return replace(study, cases=replace(study.cases, assembly=assembly), controls=controls)
    children = read_children(held(site, form["children"])) if form["children"] else None
    return build_study(intake(site, form), _design(form), children)


def _analyse(site: Site, form: View) -> Results:
    settings = Settings(form["published"], form["calibrate"], trio_counts([form["gene_trios"]], "GENE"))
    if form["own_rates"]:
        rates = read_rates(held(site, form["own_rates"]), gene_index(site.store))
    else:
        rates = form["rates"] and stored_rates(site.store, form["rates"])
    return Results(site.store, _study(site, form), settings, rates or None)


def _size(results: Results) -> int:
    """This also runs the analyses, so that their input errors come before anything is remembered."""
    analyses = [] if results.bare else list(filter(None, (results.cases, results.controls)))
    cells = [results.study.intake.table.cells] if results.study.intake else []
    return frame_bytes(*cells) + sum(5 * MB + frame_bytes(a.rows, a.mutations, a.cohort.entries) for a in analyses)


def results(site: Site, form: View) -> Results:
    if form["file"] and not form["cohort"]:
        for receipt in filter(None, (form["file"], form["pedigree"])):
            held(site, receipt)  # in use, so not idle
    return site.remembered([form, site.versions()], lambda: _analyse(site, form), _size)


def answers(site: Site, form: View, asked: View, *, every_class: bool) -> Answers:
    index = gene_index(site.store)
    own_sets = read_sets(held(site, asked["sets_file"]), index) if asked["sets_file"] else []
    if asked["list"].strip():
        own_sets.append(from_text("pasted", "Pasted list", asked["list"], index))
    risk = number(asked["risk"])
    questions = Questions(
        focus=asked["class"],
        every_class=every_class,
        sets=tuple(asked["sets"]),
        own_sets=tuple(own_sets),
        intersect=asked["intersect"],
        constraint=asked["release"],
        other_rates=asked["other_rates"] or "",
        compare=tuple(asked["compare"]),
        power_gene=asked["gene"].strip(),
        relative_risk=DEFAULT_RISK if risk is None else risk,
        alleles=asked["alleles"] or "",
        callable=held(site, asked["callable"]) if asked["callable"] else None,
    )
    if not form["cohort"]:
        questions = replace(
            questions,
            split=asked["split"] or "",
            cut=number(asked["cut"]),
            group_trios=trio_counts([asked["group_trios"]], "GROUP"),
            trait=asked["trait"] or "",
            trait_cut=number(asked["trait_cut"]),
            trait_set=asked["trait_set"] or "",
        )
    return Answers(results(site, form), questions)
