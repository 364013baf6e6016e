"""Our consequences beside those that the 31,058 trios were published with, and beside those of `bcftools csq`."""

import re
import subprocess

import numpy as np
import pandas as pd

from conatlas.data.genome import AS_TEXT
from conatlas.pipeline.genome.genetic_code import THREE_LETTERS
from tests import made_up
from tests.made_up_genes import random_bases

COHORT = "denovo/dnm/kaplanis2020/DDD_RUMC_GDX_denovos_cadd_shet_wweights_minrep_indelfix_2025_09_18.txt.gz"
COMPARED_TERMS = ["synonymous_variant", "missense_variant", "stop_gained", "frameshift_variant"]
SITE = ["chrom", "pos", "ref", "alt"]
AGREES = "the same"
UNEXPLAINED = "unexplained"
ONE_LETTER = {three: one for one, three in THREE_LETTERS.items()}
NON_CODING = ("intron_variant", "5_prime_UTR_variant", "3_prime_UTR_variant", "non_coding")
# Most severe first.
CSQ_TERMS = {
    "splice_acceptor": "splice_acceptor_variant",
    "splice_donor": "splice_donor_variant",
    "frameshift": "frameshift_variant",
    "stop_gained": "stop_gained",
    "stop_lost": "stop_lost",
    "start_lost": "start_lost",
    "inframe_deletion": "inframe_deletion",
    "inframe_insertion": "inframe_insertion",
    "inframe_altering": "inframe_altering",
    "missense": "missense_variant",
    "synonymous": "synonymous_variant",
    "stop_retained": "synonymous_variant",
    "start_retained": "synonymous_variant",
    "coding_sequence": "coding_sequence_variant",
}


def cohort_calls(mirror, sizes):
    """The published rows that lie on these sequences: chrom, pos, ref, alt, symbol and published."""
    rows = pd.read_csv(mirror / COHORT, sep="\t", dtype={"chrom": str}, usecols=[*SITE, "symbol", "consequence"])
    rows = rows[rows["pos"] < rows["chrom"].map(sizes)]
    return rows.rename(columns={"consequence": "published"}).sort_values(["chrom", "pos"], ignore_index=True)


def as_sites(calls):
    return calls.assign(start=calls["pos"] - 1)


def write_vcf(path, calls, sizes):
    """Each call's ID is its row number."""
    contigs = "".join(f"##contig=<ID={chrom},length={size}>\n" for chrom, size in sizes.items())
    header = f"##fileformat=VCFv4.2\n{contigs}#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    rows = calls.assign(id=range(len(calls)), qual=".", filter="PASS", info=".")
    rows = rows[["chrom", "pos", "id", "ref", "alt", "qual", "filter", "info"]]
    path.write_text(header + rows.to_csv(sep="\t", header=False, index=False))


def write_gff(path, transcripts):
    """In Ensembl's dialect, which is all that bcftools reads. The transcripts are named by their genes."""
    rows = []
    for transcript in transcripts:
        name = transcript.symbol
        strand = "+" if transcript.sign > 0 else "-"
        span = (transcript.exons.min(), transcript.exons.max())
        parent = f"Parent=transcript:{name}"
        features = [
            ("gene", *span, ".", f"ID=gene:{name};Name={name};biotype=protein_coding"),
            ("mRNA", *span, ".", f"ID=transcript:{name};Parent=gene:{name};biotype=protein_coding"),
            *(("exon", start, end, ".", parent) for start, end in transcript.exons),
        ]
        bases_read = 0
        for start, end in transcript.cds[:: transcript.sign]:
            features.append(("CDS", start, end, -bases_read % 3, parent))
            bases_read += end - start
        left, right = ("five_prime_UTR", "three_prime_UTR")[:: transcript.sign]
        for feature, limits in ((left, (0, transcript.cds.min())), (right, (transcript.cds.max(), None))):
            features += [
                (feature, start, end, ".", parent) for start, end in transcript.exons.clip(*limits) if start < end
            ]
        for feature, start, end, phase, attributes in features:
            rows.append([transcript.chrom, ".", feature, start + 1, end, ".", strand, phase, attributes])
    path.write_text(made_up.table(rows))


def csq_command(fasta, gff, vcf, out):
    return ["bcftools", "csq", "--local-csq", "--ncsq", "64", "--fasta-ref", fasta, "--gff-annot", gff, "-o", out, vcf]


