"""What all work on MAF files shares: opening them, and saying in a data set that it was made from them."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from conatlas.data.dataset import Dataset
from conatlas.data.errors import some
from conatlas.data.manifest import Manifest
from conatlas.data.segments import Segments
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alignment.spool import Alignment, spool, spool_key
from conatlas.pipeline.conshmm.states.segmentations import save_segmentation
from conatlas.pipeline.core.assemblies import is_excerpt
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.core.workers import Workers, open_workers, work_folder
from conatlas.pipeline.io.state_model import StateModel


@dataclass(frozen=True)
class Resources:
    """Where and on what the work is done. None of it changes a result."""

    work: Path  # the folder for work in progress
    keep_work: bool = False
    threads: int | None = None  # None: all cores
    scheduler: str = ""  # a Dask cluster's address


@contextmanager
def open_alignment(
    paths: Sequence[Path], reference: str, resources: Resources, progress: Progress
) -> Iterator[tuple[Alignment, Workers]]:
    """Parse the files into the work folder, unless an earlier run has, and start the workers."""
    folder = resources.work.expanduser().resolve() / spool_key(paths, reference)
    with work_folder(folder, keep=resources.keep_work), open_workers(resources.threads, resources.scheduler) as workers:
        yield spool(paths, reference, folder, workers, progress), workers


def file_names(paths: Sequence[Path]) -> str:
    """The files' names, for a credit: "chr1.maf, chr2.maf and 20 more"."""
    return some((path.name for path in paths), 2)


def with_alignment_facts(manifest: Manifest, alignment: Alignment, assembly: str) -> Manifest:
    """The manifest, with what a data set must say of the alignment that it was made from."""
    excerpt = is_excerpt(assembly, alignment.bases, int(alignment.sequences["size"].sum()))
    facts = {"reference": alignment.reference, "bases": alignment.bases, "excerpt": excerpt}
    return dataclasses.replace(
        manifest,
        assembly=assembly,
        inputs=manifest.inputs | alignment.checksums,
        parameters=manifest.parameters | facts,
    )


def save_alignment_segmentation(
    store: Store,
    name: str,
    manifest: Manifest,
    alignment: Alignment,
    model: StateModel,
    blocks: Iterator[Segments],
    *,
    replace: bool,
) -> Dataset:
    """Store an alignment's segmentation, with its model's digest and its chromosomes' sizes."""
    manifest = dataclasses.replace(manifest, parameters=manifest.parameters | {"model_digest": model.digest()})
    sizes = alignment.sequences["size"]
    return save_segmentation(store, name, manifest, blocks, states=model.states, sizes=sizes, replace=replace)
