"""The annotations in a VCF's INFO column: VEP's CSQ, SnpEff's ANN and EFF, bcftools' BCSQ, and ANNOVAR's keys."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter

import pandas as pd

from conatlas.data.errors import InputError
from conatlas.pipeline.genome.effects import UNKNOWN
from conatlas.pipeline.genome.variants.allele_matching import PLACEHOLDERS, Labelled, by_dna_change, by_label
from conatlas.pipeline.genome.variants.terms import most_severe_effect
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
# Fields as `heading_key` gives them, best first.
LABEL_FIELDS = ("allele", "dnachange", "genotype")
NUMBER_FIELDS = ("allelenum",)
TRANSCRIPT_FIELDS = ("feature", "featureid", "transcript", "transcriptid")
CONSEQUENCE_FIELDS = ("consequence", "annotation", "effect")
CONSEQUENCE_OR_ANNOVAR_FIELD = re.compile("|".join([*CONSEQUENCE_FIELDS, "(exonic)?func.*"]))

MAX_PER_LINE = 100_000  # annotations times alternate alleles
MAX_LISTS = 20  # of annotations, among which one is chosen
LINES_SEARCHED = 1000  # for INFO keys that the header does not declare
KEYS_SEARCHED = 5000  # on each of those lines

Values = tuple[str, ...]


@dataclass(frozen=True)
class Layout:
    """The INFO key that lists the annotations, and their fields. Without a key, INFO's own keys are the fields."""

    tag: str
    fields: list[str]
    info: dict[str, str]  # each INFO key's Number

    @property
    def names(self) -> list[str]:
        """Every field that can be asked for. An INFO key with the name of an annotation's field is INFO/KEY."""
        taken = set(self.fields)
        keys = [f"INFO/{key}" if key in taken else key for key in self.info if key != self.tag]
        return [*self.fields, *keys]


def find_layout(vcf: VcfReader, info: pd.Series) -> Layout:
    """From the header and the first block's INFO cells. VEP's annotations go before SnpEff's, then bcftools'."""
    declared = {line["id"]: line for line in vcf.declared("INFO") if "id" in line}
    used = _keys_used(info)
    keys = [key for key in dict.fromkeys([*declared, *used]) if key not in ("", ".")]
    numbers = {key: declared.get(key, {}).get("number", "") for key in keys}
    lists = _annotation_lists(declared, keys)

    # A header can outlive its annotations, but the first lines can also lack them.
    for tag, fields in lists.items():
        if info.str.contains(f"(?:^|;){re.escape(tag)}=").any():
            return Layout(tag, fields, numbers)
    if info.str.contains(r"(?:^|;)CSQ=[^;]*\|").any():
        raise InputError("has CSQ values but no ##INFO line giving their Format. Keep the VCF's header.", vcf.name)
    is_annovar = any(key.startswith("Func.") for key in used)
    if is_annovar or not lists:
        return Layout("", [], numbers)
    tag = next(iter(lists))
    return Layout(tag, lists[tag], numbers)


def _keys_used(info: pd.Series) -> list[str]:
    """The INFO keys of the first lines, each once."""
    keys: dict[str, None] = {}
    for cell in info.head(LINES_SEARCHED):
        for pair in cell.split(";", KEYS_SEARCHED)[:KEYS_SEARCHED]:
            key, _, _ = pair.partition("=")
            keys[key] = None
    return list(keys)


def _annotation_lists(declared: dict[str, dict[str, str]], keys: list[str]) -> dict[str, list[str]]:
    """The INFO keys that may list annotations, best first, each with its fields."""
    described: dict[str, list[str]] = {}
    for key, line in declared.items():
        fields = _described_fields(line.get("description", ""))
        if len(described) < MAX_LISTS and any(heading_key(name) in CONSEQUENCE_FIELDS for name in fields):
            described[key] = fields
    # VEP's key can have any name, so it is one that is not another annotator's.
    vep_first = sorted(described, key=lambda key: key in STANDARD_FIELDS)
    lists = {key: described[key] for key in vep_first}
    for key, fields in STANDARD_FIELDS.items():
        if key in keys:
            lists.setdefault(key, fields)
    return lists


def _described_fields(description: str) -> list[str]:
    """As in `Format: Allele|Consequence` or `annotations: 'Allele | Annotation'`."""
    listed = _after("Format:", description) or _after(":", description)
    first_field, bar, _ = listed.partition("|")
    if not bar or re.search(r"[(\[]", first_field):
        return []
    return [name.strip(" '\"") for name in listed.split("|", MAX_COLUMNS)[:MAX_COLUMNS]]


def holds_terms(info: pd.Series, key: str) -> bool:
    """Whether an INFO key holds consequences. A caller's `TYPE=snp` does not."""
    values = info.str.extract(f"(?:^|;){re.escape(key)}=([^;]*)", expand=False).dropna().unique()
    return any(most_severe_effect(value) != UNKNOWN for value in values)


