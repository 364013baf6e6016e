"""What is kept of each cohort's analysis, so that one gene can be looked up in all of them at once."""

import threading
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.constraint import regional
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.coding_mutations import coding_mutations
from conatlas.pipeline.denovo.discovery.evidence import KINDS
from conatlas.pipeline.denovo.discovery.result import Discovery
from conatlas.pipeline.denovo.discovery.table import drivers
from conatlas.pipeline.denovo.status import is_unaffected
from conatlas.pipeline.denovo.stored import cohort_assembly, read_cohort
from conatlas.pipeline.denovo.study import Study

CLASSES = ["lof", "mis", "prot", "syn"]
TEST_COLUMNS = ["class", "observed", "children", "expected", "log10_p", "log10_q", "significant"]
JOINT_COLUMNS = ["log10_p", "significant", "driver", "one_variant"]
# The kinds of data set that an analysis reads, beside its cohort.
INPUT_KINDS = ("genes", "rates", "genome", "gene_models", regional.KIND)
Row = dict[str, Any]
# A visit soon after the start waits for the analyses under way, and does not run them a second time.
_summarising = threading.Lock()


def _as_arrow(table: pd.DataFrame) -> pa.Table:
    """Arrow finds one gene's rows many times faster than pandas, and a page asks every cohort for them."""
    return pa.Table.from_pandas(table, preserve_index=False)


def _rows_of(table: pa.Table, gene: str) -> list[Row]:
    return table.filter(pc.equal(table["gene"], gene)).to_pylist()


class GeneTests(NamedTuple):
    """One cohort's per-gene tests, and how they were made. `gene` is the current symbol."""

    joint: pa.Table  # gene and `JOINT_COLUMNS`, for the genes that were hit
    hit: pa.Table  # gene and `TEST_COLUMNS`, from `Analysis.by_gene`
    expected: pa.Table  # gene, estimated, threshold and each class, for every gene that has a rate
    method: str  # the rate table, and any option that is not the default

    def joint_test(self, gene: str) -> Row:
        """`JOINT_COLUMNS` and the gene's `threshold`. It is empty if the gene has no rate."""
        rates = _rows_of(self.expected, gene)
        if not rates:
            return {}
        not_hit = {"log10_p": 0.0, "significant": False, "driver": "", "one_variant": False}
        test = next(iter(_rows_of(self.joint, gene)), not_hit)
        return {name: test[name] for name in JOINT_COLUMNS} | {"threshold": rates[0]["threshold"]}

    def of(self, gene: str) -> list[Row]:
        """`TEST_COLUMNS` for each class in which the gene has a rate. With no mutation, the upper tail is 1."""
        hit = {test["class"]: test for test in _rows_of(self.hit, gene)}
        not_hit = {"observed": 0, "children": 0, "log10_p": 0.0, "log10_q": 0.0, "significant": False}
        return [
            hit.get(name) or {"class": name, "expected": expected[name], **not_hit}
            for expected in _rows_of(self.expected, gene)[:1]
            for name in CLASSES
            if name in hit or expected[name] > 0
        ]

    def is_estimated(self, gene: str) -> bool:
        """Whether the rate table omits the gene, so that its rate is an estimate."""
        return any(row["estimated"] for row in _rows_of(self.expected, gene))


@dataclass(frozen=True, eq=False, kw_only=True)
class Summary:
    """One group of children: who they are, their coding mutations, and their tests."""

    title: str
    trios: int
    assembly: str
    is_simulated: bool
    is_control: bool
    mutations: pa.Table  # from `coding_mutations`
    tests: GeneTests | None
    why_untested: str = ""
    dataset: Dataset | None = None  # None for an upload

    @property
    def is_published(self) -> bool:
        """Whether it is not the user's own."""
        return self.dataset is not None and self.dataset.manifest.origin != "user"

    def mutations_in(self, gene: str) -> list[Row]:
        """The rows of `mutations` in the gene with this current symbol."""
        return _rows_of(self.mutations, gene)

    def stored_as(self, dataset: Dataset) -> "Summary":
        """The same, knowing its data set, which tells whether the children are controls."""
        has_only_controls = dataset.manifest.parameters.get("only_controls", False)
        return replace(self, dataset=dataset, is_control=is_unaffected(dataset) or has_only_controls)


