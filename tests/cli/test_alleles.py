import gzip
import io
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pysam
import pytest
from scipy import stats

from conatlas.data import queries
from conatlas.pipeline.conshmm.alleles.region import Interval, tracks
from conatlas.pipeline.io import vcf
from tests import made_up

ALLELES = "states alleles a.maf --reference mm10 --model model.txt"
# Across a chunk's end, and then far away.
BLOCKS = {198_500: made_up.planted_letters(3000, 0), 2_500_300: made_up.planted_letters(500, 1)}


@pytest.fixture
def table(conatlas, tmp_path):
    """The stored table `t`, as `--out` writes it, by position from 1."""
    Path("a.maf").write_text("".join(made_up.letters_maf(own, start) for start, own in BLOCKS.items()))
    Path("model.txt").write_text(made_up.model_text())
    assert "Added t" in conatlas(f"{ALLELES} --name t")
    conatlas(f"{ALLELES} --out t.tsv")
    return pd.read_csv("t.tsv", sep="\t", index_col="pos")


def substitutions(table):
    known = table[table["ref"] != "N"]
    long = known.reset_index().melt(["chrom", "pos", "ref"], var_name="alt", value_name="alt_state")
    own = long.query("ref == alt").set_index("pos")["alt_state"]
    return long.assign(state=long["pos"].map(own)).query("ref != alt").sort_values(["pos", "alt"], ignore_index=True)


def read(text):
    return pd.read_csv(io.StringIO(text), sep="\t", dtype=str, keep_default_na=False)


def test_the_store_holds_what_the_file_does_and_imports_it_again(conatlas, own_store, table):
    assert table["ref"].sum() == b"".join(own[0].tobytes() for own in BLOCKS.values()).decode()
    stored = duckdb.sql(f"FROM '{own_store.root}/t/bases/*.parquet'").df().set_index("start")
    assert stored[table.columns].to_numpy().tolist() == table.to_numpy().tolist() and stored.index[0] == 198_500
    assert queries.table(own_store.get("t", "alleles"), "regions")["bases"].tolist() == [3000, 500]
    genome = np.full(2_600_000, ord("N"), np.uint8)
    genome[table.index - 1] = list(table["ref"].sum().lower().encode())
    Path("g.fa").write_bytes(b">2 a>b\nACGT\n>1\n" + genome.tobytes() + b"\n")
    theirs = table[list("ACTG")].set_axis(table.index - 1).rename_axis("pos")
    for number, part in enumerate([theirs[1200:], theirs.iloc[[*range(1200), 1199]]]):
        part.to_csv(f"{number}_chr1.txt.gz", sep=" ", lineterminator=" \n")
    for name, files in {"ours": "t.tsv", "theirs": "0_chr1.txt.gz 1_chr1.txt.gz --genome g.fa"}.items():
        assert "3,500 bases" in conatlas(f"states import-alleles {files} --model mm10-model --name {name}")
        conatlas(f"states export {name} --out again.tsv")
        assert Path("again.tsv").read_text() == Path("t.tsv").read_text()
        pd.testing.assert_frame_equal(*(queries.table(own_store.get(n, "alleles"), "changes") for n in (name, "t")))
    conatlas("states import-alleles 0_chr1.txt.gz --model mm10-model --name plain")
    row = substitutions(table).iloc[-1]
    Path("v.txt").write_text(f"1:{row['pos']}:{row['ref']}:{row['alt']}\n")
    found = read(conatlas("annotate v.txt --alleles plain --assembly mm10")).iloc[0]
    assert found[["state_status", "alt_state"]].tolist() == ["unchecked", str(row["alt_state"])]
    assert "goes back" in conatlas("states import-alleles 0_chr1.txt.gz t.tsv --model mm10-model --name twice")


def test_initial_probabilities_come_from_a_segmentation(conatlas, table):
    Path("s.bed").write_text("chr1\t0\t10\tE3\nchr1\t10\t20\tE2\n")
    conatlas(f"{ALLELES} --window 0 --initial s.bed --out w.tsv --agreement agreement.tsv")
    assert set(pd.read_csv("w.tsv", sep="\t")[list("ACGT")].stack()) == {2, 3}
    assert pd.read_csv("agreement.tsv", sep="\t")["flank"].tolist() == list(range(11))
    assert "needs --window" in conatlas(f"{ALLELES} --initial s.bed")
    assert "another model" in conatlas(f"{ALLELES} --window 1 --initial mm9-30way-segments")


