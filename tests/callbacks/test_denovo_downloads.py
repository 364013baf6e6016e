"""The page's report and zip, when a choice that was left on a tab cannot be used."""

import io
import zipfile
from dataclasses import replace

import pytest

from conatlas.api.denovo import outputs
from conatlas.callbacks.denovo import reading
from conatlas.callbacks.site import Site
from conatlas.components.pages.denovo import VIEW
from conatlas.data.errors import InputError
from conatlas.data.messages import as_keywords
from tests.made_up import run

CALLS = "gene\tclass\nSCN2A\tlof\nCHD8\tmis\nTTN\tsyn\n"
BLANK = dict.fromkeys(reading.TAB_CONTROLS, "") | VIEW


@pytest.fixture(scope="module")
def analysis(store):
    return run(store, CALLS, 10)


def test_the_zip_and_its_report_leave_out_what_fails_and_say_so(analysis):
    left_over = replace(analysis, alleles="hg38-8way-alleles", intersect=True, power_gene="SCN2AA", every_class=False)
    archive = zipfile.ZipFile(io.BytesIO(outputs.zipped(left_over, as_keywords)))
    names = set(archive.namelist())
    assert {"by_class.tsv", "genes.tsv", "go.tsv"} <= names
    assert not names & {"gene_sets.tsv", "power.tsv", "by_state.tsv"}

    listed = archive.read("left_out.txt").decode()
    report = archive.read("report.html").decode().partition("<body>")[2]
    for heading in ("Gene sets", "How many trios would find a gene?", "In which conservation states?"):
        assert f"Left out: “{heading}”" in listed
        assert f"Left out: “{heading}”" in report
        assert f"<h2>{heading}</h2>" not in report
    assert "power.tsv\n“SCN2AA”" in listed
    assert "Power was computed" not in report
    assert "Gene Ontology terms of" in report


def test_the_command_still_refuses(analysis, tmp_path):
    with pytest.raises(InputError, match="SCN2AA"):
        outputs.write_folder(replace(analysis, power_gene="SCN2AA", every_class=False), tmp_path, as_keywords, [])
    assert not list(tmp_path.iterdir())


def test_a_control_that_cannot_be_read_fails_only_its_own_test(analysis, store, monkeypatch):
    monkeypatch.setattr(reading, "base_analysis", lambda *_: analysis)
    dropped = {"token": "gone", "name": "targets.bed"}
    controls = BLANK | {"risk": "high", "callable": dropped}
    chosen = reading.with_further_tests(Site(store), {"cohort": ""}, controls, every_class=False)
    assert outputs.table(chosen, "by_class") is not None
    with pytest.raises(InputError, match="“high” is not a number"):
        outputs.table(chosen, "power")
    with pytest.raises(InputError, match="no longer in memory"):
        outputs.table(chosen, "by_state")
