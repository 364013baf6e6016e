"""Annotation files, checked against the data set that they are to be laid over."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO

import numpy as np

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.pipeline.core.assemblies import check_file_name
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.core.intervals import Intervals, merged
from conatlas.pipeline.genome.sequence import sequence_sizes
from conatlas.pipeline.io.annotations import TSS_FLANK, read_annotations
from conatlas.pipeline.io.enrichments import annotation_label


def opened(paths: Iterable[Path]) -> Iterator[tuple[str, IO[bytes]]]:
    for path in paths:
        with path.open("rb") as file:
            yield path.name, file


def _by_key(intervals: Intervals) -> Intervals:
    groups = defaultdict(list)
    for chrom, own in intervals.items():
        groups[sequence_key(chrom)].append(own)
    return {key: merged(np.concatenate(own)) for key, own in groups.items()}


def _check_assembly(file: str, found: Mapping[str, Intervals], dataset: Dataset) -> None:
    check_file_name(file, dataset.manifest.assembly or "")
    for chrom, size in sequence_sizes(dataset).items():
        key = sequence_key(chrom)
        if any(key in own and own[key][-1, 0] > size + TSS_FLANK for own in found.values()):
            raise InputError(f"goes past the end of {chrom} ({size:,} bases), so it is of another assembly.", file)


def annotations_for(dataset: Dataset, files: Iterable[tuple[str, IO[bytes]]]) -> dict[str, Intervals]:
    """Each annotation's intervals, by `sequence_key`."""
    annotations: dict[str, Intervals] = {}
    for file, stream in files:
        found = {name: _by_key(intervals) for name, intervals in read_annotations(stream, file).items()}
        _check_assembly(file, found, dataset)
        for name, intervals in found.items():
            name = f"{name} ({file})" if name in annotations and name != file else name
            if annotation_label(name) in map(annotation_label, annotations):
                raise InputError("has the name of another annotation. Rename one.", file)
            annotations[name] = intervals
    return annotations


def regions_for(dataset: Dataset, file: str, stream: IO[bytes]) -> Intervals:
    if file not in (found := annotations_for(dataset, [(file, stream)])):
        raise InputError("holds gene models. Give the regions as BED.", file)
    return found[file]
