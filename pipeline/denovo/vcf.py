"""An annotated VCF as a table with one row per allele, carrier and annotation."""

import re
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from data.errors import InputError
from pipeline.denovo.columns import ALL_HEADINGS, HEADINGS
from pipeline.io.table import MAX_ROWS, Table, heading_key

FIXED = ["chrom", "pos", "id", "ref", "alt", "qual", "filter", "info"]
SKIP = "Set aside"
ANN_FIELDS = ["Allele", "Annotation", "Impact", "Gene_Name", "Gene_ID", "Feature_Type", "Feature_ID"]
EFF_FIELDS = [
    "Effect",
    "Impact",
    "Functional_Class",
    "Codon",
    "AA",
    "Length",
    "Gene_Name",
    "Biotype",
    "Coding",
]
EFF_FIELDS += ["Transcript_ID", "Exon", "ALLELE_NUM"]


def is_vcf(table: Table) -> bool:
    return [heading_key(cell) for cell in table.header[:8]] == FIXED


def flatten(table: Table) -> Table:
    if not (table.cells[7] != "").any():
        raise InputError("has no variant with an INFO cell. Export it again.", table.file)
    tag, fields = _annotation_fields(table)
    kept = [i for i, name in enumerate(fields) if heading_key(name) in ALL_HEADINGS and name != "Allele"]
    samples = table.header[9:]
    rows: list[list[str]] = []
    lines: list[int] = []
    for start in range(0, len(table.cells), 2_000):
        block = table.cells.iloc[start : start + 2_000]
        for line, record in zip(block.index, block.to_numpy(dtype=object).tolist(), strict=True):
            chrom, pos, _, ref, alts, _, status, info = record[:8]
            if (alts and not info) or (samples and record[8] and not record[8 + len(samples)]):
                raise InputError("is cut short. Copy the file again.", table.file, line)
            failed = "" if status.upper() in ("PASS", ".", "") else "filtered"
            alleles = alts.split(",")
            annotations = list(_annotations(info, tag, fields))
            for number, alt in enumerate(alleles, 1):
                own = _of_allele(annotations, fields, ref, alleles, number) or [[""] * len(fields)]
                carriers = _carriers(record[8:], samples, number)
                for person in carriers or [""]:
                    skip = failed or ("" if carriers else "no carrier")
                    rows += ([chrom, pos, ref, alt, person, skip, *(a[i] for i in kept)] for a in own)
                    lines += [line] * len(own)
            if len(rows) > MAX_ROWS:
                raise InputError(f"holds more than the limit of {MAX_ROWS:,} annotations.", table.file)
    header = ["CHROM", "POS", "REF", "ALT", "Sample", SKIP, *(fields[i] for i in kept)]
    cells = pd.DataFrame(rows, index=pd.Index(lines, name="line"), dtype="str")
    return replace(table, header=header, cells=cells, above=cells.iloc[:0])


def _annotation_fields(table: Table) -> tuple[str, list[str]]:
    """The INFO tag that holds annotations and its fields; tag "" means plain INFO keys, as ANNOVAR writes."""
    info = table.cells[7]
    for line in table.meta:
        declared = re.search(r"ID=(\w+),.*Format: *([\w|. +-]*Consequence[\w|. +-]*)", line)
        if declared and info.str.contains(f"(?:^|;){declared[1]}=").any():
            return declared[1], [name.strip() for name in declared[2].split("|")]
    for tag, fields in (("ANN", ANN_FIELDS), ("EFF", EFF_FIELDS)):
        if info.str.contains(f"(?:^|;){tag}=").any():
            return tag, fields
    if info.str.contains(r"(?:^|;)CSQ=[^;]*\|").any():
        raise InputError("has CSQ values but no ##INFO line giving their Format. Keep the VCF's header.", table.file)
    keys = {key for cell in info.head(1000) for key in re.findall(r"(?:^|;)([^;=]+)=", cell)}
    fields = sorted(key for key in keys if heading_key(key) in ALL_HEADINGS)
    # Keys such as TYPE and ID also occur in a caller's plain output.
    return "", [key for key in fields if heading_key(key) not in HEADINGS["person"]]


def _annotations(info: str, tag: str, fields: list[str]) -> Iterator[list[str]]:
    if not tag:
        for block in info.removesuffix(";ALLELE_END").split(";ALLELE_END"):
            pairs = dict(item.partition("=")[::2] for item in block.split(";"))
            yield [pairs.get(name, "").replace("\\x3b", ";").replace("\\x3d", "=") for name in fields]
    elif found := re.search(f"(?:^|;){tag}=([^;]*)", info):
        for entry in found[1].split(","):
            values = (entry.replace("(", "|", 1).removesuffix(")") if tag == "EFF" else entry).split("|")
            yield (values + [""] * len(fields))[: len(fields)]


def _of_allele(
    annotations: list[list[str]], fields: list[str], ref: str, alts: list[str], number: int
) -> list[list[str]]:
    if len(alts) == 1:
        return annotations
    alt = alts[number - 1]
    if "ALLELE_NUM" in fields:
        return [a for a in annotations if a[fields.index("ALLELE_NUM")] in (str(number), alt)]
    if "Allele" not in fields:
        return annotations[number - 1 : number] if len(annotations) == len(alts) else annotations
    # VEP drops the first base of an indel's alleles when they all share it. SnpEff does not.
    real = [allele for allele in alts if allele != "*"]
    if "Consequence" in fields and any(len(a) != len(ref) for a in real) and all(a[:1] == ref[:1] for a in real):
        alt = alt if alt == "*" else alt[1:] or "-"
    return [a for a in annotations if a[fields.index("Allele")] == alt]


def _carriers(genotypes: list[str], samples: list[str], number: int) -> list[str]:
    """Samples with this allele. Without genotypes, the line is one mutation in an unnamed child."""
    if not samples or genotypes[0].split(":")[0] != "GT":
        return [""]
    allele = str(number)
    return [
        sample
        for sample, cell in zip(samples, genotypes[1:], strict=False)
        if allele in (call := cell.partition(":")[0]) and allele in re.split("[/|]", call)
    ]
