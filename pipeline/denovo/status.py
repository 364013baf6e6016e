"""Telling cases from controls. A value that is not recognised puts a child in neither group."""

import re
from difflib import get_close_matches

import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.pipeline.core.cells import MISSING, codes, per_distinct
from conatlas.pipeline.genome.variants.headings import COLUMNS_SEARCHED, ROWS_JUDGED, columns_headed
from conatlas.pipeline.io.table import Table, heading_key

CASE = "case"
CONTROL = "control"
NEITHER = ""
BOTH = "case and control"
# The published cohorts of children who are not patients.
UNAFFECTED = ("controls-2014", "siblings-2014", "siblings-2018")
STATUS_HEADINGS = (
    "primaryphenotype", "phenotype", "pheno", "status", "affected", "affectedstatus", "affectionstatus", "casecontrol",
    "casestatus", "role", "group", "cohort", "diagnosis", "dx", "inchild", "childtype",
)  # fmt: skip
# Under these, codes such as 1 and 2 or p and s can be a status. Under `group` or `controls_AC` they are not.
YES_OR_NO_HEADING = re.compile(r"(is)?(affected|affection|case|proband)(status)?$")
CODED_HEADING = re.compile(
    rf"{YES_OR_NO_HEADING.pattern}|(pheno(type)?|status|childtype)(code|status)?$"
    r"|(case|proband)(or|vs)?(control|ctrl|sib|sibling)(status)?$"
)
CASE_WORDS = frozenset(["case", "cases", "proband", "probands", "affected", "aff", "patient", "patients", "index"])
CONTROL_WORDS = frozenset(["control", "controls", "ctrl", "ctl", "unaffected", "unaff", "healthy"])
SIBLING_WORDS = frozenset(["sib", "sibs", "sibling", "siblings"])
PLAIN_WORDS = frozenset(["child", "male", "female", "son", "daughter", "twin", "designated", "other", "s"])
UNDECIDED = re.compile(
    # Within the first two words, so that "epilepsy of unknown cause" stays a diagnosis.
    r"^\W*(\w+\W+)?(unk|unknown|uncertain|unclear|undetermined|unspecified|missing|exclud\w*|withdra\w*|removed|dropped"
    r"|fail(ed)?|pending|tbd|nd|not (known|available|assessed|determined)|father|mother|parent|dad|mom)\b"
    r"|\?|^[-+0-9.]*$"
)
MOST_VALUES = 12  # in a column that is found by its contents alone
MOST_SPELLINGS = 5_000  # with more, a column is free text
# A misspelling is this like (by difflib's ratio) a status, or a diagnosis that is so many times as common.
MISSPELLING_LIKENESS = 0.75
MISSPELLING_RARITY = 5
LONGEST_COMPARED = 40  # characters


def find_status(table: Table, taken: set[int]) -> tuple[int, pd.Series] | None:
    """The column that tells cases from controls, by heading and then by contents, and each row's group.

    Columns that are `taken` by another role are passed over. A column with controls goes before one of cases alone.
    """
    named = columns_headed(table, STATUS_HEADINGS)
    cases_alone = None
    for column in dict.fromkeys([*named, *table.cells.columns[:COLUMNS_SEARCHED]]):
        cells = table.cells[column]
        if column in taken or (column not in named and _has_many_values(cells)):
            continue
        heading = heading_key(table.label(column))
        if heading == "inchild":
            return column, _in_child(cells)
        known = _known_groups(cells, heading)
        has_cases = (known == CASE).any()
        if (known == CONTROL).any():
            groups = _with_diagnoses(cells, known)
            if column in named or has_cases or (groups != NEITHER).mean() > 0.5:
                return column, groups
        elif has_cases and cases_alone is None:
            heading_fits = column in named or CODED_HEADING.match(heading) or "status" in heading
            if heading_fits:
                cases_alone = column, _with_diagnoses(cells, known)
    return cases_alone


def _has_many_values(cells: pd.Series) -> bool:
    # The first rows settle most columns cheaply. They are allowed three spellings of each value.
    if cells.head(ROWS_JUDGED).nunique() > 3 * MOST_VALUES:
        return True
    return cells.str.lower().nunique() > MOST_VALUES


def groups_given_controls(cells: pd.Series, heading: str, is_control: pd.Series) -> pd.Series:
    """Each row's group, where the user has said which are controls. The cases are found among the others."""
    others = cells[~is_control]
    known = _known_groups(cells, heading_key(heading))[~is_control]
    if not (known == CASE).any():
        # The user's own coding, such as 0 and 1. Only blanks and the like are left out.
        coded = others.str.fullmatch(r"[0-9]+(\.0)?") & ~_is_unknown_code(others, cells[is_control])
        known = known.mask(coded, CASE)
    # A control that the user did not name is in neither group, and must not be taken for a diagnosis.
    known = known.mask(known == CONTROL, "other control")
    groups = _with_diagnoses(others, known).replace("other control", NEITHER)
    return groups.reindex(cells.index, fill_value=CONTROL)


