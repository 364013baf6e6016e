import os
import shutil

import numpy as np
import pysam
import pytest

from conatlas.data.errors import InputError
from conatlas.pipeline.core.intervals import merged
from conatlas.pipeline.io.indexed_scores import open_indexed
from conatlas.pipeline.io.tabix_index import index_beside
from tests.indexed import BY_POSITION, CADD_HEADER, bgzipped, indexed


def allele_lines(chrom, positions):
    return "".join(f"{chrom}\t{at}\tA\t{alt}\t0.5\t{at % 97}.{n}\n" for at in positions for n, alt in enumerate("CGT"))


# Dense enough for many blocks in one window of the index; then gaps, and sequences that share a block.
POSITIONS = {"1": [*range(1, 20_000), *range(300_000, 9_000_000, 40_001)], "2": [5], "X": range(16_000, 19_000)}
ALLELES = CADD_HEADER + "".join(allele_lines(chrom, positions) for chrom, positions in POSITIONS.items())
EDGES = np.cumsum(np.random.default_rng(0).choice([1, 2, 9, 40_000], 24_000, p=[0.6, 0.3, 0.099, 0.001]))
BEDGRAPH = "".join(f"chr1\t{start}\t{end}\t{start % 89}\n" for start, end in EDGES.reshape(-1, 2))
SMALL = CADD_HEADER + allele_lines("1", [100, 20_000, 40_000]) + allele_lines("2", [100])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (ALLELES, BY_POSITION),
        (ALLELES, "-C -m 12 " + BY_POSITION),
        (ALLELES.replace("\n", "\r\n").replace("\r\n1\t9000\tA\tC", "\r\n#joined\r\n1\t9000\tA\tC")[:-2], BY_POSITION),
        ("track type=bedGraph\n" + BEDGRAPH, "-S 1 -p bed"),
        (BEDGRAPH, "-C -p bed"),
    ],
    ids=["tbi", "csi", "crlf, a comment, no last line end", "bedGraph", "bedGraph with csi"],
)
def test_rows_are_those_that_htslib_finds(tmp_path, text, options):
    path = indexed(tmp_path / "scores.gz", text, options)
    file = open_indexed(path)
    random = np.random.default_rng(1)
    with pysam.TabixFile(str(path), index=str(index_beside(path))) as peer:
        for chrom, end in file.checked_ends().items():
            *_, last = peer.fetch(chrom, end - 1)
            assert str(end) in last.split("\t")[1:3]
            for count in (2, 25):
                starts = np.r_[random.integers(0, min(end, 20_000), count), random.integers(0, end, count), end - 1]
                spans = merged(np.column_stack([starts, starts + random.choice([1, 3, 1500], len(starts))]))
                lines = dict.fromkeys(line for span in spans.tolist() for line in peer.fetch(chrom, *span))
                expected = [float(line.split("\t")[-1]) for line in lines]
                assert file.rows(chrom.removeprefix("chr"), spans)["score"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    "changed",
    [
        SMALL + allele_lines("2", [200]),
        SMALL + allele_lines("3", [100]),
        SMALL.replace("## made up\n", ""),
        SMALL.replace("\n2\t", "\n3\t"),
        SMALL.replace("\t20000\t", "\t39000\t"),
        ALLELES,
    ],
    ids=["more rows", "another sequence", "shorter header", "renamed", "moved rows", "another file"],
)
def test_a_stale_index_is_refused_whatever_its_time(tmp_path, changed):
    path = indexed(tmp_path / "scores.gz", SMALL)
    os.utime(bgzipped(path, changed), (0, 0))
    with pytest.raises(InputError, match="tabix -f"):
        open_indexed(path).checked_ends()


def test_an_index_that_was_downloaded_before_its_file_is_used(tmp_path):
    path = indexed(tmp_path / "scores.gz", SMALL)
    os.utime(index_beside(path), (0, 0))
    assert open_indexed(path).checked_ends() == {"1": 40_000, "2": 100}


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-30]), "is cut short"),
        (lambda path: path.write_text(SMALL), "not packed by bgzip"),
        (lambda path: shutil.copy(path, index_beside(path)), "no tabix index"),
        (lambda path: indexed(path, SMALL, "-S 3 " + BY_POSITION), "rows at its top that its index lacks"),
        (lambda path: indexed(path, SMALL, "-s 3 -b 5 -e 5"), "other columns"),
        (lambda path: indexed(path, SMALL.replace("3.0", "high")), "cannot be read in place.*high"),
        (lambda path: indexed(path, SMALL.replace("\n2\t", "\n 2\t")), "“ 2” for a sequence's name"),
        (lambda path: indexed(path, SMALL.replace("40000", "40000.0")), "position in plain digits"),
        (lambda path: indexed(path, SMALL.replace("PHRED", "REVEL")), "no table of scores"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, spoil, cause):
    path = indexed(tmp_path / "scores.gz", SMALL)
    spoil(path)
    with pytest.raises(InputError, match=cause):
        open_indexed(path).checked_ends()
