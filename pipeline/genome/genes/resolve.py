"""From a gene as someone wrote it to its current HGNC symbol."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.store import Store
from conatlas.pipeline.core.cells import among, per_distinct
from conatlas.pipeline.genome.genes.identity import MATCHES, MISLABELLED
from conatlas.pipeline.genome.genes.spelling import clean, undated

HUMAN_CHROMOSOMES = [*map(str, range(1, 23)), "X", "Y", "MT"]
TIER = {match: tier for tier, match in enumerate(MATCHES)}
# The candidate of least cost wins. The chromosome outweighs any tier, and a tier outweighs being coding.
OTHER_CHROMOSOME_COST = 100
TIER_COST = 10
NON_CODING_COST = 1
# An Ensembl transcript ID alone yields to a row that bears the gene's current or recent symbol.
ID_ALONE_RANK = TIER["recent"] + 0.5


class Identity(NamedTuple):
    """What one name stands for: a row of `GeneIndex.resolve`."""

    gene: str
    match: str
    candidates: str


@dataclass(frozen=True, eq=False)
class GeneIndex:
    """The human genes, and every name that each of them has had."""

    genes: pd.DataFrame  # the `genes` table, indexed by gene
    names: pd.DataFrame  # name (in upper case), gene and match

    def knows(self, cells: pd.Series) -> pd.Series:
        """Whether each cell names at least one gene."""
        return self.resolve(cells)["match"] != "unknown"

    def resolve_one(self, name: str) -> Identity:
        """`resolve`, for a single symbol or ID."""
        row = self.resolve(pd.Series([name], dtype="str")).iloc[0]
        return Identity(row["gene"], row["match"], row["candidates"])

    def resolve(
        self, symbol: pd.Series, gene_id: pd.Series | None = None, chrom: pd.Series | None = None
    ) -> pd.DataFrame:
        """For each row: `gene` ("" if none), how it was found (`match`), and the `candidates` if ambiguous.

        An ID wins, then a current, recent, previous and alias symbol, in that order. A gene on the row's
        chromosome beats any that is not, and a coding gene breaks a tie. `match` is one of MATCHES, "date" for a
        symbol that a spreadsheet turned into one, "ambiguous" or "unknown".
        """
        columns = {"symbol": symbol, "id": "" if gene_id is None else gene_id, "chrom": "" if chrom is None else chrom}
        asked = pd.DataFrame(columns).fillna("")
        asked["chrom"] = asked["chrom"].where(asked["chrom"].isin(HUMAN_CHROMOSOMES), "")

        # A cohort names the same genes again and again, so each distinct row is looked up once.
        distinct_number = asked.groupby(["symbol", "id", "chrom"], sort=False).ngroup().to_numpy()
        _, first_rows = np.unique(distinct_number, return_index=True)
        distinct = asked.iloc[first_rows].reset_index(drop=True).astype("str")
        return self._resolve_distinct(distinct).iloc[distinct_number].set_axis(symbol.index)

    def _resolve_distinct(self, asked: pd.DataFrame) -> pd.DataFrame:
        candidates = self._with_costs(self._candidates(asked), asked["chrom"])
        best = candidates[candidates["cost"] == candidates.groupby("row")["cost"].transform("min")]
        best = best.drop_duplicates(["row", "gene"]).set_index("row")
        best["match"] = best["match"].mask(best["date"], "date")
        is_tied = best.index.duplicated(keep=False)

        resolved = best.loc[~is_tied, ["gene", "match"]].reindex(asked.index)
        rivals = best[is_tied].sort_values("gene").groupby("row")["gene"].agg(" or ".join)
        resolved["candidates"] = rivals.reindex(asked.index).astype("str")
        resolved["match"] = resolved["match"].mask(resolved["candidates"].notna(), "ambiguous").fillna("unknown")
        return resolved.fillna("")

    def _candidates(self, asked: pd.DataFrame) -> pd.DataFrame:
        """Every gene that a `row` could mean, with its `match` and whether the name was read from a `date`."""
        symbols = per_distinct(asked["symbol"], clean)
        ids = per_distinct(asked["id"], clean)
        maybe_dates = symbols[symbols.str.contains(r"^\d|[-./ ]\d")]
        from_dates = maybe_dates.astype(object).map(undated).explode().dropna().astype("str")

        def readings(names: pd.Series, *, date: bool) -> pd.DataFrame:
            return pd.DataFrame({"row": names.index, "name": names.array, "date": date})

        wanted = pd.concat(
            [readings(ids[ids != ""], date=False), readings(symbols, date=False), readings(from_dates, date=True)]
        )
        return wanted.merge(self.names[among(self.names["name"], wanted["name"])], on="name")

    def _with_costs(self, candidates: pd.DataFrame, chrom: pd.Series) -> pd.DataFrame:
        """Add each candidate's `cost`. On another chromosome, a previous symbol, an alias or a date is dropped."""
        genes = self.genes.loc[candidates["gene"]]
        row_chrom = chrom.to_numpy()[candidates["row"]]
        gene_chrom = genes["chrom"].fillna("").to_numpy()
        tier = candidates["match"].map(TIER).to_numpy(dtype=int)

        chromosomes_differ = (row_chrom != "") & (gene_chrom != "") & (row_chrom != gene_chrom)
        is_on_both = genes["pseudoautosomal"].to_numpy() & np.isin(row_chrom, ["X", "Y"])
        is_elsewhere = chromosomes_differ & ~is_on_both & (tier != TIER["id"])
        # A date stands for any symbol that was ever approved, so those tiers are equals.
        tier = np.where(candidates["date"] & (tier == TIER["current"]), TIER["recent"], tier)
        is_non_coding = ~genes["coding"].to_numpy()

        cost = OTHER_CHROMOSOME_COST * is_elsewhere + TIER_COST * tier + NON_CODING_COST * is_non_coding
        is_approved_symbol = (tier <= TIER["recent"]) & ~candidates["date"]
        return candidates.assign(cost=cost)[~is_elsewhere | is_approved_symbol]

    def identify(
        self, symbol: pd.Series, transcript: pd.Series, chrom: pd.Series | None = None, *, merge: bool = False
    ) -> pd.Series:
        """The `gene` key of each row of a per-gene table.

        Where two rows resolve to one gene, the better claim takes it, then the earlier row. A row left without
        a gene keeps its own symbol, with its transcript added if that symbol names a gene or another row.

        `merge` is for rate tables, which keep their published labels: both rows take the gene, unless one is
        only an alias, and that one keeps its symbol.
        """
        label = symbol if merge else transcript.map(MISLABELLED).fillna(symbol).astype("str")
        claims = self._claims(label, transcript, chrom)
        claims["relabelled"] = label != symbol
        best_first = claims.sort_values(["rank", "relabelled"], kind="stable")
        is_beaten = best_first["gene"].duplicated().reindex(claims.index)
        if merge:
            is_beaten &= claims["alias"]
        gene = claims["gene"].mask(is_beaten, "")

        leftover = symbol[gene == ""]
        is_taken = leftover.duplicated() | among(leftover, self.genes.index)
        if not merge:
            is_taken |= self.resolve(leftover)["gene"] != ""
        told_apart = leftover + " (" + transcript[leftover.index].replace("", "another row") + ")"
        return gene.mask(gene == "", leftover.mask(is_taken, told_apart))

    def _claims(self, symbol: pd.Series, transcript: pd.Series, chrom: pd.Series | None) -> pd.DataFrame:
        """Each row's `gene`, the `rank` of its claim (the lowest is best), and whether its symbol is an `alias`."""
        by_symbol = self.resolve(symbol, chrom=chrom)
        by_id = self.resolve(transcript)["gene"]
        is_alias = by_symbol["match"] == "alias"
        # Ensembl has moved transcript IDs to paralogues and to the other strand, so nearby the symbol is safer.
        may_have_moved = transcript.str.startswith("ENST")
        is_nearby = by_id.map(self.genes["chrom"]) == by_symbol["gene"].map(self.genes["chrom"])
        symbol_is_safer = is_nearby & may_have_moved & ~is_alias
        gene = by_symbol["gene"].mask((by_id != "") & ~symbol_is_safer, by_id)

        symbol_agrees = gene == by_symbol["gene"]
        rank = by_symbol["match"].map(TIER).astype(float).where(symbol_agrees, ID_ALONE_RANK)
        # A claim that its transcript confirms beats every claim that is not confirmed.
        is_confirmed = (gene == by_id) & (symbol_agrees | ~may_have_moved)
        rank = rank.mask(is_confirmed, rank - len(TIER))
        return pd.DataFrame({"gene": gene, "rank": rank, "alias": symbol_agrees & is_alias})


def gene_index(store: Store) -> GeneIndex:
    """The store's human genes and their names."""
    return _index(store.get("genes", "genes"))


@lru_cache(maxsize=2)
def _index(dataset: Dataset) -> GeneIndex:
    return GeneIndex(queries.table(dataset, "genes").set_index("gene"), queries.table(dataset, "names"))
