"""Annotation files, checked against the data set that they are to be laid over."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO

import numpy as np

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.pipeline.core.assemblies import check_accessions, check_file_name
from conatlas.pipeline.core.chromosomes import check_leading_zeros, sequence_key
from conatlas.pipeline.core.intervals import Intervals, merged
from conatlas.pipeline.genome.sequence import sequence_sizes
from conatlas.pipeline.io.annotations import TSS_FLANK, read_annotations
from conatlas.pipeline.io.enrichments import annotation_label


def open_each(paths: Iterable[Path]) -> Iterator[tuple[str, IO[bytes]]]:
    """Each file's name and contents. A file is open only until the next is asked for."""
    for path in paths:
        with path.open("rb") as file:
            yield path.name, file


def annotations_for(dataset: Dataset, files: Iterable[tuple[str, IO[bytes]]]) -> dict[str, Intervals]:
    """Each annotation's intervals, by `sequence_key`. A name that comes again gets its file's name added."""
    annotations: dict[str, Intervals] = {}
    for file, stream in files:
        as_written = read_annotations(stream, file)
        sequences = [chrom for intervals in as_written.values() for chrom in intervals]
        check_accessions(sequences, dataset.manifest.assembly or "", file, beside=sequence_sizes(dataset))
        in_file = {name: _by_sequence_key(intervals) for name, intervals in as_written.items()}
        _check_assembly(file, in_file, dataset)
        for name, intervals in in_file.items():
            if name in annotations and name != file:
                name = f"{name} ({file})"
            if annotation_label(name) in map(annotation_label, annotations):
                raise InputError("has the name of another annotation. Rename one.", file)
            annotations[name] = intervals
    return annotations


def regions_for(dataset: Dataset, file: str, stream: IO[bytes]) -> Intervals:
    """A BED file's intervals, by `sequence_key`. Gene models are refused, since they hold several annotations."""
    annotations = annotations_for(dataset, [(file, stream)])
    if file not in annotations:
        raise InputError("holds gene models. Give the regions as BED.", file)
    return annotations[file]


def _by_sequence_key(intervals: Intervals) -> Intervals:
    """One file may spell a sequence in several ways."""
    by_key = defaultdict(list)
    for chrom, rows in intervals.items():
        by_key[sequence_key(chrom)].append(rows)
    return {key: merged(np.concatenate(parts)) for key, parts in by_key.items()}


def _check_assembly(file: str, annotations: Mapping[str, Intervals], dataset: Dataset) -> None:
    check_file_name(file, dataset.manifest.assembly or "")
    sizes = sequence_sizes(dataset)
    check_leading_zeros(sizes, dataset.name)
    for chrom, size in sizes.items():
        key = sequence_key(chrom)
        last_starts = [intervals[key][-1, 0] for intervals in annotations.values() if key in intervals]
        if any(start > size + TSS_FLANK for start in last_starts):
            raise InputError(f"goes past the end of {chrom} ({size:,} bases), so it is of another assembly.", file)
