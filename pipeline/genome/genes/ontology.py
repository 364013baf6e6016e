"""Gene Ontology gene sets, with annotations propagated to every ancestor."""

import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

import pandas as pd

from conatlas.pipeline.genome.genes.resolve import GeneIndex

MIN_GENES = 5


def propagate(direct: pd.DataFrame, parents: dict[str, list[str]]) -> pd.DataFrame:
    """Give each (gene_set, symbol) row to the term's ancestors too."""

    @cache
    def lineage(term: str) -> frozenset[str]:
        return frozenset({term}).union(*map(lineage, parents.get(term, [])))

    lineages = direct["gene_set"].astype(object).map(lambda term: list(lineage(term)))
    return direct.assign(gene_set=lineages).explode("gene_set").drop_duplicates()


def go_tables(annotations: Path, database: Path, index: GeneIndex) -> dict[str, pd.DataFrame]:
    """Sets of coding genes. Only `is a` and `part of` propagate: a regulator is not part of its process."""
    with closing(sqlite3.connect(f"{database.resolve().as_uri()}?mode=ro", uri=True)) as go:
        terms = pd.read_sql("SELECT go_id AS gene_set, term AS title FROM go_term WHERE go_id LIKE 'GO:%'", go)
        edges = pd.concat(
            pd.read_sql(
                f"SELECT c.go_id AS child, p.go_id AS parent FROM go_{branch}_parents e "
                "JOIN go_term c ON c._id = e._id JOIN go_term p ON p._id = e._parent_id "
                "WHERE relationship_type IN ('isa', 'part of')",
                go,
            )
            for branch in ("bp", "mf", "cc")
        )
    direct = pd.read_csv(annotations, sep="\t", keep_default_na=False).rename(columns={"go_id": "gene_set"})
    found = index.resolve(direct["symbol"])
    direct["gene"] = found["gene"]
    approved = found["match"].isin(["current", "recent"])
    direct = direct[approved & direct["gene"].isin(index.genes.index[index.genes["coding"]])]
    members = propagate(direct[["gene_set", "gene", "symbol"]], edges.groupby("child")["parent"].agg(list).to_dict())
    members = members.drop_duplicates(["gene_set", "gene"]).astype("str")
    terms["genes"] = terms["gene_set"].map(members["gene_set"].value_counts())
    sets = terms[terms["genes"] >= MIN_GENES].sort_values("gene_set")
    members = members[members["gene_set"].isin(sets["gene_set"])]
    return {"sets": sets, "members": members.sort_values(["gene_set", "gene"])}
