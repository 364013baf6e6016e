"""From a gene as someone wrote it to its current HGNC symbol."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.store import Store
from conatlas.pipeline.core.cells import among, per_distinct
from conatlas.pipeline.genome.genes.identity import MATCHES, MISLABELLED
from conatlas.pipeline.genome.genes.spelling import clean, undated

TIER = {match: tier for tier, match in enumerate(MATCHES)}
HUMAN_CHROMOSOMES = [*map(str, range(1, 23)), "X", "Y", "MT"]


@dataclass(frozen=True, eq=False)
class GeneIndex:
    genes: pd.DataFrame  # the `genes` table, indexed by gene
    names: pd.DataFrame

    def knows(self, cells: pd.Series) -> pd.Series:
        """Whether each cell names at least one gene."""
        return self.resolve(cells)["match"] != "unknown"

    def resolve(
        self, symbol: pd.Series, gene_id: pd.Series | None = None, chrom: pd.Series | None = None
    ) -> pd.DataFrame:
        """For each row: `gene` ("" if none), how it was found (`match`), and the `candidates` if ambiguous.

        An ID wins, then a current, recent, previous and alias symbol, in that order. A gene on the row's
        chromosome beats any that is not, and a coding gene breaks a tie.
        """
        asked = pd.DataFrame(
            {"symbol": symbol, "id": "" if gene_id is None else gene_id, "at": "" if chrom is None else chrom}
        ).fillna("")
        asked["at"] = asked["at"].where(asked["at"].isin(HUMAN_CHROMOSOMES), "")
        codes = asked.groupby(["symbol", "id", "at"], sort=False).ngroup().to_numpy()
        distinct = asked.iloc[np.unique(codes, return_index=True)[1]].reset_index(drop=True).astype("str")
        return self._resolve_distinct(distinct).iloc[codes].set_axis(symbol.index)

    def _resolve_distinct(self, asked: pd.DataFrame) -> pd.DataFrame:
        found = self._candidates(asked)
        gene = self.genes.loc[found["gene"]]
        at = asked["at"].to_numpy()[found["row"]]
        chrom = gene["chrom"].fillna("").to_numpy()
        both_sexes = gene["pseudoautosomal"].to_numpy() & np.isin(at, ["X", "Y"])
        tier = found["match"].map(TIER).to_numpy(dtype=int)
        elsewhere = (at != "") & (chrom != "") & (at != chrom) & ~both_sexes & (tier != TIER["id"])
        # A date stands for any symbol that was ever approved, so those tiers are equals.
        tier = np.where(found["date"] & (tier == TIER["current"]), TIER["recent"], tier)
        found["cost"] = 100 * elsewhere + 10 * tier + ~gene["coding"].to_numpy()
        found = found[~elsewhere | ((tier <= TIER["recent"]) & ~found["date"])]
        best = found[found["cost"] == found.groupby("row")["cost"].transform("min")]
        best = best.drop_duplicates(["row", "gene"]).set_index("row")
        best["match"] = best["match"].mask(best["date"], "date")
        tied = best.index.duplicated(keep=False)

        result = best.loc[~tied, ["gene", "match"]].reindex(asked.index)
        rivals = best[tied].sort_values("gene").groupby("row")["gene"].agg(" or ".join)
        result["candidates"] = rivals.reindex(asked.index).astype("str")
        result["match"] = result["match"].mask(result["candidates"].notna(), "ambiguous").fillna("unknown")
        return result.fillna("")

    def _candidates(self, asked: pd.DataFrame) -> pd.DataFrame:
        symbols, ids = per_distinct(asked["symbol"], clean), per_distinct(asked["id"], clean)
        maybe_dates = symbols[symbols.str.contains(r"^\d|[-./ ]\d")]
        dates = maybe_dates.astype(object).map(undated).explode().dropna().astype("str")
        keys = pd.concat(
            pd.DataFrame({"row": column.index, "name": column.array, "date": is_date})
            for column, is_date in ((ids[ids != ""], False), (symbols, False), (dates, True))
        )
        return keys.merge(self.names[among(self.names["name"], keys["name"])], on="name")

    def identify(
        self, symbol: pd.Series, transcript: pd.Series, chrom: pd.Series | None = None, *, merge: bool = False
    ) -> pd.Series:
        """The `gene` key of each row of a per-gene table.

        Where two rows resolve to one gene, the better claim takes it, then the earlier row. A row left without
        a gene keeps its own symbol, with its transcript added if that symbol names a gene or another row.

        `merge` is for rate tables, which keep their published labels: both rows take the gene, unless one is
        only an alias, and that one keeps its symbol.
        """
        called = symbol if merge else transcript.map(MISLABELLED).fillna(symbol).astype("str")
        claims = self._claims(called, transcript, chrom)
        claims["relabelled"] = called != symbol
        beaten = claims.sort_values(["rank", "relabelled"], kind="stable")["gene"].duplicated()
        beaten = beaten.reindex(claims.index)
        if merge:
            beaten &= claims["alias"]
        gene = claims["gene"].mask(beaten, "")

        own = symbol[gene == ""]
        taken = own.duplicated() | among(own, self.genes.index)
        if not merge:
            taken |= self.resolve(own)["gene"] != ""
        told_apart = own + " (" + transcript[own.index].replace("", "another row") + ")"
        return gene.mask(gene == "", own.mask(taken, told_apart))

    def _claims(self, symbol: pd.Series, transcript: pd.Series, chrom: pd.Series | None) -> pd.DataFrame:
        """Each row's `gene`, the `rank` of its claim (the lowest is best), and whether its symbol is an `alias`."""
        named = self.resolve(symbol, chrom=chrom)
        by_id = self.resolve(transcript)["gene"]
        # Ensembl has moved transcript IDs to paralogues and to the other strand, so nearby the symbol is safer.
        may_have_moved = transcript.str.startswith("ENST")
        nearby = by_id.map(self.genes["chrom"]) == named["gene"].map(self.genes["chrom"])
        use_id = (by_id != "") & ~(nearby & may_have_moved & (named["match"] != "alias"))
        gene = named["gene"].mask(use_id, by_id)

        symbol_agrees = gene == named["gene"]
        # For that reason too, such an ID alone yields to a row that bears the gene's current or recent symbol.
        rank = named["match"].map(TIER).astype(float).where(symbol_agrees, TIER["recent"] + 0.5)
        confirmed = (gene == by_id) & (symbol_agrees | ~may_have_moved)
        rank = rank.mask(confirmed, rank - len(TIER))
        return pd.DataFrame({"gene": gene, "rank": rank, "alias": symbol_agrees & (named["match"] == "alias")})


def gene_index(store: Store) -> GeneIndex:
    """The store's human genes and their names."""
    return _index(store.get("genes", "genes"))


@lru_cache(maxsize=2)
def _index(dataset: Dataset) -> GeneIndex:
    return GeneIndex(queries.table(dataset, "genes").set_index("gene"), queries.table(dataset, "names"))
