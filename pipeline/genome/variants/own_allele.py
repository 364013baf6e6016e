"""Which of a VCF line's annotations belong to which alternate allele.

An annotator labels each annotation with its own spelling of the allele, and tools that split a line copy all its
annotations to every part. Where the labels leave a doubt that would change the class, the allele gets None.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from conatlas.pipeline.genome.variants.sites import trimmed
from conatlas.pipeline.genome.variants.terms import NON_CODING, annotation_effect, terms

PLACEHOLDERS = ("*", "<*>", "<NON_REF>", "<X>", ".", "")  # in ALT, but no change at this position
DNA_CHANGE = re.compile(r"[0-9]+([A-Z]+)>([^+]+)")


class Labelled(NamedTuple):
    """One annotation, and what it says of its allele."""

    label: str  # VEP's or SnpEff's Allele, or bcftools' dna_change; in upper case
    number: str  # VEP's ALLELE_NUM
    transcript: str
    consequence: str
    values: tuple[str, ...]  # the fields that the caller wants


Own = list[Labelled] | None


def by_label(ref: str, alts: Sequence[str], annotations: list[Labelled]) -> list[Own]:
    """For each alternate allele, from VEP's CSQ or SnpEff's ANN or EFF."""
    labels = {annotation.label for annotation in annotations}
    real = [alt for alt in alts if alt not in PLACEHOLDERS]
    if len(real) == 1 and len(labels) == 1 and _is_sole_label(ref, real[0], *labels):
        return [_of_one_allele(ref, alt, annotations) if alt in real else [] for alt in alts]
    spellings = _line_spellings(ref, alts, labels)
    if not spellings and labels != {""}:
        return [_after_splitting(ref, alt, annotations) if alt in real else [] for alt in alts]

    alleles_of_label = {"": {allele for allele, alt in enumerate(alts) if alt in real}}
    for spelling in spellings:
        for allele, label in spelling.items():
            alleles_of_label.setdefault(label, set()).add(allele)
    owners = []
    for annotation in annotations:
        possible = alleles_of_label[annotation.label]
        numbered = {allele for allele in possible if annotation.number == str(allele + 1)}
        if len(possible) > 1:
            possible = numbered or {allele for allele in possible if _fits(annotation, ref, alts[allele])}
        owners.append(possible)
    return _assigned(alts, annotations, owners)


def by_dna_change(ref: str, alts: Sequence[str], annotations: list[Labelled]) -> list[Own]:
    """For each alternate allele, from bcftools' BCSQ. It names the change only where the protein is affected."""
    real = {allele for allele, alt in enumerate(alts) if alt not in PLACEHOLDERS}
    changes = {allele: trimmed(ref, alts[allele])[1:] for allele in real}
    same_place = len(ref) == 1 and all(len(alts[allele]) == 1 for allele in real)
    own: list[Own] = []
    for allele in range(len(alts)):
        alone: list[Labelled] = []
        joint: list[Labelled] = []
        doubtful = False
        for annotation in annotations if allele in real else ():
            named = [trimmed(old, new)[1:] for old, new in DNA_CHANGE.findall(annotation.label)]
            if changes[allele] in named:
                (alone if len(named) == 1 else joint).append(annotation)
            elif annotation.consequence.startswith("@"):  # it is written on another line, with a neighbour's
                doubtful = True
            elif not named and (len(real) == 1 or same_place or not _is_coding(annotation)):
                alone.append(annotation)
            elif not named:
                doubtful = True
        # The joint effect with a neighbour may be that of another sample's haplotype.
        covered = {annotation.transcript for annotation in alone}
        certain = alone + [annotation for annotation in joint if annotation.transcript not in covered]
        unassigned = not certain or (doubtful and not any(map(_is_coding, certain)))
        own.append(None if unassigned and allele in real else certain)
    return own


def _is_coding(annotation: Labelled) -> bool:
    return annotation_effect(annotation.consequence) != NON_CODING


def _spellings(ref: str, alt: str) -> tuple[str, str, str]:
    """As written; without the first base, as VEP does with indels; and as VEP's --minimal does."""
    without_first = alt[1:] or "-" if ref[:1] == alt[:1] else alt
    return alt, without_first, trimmed(ref, alt)[2] or "-"


def _is_sole_label(ref: str, alt: str, label: str) -> bool:
    """Annotators give a structural variant a name of their own, such as `deletion`."""
    return label in ("", alt) or label in _spellings(ref, alt) or not alt.isalpha()


