"""Work is kept, nothing stale passes for current, and an export is what the screen shows."""

import io
import random
import re
from urllib.parse import parse_qs, urlsplit

import pandas as pd

from conatlas.components.pages.guide import PAGES
from tests.dashboard import CONATLAS, serving

CALLS = b"child\tgene\tclass\nA\tSCN2A\tframeshift\nB\tCHD8\tmissense\nC\tTTN\tsynonymous\n"
BE_SLOW = "() => { const wait = setTimeout; window.setTimeout = (task, ms = 0) => wait(task, 2 * ms + 100); }"
RATES = b"gene\tsyn\tmis\tlof\nSCN2A\t2e-5\t6e-5\t1e-5\nCHD8\t2e-5\t6e-5\t1e-5\nTTN\t3e-4\t9e-4\t1e-4\n"
TOKEN = "a-token-for-this-test"
WANDERING_STEPS = 24
# What a wanderer may press. It leaves out whatever is meant to drop the upload, or would download.
PRESSABLE = (
    ":is(nav a, .guide a, .uses a, [role=tab], .mantine-SegmentedControl-label, .mantine-Switch-track, summary,"
    " .listing a, [id^=region-].mantine-Button-root, .mantine-Drawer-close):not([href^=http]):visible"
)


def back(user):
    user.page.go_back()
    return user.settle()


def reload(user):
    user.pending.clear()
    user.page.reload()
    user.page.wait_for_selector("#page > *")
    return user.settle()


def test_the_home_page_leads_to_results_and_back_undoes_a_step(visit, address):
    user = visit(address, "")
    page = user.page
    assert "Published data" in page.locator("button.fetch").first.inner_text()
    page.locator("#home-search").fill("chr16:290,000-300,000")
    page.keyboard.press("Enter")
    opened = user.settle().page.input_value("#region-at")
    assert user.press("Zoom in").page.input_value("#region-at") != opened

    user.chart("region").get_by_text("Options").click()
    assert not back(user).page.locator("dialog").count() and page.input_value("#region-at") != opened
    assert back(user).page.input_value("#region-at") == opened
    assert back(user).press("See SCN2A", "link").text("h1") == "SCN2A"
    assert "does not have “gone”" in user.open("denovo?cohort=gone").text() and not page.locator(".note.error").count()


def test_a_refused_setting_dims_the_results_and_a_report_waits_for_the_typing(visit, address):
    user = visit(address, "denovo").type("denovo-trios", 3).upload("denovo-file", "calls.tsv", CALLS)
    page = user.type("denovo-trios", 2).page
    assert page.locator("#denovo-results.stale").count() and "more than the 2 trios" in user.text("#denovo-design")
    assert "calls.tsv: 3 trios" in user.press("Board", "link").press("De novo", "link").text("#denovo-results.stale")

    user.type("denovo-trios", 3).choose("denovo-rates", "exac: ExAC rates, not calibrated")
    assert not page.locator(".stale, .note.error").count() and "more than" not in user.text("#denovo-design")
    user.upload("denovo-own_rates", "mine.tsv", RATES)
    assert (page.input_value("#denovo-rates"), page.get_attribute("#denovo-rates", "placeholder")) == ("", "mine.tsv")

    page.evaluate(BE_SLOW)
    page.fill("#denovo-trios", "40")
    assert b"calls.tsv: 40 trios" in user.download(page.get_by_role("button", name="Report"))


def test_exports_and_tables_are_what_the_screen_shows(visit, address):
    user = visit(address, "constraint")
    page = user.page
    table = page.locator("#constraint-table")
    table.locator(".ag-floating-filter input").first.fill("SCN1")
    table.get_by_text("the search leaves").wait_for()
    table.locator('.ag-header-cell[col-id="gene"]').first.click()
    saved = pd.read_csv(
        io.BytesIO(user.download(user.settle().page.locator("#constraint-table [data-held]"))), sep="\t"
    )
    assert saved["gene"].tolist() == sorted(saved["gene"]) and saved["gene"].str.contains("SCN1").all()
    assert f"the search leaves {len(saved)}" in table.inner_text()

    roc = user.open("scores").chart("roc-unmatched")
    roc.locator(".legendtoggle").first.click()
    page.wait_for_function("[...document.querySelectorAll('.legend .traces')].some((key) => key.style.opacity < 1)")
    roc.locator(".chart-plot").evaluate("(plot) => Plotly.relayout(plot, {'xaxis.range': [0.1, 0.5]})")
    on_screen = roc.locator(".scatterlayer .trace").count()
    svg = user.download(roc.get_by_text("SVG")).decode()
    assert (svg.count(">0.4<"), svg.count(">0.8<")) == (2, 1)  # the y axis alone still reaches 0.8
    assert svg.count('class="trace scatter') == on_screen
    assert on_screen < roc.evaluate("(card) => JSON.parse(card.dataset.chart).data.length")

    page.evaluate("localStorage.setItem('conatlas-export', JSON.stringify({dark: true}))")
    dark = user.download(roc.get_by_text("SVG")).decode()
    curves = re.findall(r'class="js-line"[^>]*stroke: rgb\((\d+), (\d+), (\d+)\)', dark)
    assert len(curves) >= 2 and all(sum(map(int, colour)) > 250 for colour in curves)  # the ground's sum is 75


