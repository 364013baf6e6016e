"""Simulated genomes and gene models, and a naive reading of them."""

from itertools import pairwise, product

import numpy as np

from tests import made_up

# NCBI's translation table 1, in its own order of TCAG.
CODE = dict(
    zip(
        map("".join, product("TCAG", repeat=3)),
        "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG",
        strict=True,
    )
)
SENSE = np.array([codon for codon, acid in CODE.items() if acid != "*"])


def reverse(text):
    return text[::-1].translate(str.maketrans("ACGT", "TGCA"))


def letters(random, count):
    return np.frombuffer(b"ACGT", np.uint8)[random.integers(4, size=count)].tobytes().decode()


def translate(text):
    return "".join(CODE.get(text[at : at + 3], "X") for at in range(0, len(text) - 2, 3))


def gene(random, codons, exons, intron=12, flank=12):
    """Its letters on the plus strand, and its coding parts with the stop codon."""
    coding = "ATG" + "".join(random.choice(SENSE, codons)) + random.choice(["TAA", "TAG", "TGA"])
    cuts = [0, *np.sort(random.choice(np.arange(1, len(coding)), exons - 1, replace=False)), len(coding)]
    text, parts = letters(random, flank), []
    for first, last in pairwise(cuts):
        text += f"GT{letters(random, intron - 4)}AG" if parts else ""
        parts.append((len(text), len(text) + last - first))
        text += coding[first:last]
    return text + letters(random, flank), parts


def flipped(text, parts):
    return reverse(text), [(len(text) - end, len(text) - start) for start, end in parts[::-1]]


def gtf(name, chrom, strand, parts, offset=0, more="", kinds=("exon", "CDS")):
    attributes = f'gene_id "{name}"; transcript_id "{name}-1"; gene_name "{name}";{more}'
    rows = (
        [chrom, "simulated", kind, offset + a + 1, offset + b, ".", strand, ".", attributes]
        for kind in kinds
        for a, b in parts
    )
    return made_up.table(rows)


def write_catalogue(folder, genes, seed, codons=60, exons=3, intron=12, chromosomes=("1",), names=None):
    """Writes genome.fa and genes.gtf. Returns each chromosome's letters."""
    random, texts, lines = np.random.default_rng(seed), {chrom: [] for chrom in chromosomes}, []
    sizes = dict.fromkeys(chromosomes, 0)
    for number in range(genes):
        chrom, own = (
            chromosomes[number % len(chromosomes)],
            gene(random, random.integers(codons // 2, codons * 3 // 2), exons, intron),
        )
        (text, parts), strand = (own, "+") if random.random() < 0.5 else (flipped(*own), "-")
        lines.append(gtf(names[number] if names else f"simulated{number}", f"chr{chrom}", strand, parts, sizes[chrom]))
        texts[chrom].append(text)
        sizes[chrom] += len(text)
    genome = {chrom: "".join(own) for chrom, own in texts.items()}
    with (folder / "genome.fa").open("w") as file:
        file.writelines(f">{chrom} simulated\n{text}\n" for chrom, text in genome.items())
    (folder / "genes.gtf").write_text("".join(lines))
    return genome
