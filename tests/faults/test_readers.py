"""Damaged input gives a result or a clear error: never a traceback, and never a hang."""

import gzip
import os
import re
import shutil
import signal
from contextlib import chdir, suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conatlas.cli.main import main
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.constraint.comparisons import read_gene_scores
from conatlas.pipeline.denovo.children import read_children
from conatlas.pipeline.denovo.rate_tables import read_rates
from conatlas.pipeline.genome.genes.sets import read_sets
from conatlas.pipeline.io.source import Source
from tests import made_up
from tests.workshop import GENES, WRITERS, write_inputs

EXAMPLES = int(os.environ.get("CONATLAS_FUZZ", 15))
SECONDS = 60
MODEL = "--assembly mm10 --name fuzzed --replace"
TRACK = "scores import {} --assembly other --name fuzzed-scores --replace"
COMMANDS = {
    "genome.fa": f"mutability {GENES} --out o.tsv",
    "genes.gtf": f"mutability {GENES} --out o.tsv",
    "genes.gff3": "genes import {} --assembly other --replace",
    "genes.bed": "genes import {} --assembly other --replace",
    "trinucleotides.txt": f"mutability {GENES} --trinucleotides {{}} --out o.tsv",
    "depth.bedgraph": f"mutability {GENES} --depth {{}} --out o.tsv",
    "counts.tsv": "constraint --counts {} --calibration exac-constraint --out o.tsv",
    "variants.vcf": "annotate {} --assembly toy --out o.vcf",
    "variants.tsv": "annotate {} --assembly toy --out o.tsv",
    "model.txt": f"states import {{}} {MODEL}",
    "emissions.txt": f"states import {{}} {MODEL}",
    "tree.nwk": f"states import model.txt --tree {{}} {MODEL}",
    "enrichments.txt": f"states import model.txt --enrichments {{}} {MODEL}",
    "species.tsv": f"states import model.txt --species {{}} {MODEL}",
    "segments.bed": f"states import model.txt --segmentation {{}} {MODEL}",
    "peaks.bed": "states enrich toy-segments {} --out o.tsv",
    "lift.chain": "states compare toy-segments toy-segments --chain {}",
    "states.maf": "states segment {} --reference mm10 --model toy --out o.bed",
    "alleles.tsv": "states import-alleles {} --model toy --name fuzzed-alleles --replace",
    "class.ins": "fitcons fit {} --out o.tsv",
    "cadd.tsv": TRACK,
    "track.wig": TRACK,
    "chr1.rates": TRACK,
    "labelled.tsv": "scores evaluate {} --match consequence,frequency,locality --out o.tsv",
}
UPLOADS = {
    **dict.fromkeys(
        ("calls.tsv", "calls.xlsx", "calls.vcf"), lambda source, store, _: made_up.run(store, source.data).by_gene
    ),
    "children.tsv": lambda source, *_: read_children(source),
    "rates.tsv": lambda source, _, index: read_rates(source, index),
    "sets.gmt": lambda source, _, index: read_sets(source, index),
    "gene_scores.tsv": lambda source, _, index: read_gene_scores(source, index),
}
ODD_NUMBERS = [b"-1", b"0", b"2147483648", b"9" * 20, b"1e999", b"nan", b"0.5"]
ODD_BYTES = [b".", b"x", b'"', b"\t", b"\n", b"\0", b"\xff"]
ODD = [b"", *ODD_NUMBERS, *ODD_BYTES, "²".encode(), "٣".encode(), b"(" * 2000, b"#", b"N"]
edits = st.lists(
    st.tuples(
        st.sampled_from(["word"] * 4 + ["cut", "drop", "repeat", "insert", "gzip"]),
        st.integers(0, 10**6),
        st.sampled_from(ODD),
    ),
    min_size=1,
    max_size=3,
)


def damaged(data, changes):
    for how, number, odd in changes:
        lines = data.splitlines(keepends=True) or [b""]
        words = list(re.finditer(rb"[\w.+-]+|\Z", data))
        number = number * 2654435761 % 2**31  # Hypothesis favours small numbers
        offset = number % (len(data) + 1)
        line = number % len(lines)
        word = words[number % len(words)]
        data = {
            "word": data[: word.start()] + odd + data[word.end() :],
            "cut": data[:offset],
            "drop": b"".join(lines[:line] + lines[line + 1 :]),
            "repeat": b"".join(lines[: line + 1] + lines[line:]),
            "insert": data[:offset] + odd + data[offset:],
            "gzip": gzip.compress(data, mtime=0)[: offset or None],
        }[how]
    return data


def run(line):
    with pytest.raises(SystemExit) as ended:
        main([*line.split(), "--store", "store"])
    return ended.value.code


@pytest.fixture(scope="module")
def folder(store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("readers")
    write_inputs(folder)
    shutil.copytree(store.root, folder / "store")
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"no answer in {SECONDS} s"))
    with chdir(folder):
        assert not any(run(WRITERS[number]) for number in (0, 1, 6, 7))
        yield folder


@pytest.mark.parametrize("file", [*COMMANDS, *UPLOADS])
def test_damaged_input(folder, index, file):
    whole = Path(file).read_bytes()

    def read():
        if file in COMMANDS:
            return run(COMMANDS[file].format(file))
        UPLOADS[file](Source.open(Path(file)), Store(Path("store")), index)
        return None

    @settings(max_examples=EXAMPLES, report_multiple_bugs=False)
    @given(edits)
    def check(changes):
        Path(file).write_bytes(damaged(whole, changes))
        signal.alarm(SECONDS)
        try:
            with suppress(InputError):
                message = read()
                if message:
                    assert message.startswith("Error: ")
                    assert len(message) < 1000
                    assert "None" not in message
        finally:
            signal.alarm(0)
            Path(file).write_bytes(whole)

    assert not read()
    check()


def test_a_bigwig_block_that_does_not_unpack(folder):
    whole = Path("depth.bw").read_bytes()
    block = whole.index(b"\x78\x9c")
    Path("bad.bw").write_bytes(whole[: block + 2] + b"\xff" * 8 + whole[block + 10 :])
    assert "damaged bigWig" in run(TRACK.format("bad.bw"))
