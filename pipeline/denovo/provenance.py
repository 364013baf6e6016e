"""How an upload's rows became a cohort, in sentences for the methods paragraph. They name no child."""

from conatlas.pipeline.denovo.children import child_ids
from conatlas.pipeline.denovo.design import Design
from conatlas.pipeline.denovo.filters import parse_rule
from conatlas.pipeline.denovo.intake import Intake
from conatlas.pipeline.denovo.selection import Selection
from conatlas.pipeline.io.table import Table, heading_key


def provenance(intake: Intake, design: Design, selected: Selection, children: Table | None) -> str:
    """From the objects that did the selecting, so that it cannot say anything else."""
    sentences = [intake.vcf.origin.method] if intake.vcf else []
    roles = intake.roles()
    read = [
        f"{name} from “{roles[role]}”"
        for role, name in (("gene", "genes"), ("gene_id", "gene IDs"), ("consequence", "consequences"))
        if role in roles
    ]
    if read:
        sheet = f" of the sheet “{intake.table.sheet}”" if len(intake.table.sheets) > 1 else ""
        sentences.append(f"The input{sheet} gave {', '.join(read)}.")
    if "biotype" in roles:
        sentences.append("Annotations on transcripts that make no protein were taken as non-coding.")
    id_headings = ["person", roles.get("person", "person")]
    if children:
        id_headings.append(children.label(child_ids(children).name))

    def quoted(rule: str) -> str:
        names_children = heading_key(parse_rule(rule).column) in map(heading_key, id_headings)
        is_numbered = parse_rule(rule).column.isdecimal()  # it could be any column
        return "a rule on a column of IDs" if names_children or is_numbered else f"“{rule}”"

    if design.keep:
        sentences.append(f"Only rows that met {' and '.join(map(quoted, design.keep))} were used.")
    if design.cases:
        sentences.append(f"Cases were those that met {quoted(design.cases)}.")
    if design.controls.lower() == "none":
        sentences.append("No row was set apart as a control's.")
    elif design.controls:
        sentences.append(f"Controls were those that met {quoted(design.controls)}.")
    if status := selected.status:
        source = "the input" if status.table is intake.table else status.table.file
        sentences.append(
            f"Groups were told apart by “{status.table.label(status.column)}” in {source}, "
            "and any other status was left out."
        )
    if selected.cases.trios and design.trios is None:
        sentences.append("Trios were counted in the pedigree.")
    return " ".join(filter(None, sentences))
