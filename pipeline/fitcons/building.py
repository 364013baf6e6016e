"""fitCons (Gulko et al. 2015): INSIGHT fitted to each class, against neutral sites nearby."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from data.alleles import OTHER
from data.errors import InputError
from pipeline.alignment import columns
from pipeline.alignment.layers import Context
from pipeline.alignment.spool import Chunk
from pipeline.datasets.recipe import Progress
from pipeline.fitcons.classes import Fingerprints
from pipeline.fitcons.ins_file import LEAST_RATE
from pipeline.fitcons.polymorphism import Alleles, VcfSample, check_cutoff, of_strains
from pipeline.stats import insight, phylogeny
from pipeline.stats.insight import Betas, Sites

WINDOW = 5000
BLOCK_SITES, LEAST_BLOCK_SITES = 1000, 100  # neutral ones
LEAST_POLYMORPHISMS, LEAST_COMMON = 20, 50
UNRELIABLE = 0.4  # of rho, as its standard error
KEYS = ["window", "kind", "p", "q"]
Mask = Callable[[Chunk], np.ndarray]


@dataclass(frozen=True, eq=False)
class Population:
    strains: Sequence[str]
    vcf: VcfSample | None
    outgroups: Sequence[str]
    cutoff: float
    callable: Mask | None = None

    @property
    def chromosomes(self) -> int:
        return self.vcf.chromosomes if self.vcf else len(self.strains)

    def read(self, chunk: Chunk) -> tuple[np.ndarray, Alleles, np.ndarray, np.ndarray]:
        """Which bases are aligned, their alleles, the outgroups' letters, and which bases can be used."""
        letters = chunk.letters(len(self.strains) + len(self.outgroups))
        reference, strains, outgroups = letters[0], letters[1 : 1 + len(self.strains)], letters[1 + len(self.strains) :]
        alleles = self.vcf.alleles(chunk, reference, self.cutoff) if self.vcf else of_strains(strains, self.cutoff)
        usable = (alleles.major < OTHER) & (outgroups < OTHER).any(axis=0)
        return reference < OTHER, alleles, outgroups, usable & self.callable(chunk) if self.callable else usable


def _rounded(chances: np.ndarray) -> np.ndarray:
    """To a twentieth of a unit of log odds, so that sites with like outgroups share a row."""
    return np.round(20 * np.log(chances / (1 - chances))).astype(np.int16)


def _sites(table: pd.DataFrame, blocks: pd.DataFrame) -> Sites:
    p, q = (1 / (1 + np.exp(-table[name].to_numpy() / 20)) for name in "pq")
    rates, q = blocks.loc[table["block"]], q * (table["kind"].to_numpy() != insight.MONOMORPHIC)
    whole, t, divergence = np.maximum(p + q, 1), rates["t"].to_numpy(), rates["divergence"].to_numpy()
    return Sites(table["kind"].to_numpy(), p / whole, q / whole, t, divergence, table["count"].to_numpy(float))


def _counted(table: pd.DataFrame) -> pd.DataFrame:
    return table.value_counts(sort=False).astype(np.int32).reset_index()


def _blocks(neutral: pd.Series, chrom: np.ndarray) -> np.ndarray:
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


def _in_blocks(table: pd.DataFrame, block: np.ndarray) -> pd.DataFrame:
    table = table.assign(window=block[table["window"]]).rename(columns={"window": "block"}).query("block >= 0")
    return table.groupby(list(table.columns[:-1]), as_index=False, sort=False)["count"].sum()


def usable_betas(sites: Sites) -> Betas | None:
    enough = (sites.weight[sites.kind == kind].sum() >= LEAST_POLYMORPHISMS for kind in (insight.LOW, insight.HIGH))
    return insight.estimate_betas(sites) if all(enough) else None


def neutral_rates(neutral: pd.DataFrame, chromosomes: int) -> tuple[pd.DataFrame, Betas]:
    """Each block's t, which is its share of polymorphic sites, and its lambda; and the betas of all blocks."""
    sums = neutral.assign(varied=neutral["count"] * (neutral["kind"] > 0)).groupby("block")[["varied", "count"]].sum()
    least = LEAST_RATE * insight.watterson(chromosomes)
    blocks, betas = (
        pd.DataFrame({"t": (sums["varied"] / sums["count"]).clip(least, 0.5), "divergence": LEAST_RATE}),
        None,
    )
    for _ in range(2):  # each of the two depends a little on the other
        if neutral.empty or (betas := usable_betas(sites := _sites(neutral, blocks))) is None:
            raise InputError(
                f"The neutral sites need {LEAST_POLYMORPHISMS} rare and as many common polymorphisms. Give more."
            )
        blocks["divergence"] = np.maximum(
            insight.block_divergences(sites, neutral["block"].to_numpy(), betas), LEAST_RATE
        )
    assert betas
    return blocks, betas


