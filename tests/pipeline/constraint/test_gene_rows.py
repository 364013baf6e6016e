"""One gene, one row, and of the right locus."""

from dataclasses import replace

import pandas as pd
import pytest

from conatlas.data import queries
from conatlas.pipeline.constraint.releases import gene_key, namesakes
from conatlas.pipeline.genome.genes.identity import MISLABELLED

RELEASES = ["exac-constraint", "gnomad-2.1"]


def rows_of(store, release):
    return queries.table(store.get(release, "constraint"), "constraint").set_index("gene")


def texts(*values):
    return pd.Series(values, dtype="str")


@pytest.mark.parametrize("release", RELEASES)
def test_no_row_is_kept_under_a_name_of_another_gene(store, index, release):
    keys = rows_of(store, release).index.to_series()
    gene = index.resolve(keys)["gene"]
    assert keys[(gene != "") & (gene != keys)].tolist() == []


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize(
    ("names", "transcript"),
    [
        (["SEPT1", "SEPTIN1", "sept1", "HGNC:2879"], "ENST00000321367"),
        (["RNASEK", "ENST00000593646"], "ENST00000548577"),
        (["C2orf16", "SPATA31H1"], "ENST00000408964"),
        (["C2orf15", "C2ORF15"], "ENST00000302513"),
        (["CFAP47", "CXorf22", "CHDC2"], "ENST00000297866"),
        (["TSPAN7", "TM4SF2"], "ENST00000378482"),
        (["UGT1A1"], "ENST00000305208"),
    ],
)
def test_every_name_opens_the_genes_own_transcript(store, index, release, names, transcript):
    keys = [gene_key(index, store.get(release, "constraint"), name) for name in names]
    assert set(rows_of(store, release).loc[keys, "transcript"]) == {transcript}


@pytest.mark.parametrize("release", RELEASES)
def test_a_gene_whose_name_is_on_a_neighbours_transcript_has_no_row(store, index, release):
    assert "KCTD7" not in rows_of(store, release).index
    assert namesakes(index, store.get(release, "constraint"), "KCTD7") == ["KCTD7 (ENST00000510829)"]


@pytest.mark.parametrize(("assembly", "gene"), [("GRCh37", "SEPTIN1"), ("mm10", "SEPT1")])
def test_a_row_stored_under_a_former_symbol_answers_only_for_another_organism(own_store, index, assembly, gene):
    gnomad = own_store.get("gnomad-2.1", "constraint")
    table = queries.table(gnomad, "constraint").head(1).assign(gene="SEPT1")
    release = own_store.put("ours", replace(gnomad.manifest, assembly=assembly), {"constraint": table})
    assert gene_key(index, release, "SEPT1") == gene


def test_rows_without_transcripts_are_told_apart(index):
    keys = index.identify(texts("MLL", "KMT2A", "XYZZY"), texts("", "", ""))
    assert keys.tolist() == ["MLL (another row)", "KMT2A", "XYZZY"]


def test_a_rate_table_keeps_its_published_labels(index):
    symbols = texts("MLL", "KMT2A", "CTAGE5", "MIA2", "KCTD7")
    keys = index.identify(symbols, texts("", "", "", "", "ENST00000510829"), merge=True)
    assert keys.tolist() == ["KMT2A", "KMT2A", "CTAGE5", "MIA2", "KCTD7"]


@pytest.fixture(scope="module")
def places(mirror):
    """Ensembl's transcripts on GRCh37."""
    columns = {0: "chrom", 3: "transcript", 5: "strand", 6: "start", 7: "end"}
    bed = pd.read_csv(mirror / "packages/genes/ensembl_transcripts.GRCh37.bed.gz", sep="\t", header=None)
    return bed[list(columns)].rename(columns=columns).drop_duplicates("transcript").set_index("transcript")


def placed_rows(store, release, places):
    return rows_of(store, release)[["transcript"]].join(places, on="transcript")


@pytest.mark.parametrize("release", RELEASES)
def test_each_gene_is_on_its_own_chromosome(store, index, places, release):
    rows = placed_rows(store, release, places)
    chrom = "chr" + index.genes["chrom"].reindex(rows.index).dropna()
    assert len(chrom) > 17_000
    assert (rows["chrom"][chrom.index] == chrom).all()


def test_both_releases_put_each_gene_at_one_locus(store, places):
    exac, gnomad = (placed_rows(store, release, places) for release in RELEASES)
    exac, gnomad = exac.align(gnomad, join="inner")
    apart = (exac["strand"] != gnomad["strand"]) | (exac["start"] > gnomad["end"]) | (exac["end"] < gnomad["start"])
    # Copies of one gene on GRCh37, which HGNC has since merged. ExAC lacks the copy that gnomAD's row is of.
    assert set(apart.index[apart]) == {"ANXA8L1", "SPATA31A1", "WASHC2A"}


@pytest.mark.parametrize(("transcript", "gene"), MISLABELLED.items())
def test_a_relabelled_transcript_is_its_genes_by_id_or_by_coding_span(store, index, places, transcript, gene):
    in_gnomad = rows_of(store, "gnomad-2.1").loc[gene, "transcript"]
    if in_gnomad == transcript:
        assert index.resolve_one(transcript).gene == gene
    else:
        assert places.loc[in_gnomad].equals(places.loc[transcript])
