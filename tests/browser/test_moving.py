"""Moving between pages, by mouse and keyboard, directly and through a proxy."""

import shutil
import socket
import subprocess
import time

from conatlas.components.pages.guide import PAGES
from tests.dashboard import CONATLAS, ROOT, Visitor, serving
from tests.needs import require

AXE = ROOT / ".venv/node_modules/axe-core/axe.min.js"
CALLS = b"gene\tclass\nSCN2A\tframeshift\nCHD8\tmissense\nTTN\tsynonymous\n"
SCORED = b"label,mine\n1,0.9\n1,0.4\n0,0.5\n0,0.1\n"
NGINX = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log access.log;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{ listen 127.0.0.1:{port};\n{location} }}
}}"""


def search(user, text):
    user.page.locator("h1").click()
    user.page.keyboard.press("/")
    user.page.keyboard.type(text)
    user.page.keyboard.press("Enter")
    return user.settle()


def back(user):
    user.page.go_back()
    return user.settle()


def test_uploads_and_views_survive_links_search_and_the_back_button(visit, address):
    user = visit(address, "scores").upload("scores-file", "scored.csv", SCORED)
    user.press("De novo", "link").type("denovo-trios", 3).upload("denovo-file", "calls.tsv", CALLS).press(
        "Genes", "tab"
    )
    user.page.locator('.ag-row [col-id="gene"]', has_text="SCN2A").first.press("Enter")
    assert "HGNC:10588" in user.settle().text()
    assert "calls.tsv: 3 trios" in back(user).text() and "One test for each gene" in user.text()

    assert "chr16:287,500 T>G" in search(user, "chr16:287,500 T>G").chart("two-states").inner_text()
    assert user.press("AXIN1", "link").text("h1") == "AXIN1"
    search(back(user), "state 7").page.keyboard.press("Tab")
    user.page.keyboard.press("Enter")
    assert "inferred by clustering" in user.settle().text("#states-detail")
    user.page.locator("#states-detail a").click()
    assert "state 7 into" in user.settle().text()
    assert "2 positives and 2 negatives" in user.press("Scores", "link").chart("auroc").inner_text()
    assert "tab=genes" in user.press("De novo", "link").page.url and "calls.tsv" in user.text()


def test_a_file_is_chosen_by_keyboard(visit, address):
    page = (user := visit(address, "board")).page
    # Playwright starts to listen a moment later, and would miss a key pressed at once.
    with page.expect_file_chooser() as chooser:
        user.open("scores").page.locator("#scores-set").focus()
        page.keyboard.press("Tab")
        page.keyboard.press("Space")
    assert not chooser.value.is_multiple()


def test_each_page_has_an_example_fits_a_small_screen_and_passes_axe(visit, address):
    require(AXE.exists(), "axe-core, which `make test` installs with npm")
    page = (user := visit(address, "board")).page
    page.set_viewport_size({"width": 1280, "height": 720})
    page.evaluate(AXE.read_text())
    for name in PAGES:
        page.evaluate("(name) => atlas.go(name)", name)
        user.settle().page.locator(".term").first.focus()
        assert page.get_by_role("tooltip").first.is_visible(), name
        found = page.evaluate("axe.run({exclude: '.cartesianlayer'}, {resultTypes: ['violations']})")["violations"]
        assert not [
            (fault["id"], fault["nodes"][0]["html"]) for fault in found if fault["impact"] in ("serious", "critical")
        ]
        assert page.evaluate("document.documentElement.scrollWidth") <= 1280, name
        page.locator(".guide a").press("Enter")
        assert user.settle().page.locator(".chart.drawn").count() and not page.locator(".note.error").count(), name


def test_no_labels_overprint_on_a_phone(visit, address):
    user = visit(address, "denovo?cohort=example-simulated")
    user.page.set_viewport_size({"width": 390, "height": 800})
    assert (
        not user.settle()
        .chart("enrichment-by-class")
        .evaluate("(card) => atlas.crowded(card.querySelector('.chart-plot'))")
    )
    assert user.page.evaluate("document.documentElement.scrollWidth") == 390


def test_it_works_behind_nginx_as_the_manual_sets_it_up(browser, own_store, tmp_path):
    require(nginx := shutil.which("nginx", path="/usr/sbin:/usr/local/bin:/opt/homebrew/bin"), "nginx")
    with socket.create_server(("127.0.0.1", 0)) as free:
        public = f"http://127.0.0.1:{(port := free.getsockname()[1])}/atlas/"
    with serving(own_store.root, (*CONATLAS, "serve", "--public-url", public)) as (link, server):
        location = (ROOT / "docs/server.md").read_text().split("```nginx")[1].split("```")[0]
        location = location.replace("http://127.0.0.1:8050", server.stdout.readline().split()[-1])
        (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, location=location))
        with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "error.log"]) as proxy:
            try:
                time.sleep(1)
                user = Visitor(browser, public)
                assert user.page.goto(f"{public}board").status == 401
                user.page.get_by_label("Access token").fill(token := link.partition("#token=")[2])
                user.page.keyboard.press("Enter")
                user.page.get_by_text("Nothing is pinned").wait_for()
                user.page.context.close()
                user = Visitor(browser, public).open(f"denovo#token={token}")
                assert token not in user.page.url and user.faults == [user.faults[0]] and "401" in user.faults.pop()
                user.type("denovo-trios", 3)
                assert "3 trios" in user.upload("denovo-file", "calls.tsv", CALLS + b"\n" * 2_000_000).text()
                assert "Save as cohort" not in user.text()
                user.page.get_by_text("Pin", exact=True).first.click()
                deck = user.download(user.settle().press("Board", "link").page.get_by_text("Download PowerPoint"))
                assert deck.startswith(b"PK") and "Visitors cannot change" in user.press("Data", "link").text()
                assert user.page.url == f"{public}data"
                assert user.open("gene/SCN").press("SRI", "link").page.url == f"{public}gene/SRI" and not user.faults
                user.page.context.close()
            finally:
                proxy.terminate()
    assert token not in (tmp_path / "access.log").read_text() and not (tmp_path / "error.log").read_text()
