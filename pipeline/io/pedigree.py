"""Who is whose child, from a PED file or from a VCF's header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.pipeline.core.cells import MISSING, among, codes
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.table import HEADER_SEARCH_ROWS, Table, read_table
from conatlas.pipeline.io.vcf import VcfReader

# In the order of a PED file's columns, after the family's ID.
HEADINGS = {
    role: words.split()
    for role, words in {
        "person": "individualid iid individual indid sampleid sample samplename personid person childid child "
        "probandid proband subjectid participantid name id s",
        "father": "paternalid fatherid father pat patid paternal dad dadid fa",
        "mother": "maternalid motherid mother mat matid maternal mom momid mum mo",
        "sex": "sex gender",
        "status": "phenotype pheno pheno1 affected affectedstatus affectionstatus affection aff status",
    }.items()
}
SEX_CODE = re.compile(r"(?i)-?[0-9](\.0)?|[mfu.?]|(fe)?male|unknown|other|na")
NOBODY = [*MISSING, "0", "-9"]
SEXES = {"1": "male", "m": "male", "male": "male", "2": "female", "f": "female", "female": "female"}
LAYOUT = "It needs the columns family, individual, father, mother, sex and status, as in a PED file."


@dataclass(frozen=True, eq=False)
class Pedigree:
    """`people` has person, father, mother, sex (male or female) and status as written. What is not known is ""."""

    name: str
    people: pd.DataFrame  # the index is the line

    @property
    def trios(self) -> pd.DataFrame:
        """The people whose parents are both named."""
        return self.people[(self.people["father"] != "") & (self.people["mother"] != "")]

    def spelled_as(self, samples: Sequence[str]) -> "Pedigree":
        """With each ID in the letter case of the one sample that it fits."""
        names = pd.Series(samples, dtype="str").drop_duplicates()
        by_lower_case = names.set_axis(names.str.lower())
        by_lower_case = by_lower_case[~by_lower_case.index.duplicated(keep=False)]
        people = self.people.copy()
        for role in ("person", "father", "mother"):
            people[role] = people[role].str.lower().map(by_lower_case).fillna(people[role]).astype("str")
        return replace(self, people=people) if people["person"].is_unique else self


def read_pedigree(source: Source) -> Pedigree:
    """A PED or FAM file, or a table with those columns under their usual headings."""
    table, columns = _columns(read_table(source, lambda key: False))
    cells = table.cells[~table.cells[0].str.startswith("#")]
    people = pd.DataFrame({role: cells[column] for role, column in columns.items()})
    people = people.reindex(columns=list(HEADINGS), fill_value="").astype("str")
    if table.header:
        is_note = (cells != "").sum(axis=1) == 1
        is_note &= cells[0].str.contains(" ")
        is_note |= cells[columns["father"]] == table.header[columns["father"]]
    else:
        # Without tabs, a title's words fall into the columns too. But they give no sex.
        has_sex = codes(people["sex"]).str.fullmatch(SEX_CODE.pattern)
        is_note = ~(has_sex.cummax() & has_sex[::-1].cummax()[::-1]) & ~among(people["father"], people["person"])
        is_note |= (cells != "").sum(axis=1) == 1
        if len(short := cells[~is_note & ((cells != "").sum(axis=1) < 4)]):
            raise InputError(f"has too few cells. {LAYOUT}", source.name, short.index[0])
    return _checked(source.name, people[~is_note])


def header_pedigree(vcf: VcfReader) -> Pedigree | None:
    """From the ##PEDIGREE lines that name a child's parents, with any sexes that ##SAMPLE lines give."""
    sexes = {line.get("id"): line.get("sex", "") for line in vcf.declared("SAMPLE")}
    rows = []
    for line in vcf.declared("PEDIGREE"):
        child = line.get("child") or line.get("id")
        if child and line.get("father") and line.get("mother"):
            rows.append((child, line["father"], line["mother"], sexes.get(child, ""), ""))
    if not rows:
        return None
    people = pd.DataFrame(rows, index=[0] * len(rows), columns=list(HEADINGS), dtype="str")
    return _checked(f"the ##PEDIGREE lines of {vcf.name}", people)


def _columns(table: Table) -> tuple[Table, dict[str, int]]:
    """By heading, else by position. A header is told by its contents, since people can be called father and mother."""
    for at, row in enumerate(table.cells.head(HEADER_SEARCH_ROWS).to_numpy().tolist()):
        headed = replace(table, header=row, cells=table.cells.iloc[at + 1 :])
        found = {role: column for role, headings in HEADINGS.items() if (column := headed.find(headings)) is not None}
        is_person = len(row) > 4 and SEX_CODE.fullmatch(row[4])
        if {"person", "father", "mother"} <= found.keys() and not is_person:
            return headed, found
    if table.cells.shape[1] < 5:
        raise InputError(f"is not a pedigree. {LAYOUT}", table.file)
    return table, dict(zip(HEADINGS, range(1, table.cells.shape[1]), strict=False))


def _checked(name: str, people: pd.DataFrame) -> Pedigree:
    for parent in ("father", "mother"):
        people[parent] = people[parent].mask(codes(people[parent]).isin(NOBODY), "")
    people["sex"] = codes(people["sex"]).map(SEXES).fillna("").astype("str")
    people = people.drop_duplicates()
    person, father, mother = people["person"], people["father"], people["mother"]
    faults = {
        "The individual's ID is missing. Fill it in.": person == "",
        "“{}” has a second, different row. Give each person one row, and an ID of their own.": person.duplicated(),
        "“{}” is their own parent, or has one person as both parents. Correct it.": (
            (person != "") & ((person == father) | (person == mother) | ((father == mother) & (father != "")))
        ),
        "“{}” has a father who is female or a mother who is male. The father's column comes first.": (
            among(father, person[people["sex"] == "female"]) | among(mother, person[people["sex"] == "male"])
        ),
    }
    for cause, faulty in faults.items():
        if faulty.any():
            raise InputError(cause.format(some(person[faulty][:1])), name, people.index[faulty][0])
    pedigree = Pedigree(name, people)
    if pedigree.trios.empty:
        raise InputError(f"names no child with both parents. {LAYOUT}", name)
    return pedigree
