"""Simulated sites and alignments under INSIGHT's model."""

import numpy as np

from conatlas.pipeline.stats.insight import HIGH, LOW, MONOMORPHIC, Sites
from tests.made_up import table, vcf

STRAINS = [f"s{number}" for number in range(10)]
LETTERS = np.array(list("ACGT"))


def outcomes(rho, eta, gamma, t, divergence, betas):
    """The paper's table, with the ancestor known: sites of each outcome, whose weights are its chance."""
    d, (rare, middle, common) = divergence, betas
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
    kind, p, q, neutral, selected, times = np.array(rows).T
    chances = times * ((1 - rho) * neutral + rho * selected)
    return Sites(kind, p, q, np.full(8, t), np.full(8, d), chances), times


def write_population(folder, bases=400_000, seed=1):
    """Every other kilobase is an element, in which 60% of sites are selected, with eta 0.1 and gamma 0.5."""
    random, element = np.random.default_rng(seed), np.arange(bases) // 1000 % 2 == 1
    selected = element & (random.random(bases) < 0.6)

    def mutated(letters, chance):
        return np.where(random.random(bases) < chance, (letters + random.integers(1, 4, bases)) % 4, letters)

    ancestor, rate = random.integers(0, 4, bases), np.where(selected, 0.002, 0.02)
    fixed, far = mutated(ancestor, rate), mutated(ancestor, rate)
    derived = mutated(fixed, np.where(selected, 0.01 * (fixed == ancestor), 0.02))
    spectrum = 1 / np.arange(1, len(STRAINS))
    carriers = np.where(selected, 1, 1 + random.choice(len(spectrum), bases, p=spectrum / spectrum.sum()))
    strains = np.where(random.random((len(STRAINS), bases)).argsort(axis=0) < carriers, derived, fixed)
    rows = {
        "ref": fixed,
        "near": mutated(ancestor, rate),
        "far": mutated(far, rate),
        **dict(zip(STRAINS, strains, strict=True)),
    }
    lines = [f"s {name}.chr1 0 {bases} + {bases} {''.join(LETTERS[own])}\n" for name, own in rows.items()]
    (folder / "simulated.maf").write_text("a\n" + "".join(lines) + "\n")
    varied = np.flatnonzero(derived != fixed)
    calls = [
        ("1", at + 1, LETTERS[fixed[at]], LETTERS[derived[at]], "PASS", f"AC={carriers[at]};AN=10") for at in varied
    ]
    (folder / "simulated.vcf").write_text(vcf(calls))
    for name, first in (("neutral", 0), ("elements", 1000)):
        (folder / f"{name}.bed").write_text(table(("chr1", at, at + 1000) for at in range(first, bases, 2000)))
    (folder / "all.bed").write_text(f"chr1\t0\t{bases}\n")
    (folder / "leak.bedgraph").write_text(table(("chr1", at, at + 1, 1) for at in np.flatnonzero(fixed != ancestor)))
