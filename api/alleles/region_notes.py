"""What the Region page says beside its charts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from conatlas.components.blocks import Note
from conatlas.components.figures.region.figure import MOST_WRITTEN
from conatlas.components.links import gene_link, link
from conatlas.data.alleles import UNKNOWN_BASE
from conatlas.data.dataset import Dataset
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.anywhere import covering
from conatlas.pipeline.conshmm.alleles.region import MOST_BINS, Interval
from conatlas.pipeline.conshmm.alleles.search import Variant, covered_region
from conatlas.pipeline.conshmm.alleles.tables import coverage_text, has_states, locus, with_states
from conatlas.pipeline.core.assemblies import is_human, on_assembly
from conatlas.pipeline.genome.exome import BUILDS, build_of, exome, transcripts_name
from conatlas.pipeline.genome.genes.models import ADD_MODELS, find_gene, gene_models, genes_in
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.variants.typed import read_site, reference_bases

MOST_GENE_LINKS = 20
MOST_DATASET_LINKS = 3


def lacking_notes(store: Store, dataset: Dataset, view: Interval) -> Iterator[Note]:
    """For a view without states: which tracks it lacks, and where the store has them."""
    if has_states(dataset):
        return
    build = build_of(dataset.manifest.assembly)
    here = covering(store, build, view)
    if here:
        links = [(other.title, link("region", table=other.name, at=locus(*view))) for other in here]
        yield Note("Conservation states are not drawn. This place has them in:", links=links)
        return
    # This build's come first.
    human = [other for other in with_states(store) if build_of(other.manifest.assembly)]
    human.sort(key=lambda other: build_of(other.manifest.assembly) != build)
    links = [
        (f"{locus(*covered_region(other))} ({other.manifest.assembly})", link("region", table=other.name))
        for other in human[:MOST_DATASET_LINKS]
    ]
    message = "The store has no conservation states or species here"
    needs_genome = view.length <= MOST_WRITTEN and not _has_bases(store, build, view)
    message += ", and no reference bases." if needs_genome else "."
    if links:
        message += " It has states at:"
    yield Note(message, links=links, fetch=build if needs_genome else "")


def _has_bases(store: Store, build: str, view: Interval) -> bool:
    """A genome that is stored but has a gap here counts, since fetching it again would not help."""
    genomes = on_assembly(store.datasets("genome"), build)
    if any(genome.manifest.origin == "published" for genome in genomes):
        return True
    bases = reference_bases(store, build, view.chrom, np.arange(view.start, view.end))
    return bool((bases != UNKNOWN_BASE).any())


def search_notes(store: Store, dataset: Dataset, text: str, variant: Variant | None) -> Iterator[Note]:
    """What there is to say about a human search: a name that was not exact, or a variant's codon."""
    build = build_of(dataset.manifest.assembly)
    if not build:
        return
    if variant:
        yield from _variant_notes(store, dataset, build, variant)
        return
    identity = gene_index(store).resolve_one(text)
    if identity.match in ("recent", "previous", "alias") and not text.strip().isdecimal():
        kind = "an alias" if identity.match == "alias" else "a former symbol"
        yield Note(f"{text.strip().upper()} is {kind} of {identity.gene}.")
    is_bundled = exome(store, build).get(identity.gene) is not None
    if identity.match in ("id", "current") and not is_bundled and find_gene(store, build, text).empty:
        yield Note(f"{identity.gene} starts in the middle of this view. No stored gene models have it to draw.")


def _variant_notes(store: Store, dataset: Dataset, build: str, variant: Variant) -> Iterator[Note]:
    reading = read_site(store, build, *variant)
    if reading.differs and dataset.manifest.kind != "alleles":  # an allele table says so with the states
        yield Note(f"{build} has {reading.genome_ref} there, not {reading.ref}. Check the build.", "warning")
        return
    links = [
        (f"{place.gene}, codon {place.residue:,}", gene_link(place.gene, residue=place.residue))
        for place in reading.coding
        if place.residue
    ]
    if links:
        yield Note(f"On {build}, {variant} is at", links=links)


def closing_notes(store: Store, dataset: Dataset, view: Interval) -> Iterator[Note]:
    """What the page says below its charts: links to the genes' pages, and how to move about."""
    assembly = dataset.manifest.assembly or ""
    genes, _ = genes_in(store, assembly, *view, parts=False)
    if genes is not None and len(genes) <= MOST_GENE_LINKS:
        paths = dict(zip(genes["symbol"], gene_links(store, assembly, genes["symbol"]), strict=True))
        links = [(gene, path) for gene, path in paths.items() if path]
        if links:
            yield Note("Gene pages:", links=links)
    hints = ["Drag across a plot to zoom in."]
    if is_human(assembly):
        hints.append("Click a gene's name for its page.")
    if dataset.manifest.kind == "alleles":
        hints.append(f"At {MOST_BINS} bases or fewer, click a letter's cell or a variant to compare its two states.")
    if not gene_models(store, assembly):
        hints.append(f"For gene models, add them with {ADD_MODELS}.")
    if has_states(dataset):
        yield Note(" ".join([*hints, coverage_text(dataset)]))
        return
    (other,) = set(BUILDS) - {build_of(assembly)}
    other_build = link("region", table=transcripts_name(other), at=locus(*view))
    hints.append(f"Positions are of {assembly}.")
    yield Note(" ".join(hints), links=[(f"Read them as {other}", other_build)])


def gene_links(store: Store, assembly: str, symbols: pd.Series) -> list[str]:
    """The page of each human gene that is named by its ID or its current or recent symbol; "" for any other."""
    if not is_human(assembly) or symbols.empty:
        return [""] * len(symbols)
    found = gene_index(store).resolve(symbols)
    genes = found["gene"].where(found["match"].isin(["id", "current", "recent"]), "")
    return [gene_link(gene) if gene else "" for gene in genes]
