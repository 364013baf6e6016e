import io
import struct
import zipfile

import pytest

from conatlas.cli.main import main
from conatlas.pipeline.io.source import MAX_FILE_BYTES
from tests.made_up import table, xlsx

ROWS = [
    ["person", "gene", "class", "iq"],
    ["patient-17", "SCN2A", "stop_gained", 60],
    ["b", "SCN2A", "frameshift", 120],
    ["c", "CHD8", "missense", 70],
    ["d", "POGZ", "synonymous", 110],
    ["e", "<img src=x>", "missense", 90],
]
CALLS = table(ROWS).encode()


@pytest.fixture
def user(visit, address):
    return visit(address, "denovo").upload("denovo-file", "calls.tsv", CALLS).type("denovo-trios", 10)


def test_upload_every_tab_and_a_slide(visit, address):
    user = visit(address, "denovo").upload("denovo-file", "calls.tsv", CALLS)
    assert "Enter the number of trios" in user.text("#denovo-message")
    user.type("denovo-trios", 10)
    assert "5 rows: 4 counted, 1 unknown gene." in user.text()
    assert "calls" not in user.page.url
    card = user.chart("enrichment-by-class")
    png = user.download(card.get_by_text("PNG", exact=True))
    assert struct.unpack(">II", png[16:24]) == (3840, 2160)
    assert len(png) > 100_000
    assert b"calls.tsv: 10 trios" in user.download(card.get_by_text("SVG", exact=True))
    assert b"\nlof\t2\t" in user.download(card.get_by_text("TSV", exact=True))
    user.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    card.get_by_text("Copy", exact=True).click()
    card.get_by_text("Copied").wait_for()
    assert user.page.get_by_role("tab").count() == 6
    assert "One test for each gene" in user.press("Genes", "tab").text("#denovo-section")
    user.page.set_viewport_size({"width": 1366, "height": 768})
    table = user.settle().page.locator(".two-lines").first
    edges = [part.bounding_box() for part in (table.locator('[col-id="bayes_factor_log10"]').first, table)]
    assert edges[0]["x"] + edges[0]["width"] <= edges[1]["x"] + edges[1]["width"]
    assert "Trios needed for LoF in SCN2A" in user.view("Power").text("#denovo-section")
    user.press("Kinds of gene", "tab")
    assert "sodium" in user.view("GO").text("#denovo-section")
    assert "Synonymous check" in user.press("Checks", "tab").text("#denovo-section")
    assert "<img src=x>" in user.view("Every row").text("#denovo-section")
    assert not user.page.locator("#denovo-section .chart-plot, #denovo-section img").count()


def test_the_same_file_twice_and_then_another(user, tmp_path):
    path = tmp_path / "calls.tsv"
    path.write_bytes(CALLS)
    for _ in range(2):
        with user.page.expect_request("**/upload"):
            user.page.set_input_files('[data-store="denovo-file"] input', path)
        assert "5 rows" in user.settle().text()
        assert not user.text("#denovo-message")
    user.upload("denovo-file", "other.tsv", table(ROWS[:3]).encode())
    assert "Check the numbers of trios" in user.text()
    assert "5 rows" in user.text()
    assert "other.tsv: 10 trios" in user.press("Analyse").text()


def test_bad_input_names_the_cause_and_keeps_the_result(user, tmp_path):
    for data, cause in ((b"", "is empty"), (bytes(range(256)) * 9, "binary"), (b"a,b\n1,2\n", "column was found")):
        user.upload("denovo-file", "bad.tsv", data)
        assert cause in user.text("#denovo-message")
        assert "previous" in user.text("#denovo-message")
    with (tmp_path / "huge.tsv").open("wb") as huge:
        huge.truncate(MAX_FILE_BYTES + 1)
    user.page.set_input_files('[data-store="denovo-file"] input', tmp_path / "huge.tsv")
    assert "over the limit of 100 MB" in user.settle().text("#denovo-message")
    assert "SCN2A" in user.press("Genes", "tab").text("#denovo-section")


