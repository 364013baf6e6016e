"""Build the gene identity tables from HGNC, MANE and NCBI Gene."""

from functools import cache
from pathlib import Path

import pandas as pd

from conatlas.data.sources import BUNDLED

# The ways in which a name can match a gene, the most trusted first.
MATCHES = ["id", "current", "recent", "previous", "alias"]
GENE_COLUMNS = ["gene", "hgnc_id", "ensembl_id", "name", "chrom", "start_grch38", "coding", "pseudoautosomal"]
MANE_IDS = {
    "Ensembl_nuc": "transcript",
    "Ensembl_prot": "protein",
    "RefSeq_nuc": "refseq",
    "RefSeq_prot": "refseq_protein",
}
# ExAC or gnomAD 2.1 lists these transcripts under the name in the comment. On GRCh37, their coding bases are
# those of the MANE Select transcript of the gene given here.
MISLABELLED = {
    "ENST00000237642": "STBD1",  # FAM47E-STBD1
    "ENST00000305208": "UGT1A1",  # UGT1A8
    "ENST00000354926": "LUC7L2",  # C7orf55-LUC7L2
    "ENST00000369716": "TMIGD3",  # ADORA3
    "ENST00000510829": "RABGEF1",  # KCTD7
    "ENST00000512183": "MRPL30",  # C2orf15
    "ENST00000609767": "UGT1A3",  # UGT1A1 or UGT1A8
}


def identity_tables(folder: Path) -> dict[str, pd.DataFrame]:
    """The tables `genes`, `names` and `mane_select`, from the three sources' files in the folder.

    Each gene takes the newest symbol on offer: MANE's, else NCBI's of 2022, else HGNC's of 2016.
    """
    hgnc = _read_hgnc(folder / "hgnc_complete_set.txt.gz")
    mane_transcripts = _read_mane(folder / "MANE.GRCh38.v1.5.summary.txt.gz")
    ncbi = pd.read_csv(folder / "orgHs_aliases.tsv.gz", sep="\t", dtype=str, keep_default_na=False)

    genes = _genes(hgnc, mane_transcripts[~mane_transcripts.index.duplicated()], ncbi)
    names = _names(genes, hgnc, mane_transcripts, ncbi)
    selected = mane_transcripts[mane_transcripts["MANE_status"] == "MANE Select"]
    ids = selected[list(MANE_IDS)].rename(columns=MANE_IDS).apply(unversioned).fillna("").sort_values("transcript")
    return {"genes": genes[GENE_COLUMNS].sort_values("gene"), "names": names, "mane_select": ids}


@cache
def mane_select() -> pd.DataFrame:
    """The IDs of each MANE Select transcript, without versions: transcript, protein, refseq and refseq_protein."""
    return pd.read_parquet(BUNDLED / "mane_select.parquet")


def unversioned(ids: pd.Series) -> pd.Series:
    """ENST00000375437.7 as ENST00000375437."""
    return ids.str.replace(r"\.\d+$", "", regex=True)


def _read_hgnc(path: Path) -> pd.DataFrame:
    """The approved genes, indexed by HGNC ID."""
    hgnc = pd.read_csv(path, sep="\t", dtype=str)
    is_gene = (hgnc["status"] == "Approved") & (hgnc["locus_group"] != "phenotype")
    return hgnc[is_gene].set_index("hgnc_id")


def _read_mane(path: Path) -> pd.DataFrame:
    """The transcripts, indexed by their gene's HGNC ID, or by its NCBI ID if it has none."""
    mane = pd.read_csv(path, sep="\t", dtype=str)
    mane["key"] = mane["HGNC_ID"].fillna(mane["#NCBI_GeneID"])
    return mane.set_index("key")


