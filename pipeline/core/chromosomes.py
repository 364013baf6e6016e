"""Chromosome names, as different files spell them. `sequence_key` is the one rule for which names are the same."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint
from conatlas.pipeline.core.accessions import ACCESSION, accession_chromosome
from conatlas.pipeline.core.assemblies import check_accessions, is_human
from conatlas.pipeline.core.cells import MISSING, per_distinct

NUMBERED = re.compile(r"(?i)(?:chr)?_*(?P<digits>[0-9]+)(?:\.0)?")
IN_FILE_NAME = re.compile(r"(?i)(?<![a-z])chr(?:\d+[LRab]?|[IVX]+|[WYZ]|MT?)(?![a-z0-9])")
# As UCSC, and Ensembl for the worm, yeast and the fly, and FlyBase and TAIR write it.
MITOCHONDRIAL = re.compile(r"M|MTDNA|MITO|MITOCHONDRI(A|ON)|(DMEL_)?MITOCHONDRION_GENOME")
CHROMOSOME_KEY = re.compile(r"[0-9]+[A-Z]?|[IVX]+|[WXYZ][0-9]?|MT")
NOT_AUTOSOMES = ("X", "Y", "Z", "W", "MT")
HUMAN_CODES = {"23": "X", "24": "Y", "0": ""}  # as in PLINK, where 0 is a chromosome that is not known


def sequence_key(name: str) -> str:
    """What all spellings of a sequence's name have in common, in any species.

    `chr1`, `Chr01`, `chr_1`, `1`, a spreadsheet's `1.0` and RefSeq's `NC_000001.11` give `1`.
    `chrM`, `NC_012920.1` and `mitochondrion_genome` give `MT`.
    Leading zeros go only from a name that is a number, so `scaffold_01` and `scaffold_1` stay apart.
    """
    if numbered := NUMBERED.fullmatch(name):
        return numbered["digits"].lstrip("0") or "0"
    key = name.upper().removeprefix("CHR").lstrip("_")
    if MITOCHONDRIAL.fullmatch(key):
        return "MT"
    return accession_chromosome(key) or key


def is_chromosome(name: str) -> bool:
    """Whether the name is that of a whole chromosome, in any species, and not of a patch, haplotype or scaffold."""
    key = sequence_key(name)
    return bool(CHROMOSOME_KEY.fullmatch(key) or ACCESSION.fullmatch(key))


def human_chromosome(text: str) -> str:
    """The `sequence_key` in humans, where 23 is X and 24 is Y. It is "" for a missing value and for 0."""
    if text.lower() in MISSING:
        return ""
    key = sequence_key(text)
    return HUMAN_CODES.get(key, key)


def names_by_key(sequences: Iterable[str], file: str | None = None) -> dict[str, str]:
    """One genome's sequences by `sequence_key`. Two with the same key, such as `01` and `1`, are refused."""
    names: dict[str, str] = {}
    for name in sequences:
        first = names.setdefault(sequence_key(name), name)
        if first != name:
            raise _alike_error(first, name, file)
    return names


def check_leading_zeros(names: Iterable[str], file: str) -> None:
    """Refuse a file with rows on both `01` and `1`, which may be two scaffolds. It may mix `chr1` and `1`."""
    first_seen: dict[str, re.Match[str]] = {}
    for name in names:
        if numbered := NUMBERED.fullmatch(name):
            first = first_seen.setdefault(sequence_key(name), numbered)
            if first["digits"] != numbered["digits"]:
                raise _alike_error(first.string, name, file)


def _alike_error(first: str, second: str, file: str | None) -> InputError:
    names = f"“{some([first])}” and “{some([second])}”"
    return InputError(f"The names {names} would be taken for one sequence. If they are two, rename one.", file)


def matching_sequences(names: pd.Series, sequences: Iterable[str], assembly: str) -> pd.Series:
    """Each name as it is spelled among a data set's `sequences`, or "" if it is not among them.

    The exact spelling comes first. A name that fits several sequences by its key, and none exactly, is refused,
    and so is an accession of another build.
    Only in an assembly that is named as human is 23 the X chromosome.
    """
    key_of = human_chromosome if assembly and is_human(assembly) else sequence_key
    spellings = defaultdict(list)
    for sequence in dict.fromkeys(sequences):
        spellings[sequence_key(sequence)].append(sequence)
    check_accessions(names.dropna().unique(), assembly, beside=chain.from_iterable(spellings.values()))

    def spelled(name: str) -> str:
        if name in spellings.get(sequence_key(name), ()):
            return name
        candidates = spellings.get(key_of(name), [""])
        if len(candidates) > 1:
            raise InputError(f"“{some([name])}” could be any of the sequences {some(candidates)}. Use its exact name.")
        return candidates[0]

    return per_distinct(names, spelled)


def chromosome_named(file: str) -> str:
    """The one chromosome in a file's name, as in `chr22.maf.rates`, for formats whose rows name none."""
    named = IN_FILE_NAME.findall(file)
    if len(named) != 1:
        raise InputError(f"does not say which chromosome it is of. Give it{hint('chrom')}.", file)
    return named[0]