@dataclass(frozen=True)
class AnnotationReader:
    """Reads the `wanted` fields, which are among the layout's `names`."""

    layout: Layout
    wanted: Sequence[str]
    file: str = field(kw_only=True)

    @property
    def header(self) -> list[str]:
        """The wanted fields, in the order of their values."""
        return [*self._wanted_fields, *self._wanted_info_keys]

    def of_alleles(self, line: int, ref: str, alts: list[str], info: str) -> list[list[Values] | None]:
        """For each alternate allele, its annotations. None where it cannot be told which they are."""
        if not self.layout.tag:
            return self._from_info_keys(alts, info)
        annotations = self._listed_annotations(line, info, len(alts))
        if annotations:
            match_to_alleles = by_dna_change if self._is_bcftools else by_label
            by_allele = match_to_alleles(ref.upper(), alts, annotations)
        else:
            by_allele = [[self._unannotated]] * len(alts)
        pairs = _info_pairs(info) if self._wanted_info_keys else {}
        found: list[list[Values] | None] = []
        for allele, matched in enumerate(by_allele):
            from_info = self._info_values(pairs, allele, len(alts))
            found.append(None if matched is None else [annotation.values + from_info for annotation in matched])
        return found

    def without_annotation(self, consequence: str) -> Values:
        """Blank values, but for the consequence."""
        keys = map(heading_key, self.header)
        return tuple(consequence if CONSEQUENCE_OR_ANNOVAR_FIELD.fullmatch(key) else "" for key in keys)

    @cached_property
    def _field_keys(self) -> list[str]:
        return [heading_key(name) for name in self.layout.fields]

    @cached_property
    def _is_bcftools(self) -> bool:
        return "dnachange" in self._field_keys

    @cached_property
    def _wanted_fields(self) -> list[str]:
        return [name for name in self.wanted if name in self.layout.fields]

    @cached_property
    def _wanted_info_keys(self) -> list[str]:
        return [name for name in self.wanted if name not in self.layout.fields]

    @cached_property
    def _unannotated(self) -> Labelled:
        """What a line without annotations gets. bcftools writes none outside transcripts."""
        term = "intergenic" if self._is_bcftools else ""
        values = self.without_annotation(term)[: len(self._wanted_fields)]
        return Labelled(label="", number="", transcript="", consequence=term, values=values)

    @cached_property
    def _places(self) -> list[int]:
        """Where an annotation has its label, number, transcript and consequence, and then each wanted field."""
        roles = (LABEL_FIELDS, NUMBER_FIELDS, TRANSCRIPT_FIELDS, CONSEQUENCE_FIELDS)
        places = [first_place(self._field_keys, headings) for headings in roles]
        return places + [self.layout.fields.index(name) for name in self._wanted_fields]

    def _listed_annotations(self, line: int, info: str, allele_count: int) -> list[Labelled]:
        listed, _, _ = _after(f";{self.layout.tag}=", f";{info}").partition(";")
        if listed in ("", "."):
            return []
        if (listed.count(",") + 1) * allele_count > MAX_PER_LINE:
            raise InputError(
                f"has more than the limit of {MAX_PER_LINE:,} annotations times alleles. Annotate fewer transcripts.",
                self.file,
                line,
            )
        is_eff = self.layout.tag == "EFF"
        if is_eff:
            listed = listed.replace("(", "|").replace(")", "")
        width = max(self._places) + 1
        blanks = [""] * width  # for the fields that an entry lacks, and for the place -1
        pick = itemgetter(*self._places)
        annotations = []
        for entry in listed.split(","):
            picked = pick(entry.split("|", width) + blanks)
            label, number, transcript, consequence = picked[:4]
            label = label.upper()
            if is_eff and not re.fullmatch("[ACGTN]+", label):  # older versions give the allele's number, or nothing
                number = label
                label = ""
            annotations.append(Labelled(label, number, transcript, consequence, picked[4:]))
        return annotations

    def _from_info_keys(self, alts: list[str], info: str) -> list[list[Values] | None]:
        """ANNOVAR ends each allele's keys with ALLELE_END. Other keys tell alleles apart only if listed for each."""
        *blocks, after_blocks = info.split("ALLELE_END")
        pairs = _info_pairs(";".join([*blocks[:1], after_blocks]))
        if len(blocks) == len(alts):
            return [
                [self._info_values(pairs | _info_pairs(block), allele, len(alts))]
                for allele, block in enumerate(blocks)
            ]
        blocks_differ = len({_after("Func.", block) for block in blocks}) > 1
        multiallelic = sum(alt not in PLACEHOLDERS for alt in alts) > 1
        if blocks_differ or (multiallelic and self._one_consequence_for_all(pairs)):
            return [None] * len(alts)
        return [[self._info_values(pairs, allele, len(alts))] for allele in range(len(alts))]

    def _one_consequence_for_all(self, pairs: dict[str, str]) -> bool:
        """Whether a key that holds a consequence is not declared to have a value for each allele."""
        with_terms = (key for key in self.wanted if pairs.get(key) and most_severe_effect(pairs[key]) != UNKNOWN)
        return any(self.layout.info[key] != "A" for key in with_terms)

    def _info_values(self, pairs: dict[str, str], allele: int, allele_count: int) -> Values:
        values = []
        for name in self._wanted_info_keys:
            key = name.removeprefix("INFO/")
            value = pairs.get(key, "")
            number = self.layout.info[key]
            if number in ("A", "R"):  # a value for each alternate allele; with R, the reference allele's comes first
                listed = value.split(",")[1:] if number == "R" else value.split(",")
                value = listed[allele] if len(listed) == allele_count else ""
            values.append(value.replace("\\x3b", ";").replace("\\x3d", "="))
        return tuple(values)


def first_place(keys: list[str], headings: Sequence[str]) -> int:
    """Where among `keys` the best of the `headings` is, or -1 if none is there."""
    return next((keys.index(heading) for heading in headings if heading in keys), -1)


def _after(marker: str, text: str) -> str:
    """What follows the first `marker`, or "" if there is none."""
    _, _, rest = text.partition(marker)
    return rest


def _info_pairs(info: str) -> dict[str, str]:
    """Each key's value in an INFO cell. A flag has the value 1."""
    parts = (pair.partition("=") for pair in info.split(";"))
    return {key: value if equals else "1" for key, equals, value in parts}
