"""The validation page's tables of the joint test. Name some of the parts to run only those.

    python -m benchmarks.discovery_validation [steps] [weights] [controls] [null] [wrong_rates] [qq]

The store needs the published data, and no genome. `qq` writes the page's image.
"""

import sys
import tempfile
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from scipy import stats

import conatlas
from benchmarks.calibration import analysed
from conatlas.data.store import Store
from conatlas.pipeline.datasets import bundled
from conatlas.pipeline.datasets.fetch import configured_mirror
from conatlas.pipeline.denovo.discovery import severity
from conatlas.pipeline.denovo.discovery.evidence import UNPLACED, Evidence
from conatlas.pipeline.denovo.discovery.gene_test import GeneTest, gene_test
from conatlas.pipeline.denovo.gene_tests import FAMILY_WISE_LEVEL
from conatlas.pipeline.genome.genes.diseases import known_disease_genes
from conatlas.pipeline.genome.genes.resolve import gene_index
from tests.dashboard import chromium
from tests.discovery_checks import NullCohorts, ddg2p_genes, paper_genes, with_trios
from tests.needs import CHR20

COHORTS = 200
RATE_ERROR = 0.2
PLOTTED_GENES = 2000
IMAGE = Path(__file__).parents[1] / "docs/images/joint-synonymous-qq.png"
PARTS = ("steps", "weights", "controls", "null", "wrong_rates", "qq")


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.to_string(float_format='%.3g')}", flush=True)


def regraded(test: GeneTest, *, constrained: int, other: int) -> GeneTest:
    """The test with other weights for missense changes inside and outside constrained regions."""
    new = {severity.CONSTRAINED_MISSENSE: constrained, severity.MISSENSE: other}
    weights = pd.Series(test.grades.weights).map(new).to_numpy()
    fractions = test.grades.fractions.T.groupby(new).sum().T
    return replace(test, grades=test.grades._replace(weights=weights, fractions=fractions))


def ungraded(test: GeneTest) -> GeneTest:
    return regraded(test, constrained=severity.MISSENSE, other=severity.MISSENSE)


def without_inframe(evidence: Evidence) -> Evidence:
    mutations = evidence.mutations.query("kind != 'inframe'")
    return replace(evidence, genes=evidence.genes.assign(inframe=0.0), mutations=mutations)


def folds(test: GeneTest, is_used: pd.Series) -> pd.DataFrame:
    """By class, in the genes that are used: obs/exp, its log scaled to the weight of LoF, and that rounded."""
    genes = test.evidence.genes[is_used]
    mutations = test.evidence.mutations
    is_constrained = (mutations["kind"] == "mis") & (test.grades.weights == severity.CONSTRAINED_MISSENSE)
    classes = mutations["kind"].mask(is_constrained, "constrained")
    fraction = test.grades.fractions[severity.CONSTRAINED_MISSENSE][is_used]
    expected = genes.assign(constrained=genes["mis"] * fraction, mis=genes["mis"] * (1 - fraction))
    table = expected[["lof", "constrained", "mis", "inframe"]].sum().to_frame("expected")
    table["observed"] = classes[is_used.to_numpy()[mutations["gene"]]].value_counts()
    table["fold"] = table["observed"] / table["expected"]
    table["weight"] = severity.LOF * np.log(table["fold"]) / np.log(table.loc["lof", "fold"])
    table["rounded"] = table["weight"].fillna(1).round().clip(lower=1).astype(int)
    return table


def significant_under(test: GeneTest, weights: pd.Series) -> pd.Series:
    with patch.object(severity, "INFRAME", weights["inframe"]):
        return regraded(test, constrained=weights["constrained"], other=weights["mis"]).results()["significant"]