def test_the_page_and_the_command_write_the_same_files(user, store, tmp_path):
    packed = zipfile.ZipFile(io.BytesIO(user.download(user.page.locator("#denovo-get-all"))))
    (tmp_path / "calls.tsv").write_bytes(CALLS)
    arguments = ["dnm", tmp_path / "calls.tsv", "--trios", 10, "--out", tmp_path / "out", "--store", store.root]
    with pytest.raises(SystemExit):
        main([str(argument) for argument in arguments])
    assert sorted(packed.namelist()) == sorted(file.name for file in (tmp_path / "out").iterdir())
    for name in packed.namelist():
        assert packed.read(name) == (tmp_path / "out" / name).read_bytes(), name
    user.page.goto((tmp_path / "out/report.html").as_uri())
    assert user.settle().page.locator(".chart.drawn").count() > 20
    assert "Bonferroni" in user.text("body")


def test_sheets_columns_and_a_split(visit, address):
    revised = [[*row, cell] for row, cell in zip(ROWS, ["revised", *["lof"] * 5], strict=True)]
    user = visit(address, "denovo").type("denovo-trios", 10)
    user.upload("denovo-file", "s.xlsx", xlsx(A=ROWS[:2], B=revised))
    assert "several sheets" in user.text("#denovo-message")
    user.choose("denovo-sheet", "B")
    assert user.page.get_attribute("#denovo-role_consequence", "placeholder") == "class"
    user.choose("denovo-role_consequence", "revised")
    assert "LoF\t4\t" in user.text("#denovo-section")
    user.press("Compare", "tab").choose("denovo-split", "iq").type("denovo-cut", 100)
    assert "below=N" in user.text("#denovo-section")
    assert "iq < 100 against iq ≥ 100" in user.type("denovo-group_trios", "below=4; above=6").text("#denovo-section")


def test_pasted_controls_lead_the_summary(visit, address):
    user = visit(address, "denovo").type("denovo-trios", 10).press("Paste rows instead")
    user.page.fill("#denovo-pasted", "gene,class,status\nSCN2A,lof,proband\nCHD8,lof,sibling\n")
    assert "control trios" in user.press("Use these rows").text("#denovo-message")
    user.type("denovo-control_trios", 20)
    assert user.page.locator("#denovo-section .chart").first.get_attribute("data-name") == "rate-ratios"


def test_an_upload_is_private_until_saved(user, visit, address, home):
    other = visit(address, user.page.url.removeprefix(user.address))
    assert "calls.tsv" not in other.text()
    assert not any(b"patient-17" in file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert not list(home.glob("store/mine"))
    assert "calls.tsv: 10 trios" in user.press("Data", "link").press("De novo", "link").text()
    user.press("Save as cohort").page.fill("#denovo-save-name", "mine")
    assert "Saved as mine" in user.press("Save").text("#denovo-saved")
    assert "5 rows: 4 counted" in other.open("denovo?cohort=mine").text()


def test_removing_the_file_takes_it_out_of_the_servers_memory(user):
    requests = []
    user.press("Checks", "tab")
    user.page.on("request", lambda request: requests.append(request))
    user.view("Every row").page.locator("#denovo-section").get_by_text("SCN2A").first.wait_for()
    # The tab has two tables, which ask for their rows in either order.
    paging = [request for request in requests if "startRow" in (request.post_data or "")]

    def rows():
        return "".join(user.page.request.post(request.url, data=request.post_data_json).text() for request in paging)

    assert "SCN2A" in rows()
    user.page.click("#denovo-file-remove")
    assert "calls.tsv" not in user.settle().text()
    assert "SCN2A" not in rows()


def test_the_example_says_it_is_simulated_and_a_link_restores_the_view(visit, address):
    user = visit(address, "denovo").press("Try a simulated example")
    assert b"Simulated data" in user.download(user.chart("genes").get_by_text("SVG", exact=True))
    user.choose("denovo-cohort", "Simulated example").press("Kinds of gene", "tab")
    user.view("Gene sets").choose("denovo-class", "Missense")
    user.type("denovo-sets", "synaptic vesicle cycle").press("synaptic vesicle cycle (GO:0099504)", "option")
    shown = user.text("#denovo-section")
    assert "missense mutations in gene sets" in shown
    assert "GO:0099504" in shown
    assert visit(address, user.page.url.removeprefix(user.address)).text("#denovo-section") == shown
