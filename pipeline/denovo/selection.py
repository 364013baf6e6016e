"""Which rows and children are used, and which of them are cases and controls."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint
from conatlas.pipeline.core.assemblies import is_human
from conatlas.pipeline.core.cells import among
from conatlas.pipeline.denovo.children import check_complete, child_ids
from conatlas.pipeline.denovo.cohort import is_mutation
from conatlas.pipeline.denovo.design import Design
from conatlas.pipeline.denovo.filters import Rule, parse_rule
from conatlas.pipeline.denovo.intake import Intake
from conatlas.pipeline.denovo.status import (
    BOTH,
    CASE,
    CONTROL,
    NEITHER,
    find_status,
    groups_given_controls,
    pedigree_groups,
)
from conatlas.pipeline.io.pedigree import Pedigree
from conatlas.pipeline.io.table import Table

PEDIGREE_COLUMNS = ["person", "sex", "status"]


class Status(NamedTuple):
    """Where cases are told from controls."""

    table: Table  # the upload, or a table with a row for each child
    column: int
    groups: pd.Series  # for each of its rows


class Group(NamedTuple):
    """The cases, or the controls."""

    entries: np.ndarray  # whether each entry is the group's. A mutation of two siblings can be both groups'
    trios: Table | None  # its rows of the pedigree, where they can be told


class Selection(NamedTuple):
    """An upload after the user's filters, divided into groups."""

    entries: pd.DataFrame
    status: Status | None
    cases: Group
    controls: Group | None


def select(intake: Intake, design: Design, children: Table | None) -> Selection:
    """Apply the filters, and tell cases from controls. A file of controls alone gives them as the cases."""
    entries = intake.entries if is_human(design.assembly or "") else intake.entries.assign(chrom=intake.sequences())
    entries, trios = _filtered(intake, entries, design.keep, children, _trio_table(intake))
    usable = is_mutation(entries)
    if intake.pedigree:
        _check_in_pedigree(entries["person"][usable], intake.pedigree, intake.table.file)
    status = _status(intake, design, children, trios)
    if not status:
        return Selection(entries, None, Group(np.ones(len(entries), bool), trios), None)
    if status.table is not intake.table:
        check_complete(status.table, len(status.table.cells), entries["person"][usable])

    cases, controls = (_group(name, intake, status, trios) for name in (CASE, CONTROL))
    if not _is_empty(cases, usable):
        return Selection(entries, status, cases, None if _is_empty(controls, usable) else controls)
    if (usable & ~controls.entries).any():
        values = some(f"“{value}”" for value in status.table.cells[status.column][status.groups == NEITHER].unique())
        raise InputError(
            f"“{status.table.label(status.column)}” marks no case, and has values that are not recognised: {values}. "
            f"Say which are cases{hint('cases', value='COLUMN=VALUE')}, or pool all rows{hint('controls', value='none')}.",
            status.table.file,
        )
    return Selection(entries, status, controls, None)


def set_aside(entries: pd.DataFrame, where: np.ndarray, fate: str) -> pd.DataFrame:
    """With this fate for those of the entries that have none yet."""
    return entries.assign(skip=entries["skip"].mask(where & (entries["skip"] == "").to_numpy(), fate))


def _group(name: str, intake: Intake, status: Status, trios: Table | None) -> Group:
    """A status by row says nothing of children without a mutation, so it cannot divide the pedigree."""
    members = status.groups.isin([name, BOTH])
    entries = intake.per_entry(status.table, members)
    if not trios or status.table is intake.table:
        return Group(entries, None)
    return Group(entries, trios.only(among(child_ids(trios), child_ids(status.table)[members])))


def _is_empty(group: Group, usable: np.ndarray) -> bool:
    return group.trios.cells.empty if group.trios else not (group.entries & usable).any()


def _check_in_pedigree(people: pd.Series, pedigree: Pedigree, file: str) -> None:
    if len(strangers := people[(people != "") & ~among(people, pedigree.trios["person"])].unique()):
        raise InputError(
            f"has mutations of people who are not children of a trio in {pedigree.name} ({some(strangers, 3)}). "
            "Add them to the pedigree, or leave their rows out. Parents' variants can be used only in a joint VCF.",
            file,
        )


def _trio_table(intake: Intake) -> Table | None:
    """The pedigree's children, as a per-child table."""
    if not intake.pedigree:
        return None
    cells = intake.pedigree.trios[PEDIGREE_COLUMNS].set_axis(range(len(PEDIGREE_COLUMNS)), axis=1)
    return Table(intake.pedigree.name, PEDIGREE_COLUMNS, cells, cells.iloc[:0])


def _filtered(
    intake: Intake, entries: pd.DataFrame, keep: tuple[str, ...], children: Table | None, trios: Table | None
) -> tuple[pd.DataFrame, Table | None]:
    """A rule that leaves out whole children takes their trios out of the pedigree too."""
    all_trios = trios
    for rule in map(parse_rule, keep):
        table, column, kept = _matching(rule, intake, [children, all_trios])
        entries = set_aside(entries, ~intake.per_entry(table, kept), "filtered")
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
        groups = pedigree_groups(trios.cells[column])
        if (groups != CASE).any():
            return Status(trios, column, groups)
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
