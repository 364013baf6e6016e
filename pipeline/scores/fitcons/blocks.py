"""Blocks of the genome, with the neutral rates that INSIGHT holds fixed in each.

Sites travel as tables of counts: window (later, block), kind, p, q, perhaps a class's code, and count.
"""

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError
from conatlas.pipeline.io.ins import LEAST_RATE
from conatlas.pipeline.stats import insight
from conatlas.pipeline.stats.insight import Betas, Sites

BLOCK_SITES = 1000  # neutral sites that a block should hold
LEAST_BLOCK_SITES = 100  # a chromosome with fewer has no block
NO_BLOCK = -1
LEAST_POLYMORPHISMS = 20
MOST_POLYMORPHIC = 0.5  # of a block's neutral sites
STEPS_PER_LOG_ODDS = 20


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    """Rounded to whole steps, so that sites with like outgroups share a row."""
    return np.round(STEPS_PER_LOG_ODDS * np.log(probabilities / (1 - probabilities))).astype(np.int16)


def _probabilities(steps: pd.Series) -> np.ndarray:
    return 1 / (1 + np.exp(-steps.to_numpy() / STEPS_PER_LOG_ODDS))


def sites_of(table: pd.DataFrame, blocks: pd.DataFrame) -> Sites:
    """A table of counts as INSIGHT takes it, with each row's neutral rates from its block."""
    kind = table["kind"].to_numpy()
    p = _probabilities(table["p"])
    q = _probabilities(table["q"]) * (kind != insight.MONOMORPHIC)
    total = np.maximum(p + q, 1)  # rounding can take the sum over 1
    rates = blocks.loc[table["block"]]
    return Sites(
        kind=kind,
        p=p / total,
        q=q / total,
        t=rates["t"].to_numpy(),
        divergence=rates["divergence"].to_numpy(),
        weight=table["count"].to_numpy(float),
    )


def join_windows(neutral_by_window: pd.Series, chrom: np.ndarray) -> np.ndarray:
    """Each window's block, or NO_BLOCK. Windows of a chromosome are joined until they hold enough neutral sites."""
    counts = neutral_by_window.reindex(range(len(chrom)), fill_value=0).to_numpy()
    block_of_window = np.full(len(chrom), NO_BLOCK)
    block = 0
    for windows in np.split(np.arange(len(chrom)), np.flatnonzero(np.diff(chrom)) + 1):
        remaining = counts[windows].sum()
        if remaining < LEAST_BLOCK_SITES:
            continue
        in_block = 0
        for window in windows:
            block_of_window[window] = block
            in_block += counts[window]
            remaining -= counts[window]
            # A remainder of under half a block joins the last one.
            if in_block >= BLOCK_SITES and remaining >= BLOCK_SITES / 2:
                block += 1
                in_block = 0
        block += 1
    return block_of_window


def in_blocks(table: pd.DataFrame, block_of_window: np.ndarray) -> pd.DataFrame:
    """Counts by window as counts by block. Windows without a block are left out."""
    table = table.assign(window=block_of_window[table["window"]]).rename(columns={"window": "block"})
    table = table[table["block"] != NO_BLOCK]
    return table.groupby(list(table.columns.drop("count")), as_index=False, sort=False)["count"].sum()


def usable_betas(neutral: Sites) -> Betas | None:
    """The betas of neutral sites, or None if they have too few rare or too few common polymorphisms."""
    for kind in (insight.LOW, insight.HIGH):
        if neutral.weight[neutral.kind == kind].sum() < LEAST_POLYMORPHISMS:
            return None
    return insight.estimate_betas(neutral)


def neutral_rates(neutral: pd.DataFrame, chromosomes: int) -> tuple[pd.DataFrame, Betas]:
    """Each block's `t`, its fraction of polymorphic sites, and its `divergence`; and the betas of all blocks."""
    too_few = f"The neutral sites need {LEAST_POLYMORPHISMS} rare and as many common polymorphisms. Give more."
    if neutral.empty:
        raise InputError(too_few)
    polymorphic = neutral["count"] * (neutral["kind"] != insight.MONOMORPHIC)
    sums = neutral.assign(polymorphic=polymorphic).groupby("block")[["polymorphic", "count"]].sum()
    least = LEAST_RATE * insight.watterson(chromosomes)
    t = (sums["polymorphic"] / sums["count"]).clip(least, MOST_POLYMORPHIC)
    blocks = pd.DataFrame({"t": t, "divergence": LEAST_RATE})
    for _ in range(2):  # the betas and the divergences each depend a little on the other
        sites = sites_of(neutral, blocks)
        betas = usable_betas(sites)
        if betas is None:
            raise InputError(too_few)
        divergences = insight.block_divergences(sites, neutral["block"].to_numpy(), betas)
        blocks["divergence"] = np.maximum(divergences, LEAST_RATE)
    assert betas
    return blocks, betas
