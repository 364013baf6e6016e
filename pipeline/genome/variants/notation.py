"""Builds, protein changes and coding changes, as people type them. Nothing here looks at the store."""

import re
from collections.abc import Callable
from typing import NamedTuple

from conatlas.data.errors import InputError
from conatlas.pipeline.core.accessions import accession_build
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.genome.exome import build_of
from conatlas.pipeline.genome.genetic_code import THREE_LETTERS

BUILD = re.compile(r"(?i)[(\[]?(?<![a-z0-9])(hg19|hg38|grch3[78](?:\.p\d+)?|b3[78]|hs37d5)(?![a-z0-9])[)\]]?")
CHROMOSOME_ACCESSION = re.compile(r"(?i)NC_\d{6}\.\d+")
SPDI = re.compile(r"(?i)(NC_\d{6}\.\d+):([0-9]{1,10}):([ACGT]+):([ACGT]+)")
GENOMIC_HGVS = re.compile(r"(?i)(\S+?)[:\s]+g\.([0-9,]+)(?:_[0-9,]+)?(?:(?:del|dup|ins|inv)\w*)?")

ACCESSION = re.compile(r"(?i)(?<![a-z0-9])(ENS[TP]\d{11}|[NX][MRP]_\d+)(?:\.\d+)?")
WORD = re.compile(r"(?i)(?:hgnc|entrez):\d+|[^\s:;,()\[\]]+")
FILLER = re.compile(r"(?i)exon\d+|codon|residue")
# By any spelling in upper case. X is the older way to write a stop codon.
AMINO_ACIDS = {
    **THREE_LETTERS,
    **{name.upper(): name for name in THREE_LETTERS.values()},
    "X": "Ter",
    "STOP": "Ter",
}
AMINO_ACID = "|".join(map(re.escape, sorted(AMINO_ACIDS, key=len, reverse=True)))
PROTEIN_CHANGE = re.compile(
    rf"""(?ix)
    (?:p\.|p(?=(?:{AMINO_ACID})\d))?
    (?P<ref>{AMINO_ACID})? (?P<residue>[0-9]{{1,9}})
    (?:_ (?P<last_ref>{AMINO_ACID})? (?P<last>[0-9]{{1,9}}))?
    (?P<alt>{AMINO_ACID}|[=?])?
    (?:(?P<kind>fs|delins|del|dup|ins|ext) (?P<detail>[a-z0-9*?-]{{0,60}}))?
    """
)
CODING_CHANGE = re.compile(
    r"""(?ix)
    (?:c\.|c?(?=.*>))
    (?P<annovar_ref>[ACGT])? (?P<utr>[-*])? (?P<base>[0-9]{1,9}) (?P<offset>[-+][0-9]{1,9})?
    (?:(?P<ref>[ACGT]) > [ACGT] | (?P<annovar_alt>[ACGT]) | (?:_[-+*0-9]{1,20})? (?:(?:del|dup|ins|inv)\w{0,60})?)
    """
)


class ProteinChange(NamedTuple):
    """Such as p.Arg853Gln. Of a range, `residue` and `ref` are the first's."""

    residue: int
    ref: str  # in three letters; "" if none was typed
    name: str  # as HGVS writes it; "" for a bare number


class CodingChange(NamedTuple):
    """Such as c.2558G>A or c.605+1G>A."""

    base: int  # from 1 at the start codon
    offset: int  # into the intron
    is_untranslated: bool
    ref: str  # of a substitution; else ""
    name: str


class TypedChange(NamedTuple):
    """A gene or its transcripts, and a place in it."""

    gene: str  # as typed; "" if only an accession was
    accessions: list[str]  # of transcripts and proteins, without versions
    protein: ProteinChange | None
    coding: CodingChange | None


def split_build(text: str) -> tuple[str, str]:
    """The human build that the text states, or "", and the rest of the text.

    A RefSeq chromosome states its build by its version. Two builds are refused.
    """
    rest = BUILD.sub(" ", text).strip(" :;,_-")
    if not rest:  # B37 and HG38 are also aliases of genes
        return "", text
    stated = BUILD.findall(text)
    if not stated:
        rest = text
    for accession in CHROMOSOME_ACCESSION.findall(text):
        assembly = accession_build(accession.upper())
        if assembly == "":
            raise InputError(f"{accession} is of neither GRCh37 nor GRCh38. Lift the position over.")
        stated.append(assembly or "")
    builds = {build_of(assembly) for assembly in stated if assembly}
    if len(builds) > 1:
        raise InputError("That names both GRCh37 and GRCh38. Give one build.")
    return builds.pop() if builds else "", rest


