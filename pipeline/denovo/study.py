"""A study: the cases and any controls, each with its own trio count."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from conatlas.data.errors import InputError
from conatlas.data.messages import hint
from conatlas.pipeline.core.cells import among
from conatlas.pipeline.denovo.carriers import PedigreeNeededError
from conatlas.pipeline.denovo.children import child_ids
from conatlas.pipeline.denovo.cohort import Cohort, check_trios, is_mutation
from conatlas.pipeline.denovo.intake import MutationFile
from conatlas.pipeline.denovo.ledger import mutation_numbers
from conatlas.pipeline.denovo.provenance import how_it_was_read, how_it_was_selected
from conatlas.pipeline.denovo.selection import PEDIGREE_COLUMNS, Selection, Status, select, set_aside
from conatlas.pipeline.denovo.status import BOTH, CASE, CONTROL
from conatlas.pipeline.io.table import Table


class ControlTriosNeededError(InputError):
    """The file holds controls, whose trios have to be counted apart."""


@dataclass(frozen=True, eq=False)
class Study:
    """Cases and controls, from a file by `build_study` or from the store by `load_study`."""

    cases: Cohort
    controls: Cohort | None = None
    mutation_file: MutationFile | None = None  # None if it is from the store
    status: Status | None = None
    children: Table | None = None  # the cases' rows of the per-child table, else of the pedigree
    control_children: Table | None = None  # the controls' rows of the pedigree
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def vcf_children(self) -> list[str]:
        """The samples of a VCF that were taken as children."""
        if self.mutation_file and self.mutation_file.vcf:
            return self.mutation_file.vcf.origin.children
        return []

    @property
    def holds_no_case(self) -> bool:
        """Whether its file holds only controls, which are then analysed as if they were cases."""
        return self.status is not None and not self.status.groups.isin([CASE, BOTH]).any()

    def known_children(self, status: str) -> list[str]:
        """The IDs of the cases or of the controls, with or without a mutation, as far as they are known."""
        table = self.children if status == CASE else self.control_children
        if table:
            return child_ids(table).tolist()
        if status == CASE and not self.status:
            return self.vcf_children
        return []


class _TrioCounts(NamedTuple):
    trios: int
    males: int | None
    females: int | None


def build_study(
    file: MutationFile,
    *,
    trios: int | None = None,
    males: int | None = None,
    females: int | None = None,
    control_trios: int | None = None,
    sequencing: str | None = None,
    assembly: str | None = None,
    keep: Sequence[str] = (),
    cases: str = "",
    controls: str = "",
    children: Table | None = None,
) -> Study:
    """Apply the user's filters, tell cases from controls, and check or count the trios of each.

    `keep`, `cases` and `controls` are rules, as in selection.py. Counts that are None are taken from the pedigree.
    """
    selected = select(file, children, keep=keep, cases=cases, controls=controls, assembly=assembly)
    provenance = [
        *how_it_was_read(file),
        *how_it_was_selected(file, children, selected.status, keep=keep, cases=cases, controls=controls),
    ]
    if selected.cases.trios and trios is None:
        provenance.append("Trios were counted in the pedigree.")

    if trios is None and file.pedigree and not selected.cases.trios:
        raise InputError(
            f"The pedigree does not say who the cases are. Add statuses to it, or enter the trios{hint('trios')}."
        )
    counts = _count_trios(selected.cases.trios, trios=trios, males=males, females=females)
    case_cohort = Cohort(
        _title(file, selected),
        _case_entries(selected),
        trios=counts.trios,
        males=counts.males,
        females=counts.females,
        sequencing=sequencing,
        simulated=_is_simulated(file),
        assembly=assembly,
        provenance=" ".join(provenance),
        uncalled=file.vcf.uncalled if file.vcf else None,
        sibships=_sibships(file),
    )
    control_cohort = _control_cohort(case_cohort, selected, control_trios, file.table.file)
    control_children = selected.controls.trios if selected.controls else None

    warnings = list(file.vcf.origin.warnings) if file.vcf else []
    for cohort, pedigree_rows in ((case_cohort, selected.cases.trios), (control_cohort, control_children)):
        if not cohort:
            continue
        _check_enough_trios(cohort, file)
        if pedigree_rows and cohort.trios != len(pedigree_rows.cells):
            warnings.append(
                f"{cohort.title}: the {cohort.trios:,} trios that you gave are used, though the pedigree has "
                f"{len(pedigree_rows.cells):,}. Leave the number out, to have it counted."
            )
    return Study(
        case_cohort,
        control_cohort,
        mutation_file=file,
        status=selected.status,
        children=_case_rows(children, selected) if children else selected.cases.trios,
        control_children=control_children,
        notes=_notes(file, selected.entries),
        warnings=tuple(warnings),
    )


def _title(file: MutationFile, selected: Selection) -> str:
    title = file.table.file
    if len(file.table.sheets) > 1:
        title += f" ({file.table.sheet})"
    if selected.controls:
        title += ", cases"
    return title


def _case_entries(selected: Selection) -> pd.DataFrame:
    """The others' entries stay, set aside, so that the cases' ledger has every row."""
    entries = selected.entries
    is_not_a_case = ~selected.cases.has_entry
    if selected.controls:
        entries = set_aside(entries, is_not_a_case & selected.controls.has_entry, "control")
    if is_not_a_case.any():
        entries = set_aside(entries, is_not_a_case & is_mutation(entries), "neither group")
    return entries


def _control_cohort(cases: Cohort, selected: Selection, trios: int | None, file_name: str) -> Cohort | None:
    if not (selected.controls and selected.status):
        if trios is not None:
            raise InputError(
                "Control trios were given, but the rows are not a mix of cases and controls. "
                f"Say which are controls{hint('controls', value='COLUMN=VALUE')}, or leave the count out."
            )
        return None
    entries = selected.entries[selected.controls.has_entry]
    if trios is not None:
        check_trios(trios, "The number of control trios")
    elif not selected.controls.trios:
        heading = selected.status.table.label(selected.status.column)
        rows = entries["line"][is_mutation(entries)].nunique()
        raise ControlTriosNeededError(
            f"“{heading}” marks {rows:,} rows as controls'. Enter the number of control trios{hint('control_trios')}, "
            f"and the cases alone as trios; or pool them{hint('controls', value='none')}.",
            file_name,
        )
    counts = _count_trios(selected.controls.trios, trios=trios)
    return replace(
        cases,
        title="Controls",
        entries=entries,
        trios=counts.trios,
        males=counts.males,
        females=counts.females,
        uncalled=None,
    )


def _count_trios(
    pedigree_rows: Table | None, *, trios: int | None, males: int | None = None, females: int | None = None
) -> _TrioCounts:
    """Trios, sons and daughters: as given, else as counted in the pedigree."""
    if pedigree_rows is None:
        if trios is None:
            raise InputError(
                f"Enter the number of trios sequenced{hint('trios')}, or add the pedigree{hint('ped', value='FILE')}. "
                "It cannot be read from the rows: children without a mutation have none."
            )
        return _TrioCounts(trios, males, females)

    in_pedigree = len(pedigree_rows.cells)
    if not in_pedigree:
        raise InputError("has no child left to analyse. Check its statuses, and your filters.", pedigree_rows.file)
    if trios is None:
        trios = in_pedigree
    if trios < in_pedigree:
        raise InputError(
            f"has {in_pedigree:,} such trios, more than the {trios:,} given. Leave the number out, to have it counted.",
            pedigree_rows.file,
        )
    sex = pedigree_rows.cells[PEDIGREE_COLUMNS.index("sex")]
    if trios == in_pedigree and males is None and females is None and (sex != "").all():
        males = int((sex == "male").sum())
        females = int((sex == "female").sum())
    return _TrioCounts(trios, males, females)


def _case_rows(children: Table, selected: Selection) -> Table:
    """The cases' part of the user's per-child table."""
    if selected.cases.trios:
        return children.only(among(child_ids(children), child_ids(selected.cases.trios)))
    if not selected.status or selected.status.table is not children:
        return children
    is_case = selected.status.groups == CASE
    if not is_case.any():  # controls alone are analysed as the cases
        is_case = selected.status.groups == CONTROL
    return children.only(is_case.to_numpy())


def _sibships(file: MutationFile) -> dict[str, int]:
    """For each child who has a full sibling in the pedigree, a number that they share."""
    if not file.pedigree:
        return {}
    parents = ["father", "mother"]
    trios = file.pedigree.trios
    siblings = trios[trios.duplicated(parents, keep=False)]
    return dict(zip(siblings["person"], siblings.groupby(parents).ngroup(), strict=True))


def _is_simulated(file: MutationFile) -> bool:
    people = file.pedigree.trios["person"] if file.pedigree else file.entries["person"]
    return len(people) > 0 and bool(people.str.startswith("simulated-").all())


def _notes(file: MutationFile, entries: pd.DataFrame) -> tuple[str, ...]:
    notes = []
    title_lines = len(file.table.above.index.difference(file.table.cells.index))
    if title_lines:
        notes.append(f"Lines above the header, read as a title: {title_lines:,}.")
    nameless = entries[(entries["person"] == "") & entries["start"].notna() & (entries["skip"] == "")]
    mutations = nameless[~pd.Series(mutation_numbers(nameless)).duplicated().to_numpy()]
    repeats = int(mutations.duplicated(["chrom", "start", "ref", "alt"]).sum())
    if repeats:
        notes.append(f"No child is named, so rows that repeat a variant were kept as other children's: {repeats:,}.")
    return tuple(notes)


def _check_enough_trios(cohort: Cohort, file: MutationFile) -> None:
    """More children than trios would overstate every excess. In a VCF, the others are likely to be parents."""
    people = len(cohort.children)
    if people <= cohort.trios:
        return
    if file.vcf and file.vcf.origin.samples_as_children:
        sign = f"has variants in {people:,} samples, though there are {cohort.trios:,} trios"
        raise PedigreeNeededError(sign, file.table.file)
    raise InputError(
        f"names {people:,} children, more than the {cohort.trios:,} trios. Correct the number of trios or, "
        f"if that column is not the child's ID, change the person column{hint('column', value='person=')}.",
        cohort.title,
    )
