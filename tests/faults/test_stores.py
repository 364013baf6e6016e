"""Stores that are damaged, newer or older."""

import json
import tarfile
from pathlib import Path

import pytest

from conatlas.callbacks import changes, states
from conatlas.callbacks.constraint.gene import gene_view
from conatlas.callbacks.region import page as region
from conatlas.callbacks.scores import stored, variants
from conatlas.callbacks.search import find
from conatlas.callbacks.site import Site
from conatlas.components.blocks import Chart
from conatlas.data import queries
from conatlas.data.errors import InputError
from conatlas.data.schemas import SCHEMAS
from conatlas.pipeline.denovo.results import Results
from conatlas.pipeline.denovo.stored import load_cohort
from conatlas.pipeline.denovo.study import Study

# Written once, by WRITERS of tests/workshop.py from its simulated inputs. Never write it again.
FORMAT_1 = Path(__file__).with_name("format-1.tar.xz")


def newer(folder):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99, "novelty": 1}))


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
    count = len(store.scan()[0])
    harm(own_store.root / name)
    datasets, problems = own_store.scan()
    assert len(datasets) == count - 1 and name in problems[name] and cause in problems[name]
    assert len(list(gene_view(own_store, own_store.get("exac-constraint", "constraint"), "AXIN1"))) > 4
    assert find(own_store, "chr16:290000-300000").links and drawn(region_view(own_store, "hg38-8way-alleles"))
    own_store.remove(name)
    assert not own_store.scan()[1]


def test_damage_inside_a_table_is_named_when_read_and_skipped_after(own_store):
    path, release = own_store.root / "calibrated-exomes/rates.parquet", own_store.get("exac-constraint", "constraint")
    path.write_bytes(b"PAR1" + b"\xff" * 5000 + path.read_bytes()[5004:])
    with pytest.raises(InputError, match="“calibrated-exomes” is damaged"):
        list(gene_view(own_store, release, "SCN2A"))
    assert list(own_store.scan()[1]) == ["calibrated-exomes"] and drawn(gene_view(own_store, release, "SCN2A"))


def drawn(blocks):
    return [block.name for block in blocks if isinstance(block, Chart) and block.json]


def region_view(store, name):
    return region.blocks(Site(store), {"table": name, "at": "", "file": None, "analysed": None})


def test_a_store_of_format_1_opens_whole(own_store):
    with tarfile.open(FORMAT_1) as packed:
        packed.extractall(own_store.root, filter="data")
    (datasets, problems), site = own_store.scan(), Site(own_store)
    rows = {
        f"{own.name}/{table}": len(queries.table(own, table))
        for own in datasets
        for table in SCHEMAS[own.manifest.kind]
        if own.name.startswith("toy") and own.has(table)
    }
    assert not problems and rows == json.loads((own_store.root / "rows.json").read_text())

    cohort = Results(own_store, Study(load_cohort(own_store.get("toy-cohort", "cohort"))))
    assert cohort.cases.cohort.trios == 9 and len(cohort.cases.mutations) == 4
    assert drawn(gene_view(own_store, own_store.get("toy-counts", "constraint"), "SCN2A"))
    assert "training" in drawn(states.more(own_store, "toy")) and "region" in drawn(
        region_view(own_store, "toy-alleles")
    )
    assert drawn(changes.pairs(site, {"table": "toy-alleles", "from": "1", "to": "1", "annotation": None}))
    assert "divergence" in drawn(stored.selection(site, {"fit": "toy-fitcons", "cell": ""}))
    blank = dict.fromkeys(variants.CONTROLS, "") | {"stored": []}
    assert "auroc" in drawn(variants.classification(site, blank | {"set": "toy-labelled"}))
