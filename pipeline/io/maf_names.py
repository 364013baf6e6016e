"""What the source of a MAF row names: a species and one of its sequences, either of which may hold dots."""

import re
from functools import lru_cache
from typing import NamedTuple

# The first of these that a dot follows is the species. Failing all, it is the text before the first dot.
SPECIES = re.compile(
    r"""(
        GC[AF]_\d+\.\d+                                 # an accession with its version: GCF_000001405.40
      | [a-z]{3}[A-Z][a-z]{2}\d+ | [a-z]{2}[1-9]\d?     # UCSC's: ailMel1, hg38
      | [A-Z]\.(?!chr|contig|scaffold)[a-z]+            # a genus' initial: D.melanogaster
      | .+(?=\.[A-Za-z])                                # a dot before a digit begins a sequence's version
    )\.""",
    re.VERBOSE,
)
ANCESTOR = re.compile(r"(fullTree)?Anc\d+|ancestral_sequences")
# Ensembl leaves out the prefix that browsers and annotations use. A scaffold keeps its name.
BARE_CHROMOSOME = re.compile(r"\d{1,2}[A-Za-z]?|[WZMY]|MT|[IVX]+")


class RowName(NamedTuple):
    """A source, taken apart."""

    species: str
    chrom: str
    is_reference: bool
    is_ancestor: bool  # reconstructed by the aligner


@lru_cache(maxsize=2**14)
def row_name(source: bytes, reference: str) -> RowName:
    """The reference may be given without its version number. A source without a dot names the sequence too."""
    text = source.decode(errors="replace")
    if "." in reference and text.startswith(f"{reference}."):
        species = reference
    elif found := SPECIES.match(text):
        species = found.group(1)
    else:
        species, _, _ = text.partition(".")
    sequence = text[len(species) + 1 :] or text
    stem, _, version = species.rpartition(".")
    return RowName(
        species,
        chrom=f"chr{sequence}" if BARE_CHROMOSOME.fullmatch(sequence) else sequence,
        is_reference=species == reference or (stem == reference and version.isdigit()),
        # Whatever an ancestor is called, Cactus names its sequences after it in this way.
        is_ancestor=bool(ANCESTOR.fullmatch(species)) or sequence.startswith(f"{species}refChr"),
    )
