import gzip
import io

import numpy as np
import pandas as pd
import pytest

from conatlas.data import segments, sorting
from conatlas.data.errors import InputError
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.positional import positional
from conatlas.data.segments import BINS, SegmentReader
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.region import Interval, tracks
from conatlas.pipeline.conshmm.states import segment_order
from conatlas.pipeline.conshmm.states.lookup import states_at
from conatlas.pipeline.conshmm.states.segmentations import import_segmentation
from conatlas.pipeline.io import stream

STATES = 5
LENGTH = 4_000_000


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """So that a few hundred rows cross every kind of boundary, and are merged in several passes."""
    monkeypatch.setattr(stream, "BLOCK_CHARACTERS", 2000)
    monkeypatch.setattr(segment_order, "ROW_GROUP", 70)
    monkeypatch.setattr(segments, "ROW_GROUP", 70)
    monkeypatch.setattr(segments, "BINS_AT_ONCE", 40)
    for name, value in {"RUN_ROWS": 60, "BATCH_ROWS": 11, "MERGED_AT_ONCE": 3, "ROW_GROUP": 90}.items():
        monkeypatch.setattr(sorting, name, value)


@pytest.fixture(scope="module")
def rows():
    """Short segments, long ones and gaps, on chromosomes that are in no alphabetical order."""
    random = np.random.default_rng(1)
    edges = np.unique([*random.integers(5, LENGTH, 150), *random.integers(95_000, 105_000, 150), 100_000, 110_000])
    one = pd.DataFrame({"start": edges[:-1], "end": edges[1:], "state": random.integers(1, STATES + 1, len(edges) - 1)})
    frames = [one[random.random(len(one)) < 0.9].assign(chrom=chrom) for chrom in ("chr2", "chr10")]
    return pd.concat([*frames, one.head(3).assign(chrom="chr1")], ignore_index=True)[["chrom", "start", "end", "state"]]


def imported(folder, rows, pack=bytes):
    text = rows if isinstance(rows, str) else rows.to_csv(sep="\t", header=False, index=False)
    manifest = Manifest("segmentation", "s", Credit("test"), assembly="hg38")
    return import_segmentation(Store(folder), "s", manifest, "s.bed", io.BytesIO(pack(text.encode())), states=STATES)


def contents(dataset):
    return {path.relative_to(dataset.path): path.read_bytes() for path in dataset.path.rglob("*.parquet")}


def state_of_each_base(rows, chrom):
    states = np.zeros(2 * LENGTH, np.int8)
    for row in rows[rows["chrom"] == chrom].itertuples():
        states[row.start : row.end] = row.state
    return states


def test_sorted_rows_are_stored_without_sorting(tmp_path, rows, monkeypatch):
    monkeypatch.delattr(segment_order, "sorted_frames")
    stored = pd.concat(pd.DataFrame(block._asdict()) for block in SegmentReader(imported(tmp_path, rows)))
    assert stored.to_numpy().tolist() == rows.sort_values(["chrom", "start"]).to_numpy().tolist()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("disorder", ["shuffled", "first row last"])
def test_unsorted_rows_give_the_same_files(tmp_path, rows, disorder, pack):
    unsorted = rows.sample(frac=1, random_state=0) if disorder == "shuffled" else pd.concat([rows[1:], rows[:1]])
    assert contents(imported(tmp_path / "unsorted", unsorted, pack)) == contents(imported(tmp_path / "sorted", rows))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# a\nchr1\t0\t5\tE1\nchr1\t4\t8\tE2\n", "line 3: two intervals overlap at chr1:5, .* line 2"),
        ("chr1\t4\t8\tE2\nchr2\t0\t5\tE1\nchr1\t0\t5\tE1\n", "line 3: two intervals overlap at chr1:5, .* line 1"),
        ("chr1\t0\t5\tE1\nchr1\t0\t5\tE1\n", "line 2: two intervals overlap at chr1:1, .* line 1"),
        ("chr1\t0\t5\tE1\nchr1\t0x10\t20\tE1\n", "line 2: needs a sequence, a start"),
        ("chr1\t-1\t5\tE1\n", "line 1: needs a sequence, a start"),
        ("chr1\t1\t1000000000000\tE1\n", "line 1: needs a sequence, a start"),
        ("chrom\tstart\tend\tstate\nchr1\tNA\t5\tE1\n", "line 2: needs a sequence, a start"),
    ],
)
def test_a_fault_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        imported(tmp_path, text)
    assert not Store(tmp_path).exists("s")


def test_an_overlap_between_two_blocks_of_lines_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "BLOCK_CHARACTERS", 12)
    with pytest.raises(InputError, match=r"line 2: two intervals overlap"):
        imported(tmp_path, "chr1\t0\t5\tE1\nchr1\t4\t8\tE2\n")


@pytest.mark.parametrize("has_bins", [True, False], ids=["with bins", "as release 0.3 stored it"])
def test_a_region_counts_every_base_once(tmp_path, rows, monkeypatch, has_bins):
    if not has_bins:
        monkeypatch.setattr(segments, "ROW_GROUP", len(rows))
    dataset = imported(tmp_path, rows)
    assert positional(dataset, BINS).chromosomes == (["chr10", "chr2"] if has_bins else [])
    by_base = state_of_each_base(rows, "chr10")
    for start, end in [(0, LENGTH), (1_234_567, 3_000_000), (90_001, 400_000), (99_900, 100_100)]:
        found = tracks(dataset, Interval("chr10", start, end), STATES)
        bins = by_base[found.states.index[0] :][: len(found.states) * found.width].reshape(-1, found.width)
        for state in range(1, STATES + 1):
            assert found.states[state].tolist() == (bins == state).sum(axis=1).tolist()


def test_a_wide_view_reads_no_segments(tmp_path, rows, monkeypatch):
    dataset = imported(tmp_path, rows)
    monkeypatch.setattr(SegmentReader, "_read", lambda *_: pytest.fail("segments were read"))
    on_chr2 = rows[rows["chrom"] == "chr2"]
    counts = tracks(dataset, Interval("chr2", 0, 240_000_000), STATES).states
    assert counts.to_numpy().sum() == (on_chr2["end"] - on_chr2["start"]).sum()


def test_scattered_sites_get_their_states(tmp_path, rows):
    edges = np.r_[rows["start"], rows["start"] - 1, rows["end"], 0]
    starts = pd.Series(np.random.default_rng(0).permutation(edges), index=np.zeros(len(edges), int))
    dataset = imported(tmp_path, rows)
    states = states_at(dataset, np.full(len(starts), "10"), starts)
    assert states.index.equals(starts.index)
    assert states.fillna(0).tolist() == state_of_each_base(rows, "chr10")[starts].tolist()
    assert states_at(dataset, pd.Series(["chr3", None, "chr2"]), pd.Series([100_000, 100_000, None])).isna().all()
