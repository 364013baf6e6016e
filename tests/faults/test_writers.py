"""Whatever befalls a command that writes, each data set is whole: old or new."""

import json
import os
import random
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from typing import NamedTuple

import pyarrow.parquet as pq
import pytest

from conatlas.data import queries
from conatlas.data.dataset import open_dataset
from conatlas.data.errors import InputError
from conatlas.data.seal import write_seal
from conatlas.data.store import Store
from tests.dashboard import ROOT
from tests.gene_page import gene_blocks
from tests.workshop import WRITERS, write_inputs

REWRITER = """import sys, pandas
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.store import Store
for turn in range(60):
    mark = f"{sys.argv[2]}{turn}"
    tables = {"sets": {"gene_set": [mark], "title": "", "genes": 1}}
    tables["members"] = {"gene_set": [mark], "gene": "", "symbol": ""}
    manifest = Manifest("gene_sets", mark, Credit(""))
    with Store(sys.argv[1]).draft("contested", manifest, replace=True) as draft:
        for name, columns in tables.items():
            draft.write(name, pandas.DataFrame(columns))"""


class Bench(NamedTuple):
    store: Store
    run: Callable  # a command line, and a fault as tests/interrupter.py takes it


def contents(store):
    datasets, problems = store.scan()
    assert not problems
    return {dataset.name: file_hashes(dataset.path) for dataset in datasets}


def file_hashes(folder):
    return {path: hash(path.read_bytes()) for path in folder.rglob("*") if path.is_file()}


def age(folder):
    """The same rows in other bytes, so that a mix of old and new files would show."""
    manifest = open_dataset(folder).manifest
    for path in folder.rglob("*.parquet"):
        pq.write_table(pq.read_table(path), path, compression="gzip")
    (folder / "manifest.json").write_text((folder / "manifest.json").read_text() + "\n")
    write_seal(folder, manifest.kind, manifest.links)


@pytest.fixture(scope="module")
def bench(store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    write_inputs(folder)
    copied = Store(shutil.copytree(store.root, folder / "store"))
    with subprocess.Popen(
        [sys.executable, "-m", "tests.interrupter"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        text=True,
    ) as interrupter:

        def run(line, **fault):
            request = {"arguments": [*line.split(), "--store", str(copied.root)], **fault}
            print(json.dumps(request), file=interrupter.stdin, flush=True)
            return json.loads(interrupter.stdout.readline())

        yield Bench(copied, run)


def random_faults(chance, changes):
    """For a command that makes so many changes to the disk: a kill, a kill within its commit, and a full disk."""
    return [
        {"kill_at": chance.randrange(changes)},
        {"kill_in_commit": chance.randint(1, 3)},
        {"file_limit": chance.randrange(200, 900), "survives": chance.random() < 0.7},
    ]


def test_every_writing_command_survives_a_kill_and_a_full_disk(bench):
    store, run = bench
    chance = random.Random(0)
    for writer in WRITERS:  # in order, since each uses what earlier ones stored
        line = f"{writer} --replace"
        before = contents(store)
        clean = run(line)
        assert not clean["said"], line
        new = contents(store)
        made = [name for name in new if new[name] != before.get(name)]
        for fault in random_faults(chance, len(clean["changes"])):
            for name in made:
                age(store.root / name)
            old = contents(store)
            said = run(line, **fault)["said"]
            assert said == "killed" or (said.startswith("Error") and "free space" in said), (line, fault, said)
            assert contents(store) in (old, new), (line, fault)  # a data set and its parts change together
    assert not run("remove toy-fit")["said"]
    assert not leftovers(store)


def test_removing_and_rebuilding_survive_a_kill_at_any_step(bench):
    store, run = bench
    whole = contents(store)["mm9-30way"]
    for line in ("remove mm9-30way", "build"):
        for step in count(step=2):
            said = run(line, kill_at=step)["said"]
            assert contents(store).get("mm9-30way") in (None, whole)
            if said != "killed":
                break
    assert "mm9-30way" in contents(store)
    assert not leftovers(store)


def leftovers(store):
    return [*store.root.glob(".draft-*"), *store.root.glob(".commit")]


def test_a_fetch_that_is_killed_or_fills_the_disk_goes_on_later(bench, mirror):
    store, run = bench
    chance = random.Random(0)
    before = contents(store)
    stages = []
    for fault in ({"file_limit": 5000}, *({"kill_at": chance.randrange(5, 40)} for _ in range(3))):
        said = run(f"fetch --mirror {mirror}", **fault)["said"]
        assert said == "killed" or "no more room" in said, (fault, said)
        stages.append(contents(store))
    assert not run(f"fetch --mirror {mirror}")["said"]
    whole = contents(store)
    assert len(before) < len(stages[-1]) < len(whole)
    assert all(files == whole[name] for stage in stages for name, files in stage.items())


def test_a_full_disk_leaves_an_earlier_analysis_whole(bench, tmp_path):
    _, run = bench
    assert not run(f"dnm calls.tsv --trios 9 --out {tmp_path}")["said"]
    earlier = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "free space" in run(f"dnm calls.tsv --trios 90 --out {tmp_path}", file_limit=100_000)["said"]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == earlier


def test_two_writers_at_once_never_show_a_reader_a_mix(own_store):
    writers = [subprocess.Popen([sys.executable, "-c", REWRITER, own_store.root, name], cwd=ROOT) for name in "ab"]

    def read(_):
        seen = set()
        while any(writer.poll() is None for writer in writers):
            datasets, problems = own_store.scan()
            assert not problems
            if seen:
                assert "contested" in [dataset.name for dataset in datasets]
            with suppress(InputError):  # not there yet, or replaced while it was read
                dataset = own_store.get("contested", "gene_sets")
                assert {queries.table(dataset, name)["gene_set"][0] for name in ("sets", "members")} == {dataset.title}
                seen.add(dataset.title)
        return seen

    with ThreadPoolExecutor(2) as readers:
        assert all(len(seen) > 1 for seen in readers.map(read, range(2)))
    assert [writer.returncode for writer in writers] == [0, 0]
    assert own_store.get("contested", "gene_sets").title in ("a59", "b59")


def test_a_rebuild_under_a_reader_is_noticed_and_then_picked_up(own_store):
    old = own_store.get("exac-constraint", "constraint")
    own_store.put(
        old.name, old.manifest, {"constraint": queries.table(old, "constraint").assign(pli=0.25)}, replace=True
    )
    with pytest.raises(InputError, match="replaced or removed"):
        queries.gene_rows(old, "constraint", "SCN2A")
    (releases,) = (block.table for block in gene_blocks(own_store, "SCN2A") if block.title == "Constraint")
    assert releases.set_index("release").loc[old.name, "pli"] == 0.25
