"""From a press on the Data page to a genome's states, against a loopback server laid out as UCSC's is."""

import gzip

from conatlas.data.alleles import BASES, AlleleReader
from conatlas.pipeline.datasets.atlas.catalogue import GOLDEN_PATH
from tests import made_up
from tests.dashboard import Visitor, serving
from tests.makers import add_hg38_model, makers_server

LONGEST_WAIT_MS = 240_000


def press_fetch(user, step):
    user.page.click("#data-fetch")  # `press` would wait for the job
    jobs = user.page.locator("#jobs")
    jobs.get_by_text(step).or_(jobs.locator(".note")).first.wait_for(timeout=LONGEST_WAIT_MS)
    assert step in jobs.inner_text()


def calls_in(alleles):
    rows = ["child\tchrom\tpos\tref\talt"]
    for bases in AlleleReader(alleles):
        for start, ref in zip(bases.start[50::500], bases.ref[50::500], strict=True):
            rows.append(f"c{len(rows)}\t{bases.chrom}\t{start + 1}\t{BASES[ref]}\t{BASES[(ref + 2) % 4]}")
    return "\n".join(rows).encode()


def test_a_killed_server_goes_on_to_the_heatmap_the_region_and_the_de_novo_plot(browser, visit, own_store, mirror):
    add_hg38_model(own_store, mirror)
    excerpts = mirror / "conshmm/maf"
    mafs = {
        "chr11.maf.gz": gzip.compress((excerpts / "hg38_100way_MALAT1.maf").read_bytes(), 1),
        "chr21.maf.gz": (excerpts / "hg38_100way_chr21.maf.gz").read_bytes(),
        "chr21_KI270872v1_alt.maf.gz": b"not asked for",
        "upstream1000.maf.gz": b"no genome's",
    }
    with makers_server() as makers:
        makers.put_folder(f"{GOLDEN_PATH}/hg38/multiz100way/maf", mafs)
        makers.pause_in = "chr21.maf.gz"
        makers.pause_after = 2**20

        with serving(own_store.root, **makers.environment) as (link, process):
            user = Visitor(browser, link).open("data")
            assert "GB to download" in user.text("#data-plan") and not makers.sent
            press_fetch(user, "Downloading chr21.maf.gz")
            assert AlleleReader(own_store.get("hg38-100way-alleles", "alleles")).table.chromosomes == ["chr11"]
            process.kill()
            user.page.context.close()

        with serving(own_store.root, **makers.environment) as (link, _):
            user = visit(link, "data")
            assert "Done so far: chr11" in user.text("#data-plan")
            press_fetch(user, "Added hg38-100way-segments, hg38-100way-alleles")
            went_on = [(name, start > 0) for name, start in makers.sent]
            assert went_on == [("chr11.maf.gz", False), ("chr21.maf.gz", False), ("chr21.maf.gz", True)]
            assert not list(own_store.work_folder().rglob("*.maf.gz"))
            assert "In the store" in user.settle().text("#data-plan")

            user.press("See its states", "link")
            assert "hg38" in user.text("#states-heatmap h3") and user.chart("emissions").is_visible()
            user.press("Browse it", "link")
            assert "hg38-100way-alleles" in user.page.url and "chr21" in user.text()
            assert user.page.locator("[data-chart].drawn").count()

            user.press("De novo", "link").type("denovo-trios", 400).choose("denovo-assembly", "GRCh38 (hg38)")
            user.upload("denovo-file", "calls.tsv", calls_in(own_store.get("hg38-100way-alleles", "alleles")))
            user.choose("denovo-sequencing", "Genomes").press("States", "tab")
            assert user.chart("by-state").is_visible() and "MULTIZ 100-way" in user.text("#denovo-section")


def test_the_import_form_is_emptied_and_links_to_the_model(visit, address):
    user = visit(address, "data").upload("data-model_file", "model.txt", made_up.model_text().encode())
    user.upload("data-enrichments", "folds.txt", made_up.ENRICHMENTS.encode())
    user.page.fill("#data-name", "mine")
    user.page.fill("#data-assembly", "mm10")
    user.press("Import")
    assert not user.text("#data-enrichments-name") and not user.page.input_value("#data-assembly")
    assert "model=mine" in user.press("Open mine", "link").page.url and "Mouse mm10" in user.text("#states-heatmap h3")
