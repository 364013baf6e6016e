"""Reading a table or a VCF of de novo mutations, however it was laid out and saved."""

import datetime
import gzip
import io
import random

import openpyxl
import pytest
import xlwt

from conatlas.data.errors import InputError
from conatlas.pipeline.io import source as limits
from tests.made_up import counted, run, table, xlsx

HEADER = ["Sample", "Chr", "Pos", "Ref", "Alt", "Gene", "Consequence"]
ROWS = [
    ["P1", "2", 166201311, "C", "T", "SCN2A", "stop_gained"],
    ["P2", "2", 166201311, "C", "T", "SCN2A", "stop_gained"],
    ["P2", "14", 21870000, "G", "A", "CHD8", "missense_variant"],
    ["P3", "11", 118340000, "A", "G", "MLL", "synonymous_variant"],
]
EXPECTED = [("CHD8", "mis"), ("KMT2A", "syn"), ("SCN2A", "lof"), ("SCN2A", "lof")]
CLEAN = table([HEADER, *ROWS])


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("S1")
    for row_number, row in enumerate(rows):
        for column, cell in enumerate(row):
            sheet.write(row_number, column, cell)
    return saved(book)


SUPPLEMENT = [["Table S2. De novo mutations, by gene"], [], HEADER, *ROWS, [], ["* Confirmed by Sanger sequencing"]]
LAYOUTS = {
    "tsv": CLEAN,
    "csv": table([HEADER, *ROWS], ","),
    "semicolons": table([HEADER, *ROWS], ";"),
    "spaces": table([HEADER, *ROWS], "   "),
    "quoted": table([[f'"{cell}"' for cell in row] for row in [HEADER, *ROWS]], ","),
    "padded": table([HEADER, *ROWS], " \t "),
    "crlf and empty rows": CLEAN.replace("\n", "\r\n\t\t\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.replace("P1", "Pé").encode("cp1252"),
    "upper": CLEAN.upper(),
    "lower": CLEAN.lower(),
    "gzip": gzip.compress(CLEAN.encode()),
    "no header": table(row[5:] for row in ROWS),
    "no header, class first": table(reversed(row[5:]) for row in ROWS),
    "supplement": table(SUPPLEMENT),
    "xlsx": xlsx(Legend=[["Read me"]], Calls=SUPPLEMENT),
    "xls": xls(SUPPLEMENT),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_way_of_saving_gives_the_same_mutations(store, layout):
    assert counted(run(store, LAYOUTS[layout])) == EXPECTED


TWO_SHEETS = xlsx(Probands=[HEADER, *ROWS], Siblings=[HEADER, *ROWS[2:]])


def test_a_workbook_with_two_tables_asks_for_the_sheet(store):
    with pytest.raises(InputError, match="Probands, Siblings"):
        run(store, TWO_SHEETS)


def test_only_the_chosen_sheet_is_read(store):
    assert counted(run(store, TWO_SHEETS, sheet="Siblings")) == [("CHD8", "mis"), ("KMT2A", "syn")]


def test_a_cell_merged_down_holds_for_each_of_its_rows(store):
    book = openpyxl.load_workbook(io.BytesIO(xlsx(S=[HEADER, *ROWS])))
    book["S"].merge_cells("F2:F3")
    assert counted(run(store, saved(book))) == EXPECTED


def test_vep_table_takes_the_canonical_transcript_and_else_the_worst(store):
    rows = [
        ["v1", "2:100", "T", "ENSG00000136531", "ENST1", "stop_gained", "SYMBOL=SCN2A"],
        ["v1", "2:100", "T", "ENSG00000136531", "ENST2", "missense_variant", "SYMBOL=SCN2A;CANONICAL=YES"],
        ["v2", "14:200", "A", "ENSG00000100888", "ENST3", "intron_variant", "SYMBOL=CHD8"],
        ["v2", "14:200", "A", "ENSG00000100888", "ENST4", "splice_donor_variant,intron_variant", "SYMBOL=CHD8"],
    ]
    header = ["#Uploaded_variation", "Location", "Allele", "Gene", "Feature", "Consequence", "Extra"]
    results = run(store, "## ENSEMBL VARIANT EFFECT PREDICTOR\n" + table([header, *rows]))
    assert counted(results) == [("CHD8", "lof"), ("SCN2A", "mis")]
    assert results.cases.rows["fate"].tolist() == ["merged", "counted", "merged", "counted"]


def vcf(definition, *lines, samples=()):
    header = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", *(["FORMAT", *samples] if samples else [])]
    return f"##fileformat=VCFv4.2\n##INFO=<{definition}>\n" + table([header, *lines])


CSQ = 'ID=CSQ,Number=.,Type=String,Description="From VEP. Format: Allele|Consequence|SYMBOL|Feature|CANONICAL"'
ANN_FIELDS = "Allele | Annotation | Annotation_Impact | Gene_Name | Gene_ID"
ANN = f"ID=ANN,Number=.,Type=String,Description=\"Functional annotations: '{ANN_FIELDS}'\""


def test_vcf_counts_each_carrier_and_matches_annotations_to_alleles(store):
    both = "CSQ=T|stop_gained|SCN2A|E1|YES,G|missense_variant&splice_region_variant|SCN2A|E1|YES"
    lines = [
        [2, 100, ".", "C", "T,G", 50, "PASS", both, "GT", "0/1", "0|2"],
        [14, 200, ".", "CA", "C", 50, "PASS", "CSQ=-|frameshift_variant|CHD8|E2|YES", "GT", "0/1", "0/1"],
        [14, 300, ".", "C", "A", 5, "LowQual", "CSQ=A|stop_gained|CHD8|E2|YES", "GT", "0/1", "0/0"],
        [14, 400, ".", "C", "A", 50, "PASS", "CSQ=A|stop_gained|CHD8|E2|YES", "GT", "0/0", "./."],
    ]
    results = run(store, vcf(CSQ, *lines, samples=["kid1", "kid2"]))
    assert counted(results) == [("CHD8", "lof"), ("CHD8", "lof"), ("SCN2A", "lof"), ("SCN2A", "mis")]
    assert results.cases.rows["fate"].tolist() == ["counted", "counted", "filtered", "no carrier"]


def test_snpeff_vcf_does_not_take_high_impact_for_lof(store):
    info = "DP=9;ANN=T|structural_interaction_variant|HIGH|SCN2A|SCN2A,T|missense_variant|MODERATE|SCN2A|SCN2A"
    assert counted(run(store, vcf(ANN, [2, 100, ".", "C", "T", 50, ".", info]))) == [("SCN2A", "mis")]


def test_annovar_takes_the_class_from_two_columns(store):
    rows = [
        ["Chr", "Start", "End", "Ref", "Alt", "Func.refGene", "Gene.refGene", "ExonicFunc.refGene"],
        [2, 1, 1, "C", "T", "splicing", "SCN2A", "."],
        [14, 2, 2, "C", "T", "exonic", "CHD8;CHD8", "nonsynonymous SNV"],
        [14, 3, 5, "CAG", "-", "exonic", "CHD8", "nonframeshift deletion"],
        [1, 4, 4, "C", "T", "intergenic", "POGZ(dist=100),CGN(dist=900)", "."],
        [1, 5, 5, "C", "T", "ncRNA_splicing", "POGZ", "."],
    ]
    results = run(store, table(rows))
    assert counted(results) == [("CHD8", "mis"), ("SCN2A", "lof")]
    assert results.cases.rows["fate"].tolist()[2:] == ["unmodelled class", "non-coding", "non-coding"]


def test_snpeff_extract_pairs_its_lists(store):
    rows = [["CHROM", "POS", "REF", "ALT", "ANN[*].GENE", "ANN[*].EFFECT"]]
    rows.append([2, 9, "C", "T", "SCN3A,SCN2A", "upstream_gene_variant,stop_gained"])
    assert counted(run(store, table(rows))) == [("SCN2A", "lof")]


DENOVO_DB = table(
    [
        ["#SampleID", "PrimaryPhenotype", "Chr", "Position", "Variant", "Transcript", "Gene", "FunctionClass"],
        ["a.p1", "autism", 2, 100, "C>T", "NM_1.1", "SCN2A", "stop-gained-near-splice"],
        ["a.p1", "autism", 2, 100, "C>T", "NM_2.1", "SCN2A", "intron"],
        ["a.s1", "control", 14, 200, "G>A", "NM_3.1", "CHD8", "synonymous-near-splice"],
    ]
)


def test_a_table_with_controls_asks_for_their_trios(store):
    with pytest.raises(InputError, match="control trios"):
        run(store, DENOVO_DB)


def test_denovo_db_collapses_transcripts(store):
    assert counted(run(store, DENOVO_DB, control_trios=50)) == [("SCN2A", "lof")]


def test_denovo_db_sets_controls_apart(store):
    assert run(store, DENOVO_DB, control_trios=50).controls.mutations["key"].tolist() == ["CHD8"]


ROWS_AND_FATES = [
    (["A", 2, 1, "SCN2A", "lof"], "counted"),
    (["A", 2, 1, "SCN2A", "lof"], "merged"),
    (["A", 14, 2, "FOXG1", "lof"], "estimated rate"),
    (["A", 11, 3, "MALAT1", "missense"], "no rate"),
    (["A", "", "", "1-Mar", "missense"], "ambiguous gene"),
    (["A", 1, 5, "NOTAGENE", "missense"], "unknown gene"),
    (["A", 2, 6, "SCN2A", "inframe_deletion"], "unmodelled class"),
    (["A", 2, 7, "SCN2A", "weird"], "unknown term"),
    (["A", 2, 8, "SCN2A", "intron_variant"], "non-coding"),
]


@pytest.fixture(scope="module")
def with_every_fate(store):
    return run(store, table([["person", "chr", "pos", "gene", "class"], *(row for row, _ in ROWS_AND_FATES)]))


def test_the_ledger_gives_every_row_its_fate(with_every_fate):
    ledger = with_every_fate.cases.rows
    assert ledger["line"].tolist() == list(range(2, 11))
    assert ledger["fate"].tolist() == [fate for _, fate in ROWS_AND_FATES]


def test_a_gene_with_an_estimated_rate_is_tested_too(with_every_fate):
    assert set(with_every_fate.by_gene["gene"]) == {"SCN2A", "FOXG1"}


def test_only_counted_rows_are_in_the_class_totals(with_every_fate):
    observed = with_every_fate.by_class.set_index("class")["observed"]
    assert observed.to_dict() == {"syn": 0, "mis": 0, "lof": 1, "prot": 1}


def test_excel_dates_are_repaired_where_one_gene_fits(store):
    rows = [["chr", "gene", "class"], [17, datetime.date(2020, 9, 9), "mis"], [1, "1-Mar", "mis"], [4, "1-Mar", "lof"]]
    assert counted(run(store, xlsx(S=rows))) == [("MARCHF1", "lof"), ("MTARC1", "mis"), ("SEPTIN9", "mis")]


def test_an_id_outranks_the_symbol(store):
    assert counted(run(store, "symbol\thgnc_id\tclass\nCHD8\t10588.0\tlof\n")) == [("SCN2A", "lof")]


def test_a_chosen_column_overrules_the_detected_one(store):
    text = "gene\tclass\trevised\nSCN2A\tlof\tmissense\n"
    assert counted(run(store, text, columns={"consequence": "revised"})) == [("SCN2A", "mis")]


def test_shuffling_rows_changes_nothing(store):
    chance = random.Random(6)
    genes = ["SCN2A", "CHD8", "POGZ", "NOTAGENE", "FOXG1"]
    terms = ["stop_gained", "missense", "synonymous", "intron"]
    rows = [
        [f"P{chance.randrange(30)}", 1, chance.randrange(1, 5), "C", "T", chance.choice(genes), chance.choice(terms)]
        for _ in range(300)
    ]
    in_order = run(store, table([HEADER, *rows]))
    shuffled = run(store, table([HEADER, *chance.sample(rows, len(rows))]))
    assert (in_order.cases.rows["fate"] == "merged").any()
    assert in_order.by_class.equals(shuffled.by_class)
    assert in_order.by_gene.equals(shuffled.by_gene)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "is empty"),
        (bytes(range(256)) * 9, "binary"),
        (gzip.compress(CLEAN.encode())[:-12], "cut-off gzip"),
        (b"PK\x03\x04 broken", "workbook"),
        ("height,weight\n1,2\n", "column was found"),
        ("gene\tclass\n", "no rows|no mutation|holds no|only a header"),
    ],
    ids=["empty", "binary", "cut-off gzip", "broken workbook", "other columns", "header alone"],
)
def test_bad_files_name_the_cause(store, contents, cause):
    with pytest.raises(InputError, match=cause):
        run(store, contents)


@pytest.mark.parametrize("packed", [gzip.compress(CLEAN.encode() * 100), xlsx(S=[HEADER, *ROWS])], ids=["gzip", "xlsx"])
def test_a_file_that_unpacks_past_the_limit_is_refused(store, monkeypatch, packed):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        run(store, packed)


def test_a_table_with_too_many_rows_is_refused(store, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 3)
    with pytest.raises(InputError, match="limit of 3"):
        run(store, CLEAN)


@pytest.mark.parametrize(("trios", "cause"), [(None, "number of trios"), (0, "from 1"), (2, "names 3 children")])
def test_the_trio_count_is_never_guessed(store, trios, cause):
    with pytest.raises(InputError, match=cause):
        run(store, CLEAN, trios)
