"""Learning conservation states from a multiple alignment."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from conatlas.api.inputs import (
    PathLike,
    Paths,
    TableLike,
    as_names,
    as_paths,
    files_among,
    optional_path,
    optional_source,
)
from conatlas.api.notes import progress_bar, say
from conatlas.api.outputs import output, write_table
from conatlas.api.states.inputs import default_model_name, resources_for
from conatlas.api.states.models import ConservationStates, stored_result, unstored_result
from conatlas.api.states.settings import check_whole_number
from conatlas.api.store import StoreLike, bare_store, ready_store
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states import from_alignment
from conatlas.pipeline.conshmm.states.importing import ModelFiles, ModelLabels, model_record, species_table
from conatlas.pipeline.conshmm.states.settings import TrainingSettings
from conatlas.pipeline.conshmm.states.training import train, training_species
from conatlas.pipeline.io.state_model import EMISSIONS, MAX_STATES, StateModel, model_text


def train_states(
    mafs: Paths,
    *,
    reference: str,
    states: int | None = None,
    iterations: int = 200,
    chunks: int = 150,
    seed: int = 999,
    whole_chromosomes: bool = False,
    ignore_species: str | Sequence[str] = (),
    include_ancestors: bool = False,
    assembly: str = "",
    organism: str = "",
    alignment: str = "",
    tree: PathLike | None = None,
    species: TableLike | None = None,
    out: PathLike | None = None,
    curve: PathLike | None = None,
    save: bool = False,
    name: str = "",
    replace: bool = False,
    threads: int | None = None,
    scheduler: str = "",
    work: PathLike | None = None,
    keep_work: bool = False,
    store: StoreLike = None,
) -> ConservationStates:
    """Learn conservation states, as ConsHMM does (Arneson and Ernst 2019). After a kill, the same call resumes.

    Parameters
    ----------
    mafs : path or list of paths
        MAF or EMF files, plain or gzip. Where blocks overlap, the first counts.
    reference : str
        The reference species, as the alignment spells it.
    states : int, optional
        From 2 to 500. Default: 25 below 25 species, 50 up to 50, else one for each species.
    iterations : int
        Of Baum-Welch.
    chunks : int
        Chunks of 200 kb drawn for each iteration.
    seed : int
        For drawing the chunks.
    whole_chromosomes : bool
        Draw from whole chromosomes, as the paper does, not only from each one's first to its last aligned base.
    ignore_species : list of str, optional
        Species to leave out.
    include_ancestors : bool
        Count reconstructed ancestors, such as Cactus's Anc0, as species.
    assembly : str, optional
        The reference's assembly, if that is not its name.
    organism : str, optional
        Default: known from the assembly.
    alignment : str, optional
        The alignment's label. Default: from the number of species.
    tree : path, optional
        A Newick tree, to order the species.
    species : path or DataFrame, optional
        The columns species, name and clade.
    out : path, optional
        Write a ChromHMM model file.
    curve : path, optional
        Write each iteration's log-likelihood as TSV.
    save : bool
        Add the model to the store.
    name : str, optional
        Store it under this name. Default with `save`: the assembly, and -states.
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
    ConservationStates
        Its states are numbered in optimal leaf order.
    """
    settings = TrainingSettings(
        states=states,
        iterations=iterations,
        chunks=chunks,
        seed=seed,
        whole_chromosomes=whole_chromosomes,
        ignored_species=as_names(ignore_species),
        ancestors=include_ancestors,
    )
    _check_limits(settings)
    paths = as_paths(mafs)
    saves = save or bool(name)
    opened = ready_store(store) if saves else bare_store(store)
    files = ModelFiles(tree=optional_source(tree), species=optional_source(species))
    labels = ModelLabels(assembly or reference, alignment=alignment, organism=organism, reference=reference)
    name = name or default_model_name(labels.assembly)
    resources = resources_for(opened, work=work, keep_work=keep_work, threads=threads, scheduler=scheduler)
    if saves:
        opened.check_free(name, "state_model", replace=replace)

    inputs = [*paths, *files_among(tree, species)]
    with (
        output(optional_path(out), inputs) as model_file,
        output(optional_path(curve), inputs) as curve_file,
        progress_bar("Training:") as progress,
        from_alignment.open_alignment(paths, reference, resources, progress) as (parsed, workers),
    ):
        say(*parsed.notes())
        _check_species_files(opened, training_species(parsed, settings), files, labels)
        model, training = train(parsed, settings, workers, progress)
        training = training[["iteration", "log_likelihood", "bases"]]
        if curve_file:
            write_table(curve_file, training)
        if model_file:
            model_file.write(model_text(model, training["log_likelihood"].iloc[-1], iterations).encode())

        manifest = from_alignment.with_alignment_facts(_manifest(paths, settings), parsed, labels.assembly)
        record = model_record(opened, model, files=files, labels=labels, manifest=manifest)
        record.tables["training"] = training
        if saves:
            return stored_result(opened, opened.put(name, record.manifest, record.tables, replace=replace))
        return unstored_result(record)


def _check_limits(settings: TrainingSettings) -> None:
    check_whole_number("states", settings.states, least=2, most=MAX_STATES)
    check_whole_number("iterations", settings.iterations, least=1, most=10_000)
    check_whole_number("chunks", settings.chunks, least=1, most=1000)
    check_whole_number("seed", settings.seed, least=0)


def _check_species_files(store: Store, species: list[str], files: ModelFiles, labels: ModelLabels) -> None:
    """A tree that lacks a species must not be found out after the training, so try it on a model of one state."""
    placeholder = StateModel(species, **{name: np.ones((1, len(species))) for name in EMISSIONS})
    species_table(store, placeholder, files, labels)


def _manifest(paths: Sequence[Path], settings: TrainingSettings) -> Manifest:
    parameters = {
        "iterations": int(settings.iterations),  # JSON takes none of NumPy's integers
        "chunks": int(settings.chunks),
        "whole_chromosomes": settings.whole_chromosomes,
    }
    credit = Credit(f"Learned from {from_alignment.file_names(paths)}")
    return Manifest("state_model", "", credit, parameters=parameters, seed=int(settings.seed))
