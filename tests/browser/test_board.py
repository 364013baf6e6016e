import io
import zipfile

import pytest
from pptx import Presentation

from tests.dashboard import serving

# The texts of an export, and those of them that are clipped or overlap.
EXPORTED = """async (card, [style, highlight]) => {
    const {svg, remark} = await atlas.slide({...JSON.parse(card.dataset.chart), highlight}, style);
    const frame = document.body.appendChild(document.createElement("div"));
    frame.innerHTML = await svg.text();
    const texts = [...frame.querySelectorAll("text")].map((text) => text.textContent.trim());
    const crowded = atlas.crowded(frame.firstChild);
    const gradients = [...frame.innerHTML.matchAll(/url\\((.*?)\\)/g)].map((found) => found[1]);
    frame.remove();
    return {texts, crowded, remark, gradients};
}"""
STYLES = [{"size": "16:9", "scale": 1, "dark": False}, {"size": "4:3", "scale": 1.4, "dark": True}]


def pin(user, chart):
    user.chart(chart).get_by_text("Pin", exact=True).dblclick()
    user.chart(chart).get_by_text("Pinned").wait_for()


def test_a_board_is_edited_survives_a_reload_and_downloads(visit, address):
    user = visit(address, "denovo?cohort=example-simulated")
    for chart in ("enrichment-by-class", "genes", "enrichment-by-class"):
        pin(user, chart)
    page = user.press("Board", "link").page
    page.get_by_role("button", name="Remove").first.dblclick()
    assert user.settle().page.locator(".pin").count() == 2
    assert user.press("Undo").page.locator(".pin").count() == 3
    page.get_by_role("button", name="Remove").last.click()
    page.get_by_label("Title").nth(1).fill("Ours <b>& theirs")
    page.get_by_label("Note").nth(1).fill("Look at the outlier.\nIt is new.")
    page.get_by_label("Highlight genes or states").nth(1).fill("FEB3, XYZZY")
    page.get_by_role("button", name="Earlier").nth(1).press("Enter")
    page.get_by_label("Colours").select_option("Dark")
    assert "Not in this figure: XYZZY" in user.settle().open("board").text()

    deck = Presentation(io.BytesIO(user.download(page.get_by_text("Download PowerPoint"))))
    assert [slide.shapes.title.text for slide in deck.slides] == ["Ours <b>& theirs", "De novo enrichment by class"]
    assert deck.slide_width * 9 == deck.slide_height * 16 and deck.element.sldSz.get("type") == "screen16x9"
    assert deck.element.xpath("p:notesMasterIdLst/p:notesMasterId")
    title, picture, note, footnote, flag = deck.slides[0].shapes
    assert (note.text, flag.text) == ("Look at the outlier.\nIt is new.", "Simulated data")
    assert title.top + title.height <= note.top + 1 < note.top + note.height <= picture.top + 1
    assert picture.top + picture.height <= footnote.top and footnote.text.startswith("Simulated example")
    assert picture.width / picture.height == pytest.approx(picture.image.size[0] / picture.image.size[1], rel=0.01)
    notes = deck.slides[0].notes_slide.notes_text_frame.text
    assert all(
        part in notes for part in ("Look at the outlier.", "Simulated data", "Methods: Simulated", "Lek et al. 2016")
    )
    packed = zipfile.ZipFile(io.BytesIO(user.download(page.get_by_text("Download zip"))))
    assert len(packed.namelist()) == 8 and b"\nSCN1A\t" in packed.read("01-genes.tsv")
    svg = packed.read("01-genes.svg").decode()
    assert all(part in svg for part in (">SCN1A<", "Ours &lt;b&gt;&amp; theirs", 'fill="#14181f"'))
    assert "Nothing is pinned" in visit(address, "board").text()
    page.once("dialog", lambda dialog: dialog.accept())
    assert "Nothing is pinned" in user.press("Clear the board").text()


def test_the_export_dialog_sets_the_size(visit, address):
    user = visit(address, "states")
    user.chart("emissions").get_by_text("Options").click()
    user.page.get_by_label("Size").select_option("Square")
    png = user.download(user.settle().page.locator("dialog").get_by_text("PNG"))
    assert png[16:24] == (2880).to_bytes(4) * 2


def test_the_check_for_crowding_sees_overlap_and_clipping(visit, address):
    texts = '<text y="20">first</text><text x="9" y="24">over</text><text y="60">clear</text>'
    texts += '<text x="90" y="90">edge</text>'
    check = "(svg) => { document.body.innerHTML = svg; return atlas.crowded(document.body.firstChild); }"
    page = visit(address, "board").page
    assert page.evaluate(check, f'<svg width="100" height="100">{texts}</svg>') == ["over", "edge"]


@pytest.fixture(scope="module")
def full(published):
    with serving(published.root) as (address, _):
        yield address


def test_exports_keep_every_label_of_100_states_and_of_long_sets(visit, full):
    user = visit(full, "states?model=hg19-100way&open=Fish")
    box = user.chart("emissions").locator(".chart-plot").bounding_box()
    assert box["y"] + box["height"] <= 768
    for style in STYLES:
        found = user.chart("emissions").evaluate(EXPORTED, [style, "28"])
        assert not found["crowded"] and {*map(str, range(1, 101)), "Primate", "Lamprey"} <= set(found["texts"])
        assert "Not in" not in found["remark"] and all("http" not in address for address in found["gradients"])
    user.open("denovo?cohort=asd-2014&tab=go")
    for style in STYLES:
        found = user.chart("go-lof").evaluate(EXPORTED, [style, ""])
        assert not found["crowded"] and max(map(len, found["texts"][:-4])) > 80
        assert not any("…" in text for text in found["texts"])
