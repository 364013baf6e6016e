"""The store's allele tables: which there are, what they cover, and whose states they hold."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.messages import setting
from conatlas.data.positional import positional
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states.stored_models import ModelView, model_of, model_view
from conatlas.pipeline.core.assemblies import is_human, on_assembly
from conatlas.pipeline.core.chromosomes import matching_sequences
from conatlas.pipeline.core.intervals import inside
from conatlas.pipeline.core.lengths import HUMAN_LENGTHS
from conatlas.pipeline.genome.exome import BUILDS, build_of, transcripts_name
from conatlas.pipeline.stats.counts import binomial_interval

MAKE_ONE = "The Data page makes one for hg19 or hg38, and `conatlas states alleles` from any alignment."
NEEDS_REFERENCE = f"has no reference letters. Import it again with its FASTA file, as {setting('genome')}."
MOST_REGIONS_NAMED = 8


def human_first(datasets: Iterable[Dataset]) -> list[Dataset]:
    """In the order in which they are offered: human first, then the largest."""
    return sorted(datasets, key=lambda table: (not is_human(table.manifest.assembly or ""), -covered_bases(table)))


def with_states(store: Store) -> list[Dataset]:
    """Allele tables, then the segmentations that have a model and that none of the tables repeats."""
    tables = human_first(store.datasets("alleles"))
    origins = [_origin(table) for table in tables]
    segmentations = [
        segmentation
        for segmentation in store.datasets("segmentation")
        if _origin(segmentation) not in origins and model_of(store, segmentation)
    ]
    return [*tables, *segmentations]


def _origin(dataset: Dataset) -> object:
    """Equal for data sets of one model and one alignment."""
    manifest = dataset.manifest
    return manifest.links, manifest.parameters.get("model_digest"), manifest.inputs


def has_states(dataset: Dataset) -> bool:
    """Whether a `browsable` data set is an allele table or a segmentation, and not a build's bundled transcripts."""
    return dataset.manifest.kind != "gene_models"


def browsable(store: Store, name: str) -> Dataset:
    """An allele table, a segmentation, or a build's bundled transcripts. Any other name is a missing allele table."""
    if name in map(transcripts_name, BUILDS):
        return store.get(name, "gene_models")
    is_segmentation = any(dataset.name == name for dataset in store.datasets("segmentation"))
    return store.get(name, "segmentation" if is_segmentation else "alleles")


@lru_cache(maxsize=16)
def regions(dataset: Dataset) -> pd.DataFrame:
    """Chrom, start, end and bases, largest first. Of a segmentation, each chromosome's span.

    The bundled transcripts cover every chromosome of their build from end to end.
    """
    if dataset.manifest.kind == "alleles":
        found = queries.table(dataset, "regions")
    elif not has_states(dataset):
        lengths = HUMAN_LENGTHS[build_of(dataset.manifest.assembly)]
        found = pd.DataFrame({"chrom": list(lengths), "start": 0, "end": lengths.values(), "bases": lengths.values()})
    else:
        table = positional(dataset, "segments")
        spans = [(chrom, *table.span(chrom)) for chrom in table.chromosomes]
        found = pd.DataFrame(spans, columns=["chrom", "start", "end"])
        found["bases"] = found["end"] - found["start"]
    return found.sort_values("bases", ascending=False, kind="stable")


def covered_bases(dataset: Dataset) -> int:
    """How many bases have states. Of a segmentation, gaps within a chromosome count too."""
    return int(regions(dataset)["bases"].sum())


def locus(chrom: str, start: int, end: int) -> str:
    """An interval as people write it, counting from 1: chr1:1,001-2,000, or chr1:1,001 for one base."""
    if end > start + 1:
        return f"{chrom}:{start + 1:,}-{end:,}"
    return f"{chrom}:{start + 1:,}"


def coverage_text(dataset: Dataset) -> str:
    """A sentence that names the largest covered regions."""
    covered = regions(dataset)
    largest = covered.head(MOST_REGIONS_NAMED)
    loci = some((locus(row.chrom, row.start, row.end) for row in largest.itertuples()), MOST_REGIONS_NAMED)
    if len(covered) > len(largest):
        loci += f" and {len(covered) - len(largest):,} more regions"
    return f"{dataset.title} covers {loci}."


def has_reference_bases(dataset: Dataset) -> bool:
    """Whether it has reference bases. ConsHMM's files, imported without a genome, give none."""
    return not queries.table(dataset, "changes").empty


def check_assembly(dataset: Dataset, assembly: str) -> None:
    """Refuse variants of another assembly. Two names of one, such as hg38 and GRCh38, pass."""
    if not on_assembly([dataset], assembly):
        raise InputError(f"“{dataset.name}” is of {dataset.manifest.assembly}, but the variants are of {assembly}.")


def in_regions(dataset: Dataset, sites: pd.DataFrame) -> np.ndarray:
    """Whether each site lies in a covered region. Short gaps in the alignment count as covered."""
    spans = regions(dataset).sort_values("start").groupby("chrom")
    chrom = matching_sequences(sites["chrom"], spans.groups, dataset.manifest.assembly or "")
    starts = sites["start"].fillna(-1).to_numpy(np.int64)
    is_covered = np.zeros(len(sites), bool)
    for name, rows in chrom.groupby(chrom).indices.items():
        if name:
            is_covered[rows] = inside(starts[rows], spans.get_group(name)[["start", "end"]].to_numpy())
    return is_covered


def model_for(store: Store, dataset: Dataset) -> ModelView:
    """The model that an allele table or a segmentation names."""
    model = model_of(store, dataset)
    if model:
        return model_view(model)
    remedy = "Make it again with a stored model."
    names = store.links(dataset).depends_on
    if names:
        remedy = f"Add that model again, under the name {names[0]}."
    raise InputError(f"The model of “{dataset.name}” is not in the store. {remedy}")


def method_text(dataset: Dataset) -> str:
    """How an allele table's states were found, in words for a footnote."""
    parameters = dataset.manifest.parameters
    if "window" not in parameters:
        return "imported states"
    if parameters["window"] is None:
        return "exact states"
    return f"states from windows of {2 * parameters['window'] + 1} bases"


def window_agreement(table: pd.DataFrame) -> pd.DataFrame:
    """For each flank, the fraction of sampled substitutions that get the exact state, with its exact 95% interval."""
    low, high = binomial_interval(table["agreeing"], table["sampled"])
    return table.assign(share=table["agreeing"] / table["sampled"], low=low, high=high)
