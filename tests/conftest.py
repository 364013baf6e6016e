import fcntl
import gc
import os
import shutil
import sys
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

# Else every worker, command and server that the tests start compiles the whole program again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
gc.set_threshold(20_000)  # as the command has it


def pytest_collection_finish():
    gc.freeze()  # what the imports made stays, so searches for cycles can pass it by


def quiet(*_):
    pass


def store_made_once(tmp_path_factory, name, fill, *, start_from=None):
    """A store of this worker's own. Of parallel workers, only the first fills one, and the others copy that."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    original = shared / f"{name}-original"
    with (shared / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not original.exists():
            unfinished = tmp_path_factory.mktemp(name)
            if start_from:
                shutil.copytree(start_from.root, unfinished, dirs_exist_ok=True)
            fill(Store(unfinished))
            unfinished.rename(original)
    return Store(shutil.copytree(original, base / f"{name}-store"))


@pytest.fixture(scope="session")
def mirror():
    require(MIRROR, "the published data: set CONATLAS_MIRROR to a mirror folder")
    return Path(MIRROR)


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    """The bundled data sets. Tests that write take `own_store`."""
    return store_made_once(tmp_path_factory, "bundled", lambda store: bundled.build(store, quiet))


@pytest.fixture
def own_store(store, tmp_path):
    return Store(shutil.copytree(store.root, tmp_path / "store"))


@pytest.fixture(scope="session")
def published(store, mirror, tmp_path_factory):
    def fill(full):
        assert not fetch(full, mirror, quiet).failed

    return store_made_once(tmp_path_factory, "published", fill, start_from=store)


@pytest.fixture(scope="session")
def real_genome_store(published, tmp_path_factory):
    """The published data, with chr20 as the genome of GRCh37."""
    require(CHR20.exists(), "GRCh37's chr20: install Debian's vt-examples")

    def fill(with_genome):
        save_genome(with_genome, "GRCh37-genome", read_fasta(CHR20), path=CHR20, assembly="GRCh37", progress=quiet)

    return store_made_once(tmp_path_factory, "genome", fill, start_from=published)


@pytest.fixture(scope="session")
def index(store):
    return gene_index(store)