def csq_calls(folder, fasta, transcripts, calls, sizes):
    """What bcftools says, by site and gene: csq_terms (a set) and csq_change, such as 853R>853Q."""
    write_gff(folder / "genes.gff3", transcripts)
    write_vcf(folder / "calls.vcf", calls, sizes)
    # It mistranslates a deletion such as ATAA>A unless that is left-aligned first. We get the calls as they are.
    left_align = ["bcftools", "norm", "--fasta-ref", fasta, "-o", folder / "aligned.vcf", folder / "calls.vcf"]
    for command in (left_align, csq_command(fasta, folder / "genes.gff3", folder / "aligned.vcf", folder / "csq.vcf")):
        subprocess.run(command, check=True, capture_output=True)
    said = {}
    for line in (folder / "csq.vcf").read_text().splitlines():
        if "\tBCSQ=" not in line:
            continue
        cells = line.split("\t")
        for entry in cells[7].removeprefix("BCSQ=").split(","):
            terms, gene, _, _, _, change, *_ = [*entry.split("|"), "", "", "", "", ""]
            earlier_terms, earlier_change = said.get((int(cells[2]), gene), (set(), ""))
            said[int(cells[2]), gene] = (earlier_terms | set(terms.split("&")), change or earlier_change)
    rows = [(*key, *value) for key, value in said.items()]
    return pd.DataFrame(rows, columns=["site", "gene", "csq_terms", "csq_change"])


def simulated_indels(genome, transcripts, count, seed):
    """Insertions, duplications, deletions and changes of several bases, well inside coding exons."""
    random = np.random.default_rng(seed)
    exons = [(gene.chrom, start, end) for gene in transcripts for start, end in gene.cds.tolist() if end - start > 60]
    rows = []
    for number in random.integers(len(exons), size=count):
        chrom, exon_start, exon_end = exons[number]
        start = random.integers(exon_start + 15, exon_end - 30)
        length = random.choice([1, 2, 3, 3, 6, 9])
        bases = genome.between(chrom, start, start + 1 + length).tobytes().translate(AS_TEXT).decode()
        novel = bases[0] + random_bases(random, length)
        ref, alt = [(bases, bases[0]), (bases[0], bases), (bases[0], novel), (bases, novel)][random.integers(4)]
        if ref != alt:
            rows.append((chrom, start + 1, ref, alt))
    return pd.DataFrame(rows, columns=SITE).sort_values(["chrom", "pos"], ignore_index=True)


def _until_stop(protein):
    before, stop, _ = protein.partition("*")
    return before + stop


def protein_after(protein, name):
    """Read a name in HGVS notation, other than a frameshift's, and make its change. The residues must be as named."""
    named = re.fullmatch(r"p\.(\D{3})(\d+)(?:_(\D{3})(\d+))?(delins|del|dup|ins|=|)((?:[A-Z][a-z]{2})*)", name)
    first_acid, first, last_acid, last, kind, new = named.groups()
    start, end = int(first) - 1, int(last or first)
    assert protein[start] == ONE_LETTER[first_acid]
    assert protein[end - 1] == ONE_LETTER[last_acid or first_acid]
    old = protein[start:end]
    new = "".join(ONE_LETTER[acid] for acid in re.findall("...", new))
    replacement = {"=": old, "dup": old + old, "ins": old[0] + new + old[-1]}.get(kind, new)
    return _until_stop(protein[:start] + replacement + protein[end:])


def _protein_after_csq(protein, change):
    position, old, new = re.fullmatch(r"(\d+)([A-Z*]+)(?:>\d+([A-Z*]*))?", change).groups()
    start = int(position) - 1
    return _until_stop(protein[:start] + (old if new is None else new) + protein[start + len(old) :])


def _same_protein_change(row, protein):
    theirs = _protein_after_csq(protein, row.csq_change)
    first_changed = next((place for place, acid in enumerate(protein) if theirs[place : place + 1] != acid), None)
    if row.consequence == "start_lost":
        return row.protein_change == "p.Met1?" and first_changed == 0
    if row.consequence == "stop_lost":
        return row.protein_change == f"p.Ter{len(protein)}{THREE_LETTERS[theirs[first_changed]]}extTer?"
    if row.consequence == "frameshift_variant" and first_changed == len(protein) - 1:
        return row.protein_change.startswith(f"p.Ter{len(protein)}") and "stop_lost" in row.csq_terms
    if row.consequence == "frameshift_variant":
        outcome = "Ter" if theirs[first_changed:] == "*" else "fs"
        return row.protein_change == f"p.{THREE_LETTERS[protein[first_changed]]}{first_changed + 1}{outcome}"
    return protein_after(protein, row.protein_change) == theirs


