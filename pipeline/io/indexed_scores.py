"""Files of scores that can be read at any position: bigWig, and tables and bedGraph with a tabix index."""

import io
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint
from conatlas.pipeline.core.cells import MISSING
from conatlas.pipeline.core.chromosomes import names_by_key
from conatlas.pipeline.io.bgzf import BgzfFile
from conatlas.pipeline.io.score_files import UNKNOWN_FORMAT, VARIANT_HEADINGS, allele_table
from conatlas.pipeline.io.stream import MB
from conatlas.pipeline.io.tabix import SequenceReader, check_extent, stale_index
from conatlas.pipeline.io.tabix_index import index_beside, read_index
from conatlas.pipeline.io.tracks import BEDGRAPH_WIDTH, BigWig, is_bigwig

BEDGRAPH_COLUMNS = {"chrom": 0, "start": 1, "end": 2, "score": 3}
TYPES = dict.fromkeys(("chrom", "ref", "alt"), pa.string())
TYPES |= dict.fromkeys(("pos", "start", "end"), pa.int64())
TYPES |= dict.fromkeys(("score", "raw"), pa.float32())
NO_VALUE = sorted({spelling for word in MISSING for spelling in (word, word.upper(), word.title())})
SEQUENCE_NAME = re.compile(r"\w[\w.:*|+-]*", re.ASCII)
PARSED_AT_ONCE = 8 * MB
SAMPLED_WINDOWS = 8  # of each sequence, when a file is checked
NEARBY = 1000  # bases; spans of a bigWig that are this close are read together


class IndexedBigWig:
    """A bigWig, with a row for each scored base."""

    columns = ("chrom", "start", "end", "score")

    def __init__(self, path: Path) -> None:
        self._path = path

    def checked_ends(self) -> dict[str, int]:
        """Each sequence's length. Its first base is read, which takes the file's index, at the file's end."""
        track = BigWig(self._path)
        for key in track.ends:
            track.between(key, 0, 1)
        return {track.names[key]: end for key, end in track.ends.items()}

    def rows(self, key: str, spans: np.ndarray) -> pd.DataFrame:
        """Start, end and score, in sorted, disjoint spans of the sequence with this `sequence_key`."""
        track = BigWig(self._path)  # opened each time, since threads cannot share one
        positions = []
        scores = []
        for near in np.split(spans, np.flatnonzero(spans[1:, 0] - spans[:-1, 1] > NEARBY) + 1):
            wanted = np.concatenate([np.arange(start, end) for start, end in near])
            positions.append(wanted)
            scores.append(track.between(key, wanted[0], wanted[-1] + 1)[wanted - wanted[0]])
        start = np.concatenate(positions)
        return pd.DataFrame({"start": start, "end": start + 1, "score": np.concatenate(scores)}).dropna()


