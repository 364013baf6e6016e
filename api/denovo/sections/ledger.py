"""What was read and what became of it. Any warning among these comes before every result."""

from collections.abc import Iterator

from conatlas.components import text
from conatlas.components.blocks import Block, Column, Listing, Note
from conatlas.components.links import GENE
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.burden import Burden
from conatlas.pipeline.denovo.enrichment import synonymous_check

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


def checks(analysis: Analysis) -> Iterator[Note]:
    """The synonymous checks, and whatever else was noticed in reading the file."""
    yield _synonymous_note(analysis.cases, "Synonymous check")
    if analysis.controls:
        yield _synonymous_note(analysis.controls, "Synonymous check of the controls")
    models = analysis.cases.cohort.annotation
    if models:
        yield Note(f"The file has no consequences, so they were called here, on one transcript per gene ({models}).")
    for note in analysis.study.notes:
        yield Note(note)
    for warning in analysis.study.warnings:
        yield Note(warning, "warning")


def _synonymous_note(burden: Burden, title: str) -> Note:
    check = synonymous_check(burden)
    return Note(check.message, "warning" if check.flagged else "good", title=title)


def headline(analysis: Analysis) -> str:
    """The ledger in one line: "5 rows: 4 counted, 1 unknown gene."."""
    summary = analysis.cases.summary
    counts = ", ".join(f"{row.rows:,} {row.fate}" for row in summary.itertuples())
    return f"{summary['rows'].sum():,} rows: {counts}."


def in_brief(analysis: Analysis) -> str:
    """The synonymous check and the ledger, in the one line that stays above the results."""
    observed, expected = analysis.cases.totals.loc["syn", ["observed", "expected"]]
    return f"Synonymous: {observed:,.0f} against {text.amount(expected)} expected. {headline(analysis)}"


def columns_read(analysis: Analysis) -> str:
    """How a VCF's mutations were called, and the column of each role. Empty for a stored cohort."""
    file = analysis.study.mutation_file
    if not file:
        return ""
    calling = file.vcf.origin.method if file.vcf else ""
    roles = "; ".join(f"{role} from “{heading}”" for role, heading in file.roles().items())
    return f"{calling} Columns read: {roles}.".strip()


def fates(analysis: Analysis) -> Listing:
    """The number of rows of each fate, and what it means."""
    return Listing("What became of each row", analysis.cases.summary, FATES, note=columns_read(analysis))


def checks_and_fates(analysis: Analysis) -> Iterator[Block]:
    """Every check, passed or not, and the ledger's totals."""
    yield from checks(analysis)
    yield fates(analysis)


def rows(analysis: Analysis) -> Iterator[Block]:
    """The ledger itself, and that of any controls."""
    yield Listing("Every input row", analysis.cases.rows, ROWS, paged="rows")
    if analysis.controls:
        yield Listing("The controls' rows", analysis.controls.rows, ROWS, paged="rows_controls")
