"""The published genes' files, rewritten in a scratch folder. Each function returns a genome and gene models."""

import pandas as pd

from tests.made_up_genes import gtf, on_strand


def hundred_genes(mirror, folder):
    """Exons with three intron bases on each side, end to end. Every other gene goes on the minus strand."""
    genome = ""
    lines = []
    pieces_by_gene = _pieces_by_gene(mirror / "denovo/sequence/exons_100genes/100genes.fa")
    for number, (gene, pieces) in enumerate(pieces_by_gene.items()):
        strand = "-" if number % 2 else "+"
        sequence, parts = on_strand(strand, *_joined(pieces))
        lines.append(gtf(gene, "chr1", strand, parts, offset=len(genome)))
        genome += sequence
    (folder / "hundred.fa").write_text(f">1\n{genome}\n")
    (folder / "hundred.gtf").write_text("".join(lines))
    return folder / "hundred.fa", folder / "hundred.gtf"


def _pieces_by_gene(fasta):
    """A record is an exon, whose name begins with its gene, or that exon's splice site, ending in ;3SS or ;5SS."""
    genes = {}
    for record in fasta.read_text().split(">")[1:]:
        name, *lines = record.split()
        gene, *_ = name.split(";")
        genes.setdefault(gene, {})[name] = "".join(lines)
    return genes


def _joined(pieces):
    exons = [name for name in pieces if not name.endswith("SS")]
    sequence = "N"
    parts = []
    for exon in exons:
        if exon != exons[0]:
            sequence += pieces[f"{exon};3SS"][:3]
        parts.append((len(sequence), len(sequence) + len(pieces[exon])))
        sequence += pieces[exon]
        if exon != exons[-1]:
            sequence += pieces[f"{exon};5SS"][1:]
    return sequence + "N", parts


def chr3_segment(mirror, folder):
    source = mirror / "denovo/sequence/chr3_segment"
    coding_exons = pd.read_csv(source / "BioMart_human_GRCh37_chr3_segment.txt", sep="\t").dropna()
    lines = []
    for (gene, transcript, sign), exons in coding_exons.groupby(["gene.name", "cds.id", "strand"]):
        starts = exons["chr.coding.start"].astype(int) - 1
        ends = exons["chr.coding.end"].astype(int)
        strand = "-" if sign < 0 else "+"
        lines.append(gtf(gene, "chr3", strand, list(zip(starts, ends, strict=True)), transcript=transcript))
    (folder / "chr3.gtf").write_text("".join(lines))
    return source / "chr3_segment.fa", folder / "chr3.gtf"


def brca1(mirror, folder):
    """Its GFF3 is one base off."""
    source = mirror / "denovo/sequence/brca1"
    rows = pd.read_csv(source / "brca1_gencodev19.gff3", sep="\t", comment="#", header=None)
    start_and_end = [3, 4]
    rows[start_and_end] = (rows[start_and_end] - 1).clip(lower=1)
    rows.to_csv(folder / "brca1.gff3", sep="\t", header=False, index=False)
    return source / "ref_brca1.fa", folder / "brca1.gff3"
