"""From bare calls to an analysis with one press, against a loopback server laid out as UCSC's is."""

from conatlas.pipeline.genome.exome import exome
from tests.dashboard import serving
from tests.makers import full_length_genome, makers_server


def test_bare_calls_are_analysed_once_the_genome_has_come(visit, own_store):
    foxg1 = exome(own_store, "GRCh38").get("FOXG1")
    ((start, _),) = foxg1.cds.tolist()
    coding = "ATG" + "CAA" * (foxg1.residues - 1) + "TAA"
    calls = f"child\tchrom\tpos\tref\talt\nA\tchr14\t{start + 31}\tC\tT\nB\tchr14\t{start + 61}\tC\tT\n"  # CAA to TAA

    with makers_server() as makers, serving(own_store.root, **makers.environment) as (link, _):
        makers.put_genome("GRCh38", full_length_genome("GRCh38", {("chr14", start): coding}))
        makers.pause_after = 5_000_000
        user = visit(link, "denovo").type("denovo-trios", 20).choose("denovo-assembly", "GRCh38 (hg38)")
        page = user.upload("denovo-file", "calls.tsv", calls.encode()).page
        button = page.locator("button.fetch:visible").first
        assert "GRCh38 genome from UCSC" in button.inner_text()
        assert "calls.tsv: 20 trios" in user.press("De novo", "link").text()  # drawn over itself
        assert not makers.starts

        button.dblclick()
        page.locator("#jobs").get_by_text("Downloading hg38.2bit").wait_for()
        page.get_by_role("link", name="Data", exact=True).click()  # `press` would wait for the job
        page.locator(".offers").get_by_text("Fetching…").wait_for()
        page.get_by_role("link", name="De novo", exact=True).click()
        page.locator("#denovo-section").get_by_text("Fetching GRCh38 genome").wait_for()

        page.evaluate("scrollTo(0, 100)")
        makers.go_on.set()
        page.locator("#jobs").get_by_text("Added GRCh38-genome").wait_for(timeout=180_000)
        assert "calls.tsv: 20 trios" in user.settle().text()
        assert page.evaluate("scrollY") == 100
        assert "FOXG1" in user.press("Genes", "tab").text("#denovo-section")
        assert makers.starts == [0]

        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.wait_for_timeout(1300)  # longer than a tick of the jobs' clock
        assert not asked
