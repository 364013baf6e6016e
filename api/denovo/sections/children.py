"""Who was counted. All but the figure can name children, so only the figure goes into the report."""

from collections.abc import Iterator

from conatlas.api.denovo.sections.captions import about
from conatlas.components import text
from conatlas.components.blocks import Block, Column, Listing, Note
from conatlas.components.figures.children import per_child_bars
from conatlas.data.errors import some
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.selection import Status
from conatlas.pipeline.denovo.status import BOTH, CASE, CONTROL, NEITHER
from conatlas.pipeline.denovo.study import Study

CHILDREN = [
    Column("person", "Child"),
    Column("group", "Group"),
    Column("mutations", "Mutations tested", text.count),
    Column("outlier", "Outlier", text.yes, tip="More mutations than the other children's rate allows"),
]
CALLS = [
    Column("person", "Child"),
    Column("chrom", "Chromosome"),
    Column("pos", "Position", text.count),
    *(Column(name, name.capitalize()) for name in ("ref", "alt", "gene", "class", "fate")),
]
GROUP_NAMES = {CASE: "Cases", CONTROL: "Controls", BOTH: "In both", NEITHER: "In neither group"}
STATUS_CHARACTERS_SHOWN = 24


def histogram(analysis: Analysis) -> Iterator[Block]:
    """Mutations per case against the Poisson expectation."""
    cases = analysis.cases
    counts = analysis.per_child.get(CASE)
    if counts and cases.cohort.trios > 1 and len(cases.mutations):
        yield per_child_bars(counts.histogram, counts.mean, about(cases))


def listings(analysis: Analysis) -> Iterator[Block]:
    """Every child and, from a VCF with samples, every mutation that was found."""
    if analysis.children is not None:
        yield Listing("Children", analysis.children, CHILDREN, paged="per_child")
    if analysis.calls is not None:
        yield Listing("De novo mutations found in the VCF", analysis.calls, CALLS, paged="de_novo_calls")


def who_was_counted(analysis: Analysis) -> Iterator[Note]:
    """The samples taken as children, the values taken as a status, and any outliers."""
    sentences = list(_children(analysis.study))
    if analysis.study.status:
        sentences.append(_statuses(analysis.study.status))
    if sentences:
        yield Note(" ".join(sentences), title="Children")
    if analysis.bare or analysis.children is None:
        return
    outliers = analysis.children[analysis.children["outlier"]]
    if len(outliers):
        named = some([f"{child.person} ({child.mutations:,})" for child in outliers.itertuples()], 10)
        yield Note(
            f"These children have more mutations than the others' rate allows: {named}. Check their parentage and "
            "sample quality. They are still counted.",
            "warning",
            title="Outliers",
        )


def _children(study: Study) -> Iterator[str]:
    file = study.mutation_file
    if not file:
        return
    if file.vcf and study.vcf_children:
        yield f"Samples taken as children, {file.vcf.origin.source}: {some(study.vcf_children, 6)}."
    if file.pedigree:
        controls = f"; controls: {_trios(study.controls)}" if study.controls else ""
        yield f"Trios: {_trios(study.cases)}{controls}."


def _trios(cohort: Cohort) -> str:
    if cohort.males is None:
        return f"{cohort.trios:,}"
    return f"{cohort.trios:,} ({cohort.males:,} male, {cohort.females:,} female)"


def _statuses(status: Status) -> str:
    cells = status.table.cells[status.column]
    sentences = []
    for group, name in GROUP_NAMES.items():
        counts = cells[status.groups == group].value_counts()
        if len(counts):
            values = some([f"{_quoted(value)} ({count:,})" for value, count in counts.items()], 8)
            sentences.append(f"{name}: {values}.")
    return f"Groups are from “{status.table.label(status.column)}” in {status.table.file}. {' '.join(sentences)}"


def _quoted(cell: str) -> str:
    return f"“{cell[:STATUS_CHARACTERS_SHOWN]}”" if cell else "blank"
