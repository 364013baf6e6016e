"""How a file's rows became a cohort, in sentences for the methods paragraph. They name no child."""

from collections.abc import Iterator, Sequence

from conatlas.pipeline.denovo.children import child_ids
from conatlas.pipeline.denovo.filters import parse_rule
from conatlas.pipeline.denovo.intake import MutationFile
from conatlas.pipeline.denovo.selection import NO_CONTROLS, Status
from conatlas.pipeline.io.table import Table, heading_key

ROLE_NAMES = {"gene": "genes", "gene_id": "gene IDs", "consequence": "consequences"}


def how_it_was_read(file: MutationFile) -> Iterator[str]:
    """How a VCF's mutations were called, and which columns gave the genes and consequences."""
    if file.vcf and file.vcf.origin.method:
        yield file.vcf.origin.method
    headings = file.roles()
    columns = [f"{name} from “{headings[role]}”" for role, name in ROLE_NAMES.items() if role in headings]
    if columns:
        sheet = f" of the sheet “{file.table.sheet}”" if len(file.table.sheets) > 1 else ""
        yield f"The input{sheet} gave {', '.join(columns)}."
    if "biotype" in headings:
        yield "Annotations on transcripts that make no protein were taken as non-coding."


def how_it_was_selected(
    file: MutationFile, children: Table | None, status: Status | None, *, keep: Sequence[str], cases: str, controls: str
) -> Iterator[str]:
    """The user's rules, and the column that told cases from controls."""
    id_headings = ["person", file.roles().get("person", "person")]
    if children:
        id_headings.append(children.label(child_ids(children).name))

    if keep:
        rules = " and ".join(_quoted(rule, id_headings) for rule in keep)
        yield f"Only rows that met {rules} were used."
    if cases:
        yield f"Cases were those that met {_quoted(cases, id_headings)}."
    if controls.lower() == NO_CONTROLS:
        yield "No row was set apart as a control's."
    elif controls:
        yield f"Controls were those that met {_quoted(controls, id_headings)}."
    if status:
        source = "the input" if status.table is file.table else status.table.file
        heading = status.table.label(status.column)
        yield f"Groups were told apart by “{heading}” in {source}, and any other status was left out."


def _quoted(rule: str, id_headings: Sequence[str]) -> str:
    """The rule, unless it could name a child."""
    column = parse_rule(rule).column
    is_on_ids = heading_key(column) in map(heading_key, id_headings)
    is_numbered = column.isdecimal()  # it could be any column
    if is_on_ids or is_numbered:
        return "a rule on a column of IDs"
    return f"“{rule}”"
