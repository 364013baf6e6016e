"""A de novo analysis as blocks. The page shows a section at a time, and report.html all of them."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from conatlas.api.denovo.sections import children, cohorts, discovery, excess, gene_sets, genes, ledger, states, totals
from conatlas.components.blocks import Block
from conatlas.pipeline.denovo.analysis import Analysis

Part = Callable[[Analysis], Iterable[Block]]


class Section(NamedTuple):
    """A view of the page, and a heading of the report.

    On the page, one part can fail while the others show, and the `parts` are drawn without waiting for the `later`.
    """

    heading: str
    parts: Sequence[Part]
    later: Sequence[Part] = ()


# By the value of `tab` in a link.
SECTIONS = {
    "summary": Section(
        "Is there an excess?",
        [totals.case_control, totals.bars, excess.per_child],
        later=[discovery.manhattan, totals.table, children.histogram],
    ),
    "genes": Section("Which genes?", [discovery.answer, discovery.table], later=[genes.class_table]),
    "classes": Section("Genes, one class at a time", [genes.class_plots]),
    "rates": Section("Genes under other rates", [genes.other_rates]),
    "power": Section("How many trios would find a gene?", [genes.power]),
    "recurrence": Section("Genes hit more than once", [genes.recurrence]),
    "loeuf": Section("In which kinds of gene does the excess lie?", [excess.by_loeuf], later=[excess.by_gene_group]),
    "z": Section("Missense Z of the genes hit", [gene_sets.z_scores]),
    "sets": Section("Gene sets", [gene_sets.chosen]),
    "go": Section("Gene Ontology", [gene_sets.ontology]),
    "states": Section("In which conservation states?", [states.conservation]),
    "compare": Section("How do groups compare?", [cohorts.compared, cohorts.groups, cohorts.carriers]),
    "checks": Section("Checks", [ledger.checks_and_fates], later=[discovery.synonymous_control]),
    "rows": Section("Every row", [ledger.rows, children.listings]),
}
