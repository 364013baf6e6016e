"""Adding a published score to the store."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa

from conatlas.data.errors import InputError, some
from conatlas.data.manifest import LINKED_SCORES_FORMAT, Credit, Manifest
from conatlas.data.messages import hint, setting
from conatlas.data.sorting import sorted_frames
from conatlas.data.store import Store
from conatlas.pipeline.core.assemblies import assembly_key, check_accessions, check_file_name, on_assembly
from conatlas.pipeline.core.cells import per_distinct
from conatlas.pipeline.core.chromosomes import names_by_key, sequence_key
from conatlas.pipeline.genome.sequence import sequence_sizes
from conatlas.pipeline.io.indexed_scores import has_index, how_to_index, open_indexed
from conatlas.pipeline.io.score_files import is_indexable, score_rows, stated_assembly
from conatlas.pipeline.io.stream import DAMAGED, MB, checksum, unpacked
from conatlas.pipeline.io.tracks import is_bigwig
from conatlas.pipeline.scores.linked import link_to
from conatlas.pipeline.scores.tracks import save_scores, score_facts

BYTES_PER_ROW = 20  # measured on rows like CADD's: 14 while they are sorted, and the rest in the store
MOST_ROWS_UNASKED = 1_000_000_000  # copying more takes hours
SAMPLED_BYTES = 8 * MB  # of text, from which a file's rows are estimated
GB = 1000 * MB


def import_scores(
    store: Store, name: str, paths: Sequence[Path], *, assembly: str, chrom: str, licence: str, replace: bool
) -> int:
    """Copy the files into the store as one score. Their rows may be in any order. Returns how many had no score."""
    store.check_free(name, "scores", replace=replace)
    reader = _CheckedReader(assembly, _sequence_sizes(store, assembly))

    credit = Credit(f"Imported from {some((path.name for path in paths), 2)}", licence)
    checksums = {path.name: checksum(path) for path in paths}
    manifest = Manifest("scores", name, credit, assembly=assembly, inputs=checksums)
    with store.scratch() as scratch:
        frames = sorted_frames(reader.tables(paths, chrom), scratch)
        save_scores(store, name, manifest, frames, replace=replace)
    return reader.rows_without_score


def link_scores(store: Store, name: str, paths: Sequence[Path], *, assembly: str, licence: str, replace: bool) -> None:
    """Store only where these indexed files lie. Each is checked against its index, on a sample of its rows."""
    store.check_free(name, "scores", replace=replace)
    reader = _CheckedReader(assembly, _sequence_sizes(store, assembly))
    files = pd.concat([reader.linked_sequences(path) for path in paths], ignore_index=True)

    credit = Credit(f"Read in place from {some((path.name for path in paths), 2)}", licence)
    facts = score_facts(reader.columns)
    manifest = Manifest(
        "scores", name, credit, assembly=assembly, parameters=facts, format_version=LINKED_SCORES_FORMAT
    )
    store.put(name, manifest, {"files": files}, replace=replace)


def check_size(store: Store, paths: Sequence[Path], *, insists: bool) -> None:
    """Before a copy begins, refuse tables that the disk cannot sort. Unless the user `insists`, also any huge ones."""
    tables = [path for path in paths if not is_bigwig(path) and is_indexable(path)]
    rows = sum(map(_estimated_rows, tables))
    with store.scratch() as scratch:
        free = shutil.disk_usage(scratch).free
    needed = rows * BYTES_PER_ROW
    if needed <= free and (insists or rows <= MOST_ROWS_UNASKED):
        return
    cause = (
        f"A copy of about {rows:,.0f} rows would take about {needed / GB:,.0f} GB, "
        f"and the store's disk has {free / GB:,.0f} GB free."
    )
    unindexed = [path for path in paths if not has_index(path)]
    if not unindexed:
        raise InputError(f"{cause} Leave out {setting('copy')}, and the scores are looked up where they lie.")
    path = max(unindexed, key=lambda path: path.stat().st_size)
    remedy = f"A file with an index needs no copy. {how_to_index(path)}"
    if needed <= free:
        remedy += f" Or ask for the copy{hint('copy')}."
    raise InputError(f"has no index. {cause} {remedy}", path.name)


def _estimated_rows(path: Path) -> float:
    """To two digits, from the rows that its first megabytes hold."""
    with path.open("rb") as file:
        try:
            rows = unpacked(file).read(SAMPLED_BYTES).count(b"\n")
        except DAMAGED as error:
            raise InputError("is damaged or cut short. Copy it again.", path.name) from error
        return float(f"{rows * path.stat().st_size / max(file.tell(), 1):.2g}")


def _sequence_sizes(store: Store, assembly: str) -> dict[str, int]:
    genomes = on_assembly(store.datasets("genome"), assembly)
    sizes = {sequence_key(sequence): size for genome in genomes for sequence, size in sequence_sizes(genome).items()}
    sizes.pop("MT", None)  # hg19 and GRCh37 have different ones, so it does not tell the assembly
    return sizes


@dataclass
class _CheckedReader:
    """Reads files that must all be of one assembly, and of one kind of score."""

    assembly: str
    sizes: dict[str, int]  # by `sequence_key`; empty if the store has no genome of the assembly
    spellings: dict[str, str] = field(default_factory=dict)  # each sequence keeps its first name
    columns: Collection[str] = ()  # of the rows so far
    rows_without_score: int = 0

    def tables(self, paths: Sequence[Path], chrom: str) -> Iterator[pa.Table]:
        for path in paths:
            self._check_assembly(path)
            for rows in score_rows(path, chrom):
                if rows.empty:
                    continue
                self._check_layout(rows.columns)
                check_accessions(rows["chrom"].unique(), self.assembly, path.name)
                rows["chrom"] = per_distinct(rows["chrom"], self._first_spelling)
                self._check_ends(rows, path.name)
                self.rows_without_score += int(rows["score"].isna().sum())
                yield pa.Table.from_pandas(rows.dropna(subset="score"), preserve_index=False)

    def linked_sequences(self, path: Path) -> pd.DataFrame:
        """An indexed file's rows of the table `files`."""
        link = link_to(path)  # first, so that a change during the checks is noticed later
        self._check_assembly(path)
        file = open_indexed(path)
        self._check_layout(file.columns)
        ends = file.checked_ends()
        if not ends:
            raise InputError("holds no score. Choose a file that does.", path.name)
        names_by_key(ends, path.name)  # which refuses two spellings of one sequence
        check_accessions(ends, self.assembly, path.name)
        sequences = pd.DataFrame({"chrom": map(self._first_spelling, ends), "end": ends.values()})
        self._check_ends(sequences, path.name)
        return sequences.assign(**link)

    def _first_spelling(self, chrom: str) -> str:
        return self.spellings.setdefault(sequence_key(chrom), chrom)

    def _check_assembly(self, path: Path) -> None:
        check_file_name(path.name, self.assembly)
        stated = stated_assembly(path)
        if stated and assembly_key(stated) != assembly_key(self.assembly):
            raise InputError(f"says that it is of {stated}, not {self.assembly}.", path.name)

    def _check_layout(self, columns: Collection[str]) -> None:
        differing = set(columns) ^ set(self.columns) if self.columns else set()
        if "alt" in differing:
            raise InputError("Scores of bases and of alleles cannot be one data set. Import them apart.")
        if "raw" in differing:
            raise InputError("CADD's and AlphaMissense's scores cannot be one data set. Import them apart.")
        self.columns = list(columns)

    def _check_ends(self, rows: pd.DataFrame, file: str) -> None:
        size = per_distinct(rows["chrom"], lambda chrom: self.sizes.get(sequence_key(chrom)), float)
        beyond = rows[rows["end"] > size]
        if len(beyond):
            raise InputError(f"goes past the end of {beyond['chrom'].iloc[0]}, so it is not of {self.assembly}.", file)
