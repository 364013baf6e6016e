"""A de novo analysis as blocks. The page shows a section at a time, and report.html all of them."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from conatlas.api.denovo.sections import children, cohorts, gene_sets, genes, ledger, states, totals
from conatlas.components.blocks import Block
from conatlas.pipeline.denovo.analysis import Analysis


class Section(NamedTuple):
    """A tab of the page, and a heading of the report. On the page, one part can fail while the others show."""

    heading: str
    parts: Sequence[Callable[[Analysis], Iterable[Block]]]

    def blocks(self, analysis: Analysis) -> list[Block]:
        """Those of every part, in order."""
        return [block for part in self.parts for block in part(analysis)]


SECTIONS = {
    "summary": Section("Summary", [totals.case_control, totals.classes, children.histogram]),
    "genes": Section("Genes", [genes.tests, genes.other_rates]),
    "sets": Section("Gene sets", [gene_sets.chosen]),
    "go": Section("GO", [gene_sets.ontology]),
    "z": Section("Constraint", [gene_sets.z_scores]),
    "states": Section("States", [states.conservation]),
    "recurrence": Section("Recurrence", [genes.recurrence]),
    "compare": Section("Compare", [cohorts.compared, cohorts.groups, cohorts.carriers]),
    "power": Section("Power", [genes.power]),
    "rows": Section("Rows", [ledger.rows, children.listings]),
}
