"""A data set of scored classes, with a genome track for each cell type as its parts."""

import dataclasses
import hashlib
import json
from collections.abc import Sequence

import pandas as pd

from conatlas.data.manifest import Links, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states import from_alignment
from conatlas.pipeline.scores.fitcons.classes import Fingerprints
from conatlas.pipeline.scores.fitcons.fits import as_stored, track_scores
from conatlas.pipeline.scores.fitcons.twins import CLASSES_DIGEST, twin_links
from conatlas.pipeline.scores.layers import Context, LayerFiles
from conatlas.pipeline.scores.tracks import save_scores

METHODS = {"fitcons": "fitCons", "fitconsd": "fitConsD"}


def _track_name(name: str, cell: str) -> str:
    return f"{name}-{cell or 'track'}"


def check_names(store: Store, name: str, kind: str, files: LayerFiles, *, replace: bool) -> None:
    """Refuse the name, or that of one of its tracks, before the long work begins."""
    store.check_free(name, kind, replace=replace)
    for cell in files.cell_types():
        store.check_free(_track_name(name, cell), "scores", replace=replace)


def described(manifest: Manifest, context: Context, cells: Sequence[Fingerprints]) -> Manifest:
    """The manifest with its inputs, and a digest that tells whether another data set has the same classes."""
    levels = [(cell.cell, [factor.levels for factor in cell.factors]) for cell in cells]
    digest = hashlib.sha256(json.dumps([sorted(context.checksums.values()), levels]).encode()).hexdigest()
    manifest = dataclasses.replace(
        manifest, inputs=context.checksums, parameters=manifest.parameters | {CLASSES_DIGEST: digest}
    )
    return from_alignment.with_alignment_facts(manifest, context.alignment, context.assembly)


def save_classes(
    store: Store,
    name: str,
    manifest: Manifest,
    classes: pd.DataFrame,
    *,
    context: Context,
    cells: Sequence[Fingerprints],
    replace: bool,
) -> None:
    """Store the classes, which must still have their `code`, together with their tracks.

    A cell type in which no class has a score gets no track.
    """
    links = twin_links(store, manifest)
    chunks = context.chunks([])
    sizes = context.alignment.sequences["size"]
    with store.together(replace=replace) as staged:
        for cell in cells:
            of_cell = classes[classes["cell"] == cell.cell].set_index("code")
            scores = track_scores(of_cell, manifest.kind)
            if scores.isna().all():
                continue
            title = f"{METHODS[manifest.kind]}, {name} {cell.cell}".strip()
            track = dataclasses.replace(manifest, kind="scores", title=title, links=Links(part_of=name))
            rows = cell.track(chunks, scores)
            save_scores(staged, _track_name(name, cell.cell), track, rows, sizes=sizes, replace=False)
        staged.put(name, dataclasses.replace(manifest, links=links), {"classes": as_stored(classes, manifest.kind)})
