"""Build the gene identity tables from HGNC, MANE and NCBI Gene."""

from pathlib import Path

import pandas as pd

MATCHES = ["id", "current", "recent", "previous", "alias"]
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
    """Each gene takes the newest symbol on offer: MANE's, else NCBI's of 2022, else HGNC's of 2016."""
    hgnc = pd.read_csv(folder / "hgnc_complete_set.txt.gz", sep="\t", dtype=str)
    hgnc = hgnc[(hgnc["status"] == "Approved") & (hgnc["locus_group"] != "phenotype")]
    transcripts = pd.read_csv(folder / "MANE.GRCh38.v1.5.summary.txt.gz", sep="\t", dtype=str)
    ncbi = pd.read_csv(folder / "orgHs_aliases.tsv.gz", sep="\t", dtype=str, keep_default_na=False)

    transcripts["key"] = transcripts["HGNC_ID"].fillna(transcripts["#NCBI_GeneID"])
    mane = transcripts.drop_duplicates("key").set_index("key")
    old = hgnc.set_index("hgnc_id")
    genes = pd.DataFrame(index=old.index.union(mane.index))
    genes["entrez"] = mane["#NCBI_GeneID"].str.removeprefix("GeneID:").combine_first(old["entrez_id"])
    genes["symbol_2022"] = genes["entrez"].map(ncbi.drop_duplicates("gene_id").set_index("gene_id")["symbol"])
    genes["in_mane"] = genes.index.isin(mane.index)
    named_2022 = genes["symbol_2022"].mask(genes["symbol_2022"].str.startswith("LOC"))
    genes["gene"] = mane["symbol"].combine_first(named_2022).combine_first(old["symbol"])
    genes["hgnc_id"] = genes.index.str.extract(r"^HGNC:(\d+)", expand=False).astype("Int64")
    genes["ensembl_id"] = _unversioned(mane["Ensembl_Gene"]).combine_first(old["ensembl_gene_id"])
    genes["name"] = mane["name"].combine_first(old["name"])
    number = mane["GRCh38_chr"].str.extract(r"^NC_0+(\d+)\.", expand=False).replace({"23": "X", "24": "Y"})
    band = old["location"].str.extract(r"^(\d+|X|Y|mitochondria)", expand=False).replace("mitochondria", "MT")
    genes["chrom"] = number.combine_first(band)
    genes["start_grch38"] = (mane["chr_start"].astype("Int64") - 1).where(number.notna())
    genes["pseudoautosomal"] = genes.index.isin(old.index[old["location"].str.contains(r"^X.* and Y")])
    genes["coding"] = genes.index.isin(mane.index[mane["RefSeq_prot"].notna()]) | (
        genes.index.isin(old.index[old["locus_group"] == "protein-coding gene"])
    )
    # An entry whose symbol has since passed to another gene was merged into it or withdrawn.
    genes = genes.sort_values("in_mane", ascending=False, kind="stable")
    genes = genes[~genes["gene"].str.upper().duplicated()]

    aliases = genes["entrez"].dropna().reset_index().merge(ncbi, left_on="entrez", right_on="gene_id")
    by_key = transcripts.set_index("key")
    spellings = {
        "id": [
            genes["hgnc_id"].dropna().map("HGNC:{}".format),
            "ENTREZ:" + genes["entrez"],
            genes["ensembl_id"],
            old["ensembl_gene_id"],
            _unversioned(by_key["Ensembl_nuc"]),
            _unversioned(by_key["RefSeq_nuc"]),
            _listed(old["refseq_accession"]),
        ],
        "current": [genes["gene"]],
        "recent": [old["symbol"], genes["symbol_2022"]],
        "previous": [_listed(old["prev_symbol"])],
        "alias": [_listed(old["alias_symbol"]), aliases.set_index(aliases.columns[0])["alias_symbol"]],
    }
    names = pd.concat(
        pd.DataFrame({"name": column.str.upper().array, "gene": column.index.map(genes["gene"]), "match": match})
        for match in MATCHES
        for column in spellings[match]
    ).dropna()
    # Sources disagree on a few IDs; they are listed newest first.
    names = names[~((names["match"] == "id") & names["name"].duplicated().to_numpy())]
    columns = ["gene", "hgnc_id", "ensembl_id", "name", "chrom", "start_grch38", "coding", "pseudoautosomal"]
    return {
        "genes": genes[columns].sort_values("gene"),
        "names": names.drop_duplicates(["name", "gene"]).sort_values(["name", "gene"]),
    }


def _unversioned(ids: pd.Series) -> pd.Series:
    return ids.str.replace(r"\.\d+$", "", regex=True)


def _listed(cells: pd.Series) -> pd.Series:
    return cells.str.split("|").explode().astype("str")
