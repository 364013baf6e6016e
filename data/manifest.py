"""What a data set says about itself."""

from dataclasses import dataclass, field
from typing import Any

from conatlas.data import VERSION

FIRST_FORMAT = 1
PACKED_GENOME_FORMAT = 2
LINKED_SCORES_FORMAT = 3
NEWEST_FORMAT = LINKED_SCORES_FORMAT


@dataclass(frozen=True)
class Credit:
    """Where the data came from, as the Data page and the figures state it."""

    source: str
    licence: str = "not stated"
    citation: str = ""


@dataclass(frozen=True)
class Links:
    """The data sets that one belongs with, by name."""

    depends_on: tuple[str, ...] = ()  # it was made with them, and stays when they go
    part_of: str = ""  # it was written with that one, and goes with it

    def names(self, other: str) -> bool:
        """Whether it is linked to `other` in either way."""
        return other == self.part_of or other in self.depends_on


@dataclass(frozen=True)
class Manifest:
    """The contents of manifest.json. `kind` is a key of SCHEMAS, and settles which tables there are."""

    kind: str
    title: str
    credit: Credit
    origin: str = "user"  # or "bundled" or "published": those two can be made again
    assembly: str | None = None
    inputs: dict[str, str] = field(default_factory=dict)  # file name -> SHA-256
    parameters: dict[str, Any] = field(default_factory=dict)
    seed: int | None = None
    program_version: str = VERSION
    format_version: int = FIRST_FORMAT  # the oldest that describes it, so that earlier releases open what they can
    links: Links = Links()  # on disk they are in the seal
