"""The headings under which labs' tables give variants and their annotations."""

import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.pipeline.core.cells import blank_missing
from conatlas.pipeline.genome.variants.sites import LOCUS
from conatlas.pipeline.io.table import Table, heading_key

Columns = dict[str, int]
ANNOVAR = "refgene refgenewithver ensgene knowngene ccdsgene wgencodegencodebasicv19"
BUILDS = "hg19 hg38 grch37 grch38 b37 b38"


def _each(stems: str, endings: str) -> str:
    return " ".join(stem + ending for stem in stems.split() for ending in endings.split())


# Headings as `heading_key` gives them, best first. A family ID is no person: it can cover two children.
HEADINGS = {
    role: words.split()
    for role, words in {
        "gene": "symbol extrasymbol genesymbol hgncsymbol hugosymbol genename anngene ann0gene effgene eff0gene "
        f"{_each('gene', ANNOVAR)} hgnc gene genes effectgene",
        "consequence": "consequence anneffect ann0effect effeffect eff0effect annotation functionclass "
        f"{_each('exonicfunc', ANNOVAR)} exonicfunc variantclassification effect geneeff effecttype cq csq class "
        "variantclass mutationclass mutationtype varianttype function type",
        "person": "personid person childid child probandid proband sampleid sample samplename individualid "
        "individual ind extraind iid blindedid patientid patientkey patient subjectid subject tumorsamplebarcode id",
        "chrom": "chrom chr chromosome contig seqnames",
        "pos": f"pos position start startpos startposition {_each('pos position start', BUILDS)} location locus",
        "ref": "ref reference refallele referenceallele",
        "alt": "alt alternate alternative altallele alternateallele mutantallele tumorseqallele2 allele",
        "variant": "uploadedvariation variant variantid vcfvariant chrpos chromposrefalt alleles",
        "gene_id": "hgncid extrahgncid geneid anngeneid ann0geneid ensemblgeneid ensemblgene ensemblid ensgid ensg "
        "entrezgeneid entrezid entrez gene hgnc",
        "transcript": "feature transcript transcriptid featureid annfeatureid ann0featureid efftrid",
        "canonical": "canonical extracanonical iscanonical",
        "mane": "maneselect extramaneselect mane extramane",
        "biotype": "biotype extrabiotype transcriptbiotype annbiotype ann0biotype effbiotype transcripttype",
        "region": f"{_each('func', ANNOVAR)} func",
        "aa_change": _each("aachange", ANNOVAR),
    }.items()
}
ALL_HEADINGS = frozenset(heading for headings in HEADINGS.values() for heading in headings)
SITE_ROLES = ("chrom", "pos", "ref", "alt", "variant")
ALLELE = r"(?i)[ACGTN,-]+"


def locate(table: Table, name: str) -> int:
    """A column by its heading, or by its number from 1."""
    if name in table.header:
        return table.header.index(name)
    if heading_key(name) and (found := table.find([heading_key(name)])) is not None:
        return found
    if name.isdecimal() and 1 <= int(name) <= table.cells.shape[1]:
        return int(name) - 1
    raise InputError(f"has no column “{name}”. Use a number or one of: {some(table.header, 30)}.", table.file)


def mostly(cells: pd.Series, pattern: str) -> bool:
    filled = cells[blank_missing(cells) != ""]
    return len(filled) > 0 and bool(filled.str.fullmatch(pattern).mean() > 0.5)


def site_columns(table: Table) -> Columns:
    """By heading; else a column such as 1:1000:A:G; else, with no header, the first four of that look."""
    cells = table.cells.iloc[:1000]
    columns = {role: found for role in SITE_ROLES if (found := table.find(HEADINGS[role])) is not None}
    if "pos" not in columns and (loci := [column for column in cells.columns[:200] if mostly(cells[column], LOCUS)]):
        columns["pos"] = loci[0]
    if not table.header and "pos" not in columns and cells.shape[1] >= 4 and mostly(cells[1], r"[0-9,]+"):
        alleles = [column for column in cells.columns[2:5] if cells[column].str.fullmatch(ALLELE).mean() > 0.5]
        columns = dict(zip(SITE_ROLES, [0, 1, *alleles[:2]], strict=False))
    return columns
