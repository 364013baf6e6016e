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
from conatlas.pipeline.denovo.discovery.excess import burden_by_loeuf, excess_by_class, excess_by_gene_group
from conatlas.pipeline.denovo.discovery.gene_test import GeneTest, gene_test, synonymous_control
from conatlas.pipeline.denovo.discovery.table import TESTS, gene_table
from conatlas.pipeline.denovo.discovery.tada import COLUMNS as TADA_COLUMNS
from conatlas.pipeline.denovo.discovery.tada import Tada, tada_of
from conatlas.pipeline.denovo.gene_tests import PUBLISHED_THRESHOLD, by_gene
from conatlas.pipeline.genome.genes.diseases import known_disease_genes
from conatlas.pipeline.stats.counts import benjamini_hochberg


@dataclass(frozen=True, eq=False)
class Discovery:
    """Each result is made when first read. The user's cohort is the first of the `burdens`."""

    store: Store
    burdens: Sequence[Burden]
    release: Dataset  # whose LOEUF and missense Z the table shows
    score: str = ""  # a stored score that grades missense changes
    whole_cohort: Burden | None = None  # the user's, if pooling took shared children out of the first burden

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
        return gene_test(self.store, self.evidence, score=self.score)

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
    def tada(self) -> Tada | None:
        """TADA's parameters and results. An analysis as published has none."""
        if self.as_published:
            return None
        return tada_of(self.evidence, self.results)

    @cached_property
    def genes(self) -> pd.DataFrame:
        """A row for each gene that was hit, the best first. With several cohorts it has `needs_yours`."""
        if self.tada:
            results = self.results.join(self.tada.genes)
        else:
            results = self.results.assign(**dict.fromkeys(TADA_COLUMNS, np.nan))
        if len(self.burdens) > 1:
            results["needs_yours"] = self._needs_yours()
        return gene_table(self.evidence, results, self._constraint, self._known)

    @cached_property
    def by_loeuf(self) -> pd.DataFrame:
        """The fold of each class by LOEUF decile, in the user's cohort alone."""
        return burden_by_loeuf(self._cases, self._constraint)

    @cached_property
    def excess(self) -> pd.DataFrame:
        """The excess of the user's cohort alone: in all genes and, with disease lists, in known, new and other genes.

        The new genes are those of `genes`, so they are significant in the pool if there is one.
        """
        in_all_genes = excess_by_class(self._cases)
        if self._known.empty:
            return in_all_genes
        significant = self.results.index[self.results["significant"]]
        by_group = excess_by_gene_group(self._cases, self._known["gene"], significant)
        return pd.concat([in_all_genes, by_group], ignore_index=True)

    @property
    def _cases(self) -> Burden:
        return self.whole_cohort or self.burdens[0]

    @cached_property
    def _constraint(self) -> pd.DataFrame:
        return queries.table(self.release, "constraint")

    @cached_property
    def _known(self) -> pd.DataFrame:
        return known_disease_genes(self.store)

    def _needs_yours(self) -> pd.Series:
        """Whether each gene is significant, has a protein-altering mutation of the user's, and is not so without them.

        Pooling can shift a threshold, as when the user's rates cover fewer genes. That alone is no gain of theirs.
        """
        others = Discovery(self.store, self.burdens[1:], self.release, self.score)
        genes = self.results.index
        is_found_without = others.results["significant"].reindex(genes, fill_value=False)
        yours = gather(self.store, self.burdens[:1])
        hit_in_yours = yours.genes.index[yours.mutations.query("kind != 'syn'")["gene"].unique()]
        has_yours = hit_in_yours.get_indexer(genes) >= 0
        return self.results["significant"] & has_yours & ~is_found_without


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
