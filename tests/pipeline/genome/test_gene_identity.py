"""Gene identity, on tiny tables of invented genes."""

import pandas as pd
import pytest

from conatlas.pipeline.genome.genes.identity import identity_tables
from conatlas.pipeline.genome.genes.resolve import GeneIndex

HGNC = """
hgnc_id,symbol,name,status,locus_group,location,entrez_id,ensembl_gene_id,refseq_accession,prev_symbol,alias_symbol
HGNC:1,OLDA,old name,Approved,protein-coding gene,1p36,101,ENSG01,NM_01|NM_011,FIRSTA,Alpha|SHARED
HGNC:2,OLDB,beta,Approved,protein-coding gene,2q11,102,ENSG02,,,SHARED
HGNC:3,GAMMA,gamma,Approved,non-coding RNA,3p21,103,ENSG03,,,
HGNC:4,PAR,on both,Approved,protein-coding gene,Xp22.33 and Yp11.2,104,ENSG04,,,
HGNC:5,MT-ONE,mitochondrial,Approved,protein-coding gene,mitochondria,105,ENSG05,,,
HGNC:6,NEWA,since merged,Approved,protein-coding gene,1p36,106,ENSG06,,,
HGNC:7,GONE,withdrawn,Entry Withdrawn,protein-coding gene,7q1,107,ENSG07,,,
HGNC:8,TRAIT,a disease locus,Approved,phenotype,8q1,108,ENSG08,,,
"""
MANE = """
#NCBI_GeneID,HGNC_ID,symbol,name,Ensembl_Gene,Ensembl_nuc,RefSeq_nuc,RefSeq_prot,GRCh38_chr,chr_start,Ensembl_prot,MANE_status
GeneID:101,HGNC:1,NEWA,new name,ENSG01.5,ENST01.2,NM_01.3,NP_01.1,NC_000001.11,1001,ENSP01.2,MANE Select
GeneID:101,HGNC:1,NEWA,new name,ENSG01.5,ENST012.1,NM_012.1,NP_012.1,NC_000001.11,2001,ENSP012.1,MANE Plus Clinical
GeneID:109,,NOVEL,not in HGNC,ENSG03.1,ENST09.1,NM_09.1,NP_09.1,NC_000023.11,501,ENSP09.1,MANE Select
"""
NCBI = """
gene_id,symbol,alias_symbol
101,MIDA,NA
102,MIDB,Bee
103,LOC103,Gee
"""


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    files = {"hgnc_complete_set.txt.gz": HGNC, "MANE.GRCh38.v1.5.summary.txt.gz": MANE, "orgHs_aliases.tsv.gz": NCBI}
    for name, text in files.items():
        header, *rows = (line.split(",") for line in text.strip().splitlines())
        pd.DataFrame(rows, columns=header).to_csv(folder / name, sep="\t", index=False)
    return identity_tables(folder)


@pytest.fixture(scope="module")
def genes(tables):
    return tables["genes"].set_index("gene")


def test_a_gene_takes_the_newest_symbol_that_is_no_placeholder(genes):
    assert genes["hgnc_id"][["NEWA", "MIDB", "GAMMA"]].tolist() == [1, 2, 3]


def test_withdrawn_genes_phenotypes_and_entries_whose_symbol_has_passed_on_are_left_out(genes):
    assert genes.index.tolist() == ["GAMMA", "MIDB", "MT-ONE", "NEWA", "NOVEL", "PAR"]


def test_mane_gives_the_name_and_the_start_of_its_first_transcript(genes):
    assert genes.loc["NEWA", ["name", "ensembl_id", "start_grch38"]].tolist() == ["new name", "ENSG01", 1000]


def test_the_chromosome_comes_from_an_accession_or_a_band(genes):
    assert genes["chrom"].tolist() == ["3", "2", "MT", "1", "X", "X"]


def test_a_gene_on_both_sex_chromosomes_is_pseudoautosomal(genes):
    assert genes.index[genes["pseudoautosomal"]].tolist() == ["PAR"]


