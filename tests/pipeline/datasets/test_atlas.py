"""States for whole genomes, from a loopback server or a mirror folder laid out as UCSC's is."""

import gzip
import shutil

import numpy as np
import pandas as pd
import pytest

from conatlas.data import queries, seal
from conatlas.data.alleles import AlleleReader
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.segments import SegmentReader
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alignment import spool
from conatlas.pipeline.conshmm.alleles.region import Interval, tracks
from conatlas.pipeline.conshmm.states.enrich import gene_enrichments
from conatlas.pipeline.conshmm.states.settings import TrainingSettings
from conatlas.pipeline.core.intervals import inside
from conatlas.pipeline.core.lengths import HUMAN_LENGTHS
from conatlas.pipeline.datasets.atlas import catalogue, computing, genes
from conatlas.pipeline.datasets.atlas.catalogue import GOLDEN_PATH, Choice
from conatlas.pipeline.datasets.atlas.files import MakersFiles, read_listing
from conatlas.pipeline.datasets.download import Downloader
from conatlas.pipeline.datasets.fetch import OFFERS, fetch, offers_named
from conatlas.pipeline.genome.exome import exome
from conatlas.pipeline.io.state_model import StateModel
from tests import made_up
from tests.conftest import quiet
from tests.makers import add_hg38_model, makers_server

MOUSE = f"{GOLDEN_PATH}/mm10/multiz60way"
HUMAN = f"{GOLDEN_PATH}/hg38/multiz100way"
GTF = b"".join(b'chr%d\tx\texon\t101\t900\t.\t+\t.\tgene_id "G%d"; transcript_id "T%d";\n' % (n, n, n) for n in (1, 2))
TEXTS = {
    chrom: made_up.maf_text(made_up.planted_outcomes(1500, seed), chrom).encode()
    for seed, chrom in enumerate(["chr1", "chr2", "chr10", "chrUn_x1"])
}
MAFS = {f"{chrom}.maf.gz": gzip.compress(text) for chrom, text in TEXTS.items()}
CHROMOSOMES = ["chr1", "chr10", "chr2"]


class Killed(BaseException):
    pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(computing, "SETTINGS", TrainingSettings(states=3, iterations=4))
    with makers_server() as makers:
        makers.use(monkeypatch)
        yield makers


@pytest.fixture
def ucsc(server):
    server.put_folder(MOUSE, {"mm10.60way.nh": made_up.TREE.encode()})
    server.put_folder(f"{MOUSE}/maf", MAFS | {"upstream1000.maf.gz": b"no genome's"})
    server.put(f"{GOLDEN_PATH}/mm10/bigZips/genes/mm10.ensGene.gtf.gz", gzip.compress(GTF))
    return server


@pytest.fixture
def empty(tmp_path):
    return Store(tmp_path / "empty")


def get(store, *chromosomes, name="mm10-60way", progress=quiet, mirror=None, everything=False, **choice):
    report = fetch(store, mirror, progress, names=[name], everything=everything, choice=Choice(chromosomes, **choice))
    assert not report.failed
    return report


def killed_at(store, step, *chromosomes, **options):
    def progress(done, total, text):
        if text.startswith(step):
            raise Killed

    with pytest.raises(Killed):
        get(store, *chromosomes, progress=progress, **options)


def segments(store, name="mm10-60way-segments"):
    dataset = store.get(name, "segmentation")
    rows = queries.table(dataset, "segments").sort_values(["chrom", "start"], ignore_index=True)
    counted = (rows["end"] - rows["start"]).groupby(rows["state"]).agg(["sum", "size"])
    coverage = queries.table(dataset, "coverage").query("bases > 0").set_index("state")
    assert coverage.to_numpy().tolist() == counted.to_numpy().tolist()
    return rows


def mafs_sent(server):
    return [name for name, _ in server.sent if name.endswith(".maf.gz")]


