"""Rows that name several genes or transcripts at once, as ANNOVAR and SnpSift write them."""

import re
from typing import NamedTuple

from conatlas.pipeline.core.cells import MISSING

SEVERAL = r"[;,|(]|\\x3b"  # found in a cell that lists several, or has a remark in brackets


class Annotation(NamedTuple):
    """The cells of a row that describe one gene or transcript, as they are written."""

    symbol: str
    gene_id: str
    transcript: str
    consequence: str
    canonical: str
    mane: str
    biotype: str


def split_lists(row: Annotation) -> list[Annotation]:
    """An annotation for each gene of the row, by pairing up its lists.

    A cell whose list is of another length is left out, but for the consequence, which then applies to every gene.
    """
    genes = _listed(row.symbol or row.gene_id)
    if len(genes) == 1:
        return [row._replace(symbol=genes[0] if row.symbol else "")]

    columns = []
    for name, cell in row._asdict().items():
        values = _list_of_length(cell, len(genes))
        if values is None:
            values = [cell if name == "consequence" else ""] * len(genes)
        columns.append(values)
    return [Annotation(*values) for values in zip(*columns, strict=True)]


def split_annovar(row: Annotation, region: str, aa_change: str) -> list[Annotation]:
    """An annotation for each gene of the row: its exonic effect where the variant is exonic, and else its region."""
    regions_of_gene = _regions_by_gene(row.symbol, region)
    exonic = set() if row.consequence.lower() in MISSING else _exonic_genes(regions_of_gene, aa_change)
    return [
        row._replace(
            symbol=gene,
            gene_id=row.gene_id if len(regions_of_gene) == 1 else "",
            consequence=row.consequence if gene in exonic else ",".join(regions),
        )
        for gene, regions in regions_of_gene.items()
    ]


def _listed(cell: str, separators: str = ";,|") -> list[str]:
    """The values that a cell lists, without remarks such as (dist=100)."""
    bare = re.sub(r"\([^()]*\)", "", cell.replace("\\x3b", ";"))
    return [value.strip() for value in re.split(f"[{separators}]", bare)]


def _list_of_length(cell: str, length: int) -> list[str] | None:
    for separators in (";", "|", ",", ";,|"):
        values = _listed(cell, separators)
        if len(values) == length:
            return values
    return None


def _regions_by_gene(symbols: str, region: str) -> dict[str, list[str]]:
    """`exonic;splicing` pairs up with `A,B;C`. Where they do not pair up, each gene gets every region."""
    regions = _listed(region)
    gene_lists = _listed(symbols, ";")
    if len(gene_lists) == len(regions):
        pairs = list(zip(gene_lists, regions, strict=True))
    else:
        pairs = [(symbols, ",".join(regions))]
    regions_of_gene: dict[str, list[str]] = {}
    for genes, their_regions in pairs:
        for gene in _listed(genes):
            regions_of_gene.setdefault(gene, []).extend(their_regions.lower().split(","))
    return regions_of_gene


def _exonic_genes(regions_of_gene: dict[str, list[str]], aa_change: str) -> set[str]:
    """Those that AAChange names; else those whose region is exonic; else all."""
    with_change = {gene for gene, *_ in (change.split(":") for change in _listed(aa_change))}
    in_exon = {gene for gene, regions in regions_of_gene.items() if "exonic" in regions}
    return (with_change & regions_of_gene.keys()) or in_exon or set(regions_of_gene)
