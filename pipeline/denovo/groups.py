"""The cases divided by a column's values or by a cut, each group with its own trio count."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint
from conatlas.pipeline.denovo.children import categories, check_complete
from conatlas.pipeline.denovo.cohort import Cohort, is_mutation
from conatlas.pipeline.denovo.study import Study

MAX_GROUPS = 8


def split(study: Study, name: str, cut: float | None, trios: Mapping[str, int]) -> list[Cohort]:
    """A per-child table's column brings its own trio counts. A column of the upload needs them in `trios`."""
    if study.intake is None:
        raise InputError("Only an upload can be split: a stored cohort keeps no other columns.")
    table, column = study.intake.find_column(name, [study.children], prefer_children=True)
    label, entries = table.label(column), study.cases.entries
    values = categories(table.cells[column], label, table.file, cut)
    group = study.intake.per_entry(table, values, absent="")
    usable = is_mutation(entries)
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
        raise InputError(f"Give each group's number of trios{hint('group_trios')}, as: {example}")
    if strangers := [value for value in sizes if value not in set(group) and table is not study.children]:
        raise InputError(f"No row has {some(strangers)} under “{label}”. Check its spelling.", table.file)
    if sum(sizes.values()) > study.cases.trios:
        raise InputError(
            f"The groups add up to {sum(sizes.values()):,} trios, more than the {study.cases.trios:,} in all."
        )
    groups = [
        replace(
            study.cases,
            title=value if cut is not None else f"{label}: {value}",
            entries=entries[usable & (group == value)],
            trios=int(size),
            males=None,
            females=None,
            uncalled=None,
        )
        for value, size in sorted(sizes.items())
    ]
    for own in groups:
        if len(own.children) > own.trios:
            raise InputError(
                f"The group “{own.title}” names {len(own.children):,} children, more than its {own.trios:,} trios. "
                f"Check that the groups' counts are not swapped{hint('group_trios')}."
            )
    return groups


def _group_key(text: str, label: str, cut: float | None) -> str:
    """The sides of a cut are typed as `below` and `above`."""
    if cut is not None and text.startswith(f"{label} "):
        return "below" if text.startswith(f"{label} <") else "above"
    return str(categories(pd.Series([text.strip()]), label, "", None).iloc[0])
