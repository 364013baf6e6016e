"""Which of a VCF line's annotations belong to which alternate allele.

An annotator labels each annotation with its own spelling of the allele, and tools that split a line copy all its
annotations to every part. Where the labels leave a doubt that would change the class, the allele gets None.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from conatlas.pipeline.genome.effects import NON_CODING
from conatlas.pipeline.genome.variants.sites import trimmed
from conatlas.pipeline.genome.variants.terms import annotation_effect, terms

PLACEHOLDERS = ("*", "<*>", "<NON_REF>", "<X>", ".", "")  # in ALT, but no change at this position
NOT_ON_THE_LINE = -1  # in place of an allele's number
DNA_CHANGE = re.compile(r"[0-9]+([A-Z]+)>([^+]+)")


class Labelled(NamedTuple):
    """One annotation, and what it says of its allele."""

    label: str  # VEP's or SnpEff's Allele, or bcftools' dna_change; in upper case
    number: str  # VEP's ALLELE_NUM
    transcript: str
    consequence: str
    values: tuple[str, ...]  # the fields that the caller wants


class Spellings(NamedTuple):
    """The labels that an annotator may give an allele."""

    as_written: str
    without_first_base: str  # as VEP does with indels
    minimal: str  # as VEP's --minimal does


Matched = list[Labelled] | None  # one allele's annotations, or None if it cannot be told which they are


def by_label(ref: str, alts: Sequence[str], annotations: list[Labelled]) -> list[Matched]:
    """Each alternate allele's annotations, from VEP's CSQ or SnpEff's ANN or EFF."""
    labels = {annotation.label for annotation in annotations}
    real = [alt for alt in alts if alt not in PLACEHOLDERS]
    if len(real) == 1 and len(labels) == 1 and _is_sole_label(ref, real[0], *labels):
        return [_of_one_allele(ref, alt, annotations) if alt in real else [] for alt in alts]
    alleles_of_label = _alleles_of_labels(ref, alts, labels)
    if alleles_of_label is None:
        return [_after_splitting(ref, alt, annotations) if alt in real else [] for alt in alts]

    possible_alleles = []
    for annotation in annotations:
        possible = alleles_of_label[annotation.label]
        if len(possible) > 1:
            numbered = {allele for allele in possible if annotation.number == str(allele + 1)}
            possible = numbered or {allele for allele in possible if _fits(annotation, ref, alts[allele])}
        possible_alleles.append(possible)
    return [
        [] if alt in PLACEHOLDERS else _unless_doubtful(allele, annotations, possible_alleles)
        for allele, alt in enumerate(alts)
    ]


def by_dna_change(ref: str, alts: Sequence[str], annotations: list[Labelled]) -> list[Matched]:
    """Each alternate allele's annotations, from bcftools' BCSQ. That names the change only if it is in a codon."""
    real = [alt for alt in alts if alt not in PLACEHOLDERS]
    only_snvs = len(ref) == 1 and all(len(alt) == 1 for alt in real)
    same_place = len(real) == 1 or only_snvs
    return [
        [] if alt in PLACEHOLDERS else _with_dna_change(ref, alt, annotations, same_place=same_place) for alt in alts
    ]


def _with_dna_change(ref: str, alt: str, annotations: list[Labelled], *, same_place: bool) -> Matched:
    """If the line's alleles all change the `same_place`, an annotation that names no change holds for each."""
    change = _minimal_alleles(ref, alt)
    alone: list[Labelled] = []
    with_neighbour: list[Labelled] = []
    doubtful = False
    for annotation in annotations:
        named = [_minimal_alleles(old, new) for old, new in DNA_CHANGE.findall(annotation.label)]
        if named == [change]:
            alone.append(annotation)
        elif change in named:
            with_neighbour.append(annotation)
        elif annotation.consequence.startswith("@"):  # it is written on another line, with a neighbour's
            doubtful = True
        elif not named and (same_place or not _is_coding(annotation)):
            alone.append(annotation)
        elif not named:
            doubtful = True
    # The joint effect with a neighbour may be that of another sample's haplotype.
    covered = {annotation.transcript for annotation in alone}
    certain = alone + [annotation for annotation in with_neighbour if annotation.transcript not in covered]
    if not certain or (doubtful and not any(map(_is_coding, certain))):
        return None
    return certain


def _minimal_alleles(ref: str, alt: str) -> tuple[str, str]:
    _, old, new = trimmed(ref, alt)
    return old, new


def _is_coding(annotation: Labelled) -> bool:
    return annotation_effect(annotation.consequence) != NON_CODING


def _spellings(ref: str, alt: str) -> Spellings:
    without_first_base = alt[1:] if ref[:1] == alt[:1] else alt
    _, minimal = _minimal_alleles(ref, alt)
    return Spellings(alt, without_first_base or "-", minimal or "-")


def _is_sole_label(ref: str, alt: str, label: str) -> bool:
    """Annotators give a structural variant a name of their own, such as `deletion`."""
    return label in ("", alt) or label in _spellings(ref, alt) or not alt.isalpha()


