"""Whatever befalls a command that writes, each data set is whole: old or new."""

import json
import os
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pyarrow.parquet as pq
import pytest

from conatlas.callbacks.constraint.gene import gene_view
from conatlas.data import queries
from conatlas.data.dataset import open_dataset
from conatlas.data.errors import InputError
from conatlas.data.seal import write_seal
from conatlas.data.store import Store
from tests.dashboard import ROOT
from tests.workshop import WRITERS, write_inputs

REWRITER = """import sys, pandas
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.store import Store
for turn in range(60):
    mark = f"{sys.argv[2]}{turn}"
    tables = {"sets": {"gene_set": [mark], "title": "", "genes": 1}}
    tables["members"] = {"gene_set": [mark], "gene": "", "symbol": ""}
    tables = {name: pandas.DataFrame(own) for name, own in tables.items()}
    with Store(sys.argv[1]).draft("contested", Manifest("gene_sets", mark, Credit("")), True) as draft:
        for name, own in tables.items():
            draft.write(name, own)"""


def contents(store):
    datasets, problems = store.scan()
    assert not problems
    files = {own.name: (path for path in own.path.rglob("*") if path.is_file()) for own in datasets}
    return {name: {path: hash(path.read_bytes()) for path in own} for name, own in files.items()}


def age(folder):
    """The same rows in other bytes, so that a mix of old and new files would show."""
    manifest = open_dataset(folder).manifest
    for path in folder.rglob("*.parquet"):
        pq.write_table(pq.read_table(path), path, compression="gzip")
    (folder / "manifest.json").write_text((folder / "manifest.json").read_text() + "\n")
    write_seal(folder, manifest.kind, manifest.links)


@pytest.fixture(scope="module")
def bench(store, tmp_path_factory):
    write_inputs(folder := tmp_path_factory.mktemp("faults"))
    own, env = Store(shutil.copytree(store.root, folder / "store")), os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "tests.interrupter"]
    with subprocess.Popen(
        command, -1, None, subprocess.PIPE, subprocess.PIPE, cwd=folder, env=env, text=True
    ) as helper:

        def run(line, **fault):
            request = {"arguments": [*line.split(), "--store", str(own.root)], **fault}
            print(json.dumps(request), file=helper.stdin, flush=True)
            return json.loads(helper.stdout.readline())

        yield own, run


def test_every_writing_command_survives_a_kill_and_a_full_disk(bench):
    (store, run), chance = bench, random.Random(0)
    for line in (f"{own} --replace" for own in WRITERS):
        before, clean = contents(store), run(line)
        assert not clean["said"], line
        new = contents(store)
        made = [name for name in new if new[name] != before.get(name)]
        faults = [{"kill_at": chance.randrange(len(clean["changes"]))}, {"kill_in_commit": chance.randint(1, 3)}]
        faults.append({"file_limit": chance.randrange(200, 900), "survives": chance.random() < 0.7})
        for fault in faults:
            for name in made:
                age(store.root / name)
            old, said = contents(store), run(line, **fault)["said"]
            assert said == "killed" or (said.startswith("Error") and "free space" in said), (line, fault, said)
            now = contents(store)
            assert now in (old, new), (line, fault)  # a data set and its parts change together
    for line, name in (("remove mm9-30way", "mm9-30way"), ("build", "mm9-30way")):
        for step in count():
            said = run(line, kill_at=step * 2)["said"]
            assert contents(store).get(name) in (None, new[name])
            if said != "killed":
                break
    assert name in contents(store) and not run("remove toy-fit")["said"]
    assert not [*store.root.glob(".draft-*"), *store.root.glob(".commit")]


def test_a_fetch_that_is_killed_or_fills_the_disk_goes_on_later(bench, mirror):
    (store, run), chance = bench, random.Random(0)
    before, stages = contents(store), []
    for fault in ({"file_limit": 5000}, *({"kill_at": chance.randrange(5, 40)} for _ in range(3))):
        said = run(f"fetch --mirror {mirror}", **fault)["said"]
        assert said == "killed" or "free space" in said, (fault, said)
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
            assert not problems and (not seen or "contested" in (own.name for own in datasets))
            with suppress(InputError):  # not there yet, or replaced while it was read
                own = own_store.get("contested", "gene_sets")
                assert {queries.table(own, name)["gene_set"][0] for name in ("sets", "members")} == {own.title}
                seen.add(own.title)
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
        list(gene_view(own_store, old, "SCN2A"))
    blocks = gene_view(own_store, own_store.get(old.name, "constraint"), "SCN2A")
    assert any(block.title.startswith("pLI 0.25") for block in blocks)
