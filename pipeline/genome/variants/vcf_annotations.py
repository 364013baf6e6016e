"""The annotations in a VCF's INFO column: VEP's CSQ, SnpEff's ANN and EFF, bcftools' BCSQ, and ANNOVAR's keys."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter

import pandas as pd

from conatlas.data.errors import InputError
from conatlas.pipeline.genome.variants.own_allele import PLACEHOLDERS, Labelled, by_dna_change, by_label
from conatlas.pipeline.genome.variants.terms import UNKNOWN, effect
from conatlas.pipeline.io.grid import MAX_COLUMNS
from conatlas.pipeline.io.table import heading_key
from conatlas.pipeline.io.vcf import VcfReader

# For files whose header does not list the fields, or lists them in prose.
STANDARD_FIELDS = {
    tag: names.split()
    for tag, names in {
        "ANN": "Allele Annotation Annotation_Impact Gene_Name Gene_ID Feature_Type Feature_ID Transcript_BioType",
        "BCSQ": "Consequence gene transcript biotype strand amino_acid_change dna_change",
        "EFF": "Effect Effect_Impact Functional_Class Codon_Change Amino_Acid_Change Amino_Acid_Length Gene_Name "
        "Transcript_BioType Gene_Coding Transcript_ID Exon_Rank Genotype",
    }.items()
}
CONSEQUENCE_FIELDS = ("consequence", "annotation", "effect")
TRANSCRIPT_FIELDS = ("feature", "featureid", "transcript", "transcriptid")
MAX_PER_LINE = 100_000  # annotations times alternate alleles
MAX_LISTS = 20  # of annotations, among which one is chosen

Values = tuple[str, ...]


@dataclass(frozen=True)
class Layout:
    """The INFO key that lists the annotations, and their fields. Without a key, INFO's own keys are the fields."""

    tag: str
    fields: list[str]
    info: dict[str, str]  # each INFO key's Number

    @property
    def names(self) -> list[str]:
        """Every field that can be asked for. An annotation's field hides an INFO key of its name, but for INFO/KEY."""
        hidden = set(self.fields)
        keys = [f"INFO/{key}" if key in hidden else key for key in self.info if key != self.tag]
        return [*self.fields, *keys]


def find_layout(vcf: VcfReader, info: pd.Series) -> Layout:
    """From the header and the first block's INFO cells. VEP's annotations go before SnpEff's, then bcftools'."""
    declared = {line["id"]: line for line in vcf.declared("INFO") if "id" in line}
    used = dict.fromkeys(item.partition("=")[0] for cell in info.head(1000) for item in cell.split(";", 5000)[:5000])
    numbers = {key: declared.get(key, {}).get("number", "") for key in declared | used if key not in ("", ".")}
    lists: dict[str, list[str]] = {}
    for key, line in declared.items():
        names = _listed_fields(line.get("description", ""))
        if len(lists) < MAX_LISTS and any(heading_key(name) in CONSEQUENCE_FIELDS for name in names):
            lists[key] = names
    lists = {key: lists[key] for key in sorted(lists, key=lambda key: key in STANDARD_FIELDS)}
    lists |= {key: names for key, names in STANDARD_FIELDS.items() if key in numbers and key not in lists}
    # A header can outlive its annotations, but the first lines can also lack them.
    filled = [key for key in lists if info.str.contains(f"(?:^|;){re.escape(key)}=").any()]
    if not filled and info.str.contains(r"(?:^|;)CSQ=[^;]*\|").any():
        raise InputError("has CSQ values but no ##INFO line giving their Format. Keep the VCF's header.", vcf.name)
    is_annovar = any(key.startswith("Func.") for key in used)
    tag = next(iter(filled or ([] if is_annovar else lists)), "")
    return Layout(tag, lists.get(tag, []), numbers)


def _listed_fields(description: str) -> list[str]:
    """As in `Format: Allele|Consequence` or `annotations: 'Allele | Annotation'`."""
    listed = description.partition("Format:")[2] or description.partition(":")[2]
    if "|" not in listed or re.search(r"[(\[]", listed.partition("|")[0]):
        return []
    return [name.strip(" '\"") for name in listed.split("|", MAX_COLUMNS)[:MAX_COLUMNS]]


def holds_terms(info: pd.Series, key: str) -> bool:
    """Whether an INFO key holds consequences. A caller's `TYPE=snp` does not."""
    values = info.str.extract(f"(?:^|;){re.escape(key)}=([^;]*)")[0].dropna().unique()
    return any(effect(value) != UNKNOWN for value in values)


