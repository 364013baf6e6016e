"""Simulated cohorts, written as annotators and joint callers write them."""

import random
import subprocess
from collections import Counter
from typing import NamedTuple

import numpy as np

from tests.made_up import table

CHROM_OF_GENE = {
    "SCN2A": "2",
    "CHD8": "14",
    "POGZ": "1",
    "ADNP": "20",
    "ARID1B": "6",
    "GRIN2B": "12",
    "TTN": "2",
    "DYRK1A": "21",
}
CSQ_FIELDS = "Allele|Consequence|IMPACT|SYMBOL|Gene|Feature_type|Feature|BIOTYPE|SYMBOL_SOURCE|CANONICAL"
ANN_FIELDS = (
    "Allele | Annotation | Annotation_Impact | Gene_Name | Gene_ID | Feature_Type | Feature_ID | Transcript_BioType"
)
BCSQ_FIELDS = "Consequence|gene|transcript|biotype|strand|amino_acid_change|dna_change"
CSQ = f'##INFO=<ID=CSQ,Number=.,Type=String,Description="From Ensembl VEP. Format: {CSQ_FIELDS}">\n'
META = {
    "vep": CSQ,
    "vep --minimal": CSQ,
    "snpeff": f"##INFO=<ID=ANN,Number=.,Type=String,Description=\"Functional annotations: '{ANN_FIELDS}' \">\n",
    "bcftools": f'##INFO=<ID=BCSQ,Number=.,Type=String,Description="From csq. Format: {BCSQ_FIELDS}">\n',
    "annovar": "",
}
FORMATS = "".join(
    f'##FORMAT=<ID={key},Number={number},Type={kind},Description="Simulated">\n'
    for key, number, kind in [("GT", 1, "String"), ("AD", "R", "Integer"), ("DP", 1, "Integer"), ("GQ", 1, "Integer")]
)
CONTIGS = "".join(f"##contig=<ID={chrom}>\n" for chrom in sorted(set(CHROM_OF_GENE.values())))


class Planted(NamedTuple):
    """An effect's class, and what each annotator calls it."""

    tested_class: str | None
    sequence_ontology: str
    bcftools: str
    annovar: str


EFFECTS = {
    "synonymous": Planted("syn", "synonymous_variant", "synonymous", "synonymous_SNV"),
    "missense": Planted("mis", "missense_variant", "missense", "nonsynonymous_SNV"),
    "nonsense": Planted("lof", "stop_gained", "stop_gained", "stopgain"),
    "frameshift": Planted("lof", "frameshift_variant", "frameshift", "frameshift_deletion"),
    "in-frame": Planted(None, "inframe_deletion", "inframe_deletion", "nonframeshift_deletion"),
    "intron": Planted(None, "intron_variant", "intron", "."),
}
MOST_READS = 99


def joint_vcf(samples, lines, meta=CSQ):
    """Each line is chrom, pos, ref, alt, info, format and a cell for each sample."""
    header = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO"]
    if samples:
        header += ["FORMAT", *samples]
    rows = [[chrom, pos, ".", ref, alt, 50, "PASS", *rest] for chrom, pos, ref, alt, *rest in lines]
    return f"##fileformat=VCFv4.2\n{CONTIGS}{FORMATS}{meta}" + table([header, *rows])


def csq(allele, term, gene, transcript="ENST1", biotype="protein_coding", canonical=""):
    """One of VEP's annotations, with the `CSQ_FIELDS`."""
    return f"{allele}|{term}|HIGH|{gene}||Transcript|{transcript}|{biotype}|HGNC|{canonical}"


def _minimal(ref, alt):
    while ref and alt and ref[-1] == alt[-1]:
        ref, alt = ref[:-1], alt[:-1]
    while ref and alt and ref[0] == alt[0]:
        ref, alt = ref[1:], alt[1:]
    return alt or "-"