def _genes(hgnc: pd.DataFrame, mane: pd.DataFrame, ncbi: pd.DataFrame) -> pd.DataFrame:
    """One row for each symbol. Where MANE and HGNC both give a value, MANE's is the newer."""
    genes = pd.DataFrame(index=hgnc.index.union(mane.index))
    genes["in_mane"] = genes.index.isin(mane.index)
    genes["hgnc_id"] = genes.index.str.extract(r"^HGNC:(\d+)", expand=False).astype("Int64")
    genes["entrez"] = mane["#NCBI_GeneID"].str.removeprefix("GeneID:").combine_first(hgnc["entrez_id"])
    genes["ensembl_id"] = unversioned(mane["Ensembl_Gene"]).combine_first(hgnc["ensembl_gene_id"])
    genes["name"] = mane["name"].combine_first(hgnc["name"])

    ncbi_symbols = ncbi.drop_duplicates("gene_id").set_index("gene_id")["symbol"]
    genes["symbol_2022"] = genes["entrez"].map(ncbi_symbols)
    is_placeholder = genes["symbol_2022"].str.startswith("LOC")
    named_2022 = genes["symbol_2022"].mask(is_placeholder)
    genes["gene"] = mane["symbol"].combine_first(named_2022).combine_first(hgnc["symbol"])

    # MANE gives an accession such as NC_000023.11, and HGNC a band such as Xq28.
    mane_chrom = mane["GRCh38_chr"].str.extract(r"^NC_0+(\d+)\.", expand=False).replace({"23": "X", "24": "Y"})
    hgnc_chrom = hgnc["location"].str.extract(r"^(\d+|X|Y|mitochondria)", expand=False).replace("mitochondria", "MT")
    genes["chrom"] = mane_chrom.combine_first(hgnc_chrom)
    genes["start_grch38"] = (mane["chr_start"].astype("Int64") - 1).where(mane_chrom.notna())
    genes["pseudoautosomal"] = genes.index.isin(hgnc.index[hgnc["location"].str.contains(r"^X.* and Y")])

    coding_in_mane = mane.index[mane["RefSeq_prot"].notna()]
    coding_in_hgnc = hgnc.index[hgnc["locus_group"] == "protein-coding gene"]
    genes["coding"] = genes.index.isin(coding_in_mane) | genes.index.isin(coding_in_hgnc)

    # An entry whose symbol has since passed to another gene was merged into it or withdrawn.
    genes = genes.sort_values("in_mane", ascending=False, kind="stable")
    return genes[~genes["gene"].str.upper().duplicated()]


def _names(genes: pd.DataFrame, hgnc: pd.DataFrame, mane_transcripts: pd.DataFrame, ncbi: pd.DataFrame) -> pd.DataFrame:
    """Every name of every gene in upper case, with the most trusted way in which it matches that gene."""
    entrez_ids = genes["entrez"].dropna().rename_axis("key").reset_index()
    ncbi_aliases = entrez_ids.merge(ncbi, left_on="entrez", right_on="gene_id").set_index("key")["alias_symbol"]
    spellings = {
        "id": [
            genes["hgnc_id"].dropna().map("HGNC:{}".format),
            "ENTREZ:" + genes["entrez"],
            genes["ensembl_id"],
            hgnc["ensembl_gene_id"],
            unversioned(mane_transcripts["Ensembl_nuc"]),
            unversioned(mane_transcripts["RefSeq_nuc"]),
            _one_per_row(hgnc["refseq_accession"]),
        ],
        "current": [genes["gene"]],
        "recent": [hgnc["symbol"], genes["symbol_2022"]],
        "previous": [_one_per_row(hgnc["prev_symbol"])],
        "alias": [_one_per_row(hgnc["alias_symbol"]), ncbi_aliases],
    }
    names = pd.concat(
        pd.DataFrame({"name": column.str.upper().array, "gene": column.index.map(genes["gene"]), "match": match})
        for match in MATCHES
        for column in spellings[match]
    ).dropna()
    # Sources disagree on a few IDs; they are listed newest first.
    is_older_id = (names["match"] == "id") & names["name"].duplicated().to_numpy()
    return names[~is_older_id].drop_duplicates(["name", "gene"]).sort_values(["name", "gene"])


def _one_per_row(lists: pd.Series) -> pd.Series:
    return lists.str.split("|").explode().astype("str")
