"""Rows that name several genes or transcripts at once, as ANNOVAR and SnpSift write them."""

import re
from typing import NamedTuple

from conatlas.pipeline.core.cells import MISSING

SEVERAL = r"[;,|(]|\\x3b"


class Annotation(NamedTuple):
    symbol: str
    gene_id: str
    transcript: str
    consequence: str
    canonical: str
    mane: str
    biotype: str


def _items(cell: str, separators: str = ";,|") -> list[str]:
    bare = re.sub(r"\([^()]*\)", "", cell.replace("\\x3b", ";"))
    return [item.strip() for item in re.split(f"[{separators}]", bare)]


def split_lists(row: Annotation) -> list[Annotation]:
    """Pair up lists of equal length. A cell that does not pair up applies to every gene, if it is the consequence."""
    genes = _items(row.symbol or row.gene_id)
    if len(genes) == 1:
        return [row._replace(symbol=genes[0] if row.symbol else "")]

    def paired(cell: str, otherwise: str) -> list[str]:
        lists = (_items(cell, separators) for separators in (";", "|", ",", ";,|"))
        return next((items for items in lists if len(items) == len(genes)), [otherwise] * len(genes))

    columns = [paired(cell, cell if name == "consequence" else "") for name, cell in row._asdict().items()]
    return [Annotation(*values) for values in zip(*columns, strict=True)]


def split_annovar(row: Annotation, region: str, aa_change: str) -> list[Annotation]:
    """Read region and exonic effect together. In a gene where the variant is exonic, that effect decides."""
    regions = _items(region)
    groups = _items(row.symbol, ";")
    if len(groups) != len(regions):
        groups, regions = [row.symbol], [",".join(regions)]
    places: dict[str, list[str]] = {}
    for group, place in zip(groups, regions, strict=True):
        for gene in _items(group):
            places.setdefault(gene, []).extend(place.lower().split(","))
    changed = {entry.split(":")[0] for entry in _items(aa_change)} & places.keys()
    exonic = changed or {gene for gene in places if "exonic" in places[gene]} or places.keys()
    if row.consequence.lower() in MISSING:
        exonic = set()
    return [
        row._replace(
            symbol=gene,
            gene_id=row.gene_id if len(places) == 1 else "",
            consequence=row.consequence if gene in exonic else ",".join(place),
        )
        for gene, place in places.items()
    ]
