"""Searches for a variant, a position, an interval or a chromosome."""

from collections.abc import Iterable
from contextlib import suppress

from conatlas.api.search.genes import Hit
from conatlas.components.blocks import Note
from conatlas.components.links import gene_link, link
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.anywhere import covering
from conatlas.pipeline.conshmm.alleles.region import Interval
from conatlas.pipeline.conshmm.alleles.search import Variant, search, typed_place
from conatlas.pipeline.conshmm.alleles.tables import locus, with_states
from conatlas.pipeline.genome.exome import BUILDS, build_of, exome, transcripts_name
from conatlas.pipeline.genome.variants.typed import Place, Reading, likely_reading, read_site

# Any other place in a gene is named by its codon.
PARTS = {
    "splice_acceptor_variant": "splice site",
    "splice_donor_variant": "splice site",
    "5_prime_UTR_variant": "5′ UTR",
    "3_prime_UTR_variant": "3′ UTR",
    "intron_variant": "intron",
}


def find_place(store: Store, text: str, stated: str) -> Note | None:
    """On the `stated` build, else on both. None if the text names no human chromosome."""
    place, variant = typed_place(exome(store, BUILDS[0]).dataset, text)
    if not place or not place.chrom:
        return None
    builds = []
    faults = []
    for build in [stated] if stated else reversed(BUILDS):
        try:
            search(store, exome(store, build).dataset, text)
        except InputError as error:
            faults.append(error.message)
        else:
            builds.append(build)
    elsewhere = [] if stated else covered_places(store, other_assemblies(store), text)
    if not builds:
        return Note("", links=elsewhere) if elsewhere else Note(faults[0], "warning")
    if place.length == 1:
        found = _site(store, builds, place, variant, is_stated=bool(stated))
    else:
        found = _interval(store, builds, place, text)
    return found._replace(links=[*found.links, *elsewhere])


def other_assemblies(store: Store) -> list[Dataset]:
    """The data sets with states that are of neither human build."""
    return [dataset for dataset in with_states(store) if not build_of(dataset.manifest.assembly)]


def covered_places(store: Store, datasets: Iterable[Dataset], text: str) -> list[Hit]:
    """The Region page of each of the data sets that covers what the text names."""
    hits = []
    for dataset in datasets:
        with suppress(InputError):
            search(store, dataset, text)
            hits.append((f"{text} in {dataset.title}", link("region", table=dataset.name, at=text)))
    return hits


def _interval(store: Store, builds: list[str], place: Interval, text: str) -> Note:
    """Nothing tells an interval's build. It opens where it has states, else on the first build."""
    with_tracks = [dataset for build in builds for dataset in covering(store, build, place)]
    genes_only = (f"{text} on {builds[0]}", link("region", table=transcripts_name(builds[0]), at=text))
    return Note("", links=covered_places(store, with_tracks, text) or [genes_only])


def _site(store: Store, builds: list[str], place: Interval, variant: Variant | None, *, is_stated: bool) -> Note:
    name = str(variant) if variant else locus(*place)
    alleles = (variant.ref, variant.alt) if variant else ()
    readings = [read_site(store, build, place.chrom, place.start, *alleles) for build in builds]
    likely = likely_reading(readings)
    if likely:
        reading, evidence = likely
        hits = _hits(store, reading, place, name, told_by=evidence)
        return Note(f"{name} is in several genes:" if len(hits) > 1 else "", links=hits)
    hits = [hit for reading in readings for hit in _hits(store, reading, place, name)]
    if all(reading.differs for reading in readings):
        remedy = "Check the build and the strand." if is_stated else "Check the position and the strand."
        return Note(f"The reference base of {name} does not match the genome. {remedy}", "warning", links=hits)
    return Note(f"Which build is {name} of?", links=hits)


def _hits(store: Store, reading: Reading, place: Interval, name: str, *, told_by: str = "") -> list[Hit]:
    """The page of each gene in which the site is coding; else the Region page."""
    build = reading.build
    check = ""
    if reading.genome_ref:
        check = " (its reference base matches)" if reading.matches else f" (the genome has {reading.genome_ref[:20]})"
    if reading.coding:
        return [
            (
                f"{build}: {_in_words(coding)}{check}",
                gene_link(coding.gene, residue=coding.residue, change=name, build=build, told_by=told_by),
            )
            for coding in reading.coding
        ]
    tables = [dataset.name for dataset in covering(store, build, place)]
    where = "; ".join(map(_in_words, reading.places)) or "in no bundled transcript"
    return [(f"{build}: {where}{check}", link("region", table=[*tables, transcripts_name(build)][0], at=name))]


def _in_words(place: Place) -> str:
    part = PARTS.get(place.consequence)
    if not place.residue:
        return f"{place.gene}, {part or 'a coding exon that GRCh38 lacks'}"
    return f"{place.gene}, {part} at codon {place.residue:,}" if part else f"{place.gene}, codon {place.residue:,}"
