"""Gene Ontology gene sets, with annotations propagated to every ancestor."""

import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

import pandas as pd

from conatlas.pipeline.genome.genes.resolve import GeneIndex

MIN_GENES = 5
BRANCHES = ("bp", "mf", "cc")  # biological process, molecular function and cellular component


def go_tables(annotations: Path, database: Path, index: GeneIndex) -> dict[str, pd.DataFrame]:
    """The tables `sets` and `members`, of coding genes. `database` is the SQLite file of Bioconductor's GO.db."""
    terms, parents = _read_ontology(database)
    members = _propagate(_read_annotations(annotations, index), parents)
    members = members.drop_duplicates(["gene_set", "gene"]).astype("str")

    terms["genes"] = terms["gene_set"].map(members["gene_set"].value_counts())
    sets = terms[terms["genes"] >= MIN_GENES].sort_values("gene_set")
    members = members[members["gene_set"].isin(sets["gene_set"])]
    return {"sets": sets, "members": members.sort_values(["gene_set", "gene"])}


def _read_ontology(database: Path) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """The terms, and each one's parents. Only `is a` and `part of` count: a regulator is not part of its process."""
    with closing(sqlite3.connect(f"{database.resolve().as_uri()}?mode=ro", uri=True)) as go:
        terms = pd.read_sql("SELECT go_id AS gene_set, term AS title FROM go_term WHERE go_id LIKE 'GO:%'", go)
        edges = pd.concat(
            pd.read_sql(
                f"SELECT c.go_id AS child, p.go_id AS parent FROM go_{branch}_parents e "
                "JOIN go_term c ON c._id = e._id JOIN go_term p ON p._id = e._parent_id "
                "WHERE relationship_type IN ('isa', 'part of')",
                go,
            )
            for branch in BRANCHES
        )
    return terms, edges.groupby("child")["parent"].agg(list).to_dict()


def _read_annotations(path: Path, index: GeneIndex) -> pd.DataFrame:
    """Rows of gene_set, gene and symbol, for coding genes that are named by an approved symbol."""
    annotations = pd.read_csv(path, sep="\t", keep_default_na=False).rename(columns={"go_id": "gene_set"})
    resolved = index.resolve(annotations["symbol"])
    annotations["gene"] = resolved["gene"]
    is_approved = resolved["match"].isin(["current", "recent"])
    is_coding = annotations["gene"].isin(index.genes.index[index.genes["coding"]])
    return annotations.loc[is_approved & is_coding, ["gene_set", "gene", "symbol"]]


def _propagate(annotations: pd.DataFrame, parents: dict[str, list[str]]) -> pd.DataFrame:
    """Give each row to the ancestors of its term too."""

    @cache
    def lineage(term: str) -> frozenset[str]:
        return frozenset({term}).union(*map(lineage, parents.get(term, [])))

    lineages = annotations["gene_set"].astype(object).map(lambda term: list(lineage(term)))
    return annotations.assign(gene_set=lineages).explode("gene_set").drop_duplicates()
