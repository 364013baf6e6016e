"""The headings under which labs' tables give variants and their annotations."""

from collections.abc import Iterable

import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.pipeline.core.cells import blank_missing
from conatlas.pipeline.genome.variants.sites import LOCUS
from conatlas.pipeline.io.table import Table, heading_key

Columns = dict[str, int]  # by role, the column that plays it, from 0

ROWS_JUDGED = 1000  # by whose contents a column is recognised
COLUMNS_SEARCHED = 200  # where no heading names the one that is wanted
# ANNOVAR ends its headings with the name of a database, and some labs theirs with an assembly's.
DATABASES = "refgene refgenewithver ensgene knowngene ccdsgene wgencodegencodebasicv19"
BUILDS = "hg19 hg38 grch37 grch38 b37 b38"


def _joined(stems: str, endings: str) -> str:
    """Every stem with every ending. All three are lists of words with spaces between."""
    return " ".join(stem + ending for stem in stems.split() for ending in endings.split())


# Headings as `heading_key` gives them, best first. A family ID is no person: it can cover two children.
HEADINGS = {
    role: words.split()
    for role, words in {
        "gene": "symbol extrasymbol genesymbol hgncsymbol hugosymbol genename anngene ann0gene effgene eff0gene "
        f"{_joined('gene', DATABASES)} hgnc gene genes effectgene",
        "consequence": "consequence anneffect ann0effect effeffect eff0effect annotation functionclass "
        f"{_joined('exonicfunc', DATABASES)} exonicfunc variantclassification effect geneeff effecttype cq csq "
        "class variantclass mutationclass mutationtype varianttype function type",
        "person": "personid person childid child probandid proband sampleid sample samplename individualid "
        "individual ind extraind iid blindedid patientid patientkey patient subjectid subject tumorsamplebarcode id",
        "chrom": "chrom chr chromosome contig seqnames",
        "pos": f"pos position start startpos startposition {_joined('pos position start', BUILDS)} location locus",
        "ref": "ref reference refallele referenceallele",
        "alt": "alt alternate alternative altallele alternateallele mutantallele tumorseqallele2 allele",
        "variant": "uploadedvariation variant variantid vcfvariant chrpos chromposrefalt alleles",
        "gene_id": "hgncid extrahgncid geneid anngeneid ann0geneid ensemblgeneid ensemblgene ensemblid ensgid ensg "
        "entrezgeneid entrezid entrez gene hgnc",
        "transcript": "feature transcript transcriptid featureid annfeatureid ann0featureid efftrid",
        "canonical": "canonical extracanonical iscanonical",
        "mane": "maneselect extramaneselect mane extramane",
        "biotype": "biotype extrabiotype transcriptbiotype annbiotype ann0biotype effbiotype transcripttype",
        "region": f"{_joined('func', DATABASES)} func",
        "aa_change": _joined("aachange", DATABASES),
    }.items()
}
ALL_HEADINGS = frozenset(heading for headings in HEADINGS.values() for heading in headings)
SITE_ROLES = ("chrom", "pos", "ref", "alt", "variant")
ALLELE = r"(?i)[ACGTN,-]+"


def locate(table: Table, name: str) -> int:
    """The column that the user names by its heading, or by its number from 1."""
    if name in table.header:
        return table.header.index(name)
    key = heading_key(name)
    column = table.find([key]) if key else None
    if column is not None:
        return column
    if name.isdecimal() and 1 <= int(name) <= len(table.cells.columns):
        return int(name) - 1
    raise InputError(f"has no column “{name}”. Use a number or one of: {some(table.header, 30)}.", table.file)


def columns_by_heading(table: Table, roles: Iterable[str]) -> Columns:
    """The column of each of these roles that has one of the role's `HEADINGS`."""
    found = {role: table.find(HEADINGS[role]) for role in roles}
    return {role: column for role, column in found.items() if column is not None}


def columns_headed(table: Table, headings: Iterable[str]) -> list[int]:
    """The column under each of these headings that the table has, in their order."""
    found = [table.find([heading]) for heading in headings]
    return [column for column in found if column is not None]


def mostly(cells: pd.Series, pattern: str) -> bool:
    """Whether over half of the filled cells match the pattern whole."""
    filled = cells[blank_missing(cells) != ""]
    return len(filled) > 0 and bool(filled.str.fullmatch(pattern).mean() > 0.5)


def site_columns(table: Table) -> Columns:
    """The columns that give the variants.

    They are found by heading; else as a column of cells such as 1:1000:A:G; else, with no header, as the first few
    columns if those look like chrom, pos, ref and alt.
    """
    columns = columns_by_heading(table, SITE_ROLES)
    if "pos" in columns:
        return columns
    cells = table.cells.iloc[:ROWS_JUDGED]
    for column in cells.columns[:COLUMNS_SEARCHED]:
        if mostly(cells[column], LOCUS):
            return columns | {"pos": column}
    if not table.header and len(cells.columns) >= 4 and mostly(cells[1], r"[0-9,]+"):
        alleles = [column for column in cells.columns[2:5] if cells[column].str.fullmatch(ALLELE).mean() > 0.5]
        return dict(zip(("chrom", "pos", "ref", "alt"), [0, 1, *alleles], strict=False))
    return columns