class Validation:
    """Each of `PARTS` is a method that prints its tables."""

    def __init__(self, store: Store, mirror: Path, scratch: Path) -> None:
        self.store = store
        self.scratch = scratch
        self.analysis = analysed(store, "dd-2020")
        self.discovery = self.analysis.discovery
        self.evidence = self.discovery.evidence
        self.symbols = self.evidence.genes["gene"]
        self.paper = paper_genes(store, mirror)
        self.listed = ddg2p_genes(store, mirror) | set(self.paper.index)

    @cached_property
    def chr20(self) -> Store:
        """Another store, so that the test itself never sees the sequence."""
        store = Store(self.scratch)
        bundled.build(store, lambda *_: None)
        conatlas.import_genome(CHR20, assembly="GRCh37", store=store)
        return store

    def show_tallies(self, title: str, verdicts: dict[str, pd.Series]) -> None:
        found = {name: set(self.symbols[is_significant]) for name, is_significant in verdicts.items()}
        rows = [(len(genes), len(genes & set(self.paper.index)), len(genes - self.listed)) for genes in found.values()]
        show(title, pd.DataFrame(rows, list(found), ["genes", "of the 285", "unlisted"]))

    def steps(self) -> None:
        test = self.discovery.test
        results = self.discovery.results
        even = np.log10(FAMILY_WISE_LEVEL / len(results))
        by_class = self.analysis.by_gene.query("significant")["current_symbol"]
        plain = ungraded(gene_test(self.store, without_inframe(self.evidence))).results()
        no_regions = ungraded(test).results()
        unplaced = replace(self.evidence, mutations=self.evidence.mutations.assign(offset=UNPLACED))
        verdicts = {
            "Per-class tests": self.symbols.isin(by_class),
            "Weighted count": plain["weighted_log10_p"] < even,
            "+ in-frame indels": no_regions["weighted_log10_p"] < even,
            "+ regional constraint": results["weighted_log10_p"] < even,
            "+ level spent by constraint": results["weighted_log10_p"] < np.log10(test.thresholds),
            "+ clustering": results["significant"],
            "All but regional constraint": no_regions["significant"],
            "All but the level spent by constraint": results["log10_p"] < even,
            "Without positions": gene_test(self.store, unplaced).results()["significant"],
        }
        self.show_tallies("What each step adds", verdicts)

        genes = results.assign(p=10 ** results["log10_p"]).set_axis(self.symbols)
        columns = ["lof_observed", "mis_observed", "inframe_observed", "p", "threshold", "one_variant"]
        missed = self.paper[["denovoWEST_p_full", "denovoWEST_p_ud"]].join(genes[[*columns, "significant"]])
        show("Of the 285, missed", missed.query("significant != True").drop(columns=["significant", "one_variant"]))
        new = genes[genes["significant"] & ~genes.index.isin(self.paper.index)]
        show("Not of the 285", new[columns].assign(in_ddg2p=new.index.isin(self.listed)))
        print("\nResting on one variant:", *genes.index[genes["one_variant"]])

    def weights(self) -> None:
        dominant = known_disease_genes(self.store).query("is_established and is_dominant")["gene"]
        chrom = self.symbols.map(gene_index(self.store).genes["chrom"])
        is_odd = pd.to_numeric(chrom, errors="coerce") % 2 == 1
        test = self.discovery.test
        autism = analysed(self.store, "asd-2018").discovery.test
        fits = {
            "odd chromosomes": folds(test, self.symbols.isin(dominant) & is_odd),
            "even chromosomes and X": folds(test, self.symbols.isin(dominant) & ~is_odd),
            "asd-2018": folds(autism, autism.evidence.genes["gene"].isin(dominant)),
        }
        show("Folds in known dominant genes", pd.concat(fits))
        by_odd, by_even, by_autism = (significant_under(test, fit["rounded"]) for fit in fits.values())
        verdicts = {
            "The fixed weights": self.discovery.results["significant"],
            "Each half by the other's": by_even.where(is_odd, by_odd),
            "asd-2018's": by_autism,
        }
        self.show_tallies("Genes found with fitted weights", verdicts)

    def controls(self) -> None:
        columns = ["gene", "log10_p", "threshold", "significant", "one_variant"]
        for cohort in ("siblings-2018", "siblings-2014", "controls-2014"):
            show(cohort, analysed(self.store, cohort).discovery.genes[columns].head(2))
        synonymous = self.discovery.synonymous_results.assign(gene=self.symbols)
        show("Synonymous mutations of dd-2020", synonymous.nsmallest(5, "log10_p")[[*columns, "mis_observed"]])

    def null(self) -> None:
        for trios in (1000, 31058):
            self.show_null(trios, rate_error=0.0)

    def wrong_rates(self) -> None:
        self.show_null(31058, rate_error=RATE_ERROR)

    def show_null(self, trios: int, *, rate_error: float) -> None:
        cohorts = NullCohorts(self.store, with_trios(self.evidence, trios), self.chr20)
        genes = cohorts.p_values(COHORTS, seed=trios, rate_error=rate_error)
        with_any = genes.query("significant")["cohort"].nunique()
        low, high = stats.binomtest(with_any, COHORTS).proportion_ci()
        cluster_p = 10 ** genes.query("mis_observed >= 2")["cluster_log10_p"]
        print(
            f"\n{trios:,} trios, rates off by {rate_error:.0%}: {with_any} of {COHORTS} null cohorts have a "
            f"significant gene ({low:.1%} to {high:.1%}). Of genes with several missense changes, "
            f"{np.mean(cluster_p < 0.01):.2%} cluster at p < 0.01 and {np.mean(cluster_p < 0.0001):.4%} at p < 0.0001.",
            flush=True,
        )

    def qq(self) -> None:
        simulated = NullCohorts(self.store, self.evidence, self.chr20, "syn").p_values(COHORTS, seed=3)
        null = -np.array([genes.nsmallest(PLOTTED_GENES) for _, genes in simulated.groupby("cohort")["log10_p"]])
        real = self.discovery.synonymous_results.assign(gene=self.symbols).sort_values("log10_p")
        rows = {}
        for level in (0.05, 0.01, 0.001, 0.0001):
            counts = (null > -np.log10(level)).sum(axis=1)
            observed = (real["log10_p"] < np.log10(level)).sum()
            rows[level] = (observed, counts.mean(), *np.quantile(counts, [0.025, 0.975]), level * len(real))
        columns = ["real", "simulated", "low", "high", "allowed"]
        show("Genes with a synonymous p below", pd.DataFrame(rows, columns).T)
        with chromium() as browser:
            page = browser.new_page()
            page.set_content(qq_figure(real.head(PLOTTED_GENES), null).to_html())
            page.locator(".main-svg").first.screenshot(path=IMAGE)


