"""What a variant can do to a gene. The one table here gives each effect its severity, class and terms.

An effect's name, such as "nonsense", is what annotators' terms are read as (variants/terms.py) and what a cohort
stores. Our own calls are finer: an `Effect` code for each term that we write, such as stop_gained.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

UNKNOWN = "unknown term"
NON_CODING = "non-coding"
OTHER_CODING = "other coding"


class Definition(NamedTuple):
    """One row of `DEFINITIONS`."""

    name: str
    tested_class: str  # syn, mis or lof, for a de novo mutation; "" if it is in none
    rate_class: str  # the column of a mutability table that such a substitution adds to; "" if none
    terms: tuple[str, ...]  # that our own calls are written as, most severe first


# Most severe first. The terms are the Sequence Ontology's, but for non_coding, which is ours for "in no transcript".
# Fitted score models store the codes that follow from the order of the terms.
DEFINITIONS = (
    Definition("splice", "lof", "splice", ("splice_acceptor_variant", "splice_donor_variant")),
    Definition("nonsense", "lof", "non", ("stop_gained",)),
    Definition("frameshift", "lof", "", ("frameshift_variant",)),
    Definition("lof", "lof", "", ()),
    Definition("stop loss", "", "stop_lost", ("stop_lost",)),
    # The table of Samocha et al. (2014) counts a lost start codon in the missense rate.
    Definition("start loss", "", "mis", ("start_lost",)),
    Definition("in-frame", "", "", ("inframe_deletion", "inframe_insertion")),
    Definition("missense", "mis", "mis", ("missense_variant",)),
    Definition("synonymous", "syn", "syn", ("synonymous_variant",)),
    Definition(OTHER_CODING, "", "", ("coding_sequence_variant",)),
    # An unknown term outranks a non-coding one, so that it is reported.
    Definition(UNKNOWN, "", "", ()),
    Definition(NON_CODING, "", "", ("3_prime_UTR_variant", "5_prime_UTR_variant", "intron_variant", "non_coding")),
)

EFFECTS = [definition.name for definition in DEFINITIONS]
SEVERITY = {name: rank for rank, name in enumerate(EFFECTS)}  # 0 is the most severe
CLASS_OF_EFFECT = {definition.name: definition.tested_class for definition in DEFINITIONS if definition.tested_class}
DEFINITION_OF_TERM = {term: definition for definition in DEFINITIONS for term in definition.terms}
TERMS = np.array(list(reversed(DEFINITION_OF_TERM)), object)  # by `Effect` code


def _code(term: str) -> int:
    return list(TERMS).index(term)


class Effect(IntEnum):
    """A code for each of `TERMS`, for use in arrays. It counts from 0, and the larger code is the more severe."""

    none = _code("non_coding")
    intron_variant = _code("intron_variant")
    utr_5 = _code("5_prime_UTR_variant")
    utr_3 = _code("3_prime_UTR_variant")
    coding_sequence_variant = _code("coding_sequence_variant")
    synonymous_variant = _code("synonymous_variant")
    missense_variant = _code("missense_variant")
    inframe_insertion = _code("inframe_insertion")
    inframe_deletion = _code("inframe_deletion")
    start_lost = _code("start_lost")
    stop_lost = _code("stop_lost")
    frameshift_variant = _code("frameshift_variant")
    stop_gained = _code("stop_gained")
    splice_donor_variant = _code("splice_donor_variant")
    splice_acceptor_variant = _code("splice_acceptor_variant")


def rate_class_numbers(classes: Sequence[str]) -> np.ndarray:
    """By `Effect` code, the place of its rate class among `classes`, or `len(classes)` if it has none."""
    rate_classes = [DEFINITION_OF_TERM[term].rate_class for term in TERMS]
    return np.array([classes.index(name) if name else len(classes) for name in rate_classes])
