"""The same spellings through everything that reads BED."""

import gzip

import pandas as pd
import pytest

from conatlas.data.errors import InputError
from conatlas.pipeline.io import stream
from conatlas.pipeline.io.annotations import read_annotations
from conatlas.pipeline.io.segments import read_segments
from conatlas.pipeline.io.tracks import bedgraph_rows
from conatlas.pipeline.io.transcripts import read_transcripts
from conatlas.pipeline.scores.importing import score_rows


def spans(frames):
    return pd.concat(frames)[["chrom", "start", "end"]].to_numpy().tolist()


def as_regions(path):
    with path.open("rb") as file:
        regions = read_annotations(file, path.name)[path.name]
    return [[chrom, *span] for chrom, intervals in regions.items() for span in intervals.tolist()]


def as_segments(path):
    with path.open("rb") as file:
        return spans(read_segments(file, path.name, states=9))


def as_transcripts(path):
    with path.open("rb") as file:
        return spans([read_transcripts(file, path.name)])


BED12 = ["7", "0", "+", "1500", "100000", "0", "1", "98500", "0"]
# Each reader, and the cells that it needs after a row's first three.
READERS = {
    "regions": (as_regions, ["7"]),
    "segments": (as_segments, ["7"]),
    "expanded segments": (as_segments, BED12),
    "bedGraph": (lambda path: spans(bedgraph_rows(path)), ["7"]),
    "labels": (lambda path: spans(bedgraph_rows(path, labels=True)), ["7"]),
    "scores": (lambda path: spans(score_rows(path, chrom="")), ["7"]),
    "transcripts": (as_transcripts, BED12),
}

# In a row, a separator and a * stand for those further cells.
ROW = "chr1\t1500\t100000\t*\n"
SECOND_ROW = "chr2\t1500\t100000\t*\n"
SPELLINGS = {
    "tabs": ROW,
    "spaces": "  chr1   1500 100000 * \n",
    "tabs and spaces": "chr1\t1500 100000\t*\n",
    "padded cells": "chr1 \t 1500 \t 100000\t*\t\t\n",
    "aligning tabs": "chr1\t\t1500\t100000\t\t*\n",
    "commas": "chr1,1500,100000,*\n",
    "commas and spaces": "chr1, 1500, 100000,*\n",
    "semicolons": "chr1;1500;100000;*\n",
    "quotes": '"chr1"\t"1500"\t"100000"\t*\n',
    "quotes and spaces": '"chr1" 1500 100000 *\n',
    "quoted thousands": '"chr1","1,500","100,000",*\n',
    "thousands": "chr1\t1,500\t100,000\t*\n",
    "thousands and spaces": "chr1 1,500 100,000 *\n",
    "Swiss thousands": "chr1\t1'500\t100’000\t*\n",
    "French thousands": "chr1;1\u202f500;100\xa0000;*\n",
    "decimal points": "chr1\t1500.0\t100000.000\t*\n",
    "decimal commas": "chr1;1500,0;100000,00;*\n",
    "signs and zeros": "chr1\t+1500\t0100000\t*\n",
    "R's exponents": "chr1\t1.5e+03\t1e+05\t*\n",
    "exponents with every digit": "chr1\t1.500E+03\t1.000000000000000000e+05\t*\n",
    "Windows": "\ufeff" + ROW.replace("\n", "\r\n"),
    "carriage returns": ROW.replace("\n", "\r"),
    "comments": f"# ours\n{ROW}#chr3\t1\t2\n  # more\n",
    "track lines": f'browser position chr1:1-9\ntrack name="a b"\n{ROW}Track\tname=second\n',
    "empty rows": f"\n;;;\n{ROW}\t\t\n \n,,\n",
    "code fence": f"```\n{ROW}```\n",
    "titles": f"Table 1 of our peaks\nChromHMM with 15 states\n\n{ROW}",
    "header": f"seqnames\tfrom\tto\n{ROW}",
    "header again": f'"chrom";"start";"end"\n{ROW}chrom\tchromStart\tchromEnd\tname\n',
}
FAULTS = {
    "lost digits": "chr1\t1500\t2.01E+08\t*",
    "one digit left": "chr1\t1500\t1E+05\t*",
    "awk's six digits": "chr1\t1500\t1.23457e+08\t*",
    "point or thousands": "chr1\t1.500\t100000\t*",
    "one or a thousand": "chr1\t1.000\t100000\t*",
    "commas both ways": "chr1,1,500,100,000,*",
    "spaces as thousands": "chr1\t1 500\t100 000\t*",
    "fraction": "chr1\t1500.5\t100000\t*",
    "negative": "chr1\t-1\t100000\t*",
    "backwards": "chr1\t100000\t1500\t*",
    "too long": f"chr1\t1500\t{'9' * 20}\t*",
    "other digits": "chr1\t٣\t100000\t*",
    "missing start": "chr1\tNA\t100000\t*",
    "empty start": "chr1\t\t1\t*",
    "empty sequence": "\t1\t2\t*",
    "space in the sequence": "chr 1\t1500\t100000\t*",
    "NUL in the sequence": "chr1\0\t1500\t100000\t*",
    "total": "Total\t1500\t100000\t*",
    "no coordinates": "chr1\tNA\tNA",
    "no coordinates on a scaffold": "scaffold_7 NA NA",
    "half a header": "chr1\tstart\t100000\t*",
    "cut short": "chr1 1500",
    "locus": "chr1:1500-100000",
}