def _alleles(chance):
    """A reference allele, and one to three alternate ones with their effects."""
    ref = "C" + "AGTC"[: chance.choice([0, 0, 1, 3])]
    possible = {base + ref[1:]: chance.choice(["synonymous", "missense", "nonsense"]) for base in "AGT"}
    possible["C" + chance.choice("AGT") + ref[1:]] = "frameshift"
    if len(ref) > 1:
        possible["C"] = "frameshift" if len(ref) == 2 else "in-frame"
    return ref, dict(chance.sample(sorted(possible.items()), chance.choice([1, 1, 2, 3])))


def _annovar_info(gene, effects):
    keys = "Func.refGene=exonic;Gene.refGene={};ExonicFunc.refGene={};Func.ensGene=exonic;ALLELE_END"
    return ";".join(keys.format(gene, EFFECTS[effect].annovar) for effect in effects)


def _on_transcript(number, effect, *, is_substitution):
    """The effect and biotype. Of three transcripts, one has the planted effect, one a milder, and one decays."""
    if number % 3 == 0:
        return effect, "protein_coding"
    if number % 3 == 1:
        return "intron", "protein_coding"
    return "nonsense" if is_substitution else effect, "nonsense_mediated_decay"


def _vep_label(annotator, ref, alt, alts):
    if annotator == "vep --minimal":
        return _minimal(ref, alt)
    has_indel = any(len(allele) != len(ref) for allele in alts)
    if has_indel and all(allele[0] == ref[0] for allele in alts):
        return alt[1:] or "-"
    return alt


def _listed_info(annotator, *, gene, pos, ref, effects, transcripts, chance):
    """CSQ, ANN or BCSQ, with an annotation for each allele and transcript in a random order."""
    annotations = []
    for alt, planted in effects.items():
        for number in range(transcripts):
            effect, biotype = _on_transcript(number, planted, is_substitution=len(alt) == len(ref))
            term = EFFECTS[effect].sequence_ontology
            transcript = f"ENST{number}"
            if annotator == "bcftools":
                change = "" if effect == "intron" else f"|+|4Y>4*|{pos}{ref}>{alt}"
                annotations.append(f"{EFFECTS[effect].bcftools}|{gene}|{transcript}|{biotype}{change}")
            elif annotator == "snpeff":
                annotations.append(f"{alt}|{term}|HIGH|{gene}|{gene}|transcript|{transcript}|{biotype}")
            else:
                label = _vep_label(annotator, ref, alt, effects)
                annotations.append(csq(label, term, gene, transcript, biotype, canonical="YES" if number == 0 else ""))
    chance.shuffle(annotations)
    key = {"bcftools": "BCSQ", "snpeff": "ANN"}.get(annotator, "CSQ")
    return f"{key}={','.join(annotations)}"


def annotated_cohort(annotator, seed, *, most_transcripts, split):
    """A VCF of 30 children's mutations, and the planted count of each gene and class."""
    chance = random.Random(seed)
    children = [f"K{number}" for number in range(30)]
    lines = []
    planted = Counter()
    for pos in range(1000, 21_000, 1000):
        gene = chance.choice(sorted(CHROM_OF_GENE))
        ref, effects = _alleles(chance)
        carriers = dict(zip(effects, chance.sample(children, len(effects)), strict=True))
        classes = [EFFECTS[effect].tested_class for effect in effects.values()]
        planted.update((gene, name) for name in classes if name)
        transcripts = chance.randint(1, most_transcripts)
        if annotator != "annovar":
            info = _listed_info(
                annotator, gene=gene, pos=pos, ref=ref, effects=effects, transcripts=transcripts, chance=chance
            )
        alts_of_lines = [[alt] for alt in effects] if split else [list(effects)]
        for alts in alts_of_lines:
            if annotator == "annovar":  # its files are split before they are annotated
                info = _annovar_info(gene, [effects[alt] for alt in alts])
            calls = {carriers[alt]: f"0/{number}" for number, alt in enumerate(alts, 1)}
            genotypes = [calls.get(child, "0/0") for child in children]
            lines.append([CHROM_OF_GENE[gene], pos, ref, ",".join(alts), info, "GT", *genotypes])
    return joint_vcf(children, lines, META[annotator]), planted


