import shutil

import pytest

from tests.dashboard import CHROMIUM, Visitor, chromium, serving
from tests.needs import require


@pytest.fixture(scope="session")
def browser():
    require(CHROMIUM, "chromium on the PATH")
    # No page here lives long enough to repay the optimising compilers.
    with chromium("--js-flags=--no-turbofan --no-maglev", "--process-per-site") as opened:
        yield opened


@pytest.fixture(scope="session")
def profile(browser):
    """Its idle tab keeps a renderer alive, so that later tabs need not compile Plotly and Dash again."""
    context = browser.new_context()
    idle = context.new_page()
    idle.route("**", lambda route: route.fulfill(body="", content_type="text/html"))
    idle.goto("http://127.0.0.1/")
    return context


def leave_no_trace(visitor):
    context = visitor.page.context
    origin = visitor.address.rstrip("/")
    visitor.page.close()
    (idle,) = context.pages
    session = context.new_cdp_session(idle)
    session.send("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": "local_storage,indexeddb"})
    session.detach()
    context.clear_cookies()
    context.clear_permissions()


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
def visit(browser, profile):
    """A test's first visitor gets the shared profile, emptied. Any other is a different person, with a new one."""
    visitors = []

    def start(address, path):
        visitors.append(Visitor(browser, address, profile=None if visitors else profile))
        return visitors[-1].open(path)

    yield start
    for visitor in visitors:
        if visitor.page.context is profile:
            leave_no_trace(visitor)
        else:
            visitor.page.context.close()
    assert not [fault for visitor in visitors for fault in visitor.faults]
