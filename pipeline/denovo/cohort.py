"""A cohort: its mutations as written, and how many trios were sequenced to find them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError
from conatlas.pipeline.denovo.columns import known_terms
from conatlas.pipeline.denovo.uncalled import Uncalled
from conatlas.pipeline.genome.variants.sites import holds_variants

MAX_TRIOS = 10_000_000
SEQUENCING = ("exomes", "genomes")


@dataclass(frozen=True, eq=False)
class Cohort:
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

    def __post_init__(self) -> None:
        check_trios(self.trios, "The number of trios")
        if self.sequencing not in (None, *SEQUENCING):
            raise InputError(f"Sequencing must be exomes or genomes, not “{self.sequencing}”.")
        if (self.males is None) != (self.females is None):
            raise InputError("Give the numbers of both sons and daughters, or of neither.")
        sexes = [count for count in (self.males, self.females) if count is not None]
        if sexes and (min(sexes) < 0 or sum(sexes) != self.trios):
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
        """Those that its mutations name."""
        people = self.entries["person"][is_mutation(self.entries)]
        return people[people != ""].unique().tolist()


def is_mutation(entries: pd.DataFrame) -> np.ndarray:
    """Which entries are in use and describe a mutation. A footnote has a gene and a consequence only by chance."""
    has_term = known_terms(entries["consequence"])
    has_both = (entries["consequence"] != "") & ((entries["symbol"] != "") | (entries["gene_id"] != ""))
    in_words = has_both & ~entries["symbol"].str.contains(" ") & ~entries["person"].str.contains(" .* ")
    return ((entries["skip"] == "") & (has_term | in_words | entries["start"].notna())).to_numpy()


def check_trios(trios: object, what: str) -> int:
    if not isinstance(trios, int) or not 1 <= trios <= MAX_TRIOS:
        raise InputError(f"{what} must be a whole number from 1 to {MAX_TRIOS:,}.")
    return trios
