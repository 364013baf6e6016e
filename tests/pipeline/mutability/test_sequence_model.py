"""Mutability and consequences against mutating and translating."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from conatlas.data.errors import InputError
from conatlas.data.sources import BUNDLED
from conatlas.data.store import Store
from conatlas.pipeline.genome.variants.consequences import consequences
from conatlas.pipeline.mutability.model import Inputs, SequenceModel, open_model
from tests import made_up_genes
from tests.conftest import quiet
from tests.made_up_genes import gtf, on_strand, random_bases, reverse_complement, translate

MU = pd.read_csv(BUNDLED / "trinucleotide_rates.txt", sep=" ").set_index(["from", "to"])["mu_snp"].to_dict()
SEVERITY = [
    "outside",
    "synonymous_variant",
    "missense_variant",
    "inframe_insertion",
    "inframe_deletion",
    "start_lost",
    "stop_lost",
    "frameshift_variant",
    "stop_gained",
    "splice_donor_variant",
    "splice_acceptor_variant",
]
CLASSES = {
    "synonymous_variant": "syn",
    "missense_variant": "mis",
    "start_lost": "mis",
    "stop_gained": "non",
    "stop_lost": "stop_lost",
    "splice_donor_variant": "splice",
    "splice_acceptor_variant": "splice",
}
CODING_BASES = 33  # of a simulated gene: nine codons between a start and a stop


def model_of(folder, sequence, gene_models, chrom="chr1"):
    (folder / "genome.fa").write_text(f">{chrom}\n{sequence}\n")
    (folder / "genes.gtf").write_text(gene_models)
    return open_model(Store(folder / "store"), Inputs(str(folder / "genome.fa"), str(folder / "genes.gtf")), quiet)


def rates_of(folder, sequence, gene_models):
    with model_of(folder, sequence, gene_models) as model:
        return model.rates().table.set_index("gene")


def coding_positions(parts):
    return [position for start, end in parts for position in range(start, end)]


def naive_splice_effect(parts, start, end):
    first_bases = {
        "splice_acceptor_variant": [exon_start - 2 for exon_start, _ in parts[1:]],
        "splice_donor_variant": [exon_end for _, exon_end in parts[:-1]],
    }
    for term, sites in first_bases.items():
        for site in sites:
            replaces_a_base = {site, site + 1} & set(range(start, end))
            inserts_between = start == end == site + 1
            if replaces_a_base or inserts_between:
                return term
    return None


def touches_coding_sequence(parts, start, end):
    positions = coding_positions(parts)
    if start < end:
        return bool(set(positions) & set(range(start, end)))
    is_within_gene = positions[0] < start <= positions[-1]
    return is_within_gene and any(exon_start <= start <= exon_end for exon_start, exon_end in parts)


def spliced_after_change(sequence, parts, start, end, new):
    """The exons' edges move along with the bases."""
    mutated = sequence[:start] + new + sequence[end:]
    growth = len(new) - (end - start)
    coding = ""
    for exon_start, exon_end in parts:
        moved_start = exon_start + growth if exon_start > start else exon_start
        moved_end = exon_end + growth if exon_end >= end else exon_end
        coding += mutated[moved_start:moved_end]
    return coding


def naive_effect_at(sequence, parts, start, end, new):
    """On the plus strand: replace sequence[start:end] by `new`, splice and translate."""
    if splice_effect := naive_splice_effect(parts, start, end):
        return splice_effect
    if not touches_coding_sequence(parts, start, end):
        return "outside"
    positions = coding_positions(parts)
    growth = len(new) - (end - start)
    if growth and start < positions[0]:
        return "start_lost"
    if growth and end > positions[-1] + 1:
        return "stop_lost"

    coding = spliced_after_change(sequence, parts, start, end, new)
    old_protein = translate("".join(sequence[position] for position in positions))
    protein = translate(coding)
    if not coding.startswith("ATG"):
        return "start_lost"
    if growth % 3:
        if sum(position < start for position in positions) < len(positions) - 3:
            return "frameshift_variant"
        read_on = translate(coding + sequence[positions[-1] + 1 :])
        return "synonymous_variant" if read_on.startswith(old_protein) else "stop_lost"
    if protein.startswith(old_protein):
        return "synonymous_variant"
    if "*" not in protein:
        return "stop_lost"
    if protein.index("*") < min(len(old_protein), len(protein)) - 1:
        return "stop_gained"
    if not growth:
        return "missense_variant"
    return "inframe_insertion" if growth > 0 else "inframe_deletion"


