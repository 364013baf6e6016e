import io

import pandas as pd

from tests import made_up


def search(user, text):
    user.page.fill("#region-at", text)
    user.page.keyboard.press("Enter")
    return user.settle().text("#region-view")


def tsv(user, name):
    return pd.read_csv(io.BytesIO(user.download(user.chart(name).get_by_text("TSV", exact=True))), sep="\t")


def test_a_region_is_searched_zoomed_and_shown_with_variants(visit, address):
    user = visit(address, "region")
    assert "State if A" in user.text("#region-view") and "Rhesus" in user.text("#region-view")
    site = tsv(user, "region").query("A != state").iloc[0]
    svg = user.download(user.chart("region").get_by_text("SVG", exact=True)).decode()
    assert "<image" not in svg and "State if T" in svg
    assert f"turns state {site['state']} into state {site['A']}" in search(user, f"16-{site['first']}-{site['ref']}-A")
    message = search(user, "chr2:1-500")
    assert "no conservation states" in message and "chr16:186,964-397,118" in message
    assert "chr16:284,179-355,920" in search(user, "hgnc:903") and "at=hgnc" in user.page.url
    box = user.chart("region").locator(".nsewdrag").last.bounding_box()
    user.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 20)
    user.page.mouse.down()
    user.page.mouse.move(box["x"] + 0.75 * box["width"], box["y"] + 22, steps=5)
    user.page.mouse.up()
    assert "chr16:320," in user.settle().text("#region-view h3")
    assert "chr16:186,964-397,118, hg38" in user.press("All covered").text("#region-view h3")

    calls = made_up.vcf([[16, site["first"], site["ref"], "A"], [1, 5, "A", "<b>"]]).encode()
    assert "does not show which assembly" in user.upload("region-file", "<i>calls.vcf", calls).text("#region-view")
    assert "variants are of GRCh37" in user.choose("region-assembly", "GRCh37 (hg19)").text("#region-view")
    assert "<i>calls.vcf: 1 of 2 variants" in user.choose("region-assembly", "GRCh38 (hg38)").text("#region-list")
    user.page.locator("#region-list .ag-row [col-id=site]").click()
    assert f"turns state {site['state']} into" in user.settle().text("#region-view")
    assert user.page.evaluate("scrollY") == 0
    user.chart("region").locator(".scatterlayer .point").first.click(force=True)
    assert f"Alternate A: state {site['A']}" in user.settle().text("#region-detail")
    assert "cell=" not in user.page.url


def test_an_opened_cell_is_in_the_link_until_it_is_closed(visit, address):
    user = visit(address, "region")
    user.chart("region").locator(".heatmaplayer text").nth(1).click(force=True)
    opened = user.settle().text("#region-detail")
    link = user.page.url.removeprefix(user.address)
    assert "cell=chr16" in link and user.open(link).text("#region-detail") == opened
    user.page.keyboard.press("Escape")
    assert "cell=" not in user.settle().page.url


def test_a_genes_name_on_the_region_page_opens_its_page(visit, address):
    user = visit(address, "region?at=SCN2A")
    user.chart("region").get_by_text("SCN2A →").click(force=True)
    assert "/gene/SCN2A" in user.settle().page.url


def test_a_pair_of_states_is_chosen_and_tested_in_an_uploaded_annotation(visit, address):
    user = visit(address, "changes?from=3&to=4")
    assert "turn state 3 into state 4" in user.text() and "How often a window" in user.text()
    user.upload("changes-annotation", "peaks.bed", b"chr16\t200000\t300000\n")
    assert {"Exons", "peaks"} < set(tsv(user, "state-pair")["annotation"])
    user.chart("state-changes").locator(".nsewdrag").click(position={"x": 3, "y": 3}, force=True)
    assert "turn state 1 into state 1" in user.settle().text() and "from=1&to=1" in user.page.url
    assert "Simulated variants" in user.press("Try simulated variants").text("#changes-frequencies")


def test_mutations_by_state_need_a_fitting_background_and_follow_to_the_region_page(visit, address):
    user = visit(address, "denovo").press("Or one by conservation state")
    assert "Simulated data" in user.text("#denovo-section") and tsv(user, "by-state")["observed"].sum() > 2900
    assert "Exomes cannot be tested" in user.choose("denovo-sequencing", "Exomes").text("#denovo-section")
    user.upload("denovo-callable", "targets.bed", b"chr16\t200000\t210000\n")
    assert "over 10,000 covered bases within targets.bed" in user.text("#denovo-section")
    assert "variants lie in the covered regions" in user.press("Region", "link").text("#region-list")
