"""Published scores: CADD's TSV, bigWig, bedGraph, wiggle and GERP++'s rates."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conatlas.data.errors import InputError, some
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.positional import sorted_frames
from conatlas.data.store import Store
from conatlas.pipeline.core.assemblies import assembly_key, check_file_name, on_assembly
from conatlas.pipeline.core.cells import numbers, per_distinct, whole_numbers
from conatlas.pipeline.core.chromosomes import chromosome_named, sequence_key
from conatlas.pipeline.genome.sequence import sequence_sizes
from conatlas.pipeline.io.gff import Lines
from conatlas.pipeline.io.stream import checksum, numbered_lines
from conatlas.pipeline.io.table import heading_key
from conatlas.pipeline.io.tracks import BLOCK_LINES, WINDOW, BigWig, bedgraph_rows, is_bigwig
from conatlas.pipeline.scores.saving import run_rows, save_scores

CADD_COLUMNS = ("chrom", "pos", "ref", "alt", "rawscore", "phred")
DECLARATION = re.compile(r"(?i)(fixed|variable)Step\s")
TOP_LINES = 100


def _blocks(lines: Lines) -> Iterator[pd.Series]:
    while block := list(islice(lines, BLOCK_LINES)):
        numbers_, texts = zip(*block, strict=True)
        yield pd.Series(texts, numbers_, "str")


def _cells(texts: pd.Series, separator: str, wanted: list[int], least: int, file: str) -> list[pd.Series]:
    split = pc.split_pattern(pa.array(texts), separator) if separator else pc.utf8_split_whitespace(pa.array(texts))
    if len(short := texts.index[np.asarray(pc.not_equal(pc.list_value_length(split), least))]):
        raise InputError(f"needs {least} cells. The file may be cut short.", file, short[0])
    return [pd.Series(pd.array(pc.list_element(split, at), "str"), texts.index).str.strip(' "') for at in wanted]


def _cadd(lines: Lines, header: str, file: str) -> Iterator[pd.DataFrame]:
    separator = next((mark for mark in "\t;," if mark in header), "")
    keys = [heading_key(cell) for cell in header.split(separator or None)]
    for block in _blocks(lines):
        chrom, pos, ref, alt, raw, phred = _cells(block, separator, [*map(keys.index, CADD_COLUMNS)], len(keys), file)
        if (bad := ~((start := whole_numbers(pos).fillna(0).astype(np.int64) - 1) >= 0)).any():
            raise InputError("needs a position from 1.", file, bad.idxmax())
        alleles = {"ref": ref.str.upper(), "alt": alt.str.upper()}
        scores = {"score": numbers(phred, "PHRED", file), "raw": numbers(raw, "RawScore", file)}
        yield pd.DataFrame({"chrom": chrom, "start": start, "end": start + 1, **alleles, **scores})


def _wiggle(lines: Lines, file: str) -> Iterator[pd.DataFrame]:
    """Its positions count from 1."""
    about, done, fixed = dict[str, str](), 0, False
    for declares, own in groupby(lines, key=lambda pair: pair[1][0].isalpha() and bool(DECLARATION.match(pair[1]))):
        if declares:
            *_, (line, text) = own
            about, done = {"step": "1", "span": "1", **dict(re.findall(r"(\w+)=(\S+)", text))}, 0
            needed = ["step", "span", *["start"] * (fixed := text.lower().startswith("fixed"))]
            if "chrom" not in about or not all(re.fullmatch(r"[1-9]\d{0,9}", about.get(key, "")) for key in needed):
                raise InputError("needs chrom, and whole numbers from 1 as start, step and span.", file, line)
            continue
        for block in _blocks(own):
            if fixed:
                start = int(about["start"]) - 1 + int(about["step"]) * (done + np.arange(len(block)))
                done += len(block)
            else:
                positions, block = _cells(block, "", [0, 1], 2, file)
                if (start := whole_numbers(positions).fillna(0).to_numpy(np.int64) - 1).min() < 0:
                    raise InputError("needs a position from 1.", file, block.index[start.argmin()])
            span = {"start": start, "end": start + int(about["span"])}
            yield pd.DataFrame({"chrom": about["chrom"], **span, "score": numbers(block, "the value", file)})


def _gerp(lines: Lines, chrom: str, file: str) -> Iterator[pd.DataFrame]:
    """A line for each base: the neutral rate, and the rejected substitutions. Two zeros mean too little alignment."""
    done = 0
    for block in _blocks(lines):
        rate, score = (numbers(cells, "the rates", file) for cells in _cells(block, "", [0, 1], 2, file))
        yield run_rows(chrom, done, score.mask((rate == 0) & (score == 0)).to_numpy())
        done += len(block)


def _text_rows(path: Path, chrom: str) -> Iterator[pd.DataFrame]:
    with path.open("rb") as file:
        stripped = ((line, text.strip()) for line, text in numbered_lines(file, path.name))
        lines = (pair for pair in stripped if pair[1] and not pair[1].startswith(("##", "track ", "browser ", "```")))
        top = list(islice(lines, TOP_LINES))
        for at, (_, text) in enumerate(top):
            if set(CADD_COLUMNS) <= set(map(heading_key, re.split(r"[\s,;]", text))):
                yield from _cadd((pair for pair in chain(top[at + 1 :], lines) if pair[1] != text), text, path.name)
                return
        data = (pair for pair in chain(top, lines) if not pair[1].startswith("#"))
        first = next((text for _, text in top if not text.startswith("#")), "")
        if not first or any({"ref", "alt"} <= set(map(heading_key, text.split())) for _, text in top):
            wanted = "Chrom, Pos, Ref, Alt, RawScore and PHRED"
            raise InputError(f"is no track, and no table of scores with the columns {wanted}.", path.name)
        if DECLARATION.match(first):
            yield from _wiggle(data, path.name)
        elif re.fullmatch(r"[-+.\deE]+\s+[-+.\deE]+", first):
            yield from _gerp(data, chrom or chromosome_named(path.name), path.name)
        else:
            yield from (rows.rename(columns={"value": "score"}) for rows in bedgraph_rows(path))


def score_rows(path: Path, chrom: str) -> Iterator[pd.DataFrame]:
    """In the file's order. Rows whose score is missing stay, for the caller to count."""
    if not is_bigwig(path):
        yield from _text_rows(path, chrom)
        return
    track = BigWig(path)
    for key, size in track.ends.items():
        for start in range(0, size, WINDOW):
            yield run_rows(track.names[key], start, track.between(key, start, min(start + WINDOW, size)))


