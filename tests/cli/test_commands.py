import socket

import pandas as pd
import pytest

from conatlas.pipeline.datasets.bundled import example_file
from tests import made_up

CALLS = "person\tstatus\tgene\tclass\na\tcase\tSCN2A\tlof\nb\tcase\t=1+A1\t<b>mis</b>\nc\tcontrol\tCHD8\tsyn\n"


@pytest.fixture(autouse=True)
def calls(tmp_path):
    (tmp_path / "calls.tsv").write_text(CALLS)


def test_dnm_writes_the_documented_files_and_stores_nothing(conatlas, own_store, tmp_path):
    data = example_file(own_store).data
    (tmp_path / "example.tsv").write_bytes(data)
    before = own_store.scan()
    assert "Wrote" in conatlas("dnm example.tsv --trios 2000 --sequencing exomes --out out")
    columns = {
        "by_class": "class observed expected fold fold_low fold_high p",
        "by_gene": "gene class observed expected p q",
        "gene_sets": "gene_set class observed total fold p",
        "multi_hit": "class observed expected p",
        "rows": "line gene class fate",
    }
    tables = {name: pd.read_csv(f"out/{name}.tsv", sep="\t") for name in columns}
    for name, first in columns.items():
        assert tables[name].columns[: len(first.split())].tolist() == first.split()
    assert len(tables["rows"]) == data.count(b"\n") - 1
    assert "Simulated de novo mutations in 2,000 trios" in (tmp_path / "out/report.html").read_text()
    assert own_store.scan() == before


def test_the_controls_lead_the_printed_totals(conatlas):
    printed = conatlas("dnm calls.tsv --trios 10 --control-trios 5")
    assert printed.index("Cases against controls") < printed.index("Against the calibrated rates")


def test_cells_stay_text(conatlas, tmp_path):
    conatlas("dnm calls.tsv --trios 10 --control-trios 5 --out out")
    assert "\t'=1+A1\t" in (tmp_path / "out/rows.tsv").read_text()
    report = (tmp_path / "out/report.html").read_text()
    assert "&lt;b&gt;mis&lt;/b&gt;" in report
    assert "<b>mis" not in report


def test_an_earlier_runs_extra_files_go(conatlas, tmp_path):
    conatlas("dnm calls.tsv --trios 10 --control-trios 5 --out out")
    assert (tmp_path / "out/case_control.tsv").exists()
    conatlas("dnm calls.tsv --trios 15 --controls none --out out")
    assert not (tmp_path / "out/case_control.tsv").exists()


def test_an_input_is_never_overwritten(conatlas, tmp_path):
    (tmp_path / "rows.tsv").write_text(CALLS)
    assert "is an input" in conatlas("dnm rows.tsv --trios 10 --controls none --out .")
    assert (tmp_path / "rows.tsv").read_text() == CALLS


def test_a_cohort_is_added_listed_and_removed(conatlas):
    add = "dnm calls.tsv --trios 10 --control-trios 5"
    assert "calls, calls-controls" in conatlas(add)
    assert "already has" in conatlas(add)
    assert "Added" in conatlas(add + " --replace")
    listed = [line.split()[0] for line in conatlas("list").splitlines() if " user " in line]
    assert listed == ["calls", "calls-controls"]
    assert "Removed" in conatlas("remove calls")
    assert " user " not in conatlas("list")


def test_states_import(conatlas, tmp_path):
    for name, text in {"model_4.txt": made_up.model_text(), "t.nh": made_up.TREE, "s.bed": made_up.SEGMENTS}.items():
        (tmp_path / name).write_text(text)
    printed = conatlas("states import model_4.txt --assembly mm10 --tree t.nh --segmentation s.bed")
    assert printed == "Added mm10-model_4: Mouse mm10, 4-way.\n"
    assert "mm10-model_4-segments" in conatlas("list")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("dnm calls.tsv --out out", "number of trios"),
        ("dnm example-simulated --trios 5 --out out", "is a stored cohort"),
        ("dnm missing.tsv --trios 5", "missing.tsv: cannot be read"),
        ("dnm calls.tsv --trios 5 --controls none --as-published", "conatlas fetch"),
        ("dnm calls.tsv --trios 5 --controls none --males 1 --females 1", "do not add up"),
        ("dnm calls.tsv --trios 5 --controls none --out out --class lofs", "not a class"),
        ("dnm calls.tsv --trios 5 --controls none --out calls.tsv", "calls.tsv"),
        ("dnm calls.tsv --trios 5 --controls none --name exac --replace", "Choose another name"),
        ("fetch --mirror nowhere", "is not a folder"),
    ],
)
def test_bad_input_ends_with_one_message(conatlas, tmp_path, line, cause):
    message = conatlas(line)
    assert message.startswith("Error: ")
    assert cause in message
    assert "\n" not in message
    assert not (tmp_path / "out").exists()


def test_a_port_in_use_is_named(conatlas):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another --port" in conatlas(f"serve --port {taken.getsockname()[1]}")