def _alleles_of_labels(ref: str, alts: Sequence[str], labels: set[str]) -> dict[str, set[int]] | None:
    """The alleles, from 0, that each label may mean. None if no way of spelling the line's alleles gives the labels."""
    spelled = {allele: _spellings(ref, alt) for allele, alt in enumerate(alts) if alt not in PLACEHOLDERS}
    if labels == {""}:
        return {"": set(spelled)}
    real_labels = labels - set(PLACEHOLDERS)
    if not real_labels:
        return None

    ways = [
        {allele: spellings.as_written for allele, spellings in spelled.items()},
        {allele: spellings.minimal for allele, spellings in spelled.items()},
    ]
    if all(alts[allele][:1] == ref[:1] for allele in spelled):  # only then does VEP drop the first base
        ways.append({allele: spellings.without_first_base for allele, spellings in spelled.items()})
    complete = [way for way in ways if real_labels <= set(way.values())]
    if not complete:
        return None
    with_no_allele_left_over = [way for way in complete if real_labels == set(way.values())]

    # A label such as * may be that of an allele which splitting took off the line.
    alleles_of_label = {label: {NOT_ON_THE_LINE} for label in labels - real_labels}
    alleles_of_label[""] = set(spelled)  # an annotation without a label may be any allele's
    placeholders = {allele: alt for allele, alt in enumerate(alts) if alt in PLACEHOLDERS}
    for way in with_no_allele_left_over or complete:
        for allele, label in (way | placeholders).items():
            alleles_of_label.setdefault(label, set()).add(allele)
    return alleles_of_label


def _fits(annotation: Labelled, ref: str, alt: str) -> bool:
    """Whether an allele of this length can have this consequence."""
    words = " ".join(terms(annotation.consequence))
    length_change = len(alt) - len(ref)
    if re.search(r"inframe|protein_altering|codon_(insertion|deletion)", words):
        return length_change != 0 and length_change % 3 == 0
    if re.search(r"frame_?shift", words):
        return length_change % 3 != 0
    if re.search(r"missense|synonymous|stop_gained", words):
        return length_change == 0
    return True


def _unless_doubtful(allele: int, annotations: list[Labelled], possible_alleles: list[set[int]]) -> Matched:
    """The annotations that may be this allele's. One that may be another's too is harmless only if it is non-coding."""
    matched = []
    for annotation, possible in zip(annotations, possible_alleles, strict=True):
        if allele in possible:
            if len(possible) > 1 and _is_coding(annotation):
                return None
            matched.append(annotation)
    return matched or None


def _of_one_allele(ref: str, alt: str, annotations: list[Labelled]) -> Matched:
    """Two minimised alleles can share a label. After splitting, only a transcript that comes twice shows it."""
    transcripts = [annotation.transcript for annotation in annotations if annotation.transcript]
    if len(set(transcripts)) == len(transcripts) or not _conflict(annotations):
        return annotations
    fitting = [annotation for annotation in annotations if _fits(annotation, ref, alt)]
    return None if not fitting or _conflict(fitting) else fitting


def _coding_effects(annotations: list[Labelled]) -> frozenset[tuple[str, str]]:
    """Pairs of transcript and effect."""
    return frozenset(
        (annotation.transcript, annotation_effect(annotation.consequence))
        for annotation in annotations
        if _is_coding(annotation)
    )


def _conflict(annotations: list[Labelled]) -> bool:
    """Whether one transcript has two different coding effects."""
    transcripts = [transcript for transcript, _ in _coding_effects(annotations) if transcript]
    return len(set(transcripts)) < len(transcripts)


def _after_splitting(ref: str, alt: str, annotations: list[Labelled]) -> Matched:
    """For a line that was split after annotation, and so has other alleles' annotations too."""
    with_label: dict[str, list[Labelled]] = {}
    for annotation in annotations:
        with_label.setdefault(annotation.label, []).append(annotation)
    labels = [label for label in with_label if label.isalpha() or label == "-"]
    if len(ref) == len(alt) and alt in labels:
        return _of_one_allele(ref, alt, with_label[alt])

    spellings = _spellings(ref, alt)
    stems = [spelling for spelling in spellings if spelling in labels]
    if not stems and len(labels) > 1:
        stems = [spelling for spelling in spellings if spelling != "-"]
    # Normalising may since have cut bases off the allele's end, which its label still has.
    may_be_trimmed = len(ref) == 1 or len(alt) == 1
    prefixes = tuple(stem.strip("-") for stem in stems) if may_be_trimmed else ()
    candidates = [label for label in labels if label in stems or label.startswith(prefixes)]
    label_is_certain = len(candidates) == 1 and candidates[0] in stems

    rivals = []
    for label in candidates:
        matched = _of_one_allele(ref, alt, with_label[label])
        if matched and (label_is_certain or all(_fits(annotation, ref, alt) for annotation in matched)):
            rivals.append(matched)
    outcomes = {_coding_effects(matched) for matched in rivals}
    return rivals[0] if len(outcomes) == 1 else None
