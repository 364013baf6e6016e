"""Fetching a genome from a loopback server laid out as UCSC's is. Waits are skipped."""

import errno
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from conatlas.data.errors import InputError
from conatlas.data.genome import GenomeReader
from conatlas.data.sources import published_files
from conatlas.data.store import Store
from conatlas.pipeline.datasets import download, human_genomes
from conatlas.pipeline.datasets.fetch import OFFERS, fetch, offer_names
from conatlas.pipeline.genome.sequence import save_genome
from tests.conftest import quiet
from tests.dashboard import CONATLAS, ROOT
from tests.makers import full_length_genome, makers_server, twobit

CHUNK = download.CHUNK_BYTES
LENGTH = 40 * CHUNK  # bases, so that the file has ten chunks
NAME = "GRCh38-genome"
FOLDER = "hgdownload.soe.ucsc.edu/goldenPath/hg38/bigZips"


TEXT = np.random.default_rng(1).choice(np.frombuffer(b"ACGT", np.uint8), LENGTH).tobytes().decode()
GENOME = twobit({"chr1": TEXT, "chrM": "GATC"})


class Cancelled(BaseException):
    pass


@pytest.fixture
def server(monkeypatch):
    with makers_server() as makers:
        makers.use(monkeypatch)
        monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=quiet, time=time.time))
        yield makers


@pytest.fixture
def ucsc(server, monkeypatch):
    """Both builds are one short chromosome."""
    for build in ("GRCh37", "GRCh38"):
        monkeypatch.setitem(human_genomes.CHROMOSOME_LENGTHS, build, {"chr1": LENGTH})
        server.put_genome(build, GENOME)
    monkeypatch.setattr(download, "SECONDS_BETWEEN_REPORTS", 0)
    return server


@pytest.fixture
def empty(tmp_path):
    return Store(tmp_path / "empty")


def get(store, progress=quiet, mirror=None, **options):
    return fetch(store, mirror, progress, names=["GRCh38"], **options)


def stored_text(store, chrom="chr1", start=0, end=LENGTH):
    bases = GenomeReader(store.get(NAME, "genome")).between(chrom, start, end)
    return np.frombuffer(b"ACGTN", np.uint8)[bases].tobytes().decode()


def bytes_left(store):
    return sum(path.stat().st_size for path in store.work_folder().rglob("*") if path.is_file())


def cancel(store, at="Downloading", after=3 * CHUNK):
    def progress(done, total, text):
        if text.startswith(at) and done >= after:
            raise Cancelled

    with pytest.raises(Cancelled):
        get(store, progress)


def test_a_genome_is_stored_once_and_its_download_deleted(ucsc, empty):
    steps = []
    assert not OFFERS["GRCh38"].is_in(empty)
    assert get(empty, lambda *step: steps.append(step)).added == [NAME]
    manifest = empty.get(NAME, "genome").manifest
    assert (manifest.origin, manifest.assembly) == ("published", "GRCh38")
    assert stored_text(empty) == TEXT and stored_text(empty, "chrM", 0, 4) == "GATC"
    assert (CHUNK, len(GENOME), "Downloading hg38.2bit: 0 of 1 MB") in steps
    assert OFFERS["GRCh38"].is_in(empty) and not bytes_left(empty)
    assert not get(empty).added and ucsc.starts == [0]
    assert get(empty, everything=True).added == [NAME]


def test_hg19s_mitochondrion_is_not_stored_as_grch37s(ucsc, empty):
    fetch(empty, None, quiet, names=["hg19"])
    genome = empty.get("GRCh37-genome", "genome")
    assert list(GenomeReader(genome).sizes) == ["chr1"] and "without chrM" in genome.manifest.credit.source


def test_names_in_any_spelling():
    assert offer_names(["hg38", "grch38.p14", "b37", "gnomAD_v4.1"]) == ["GRCh38", "GRCh37", "gnomad-4.1"]
    assert offer_names([]) == ["published"]
    with pytest.raises(InputError, match=r"“mm10”.*GRCh38, GRCh37, gnomad-4\.1"):
        offer_names(["hg38", "mm10"])


def test_any_number_of_breaks_is_survived_while_each_brings_more(ucsc, empty):
    ucsc.breaks = [CHUNK] * 8
    assert get(empty).added == [NAME] and stored_text(empty) == TEXT
    assert ucsc.starts == [CHUNK * number for number in range(9)]


def test_breaks_that_bring_nothing_end_the_run_and_the_next_goes_on(ucsc, empty):
    ucsc.breaks = [2 * CHUNK] + [0] * 5
    assert "broke off" in get(empty).failed[NAME]
    assert get(empty).added == [NAME] and ucsc.starts[-1] == 2 * CHUNK and stored_text(empty) == TEXT


def test_a_server_that_ignores_range_is_read_from_the_start(ucsc, empty):
    cancel(empty)
    ucsc.heeds_range = False
    assert get(empty).added == [NAME] and ucsc.starts == [0, 0] and stored_text(empty) == TEXT


@pytest.mark.parametrize("heeds_if_range", [True, False])
def test_a_file_that_changed_meanwhile_is_not_joined_to_the_old_part(ucsc, empty, heeds_if_range):
    cancel(empty)
    ucsc.heeds_if_range = heeds_if_range
    ucsc.put_genome("GRCh38", twobit({"chr1": TEXT[::-1]}))
    assert get(empty).added == [NAME] and stored_text(empty) == TEXT[::-1]


def test_a_run_that_ends_while_importing_does_not_download_again(ucsc, empty):
    cancel(empty, at="Importing", after=0)
    assert not empty.exists(NAME)
    assert get(empty).added == [NAME] and ucsc.starts == [0]