def plain_place(text: str) -> str:
    """A place on the genome in its simplest form, once `split_build` has read the build.

    NCBI's SPDI, which counts from 0, becomes a variant, and any g. change but a substitution its first position.
    """
    text = text.replace("->", ">").replace("→", ">")
    if spdi := SPDI.fullmatch(text):
        chrom, start, ref, alt = spdi.groups()
        text = f"{chrom}:{int(start) + 1} {ref}>{alt}"
    elif hgvs := GENOMIC_HGVS.fullmatch(text):
        chrom, position = hgvs.groups()
        text = f"{chrom}:{position}"
    accession = CHROMOSOME_ACCESSION.match(text)
    if accession and accession_build(accession[0]):
        return f"chr{sequence_key(accession[0])}{text[accession.end() :]}"
    return text


def is_change_of_accession(text: str) -> bool:
    """Whether more follows a transcript's or a protein's ID. The gene index would read the ID and drop the rest."""
    return bool(ACCESSION.match(text)) and not ACCESSION.fullmatch(text)


def protein_change(text: str) -> ProteinChange | None:
    """From p.Arg853Gln, R853Q, r853*, Arg853fs, 853 and the like. None for any other text."""
    found = PROTEIN_CHANGE.fullmatch(text)
    if not found:
        return None
    residue = int(found["residue"])
    ref = _three_letters(found["ref"])
    name = f"{ref}{residue}"
    if found["last"]:
        name += f"_{_three_letters(found['last_ref'])}{found['last']}"
    name += _three_letters(found["alt"])
    if found["kind"]:
        kind = found["kind"].lower()
        name += kind + (re.sub(r"(?i)^(\*|x|ter)", "Ter", found["detail"]) if kind == "fs" else found["detail"])
    return ProteinChange(residue, ref, name="" if name.isdecimal() else f"p.{name}")


def _three_letters(typed: str | None) -> str:
    """Signs, such as = for no change, stay as they are."""
    return AMINO_ACIDS.get(typed.upper(), typed) if typed else ""


def coding_change(text: str) -> CodingChange | None:
    """From c.2558G>A, ANNOVAR's c.G2558A, c.605+1G>A, c.100_102del and the like. None for any other text."""
    found = CODING_CHANGE.fullmatch(text)
    if not found:
        return None
    ref = (found["ref"] or found["annovar_ref"] or "").upper()
    name = text[found.start("utr" if found["utr"] else "base") :].upper()
    if found["annovar_ref"] and found["annovar_alt"]:
        name = f"{name[:-1]}{ref}>{name[-1]}"
    name = re.sub("DEL|DUP|INS|INV", lambda kind: kind[0].lower(), name)
    return CodingChange(int(found["base"]), int(found["offset"] or 0), bool(found["utr"]), ref, name=f"c.{name}")


def typed_change(text: str, is_gene: Callable[[str], bool]) -> TypedChange | None:
    """From `SCN2A R853Q`, ClinVar's `NM_001040142.2(SCN2A):c.2558G>A (p.Arg853Gln)` and the like; else None.

    Only `is_gene` can tell a gene such as F8 from a residue.
    """
    accessions = [accession.upper() for accession in ACCESSION.findall(text)]
    text = re.sub(r"(?<=\d),(?=\d{3})", "", ACCESSION.sub(" ", text))
    words = [word for word in WORD.findall(text) if not FILLER.fullmatch(word)]
    if len(words) == 1 and not accessions:
        words = _unhyphenated(words[0])
    gene, words = _split_gene(words, is_gene, has_accession=bool(accessions))
    if not (accessions or (gene and words)):
        return None

    # Spaces go, as in "Arg 853 Gln", but two numbers stay two.
    changes = re.sub(r"(?<!\d) | (?!\d)", "", " ".join(words))
    protein = coding = None
    for part in filter(None, re.split(r"(?i)(?=[cp]\.)", changes)):
        if not coding and (coding := coding_change(part)):
            continue
        if not protein and (protein := protein_change(part)):
            continue
        return None
    return TypedChange(gene, accessions, protein, coding)


def _unhyphenated(word: str) -> list[str]:
    """SCN2A-R853Q and SCN2A_R853Q are two words. A name such as HLA-A99 is one."""
    joined = re.fullmatch(r"(?i)(.+)[-_]((?:p\.)?[a-z]+\d+[a-z*].*)", word)
    return list(joined.groups()) if joined else [word]


def _split_gene(words: list[str], is_gene: Callable[[str], bool], *, has_accession: bool) -> tuple[str, list[str]]:
    """The gene, which comes first or last, and the other words."""
    if not words:
        return "", []
    if has_accession and re.match(r"(?i)[cp]\.", words[0]):
        return "", words
    if is_gene(words[0]):
        return words[0], words[1:]
    if len(words) == 1:
        return ("", words) if has_accession else (words[0], [])
    if is_gene(words[-1]):
        return words[-1], words[:-1]
    return words[0], words[1:]
