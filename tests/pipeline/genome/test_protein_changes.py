"""Protein changes in HGVS notation, and genes that bend the genetic code."""

import pandas as pd
import pytest

from conatlas.data.store import Store
from conatlas.pipeline.genome.variants.consequences import consequences, protein_changes
from conatlas.pipeline.mutability.model import Inputs, open_model
from tests.conftest import quiet
from tests.made_up_genes import gtf, on_strand, reverse_complement

# Upper case is coding, and brackets hold an intron.
GENES = {
    #             Met Lys Gln Gln Gln Arg          Tyr Trp Asp Ter
    "plain": "cca[gtaacccag]cc ATG AAA CAG CAG CAG CGA[gtatttcag] TAC TGG GAC TAA gcc[gtctctcag]cc",
    "seleno": "cc ATG GCC AAA TGA TGG TAA cc",
    "SELENOP": "cc ATG TGA GCC TGA TGA TAA cc",
    "twice": "cc ATG TGA GCC TGA GCC GCC TAA cc",
    "leucine": "cc CTG GCC AAA TAA cc",
    "fragment": "CTG GCC AAA TAA cc",
}


def laid_out(drawing):
    """Its sequence, exons and coding parts."""
    sequence = ""
    exons, cds = [], []
    for number, piece in enumerate(drawing.replace(" ", "").replace("]", "[").split("[")):
        coding = [len(sequence) + offset for offset, base in enumerate(piece) if base.isupper()]
        if number % 2 == 0:
            exons.append((len(sequence), len(sequence) + len(piece)))
        if coding:
            cds.append((coding[0], coding[-1] + 1))
        sequence += piece.upper()
    return sequence, exons, cds


class Genome:
    def __init__(self, strand):
        self.strand = strand
        self.sequence = "GGGG"
        self.starts = {}
        self.gene_models = ""
        for name, drawing in GENES.items():
            sequence, exons, cds = laid_out(drawing)
            self.starts[name] = len(self.sequence)
            for feature, parts in (("exon", exons), ("CDS", cds)):
                turned, parts = on_strand(strand, sequence, parts)
                self.gene_models += gtf(name, 1, strand, parts, offset=len(self.sequence), features=[feature])
            self.sequence += turned + "GGGG"

    def site(self, gene, context, new):
        """The one place where the gene reads `context` is made to read `new`."""
        sequence, _, _ = laid_out(GENES[gene])
        assert sequence.count(context) == 1
        start = sequence.index(context)
        if self.strand == "-":
            start = len(sequence) - start - len(context)
            context, new = reverse_complement(context), reverse_complement(new)
        return pd.DataFrame({"chrom": ["1"], "start": self.starts[gene] + start, "ref": context, "alt": new})

    def call(self, gene, context, new):
        found, _ = consequences(self.catalogue, self.site(gene, context, new))
        return found.iloc[0]


