"""The store's allele tables: which there are, what they cover, and whose states they hold."""

from functools import lru_cache

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.messages import setting
from conatlas.data.positional import positional
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states.view import ModelView, model_of, model_view
from conatlas.pipeline.core.assemblies import on_assembly
from conatlas.pipeline.core.chromosomes import own_names
from conatlas.pipeline.core.intervals import inside

MAKE_ONE = "Make one from an alignment with `conatlas states alleles`."
NEEDS_LETTERS = f"has no reference letters. Import it again with its FASTA file, as {setting('genome')}."


@lru_cache(maxsize=16)
def regions(dataset: Dataset) -> pd.DataFrame:
    """Chrom, start, end and bases, largest first. Of a segmentation, each chromosome's span."""
    if dataset.manifest.kind == "alleles":
        found = queries.table(dataset, "regions")
    else:
        table = positional(dataset, "segments")
        found = pd.DataFrame([(c, *table.span(c)) for c in table.chromosomes], columns=["chrom", "start", "end"])
        found["bases"] = found["end"] - found["start"]
    return found.sort_values("bases", ascending=False, kind="stable")


def covered_bases(dataset: Dataset) -> int:
    return int(regions(dataset)["bases"].sum())


def locus(chrom: str, start: int, end: int) -> str:
    return f"{chrom}:{start + 1:,}" + f"-{end:,}" * bool(end > start + 1)


def coverage_text(dataset: Dataset) -> str:
    found = regions(dataset)
    loci = some((locus(row.chrom, row.start, row.end) for row in found.head(8).itertuples()), 8)
    return f"{dataset.title} covers {loci}" + f" and {len(found) - 8:,} more regions" * (len(found) > 8) + "."


def has_letters(dataset: Dataset) -> bool:
    return not queries.table(dataset, "changes").empty


def check_assembly(dataset: Dataset, assembly: str) -> None:
    if not on_assembly([dataset], assembly):
        raise InputError(f"“{dataset.name}” is of {dataset.manifest.assembly}, but the variants are of {assembly}.")


def in_regions(dataset: Dataset, sites: pd.DataFrame) -> np.ndarray:
    spans, held = regions(dataset).sort_values("start").groupby("chrom"), np.zeros(len(sites), bool)
    chrom = own_names(sites["chrom"], spans.groups, dataset.manifest.assembly or "")
    starts = sites["start"].fillna(-1).to_numpy(np.int64)
    for name, rows in chrom.groupby(chrom).indices.items():
        if name:
            held[rows] = inside(starts[rows], spans.get_group(name)[["start", "end"]].to_numpy())
    return held


def model_for(store: Store, dataset: Dataset) -> ModelView:
    """The model that an allele table or a segmentation names."""
    if model := model_of(store, dataset):
        return model_view(model)
    remedy = "Make it again with a stored model."
    if names := store.links(dataset).depends_on:
        remedy = f"Add that model again, under the name {names[0]}."
    raise InputError(f"The model of “{dataset.name}” is not in the store. {remedy}")


def method(dataset: Dataset) -> str:
    facts = dataset.manifest.parameters
    if "window" not in facts:
        return "imported states"
    return "exact states" if facts["window"] is None else f"states from windows of {2 * facts['window'] + 1} bases"
