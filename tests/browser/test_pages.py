import shutil

from tests import made_up
from tests.dashboard import serving


def test_a_model_is_imported_browsed_and_removed(visit, address):
    user = visit(address, "states")
    assert "Learned from an excerpt" in user.text("#states-heatmap h3") and "Log-likelihood" not in user.text()
    user.page.get_by_text("Model details").click()
    assert "Log-likelihood per base" in user.settle().text()
    user.choose("states-organism", "Z. tritici").choose("states-scale", "Scaled by column")
    assert "excerpt" not in user.text("#states-heatmap") and "each column scaled" in user.text("#states-heatmap")
    user.press("Data page", "link").upload("data-model_file", "model_4.txt", b"not a model")
    user.page.fill("#data-name", "toy")
    user.page.fill("#data-assembly", "mm10")
    assert "not a ConsHMM model" in user.press("Import").text("#jobs")
    assert user.page.input_value("#data-name") == "toy"
    files = {"model_file": made_up.model_text(), "tree": made_up.TREE, "enrichments": made_up.ENRICHMENTS}
    for key, text in (files | {"segmentation": made_up.SEGMENTS}).items():
        user.upload(f"data-{key}", f"{key}.txt", text.encode())
    assert "toy-segments" in user.press("Import").text("#data-list")

    user.press("Conservation states", "link").choose("states-organism", "Mouse").choose("states-assembly", "mm10")
    assert "Exon" in user.text("#states-heatmap") and "200 segmented bases" in user.text("#states-more")
    user.chart("emissions").locator(".nsewdrag[data-subplot=x2y]").click(position={"x": 20, "y": 10}, force=True)
    assert "Mean run length under the model: 10.0 bases" in user.settle().text("#states-detail")
    user.chart("state-1").locator(".nsewdrag").click(force=True)
    assert "state=1" in user.settle().page.url

    user.open("data").choose("data-chosen", "toy (with toy-segments)")
    user.page.once("dialog", lambda dialog: dialog.accept())
    assert "Removed toy" in user.press("Remove").text("#data-message")


def test_the_fetch_button_fills_the_states_page(visit, published, mirror, tmp_path):
    lacking = shutil.ignore_patterns("samocha2014", "hg19-100way", "hg38-100way-2018")  # the rest would take long
    store = shutil.copytree(published.root, tmp_path / "store", ignore=lacking)
    with serving(store, CONATLAS_MIRROR=str(mirror)) as (address, _):
        user = visit(address, "data")
        user.page.click('button[data-subject="published"]')
        user.page.wait_for_selector("#jobs .job")
        user.page.reload()
        user.page.wait_for_selector("#jobs .note", timeout=300_000)
        assert "Added samocha2014" in user.open("data").text("#jobs") and "In the store" in user.text(".offers")
        user.press("Conservation states", "link")
        user.chart("emissions").locator(".x2tick text", has_text="Primate").click()
        svg = user.download(user.settle().chart("emissions").get_by_text("SVG", exact=True)).decode()
        assert all(label in svg for label in (">Chimp<", ">Fish<", "inferred")) and "open=Primate" in user.page.url
        assert not any(part in svg for part in ("<image", ">Lamprey<", "Click"))
        assert "Ernst lab" in user.open("states?model=hg19-100way&states=B&state=1").text("#states-detail")
        user.page.keyboard.press("Escape")
        user.settle().choose("states-species", "Primate")
        assert "3 of 100 states" in user.text() and "11 of 99 species" in user.text()
        assert "hg38" in user.choose("states-assembly", "hg38").text("#states-heatmap h3")
        assert "“gone” is not available" in user.open("states?model=gone&state=7").text()
        assert user.page.url.endswith("states?model=hg19-100way") and not user.page.locator(".note.error").count()
        assert "LoF\t145\t92.4\t1.57" in user.open("denovo?cohort=asd-2014&published=1").text()


def test_constraint_selection_search_overlay_and_gene(visit, address):
    user = visit(address, "constraint?release=exac-constraint")
    assert "Z > 3.09: 1,614 genes" in user.text() and "Genes: 18,225 of 18,225" in user.text()
    assert b"opacity: 0.15" not in user.download(user.chart("z-mis").get_by_text("SVG"))
    for name, heading in (("z-mis", "Selected genes"), ("observed-expected-mis", "selected in both plots")):
        before = user.text("#constraint-table h3")
        box = user.chart(name).locator(".nsewdrag").bounding_box()
        user.page.mouse.move(box["x"] + 0.7 * box["width"], box["y"] + 0.05 * box["height"])
        user.page.mouse.down()
        user.page.mouse.move(box["x"] + 0.98 * box["width"], box["y"] + 0.6 * box["height"], steps=5)
        user.page.mouse.up()
        assert heading in user.settle().text("#constraint-table h3") and heading not in before
    assert b"opacity: 0.15" in user.download(user.chart("z-mis").get_by_text("SVG"))  # the bars not selected
    user.type("constraint-set", "synaptic vesicle cycle").press("synaptic vesicle cycle (GO:0099504)", "option")
    assert "stratified rank-sum p" in user.text() and "set=GO%3A0099504" in user.page.url
    assert "Genes of like expected count" in user.chart("z-mis").inner_text()
    user.page.locator("#constraint-against").get_by_text("All other genes").click()
    assert "Not matched" in user.settle().text() and "against=all" in user.page.url
    user.type("constraint-list", "SCN2A MLL\nXYZZY")
    assert "rank-sum p" in user.text() and "fit no single gene: XYZZY" in user.text()
    user.page.locator(".ag-floating-filter input").first.fill("scn2a")
    cell = user.page.locator('.ag-row[row-index="0"] [col-id="gene"]', has_text="SCN2A")
    cell.get_by_role("link").click()
    assert "HGNC:10588" in user.settle().text() and user.page.url.endswith("gene/SCN2A?release=exac-constraint")


def test_a_release_is_checked_compared_and_followed_to_the_region(visit, address):
    user = visit(address, "constraint?tab=model&release=exac-constraint")
    assert "against mutability: r = 0.935" in user.text() and "against coding length: r = 0.920" in user.text()
    assert "Z alone" in user.press("Z against dN/dS", "tab").text("#constraint-plots")
    assert "Missense Z, gnomAD 2.1" in user.press("Compare", "tab").text("#constraint-plots")
    scores = "Table S2\nGene;rank;<b>RVIS\nMLL;1;-4,5\nSCN2A;2;-2\nTTN;3;2,1\nOR4F5;4;NA\nA1BG;5;-0,4\nA2M;6;0\n"
    user.upload("constraint-scores_file", "rvis.csv", scores.encode()).choose("constraint-column", "<b>RVIS")
    assert "5 genes; Spearman's ρ = -" in user.text() and "<b>RVIS, rvis.csv" in user.text("#constraint-plots")
    assert "with the published data" in user.press("Gene sets", "tab").text("#constraint-plots")
    assert "Gene sets by pLI" in user.open("constraint?tab=sets&sets=exac_mis_z").text()
    assert "Mutability along AXIN1" in user.open("gene/AXIN1").text()
    assert "chr16:284,179" in user.press("Human hg38 chr16 excerpt, 8-way", "link").text("#region-view")
