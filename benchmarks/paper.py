"""The rows of docs/validation.md that set Samocha et al. 2014 beside the as-published analysis."""

from dataclasses import replace
from functools import cache

import pandas as pd

from conatlas.components.text import amount, p_value
from conatlas.data.store import Store
from conatlas.pipeline.datasets.fetch import configured_mirror
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.stored import load_study


@cache
def as_published(cohort: str) -> Analysis:
    store = Store()
    return Analysis(store, load_study(store, f"{cohort}-2014"), as_published=True)


def printed(name: str, column: str) -> list[dict[str, str]]:
    table = pd.read_csv(f"{configured_mirror()}/denovo/expected/paper_{name}.tsv", sep="\t", dtype=str)
    return table[table[column].notna() & ~table["cohort"].str.contains("_")].fillna("").to_dict("records")


def line(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |")


def genes() -> None:
    for row in printed("tables_2_4_by_gene", "paper_p"):
        ours = as_published(row["cohort"]).by_gene.set_index(["gene", "class"]).loc[row["gene"], row["class"]]
        expected = row["paper_expected"], amount(ours["expected"])
        p_values = row["paper_p"], p_value(ours["log10_p"])
        line(row["cohort"], row["gene"], row["class"], ours["observed"], *expected, *p_values)


def classes() -> None:
    for row in printed("tables_1a_3a_by_class", "paper_p"):
        ours = as_published(row["cohort"]).by_class.set_index("class").loc[row["class"]]
        trios = int(row["trios"])
        their_counts = f"{row['paper_observed_per_trio']} / {row['paper_expected_per_trio']}"
        our_counts = f"{ours['observed'] / trios:.3f} / {ours['expected'] / trios:.3f}"
        line(row["cohort"], row["class"], their_counts, our_counts, row["paper_p"], p_value(ours["log10_p"]))


def multi_hit() -> None:
    for row in printed("tables_1b_3b_multihit", "paper_p"):
        ours = as_published(row["cohort"]).multi_hit.table.set_index("class").loc[row["class"]]
        their_counts = f"{row['paper_observed']} / {row['paper_mean']}"
        our_counts = f"{ours['observed']} / {amount(ours['expected'])}"
        our_p = p_value(ours["log10_p"])
        if ours["p_is_bound"]:
            our_p = f"< {our_p}"
        line(row["cohort"], row["class"], their_counts, our_counts, row["paper_p"], our_p)


def gene_sets() -> None:
    for row in printed("figure1_gene_sets", "paper"):
        analysis = replace(
            as_published(row["cohort"]), focus=row["class"], every_class=False, set_names=(row["gene_set"],)
        )
        ours = analysis.gene_sets.iloc[0]
        finding = f"{ours['fold']:.2f}-fold, p={p_value(ours['log10_p'])}"
        line(row["cohort"], row["gene_set"], row["class"], row["paper"], finding)


def main() -> None:
    genes()
    print()
    classes()
    print()
    multi_hit()
    print()
    gene_sets()


if __name__ == "__main__":
    main()