def beside_csq(ours, theirs, calls, transcripts):
    """A row for each call in each gene where either program finds it coding or at a splice site, with its `kind`."""
    by_gene = {transcript.symbol: transcript for transcript in transcripts}
    both = ours[ours["gene"].isin(by_gene)].merge(theirs, how="outer", on=["site", "gene"])
    both = both.fillna({"consequence": "non_coding", "protein_change": "", "csq_change": "", "csq_terms": ""})
    both["csq"] = [next((CSQ_TERMS[term] for term in CSQ_TERMS if term in terms), "") for terms in both["csq_terms"]]
    both = both[~both["consequence"].isin(NON_CODING) | (both["csq"] != "")]
    both = both.join(calls[SITE].reset_index(drop=True), on="site")
    return both.assign(kind=[_kind_beside_csq(row, by_gene[row.gene]) for row in both.itertuples()])


def _kind_beside_csq(row, transcript):
    protein = transcript.protein.decode()
    # bcftools names no protein change for these.
    if row.consequence == row.csq and row.csq.startswith(("splice", "start_lost")):
        return AGREES
    if row.protein_change and row.csq_change and _same_protein_change(row, protein):
        if row.consequence == row.csq:
            return AGREES
        if row.consequence == "stop_gained" and row.csq == "missense_variant":
            return "the same protein, whose new stop bcftools calls missense after another changed codon"
    if row.csq.startswith("splice") and not row.consequence.startswith("splice") and _spares_splicing(row, transcript):
        return "an indel in a repeat that can be written so that it spares the splice site"
    is_only_utr = not row.csq and any(term.endswith("utr") for term in row.csq_terms)
    if row.consequence.startswith("splice") and is_only_utr and not _spares_splicing(row, transcript):
        return "a deletion from a UTR through a splice site, which bcftools only calls UTR"
    if row.consequence == "start_lost" and row.csq == "coding_sequence_variant" and _takes_start(row, transcript):
        return "a deletion from the 5' UTR through the start codon, which bcftools only calls coding"
    return UNEXPLAINED


def _spares_splicing(row, transcript, flank=100):
    """By trying every place at which one insertion or deletion gives the same sequence."""
    origin = row.pos - 1 - flank
    bases = transcript.genome.between(transcript.chrom, origin, row.pos - 1 + len(row.ref) + flank)
    before = bases.tobytes().translate(AS_TEXT).decode()
    after = before[:flank] + row.alt + before[-flank:]
    removed = max(len(before) - len(after), 0)
    introns = transcript.exons.ravel()[1:-1].reshape(-1, 2) - origin
    sites = [*introns[:, 0], *(introns[:, 1] - 2)]
    for start in range(min(len(before), len(after))):
        is_the_same = after.startswith(before[:start]) and after.endswith(before[start + removed :])
        if is_the_same and not any(start < site + 2 and start + removed > site for site in sites):
            return True
    return False


def _takes_start(row, transcript):
    deleted = range(row.pos, row.pos - 1 + len(row.ref))
    first_base = transcript.positions()[0]
    return first_base in deleted and first_base - transcript.sign in deleted


def beside_published(calls, ours, transcripts):
    """The calls that were published with one of COMPARED_TERMS, with our worst consequence and the `kind` of case."""
    by_gene = {transcript.symbol: transcript for transcript in transcripts}
    rows = calls.join(ours.drop_duplicates("site").set_index("site"))
    rows = rows[rows["published"].isin(COMPARED_TERMS)]
    return rows.assign(kind=[_kind_beside_published(row, by_gene) for row in rows.itertuples()])


def _kind_beside_published(row, by_gene):
    if row.consequence == row.published:
        return AGREES
    if row.consequence == "start_lost" and row.published == "missense_variant":
        return "a lost start codon, published as missense"
    stops_at_once = row.consequence == "frameshift_variant" and row.protein_change.endswith("Ter")
    if stops_at_once and row.published == "stop_gained":
        return "a frameshift whose first new codon is a stop, published as nonsense"
    if row.symbol not in by_gene:
        return "the published gene has no bundled transcript"
    if (by_gene[row.symbol].offsets(np.arange(row.pos - 1, row.pos + len(row.ref) - 1)) < 0).all():
        return "outside the coding exons of the gene's bundled transcript"
    if len(row.ref) == len(row.alt) == 1:
        return "a substitution in a codon of the bundled transcript, published with another effect"
    return UNEXPLAINED