def fitted_class(sites: Sites, betas: Betas) -> dict[str, object]:
    """`flag` says why a class is unreliable. Rho rests on common polymorphisms, so too few of them give no score."""
    if not len(sites.weight):
        return {"sites": 0.0, "flag": "no usable site"}
    found = insight.fit(sites, betas)
    rules = {
        "too few sites": sites.weight @ sites.t * betas[1] < LEAST_COMMON,
        "rho at a bound": not insight.RHO_BOUNDS[0] < found["rho"] < insight.RHO_BOUNDS[1],
        f"error over {UNRELIABLE:.0%} of rho": not found["rho_se"] <= UNRELIABLE * found["rho"],
    }
    return {**found, "flag": next((flag for flag, raised in rules.items() if raised), "")}


def scored(table: pd.DataFrame) -> pd.Series:
    return table["rho"].where(table["flag"] != "too few sites")


@dataclass(eq=False)
class Build:
    context: Context
    population: Population
    neutral: Mask
    cells: Sequence[Fingerprints]
    progress: Progress

    def __post_init__(self) -> None:
        own = self.population
        check_cutoff(own.cutoff, own.chromosomes)
        self.chunks = self.context.chunks([*own.strains, *own.outgroups])
        names = ["the sample", *own.outgroups]
        self.tree = columns.fit_tree(self._neutral_columns(), names, "usable neutral sites")

    def _neutral_columns(self) -> Iterator[np.ndarray]:
        for done, chunk in enumerate(self.chunks):
            self.progress(done, len(self.chunks), "the neutral tree")
            _, alleles, outgroups, usable = self.population.read(chunk)
            yield np.vstack([alleles.major, outgroups])[:, usable & self.neutral(chunk)]

    def _chunk_sites(self, chunk: Chunk, first_window: int) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
        aligned, alleles, outgroups, usable = self.population.read(chunk)
        which, codes = pd.factorize(columns.packed(outgroups[:, usable]))
        chances = phylogeny.ancestor(self.tree, columns.unpacked(codes, len(outgroups)))
        odds = np.pad(_rounded(chances.clip(1e-12, 1 - 1e-12)), ((0, 0), (0, 1)))
        p, q = (odds[which, letters[usable]] for letters in alleles[:2])
        window = (first_window + np.flatnonzero(usable) // WINDOW).astype(np.int32)
        return aligned, usable, pd.DataFrame(dict(zip(KEYS, (window, alleles.kind[usable], p, q), strict=True)))

    def classes(self) -> pd.DataFrame:
        """A row for each class of each cell type that has an aligned base."""
        neutral_parts, chrom = [], list[int]()
        parts: dict[str, list[pd.DataFrame]] = {cell.cell: [] for cell in self.cells}
        bases = {cell.cell: np.zeros((2, cell.count), np.int64) for cell in self.cells}
        for done, chunk in enumerate(self.chunks):
            self.progress(done, len(self.chunks), "sites")
            (aligned, usable, sites), neutral = self._chunk_sites(chunk, len(chrom)), self.neutral(chunk)
            chrom += [self.context.alignment.sequences.index.get_loc(chunk.chrom)] * -(-chunk.length // WINDOW)
            neutral_parts.append(_counted(sites[neutral[usable]]))
            for cell in self.cells:
                codes = cell.classes(chunk)
                bases[cell.cell] += [
                    np.bincount(codes[own], minlength=cell.count) for own in (aligned, aligned & neutral)
                ]
                parts[cell.cell].append(_counted(sites.assign(code=codes[usable].astype(np.int32))))
        neutral_sites = pd.concat(neutral_parts)
        block = _blocks(neutral_sites.groupby("window")["count"].sum(), np.array(chrom))
        neutral_sites = _in_blocks(neutral_sites, block)
        (blocks, betas), rows = neutral_rates(neutral_sites, self.population.chromosomes), []
        varied = neutral_sites[neutral_sites["kind"] > 0]
        for cell in self.cells:
            table = _in_blocks(pd.concat(parts.pop(cell.cell)), block)
            members, (sizes, neutral_sizes) = table.groupby("code").indices, bases[cell.cell]
            for done, code in enumerate(codes := np.flatnonzero(sizes)):
                self.progress(done, len(codes), "class")
                own = table.iloc[members.get(code, [])]
                nearby = usable_betas(_sites(varied[varied["block"].isin(own["block"].unique())], blocks))
                about = {"cell": cell.cell, "class": cell.name(int(code)), "code": code, "bases": sizes[code]}
                rows.append(
                    about | {"neutral_bases": neutral_sizes[code]} | fitted_class(_sites(own, blocks), nearby or betas)
                )
        return pd.DataFrame(rows)


def share_under_selection(table: pd.DataFrame) -> pd.DataFrame:
    """By cell type: `upper` is the mean score of all bases, and `lower` that less the neutral sites' mean score.

    `unscored` is the share of the bases whose class has no score, which are in neither.
    """
    rows = []
    for cell, own in table.assign(score=scored(table)).groupby("cell"):
        known = own.dropna(subset="score")
        with np.errstate(invalid="ignore"):
            upper, neutral = (
                known[name] @ known["score"] / np.float64(known[name].sum()) for name in ("bases", "neutral_bases")
            )
        rows.append((cell, np.maximum(upper - neutral, 0), upper, 1 - known["bases"].sum() / own["bases"].sum()))
    return pd.DataFrame(rows, columns=["cell", "lower", "upper", "unscored"])