class IndexedTable:
    """CADD's or AlphaMissense's table, or a bedGraph, packed by bgzip and with an index that fits it."""

    def __init__(self, path: Path, index: Path) -> None:
        self._path = path
        self._index = read_index(index)
        check_extent(path, self._index)
        self._names = names_by_key(self._index.sequences, path.name)
        odd_names = [name for name in self._index.sequences if not SEQUENCE_NAME.fullmatch(name)]
        if odd_names:
            raise InputError(
                f"has “{some(odd_names, 1)}” for a sequence's name. Correct it, and index it again.", path.name
            )
        self._places, self._width = _layout(path)
        self._intervals = "end" in self._places
        self.columns = ["start", "end", *(name for name in self._places if name not in ("pos", "start", "end"))]

        expected = _indexed_columns(self._places)
        if self._index.columns[: len(expected)] != expected:
            if self._intervals and self._index.columns[2] in (0, self._index.columns[1]):
                raise InputError(f"{UNKNOWN_FORMAT} If it is a bedGraph, index it with tabix -f -p bed.", path.name)
            raise InputError(f"is indexed by other columns than its positions. {how_to_index(path)}", path.name)

    def checked_ends(self) -> dict[str, int]:
        """Where each sequence's last row ends. Rows are read at places all over it, to try the index."""
        ends = {}
        for key, chrom in self._names.items():
            positions = self._index.sequences[chrom].positions
            starts = np.unique(positions[np.linspace(0, len(positions) - 1, SAMPLED_WINDOWS).astype(int)])
            self.rows(key, np.column_stack([starts, starts + 1]))
            with self._path.open("rb") as file:
                reader = SequenceReader(file, self._path.name, self._index, chrom, intervals=self._intervals)
                last_rows = self._parsed(reader.last_rows(), chrom)
            if last_rows.empty:
                raise stale_index(self._path.name)
            ends[chrom] = int(last_rows["end"].max())
        return ends

    def rows(self, key: str, spans: np.ndarray) -> pd.DataFrame:
        """Those with a score that reach into sorted, disjoint spans of the sequence with this `sequence_key`."""
        chrom = self._names[key]
        parts = []
        with self._path.open("rb") as file:
            reader = SequenceReader(file, self._path.name, self._index, chrom, intervals=self._intervals)
            for text in _joined(reader.rows(spans)):
                rows = self._parsed(text, chrom)
                spans_passed = np.searchsorted(spans[:, 1], rows["start"], "right")
                spans_reached = np.searchsorted(spans[:, 0], rows["end"])
                parts.append(rows[(spans_reached > spans_passed) & rows["score"].notna()])
        return pd.concat(parts, ignore_index=True)

    def _parsed(self, text: bytes, chrom: str) -> pd.DataFrame:
        table = self._cells(text)
        if not pc.all(pc.equal(table["chrom"], chrom), min_count=0).as_py():
            raise stale_index(self._path.name)
        rows = table.drop_columns("chrom").to_pandas()
        if not self._intervals:
            position = rows.pop("pos")
            rows = rows.assign(
                start=position - 1,
                end=position,
                ref=rows["ref"].str.strip(' "').str.upper(),
                alt=rows["alt"].str.strip(' "').str.upper(),
            )
        is_odd = ~(rows["end"] > rows["start"]) | np.isinf(rows.filter(["score", "raw"])).any(axis=1)
        if is_odd.any():
            place = f"{chrom}:{rows['end'][is_odd].iloc[0]:,}"
            raise InputError(f"has a row at {place} with no bases or an infinite score. Correct it.", self._path.name)
        return rows

    def _cells(self, text: bytes) -> pa.Table:
        types = {name: TYPES[name] for name in self._places}
        if not text:
            return pa.schema(types).empty_table()
        names = [str(place) for place in range(self._width)]
        for name, place in self._places.items():
            names[place] = name
        try:
            return csv.read_csv(
                io.BytesIO(text),
                csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
                csv.ParseOptions(delimiter="\t", quote_char=False),
                csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=NO_VALUE),
            )
        except pa.ArrowInvalid as error:
            cause = str(error).split(": ", 2)[-1]  # without the row's number, which is not the file's
            remedy = f"Import a copy{hint('copy')}, which takes more ways of writing, and names a faulty line."
            raise InputError(f"has a row that cannot be read in place ({cause}). {remedy}", self._path.name) from error


def has_index(path: Path) -> bool:
    """Whether `open_indexed` is for this file."""
    return is_bigwig(path) or index_beside(path) is not None


def open_indexed(path: Path, index: Path | None = None) -> IndexedBigWig | IndexedTable:
    """By default with the index that lies beside it."""
    if is_bigwig(path):
        return IndexedBigWig(path)
    index = index or index_beside(path)
    assert index, "see has_index"
    return IndexedTable(path, index)


def how_to_index(path: Path) -> str:
    """The sentences that tell how to get an index for a table of alleles or a bedGraph."""
    places, _ = _layout(path)
    chrom, position, *_ = _indexed_columns(places)
    options = "-p bed" if "end" in places else f"-s {chrom} -b {position} -e {position}"
    with path.open("rb") as file:
        is_bgzipped = BgzfFile(file, path.name).is_block(0)
    if is_bgzipped:
        command = f"tabix -f {options} {shlex.quote(str(path))}"
        return f"Put its maker's .tbi beside it, or make one with `{command}`. Then import it again."
    return f"Sort its text by position, pack that with `bgzip`, index it with `tabix {options}`, and import the result."


def _layout(path: Path) -> tuple[dict[str, int], int]:
    """The place of each column that is read, from 0, and the number of all columns."""
    table = allele_table(path)
    if table is None:
        return BEDGRAPH_COLUMNS, BEDGRAPH_WIDTH
    places = {heading: table.headings.index(heading) for heading in VARIANT_HEADINGS}
    return places | table.score_columns, len(table.headings)


def _indexed_columns(places: dict[str, int]) -> tuple[int, ...]:
    """Those of the sequence and the position or interval, from 1."""
    return tuple(places[name] + 1 for name in ("chrom", "pos", "start", "end") if name in places)


def _joined(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Small pieces as large ones, of which there is at least one."""
    text = bytearray()
    for piece in pieces:
        text += piece
        if len(text) > PARSED_AT_ONCE:
            yield bytes(text)
            text.clear()
    yield bytes(text)
