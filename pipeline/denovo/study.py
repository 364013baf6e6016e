"""An upload divided into cases and controls, each with its own trio count."""

from dataclasses import dataclass, replace

import pandas as pd

from conatlas.data.errors import InputError
from conatlas.data.messages import hint
from conatlas.pipeline.core.cells import among
from conatlas.pipeline.denovo.carriers import PedigreeNeededError
from conatlas.pipeline.denovo.children import child_ids
from conatlas.pipeline.denovo.cohort import Cohort, check_trios, is_mutation
from conatlas.pipeline.denovo.design import Design
from conatlas.pipeline.denovo.intake import Intake
from conatlas.pipeline.denovo.ledger import mutation_numbers
from conatlas.pipeline.denovo.provenance import provenance
from conatlas.pipeline.denovo.selection import PEDIGREE_COLUMNS, Selection, Status, select, set_aside
from conatlas.pipeline.denovo.status import CASE, CONTROL
from conatlas.pipeline.io.table import Table


class ControlTriosNeededError(InputError):
    """The upload holds controls, whose trios have to be counted apart."""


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
    selected = select(intake, design, children)
    cases = _cases(intake, design, selected, provenance(intake, design, selected, children))
    controls = _controls(cases, design, selected, intake.table.file)
    control_trios = selected.controls.trios if selected.controls else None
    warnings = list(intake.vcf.origin.warnings) if intake.vcf else []
    for cohort, counted in ((cases, selected.cases.trios), (controls, control_trios)):
        if cohort:
            _check_enough_trios(cohort, intake)
            warnings += _count_warnings(cohort, counted)
    return Study(
        cases,
        controls,
        intake,
        children=_cases_rows(children, selected) if children else selected.cases.trios,
        notes=_notes(intake, selected.entries),
        warnings=tuple(warnings),
        status=selected.status,
        control_children=control_trios,
    )


def _cases(intake: Intake, design: Design, selected: Selection, how_chosen: str) -> Cohort:
    """It keeps every entry, so that its ledger has every row."""
    entries, others = selected.entries, ~selected.cases.entries
    title = intake.table.file
    if len(intake.table.sheets) > 1:
        title += f" ({intake.table.sheet})"
    if selected.controls:
        title += ", cases"
        entries = set_aside(entries, others & selected.controls.entries, "control")
    trios, males, females = _counts(design.trios, design.males, design.females, selected.cases.trios)
    return Cohort(
        title,
        set_aside(entries, others & is_mutation(entries), "neither group") if others.any() else entries,
        trios,
        males,
        females,
        sequencing=design.sequencing,
        simulated=_is_simulated(intake, entries),
        assembly=design.assembly,
        provenance=how_chosen,
        uncalled=intake.vcf.uncalled if intake.vcf else None,
    )


def _controls(cases: Cohort, design: Design, selected: Selection, file: str) -> Cohort | None:
    group, status = selected.controls, selected.status
    if not (group and status):
        if design.control_trios is not None:
            raise InputError(
                "Control trios were given, but the rows are not a mix of cases and controls. "
                f"Say which are controls{hint('controls', value='COLUMN=VALUE')}, or leave the count out."
            )
        return None
    entries = selected.entries[group.entries]
    if design.control_trios is not None:
        check_trios(design.control_trios, "The number of control trios")
    elif not group.trios:
        raise ControlTriosNeededError(
            f"“{status.table.label(status.column)}” marks {entries['line'][is_mutation(entries)].nunique():,} rows as "
            f"controls'. Enter the number of control trios{hint('control_trios')}, and the cases alone as trios; "
            f"or pool them{hint('controls', value='none')}.",
            file,
        )
    trios, males, females = _counts(design.control_trios, None, None, group.trios)
    return replace(cases, title="Controls", entries=entries, trios=trios, males=males, females=females, uncalled=None)


def _counts(
    trios: int | None, males: int | None, females: int | None, counted: Table | None
) -> tuple[int, int | None, int | None]:
    """Trios, sons and daughters: as typed, else as counted in the pedigree."""
    if counted is None:
        if trios is None:
            raise InputError(
                f"Enter the number of trios sequenced{hint('trios')}, or add the pedigree{hint('ped', value='FILE')}. "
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


def _cases_rows(children: Table, selected: Selection) -> Table:
    """The cases' part of the user's per-child table."""
    if selected.cases.trios:
        return children.only(among(child_ids(children), child_ids(selected.cases.trios)))
    if selected.status and selected.status.table is children:
        is_case = selected.status.groups == CASE
        return children.only((is_case if is_case.any() else selected.status.groups == CONTROL).to_numpy())
    return children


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
        f"if that column is not the child's ID, change the person column{hint('column', value='person=')}.",
        cohort.title,
    )
