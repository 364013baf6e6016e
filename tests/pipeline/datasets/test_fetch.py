import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from conatlas.data import queries, sources
from conatlas.data.sources import PublishedFile
from conatlas.pipeline.datasets import fetch as fetching
from tests.conftest import quiet

RATES = b"gene\tsyn\tmis\tlof\nSCN2A\t1e-5\t2e-5\t3e-6\n"


@pytest.fixture
def host(tmp_path, monkeypatch):
    """A loopback server in the place of the rate table's URL."""
    recipe = next(recipe for recipe in fetching.RECIPES if recipe.name == "samocha2014")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    file = PublishedFile(
        "rates.txt", hashlib.sha256(RATES).hexdigest(), f"http://127.0.0.1:{server.server_port}/rates.txt"
    )
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(fetching, "RECIPES", [recipe])
    monkeypatch.setattr(fetching, "published_files", lambda: {recipe.files[0]: file})
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("from_mirror", [False, True])
def test_only_the_right_bytes_enter_the_store(own_store, host, tmp_path, from_mirror):
    before, mirror = own_store.scan(), tmp_path if from_mirror else None
    assert ("cannot be read" if from_mirror else "404") in fetching.fetch(own_store, mirror, quiet).problems()[0]
    (tmp_path / "rates.txt").write_bytes(RATES + b"CHD8\t1e-5\t1e-5\t1e-6\n")
    assert "checksum" in fetching.fetch(own_store, mirror, quiet).problems()[0]
    assert own_store.scan() == before
    (tmp_path / "rates.txt").write_bytes(RATES)
    assert fetching.fetch(own_store, mirror, quiet).added == ["samocha2014"]
    assert queries.table(own_store.get("samocha2014", "rates"), "rates")["lof"].tolist() == [3e-6]


def test_the_bundle_is_small_and_whole(store):
    assert sum(file.stat().st_size for file in sources.BUNDLED.rglob("*") if file.is_file()) < 20_000_000
    exac = queries.table(store.get("exac-constraint", "constraint"), "constraint")
    assert (len(exac), (exac["mis_z"] > 3.09).sum()) == (18_225, 1614)
    assert all(d.manifest.credit.source and d.manifest.credit.licence for d in store.scan()[0])
