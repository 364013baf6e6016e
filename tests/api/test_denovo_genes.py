"""What the De novo page and the report say of the one test of each gene."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from conatlas.api.denovo.sections import discovery, genes
from conatlas.api.denovo.sections.report import report_blocks
from conatlas.callbacks.paging import page_of
from conatlas.components import text
from conatlas.components.blocks import About, Chart
from conatlas.components.figures.manhattan import joint_manhattan
from conatlas.pipeline.denovo.discovery.quantiles import against_uniform
from tests.made_up import run

CALLS = "gene\tclass\n" + "SCN2A\tlof\n" * 6 + "CHD8\tmissense\nTTN\tsyn\n"


@pytest.fixture(scope="module")
def analysis(store):
    return run(store, CALLS, 100)


def test_without_disease_lists_the_answer_offers_them_whatever_the_class(analysis):
    for focus in ("lof", "syn"):
        (note,) = discovery.answer(replace(analysis, focus=focus, every_class=False))
        assert note.title == "1 gene is significant. We cannot tell whether it is new."
        assert note.fetch == "published"


@pytest.mark.parametrize(
    ("columns", "heading"),
    [
        ({"known": []}, "No gene is significant."),
        ({"known": [True]}, "1 gene is significant, and it is a known disease gene."),
        ({"known": [True, True]}, "2 genes are significant, and none of them is new."),
        ({"known": [True, False, False]}, "3 genes are significant, and 2 of them are new."),
        (
            {"known": [True, False], "needs_yours": [False, True]},
            "2 genes are significant, and 1 of them is new. 1 needs your trios.",
        ),
    ],
)
def test_the_heading_counts_significant_and_new_genes(columns, heading):
    assert discovery._heading(pd.DataFrame(columns, dtype=bool), has_lists=True) == heading


def test_a_row_of_the_table_has_both_lines_and_a_search_reads_both(analysis):
    (listing,) = discovery.table(analysis)
    first, *others = page_of(listing, {"startRow": 0})["rowData"]
    assert (first["gene"], first["result"], first["lof_observed"]) == ("SCN2A", "significant", "6")
    assert float(first["lof_expected"]) == pytest.approx(analysis.discovery.genes["lof_expected"][0], rel=0.01)
    assert [row["result"] for row in others] == ["", ""]

    marked = replace(listing, table=listing.table.assign(marks=["", "⚠ one variant", ""]))
    assert page_of(marked, {"startRow": 0, "filterModel": {"driver": {"filter": "one var"}}})["rowCount"] == 1


def test_the_report_opens_with_a_failed_check_and_the_manhattan_plot(analysis):
    blocks = [block for section in report_blocks(analysis).values() for block in section]
    assert (blocks[0].title, blocks[0].tone) == ("Synonymous check", "warning")
    names = [block.name for block in blocks if isinstance(block, Chart)]
    assert names[0] == "genes"
    assert names.count("genes") == 1
    assert {"genes-lof", "qq-lof", "qq-genes-syn", "multi-hit-lof", "power", "rate-tables"} <= set(names)


def test_a_shortfall_of_repeat_hits_is_not_drawn_as_a_p_of_1(analysis):
    note, *blocks = genes.recurrence(analysis)
    assert "does not mean that there is no signal" in note.title
    assert not any("p = 1.00" in block.json for block in blocks if isinstance(block, Chart))


def test_the_manhattan_plot_keeps_its_thresholds_off_the_floor_and_names_new_genes_first():
    table = pd.DataFrame(
        {
            "gene": ["OLD1", "NEW1", "WEAK1"],
            "log10_p": [-900.0, -7.0, -1.0],
            "significant": [True, True, False],
            "known": pd.array([True, False, False], "boolean"),
        }
    ).assign(threshold=1e-5, driver="", one_variant=False, estimated_rate=False, syn_excess=False)
    order = pd.DataFrame({"chrom": "1", "rank": range(3)}, index=table["gene"])
    chart = json.loads(joint_manhattan(table, order, thresholds=[1e-5, 3e-7], about=About(""), method="").json)
    _, top = chart["layout"]["yaxis"]["range"]
    lines = [shape["y0"] for shape in chart["layout"]["shapes"] if shape["type"] == "line"]
    assert lines == pytest.approx([5, -np.log10(3e-7)], rel=1e-4)
    assert min(lines) > top / 5
    assert [label["text"] for label in chart["labels"]] == ["NEW1", "OLD1"]
    traces = {trace["name"]: trace for trace in chart["data"]}
    assert traces["New (1)"]["text"] == ["NEW1"]
    assert traces["Known (1)"]["customdata"][0][0] == "p &lt; 1e-300"


def test_the_qq_plots_ranks_count_the_genes_that_were_not_hit():
    table = against_uniform(pd.Series(list("abcd")), pd.Series([0, -1, -3, 0.0]))
    assert table["gene"].tolist() == ["c", "b"]
    assert 10 ** table["null_log10"][0] == pytest.approx(1 - 0.5 ** (1 / 4))  # the least of four uniform values
    assert stats.binom.sf(1, 4, 10 ** table["null_log10_high"][1]) == pytest.approx(0.975)


def test_a_p_below_1e_300_is_a_bound():
    assert [text.p_value(-300.5), text.probability(0.0), text.p_value(-299.5)] == ["<1e-300", "<1e-300", "3.16e-300"]
    assert text.p_statement(-400) == "p < 1e-300"
    assert text.p_label(-400, "q =") == "q < 10<sup>−300</sup>"