def test_a_gene_is_coding_by_either_source(genes):
    assert genes.index[~genes["coding"]].tolist() == ["GAMMA"]


def test_every_name_of_a_gene_is_listed_once_with_its_best_match(tables):
    names = tables["names"].query("gene == 'NEWA'")
    assert names.groupby("match")["name"].agg(list).to_dict() == {
        "id": ["ENSG01", "ENST01", "ENST012", "ENTREZ:101", "HGNC:1", "NM_01", "NM_011", "NM_012"],
        "current": ["NEWA"],
        "recent": ["MIDA", "OLDA"],
        "previous": ["FIRSTA"],
        "alias": ["ALPHA", "NA", "SHARED"],
    }


def test_an_id_that_the_sources_disagree_on_goes_to_one_gene(tables):
    assert len(tables["names"].query("name == 'ENSG03'")) == 1


def test_a_symbol_that_two_genes_share_stays_with_both(tables):
    assert tables["names"].query("name == 'SHARED'")["gene"].tolist() == ["MIDB", "NEWA"]


GENES = pd.DataFrame(
    [
        ("ONE", "1", True, False),
        ("NEAR", "1", True, False),
        ("TWO", "2", True, False),
        ("RNA", "2", False, False),
        ("PAR", "X", True, True),
        ("SEPTIN9", "17", True, False),
        ("MARCHF1", "4", True, False),
        ("MTARC1", "1", True, False),
    ],
    columns=["gene", "chrom", "coding", "pseudoautosomal"],
).set_index("gene")
NAMES = pd.DataFrame(
    [
        *((gene, gene, "current") for gene in GENES.index),
        ("ENSG01", "ONE", "id"),
        ("ENST01", "ONE", "id"),
        ("NM_01", "ONE", "id"),
        ("ENST02", "TWO", "id"),
        ("ONE", "TWO", "previous"),
        ("LATELY", "ONE", "recent"),
        ("LATELY", "TWO", "previous"),
        ("ONCE", "ONE", "previous"),
        ("ONCE", "TWO", "alias"),
        ("NICK", "ONE", "alias"),
        ("SHARED", "ONE", "alias"),
        ("SHARED", "TWO", "alias"),
        ("EITHER", "TWO", "alias"),
        ("EITHER", "RNA", "alias"),
        ("XY", "PAR", "alias"),
        ("SEPT9", "SEPTIN9", "recent"),
        ("MARCH1", "MARCHF1", "recent"),
        ("MARC1", "MTARC1", "recent"),
    ],
    columns=["name", "gene", "match"],
)
INDEX = GeneIndex(GENES, NAMES)


def texts(*values):
    return pd.Series(values, dtype="str")


def resolved(symbol, gene_id="", chrom=""):
    row = INDEX.resolve(texts(symbol), texts(gene_id), texts(chrom)).iloc[0]
    return row["gene"], row["match"]


@pytest.mark.parametrize(
    ("symbol", "match"), [("ONE", "current"), ("LATELY", "recent"), ("ONCE", "previous"), ("NICK", "alias")]
)
def test_the_more_trusted_kind_of_name_wins(symbol, match):
    assert resolved(symbol) == ("ONE", match)


def test_an_id_beats_the_symbol_and_the_chromosome():
    assert resolved("TWO", gene_id="ENSG01.7", chrom="2") == ("ONE", "id")


@pytest.mark.parametrize("written", ["one", "ONE*", '="ONE"', " ONE\xa0"])
def test_case_footnote_marks_and_text_guards_are_ignored(written):
    assert resolved(written) == ("ONE", "current")


def test_a_tie_is_ambiguous_and_names_the_candidates():
    assert INDEX.resolve_one("SHARED") == ("", "ambiguous", "ONE or TWO")


def test_a_coding_gene_breaks_a_tie():
    assert resolved("EITHER") == ("TWO", "alias")


