"""An upload divided into cases, controls and groups, each with its own trio count."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from data.errors import InputError, some
from pipeline.denovo.children import categories, check_complete, child_ids
from pipeline.denovo.cohort import Cohort, check_trios
from pipeline.denovo.columns import locate
from pipeline.denovo.intake import Intake
from pipeline.denovo.ledger import mutation_numbers
from pipeline.io.table import Table, heading_key
from pipeline.states.assemblies import is_human

MAX_GROUPS = 8
STATUS_HEADINGS = re.findall(
    r"\w+",
    "primaryphenotype phenotype pheno status affected affectedstatus affectionstatus casecontrol casestatus "
    "role group cohort diagnosis dx inchild childtype",
)
CONTROL = r"(?i)(?:(?:unaffected|healthy)[ _-]?)?(?:controls?|ctrl|sib|siblings?)|unaffected|healthy"


class ControlTriosNeededError(InputError):
    """The upload holds controls, whose trios have to be counted apart."""


@dataclass(frozen=True)
class Design:
    trios: int | None
    males: int | None = None
    females: int | None = None
    sequencing: str | None = None
    control_trios: int | None = None
    controls: str = ""  # COLUMN=VALUE, or "none"; if empty they are looked for
    keep: tuple[str, ...] = ()  # COLUMN=VALUE[,VALUE]
    assembly: str | None = None


@dataclass(frozen=True, eq=False)
class Study:
    cases: Cohort
    controls: Cohort | None = None
    intake: Intake | None = None
    children: Table | None = None  # the cases' rows
    notes: tuple[str, ...] = ()


def build_study(intake: Intake, design: Design, children: Table | None = None) -> Study:
    if design.trios is None:
        raise InputError(
            "Enter the number of trios sequenced (--trios). It cannot be read from the rows: "
            "children without a mutation have none."
        )
    entries = intake.entries if is_human(design.assembly or "") else intake.entries.assign(chrom=intake.sequences())
    for rule in design.keep:
        entries = _set_aside(entries, ~_per_entry(intake, children, *_matching(rule, intake, children)), "filtered")
    simulated = bool(entries["person"].str.startswith("simulated-").all())
    title = intake.table.file + (f" ({intake.table.sheet})" if len(intake.table.sheets) > 1 else "")
    cases = Cohort(
        title, entries, design.trios, design.males, design.females, design.sequencing, simulated, design.assembly
    )

    controls, notes = None, _notes(intake, entries)
    if status := _status(intake, design, children):
        table, label, is_case, is_control = status
        case, control = (_per_entry(intake, children, table, mask) for mask in (is_case, is_control))
        usable = (entries["skip"] == "").to_numpy()
        if table is children:
            check_complete(table, len(table.cells), entries["person"][usable])
        if (control & usable).any() and (case & usable).any():
            if design.control_trios is None:
                raise ControlTriosNeededError(
                    f"“{label}” marks {entries['line'][control & usable].nunique():,} rows as controls'. "
                    "Enter the number of control trios (--control-trios), and the cases alone as trios; "
                    "or pool them (--controls none).",
                    intake.table.file,
                )
            trios = check_trios(design.control_trios, "The number of control trios")
            controls = replace(cases, title="Controls", entries=entries[control], trios=trios, males=None, females=None)
            cases = replace(cases, title=f"{title}, cases", entries=_set_aside(entries, ~case, "control"))
            children = replace(table, cells=table.cells[is_case]) if table is children else children
    if design.control_trios is not None and controls is None:
        raise InputError(
            "Control trios were given, but the rows are not a mix of cases and controls. "
            "Say which are controls (--controls COLUMN=VALUE), or leave the count out."
        )
    for cohort in filter(None, (cases, controls)):
        _check_enough_trios(cohort)
    return Study(cases, controls, intake, children, notes)


def split(study: Study, name: str, cut: float | None, trios: Mapping[str, int]) -> list[Cohort]:
    """The cases by a column's values or by a cut. A per-child table's column brings its own trio counts."""
    if study.intake is None:
        raise InputError("Only an upload can be split: a stored cohort keeps no other columns.")
    table, column = _column(name, study.intake, study.children, prefer_children=True)
    label, entries = table.label(column), study.cases.entries
    values = categories(table.cells[column], label, table.file, cut)
    group = _per_entry(study.intake, study.children, table, values, "")
    usable = (entries["skip"] == "").to_numpy()
    if table is study.children:
        check_complete(table, study.cases.trios, entries["person"][usable])
        sizes = values[values != ""].value_counts().to_dict()
    else:
        given = {_group_key(key, label, cut): count for key, count in trios.items()}
        names = sorted(set(group[usable]) - {""})
        sizes = {value: given.pop(_group_key(value, label, cut), None) for value in names}
        sizes |= {key: count for key, count in trios.items() if _group_key(key, label, cut) in given}
    if not 2 <= len(sizes) <= MAX_GROUPS:
        raise InputError(
            f"“{label}” gives {len(sizes):,} groups; a split needs 2 to {MAX_GROUPS}. For numbers, give a cut.",
            table.file,
        )
    if None in sizes.values():
        example = "; ".join(f"{_group_key(value, label, cut)}=N" for value in sorted(sizes))
        raise InputError(f"Give each group's number of trios (--group-trios), as: {example}")
    if strangers := [value for value in sizes if value not in set(group) and table is not study.children]:
        raise InputError(f"No row has {some(strangers)} under “{label}”. Check its spelling.", table.file)
    if sum(sizes.values()) > study.cases.trios:
        raise InputError(
            f"The groups add up to {sum(sizes.values()):,} trios, more than the {study.cases.trios:,} in all."
        )
    return [
        replace(
            study.cases,
            title=value if cut is not None else f"{label}: {value}",
            entries=entries[usable & (group == value)],
            trios=int(size),
            males=None,
            females=None,
        )
        for value, size in sorted(sizes.items())
    ]


def _group_key(text: str, label: str, cut: float | None) -> str:
    """The sides of a cut are typed as `below` and `above`."""
    if cut is not None and text.startswith(f"{label} "):
        return "below" if text.startswith(f"{label} <") else "above"
    return str(categories(pd.Series([text.strip()]), label, "", None).iloc[0])


def _set_aside(entries: pd.DataFrame, where: np.ndarray, reason: str) -> pd.DataFrame:
    return entries.assign(skip=np.where(where & (entries["skip"] == "").to_numpy(), reason, entries["skip"]))


def _column(name: str, intake: Intake, children: Table | None, prefer_children: bool = False) -> tuple[Table, int]:
    key = [heading_key(name)]
    if children and children.find(key) is not None and (prefer_children or intake.table.find(key) is None):
        return children, locate(children, name)
    return intake.table, locate(intake.table, name)


def _per_entry(
    intake: Intake, children: Table | None, table: Table, values: pd.Series, absent: object = False
) -> np.ndarray:
    """Spread values given per row of the upload, or per child, over the entries."""
    if table is children:
        return values.set_axis(child_ids(table)).reindex(intake.entries["person"], fill_value=absent).to_numpy()
    return values.to_numpy()[intake.entries.index]


def _matching(rule: str, intake: Intake, children: Table | None) -> tuple[Table, pd.Series]:
    name, equals, wanted = rule.partition("=")
    if not equals:
        raise InputError(f"“{rule}” is not of the form COLUMN=VALUE.")
    table, column = _column(name.strip(), intake, children)
    cells = table.cells[column].str.lower()
    matches = cells.isin([value.strip().lower() for value in (wanted, *wanted.split(","))])
    if not matches.any():
        raise InputError(f"no row has “{wanted}” under “{name}”. It holds: {some(cells.unique())}.", table.file)
    return table, matches


def _status(intake: Intake, design: Design, children: Table | None) -> tuple[Table, str, pd.Series, pd.Series] | None:
    """The table and column that tell controls from cases, and which rows are which."""
    if design.controls.lower() == "none":
        return None
    if design.controls:
        table, control = _matching(design.controls, intake, children)
        return table, design.controls, ~control, control
    for table in filter(None, (children, intake.table)):
        for heading in STATUS_HEADINGS:
            if (column := table.find([heading])) is None:
                continue
            cells = table.cells[column].str.lower()
            control = cells.str.fullmatch(CONTROL)
            if heading.startswith("affect"):
                # PED files write 1 for unaffected and 2 for affected.
                control |= cells.isin(["no", "n", "false", "1" if (cells == "2").any() else "0"])
            case = ~control
            if heading == "inchild":  # Iossifov's pM, sF, and pMsF for a mutation in both children
                case, control = cells.str.contains("p"), cells.str.contains("s")
            if control.any():
                return table, table.label(column), case, control
    return None


def _notes(intake: Intake, entries: pd.DataFrame) -> tuple[str, ...]:
    notes = []
    if titles := len(intake.table.above.index.difference(intake.table.cells.index)):
        notes.append(f"Lines above the header, read as a title: {titles:,}.")
    nameless = entries[(entries["person"] == "") & entries["start"].notna() & (entries["skip"] == "")]
    distinct = nameless[~pd.Series(mutation_numbers(nameless)).duplicated().to_numpy()]
    if repeats := int(distinct.duplicated(["chrom", "start", "ref", "alt"]).sum()):
        notes.append(f"No child is named, so rows that repeat a variant were kept as other children's: {repeats:,}.")
    return tuple(notes)


def _check_enough_trios(cohort: Cohort) -> None:
    """More children than trios can only be a wrong count, and would overstate every excess."""
    people = cohort.entries["person"][(cohort.entries["skip"] == "") & (cohort.entries["person"] != "")].nunique()
    if people > cohort.trios:
        raise InputError(
            f"names {people:,} children, more than the {cohort.trios:,} trios. Correct the number of trios or, "
            "if that column is not the child's ID, change the person column (--column person=).",
            cohort.title,
        )
