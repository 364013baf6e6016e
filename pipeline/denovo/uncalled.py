"""The lines of a VCF that give no mutation. A joint VCF has millions, so each keeps only its fate, gene and term."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from conatlas.pipeline.core.cells import MISSING
from conatlas.pipeline.denovo.calls import BIT
from conatlas.pipeline.denovo.fates import FATE_CODE, FATES
from conatlas.pipeline.genome.effects import SEVERITY
from conatlas.pipeline.genome.variants.headings import HEADINGS
from conatlas.pipeline.genome.variants.terms import CANONICAL, MANE, annotation_effect, in_biotype
from conatlas.pipeline.genome.variants.vcf_annotations import Values, first_place
from conatlas.pipeline.io.table import heading_key

ROLES = ("gene", "gene_id", "consequence", "region", "biotype", "canonical", "mane")
LONGEST_TEXT = 100  # characters kept of a gene or a consequence
# How a transcript is marked, best first.
IS_MANE, IS_CANONICAL, UNMARKED = range(3)


@dataclass(frozen=True, eq=False)
class Uncalled:
    """What is kept of the lines without a mutation. It names no person and no position."""

    lines: pd.DataFrame  # line, and as categories: fate, detail, symbol, consequence
    beside_calls: pd.Series  # by line: why other children or alleles were left out, where the line has a mutation


class UncalledLines:
    """Gathers an `Uncalled` as the file is read. `header` names the values of an annotation."""

    def __init__(self, header: Sequence[str]) -> None:
        keys = [heading_key(name) for name in header]
        self._places = [first_place(keys, HEADINGS[role]) for role in ROLES]
        # Typed arrays, which take a few bytes a line.
        self._lines = array("q")
        self._reasons = array("h")
        self._codes = array("i")
        self._code_of: dict[tuple[str, str], int] = {}  # by gene and consequence
        self._beside_lines = array("q")
        self._beside_reasons = array("h")

    def add(self, line: int, reasons: int, annotations: list[Values]) -> None:
        """A line with no mutation. `reasons` has the bit of each fate that applies."""
        self._lines.append(line)
        self._reasons.append(reasons or BIT["no carrier"])
        code = self._code_of.setdefault(self._gene_and_consequence(annotations), len(self._code_of))
        self._codes.append(code)

    def add_beside_calls(self, line: int, reasons: int) -> None:
        """A line with a mutation, on which something else was left out."""
        self._beside_lines.append(line)
        self._beside_reasons.append(reasons)

    def gathered(self) -> Uncalled:
        """Once the file has been read."""
        reason_codes, distinct_reasons = pd.factorize(np.array(self._reasons))
        fate_lists = [_fates(reasons) for reasons in distinct_reasons]
        fate_codes = np.array([FATE_CODE[first] for first, *_ in fate_lists], np.int8)[reason_codes]
        codes = np.array(self._codes)
        lines = {
            "line": np.array(self._lines),
            "fate": pd.Categorical.from_codes(fate_codes, list(FATES), ordered=True),
            "detail": categories([_also(others) for _, *others in fate_lists], reason_codes),
            "symbol": categories([gene for gene, _ in self._code_of], codes),
            "consequence": categories([consequence for _, consequence in self._code_of], codes),
        }
        details = [_also(_fates(reasons)) for reasons in self._beside_reasons]
        beside = pd.Series(details, index=self._beside_lines, dtype="str")
        return Uncalled(pd.DataFrame(lines, copy=False), beside)

    def _gene_and_consequence(self, annotations: list[Values]) -> tuple[str, str]:
        """The gene and consequence that a mutation would get: the worst on each gene's best-marked transcripts."""
        best: dict[str, tuple[int, int, str]] = {}
        for values in annotations:
            padded = (*values, "")  # a role without a field has the place -1
            symbol, gene_id, consequence, region, biotype, canonical, mane = [padded[at] for at in self._places]
            if consequence.lower() in MISSING:
                consequence = region
            consequence = in_biotype(consequence, biotype)
            if MANE.match(mane):
                mark = IS_MANE
            elif canonical.lower() in CANONICAL:
                mark = IS_CANONICAL
            else:
                mark = UNMARKED
            choice = (mark, SEVERITY[annotation_effect(consequence)], consequence)
            gene = symbol or gene_id
            best[gene] = min(choice, best.get(gene, choice))
        if not best:
            return "", ""
        # Between genes, severity goes before the mark.
        ranked = [(severity, mark, gene, consequence) for gene, (mark, severity, consequence) in best.items()]
        _, _, gene, consequence = min(ranked)
        return gene[:LONGEST_TEXT], consequence[:LONGEST_TEXT]


def categories(texts: Sequence[str] | pd.Series, codes: np.ndarray) -> pd.Categorical:
    """`texts[code]` for each code, held as one small number a row."""
    distinct = pd.Categorical(pd.array(texts, "str"))
    return pd.Categorical.from_codes(distinct.codes[codes], dtype=distinct.dtype)


def _fates(reasons: int) -> list[str]:
    return [fate for fate, bit in BIT.items() if reasons & bit]


def _also(fates: list[str]) -> str:
    return f"also: {', '.join(fates)}" if fates else ""