def bytes_left(store):
    return sum(path.stat().st_size for path in store.work_folder().rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("top", "under_maf", "expected"),
    [
        (["chr10.maf.gz", "chr2.maf.gz", "ensGene.upstream1000.maf.gz"], [], ["chr2.maf.gz", "chr10.maf.gz"]),
        ([], ["chrI.maf.gz", "upstream1000.sgdGene.maf.gz"], ["maf/chrI.maf.gz"]),
        (["./maf/chr1.maf.gz", "alignments/chr2.maf.gz", "../chr3.maf.gz"], [], ["maf/chr1.maf.gz"]),
        (["mm10.60way.maf.gz"], ["upstream1000.maf.gz"], ["mm10.60way.maf.gz"]),
        (["multiz60way.maf.gz", "README.txt"], [], ["multiz60way.maf.gz"]),
        (["mm10.maf.gz", "chr1.hmr.maf.gz"], [], ["chr1.hmr.maf.gz"]),
    ],
)
def test_the_genomes_files_are_found_in_each_layout(server, empty, top, under_maf, expected):
    for folder, names in {MOUSE: top, f"{MOUSE}/maf": under_maf}.items():
        if names:
            server.put_folder(folder, dict.fromkeys(names, b""))
    listing = read_listing(MakersFiles(empty, None, Downloader()), catalogue.at_address(MOUSE), quiet)
    assert [maf.location.removeprefix(f"{MOUSE}/") for maf in listing.mafs] == expected


def test_a_genome_is_learned_segmented_and_enriched(ucsc, empty):
    announced = []
    report = fetch(
        empty, None, quiet, names=["mm10-60way"], announce=lambda text: announced.append((text, ucsc.sent[:]))
    )
    assert report.added == ["mm10-60way", "mm10-60way-segments", "mm10-ucsc-genes"]
    ((text, sent_before),) = announced
    assert "1 MB to download" in text and "of computing" in text and not sent_before
    assert "left out: 1" in report.notes[0]
    assert mafs_sent(ucsc) == ["chr1.maf.gz", "chr2.maf.gz", "chr10.maf.gz"]
    assert segments(empty).groupby("chrom")["end"].max().to_dict() == dict.fromkeys(CHROMOSOMES, 1500)
    assert queries.table(empty.get("mm10-60way", "state_model"), "species")["distance"].notna().all()
    assert gene_enrichments(empty, empty.get("mm10-60way-segments", "segmentation")) is not None
    assert OFFERS["mm10-60way"].is_in(empty) and not bytes_left(empty)

    ucsc.files.clear()
    assert not get(empty).added


def test_one_file_gives_the_same_states_and_its_scaffolds_on_request(ucsc, empty, tmp_path):
    get(empty, scaffolds=True)
    ucsc.files.clear()
    ucsc.put_folder(MOUSE, {"mm10.60way.maf.gz": gzip.compress(b"".join(TEXTS.values())), "60way.nh": b"(a,b);"})
    mirror = tmp_path / "mirror"
    for location, (data, _, _) in ucsc.files.items():
        (mirror / location).parent.mkdir(parents=True, exist_ok=True)
        (mirror / location).write_bytes(data)

    other = Store(tmp_path / "other")
    notes = " ".join(get(other, name=f"https://{MOUSE}/?C=M", mirror=mirror).notes)
    assert "not by a tree" in notes and "No gene file" in notes and "left out: 1" in notes
    assert segments(other)["chrom"].unique().tolist() == CHROMOSOMES
    assert get(other, mirror=mirror, scaffolds=True).added == ["mm10-60way-segments"]
    assert len(segments(other)["chrom"].unique()) == 4
    get(other, mirror=mirror, scaffolds=True, everything=True)
    pd.testing.assert_frame_equal(segments(other), segments(empty))
    assert (mirror / MOUSE / "mm10.60way.maf.gz").exists()


