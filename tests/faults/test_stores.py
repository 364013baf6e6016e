"""Stores that are damaged, newer or older."""

import errno
import json
import shutil
from pathlib import Path

import pytest

from conatlas.api.states.charts import model_details
from conatlas.callbacks import changes, region
from conatlas.callbacks.scores import stored, variants
from conatlas.callbacks.search import find
from conatlas.callbacks.site import Site
from conatlas.components.blocks import Chart
from conatlas.data import queries
from conatlas.data.errors import InputError
from conatlas.data.schemas import SCHEMAS
from conatlas.data.store import Store
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.stored import load_cohort
from conatlas.pipeline.denovo.study import Study
from tests.gene_page import gene_blocks

# Written once, by WRITERS of tests/workshop.py from its simulated inputs. Never write it again.
FORMAT_1 = Path(__file__).with_name("format-1.tar.xz")


def newer(folder):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99, "novelty": 1}))


def problems_of(store):
    _, problems = store.scan()
    return problems


def cut(path):
    path.write_bytes(path.read_bytes()[:100])


@pytest.mark.parametrize(
    ("name", "harm", "cause"),
    [
        ("calibrated-exomes", lambda folder: cut(folder / "rates.parquet"), "is damaged"),
        ("calibrated-exomes", lambda folder: cut(folder / "manifest.json"), "is damaged"),
        ("example-simulated", lambda folder: (folder / "mutations.parquet").unlink(), "mutations is missing"),
        ("hg38-8way-fitconsd-track", lambda folder: cut(folder / "scores/chr16.parquet"), "is cut short"),
        ("mm9-30way-alleles", newer, "newer Constraint Atlas"),
    ],
)
def test_it_is_named_and_skipped_while_the_rest_works(store, own_store, name, harm, cause):
    undamaged, _ = store.scan()
    harm(own_store.root / name)
    datasets, problems = own_store.scan()
    assert len(datasets) == len(undamaged) - 1
    assert name in problems[name]
    assert cause in problems[name]
    assert len(gene_blocks(own_store, "AXIN1")) > 4
    assert find(own_store, "chr16:290000-300000").links
    assert drawn(region_view(own_store, "hg38-8way-alleles"))
    own_store.remove(name)
    assert not problems_of(own_store)


def test_damage_inside_a_table_is_named_when_read_and_skipped_after(own_store):
    path = own_store.root / "calibrated/rates.parquet"
    path.write_bytes(b"PAR1" + b"\xff" * 5000 + path.read_bytes()[5004:])
    with pytest.raises(InputError, match="“calibrated” is damaged"):
        gene_blocks(own_store, "SCN2A")
    assert list(problems_of(own_store)) == ["calibrated"]
    assert drawn(gene_blocks(own_store, "SCN2A"))


def drawn(blocks):
    return [block.name for block in blocks if isinstance(block, Chart) and block.json]


def region_view(store, name):
    return region.blocks(Site(store), {"table": name, "at": "", "file": None, "analysed": None})


@pytest.fixture(scope="module")
def old_store(store, tmp_path_factory):
    root = shutil.copytree(store.root, tmp_path_factory.mktemp("format-1") / "store")
    shutil.unpack_archive(FORMAT_1, root)
    opened = Store(root)
    opened.scan()  # which upgrades it
    return opened


def test_a_store_of_format_1_opens_whole(old_store):
    datasets, problems = old_store.scan()
    rows = {
        f"{dataset.name}/{table}": len(queries.table(dataset, table))
        for dataset in datasets
        for table in SCHEMAS[dataset.manifest.kind]
        if dataset.name.startswith("toy") and dataset.has(table)
    }
    assert not problems
    assert rows == json.loads((old_store.root / "rows.json").read_text())


def test_a_cohort_of_format_1_is_analysed(old_store):
    cases = Analysis(old_store, Study(load_cohort(old_store.get("toy-cohort", "cohort")))).cases
    assert cases.cohort.trios == 9
    assert len(cases.mutations) == 4


def test_constraint_of_format_1_is_drawn(old_store):
    assert drawn(gene_blocks(old_store, "SCN2A", "toy-counts"))


def test_states_of_format_1_are_drawn(old_store):
    assert "training" in drawn(model_details(old_store, "toy"))
    assert "region" in drawn(region_view(old_store, "toy-alleles"))
    assert drawn(changes.pairs(Site(old_store), {"table": "toy-alleles", "from": "1", "to": "1", "annotation": None}))


def test_scores_of_format_1_are_drawn(old_store):
    site = Site(old_store)
    assert "divergence" in drawn(stored.selection(site, {"fit": "toy-fitcons", "cell": ""}))
    blank = dict.fromkeys(variants.CONTROLS, "") | {"stored": []}
    assert "auroc" in drawn(variants.classification(site, blank | {"set": "toy-labelled"}))


def test_running_out_of_open_files_is_not_taken_for_damage(own_store):
    with pytest.raises(OSError, match="Too many"), own_store.get("exac", "rates").reading():
        raise OSError(errno.EMFILE, "Too many open files")
    _, problems = own_store.scan()
    assert not problems