def naive_effect(sequence, parts, mutated):
    """The mildest of all shortest ways to write the change."""
    growth = len(mutated) - len(sequence)
    for replaced in range(max(0, -growth), 20):
        effects = []
        for start in range(len(sequence) - replaced + 1):
            end = start + replaced
            if mutated.startswith(sequence[:start]) and mutated[end + growth :] == sequence[end:]:
                effects.append(naive_effect_at(sequence, parts, start, end, mutated[start : end + growth]))
        if effects:
            return min(effects, key=SEVERITY.index)
    raise AssertionError


class Variant(NamedTuple):
    start: int
    ref: str
    alt: str


@dataclass
class SimulatedGene:
    sequence: str  # as on the plus strand
    parts: list
    strand: str
    stop_in_cds: bool

    @property
    def genome(self):
        return self.turned(self.sequence)

    def turned(self, bases):
        """From the genome's strand to the gene's, or back."""
        return bases if self.strand == "+" else reverse_complement(bases)

    def gene_models(self):
        cds = self.parts
        if not self.stop_in_cds:
            stop_codon = coding_positions(self.parts)[-4] + 1
            cds = [(start, min(end, stop_codon)) for start, end in self.parts if start < stop_codon]
        lines = ""
        for feature, parts in (("CDS", cds), ("exon", self.parts)):
            _, placed = on_strand(self.strand, self.sequence, parts)
            lines += gtf("g", 1, self.strand, placed, features=[feature])
        return lines

    def every_snv(self):
        genome = self.genome
        sites = range(1, len(genome) - 1)
        return [Variant(start, genome[start], alt) for start in sites for alt in "ACGT" if alt != genome[start]]

    def longer_variants(self, random):
        variants = []
        for start in random.integers(5, len(self.genome) - 10, 120):
            ref = self.genome[start : start + random.choice([1, 1, 2, 3, 4, 7])]
            alt = ref[0] + random_bases(random, random.choice([0, 0, 1, 2, 3, 6]))
            if alt != ref:
                variants.append(Variant(start, ref, alt))
        return variants

    def naive_effect(self, variant):
        genome = self.genome
        mutated = genome[: variant.start] + variant.alt + genome[variant.start + len(variant.ref) :]
        return naive_effect(self.sequence, self.parts, self.turned(mutated))

    def naive_rate(self, snv):
        before, _, after = self.genome[snv.start - 1 : snv.start + 2]
        return MU[self.turned(before + snv.ref + after), self.turned(before + snv.alt + after)]


class Case(NamedTuple):
    gene: SimulatedGene
    naive_effects: dict  # by variant
    model: SequenceModel


# The number of exons, the strand, and whether the CDS includes the stop codon.
SHAPES = list(product([1, 2, 3, 4, 5, 6], "+-", [True, False]))


@pytest.fixture(scope="module", params=SHAPES, ids=str)
def case(request, tmp_path_factory):
    exons, strand, stop_in_cds = request.param
    random = np.random.default_rng(SHAPES.index(request.param))
    sequence, parts = made_up_genes.gene(random, codons=9, exons=exons)
    gene = SimulatedGene(sequence, parts, strand, stop_in_cds)
    variants = gene.every_snv() + gene.longer_variants(random)
    with model_of(tmp_path_factory.mktemp("gene"), gene.genome, gene.gene_models()) as model:
        yield Case(gene, {variant: gene.naive_effect(variant) for variant in variants}, model)


def test_every_kind_of_variant_gets_the_consequence_of_translating_it(case):
    variants = list(case.naive_effects)
    found, reference_checks = consequences(case.model.catalogue, pd.DataFrame(variants).assign(chrom="1"))
    assert list(reference_checks) == [len(variants), 0]
    terms = found["consequence"].where(found["consequence"].isin(SEVERITY), "outside")
    assert dict(zip(variants, terms, strict=True)) == case.naive_effects


