"""Training and segmenting from start to finish: MAF files in, a data set out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.intervals import Segments
from conatlas.data.manifest import Manifest
from conatlas.data.messages import setting
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alignment.spool import Alignment, spool, spool_key
from conatlas.pipeline.conshmm.states.segmentations import save_segmentation
from conatlas.pipeline.core.assemblies import assembly_key, is_excerpt
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.core.workers import Workers, open_workers, work_folder
from conatlas.pipeline.io.state_model import StateModel


@dataclass(frozen=True)
class Resources:
    work: Path
    keep_work: bool = False
    threads: int | None = None
    scheduler: str = ""


@contextmanager
def open_alignment(
    paths: Sequence[Path], reference: str, resources: Resources, progress: Progress
) -> Iterator[tuple[Alignment, Workers]]:
    folder = resources.work.expanduser().resolve() / spool_key(paths, reference)
    with work_folder(folder, keep=resources.keep_work), open_workers(resources.threads, resources.scheduler) as workers:
        yield spool(paths, reference, folder, workers, progress), workers


def listed(paths: Sequence[Path]) -> str:
    return some((path.name for path in paths), 2)


def assembly_for(model: Dataset | None, reference: str, given: str) -> str:
    """A stored model knows its reference, and fits no other."""
    if model is None:
        return given or reference
    own = model.manifest.assembly or ""
    if reference != model.manifest.parameters.get("reference") and assembly_key(given or reference) != assembly_key(
        own
    ):
        raise InputError(
            f"“{model.name}” is a model of {own}, not of {given or reference}. "
            f"If that is the alignment's name for {own}, add {setting('assembly', own)}."
        )
    return own


def described(manifest: Manifest, alignment: Alignment, assembly: str) -> Manifest:
    """The manifest, with what a data set must say of the alignment that it was made from."""
    excerpt = is_excerpt(assembly, alignment.bases, int(alignment.sequences["size"].sum()))
    facts = {"reference": alignment.reference, "bases": alignment.bases, "excerpt": excerpt}
    return replace(
        manifest,
        assembly=assembly,
        inputs=manifest.inputs | alignment.checksums,
        parameters=manifest.parameters | facts,
    )


def store_segments(
    store: Store,
    name: str,
    manifest: Manifest,
    alignment: Alignment,
    model: StateModel,
    blocks: Iterator[Segments],
    *,
    overwrite: bool,
) -> Dataset:
    link = {"model_digest": model.digest()}
    manifest = replace(manifest, parameters=manifest.parameters | link)
    return save_segmentation(
        store, name, manifest, blocks, model.states, alignment.sequences["size"], overwrite=overwrite
    )
