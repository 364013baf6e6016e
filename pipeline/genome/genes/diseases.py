"""Genes' diseases, from DDG2P and ClinGen's dosage curation, in plain words."""

import io

import pandas as pd

from conatlas.data import queries
from conatlas.data.store import Store
from conatlas.pipeline.genome.genes.resolve import GeneIndex
from conatlas.pipeline.io.source import Source

DOMINANT = "Autosomal dominant"
RECESSIVE = "Autosomal recessive"
X_LINKED = "X-linked"
LOSS_OF_FUNCTION = "loss of function"
ALTERED_PROTEIN = "altered protein"
HAPLOINSUFFICIENCY = "Haploinsufficiency"

DDG2P_INHERITANCE = {
    "monoallelic_autosomal": DOMINANT,
    "biallelic_autosomal": RECESSIVE,
    "monoallelic_X_hem": f"{X_LINKED}, in hemizygous males",
    "monoallelic_X_het": f"{X_LINKED}, in heterozygous females",
    "monoallelic_Y_hem": "Y-linked",
    "mitochondrial": "Mitochondrial",
}
DDG2P_MECHANISMS = {
    "absent gene product": LOSS_OF_FUNCTION,
    "decreased gene product level": "less gene product",
    "increased gene product level": "more gene product",
    "altered gene product structure": ALTERED_PROTEIN,
    "cis-regulatory or promotor mutation": "regulatory change",
    "5_prime or 3_prime UTR mutation": "UTR change",
    "uncertain": "uncertain",
}
# Of DDG2P's flags and modifiers, those that say how a variant acts or is inherited.
MECHANISM_FLAGS = r"(activating|dominant negative)"
INHERITANCE_MODIFIERS = r"(typically de novo|typically mosaic|imprinted)"

# ClinGen's other scores name no disease: 0 is no evidence, and 40 is evidence against.
RECESSIVE_SCORE = "30"
CLINGEN_CONFIDENCE = {
    "3": "sufficient evidence",
    RECESSIVE_SCORE: "reported",
    "2": "some evidence",
    "1": "little evidence",
}
CLINGEN_MECHANISMS = {HAPLOINSUFFICIENCY: LOSS_OF_FUNCTION, "Triplosensitivity": "extra copy"}
CLINGEN_COMMENT_LINES = 5

ESTABLISHED = ("definitive", "strong", "moderate", "sufficient evidence", "reported")
SUREST_FIRST = (*ESTABLISHED, "some evidence", "limited", "little evidence", "disputed", "refuted")
COLUMNS = ["gene", "symbol", "disease", "confidence", "inheritance", "mechanism", "is_dominant"]


def read_ddg2p(source: Source, index: GeneIndex) -> pd.DataFrame:
    """The `diseases` table, with a row for each of Gene2Phenotype's pairs of a gene and a disease."""
    rows = pd.read_csv(io.BytesIO(source.unpacked()), dtype=str, keep_default_na=False)
    symbol = rows["gene symbol"]
    gene = index.resolve(symbol, "HGNC:" + rows["hgnc id"])["gene"]
    requirement = rows["allelic requirement"]
    inheritance = requirement.map(lambda term: DDG2P_INHERITANCE[term])
    mechanism = rows["mutation consequence"].map(_mechanism_in_words)
    return pd.DataFrame(
        {
            "gene": gene.mask(gene == "", symbol),
            "symbol": symbol,
            "disease": rows["disease name"].str.strip(),
            "confidence": rows["confidence category"],
            "inheritance": inheritance + _in_brackets(rows["cross cutting modifier"], INHERITANCE_MODIFIERS),
            "mechanism": mechanism + _in_brackets(rows["mutation consequence flag"], MECHANISM_FLAGS),
            "is_dominant": requirement.str.startswith("monoallelic"),
        }
    )


def _mechanism_in_words(terms: str) -> str:
    return " or ".join(DDG2P_MECHANISMS[term] for term in terms.split(";"))


def _in_brackets(cells: pd.Series, pattern: str) -> pd.Series:
    """What each cell has of the pattern, as " (activating)"; else ""."""
    return (" (" + cells.str.extract(pattern, expand=False) + ")").fillna("")


def read_clingen(source: Source, index: GeneIndex) -> pd.DataFrame:
    """The `diseases` table, with a row for each score of a gene that speaks for a disease."""
    text = io.BytesIO(source.unpacked())
    rows = pd.read_csv(text, sep="\t", skiprows=CLINGEN_COMMENT_LINES, dtype=str, keep_default_na=False)
    symbol = rows["#Gene Symbol"]
    chrom = rows["cytoBand"].str.extract(r"^(\d+|X|Y)", expand=False)
    gene = index.resolve(symbol, chrom=chrom)["gene"]
    inheritance = chrom.map({"X": X_LINKED, "Y": "Y-linked"}).fillna(DOMINANT)
    is_pseudoautosomal = gene.isin(index.genes.index[index.genes["pseudoautosomal"]])
    inheritance = inheritance.mask(is_pseudoautosomal, "Pseudoautosomal dominant")

    tables = []
    for dosage, mechanism in CLINGEN_MECHANISMS.items():
        score = rows[f"{dosage} Score"]
        is_recessive = score == RECESSIVE_SCORE
        # The file gives a disease's MONDO ID, but not its name.
        disease = pd.Series(dosage, rows.index).mask(is_recessive, "Recessive disorder")
        table = {
            "gene": gene.mask(gene == "", symbol),
            "symbol": symbol,
            "disease": disease + _in_brackets(rows[f"{dosage} Disease ID"], r"(MONDO:\d+)"),
            "confidence": score.map(CLINGEN_CONFIDENCE),
            "inheritance": inheritance.mask(is_recessive, RECESSIVE),
            "mechanism": pd.Series(mechanism, rows.index).mask(is_recessive, "not stated"),
            "is_dominant": ~is_recessive,
        }
        tables.append(pd.DataFrame(table).dropna(subset="confidence"))
    return pd.concat(tables, ignore_index=True)


def gene_diseases(store: Store, gene: str) -> pd.DataFrame:
    """Source, disease, confidence, inheritance and mechanism, the surest first. It is empty until they are fetched."""
    diseases = _all_diseases(store)
    columns = ["source", "disease", "confidence", "inheritance", "mechanism"]
    return diseases.loc[diseases["gene"] == gene, columns].reset_index(drop=True)


def known_disease_genes(store: Store) -> pd.DataFrame:
    """Gene, is_dominant, confidence, is_established and source. It is empty until the diseases are fetched.

    `is_dominant` means monoallelic or X-linked. A gene has a row for each source and value of it, with its surest
    disease's confidence. DDG2P's limited or disputed entries and ClinGen's scores under 3 are not established.
    """
    genes = _all_diseases(store).drop_duplicates(["gene", "source", "is_dominant"])
    genes = genes.assign(is_established=genes["confidence"].isin(ESTABLISHED)).astype({"is_dominant": bool})
    columns = ["gene", "is_dominant", "confidence", "is_established", "source"]
    return genes[columns].sort_values("gene", kind="stable", ignore_index=True)


def _all_diseases(store: Store) -> pd.DataFrame:
    tables = [queries.table(dataset, "diseases").assign(source=dataset.title) for dataset in store.datasets("diseases")]
    if not tables:
        return pd.DataFrame(columns=[*COLUMNS, "source"], dtype="str")
    rank = {confidence: rank for rank, confidence in enumerate(SUREST_FIRST)}
    diseases = pd.concat(tables, ignore_index=True)
    return diseases.sort_values("confidence", key=lambda confidence: confidence.map(rank), kind="stable")
