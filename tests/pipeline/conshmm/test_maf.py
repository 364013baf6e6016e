import gzip
import tempfile
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from bx.align import maf as bx_maf
from hypothesis import given
from hypothesis import strategies as st

from conatlas.data.errors import InputError
from conatlas.pipeline.io import maf
from tests.made_up import read_alignment, unpack

COMPLEMENT = str.maketrans("ACGTR", "TGCAY")
SIZE = 400_020


class Row(NamedTuple):
    source: str
    start: int
    strand: str
    source_size: int
    text: str


def columns(alignment, species):
    """By chromosome and position: the reference's base, and the species' outcomes."""
    found = {}
    for chunk in alignment.chunks(species, whole=False):
        reference, codes = chunk.load(len(species))
        assert not codes[reference == 0].any()
        covered = np.flatnonzero(reference)
        for offset, outcomes in zip(covered.tolist(), unpack(codes[covered], len(species)).tolist(), strict=True):
            found[chunk.chrom, chunk.start + offset] = chr(reference[offset]), outcomes
    return found


def outcome(base, reference_base):
    if base == "-":
        return 0
    return 2 if base == reference_base else 1


def naive_columns(blocks, reference, species):
    found = {}
    for block in blocks:
        rows = {}
        for row in block:
            name, _, _ = row.source.partition(".")
            rows[name] = row
        if reference not in rows:
            continue
        source, start, strand, size, _ = rows[reference]
        _, _, chrom = source.partition(".")
        texts = {name: row.text.upper().replace(".", "-") for name, row in rows.items()}
        if strand == "-":
            texts = {name: text.translate(COMPLEMENT)[::-1] for name, text in texts.items()}
            start = size - start - len(texts[reference].replace("-", ""))
        kept = [column for column, base in enumerate(texts[reference]) if base != "-"]
        for offset, column in enumerate(kept):
            reference_base = texts[reference][column]
            outcomes = [outcome(texts[name][column], reference_base) if name in texts else 0 for name in species]
            found.setdefault((chrom, start + offset), (reference_base, outcomes))
    return found


@st.composite
def blocks(draw):
    width = draw(st.integers(1, 12))
    names = draw(
        st.lists(st.sampled_from(["ref", "ref", "A", "B", "c", "d", "e", "f", "other"]), min_size=1, max_size=8)
    )
    return [
        Row(
            source=f"{name}.{draw(st.sampled_from(['chr1', 'scaffold.2']))}",
            start=draw(st.sampled_from([0, 199_990, 200_005])) + draw(st.integers(0, 9)),
            strand=draw(st.sampled_from("+-")),
            source_size=SIZE,
            text=draw(st.text("ACGTacgtNR-.", min_size=width, max_size=width)),
        )
        for name in names
    ]


def text_of(blocks):
    """With uneven blanks, and with the kinds of lines that do not count."""
    lines = []
    for block in blocks:
        lines.append("a score=1")
        for source, start, strand, source_size, text in block:
            bases = sum(map(str.isalpha, text))
            lines += [f"s {source}\t{start}  {bases} {strand} {source_size} {text} ", f"q {source} 99"]
        lines += ["e z.1 0 5 + 9 I", "", "# x"]
    return "\n".join(lines) + "\n"


@given(st.lists(blocks(), max_size=8), st.lists(blocks(), max_size=3), st.sampled_from([40, 10**6]))
def test_any_blocks_in_two_files_agree_with_a_naive_reader(first, second, read_bytes):
    anchor = [[Row("ref.chr1", 3, "+", SIZE, "AC")]]  # a file without the reference would be refused
    species = list("ABcdef")
    plain = text_of(first + anchor)
    packed = gzip.compress(text_of(second + anchor).replace("\n", "\r\n").encode())
    with tempfile.TemporaryDirectory() as folder, mock.patch.object(maf, "READ_BYTES", read_bytes):
        ours = columns(read_alignment(Path(folder), plain, packed), species)
    assert ours == naive_columns(first + anchor + second, "ref", species)


