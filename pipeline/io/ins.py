"""INSIGHT's `.ins` files."""

from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np

from conatlas.data.errors import InputError
from conatlas.pipeline.io.stream import numbered_lines
from conatlas.pipeline.stats import insight
from conatlas.pipeline.stats.insight import Betas, Sites

KINDS = {"m": insight.MONOMORPHIC, "l": insight.LOW, "h": insight.HIGH}
LEAST_RATE = 1e-5  # INSIGHT raises a lower theta or lambda to this


@cache
def _site(cells: tuple[str, ...], samples: int) -> tuple[int, float, float, float]:
    """Kind, p, q and Watterson's a. Without a `samples` line, each site begins with its own."""
    if cells[0].isdecimal():
        samples, cells = int(cells[0]), cells[1:]
    kind, p, q = KINDS[cells[0]], *map(float, (*cells[1:], "0")[:2])
    if len(cells) != 2 + (kind != insight.MONOMORPHIC) or samples < 2 or not (min(p, q) >= 0 and p + q <= 1 + 1e-6):
        raise ValueError
    return kind, p, q, insight.watterson(samples)


def _block(cells: list[str]) -> tuple[float, float]:
    named = dict(zip(cells[2::2], map(float, cells[3::2]), strict=True))
    if not (0 <= named["theta"] < 1 and 0 <= named["lambda"] <= 0.75):
        raise ValueError
    return max(named["theta"], LEAST_RATE), max(named["lambda"], LEAST_RATE)


def _betas(cells: list[str]) -> Betas:
    first, second, third = map(float, cells[1:])
    if not (min(first, second, third) >= 0 and abs(first + second + third - 1) <= 1e-5):
        raise ValueError
    return first, second, third


FORMS = {
    "samples": "samples N",
    "block": "block NAME theta X lambda Y, with rates from 0 to below 1",
    "site": "site NAME M P or site NAME L|H P Q, below a block and a samples line; P + Q is at most 1",
    "beta": "one beta line of three shares that add up to 1",
}


def read_ins(path: Path) -> tuple[Sites, Betas | None]:
    counts: Counter[tuple[float, ...]] = Counter()
    samples, block, betas = 0, None, None
    with path.open("rb") as file:
        for line, text in numbered_lines(file, path.name):
            if not (cells := text.lower().split()) or cells[0].startswith(("#", "```")):
                continue
            try:
                if cells[0] == "site" and block:
                    kind, p, q, a = _site(tuple(cells[2:]), samples)
                    counts[kind, p, q, a * block[0], block[1]] += 1
                elif cells[0] == "block":
                    block = _block(cells)
                elif cells[0] == "samples":
                    samples = int(cells[1])
                elif cells[0] == "beta" and betas in (None, _betas(cells)):
                    betas = _betas(cells)
                else:
                    raise ValueError
            except (ValueError, KeyError, IndexError, OverflowError) as error:
                form = FORMS.get(cells[0], "a samples, block, site or beta line")
                raise InputError(f"cannot be read. It should be: {form}.", path.name, line) from error
    _site.cache_clear()
    if not counts:
        raise InputError("has no site line, so its class is empty. Leave it out.", path.name)
    sites = Sites(*np.array([(*key, count) for key, count in counts.items()]).T)
    if sites.t.max() >= 1:
        raise InputError("has a theta so high that every site would vary. Give it per site.", path.name)
    return sites, betas
