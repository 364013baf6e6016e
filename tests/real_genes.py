"""The published genes' files, rewritten in a scratch folder as a genome and gene models."""

from itertools import groupby

import pandas as pd

from tests.made_up_genes import flipped, gtf


def hundred_genes(mirror, folder):
    """Exons with three intron bases on each side, end to end. Every other gene goes on the minus strand."""
    records = (mirror / "denovo/sequence/exons_100genes/100genes.fa").read_text().split(">")[1:]
    pieces = {record.split()[0]: "".join(record.split()[1:]) for record in records}
    genome, lines = "", []
    for number, (gene, names) in enumerate(groupby(pieces, key=lambda name: name.split(";")[0])):
        text, parts, exons = "N", [], [name for name in names if not name.endswith("SS")]
        for name in exons:
            text += pieces[f"{name};3SS"][:3] if parts else ""
            parts.append((len(text), len(text) + len(pieces[name])))
            text += pieces[name] + ("N" if name == exons[-1] else pieces[f"{name};5SS"][1:])
        text, parts = flipped(text, parts) if number % 2 else (text, parts)
        lines.append(gtf(gene, "chr1", "+-"[number % 2], parts, len(genome)))
        genome += text
    (folder / "hundred.fa").write_text(f">1\n{genome}\n")
    (folder / "hundred.gtf").write_text("".join(lines))
    return folder / "hundred.fa", folder / "hundred.gtf"


def chr3_segment(mirror, folder):
    source = mirror / "denovo/sequence/chr3_segment"
    rows, lines = pd.read_csv(source / "BioMart_human_GRCh37_chr3_segment.txt", sep="\t"), []
    for (gene, name, strand), own in rows.dropna().groupby(["gene.name", "cds.id", "strand"]):
        parts = zip(own["chr.coding.start"].astype(int) - 1, own["chr.coding.end"].astype(int), strict=True)
        lines.append(gtf(gene, "chr3", "+-"[int(strand < 0)], list(parts)).replace(f"{gene}-1", name))
    (folder / "chr3.gtf").write_text("".join(lines))
    return source / "chr3_segment.fa", folder / "chr3.gtf"


def brca1(mirror, folder):
    """Its GFF3 is one base off."""
    source = mirror / "denovo/sequence/brca1"
    rows = pd.read_csv(source / "brca1_gencodev19.gff3", sep="\t", comment="#", header=None)
    rows[[3, 4]] = (rows[[3, 4]] - 1).clip(lower=1)
    rows.to_csv(folder / "brca1.gff3", sep="\t", header=False, index=False)
    return source / "ref_brca1.fa", folder / "brca1.gff3"
