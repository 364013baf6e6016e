"""Small files that ask for a great deal of memory are refused before they get it."""

import gzip
import io
import subprocess
import sys

import openpyxl
import pytest

from tests.dashboard import CONATLAS, ROOT
from tests.made_up import CASES
from tests.made_up_trios import csq, joint_vcf

# The largest process among the command and its converters. Linux counts in kilobytes, and macOS in bytes.
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))"""
UPLOAD = """import pathlib, sys
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.denovo.intake import read_mutations
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.io.source import Source
try:
    read_mutations(Source.open(pathlib.Path(sys.argv[1])), gene_index(Store(pathlib.Path(sys.argv[-1]))))
except InputError as error:
    sys.exit(str(error))"""
DNM = (*CONATLAS, "dnm", "--trios", "10")
GENES = (*CONATLAS, "genes", "import", "--assembly", "toy")


def packed(start, repeated, megabytes):
    return gzip.compress(start) + gzip.compress(repeated * (10**6 // len(repeated))) * megabytes


def far_cell():
    book = openpyxl.Workbook()
    book.active["A1"] = "gene"
    book.active["XFD1000000"] = "stray"
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def many_annotations():
    info = "CSQ=" + ",".join(csq("T", "stop_gained", "CHD8", f"E{number}") for number in range(5000))
    samples = [f"k{number}" for number in range(1000)]
    return joint_vcf(samples, [[14, 100, "C", "T", info, "GT", *["0/1"] * 1000]]).encode()


FILES = {
    "shared text": (DNM, (CASES / "shared_string.xlsx").read_bytes),
    "far cell": (DNM, far_cell),
    "one line of tabs": (DNM, (CASES / "one_line_of_tabs.tsv.gz").read_bytes),
    "no line break": (GENES, lambda: packed(b"", b"A", 3000)),
    "many cells": (DNM, lambda: packed(b"gene\tclass\n", b"a\t" * 999 + b"a\n", 390)),
    "many rows": (DNM, lambda: packed(b"gene\tclass\n", b"CHD8\tlof\n", 390)),
    "long header": (DNM, lambda: packed(b"##fileformat=VCFv4.2\n", b"##a\n", 390)),
    "long VCF line": (DNM, lambda: packed(joint_vcf([], []).encode(), b"A", 3000)),
    "carriers times annotations": ((sys.executable, "-c", UPLOAD), many_annotations),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_file_past_a_limit_is_refused_within_500_mb(store, tmp_path, kind):
    command, make = FILES[kind]
    file = tmp_path / "file"
    file.write_bytes(make())
    measured = [sys.executable, "-c", MEASURE, *command, file, "--store", store.root]
    done = subprocess.run(measured, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "the limit of" in done.stderr
    assert "Traceback" not in done.stderr
    assert int(done.stdout) < 500e6