@pytest.mark.parametrize(("symbol", "match"), [("SHARED", "alias"), ("ONE", "previous")])
def test_a_gene_on_the_rows_chromosome_beats_any_that_is_not(symbol, match):
    assert resolved(symbol, chrom="2") == ("TWO", match)


def test_on_another_chromosome_an_approved_symbol_still_counts():
    assert resolved("NEAR", chrom="5") == ("NEAR", "current")


@pytest.mark.parametrize("symbol", ["ONCE", "NICK", "9-Sep"])
def test_on_another_chromosome_a_previous_symbol_an_alias_or_a_date_does_not(symbol):
    assert resolved(symbol, chrom="5") == ("", "unknown")


def test_a_pseudoautosomal_gene_is_on_y_too():
    assert resolved("XY", chrom="Y") == ("PAR", "alias")


def test_a_sequence_that_is_no_human_chromosome_is_ignored():
    assert resolved("NICK", chrom="scaffold_5") == ("ONE", "alias")


@pytest.mark.parametrize("date", ["9-Sep", "Sep-09", "2021-09-09", "09/09/2021", "2009-09-01", "44448"])
def test_a_spreadsheets_date_is_read_back(date):
    assert resolved(date) == ("SEPTIN9", "date")


def test_a_date_of_two_genes_needs_the_chromosome():
    assert INDEX.resolve_one("1-Mar").candidates == "MARCHF1 or MTARC1"
    assert resolved("1-Mar", chrom="4") == ("MARCHF1", "date")


def test_each_row_gets_its_answer_under_its_own_label():
    symbols = pd.Series(["TWO", "XYZZY", None, "TWO", "NICK"], index=[9, 7, 5, 3, 1], dtype="str")
    assert INDEX.resolve(symbols)["gene"].to_dict() == {9: "TWO", 7: "", 5: "", 3: "TWO", 1: "ONE"}


def test_an_ambiguous_name_is_still_known():
    assert INDEX.knows(texts("SHARED", "XYZZY")).tolist() == [True, False]


def identified(*rows, merge=False):
    symbols, transcripts = zip(*rows, strict=True)
    return INDEX.identify(texts(*symbols), texts(*transcripts), merge=merge).tolist()


def test_the_row_with_the_more_trusted_symbol_takes_the_gene():
    assert identified(("ONCE", "t1"), ("LATELY", "t2")) == ["ONCE (t1)", "ONE"]


def test_of_equal_rows_the_first_takes_the_gene():
    assert identified(("ONE", "t1"), ("ONE", "")) == ["ONE", "ONE (another row)"]


def test_a_row_that_its_transcript_confirms_beats_the_current_symbol():
    assert identified(("ONE", "t1"), ("ONCE", "ENST01")) == ["ONE (t1)", "ONE"]


def test_an_ensembl_transcript_of_a_neighbour_yields_to_the_symbol():
    assert identified(("NEAR", "ENST01")) == ["NEAR"]


@pytest.mark.parametrize(("transcript", "gene"), [("NM_01", "ONE"), ("ENST02", "TWO")])
def test_a_refseq_transcript_or_one_on_another_chromosome_overrules_the_symbol(transcript, gene):
    assert identified(("NEAR", transcript)) == [gene]


def test_an_ensembl_transcript_alone_ranks_between_a_recent_and_a_previous_symbol():
    assert identified(("XYZZY", "ENST01"), ("LATELY", "t2")) == ["XYZZY", "ONE"]
    assert identified(("ONCE", "t1"), ("XYZZY", "ENST01")) == ["ONCE (t1)", "ONE"]


def test_an_unknown_symbol_is_kept_and_told_apart_when_it_comes_again():
    assert identified(("XYZZY", "t1"), ("XYZZY", "t2")) == ["XYZZY", "XYZZY (t2)"]


def test_merging_gives_the_gene_to_every_row_but_a_beaten_alias():
    assert identified(("ONCE", ""), ("ONE", ""), ("NICK", ""), merge=True) == ["ONE", "ONE", "NICK"]
