"""The depletion score: training a model, and scoring every substitution with it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO

import pandas as pd

from conatlas.api.inputs import PathLike, Paths, as_names, as_paths, optional_path
from conatlas.api.notes import progress_bar
from conatlas.api.outputs import check_ending, output, write_table
from conatlas.api.scores.files import FrameFiles
from conatlas.api.scores.layers import Tracks, layer_files
from conatlas.api.store import StoreLike, ready_store
from conatlas.data import queries
from conatlas.data.errors import InputError
from conatlas.data.store import name_from
from conatlas.data.tsv import tabbed_rows
from conatlas.pipeline.scores.depletion.applying import save_applied, scored_rows
from conatlas.pipeline.scores.depletion.model import reopened_inputs, save_model, training_inputs
from conatlas.pipeline.scores.depletion.training import train
from conatlas.pipeline.scores.layers import open_context

# The file has CADD's layout. A base's 0-based end is its 1-based position.
HEADINGS = {"chrom": "Chrom", "end": "Pos", "ref": "Ref", "alt": "Alt", "raw": "RawScore", "score": "PHRED"}
HEADER = "## Depletion score of Constraint Atlas\n#" + "\t".join(HEADINGS.values()) + "\n"


@dataclass(frozen=True, eq=False)
class TrainedScore:
    """A depletion model.

    Attributes
    ----------
    name : str
        Its name in the store, which `apply_score` takes; "" if it is not stored.
    weights : DataFrame
        Of each feature, in each part of the model.
    validation : DataFrame
        The AUROC on the held-out regions, with true labels and, as a control, with shuffled ones.
    held_out : DataFrame
        The changes of those regions with their scores, ready for `evaluate_scores`.
    """

    name: str
    weights: pd.DataFrame = field(repr=False)
    validation: pd.DataFrame = field(repr=False)
    held_out: pd.DataFrame = field(repr=False)


@dataclass(frozen=True, eq=False)
class AppliedScore:
    """The depletion score of every substitution.

    Attributes
    ----------
    name : str
        Its name in the store, or "" if it is not stored.
    scores : DataFrame or None
        Chrom, Pos (from 1), Ref, Alt, RawScore and PHRED. None if they went to a file or to the store.
    """

    name: str
    scores: pd.DataFrame | None = field(repr=False)


def train_score(
    mafs: Paths,
    *,
    reference: str,
    outgroups: str | Sequence[str],
    genes: PathLike = "",
    alleles: str = "",
    regions: Tracks = (),
    labels: Tracks = (),
    signal: Tracks = (),
    ignore_species: str | Sequence[str] = (),
    separate: bool = False,
    seed: int = 2014,
    assembly: str = "",
    held_out: PathLike | None = None,
    out: PathLike | None = None,
    save: bool = False,
    name: str = "",
    replace: bool = False,
    store: StoreLike = None,
) -> TrainedScore:
    """Train the depletion score: a linear model of simulated against lineage-derived changes, as CADD's is.

    Parameters
    ----------
    mafs : path or list of paths
        MAF files, plain or gzip. Where blocks overlap, the first counts.
    reference : str
        The reference, as the s lines spell it before the sequence's name.
    outgroups : list of str
        The species that show the ancestor's bases.
    genes : path or str
        Gene models, as a file or a stored name, for consequences, amino acids and distances.
    alleles : str
        A stored allele table, for conservation states.
    regions, labels, signal : mapping from name to path or DataFrame
        More features, given as for `fitcons`. A saved model reads its tracks again when it is applied, so it cannot
        take data frames.
    ignore_species : list of str
        Species to leave out, such as strains of the reference.
    separate : bool
        Train a coding and a noncoding model, on one scale. Needs `genes`.
    seed : int
        For the simulated changes.
    assembly : str
        The reference's assembly, if that is not its name.
    held_out : path
        Write the held-out changes here.
    out : path
        Write the weights here.
    save : bool
        Add the model to the store, where `apply_score` looks for it.
    name : str
        Save it under this name. By default ASSEMBLY-depletion-model.
    replace : bool
        Replace a model of that name.
    store : Store or path
        By default CONATLAS_STORE, else your data directory.

    Returns
    -------
    TrainedScore
    """
    maf_paths = as_paths(mafs)
    save = save or bool(name)
    name = name or name_from(f"{assembly or reference}-depletion-model.")
    with FrameFiles() as frames:
        files = layer_files(frames, genes=genes, regions=regions, labels=labels, signal=signal)
        if save and frames.count:
            raise InputError("A saved model reads its tracks again when it is applied. Give them as files.")
        opened = ready_store(store)
        if save:
            opened.check_free(name, "score_model", replace=replace)
        input_paths = [*maf_paths, *files.paths()]
        with (
            output(optional_path(out), input_paths) as weights_file,
            output(optional_path(held_out), input_paths) as held_out_file,
            progress_bar("Training:") as progress,
            open_context(opened, maf_paths, files, progress, reference=reference, assembly=assembly) as context,
        ):
            inputs = training_inputs(
                opened, context, outgroups=as_names(outgroups), ignored=as_names(ignore_species), alleles=alleles
            )
            trained = train(inputs, progress, seed=seed, separate=separate)
            if held_out_file:
                write_table(held_out_file, trained.held_out)
            if weights_file:
                write_table(weights_file, trained.weights)
            if save:
                save_model(opened, name, trained, inputs=inputs, files=files, seed=seed, replace=replace)
    return TrainedScore(
        name=name if save else "",
        weights=trained.weights,
        validation=trained.validation.reset_index(drop=True),
        held_out=trained.held_out.reset_index(drop=True),
    )


def apply_score(
    mafs: Paths,
    *,
    model: str,
    out: PathLike | None = None,
    save: bool = False,
    name: str = "",
    replace: bool = False,
    store: StoreLike = None,
) -> AppliedScore:
    """Give every possible substitution of an alignment its raw and its PHRED depletion score.

    That is three rows a base. They are held in memory only if neither `out` nor `save` is given.

    Parameters
    ----------
    mafs : path or list of paths
        MAF files, plain or gzip. PHRED ranks a substitution among all of these, so give every chromosome at once.
    model : str
        A model that `train_score` stored. Its tracks must still be where they were.
    out : path
        Write a .tsv or .tsv.gz file, in CADD's layout.
    save : bool
        Add the score to the store.
    name : str
        Save it under this name. By default the model's without its ending "-model", else MODEL-scores.
    replace : bool
        Replace a stored score of that name.
    store : Store or path
        By default CONATLAS_STORE, else your data directory.

    Returns
    -------
    AppliedScore
    """
    maf_paths = as_paths(mafs)
    opened = ready_store(store)
    dataset = opened.get(model, "score_model")
    save = save or bool(name)
    name = name or _default_name(model)
    check_ending(optional_path(out), ".tsv")
    if save:
        opened.check_free(name, "scores", replace=replace)
    with (
        output(optional_path(out), maf_paths) as file,
        progress_bar("Scoring:") as progress,
        reopened_inputs(opened, dataset, maf_paths, progress) as inputs,
        opened.scratch() as scratch,
    ):
        chunks = scored_rows(inputs, queries.table(dataset, "weights"), scratch, progress)
        if file:
            chunks = _written(chunks, file)
        if save:
            save_applied(opened, name, chunks, model=dataset, inputs=inputs, replace=replace)
            return AppliedScore(name, scores=None)
        if file:
            for _ in chunks:
                pass  # each is written as it is made
            return AppliedScore("", scores=None)
        scores = pd.concat([rows[list(HEADINGS)] for rows in chunks], ignore_index=True)
        return AppliedScore("", scores.rename(columns=HEADINGS))


def _default_name(model: str) -> str:
    return model.removesuffix("-model") if model.endswith("-model") else f"{model}-scores"


def _written(chunks: Iterable[pd.DataFrame], file: IO[bytes]) -> Iterator[pd.DataFrame]:
    """Passes each chunk on once it is in the file, so that one pass can also fill the store."""
    file.write(HEADER.encode())
    for rows in chunks:
        if len(rows):
            file.write(tabbed_rows(*(rows[column] for column in HEADINGS)))
        yield rows
