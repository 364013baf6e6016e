"""Adding a published score to the store."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa

from conatlas.data.errors import InputError, some
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.sorting import sorted_frames
from conatlas.data.store import Store
from conatlas.pipeline.core.assemblies import assembly_key, check_accessions, check_file_name, on_assembly
from conatlas.pipeline.core.cells import per_distinct
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.genome.sequence import sequence_sizes
from conatlas.pipeline.io.score_files import score_rows, stated_assembly
from conatlas.pipeline.io.stream import checksum
from conatlas.pipeline.scores.tracks import save_scores


def import_scores(
    store: Store, name: str, paths: Sequence[Path], *, assembly: str, chrom: str, licence: str, replace: bool
) -> int:
    """Store the files as one score. Their rows may be in any order. Returns how many rows had no score."""
    store.check_free(name, "scores", replace=replace)
    genomes = on_assembly(store.datasets("genome"), assembly)
    sizes = {sequence_key(sequence): size for genome in genomes for sequence, size in sequence_sizes(genome).items()}
    sizes.pop("MT", None)  # hg19 and GRCh37 have different ones, so it does not tell the assembly
    reader = _CheckedReader(assembly, sizes)

    credit = Credit(f"Imported from {some((path.name for path in paths), 2)}", licence)
    checksums = {path.name: checksum(path) for path in paths}
    manifest = Manifest("scores", name, credit, assembly=assembly, inputs=checksums)
    with store.scratch() as scratch:
        frames = sorted_frames(reader.tables(paths, chrom), scratch)
        save_scores(store, name, manifest, frames, replace=replace)
    return reader.rows_without_score


@dataclass
class _CheckedReader:
    """Reads files that must all be of one assembly, and all of bases or all of alleles."""

    assembly: str
    sizes: dict[str, int]  # by `sequence_key`; empty if the store has no genome of the assembly
    spellings: dict[str, str] = field(default_factory=dict)  # each sequence keeps its first name
    by_allele: bool | None = None
    rows_without_score: int = 0

    def tables(self, paths: Sequence[Path], chrom: str) -> Iterator[pa.Table]:
        for path in paths:
            self._check_assembly(path)
            for rows in score_rows(path, chrom):
                if rows.empty:
                    continue
                self._check_layout(rows)
                check_accessions(rows["chrom"].unique(), self.assembly, path.name)
                rows["chrom"] = per_distinct(rows["chrom"], self._first_spelling)
                self._check_ends(rows, path.name)
                self.rows_without_score += int(rows["score"].isna().sum())
                yield pa.Table.from_pandas(rows.dropna(subset="score"), preserve_index=False)

    def _first_spelling(self, chrom: str) -> str:
        return self.spellings.setdefault(sequence_key(chrom), chrom)

    def _check_assembly(self, path: Path) -> None:
        check_file_name(path.name, self.assembly)
        stated = stated_assembly(path)
        if stated and assembly_key(stated) != assembly_key(self.assembly):
            raise InputError(f"says that it is of {stated}, not {self.assembly}.", path.name)

    def _check_layout(self, rows: pd.DataFrame) -> None:
        has_alleles = "alt" in rows
        if self.by_allele not in (None, has_alleles):
            raise InputError("Scores of bases and of alleles cannot be one data set. Import them apart.")
        self.by_allele = has_alleles

    def _check_ends(self, rows: pd.DataFrame, file: str) -> None:
        size = per_distinct(rows["chrom"], lambda chrom: self.sizes.get(sequence_key(chrom)), float)
        beyond = rows[rows["end"] > size]
        if len(beyond):
            raise InputError(f"goes past the end of {beyond['chrom'].iloc[0]}, so it is not of {self.assembly}.", file)
