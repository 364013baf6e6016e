"""Counts as people type them: `CHD8=2,750; SCN2A=1500`."""

import re
from collections.abc import Iterable

from conatlas.data.errors import InputError
from conatlas.pipeline.denovo.cohort import check_trios

# A comma is a thousands mark before exactly three digits, and otherwise ends the pair.
PAIR = re.compile(r"\s*([^=;\n]{1,200}?)\s*=\s*(\d{1,3}(?:,\d{3}){1,2}|\d{1,9})\s*(?:[;,\n]|$)")


def trio_counts(texts: Iterable[str], what: str) -> dict[str, int]:
    counts: dict[str, int] = {}
    for text in map(str.strip, texts):
        at = 0
        while at < len(text):
            if not (pair := PAIR.match(text, at)) or (pair[1][0].isdigit() and text[at - 1 : at] == ","):
                raise InputError(f"“{text[:60]}” is not of the form {what}=TRIOS. Separate several with semicolons.")
            if pair[1] in counts:
                raise InputError(f"“{pair[1]}” has two trio counts. Keep one.")
            counts[pair[1]] = check_trios(int(pair[2].replace(",", "")), f"The trio count of {pair[1]}")
            at = pair.end()
    return counts
