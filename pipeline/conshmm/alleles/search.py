"""From what someone types, be it a gene, an interval or a variant, to the interval to show."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.alleles import BINS, AlleleReader
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.lookup import checked_states
from conatlas.pipeline.conshmm.alleles.region import Interval
from conatlas.pipeline.conshmm.alleles.tables import coverage_text, in_regions, locus, regions
from conatlas.pipeline.core.chromosomes import own_names
from conatlas.pipeline.genome.genes.models import ADD_MODELS, find_gene, gene_models
from conatlas.pipeline.genome.sequence import sequence_sizes

CLOSE, CLOSEST = 50, 10  # bases
LONGEST = 300  # letters of a search
NUMBER = r"[0-9][0-9,]{0,14}"
VARIANT = re.compile(rf"(?i)(\S+?)[:_\s-]+(?:g\.)?({NUMBER})[:_\s-]*([ACGTN]+|-)\s*[:_/>\s-]\s*([ACGTN]+|-)")
INTERVAL = re.compile(rf"(?!(?i:hgnc|entrez):)([^\s:]+)[:\s]+({NUMBER})(?:\s*(?:[-–—\s:]|\.\.)\s*({NUMBER}))?")


class Variant(NamedTuple):
    chrom: str
    start: int
    ref: str
    alt: str

    def __str__(self) -> str:
        return f"{locus(self.chrom, self.start, self.start + 1)} {self.ref}>{self.alt}"


def around(chrom: str, position: int) -> Interval:
    """On a grid, so that a link to the view does not name a patient's position."""
    start = max(0, (position - CLOSE // 5) // (CLOSE // 2) * (CLOSE // 2))
    return Interval(chrom, start, start + CLOSE)


def limited(dataset: Dataset, view: Interval) -> Interval:
    """Within the chromosome, and no narrower than a few bases."""
    own = regions(dataset)
    size = sequence_sizes(dataset).get(view.chrom) or int(own["end"][own["chrom"] == view.chrom].max())
    length = min(max(view.length, CLOSEST), size)
    start = min(max(0, view.start - (length - view.length) // 2), size - length)
    return Interval(view.chrom, start, start + length)


def close_up(dataset: Dataset, view: Interval) -> Interval:
    """A few bases of the interval: in its best-matched part, where most substitutions change the state."""
    chrom, start, end = view
    if dataset.manifest.kind != "alleles":
        return around(chrom, (start + end) // 2)
    reader, width = AlleleReader(dataset), max(BINS)
    if end - start > 3 * width and len(bins := reader.bins(chrom, start, end, width, ("matched",))):
        matched = bins["matched"].combine_chunks().flatten().to_numpy().reshape(len(bins), -1)
        first = bins["start"][int(matched.sum(axis=1).argmax())].as_py()
        start, end = max(start, first), min(end, first + width)
    bases = reader.between(chrom, start, min(end, start + 3 * width))
    if not len(bases.start):
        return around(chrom, (start + end) // 2)
    changes = 1 + (bases.states.min(axis=0) != bases.states.max(axis=0))
    first = bases.start[0] // CLOSE
    start = CLOSE * int(first + np.bincount(bases.start // CLOSE - first, changes).argmax())
    return Interval(chrom, start, start + CLOSE)


def covered_region(dataset: Dataset, view: Interval | None = None) -> Interval:
    """The span of those that the view touches, else the largest."""
    own = regions(dataset)
    if view and len(near := own[(own["chrom"] == view.chrom) & (own["start"] < view.end) & (own["end"] > view.start)]):
        return Interval(view.chrom, int(near["start"].min()), int(near["end"].max()))
    return Interval(own["chrom"].iloc[0], int(own["start"].iloc[0]), int(own["end"].iloc[0]))


def _number(digits: str) -> int:
    return int(digits.replace(",", ""))


def _sequence(dataset: Dataset, name: str) -> str:
    sequences, assembly = regions(dataset)["chrom"].unique(), dataset.manifest.assembly or ""
    return own_names(pd.Series([name], dtype="str"), sequences, assembly).iloc[0]


def typed_variant(dataset: Dataset, text: str) -> Variant | None:
    if not (found := VARIANT.fullmatch(text[:LONGEST])):
        return None
    return Variant(_sequence(dataset, found[1]), _number(found[2]) - 1, found[3].upper(), found[4].upper())


def shown_variants(dataset: Dataset, sites: pd.DataFrame, file: str) -> pd.DataFrame:
    """The sites within the covered regions, with their names as `site`, and their states where there are any."""
    chrom = own_names(sites["chrom"], regions(dataset)["chrom"].unique(), dataset.manifest.assembly or "")
    own = sites.assign(chrom=chrom)[in_regions(dataset, sites)].astype({"start": np.int64}).reset_index(drop=True)
    names = [str(Variant(*row)) for row in own[list(Variant._fields)].itertuples(index=False)]
    table = own[["line", "chrom", "start"]].assign(site=pd.Series(names, dtype="str"))
    if dataset.manifest.kind != "alleles":
        return table.assign(status="", ref_state=np.nan, alt_state=np.nan)
    return table.join(checked_states(dataset, own, file)[["status", "ref_state", "alt_state"]])


def search(store: Store, dataset: Dataset, text: str) -> tuple[Interval, Variant | None]:
    """Typed positions count from 1. An empty search gives a close-up."""
    assembly, covered, text = dataset.manifest.assembly or "", regions(dataset), text.strip()[:LONGEST]
    if not text:
        return limited(dataset, close_up(dataset, covered_region(dataset))), None

    def own(name: str) -> str:
        return _sequence(dataset, name)

    found = None
    if variant := typed_variant(dataset, text):
        places = [Interval(variant.chrom, variant.start, variant.start + 1)]
    elif found := INTERVAL.fullmatch(text):
        first, last = sorted(_number(digits or found[2]) for digits in found.groups()[1:])
        places = [Interval(own(found[1]), max(0, first - 1), max(1, last))]
    elif chrom := own(text):
        places = [Interval(chrom, 0, 10**10)]
    else:
        genes = find_gene(store, assembly, text)
        places = [Interval(own(row.chrom), row.start, row.end) for row in genes.itertuples()]
        if genes.empty:
            lacking = f" The store has no gene models of {assembly}; add them with {ADD_MODELS}."
            raise InputError(
                f"“{some([text])}” is no covered chromosome, interval or variant, and no gene of the stored models."
                f"{lacking * (not gene_models(store, assembly))} {coverage_text(dataset)}"
            )
        text += f" ({locus(*genes.iloc[0])})"
    for chrom, start, end in places:
        if np.any((covered["chrom"] == chrom) & (covered["start"] < end) & (covered["end"] > start)):
            margin = 0 if found else (end - start) // 20
            view = around(chrom, start) if end - start == 1 else Interval(chrom, start - margin, end + margin)
            return limited(dataset, view), variant
    raise InputError(f"{text} is outside the data. {coverage_text(dataset)}")
