"""Add a ConsHMM model, and what came with it, to the store."""

import hashlib
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import IO

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.manifest import Links, Manifest
from conatlas.data.store import Store, name_from
from conatlas.pipeline.conshmm.states.ordering import arrange_states
from conatlas.pipeline.conshmm.states.segmentations import import_segmentation
from conatlas.pipeline.conshmm.states.species import arrange_species, read_species
from conatlas.pipeline.core.assemblies import assembly_key, organism_of
from conatlas.pipeline.io.enrichments import read_enrichments
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.state_model import StateModel, read_model

SPECIES_NAMES = "ucsc-species"


@dataclass(frozen=True)
class ModelFiles:
    model: Source | None = None
    tree: Source | None = None
    enrichments: Source | None = None
    species: Source | None = None
    segmentation: tuple[str, IO[bytes]] | None = None  # its name and contents


@dataclass(frozen=True)
class ModelLabels:
    assembly: str
    alignment: str = ""
    organism: str = ""
    keep_order: bool = False
    reference: str = ""  # its name in the alignment, if that is not the assembly's


def import_model(
    store: Store,
    name: str,
    files: ModelFiles,
    labels: ModelLabels,
    manifest: Manifest,
    *,
    overwrite: bool = False,
) -> Dataset:
    if not labels.assembly.strip():
        raise InputError("Give the reference assembly, such as hg38 or mm10.")
    store.check_free(name, manifest.kind, manifest.origin, replace=overwrite)
    assert files.model
    return add_model(store, name, read_model(files.model), files, labels, manifest, overwrite=overwrite)


def species_table(store: Store, model: StateModel, files: ModelFiles, labels: ModelLabels) -> tuple[pd.DataFrame, str]:
    return arrange_species(model, labels.reference or labels.assembly, files.tree, _species_names(store, files))


def add_model(
    store: Store,
    name: str,
    model: StateModel,
    files: ModelFiles,
    labels: ModelLabels,
    manifest: Manifest,
    training: pd.DataFrame | None = None,
    *,
    overwrite: bool,
) -> Dataset:
    species, species_order = species_table(store, model, files, labels)
    tables = model_tables(model, keep_order=labels.keep_order) | {"species": species}
    if training is not None:
        tables["training"] = training
    if files.enrichments:
        tables["enrichments"], share = read_enrichments(files.enrichments, model.states)
        if share is not None:
            tables["states"]["share"] = tables["states"]["state"].map(share)

    organism = labels.organism or organism_of(labels.assembly)
    alignment = labels.alignment or f"{len(model.species) + 1}-way"
    sources = (files.model, files.tree, files.enrichments, files.species)
    manifest = replace(
        manifest,
        title=manifest.title or f"{' '.join(dict.fromkeys([organism, labels.assembly]))}, {alignment}",
        assembly=labels.assembly,
        inputs=manifest.inputs | {k: v for source in sources if source for k, v in source.checksum().items()},
        parameters=manifest.parameters
        | {
            "organism": organism,
            "alignment": alignment,
            "species_order": species_order,
            "state_order": "as numbered by the authors" if labels.keep_order else "in optimal leaf order",
            "model_digest": model.digest(),
        },
    )
    with store.together(replace=overwrite) as staged:
        staged.put(name, manifest, tables)
        if files.segmentation:
            store.check_free(f"{name}-segments", "segmentation", manifest.origin, replace=overwrite)
            _import_segmentation(staged, name, *files.segmentation, model.states, manifest)
    return store.get(name, "state_model")


def name_for_model_file(store: Store, file: str, model: StateModel, assembly: str) -> str:
    """The name under which the user imported this file, else a free one. Never a bundled or published model's."""
    for own in store.datasets("state_model"):
        made = own.manifest
        same_file = made.origin == "user" and made.credit.source == f"Imported from {file}"
        same_assembly = assembly_key(made.assembly or "") == assembly_key(assembly)
        if same_file and same_assembly and made.parameters["model_digest"] == model.digest():
            return own.name
    stem = name_from(f"{assembly}-{file}")
    names = chain([stem], (f"{stem}-{number}" for number in count(2)))
    return next(name for name in names if not store.exists(name))


def _species_names(store: Store, files: ModelFiles) -> pd.DataFrame | None:
    if files.species:
        return read_species(files.species)
    return queries.table(store.get(SPECIES_NAMES, "species"), "species") if store.exists(SPECIES_NAMES) else None


def model_tables(model: StateModel, *, keep_order: bool) -> dict[str, pd.DataFrame]:
    order, groups = arrange_states(np.hstack([model.aligned, model.matched]), keep_order=keep_order)
    numbers = np.arange(1, model.states + 1)
    states = {
        "state": numbers,
        "rank": np.argsort(order),
        "group": groups,
        "initial": model.initial,
        "share": None,
    }
    emissions = pd.MultiIndex.from_product([numbers, model.species], names=["state", "species"]).to_frame(index=False)
    for column in ("aligned", "unaligned", "match", "mismatch"):
        emissions[column] = getattr(model, column).ravel()
    tables = {"states": pd.DataFrame(states), "emissions": emissions}
    if model.transitions is not None:
        pairs = pd.MultiIndex.from_product([numbers, numbers], names=["state", "next"]).to_frame(index=False)
        tables["transitions"] = pairs.assign(p=model.transitions.ravel())
    return tables


def _import_segmentation(
    store: Store, model_name: str, file: str, stream: IO[bytes], states: int, model: Manifest
) -> None:
    manifest = replace(
        model,
        kind="segmentation",
        title=f"{model.title}: segmentation",
        inputs={file: hashlib.file_digest(stream, "sha256").hexdigest()},  # type: ignore[call-overload]
        parameters={"model_digest": model.parameters["model_digest"]},
        links=Links(part_of=model_name),
    )
    stream.seek(0)
    import_segmentation(store, f"{model_name}-segments", manifest, (file, stream), states)
