"""Classes' scores into the store, with a genome track for each cell type."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from conatlas.data.manifest import Links, Manifest
from conatlas.data.schemas import SCHEMAS
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states import runs
from conatlas.pipeline.scores.fitcons.classes import Fingerprints
from conatlas.pipeline.scores.fitcons.twins import twin_links
from conatlas.pipeline.scores.layers import Context, LayerFiles
from conatlas.pipeline.scores.saving import save_scores

METHODS = {"fitcons": "fitCons", "fitconsd": "fitConsD"}


def in_order(table: pd.DataFrame, kind: str) -> pd.DataFrame:
    """With every column of the stored table."""
    names = [column.name for column in SCHEMAS[kind]["classes"].columns]
    return table.assign(cell=table.get("cell", "")).reindex(columns=names)


def track_name(name: str, cell: str) -> str:
    return f"{name}-{cell or 'track'}"


def check_names(store: Store, name: str, kind: str, files: LayerFiles, *, overwrite: bool) -> None:
    store.check_free(name, kind, replace=overwrite)
    for cell in {own[1] for own in files.parsed()} - {""} or [""]:
        store.check_free(track_name(name, cell), "scores", replace=overwrite)


def save_classes(
    store: Store,
    name: str,
    manifest: Manifest,
    context: Context,
    cells: Sequence[Fingerprints],
    table: pd.DataFrame,
    scores: pd.Series,
    *,
    overwrite: bool,
) -> None:
    """The tracks are parts of the classes' data set. The digest tells whether a twin has the same classes."""
    levels = [(cell.cell, [names for names, _ in cell.factors]) for cell in cells]
    digest = hashlib.sha256(json.dumps([sorted(context.checksums.values()), levels]).encode()).hexdigest()
    manifest = replace(manifest, inputs=context.checksums, parameters=manifest.parameters | {"classes_digest": digest})
    manifest = runs.described(manifest, context.alignment, context.assembly)
    links = twin_links(store, manifest)
    chunks = context.chunks([])
    sizes = context.alignment.sequences["size"]
    with store.together(replace=overwrite) as staged:
        for cell in cells:
            own = table["cell"] == cell.cell
            title = f"{METHODS[manifest.kind]}, {name} {cell.cell}".strip()
            track = replace(manifest, kind="scores", title=title, links=Links(part_of=name))
            rows = cell.track(chunks, scores[own].set_axis(table["code"][own]))
            if scores[own].notna().any():
                save_scores(staged, track_name(name, cell.cell), track, rows, sizes, overwrite=False)
        staged.put(name, replace(manifest, links=links), {"classes": in_order(table, manifest.kind)})
