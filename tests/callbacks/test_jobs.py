"""The job runner, and who may start what, without a browser."""

import errno
import gzip
import io
import threading
import time

import pytest

from conatlas.callbacks import data, fetching, uploads
from conatlas.callbacks.jobs import FAULT, MOST_ENDED, Jobs
from conatlas.callbacks.site import Site, problem
from conatlas.components.blocks import Note
from conatlas.components.panels import note
from conatlas.components.report import report_parts
from conatlas.data.errors import InputError
from conatlas.data.messages import as_keywords, fetch_hint
from conatlas.pipeline.datasets.fetch import OFFERS
from conatlas.pipeline.io.reporting import reporting
from conatlas.pipeline.io.source import Source
from tests import made_up


class Gated:
    """Work that reports a quarter done, and then waits to be let through."""

    def __init__(self):
        self.begun = threading.Event()
        self.gate = threading.Event()

    def __call__(self, progress):
        progress(1, 4, "chr1")
        self.begun.set()
        assert self.gate.wait(60)
        try:
            progress(4, 4, "chr2")
        except Exception:
            return "Swallowed."
        return "Finished."


def ended(job):
    deadline = time.monotonic() + 60
    while job.active:
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return job.state, job.message


def raising(error):
    def work(_):
        raise error

    return work


@pytest.fixture(autouse=True)
def empty_mirror(tmp_path, monkeypatch):
    """No test here can reach the makers' addresses."""
    (tmp_path / "mirror").mkdir()
    monkeypatch.setenv("CONATLAS_MIRROR", str(tmp_path / "mirror"))


def test_a_job_shows_its_progress_and_then_its_message():
    work = Gated()
    job = Jobs().start("a", "A", work)
    assert work.begun.wait(60)
    assert (job.state, job.fraction, job.message) == ("running", 0.25, "chr1")
    work.gate.set()
    assert ended(job) == ("done", "Finished.")


def test_the_same_work_is_not_started_twice_until_it_has_ended():
    jobs = Jobs()
    work = Gated()
    first = jobs.start("a", "A", work)
    assert jobs.start("a", "A", work) is first
    work.gate.set()
    ended(first)
    again = jobs.start("a", "A", work)
    assert [job.id for job in jobs.seen_by(owner=True)] == [again.id] != [first.id]


def test_jobs_wait_their_turn_and_a_cancelled_one_never_starts():
    jobs = Jobs(at_once=1)
    works = [Gated() for _ in range(3)]
    first, second, third = (jobs.start(key, key, work) for key, work in zip("abc", works, strict=True))
    assert [first.state, second.state, third.state] == ["running", "queued", "queued"]
    jobs.cancel(second.id, owner=True)
    for work in works:
        work.gate.set()
    assert ended(third) == ("done", "Finished.")
    assert second.state == "cancelled"
    assert not works[1].begun.is_set()


def test_a_running_job_stops_at_its_next_report_even_if_it_catches_exceptions():
    jobs = Jobs()
    work = Gated()
    job = jobs.start("a", "A", work)
    assert work.begun.wait(60)
    jobs.cancel(job.id, owner=True)
    work.gate.set()
    assert ended(job) == ("cancelled", "")


@pytest.mark.parametrize(
    ("error", "said", "logged"),
    [
        (InputError("patient-17 is no state."), "patient-17 is no state.", ""),
        (OSError(errno.ENOSPC, "patient-17"), "disk is full", ""),
        (MemoryError(), "out of memory", ""),
        (KeyError("patient-17"), FAULT, "KeyError"),
        (SystemExit("patient-17"), FAULT, "SystemExit"),
    ],
)
def test_a_failure_is_told_frees_its_place_and_quotes_nothing_in_the_log(caplog, error, said, logged):
    jobs = Jobs(at_once=1)
    failing = jobs.start("a", "A", raising(error))
    assert ended(jobs.start("b", "B", lambda _: "Next.")) == ("done", "Next.")
    assert failing.state == "failed"
    assert said in failing.message
    assert [record.getMessage().split()[0] for record in caplog.records] == logged.split()
    assert "patient-17" not in caplog.text


