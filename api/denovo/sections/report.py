"""What report.html holds, and in which order."""

from conatlas.api.denovo.omissions import Omissions
from conatlas.api.denovo.sections import SECTIONS, discovery, ledger
from conatlas.api.denovo.sections.states import conservation
from conatlas.components.blocks import Block, Note
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.annotation import why_bare

LEADING = (discovery.answer, discovery.manhattan)
SIGNIFICANT = "Significant genes"


def report_blocks(analysis: Analysis, omissions: Omissions | None = None) -> dict[str, list[Block]]:
    """By heading: any warnings, the genes that were found, and then the page's sections."""
    omissions = omissions or Omissions(allowed=False)
    if analysis.bare:
        cases = analysis.study.cases
        by_state = list(conservation(analysis)) if analysis.states_if_possible else []
        warning = Note(why_bare(cases), "warning", title=cases.title)
        return {"Warnings": [warning], SECTIONS["states"].heading: by_state}

    blocks: dict[str, list[Block]] = {"Warnings": [note for note in ledger.checks(analysis) if note.tone == "warning"]}
    with omissions.attempt(f"“{SIGNIFICANT}”"):
        blocks[SIGNIFICANT] = [block for part in LEADING for block in part(analysis)]
    for key, section in SECTIONS.items():
        if key == "rows":
            continue  # a report is for passing on, and these name children
        blocks[section.heading] = []
        parts = (*section.parts, *section.later)
        for part in parts:
            with omissions.attempt(f"“{section.heading}”" if len(parts) == 1 else f"part of “{section.heading}”"):
                if part not in LEADING and (key != "states" or _shows_states(analysis)):
                    blocks[section.heading] += list(part(analysis))
    return blocks


def _shows_states(analysis: Analysis) -> bool:
    """Where there are tests, or where only a download is lacking for them."""
    error = analysis.states_error
    return bool(analysis.states_if_possible or (error and error.fetch))
