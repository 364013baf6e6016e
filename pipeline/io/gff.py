"""The lines of GTF, GFF3 and JGI's GFF2 files."""

import re
from collections.abc import Iterator

from conatlas.data.errors import InputError
from conatlas.pipeline.core.chromosomes import check_leading_zeros

Lines = Iterator[tuple[int, str]]
# Line, sequence, type in lower case, start from 0, end, strand, phase and attributes.
# A plain tuple, which is made and unpacked faster than a named one: a genome's file has millions.
Feature = tuple[int, str, str, int, int, str, str, str]

FEATURE = re.compile(
    r"([^\t]+)\t[^\t]*\t([^\t]+)\t *(\d{1,12}) *\t *(\d{1,12}) *\t[^\t]*\t *([-+.?]) *\t([^\t]*)\t(.*)"
)
NOT_FEATURES = ("#", "track ", "browser ", "```")


def _attribute(key: str) -> re.Pattern[str]:
    return re.compile(rf'(?:^|;)\s*"?{key}"*([^";]+)')


GTF_TRANSCRIPT = _attribute("transcript_id ")
GFF3_PARENT = _attribute("Parent=")
JGI_NAME = _attribute("name ")
GFF3_ID = _attribute("ID=")


def is_feature(line: str) -> bool:
    """Whether the line has the nine columns of GTF and GFF."""
    return bool(FEATURE.match(line))


def features(lines: Lines, file: str) -> Iterator[Feature]:
    """Every feature, up to the sequences that may end a GFF3 file."""
    sequences: dict[str, None] = {}
    for line, text in lines:
        if text.startswith("##FASTA"):
            break
        if text.startswith(NOT_FEATURES) or not text.strip(" \t,;"):
            continue
        found = FEATURE.match(text)
        if not found:
            raise _not_a_feature(file, line)
        chrom, kind, first_base, last_base, strand, phase, attributes = found.groups()
        start = int(first_base) - 1
        end = int(last_base)
        if not 0 <= start < end:
            raise _not_a_feature(file, line)
        chrom = chrom.strip()
        sequences[chrom] = None
        yield line, chrom, kind.strip().lower(), start, end, strand, phase.strip(), attributes
    check_leading_zeros(sequences, file)


def _not_a_feature(file: str, line: int) -> InputError:
    return InputError("needs nine columns separated by tabs, with a start from 1 and an end.", file, line)


def transcripts_named(attributes: str, file: str, line: int) -> list[str]:
    """The transcripts that an exon or CDS belongs to. In GFF3, a CDS without a parent is its own transcript."""
    for pattern in (GTF_TRANSCRIPT, GFF3_PARENT, JGI_NAME, GFF3_ID):
        if named := pattern.search(attributes):
            return named[1].strip().split(",")
    raise InputError("names no transcript. It needs transcript_id, Parent or name.", file, line)


def feature_id(attributes: str) -> str:
    """The name by which a gene's or a transcript's parts refer to it, or ""."""
    named = GFF3_ID.search(attributes) or GTF_TRANSCRIPT.search(attributes)
    return named[1].strip() if named else ""
