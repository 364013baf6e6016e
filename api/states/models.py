"""Opening and importing conservation state models."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

import pandas as pd

from conatlas.api.figures import Figures
from conatlas.api.inputs import PathLike, TableLike, as_names, as_source, as_stream, optional_source
from conatlas.api.states import charts
from conatlas.api.states.settings import check_choice
from conatlas.api.store import StoreLike, ready_store
from conatlas.components.blocks import Block
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.schemas import SCHEMAS
from conatlas.data.store import Store, name_from
from conatlas.pipeline.conshmm.states.importing import ModelFiles, ModelLabels, ModelRecord, import_model
from conatlas.pipeline.conshmm.states.model_folds import FoldTable, model_folds
from conatlas.pipeline.conshmm.states.stored_models import ModelView, model_view, state_fractions, stored_tables
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.io.reporting import reporting
from conatlas.pipeline.io.source import Source

BED_COLUMNS = ["chrom", "start", "end", "state"]
Drawing = Callable[[Store, str], Iterable[Block]]  # from a store and a model's name in it


@dataclass(frozen=True, eq=False, repr=False)
class ConservationStates:
    """A ConsHMM model. `segment` and `allele_states` take it as their `model`.

    Attributes
    ----------
    name : str or None
        Its name in the store. None if it was not stored.
    states : DataFrame
        state, rank (its row in the heatmap), group (inferred by clustering), initial (probability), share (its
        fraction of the bases, where that is known), name and group_name (in plain words), note (its authors')
        and implied_share (the fraction that its transitions imply).
    species : DataFrame
        species, rank (its column in the heatmap), name, clade and distance (branch length to the reference).
    emissions : DataFrame
        state, species, aligned, unaligned, match and mismatch (both given aligned), and matched = aligned x match.
    transitions : DataFrame or None
        state, next and p. None for a model from an emissions file.
    enrichments : DataFrame or None
        state, annotation, fold, and supported (false where the heatmap draws it as missing): those imported with
        the model, those stored by `enrich_states`, and its segmentation's in the parts of genes.
    training : DataFrame or None
        iteration, log_likelihood and bases, for a model that was learned here.
    figures : Figures
        Those of the Conservation states page.
    record : ModelRecord
        Its manifest and tables, as a store holds them.
    """

    name: str | None
    states: pd.DataFrame
    species: pd.DataFrame
    emissions: pd.DataFrame
    transitions: pd.DataFrame | None
    enrichments: pd.DataFrame | None
    training: pd.DataFrame | None
    figures: Figures
    record: ModelRecord

    @property
    def title(self) -> str:
        """Such as "Mouse mm10, 60-way"."""
        return self.record.manifest.title

    @property
    def aligned_bases(self) -> int | None:
        """The size of the alignment that it was learned from. None for an imported model."""
        return self.record.manifest.parameters.get("bases")

    def __repr__(self) -> str:
        return f"ConservationStates({self.title}: {len(self.states)} states, {len(self.species)} species)"


def state_model(
    name: str,
    *,
    states: str | Sequence[int | str] = (),
    species: str | Sequence[str] = (),
    open_clades: str | Sequence[str] = (),
    show: Literal["both", "aligned", "matched"] = "both",
    scale: Literal["fold", "column", "none"] = "fold",
    state: int | None = None,
    store: StoreLike = None,
) -> ConservationStates:
    """Open a stored model. The options choose what its figures show; its tables are always whole.

    Parameters
    ----------
    name : str
        A stored model, such as "hg38-8way".
    states : list of int or str, optional
        The heatmap's rows: states' numbers, or groups' letters. Default: all.
    species : list of str, optional
        The heatmap's columns: species as the alignment names them, or clades, whose species are all drawn.
        Default: all, with a column for each clade if there are more than 20.
    open_clades : list of str, optional
        Clades to draw species by species, beside the others.
    show : {"both", "aligned", "matched"}
        Which halves of the heatmap to draw.
    scale : {"fold", "column", "none"}
        Enrichments on one log scale, scaled within each column, or hidden.
    state : int, optional
        Also draw this state's emission profile, and the states that follow it.
    store : Store or path, optional
        Default: CONATLAS_STORE, else your data directory.

    Returns
    -------
    ConservationStates
    """
    check_choice("show", show, ("both", "aligned", "matched"))
    check_choice("scale", scale, ("fold", "column", "none"))
    chosen_states = as_names(states if isinstance(states, str) else [str(chosen) for chosen in states])
    view = charts.HeatmapView(
        states=chosen_states, species=as_names(species), open_clades=as_names(open_clades), show=show, scale=scale
    )
    opened = ready_store(store)
    dataset = opened.get(name, "state_model")
    if state is not None and state not in model_view(dataset).states.index:
        raise InputError(f"This model has no state {state}.")

    def draw(store: Store, name: str) -> Iterator[Block]:
        yield from charts.heatmap(store, name, view)
        yield from charts.shares(store, name)
        yield from charts.model_details(store, name)
        if state is not None:
            yield from charts.state_detail(store, name, state)

    return stored_result(opened, dataset, draw)


def import_states(
    model: TableLike | Source,
    *,
    assembly: str,
    name: str = "",
    tree: PathLike | Source | None = None,
    enrichments: TableLike | Source | None = None,
    segmentation: TableLike | Source | None = None,
    species: TableLike | Source | None = None,
    alignment: str = "",
    organism: str = "",
    citation: str = "",
    licence: str = "not stated",
    keep_order: bool = False,
    replace: bool = False,
    progress: Progress | None = None,
    store: StoreLike = None,
) -> ConservationStates:
    """Add a ConsHMM model to the store. Each file may also be a `Source`, as the dashboard's uploads are.

    Parameters
    ----------
    model : path or DataFrame
        ChromHMM's model file, or its table of emissions: state, then SPECIES_aligned and SPECIES_matched columns.
    assembly : str
        The reference assembly, such as "hg38" or "mm10".
    name : str, optional
        The data set's name. Default: the assembly and the file's name.
    tree : path, optional
        A Newick tree, to order the species.
    enrichments : path or DataFrame, optional
        Fold enrichments: state, optionally "Genome %", then a column for each annotation.
    segmentation : path or DataFrame, optional
        A BED file of states, or the columns chrom, start, end and state. It is stored as NAME-segments,
        and gets its gene enrichments if the store has gene models of the assembly.
    species : path or DataFrame, optional
        The columns species, name and clade.
    alignment : str, optional
        The alignment's label, such as "Multiz 60-way". Default: from the number of species.
    organism : str, optional
        Default: known from the assembly.
    citation : str, optional
        Shown under the model's figures.
    licence : str
        Shown on the Data page.
    keep_order : bool
        Show the states as numbered, not in optimal leaf order.
    replace : bool
        Replace a data set of the same name.
    progress : callable, optional
        Called as the segmentation is read, with the bytes read, the bytes in all, and the step in words.
    store : Store or path, optional
        Default: CONATLAS_STORE, else your data directory.

    Returns
    -------
    ConservationStates
    """
    tree_file = optional_source(tree)
    enrichments_file = optional_source(enrichments)
    species_file = optional_source(species)
    with ExitStack() as open_files:
        bed = None if segmentation is None else open_files.enter_context(bed_stream(segmentation))
        if bed and progress:
            file, stream = bed
            bed = file, reporting(stream, f"Reading {file}", progress)
        model_file = as_source(model)
        opened = ready_store(store)
        dataset = import_model(
            opened,
            name or name_from(f"{assembly}-{model_file.name}"),
            ModelFiles(
                model_file, tree=tree_file, enrichments=enrichments_file, species=species_file, segmentation=bed
            ),
            ModelLabels(assembly, alignment=alignment, organism=organism, keep_order=keep_order),
            Manifest("state_model", "", Credit(f"Imported from {model_file.name}", licence, citation)),
            replace=replace,
        )
    return stored_result(opened, dataset)


@contextmanager
def bed_stream(segmentation: TableLike | Source) -> Iterator[tuple[str, IO[bytes]]]:
    """A segmentation's name, and its contents as BED."""
    if isinstance(segmentation, pd.DataFrame):
        segmentation = leading_columns(segmentation, BED_COLUMNS)
    with as_stream(segmentation) as named_stream:
        yield named_stream


def leading_columns(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """BED's columns: by these names if the frame has them all, else its first ones."""
    if len(frame.columns) < len(names):
        raise InputError(f"The data frame needs the columns {', '.join(names)}.")
    chosen = frame[names] if set(names) <= set(frame.columns) else frame.iloc[:, : len(names)]
    return chosen.set_axis(names, axis=1).reset_index(drop=True)


def _whole_page(store: Store, name: str) -> Iterator[Block]:
    yield from charts.heatmap(store, name)
    yield from charts.shares(store, name)
    yield from charts.model_details(store, name)


def stored_result(store: Store, dataset: Dataset, draw: Drawing = _whole_page) -> ConservationStates:
    """A stored model, with the enrichments and fractions of the data sets that were made with it."""
    record = ModelRecord(dataset.manifest, stored_tables(dataset, SCHEMAS["state_model"]))
    model = model_view(dataset)
    fractions = state_fractions(store, model).fractions
    states = _described_states(record, model)
    tables = record.tables | {"states": states.assign(share=states["state"].map(fractions))}
    fold_tables = model_folds(store, model)
    if fold_tables:
        tables["enrichments"] = pd.concat(
            [_fold_rows(table, model.states.index.sort_values()) for table in fold_tables]
        )

    def blocks() -> Iterable[Block]:
        # Figures are made when first asked for. By then the name may be another model's.
        if still_stored(store, dataset.name, record):
            return draw(store, dataset.name)
        return _drawn_from_memory(record, draw)

    return _result(dataset.name, record, tables, Figures(blocks))


def _described_states(record: ModelRecord, model: ModelView) -> pd.DataFrame:
    return record.tables["states"].join(model.states[["name", "group_name", "note", "implied_share"]], on="state")


def _fold_rows(table: FoldTable, states: pd.Index) -> pd.DataFrame:
    rows = table.folds.reindex(states).reset_index().melt("state", var_name="annotation", value_name="fold")
    return rows.assign(supported=table.why_missing(states).melt()["value"] == "")


def unstored_result(record: ModelRecord) -> ConservationStates:
    """A model that exists only in memory."""
    with _temporary_store(record) as store:
        states = _described_states(record, model_view(store.get("model", "state_model")))
    tables = record.tables | {"states": states}
    return _result(None, record, tables, Figures(lambda: _drawn_from_memory(record, _whole_page)))


def still_stored(store: Store, name: str | None, record: ModelRecord) -> bool:
    """Whether the store holds this very model under that name."""
    return any(
        dataset.name == name and dataset.manifest == record.manifest for dataset in store.datasets("state_model")
    )


@contextmanager
def _temporary_store(record: ModelRecord) -> Iterator[Store]:
    """It holds the record as "model", so that names and figures are the page's in every detail."""
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        store.put("model", record.manifest, record.tables)
        yield store


def _drawn_from_memory(record: ModelRecord, draw: Drawing) -> list[Block]:
    with _temporary_store(record) as store:
        return list(draw(store, "model"))


def _result(
    name: str | None, record: ModelRecord, tables: dict[str, pd.DataFrame], figures: Figures
) -> ConservationStates:
    """The frames are copies, so that a user's edits do not reach the record."""
    frames = {table: frame.reset_index(drop=True) for table, frame in tables.items()}
    emissions = frames["emissions"]
    return ConservationStates(
        name=name,
        states=frames["states"].astype({"initial": float, "share": float}),
        species=frames["species"][["species", "rank", "name", "clade", "distance"]].astype({"distance": float}),
        emissions=emissions.assign(matched=emissions["aligned"] * emissions["match"]),
        transitions=frames.get("transitions"),
        enrichments=frames.get("enrichments"),
        training=frames.get("training"),
        figures=figures,
        record=record,
    )
