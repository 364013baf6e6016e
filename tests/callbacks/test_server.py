import gc
import logging
import weakref
from dataclasses import replace
from unittest.mock import Mock

import dash
import flask
import pandas as pd
import pytest

from conatlas.api.denovo import outputs
from conatlas.api.denovo.sections import SECTIONS
from conatlas.callbacks import server, uploads
from conatlas.callbacks.access import Access
from conatlas.callbacks.denovo import page, reading
from conatlas.callbacks.memory import Memory
from conatlas.callbacks.paging import page_of
from conatlas.callbacks.site import Site
from conatlas.components import text
from conatlas.components.blocks import Chart, Column, Listing
from conatlas.components.pages import denovo as layout
from conatlas.data.messages import as_keywords
from conatlas.pipeline.denovo import analysis as analysis_module
from conatlas.pipeline.denovo.discovery import result as discovery_module
from tests.made_up import run, source


def test_memory_forgets_the_least_used():
    memory = Memory(10, 60)
    first = memory.put("a", 4)
    second = memory.put("b", 4)
    memory.get(first)
    third = memory.put("c", 4)
    assert [memory.get(key) for key in (first, second, third)] == ["a", None, "c"]


def test_small_values_never_displace_a_large_one():
    memory = Memory(10, 60)
    oldest, *large = (memory.put(name, 50) for name in "abc")
    for _ in range(20):
        memory.put("small", 4)
    assert [memory.get(key) for key in (oldest, *large)] == [None, "b", "c"]


def test_memory_forgets_the_idle():
    clock = Mock(return_value=0)
    memory = Memory(10, 60, clock)
    used = memory.put("a", 4)
    idle = memory.put("c", 4)
    clock.return_value = 50
    memory.get(used)
    clock.return_value = 100
    assert [memory.get(key) for key in (used, idle)] == ["a", None]


@pytest.fixture(scope="module")
def site(store):
    return Site(store)


@pytest.fixture(scope="module")
def client(site):
    return server.create_app(site, Access()).server.test_client()


def test_an_upload_is_held_under_its_name(site, client):
    receipt = client.post("/upload", data=b"rows", headers={"X-File-Name": "a%C3%A9.tsv"}).json
    assert receipt["name"] == "aé.tsv"
    assert uploads.held(site, receipt).data == b"rows"


def test_an_upload_needs_a_name(client):
    assert client.post("/upload", data=b"rows").status_code == 400