def test_only_the_owner_sees_cancels_or_dismisses_a_private_job():
    jobs = Jobs()
    work = Gated()
    private = jobs.start("a", "Private", work)
    jobs.start("b", "Public", work, private=False)
    assert [job.title for job in jobs.seen_by(owner=False)] == ["Public"]
    jobs.cancel(private.id, owner=False)
    jobs.dismiss(private.id, owner=True)  # too early
    work.gate.set()
    assert ended(private) == ("done", "Finished.")
    jobs.dismiss(private.id, owner=False)
    assert len(jobs.seen_by(owner=True)) == 2
    jobs.dismiss(private.id, owner=True)
    assert [job.title for job in jobs.seen_by(owner=True)] == ["Public"]


def test_only_the_latest_outcomes_are_kept():
    jobs = Jobs()
    titles = [str(number) for number in range(MOST_ENDED + 3)]
    for title in titles:
        ended(jobs.start(title, title, lambda _: ""))
    assert [job.title for job in jobs.seen_by(owner=True)] == titles[3:]


@pytest.mark.parametrize("name", OFFERS)
def test_a_read_only_server_fetches_nothing_and_says_what_to_do(store, name):
    site = Site(store, writable=False)
    with pytest.raises(InputError, match="read-only"):
        fetching.start(site, name)
    assert not site.visible_jobs()
    assert f"conatlas fetch {name}" in fetching.button(site, name).children


@pytest.mark.parametrize("name", ["GRCh37", "GRCh38", "gnomad-4.1"])
def test_a_large_download_takes_the_token(store, name):
    site = Site(store).guarded_by(lambda: False)
    with pytest.raises(InputError, match="open the link"):
        fetching.start(site, name)
    assert not site.jobs.seen_by(owner=True)


def test_a_fetch_that_adds_nothing_fails_with_the_cause(own_store):
    site = Site(own_store).guarded_by(lambda: False)
    state, message = ended(fetching.start(site, "published"))
    assert state == "failed"
    assert "Not added: samocha2014" in message
    assert len(site.visible_jobs()) == 1


def test_the_button_names_the_download_its_maker_and_its_size(store, monkeypatch):
    monkeypatch.delenv("CONATLAS_MIRROR")
    offer = OFFERS["GRCh38"]
    label = fetching.button(Site(store), "GRCh38").children
    assert offer.title in label
    assert f"UCSC ({offer.megabytes:.0f} MB)" in label


def test_an_errors_download_reaches_the_page_and_the_report():
    shown = problem(InputError(f"It needs a genome{fetch_hint('GRCh37')}.", fetch="GRCh37"))
    assert note(shown).children[-1].id["offer"] == "GRCh37"
    assert "a genome. Run `conatlas fetch GRCh37`" in "".join(report_parts("", {"Summary": [shown]}, as_keywords))
    assert note(Note("All is well.")).children == ["All is well."]


def test_an_import_is_the_owners_and_reports_its_reading(own_store):
    site = Site(own_store)
    form = dict.fromkeys(data.FIELDS, "") | {"name": "toy", "assembly": "mm10"}
    files = {"model_file": made_up.model_text().encode(), "segmentation": gzip.compress(made_up.SEGMENTS.encode())}
    receipts = {key: uploads.hold(site, Source(key, contents)) for key, contents in files.items()}
    job = data._start_import(site, form, receipts)
    assert ended(job)[0] == "done"
    assert job.fraction == 1
    assert own_store.exists("toy-segments")
    assert not site.jobs.seen_by(owner=False)


def test_a_reporting_stream_gives_the_same_bytes_and_its_position():
    contents = bytes(range(250)) * 10_000
    positions = []
    stream = reporting(io.BytesIO(contents), "Reading", lambda done, total, _: positions.append(done / total))
    assert b"".join(iter(lambda: stream.read(1000), b"")) == contents
    assert positions[:3] == [0.4, 0.8, 1]
