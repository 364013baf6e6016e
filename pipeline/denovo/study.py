"""An upload divided into cases and controls, each with its own trio count."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from data.errors import InputError, some
from pipeline.denovo.carriers import PedigreeNeededError
from pipeline.denovo.children import check_complete, child_ids
from pipeline.denovo.cohort import Cohort, check_trios, is_mutation
from pipeline.denovo.filters import Rule, parse_rule
from pipeline.denovo.intake import Intake
from pipeline.denovo.ledger import mutation_numbers
from pipeline.denovo.status import CASE, CONTROL, NEITHER, find_status, groups_given_controls, pedigree_groups
from pipeline.io.cells import among
from pipeline.io.table import Table
from pipeline.states.assemblies import is_human

PEDIGREE_COLUMNS = ["person", "sex", "status"]


class ControlTriosNeededError(InputError):
    """The upload holds controls, whose trios have to be counted apart."""


@dataclass(frozen=True)
class Design:
    """What the user says of the study. With a pedigree, counts that are None are taken from it."""

    trios: int | None
    males: int | None = None
    females: int | None = None
    sequencing: str | None = None
    control_trios: int | None = None
    controls: str = ""  # a rule, or "none"; if empty they are looked for
    keep: tuple[str, ...] = ()  # rules, all of which a row must meet
    assembly: str | None = None
    cases: str = ""  # a rule; if empty they are recognised

    @property
    def columns(self) -> list[str]:
        """Those that its rules name."""
        rules = [*self.keep, self.cases, "" if self.controls.lower() == "none" else self.controls]
        return [parse_rule(rule).column for rule in rules if rule]


class Status(NamedTuple):
    """Where cases are told from controls."""

    table: Table  # the upload, or a table with a row for each child
    column: int
    groups: pd.Series  # for each of its rows


@dataclass(frozen=True, eq=False)
class Study:
    cases: Cohort
    controls: Cohort | None = None
    intake: Intake | None = None
    children: Table | None = None  # the cases' rows
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    status: Status | None = None
    control_children: Table | None = None  # the controls' rows of the pedigree


def build_study(intake: Intake, design: Design, children: Table | None = None) -> Study:
    """Apply the user's filters, tell cases from controls, and check or count the trios of each."""
    entries = intake.entries if is_human(design.assembly or "") else intake.entries.assign(chrom=intake.sequences())
    trios = _trio_table(intake)
    entries, trios = _filtered(intake, entries, design.keep, children, trios)
    status = _status(intake, design, children, trios)
    if status and status.table is not intake.table:
        check_complete(status.table, len(status.table.cells), entries["person"][is_mutation(entries)])
    case, control = _groups_of_entries(intake, entries, status)
    case_trios, control_trios = _groups_of_trios(intake, trios, status)
    usable = is_mutation(entries)
    if case_trios and control_trios:
        has_cases, has_controls = len(case_trios.cells) > 0, len(control_trios.cells) > 0
    else:
        has_cases, has_controls = bool((case & usable).any()), bool((control & usable).any())
    if has_controls and not has_cases:  # a file of controls alone is analysed as any cohort is
        case, control, case_trios, has_controls = control, case, control_trios, False

    title = intake.table.file + (f" ({intake.table.sheet})" if len(intake.table.sheets) > 1 else "")
    own = _set_aside(_set_aside(entries, control & ~case, "control"), ~case & usable, "neither group")
    cases = Cohort(
        f"{title}, cases" if has_controls else title,
        own,
        *_counts(design.trios, design.males, design.females, case_trios),
        sequencing=design.sequencing,
        simulated=_is_simulated(intake, entries),
        assembly=design.assembly,
        uncalled=intake.vcf.uncalled if intake.vcf else None,
    )
    controls = None
    if has_controls and status:
        if design.control_trios is None and not control_trios:
            raise ControlTriosNeededError(
                f"“{status.table.label(status.column)}” marks {entries['line'][control & usable].nunique():,} rows as "
                "controls'. Enter the number of control trios (--control-trios), and the cases alone as trios; "
                "or pool them (--controls none).",
                intake.table.file,
            )
        if design.control_trios is not None:
            check_trios(design.control_trios, "The number of control trios")
        count, males, females = _counts(design.control_trios, None, None, control_trios)
        counts = {"trios": count, "males": males, "females": females}
        controls = replace(cases, title="Controls", entries=entries[control], uncalled=None, **counts)  # type: ignore[arg-type]
    elif design.control_trios is not None:
        raise InputError(
            "Control trios were given, but the rows are not a mix of cases and controls. "
            "Say which are controls (--controls COLUMN=VALUE), or leave the count out."
        )
    warnings = list(intake.vcf.origin.warnings) if intake.vcf else []
    for cohort, counted in ((cases, case_trios), (controls, control_trios)):
        if cohort:
            _check_enough_trios(cohort, intake)
            warnings += _count_warnings(cohort, counted)
    children = _cases_rows(children, status, case_trios, has_cases=has_cases) or case_trios
    notes = _notes(intake, entries)
    return Study(cases, controls, intake, children, notes, tuple(warnings), status, control_trios if controls else None)


