"""What was read and what became of it. These come before any result."""

from collections.abc import Iterator

from conatlas.components import text
from conatlas.components.blocks import Block, Column, Listing, Note
from conatlas.components.links import GENE
from conatlas.pipeline.denovo.answers import Answers
from conatlas.pipeline.denovo.enrichment import synonymous_check
from conatlas.pipeline.denovo.results import Results

FATES = [
    Column("fate", "Fate"),
    Column("rows", "Rows", text.count),
    Column("meaning", "Meaning"),
    Column("commonest", "Commonest"),
]
ROWS = [
    Column("line", "Line", text.count),
    Column("gene_as_written", "Gene as written"),
    Column("consequence_as_written", "Consequence as written"),
    GENE,
    Column("class", "Class"),
    Column("fate", "Fate"),
    Column("detail", "Detail"),
]


def checks(results: Results) -> Iterator[Note]:
    for analysis in filter(None, (results.cases, results.controls)):
        flagged, message = synonymous_check(analysis)
        title = "Synonymous check" + " of the controls" * (analysis is results.controls)
        yield Note(message, "warning" if flagged else "good", title)
    if models := results.cases.cohort.annotation:
        yield Note(f"The file has no consequences, so they were called here, on one transcript per gene of {models}.")
    yield from (Note(note) for note in results.study.notes)
    yield from (Note(warning, "warning") for warning in results.study.warnings)


def headline(results: Results) -> str:
    summary = results.cases.summary
    fates = ", ".join(f"{row.rows:,} {row.fate}" for row in summary.itertuples())
    return f"{summary['rows'].sum():,} rows: {fates}."


def fates(results: Results) -> Listing:
    intake = results.study.intake
    roles = "; ".join(f"{role} from “{heading}”" for role, heading in intake.roles().items()) if intake else ""
    calling = intake.vcf.origin.method if intake and intake.vcf else ""
    note = f"{calling} Columns read: {roles}.".strip() if intake else ""
    return Listing("What became of each row", results.cases.summary, FATES, note)


def rows(answers: Answers) -> Iterator[Block]:
    own = answers.results
    yield Listing("Every input row", own.cases.rows, ROWS, paged="rows")
    if own.controls:
        yield Listing("The controls' rows", own.controls.rows, ROWS, paged="rows_controls")
