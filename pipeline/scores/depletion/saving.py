"""A depletion model in the store, and the way back to the inputs that it was trained with."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.manifest import Credit, Links, Manifest
from conatlas.data.messages import hint
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.changes import changes_digest
from conatlas.pipeline.conshmm.alleles.tables import check_assembly
from conatlas.pipeline.conshmm.states import runs
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.scores.depletion.training import Source, Trained
from conatlas.pipeline.scores.layers import Context, LayerFiles, open_context
from conatlas.pipeline.scores.saving import save_scores


def source_for(
    store: Store, context: Context, outgroups: Sequence[str], ignored: Sequence[str], alleles: str
) -> Source:
    if not outgroups or context.alignment.reference in outgroups:
        raise InputError(f"Give one or more outgroups{hint('outgroups')}, other than the reference.")
    context.chunks(ignored)  # which checks their names
    table = store.get(alleles, "alleles") if alleles else None
    if table:
        check_assembly(table, context.assembly)
    rest = [name for name in context.alignment.species if name not in (*outgroups, *ignored)]
    return Source(context, outgroups, [*outgroups, *rest], table)


def _checksums(source: Source) -> dict[str, str]:
    return source.context.checksums | ({source.alleles.name: changes_digest(source.alleles)} if source.alleles else {})


def save_model(
    store: Store, name: str, source: Source, files: LayerFiles, trained: Trained, seed: int, *, overwrite: bool
) -> None:
    facts = {
        "layers": asdict(files.resolved(store)),
        "layer_checksums": _checksums(source),
        "outgroups": source.outgroups,
        "species": source.species,
        "alleles": source.alleles and source.alleles.name,
    }
    credit = Credit(f"Trained on {some(source.context.alignment.checksums, 2)}")
    inputs = [files.genes, *(given for *_, given in files.parsed())]
    if source.alleles:
        inputs.append(source.alleles.name)
    links = Links(tuple(dict.fromkeys(given for given in inputs if store.exists(given))))
    manifest = Manifest("score_model", name, credit, parameters=facts, seed=seed, links=links)
    manifest = runs.described(manifest, source.context.alignment, source.context.assembly)
    store.put(name, manifest, {"weights": trained.weights, "validation": trained.validation}, replace=overwrite)


@contextmanager
def reopened(store: Store, model: Dataset, mafs: Sequence[Path], progress: Progress) -> Iterator[Source]:
    facts = model.manifest.parameters
    files, table = LayerFiles(**facts["layers"]), facts["alleles"] and store.get(facts["alleles"], "alleles")
    with open_context(store, mafs, facts["reference"], model.manifest.assembly or "", files, progress) as context:
        source = Source(context, facts["outgroups"], facts["species"], table or None)
        if changed := [
            name for name, digest in _checksums(source).items() if facts["layer_checksums"].get(name) != digest
        ]:
            raise InputError(f"{some(changed)} changed since “{model.name}” was trained. Train it again.")
        yield source


def save_applied(
    store: Store, name: str, model: Dataset, source: Source, frames: Iterable[pd.DataFrame], *, overwrite: bool
) -> None:
    alignment = source.context.alignment
    credit = Credit(f"The model {model.name}")
    manifest = Manifest("scores", f"Depletion PHRED, {name}", credit, links=Links((model.name,)))
    manifest = runs.described(manifest, alignment, source.context.assembly)
    save_scores(store, name, manifest, frames, alignment.sequences["size"], overwrite=overwrite)
