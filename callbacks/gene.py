"""A gene's page. It has no controls: its URL says what it shows."""

import gc
from dataclasses import replace

import pyarrow
from dash.development.base_component import Component

from conatlas.api.gene.naming import Subject, choices, find_subject, how_it_was_named
from conatlas.api.gene.page import GeneView
from conatlas.callbacks import views
from conatlas.callbacks.denovo.reading import base_analysis
from conatlas.callbacks.memory import frame_bytes
from conatlas.callbacks.site import Site, guarded, problem
from conatlas.components import text
from conatlas.components.blocks import Block, Chart, Note
from conatlas.components.pages import gene as layout
from conatlas.components.pages.controls import View
from conatlas.data.errors import InputError
from conatlas.data.snapshot import Snapshot
from conatlas.data.store import Store
from conatlas.pipeline.denovo.summaries import Summary, summarise, summary_bytes
from conatlas.pipeline.genome.exome import BUILDS

VIEW: View = dict.fromkeys(("residue", "change", "from", "release", "build", "told_by"), "")
LONGEST_NAME = 200
PAGE_BYTES = 200_000  # roughly what a page's blocks take, beside their data
# How the search box came to read a typed variant on a build.
TOLD_BY = {
    "": "Your variant was read on {build}.",
    "exon": "No build was given. Your variant was read on {build}, the only one on which it is in a coding exon.",
    "base": "No build was given. Your variant was read on {build}, whose reference base matches.",
}


def page(site: Site, visit: views.Visit, name: str) -> list[Component]:
    """The page of the gene with this name, or the genes that the name may mean."""
    view = visit.view(VIEW)
    name = name.strip()[:LONGEST_NAME]
    store = Snapshot(site.store)
    notes: list[Block] = []
    try:
        subject = find_subject(store, name, view["release"])
    except InputError as error:  # a link names a release that this store lacks
        notes.append(problem(error)._replace(tone="warning"))
        subject = find_subject(store, name)
    if subject is None:
        return [layout.heading("Gene", "", {}), site.render([*notes, choices(store, name)])]

    if way_here := _way_here(subject, name, view):
        notes.append(Note(way_here))
    analysed: list[Summary] = []
    try:
        analysed = _analysed(site, visit.analysed) if visit.analysed else []
    except InputError as error:
        notes.append(Note(f"What is open on the De novo page is left out: {error.message}", "warning"))
    gene = GeneView(subject, analysed)
    blocks = site.remembered(
        ["gene", name, view, visit.analysed if analysed else None, replace(site, store=store).versions()],
        lambda: guarded(gene.blocks(residue=view["residue"], change=view["change"])),
        _bytes,
    )
    receipt = (visit.analysed or {}).get("file") or {}
    return [_heading(subject), site.render([*notes, *blocks], upload=receipt.get("token", ""))]


def _bytes(blocks: list[Block]) -> int:
    drawn = sum(len(block.json) for block in blocks if isinstance(block, Chart))
    return 2 * drawn + frame_bytes(*(block.table for block in blocks if not isinstance(block, Note))) + PAGE_BYTES


def _heading(subject: Subject) -> Component:
    row = subject.hgnc
    if row is None:
        return layout.heading(subject.name, f"As listed in {subject.release.title}" if subject.release else "", {})
    ensembl_id = text.words(row["ensembl_id"])
    facts = [text.words(row["name"])]
    if text.words(row["chrom"]):
        facts.append(f"chromosome {row['chrom']}")
    if text.words(row["hgnc_id"]):
        facts.append(f"HGNC:{row['hgnc_id']:.0f}")
    facts.append(ensembl_id)
    return layout.heading(subject.name, "; ".join(filter(None, facts)), layout.links_out(subject.name, ensembl_id))


def _way_here(subject: Subject, name: str, view: View) -> str:
    """What was assumed on the way from what the user typed to this page."""
    sentences = [how_it_was_named(subject, name) or how_it_was_named(subject, view["from"])]
    if view["build"] in BUILDS:
        sentences.append(TOLD_BY.get(view["told_by"], TOLD_BY[""]).format(build=view["build"]))
    return " ".join(filter(None, sentences))


def _analysed(site: Site, form: View) -> list[Summary]:
    """The cases and controls that are open on the De novo page, under that page's options."""
    analysis = base_analysis(site, form)
    summaries = site.remembered(["summaries", form, site.versions()], lambda: summarise(analysis), summary_bytes)
    if not form["cohort"]:
        return summaries
    cases = site.store.get(form["cohort"], "cohort")
    datasets = [cases, *site.store.dependents(cases, "cohort")]
    return [summary.stored_as(dataset) for summary, dataset in zip(summaries, datasets, strict=False)]


def warm_up(store: Store) -> None:
    """Analyse the stored cohorts and read what every gene's page needs, so that the first visit does not wait."""
    subject = find_subject(store, "SCN2A")
    if subject:
        guarded(GeneView(subject).blocks())
    # The analyses are over, and only their summaries are kept.
    gc.collect()
    pyarrow.default_memory_pool().release_unused()
