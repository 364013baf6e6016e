"""Making and importing allele tables: the conservation state of each base under each of its four alleles."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from conatlas.api.alleles.agreement import agreement_chart
from conatlas.api.figures import Figures
from conatlas.api.inputs import PathLike, Paths, TableLike, as_paths, as_source, files_among, optional_path
from conatlas.api.notes import progress_bar, say
from conatlas.api.outputs import check_ending, output, write_table
from conatlas.api.states.inputs import ModelLike, open_model, resources_for, store_for
from conatlas.api.states.segmentations import Segmentation, SegmentationLike, as_segmentation, segmentation_files
from conatlas.api.states.settings import check_whole_number
from conatlas.api.store import StoreLike, ready_store
from conatlas.components.blocks import About
from conatlas.data.alleles import AlleleReader
from conatlas.data.errors import InputError
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.messages import hint, setting
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.binned_table import save_called_alleles, save_imported_alleles
from conatlas.pipeline.conshmm.alleles.calling import AlleleCaller, with_fractions_as_initial
from conatlas.pipeline.conshmm.alleles.tables import covered_bases, has_reference_bases
from conatlas.pipeline.conshmm.states import from_alignment
from conatlas.pipeline.core.assemblies import check_file_name
from conatlas.pipeline.io.allele_table import allele_frame, read_allele_tables, write_allele_table
from conatlas.pipeline.io.stream import checksum

WIDEST_WINDOW = 100


@dataclass(frozen=True, eq=False, repr=False)
class AlleleStates:
    """What `allele_states` made, or `import_alleles` added.

    Attributes
    ----------
    states : DataFrame or None
        chrom, pos (from 1), ref, and the state under A, C, G and T. None if the rows were streamed to a file or to
        the store; `export_states` reads stored ones back.
    agreement : DataFrame or None
        flank, sampled and agreeing: for how many random substitutions a window of that flank gives the exact state.
        None if none was sampled.
    name : str or None
        Its name in the store, if it was stored.
    bases : int
        The reference's bases in the alignment's blocks, or in the imported rows.
    figures : Figures
        The agreement, where there is one.
    """

    states: pd.DataFrame | None
    agreement: pd.DataFrame | None
    name: str | None
    bases: int
    figures: Figures

    def __repr__(self) -> str:
        stored = f", stored as {self.name}" if self.name else ""
        return f"AlleleStates({self.bases:,} bases{stored})"


def allele_states(
    mafs: Paths,
    *,
    reference: str,
    model: ModelLike,
    window: int | None = None,
    initial: SegmentationLike | None = None,
    ignore_species: str | Sequence[str] = (),
    allow_missing_species: bool = False,
    assembly: str = "",
    out: PathLike | None = None,
    agreement: PathLike | None = None,
    save: bool = False,
    name: str = "",
    replace: bool = False,
    threads: int | None = None,
    scheduler: str = "",
    work: PathLike | None = None,
    keep_work: bool = False,
    store: StoreLike = None,
) -> AlleleStates:
    """Give each aligned base the state that it would have as A, C, G and T. After a kill, the same call resumes.

    For a whole genome give `out` or `save`: the rows are then streamed, not held in memory.

    Parameters
    ----------
    mafs : path or list of paths
        MAF or EMF files, plain or gzip. Where blocks overlap, the first counts.
    reference : str
        The reference species, as the alignment spells it.
    model : ConservationStates, str or path
        A result of `train_states` or `state_model`, a stored model's name, or a ChromHMM model file.
    window : int, optional
        Decode each base with only so many bases on each side, from 0 to 100, as Arneson et al. (2020) do with 10.
        Default: exact, with the whole chunk.
    initial : Segmentation, str, path or DataFrame, optional
        With `window`: start each window from this segmentation's fractions of bases in each state.
    ignore_species : list of str, optional
        Species of the alignment that the model lacks, to leave out.
    allow_missing_species : bool
        Go on if many of the model's species never align.
    assembly : str, optional
        The reference's assembly, if that is not its name.
    out : path, optional
        Write a .tsv or .tsv.gz file.
    agreement : path, optional
        Write each window's agreement with the exact states as TSV.
    save : bool
        Add the table to the store, and its model too if that is not there yet.
    name : str, optional
        Store it under this name. Default with `save`: the model's, and -alleles.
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
    AlleleStates
    """
    paths = as_paths(mafs)
    check_ending(optional_path(out), ".tsv")
    check_whole_number("window", window, least=0, most=WIDEST_WINDOW)
    if initial is not None and window is None:
        raise InputError(
            f"{setting('initial')} needs {setting('window')}. "
            "The exact mode starts each chunk as the segmentation does."
        )
    saves = save or bool(name)
    opened = store_for(store, model, saves=saves)
    given = open_model(opened, model)
    assembly = given.assembly_for(reference, assembly)
    name = name or f"{given.name}-alleles"
    resources = resources_for(opened, work=work, keep_work=keep_work, threads=threads, scheduler=scheduler)
    if saves:
        opened.check_free(name, "alleles", replace=replace)

    inputs = files_among(*paths, model)
    probabilities = given.probabilities
    if initial is not None:
        inputs += segmentation_files(initial)
        with as_segmentation(opened, initial) as segmentation:
            probabilities = with_fractions_as_initial(probabilities, segmentation)

    states = None
    with (
        output(optional_path(out), inputs) as file,
        output(optional_path(agreement), inputs) as agreement_file,
        progress_bar("Calling alleles:") as progress,
        from_alignment.open_alignment(paths, reference, resources, progress) as (alignment, workers),
    ):
        given.check_fits(alignment, ignore_species, allow_missing=allow_missing_species)
        only_writes_states = file is not None and agreement_file is None and not saves
        flank = None if window is None else int(window)
        caller = AlleleCaller(alignment, probabilities, flank, samples_agreement=not only_writes_states)
        stretches = caller.stretches(workers, progress)
        credit = Credit(f"Computed from {from_alignment.file_names(paths)}")
        manifest = Manifest("alleles", name, credit, parameters={"initial": _label(initial)})
        manifest = from_alignment.with_alignment_facts(manifest, alignment, assembly)
        if saves:
            with given.linked(opened, assembly, reference) as links:
                manifest = dataclasses.replace(manifest, links=links)
                stored = save_called_alleles(opened, name, manifest, caller, stretches, replace=replace)
            if file:
                write_allele_table(file, AlleleReader(stored))
        elif file:
            write_allele_table(file, (stretch.bases for stretch in stretches))
        else:
            states = allele_frame(stretch.bases for stretch in stretches)

        agreement_table = caller.agreement()
        if agreement_file:
            if agreement_table is None:
                cause = "The alignment is too short to sample windows from."
                raise InputError(f"{cause} Leave out {setting('agreement')}.")
            write_table(agreement_file, agreement_table)

    about = About(f"{credit.source}. Model: {given.name}", flag="Excerpt" if manifest.parameters["excerpt"] else "")
    return AlleleStates(
        states=states,
        agreement=agreement_table,
        name=name if saves else None,
        bases=alignment.bases,
        figures=Figures(lambda: agreement_chart(agreement_table, about, initial_from_segmentation=initial is not None)),
    )


def _label(initial: SegmentationLike | None) -> str:
    """How the manifest names the segmentation that windows start from."""
    if initial is None:
        return ""
    if isinstance(initial, str | os.PathLike):
        return Path(initial).name
    if isinstance(initial, Segmentation) and initial.name:
        return initial.name
    return "an unstored segmentation"


def import_alleles(
    files: TableLike | Sequence[TableLike],
    *,
    model: ModelLike,
    chrom: str = "",
    genome: PathLike | None = None,
    assembly: str = "",
    name: str = "",
    replace: bool = False,
    store: StoreLike = None,
) -> AlleleStates:
    """Add allele-specific states that were computed elsewhere to the store.

    Parameters
    ----------
    files : path, DataFrame, or list of them
        ConsHMM's `pos A C T G` tables, counted from 0, or `chrom pos ref A C G T`, counted from 1; plain or gzip.
    model : ConservationStates, str or path
        The model whose states they are: a result, a stored name or a file. It is added to the store if need be.
    chrom : str, optional
        The chromosome of ConsHMM's tables. Default: from each file's name.
    genome : path, optional
        A FASTA or 2bit file, for the reference bases that ConsHMM's tables lack.
    assembly : str, optional
        Needed with a model file.
    name : str, optional
        The data set's name. Default: the model's, and -alleles.
    replace : bool
        Replace a data set of the same name.
    store : Store or path, optional
        Default: CONATLAS_STORE, else your data directory.

    Returns
    -------
    AlleleStates
        With its `name` and its number of `bases`.
    """
    opened = ready_store(store)
    given = open_model(opened, model, needs_transitions=False)
    if not assembly and given.manifest:
        assembly = given.manifest.assembly or ""
    if not assembly:
        raise InputError(f"Give the reference assembly{hint('assembly')}, such as hg38.")
    assembly = given.assembly_for(reference="", given=assembly)
    name = name or f"{given.name}-alleles"
    opened.check_free(name, "alleles", replace=replace)

    with _as_files(opened, files) as paths:
        inputs = [*paths, *files_among(genome)]
        for path in inputs:
            check_file_name(path.name, assembly)
        checksums = {path.name: checksum(path) for path in inputs}
        credit = Credit(f"Imported from {from_alignment.file_names(paths)}")
        blocks = read_allele_tables(paths, states=given.probabilities.states, chrom=chrom, genome=optional_path(genome))
        with given.linked(opened, assembly) as links:
            manifest = Manifest("alleles", name, credit, assembly=assembly, inputs=checksums, links=links)
            stored = save_imported_alleles(opened, name, manifest, given.probabilities, blocks, replace=replace)
    if not has_reference_bases(stored):
        say(f"It has no reference letters, which checks and tests need. {setting('genome')} adds them.")
    return AlleleStates(states=None, agreement=None, name=name, bases=covered_bases(stored), figures=Figures(list))


@contextmanager
def _as_files(store: Store, tables: TableLike | Sequence[TableLike]) -> Iterator[list[Path]]:
    """The reader opens each table twice, so a data frame becomes a scratch file."""
    if isinstance(tables, pd.DataFrame | str | os.PathLike):
        tables = [tables]
    if not len(tables):
        raise InputError("Give at least one allele table.")
    with ExitStack() as scratch_folders:
        paths = []
        for number, table in enumerate(tables, 1):
            if isinstance(table, pd.DataFrame):
                source = as_source(table)
                path = scratch_folders.enter_context(store.scratch()) / f"{source.name}-{number}"
                path.write_bytes(source.data)
            else:
                path = Path(table)
            paths.append(path)
        yield paths
