"""Gene discovery in one cohort, or in several pooled."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.store import Store
from conatlas.pipeline.denovo.burden import Burden
from conatlas.pipeline.denovo.discovery.evidence import KINDS, Evidence, gather
from conatlas.pipeline.denovo.discovery.gene_test import GeneTest, gene_test, synonymous_control
from conatlas.pipeline.denovo.discovery.table import TESTS, gene_table
from conatlas.pipeline.denovo.gene_tests import PUBLISHED_THRESHOLD, by_gene
from conatlas.pipeline.genome.genes.diseases import known_disease_genes
from conatlas.pipeline.stats.counts import benjamini_hochberg


@dataclass(frozen=True, eq=False)
class Discovery:
    """Each result is made when first read. The user's cohort is the first of the `burdens`."""

    store: Store
    burdens: Sequence[Burden]
    release: Dataset  # whose LOEUF and missense Z the table shows

    @property
    def as_published(self) -> bool:
        """Whether genes are judged as by Samocha et al. 2014, and not by the joint test."""
        return self.burdens[0].as_published

    @cached_property
    def evidence(self) -> Evidence:
        """The expected and the observed mutations of all the cohorts."""
        return gather(self.store, self.burdens)

    @cached_property
    def test(self) -> GeneTest:
        """The joint test."""
        return gene_test(self.store, self.evidence)

    @cached_property
    def results(self) -> pd.DataFrame:
        """`GeneTest.results`: a row for every gene that has a rate, under the evidence's index."""
        if self.as_published:
            return _published_results(self.burdens[0], self.evidence)
        return self.test.results()

    @cached_property
    def synonymous_results(self) -> pd.DataFrame:
        """The same for the synonymous mutations, taken as if they were missense."""
        return synonymous_control(self.store, self.evidence).results()

    @cached_property
    def genes(self) -> pd.DataFrame:
        """A row for each gene that was hit, the best first."""
        constraint = queries.table(self.release, "constraint")
        return gene_table(self.evidence, self.results, constraint, known_disease_genes(self.store))


def _published_results(burden: Burden, evidence: Evidence) -> pd.DataFrame:
    """The paper's verdict: a gene's least p of any class but the synonymous, against one threshold."""
    genes = evidence.genes
    mutations = evidence.mutations
    counts = pd.crosstab(mutations["gene"], mutations["kind"]).reindex(range(len(genes)), fill_value=0)
    counts = counts.reindex(columns=KINDS, fill_value=0).set_axis(genes.index).add_suffix("_observed")
    class_tests = by_gene(burden).query("`class` != 'syn'")
    log10_p = genes["label"].map(class_tests.groupby("gene")["log10_p"].min()).fillna(0.0)
    return counts.assign(
        **dict.fromkeys(TESTS, np.nan),
        log10_p=log10_p,
        threshold=PUBLISHED_THRESHOLD,
        significant=log10_p < np.log10(PUBLISHED_THRESHOLD),
        log10_q=benjamini_hochberg(log10_p),
        one_variant=False,
    )
