"""Adding a ConsHMM model, and what came with it, to the store."""

import dataclasses
import hashlib
from dataclasses import dataclass
from typing import IO, NamedTuple

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.manifest import Links, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states.ordering import arrange_states
from conatlas.pipeline.conshmm.states.segmentations import import_segmentation
from conatlas.pipeline.conshmm.states.species import arrange_species, read_species
from conatlas.pipeline.core.assemblies import assembly_key, organism_of
from conatlas.pipeline.io.enrichments import read_enrichments
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.state_model import EMISSIONS, StateModel, read_model

SPECIES_NAMES = "ucsc-species"


@dataclass(frozen=True)
class ModelFiles:
    """A model's file and the optional ones beside it. A model that was learned here has no file."""

    model: Source | None = None
    tree: Source | None = None
    enrichments: Source | None = None
    species: Source | None = None
    segmentation: tuple[str, IO[bytes]] | None = None  # its name and contents


@dataclass(frozen=True)
class ModelLabels:
    """How a model is titled and shown."""

    assembly: str
    alignment: str = ""  # such as "Multiz 60-way"
    organism: str = ""
    keep_order: bool = False  # show the states as numbered, not in optimal leaf order
    reference: str = ""  # its name in the alignment, if that is not the assembly's


class ModelRecord(NamedTuple):
    """All that the store holds of a model, in memory."""

    manifest: Manifest
    tables: dict[str, pd.DataFrame]


def import_model(
    store: Store,
    name: str,
    files: ModelFiles,
    labels: ModelLabels,
    manifest: Manifest,
    *,
    replace: bool = False,
) -> Dataset:
    """Read the files and store the model. Its segmentation becomes NAME-segments: both appear, or neither."""
    if not labels.assembly.strip():
        raise InputError("Give the reference assembly, such as hg38 or mm10.")
    store.check_free(name, manifest.kind, manifest.origin, replace=replace)
    assert files.model
    model = read_model(files.model)
    record = model_record(store, model, files=files, labels=labels, manifest=manifest)
    with store.together(replace=replace) as staged:
        staged.put(name, record.manifest, record.tables)
        if files.segmentation:
            store.check_free(f"{name}-segments", "segmentation", manifest.origin, replace=replace)
            file, stream = files.segmentation
            part = _segmentation_manifest(name, record.manifest, file, stream)
            import_segmentation(staged, f"{name}-segments", part, file, stream, states=model.states)
    return store.get(name, "state_model")


def model_record(
    store: Store, model: StateModel, *, files: ModelFiles, labels: ModelLabels, manifest: Manifest
) -> ModelRecord:
    """Order the states and the species, and complete the manifest. The store is only asked for species' names."""
    species, species_order = species_table(store, model, files, labels)
    tables = _probability_tables(model, keep_order=labels.keep_order) | {"species": species}
    if files.enrichments:
        tables["enrichments"], fractions = read_enrichments(files.enrichments, model.states)
        if fractions is not None:
            tables["states"]["share"] = tables["states"]["state"].map(fractions)

    inputs = dict(manifest.inputs)
    for source in (files.model, files.tree, files.enrichments, files.species):
        if source:
            inputs |= source.checksum()
    organism = labels.organism or organism_of(labels.assembly)
    alignment = labels.alignment or f"{len(model.species) + 1}-way"
    genome = organism if organism == labels.assembly else f"{organism} {labels.assembly}"
    facts = {
        "organism": organism,
        "alignment": alignment,
        "species_order": species_order,
        "state_order": "as numbered by the authors" if labels.keep_order else "in optimal leaf order",
        "model_digest": model.digest(),
    }
    completed = dataclasses.replace(
        manifest,
        title=manifest.title or f"{genome}, {alignment}",
        assembly=labels.assembly,
        inputs=inputs,
        parameters=manifest.parameters | facts,
    )
    return ModelRecord(completed, tables)


def species_table(store: Store, model: StateModel, files: ModelFiles, labels: ModelLabels) -> tuple[pd.DataFrame, str]:
    """`arrange_species`, with the common names of the user's file, else with those in the store."""
    common_names = None
    if files.species:
        common_names = read_species(files.species)
    elif store.exists(SPECIES_NAMES):
        common_names = queries.table(store.get(SPECIES_NAMES, "species"), "species")
    return arrange_species(model, labels.reference or labels.assembly, files.tree, common_names)


def name_for_model(store: Store, model: StateModel, *, assembly: str, source: str, stem: str) -> str:
    """The name under which the user stored this model from this `source`, else a free one that begins with `stem`.

    It is never a bundled or a published model's.
    """
    for dataset in store.datasets("state_model"):
        manifest = dataset.manifest
        same_source = manifest.origin == "user" and manifest.credit.source == source
        same_assembly = assembly_key(manifest.assembly or "") == assembly_key(assembly)
        if same_source and same_assembly and manifest.parameters["model_digest"] == model.digest():
            return dataset.name
    name = stem
    number = 1
    while store.exists(name):
        number += 1
        name = f"{stem}-{number}"
    return name


def _probability_tables(model: StateModel, *, keep_order: bool) -> dict[str, pd.DataFrame]:
    order, groups = arrange_states(np.hstack([model.aligned, model.matched]), keep_order=keep_order)
    numbers = np.arange(1, model.states + 1)
    states = pd.DataFrame(
        {"state": numbers, "rank": np.argsort(order), "group": groups, "initial": model.initial, "share": None}
    )
    emissions = pd.MultiIndex.from_product([numbers, model.species], names=["state", "species"]).to_frame(index=False)
    for column in EMISSIONS:
        emissions[column] = getattr(model, column).ravel()
    tables = {"states": states, "emissions": emissions}
    if model.transitions is not None:
        pairs = pd.MultiIndex.from_product([numbers, numbers], names=["state", "next"]).to_frame(index=False)
        tables["transitions"] = pairs.assign(p=model.transitions.ravel())
    return tables


def _segmentation_manifest(model_name: str, model: Manifest, file: str, stream: IO[bytes]) -> Manifest:
    checksum = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
    stream.seek(0)
    return dataclasses.replace(
        model,
        kind="segmentation",
        title=f"{model.title}: segmentation",
        inputs={file: checksum},
        parameters={"model_digest": model.parameters["model_digest"]},
        links=Links(part_of=model_name),
    )
