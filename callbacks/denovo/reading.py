"""From the values of the page's controls to an analysis.

Two steps are remembered: the file as read, so that a change of trios does not read it again, and the base analysis,
so that a change of tab or of a tab's control does not count again.
"""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from typing import Any

from conatlas.callbacks.denovo.summing import rates_or_job
from conatlas.callbacks.memory import frame_bytes
from conatlas.callbacks.site import Site
from conatlas.callbacks.uploads import held
from conatlas.callbacks.views import number
from conatlas.components.pages.controls import View
from conatlas.data.errors import InputError
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.assembly import with_assembly
from conatlas.pipeline.denovo.calling import Calling
from conatlas.pipeline.denovo.children import read_children
from conatlas.pipeline.denovo.cohort import trio_counts
from conatlas.pipeline.denovo.intake import MutationFile, read_mutations
from conatlas.pipeline.denovo.rate_tables import read_rates, stored_rates
from conatlas.pipeline.denovo.selection import rule_columns
from conatlas.pipeline.denovo.stored import load_study
from conatlas.pipeline.denovo.study import Study, build_study
from conatlas.pipeline.denovo.trios import Limits
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.genes.sets import GeneSet, from_text, read_sets
from conatlas.pipeline.genome.variants.headings import HEADINGS
from conatlas.pipeline.io.pedigree import read_pedigree
from conatlas.pipeline.io.source import MB

# The sidebar's controls, whose values are the `form`.
ROLES = [f"role_{role}" for role in HEADINGS]
COUNTS = ("trios", "males", "females", "control_trios")
LIMITS = tuple(limit.name for limit in fields(Limits))
CALLING = ("pedigree", *LIMITS, "no_limits", "tag")
UPLOAD = ("file", "sheet", *ROLES, *COUNTS, *CALLING, "sequencing", "cases", "controls", "keep", "children")
SIDEBAR = (*UPLOAD, "assembly", "cohort", "rates", "own_rates", "published", "calibrate", "gene_trios")

SET_CONTROLS = ("sets", "list", "sets_file", "intersect")
COMPARISON_CONTROLS = ("compare", "split", "cut", "group_trios", "trait", "trait_cut", "trait_set")
POWER_CONTROLS = ("gene", "risk")
STATE_CONTROLS = ("alleles", "callable")
TAB_CONTROLS = (
    "class",
    "with",
    "score",
    *SET_CONTROLS,
    "release",
    "other_rates",
    *COMPARISON_CONTROLS,
    *POWER_CONTROLS,
    *STATE_CONTROLS,
)
UNUSED = "-"  # a role that the user has switched off
PER_GENE_TABLE_BYTES = 12 * MB  # of each cohort, once every test has been run


def mutation_file(site: Site, form: View) -> MutationFile:
    """The upload as read with the form's pedigree, limits and columns."""
    source = held(site, form["file"])
    pedigree = held(site, form["pedigree"]) if form["pedigree"] else None
    chosen = _chosen_columns(form)
    _counts(form)  # a mistyped count is reported before a long read
    named_by_rules = rule_columns(**_rules(form))

    def read() -> MutationFile:
        calling = Calling(
            pedigree=read_pedigree(pedigree) if pedigree else None,
            limits=None if form["no_limits"] else Limits.given({key: number(form[key]) for key in LIMITS}),
            tag=form["tag"].strip(),
            assembly=form["assembly"] or "",
        )
        sheet = form["sheet"] or None
        return read_mutations(source, gene_index(site.store), sheet, chosen, calling=calling, fields=named_by_rules)

    calling_values = [form[key] for key in CALLING]
    key = [form["file"]["token"], form["sheet"], chosen, named_by_rules, form["assembly"], calling_values]
    return site.remembered(key, read, _file_bytes)


def _chosen_columns(form: View) -> dict[str, str]:
    chosen = {}
    for role in HEADINGS:
        heading = form[f"role_{role}"]
        if heading:
            chosen[role] = "" if heading == UNUSED else heading
    return chosen


def _counts(form: View) -> dict[str, Any]:
    counts = {key: number(form[key]) for key in COUNTS}
    if any(isinstance(count, float) for count in counts.values()):
        raise InputError("Trios, sons and daughters are whole numbers. Leave out the decimal point.")
    return counts


def _rules(form: View) -> dict[str, Any]:
    return {
        "keep": [rule.strip() for rule in form["keep"].split(";") if rule.strip()],
        "cases": form["cases"].strip(),
        "controls": form["controls"].strip(),
    }


def _file_bytes(file: MutationFile) -> int:
    size = frame_bytes(file.table.cells, file.entries)
    if file.vcf:
        size += frame_bytes(file.vcf.uncalled.lines)
    return size