def test_a_wrong_checksum_leaves_nothing(ucsc, empty):
    ucsc.put_genome("GRCh38", GENOME, md5="f" * 32)
    assert "checksum" in get(empty).failed[NAME]
    assert not empty.exists(NAME) and not bytes_left(empty)


def test_a_file_that_the_makers_do_not_list_is_not_downloaded(ucsc, empty):
    ucsc.put(f"{FOLDER}/md5sum.txt", b"<html>Please log in</html>")
    assert "no checksum for hg38.2bit" in get(empty).failed[NAME] and not ucsc.starts


def test_the_other_build_is_refused_by_its_true_lengths(server, empty):
    server.put_genome("GRCh38", full_length_genome("GRCh37", {}))
    assert "its chr1 has 249,250,621 bases, and GRCh38's has 248,956,422" in get(empty).failed[NAME]
    assert not empty.exists(NAME) and not bytes_left(empty)


@pytest.mark.parametrize(("build", "name"), [("GRCh37", "hg19"), ("GRCh38", "hg38")])
def test_ucscs_own_lengths_pass_and_none_may_be_missing(mirror, build, name):
    lines = (mirror / f"conshmm/chrom_sizes/{name}.txt").read_text().splitlines()
    lengths = {chrom: int(size) for chrom, size in map(str.split, lines)}
    human_genomes.check_lengths(lengths, build, name)
    del lengths["chrY"]
    with pytest.raises(InputError, match="it has no chrY"):
        human_genomes.check_lengths(lengths, build, name)


def test_too_little_room_is_told_before_the_server_is_asked(ucsc, empty, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1_500_000_000))
    problem = get(empty).failed[NAME]
    assert "needs 1,685 MB" in problem and "has 1,500 MB" in problem and not ucsc.starts


def test_a_disk_that_fills_while_importing_keeps_the_download(ucsc, empty):
    def fill(*_):
        raise OSError(errno.ENOSPC, "full")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(human_genomes, "write_genome", fill)
        assert "no more room" in get(empty).failed[NAME] and not empty.exists(NAME)
    assert get(empty).added == [NAME] and ucsc.starts == [0]


def test_a_second_run_waits_for_the_first_and_downloads_nothing(ucsc, empty):
    ucsc.pause_after = 2 * CHUNK
    with ThreadPoolExecutor() as pool:
        first = pool.submit(get, empty)
        while not ucsc.starts and not first.done():
            time.sleep(0.01)
        try:
            second = get(empty, lambda done, total, text: text.startswith("Waiting") and ucsc.go_on.set())
        finally:
            ucsc.go_on.set()
    assert first.result().added == [NAME] and not second.added and not second.failed
    assert ucsc.starts == [0] and stored_text(empty) == TEXT


def test_a_genome_of_the_users_own_is_never_replaced(ucsc, empty):
    sequences = [("chr1", np.zeros(4, np.uint8))]
    save_genome(empty, NAME, sequences, path=Path(__file__), assembly="GRCh38", progress=quiet)
    assert "of your own" in get(empty, everything=True).failed[NAME] and not ucsc.starts


def test_a_mirror_serves_by_host_and_path_and_says_what_it_lacks(ucsc, empty, tmp_path):
    folder = tmp_path / FOLDER
    problem = get(empty, mirror=tmp_path).failed[NAME]
    assert f"https://{FOLDER}/hg38.2bit" in problem and str(folder) in problem and "unset CONATLAS_MIRROR" in problem
    folder.mkdir(parents=True)
    (folder / "md5sum.txt").write_bytes(ucsc.files[f"{FOLDER}/md5sum.txt"][0])
    (folder / "hg38.2bit").write_bytes(GENOME[:-1])
    assert "checksum" in get(empty, mirror=tmp_path).failed[NAME]
    (folder / "hg38.2bit").write_bytes(GENOME)
    assert get(empty, mirror=tmp_path).added == [NAME] and stored_text(empty) == TEXT
    assert (folder / "hg38.2bit").exists() and not ucsc.starts


def test_the_command_goes_on_after_a_full_disk_and_after_a_kill(server, own_store):
    server.put_genome("GRCh38", full_length_genome("GRCh38", {("chr2", 165_342_463): "ACGTTGA"}))
    partial = own_store.work_folder() / "downloads" / FOLDER / "hg38.2bit"
    command = [*CONATLAS, "fetch", "hg38", "--store", str(own_store.root)]
    options = {"cwd": ROOT, "env": os.environ | server.environment, "text": True}

    limited = ["bash", "-c", 'ulimit -f 1024; exec "$@"', "bash", *command]  # KiB
    full = subprocess.run(limited, capture_output=True, **options)
    assert full.returncode and "no more room" in full.stderr
    assert full.stderr.startswith("GRCh38 genome: about 835 MB to download from UCSC.")

    server.pause_after = 2**20
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
        while partial.stat().st_size < 2**21 and process.poll() is None:
            time.sleep(0.02)
        process.kill()

    last = subprocess.run(command, capture_output=True, **options)
    assert last.stdout == f"Added {NAME}.\n" and "of 62 MB" in last.stderr and last.stderr.count("\n") < 50
    assert server.starts == [0, 2**20, 2**21] and not bytes_left(own_store)
    assert stored_text(own_store, "chr2", 165_342_462, 165_342_471) == "NACGTTGAN"


def test_the_size_that_is_shown_for_the_published_data_is_theirs(mirror):
    megabytes = sum((mirror / path).stat().st_size for path in published_files()) / 1e6
    assert OFFERS["published"].megabytes == pytest.approx(megabytes, rel=0.1)