def _trio_table(intake: Intake) -> Table | None:
    """The pedigree's children, as a per-child table. Every child with a mutation must be one of them."""
    if not intake.pedigree:
        return None
    name, trios = intake.pedigree.name, intake.pedigree.trios
    people = intake.entries["person"][is_mutation(intake.entries)]
    if len(strangers := people[(people != "") & ~among(people, trios["person"])].unique()):
        raise InputError(
            f"has mutations of people who are not children of a trio in {name} ({some(strangers, 3)}). "
            "Add them to the pedigree, or leave their rows out. Parents' variants can be used only in a joint VCF.",
            intake.table.file,
        )
    cells = trios[PEDIGREE_COLUMNS].set_axis(range(len(PEDIGREE_COLUMNS)), axis=1)
    return Table(name, PEDIGREE_COLUMNS, cells, cells.iloc[:0])


def _filtered(
    intake: Intake, entries: pd.DataFrame, keep: tuple[str, ...], children: Table | None, trios: Table | None
) -> tuple[pd.DataFrame, Table | None]:
    """A rule that leaves out whole children takes their trios out of the pedigree too."""
    all_trios = trios
    for rule in map(parse_rule, keep):
        table, column, kept = _matching(rule, intake, [children, all_trios])
        entries = _set_aside(entries, ~intake.per_entry(table, kept), "filtered")
        if trios and table is not intake.table:
            trios = trios.only(among(child_ids(trios), child_ids(table)[kept]))
        elif trios and column == intake.columns.get("person"):
            trios = trios.only(rule.matches(child_ids(trios), trios.file).to_numpy())
    return entries, trios


def _matching(rule: Rule, intake: Intake, per_child: list[Table | None]) -> tuple[Table, int, pd.Series]:
    table, column = intake.find_column(rule.column, per_child)
    cells = table.cells[column]
    matches = rule.matches(cells, table.file)
    if rule.sign == "=" and len(cells) and not matches.any():
        holds = some(cells.str.lower().unique())
        raise InputError(f"no row has “{rule.value}” under “{rule.column}”. It holds: {holds}.", table.file)
    return table, column, matches


def _status(intake: Intake, design: Design, children: Table | None, trios: Table | None) -> Status | None:
    """As the user says; else from the pedigree, the per-child table or the upload, whichever first has a status."""
    if design.controls.lower() == "none" and not design.cases:
        return None
    if design.controls or design.cases:
        return _named_status(intake, design, [children, trios])
    if trios:
        column = PEDIGREE_COLUMNS.index("status")
        if not trios.cells[column].str.fullmatch(r"(?i)|0|-9|-1|\.|na|unknown").all():
            return Status(trios, column, pedigree_groups(trios.cells[column]))
    if children and (found := find_status(children, {child_ids(children).name})):
        return Status(children, *found)
    if found := find_status(intake.table, set(intake.columns.values())):
        return Status(intake.table, *found)
    return None


def _named_status(intake: Intake, design: Design, per_child: list[Table | None]) -> Status:
    has_controls = design.controls.lower() not in ("", "none")
    rule = parse_rule(design.controls if has_controls else design.cases)
    table, column, matches = _matching(rule, intake, per_child)
    cells = table.cells[column]
    if has_controls:
        groups = groups_given_controls(cells, table.label(column), matches)
    elif not design.controls and (found := find_status(table, set(table.cells.columns) - {column})):
        groups = found[1]
    else:
        groups = pd.Series(NEITHER, cells.index, "str")
    if design.cases:
        case_table, _, is_case = _matching(parse_rule(design.cases), intake, per_child)
        if case_table is not table or (has_controls and (is_case & matches).any()):
            raise InputError("The rules for cases and for controls must be on one table, and share no row.")
        groups = groups.mask(groups == CASE, NEITHER).mask(is_case, CASE)
    return Status(table, column, groups)


