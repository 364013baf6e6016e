"""Blocks of the genome, with the neutral rates that INSIGHT holds fixed in each."""

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError
from conatlas.pipeline.io.ins import LEAST_RATE
from conatlas.pipeline.stats import insight
from conatlas.pipeline.stats.insight import Betas, Sites

BLOCK_SITES, LEAST_BLOCK_SITES = 1000, 100  # neutral ones
LEAST_POLYMORPHISMS = 20


def log_odds(chances: np.ndarray) -> np.ndarray:
    """To a twentieth of a unit of log odds, so that sites with like outgroups share a row."""
    return np.round(20 * np.log(chances / (1 - chances))).astype(np.int16)


def sites_of(table: pd.DataFrame, blocks: pd.DataFrame) -> Sites:
    p, q = (1 / (1 + np.exp(-table[name].to_numpy() / 20)) for name in "pq")
    rates, q = blocks.loc[table["block"]], q * (table["kind"].to_numpy() != insight.MONOMORPHIC)
    whole, t, divergence = np.maximum(p + q, 1), rates["t"].to_numpy(), rates["divergence"].to_numpy()
    return Sites(table["kind"].to_numpy(), p / whole, q / whole, t, divergence, table["count"].to_numpy(float))


def join_windows(neutral: pd.Series, chrom: np.ndarray) -> np.ndarray:
    """Each window's block, or -1: windows are joined until they hold enough neutral sites."""
    counts, block, number = neutral.reindex(range(len(chrom)), fill_value=0).to_numpy(), np.full(len(chrom), -1), 0
    for windows in np.split(np.arange(len(chrom)), np.flatnonzero(np.diff(chrom)) + 1):
        if (left := counts[windows].sum()) >= LEAST_BLOCK_SITES:
            held = 0
            for window in windows:
                block[window], held, left = number, held + counts[window], left - counts[window]
                if held >= BLOCK_SITES and left >= BLOCK_SITES / 2:
                    number, held = number + 1, 0
            number += 1
    return block


def in_blocks(table: pd.DataFrame, block: np.ndarray) -> pd.DataFrame:
    table = table.assign(window=block[table["window"]]).rename(columns={"window": "block"}).query("block >= 0")
    return table.groupby(list(table.columns[:-1]), as_index=False, sort=False)["count"].sum()


def usable_betas(sites: Sites) -> Betas | None:
    enough = (sites.weight[sites.kind == kind].sum() >= LEAST_POLYMORPHISMS for kind in (insight.LOW, insight.HIGH))
    return insight.estimate_betas(sites) if all(enough) else None


def neutral_rates(neutral: pd.DataFrame, chromosomes: int) -> tuple[pd.DataFrame, Betas]:
    """Each block's t, which is its share of polymorphic sites, and its lambda; and the betas of all blocks."""
    sums = neutral.assign(varied=neutral["count"] * (neutral["kind"] > 0)).groupby("block")[["varied", "count"]].sum()
    least = LEAST_RATE * insight.watterson(chromosomes)
    blocks = pd.DataFrame({"t": (sums["varied"] / sums["count"]).clip(least, 0.5), "divergence": LEAST_RATE})
    betas = None
    for _ in range(2):  # each of the two depends a little on the other
        if neutral.empty or (betas := usable_betas(sites := sites_of(neutral, blocks))) is None:
            raise InputError(
                f"The neutral sites need {LEAST_POLYMORPHISMS} rare and as many common polymorphisms. Give more."
            )
        blocks["divergence"] = np.maximum(
            insight.block_divergences(sites, neutral["block"].to_numpy(), betas), LEAST_RATE
        )
    assert betas
    return blocks, betas
