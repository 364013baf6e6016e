"""The lines of a VCF that give no mutation. A joint VCF has millions, so each keeps only its fate, gene and term."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from conatlas.pipeline.core.cells import MISSING
from conatlas.pipeline.denovo.calls import BIT
from conatlas.pipeline.denovo.fates import FATE, FATES
from conatlas.pipeline.genome.variants.headings import HEADINGS
from conatlas.pipeline.genome.variants.terms import CANONICAL, MANE, SEVERITY, annotation_effect, in_biotype
from conatlas.pipeline.io.table import heading_key

ROLES = ("gene", "gene_id", "consequence", "region", "biotype", "canonical", "mane")
LONGEST_TEXT = 100


@dataclass(frozen=True, eq=False)
class Uncalled:
    """Neither part names a person or a position."""

    lines: pd.DataFrame  # line, and as categories: fate, detail, symbol, consequence
    beside_calls: pd.Series  # by line: why other children or alleles were left out, where the line has a mutation


class UncalledLines:
    """Gathers them as the file is read. `header` names the values of an annotation."""

    def __init__(self, header: Sequence[str]) -> None:
        keys = [heading_key(name) for name in header]
        self._places = [next((keys.index(key) for key in HEADINGS[role] if key in keys), -1) for role in ROLES]
        self._lines, self._reasons, self._codes = array("q"), array("h"), array("i")
        self._code_of: dict[tuple[str, str], int] = {}  # by gene and consequence
        self._beside_lines, self._beside_reasons = array("q"), array("h")

    def add(self, line: int, reasons: int, annotations: list[tuple[str, ...]]) -> None:
        """A line with no mutation. `reasons` has the bit of each fate that applies."""
        self._lines.append(line)
        self._reasons.append(reasons or BIT["no carrier"])
        self._codes.append(self._code_of.setdefault(self._leading(annotations), len(self._code_of)))

    def add_beside_calls(self, line: int, reasons: int) -> None:
        """A line with a mutation, on which something else was left out."""
        self._beside_lines.append(line)
        self._beside_reasons.append(reasons)

    def gathered(self) -> Uncalled:
        """Once the file has been read."""
        reason_codes, reasons = pd.factorize(np.array(self._reasons))
        fates = [_fates(bits) for bits in reasons]
        fate_codes = np.array([FATE[own[0]] for own in fates], np.int8)[reason_codes]
        codes = np.array(self._codes)
        lines = {
            "line": np.array(self._lines),
            "fate": pd.Categorical.from_codes(fate_codes, list(FATES), ordered=True),
            "detail": categories([_also(own[1:]) for own in fates], reason_codes),
            "symbol": categories([gene for gene, _ in self._code_of], codes),
            "consequence": categories([consequence for _, consequence in self._code_of], codes),
        }
        beside = pd.Series([_also(_fates(bits)) for bits in self._beside_reasons], self._beside_lines, "str")
        return Uncalled(pd.DataFrame(lines, copy=False), beside)

    def _leading(self, annotations: list[tuple[str, ...]]) -> tuple[str, str]:
        """The gene and consequence that a mutation would get: the worst on each gene's best-marked transcripts."""
        best: dict[str, tuple[int, int, str]] = {}
        for values in annotations:
            padded = (*values, "")
            symbol, gene_id, consequence, region, biotype, canonical, mane = [padded[at] for at in self._places]
            if consequence.lower() in MISSING:
                consequence = region
            consequence = in_biotype(consequence, biotype)
            mark = 2 if MANE.match(mane) else int(canonical.lower() in CANONICAL)
            choice = (-mark, SEVERITY[annotation_effect(consequence)], consequence)
            gene = symbol or gene_id
            best[gene] = min(choice, best.get(gene, choice))
        if not best:
            return "", ""
        gene = min(best, key=lambda gene: (best[gene][1], best[gene][0], gene))
        return gene[:LONGEST_TEXT], best[gene][2][:LONGEST_TEXT]


def categories(texts: Sequence[str] | pd.Series, codes: np.ndarray) -> pd.Categorical:
    """`texts[code]` for each code, held as one small number a row."""
    distinct = pd.Categorical(pd.array(texts, "str"))
    return pd.Categorical.from_codes(distinct.codes[codes], dtype=distinct.dtype)


def _fates(bits: int) -> list[str]:
    return [fate for fate, bit in BIT.items() if bits & bit]


def _also(fates: list[str]) -> str:
    return f"also: {', '.join(fates)}" if fates else ""
