from urllib.parse import parse_qsl, urlsplit

import pytest

from conatlas.api.search.find import find
from conatlas.pipeline.genome.variants.typed import Place, Reading, likely_reading


def target(path):
    parts = urlsplit(path)
    return {"page": parts.path, **dict(parse_qsl(parts.query))}


def opened(store, typed):
    """The page that opens at once, with its settings."""
    found = find(store, typed)
    assert not found.text and len(found.links) == 1, found
    return target(found.links[0][1])


def offered(found):
    return [target(path)["page"] for _, path in found.links]


# names


@pytest.mark.parametrize("typed", [" scn2a ", "ENSG00000136531", "HGNC:10588", "NP_001035232.1", "SCN2A hg19"])
def test_a_symbol_or_an_id_opens_its_gene(store, typed):
    assert opened(store, typed) == {"page": "gene/SCN2A"}


def test_a_former_symbol_is_followed_and_named(store):
    assert opened(store, "mll") == {"page": "gene/KMT2A", "from": "MLL"}
    assert opened(store, "MLL 100") == {"page": "gene/KMT2A", "residue": "100", "from": "MLL"}


def test_an_alias_is_offered_with_the_symbols_that_begin_with_it(store):
    found = find(store, "SCN")
    assert "no gene's current symbol" in found.text
    assert {"gene/SRI", "gene/SCN1A", "gene/SCN2A", "gene/SCN8A"} <= set(offered(found))


@pytest.mark.parametrize(
    ("typed", "gene"),
    [("Nav1.2", "SCN2A"), ("B37", "ATN1"), ("SHAN", "SHANK3"), ("SCNA2", "SCN2A"), ("2-Sep", "SEPTIN2")],
)
def test_a_name_that_is_not_exact_never_opens_by_itself(store, typed, gene):
    found = find(store, typed)
    assert found.text and f"gene/{gene}" in offered(found)


def test_a_name_that_is_also_a_chromosome_offers_both(store):
    assert offered(find(store, "X"))[:2] == ["region", "gene/PSMB5"]


def test_a_change_follows_into_the_choice_of_genes(store):
    found = find(store, "SCN R853Q")
    assert "gene/SCN2A?residue=853&change=p.Arg853Gln" in [path for _, path in found.links]
    assert "gene/SRI" not in offered(found)  # which has 198 residues


def test_a_state_is_offered_in_each_model(store):
    models = [target(path)["model"] for _, path in find(store, "State 7").links]
    assert models == ["hg38-8way", "mm9-30way", "ztritici-13way"]


# changes


@pytest.mark.parametrize(
    ("typed", "change"),
    [
        ("SCN2A p.Arg853Gln", "p.Arg853Gln"),
        ("SCN2A R853Q", "p.Arg853Gln"),
        ("scn2a:p.(arg853gln)", "p.Arg853Gln"),
        ("SCN2A (r853q)", "p.Arg853Gln"),
        ("SCN2A-R853Q", "p.Arg853Gln"),
        ("SCN2A pR853Q", "p.Arg853Gln"),
        ("R853Q SCN2A", "p.Arg853Gln"),
        ("SCN2A p. Arg 853 Gln", "p.Arg853Gln"),
        ("SCN2A R853*", "p.Arg853Ter"),
        ("SCN2A R853X", "p.Arg853Ter"),
        ("SCN2A Arg853Ter", "p.Arg853Ter"),
        ("SCN2A R853fs", "p.Arg853fs"),
        ("SCN2A p.R853Sfs*5", "p.Arg853SerfsTer5"),
        ("SCN2A R853del", "p.Arg853del"),
        ("SCN2A p.Arg853_Leu855dup", "p.Arg853_Leu855dup"),
        ("SCN2A p.Arg853=", "p.Arg853="),
        ("SCN2A 853", None),
        ("SCN2A codon 853", None),
        ("ENST00000375437.7:p.Arg853Gln", "p.Arg853Gln"),
        ("NP_001035232.1:p.(Arg853Gln)", "p.Arg853Gln"),
        ("NM_001040142 R853Q", "p.Arg853Gln"),
        ("NM_001040142.2(SCN2A):c.2558G>A (p.Arg853Gln)", "p.Arg853Gln"),
        ("SCN2A:NM_001040142:exon15:c.G2558A:p.R853Q", "p.Arg853Gln"),
        ("NM_001040142.2:c.2558G>A", "c.2558G>A"),
        ("SCN2A c.G2558A", "c.2558G>A"),
        ("SCN2A c.2557_2559del", "c.2557_2559del"),
    ],
)
def test_a_change_opens_its_residue(store, typed, change):
    page = opened(store, typed)
    assert (page["page"], page["residue"], page.get("change")) == ("gene/SCN2A", "853", change)


