"""A de novo analysis as blocks. The page shows a section at a time, and report.html all of them."""

from collections.abc import Callable, Iterable

from conatlas.api.denovo.sections import children, cohorts, gene_sets, genes, ledger, states, totals
from conatlas.components.blocks import Block
from conatlas.pipeline.denovo.answers import Answers

Part = Callable[[Answers], Iterable[Block]]
SECTIONS: dict[str, list[Part]] = {
    "summary": [totals.case_control, totals.classes, children.histogram],
    "genes": [genes.tests, genes.other_rates],
    "sets": [gene_sets.chosen],
    "go": [gene_sets.ontology],
    "z": [gene_sets.z_scores],
    "states": [states.conservation],
    "recurrence": [genes.recurrence],
    "compare": [cohorts.compared, cohorts.groups, cohorts.carriers],
    "power": [genes.power],
    "rows": [ledger.rows, children.listings],
}
