"""The bundled transcripts, and what their coordinates alone tell of a variant."""

import numpy as np
import pandas as pd
import pytest

from conatlas.data import queries
from conatlas.pipeline.genome.exome import BUILDS, exome, protein, residues
from conatlas.pipeline.genome.structure import Structure
from conatlas.pipeline.genome.transcripts import Catalogue
from conatlas.pipeline.genome.variants.places import locate
from conatlas.pipeline.io.chain import read_chain


def sites_of(*variants):
    """Each is chrom, position from 1, ref and alt."""
    sites = pd.DataFrame(variants, columns=["chrom", "pos", "ref", "alt"])
    return sites.assign(start=sites["pos"] - 1)


@pytest.fixture(scope="module")
def transcripts(store):
    tables = {build: queries.arrow_table(exome(store, build).dataset, "transcripts").to_pandas() for build in BUILDS}
    return {build: {row.symbol: Structure.of_row(row) for row in table.itertuples()} for build, table in tables.items()}


@pytest.mark.parametrize(
    ("gene", "residue", "chrom", "grch37", "grch38"),
    [
        ("SCN2A", 853, "2", 166_198_975, 165_342_465),
        ("BRAF", 600, "7", 140_453_136, 140_753_336),
        ("PACS1", 203, "11", 65_978_677, 66_211_206),
        ("TP53", 175, "17", 7_578_406, 7_675_088),
        ("KRAS", 12, "12", 25_398_284, 25_245_350),
    ],
)
def test_famous_variants_have_their_codon_on_both_builds(store, gene, residue, chrom, grch37, grch38):
    for build, position in zip(BUILDS, (grch37, grch38), strict=True):
        sites = sites_of((chrom, position, "G", "A"))
        found = locate(exome(store, build).dataset, sites).iloc[0]
        assert (found["gene"], found["protein_position"]) == (gene, residue)
        assert residues(store, gene, sites.assign(assembly=build))["residue"].tolist() == [residue]


@pytest.mark.parametrize(
    ("gene", "length", "is_mane"),
    [("SCN2A", 2005, True), ("CDKL5", 960, True), ("EBF3", 551, False), ("ESF1", 851, False)],
)
def test_mane_is_chosen_unless_ensembl_had_only_a_fragment_of_it(transcripts, gene, length, is_mane):
    for build in BUILDS:
        assert (transcripts[build][gene].residues, transcripts[build][gene].is_mane) == (length, is_mane)


def test_nine_in_ten_published_mutations_lie_in_their_genes_transcript(published):
    mutations = queries.table(published.get("dd-2020", "cohort"), "mutations")
    found = locate(exome(published, "GRCh37").dataset, mutations).dropna(subset="protein_position")
    in_its_gene = found["site"][found["gene"] == mutations["gene"].to_numpy()[found["site"]]]
    assert len(in_its_gene) > 0.9 * len(mutations)


def test_nearly_every_gene_has_one_protein_on_both_builds(transcripts, index):
    old, new = transcripts.values()
    alike = [
        gene for gene in old.keys() & new.keys() if list(old[gene].coding_lengths) == list(new[gene].coding_lengths)
    ]
    assert len(alike) > 0.95 * index.genes["coding"].sum()


def test_ensembls_chain_takes_codons_to_the_same_codons(transcripts, mirror):
    links = pd.DataFrame(
        (link.source.chrom, link.source.start, link.length, link.target.chrom, link.target.start)
        for link in read_chain(mirror / "conshmm/chains/GRCh37_to_GRCh38.chain.gz")
        if not link.target.minus
    ).set_axis(["chrom", "start", "length", "new_chrom", "new_start"], axis=1)
    old, new = transcripts.values()
    alike = [
        gene for gene in old.keys() & new.keys() if list(old[gene].coding_lengths) == list(new[gene].coding_lengths)
    ]
    exons = pd.DataFrame(
        (gene, old[gene].chrom.removeprefix("chr"), here, there)
        for gene in alike
        for here, there in zip(old[gene].cds[:, 0], new[gene].cds[:, 0], strict=True)
    ).set_axis(["gene", "chrom", "here", "there"], axis=1)
    lifted = pd.merge_asof(
        exons.sort_values("here"), links.sort_values("start"), left_on="here", right_on="start", by="chrom"
    ).query("here < start + length and chrom == new_chrom")
    agrees = lifted["here"] - lifted["start"] + lifted["new_start"] == lifted["there"]
    assert len(lifted) > 0.98 * len(exons)
    assert agrees.groupby(lifted["gene"]).all().mean() > 0.995


