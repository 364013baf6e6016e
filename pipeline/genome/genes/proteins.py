"""What the store knows along a gene's protein. Residues count from 1, on `exome.protein`, and include both ends."""

import pandas as pd

from conatlas.data import queries
from conatlas.data.store import Store
from conatlas.pipeline.genome.exome import protein

DOMAINS = "protein-domains"
CLINVAR = "clinvar-pathogenic"


def gene_domains(store: Store, gene: str) -> pd.DataFrame:
    """First, last, name and source, in the protein's order. Neighbours may share a few residues.

    It is empty unless domains are known for a protein of exactly this length, since another isoform's would be shifted.
    """
    domains = queries.gene_rows(store.get(DOMAINS, "domains"), "domains", gene)
    numbering = protein(store, gene)
    domains = domains[domains["residues"] == (numbering.residues if numbering else 0)]
    return domains[["first", "last", "name", "source"]].sort_values("first", ignore_index=True)


def clinvar_variants(store: Store, gene: str) -> pd.DataFrame:
    """Residue, effect, chrom, start (GRCh38, from 0), ref, alt, significance, disease and clinvar_id.

    A splice site takes the residue beside it, and a non-coding variant has none. An indel takes the first codon that
    it changes as VCF writes it, which in a repeat may come before the one that HGVS names.
    """
    variants = queries.gene_rows(store.get(CLINVAR, "clinvar"), "variants", gene)
    columns = ["residue", "effect", "chrom", "start", "ref", "alt", "significance", "disease", "clinvar_id"]
    return variants[columns].astype({"residue": "Int64"}).sort_values(["residue", "start"], ignore_index=True)
