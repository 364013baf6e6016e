"""Another account on the same machine knows the server's address and the store's folder, but not the token."""

import json
import os
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest

from conatlas.cli.main import main
from conatlas.data.store import Store
from tests.dashboard import serving
from tests.faults.test_stores import FORMAT_1

CALLS = b"child\tgene\tclass\npatient-77\tOR4F5\tlof\npatient-78\tSCN2A\tmis\n"
NOBODY = 65534


@pytest.fixture(scope="module")
def open_folder(store):
    """A store in a folder that everyone may enter, with one cohort saved by 0.2.0 and one saved now."""
    with tempfile.TemporaryDirectory() as folder:
        root = shutil.copytree(store.root, Path(folder) / "store")
        shutil.unpack_archive(FORMAT_1, root)
        subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
        (calls := Path(folder) / "calls.tsv").write_bytes(CALLS)
        with pytest.raises(SystemExit):
            main(["dnm", str(calls), "--trios", "2", "--name", "clinic", "--store", str(root)])
        yield root


@pytest.fixture(scope="module")
def link(open_folder):
    with serving(open_folder) as (printed, _):
        yield printed


@pytest.fixture
def stranger(visit, link):
    return visit(link.partition("#")[0], "data")


@pytest.mark.parametrize("cohort", ["clinic", "toy-cohort"])
def test_saved_cohorts_are_closed_on_disk(open_folder, cohort):
    paths = [open_folder / cohort, *(open_folder / cohort).iterdir()]
    assert not any(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO) for path in paths)
    if os.geteuid() == 0:  # only root can act as another account

        def can_read(file):
            return not subprocess.run(["cat", open_folder / file], user=NOBODY, capture_output=True).returncode

        assert can_read("exac/rates.parquet") and not can_read(f"{cohort}/entries.parquet")


def test_the_plain_address_shows_public_data_and_ones_own_upload(stranger):
    assert "exac-constraint" in stranger.text() and "open the link" in stranger.text()
    stranger.open("denovo").type("denovo-trios", 2)
    assert "calls.tsv: 2 trios" in stranger.upload("denovo-file", "calls.tsv", CALLS).text()


def test_it_shows_no_saved_cohort(stranger):
    assert "clinic" not in stranger.text()
    assert "no cohort data set named “clinic”" in stranger.open("denovo?cohort=clinic").text()
    assert "no cohort data set" in stranger.open("denovo?cohort=example-simulated&tab=compare&compare=clinic").text()
    assert "clinic" not in stranger.open("gene/SCN2A").text()


def test_it_removes_nothing_even_when_the_hidden_button_is_pressed(stranger, open_folder):
    stranger.page.evaluate(f"dash_clientside.set_props('data-chosen', {json.dumps({'value': 'clinic'})})")
    stranger.settle().page.evaluate("dash_clientside.set_props('data-confirm', {submit_n_clicks: 1})")
    assert "open the link" in stranger.settle().text("#data-message") and Store(open_folder).exists("clinic")


def test_the_printed_link_opens_them_but_not_for_whoever_comes_next(visit, link, stranger):
    address, token = link.split("#")
    owner = visit(address, "data")
    with owner.page.expect_response(lambda response: response.request.method == "POST" and response.status == 303):
        owner.page.goto(f"{address}denovo?cohort=clinic#{token}")
    owner.page.get_by_text("clinic: 2 trios").first.wait_for()
    assert "token" not in owner.page.url and "clinic" in owner.open("gene/SCN2A").text()
    assert "clinic: 2 trios" not in stranger.open("denovo?cohort=clinic").text()
