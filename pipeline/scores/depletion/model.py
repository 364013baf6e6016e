"""A depletion model's inputs, its place in the store, and the way back to the inputs that it was trained with."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.manifest import Credit, Links, Manifest
from conatlas.data.messages import hint
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alignment.spool import Chunk
from conatlas.pipeline.conshmm.alleles.changes import changes_digest
from conatlas.pipeline.conshmm.alleles.tables import check_assembly
from conatlas.pipeline.conshmm.states import from_alignment
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.scores.depletion.features import Sites
from conatlas.pipeline.scores.layers import Context, LayerFiles, open_context

INTERCEPT = "intercept"  # its name among the features' weights


@dataclass(frozen=True, eq=False)
class ModelInputs:
    """What a model is trained on, or applied to."""

    context: Context
    outgroups: Sequence[str]
    species: Sequence[str]  # all that are used but the reference, the outgroups first
    alleles: Dataset | None

    def chunks(self) -> list[Chunk]:
        """The alignment's, set to read `species`."""
        return self.context.chunks(self.species)

    def read(self, chunk: Chunk) -> tuple[np.ndarray, Sites]:
        """The reference's bases, and apart from them all that the features may see."""
        bases = chunk.bases(len(self.species))
        return bases[0], Sites(self.context, chunk, others=bases[1:], alleles=self.alleles)

    def checksums(self) -> dict[str, str]:
        """Of all but the alignment, which need not be the same when the model is applied."""
        checksums = dict(self.context.checksums)
        if self.alleles:
            checksums[self.alleles.name] = changes_digest(self.alleles)
        return checksums


class Trained(NamedTuple):
    """A model, and how it did on the held-out regions."""

    weights: pd.DataFrame  # feature, part and weight
    validation: pd.DataFrame  # the AUROC of each part, on true and on shuffled labels
    held_out: pd.DataFrame  # those changes, with their scores


def training_inputs(
    store: Store, context: Context, *, outgroups: Sequence[str], ignored: Sequence[str], alleles: str
) -> ModelInputs:
    """Every species of the alignment but the `ignored` ones is used. `alleles` names a stored table, or is ""."""
    if not outgroups or context.alignment.reference in outgroups:
        raise InputError(f"Give one or more outgroups{hint('outgroups')}, other than the reference.")
    context.check_species(ignored)
    allele_table = store.get(alleles, "alleles") if alleles else None
    if allele_table:
        check_assembly(allele_table, context.assembly)
    others = [name for name in context.alignment.species if name not in (*outgroups, *ignored)]
    return ModelInputs(context, outgroups, species=[*outgroups, *others], alleles=allele_table)


def save_model(
    store: Store, name: str, trained: Trained, *, inputs: ModelInputs, files: LayerFiles, seed: int, replace: bool
) -> None:
    """Store the weights. The tracks are not copied: the manifest holds their paths and checksums."""
    parameters = {
        "layers": files.for_manifest(store),
        "layer_checksums": inputs.checksums(),
        "outgroups": inputs.outgroups,
        "species": inputs.species,
        "alleles": inputs.alleles.name if inputs.alleles else None,
    }
    used = [files.genes, *(track.file for track in files.tracks)]
    if inputs.alleles:
        used.append(inputs.alleles.name)
    links = Links(tuple(dict.fromkeys(given for given in used if store.exists(given))))
    alignment = inputs.context.alignment
    credit = Credit(f"Trained on {some(alignment.checksums, 2)}")
    manifest = Manifest("score_model", name, credit, parameters=parameters, seed=seed, links=links)
    manifest = from_alignment.with_alignment_facts(manifest, alignment, inputs.context.assembly)
    store.put(name, manifest, {"weights": trained.weights, "validation": trained.validation}, replace=replace)


@contextmanager
def reopened_inputs(store: Store, model: Dataset, mafs: Sequence[Path], progress: Progress) -> Iterator[ModelInputs]:
    """An alignment with the species and the tracks of a stored model. A track that has changed since is refused."""
    parameters = model.manifest.parameters
    files = LayerFiles.parse(**parameters["layers"])
    alleles = store.get(parameters["alleles"], "alleles") if parameters["alleles"] else None
    assembly = model.manifest.assembly or ""
    with open_context(store, mafs, files, progress, reference=parameters["reference"], assembly=assembly) as context:
        inputs = ModelInputs(context, parameters["outgroups"], parameters["species"], alleles)
        at_training = parameters["layer_checksums"]
        changed = [name for name, digest in inputs.checksums().items() if at_training.get(name) != digest]
        if changed:
            raise InputError(f"{some(changed)} changed since “{model.name}” was trained. Train it again.")
        yield inputs
