"""From what someone types, be it a gene, an interval or a variant, to the interval to show; and moving it."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.alleles import BINS, AlleleReader
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.lookup import checked_states
from conatlas.pipeline.conshmm.alleles.region import Interval
from conatlas.pipeline.conshmm.alleles.tables import coverage_text, has_states, in_regions, locus, regions
from conatlas.pipeline.core.chromosomes import matching_sequences, sequence_key
from conatlas.pipeline.core.lengths import HUMAN_LENGTHS
from conatlas.pipeline.genome.exome import build_of
from conatlas.pipeline.genome.genes.models import ADD_MODELS, find_gene, gene_models
from conatlas.pipeline.genome.sequence import sequence_sizes

CLOSE = 50  # bases in a close-up
CLOSEST = 10  # bases in the narrowest view
ZOOM = 3  # the factor of one step in or out
MARGINS_IN_A_GENE = 20  # a gene is shown with a twentieth of its length on each side
WHOLE_CHROMOSOME = 10**10  # an end that `limited` cuts back
LONGEST_SEARCH = 300  # characters of a search
FIRST_GENE = "SCN2A"  # where a view of a build's genes opens
NUMBER = r"[0-9][0-9,]{0,14}"
VARIANT = re.compile(rf"(?i)(\S+?)[:_\s-]+(?:g\.)?({NUMBER})[:_\s-]*([ACGTN]+|-)\s*[:_/>\s-]\s*([ACGTN]+|-)")
INTERVAL = re.compile(rf"(?!(?i:hgnc|entrez):)([^\s:]+)[:\s]+({NUMBER})(?:\s*(?:[-–—\s:]|\.\.)\s*({NUMBER}))?")


class Variant(NamedTuple):
    """`start` counts from 0. It prints as people write it: chr16:287,500 T>G."""

    chrom: str
    start: int
    ref: str
    alt: str

    def __str__(self) -> str:
        return f"{locus(self.chrom, self.start, self.start + 1)} {self.ref}>{self.alt}"


class Found(NamedTuple):
    """The result of a search."""

    view: Interval
    variant: Variant | None  # if one was typed


def around(chrom: str, position: int) -> Interval:
    """A close-up that holds the position. It is on a grid, so that a link to it does not name a patient's position."""
    margin = CLOSE // 5
    grid = CLOSE // 2
    start = max(0, (position - margin) // grid * grid)
    return Interval(chrom, start, start + CLOSE)


def limited(dataset: Dataset, view: Interval) -> Interval:
    """The view moved within its chromosome, and no narrower than a few bases."""
    size = _sequence_size(dataset, view.chrom)
    length = min(max(view.length, CLOSEST), size)
    centred = view.start - (length - view.length) // 2
    start = min(max(0, centred), size - length)
    return Interval(view.chrom, start, start + length)


def _sequence_size(dataset: Dataset, chrom: str) -> int:
    """As the data set records it; else the human chromosome's, or as far as the data set reaches."""
    recorded = sequence_sizes(dataset).get(chrom)
    if recorded:
        return recorded
    covered = regions(dataset)
    human = HUMAN_LENGTHS.get(build_of(dataset.manifest.assembly), {})
    lengths = [length for name, length in human.items() if sequence_key(name) == sequence_key(chrom)]
    return max([int(covered["end"][covered["chrom"] == chrom].max()), *lengths])


def close_up(dataset: Dataset, view: Interval) -> Interval:
    """A few bases of the interval: in its best-matched part, where most substitutions change the state.

    Of a build's genes, they are the coding bases nearest to its middle.
    """
    chrom, start, end = view
    if not has_states(dataset):
        return around(chrom, _central_coding_base(dataset, view))
    if dataset.manifest.kind != "alleles":
        return around(chrom, (start + end) // 2)
    reader = AlleleReader(dataset)
    most_read = 3 * max(BINS)
    if view.length > most_read:
        _, start, end = _best_matched_bin(reader, view)
    bases = reader.between(chrom, start, min(end, start + most_read))
    if not len(bases.start):
        return around(chrom, (start + end) // 2)
    can_change = bases.states.min(axis=0) != bases.states.max(axis=0)
    first_window = bases.start[0] // CLOSE
    interest = np.bincount(bases.start // CLOSE - first_window, weights=np.where(can_change, 2.0, 1.0))
    start = CLOSE * int(first_window + interest.argmax())
    return Interval(chrom, start, start + CLOSE)


def _central_coding_base(models: Dataset, view: Interval) -> int:
    """Or the view's middle, if it has no coding base."""
    middle = (view.start + view.end) // 2
    genes = queries.transcripts_in(models, *view, parts=True)
    starts, ends = np.concatenate([np.empty(0, np.int64), *genes["cds"]]).reshape(-1, 2).T
    nearest = np.clip(middle, starts, ends - 1)[(starts < view.end) & (ends > view.start)]
    return int(nearest[np.abs(nearest - middle).argmin()]) if len(nearest) else middle


def _best_matched_bin(reader: AlleleReader, view: Interval) -> Interval:
    """The view's part in the coarse bin where most species' bases match. With no bin, all of the view."""
    width = max(BINS)
    bins = reader.bins(*view, width, ("matched",))
    if not len(bins):
        return view
    matched = bins["matched"].combine_chunks().flatten().to_numpy().reshape(len(bins), -1)
    start = bins["start"][int(matched.sum(axis=1).argmax())].as_py()
    return Interval(view.chrom, max(view.start, start), min(view.end, start + width))


def _regions_touched(dataset: Dataset, view: Interval) -> pd.DataFrame:
    covered = regions(dataset)
    return covered[(covered["chrom"] == view.chrom) & (covered["start"] < view.end) & (covered["end"] > view.start)]


def covered_region(dataset: Dataset, view: Interval | None = None) -> Interval:
    """The span of the covered regions that the view touches, else the largest region."""
    if view:
        touched = _regions_touched(dataset, view)
        if len(touched):
            return Interval(view.chrom, int(touched["start"].min()), int(touched["end"].max()))
    largest = regions(dataset).iloc[0]
    return Interval(largest["chrom"], int(largest["start"]), int(largest["end"]))


def moved(dataset: Dataset, view: Interval, move: str) -> Interval:
    """The view after a move: left, right, in, out, bases (a close-up) or all (that is covered)."""
    if move == "bases":
        return limited(dataset, _moved_into(close_up(dataset, view), view))
    if move == "all":
        return covered_region(dataset, view)
    half = view.length // 2
    trimmed = (view.length - view.length // ZOOM) // 2
    added = view.length * (ZOOM - 1) // 2
    shifts = {"left": (-half, -half), "right": (half, half), "in": (trimmed, -trimmed), "out": (-added, added)}
    start_shift, end_shift = shifts[move]
    return limited(dataset, Interval(view.chrom, view.start + start_shift, view.end + end_shift))


def _moved_into(narrow: Interval, wide: Interval) -> Interval:
    """As little as it takes. If it cannot fit, `wide` is close enough already."""
    if narrow.length >= wide.length:
        return wide
    start = min(max(narrow.start, wide.start), wide.end - narrow.length)
    return Interval(narrow.chrom, start, start + narrow.length)


def _number(digits: str) -> int:
    return int(digits.replace(",", ""))


def _sequence(dataset: Dataset, name: str) -> str:
    """The name as the data set spells it, or "" if it is not covered."""
    sequences = regions(dataset)["chrom"].unique()
    return matching_sequences(pd.Series([name], dtype="str"), sequences, dataset.manifest.assembly or "").iloc[0]


def typed_variant(dataset: Dataset, text: str) -> Variant | None:
    """From text such as chr16:287,500 T>G or 16-287500-T-G. None if it is no variant."""
    match = VARIANT.fullmatch(text[:LONGEST_SEARCH])
    if not match:
        return None
    chrom, position, ref, alt = match.groups()
    return Variant(_sequence(dataset, chrom), _number(position) - 1, ref.upper(), alt.upper())


def _typed_interval(dataset: Dataset, text: str) -> Interval | None:
    """One position, or two in either order."""
    match = INTERVAL.fullmatch(text)
    if not match:
        return None
    chrom, one_end, other_end = match.groups()
    first, last = sorted([_number(one_end), _number(other_end or one_end)])
    return Interval(_sequence(dataset, chrom), max(0, first - 1), max(1, last))


def typed_place(dataset: Dataset, text: str) -> tuple[Interval | None, Variant | None]:
    """The place of a variant, an interval or a covered chromosome, and the variant if it is one.

    The place's chrom is "" if the data set does not cover it.
    """
    variant = typed_variant(dataset, text)
    if variant:
        return Interval(variant.chrom, variant.start, variant.start + 1), variant
    chrom = _sequence(dataset, text)
    whole = Interval(chrom, 0, WHOLE_CHROMOSOME) if chrom else None
    return _typed_interval(dataset, text) or whole, None


def shown_variants(dataset: Dataset, sites: pd.DataFrame, file: str) -> pd.DataFrame:
    """The sites within the covered regions, with their names as `site`, and their states where there are any."""
    chrom = matching_sequences(sites["chrom"], regions(dataset)["chrom"].unique(), dataset.manifest.assembly or "")
    covered = sites.assign(chrom=chrom)[in_regions(dataset, sites)]
    covered = covered.astype({"start": np.int64}).reset_index(drop=True)
    names = [str(Variant(*row)) for row in covered[list(Variant._fields)].itertuples(index=False)]
    table = covered[["line", "chrom", "start"]].assign(site=pd.Series(names, dtype="str"))
    if dataset.manifest.kind != "alleles":
        return table.assign(status="", ref_state=np.nan, alt_state=np.nan)
    return table.join(checked_states(dataset, covered, file)[["status", "ref_state", "alt_state"]])


def search(store: Store, dataset: Dataset, text: str) -> Found:
    """Typed positions count from 1. An empty search gives a close-up. What is not covered raises InputError."""
    text = text.strip()[:LONGEST_SEARCH]
    if not has_states(dataset):
        text = text or FIRST_GENE
    if not text:
        return Found(limited(dataset, close_up(dataset, covered_region(dataset))), variant=None)
    place, variant = typed_place(dataset, text)
    if place:
        return Found(_view_of(dataset, [place], text, with_margins=False), variant)
    return Found(_gene_view(store, dataset, text), variant=None)


def _gene_view(store: Store, dataset: Dataset, text: str) -> Interval:
    assembly = dataset.manifest.assembly or ""
    genes = find_gene(store, assembly, text)
    if genes.empty and not has_states(dataset):
        raise InputError(f"“{some([text])}” is no chromosome, interval, variant or coding gene of {assembly}.")
    if genes.empty:
        cause = f"“{some([text])}” is no covered chromosome, interval or variant, and no gene of the stored models."
        if not gene_models(store, assembly):
            cause += f" The store has no gene models of {assembly}; add them with {ADD_MODELS}."
        raise InputError(f"{cause} {coverage_text(dataset)}")
    places = [Interval(_sequence(dataset, gene.chrom), gene.start, gene.end) for gene in genes.itertuples()]
    return _view_of(dataset, places, f"{text} ({locus(*genes.iloc[0])})", with_margins=True)


def _view_of(dataset: Dataset, places: list[Interval], label: str, *, with_margins: bool) -> Interval:
    """The first of the places that the data set covers. `label` names them, should it cover none."""
    for place in places:
        if _regions_touched(dataset, place).empty:
            continue
        if place.length == 1:
            return limited(dataset, around(place.chrom, place.start))
        margin = place.length // MARGINS_IN_A_GENE if with_margins else 0
        return limited(dataset, Interval(place.chrom, place.start - margin, place.end + margin))
    if not has_states(dataset):
        raise InputError(_not_on_build(dataset, places[0], label))
    raise InputError(f"{label} is outside the data. {coverage_text(dataset)}")


def _not_on_build(models: Dataset, place: Interval, label: str) -> str:
    build = models.manifest.assembly
    chrom = place.chrom
    if place.start < 0:
        return f"{label} has no place: positions count from 1."
    if not chrom:
        return f"{label} is on none of {build}'s chromosomes, which are 1 to 22, X, Y and M."
    return f"{label} is past the end of {chrom}, which has {_sequence_size(models, chrom):,} bases on {build}."