@pytest.fixture(scope="module", params="+-")
def genome(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("genes")
    genome = Genome(request.param)
    (folder / "genome.fa").write_text(f">1\n{genome.sequence}\n")
    (folder / "genes.gtf").write_text(genome.gene_models)
    with open_model(Store(folder / "s"), Inputs(str(folder / "genome.fa"), str(folder / "genes.gtf")), quiet) as model:
        genome.catalogue = model.catalogue
        yield genome


@pytest.mark.parametrize(
    ("gene", "context", "new", "consequence", "residue", "name"),
    [
        ("plain", "GCGA", "GCAA", "missense_variant", 6, "p.Arg6Gln"),
        ("plain", "GCGA", "GTGA", "stop_gained", 6, "p.Arg6Ter"),
        ("plain", "GAAA", "GAAG", "synonymous_variant", 2, "p.Lys2="),
        ("plain", "ATG", "ACG", "start_lost", 1, "p.Met1?"),
        ("plain", "CTAA", "CCAA", "stop_lost", 10, "p.Ter10GlnextTer?"),
        ("plain", "CTAA", "CTGA", "synonymous_variant", 10, "p.Ter10="),
        ("plain", "GAAA", "GAA", "frameshift_variant", 2, "p.Lys2fs"),
        ("plain", "GAAA", "GAAAA", "frameshift_variant", 3, "p.Gln3fs"),  # Lys2 stays
        ("plain", "TACT", "TAACT", "frameshift_variant", 7, "p.Tyr7Ter"),
        ("plain", "AAACAG", "AAA", "inframe_deletion", 5, "p.Gln5del"),
        ("plain", "AAACAGCAG", "AAA", "inframe_deletion", 4, "p.Gln4_Gln5del"),
        ("plain", "GAAA", "GAAACAA", "inframe_insertion", 5, "p.Gln5dup"),  # a repeat of the protein, not of the bases
        ("plain", "GAAA", "GAAACAGCAG", "inframe_insertion", 4, "p.Gln4_Gln5dup"),
        ("plain", "GAAA", "GAAAGGC", "inframe_insertion", 2, "p.Lys2_Gln3insGly"),
        ("plain", "GAAA", "GAAAGGCTAG", "stop_gained", 2, "p.Lys2_Gln3insGlyTer"),
        ("plain", "TACTGG", "TGG", "inframe_deletion", 7, "p.Tyr7del"),
        ("plain", "CTGGGAC", "CTGC", "inframe_deletion", 8, "p.Trp8_Asp9delinsCys"),
        ("plain", "TGGGAC", "TGTAAC", "missense_variant", 8, "p.Trp8_Asp9delinsCysAsn"),
        ("plain", "CTAAG", "CTAG", "synonymous_variant", 10, "p.Ter10="),  # the next base completes TAG
        ("plain", "CTAAG", "CAAG", "stop_lost", 10, "p.Ter10LysextTer?"),
        ("seleno", "ATGAT", "ATAAT", "stop_gained", 4, "p.Sec4Ter"),
        ("seleno", "ATGAT", "ATGGT", "missense_variant", 4, "p.Sec4Trp"),
        ("seleno", "ATGAT", "ATAGT", "stop_gained", 4, "p.Sec4Ter"),
        ("seleno", "TGGTAA", "TGATAA", "stop_gained", 5, "p.Trp5Ter"),
        ("seleno", "GGCCA", "GA", "inframe_deletion", 2, "p.Ala2del"),
        ("seleno", "AAATGA", "AAA", "inframe_deletion", 4, "p.Sec4del"),
        ("SELENOP", "GCC", "GAC", "missense_variant", 3, "p.Ala3Asp"),
        ("leucine", "CTG", "TTG", "start_lost", 1, "p.Met1?"),
        ("leucine", "CTG", "CG", "start_lost", 1, "p.Met1?"),
        ("leucine", "CTG", "ATG", "synonymous_variant", 1, "p.Met1="),
        ("fragment", "CTG", "CCG", "missense_variant", 1, "p.Leu1Pro"),
    ],
)
def test_a_change_is_named_as_hgvs_asks(genome, gene, context, new, consequence, residue, name):
    found = genome.call(gene, context, new)
    assert found[["consequence", "protein_position", "protein_change"]].tolist() == [consequence, residue, name]


@pytest.mark.parametrize(
    ("context", "new", "consequence", "exon"),
    [
        ("GTAACC", "ATAACC", "splice_donor_variant", 1),
        ("CCCAG", "CCCAT", "splice_acceptor_variant", 2),
        ("GTCTC", "GCTC", "splice_donor_variant", 3),
        ("CTCAG", "CTCG", "splice_acceptor_variant", 4),
    ],
)
def test_an_intron_in_a_utr_has_splice_sites_but_no_codon(genome, context, new, consequence, exon):
    found = genome.call("plain", context, new)
    assert found[["consequence", "exon", "protein_change"]].tolist() == [consequence, exon, ""]
    assert pd.isna(found["protein_position"])


def test_a_splice_site_takes_the_exon_and_the_codon_beside_it(genome):
    columns = ["exon", "protein_position"]
    assert genome.call("plain", "GTATT", "ATATT")[columns].tolist() == [2, 6]
    assert genome.call("plain", "TTCAG", "TTCAT")[columns].tolist() == [3, 7]


def test_a_gene_that_cannot_be_read_still_has_its_name_codons_and_frameshifts(genome):
    columns = ["gene", "consequence", "protein_position", "protein_change"]
    assert genome.call("twice", "AGCCT", "AGACT")[columns].tolist() == ["twice", "coding_sequence_variant", 3, ""]
    assert genome.call("twice", "AGCCT", "ACCT")[columns].tolist() == ["twice", "frameshift_variant", 3, ""]


def test_a_wrong_reference_allele_gets_no_protein_change(genome):
    site = genome.site("plain", "GCGA", "GCAA")
    sites = pd.concat([site, site.assign(ref="AAAA"), site.assign(chrom="2")]).set_axis(list("abc"))
    found = protein_changes(genome.catalogue, genome.catalogue.gene(["PLAIN"]), sites)
    assert found["protein_change"].to_dict() == {"a": "p.Arg6Gln", "b": "", "c": ""}


def test_residues_are_named_from_one(genome):
    transcript = genome.catalogue.gene(["SELENO"])
    assert [transcript.amino_acid(residue) for residue in (0, 1, 4, 6, 7)] == ["", "Met", "Sec", "Ter", ""]