def test_an_upload_over_the_limit_is_refused(client, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_FILE_BYTES", 3)
    assert client.post("/upload", data=b"rows", headers={"X-File-Name": "a"}).status_code == 413


def test_a_waiting_file_is_handed_over_once_and_only_for_its_whole_token(site, client):
    token = site.downloads.put(b"rows", 4)
    assert client.post("/download", data=token[:-1]).status_code == 404
    assert client.post("/download", data=token).data == b"rows"
    assert client.post("/download", data=token).status_code == 404


@pytest.fixture
def form(site):
    receipt = uploads.hold(site, source("gene\tclass\nSCN2A\tlof\n"))
    blank = dict.fromkeys(reading.SIDEBAR, "") | {"sequencing": None, "assembly": None}
    return blank | {"file": receipt, "trios": 10, "published": False, "calibrate": False}


def spy_on(monkeypatch, module, name):
    spy = Mock(wraps=getattr(module, name))
    monkeypatch.setattr(module, name, spy)
    return spy


def test_a_change_of_tab_or_of_its_controls_counts_nothing_again(site, form, monkeypatch):
    count_burden = spy_on(monkeypatch, analysis_module, "count_burden")
    controls = dict.fromkeys(reading.TAB_CONTROLS, "") | layout.VIEW
    for tab, changes in [
        ("summary", {}),
        ("power", {"risk": 9}),
        ("sets", {"list": "SCN2A"}),
        ("summary", {"class": "prot"}),
    ]:
        assert any(isinstance(block, Chart) for block in page.section(site, form, controls | changes, tab))
    assert count_burden.call_count == 1


def test_a_change_of_trios_does_not_read_the_file_again(site, form, monkeypatch):
    read_mutations = spy_on(monkeypatch, reading, "read_mutations")
    for trios in (10, 20):
        assert reading.base_analysis(site, form | {"trios": trios}).cases.cohort.trios == trios
    assert read_mutations.call_count == 1


def test_every_section_has_a_view_and_the_tabs_of_old_links_are_among_them():
    assert list(SECTIONS) == layout.TABS
    assert {"summary", "genes", "sets", "go", "z", "states", "recurrence", "compare", "power", "rows"} <= set(SECTIONS)


def test_the_first_figure_does_not_wait_for_the_gene_test(site, form, monkeypatch):
    gene_test = spy_on(monkeypatch, discovery_module, "gene_test")
    controls = dict.fromkeys(reading.TAB_CONTROLS, "") | layout.VIEW
    first, *_ = page.section(site, form, controls, "summary")
    assert first.name == "enrichment-by-class"
    assert not gene_test.called
    assert next(page.section(site, form, controls, "summary", later=True)).name == "genes"
    assert gene_test.called


def test_a_refused_pooling_gives_its_reason_once_and_no_genes(site, form):
    controls = dict.fromkeys(reading.TAB_CONTROLS, "") | layout.VIEW
    list(page.section(site, form, controls, "genes"))
    (refusal,) = page.section(site, form, controls | {"with": ["absent"]}, "genes")
    assert refusal.tone == "error"
    assert "absent" in refusal.text


def test_a_dropped_uploads_analysis_leaves_memory_at_once(site, form):
    controls = dict.fromkeys(reading.TAB_CONTROLS, "") | layout.VIEW | {"risk": "many"}
    gc.disable()  # a search for cycles may be hours away
    try:
        outputs.report(reading.with_further_tests(site, form, controls, every_class=False), as_keywords)
        mutations = weakref.ref(reading.base_analysis(site, form).cases)
        site.results.drop(form["file"]["token"])
        assert mutations() is None
    finally:
        gc.enable()


def test_a_faults_message_stays_out_of_the_log(caplog, monkeypatch):
    monkeypatch.setattr(dash, "set_props", lambda *_: None)
    with caplog.at_level(logging.ERROR), flask.Flask("test").app_context():
        server._on_error(KeyError("patient-17"))
    assert "KeyError" in caplog.text
    assert "patient-17" not in caplog.text


def test_paging_sorts_numbers_and_searches_plain_text():
    table = pd.DataFrame({"gene": ["A.1", "AB1", "a.2"], "log10_p": [-2.0, -9.0, -400.0]})
    listing = Listing("", table, [Column("gene", ""), Column("log10_p", "", text.p_value)])
    request = {
        "startRow": 0,
        "filterModel": {"gene": {"filter": "a."}},
        "sortModel": [{"colId": "log10_p", "sort": "asc"}],
    }
    rows = [{"gene": "a.2", "log10_p": "<1e-300"}, {"gene": "A.1", "log10_p": "0.0100"}]
    assert page_of(listing, request) == {"rowData": rows, "rowCount": 2}


@pytest.mark.parametrize("calls", ["SCN2A\tintron_variant", "SCN2A\tlof", "SCN2A\tsyn", "FOXG1\tlof"])
def test_every_section_copes_with_a_single_row(store, calls):
    analysis = run(store, f"gene\tclass\n{calls}\n", 1, calibrate=calls.endswith("syn"))
    analysis = replace(analysis, compare=("example-simulated",))
    for name, section in SECTIONS.items():
        blocks = [block for part in (*section.parts, *section.later) for block in part(analysis)]
        assert blocks, name
        for chart in (block for block in blocks if isinstance(block, Chart)):
            figure, _, _ = chart.json.partition('"tsv"')
            assert "nan" not in chart.footnote, chart.name
            assert "NaN" not in figure, chart.name
