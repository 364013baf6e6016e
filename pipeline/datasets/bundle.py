"""Rebuild data/bundled from the package data: `python -m conatlas.pipeline.datasets.bundle PACKAGES GO.sqlite`."""

import argparse
from pathlib import Path

import pandas as pd

from conatlas.data.sources import BUNDLED
from conatlas.pipeline.genome.genes.choice import chosen_transcripts
from conatlas.pipeline.genome.genes.clinvar import clinvar_table
from conatlas.pipeline.genome.genes.domains import domain_table
from conatlas.pipeline.genome.genes.identity import identity_tables
from conatlas.pipeline.genome.genes.lengths import coding_lengths
from conatlas.pipeline.genome.genes.ontology import go_tables
from conatlas.pipeline.genome.genes.resolve import GeneIndex


def bundle_tables(packages: Path, go_database: Path) -> dict[str, pd.DataFrame]:
    """Each bundled table, by the name of its file."""
    identity = identity_tables(packages / "genes")
    index = GeneIndex(identity["genes"].set_index("gene"), identity["names"])
    go = go_tables(packages / "genesets/orgHs_go_direct.tsv.gz", go_database, index)
    exac = pd.read_csv(packages / "constraint/exac_r03_z_pli.tsv.gz", sep="\t", dtype={"chr": str})
    gnomad = pd.read_csv(packages / "constraint/gnomad_2.1_constraint.tsv.gz", sep="\t")
    transcripts = chosen_transcripts(packages / "genes", index)
    return {
        **identity,
        **{f"transcripts_{build}": table for build, table in transcripts.items()},
        "domains": domain_table(packages / "genes", index),
        "clinvar": clinvar_table(packages / "genes"),
        "go_sets": go["sets"],
        "go_members": go["members"].drop(columns="symbol"),
        "coding_lengths": coding_lengths(
            sorted(packages.glob("genes/ensembl_transcripts.*.bed.gz")),
            packages / "genes/protein_domains.csv.gz",
            index,
        ),
        "exac": exac.drop(columns=["n_exons", "cds_start", "cds_end", "pRec", "pNull"]),
        "gnomad": gnomad[gnomad["canonical"]].drop(columns=["canonical", "pRec", "pNull"]),
    }


def write_small(table: pd.DataFrame, path: Path) -> None:
    """As plain text in one page, a GO term's genes are found again under its parents."""
    whole = {"data_page_size": 2**26, "max_rows_per_page": 10**7, "row_group_size": 10**7}
    table.to_parquet(path, index=False, compression="zstd", compression_level=19, use_dictionary=False, **whole)


def main() -> None:
    """Write them all into data/bundled."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", type=Path, help="folder laid out as data/bundled/README.md describes")
    parser.add_argument("go_database", type=Path, help="GO.sqlite from Debian's r-bioc-go.db")
    arguments = parser.parse_args()
    for name, table in bundle_tables(arguments.packages, arguments.go_database).items():
        write_small(table, BUNDLED / f"{name}.parquet")


if __name__ == "__main__":
    main()