def summarise(analysis: Analysis) -> list[Summary]:
    """The analysis's cases and then any controls, under its options but pooled with no other cohort."""
    analysis = replace(analysis, pool_with=())
    study = analysis.study
    summaries = [_summary(analysis, is_control=study.holds_no_case)]
    if study.controls:
        controls = _summary(replace(analysis, study=Study(study.controls)), is_control=True)
        if study.mutation_file:  # among other cohorts, "Controls" would not say whose
            controls = replace(controls, title=f"{study.cases.title.removesuffix(', cases')}, controls")
        summaries.append(controls)
    return summaries


def _summary(analysis: Analysis, *, is_control: bool) -> Summary:
    cohort = analysis.study.cases
    tests = None
    if not analysis.bare:
        cohort = analysis.cases.cohort  # with its consequences, if it came without
        tests = _gene_tests(analysis)
    return Summary(
        title=cohort.title,
        trios=cohort.trios,
        assembly=cohort.assembly or "",
        is_simulated=cohort.simulated,
        is_control=is_control,
        mutations=_as_arrow(coding_mutations(analysis.store, cohort)),
        tests=tests,
        why_untested="" if tests else "its calls have no consequences, and the store has no genome to give them any",
    )


def _gene_tests(analysis: Analysis) -> GeneTests:
    burden = analysis.cases
    genes = burden.model.genes
    hit = analysis.by_gene[analysis.by_gene["class"].isin(CLASSES)]
    expected = burden.scale * burden.model.expected[CLASSES]
    # As published, two rows of the rate table can be one gene today. The better test comes first.
    hit = hit.drop_duplicates(["current_symbol", "class"])
    discovery = analysis.discovery
    expected["threshold"] = discovery.results["threshold"]
    return GeneTests(
        joint=_as_arrow(_joint_tests(discovery)),
        hit=_as_arrow(hit[TEST_COLUMNS].assign(gene=hit["current_symbol"])),
        expected=_as_arrow(expected.assign(gene=genes["gene"], estimated=genes["estimated"])),
        method=_method(analysis),
    )


def _joint_tests(discovery: Discovery) -> pd.DataFrame:
    """Of the genes that were hit, the best first. `Discovery.genes` has them too, but would run TADA."""
    genes = discovery.evidence.genes
    tests = discovery.results.join(genes[KINDS].add_suffix("_expected")).assign(gene=genes["gene"])
    tests = tests[(tests.filter(like="_observed") > 0).any(axis=1)]
    tests = tests.assign(driver=drivers(tests, discovery.evidence.variance))
    return tests.sort_values("log10_p")[["gene", *JOINT_COLUMNS]]


def _method(analysis: Analysis) -> str:
    burden = analysis.cases
    options = {"as published": burden.as_published, "calibrated on synonymous": burden.calibrate}
    options["own trio counts"] = bool(burden.gene_trios)
    options[f"missense weighted by {analysis.score}"] = bool(analysis.score)
    return ", ".join([burden.rates.name, *(option for option, is_on in options.items() if is_on)])


def summary_bytes(summaries: list[Summary]) -> int:
    """Roughly the memory that they take."""
    tables = [summary.mutations for summary in summaries]
    for summary in summaries:
        if summary.tests:
            tables += [summary.tests.joint, summary.tests.hit, summary.tests.expected]
    return sum(table.nbytes for table in tables)


def stored_summaries(store: Store) -> list[Summary]:
    """Every stored cohort under the default options. Each is analysed once, until it or an input is replaced."""
    datasets, _ = store.scan()
    inputs = tuple(dataset for dataset in datasets if dataset.manifest.kind in INPUT_KINDS)
    with _summarising:
        return [_stored_summary(dataset, inputs) for dataset in datasets if dataset.manifest.kind == "cohort"]


@lru_cache(maxsize=64)
def _stored_summary(dataset: Dataset, inputs: tuple[Dataset, ...]) -> Summary:
    """`inputs` is only a part of the cache's key."""
    store = Store(dataset.path.parent)
    study = Study(replace(read_cohort(dataset), assembly=cohort_assembly(store, dataset)))
    try:
        (summary,) = summarise(Analysis(store, study))
    except InputError as error:
        summary = Summary(
            title=dataset.title,
            trios=study.cases.trios,
            assembly=study.cases.assembly or "",
            is_simulated=study.cases.simulated,
            is_control=False,
            mutations=_as_arrow(queries.arrow_table(dataset, "mutations").to_pandas().assign(person="")),
            tests=None,
            why_untested=error.message.rstrip("."),
        )
    return summary.stored_as(dataset)