def test_a_killed_run_neither_downloads_nor_learns_again(ucsc, empty, tmp_path):
    killed_at(empty, "Learning the states: iteration (3")
    steps = []
    get(empty, progress=lambda done, total, text: steps.append(text))
    assert mafs_sent(ucsc) == ["chr1.maf.gz", "chr2.maf.gz", "chr10.maf.gz"]
    assert [step[-7:-1] for step in steps if step.startswith(("Learning", "Parsing"))] == ["3 of 4", "4 of 4"]
    unbroken = Store(tmp_path / "unbroken")
    get(unbroken)
    pd.testing.assert_frame_equal(segments(empty), segments(unbroken))


def test_adding_a_chromosome_leaves_the_others_files_alone(ucsc, empty, monkeypatch):
    get(empty, "1")
    first = empty.get("mm10-60way-segments", "segmentation")
    inode = (first.path / "segments/chr1.parquet").stat().st_ino
    assert first.title.endswith(": chr1") and not OFFERS["mm10-60way"].is_in(empty)
    summed = []
    checksums_of = seal.checksums_of
    monkeypatch.setattr(seal, "checksums_of", lambda path: summed.append(path.name) or checksums_of(path))
    opened = []
    open_file = Dataset.open
    monkeypatch.setattr(Dataset, "open", lambda dataset, file: opened.append(file) or open_file(dataset, file))

    killed_at(empty, "Segmenting chr10")
    assert SegmentReader(empty.get("mm10-60way-segments", "segmentation")).chromosomes == ["chr1", "chr2"]
    get(empty)
    assert "segments/chr2.parquet" in opened and "segments/chr1.parquet" not in opened
    assert segments(empty)["chrom"].unique().tolist() == CHROMOSOMES
    whole = empty.get("mm10-60way-segments", "segmentation")
    assert whole.title == "Mouse mm10, MULTIZ 60-way"
    assert (whole.path / "segments/chr1.parquet").stat().st_ino == inode
    assert [name for name in summed if name.startswith("chr")] == ["chr2.parquet", "chr10.parquet"]
    assert mafs_sent(ucsc) == ["chr1.maf.gz", "chr2.maf.gz", "chr10.maf.gz"]
    whole.verify()


def test_what_cannot_be_done_is_refused(ucsc, empty):
    def failure(name="mm10-60way", *chromosomes):
        return fetch(empty, None, quiet, names=[name], choice=Choice(chromosomes)).problems()[0]

    assert "has no sequence chr3. Choose among chr1, chr2, chr10" in failure("mm10-60way", "chr3")
    assert "no md5sum.txt" in failure("sacCer3-7way")
    ucsc.put_folder(f"{MOUSE}/maf", {"chr1.maf.gz": MAFS["chr2.maf.gz"]})
    assert "named for chr1, but they hold chr2" in failure()
    ucsc.put(f"{MOUSE}/maf/md5sum.txt", b"0" * 32 + b"  chr1.maf.gz\n")
    assert "expected checksum" in failure()
    coverage = pd.DataFrame({"state": [1], "bases": [1], "segments": [1]})
    rows = pd.DataFrame({"chrom": ["chr1"], "start": [0], "end": [1], "state": [1]})
    mine = Manifest("segmentation", "", Credit(""))
    empty.put("mm10-60way-segments", mine, {"segments": rows, "coverage": coverage})
    assert "of your own" in failure()


@pytest.mark.parametrize(
    ("name", "choice", "cause"),
    [
        ("GRCh38", Choice(("chr1",)), "are for alignments"),
        ("sacCer3-7way", Choice(exons_only=True), "only for hg19-100way and hg38-100way"),
        ("hg19-100way", Choice(("MT",)), "another sequence"),
        (f"https://{GOLDEN_PATH}/ce10/bigZips", Choice(), "not the address"),
        (f"https://{GOLDEN_PATH}/../ce10/multiz7way", Choice(), "not the address"),
    ],
)
def test_names_and_choices_are_checked_before_any_download(name, choice, cause):
    with pytest.raises(InputError, match=cause):
        offers_named([name], choice)


