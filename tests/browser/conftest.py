import shutil

import pytest

from tests.dashboard import CHROMIUM, Visitor, chromium, serving
from tests.needs import require


@pytest.fixture(scope="session")
def browser():
    require(CHROMIUM, "chromium on the PATH")
    # No page here lives long enough to repay the optimising compilers.
    with chromium("--js-flags=--no-turbofan --no-maglev") as opened:
        yield opened


@pytest.fixture(scope="module")
def home(store, tmp_path_factory):
    """Everything that the server may write: its store, its temporary files and its log."""
    folder = tmp_path_factory.mktemp("server")
    shutil.copytree(store.root, folder / "store")
    return folder


@pytest.fixture(scope="module")
def address(home):
    with (home / "log").open("w") as log, serving(home / "store", log=log, TMPDIR=str(home)) as (address, _):
        yield address
    assert not (home / "log").read_text()


@pytest.fixture
def visit(browser):
    visitors = []

    def start(address, path):
        visitors.append(Visitor(browser, address))
        return visitors[-1].open(path)

    yield start
    for visitor in visitors:
        visitor.page.context.close()
        assert not visitor.faults
