"""The files of an analysis: the same from `conatlas dnm --out` and from the page's downloads."""

from collections.abc import Iterable, Iterator

from conatlas.api.denovo.sections import SECTIONS, ledger
from conatlas.components.blocks import Block, Note
from conatlas.components.pages.denovo import TABS
from conatlas.components.report import report_html
from conatlas.data.messages import Wording
from conatlas.data.tsv import tsv_parts
from conatlas.pipeline.denovo.annotation import why_bare
from conatlas.pipeline.denovo.answers import Answers
from conatlas.pipeline.denovo.methods import methods


def report(answers: Answers, wording: Wording) -> str:
    own = answers.results
    sections: dict[str, list[Block]] = {
        "Checks": [Note(why_bare(own.study.cases), "warning", own.study.cases.title)]
        if own.bare
        else [*ledger.checks(own), ledger.fates(own)]
    }
    # The report is for passing on, so it leaves out the children's own rows.
    for key, parts in SECTIONS.items():
        wanted = bool(answers.state_tables()) if key == "states" else key != "rows" and not own.bare
        sections[TABS[key]] = [block for part in parts for block in part(answers)] if wanted else []
    sections["Methods"] = [Note(methods(answers))]
    return report_html(f"De novo analysis of {own.study.cases.title}", sections, wording)


def files(answers: Answers, wording: Wording) -> Iterator[tuple[str, Iterable[str]]]:
    """Names, and contents in parts. Any input error comes before the first."""
    tables, page = answers.tables(), report(answers, wording)
    yield from ((f"{name}.tsv", tsv_parts(table)) for name, table in tables.items())
    yield "report.html", [page]
