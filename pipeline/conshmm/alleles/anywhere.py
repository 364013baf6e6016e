"""Any place on a human build: in the chosen data set where that covers it, else among the build's genes."""

from contextlib import suppress
from typing import NamedTuple

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.region import Interval
from conatlas.pipeline.conshmm.alleles.search import LONGEST_SEARCH, Variant, search, typed_place
from conatlas.pipeline.conshmm.alleles.tables import locus, with_states
from conatlas.pipeline.core.assemblies import on_assembly
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.genome.exome import build_of, exome, protein
from conatlas.pipeline.genome.genes.models import find_gene
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.variants.notation import is_change_of_accession, plain_place, split_build
from conatlas.pipeline.genome.variants.typed import gene_of_accession, read_change, residue_of, same_transcript

REACH = 5000  # bases on each side of a gene whose start alone is known


class Shown(NamedTuple):
    """What the Region page draws."""

    dataset: Dataset
    view: Interval
    variant: Variant | None  # if one was typed


def find_view(store: Store, chosen: Dataset, text: str) -> Shown:
    """The text's place, on the build that it states or else on the chosen data set's. Raises InputError if none."""
    stated, text = split_build(text.strip()[:LONGEST_SEARCH])
    text = plain_place(text)
    chosen_build = build_of(chosen.manifest.assembly)
    build = stated or chosen_build
    if not build:
        return Shown(chosen, *search(store, chosen, text))
    datasets = [chosen] if build == chosen_build else on_assembly(with_states(store), build)
    datasets.append(exome(store, build).dataset)
    if is_change_of_accession(text):
        text = _codon(store, build, text) or text
    try:
        return _in_first_covering(store, datasets, text)
    except InputError:
        place = _codon(store, build, text) or _gene_without_transcript(store, build, text)
        if not place:
            raise
    return _in_first_covering(store, datasets, place)


def _in_first_covering(store: Store, datasets: list[Dataset], text: str) -> Shown:
    """If none covers it, the last one says why."""
    *earlier, last = datasets
    for dataset in earlier:
        with suppress(InputError):
            return Shown(dataset, *search(store, dataset, text))
    return Shown(last, *search(store, last, text))


def _codon(store: Store, build: str, text: str) -> str:
    """The middle base of the codon that a change such as SCN2A R853Q names; "" for any other text."""
    index = gene_index(store)
    typed = read_change(store, text)
    if not typed or not (typed.protein or typed.coding):
        return ""
    gene = index.resolve_one(typed.gene).gene if typed.gene else gene_of_accession(store, typed.accessions[0])
    numbering = protein(store, gene)
    if numbering is None:
        return ""
    residue = residue_of(store, gene, typed)
    transcript = same_transcript(store, numbering, build)
    if transcript is None:
        raise InputError(f"{gene} has another transcript on {build} than the one by which its residues are numbered.")
    middle = int(transcript.codon_positions(residue)[1])
    return locus(transcript.chrom, middle, middle + 1)


def _gene_without_transcript(store: Store, build: str, text: str) -> str:
    """The surroundings of such a gene's start, which MANE gives on GRCh38; "" if the text is no such gene."""
    index = gene_index(store)
    gene = index.resolve_one(text).gene
    if not gene or len(find_gene(store, build, text)):
        return ""
    chrom, start = index.genes.loc[gene, ["chrom", "start_grch38"]]
    has_start = index.genes["start_grch38"].notna()[gene]
    if has_start and build == "GRCh38":
        return locus(chrom, max(0, int(start) - REACH), int(start) + REACH)
    remedy = f"Type “{gene} GRCh38”, or its position." if has_start else "Type its position."
    raise InputError(f"No stored gene models of {build} have {gene}: the bundled ones are coding genes only. {remedy}")


def without_margins(store: Store, dataset: Dataset, text: str, view: Interval) -> Interval:
    """The part of a search's view that lies in the gene searched for. For any other search, all of the view."""
    _, text = split_build(text.strip()[:LONGEST_SEARCH])
    if not text or typed_place(dataset, plain_place(text))[0]:
        return view
    for gene in find_gene(store, dataset.manifest.assembly or "", text).itertuples():
        if sequence_key(gene.chrom) == sequence_key(view.chrom) and gene.start < view.end and gene.end > view.start:
            return Interval(view.chrom, max(view.start, gene.start), min(view.end, gene.end))
    return view


def covering(store: Store, build: str, view: Interval) -> list[Dataset]:
    """The build's allele tables and segmentations that cover some of the view."""
    found = []
    for dataset in on_assembly(with_states(store), build):
        with suppress(InputError):
            search(store, dataset, locus(*view))
            found.append(dataset)
    return found


def search_text(chosen: Dataset, shown: Dataset, view: Interval) -> str:
    """What `find_view` reads as this view. It names the build if that is not the chosen data set's."""
    build = build_of(shown.manifest.assembly)
    return locus(*view) if build == build_of(chosen.manifest.assembly) else f"{locus(*view)} {build}"
