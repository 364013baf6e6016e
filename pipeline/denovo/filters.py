"""The rules of `keep`, `cases` and `controls`, such as `confidence=high` or `gnomAD_AF<0.001`."""

import operator
import re
from typing import NamedTuple

import pandas as pd

from conatlas.data.errors import InputError
from conatlas.pipeline.core.cells import blank_missing, numbers

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


class Rule(NamedTuple):
    """A column, a sign (=, !=, <, <=, > or >=) and what its cells are compared with."""

    column: str
    sign: str
    value: str

    def matches(self, cells: pd.Series, file: str) -> pd.Series:
        """Whether each cell meets the rule. Text is compared in any letter case.

        A blank is below every number, as a frequency that a database lacks is. In a cell of several numbers, such as
        VEP's `0.1&0.2`, the largest counts.
        """
        if self.sign in COMPARISONS:
            return COMPARISONS[self.sign](self._largest_numbers(cells, file), float(self.value))
        wanted = [value.strip().lower() for value in (self.value, *self.value.split(","))]
        equal = cells.str.lower().isin(wanted) | blank_missing(cells).str.lower().isin(wanted)
        return equal if self.sign == "=" else ~equal

    def _largest_numbers(self, cells: pd.Series, file: str) -> pd.Series:
        parts = cells.str.split("&").explode().astype("str")
        values = numbers(parts, self.column, file).fillna(float("-inf"))
        row_of_part = pd.RangeIndex(len(cells)).repeat(cells.str.count("&") + 1)
        return values.groupby(row_of_part).max().set_axis(cells.index)


def parse_rule(text: str) -> Rule:
    """Read a rule. The first `=` decides where there is one, so that a heading or a value may hold `>`."""
    found = re.fullmatch(r"(?s)([^=]*?)([<>!]?=)(.*)", text) or re.fullmatch(r"(?s)(.*)([<>])(.*)", text)
    rule = Rule(*(part.strip() for part in found.groups())) if found else None
    if rule is None or not rule.column:
        raise InputError(f"“{text}” is not of the form COLUMN=VALUE. You can also use !=, <, <=, > and >=.")
    if rule.sign in COMPARISONS and not NUMBER.fullmatch(rule.value):
        raise InputError(f"“{text}” needs a number after {rule.sign}, with a decimal point.")
    return rule
