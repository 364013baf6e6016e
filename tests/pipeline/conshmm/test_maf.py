import gzip
import re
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
from conatlas.pipeline.io.maf_blocks import LETTERS
from conatlas.pipeline.io.maf_names import row_name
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
            found[chunk.chrom, chunk.start + offset] = chr(LETTERS[reference[offset]]), outcomes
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
            if name != reference or name not in rows:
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
    width = draw(st.integers(1, 12) | st.integers(30, 45))  # so that lines end on both sides of 64 bytes
    names = draw(
        st.lists(st.sampled_from(["ref", "ref", "A", "B", "c", "d", "e", "f", "other"]), min_size=1, max_size=8)
    )
    return [
        Row(
            source=f"{name}.{draw(st.sampled_from(['chr1', 'scaffold7.2']))}",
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
            lines += [f"s {source}\t{start}  {bases} {strand} {source_size} {text} ", f"q {source} 99", "p ~~"]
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
        (GOOD.replace("ACCGA", "ACCGA" + " A" * 99), "line 3: needs s"),
        (GOOD + GOOD[2:], "line 5: is an s line outside a block"),
        (GOOD.replace(" 2 4", " 18 4"), "line 2: .* past its sequence's end"),
        (GOOD.replace(" 2 4", " -2 4"), "line 2: needs s"),
        (GOOD.replace("CCGA", "CCG7"), "line 3: holds a character"),
        (GOOD + GOOD.replace(" 20 ", " 30 "), "line 6: gives chr22 another length"),
        (GOOD.replace("ref", "hg19"), "has no row of “ref”.*: hg19, A"),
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


@pytest.mark.parametrize("strand", "+-")
def test_ambiguity_codes_match_only_themselves_and_other_letters_are_n(tmp_path, strand):
    rows = {"ref": "RYKMBDHVSWNNA", "same": "rykmbdhvswX*a", "shifted": "NRYKMBDHVSW-?"}
    block = [Row(f"{name}.chr1", 0, strand, 13, text) for name, text in rows.items()]
    found = columns(read_alignment(tmp_path, text_of([block])), ["same", "shifted"])
    in_file_order = [found["chr1", at] for at in (range(13) if strand == "+" else range(12, -1, -1))]
    assert "".join(base for base, _ in in_file_order) == {"+": "RYKMBDHVSWNNA", "-": "YRMKVHDBSWNNT"}[strand]
    assert [outcomes for _, outcomes in in_file_order] == [[2, 1]] * 11 + [[2, 0], [2, 1]]


def test_what_is_left_out_is_counted(tmp_path):
    twice = "a\ns ref.22 0 1 + 20 A\ns ref.22 9 1 + 20 A"
    alignment = read_alignment(tmp_path, "\ufefftrack name=x\n" + GOOD + GOOD.replace("ref", "B") + twice)
    assert alignment.notes() == [
        "Blocks left out because they lack the reference: 1.",
        "Reference rows left out because their block has an earlier one: 1.",
    ]
    assert alignment.sequences.loc["chr22"].tolist() == [20, 0, 6]


CASES = Path(__file__).parents[2] / "cases"


def test_a_block_lies_at_its_first_reference_row(tmp_path):
    alignment = read_alignment(tmp_path, CASES / "cactus_paralog.maf", reference="hg38")
    expected = {("chr1", at): ("A" if at < 20 else "G", [2, 2]) for at in range(10, 30)}
    assert columns(alignment, ["mm10", "panTro6"]) == expected


@pytest.mark.parametrize(
    ("file", "reference", "species"),
    [
        ("maf_dotted_species.maf", "Ref", ["L.alpha", "L.beta", "L.gamma", "Outgroup"]),
        ("dotted.maf", "GCF_000001405.40", ["HG002.1", "HG002.2"]),
        ("dotted.maf", "GCF_000001405", ["HG002.1", "HG002.2"]),
        ("dotted.maf", "HG002.2", ["GCF_000001405.40", "HG002.1"]),
        ("last_p_line.maf", "hg38", ["mm10"]),
    ],
)
def test_the_species_and_the_sequence_of_other_aligners_files(tmp_path, file, reference, species):
    alignment = read_alignment(tmp_path, CASES / file, reference=reference)
    assert alignment.species == species
    assert alignment.sequences.index.tolist() == ["chr1"]


def test_a_reference_that_could_be_either_haplotype_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"several genomes called “HG002”: HG002.1, HG002.2"):
        read_alignment(tmp_path, CASES / "dotted.maf", reference="HG002")


@pytest.mark.parametrize(
    ("source", "species", "chrom"),
    [
        ("ailMel1.GL192492.1", "ailMel1", "GL192492.1"),
        ("otoGar1.scaffold_963.1-44695", "otoGar1", "scaffold_963.1-44695"),
        ("dirImm1.nDi.2.2.scaf01", "dirImm1", "nDi.2.2.scaf01"),
        ("homo_sapiens.KI270728.1", "homo_sapiens", "KI270728.1"),
        ("homo_sapiens.1", "homo_sapiens", "chr1"),
        ("GCF_000001405.40.NC_000001.11", "GCF_000001405.40", "NC_000001.11"),
        ("GCA_000001405.29.1", "GCA_000001405.29", "chr1"),
        ("HG002.1.JAHKSE010000001.1", "HG002.1", "JAHKSE010000001.1"),
        ("D.melanogaster.2L", "D.melanogaster", "chr2L"),
        ("A.scaffold.2", "A", "scaffold.2"),
        ("Oryza.sativa.v7.Chr3", "Oryza.sativa.v7", "Chr3"),
        ("my.ref.4", "my.ref", "chr4"),
        ("phage", "phage", "phage"),
    ],
)
def test_where_a_species_name_ends(source, species, chrom):
    name = row_name(source.encode(), "my.ref")
    assert (name.species, name.chrom) == (species, chrom)


def test_ancestors_are_no_species_but_can_be_loaded(tmp_path):
    sources = ["ref.chr1", "Anc0.Anc0refChr0", "rodents.rodentsrefChr12", "fullTreeAnc7.x", "Ancylostoma.chr1"]
    text = "a\n" + "".join(f"s\t{source}\t0\t1\t+\t9\tA\n" for source in sources)
    alignment = read_alignment(tmp_path, text)
    assert alignment.species == ["Ancylostoma"]
    assert alignment.notes() == ["Reconstructed ancestors are left out unless asked for: Anc0, fullTreeAnc7, rodents."]
    assert columns(alignment, ["Anc0"]) == {("chr1", 0): ("A", [2])}


def test_an_ancestor_can_be_the_reference(tmp_path):
    alignment = read_alignment(tmp_path, GOOD.replace("ref", "Anc0"), reference="Anc0")
    assert (alignment.species, alignment.ancestors, alignment.bases) == (["A"], [], 4)


def emf_of(blocks, *, between="", scores=()):
    """Laid out as Ensembl's dump script does it."""
    lines = ["##FORMAT (compara)", "##RELEASE 106", "# Alignments: made up"]
    for block in blocks:
        for source, start, strand, size, text in block:
            bases = sum(map(str.isalpha, text))
            first, sign = (start + 1, 1) if strand == "+" else (size - start - bases + 1, -1)
            species, _, sequence = source.partition(".")
            lines += [f"SEQ {species} {sequence} {first} {first + bases - 1} {sign} (chr_length={size})", "### note"]
        lines += [*["SCORE GERP"] * len(scores), "TREE (a,b);", "ID 7", "DATA"]
        for column in zip(*(row.text for row in block), strict=True):
            lines.append(" ".join([between.join(column), *scores]))
        lines.append("//")
    return "\n".join(lines) + "\n"


@pytest.fixture(scope="module")
def ensembl(mirror):
    """The sample's path, and its blocks. Its texts were cut to 50 columns, and its sizes left as they were."""
    path = mirror / "conshmm/maf/ensembl_epo_10_primates.maf"
    blocks = []
    for kind, *fields in (line.split() for line in path.read_text().splitlines() if line):
        if kind == "a":
            blocks.append([])
        elif kind == "s":
            source, start, _, strand, size, text = fields
            blocks[-1].append(Row(source, int(start), strand, int(size), text))
    return path, blocks


@pytest.mark.parametrize("as_emf", [False, True])
def test_ensembls_alignment(tmp_path, ensembl, as_emf):
    path, blocks = ensembl

    def with_true_size(found):
        return f"{found['before']}{sum(map(str.isalpha, found['text']))}{found['after']}{found['text']}"

    mended = re.sub(
        r"(?m)^(?P<before>s \S+ +\d+ +)\d+(?P<after> . +\d+ )(?P<text>\S+)", with_true_size, path.read_text()
    )
    alignment = read_alignment(tmp_path, emf_of(blocks) if as_emf else mended, reference="homo_sapiens")
    assert len(alignment.species) == 9
    assert alignment.ancestors == ["ancestral_sequences"]
    ours = columns(alignment, alignment.species)
    naive = naive_columns(blocks, "homo_sapiens", alignment.species)
    assert ours == {(f"chr{chrom}", at): column for (chrom, at), column in naive.items()}
    # The tree above the second block puts its human row at 1:15,767,397-15,784,499, on the minus strand.
    assert ours["chr1", 15_784_499 - 1][0] == "G"
    assert ("chr1", 15_784_499) not in ours


def test_texts_that_were_cut_without_their_sizes_are_refused(tmp_path, ensembl):
    path, _ = ensembl
    with pytest.raises(InputError, match="line 13: has another number of bases"):
        read_alignment(tmp_path, path, reference="homo_sapiens")


EMF_BLOCKS = [
    [Row("A.x", 0, "+", 99, "AC-TT"), Row("ref.chr1", 199_998, "+", SIZE, "ACg-T"), Row("B.x", 4, "-", 99, "-CCTN")],
    [Row("ref.chr1", 7, "-", SIZE, "AAC"), Row("ref.chr1", 70, "+", SIZE, "TTT"), Row("B.x", 4, "+", 99, "A.G")],
]
EMF = emf_of(EMF_BLOCKS, scores=["-0.5"])


@pytest.mark.parametrize(
    "text",
    [
        EMF,
        emf_of(EMF_BLOCKS),
        emf_of(EMF_BLOCKS, between=" ", scores=[".", "2"]),
        EMF.replace("AT.", "AT~").replace(" (chr_length=99)", "").replace(f"(chr_length={SIZE})", str(SIZE)),
        gzip.compress(("\ufeff" + EMF.replace("\n", "\r\n\r\n")).encode(), mtime=0),
    ],
    ids=["scores", "bare", "spaces", "as its README", "Windows"],
)
def test_emf_agrees_with_a_naive_reader(tmp_path, text):
    assert columns(read_alignment(tmp_path, text), ["A", "B"]) == naive_columns(EMF_BLOCKS, "ref", ["A", "B"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (EMF.replace("compara", "resequencing"), "line 1: is an EMF file of the kind “resequencing”"),
        (EMF.replace(f" (chr_length={SIZE})", ""), "line 6: does not give the length"),
        (EMF.replace("199999 200002", "199999"), "line 6: needs SEQ"),
        (EMF.replace("199999 200002", "0 3"), "line 6: needs a start and an end"),
        (EMF.replace("CCC -", "CC -"), "line 15: needs a character for each of 3"),
        (EMF.replace("CTG -0.5\n", ""), "line 20: has another number of bases"),
        (EMF.replace("CTG", "CT7"), "line 24: holds a character"),
        (EMF.replace("DATA\n", ""), "line 13: is out of place"),
        (EMF.removesuffix("//\n"), "line 20: begins a block that no // ends"),
        (EMF[: EMF.rindex("DATA")], "line 20: begins a block that has no DATA"),
    ],
    ids=range(10),
)
@pytest.mark.parametrize("read_bytes", [16, 10**6])
def test_a_bad_emf_file_stops_with_its_own_line(tmp_path, monkeypatch, text, cause, read_bytes):
    monkeypatch.setattr(maf, "READ_BYTES", read_bytes)
    with pytest.raises(InputError, match=cause):
        read_alignment(tmp_path, text)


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
