"""Who was counted. All but the figure can name children, so only the figure goes into the report."""

from collections.abc import Iterator

import pandas as pd

from conatlas.api.denovo.sections.captions import about
from conatlas.components import text
from conatlas.components.blocks import Block, Column, Listing, Note
from conatlas.components.figures.children import per_child_bars
from conatlas.data.errors import some
from conatlas.pipeline.denovo.answers import Answers
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.results import Results
from conatlas.pipeline.denovo.status import BOTH, CASE, CONTROL, NEITHER
from conatlas.pipeline.denovo.study import Study

CHILDREN = [
    Column("person", "Child"),
    Column("group", "Group"),
    Column("mutations", "Mutations tested", text.count),
    Column("outlier", "Outlier", text.yes, "More mutations than the other children's rate allows"),
]
CALLS = [
    Column("person", "Child"),
    Column("chrom", "Chromosome"),
    Column("pos", "Position", text.count),
    *(Column(name, name.capitalize()) for name in ("ref", "alt", "gene", "class", "fate")),
]
GROUP_NAMES = {CASE: "Cases", CONTROL: "Controls", BOTH: "In both", NEITHER: "In neither group"}


def histogram(answers: Answers) -> Iterator[Block]:
    """Mutations per case against the Poisson expectation."""
    cases, counted = answers.results.cases, answers.results.per_child.get(CASE)
    if counted and cases.cohort.trios > 1 and len(cases.mutations):
        yield per_child_bars(counted.histogram, counted.mean, about(cases))


def listings(answers: Answers) -> Iterator[Block]:
    """Every child and, from a VCF with samples, every mutation that was found."""
    own = answers.results
    if own.children is not None:
        yield Listing("Children", own.children, CHILDREN, paged="per_child")
    if own.calls is not None:
        yield Listing("De novo mutations found in the VCF", own.calls, CALLS, paged="de_novo_calls")


def who_was_counted(results: Results) -> Iterator[Note]:
    """The samples taken as children, the values taken as a status, and any outliers."""
    study = results.study
    if sentences := [*_children(study), *_statuses(study)]:
        yield Note(" ".join(sentences), title="Children")
    if not results.bare and results.children is not None and results.children["outlier"].any():
        outliers = results.children[results.children["outlier"]]
        named = some([f"{row.person} ({row.mutations:,})" for row in outliers.itertuples()], 10)
        yield Note(
            f"These children have more mutations than the others' rate allows: {named}. Check their parentage and "
            "sample quality. They are still counted.",
            "warning",
            "Outliers",
        )


def _children(study: Study) -> Iterator[str]:
    intake = study.intake
    if intake and intake.vcf and (children := intake.vcf.origin.children):
        yield f"Samples taken as children, {intake.vcf.origin.source}: {some(children, 6)}."
    if intake and intake.pedigree:
        controls = f"; controls: {_counts(study.controls)}" if study.controls else ""
        yield f"Trios: {_counts(study.cases)}{controls}."


def _counts(cohort: Cohort) -> str:
    sexes = "" if cohort.males is None else f" ({cohort.males:,} male, {cohort.females:,} female)"
    return f"{cohort.trios:,}{sexes}"


def _statuses(study: Study) -> Iterator[str]:
    if not study.status:
        return
    table, column, groups = study.status
    parts = []
    for group, name in GROUP_NAMES.items():
        values: pd.Series = table.cells[column][groups == group].value_counts()
        if len(values):
            quoted = [f"“{value[:24]}”" if value else "blank" for value in values.index]
            listed = some([f"{value} ({count:,})" for value, count in zip(quoted, values, strict=True)], 8)
            parts.append(f"{name}: {listed}.")
    yield f"Groups are from “{table.label(column)}” in {table.file}. {' '.join(parts)}"
