"""Fit the default rates' factors on the 31,058 trios, and check them on siblings who played no part in that."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from conatlas.data import queries
from conatlas.data.store import Store
from conatlas.pipeline.constraint.releases import GNOMAD_2
from conatlas.pipeline.datasets.bundled import uncalibrated_rates
from conatlas.pipeline.datasets.fetch import configured_mirror
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.comparison import rate_ratios
from conatlas.pipeline.denovo.default_rates import Calibration, fit_calibration
from conatlas.pipeline.denovo.rate_tables import RateTable, stored_rates
from conatlas.pipeline.denovo.stored import load_study
from conatlas.pipeline.genome.genes.resolve import gene_index

DISORDER_GENES = "denovo/genesets/DDG2P_2025-01-28.csv.gz"


def analysed(store: Store, cohort: str, rates: RateTable | None = None) -> Analysis:
    return Analysis(store, load_study(store, cohort), rates=rates)


def fit(store: Store, mirror: Path) -> Calibration:
    """Tolerant genes have a LOEUF above 1 in gnomAD 2.1, and are not in DDG2P."""
    rates = replace(stored_rates(store, "exac"), genes=uncalibrated_rates(store))
    cases = analysed(store, "dd-2020", rates=rates).cases
    genes = cases.model.genes.query("in_totals").index
    constraint = queries.table(store.get(GNOMAD_2, "constraint"), "constraint")
    listed = gene_index(store).resolve(pd.read_csv(mirror / DISORDER_GENES)["gene symbol"])["gene"]
    tolerant = genes.isin(constraint.query("oe_lof_upper > 1")["gene"]) & ~genes.isin(listed)
    return fit_calibration(cases.observed.loc[genes], cases.model.expected.loc[genes], pd.Series(tolerant, genes))


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.assign(p=10 ** table['log10_p']).to_string(index=False, float_format='%.3g')}")


def main() -> None:
    store = Store()
    mirror = configured_mirror()
    assert mirror, "set CONATLAS_MIRROR"
    print(f"CALIBRATION = {fit(store, mirror)}")
    siblings = analysed(store, "siblings-2018")
    patients = analysed(store, "dd-2020")
    for analysis in (siblings, analysed(store, "siblings-2018", rates=stored_rates(store, "exac")), patients):
        show(f"{analysis.cases.cohort.title}, {analysis.cases.rates.name}", analysis.by_class.round({"expected": 1}))
    show("Probands against siblings", rate_ratios(analysed(store, "asd-2018").cases, siblings.cases).iloc[:, 2:])
    genes = patients.by_gene[["gene", "class", "observed", "expected", "log10_p", "significant", "syn_excess"]]
    show("Siblings' best genes", siblings.by_gene[genes.columns].head(3))
    show("Named genes", genes[genes["gene"].isin(["PIEZO1", "PIEZO2", "CCDC154", "EML6", "SRRM2", "H1-4"])])
    show("Least synonymous p", genes[genes["class"] == "syn"].head(3))
    show("Significant, with a synonymous excess", genes.query("significant and syn_excess"))
    print(f"\nSignificant genes: {genes['gene'][genes['significant']].nunique()}")


if __name__ == "__main__":
    main()
