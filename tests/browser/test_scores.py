import json

from tests.made_up import table


def test_every_tab_opens_offline_on_our_own_results(visit, address):
    visitor = visit(address, "scores")
    assert "Simulated positives" in visitor.chart("auroc").inner_text()
    assert visitor.chart("roc-matched").is_visible()
    assert visitor.chart("by-consequence").is_visible()
    assert "has no measured effects" in visitor.press("Measured effects", "tab").text()
    for tab, chart in {"Thresholds": "thresholds", "Coverage and blockiness": "coverage"}.items():
        assert visitor.press(tab, "tab").chart(chart).is_visible()
    assert "Under selection" in visitor.press("Selection by class", "tab").text()
    assert visitor.chart("divergence").is_visible()
    assert "fitConsD, chr16 excerpt" in visitor.open("region").chart("region").inner_text()


def test_an_upload_is_judged_with_a_stored_score(visit, address):
    rows = [("chr16", 287_000 + 97 * n, "A", "C", "sick" if n % 2 else "well", n % 2 + n / 50) for n in range(60)]
    data = table([("chrom", "pos", "ref", "alt", "status", "<b>mine</b>"), *rows]).encode()
    visitor = visit(address, "scores").upload("scores-file", "mine.tsv", data)
    assert "needs a column of labels" in visitor.text()
    assert "not known as positive" in visitor.choose("scores-role_label", "status").text()
    visitor.type("scores-positive", "sick").choose("scores-stored", "fitConsD, chr16 excerpt")
    assert "assembly must be that" in visitor.text()
    chart = visitor.choose("scores-assembly", "GRCh38 (hg38)").chart("auroc")
    assert "<b>mine</b>" in chart.inner_text()
    assert "30 positives and 30 negatives" in chart.inner_text()
    drawn = json.loads(chart.get_attribute("data-chart"))
    first_auroc = drawn["data"][0]["x"][0]
    assert first_auroc == round(1 - 10 / 900, 6)


def test_choices_outlast_opening_their_link_and_leaving_the_page(visit, address):
    query = "scores=depletion&scores=conservation&reverse=depletion&match=locality"
    visitor = visit(address, f"scores?{query}").press("Data", "link").press("Scores", "link")
    assert "Lower values of depletion (reversed) mark the positives" in visitor.text()
    assert "matched by locality" in visitor.chart("auroc").inner_text()
    assert query in visitor.page.url