@dataclass(frozen=True)
class AnnotationReader:
    """Reads the `wanted` fields, which are among the layout's `names`."""

    layout: Layout
    wanted: Sequence[str]
    file: str = field(kw_only=True)

    def of_alleles(self, line: int, ref: str, alts: list[str], info: str) -> list[list[Values] | None]:
        """For each alternate allele, its annotations. None where it cannot be told which they are."""
        if not self.layout.tag:
            return self._plain(alts, info)
        annotations = self._listed(line, info, len(alts))
        assign = by_dna_change if "dnachange" in self._keys else by_label
        assigned = assign(ref.upper(), alts, annotations) if annotations else [[self._unannotated]] * len(alts)
        items = _items(info) if self._info_wanted else {}
        found: list[list[Values] | None] = []
        for allele, own in enumerate(assigned):
            shared = self._info_values(items, allele, len(alts))
            found.append(None if own is None else [annotation.values + shared for annotation in own])
        return found

    @property
    def header(self) -> list[str]:
        """The wanted fields, in the order of their values."""
        return [*self._listed_wanted, *self._info_wanted]

    def without_annotation(self, consequence: str) -> Values:
        """Blank values, but for the consequence."""
        is_consequence = re.compile("|".join([*CONSEQUENCE_FIELDS, "(exonic)?func.*"]))
        return tuple(consequence if is_consequence.fullmatch(heading_key(name)) else "" for name in self.header)

    @cached_property
    def _keys(self) -> list[str]:
        return [heading_key(name) for name in self.layout.fields]

    @cached_property
    def _listed_wanted(self) -> list[str]:
        return [name for name in self.wanted if name in self.layout.fields]

    @cached_property
    def _info_wanted(self) -> list[str]:
        return [name for name in self.wanted if name not in self.layout.fields]

    @cached_property
    def _unannotated(self) -> Labelled:
        """What a line without annotations gets. bcftools writes none outside transcripts."""
        term = "intergenic" if "dnachange" in self._keys else ""
        return Labelled("", "", "", term, self.without_annotation(term)[: len(self._listed_wanted)])

    @cached_property
    def _places(self) -> list[int]:
        """Of the label, the number, the transcript, the consequence and the wanted fields. -1 is a blank."""
        roles = (("allele", "dnachange", "genotype"), ("allelenum",), TRANSCRIPT_FIELDS, CONSEQUENCE_FIELDS)
        places = [next((self._keys.index(key) for key in keys if key in self._keys), -1) for keys in roles]
        return places + [self.layout.fields.index(name) for name in self._listed_wanted]

    def _listed(self, line: int, info: str, alleles: int) -> list[Labelled]:
        listed = f";{info}".partition(f";{self.layout.tag}=")[2].partition(";")[0]
        if listed in ("", "."):
            return []
        if (listed.count(",") + 1) * alleles > MAX_PER_LINE:
            cause = (
                f"has more than the limit of {MAX_PER_LINE:,} annotations times alleles. Annotate fewer transcripts."
            )
            raise InputError(cause, self.file, line)
        is_eff = self.layout.tag == "EFF"
        if is_eff:
            listed = listed.replace("(", "|").replace(")", "")
        width = max(self._places) + 1
        blanks = [""] * width
        pick = itemgetter(*self._places)
        annotations = []
        for entry in listed.split(","):
            values = pick(entry.split("|", width) + blanks)
            label, number = values[0].upper(), values[1]
            if is_eff and not re.fullmatch("[ACGTN]+", label):  # older versions give the allele's number, or nothing
                label, number = "", label
            annotations.append(Labelled(label, number, values[2], values[3], values[4:]))
        return annotations

    def _plain(self, alts: list[str], info: str) -> list[list[Values] | None]:
        """ANNOVAR ends each allele's keys with ALLELE_END. Other keys are an allele's own only if listed for each."""
        *blocks, rest = info.split("ALLELE_END")
        real = sum(alt not in PLACEHOLDERS for alt in alts)
        items = _items(";".join([*blocks[:1], rest]))
        if len(blocks) == len(alts):
            return [[self._info_values(items | _items(own), n, len(alts))] for n, own in enumerate(blocks)]
        consequences = (key for key in self.wanted if items.get(key) and effect(items[key]) != UNKNOWN)
        one_for_all = any(self.layout.info[key] != "A" for key in consequences)
        if len(set(map(_annovar_part, blocks))) > 1 or (real > 1 and one_for_all):
            return [None] * len(alts)
        return [[self._info_values(items, allele, len(alts))] for allele in range(len(alts))]

    def _info_values(self, items: dict[str, str], allele: int, alleles: int) -> Values:
        values = []
        for name in self._info_wanted:
            key = name.removeprefix("INFO/")
            value = items.get(key, "")
            if (number := self.layout.info[key]) in ("A", "R"):
                listed = value.split(",")[1:] if number == "R" else value.split(",")
                value = listed[allele] if len(listed) == alleles else ""
            values.append(value.replace("\\x3b", ";").replace("\\x3d", "="))
        return tuple(values)


def _annovar_part(block: str) -> str:
    return block.partition("Func.")[2]


def _items(info: str) -> dict[str, str]:
    """A flag has the value 1."""
    pairs = (item.partition("=") for item in info.split(";"))
    return {key: value if equals else "1" for key, equals, value in pairs}
