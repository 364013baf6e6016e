import logging

import dash
import pandas as pd
import pytest

from conatlas.api.denovo.sections import SECTIONS
from conatlas.callbacks import server as app
from conatlas.callbacks import uploads
from conatlas.callbacks.access import Access
from conatlas.callbacks.constraint.gene import gene_view
from conatlas.callbacks.memory import Memory
from conatlas.callbacks.paging import page_of
from conatlas.callbacks.site import Site, guarded
from conatlas.components import text
from conatlas.components.blocks import Chart, Column, Listing, Note
from conatlas.data import queries
from conatlas.pipeline.denovo.analysis import Settings
from conatlas.pipeline.denovo.answers import Answers, Questions
from tests.made_up import run


def test_memory_forgets_the_idle_and_the_least_used():
    now = [0]
    memory = Memory(10, 60, lambda: now[0])
    first, second = memory.put("a", 4), memory.put("b", 4)
    memory.get(first)
    third = memory.put("c", 4)
    assert [memory.get(key) for key in (first, second, third)] == ["a", None, "c"]
    now[0] = 50
    memory.get(first)
    now[0] = 100
    assert [memory.get(key) for key in (first, third)] == ["a", None]


def test_the_upload_route_needs_a_name_and_keeps_its_limit(store, monkeypatch):
    client = app.create_app(site := Site(store), Access()).server.test_client()
    receipt = client.post("/upload", data=b"rows", headers={"X-File-Name": "a%C3%A9.tsv"}).json
    assert (receipt["name"], uploads.held(site, receipt).data) == ("aé.tsv", b"rows")
    assert client.post("/upload", data=b"rows").status_code == 400
    monkeypatch.setattr(uploads, "MAX_FILE_BYTES", 3)
    assert client.post("/upload", data=b"rows", headers={"X-File-Name": "a"}).status_code == 413


def test_a_faults_message_stays_out_of_the_log(caplog, monkeypatch):
    monkeypatch.setattr(dash, "set_props", lambda *_: None)
    with caplog.at_level(logging.ERROR):
        app._on_error(KeyError("patient-17"))
    assert "KeyError" in caplog.text and "patient-17" not in caplog.text


def test_paging_sorts_numbers_and_searches_plain_text():
    table = pd.DataFrame({"gene": ["A.1", "AB1", "a.2"], "log10_p": [-2.0, -9.0, -400.0]})
    listing = Listing("", table, [Column("gene", ""), Column("log10_p", "", text.p_value)])
    request = {
        "startRow": 0,
        "filterModel": {"gene": {"filter": "a."}},
        "sortModel": [{"colId": "log10_p", "sort": "asc"}],
    }
    rows = [{"gene": "a.2", "log10_p": "1.00e-400"}, {"gene": "A.1", "log10_p": "0.0100"}]
    assert page_of(listing, request) == {"rowData": rows, "rowCount": 2}


@pytest.mark.parametrize("calls", ["SCN2A\tintron_variant", "SCN2A\tlof", "SCN2A\tsyn", "FOXG1\tlof"])
def test_every_section_copes_with_a_single_row(store, calls):
    results = run(store, f"gene\tclass\n{calls}\n", 1, settings=Settings(calibrate=calls.endswith("syn")))
    answers = Answers(results, Questions(compare=("example-simulated",)))
    for name, parts in SECTIONS.items():
        blocks = [block for part in parts for block in part(answers)]
        assert blocks, name
        for chart in (block for block in blocks if isinstance(block, Chart)):
            assert "nan" not in chart.footnote and "NaN" not in chart.json.partition('"tsv"')[0], chart.name


def test_a_gene_view_says_why_a_score_is_missing(store):
    gnomad, exac = (store.get(name, "constraint") for name in ("gnomad-2.1", "exac-constraint"))
    unscored = queries.table(gnomad, "constraint").query("pli != pli and flags == 'no_exp_lof'")["gene"].iloc[0]
    for release, gene, cause in (
        (gnomad, unscored, "no LoF variant is expected"),
        (exac, "FOXG1", "has no row for FOXG1"),
        (exac, "XYZZY", "not a known symbol"),
    ):
        assert any(cause in block.text for block in guarded(gene_view(store, release, gene)) if isinstance(block, Note))
