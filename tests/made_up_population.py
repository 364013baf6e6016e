"""Simulated sites and alignments under INSIGHT's model."""

import numpy as np

from conatlas.pipeline.stats.insight import HIGH, LOW, MONOMORPHIC, Sites
from tests.made_up import table, vcf

STRAINS = [f"s{number}" for number in range(10)]
ACGT = np.array(list("ACGT"))
BASES = 400_000
ELEMENT_LENGTH = 1000
SELECTED = 0.6  # rho: the fraction of an element's sites
SELECTED_DIVERGENCE = 0.1  # eta
SELECTED_POLYMORPHISM = 0.5  # gamma
NEUTRAL_RATE = 0.02  # of substitution on each branch, and of polymorphism


def outcomes(rho, eta, gamma, t, divergence, betas):
    """The paper's table, with the ancestor known.

    Returns sites of each outcome, whose weights are its chance, and in how many ways each can come about.
    """
    d = divergence
    rare, middle, common = betas
    rows = [  # kind, p, q, neutral, selected, multiplicity
        (MONOMORPHIC, 1, 0, (1 - d) * (1 - t), (1 - eta * d) * (1 - gamma * t), 1),
        (MONOMORPHIC, 0, 0, d / 3 * (1 - t), eta * d / 3, 3),
        (LOW, 1, 0, ((1 - d) * rare + d / 3 * common) * t / 3, (1 - eta * d) * gamma * t / 3, 3),
        (LOW, 0, 1, ((1 - d) * common + d / 3 * rare) * t / 3, 0, 3),
        (LOW, 0, 0, d / 3 * (rare + common) * t / 3, 0, 6),
        (HIGH, 1, 0, (1 - 2 * d / 3) * middle * t / 3, 0, 1.5),
        (HIGH, 0, 1, (1 - 2 * d / 3) * middle * t / 3, 0, 1.5),
        (HIGH, 0, 0, 2 * d / 3 * middle * t / 3, 0, 3),
    ]
    kind, p, q, neutral, selected, multiplicity = np.array(rows).T
    chances = multiplicity * ((1 - rho) * neutral + rho * selected)
    return Sites(kind, p, q, np.full(len(rows), t), np.full(len(rows), d), chances), multiplicity


def alignment_text(sequences):
    """One MAF block of chr1, from each species' bases as places in ACGT."""
    lines = [
        f"s {species}.chr1 0 {len(sequence)} + {len(sequence)} {''.join(ACGT[sequence])}\n"
        for species, sequence in sequences.items()
    ]
    return "a\n" + "".join(lines) + "\n"


def write_population(folder, bases=BASES, seed=1):
    """A reference, two outgroups and ten strains. Every other kilobase is an element, with some selected sites."""
    random = np.random.default_rng(seed)
    in_element = np.arange(bases) // ELEMENT_LENGTH % 2 == 1
    is_selected = in_element & (random.random(bases) < SELECTED)

    def mutated(sequence, chance):
        return np.where(random.random(bases) < chance, (sequence + random.integers(1, 4, bases)) % 4, sequence)

    ancestor = random.integers(0, 4, bases)
    substitution_rate = np.where(is_selected, SELECTED_DIVERGENCE * NEUTRAL_RATE, NEUTRAL_RATE)
    reference = mutated(ancestor, substitution_rate)
    halfway_to_far = mutated(ancestor, substitution_rate)

    # A selected site is polymorphic only if it has not diverged, and then in one strain.
    selected_rate = np.where(reference == ancestor, SELECTED_POLYMORPHISM * NEUTRAL_RATE, 0)
    derived = mutated(reference, np.where(is_selected, selected_rate, NEUTRAL_RATE))
    spectrum = 1 / np.arange(1, len(STRAINS))
    carriers = np.where(is_selected, 1, 1 + random.choice(len(spectrum), bases, p=spectrum / spectrum.sum()))
    strains = np.where(random.random((len(STRAINS), bases)).argsort(axis=0) < carriers, derived, reference)

    sequences = {
        "ref": reference,
        "near": mutated(ancestor, substitution_rate),
        "far": mutated(halfway_to_far, substitution_rate),
        **dict(zip(STRAINS, strains, strict=True)),
    }
    calls = [
        ("1", site + 1, ACGT[reference[site]], ACGT[derived[site]], "PASS", f"AC={carriers[site]};AN={len(STRAINS)}")
        for site in np.flatnonzero(derived != reference)
    ]
    files = {
        "simulated.maf": alignment_text(sequences),
        "simulated.vcf": vcf(calls),
        "neutral.bed": _every_other_kilobase(0, bases),
        "elements.bed": _every_other_kilobase(ELEMENT_LENGTH, bases),
        "all.bed": f"chr1\t0\t{bases}\n",
        # A track that marks the reference's own changes.
        "leak.bedgraph": table(("chr1", site, site + 1, 1) for site in np.flatnonzero(reference != ancestor)),
    }
    for name, text in files.items():
        (folder / name).write_text(text)


def _every_other_kilobase(first, bases):
    return table(("chr1", start, start + ELEMENT_LENGTH) for start in range(first, bases, 2 * ELEMENT_LENGTH))
