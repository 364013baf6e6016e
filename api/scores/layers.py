"""The genes and the named tracks that fitCons and the depletion score take beside an alignment."""

import os
from collections.abc import Mapping
from typing import TypeAlias

from conatlas.api.inputs import PathLike, TableLike
from conatlas.api.scores.files import FrameFiles, Tables, as_list
from conatlas.pipeline.scores.layers import LAYER_KINDS, LayerFile, LayerFiles

Tracks: TypeAlias = Mapping[str, TableLike] | Tables  # by NAME or CELL:NAME; else each is named after its file


def layer_files(frames: FrameFiles, *, genes: PathLike, regions: Tracks, labels: Tracks, signal: Tracks) -> LayerFiles:
    """The keywords for genes and tracks, as the pipeline takes them."""
    tracks = [
        LayerFile.named(kind, name, frames.path_of(track))
        for kind, of_kind in zip(LAYER_KINDS, (regions, labels, signal), strict=True)
        for name, track in _with_names(of_kind)
    ]
    return LayerFiles(os.fspath(genes), tracks)


def _with_names(tracks: Tracks) -> list[tuple[str, TableLike]]:
    """Each track after its name, which is "" where none was given."""
    if isinstance(tracks, Mapping):
        return list(tracks.items())
    return [("", track) for track in as_list(tracks)]
