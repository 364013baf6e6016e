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
LEAST_COLUMNS = 5  # without a header: the status may be left out
SEX_COLUMN = 4
LEAST_FILLED_CELLS = 4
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
    table, columns = _columns(read_table(source, is_heading=lambda key: False))
    cells = table.cells[~table.cells[0].str.startswith("#")]
    people = pd.DataFrame({role: cells[column] for role, column in columns.items()})
    people = people.reindex(columns=list(HEADINGS), fill_value="").astype("str")
    filled_cells = (cells != "").sum(axis=1)
    if table.header:
        is_sentence = (filled_cells == 1) & cells[0].str.contains(" ")
        is_header_again = cells[columns["father"]] == table.header[columns["father"]]
        is_note = is_sentence | is_header_again
    else:
        is_note = (filled_cells == 1) | _is_title_or_footnote(people)
        is_short = ~is_note & (filled_cells < LEAST_FILLED_CELLS)
        if is_short.any():
            raise InputError(f"has too few cells. {LAYOUT}", source.name, is_short.idxmax())
    return _checked(source.name, people[~is_note])


def _is_title_or_footnote(people: pd.DataFrame) -> pd.Series:
    """Without tabs, a sentence's words fall into the columns too. But they give no sex, and no known father."""
    has_sex = codes(people["sex"]).str.fullmatch(SEX_CODE.pattern)
    from_first_person = has_sex.cummax()
    up_to_last_person = has_sex[::-1].cummax()[::-1]
    return ~(from_first_person & up_to_last_person) & ~among(people["father"], people["person"])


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
    for place, row in enumerate(table.cells.head(HEADER_SEARCH_ROWS).to_numpy().tolist()):
        headed = replace(table, header=row, cells=table.cells.iloc[place + 1 :])
        columns = {role: headed.find(headings) for role, headings in HEADINGS.items()}
        found = {role: column for role, column in columns.items() if column is not None}
        is_person = len(row) > SEX_COLUMN and SEX_CODE.fullmatch(row[SEX_COLUMN])
        if {"person", "father", "mother"} <= found.keys() and not is_person:
            return headed, found
    if table.cells.shape[1] < LEAST_COLUMNS:
        raise InputError(f"is not a pedigree. {LAYOUT}", table.file)
    return table, dict(zip(HEADINGS, range(1, table.cells.shape[1]), strict=False))


def _checked(name: str, people: pd.DataFrame) -> Pedigree:
    for parent in ("father", "mother"):
        people[parent] = people[parent].mask(codes(people[parent]).isin(NOBODY), "")
    people["sex"] = codes(people["sex"]).map(SEXES).fillna("").astype("str")
    people = people.drop_duplicates()
    person, father, mother = people["person"], people["father"], people["mother"]
    is_parent_of_self = (person == father) | (person == mother)
    has_one_parent_twice = (father == mother) & (father != "")
    has_female_father = among(father, person[people["sex"] == "female"])
    has_male_mother = among(mother, person[people["sex"] == "male"])
    faults = {
        "The individual's ID is missing. Fill it in.": person == "",
        "“{}” has a second, different row. Give each person one row, and an ID of their own.": person.duplicated(),
        "“{}” is their own parent, or has one person as both parents. Correct it.": (
            (person != "") & (is_parent_of_self | has_one_parent_twice)
        ),
        "“{}” has a father who is female or a mother who is male. The father's column comes first.": (
            has_female_father | has_male_mother
        ),
    }
    for cause, faulty in faults.items():
        if faulty.any():
            raise InputError(cause.format(some(person[faulty][:1])), name, people.index[faulty][0])
    pedigree = Pedigree(name, people)
    if pedigree.trios.empty:
        raise InputError(f"names no child with both parents. {LAYOUT}", name)
    return pedigree
