"""The model and the resources that work on an alignment is given."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from conatlas.api.inputs import PathLike, as_names
from conatlas.api.notes import say
from conatlas.api.states.models import ConservationStates, still_stored
from conatlas.api.states.settings import check_whole_number
from conatlas.api.store import StoreLike, bare_store, ready_store
from conatlas.data.errors import InputError
from conatlas.data.manifest import Credit, Links, Manifest
from conatlas.data.messages import setting
from conatlas.data.store import Store, name_from
from conatlas.pipeline.conshmm.alignment.spool import Alignment
from conatlas.pipeline.conshmm.states.from_alignment import Resources
from conatlas.pipeline.conshmm.states.importing import (
    ModelFiles,
    ModelLabels,
    ModelRecord,
    model_record,
    name_for_model,
)
from conatlas.pipeline.conshmm.states.segmenting import check_species
from conatlas.pipeline.conshmm.states.stored_models import check_has_transitions, find_model, model_from_tables
from conatlas.pipeline.core.assemblies import assembly_key
from conatlas.pipeline.io.state_model import StateModel

ModelLike: TypeAlias = ConservationStates | PathLike


@dataclass(frozen=True, eq=False)
class GivenModel:
    """The `model` option, which is a stored model, a file, or a result that is only in memory."""

    probabilities: StateModel
    name: str  # in the store, or else the stem of default names
    manifest: Manifest | None = None  # a file has none
    file: Path | None = None
    unstored: ModelRecord | None = None

    def assembly_for(self, reference: str, given: str) -> str:
        """The assembly of what is made with it. A model that knows its reference fits no other."""
        asked = given or reference
        if self.manifest is None:
            return asked
        assembly = self.manifest.assembly or ""
        is_its_reference = reference == self.manifest.parameters.get("reference")
        if not is_its_reference and assembly_key(asked) != assembly_key(assembly):
            raise InputError(
                f"“{self.name}” is a model of {assembly}, not of {asked}. "
                f"If that is the alignment's name for {assembly}, add {setting('assembly', assembly)}."
            )
        return assembly

    def check_fits(self, alignment: Alignment, ignored: str | Sequence[str], *, allow_missing: bool) -> None:
        """Refuse an alignment of other species, and tell what was left out or never seen."""
        say(*alignment.notes())
        absent = check_species(alignment, self.probabilities, as_names(ignored), allow_missing=allow_missing)
        if absent:
            say(f"{len(absent)} of the model's {len(self.probabilities.species)} species align nowhere in these files.")

    @contextmanager
    def linked(self, store: Store, assembly: str, reference: str = "") -> Iterator[Links]:
        """The link for a data set that is made with it.

        The pages need the emissions, so a model that is not in the store is added once that data set is.
        """
        if self.file:
            source = f"Imported from {self.file.name}"
            stem = name_from(f"{assembly}-{self.file.name}")
        elif self.unstored:
            source = self.unstored.manifest.credit.source
            stem = self.name
        else:
            yield Links((self.name,))
            return
        name = name_for_model(store, self.probabilities, assembly=assembly, source=source, stem=stem)
        yield Links((name,))
        if store.exists(name):
            return
        record = self.unstored or model_record(
            store,
            self.probabilities,
            files=ModelFiles(),
            labels=ModelLabels(assembly, reference=reference),
            manifest=Manifest("state_model", "", Credit(source), parameters={"reference": reference or assembly}),
        )
        store.put(name, replace(record.manifest, origin="user"), record.tables)
        say(f"Added the model as {name}.")


def open_model(store: Store, model: ModelLike, *, needs_transitions: bool = True) -> GivenModel:
    """Where a text is both a stored name and a path, the name wins."""
    if isinstance(model, ConservationStates):
        record = model.record
        name = model.name or default_model_name(record.manifest.assembly or "")
        probabilities = model_from_tables(record.tables)
        if needs_transitions:
            check_has_transitions(probabilities, name)
        unstored = None if still_stored(store, model.name, record) else record
        return GivenModel(probabilities, name, record.manifest, unstored=unstored)
    given = os.fspath(model)
    probabilities, dataset = find_model(store, given, transitions=needs_transitions)
    if dataset:
        return GivenModel(probabilities, dataset.name, dataset.manifest)
    return GivenModel(probabilities, name_from(given), file=Path(given))


def default_model_name(assembly: str) -> str:
    """Such as "mm10-states"."""
    # The last dot keeps one within the assembly's name from passing for a file's ending.
    return name_from(f"{assembly}-states.")


def store_for(store: StoreLike, model: ModelLike, *, saves: bool) -> Store:
    """The bundled data sets are built only if the work reads from the store or adds to it."""
    is_outside_store = isinstance(model, ConservationStates) or Path(model).is_file()
    if is_outside_store and not saves:
        return bare_store(store)
    return ready_store(store)


def resources_for(
    store: Store, *, work: PathLike | None, keep_work: bool, threads: int | None, scheduler: str
) -> Resources:
    """Work in progress lies in the store, unless it is given a folder."""
    check_whole_number("threads", threads, least=1)
    folder = Path(work) if work else store.work_folder()
    return Resources(folder, keep_work=keep_work, threads=threads, scheduler=scheduler)
