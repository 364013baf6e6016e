"""A cohort: its mutations as written, and how many trios were sequenced to find them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError
from conatlas.pipeline.denovo.columns import known_terms
from conatlas.pipeline.denovo.uncalled import Uncalled
from conatlas.pipeline.genome.variants.sites import holds_variants

MAX_TRIOS = 10_000_000
SEQUENCING = ("exomes", "genomes")
# A comma is a thousands mark before exactly three digits, and otherwise ends the pair.
NAME_AND_COUNT = re.compile(r"\s*([^=;\n]{1,200}?)\s*=\s*(\d{1,3}(?:,\d{3}){1,2}|\d{1,9})\s*(?:[;,\n]|$)")


@dataclass(frozen=True, eq=False)
class Cohort:
    """One group of trios. `entries` has a row for each annotation of each of their mutations."""

    title: str
    entries: pd.DataFrame
    trios: int
    males: int | None = None
    females: int | None = None
    sequencing: str | None = None
    simulated: bool = False
    assembly: str | None = None
    annotation: str = ""  # the gene models that gave it its consequences, if it came without
    citation: str = ""
    provenance: str = ""  # how its rows were chosen, for the methods paragraph
    uncalled: Uncalled | None = None  # its VCF's lines that gave no mutation; never stored
    sibships: Mapping[str, int] = field(default_factory=dict)  # by ID, from the pedigree; never stored

    def __post_init__(self) -> None:
        check_trios(self.trios, "The number of trios")
        if self.sequencing not in (None, *SEQUENCING):
            raise InputError(f"Sequencing must be exomes or genomes, not “{self.sequencing}”.")
        if self.males is None and self.females is None:
            return
        if self.males is None or self.females is None:
            raise InputError("Give the numbers of both sons and daughters, or of neither.")
        if min(self.males, self.females) < 0 or self.males + self.females != self.trios:
            raise InputError(
                f"{self.males:,} sons and {self.females:,} daughters do not add up to {self.trios:,} trios. "
                "Correct them, or leave both out."
            )

    @property
    def bare(self) -> bool:
        """Whether the mutations are variants alone, with no consequence."""
        return bool((self.entries["consequence"] == "").all()) and holds_variants(self.entries)

    @cached_property
    def children(self) -> list[str]:
        """The IDs of the children that its mutations name."""
        people = self.entries["person"][is_mutation(self.entries)]
        return people[people != ""].unique().tolist()


def is_mutation(entries: pd.DataFrame) -> np.ndarray:
    """Which entries are in use and describe a mutation. A footnote has a gene and a consequence only by chance."""
    has_term = known_terms(entries["consequence"])
    has_gene = (entries["symbol"] != "") | (entries["gene_id"] != "")
    reads_as_prose = entries["symbol"].str.contains(" ") | entries["person"].str.contains(" .* ")
    has_unknown_term = (entries["consequence"] != "") & has_gene & ~reads_as_prose
    return ((entries["skip"] == "") & (has_term | has_unknown_term | entries["start"].notna())).to_numpy()


def check_trios(trios: object, what: str) -> int:
    """Return the count if it can be a number of trios. `what` is the subject of the error's sentence."""
    if not isinstance(trios, int) or not 1 <= trios <= MAX_TRIOS:
        raise InputError(f"{what} must be a whole number from 1 to {MAX_TRIOS:,}.")
    return trios


def trio_counts(texts: Iterable[str], what: str) -> dict[str, int]:
    """Counts as people type them: `CHD8=2,750; SCN2A=1500`. `what` stands for the name in an error, as GENE does."""
    counts: dict[str, int] = {}
    for text in map(str.strip, texts):
        position = 0
        while position < len(text):
            pair = NAME_AND_COUNT.match(text, position)
            follows_comma = text.endswith(",", 0, position)
            # After a comma, a digit is more likely the rest of a mistyped count than the start of a name.
            if not pair or (follows_comma and pair.group(1)[0].isdigit()):
                raise InputError(f"“{text[:60]}” is not of the form {what}=TRIOS. Separate several with semicolons.")
            name, count = pair.groups()
            if name in counts:
                raise InputError(f"“{name}” has two trio counts. Keep one.")
            counts[name] = check_trios(int(count.replace(",", "")), f"The trio count of {name}")
            position = pair.end()
    return counts