def test_a_lone_variant_at_the_end_of_the_stop_codon_has_its_gene_read(case):
    lost = [variant for variant in case.gene.every_snv() if case.naive_effects[variant] == "stop_lost"]
    last = lost[-1] if case.gene.strand == "+" else lost[0]
    found, _ = consequences(case.model.catalogue, pd.DataFrame([last]).assign(chrom="1"))
    assert found[["consequence", "protein_position"]].to_numpy().tolist() == [["stop_lost", CODING_BASES // 3]]


def test_a_genes_rates_are_the_sums_over_its_translated_substitutions(case):
    sums = dict.fromkeys(CLASSES.values(), 0.0)
    for snv in case.gene.every_snv():
        term = case.naive_effects[snv]
        if term in CLASSES:
            sums[CLASSES[term]] += case.gene.naive_rate(snv)
    rates = case.model.rates().table.iloc[0]
    assert rates["bp"] == CODING_BASES
    assert rates[list(sums)].tolist() == pytest.approx(list(sums.values()), rel=1e-12)
    assert rates["lof"] == pytest.approx(sums["non"] + sums["splice"] + CODING_BASES * 6.334135e-10)


@pytest.fixture(scope="module")
def rival_transcripts(tmp_path_factory):
    """The sums of a genome with an open frame from 2 to 65, then stop codons, and then a gene of mostly N."""
    sequence = "CC" + "ATG" * 20 + "TAACC" + "ATGTAAAAATAA" + "ATG" + "N" * 9 + "TAACC"

    def transcript(gene, name, start, end, attributes=""):
        return gtf(gene, 1, "+", [(start, end)], transcript=name, attributes=attributes)

    lines = [
        transcript("a", "longest", 2, 65),
        transcript("a", "canonical", 5, 65, ' tag "Ensembl_canonical";'),
        transcript("a", "mane", 8, 65, ' tag "MANE_Select";'),
        transcript("b", "broken", 2, 79, ' tag "MANE_Select";'),
        transcript("b", "short", 50, 65),
        transcript("b", "long", 20, 65),
        transcript("b", "decayed", 2, 65, ' transcript_type "nonsense_mediated_decay";'),
        transcript("c", "masked", 79, 94),
        transcript("d", "beyond", 59, 200),
        gtf("e", 2, "+", [(2, 65)], transcript="elsewhere"),
        gtf("f", 1, "+", [(2, 65)], transcript="untranslated", features=["exon"]),
    ]
    with model_of(tmp_path_factory.mktemp("rivals"), sequence.lower(), "".join(lines)) as model:
        return model.sums


def test_a_gene_takes_its_mane_transcript_or_else_its_longest_readable_one(rival_transcripts):
    assert rival_transcripts.genes.set_index("gene")["transcript"].to_dict() == {"a": "mane", "b": "long"}


def test_every_other_transcript_is_listed_with_its_reason(rival_transcripts):
    assert rival_transcripts.skipped.set_index("transcript")["reason"].to_dict() == {
        "longest": "the gene has a better transcript",
        "canonical": "the gene has a better transcript",
        "short": "the gene has a better transcript",
        "broken": "has stop codons inside",
        "decayed": "is not of a protein-coding type",
        "masked": "over 10% of its bases are N",
        "beyond": "runs off the end of its sequence",
        "elsewhere": "its sequence is not in the genome",
        "untranslated": "has no coding sequence",
    }


MITOCHONDRIAL_GENE = "CC" + "ATG" + "TGA" + "ATA" + "AGA" + "CC"  # in vertebrates: Met, Trp, Met and stop


def test_mitochondria_have_their_own_code(tmp_path):
    sites = pd.DataFrame({"chrom": "M", "start": [7, 10, 13], "ref": "A", "alt": ["G", "G", "C"]})
    with model_of(tmp_path, MITOCHONDRIAL_GENE, gtf("g", "MT", "+", [(2, 14)]), chrom="chrM") as model:
        found, _ = consequences(model.catalogue, sites)
    assert found["consequence"].tolist() == ["synonymous_variant", "synonymous_variant", "stop_lost"]


def test_a_mitochondrial_gene_cannot_be_read_in_the_nucleus(tmp_path):
    with pytest.raises(InputError, match="do not fit"):
        rates_of(tmp_path, MITOCHONDRIAL_GENE, gtf("g", 1, "+", [(2, 14)]))


def test_an_n_takes_away_only_the_rates_that_depend_on_it(tmp_path):
    sequence = "CCATG" + "GCC" * 30 + "TAACC"
    gene_models = gtf("g", 1, "+", [(2, 98)])
    whole = rates_of(tmp_path, sequence, gene_models).loc["g", ["syn", "mis"]]
    with_n = rates_of(tmp_path, sequence[:12] + "N" + sequence[13:], gene_models).loc["g", ["syn", "mis"]]
    lost = 0
    for before, base, after in ("CGC", "GCC", "CCG"):
        lost += sum(MU[before + base + after, before + new + after] for new in "ACGT" if new != base)
    assert (whole - with_n).sum() == pytest.approx(lost)
