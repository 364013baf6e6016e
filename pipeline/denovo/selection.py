"""Which rows and children are used, and which of them are cases and controls.

A rule is a text such as `confidence=high`. The rule for controls may also be "none", which pools all rows. Where the
rules for cases and controls are empty, the status is looked for.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint
from conatlas.pipeline.core.assemblies import is_human
from conatlas.pipeline.core.cells import among
from conatlas.pipeline.denovo.children import check_complete, child_ids
from conatlas.pipeline.denovo.cohort import is_mutation
from conatlas.pipeline.denovo.filters import Rule, parse_rule
from conatlas.pipeline.denovo.intake import MutationFile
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
NO_CONTROLS = "none"


class Status(NamedTuple):
    """Where cases are told from controls."""

    table: Table  # the mutation file's, or one with a row for each child
    column: int
    groups: pd.Series  # for each of its rows


class Group(NamedTuple):
    """The cases, or the controls."""

    has_entry: np.ndarray  # for each entry. A mutation of two siblings can be both groups'
    trios: Table | None  # its rows of the pedigree, where they can be told


class Selection(NamedTuple):
    """A mutation file after the user's filters, divided into groups."""

    entries: pd.DataFrame
    status: Status | None
    cases: Group
    controls: Group | None


class _Match(NamedTuple):
    table: Table
    column: int
    rows: pd.Series  # whether each meets the rule


def rule_columns(*, keep: Sequence[str] = (), cases: str = "", controls: str = "") -> list[str]:
    """The columns that these rules name, which must be read from a VCF."""
    rules = [*keep, cases]
    if controls.lower() != NO_CONTROLS:
        rules.append(controls)
    return [parse_rule(rule).column for rule in rules if rule]


def select(
    file: MutationFile, children: Table | None, *, keep: Sequence[str], cases: str, controls: str, assembly: str | None
) -> Selection:
    """Apply the filters, and tell cases from controls. A file of controls alone gives them as the cases."""
    entries = file.entries
    if not is_human(assembly or ""):
        entries = entries.assign(chrom=file.sequences())
    entries, trios = _filtered(file, entries, keep, children)
    usable = is_mutation(entries)
    if file.pedigree:
        _check_in_pedigree(entries["person"][usable], file.pedigree, file.table.file)

    status = _status(file, children, trios, cases=cases, controls=controls)
    if not status:
        everyone = Group(np.ones(len(entries), bool), trios)
        return Selection(entries, status=None, cases=everyone, controls=None)
    if status.table is not file.table:
        check_complete(status.table, len(status.table.cells), entries["person"][usable])

    case_group = _group(CASE, file, status, trios)
    control_group = _group(CONTROL, file, status, trios)
    if _is_empty(case_group, usable):
        if (usable & ~control_group.has_entry).any():
            raise _no_case_error(status)
        return Selection(entries, status, cases=control_group, controls=None)
    if _is_empty(control_group, usable):
        return Selection(entries, status, cases=case_group, controls=None)
    return Selection(entries, status, cases=case_group, controls=control_group)


def set_aside(entries: pd.DataFrame, where: np.ndarray, fate: str) -> pd.DataFrame:
    """With this fate for those of the entries that have none yet."""
    has_no_fate = (entries["skip"] == "").to_numpy()
    return entries.assign(skip=entries["skip"].mask(where & has_no_fate, fate))


def _no_case_error(status: Status) -> InputError:
    unrecognised = status.table.cells[status.column][status.groups == NEITHER].unique()
    values = some(f"“{value}”" for value in unrecognised)
    return InputError(
        f"“{status.table.label(status.column)}” marks no case, and has values that are not recognised: {values}. "
        f"Say which are cases{hint('cases', value='COLUMN=VALUE')}, or pool all rows{hint('controls', value='none')}.",
        status.table.file,
    )


def _group(name: str, file: MutationFile, status: Status, trios: Table | None) -> Group:
    """A status by row says nothing of children without a mutation, so it cannot divide the pedigree."""
    is_member = status.groups.isin([name, BOTH])
    has_entry = file.per_entry(status.table, is_member)
    if not trios or status.table is file.table:
        return Group(has_entry, trios=None)
    return Group(has_entry, trios.only(among(child_ids(trios), child_ids(status.table)[is_member])))


