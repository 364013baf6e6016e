"""Which human build a set of variants is of, from where they fall in the bundled transcripts."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError
from conatlas.data.messages import hint
from conatlas.data.store import Store
from conatlas.pipeline.core.cells import among, per_distinct
from conatlas.pipeline.core.chromosomes import human_chromosome
from conatlas.pipeline.genome.exome import BUILDS, build_of, exome
from conatlas.pipeline.genome.structure import FARTHEST_FROM_EXON
from conatlas.pipeline.genome.variants.places import Layout, layout
from conatlas.pipeline.genome.variants.sites import FRACTION_TO_REFUSE, MISMATCHES_TO_REFUSE

MOST_SITES = 2000  # more would not change the answer
GENE_FLANK = 5000  # bases: annotators name a gene this far from it
# A few variants in a hundred lie by chance near a coding exon of the wrong build.
FRACTION_BY_CHANCE = 0.1
# Variants that name no gene tell their build only if they are an exome's, and then only together.
LEAST_CODING_FRACTION = 0.4
LEAST_GENES = 4


class BuildEvidence(NamedTuple):
    """How many variants fit each build and not the other."""

    grch37: int = 0
    grch38: int = 0

    @property
    def build(self) -> str:
        """The build that nearly all of them speak for, or ""."""
        if max(self) == 0 or min(self) > FRACTION_BY_CHANCE * sum(self):
            return ""
        return BUILDS[self.index(max(self))]

    @property
    def is_mixed(self) -> bool:
        """Whether each build has more of them than chance explains."""
        return min(self) >= MISMATCHES_TO_REFUSE and min(self) > FRACTION_TO_REFUSE * sum(self)

    def __str__(self) -> str:
        return f"{self.grch37:,} fit only GRCh37, and {self.grch38:,} only GRCh38"


def evidence_of_genes(store: Store, sites: pd.DataFrame) -> BuildEvidence:
    """From variants with `chrom`, `start`, the current symbol of their `gene`, and whether they are `coding`.

    A coding variant fits a build if it lies in or beside a coding exon of its gene, and any other if it lies in or
    near the gene.
    """
    sites = sample_of(sites[sites["gene"] != ""])
    layouts = [layout(exome(store, build).dataset) for build in BUILDS]
    for genes in layouts:
        sites = sites[among(sites["gene"], genes.transcripts["symbol"])]
    on_grch37, on_grch38 = (_fits_its_gene(genes, sites) for genes in layouts)
    return BuildEvidence(int((on_grch37 & ~on_grch38).sum()), int((on_grch38 & ~on_grch37).sum()))


def evidence_of_positions(store: Store, sites: pd.DataFrame) -> BuildEvidence:
    """From `chrom` and `start` alone: the genes in which a variant is in or beside a coding exon on one build only.

    There is none unless a good part of the variants are coding on one of the builds, as an exome's are.
    """
    sites = sample_of(sites)
    grch37, grch38 = (_coding_genes(layout(exome(store, build).dataset), sites) for build in BUILDS)
    evidence = BuildEvidence(
        grch37.drop(grch38.index, errors="ignore").nunique(),
        grch38.drop(grch37.index, errors="ignore").nunique(),
    )
    is_exome = max(len(grch37), len(grch38)) >= LEAST_CODING_FRACTION * len(sites)
    return evidence if is_exome and max(evidence) >= LEAST_GENES else BuildEvidence()


def check_build(evidence: BuildEvidence, assembly: str, file: str) -> None:
    """Refuse GRCh37 or GRCh38 for variants that are of the other build, or of both."""
    stated = build_of(assembly)
    if not stated:
        return
    if evidence.is_mixed:
        raise InputError(
            f"has positions of two builds. Of those that were checked against the genes, {evidence}. "
            f"Lift them to one build, or leave the assembly unstated{hint('assembly')}.",
            file,
        )
    if evidence.build not in ("", stated):
        raise InputError(
            f"is of {evidence.build}, not {assembly}. Of the positions that were checked against the genes, "
            f"{evidence}. Correct the assembly{hint('assembly')}.",
            file,
        )


def sample_of(sites: pd.DataFrame) -> pd.DataFrame:
    """At most `MOST_SITES` different positions, taken evenly from all over the table."""
    placed = sites[sites["start"].notna() & (sites["chrom"] != "")]
    spread = placed.iloc[:: len(placed) // MOST_SITES + 1]
    return spread.drop_duplicates(["chrom", "start"]).reset_index(drop=True)


def _fits_its_gene(genes: Layout, sites: pd.DataFrame) -> np.ndarray:
    transcripts = genes.transcripts.set_index("symbol").loc[sites["gene"]]
    start = sites["start"].to_numpy(np.int64)
    in_gene = (start >= transcripts["start"] - GENE_FLANK) & (start < transcripts["end"] + GENE_FLANK)
    near_cds = genes.coding_bases_near(sites["gene"], start, within=FARTHEST_FROM_EXON) > 0
    chrom = per_distinct(sites["chrom"], human_chromosome).to_numpy()
    same_chrom = chrom == per_distinct(transcripts["chrom"], human_chromosome).to_numpy()
    return same_chrom & np.where(sites["coding"], near_cds, in_gene)


def _coding_genes(genes: Layout, sites: pd.DataFrame) -> pd.Series:
    """By row of `sites`, for those in or beside a coding exon: one such gene."""
    start = sites["start"].to_numpy(np.int64)
    chrom = "chr" + per_distinct(sites["chrom"], human_chromosome)
    site_rows, transcript_rows = genes.overlapping(chrom, pd.DataFrame({"start": start, "end": start + 1}))
    symbols = genes.transcripts["symbol"].iloc[transcript_rows].set_axis(site_rows)
    symbols = symbols[genes.coding_bases_near(symbols, start[site_rows], within=FARTHEST_FROM_EXON) > 0]
    return symbols[~symbols.index.duplicated()]