def base_analysis(site: Site, form: View) -> Analysis:
    """The base analysis that the sidebar describes."""
    if form["file"] and not form["cohort"]:
        # Looking an upload up marks it as in use, so that it is not dropped as idle.
        held(site, form["file"])
        if form["pedigree"]:
            held(site, form["pedigree"])
    return site.remembered([form, site.versions()], lambda: _analyse(site, form), _analysis_bytes)


def _analyse(site: Site, form: View) -> Analysis:
    gene_trios = trio_counts([form["gene_trios"]], "GENE")
    rates = None
    if form["own_rates"]:
        rates = read_rates(held(site, form["own_rates"]), gene_index(site.store))
    elif form["rates"]:
        rates = stored_rates(site.store, form["rates"])
    return Analysis(
        site.store,
        with_assembly(site.store, _study(site, form), form["assembly"]),
        rates=rates,
        as_published=form["published"],
        calibrate=form["calibrate"],
        gene_trios=gene_trios,
    )


def _study(site: Site, form: View) -> Study:
    if form["cohort"]:
        return load_study(site.store, form["cohort"])
    children = read_children(held(site, form["children"])) if form["children"] else None
    return build_study(
        mutation_file(site, form),
        **_counts(form),
        **_rules(form),
        sequencing=form["sequencing"],
        assembly=form["assembly"],
        children=children,
    )


def _analysis_bytes(analysis: Analysis) -> int:
    """This also counts the mutations, so that any input error comes before the analysis is remembered."""
    size = 0
    if analysis.study.mutation_file:
        size += frame_bytes(analysis.study.mutation_file.table.cells)
    if not analysis.bare:
        for burden in analysis.burdens.values():
            size += PER_GENE_TABLE_BYTES + frame_bytes(burden.rows, burden.mutations, burden.cohort.entries)
    return size


def with_further_tests(site: Site, form: View, tab_controls: View, *, every_class: bool) -> Analysis:
    """The remembered base analysis, with the options of the tabs' controls.

    A control that cannot be read fails only the test that it belongs to.
    """
    options = {}
    unreadable = {}
    for option, read in _readers(site, form, tab_controls).items():
        try:
            value = read()
        except InputError as error:
            unreadable[option] = error.copy()
        else:
            if value is not None:
                options[option] = value
    return replace(
        base_analysis(site, form),
        focus=tab_controls["class"],
        every_class=every_class,
        pool_with=tuple(tab_controls["with"]),
        score=tab_controls["score"] or "",
        set_names=tuple(tab_controls["sets"]),
        intersect=tab_controls["intersect"],
        constraint=tab_controls["release"] or "",
        other_rates=tab_controls["other_rates"] or "",
        compare=tuple(tab_controls["compare"]),
        power_gene=tab_controls["gene"].strip(),
        alleles=tab_controls["alleles"] or "",
        sum_rates=partial(rates_or_job, site),
        unreadable=unreadable,
        **options,
    )


def _readers(site: Site, form: View, tab_controls: View) -> dict[str, Callable[[], Any]]:
    """By the analysis's option. None leaves it at its default."""
    readers: dict[str, Callable[[], Any]] = {
        "user_sets": lambda: _user_sets(site, tab_controls),
        "relative_risk": lambda: number(tab_controls["risk"]),
        "callable_regions": lambda: held(site, tab_controls["callable"]) if tab_controls["callable"] else None,
    }
    if form["cohort"]:  # the rest need an upload's other columns, which a stored cohort does not keep
        return readers
    return readers | {
        "split": lambda: tab_controls["split"],
        "cut": lambda: number(tab_controls["cut"]),
        "group_trios": lambda: trio_counts([tab_controls["group_trios"]], "GROUP"),
        "trait": lambda: tab_controls["trait"],
        "trait_cut": lambda: number(tab_controls["trait_cut"]),
        "trait_set": lambda: tab_controls["trait_set"],
    }


def _user_sets(site: Site, tab_controls: View) -> tuple[GeneSet, ...]:
    index = gene_index(site.store)
    gene_sets = []
    if receipt := tab_controls["sets_file"]:
        source = held(site, receipt)
        key = [receipt["token"], "gene sets", site.versions()]
        gene_sets += site.remembered(key, lambda: read_sets(source, index), _sets_bytes)
    if tab_controls["list"].strip():
        gene_sets.append(from_text("pasted", "Pasted list", tab_controls["list"], index))
    return tuple(gene_sets)


def _sets_bytes(gene_sets: list[GeneSet]) -> int:
    return frame_bytes(*(gene_set.members for gene_set in gene_sets))
