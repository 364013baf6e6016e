"""Taking a segmentation, an allele table or a model out of the store."""

from typing import IO, Literal

import pandas as pd

from conatlas.api.inputs import PathLike, optional_path
from conatlas.api.outputs import output
from conatlas.api.states.models import ConservationStates
from conatlas.api.states.segmentations import SegmentationLike, as_segmentation, segmentation_files, segments_frame
from conatlas.api.states.settings import check_choice
from conatlas.api.store import StoreLike, ready_store
from conatlas.data.alleles import AlleleReader
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.messages import setting
from conatlas.data.segments import SegmentReader
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states.export import state_colours, write_dense, write_expanded, write_plain
from conatlas.pipeline.conshmm.states.stored_models import check_has_transitions, find_model, model_from_tables
from conatlas.pipeline.io.allele_table import allele_frame, write_allele_table
from conatlas.pipeline.io.state_model import StateModel, model_text


def export_states(
    name: SegmentationLike | ConservationStates,
    *,
    out: PathLike | None = None,
    layout: Literal["plain", "dense", "expanded"] = "plain",
    store: StoreLike = None,
) -> pd.DataFrame | None:
    """Write a segmentation as BED, an allele table as TSV, or a model in ChromHMM's format.

    Parameters
    ----------
    name : str, path, DataFrame, Segmentation or ConservationStates
        A stored segmentation, allele table or model; a BED file or its columns chrom, start, end and state; or a
        result of `segment` or `train_states`.
    out : path, optional
        The file to write. A name ending in .gz is compressed. A model needs it.
    layout : {"plain", "dense", "expanded"}
        Of a segmentation's file. "dense" is one coloured browser track, and "expanded" has a row for each state.
    store : Store or path, optional
        Default: CONATLAS_STORE, else your data directory.

    Returns
    -------
    DataFrame or None
        Without `out`, all the rows: a segmentation's chrom, start, end and state, or an allele table's chrom, pos,
        ref, A, C, G and T. With `out` they are streamed, and nothing is returned.
    """
    check_choice("layout", layout, ("plain", "dense", "expanded"))
    opened = ready_store(store)
    with output(optional_path(out), segmentation_files(name)) as file:
        if isinstance(name, ConservationStates) or _stored(opened, name, "state_model"):
            if file is None:
                raise InputError(f"A model is not one table. Give {setting('out')}, or open it with `state_model`.")
            file.write(model_text(_full_model(opened, name)).encode())
            return None

        allele_table = _stored(opened, name, "alleles")
        if allele_table:
            if file is None:
                return allele_frame(AlleleReader(allele_table))
            write_allele_table(file, AlleleReader(allele_table))
            return None

        with as_segmentation(opened, name) as segmentation:
            if file is None:
                return segments_frame(SegmentReader(segmentation))
            _write_bed(file, opened, segmentation, layout)
            return None


def _stored(store: Store, name: object, kind: str) -> Dataset | None:
    if not isinstance(name, str):
        return None
    return next((dataset for dataset in store.datasets(kind) if dataset.name == name), None)


def _full_model(store: Store, given: object) -> StateModel:
    if isinstance(given, ConservationStates):
        model = model_from_tables(given.record.tables)
        check_has_transitions(model, given.title)
    else:
        model, _ = find_model(store, str(given))
    return model


def _write_bed(file: IO[bytes], store: Store, segmentation: Dataset, layout: str) -> None:
    if layout == "plain":
        write_plain(file, SegmentReader(segmentation))
    elif layout == "dense":
        write_dense(file, segmentation, state_colours(store, segmentation))
    else:
        with store.scratch() as scratch:
            write_expanded(file, segmentation, state_colours(store, segmentation), scratch)