def _is_empty(group: Group, usable: np.ndarray) -> bool:
    if group.trios:
        return group.trios.cells.empty
    return not (group.has_entry & usable).any()


def _check_in_pedigree(people: pd.Series, pedigree: Pedigree, file_name: str) -> None:
    strangers = people[(people != "") & ~among(people, pedigree.trios["person"])].unique()
    if len(strangers):
        raise InputError(
            f"has mutations of people who are not children of a trio in {pedigree.name} ({some(strangers, 3)}). "
            "Add them to the pedigree, or leave their rows out. Parents' variants can be used only in a joint VCF.",
            file_name,
        )


def _trio_table(pedigree: Pedigree) -> Table:
    """The pedigree's children, as a per-child table."""
    cells = pedigree.trios[PEDIGREE_COLUMNS].set_axis(range(len(PEDIGREE_COLUMNS)), axis=1)
    return Table(pedigree.name, PEDIGREE_COLUMNS, cells, above=cells.iloc[:0])


def _filtered(
    file: MutationFile, entries: pd.DataFrame, keep: Sequence[str], children: Table | None
) -> tuple[pd.DataFrame, Table | None]:
    """The entries and the pedigree's trios. A rule that leaves out whole children takes their trios out too."""
    all_trios = _trio_table(file.pedigree) if file.pedigree else None
    trios = all_trios
    for rule in map(parse_rule, keep):
        kept = _match(rule, file, [children, all_trios])
        entries = set_aside(entries, ~file.per_entry(kept.table, kept.rows), "filtered")
        if trios and kept.table is not file.table:
            trios = trios.only(among(child_ids(trios), child_ids(kept.table)[kept.rows]))
        elif trios and kept.column == file.columns.get("person"):
            trios = trios.only(rule.matches(child_ids(trios), trios.file).to_numpy())
    return entries, trios


def _match(rule: Rule, file: MutationFile, per_child: Sequence[Table | None]) -> _Match:
    table, column = file.find_column(rule.column, per_child)
    cells = table.cells[column]
    rows = rule.matches(cells, table.file)
    if rule.sign == "=" and len(cells) and not rows.any():
        values = some(cells.str.lower().unique())
        raise InputError(f"no row has “{rule.value}” under “{rule.column}”. It holds: {values}.", table.file)
    return _Match(table, column, rows)


def _status(
    file: MutationFile, children: Table | None, trios: Table | None, *, cases: str, controls: str
) -> Status | None:
    """As the user says; else from the pedigree, the per-child table or the mutation file, whichever first has one."""
    if controls.lower() == NO_CONTROLS and not cases:
        return None
    if controls or cases:
        return _status_by_rules(file, [children, trios], cases=cases, controls=controls)
    if trios:
        column = PEDIGREE_COLUMNS.index("status")
        groups = pedigree_groups(trios.cells[column])
        if (groups != CASE).any():
            return Status(trios, column, groups)
    if children:
        status = _recognised_status(children, taken={child_ids(children).name})
        if status:
            return status
    return _recognised_status(file.table, taken=set(file.columns.values()))


def _recognised_status(table: Table, taken: set[int]) -> Status | None:
    found = find_status(table, taken)
    if not found:
        return None
    column, groups = found
    return Status(table, column, groups)


def _status_by_rules(file: MutationFile, per_child: Sequence[Table | None], *, cases: str, controls: str) -> Status:
    names_controls = controls.lower() not in ("", NO_CONTROLS)
    table, column, meets_rule = _match(parse_rule(controls if names_controls else cases), file, per_child)
    cells = table.cells[column]
    groups = pd.Series(NEITHER, index=cells.index, dtype="str")
    if names_controls:
        groups = groups_given_controls(cells, table.label(column), meets_rule)
    elif not controls:  # the cases' column may mark controls too
        recognised = _recognised_status(table, taken=set(table.cells.columns) - {column})
        if recognised:
            groups = recognised.groups
    if cases:
        case_table, _, is_case = _match(parse_rule(cases), file, per_child)
        if case_table is not table or (names_controls and (is_case & meets_rule).any()):
            raise InputError("The rules for cases and for controls must be on one table, and share no row.")
        groups = groups.mask(groups == CASE, NEITHER).mask(is_case, CASE)
    return Status(table, column, groups)
