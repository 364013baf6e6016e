"""Stored scores as genome tracks: importing one, and measuring its coverage and its blockiness."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from conatlas.api.figures import Figures
from conatlas.api.inputs import PathLike, TableLike, as_names, files_among, optional_path, optional_source
from conatlas.api.notes import say
from conatlas.api.outputs import output, write_table
from conatlas.api.scores.files import FrameFiles, Tables, as_list
from conatlas.api.scores.sections import tracks as sections
from conatlas.api.store import StoreLike, ready_store
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.store import Store, name_from
from conatlas.pipeline.io.indexed_scores import has_index
from conatlas.pipeline.scores import importing
from conatlas.pipeline.scores.coverage import coverage_curves


@dataclass(frozen=True)
class ImportedScore:
    """The new data set's `name`, how many rows a copy left out for having no score, and whether it is `linked`."""

    name: str
    rows_without_score: int
    linked: bool = False


@dataclass(frozen=True, eq=False)
class TrackMeasures:
    """A `table` with the columns of the command's file, and the Scores page's `figures` of it."""

    scores: tuple[str, ...]
    table: pd.DataFrame = field(repr=False)
    figures: Figures = field(repr=False)


def import_scores(
    files: Tables,
    *,
    assembly: str,
    name: str = "",
    chrom: str = "",
    licence: str = "not stated",
    copy: bool = False,
    replace: bool = False,
    store: StoreLike = None,
) -> ImportedScore:
    """Add a published score to the store. It then shows on the Region page and in annotated variants.

    Files that all have an index (bigWig, or bgzip with a .tbi or .csi beside it) are linked: scores are looked up where
    the files lie, so they must stay there unchanged. Any others are copied into the store.

    Parameters
    ----------
    files : path, DataFrame, or list of them
        CADD's or AlphaMissense's table, bigWig, bedGraph, wiggle or GERP++ rates. A data frame has the columns of one
        of those tables, or else those of a bedGraph: chrom, start, end and score. A variant that AlphaMissense scores
        on several transcripts gets the highest.
    assembly : str
        Such as "GRCh38".
    name : str
        The score's name in the store. By default the first file's.
    chrom : str
        The chromosome of GERP++ rates. By default it is read from each file's name.
    licence : str
        Shown on the Data page.
    copy : bool
        Copy indexed files too. `score_coverage`, `score_blockiness` and views of whole chromosomes need a copy.
    replace : bool
        Replace a stored score of that name.
    store : Store or path
        By default CONATLAS_STORE, else your data directory.

    Returns
    -------
    ImportedScore
    """
    with FrameFiles() as frames:
        paths = [Path(frames.path_of(file)) for file in as_list(files)]
        if not paths:
            raise InputError("Give one or more files of scores.")
        name = name or name_from(paths[0].name)
        opened = ready_store(store)
        if not copy and all(map(has_index, paths)):
            importing.link_scores(opened, name, paths, assembly=assembly, licence=licence, replace=replace)
            return ImportedScore(name, 0, linked=True)
        importing.check_size(opened, paths, insists=copy)
        rows_without_score = importing.import_scores(
            opened, name, paths, assembly=assembly, chrom=chrom, licence=licence, replace=replace
        )
    return ImportedScore(name, rows_without_score)


def score_coverage(
    scores: str | Sequence[str],
    *,
    elements: TableLike | None = None,
    informative: TableLike | None = None,
    exclude: TableLike | None = None,
    out: PathLike | None = None,
    store: StoreLike = None,
) -> TrackMeasures:
    """At each threshold, the fraction of some elements' bases that reach it, against that of all noncoding bases.

    Parameters
    ----------
    scores : str or list of str
        Copied scores of one assembly. One by allele gives each base its highest.
    elements : path or DataFrame
        BED intervals, such as binding sites. By default the 500 bases before each stored transcript.
    informative : path or DataFrame
        BED intervals. Only these positions of the elements count.
    exclude : path or DataFrame
        BED intervals to leave out of both the elements and the background. By default the stored coding sequences.
    out : path
        Write the table here.
    store : Store or path
        By default CONATLAS_STORE, else your data directory.

    Returns
    -------
    TrackMeasures
        Its table has points of each score's curve: threshold, elements and background, with the curve's area.
    """
    opened = ready_store(store)
    with output(optional_path(out), files_among(elements, informative, exclude)) as file:
        datasets = _stored_scores(opened, scores)
        coverage = coverage_curves(
            opened,
            datasets,
            elements=optional_source(elements),
            informative=optional_source(informative),
            exclude=optional_source(exclude),
        )
        say(f"Background: {coverage.background}.")
        if file:
            write_table(file, coverage.curves)
    figures = Figures(lambda: [sections.coverage_chart(datasets, coverage)])
    return TrackMeasures(as_names(scores), coverage.curves, figures)


def score_blockiness(
    scores: str | Sequence[str], *, out: PathLike | None = None, store: StoreLike = None
) -> TrackMeasures:
    """The lengths of each score's segments of one value, and the fraction of its bases with the commonest values.

    Parameters
    ----------
    scores : str or list of str
        Copied scores. One by allele gives each base its highest.
    out : path
        Write the table here.
    store : Store or path
        By default CONATLAS_STORE, else your data directory.

    Returns
    -------
    TrackMeasures
        Its table has a row for each score: segments, bases, median_length, mean_length, n50 and so on.
    """
    opened = ready_store(store)
    with output(optional_path(out), []) as file:
        datasets = _stored_scores(opened, scores)
        table = sections.blockiness_table(datasets)
        if file:
            write_table(file, table)
    return TrackMeasures(as_names(scores), table, Figures(lambda: sections.blockiness_blocks(datasets)))


def _stored_scores(store: Store, scores: str | Sequence[str]) -> list[Dataset]:
    names = as_names(scores)
    if not names:
        raise InputError("Name one or more stored scores.")
    return [store.get(name, "scores") for name in names]
