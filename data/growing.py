"""Adding chromosomes to a segmentation or an allele table. The files of the others are neither read nor written."""

from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.schemas import SCHEMAS
from conatlas.data.seal import sealed_files
from conatlas.data.segments import SegmentReader
from conatlas.data.store import Draft


def joined_summaries(old: Dataset | None, new: Dataset) -> dict[str, pd.DataFrame]:
    """The small tables, which are one file for all chromosomes. Of a chromosome in both, only `new` counts."""
    names = [name for name in SCHEMAS[new.manifest.kind] if (new.path / f"{name}.parquet").exists()]
    tables = {name: queries.table(new, name) for name in names}
    if old is None:
        return tables
    replaced = _sequences(new)
    for name in names:
        earlier = queries.table(old, name)
        if name == "coverage":
            total = _coverage_without(old, replaced) + tables[name].set_index("state")
            tables[name] = total.reset_index()
        else:
            tables[name] = pd.concat([earlier[~earlier["chrom"].isin(replaced)], tables[name]], ignore_index=True)
    return tables


def adopt_chromosomes(draft: Draft, old: Dataset | None, new: Dataset) -> None:
    """Give the draft each chromosome's files: those of `new`, and those of `old` that they do not replace."""
    for file in _chromosome_files(new):
        draft.adopt(new, file)
    if old is None:
        return
    replaced = _sequences(new)
    for file in _chromosome_files(old):
        if unquote(Path(file).stem) not in replaced:
            draft.adopt(old, file)
    for derived in old.path.glob(".*.json.gz"):  # what data/derived.py has counted in the old chromosomes
        draft.adopt(old, derived.name)


def _sequences(dataset: Dataset) -> set[str]:
    return set(queries.table(dataset, "sequences")["chrom"])


def _chromosome_files(dataset: Dataset) -> list[str]:
    return [file for file in sealed_files(dataset.path, dataset.manifest.kind) if "/" in file]


def _coverage_without(segmentation: Dataset, chromosomes: set[str]) -> pd.DataFrame:
    """Each state's bases and segments on the other chromosomes. Only the named ones are read."""
    coverage = queries.table(segmentation, "coverage").set_index("state")
    slots = coverage.index.max() + 1
    reader = SegmentReader(segmentation)
    for chrom in chromosomes.intersection(reader.chromosomes):
        for group in reader.table.groups(chrom):
            block = reader.group(chrom, group)
            coverage["bases"] -= np.bincount(block.state, block.end - block.start, slots)[coverage.index].astype(int)
            coverage["segments"] -= np.bincount(block.state, minlength=slots)[coverage.index]
    return coverage
