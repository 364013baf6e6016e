"""INSIGHT's `.ins` files."""

from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from conatlas.data.errors import InputError
from conatlas.pipeline.io.stream import numbered_lines
from conatlas.pipeline.stats import insight
from conatlas.pipeline.stats.insight import Betas, Sites

KINDS = {"m": insight.MONOMORPHIC, "l": insight.LOW, "h": insight.HIGH}
LEAST_RATE = 1e-5  # INSIGHT raises a lower theta or lambda to this
SATURATED_DIVERGENCE = 0.75  # that of unrelated sequences
POSTERIOR_TOLERANCE = 1e-6
BETA_TOLERANCE = 1e-5
LINE_FORMS = {
    "samples": "samples N",
    "block": "block NAME theta X lambda Y, with rates from 0 to below 1",
    "site": "site NAME M P or site NAME L|H P Q, below a block and a samples line; P + Q is at most 1",
    "beta": "one beta line of three shares that add up to 1",
}


class _Block(NamedTuple):
    theta: float
    divergence: float  # lambda


def read_ins(path: Path) -> tuple[Sites, Betas | None]:
    """One class's sites, with like ones counted together, and its betas if the file has a `beta` line."""
    try:
        counts, betas = _count_sites(path)
    finally:
        _site.cache_clear()
    if not counts:
        raise InputError("has no site line, so its class is empty. Leave it out.", path.name)
    sites = Sites(*np.array([(*site, count) for site, count in counts.items()]).T)
    if sites.t.max() >= 1:
        raise InputError("has a theta so high that every site would vary. Give it per site.", path.name)
    return sites, betas


def _count_sites(path: Path) -> tuple[Counter[tuple[float, ...]], Betas | None]:
    counts: Counter[tuple[float, ...]] = Counter()
    samples = 0
    block = None
    betas = None
    with path.open("rb") as file:
        for line, text in numbered_lines(file, path.name):
            cells = text.lower().split()
            if not cells or cells[0].startswith(("#", "```")):
                continue
            keyword = cells[0]
            try:
                if keyword == "site" and block:
                    kind, p, q, watterson = _site(tuple(cells[2:]), samples)
                    counts[kind, p, q, watterson * block.theta, block.divergence] += 1
                elif keyword == "block":
                    block = _block(cells)
                elif keyword == "samples":
                    samples = int(cells[1])
                elif keyword == "beta" and betas in (None, _betas(cells)):
                    betas = _betas(cells)
                else:
                    raise ValueError
            except (ValueError, KeyError, IndexError, OverflowError) as error:
                form = LINE_FORMS.get(keyword, "a samples, block, site or beta line")
                raise InputError(f"cannot be read. It should be: {form}.", path.name, line) from error
    return counts, betas


@cache
def _site(cells: tuple[str, ...], samples: int) -> tuple[int, float, float, float]:
    """Kind, p, q and Watterson's a. Without a `samples` line, each site begins with its number of samples."""
    if cells[0].isdecimal():
        samples = int(cells[0])
        cells = cells[1:]
    code, *posteriors = cells
    kind = KINDS[code]
    if kind == insight.MONOMORPHIC:
        posteriors.append("0")  # it has no minor allele
    p, q = map(float, posteriors)
    if samples < 2 or not (min(p, q) >= 0 and p + q <= 1 + POSTERIOR_TOLERANCE):
        raise ValueError
    return kind, p, q, insight.watterson(samples)


def _block(cells: list[str]) -> _Block:
    rates = dict(zip(cells[2::2], map(float, cells[3::2]), strict=True))
    if not (0 <= rates["theta"] < 1 and 0 <= rates["lambda"] <= SATURATED_DIVERGENCE):
        raise ValueError
    return _Block(max(rates["theta"], LEAST_RATE), max(rates["lambda"], LEAST_RATE))


def _betas(cells: list[str]) -> Betas:
    rare, intermediate, common = map(float, cells[1:])
    if not (min(rare, intermediate, common) >= 0 and abs(rare + intermediate + common - 1) <= BETA_TOLERANCE):
        raise ValueError
    return rare, intermediate, common
