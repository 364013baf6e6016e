"""One p-value for each gene, and the threshold that it has to pass."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.store import Store
from conatlas.pipeline.constraint.regional import all_regions
from conatlas.pipeline.constraint.releases import GNOMAD_2
from conatlas.pipeline.denovo.discovery.basis import basis
from conatlas.pipeline.denovo.discovery.damaging import genome_for_score
from conatlas.pipeline.denovo.discovery.evidence import KINDS, UNPLACED, Evidence
from conatlas.pipeline.denovo.discovery.hot_spots import Stretches, cluster_test, even_stretches, site_stretches
from conatlas.pipeline.denovo.discovery.severity import Grades, regional_grades, severity, site_grades
from conatlas.pipeline.denovo.discovery.sites import Sites, best_genome
from conatlas.pipeline.denovo.gene_tests import FAMILY_WISE_LEVEL
from conatlas.pipeline.genome.exome import protein_lengths
from conatlas.pipeline.stats.clustering import count_and_cluster
from conatlas.pipeline.stats.counts import Floats, benjamini_hochberg
from conatlas.pipeline.stats.weighted_counts import weighted_upper

# Always in this release, which every store has, so that fetching another does not change who is significant.
CONSTRAINED = "oe_lof_upper < 0.35 or mis_z > 3.09"
CONSTRAINED_PRIORITY = 45  # times another gene's threshold: the constrained sixth of the genes gets 90% of the level
TESTS_PER_GENE = 2


@dataclass(frozen=True, eq=False)
class GeneTest:
    """The evidence, with all that the test takes from elsewhere. None of that depends on lists of disease genes."""

    evidence: Evidence
    grades: Grades
    stretches: Stretches
    priority: Floats  # of each gene, with a mean of 1
    basis: tuple[str, ...]  # sentences on what the test used and what it lacked

    @property
    def thresholds(self) -> Floats:
        """Weighted Bonferroni (Genovese et al. 2006, Biometrika 93:509): they add up to 0.05 over all the genes."""
        return FAMILY_WISE_LEVEL * self.priority / len(self.priority)

    def results(self) -> pd.DataFrame:
        """For every gene: `p_values`, and its `threshold`, `significant`, `log10_q` and `one_variant`.

        q is Benjamini and Hochberg's, on p over the gene's priority. `one_variant` marks a significant gene that
        has only one variant, or would not be significant if only one child had its commonest.
        """
        table = self.p_values(np.ones(len(self.evidence.mutations), bool))
        table["threshold"] = self.thresholds
        table["significant"] = table["log10_p"] < np.log10(self.thresholds)
        table["log10_q"] = benjamini_hochberg(table["log10_p"] - np.log10(self.priority))
        table["one_variant"] = self._rests_on_one_variant(table["significant"].to_numpy())
        return table

    def p_values(self, is_used: np.ndarray) -> pd.DataFrame:
        """For every gene, from the mutations that are used: the count of each kind, and the upper tails as log10 p.

        A child counts once in a gene, with their most severe mutation, and once more among the synonymous ones.
        `weighted` tests the severity-weighted count. `cluster` tests where the missense mutations lie, and `missense`
        joins that with their number. The gene's p is twice the smaller of `weighted` and `missense`, as in
        DeNovoWEST (Kaplanis et al. 2020).
        """
        evidence = self.evidence
        genes = evidence.genes
        gene = evidence.mutations["gene"].to_numpy()
        weights, expected = severity(evidence, self.grades)
        is_counted = _once_per_child(evidence.mutations, weights, is_used)
        is_of_kind = {kind: is_counted & (evidence.mutations["kind"] == kind).to_numpy() for kind in KINDS}
        table = pd.DataFrame(
            {f"{kind}_observed": np.bincount(gene[rows], minlength=len(genes)) for kind, rows in is_of_kind.items()},
            index=genes.index,
        )

        scores = np.bincount(gene[is_counted], weights[is_counted], minlength=len(genes))
        weighted = weighted_upper(scores, expected.to_numpy(), expected.columns, evidence.variance)
        cluster = cluster_test(evidence, self.stretches, is_of_kind["mis"])
        missense = count_and_cluster(table["mis_observed"], genes["mis"], cluster, evidence.variance)
        return table.assign(
            weighted_log10_p=weighted,
            cluster_log10_p=cluster,
            missense_log10_p=missense,
            log10_p=np.minimum(0.0, np.log10(TESTS_PER_GENE) + np.minimum(weighted, missense)),
        )

    def _rests_on_one_variant(self, is_significant: np.ndarray) -> np.ndarray:
        mutations = self.evidence.mutations
        is_used = is_significant[mutations["gene"]] & ~_repeats_commonest_variant(mutations)
        table = self.p_values(is_used)
        is_alone = table[["lof_observed", "mis_observed", "inframe_observed"]].sum(axis=1) == 1
        return is_significant & (is_alone | (table["log10_p"] >= np.log10(self.thresholds))).to_numpy()


def gene_test(store: Store, evidence: Evidence, *, score: str = "") -> GeneTest:
    """The test, with as much as the store knows of the genes.

    `score` names a stored variant score by which to grade missense changes. Higher must mean more damaging.
    """
    return _test(store, evidence, kind="mis", score=score)


def synonymous_control(store: Store, evidence: Evidence) -> GeneTest:
    """The same test on the synonymous mutations, in which nothing should be found."""
    return _test(store, evidence.synonymous_as_missense(), kind="syn", score="")


def _test(store: Store, evidence: Evidence, *, kind: str, score: str) -> GeneTest:
    scores = store.get(score, "scores") if score else None
    genome = genome_for_score(store, evidence, scores) if scores else best_genome(store, evidence)
    sites = Sites(store, evidence, genome, kind) if genome else None
    regions = all_regions(store)
    grades = regional_grades(evidence, regions, protein_lengths(store))
    stretches = even_stretches(store, evidence, kind)
    if sites:
        grades = site_grades(sites, grades, regions, scores)
        stretches = site_stretches(sites, stretches)
    return GeneTest(
        evidence,
        grades=grades,
        stretches=stretches,
        priority=_priority(store, evidence.genes["gene"]),
        basis=basis(evidence, sites, stretches, grades, has_regions=not regions.empty, score=score),
    )


def _priority(store: Store, symbols: pd.Series) -> Floats:
    """Population constraint does not depend on the cohort, so the error rate holds however it is shared out."""
    constraint = queries.table(store.get(GNOMAD_2, "constraint"), "constraint")
    is_constrained = pd.Index(constraint.query(CONSTRAINED)["gene"]).get_indexer(symbols) >= 0
    priority = np.where(is_constrained, CONSTRAINED_PRIORITY, 1.0)
    return priority / priority.mean()


def _once_per_child(mutations: pd.DataFrame, weights: np.ndarray, is_used: np.ndarray) -> np.ndarray:
    """Two changes of one child in one gene are usually one event. Among equals, the order of the rows never decides."""
    rows = mutations[["gene", "child", "kind", "offset", "new"]].reset_index(drop=True)
    rows = rows.assign(is_synonymous=weights == 0, lightness=-weights)[is_used]
    chosen = rows.sort_values(["lightness", "kind", "offset", "new"]).drop_duplicates(
        ["gene", "child", "is_synonymous"]
    )
    is_counted = np.zeros(len(mutations), bool)
    is_counted[chosen.index] = True
    return is_counted


def _repeats_commonest_variant(mutations: pd.DataFrame) -> np.ndarray:
    """Every copy but one of the protein-altering variant that each gene has most often."""
    rows = mutations.reset_index(drop=True)
    rows = rows[rows["start"].notna() & (rows["kind"] != "syn")]
    # A place in the protein is the same on both builds.
    is_placed = rows["offset"] != UNPLACED
    keys = [
        rows["gene"],
        rows["offset"],
        rows["new"],
        *(rows[name].mask(is_placed) for name in ("start", "ref", "alt")),
    ]
    variants = rows.groupby(keys, dropna=False)
    rows = rows.assign(variant=variants.ngroup(), copies=variants["gene"].transform("size"))
    commonest = rows.sort_values(["copies", "kind", "variant"], ascending=[False, True, True]).drop_duplicates("gene")
    is_repeat = np.zeros(len(mutations), bool)
    is_repeat[rows.index[rows["variant"].isin(commonest["variant"])].difference(commonest.index)] = True
    return is_repeat