def qq_figure(real: pd.DataFrame, null: np.ndarray) -> go.Figure:
    """The best genes, against the -log10 p of the same rank in each simulated cohort."""
    low, median, high = np.quantile(null, [0.025, 0.5, 0.975], axis=0)
    figure = go.Figure()
    band = {"fill": "toself", "fillcolor": "#e2e2e2", "mode": "none", "name": "95% of null cohorts"}
    figure.add_scatter(x=np.r_[median, median[::-1]], y=np.r_[low, high[::-1]], **band)
    figure.add_scatter(x=median, y=median, mode="lines", line_color="#777", name="Their median")
    figure.add_scatter(
        x=median,
        y=-real["log10_p"],
        text=real["gene"].where(real["significant"], ""),
        textposition="middle left",
        mode="markers+text",
        marker_color="#0072B2",
        name="Genes (significant ones are named)",
    )
    return figure.update_layout(
        template="simple_white",
        width=800,
        height=520,
        title="The joint test on the synonymous mutations of 31,058 trios",
        title_subtitle_text=f"The best {PLOTTED_GENES:,} genes, against {COHORTS} simulated null cohorts",
        xaxis_title="−log10 p of the same rank, simulated",
        yaxis_title="−log10 p, observed",
        legend={"x": 0.02, "y": 0.98},
    )


if __name__ == "__main__":
    mirror = configured_mirror()
    assert mirror, "set CONATLAS_MIRROR"
    with tempfile.TemporaryDirectory() as scratch:
        validation = Validation(Store(), mirror, Path(scratch))
        for part in sys.argv[1:] or PARTS:
            getattr(validation, part)()