def stated_assembly(path: Path) -> str:
    """CADD's first line names it, from version 1.4 on."""
    if is_bigwig(path):
        return ""
    with path.open("rb") as file:
        line = next(numbered_lines(file, path.name), (0, ""))[1]
    return found[0] if line.startswith("##") and (found := re.findall(r"GRCh3[78]", line)) else ""


def import_scores(
    store: Store, name: str, paths: Sequence[Path], assembly: str, chrom: str, licence: str, *, overwrite: bool
) -> int:
    """The files may be in any order, within and between them. Returns how many rows had no score."""
    store.check_free(name, "scores", replace=overwrite)
    genomes = on_assembly(store.datasets("genome"), assembly)
    sizes = {sequence_key(chrom): size for own in genomes for chrom, size in sequence_sizes(own).items()}
    missing, layouts, names = 0, set(), dict[str, str]()

    def tables() -> Iterator[pa.Table]:
        nonlocal missing
        for path in paths:
            check_file_name(path.name, assembly)
            if (stated := stated_assembly(path)) and assembly_key(stated) != assembly_key(assembly):
                raise InputError(f"says that it is of {stated}, not {assembly}.", path.name)
            for rows in filter(len, score_rows(path, chrom)):
                layouts.add("alt" in rows)
                if len(layouts) > 1:
                    raise InputError("Scores of bases and of alleles cannot be one data set. Import them apart.")
                rows["chrom"] = per_distinct(rows["chrom"], lambda own: names.setdefault(sequence_key(own), own))
                size = per_distinct(rows["chrom"], lambda own: sizes.get(sequence_key(own)), float)
                if len(beyond := rows[rows["end"] > size]):
                    raise InputError(
                        f"goes past the end of {beyond['chrom'].iloc[0]}, so it is not of {assembly}.", path.name
                    )
                missing += int(rows["score"].isna().sum())
                yield pa.Table.from_pandas(rows.dropna(subset="score"), preserve_index=False)

    credit = Credit(f"Imported from {some((path.name for path in paths), 2)}", licence)
    manifest = Manifest("scores", name, credit, "user", assembly, {path.name: checksum(path) for path in paths})
    with store.scratch() as scratch:
        save_scores(store, name, manifest, sorted_frames(tables(), scratch), overwrite=overwrite)
    return missing
