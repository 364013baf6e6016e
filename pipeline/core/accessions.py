"""Chromosomes as RefSeq and GenBank name them. A human accession tells the chromosome, and its version the build."""

import re
from collections.abc import Iterable

ACCESSION = re.compile(r"(?i)(?P<accession>NC_[0-9]{6}|CM[0-9]{6}|J[0-9]{5})(?:\.(?P<version>[0-9]{1,3}))?")
NUCLEAR = (*map(str, range(1, 23)), "X", "Y")
# Of NC_000001 to NC_000024. GRCh38 raised every version by one, and GenBank's from 1 to 2.
GRCH37_REFSEQ_VERSIONS = (10, 11, 11, 11, 9, 11, 13, 10, 11, 10, 9, 11, 10, 8, 9, 9, 10, 9, 9, 10, 8, 10, 10, 9)
GENBANK_CHR1 = 663  # CM000663; the other chromosomes follow it
MITOCHONDRIA = {
    "NC_012920": "human",
    "J01415": "human, in GenBank",
    "NC_001807": "human, as hg19 has it",
    "NC_005089": "mouse",
    "NC_001665": "rat",
    "NC_002008": "dog",
    "NC_002333": "zebrafish",
    "NC_024511": "fruit fly",
    "NC_001328": "C. elegans",
    "NC_001224": "yeast",
}


def _human_accessions() -> dict[str, tuple[str, int]]:
    """Each accession's chromosome, and its version in GRCh37."""
    accessions = {}
    for place, (chrom, version) in enumerate(zip(NUCLEAR, GRCH37_REFSEQ_VERSIONS, strict=True)):
        accessions[f"NC_{place + 1:06}"] = chrom, version
        accessions[f"CM{GENBANK_CHR1 + place:06}"] = chrom, 1
    return accessions


HUMAN_ACCESSIONS = _human_accessions()


def accession_chromosome(name: str) -> str:
    """`NC_000023.11` and `CM000685` give "X", and `NC_012920.1` "MT". A name that is not known here gives ""."""
    found = ACCESSION.fullmatch(name)
    if not found:
        return ""
    accession = found["accession"].upper()
    if accession in MITOCHONDRIA:
        return "MT"
    chrom, _ = HUMAN_ACCESSIONS.get(accession, ("", 0))
    return chrom


def accession_build(name: str) -> str | None:
    """The build of a human chromosome's versioned accession: "hg19", "hg38", or "" for another. Else None."""
    found = ACCESSION.fullmatch(name)
    if not found or not found["version"] or found["accession"].upper() not in HUMAN_ACCESSIONS:
        return None
    _, in_grch37 = HUMAN_ACCESSIONS[found["accession"].upper()]
    return {in_grch37: "hg19", in_grch37 + 1: "hg38"}.get(int(found["version"]), "")


def accessions_assembly(names: Iterable[str]) -> str:
    """The build that the first telling accession among these names is of: "hg19", "hg38" or ""."""
    return next(filter(None, map(accession_build, names)), "")
