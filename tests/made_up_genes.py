"""Simulated genomes and gene models, and a naive reading of them."""

from itertools import pairwise, product

import numpy as np

from conatlas.data.alleles import BASE_NUMBER, Bases
from conatlas.pipeline.conshmm.alleles.simulate import simulate_sites
from tests import made_up

# NCBI's translation table 1, in its own order of TCAG.
CODONS = ["".join(codon) for codon in product("TCAG", repeat=3)]
CODE = dict(zip(CODONS, "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG", strict=True))
SENSE_CODONS = np.array([codon for codon, amino_acid in CODE.items() if amino_acid != "*"])


def reverse_complement(sequence):
    return sequence[::-1].translate(str.maketrans("ACGT", "TGCA"))


def random_bases(random, count):
    return np.frombuffer(b"ACGT", np.uint8)[random.integers(4, size=count)].tobytes().decode()


def translate(sequence):
    return "".join(CODE.get(sequence[start : start + 3], "X") for start in range(0, len(sequence) - 2, 3))


def gene(random, codons, exons, intron=12, flank=12):
    """Its sequence on the plus strand, and its coding parts with the stop codon."""
    coding = "ATG" + "".join(random.choice(SENSE_CODONS, codons)) + random.choice(["TAA", "TAG", "TGA"])
    junctions = np.sort(random.choice(np.arange(1, len(coding)), exons - 1, replace=False))
    sequence = random_bases(random, flank)
    parts = []
    for start, end in pairwise([0, *junctions, len(coding)]):
        if parts:
            sequence += f"GT{random_bases(random, intron - 4)}AG"
        parts.append((len(sequence), len(sequence) + end - start))
        sequence += coding[start:end]
    return sequence + random_bases(random, flank), parts


def on_strand(strand, sequence, parts):
    """A plus-strand gene's sequence and parts, as they are when the gene lies on this strand."""
    if strand == "+":
        return sequence, parts
    return reverse_complement(sequence), [(len(sequence) - end, len(sequence) - start) for start, end in parts[::-1]]


def gtf(name, chrom, strand, parts, *, offset=0, transcript="", attributes="", features=("exon", "CDS")):
    transcript = transcript or f"{name}-1"
    all_attributes = f'gene_id "{name}"; transcript_id "{transcript}"; gene_name "{name}";{attributes}'
    rows = (
        [chrom, "simulated", feature, offset + start + 1, offset + end, ".", strand, ".", all_attributes]
        for feature in features
        for start, end in parts
    )
    return made_up.table(rows)


def write_catalogue(folder, genes, seed, codons=60, exons=3, intron=12, chromosomes=("1",), names=None):
    """Writes genome.fa and genes.gtf, with the genes dealt to the chromosomes in turn. Returns their sequences."""
    random = np.random.default_rng(seed)
    pieces = {chrom: [] for chrom in chromosomes}
    sizes = dict.fromkeys(chromosomes, 0)
    lines = []
    for number in range(genes):
        chrom = chromosomes[number % len(chromosomes)]
        name = names[number] if names else f"simulated{number}"
        sequence, parts = gene(random, random.integers(codons // 2, codons * 3 // 2), exons, intron)
        strand = "+" if random.random() < 0.5 else "-"
        sequence, parts = on_strand(strand, sequence, parts)
        lines.append(gtf(name, f"chr{chrom}", strand, parts, offset=sizes[chrom]))
        pieces[chrom].append(sequence)
        sizes[chrom] += len(sequence)
    genome = {chrom: "".join(sequences) for chrom, sequences in pieces.items()}
    with (folder / "genome.fa").open("w") as file:
        file.writelines(f">{chrom} simulated\n{sequence}\n" for chrom, sequence in genome.items())
    (folder / "genes.gtf").write_text("".join(lines))
    return genome


def rare_variants(genome, count, seed, chrom="1"):
    """Drawn from the trinucleotide rates: chrom, pos, ref, alt, filter and info."""
    ref = BASE_NUMBER[list(genome[chrom].encode())]
    sites = simulate_sites(Bases(chrom, np.arange(len(ref)), ref, np.empty((5, 0))), count, seed)
    sites = sites.assign(start=sites["start"] + 1, filter="PASS", info="AF=0.0001")
    return sites.rename(columns={"start": "pos"}).reset_index(drop=True)


def vcf(variants):
    return made_up.vcf(variants.to_numpy().tolist())
