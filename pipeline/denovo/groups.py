"""The cases divided by a column's values or by a cut, each group with its own trio count."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint
from conatlas.pipeline.denovo.children import check_complete, trait_groups
from conatlas.pipeline.denovo.cohort import Cohort, is_mutation
from conatlas.pipeline.denovo.study import Study

MAX_GROUPS = 8


def split_cases(study: Study, heading: str, *, cut: float | None, group_trios: Mapping[str, int]) -> list[Cohort]:
    """A cohort for each group. A per-child table's column counts their trios; any other needs `group_trios`."""
    if study.mutation_file is None:
        raise InputError("Only an upload can be split: a stored cohort keeps no other columns.")
    cases = study.cases
    table, column = study.mutation_file.find_column(heading, [study.children], prefer_children=True)
    label = table.label(column)
    group_of_row = trait_groups(table.cells[column], label, table.file, cut)
    group_of_entry = study.mutation_file.per_entry(table, group_of_row, absent="")
    usable = is_mutation(cases.entries)

    if table is study.children:
        check_complete(table, cases.trios, cases.entries["person"][usable])
        trios = group_of_row[group_of_row != ""].value_counts().to_dict()
        _check_group_count(len(trios), label, table.file)
    else:
        trios = _given_trios(group_of_entry, usable, group_trios, label=label, cut=cut, file=table.file)
    if sum(trios.values()) > cases.trios:
        raise InputError(f"The groups add up to {sum(trios.values()):,} trios, more than the {cases.trios:,} in all.")

    groups = [
        replace(
            cases,
            title=f"{label}: {value}" if cut is None else value,
            entries=cases.entries[usable & (group_of_entry == value)],
            trios=int(count),
            males=None,
            females=None,
            uncalled=None,
        )
        for value, count in sorted(trios.items())
    ]
    for group in groups:
        if len(group.children) > group.trios:
            raise InputError(
                f"The group “{group.title}” names {len(group.children):,} children, more than its {group.trios:,} "
                f"trios. Check that the groups' counts are not swapped{hint('group_trios')}."
            )
    return groups


def _given_trios(
    group_of_entry: np.ndarray,
    usable: np.ndarray,
    group_trios: Mapping[str, int],
    *,
    label: str,
    cut: float | None,
    file: str,
) -> dict[str, int]:
    """The user's count for each group. One may be for a group whose rows are all left out."""

    def key(text: str) -> str:
        return _group_key(text, label, cut)

    unmatched = {key(typed): count for typed, count in group_trios.items()}
    with_mutations = sorted(set(group_of_entry[usable]) - {""})
    trios = {value: unmatched.pop(key(value)) for value in with_mutations if key(value) in unmatched}
    trios |= {typed: count for typed, count in group_trios.items() if key(typed) in unmatched}

    values = sorted({*with_mutations, *trios})
    _check_group_count(len(values), label, file)
    if len(trios) < len(values):
        example = "; ".join(f"{key(value)}=N" for value in values)
        raise InputError(f"Give each group's number of trios{hint('group_trios')}, as: {example}")
    written = set(group_of_entry)
    unwritten = [value for value in trios if value not in written]
    if unwritten:
        raise InputError(f"No row has {some(unwritten)} under “{label}”. Check its spelling.", file)
    return trios


def _check_group_count(count: int, label: str, file: str) -> None:
    if not 2 <= count <= MAX_GROUPS:
        raise InputError(
            f"“{label}” gives {count:,} groups; a split needs 2 to {MAX_GROUPS}. For numbers, give a cut.", file
        )


def _group_key(text: str, label: str, cut: float | None) -> str:
    """One spelling for a group as typed and as written. The sides of a cut are typed as `below` and `above`."""
    if cut is not None and text.startswith(f"{label} "):
        return "below" if text.startswith(f"{label} <") else "above"
    (value,) = trait_groups(pd.Series([text.strip()]), label, "", None)
    return str(value)
