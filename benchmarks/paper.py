"""The rows of docs/validation.md that set Samocha et al. 2014 beside the as-published analysis."""

from functools import cache

import pandas as pd

from conatlas.components.text import amount, p_value
from conatlas.data.store import Store
from conatlas.pipeline.datasets.fetch import configured_mirror
from conatlas.pipeline.denovo.analysis import Settings
from conatlas.pipeline.denovo.answers import Answers, Questions
from conatlas.pipeline.denovo.results import Results
from conatlas.pipeline.denovo.stored import load_cohort
from conatlas.pipeline.denovo.study import Study


@cache
def results(cohort: str) -> Results:
    return Results(Store(), Study(load_cohort(Store().get(f"{cohort}-2014", "cohort"))), Settings(as_published=True))


def printed(name: str, column: str) -> list[dict[str, str]]:
    table = pd.read_csv(f"{configured_mirror()}/denovo/expected/paper_{name}.tsv", sep="\t", dtype=str)
    return table[table[column].notna() & ~table["cohort"].str.contains("_")].fillna("").to_dict("records")


def line(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |")


def main() -> None:
    for row in printed("tables_2_4_by_gene", "paper_p"):
        own = results(row["cohort"]).by_gene.set_index(["gene", "class"]).loc[row["gene"], row["class"]]
        expected = row["paper_expected"], amount(own["expected"])
        line(
            row["cohort"],
            row["gene"],
            row["class"],
            own["observed"],
            *expected,
            row["paper_p"],
            p_value(own["log10_p"]),
        )
    print()
    for row in printed("tables_1a_3a_by_class", "paper_p"):
        own, trios = results(row["cohort"]).by_class.set_index("class").loc[row["class"]], int(row["trios"])
        theirs = f"{row['paper_observed_per_trio']} / {row['paper_expected_per_trio']}"
        ours = f"{own['observed'] / trios:.3f} / {own['expected'] / trios:.3f}"
        line(row["cohort"], row["class"], theirs, ours, row["paper_p"], p_value(own["log10_p"]))
    print()
    for row in printed("tables_1b_3b_multihit", "paper_p"):
        own = results(row["cohort"]).multi_hit.table.set_index("class").loc[row["class"]]
        counts = f"{row['paper_observed']} / {row['paper_mean']}", f"{own['observed']} / {amount(own['expected'])}"
        line(
            row["cohort"],
            row["class"],
            *counts,
            row["paper_p"],
            "< " * bool(own["p_is_bound"]) + p_value(own["log10_p"]),
        )
    print()
    for row in printed("figure1_gene_sets", "paper"):
        sets = Answers(results(row["cohort"]), Questions(row["class"], False, (row["gene_set"],))).gene_sets.iloc[0]
        line(
            row["cohort"],
            row["gene_set"],
            row["class"],
            row["paper"],
            f"{sets['fold']:.2f}-fold, p={p_value(sets['log10_p'])}",
        )


if __name__ == "__main__":
    main()
