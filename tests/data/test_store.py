import io
import json
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest

from conatlas.data import queries
from conatlas.data.errors import InputError
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.schemas import SCHEMAS
from conatlas.data.store import Store
from conatlas.data.tsv import to_tsv
from tests.dashboard import ROOT

MANIFEST = Manifest("gene_sets", "Test", Credit("test"))


def tables(gene):
    return {
        "sets": pd.DataFrame({"gene_set": ["a"], "title": "A", "genes": 1}),
        "members": pd.DataFrame({"gene_set": ["a"], "gene": gene, "symbol": gene}),
    }


def genes(store):
    return queries.table(store.get("x", "gene_sets"), "members")["gene"].tolist()


@pytest.fixture
def one(tmp_path):
    store = Store(tmp_path / "it's a [store]")
    store.put("x", MANIFEST, tables("OLD"))
    return store


def test_replacing_must_be_asked_for_and_readers_then_see_it(one):
    with pytest.raises(InputError, match="already has"):
        one.put("x", MANIFEST, tables("NEW"))
    assert genes(one) == ["OLD"]
    Store(one.root).put("x", MANIFEST, tables("NEW"), replace=True)
    assert genes(one) == ["NEW"]


def test_a_users_data_set_cannot_take_the_place_of_a_bundled_one(one):
    one.put("y", replace(MANIFEST, origin="bundled"), tables("OLD"))
    with pytest.raises(InputError, match="bundled gene sets"):
        one.put("y", MANIFEST, tables("NEW"), replace=True)


def test_a_table_that_breaks_its_schema_leaves_the_old_one(one):
    with pytest.raises(ValueError, match="gene"):
        one.put("x", MANIFEST, tables(None), replace=True)
    assert genes(one) == ["OLD"]


def test_a_killed_writer_leaves_the_old_one(one):
    script = (
        "import os, sys; from conatlas.data.store import Store; s = Store(sys.argv[1])\n"
        "with s.draft('x', s.get('x', 'gene_sets').manifest, True): os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, one.root], cwd=ROOT).returncode == 9
    assert genes(one) == ["OLD"]
    one.put("y", MANIFEST, tables("NEW"))
    assert not list(one.root.glob(".draft-*"))


def test_a_death_between_the_two_renames_is_undone(one):
    (one.root / "x").rename(one.root / ".old-x")
    assert genes(one) == ["OLD"]


@pytest.mark.parametrize("name", ["../x", "", ".hidden", "a/b"])
def test_a_name_cannot_leave_the_store(one, name):
    with pytest.raises(InputError):
        one.put(name, MANIFEST, tables("NEW"))
    with pytest.raises(InputError):
        one.remove(name)


def test_a_newer_format_is_reported_and_not_read(one):
    path = one.root / "x/manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    datasets, problems = one.scan()
    assert not datasets and "newer" in problems["x"]


def test_tsv_defuses_formulas_and_never_writes_a_p_of_zero():
    frame = pd.DataFrame({"gene": ["=1+1", " @x"], "z": [-1.5, 2], "log10_p": [-400.0, -1]})
    assert to_tsv(frame).splitlines() == ["gene\tz\tp\tlog10_p", "'=1+1\t-1.5\t1e-300\t-400", "' @x\t2\t0.1\t-1"]


def test_tsv_reads_back_whole():
    frame = pd.DataFrame({"a\tb": ['say "x"', "two\nlines", None], "n": [0.1 + 0.2, None, 1e-30], "ok": [True] * 3})
    assert pd.read_csv(io.StringIO(to_tsv(frame)), sep="\t").equals(frame)


def test_the_manual_lists_every_column():
    manual = (ROOT / "docs/store.md").read_text()
    for kind, own in SCHEMAS.items():
        for name, table in own.items():
            section = manual.split(f"### {kind}: {name}\n")[1].split("\n#")[0]
            assert [line.split("`")[1] for line in section.splitlines() if line.startswith("| `")] == [
                column.name for column in table.columns
            ]