class JointCohort(NamedTuple):
    """Reads are drawn for each true genotype, and the likeliest genotype is called from them, wrongly at times."""

    trios: int
    lines: int
    seed: int = 0
    depth: float = 35
    de_novo_share: float = 0.1  # of the lines

    @property
    def samples(self):
        return [f"simulated-{family}{role}" for role in ("f", "m", "c") for family in range(self.trios)]

    @property
    def pedigree(self):
        rows = []
        for family in range(self.trios):
            father, mother, child = (f"simulated-{family}{role}" for role in "fmc")
            rows += [[family, father, 0, 0, 1, 1], [family, mother, 0, 0, 2, 1]]
            rows.append([family, child, father, mother, 1 + family % 2, 2])
        return table(rows)

    def text(self, planted):
        """The header and then each line. `planted` gains each mutation's position and child."""
        draw = np.random.default_rng(self.seed)
        genes = sorted(CHROM_OF_GENE)
        samples = self.samples
        reads = range(MOST_READS + 1)
        cells = np.array([[_called(total - alt, alt) for alt in reads] for total in reads], object)
        yield joint_vcf(samples, [])
        for line in range(self.lines):
            pos = 1000 + 200 * line
            gene = genes[line * len(genes) // self.lines]
            is_de_novo = draw.random() < self.de_novo_share
            # Most alleles are rare, as in a real cohort.
            frequency = 0 if is_de_novo else np.exp(draw.uniform(np.log(0.25 / self.trios), np.log(0.5)))
            # Parent x haplotype x trio. Each child gets the first haplotype of each parent.
            haplotypes = draw.random((2, 2, self.trios)) < frequency
            copies = np.r_[haplotypes.sum(axis=1).ravel(), haplotypes[:, 0].sum(axis=0)]
            if is_de_novo:
                child = 2 * self.trios + draw.integers(self.trios)
                copies[child] = 1
                planted.add((pos, samples[child]))
            # One sample in fifty is thinly covered, which is where a parent's allele gets missed.
            depth = draw.poisson(np.where(draw.random(len(copies)) < 0.02, 3, self.depth)).clip(max=MOST_READS)
            alt_reads = draw.binomial(depth, np.take([0.002, 0.5, 0.998], copies))
            term = draw.choice(["synonymous_variant", "missense_variant", "stop_gained"], p=[0.3, 0.62, 0.08])
            info = "CSQ=" + ",".join(csq("T", term, gene, f"ENST{number}") for number in range(5))
            fixed = f"{CHROM_OF_GENE[gene]}\t{pos}\t.\tC\tT\t50\tPASS\t{info}\tGT:AD:DP:GQ\t"
            yield fixed + "\t".join(cells[depth, alt_reads].tolist()) + "\n"


def _called(ref_reads, alt_reads):
    """A sample's GT:AD:DP:GQ."""
    if ref_reads + alt_reads == 0 or ref_reads < 0:
        return "./.:0,0:0:."
    alt_fractions = np.array([0.01, 0.5, 0.99])  # of the reads, by genotype
    phred = -10 * (alt_reads * np.log10(alt_fractions) + ref_reads * np.log10(1 - alt_fractions))
    best, second = np.argsort(phred)[:2]
    quality = min(99, round(phred[second] - phred[best]))
    return f"{['0/0', '0/1', '1/1'][best]}:{ref_reads},{alt_reads}:{ref_reads + alt_reads}:{quality}"


def trio_dnm2(vcf, ped, *options):
    """The genotypes, by site, of the passing lines that bcftools gives a de novo score over 0.99."""
    marked = subprocess.run(["bcftools", "+trio-dnm2", "-P", ped, *options, vcf], capture_output=True, check=True)
    query = ["bcftools", "query", "-i", 'FILTER="PASS"', "-f", "%POS %REF[ %DNM][ %GT]\n"]
    rows = map(str.split, subprocess.check_output(query, input=marked.stdout).decode().splitlines())
    return {(int(pos), ref): calls for pos, ref, score, _, _, *calls in rows if score != "." and float(score) > 0.99}
