"""A changed bit is never read as other data."""

import random
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from conatlas.data import queries, upgrade
from conatlas.data.errors import InputError
from conatlas.data.genome import write_genome
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.positional import positional
from conatlas.data.schemas import SCHEMAS
from conatlas.data.seal import table_files
from conatlas.data.segments import Segments
from conatlas.data.store import ROW_GROUP, Store
from conatlas.pipeline.conshmm.states.importing import ModelFiles, ModelLabels, import_model
from conatlas.pipeline.conshmm.states.segmentations import save_segmentation
from conatlas.pipeline.scores.importing import link_scores
from tests import made_up
from tests.faults.test_stores import FORMAT_1

BIGWIG = Path(__file__).parents[1] / "cases/ucsc_like.bw"
TABLES = [(kind, table) for kind, tables in SCHEMAS.items() for table in tables]


@pytest.fixture(scope="module")
def every_kind(published, tmp_path_factory):
    """With data sets that 0.2.0 wrote, which get their checksums when the store is first opened."""
    store = Store(shutil.copytree(published.root, tmp_path_factory.mktemp("kinds") / "store"))
    shutil.unpack_archive(FORMAT_1, store.root)
    files = ModelFiles(made_up.source(made_up.model_text()), enrichments=made_up.source(made_up.ENRICHMENTS))
    import_model(store, "enriched", files, ModelLabels("mm10"), Manifest("state_model", "", Credit("")), replace=False)
    with store.draft("packed-genome", Manifest("genome", "", Credit(""))) as draft:
        write_genome(draft, [("chr1", np.arange(400, dtype=np.uint8) % 4)])
    starts = np.arange(ROW_GROUP + 1)  # enough segments to get bins
    blocks = [Segments("chr1", starts, starts + 1, starts % 2 + 1)]
    save_segmentation(store, "binned", Manifest("segmentation", "", Credit("")), blocks, states=2)
    link_scores(store, "linked", [BIGWIG], assembly="other", licence="", replace=False)
    rates = pd.DataFrame({"chrom": ["chr1"], "state": 1, "alt_state": 0, "in_context": 3, "rate": 1e-8})
    store.put("summed", Manifest("state_rates", "", Credit("")), {"rates": rates})
    return store


def flipped_copy(dataset, file, chance, folder):
    """A store with that data set alone, and one bit of the file changed."""
    path = shutil.copytree(dataset.path, folder / dataset.name) / file
    data = bytearray(path.read_bytes())
    data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
    path.write_bytes(data)
    return Store(folder)


def smallest_with(store, kind, table):
    having = [dataset for dataset in store.datasets(kind) if dataset.has(table)]
    return min(having, key=lambda dataset: sum(path.stat().st_size for path in dataset.path.rglob("*")))


@pytest.mark.parametrize(("kind", "table"), TABLES)
def test_in_each_kind_of_table(every_kind, tmp_path, kind, table):
    dataset = smallest_with(every_kind, kind, table)
    chance = random.Random(0)
    for trial in range(5):
        store = flipped_copy(dataset, table_files(dataset.path, table)[0], chance, tmp_path / str(trial))
        with pytest.raises(InputError, match=f"“{dataset.name}” is damaged"):
            queries.table(store.get(dataset.name, kind), table)


def test_200_times_in_a_rate_table(store, tmp_path):
    dataset = store.get("exac", "rates")
    chance = random.Random(0)
    for trial in range(200):
        damaged = flipped_copy(dataset, "rates.parquet", chance, tmp_path / str(trial))
        with pytest.raises(InputError, match="is damaged"):
            queries.table(damaged.get("exac", "rates"), "rates")
        shutil.rmtree(damaged.root)


def test_in_a_table_that_is_read_by_position(store, tmp_path):
    dataset = store.get("hg38-8way-alleles", "alleles")
    chance = random.Random(0)
    columns = [column.name for column in SCHEMAS["alleles"]["bases"].columns]
    for trial in range(20):
        damaged = flipped_copy(dataset, "bases/chr16.parquet", chance, tmp_path / str(trial))
        with pytest.raises(InputError, match="is damaged"):
            table = positional(damaged.get(dataset.name, "alleles"), "bases")
            table.read("chr16", table.groups("chr16"), columns)


@pytest.mark.parametrize("file", ["manifest.json", "seal.json"])
def test_in_the_files_that_describe_a_cohort(store, tmp_path, file):
    dataset = store.get("example-simulated", "cohort")
    chance = random.Random(0)
    for trial in range(100):
        datasets, problems = flipped_copy(dataset, file, chance, tmp_path / str(trial)).scan()
        assert problems or (datasets[0].manifest, datasets[0].seal) == (dataset.manifest, dataset.seal)


def test_a_large_data_set_of_an_earlier_release_gets_its_checksums_on_request(own_store, monkeypatch):
    monkeypatch.setattr(upgrade, "MOST_BYTES_AT_START", 100)
    (own_store.root / "exac/seal.json").unlink()
    own_store.scan()
    assert not own_store.get("exac", "rates").has_checksums
    own_store.verify(own_store.get("exac", "rates"))
    assert own_store.get("exac", "rates").has_checksums
