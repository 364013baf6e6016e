"""The bundled table of protein domains, from InterPro's and RefSeq's.

A domain's residues are right on one isoform only, so each row carries the length of its protein. InterPro's names
read best, but its file gives no lengths: it is used only where a RefSeq protein confirms it, and takes that length.
"""

import gzip
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from conatlas.pipeline.genome.genes.identity import unversioned
from conatlas.pipeline.genome.genes.resolve import GeneIndex

# The collections of NCBI's Conserved Domain Database, best first. Its others model whole bacterial or viral proteins.
COLLECTIONS = ("pfam", "smart", "cd", "cl")
LONGEST_NAME = 50  # characters; a longer description is a sentence
# How many residues apart the two sources may put the edge of a domain, and still confirm each other.
SLACK_ON_MANE = 3
SLACK_ELSEWHERE = 1
MOST_SHARED = 1 / 3  # of the shorter of two domains that are both kept


class Domain(NamedTuple):
    """Residues count from 1, and include both ends."""

    first: int
    last: int
    name: str


def domain_table(folder: Path, index: GeneIndex) -> pd.DataFrame:
    """Gene, residues, first, last, name and source: one set of domains for each gene and length of protein."""
    interpro = _read_interpro(folder / "ideogram_proteins.tsv.gz", index)
    refseq = _read_refseq(folder, index)
    rows = []
    for (gene, residues), isoform in refseq.groupby(["gene", "residues"]):
        conserved = [Domain(*row) for row in zip(isoform["first"], isoform["last"], isoform["name"], strict=True)]
        canonical = interpro.get(gene, [])
        if is_confirmed(canonical, conserved, residues=residues, is_mane=isoform["is_mane"].any()):
            source = "InterPro"
            best_first = sorted(canonical, key=_length, reverse=True)
        else:
            source = "CDD"
            best_first = [domain for domain, usable in zip(conserved, isoform["is_usable"], strict=True) if usable]
        rows += [(gene, residues, *domain, source) for domain in unstacked(best_first)]
    return pd.DataFrame(rows, columns=["gene", "residues", *Domain._fields, "source"])


def is_confirmed(canonical: list[Domain], conserved: list[Domain], *, residues: int, is_mane: bool) -> bool:
    """Whether the domains of the canonical protein also hold for a RefSeq protein with the `conserved` ones.

    MANE's protein is the canonical one unless its start has been moved since, which would shift every domain, so one
    shared edge is enough. Another isoform may differ anywhere, so the first and the last domain must both agree.
    """
    if not canonical or max(domain.last for domain in canonical) > residues:
        return False

    def shift(domain: Domain) -> int:
        return min(min(abs(domain.first - other.first), abs(domain.last - other.last)) for other in conserved)

    if is_mane:
        return min(map(shift, canonical)) <= SLACK_ON_MANE
    return max(shift(min(canonical)), shift(max(canonical))) <= SLACK_ELSEWHERE


def unstacked(best_first: Iterable[Domain]) -> list[Domain]:
    """In the protein's order, without those that lie on the stretch of a better one."""
    kept: list[Domain] = []
    for domain in best_first:
        if not any(_are_stacked(domain, other) for other in kept):
            kept.append(domain)
    return sorted(kept)


def _are_stacked(one: Domain, other: Domain) -> bool:
    shared = min(one.last, other.last) - max(one.first, other.first) + 1
    return shared > MOST_SHARED * min(_length(one), _length(other))


def _length(domain: Domain) -> int:
    return domain.last - domain.first + 1


def _read_interpro(path: Path, index: GeneIndex) -> dict[str, list[Domain]]:
    """Each gene's domains on Ensembl's canonical protein, from Ideogram's cache.

    A feature is `key;first;last - first`. Signal peptides and membrane topology are left out: the file repeats
    one isoform's on the others.
    """
    with gzip.open(path, "rt") as file:
        _, key_line, *lines = file.read().splitlines()
    names = dict(entry.split(" = ", 1) for entry in key_line.removeprefix("## domain keys: ").split("; "))
    by_symbol: dict[str, list[Domain]] = {}
    for line in lines:
        transcript, *features = line.split("\t")
        if transcript.isdigit():  # a further isoform of the gene above
            continue
        domains = [
            Domain(int(first), int(first) + int(extent), names[key])
            for key, first, extent in (feature.rsplit(";", 2) for feature in features)
            if key.removeprefix("PF").isdigit()
        ]
        symbol, _ = transcript.rsplit("-", 1)
        by_symbol.setdefault(symbol, domains)
    genes = index.resolve(pd.Series(list(by_symbol), dtype="str"))["gene"]
    return dict(zip(genes, by_symbol.values(), strict=True))


def _read_refseq(folder: Path, index: GeneIndex) -> pd.DataFrame:
    """The domains of one RefSeq protein for each gene and length, MANE's if it is among them. The best come first."""
    columns = {"HGNC": "symbol", "refseq.ID": "transcript", "aa.length": "residues", "Start": "first", "End": "last"}
    path = folder / "protein_domains.csv.gz"
    table = pd.read_csv(path, usecols=[*columns, "Label", "domain.anno", "Description"]).rename(columns=columns)
    table = table.dropna(subset=list(columns.values())).astype({"first": int, "last": int})
    table["gene"] = index.resolve(table["symbol"], table["transcript"])["gene"]
    table = table[(table["gene"] != "") & (table["first"] <= table["last"]) & (table["last"] <= table["residues"])]

    mane = pd.read_csv(folder / "MANE.GRCh38.v1.5.summary.txt.gz", sep="\t").query("MANE_status == 'MANE Select'")
    table["is_mane"] = table["transcript"].isin(unversioned(mane["RefSeq_nuc"]))
    table = table.sort_values(["is_mane", "transcript"], ascending=[False, True], kind="stable")
    table = table[table["transcript"] == table.groupby(["gene", "residues"])["transcript"].transform("first")]

    description = table["Description"].str.split(r"\. ", regex=True).str[0].astype("str").str.rstrip(".")
    is_name = description.str.len() <= LONGEST_NAME
    table["name"] = description.where(is_name, table["Label"].str.replace("_", " "))
    collection = table["domain.anno"].str.extract(r"; ([a-z]+)\d+$", expand=False)
    table["rank"] = collection.map({name: rank for rank, name in enumerate(COLLECTIONS)})
    table["is_usable"] = table["rank"].notna()
    table["length"] = table["last"] - table["first"]
    return table.sort_values(["rank", "length"], ascending=[True, False], kind="stable")
