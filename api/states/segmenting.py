"""Giving each base of an alignment its conservation state."""

from collections.abc import Sequence

from conatlas.api.inputs import PathLike, Paths, as_paths, files_among, optional_path
from conatlas.api.notes import progress_bar
from conatlas.api.outputs import check_ending, output
from conatlas.api.states.inputs import ModelLike, open_model, resources_for, store_for
from conatlas.api.states.segmentations import Segmentation, segments_frame
from conatlas.api.store import StoreLike
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.segments import SegmentReader
from conatlas.pipeline.conshmm.states import from_alignment, segmenting
from conatlas.pipeline.conshmm.states.enrich import gene_enrichments
from conatlas.pipeline.conshmm.states.export import write_plain


def segment(
    mafs: Paths,
    *,
    reference: str,
    model: ModelLike,
    whole_chromosomes: bool = False,
    ignore_species: str | Sequence[str] = (),
    allow_missing_species: bool = False,
    assembly: str = "",
    out: PathLike | None = None,
    save: bool = False,
    name: str = "",
    replace: bool = False,
    threads: int | None = None,
    scheduler: str = "",
    work: PathLike | None = None,
    keep_work: bool = False,
    store: StoreLike = None,
) -> Segmentation:
    """Give each base the state of highest posterior within its chunk of 200 kb. After a kill, the same call resumes.

    For a whole genome give `out` or `save`: the segments are then streamed, not held in memory.

    Parameters
    ----------
    mafs : path or list of paths
        MAF or EMF files, plain or gzip. Where blocks overlap, the first counts.
    reference : str
        The reference species, as the alignment spells it.
    model : ConservationStates, str or path
        A result of `train_states` or `state_model`, a stored model's name, or a ChromHMM model file.
    whole_chromosomes : bool
        Cover whole chromosomes, as the paper does, not only each one's first to its last aligned base.
    ignore_species : list of str, optional
        Species of the alignment that the model lacks, to leave out.
    allow_missing_species : bool
        Go on if many of the model's species never align.
    assembly : str, optional
        The reference's assembly, if that is not its name.
    out : path, optional
        Write a .bed or .bed.gz file.
    save : bool
        Add the segmentation to the store, and its model too if that is not there yet.
    name : str, optional
        Store it under this name. Default with `save`: the model's, and -segments.
    replace : bool
        Replace a data set of the same name.
    threads : int, optional
        Default: all cores.
    scheduler : str, optional
        The address of a Dask cluster to run on.
    work : path, optional
        The folder for work in progress. Default: .work in the store.
    keep_work : bool
        Keep the parsed alignment for the next call.
    store : Store or path, optional
        Default: CONATLAS_STORE, else your data directory.

    Returns
    -------
    Segmentation
    """
    paths = as_paths(mafs)
    out_path = optional_path(out)
    check_ending(out_path, ".bed")
    saves = save or bool(name)
    opened = store_for(store, model, saves=saves)
    given = open_model(opened, model)
    assembly = given.assembly_for(reference, assembly)
    name = name or f"{given.name}-segments"
    resources = resources_for(opened, work=work, keep_work=keep_work, threads=threads, scheduler=scheduler)
    if saves:
        opened.check_free(name, "segmentation", replace=replace)

    segments = None
    with (
        output(out_path, files_among(*paths, model)) as file,
        progress_bar("Segmenting:") as progress,
        from_alignment.open_alignment(paths, reference, resources, progress) as (alignment, workers),
    ):
        given.check_fits(alignment, ignore_species, allow_missing=allow_missing_species)
        blocks = segmenting.segment(alignment, given.probabilities, workers, progress, whole=whole_chromosomes)
        if saves:
            credit = Credit(f"Segmented from {from_alignment.file_names(paths)}")
            parameters = {"whole_chromosomes": whole_chromosomes}
            with given.linked(opened, assembly, reference) as links:
                manifest = Manifest("segmentation", name, credit, parameters=parameters, links=links)
                manifest = from_alignment.with_alignment_facts(manifest, alignment, assembly)
                stored = from_alignment.save_alignment_segmentation(
                    opened, name, manifest, alignment, model=given.probabilities, blocks=blocks, replace=replace
                )
            gene_enrichments(opened, stored)  # now, so that no page has to wait for them
            if file:
                write_plain(file, SegmentReader(stored))
        elif file:
            write_plain(file, blocks)
        else:
            segments = segments_frame(blocks)
    return Segmentation(
        segments=segments,
        name=name if saves else None,
        file=out_path.absolute() if out_path else None,
        assembly=assembly,
        aligned_bases=alignment.bases,
    )
