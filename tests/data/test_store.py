import json
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest

from conatlas.data import queries
from conatlas.data.errors import InputError
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.store import Store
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
def small_store(tmp_path):
    """It holds the data set `x`, whose one gene is OLD."""
    store = Store(tmp_path / "it's a [store]")
    store.put("x", MANIFEST, tables("OLD"))
    return store


def test_replacing_must_be_asked_for(small_store):
    with pytest.raises(InputError, match="already has"):
        small_store.put("x", MANIFEST, tables("NEW"))
    assert genes(small_store) == ["OLD"]


def test_a_reader_sees_what_another_has_replaced(small_store):
    assert genes(small_store) == ["OLD"]
    Store(small_store.root).put("x", MANIFEST, tables("NEW"), replace=True)
    assert genes(small_store) == ["NEW"]


def test_a_users_data_set_cannot_take_the_place_of_a_bundled_one(small_store):
    small_store.put("y", replace(MANIFEST, origin="bundled"), tables("OLD"))
    with pytest.raises(InputError, match="bundled gene sets"):
        small_store.put("y", MANIFEST, tables("NEW"), replace=True)


def test_a_table_that_breaks_its_schema_leaves_the_old_one(small_store):
    with pytest.raises(ValueError, match="gene"):
        small_store.put("x", MANIFEST, tables(None), replace=True)
    assert genes(small_store) == ["OLD"]


def test_a_killed_writer_leaves_the_old_one_and_the_next_clears_its_draft(small_store):
    script = (
        "import os, sys; from conatlas.data.store import Store; s = Store(sys.argv[1])\n"
        "with s.draft('x', s.get('x', 'gene_sets').manifest, replace=True): os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, small_store.root], cwd=ROOT).returncode == 9
    assert genes(small_store) == ["OLD"]
    small_store.put("y", MANIFEST, tables("NEW"))
    assert not list(small_store.root.glob(".draft-*"))


def test_a_death_between_the_two_renames_is_undone(small_store):
    (small_store.root / "x").rename(small_store.root / ".old-x")
    assert genes(small_store) == ["OLD"]


@pytest.mark.parametrize("name", ["../x", "", ".hidden", "a/b"])
def test_a_name_cannot_leave_the_store(small_store, name):
    with pytest.raises(InputError):
        small_store.put(name, MANIFEST, tables("NEW"))
    with pytest.raises(InputError):
        small_store.remove(name)


def test_a_newer_format_is_reported_and_not_read(small_store):
    path = small_store.root / "x/manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    datasets, problems = small_store.scan()
    assert not datasets
    assert "newer" in problems["x"]
