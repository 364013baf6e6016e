"""The files of an analysis: the same from Python, from the command and from the page's downloads."""

import io
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from conatlas.api.denovo.omissions import Omissions
from conatlas.api.denovo.sections.report import report_blocks
from conatlas.api.outputs import write_together
from conatlas.components.blocks import Note
from conatlas.components.report import report_parts
from conatlas.data.errors import InputError
from conatlas.data.messages import Wording, setting, worded
from conatlas.data.tsv import tsv_parts
from conatlas.pipeline.denovo import comparison
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.by_state import StateTests
from conatlas.pipeline.denovo.methods import methods

REPORT = "report.html"
LEFT_OUT = "left_out.txt"


def _power(analysis: Analysis) -> pd.DataFrame | None:
    if not analysis.power:
        return None
    return analysis.power.by_risk.assign(**{"gene": analysis.power.gene, "class": analysis.focus})


# By the name of the file. These need consequences; None is for a table that does not apply.
CODING_TABLES: dict[str, Callable[[Analysis], pd.DataFrame | None]] = {
    "by_class": lambda analysis: analysis.by_class,
    "genes": lambda analysis: analysis.discovery.genes,
    "pooled_cohorts": lambda analysis: analysis.pooling.table if analysis.pooling.is_pooled else None,
    "tada": lambda analysis: analysis.discovery.tada.parameters if analysis.discovery.tada else None,
    "by_loeuf": lambda analysis: None if analysis.discovery.by_loeuf.empty else analysis.discovery.by_loeuf,
    "excess": lambda analysis: analysis.discovery.excess,
    "by_gene": lambda analysis: analysis.by_gene,
    "gene_sets": lambda analysis: analysis.gene_sets,
    "go": lambda analysis: analysis.go,
    "multi_hit": lambda analysis: analysis.multi_hit.table,
    "z_shift": lambda analysis: analysis.z_shift,
    "other_rates": lambda analysis: analysis.under_other_rates,
    "rows": lambda analysis: analysis.cases.rows,
    "case_control": lambda analysis: analysis.case_control,
    "rows_controls": lambda analysis: analysis.controls.rows if analysis.controls else None,
    "per_child": lambda analysis: analysis.children,
    "de_novo_calls": lambda analysis: analysis.calls,
    "cohorts": lambda analysis: comparison.folds(analysis.cohorts) if len(analysis.cohorts) > 1 else None,
    "cohort_ratios": lambda analysis: analysis.cohort_ratios if len(analysis.cohorts) > 1 else None,
    "groups": lambda analysis: comparison.folds(analysis.groups) if analysis.split else None,
    "group_ratios": lambda analysis: analysis.group_ratios if analysis.split else None,
    "carriers": lambda analysis: analysis.carriers if analysis.trait else None,
    "power": _power,
}
STATE_TABLES: dict[str, Callable[[StateTests], pd.DataFrame | None]] = {
    "by_state": lambda tests: tests.by_state,
    "by_state_group": lambda tests: tests.by_group,
    "by_state_change": lambda tests: tests.by_change,
    "state_rows": lambda tests: tests.rows,
    "state_rows_controls": lambda tests: tests.control_rows,
}
TABLES = (*CODING_TABLES, *STATE_TABLES)


def table(analysis: Analysis, name: str) -> pd.DataFrame | None:
    """One of `TABLES`, with its p-values still in logs. None if it does not apply to this analysis."""
    if name in STATE_TABLES:
        tests = analysis.states_if_possible
        return STATE_TABLES[name](tests) if tests else None
    if analysis.bare:
        return None
    return CODING_TABLES[name](analysis)


def encoded(parts: Iterable[str]) -> bytes:
    """A file's parts in UTF-8. As one string, a single wide character would double its size."""
    return b"".join(part.encode() for part in parts)


def report(analysis: Analysis, wording: Wording) -> bytes:
    """The page's report. A section that fails for its own options is left out, and the report begins by saying so."""
    return encoded(_report(analysis, wording, Omissions(allowed=True)))


def _report(analysis: Analysis, wording: Wording, omissions: Omissions) -> Iterator[str]:
    """The warnings, every figure and the methods, as one HTML page."""
    sections = report_blocks(analysis, omissions)
    sections["Warnings"] = [*omissions.notes(), *sections["Warnings"]]
    sections["Methods"] = [Note(methods(analysis, partial=omissions.allowed))]
    return report_parts(f"De novo analysis of {analysis.study.cases.title}", sections, wording)


def _files(analysis: Analysis, wording: Wording, omissions: Omissions) -> dict[str, Iterable[str]]:
    """Each file's text, in parts that are made as they are read. Any input error comes before the first."""
    files: dict[str, Iterable[str]] = {REPORT: _report(analysis, wording, omissions)}
    for name in TABLES:
        with omissions.attempt(f"{name}.tsv"):
            frame = table(analysis, name)
            if frame is not None:
                files[f"{name}.tsv"] = tsv_parts(frame)
    if notes := omissions.notes():
        files[LEFT_OUT] = [f"{note.title}\n{worded(note.text, wording)}\n\n" for note in notes]
    return files


def zipped(analysis: Analysis, wording: Wording) -> bytes:
    """The page's zip file of every table and the report. What fails for its own options is listed in `LEFT_OUT`."""
    files = _files(analysis, wording, Omissions(allowed=True))
    packed = io.BytesIO()
    # One file is compressed while the next is written out.
    with (
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ThreadPoolExecutor(1) as thread,
    ):
        contents = map(encoded, files.values())
        list(thread.map(archive.writestr, files, contents))
    return packed.getvalue()


def write_folder(analysis: Analysis, folder: Path, wording: Wording, inputs: Sequence[Path]) -> None:
    """Write every table and the report. An earlier run's other tables are removed: they would pass for this run's."""
    texts = _files(analysis, wording, Omissions(allowed=False))
    files = {folder / name: parts for name, parts in texts.items()}
    table_paths = [folder / f"{name}.tsv" for name in TABLES]
    unwritten = [path for path in table_paths if path not in files]
    for path in (*unwritten, *files):
        if path.exists() and any(given.exists() and path.samefile(given) for given in inputs):
            raise InputError(
                f"is an input, and has the name of an output. Choose another {setting('out')} folder.", str(path)
            )
    stale = unwritten if _holds_a_run(folder) else []
    folder.mkdir(parents=True, exist_ok=True)
    write_together(files, inputs)
    for path in stale:
        path.unlink(missing_ok=True)


def _holds_a_run(folder: Path) -> bool:
    has_tables = (folder / "by_class.tsv").exists() or (folder / "by_state.tsv").exists()
    return has_tables and (folder / REPORT).exists()
