"""The one table of effects, and the two things that follow from it: annotators' terms, and the codes of our calls."""

from collections import Counter

import pytest

from conatlas.pipeline.genome.effects import (
    CLASS_OF_EFFECT,
    DEFINITION_OF_TERM,
    EFFECTS,
    SEVERITY,
    TERMS,
    Effect,
    rate_class_numbers,
)
from conatlas.pipeline.genome.variants.terms import (
    EFFECT_OF_TERM,
    OTHER_TERMS,
    consequence_class,
    most_severe_effect,
    term_key,
)
from conatlas.pipeline.mutability.sums import CLASS_OF, CLASSES

# Stored models and cohorts hold these, so they are written out here and not derived.
OUR_CALLS = [
    (Effect.none, 0, "non_coding", "non-coding"),
    (Effect.intron_variant, 1, "intron_variant", "non-coding"),
    (Effect.utr_5, 2, "5_prime_UTR_variant", "non-coding"),
    (Effect.utr_3, 3, "3_prime_UTR_variant", "non-coding"),
    (Effect.coding_sequence_variant, 4, "coding_sequence_variant", "other coding"),
    (Effect.synonymous_variant, 5, "synonymous_variant", "synonymous"),
    (Effect.missense_variant, 6, "missense_variant", "missense"),
    (Effect.inframe_insertion, 7, "inframe_insertion", "in-frame"),
    (Effect.inframe_deletion, 8, "inframe_deletion", "in-frame"),
    (Effect.start_lost, 9, "start_lost", "start loss"),
    (Effect.stop_lost, 10, "stop_lost", "stop loss"),
    (Effect.frameshift_variant, 11, "frameshift_variant", "frameshift"),
    (Effect.stop_gained, 12, "stop_gained", "nonsense"),
    (Effect.splice_donor_variant, 13, "splice_donor_variant", "splice"),
    (Effect.splice_acceptor_variant, 14, "splice_acceptor_variant", "splice"),
]


def test_our_calls_keep_their_stored_codes_terms_and_effects():
    assert [(code, int(code), TERMS[code], DEFINITION_OF_TERM[TERMS[code]].name) for code in Effect] == OUR_CALLS


def test_every_term_that_we_write_has_a_code():
    assert len(TERMS) == len(Effect)


@pytest.mark.parametrize("term", TERMS)
def test_a_term_that_we_write_reads_back_as_the_same_effect(term):
    assert most_severe_effect(term) == DEFINITION_OF_TERM[term].name


def test_effects_keep_their_stored_names_and_order():
    assert EFFECTS == [
        "splice",
        "nonsense",
        "frameshift",
        "lof",
        "stop loss",
        "start loss",
        "in-frame",
        "missense",
        "synonymous",
        "other coding",
        "unknown term",
        "non-coding",
    ]


def test_a_larger_code_is_never_a_milder_effect():
    ranks = [SEVERITY[most_severe_effect(term)] for term in TERMS]
    assert ranks == sorted(ranks, reverse=True)


def test_the_effects_of_each_tested_class():
    lof = dict.fromkeys(["splice", "nonsense", "frameshift", "lof"], "lof")
    assert {"synonymous": "syn", "missense": "mis", **lof} == CLASS_OF_EFFECT


def test_the_rate_that_each_substitution_adds_to():
    numbers = rate_class_numbers(CLASSES)
    assert {code: CLASSES[numbers[code]] for code in Effect if numbers[code] != len(CLASSES)} == {
        Effect.synonymous_variant: "syn",
        Effect.missense_variant: "mis",
        Effect.start_lost: "mis",
        Effect.stop_lost: "stop_lost",
        Effect.stop_gained: "non",
        Effect.splice_donor_variant: "splice",
        Effect.splice_acceptor_variant: "splice",
    }


def test_mutability_adds_up_by_the_same_table():
    assert CLASS_OF.tolist() == rate_class_numbers(CLASSES).tolist()


def test_no_term_is_listed_twice():
    listed = Counter(" ".join([*map(term_key, TERMS), *OTHER_TERMS.values()]).split())
    assert [term for term, times in listed.items() if times > 1] == []


def test_every_listed_term_reads_as_its_effect():
    assert {term: most_severe_effect(term) for term in EFFECT_OF_TERM} == EFFECT_OF_TERM


def test_other_terms_are_listed_only_under_defined_effects():
    assert set(OTHER_TERMS) <= set(EFFECTS)


@pytest.mark.parametrize(
    ("cell", "tested_class"),
    [
        ("nonsynonymous SNV", "mis"),
        ("NON_SYNONYMOUS_CODING", "mis"),
        ("Missense_Mutation", "mis"),
        ("stop_retained_variant", "syn"),
        ("splice_acceptor_variant&intron_variant", "lof"),
        ("nonframeshift insertion", ""),
        ("splice_region_variant", ""),
        ("splice_donor_5th_base_variant", ""),
        ("splice_donor_region_variant", ""),
        ("stop_lost", ""),
        ("not_missense_at_all", ""),
    ],
)
def test_terms_match_whole(cell, tested_class):
    assert consequence_class(cell) == tested_class


@pytest.mark.parametrize(
    ("cell", "tested_class"),
    [
        ("stop_gained&NMD_transcript_variant", ""),
        ("missense_variant,NMD_transcript_variant,intron_variant", "mis"),
        ("splice_donor_variant&feature_truncation", "lof"),
        ("synonymous&splice_acceptor&coding_sequence", "lof"),
    ],
)
def test_terms_that_qualify_another(cell, tested_class):
    assert consequence_class(cell) == tested_class
