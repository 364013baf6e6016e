"""Chromosome names, as different files spell them."""

import re
from collections.abc import Iterable

import pandas as pd

from conatlas.data.errors import InputError
from conatlas.data.messages import hint
from conatlas.pipeline.core.assemblies import is_human
from conatlas.pipeline.core.cells import MISSING, per_distinct


def chromosome_named(file: str) -> str:
    if len(named := re.findall(r"(?i)(?<![a-z])chr(?:\d+[LRab]?|[IVX]+|[WYZ]|MT?)(?![a-z0-9])", file)) != 1:
        raise InputError(f"does not say which chromosome it is of. Give it{hint('chrom')}.", file)
    return named[0]


def sequence_key(name: str) -> str:
    """`chr1`, `Chr1`, `1` and a spreadsheet's `1.0` are one sequence."""
    key = name.upper().removeprefix("CHR").lstrip("_")
    key = key[:-2] if key.endswith(".0") and key[:-2].isdecimal() else key
    return "MT" if key == "M" else key


def own_names(names: pd.Series, sequences: Iterable[str], assembly: str) -> pd.Series:
    """Each name as the data set spells it, or "". Only in humans is 23 the X chromosome."""
    key = (lambda name: sequence_key(chromosome(name))) if assembly and is_human(assembly) else sequence_key
    known = {sequence_key(name): name for name in sequences}
    return per_distinct(names, lambda name: known.get(key(name), ""))


def chromosome(text: str) -> str:
    """A human chromosome's name without `chr`; any other sequence keeps its name."""
    name = text.upper().removeprefix("CHR").removesuffix(".0").lstrip("0")
    if text.lower() in MISSING:
        return ""
    return {"23": "X", "24": "Y", "M": "MT"}.get(name, name)