def test_chr20s_transcripts_read_from_start_to_stop(real_genome_store):
    genome = real_genome_store.get("GRCh37-genome", "genome")
    chosen = Catalogue(genome, exome(real_genome_store, "GRCh37").dataset).on("20")
    complete = [gene for gene in chosen.genes if gene.has_start and gene.has_stop]
    assert len(complete) > 0.98 * (len(chosen.genes) + len(chosen.skipped)) > 500


@pytest.mark.parametrize("gene", ["SCN2A", "BRAF", "FOXG1"])
def test_every_base_of_a_gene_is_placed_as_by_counting(store, gene):
    transcript = protein(store, gene)
    exons = transcript.exons[:: transcript.sign]
    exon_of = {base: number for number, exon in enumerate(exons, 1) for base in range(*exon)}
    coding = [base for part in transcript.cds for base in range(*part)][:: transcript.sign]
    codon_of = {base: place // 3 + 1 for place, base in enumerate(coding)}

    sites = sites_of(*((transcript.chrom, base + 1, "A", "C") for base in exon_of))
    found = locate(exome(store, "GRCh38").dataset, sites).query("gene == @gene")
    assert found["exon"].tolist() == list(exon_of.values())
    assert found["protein_position"].fillna(0).tolist() == [codon_of.get(base, 0) for base in exon_of]
    assert transcript.codon_positions(2).tolist() == coding[3:6]


@pytest.mark.parametrize("gene", ["SCN2A", "BRAF"])
def test_splice_sites_take_the_exon_and_codon_beside_them(store, gene):
    transcript = protein(store, gene)
    coding = transcript.coding_positions()
    before_intron = transcript.coding_lengths[:2].sum() - 1
    last, first = coding[before_intron], coding[before_intron + 1]
    step = transcript.sign
    bases = [last + step, last + 2 * step, last + 3 * step, first - 3 * step, first - 2 * step, first - step]
    found = locate(
        exome(store, "GRCh38").dataset, sites_of(*((transcript.chrom, base + 1, "A", "C") for base in bases))
    )

    donor, intron, acceptor = "splice_donor_variant", "intron_variant", "splice_acceptor_variant"
    assert found["consequence"].tolist() == [donor, donor, intron, intron, acceptor, acceptor]
    codon, next_codon = transcript.codons(np.array([last, first]))
    assert found["protein_position"].fillna(0).tolist() == [codon, codon, 0, 0, next_codon, next_codon]
    (exon,) = transcript.exon_numbers(np.array([last]))
    assert found["exon"].fillna(0).tolist() == [exon, exon, 0, 0, exon + 1, exon + 1]


@pytest.mark.parametrize(
    ("position", "ref", "alt", "consequence"),
    [
        (165_342_465, "GA", "G", "frameshift_variant"),
        (165_342_465, "-", "TT", "frameshift_variant"),
        (165_342_465, "GAGT", "G", "inframe_deletion"),
        (165_342_465, "G", "GTTT", "inframe_insertion"),
        (165_342_465, "GA", "TC", "coding_sequence_variant"),
        (165_342_465, "G", "<DEL>", "unreadable_alleles"),
        (1000, "G", "A", "non_coding"),
    ],
)
def test_classes_that_need_no_sequence(store, position, ref, alt, consequence):
    found = locate(exome(store, "GRCh38").dataset, sites_of(("2", position, ref, alt)))
    assert found["consequence"].tolist() == [consequence]


def test_builds_whose_transcripts_differ_meet_in_the_exons_that_they_share(store, transcripts):
    old, new = (transcripts[build]["SHANK2"] for build in BUILDS)
    assert old.residues != new.residues
    last_residue, *_ = old.codon_positions(old.residues)
    sites = sites_of((old.chrom, last_residue + 1, "A", "C"), (old.chrom, 1000, "A", "C")).assign(assembly="hg19")
    assert residues(store, "SHANK2", sites)["residue"].fillna(0).tolist() == [new.residues, 0]
