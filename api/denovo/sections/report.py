"""What report.html holds, and in which order."""

from conatlas.api.denovo.sections import SECTIONS, discovery, ledger
from conatlas.components.blocks import Block, Note
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.annotation import why_bare

LEADING = (discovery.answer, discovery.manhattan)


def report_blocks(analysis: Analysis) -> dict[str, list[Block]]:
    """By heading: any warnings, the genes that were found, and then the page's sections."""
    states = SECTIONS["states"]
    if analysis.bare:
        cases = analysis.study.cases
        by_state = states.blocks(analysis) if analysis.states_if_possible else []
        return {"Warnings": [Note(why_bare(cases), "warning", title=cases.title)], states.heading: by_state}

    blocks: dict[str, list[Block]] = {
        "Warnings": [note for note in ledger.checks(analysis) if note.tone == "warning"],
        "Significant genes": [block for part in LEADING for block in part(analysis)],
    }
    for key, section in SECTIONS.items():
        if key == "rows":
            continue  # a report is for passing on, and these name children
        if key != "states" or analysis.states_if_possible:
            blocks[section.heading] = section.blocks(analysis, without=LEADING)
    return blocks
