import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from conatlas.data.store import Store
from conatlas.pipeline.datasets import bundled
from conatlas.pipeline.datasets.fetch import fetch
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.sequence import save_genome
from conatlas.pipeline.io.fasta import read_fasta
from tests.needs import CHR20, require

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")
# Renamed, so that only the tests that ask for published data get it. Parallel workers inherit the new name.
MIRROR = os.environ.setdefault("CONATLAS_TEST_MIRROR", os.environ.pop("CONATLAS_MIRROR", ""))


def quiet(*_):
    pass


@pytest.fixture(scope="session")
def mirror():
    require(MIRROR, "the published data: set CONATLAS_MIRROR to a mirror folder")
    return Path(MIRROR)


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    """The bundled data sets. Tests that write take `own_store`."""
    store = Store(tmp_path_factory.mktemp("bundled"))
    bundled.build(store, quiet)
    return store


@pytest.fixture
def own_store(store, tmp_path):
    return Store(shutil.copytree(store.root, tmp_path / "store"))


@pytest.fixture(scope="session")
def published(store, mirror, tmp_path_factory):
    full = Store(shutil.copytree(store.root, tmp_path_factory.mktemp("published") / "store"))
    assert not fetch(full, mirror, quiet).failed
    return full


@pytest.fixture(scope="session")
def real_genome_store(published, tmp_path_factory):
    """The published data, with chr20 as the genome of GRCh37."""
    require(CHR20.exists(), "GRCh37's chr20: install Debian's vt-examples")
    with_genome = Store(shutil.copytree(published.root, tmp_path_factory.mktemp("genome") / "store"))
    save_genome(with_genome, "GRCh37-genome", read_fasta(CHR20), path=CHR20, assembly="GRCh37", progress=quiet)
    return with_genome


@pytest.fixture(scope="session")
def index(store):
    return gene_index(store)