def test_tracks_at_every_zoom_equal_counting_the_bases(conatlas, own_store, table):
    conatlas("states segment a.maf --reference mm10 --model model.txt --name s")
    dataset, letters = own_store.get("t", "alleles"), np.hstack(list(BLOCKS.values()))
    start = table.index.to_numpy() - 1
    state = duckdb.sql(f"SELECT state FROM '{dataset.path}/bases/*.parquet'").df()["state"]
    segments = queries.table(own_store.get("s", "segmentation"), "segments")
    every = pd.Series(np.repeat(segments["state"], segments["end"] - segments["start"]).to_numpy())
    assert (every[start - 198_500].to_numpy() == state).all()
    for first, last in [(199_950, 200_070), (197_003, 201_007), (99_001, 249_000), (123, 2_600_000), (0, 40_000_000)]:
        found = tracks(dataset, view := Interval("chr1", first, last), 4)
        bins = start // found.width * found.width

        def counted(values, bins=bins, found=found):
            return pd.DataFrame(values).groupby(bins).sum().reindex(found.states.index, fill_value=0).to_numpy()

        assert (found.states == counted(np.eye(5, dtype=int)[state])).all(axis=None)
        assert (found.aligned[made_up.SPECIES] == counted((letters[1:] != ord("-")).T)).all(axis=None)
        assert (found.matched[made_up.SPECIES] == counted((letters[1:] == letters[0]).T)).all(axis=None)
        plain = tracks(own_store.get("s", "segmentation"), view, 4).states
        assert (
            plain == counted(np.eye(5, dtype=np.int32)[every], (every.index + 198_500) // found.width * found.width)
        ).all(axis=None)


def test_tabix_can_index_an_annotated_vcf(conatlas, table):
    rows = substitutions(table)[["pos", "ref", "alt"]].drop_duplicates("pos").sort_values("pos")[:20].to_numpy()
    Path("v.vcf").write_text(made_up.vcf([1, *row] for row in rows))
    conatlas("annotate v.vcf --assembly mm10 --out o.vcf.gz")
    with pysam.TabixFile(pysam.tabix_index("o.vcf.gz", preset="vcf")) as indexed:
        (line,) = indexed.fetch("1", rows[7][0] - 1, rows[7][0])
    assert line.startswith(f"1\t{rows[7][0]}\t") and "ALT_STATE=" in line


def test_annotate_marks_what_has_no_state_and_drops_nothing(conatlas, table, monkeypatch):
    monkeypatch.setattr(vcf, "BLOCK", 500)
    good = substitutions(table).sample(30, random_state=0)
    pos, ref, alt, state, alt_state = good[["pos", "ref", "alt", "state", "alt_state"]].iloc[0]
    rows = [[1, *row] for row in good[["pos", "ref", "alt"]].to_numpy()]
    rows += [["chr1", pos, ref, f"{alt},{ref}TT", "low", "AF=0.1,0.2"], [1, pos - 1, "A" + ref, "A" + alt]]
    rows += [[1, pos, alt, ref], [1, 7, "A", "C"], ["Z", pos, ref, alt], [1, pos, ref, "<DEL>"], [1, "x", "A", "C"]]
    Path("v.vcf.gz").write_bytes(gzip.compress(made_up.vcf(rows, "##reference=GRCm38.fa\n").encode()))
    conatlas("annotate v.vcf.gz --out v.tsv")
    found = read(Path("v.tsv").read_text())
    assert (
        found[["ref_state", "alt_state"]][:30].astype(int).to_numpy().tolist()
        == good[["state", "alt_state"]].to_numpy().tolist()
    )
    marks = ["ok", "indel", "ok", "ref_mismatch", "uncovered", "uncovered", "not_snv", "no_position"]
    assert found["state_status"][30:].tolist() == marks and found["ALT"][31] == f"{ref}TT"
    assert found["alt_state"][30:].tolist() == [str(alt_state), "", str(alt_state), "", "", "", "", ""]
    conatlas("annotate v.vcf.gz --out once.vcf")
    conatlas("annotate once.vcf --out twice.vcf")
    lines = Path("once.vcf").read_text().splitlines()
    assert Path("twice.vcf").read_text().splitlines() == lines and len(lines) == 3 + 5 + len(rows)
    assert f"\tlow\tAF=0.1,0.2;REF_STATE={state},.;ALT_STATE={alt_state},.;" in lines[-7]
    assert lines[-1].endswith("\tPASS\tSTATE_STATUS=no_position")
    Path("v.csv").write_text(
        f"My variants\nChr;Position;Ref;Alt;note\nchr1;{pos};{ref};{alt.lower()};=1+1\n1;9;-;A;-1.5\n"
    )
    found = read(conatlas("annotate v.csv --assembly mm10"))
    assert found[["note", "Ref", "state_status"]].to_numpy().tolist() == [["'=1+1", ref, "ok"], ["-1.5", "-", "indel"]]


def test_the_assembly_must_be_given_or_shown(conatlas, table):
    rows = substitutions(table).sample(40, random_state=1)[["chrom", "pos", "ref", "alt"]]
    for name, own in {"many": rows, "few": rows[:3], "moved": rows.assign(pos=rows["pos"] + 1)}.items():
        own.to_csv(name, index=False)
    assert set(read(conatlas("annotate many"))["state_status"]) == {"ok"}
    assert "does not show which assembly" in conatlas("annotate few")
    assert "is of mm10, but the variants are of hg38" in conatlas("annotate many --alleles t --assembly hg38")
    assert "probably of another assembly" in conatlas("annotate moved --assembly mm10 --out o.tsv")
    assert not Path("o.tsv").exists()
    assert "ref_mismatch" in conatlas("annotate moved --assembly mm10 --allow-mismatches")
    Path("cut.vcf").write_text(made_up.vcf(rows.to_numpy().tolist())[:-9])
    assert "line 42: has fewer cells" in conatlas("annotate cut.vcf")


def test_changes_within_an_annotation_equal_counting_them(conatlas, table):
    Path("x.bed").write_text("1\t199000\t200400\n")
    conatlas("states changes t x.bed --out tests.tsv")
    found = pd.read_csv("tests.tsv", sep="\t").query("annotation == 'x'")
    every = substitutions(table)
    assert len(found) > 6
    for row in found.itertuples():
        own = every[every["state"] == row.state]
        marked, drawn = own["alt_state"] == row.alt_state, own["pos"].between(199_001, 200_400)
        assert (row.changed, row.substitutions) == ((marked & drawn).sum(), drawn.sum())
        p = stats.hypergeom.sf(row.changed - 1, len(own), marked.sum(), drawn.sum())
        assert (row.p, row.bonferroni_p) == pytest.approx((p, min(1, 4 * p)))


def test_the_major_allele_need_not_be_the_reference(conatlas, table, monkeypatch):
    monkeypatch.setattr(vcf, "BLOCK", 1)
    sites = substitutions(table).groupby("pos").filter(lambda own: own["alt_state"].nunique() > 1)
    infos = [("AF=0.1",), ("AC=9;AN=10",), ("AF=0.3", "AF=0.6"), ("AF=0.5",), ("AF=0",), ("DP=1",)]
    rows, states = [], []
    for (_, own), info in zip(sites.groupby("pos"), infos, strict=False):
        rows += [
            [1, *row, "PASS", cell] for row, cell in zip(own[["pos", "ref", "alt"]].to_numpy(), info, strict=False)
        ]
        states.append([own["state"].iloc[0], *own["alt_state"]])
    Path("v.vcf").write_text(made_up.vcf([*rows, [*rows[0][:3], "ACGT".replace(rows[0][2], "")[2], "low", "AF=0.4"]]))
    found = pd.read_csv(
        io.StringIO(conatlas("states major-minor t v.vcf --assembly mm10")), sep="\t", index_col="state"
    )
    expected = {
        "major": [states[0][0], states[1][1], states[2][2]],
        "minor": [states[0][1], states[1][0], states[2][1]],
    }
    assert {name: found.index.repeat(found[name]).tolist() for name in expected} == {
        n: sorted(s) for n, s in expected.items()
    }


def test_dnm_writes_the_state_tables_for_bare_variants(conatlas, table):
    rows = substitutions(table).sample(200, random_state=2)[["chrom", "pos", "ref", "alt"]]
    Path("d.vcf").write_text(made_up.vcf(rows.to_numpy().tolist()))
    assert "no consequences" in conatlas("dnm d.vcf --trios 50 --out o")
    assert "by the states of t" in conatlas("dnm d.vcf --trios 50 --out o --sequencing genomes --assembly mm10")
    assert {path.stem for path in Path("o").iterdir()} == {
        "report",
        "state_rows",
        "by_state",
        "by_state_group",
        "by_state_change",
    }
    assert len(pd.read_csv("o/state_rows.tsv", sep="\t")) == 200
