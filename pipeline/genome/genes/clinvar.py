"""ClinVar's pathogenic variants: decoded from Ideogram's cache, and placed on the bundled proteins."""

import gzip
import json
from pathlib import Path

import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.pipeline.genome.effects import DEFINITION_OF_TERM, NON_CODING, OTHER_CODING
from conatlas.pipeline.genome.variants.places import locate

FILE_COLUMNS = {
    0: "chrom",
    1: "position",
    2: "clinvar_id",
    3: "ref",
    4: "alt",
    5: "disease",
    8: "significance",
    10: "terms",
}
FILE_WIDTH = 13  # a row without an rs number is one shorter
EFFECT_OF_TERM = {
    "splice_acceptor_variant": "splice",
    "splice_donor_variant": "splice",
    "nonsense": "nonsense",
    "frameshift_variant": "frameshift",
    "stop_lost": "stop loss",
    "initiator_codon_variant": "start loss",
    "inframe_deletion": "in-frame",
    "inframe_insertion": "in-frame",
    "inframe_indel": "in-frame",
    "missense_variant": "missense",
    "synonymous_variant": "synonymous",
}
SUBSTITUTION_EFFECTS = {"nonsense", "missense", "synonymous", "stop loss"}


def clinvar_table(folder: Path) -> pd.DataFrame:
    """Chrom, start, ref, alt, clinvar_id, significance, disease, and ClinVar's `terms` on all its transcripts."""
    keys = _read_keys(folder / "ideogram_clinvar_keys.gz")
    path = folder / "ideogram_clinvar.tsv.gz"
    table = pd.read_csv(path, sep="\t", comment="#", names=range(FILE_WIDTH), dtype=str, keep_default_na=False)
    table = table[list(FILE_COLUMNS)].rename(columns=FILE_COLUMNS)

    def decoded(column: str, key: str, separator: str) -> pd.Series:
        words = [entry.split("|")[-1] for entry in keys[key]]  # some are "ID|name"

        def decode(codes: str) -> str:
            return separator.join(dict.fromkeys(words[int(code)] for code in codes.split(",") if code))

        return table[column].map(decode)

    return table[["chrom", "ref", "alt"]].assign(
        start=table["position"].astype(int) - 1,
        clinvar_id=table["clinvar_id"].astype(int),
        significance=decoded("significance", "clinical_significances", "").str.replace("_", " "),
        disease=decoded("disease", "disease_mondo_ids_and_names", "; ").str.replace("_", " "),
        terms=decoded("terms", "molecular_consequences", ","),
    )


def _read_keys(path: Path) -> dict[str, list[str]]:
    """The lists that the file's codes count into, from 0."""
    with gzip.open(path, "rt") as file:
        assignments = [line.removeprefix("# ").split(" = ", 1) for line in file if " = [" in line]
    return {name: json.loads(entries) for name, entries in assignments}


def placed_variants(variants: pd.DataFrame, transcripts: Dataset) -> pd.DataFrame:
    """The rows of `clinvar_table` with their `gene`, `residue` and `effect` on GRCh38's transcripts.

    A variant has a row for each gene whose protein it touches, else for each that it lies in, else one without a gene.
    """
    hits = locate(transcripts, variants)
    effect_of_term = {term: definition.name for term, definition in DEFINITION_OF_TERM.items()}
    hits["located"] = hits["consequence"].map(effect_of_term).fillna(NON_CODING)
    is_coding = hits["located"] != NON_CODING
    hits = hits[is_coding | ~is_coding.groupby(hits["site"]).transform("any")].reset_index(drop=True)

    table = variants.iloc[hits["site"]].reset_index(drop=True)
    cases = pd.DataFrame(
        {
            "located": hits["located"],
            "terms": table["terms"],
            "is_indel": table["ref"].str.len() != table["alt"].str.len(),
            "is_first_codon": hits["protein_position"].fillna(0).to_numpy() == 1,
        }
    )
    distinct = cases.drop_duplicates()
    distinct = distinct.assign(effect=[effect_on_transcript(**case) for case in distinct.to_dict("records")])
    table = table.assign(
        gene=hits["gene"], residue=hits["protein_position"], effect=cases.merge(distinct, how="left")["effect"]
    )
    return table.drop(columns="terms").sort_values(["gene", "residue", "start"])


def effect_on_transcript(located: str, terms: str, *, is_indel: bool, is_first_codon: bool) -> str:
    """The effect on our transcript, from what coordinates tell (`located`) and ClinVar's `terms` on all of its own.

    Where these leave more than one effect open, it is "other coding".
    """
    reported = {EFFECT_OF_TERM[term] for term in terms.split(",") if term in EFFECT_OF_TERM}
    if located == NON_CODING or located in reported:
        return located
    if is_indel:
        # ClinVar has seen the sequence: an indel may make a stop codon, or slide out of a splice site.
        return reported.pop() if len(reported) == 1 else located
    if located != OTHER_CODING:
        return located
    if is_first_codon and "start loss" in reported:
        return "start loss"
    possible = reported & SUBSTITUTION_EFFECTS
    return possible.pop() if len(possible) == 1 else OTHER_CODING