def spoil_the_plots(route):
    """Makes the callback of the Constraint page's plots fail."""
    call = route.request.post_data_json
    if "constraint-plots" in call["output"]:
        for control in call["inputs"]:
            control["value"] = [[7]]
    route.continue_(post_data=call)


def test_a_server_that_fails_stops_or_wants_its_token_is_noticed_at_once(visit, store):
    with serving(store.root, (*CONATLAS, "serve"), CONATLAS_TOKEN=TOKEN) as (link, server):
        user = visit(link, "constraint")
        page = user.page
        page.route("**/_dash-update-component*", spoil_the_plots)
        assert user.press("Model check", "tab").page.locator("#fault .note.error").is_visible()
        page.unroute("**/_dash-update-component*")
        assert not user.press("Scores", "tab").text("#fault")

        cookies = page.context.cookies()
        page.context.clear_cookies()
        assert "asks for its token" in user.choose("constraint-release", "ExAC r0.3").text("#lost")

        page.context.add_cookies(cookies)
        user.open("board").page.get_by_text("Sign out").click()
        page.get_by_label("Access token").wait_for()

        page.context.add_cookies(cookies)
        user.open("board")
        server.terminate()
        server.wait()
        assert "does not answer" in user.press("Data", "link").text("#lost")
        user.faults.clear()  # the browser logs each request that failed


def check_footnotes(user):
    """Each figure names what its page's controls say."""
    page = user.page
    footnotes = page.locator(".chart .chart-footnote:visible").all_inner_texts()
    path = urlsplit(page.url)
    if path.path == "/constraint":
        assert all(page.input_value("#constraint-release") in footnote for footnote in footnotes)
    if path.path == "/states":
        assert all(page.input_value("#states-model").split(",")[-1].strip() in footnote for footnote in footnotes)
    if path.path == "/denovo" and not page.locator(".stale").count():
        cohort = page.input_value("#denovo-cohort") or "calls.tsv"
        for footnote in (footnote for footnote in footnotes if "Rates: " in footnote and "Threshold" not in footnote):
            assert cohort in footnote
            assert ("as published" in footnote) == ("published" in parse_qs(path.query))
            assert ("Calibrated on" in footnote) == page.is_checked("#denovo-calibrate")


def wander(user, seed, steps):
    chance = random.Random(seed)
    page = user.page
    for name in chance.sample(list(PAGES), len(PAGES)):
        page.evaluate("(name) => atlas.go(name)", name)
        for _ in range(steps // len(PAGES)):
            move = chance.choices(["click", "double click", "back", "reload"], [6, 3, 1, 1])[0]
            targets = user.settle().page.locator(PRESSABLE)
            check_footnotes(user)
            if move == "back":
                page.go_back()
            elif move == "reload":
                reload(user)
            else:
                target = targets.nth(chance.randrange(targets.count()))
                target.click(click_count=1 if move == "click" else 2, force=True)
        user.settle()


def test_wandering_loses_no_upload_and_shows_nothing_stale(visit, address):
    user = visit(address, "denovo").upload("denovo-file", "calls.tsv", CALLS)
    assert "calls.tsv" in reload(user.press("Data", "link")).press("De novo", "link").text("#denovo-file-name")
    assert "calls.tsv" in reload(user.type("denovo-trios", 3)).text("#denovo-file-name")
    wander(user, seed=0, steps=WANDERING_STEPS)
    assert "calls.tsv: 3 trios" in user.open("denovo?tab=genes").text()