def test_an_address_never_takes_a_bundled_excerpts_name():
    assert catalogue.at_address(f"{GOLDEN_PATH}/mm9/multiz30way/maf/").name == "mm9-30way-ucsc"


def human_maf(chrom, start, bases):
    text = made_up.bases_maf(made_up.planted_bases(bases, start), start, chrom, HUMAN_LENGTHS["GRCh38"][chrom])
    return text.replace("hg38.", "panTro4.").replace("mm10.", "hg38.").replace("galGal6.", "galGal4.").encode()


def test_exons_get_the_whole_runs_states_and_chunks_are_not_decoded_twice(server, store, mirror, tmp_path, monkeypatch):
    human = Store(tmp_path / "human")
    shutil.copytree(store.root / "GRCh38-transcripts", human.root / "GRCh38-transcripts")
    add_hg38_model(human, mirror)
    start = int(exome(store, "GRCh38").get("SOD1").cds.min()) - 700
    server.put_folder(f"{HUMAN}/maf", {"chr21.maf.gz": gzip.compress(human_maf("chr21", start, 6000))})

    killed_at(human, "Calling the alleles", name="hg38-100way")
    with monkeypatch.context() as patched:
        patched.delattr(spool.Chunk, "load")
        assert get(human, name="hg38-100way").added == ["hg38-100way-segments", "hg38-100way-alleles"]
    assert mafs_sent(server) == ["chr21.maf.gz"]
    get(human, name="hg38-100way", exons_only=True)
    before = segments(human, "hg38-100way-exons-segments")
    get(human, "chr21", name="hg38-100way", exons_only=True, everything=True)
    pd.testing.assert_frame_equal(segments(human, "hg38-100way-exons-segments"), before)

    span = ("chr21", start, start + 6000)
    is_coding = inside(np.arange(*span[1:]), genes.coding_regions(human, "hg38")["21"])
    assert is_coding.sum() == 72 + 97 + 4 * genes.FLANK  # SOD1's first two exons
    names = ("hg38-100way", "hg38-100way-exons")
    whole, exons = (SegmentReader(human.get(f"{name}-segments", "segmentation")).states(*span) for name in names)
    assert np.array_equal(exons, whole * is_coding) and len(set(whole[is_coding])) > 1
    whole, exons = (AlleleReader(human.get(f"{name}-alleles", "alleles")) for name in names)
    assert np.array_equal(exons.between(*span).states, whole.between(*span).states[:, is_coding])
    for counts in exons.bins(*span, 1000, ("states", "aligned")).to_pylist():
        assert 0 < max(counts["aligned"]) <= sum(counts["states"])
    assert not bytes_left(human)


def test_a_chromosome_takes_the_order_of_species_of_the_allele_table_that_it_joins(
    server, mirror, tmp_path, monkeypatch
):
    """Earlier releases stored the species in the model's order."""
    human = Store(tmp_path / "human")
    add_hg38_model(human, mirror)
    chromosomes = ("chr21", "chr22")
    mafs = {f"{chrom}.maf.gz": gzip.compress(human_maf(chrom, 5000, 2000)) for chrom in chromosomes}
    server.put_folder(f"{HUMAN}/maf", mafs)
    with monkeypatch.context() as patched:
        patched.setattr(StateModel, "nearest_first", lambda model: model.species)
        get(human, "chr21", name="hg38-100way")
    get(human, "chr22", name="hg38-100way")

    table = human.get("hg38-100way-alleles", "alleles")
    first, second = (tracks(table, Interval(chrom, 5000, 5100), states=100).matched for chrom in chromosomes)
    pd.testing.assert_frame_equal(first, second)
    assert set(first.columns[first.any()]) == {"rn6", "panTro4", "galGal4"}
