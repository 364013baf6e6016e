"""Tiny simulated inputs for every reader, and a command for every kind of data set."""

from pathlib import Path

import numpy as np
import pybigtools

from conatlas.data.sources import BUNDLED
from tests import made_up, made_up_genes
from tests.made_up import table, vcf
from tests.made_up_population import STRAINS, write_population

ALIGNMENT = "simulated.maf --reference ref --outgroups near,far"
CLASSES = f"{ALIGNMENT} --neutral neutral.bed --regions elements.bed"
GENES = "--genome genome.fa --genes genes.gtf"
WRITERS = [
    "genome import genome.fa --assembly toy",
    "genes import genes.gtf --assembly toy",
    "mutability --genome toy-genome --genes toy-gene-models",
    "constraint --counts counts.tsv --calibration exac-constraint --name toy-counts",
    "dnm calls.tsv --trios 9 --name toy-cohort",
    "states import model.txt --assembly mm10 --name toy-imported --segmentation segments.bed",
    "states train states.maf --reference mm10 --states 3 --iterations 2 --name toy",
    "states segment states.maf --reference mm10 --model toy",
    "states enrich toy-segments peaks.bed --name toy-enrichment",
    "states alleles states.maf --reference mm10 --model toy",
    "states import-alleles alleles.tsv --model toy --name toy-imported-alleles",
    "states changes toy-alleles peaks.bed --name toy-changes",
    "fitcons fit class.ins --name toy-fit",
    f"fitcons build {CLASSES} --strains {','.join(STRAINS)} --name toy-fitcons",
    f"fitcons divergence {CLASSES} --name toy-fitconsd",
    f"scores train {ALIGNMENT} --ignore-species {','.join(STRAINS)} --name toy-model",
    "scores apply short.maf --model toy-model --name toy-depletion",
    "scores import cadd.tsv --assembly toy --name toy-imported-scores",
    "scores evaluate labelled.tsv --name toy-labelled",
]


def write_inputs(folder: Path):
    write_population(folder, 30_000)
    genome = made_up_genes.write_catalogue(folder, 4, 0, codons=20)["1"]
    letters = made_up.planted_bases(300, 0)
    changes = [(1, at + 1, genome[at], "ACGT"[genome[at] == "A"]) for at in range(14, 200, 20)]
    genes = ("SCN2A", "CHD8", "TTN", "DYRK1A")
    calls = [
        (f"simulated{n}", gene, kind, 2, 1000 + n, "A", "G") for n, gene in enumerate(genes) for kind in ("mis", "lof")
    ]
    calls = [("child", "gene", "class", "chrom", "pos", "ref", "alt"), *calls]
    csq = '##INFO=<ID=CSQ,Number=.,Type=String,Description="Format: Allele|Consequence|SYMBOL">\n'
    counts = [("gene", "obs_syn", "obs_mis", "obs_lof", "exp_syn", "exp_mis", "exp_lof")]
    sites = ["M 0.9997"] * 6 + ["L 0.9997 0.0001", "H 0.9997 0.0001"]
    rows = [("chrom", "pos", "label", "effect", "consequence", "af", "a", "b")]
    rows += [(1, 100 + n, n % 2, n / 7, "xy"[n % 3 > 0], n / 50, n * 7 % 11, n % 5) for n in range(12)]
    gff = [("gene", "ID=g;Name=G"), ("mRNA", "ID=t;Parent=g"), ("exon", "Parent=t"), ("CDS", "Parent=t")]
    texts = {
        "calls.tsv": table(calls),
        "calls.xlsx": made_up.xlsx(Calls=calls),
        "calls.vcf": vcf([(2, 9 + n, "A", "G", ".", f"CSQ=G|stop_gained|{gene}") for n, gene in enumerate(genes)], csq),
        "children.tsv": table([("child", "sex", "iq"), *((f"simulated{n}", "MF"[n % 2], 80 + n) for n in range(9))]),
        "rates.tsv": table([("gene", "syn", "mis", "lof"), *((gene, 1e-5, 3e-5, 4e-6) for gene in genes)]),
        "sets.gmt": table([("first", "about", *genes[:2]), ("second", "about", *genes[1:])]),
        "counts.tsv": table(counts + [(gene, 50, 60 + n, n, 52.5, 110.5, 9.5) for n, gene in enumerate(genes)]),
        "gene_scores.tsv": table([("gene", "rvis"), *((gene, n - 1.5) for n, gene in enumerate(genes))]),
        "variants.vcf": vcf([(*row, "PASS", "AC=1;AN=4000") for row in changes]),
        "variants.tsv": table([("chrom", "pos", "ref", "alt"), *changes]),
        "genes.gff3": table(("1", "simulated", kind, 13, 60, ".", "+", 0, about) for kind, about in gff),
        "genes.bed": "1\t10\t90\tG\t0\t+\t12\t88\t0\t2\t30,30,\t0,50,\n",
        "depth.bedgraph": "1\t0\t100\t20\n1\t100\t300\t60.5\n",
        "trinucleotides.txt": (BUNDLED / "trinucleotide_rates.txt").read_text(),
        "model.txt": made_up.model_text(),
        "emissions.txt": made_up.emissions_text(),
        "tree.nwk": made_up.TREE,
        "enrichments.txt": made_up.ENRICHMENTS,
        "species.tsv": "species\tname\tclade\nrn6\tRat\tMammal\nhg38\tHuman\tMammal\ngalGal6\tChicken\tBird\n",
        "segments.bed": made_up.SEGMENTS,
        "peaks.bed": "chr1\t10\t90\nchr1\t120\t200\n",
        "lift.chain": "chain 1 chr1 3000000 + 0 130 chr1 3000000 + 0 133 1\n10 2 5\n118\n\n",
        "states.maf": made_up.bases_maf(letters[:, :150], 0) + made_up.bases_maf(letters[:, 150:], 150),
        "short.maf": "a\n"
        + "".join(f"s {name}.chr1 0 8 + 30000 ACGTTGCA\n" for name in ("ref", "near", "far", *STRAINS)),
        "alleles.tsv": table([("chrom", "pos", "ref", *"ACGT"), *(("chr1", 5 + n, "A", 1, 2, 3, 1) for n in range(5))]),
        "class.ins": "samples 108\nblock b theta 0.001 lambda 0.004\n"
        + "".join(f"site s {site}\n" for site in sites)
        + "beta 0.75 0.21 0.04\n",
        "cadd.tsv": table([("#Chrom", "Pos", "Ref", "Alt", "RawScore", "PHRED"), *((*row, 0.5, 9) for row in changes)]),
        "track.wig": "fixedStep chrom=1 start=10 step=2\n0.25\n0.5\nvariableStep chrom=2 span=2\n11 0.5\n",
        "chr1.rates": "0\t0\n2.5\t0.25\n2.5\t-1\n",
        "labelled.tsv": table(rows),
    }
    for name, contents in texts.items():
        (folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    values = (("1", int(start), int(start) + 50, 30.0) for start in np.arange(0, 300, 50))
    pybigtools.open(str(folder / "depth.bw"), "w").write({"1": len(genome)}, values)