@pytest.fixture(params=READERS)
def read(request, tmp_path):
    reader, further_cells = READERS[request.param]

    def read_text(text, pack=bytes):
        for separator in "\t ,;":
            text = text.replace(f"{separator}*", separator + separator.join(further_cells))
        path = tmp_path / "a.bed"
        path.write_bytes(pack(text.encode()))
        return reader(path)

    return read_text


BOTH_ROWS = [["chr1", 1500, 100_000], ["chr2", 1500, 100_000]]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_reader_takes_every_spelling(read, spelling):
    assert read(SPELLINGS[spelling] + SECOND_ROW) == BOTH_ROWS


@pytest.mark.parametrize("fault", FAULTS)
def test_every_reader_refuses_a_faulty_row_with_its_line(read, fault):
    with pytest.raises(InputError, match="line 1:"):
        read(f"{FAULTS[fault]}\n{SECOND_ROW}")
    with pytest.raises(InputError, match="line 3:"):
        read(f"{SECOND_ROW}\n{FAULTS[fault]}\n")


def test_gzip_without_a_last_line_end(read):
    assert read(ROW + SECOND_ROW.rstrip(), pack=gzip.compress) == BOTH_ROWS


@pytest.mark.parametrize("characters", [1, 30])
def test_blocks_change_neither_rows_nor_line_numbers(read, monkeypatch, characters):
    monkeypatch.setattr(stream, "BLOCK_CHARACTERS", characters)
    text = f"Our peaks\n\n{ROW}# more\n{SECOND_ROW}"
    assert read(text) == BOTH_ROWS
    with pytest.raises(InputError, match="line 6:"):
        read(text + "A footnote\n")


def test_rows_on_both_01_and_1_are_refused(read):
    with pytest.raises(InputError, match="would be taken for one sequence"):
        read(ROW + ROW.replace("chr1", "01"))


def test_rows_below_a_fasta_mark_are_kept(read):
    assert read(f"{ROW}##FASTA\n{SECOND_ROW}") == BOTH_ROWS


@pytest.fixture
def bed(tmp_path):
    def write(text):
        path = tmp_path / "a.bed"
        path.write_text(text)
        return path

    return write


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("lost digits", "“2.01E.08” may have lost digits"),
        ("point or thousands", "“1.500” could be a decimal or thousands"),
        ("commas both ways", "could separate cells or thousands"),
    ],
)
def test_a_refusal_names_its_cause(bed, fault, cause):
    with pytest.raises(InputError, match=cause):
        as_regions(bed(FAULTS[fault]))


@pytest.mark.parametrize(
    "text",
    [
        '"chrom" "start" "end"\n"1" 7 100 200\n"2" 7 300 400\n',
        "\tchrom\tstart\tend\n0\t7\t100\t200\n1\t7\t300\t400\n",
        "gene,chrom,start,end\nTTN,2,100,200\n",
    ],
    ids=["R", "pandas", "gene first"],
)
def test_a_column_before_a_numbered_chromosome_is_not_taken_for_it(bed, text):
    with pytest.raises(InputError, match="line 1: must have chrom, start and end as its first three columns"):
        as_regions(bed(text))


@pytest.mark.parametrize("row", ["chr1\t0\t9\tActive TSS\t0", 'chr1 0 9 "Active TSS" 0', "chr1,0,9,Active TSS,0"])
def test_a_label_keeps_its_spaces(bed, row):
    (rows,) = bedgraph_rows(bed(row), labels=True)
    assert rows["value"].tolist() == ["Active TSS"]


def test_an_empty_label_is_not_filled_from_the_next_column(bed):
    with pytest.raises(InputError, match="line 1: needs four cells"):
        list(bedgraph_rows(bed("chr1\t0\t9\t\t0\t+"), labels=True))


def test_an_interval_of_no_base_may_be_a_region_but_cannot_have_a_value(bed):
    path = bed("chr1\t0\t5\t1\nchr1\t5\t5\t2\n")
    assert as_regions(path) == [["chr1", 0, 5]]
    with pytest.raises(InputError, match="line 2: needs a start and a greater end"):
        list(bedgraph_rows(path))


def test_bed12_as_csv_keeps_its_lists_whole(bed):
    path = bed('chr1,0,90,E1,0,.,10,50,"0,0,255",4,"1,10,10,1,","0,10,40,89,"\n')
    assert as_segments(path) == [["chr1", 10, 20], ["chr1", 40, 50]]


def test_a_segment_outside_the_thick_part_is_not_taken_for_padding(bed):
    with pytest.raises(InputError, match="line 1: has a block that is neither"):
        as_segments(bed("chr1\t0\t50\tE1\t0\t.\t0\t0\t0\t2\t10,10\t0,40\n"))