def _is_unknown_code(cells: pd.Series, controls: pd.Series) -> pd.Series:
    """Where 1 is a control and 2 occurs, 0 is not known, as in a PED file."""
    return (cells == "0") & (controls == "1").any() & (cells == "2").any()


def pedigree_groups(status: pd.Series) -> pd.Series:
    """Each child's group: 2 is a case and 1 a control. If no child has a status, all are cases."""
    coded = codes(status).map({"2": CASE, "1": CONTROL})
    worded = _known_groups(status, "affected", numbers=False)
    groups = _with_diagnoses(status, coded.fillna(worded).astype("str"))
    return groups if (groups != NEITHER).any() else groups.mask(groups == NEITHER, CASE)


def _in_child(cells: pd.Series) -> pd.Series:
    """The codes of Iossifov et al.: pM, sF, and pMsF for a mutation in both children."""
    written = cells.str.lower().where(cells.str.fullmatch(r"(?i)([ps][mf]?[0-9]?){1,3}"), "")
    return per_distinct(written, _group_of_child_code)


def _group_of_child_code(code: str) -> str:
    if "p" in code:
        return BOTH if "s" in code else CASE
    return CONTROL if "s" in code else NEITHER


def _known_groups(cells: pd.Series, heading: str, *, numbers: bool = True) -> pd.Series:
    """By words such as proband and sibling, and by the codes that the heading allows."""
    values = codes(cells)
    meanings: dict[str, str] = {}
    if CODED_HEADING.match(heading):
        meanings = {"p": CASE, "p1": CASE, "s": CONTROL, "s1": CONTROL, "s2": CONTROL}
        if numbers:
            meanings |= _meanings_of_numbers(values, heading)
    if YES_OR_NO_HEADING.match(heading):
        meanings |= dict.fromkeys(["yes", "y", "true"], CASE) | dict.fromkeys(["no", "n", "false"], CONTROL)
    return per_distinct(values, lambda value: meanings.get(value) or _group_of_words(value))


def _meanings_of_numbers(values: pd.Series, heading: str) -> dict[str, str]:
    """A column can count as a PED file does, with 2 for a case, or be 1 for yes and 0 for no."""
    written = set(values.unique()) - MISSING
    found = {value for value in written if re.fullmatch(r"-?[0-9.]+", value)}
    if not found <= {"0", "1", "2", "-9", "-1"}:
        return {}
    if "2" in found and ("1" in found or heading != "status"):
        return {"2": CASE, "1": CONTROL}
    has_both = {"0", "1"} <= found and heading != "pheno"  # VEP has a PHENO of 0 and 1
    if has_both or YES_OR_NO_HEADING.match(heading):
        return {"1": CASE, "0": CONTROL}
    return {}


def _group_of_words(value: str) -> str:
    """`Control (sib)` is a control and `affected sibling` a case. `Impulse control disorder` is neither word."""
    spelled_out = re.sub(r"\b(non|not)[ _-]?affected", "unaffected", value.replace("_", " "))
    words = set(re.findall(r"[a-z]+", spelled_out))
    if "?" in value or not words <= CASE_WORDS | CONTROL_WORDS | SIBLING_WORDS | PLAIN_WORDS:
        return NEITHER
    if words & CASE_WORDS:
        return NEITHER if words & CONTROL_WORDS else CASE
    return CONTROL if words & (CONTROL_WORDS | SIBLING_WORDS) else NEITHER


def _with_diagnoses(cells: pd.Series, known: pd.Series) -> pd.Series:
    """Where most cases go by a diagnosis, such as autism, any other word is a case too, unless it is misspelt."""
    values = codes(cells)
    others = values[(known == NEITHER) & ~values.isin(MISSING)].value_counts()
    diagnoses = [value for value in others.index if not UNDECIDED.search(value.replace("_", " "))]
    if len(diagnoses) <= MOST_SPELLINGS:
        diagnoses = [value for value in diagnoses if not _is_misspelling(value, others)]
    if others[diagnoses].sum() <= (known == CASE).sum():
        return known
    return known.mask(values.isin(diagnoses), CASE)


def _is_misspelling(value: str, counts: pd.Series) -> bool:
    """Whether it nearly spells a status, or a far commoner diagnosis. `ASD2` is no misspelling of `ASD1`."""
    commonest = counts.iloc[:MOST_VALUES]
    far_commoner = commonest.index[commonest >= MISSPELLING_RARITY * counts[value]]
    without_digits = re.sub(r"\d", "", value)
    diagnoses = [word for word in far_commoner if re.sub(r"\d", "", word) != without_digits]
    words = [*CASE_WORDS, *CONTROL_WORDS, *SIBLING_WORDS, *diagnoses]
    return bool(get_close_matches(value[:LONGEST_COMPARED], words, n=1, cutoff=MISSPELLING_LIKENESS))


def is_unaffected(dataset: Dataset) -> bool:
    """Whether a stored cohort is of controls: published ones, or a user's, saved alone or with their cases."""
    if dataset.manifest.parameters.get("only_controls"):
        return True
    is_published = dataset.manifest.origin != "user"
    return (is_published and dataset.name in UNAFFECTED) or bool(dataset.manifest.links.part_of)
