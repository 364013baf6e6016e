"""The sample columns of a block of VCF lines."""

import math
import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conatlas.data.errors import InputError, some
from conatlas.pipeline.io.vcf import PASSING

GT = re.compile(r"[/|]?(\.|[0-9]{1,4})([/|](\.|[0-9]{1,4})){0,99}")
HOM_REF, NO_CALL = 0, 1  # the first two of a block's distinct genotypes
FIXED_CALLS = ["0/0", "."]


class Evidence(NamedTuple):
    """What a sample's cell says for its genotype. A number is None if the line has no such field."""

    passed: bool  # FT
    quality: float | None  # GQ; 0 if left blank for this sample
    depth: float | None  # DP, else the sum of AD; 0 if left blank
    allele_reads: list[float] | None  # AD, from the reference allele on; None unless there is one for each allele


class Genotypes:
    """GT is read for every sample at once. The other fields are read cell by cell, for the few that matter."""

    def __init__(self, cells: pd.DataFrame, samples: int, file: str) -> None:
        """`cells` is a block from `VcfReader`."""
        self._width = samples + 1  # with FORMAT
        rows = pc.split_pattern(pa.array(cells["samples"]), "\t", max_splits=self._width)
        ragged = np.flatnonzero(pc.not_equal(pc.list_value_length(rows), self._width))
        if len(ragged):
            cause = f"does not have a cell for each of the {samples:,} samples. The file may be cut short."
            raise InputError(cause, file, cells.index[ragged[0]])
        self._cells = pc.list_flatten(rows)
        self._formats = pc.utf8_upper(pc.utf8_trim_whitespace(pc.list_element(rows, 0)))
        self.present = np.asarray(pc.match_substring_regex(self._formats, "^GT(:|$)"))  # for each line
        self._codes, texts = self._distinct_calls(len(cells))
        self._alleles = [self._parse(text, code, cells.index, file) for code, text in enumerate(texts)]

    def _distinct_calls(self, lines: int) -> tuple[np.ndarray, list[str]]:
        """Lines x samples of places in a list of the distinct GT texts."""
        # Most cells of a large cohort are 0/0, and need no splitting.
        to_split = ~np.asarray(pc.starts_with(self._cells, "0/0:")).reshape(lines, self._width)
        to_split[:, 0] = False  # FORMAT
        to_split[~self.present] = False
        first_fields = pc.split_pattern(self._cells.filter(to_split.ravel()), ":", max_splits=1)
        distinct = pc.dictionary_encode(pc.list_element(first_fields, 0))
        codes = np.full((lines, self._width), HOM_REF, np.int32)
        codes[to_split] = distinct.indices.to_numpy() + len(FIXED_CALLS)
        codes[~self.present] = NO_CALL
        return codes[:, 1:], [*FIXED_CALLS, *distinct.dictionary.to_pylist()]

    def _parse(self, text: str, code: int, lines: pd.Index, file: str) -> list[int | None]:
        text = text.strip() or "."
        if not GT.fullmatch(text):
            line = lines[(self._codes == code).any(axis=1).argmax()]
            cause = f"“{some([text])}” is not a genotype such as 0/1. A spreadsheet may have changed it."
            raise InputError(cause, file, line)
        return [None if allele == "." else int(allele) for allele in re.findall(r"\.|[0-9]+", text)]

    def carry(self, rows: np.ndarray, allele: int) -> np.ndarray:
        """These rows x samples: whether the genotype holds the allele, which counts from 1."""
        return np.array([allele in alleles for alleles in self._alleles]).take(self._codes[rows])

    def called(self, rows: np.ndarray) -> np.ndarray:
        """These rows x samples: whether no allele of the genotype is missing."""
        return np.array([None not in alleles for alleles in self._alleles]).take(self._codes[rows])

    def alleles(self, row: int, sample: int) -> list[int | None]:
        """One genotype's alleles: 0 for the reference, None where missing."""
        return self._alleles[self._codes[row, sample]]

    def evidence(self, row: int, sample: int, alleles: int) -> Evidence:
        """Of one cell, on a line that has this many alleles with the reference."""
        keys = self._formats[row].as_py().split(":")
        cell = self._cells[row * self._width + 1 + sample].as_py()
        values = cell.strip().split(":")
        # A cell may leave out its last fields.
        fields = dict.fromkeys(keys, ".") | dict(zip(keys, values, strict=False))
        reads = [_number(count) for count in fields.get("AD", ".").split(",")]
        has_reads = len(reads) == alleles
        depth = _number(fields["DP"]) if "DP" in fields else None
        if not depth and (has_reads or fields.get("AD") == "."):
            depth = sum(reads)
        return Evidence(
            passed=fields.get("FT", ".").upper() in PASSING,
            quality=_number(fields["GQ"]) if "GQ" in fields else None,
            depth=depth,
            allele_reads=reads if has_reads and any(reads) else None,
        )


def _number(text: str) -> float:
    """0 for a value that is missing, which therefore supports nothing."""
    try:
        value = float(text)
    except ValueError:
        return 0.0
    return value if math.isfinite(value) and value > 0 else 0.0
