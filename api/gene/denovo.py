"""A gene's de novo test in each cohort."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from conatlas.components import text
from conatlas.components.blocks import Block, Column, Listing, Note
from conatlas.components.links import link
from conatlas.pipeline.denovo.summaries import JOINT_COLUMNS, TEST_COLUMNS, Row, Summary

JOINT_FIELDS = [f"joint_{name}" for name in (*JOINT_COLUMNS, "threshold")]
TEST_OF_GENE = [
    Column("log10_p", "p", text.p_value, tip="The gene's one test, of all its protein-altering mutations"),
    Column("verdict", "Significant", tip="Whether p is below the gene's threshold"),
    Column("driver", "Driven by", tip="The kinds of evidence that reach p < 0.01 alone"),
]
CLASS_COLUMNS = [
    Column("observed_lof", "LoF", text.count, tip="De novo LoF mutations observed"),
    Column("expected_lof", "Expected", text.amount),
    Column("observed_mis", "Missense", text.count, tip="De novo missense mutations observed"),
    Column("expected_mis", "Expected", text.amount),
    Column("observed_syn", "Syn.", text.count, tip="De novo synonymous mutations observed"),
    Column("expected_syn", "Expected", text.amount),
]


def group(cohort: Summary) -> str:
    """The word for a cohort's children."""
    return "controls" if cohort.is_control else "cases"


def gene_tests(gene: str, cohorts: Sequence[Summary]) -> pd.DataFrame:
    """A row for each cohort and class in which the gene can be tested, with the cohort's joint test of the gene."""
    rows = []
    for cohort in cohorts:
        if not cohort.tests:
            continue
        about = {
            "cohort": cohort.title,
            "group": group(cohort),
            "simulated": cohort.is_simulated,
            "trios": cohort.trios,
        }
        joint = {f"joint_{name}": value for name, value in cohort.tests.joint_test(gene).items()}
        rows += [about | test | joint for test in cohort.tests.of(gene)]
    tests = pd.DataFrame(rows, columns=["cohort", "group", "simulated", "trios", *TEST_COLUMNS, *JOINT_FIELDS])
    return tests.assign(p=10.0 ** tests["log10_p"], q=10.0 ** tests["log10_q"])


def denovo_blocks(gene: str, cohorts: Sequence[Summary], *, title: str) -> Iterator[Block]:
    """One row a cohort, and a note of the cohorts that could not be tested."""
    rows = [row for cohort in cohorts if (row := _row(gene, cohort))]
    if rows:
        paths = {
            cohort.title: link("denovo", cohort=cohort.dataset.name, tab="genes")
            for cohort in cohorts
            if cohort.dataset
        }
        columns = [
            Column("cohort", "Cohort", link=lambda cohort: paths.get(cohort, "")),
            Column("group", "Group"),
            Column("trios", "Trios", text.count),
            *TEST_OF_GENE,
            *CLASS_COLUMNS,
        ]
        table = pd.DataFrame(rows).reindex(columns=[column.field for column in columns])
        yield Listing(title, table, columns, _method(gene, cohorts))
    untested = [f"{cohort.title} is not tested: {cohort.why_untested}." for cohort in cohorts if not cohort.tests]
    if untested:
        yield Note(" ".join(untested), "warning")


def _row(gene: str, cohort: Summary) -> dict[str, Any]:
    """Empty if the cohort has no test of the gene."""
    tests = cohort.tests.of(gene) if cohort.tests else []
    if not (cohort.tests and tests):
        return {}
    joint = cohort.tests.joint_test(gene)
    row = {"cohort": cohort.title, "group": group(cohort), "trios": cohort.trios, "verdict": _verdict(joint), **joint}
    for test in tests:
        row |= {f"{field}_{test['class']}": test[field] for field in ("observed", "expected")}
    return row


def _verdict(joint: Row) -> str:
    if not joint["significant"]:
        return "no"
    return "yes, by one variant" if joint["one_variant"] else "yes"


def _method(gene: str, cohorts: Sequence[Summary]) -> str:
    tested = [cohort.tests for cohort in cohorts if cohort.tests]
    methods = "; ".join(dict.fromkeys(tests.method for tests in tested))
    joint_tests = filter(None, (tests.joint_test(gene) for tests in tested))
    thresholds = " or ".join(dict.fromkeys(text.rate(joint["threshold"]) for joint in joint_tests))
    sentences = [
        "The De novo page's test of the gene in each cohort alone, which by default counts a child once.",
        f"Rates: {methods}. This gene's threshold: p < {thresholds}.",
    ]
    if any(tests.is_estimated(gene) for tests in tested):
        sentences.append("The rate table omits this gene, so its rate is an upper estimate.")
    if sum(cohort.is_published for cohort in cohorts) > 1:
        sentences.append("Published cohorts share children, so their rows must not be added up.")
    return " ".join(sentences)
