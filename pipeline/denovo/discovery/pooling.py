"""The cohorts over which genes are tested together."""

from collections.abc import Sequence
from dataclasses import dataclass

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.denovo.burden import Burden, count_burden
from conatlas.pipeline.denovo.overlap import overlap
from conatlas.pipeline.denovo.rate_tables import rates_for
from conatlas.pipeline.denovo.stored import load_cohort
from conatlas.pipeline.genome.genes.resolve import gene_index


@dataclass(frozen=True, eq=False)
class Pooling:
    """Cohorts that have no child in common. The user's is the first of the `burdens`."""

    burdens: Sequence[Burden]
    notes: tuple[str, ...] = ()  # who was pooled, and who was counted once
    warnings: tuple[str, ...] = ()

    @property
    def is_pooled(self) -> bool:
        """Whether there is more than the user's cohort."""
        return len(self.burdens) > 1

    @property
    def trios(self) -> int:
        """Of all the cohorts."""
        return sum(burden.cohort.trios for burden in self.burdens)


def pool(store: Store, cases: Burden, datasets: Sequence[Dataset]) -> Pooling:
    """The user's cases with stored cohorts, each under its own default rates."""
    burdens = [cases]
    for dataset in datasets:
        cohort = load_cohort(dataset)
        rates = rates_for(store, cohort, as_published=False)
        burden = count_burden(cohort, rates, gene_index(store), as_published=False, calibrate=False, gene_trios={})
        if any(overlap(other, burden).same_children for other in burdens):
            raise InputError(f"{dataset.name} shares children with another of the cohorts. Leave it out.")
        burdens.append(burden)
    return Pooling(burdens, tuple(f"Genes are tested together with {dataset.title}." for dataset in datasets))