@pytest.mark.parametrize(
    ("typed", "gene", "residue"),
    [
        ("F8 R2169H", "F8", 2169),
        ("C3 R102G", "C3", 102),
        ("NKX2-5 R25C", "NKX2-5", 25),
        ("CFTR F508del", "CFTR", 508),
        ("CFTR c.489+1G>T", "CFTR", 163),
        ("SCN2A p.Ter2006Gln", "SCN2A", 2006),
        ("SCN2A 2,005", "SCN2A", 2005),
    ],
)
def test_genes_that_look_like_changes_and_the_edges_of_a_protein(store, typed, gene, residue):
    page = opened(store, typed)
    assert (page["page"], page["residue"]) == (f"gene/{gene}", str(residue))


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("SCN2A R2006Q", "its protein has 2,005"),
        ("SCN2A 0", "has no residue 0"),
        ("SCN2A c.6019A>G", "6,018 coding bases"),
        ("SCN2A c.100+1G>A", "no intron at c.100+1G>A"),
        ("CFTR c.489+30G>T", "in an intron"),
        ("SCN2A c.-14C>T", "untranslated"),
        ("SCN2A c.2558G>A p.Arg850Gln", "in codon 853, not 850"),
        ("NM_021007.3:p.Arg853Gln", "ENST00000375437 (NM_001040142), and NM_021007"),
        ("SCN1A NM_001040142 R853Q", "is of SCN2A, not of SCN1A"),
        ("NM_999999999:c.5A>G", "no bundled transcript"),
        ("RNU4-2 64", "no bundled coding transcript"),
        ("SCN2A 12 15", "Nothing is called"),
        ("chr2:999,999,999", "past the end of chr2"),
        ("chr2:165342465 G>A hg19 GRCh38", "both GRCh37 and GRCh38"),
        ("NC_000002.12:g.165342465G>A hg19", "both GRCh37 and GRCh38"),
        ("NC_000002.10:g.165342465G>A", "neither GRCh37 nor GRCh38"),
        ("chr2:0 G>A", "count from 1"),
        ("chr30:5", "Nothing is called"),
        ("state 999", "Nothing is called"),
        ("'; \0\ud800", "Nothing is called"),
    ],
)
def test_a_miss_names_its_cause(store, typed, cause):
    assert cause in find(store, typed).text


def test_a_genome_checks_the_amino_acid_and_the_base_on_either_strand(real_genome_store):
    for typed, residue in [("PRNP E200K", 200), ("PRNP c.598G>A", 200), ("KCNQ2 R213W", 213), ("KCNQ2 c.637C>T", 213)]:
        assert opened(real_genome_store, typed)["residue"] == str(residue)
    assert "residue 213 is Arg" in find(real_genome_store, "KCNQ2 G213W").text
    assert "c.637 is C" in find(real_genome_store, "KCNQ2 c.637G>A").text


# variants and regions


@pytest.mark.parametrize(
    ("typed", "build", "told_by"),
    [
        ("chr2:165342465 G>A", "GRCh38", "exon"),
        ("2-165342465-G-A", "GRCh38", "exon"),
        ("2:165,342,465", "GRCh38", "exon"),
        ("chr2:g.165342465del", "GRCh38", "exon"),
        ("hg19 chr2:166198975 G>A", "GRCh37", None),
        ("chr2:165342465G>A (GRCh38)", "GRCh38", None),
        ("chr2_165342465_G_A_b38", "GRCh38", None),
        ("NC_000002.11:g.166198975G>A", "GRCh37", None),
    ],
)
def test_a_variant_of_either_build_opens_its_codon(store, typed, build, told_by):
    page = opened(store, typed)
    assert (page["page"], page["residue"], page["build"], page.get("told_by")) == ("gene/SCN2A", "853", build, told_by)


def test_spdi_counts_from_0(store):
    assert opened(store, "NC_000002.12:165342464:G:A")["change"] == "chr2:165,342,465 G>A"


def test_a_stated_build_is_obeyed_though_the_other_is_coding(store):
    page = opened(store, "chr2:165342465 G>A hg19")
    assert (page["page"], page["table"]) == ("region", "GRCh37-transcripts")


def test_a_position_that_is_coding_on_both_builds_offers_both(store):
    found = find(store, "2-166198975-G-A")
    assert "Which build" in found.text
    assert [label for label, _ in found.links] == ["GRCh38: SCN9A, codon 1,877", "GRCh37: SCN2A, codon 853"]


def test_the_reference_base_tells_the_build(store, real_genome_store):
    assert opened(store, "16-287500-T-G")["table"] == "hg38-8way-alleles"
    assert opened(real_genome_store, "20-4680464-G-A")["page"] == "gene/PRNP"
    assert "Which build" in find(real_genome_store, "20-4680464-C-T").text
    assert "does not match" in find(real_genome_store, "20-4680464-C-T hg19").text


@pytest.mark.parametrize(
    ("grch37", "grch38", "taken"),
    [
        ("coding", "", ("GRCh37", "exon")),
        ("coding", "matches", ("GRCh37", "exon")),
        ("coding", "coding matches", None),
        ("coding differs", "coding matches", ("GRCh38", "base")),
        ("coding differs", "matches", ("GRCh38", "base")),
        ("coding differs", "", None),
        ("matches", "matches", None),
        ("", "matches", ("GRCh38", "base")),
        ("", "", None),
    ],
)
def test_which_evidence_decides(grch37, grch38, taken):
    def reading(build, facts):
        places = [Place("A", "coding" in facts, "", None)]
        return Reading(build, places, "G", "G" if "matches" in facts else "T" if "differs" in facts else "")

    likely = likely_reading([reading("GRCh37", grch37), reading("GRCh38", grch38)])
    assert (likely and (likely[0].build, likely[1])) == taken


@pytest.mark.parametrize(
    ("typed", "table"),
    [
        ("16:290000-300000", "hg38-8way-alleles"),
        ("16:290000-300000 hg19", "GRCh37-transcripts"),
        ("chr1:5-10", "GRCh38-transcripts"),
        ("chr1:249,000,000-249,100,000", "GRCh37-transcripts"),  # past the end of GRCh38's
        ("chrX", "GRCh38-transcripts"),
    ],
)
def test_a_region_opens_anywhere(store, typed, table):
    assert opened(store, typed)["table"] == table