def _groups_of_entries(intake: Intake, entries: pd.DataFrame, status: Status | None) -> tuple[np.ndarray, np.ndarray]:
    """Which entries are cases', and which controls'. A mutation of both siblings can be both."""
    if not status:
        return np.ones(len(entries), bool), np.zeros(len(entries), bool)
    case, control = (intake.per_entry(status.table, status.groups.str.contains(name)) for name in (CASE, CONTROL))
    return case, control


def _groups_of_trios(intake: Intake, trios: Table | None, status: Status | None) -> tuple[Table | None, Table | None]:
    """The pedigree's cases and controls. None where the status is by row, so that children without one have none."""
    if not trios or (status and status.table is intake.table):
        return None, None
    if not status:
        return trios, trios.only(np.zeros(len(trios.cells), bool))
    ids = child_ids(status.table)
    case, control = (among(child_ids(trios), ids[status.groups == name]) for name in (CASE, CONTROL))
    return trios.only(case), trios.only(control)


def _counts(
    trios: int | None, males: int | None, females: int | None, counted: Table | None
) -> tuple[int, int | None, int | None]:
    """Trios, sons and daughters: as typed, else as counted in the pedigree."""
    if counted is None:
        if trios is None:
            raise InputError(
                "Enter the number of trios sequenced (--trios), or add the pedigree (--ped FILE). "
                "It cannot be read from the rows: children without a mutation have none."
            )
        return trios, males, females
    in_pedigree = len(counted.cells)
    if not in_pedigree:
        raise InputError("has no child left to analyse. Check its statuses, and your filters.", counted.file)
    if trios is not None and trios < in_pedigree:
        cause = (
            f"has {in_pedigree:,} such trios, more than the {trios:,} given. Leave the number out, to have it counted."
        )
        raise InputError(cause, counted.file)
    sex = counted.cells[PEDIGREE_COLUMNS.index("sex")]
    if trios in (None, in_pedigree) and males is None and females is None and (sex != "").all():
        males, females = int((sex == "male").sum()), int((sex == "female").sum())
    return trios or in_pedigree, males, females


def _count_warnings(cohort: Cohort, counted: Table | None) -> list[str]:
    if counted and cohort.trios != len(counted.cells):
        return [
            f"{cohort.title}: the {cohort.trios:,} trios that you gave are used, though the pedigree has "
            f"{len(counted.cells):,}. Leave the number out, to have it counted."
        ]
    return []


def _cases_rows(
    children: Table | None, status: Status | None, case_trios: Table | None, *, has_cases: bool
) -> Table | None:
    if children and case_trios:
        return children.only(among(child_ids(children), child_ids(case_trios)))
    if children and status and status.table is children:
        return children.only((status.groups == (CASE if has_cases else CONTROL)).to_numpy())
    return children


def _set_aside(entries: pd.DataFrame, where: np.ndarray, reason: str) -> pd.DataFrame:
    return entries.assign(skip=entries["skip"].mask(where & (entries["skip"] == "").to_numpy(), reason))


def _is_simulated(intake: Intake, entries: pd.DataFrame) -> bool:
    people = intake.pedigree.trios["person"] if intake.pedigree else entries["person"]
    return len(people) > 0 and bool(people.str.startswith("simulated-").all())


def _notes(intake: Intake, entries: pd.DataFrame) -> tuple[str, ...]:
    notes = []
    if titles := len(intake.table.above.index.difference(intake.table.cells.index)):
        notes.append(f"Lines above the header, read as a title: {titles:,}.")
    nameless = entries[(entries["person"] == "") & entries["start"].notna() & (entries["skip"] == "")]
    distinct = nameless[~pd.Series(mutation_numbers(nameless)).duplicated().to_numpy()]
    if repeats := int(distinct.duplicated(["chrom", "start", "ref", "alt"]).sum()):
        notes.append(f"No child is named, so rows that repeat a variant were kept as other children's: {repeats:,}.")
    return tuple(notes)


def _check_enough_trios(cohort: Cohort, intake: Intake) -> None:
    """More children than trios would overstate every excess. In a VCF, the others are likely to be parents."""
    people = len(cohort.children)
    if people <= cohort.trios:
        return
    if intake.vcf and intake.vcf.origin.samples_as_children:
        sign = f"has variants in {people:,} samples, though there are {cohort.trios:,} trios"
        raise PedigreeNeededError(sign, intake.table.file)
    raise InputError(
        f"names {people:,} children, more than the {cohort.trios:,} trios. Correct the number of trios or, "
        "if that column is not the child's ID, change the person column (--column person=).",
        cohort.title,
    )