GOOD = "a\ns ref.22 2 4 + 20 AC-GT\ns A.1 0 5 + 9 ACCGA\n\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GOOD + GOOD[:-4], "line 7: has another number of columns"),
        (GOOD + GOOD[:14], "line 6: needs s, source"),
        (GOOD + GOOD[:23], "line 6: has another number of bases"),
        (GOOD + "a score=", "line 5: begins a block that has no s line"),
        (GOOD[:-1] + "i A.1 C 0", "line 4: needs s"),
        (GOOD + GOOD[2:], "line 5: is an s line outside a block"),
        (GOOD.replace(" 2 4", " 18 4"), "line 2: .* past its sequence's end"),
        (GOOD.replace(" 2 4", " -2 4"), "line 2: needs s"),
        (GOOD.replace("CCGA", "CCG7"), "line 3: holds a character"),
        (GOOD + GOOD.replace(" 20 ", " 30 "), "line 6: gives chr22 another length"),
        (GOOD.replace("ref", "hg19"), "has no row of “ref”"),
        ("Hugo_Symbol\tChromosome\n", "line 1: is not a line of a MAF file"),
        ("", "holds no alignment block"),
        (gzip.compress(GOOD.encode() * 50, mtime=0)[:-12], "damaged or cut short"),
    ],
)
@pytest.mark.parametrize("read_bytes", [16, 10**6])
def test_a_bad_file_stops_with_its_name_and_line(tmp_path, monkeypatch, text, cause, read_bytes):
    monkeypatch.setattr(maf, "READ_BYTES", read_bytes)
    with pytest.raises(InputError, match=f"0.maf.*{cause}"):
        read_alignment(tmp_path, text)


def test_what_is_left_out_is_counted(tmp_path):
    twice = "a\ns ref.22 0 1 + 20 A\ns ref.22 9 1 + 20 A"
    alignment = read_alignment(tmp_path, "\ufefftrack name=x\n" + GOOD + GOOD.replace("ref", "B") + twice)
    assert alignment.notes() == [
        "Blocks left out because they lack the reference: 1.",
        "Reference rows left out because their block has a later one: 1.",
    ]
    assert alignment.sequences.loc["chr22"].tolist() == [20, 2, 10]


def test_a_block_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(maf, "MAX_BLOCK_BYTES", 1000)
    with pytest.raises(InputError, match="no new block within the limit"):
        read_alignment(tmp_path, "a\n" + "s ref.1 0 1 + 9 A\n" * 100)


@pytest.mark.parametrize(
    ("file", "reference"),
    [
        ("hg19_100way_chr22.maf", "hg19"),
        ("hg38_100way_MALAT1.maf", "hg38"),
        ("galGal6_53birds.maf.gz", "galGal6"),
        ("mm8_17way_chrM.maf", "mm8"),
        ("mm9_30way_chr10.maf.gz", "mm9"),
    ],
)
def test_columns_equal_conshmms(tmp_path, mirror, file, reference):
    name, _, _ = file.partition(".")
    theirs = pd.concat(map(pd.read_csv, (mirror / "conshmm/expected" / name).glob("columns*")))
    species = [name for name in theirs.columns[2:] if name != reference]
    species_bases = theirs[species].to_numpy(str)
    reference_bases = theirs[reference].to_numpy(str)
    outcomes = np.where(species_bases == "-", 0, 1 + (species_bases == reference_bases[:, None]))
    places = zip(theirs["chr_reference"], theirs["pos_reference"], strict=True)
    their_columns = zip(reference_bases.tolist(), outcomes.tolist(), strict=True)
    ours = columns(read_alignment(tmp_path, mirror / "conshmm/maf" / file, reference=reference), species)
    assert ours == dict(zip(places, their_columns, strict=True))


def test_overlapping_blocks_lose_no_base_and_agree_with_bx_python(tmp_path, mirror):
    path = mirror / "conshmm/maf/hg17_5way_overlapping.maf"
    with path.open() as file:
        theirs = [
            [Row(row.src, row.start, row.strand, row.src_size, row.text) for row in block.components]
            for block in bx_maf.Reader(file)
        ]
    alignment = read_alignment(tmp_path, path, reference="hg17")
    ours = columns(alignment, alignment.species)
    assert len(ours) == 218_573
    assert ours == naive_columns(theirs, "hg17", alignment.species)