def _line_spellings(ref: str, alts: Sequence[str], labels: set[str]) -> list[dict[int, str]]:
    """Each way of spelling the alleles that accounts for every label. Those with no allele left over are preferred."""
    spelled = {allele: _spellings(ref, alt) for allele, alt in enumerate(alts) if alt not in PLACEHOLDERS}
    ways = [{allele: own[way] for allele, own in spelled.items()} for way in range(3)]
    if any(alts[allele][:1] != ref[:1] for allele in spelled):
        del ways[1]  # VEP drops the first base only if all alleles share it
    wanted = labels - set(PLACEHOLDERS)
    complete = [way for way in ways if wanted <= set(way.values())]
    exact = [way for way in complete if wanted == set(way.values())]
    placeholders = {allele: alt for allele, alt in enumerate(alts) if alt in PLACEHOLDERS}
    strays = {-1 - n: label for n, label in enumerate(labels - wanted - {""})}
    return [way | placeholders | strays for way in exact or complete] if wanted else []


def _fits(annotation: Labelled, ref: str, alt: str) -> bool:
    """Whether an allele of this length can have this consequence."""
    words = " ".join(terms(annotation.consequence))
    change = len(alt) - len(ref)
    if re.search(r"inframe|protein_altering|codon_(insertion|deletion)", words):
        return change != 0 and change % 3 == 0
    if re.search(r"frame_?shift", words):
        return change % 3 != 0
    if re.search(r"missense|synonymous|stop_gained", words):
        return change == 0
    return True


def _assigned(alts: Sequence[str], annotations: list[Labelled], owners: list[set[int]]) -> list[Own]:
    """An annotation that could be either allele's is harmless if it is non-coding."""
    own: list[Own] = []
    for allele, alt in enumerate(alts):
        possible = [
            (annotation, len(owner)) for annotation, owner in zip(annotations, owners, strict=True) if allele in owner
        ]
        doubtful = any(rivals > 1 and _is_coding(annotation) for annotation, rivals in possible)
        if alt in PLACEHOLDERS:
            own.append([])
        else:
            own.append(None if doubtful or not possible else [annotation for annotation, _ in possible])
    return own


def _of_one_allele(ref: str, alt: str, annotations: list[Labelled]) -> Own:
    """Two minimised alleles can share a label. After splitting, only a transcript that comes twice shows it."""
    transcripts = [annotation.transcript for annotation in annotations if annotation.transcript]
    if len(set(transcripts)) == len(transcripts) or not _conflict(annotations):
        return annotations
    fitting = [annotation for annotation in annotations if _fits(annotation, ref, alt)]
    return None if not fitting or _conflict(fitting) else fitting


def _conflict(annotations: list[Labelled]) -> bool:
    """Whether one transcript has two different coding effects."""
    effects = {
        (own.transcript, annotation_effect(own.consequence))
        for own in annotations
        if own.transcript and _is_coding(own)
    }
    return len({transcript for transcript, _ in effects}) < len(effects)


def _after_splitting(ref: str, alt: str, annotations: list[Labelled]) -> Own:
    """The line has other alleles' annotations too. Its allele may since have lost bases that it shared at its end."""
    by_own_label: dict[str, list[Labelled]] = {}
    for annotation in annotations:
        by_own_label.setdefault(annotation.label, []).append(annotation)
    labels = [label for label in by_own_label if label.isalpha() or label == "-"]
    stems = [spelling for spelling in _spellings(ref, alt) if spelling in labels]
    if len(ref) == len(alt) and alt in labels:
        return _of_one_allele(ref, alt, by_own_label[alt])
    if not stems and len(labels) > 1:
        stems = [spelling for spelling in _spellings(ref, alt) if spelling != "-"]
    trimmed_since = len(ref) == 1 or len(alt) == 1
    candidates = [
        label
        for label in labels
        if label in stems or (trimmed_since and any(label.startswith(stem.strip("-")) for stem in stems))
    ]
    rivals = [own for label in candidates if (own := _of_one_allele(ref, alt, by_own_label[label]))]
    if len(candidates) > 1 or not set(candidates) <= set(stems):
        rivals = [own for own in rivals if all(_fits(annotation, ref, alt) for annotation in own)]
    outcomes = {
        frozenset((a.transcript, annotation_effect(a.consequence)) for a in own if _is_coding(a)) for own in rivals
    }
    return rivals[0] if len(outcomes) == 1 else None
