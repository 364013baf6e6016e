"""fitCons (Gulko et al. 2015): INSIGHT fitted to each class, against neutral sites nearby."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from conatlas.pipeline.conshmm.alignment import columns
from conatlas.pipeline.conshmm.alignment.spool import Chunk
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.scores.fitcons.blocks import (
    in_blocks,
    join_windows,
    log_odds,
    neutral_rates,
    sites_of,
    usable_betas,
)
from conatlas.pipeline.scores.fitcons.classes import Fingerprints, Mask
from conatlas.pipeline.scores.fitcons.fits import fitted_class
from conatlas.pipeline.scores.fitcons.polymorphism import Population, check_cutoff
from conatlas.pipeline.scores.layers import Context
from conatlas.pipeline.stats import phylogeny

WINDOW = 5000
KEYS = ["window", "kind", "p", "q"]


def _counted(table: pd.DataFrame) -> pd.DataFrame:
    return table.value_counts(sort=False).astype(np.int32).reset_index()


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
        odds = np.pad(log_odds(chances.clip(1e-12, 1 - 1e-12)), ((0, 0), (0, 1)))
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
        block = join_windows(neutral_sites.groupby("window")["count"].sum(), np.array(chrom))
        neutral_sites = in_blocks(neutral_sites, block)
        (blocks, betas), rows = neutral_rates(neutral_sites, self.population.chromosomes), []
        varied = neutral_sites[neutral_sites["kind"] > 0]
        for cell in self.cells:
            table = in_blocks(pd.concat(parts.pop(cell.cell)), block)
            members, (sizes, neutral_sizes) = table.groupby("code").indices, bases[cell.cell]
            for done, code in enumerate(codes := np.flatnonzero(sizes)):
                self.progress(done, len(codes), "class")
                own = table.iloc[members.get(code, [])]
                nearby = usable_betas(sites_of(varied[varied["block"].isin(own["block"].unique())], blocks))
                about = {"cell": cell.cell, "class": cell.name(int(code)), "code": code, "bases": sizes[code]}
                rows.append(
                    about
                    | {"neutral_bases": neutral_sizes[code]}
                    | fitted_class(sites_of(own, blocks), nearby or betas)
                )
        return pd.DataFrame(rows)
