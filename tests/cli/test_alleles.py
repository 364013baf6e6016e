"""Allele tables of a planted alignment: making, importing and querying them."""

import gzip
import io
import shutil
from contextlib import chdir, redirect_stdout

import duckdb
import numpy as np
import pandas as pd
import pysam
import pytest
from scipy import stats

from conatlas.cli.main import main
from conatlas.data import queries
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.region import Interval, tracks
from conatlas.pipeline.conshmm.alleles.tables import model_for
from conatlas.pipeline.io import vcf
from tests import made_up

ALIGNMENT = "a.maf --reference mm10 --model model.txt"
FIRST = 198_500
# Across a chunk's end, and then far away. Each is species x bases, with the reference first.
BLOCKS = {FIRST: made_up.planted_bases(3000, 0), 2_500_300: made_up.planted_bases(500, 1)}
STATES = 4
VIEWS = [(199_950, 200_070), (197_003, 201_007), (99_001, 249_000), (123, 2_600_000), (0, 40_000_000)]


class Workspace:
    """A folder with its own store, which several tests use."""

    def __init__(self, folder):
        self.folder = folder
        self.store = Store(folder / "store")

    def run(self, line):
        """Returns what the command printed, or its error."""
        printed = io.TextIOWrapper(io.BytesIO(), write_through=True)
        with chdir(self.folder), redirect_stdout(printed), pytest.raises(SystemExit) as ended:
            main([*line.split(), "--store", str(self.store.root)])
        return str(ended.value.code or printed.buffer.getvalue().decode())

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def text(self, name):
        return (self.folder / name).read_text()

    def table(self, name, **options):
        return pd.read_csv(self.folder / name, sep="\t", **options)


@pytest.fixture(scope="module")
def space(store, tmp_path_factory):
    """With the allele table `t`, its file t.tsv, and the segmentation `s`. Tests add no data set to it."""
    space = Workspace(tmp_path_factory.mktemp("alleles"))
    shutil.copytree(store.root, space.store.root)
    space.write("a.maf", "".join(made_up.bases_maf(bases, start) for start, bases in BLOCKS.items()))
    space.write("model.txt", made_up.model_text())
    assert "Added t" in space.run(f"states alleles {ALIGNMENT} --name t")
    space.run(f"states alleles {ALIGNMENT} --out t.tsv")
    space.run(f"states segment {ALIGNMENT} --name s")
    return space


@pytest.fixture(scope="module")
def table(space):
    """The table as `--out` writes it, by position from 1."""
    return space.table("t.tsv", index_col="pos")


@pytest.fixture(scope="module")
def stored(space):
    return duckdb.sql(f"FROM '{space.store.root}/t/bases/*.parquet'").df().set_index("start")


@pytest.fixture(scope="module")
def substitutions(table):
    """Chrom, pos, ref, alt, alt_state and state, for every possible one."""
    known = table[table["ref"] != "N"]
    alleles = known.reset_index().melt(["chrom", "pos", "ref"], var_name="alt", value_name="alt_state")
    reference_states = alleles.query("ref == alt").set_index("pos")["alt_state"]
    alleles["state"] = alleles["pos"].map(reference_states)
    return alleles.query("ref != alt").sort_values(["pos", "alt"], ignore_index=True)


def as_text(printed):
    return pd.read_csv(io.StringIO(printed), sep="\t", dtype=str, keep_default_na=False)


def vcf_rows(variants):
    return [[1, *row] for row in variants[["pos", "ref", "alt"]].to_numpy()]


# Making a table


def test_the_reference_bases_are_the_alignments(table):
    assert table["ref"].sum() == b"".join(bases[0].tobytes() for bases in BLOCKS.values()).decode()


def test_the_store_holds_what_the_file_does(table, stored):
    assert stored[table.columns].to_numpy().tolist() == table.to_numpy().tolist()
    assert stored.index[0] == FIRST


def test_a_long_gap_ends_a_region(space):
    assert queries.table(space.store.get("t", "alleles"), "regions")["bases"].tolist() == [3000, 500]


@pytest.fixture(scope="module")
def windowed(space):
    space.write("s.bed", "chr1\t0\t10\tE3\nchr1\t10\t20\tE2\n")
    space.run(f"states alleles {ALIGNMENT} --window 0 --initial s.bed --out w.tsv --agreement agreement.tsv")
    return space


def test_a_window_starts_only_in_the_states_of_the_initial_segmentation(windowed):
    assert set(windowed.table("w.tsv")[list("ACGT")].stack()) == {2, 3}


def test_agreement_is_measured_for_every_window_up_to_ten(windowed):
    assert windowed.table("agreement.tsv")["flank"].tolist() == list(range(11))


def test_initial_probabilities_need_a_window(windowed):
    assert "needs --window" in windowed.run(f"states alleles {ALIGNMENT} --initial s.bed")


def test_initial_probabilities_of_another_model_are_refused(space):
    assert "another model" in space.run(f"states alleles {ALIGNMENT} --window 1 --initial mm9-30way-segments")


# Importing one


@pytest.fixture(scope="module")
def importing(space, table, tmp_path_factory):
    """A copy to add to. It has the table as ConsHMM's two files, out of order and with a repeat, and the genome."""
    copied = Workspace(shutil.copytree(space.folder, tmp_path_factory.mktemp("importing") / "copy"))
    genome = np.full(2_600_000, ord("N"), np.uint8)
    genome[table.index - 1] = list(table["ref"].sum().lower().encode())
    copied.write("g.fa", f">2 a>b\nACGT\n>1\n{genome.tobytes().decode()}\n")
    theirs = table[list("ACTG")].set_axis(table.index - 1).rename_axis("pos")
    for number, part in enumerate([theirs[1200:], theirs.iloc[[*range(1200), 1199]]]):
        part.to_csv(copied.folder / f"{number}_chr1.txt.gz", sep=" ", lineterminator=" \n")
    return copied


@pytest.mark.parametrize(
    ("name", "files"), [("ours", "t.tsv"), ("theirs", "0_chr1.txt.gz 1_chr1.txt.gz --genome g.fa")]
)
def test_an_imported_table_is_the_computed_one(importing, name, files):
    assert "3,500 bases" in importing.run(f"states import-alleles {files} --model mm10-model --name {name}")
    importing.run(f"states export {name} --out {name}.tsv")
    assert importing.text(f"{name}.tsv") == importing.text("t.tsv")
    imported = queries.table(importing.store.get(name, "alleles"), "changes")
    computed = queries.table(importing.store.get("t", "alleles"), "changes")
    pd.testing.assert_frame_equal(imported, computed)


def test_a_table_without_reference_bases_gives_unchecked_states(importing, substitutions):
    importing.run("states import-alleles 0_chr1.txt.gz --model mm10-model --name plain")
    variant = substitutions.iloc[-1]
    importing.write("v.txt", f"1:{variant['pos']}:{variant['ref']}:{variant['alt']}\n")
    found = as_text(importing.run("annotate v.txt --alleles plain --assembly mm10")).iloc[0]
    assert found[["state_status", "alt_state"]].tolist() == ["unchecked", str(variant["alt_state"])]


def test_files_that_overlap_are_refused(importing):
    assert "goes back" in importing.run("states import-alleles 0_chr1.txt.gz t.tsv --model mm10-model --name twice")


# Tracks


@pytest.fixture(scope="module")
def segmented(space):
    """The segmentation's state at every base, by position from 0."""
    segments = queries.table(space.store.get("s", "segmentation"), "segments")
    states = np.repeat(segments["state"], segments["end"] - segments["start"]).to_numpy()
    return pd.Series(states, index=FIRST + np.arange(len(states)))


def summed_by_bin(values, positions, found):
    bins = positions.to_numpy() // found.width * found.width
    return pd.DataFrame(values).groupby(bins).sum().reindex(found.states.index, fill_value=0).to_numpy()


def one_hot(states):
    return np.eye(STATES + 1, dtype=np.int32)[states]


def test_the_reference_base_has_the_segmentations_state(stored, segmented):
    assert segmented[stored.index].tolist() == stored["state"].tolist()


@pytest.mark.parametrize(("start", "end"), VIEWS)
def test_an_allele_tables_tracks_equal_counting_the_bases(space, stored, start, end):
    found = tracks(space.store.get("t", "alleles"), Interval("chr1", start, end), STATES)
    reference, *others = np.hstack(list(BLOCKS.values()))
    species = np.column_stack(others)
    aligned = species != ord("-")
    matched = species == reference[:, None]
    assert (found.states == summed_by_bin(one_hot(stored["state"]), stored.index, found)).all(axis=None)
    assert (found.aligned[made_up.SPECIES] == summed_by_bin(aligned, stored.index, found)).all(axis=None)
    assert (found.matched[made_up.SPECIES] == summed_by_bin(matched, stored.index, found)).all(axis=None)


@pytest.mark.parametrize(("start", "end"), VIEWS)
def test_a_segmentations_track_equals_counting_the_bases(space, segmented, start, end):
    found = tracks(space.store.get("s", "segmentation"), Interval("chr1", start, end), STATES)
    assert (found.states == summed_by_bin(one_hot(segmented), segmented.index, found)).all(axis=None)


# Annotating


def test_tabix_can_index_an_annotated_vcf(space, substitutions):
    variants = substitutions.drop_duplicates("pos").head(20)
    space.write("sorted.vcf", made_up.vcf(vcf_rows(variants)))
    space.run("annotate sorted.vcf --assembly mm10 --out sorted.vcf.gz")
    position = variants["pos"].iloc[7]
    with pysam.TabixFile(pysam.tabix_index(str(space.folder / "sorted.vcf.gz"), preset="vcf")) as indexed:
        (line,) = indexed.fetch("1", position - 1, position)
    assert line.startswith(f"1\t{position}\t")
    assert "ALT_STATE=" in line


@pytest.fixture(scope="module")
def plain_snvs(substitutions):
    return substitutions.sample(30, random_state=0)


@pytest.fixture(scope="module")
def snv(plain_snvs):
    """The one that the odd rows are made from."""
    return plain_snvs.iloc[0]


@pytest.fixture(scope="module")
def mixed(space, plain_snvs, snv):
    """Thirty plain rows and seven odd ones, read in small blocks: as mixed.tsv, once.vcf, and that again twice.vcf."""
    pos, ref, alt = snv[["pos", "ref", "alt"]]
    odd_rows = [
        ["chr1", pos, ref, f"{alt},{ref}TT", "low", "AF=0.1,0.2"],
        [1, pos - 1, "A" + ref, "A" + alt],
        [1, pos, alt, ref],
        [1, 7, "A", "C"],
        ["Z", pos, ref, alt],
        [1, pos, ref, "<DEL>"],
        [1, "x", "A", "C"],
    ]
    text = made_up.vcf(vcf_rows(plain_snvs) + odd_rows, "##reference=GRCm38.fa\n")
    (space.folder / "mixed.vcf.gz").write_bytes(gzip.compress(text.encode()))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(vcf, "BLOCK", 500)
        space.run("annotate mixed.vcf.gz --out mixed.tsv")
        space.run("annotate mixed.vcf.gz --out once.vcf")
        space.run("annotate once.vcf --out twice.vcf")
    return space


def test_a_substitution_gets_the_tables_two_states(mixed, plain_snvs):
    found = mixed.table("mixed.tsv")[["ref_state", "alt_state"]].head(len(plain_snvs))
    assert found.to_numpy().tolist() == plain_snvs[["state", "alt_state"]].to_numpy().tolist()


def test_each_state_and_group_has_its_plain_name(mixed):
    found = mixed.table("mixed.tsv")
    states = model_for(mixed.store, mixed.store.get("t", "alleles")).states
    for side in ("ref", "alt"):
        expected = states.reindex(found[f"{side}_state"])[["name", "group", "group_name"]]
        columns = found[[f"{side}_state_name", f"{side}_group", f"{side}_group_name"]]
        assert columns.fillna("").to_numpy().tolist() == expected.fillna("").to_numpy().tolist()


def test_a_variant_without_states_is_kept_with_the_reason(mixed, plain_snvs, snv):
    odd = as_text(mixed.text("mixed.tsv"))[len(plain_snvs) :]
    reasons = ["ok", "indel", "ok", "ref_mismatch", "uncovered", "uncovered", "not_snv", "no_position"]
    assert odd["state_status"].tolist() == reasons
    assert odd["alt_state"].tolist() == [str(snv["alt_state"]), "", str(snv["alt_state"]), "", "", "", "", ""]


def test_a_table_has_a_row_for_each_alternate_allele(mixed, snv):
    assert mixed.table("mixed.tsv").query("FILTER == 'low'")["ALT"].tolist() == [snv["alt"], f"{snv['ref']}TT"]


def test_a_vcf_keeps_its_lines_and_gains_a_value_for_each_allele(mixed, snv):
    lines = mixed.text("once.vcf").splitlines()
    assert len(lines) == 3 + 9 + 37  # its header, our keys, and its rows
    assert f"\tlow\tAF=0.1,0.2;REF_STATE={snv['state']},.;ALT_STATE={snv['alt_state']},.;" in lines[-7]
    assert lines[-1].endswith("\tPASS\tSTATE_STATUS=no_position")


def test_annotating_a_vcf_again_changes_nothing(mixed):
    assert mixed.text("twice.vcf") == mixed.text("once.vcf")


def test_a_spreadsheets_table_keeps_its_columns_with_formulas_defused(space, snv):
    pos, ref, alt = snv[["pos", "ref", "alt"]]
    rows = ["My variants", "Chr;Position;Ref;Alt;note", f"chr1;{pos};{ref};{alt.lower()};=1+1", "1;9;-;A;-1.5"]
    space.write("sheet.csv", "\n".join(rows) + "\n")
    found = as_text(space.run("annotate sheet.csv --assembly mm10"))
    assert found[["note", "Ref", "state_status"]].to_numpy().tolist() == [["'=1+1", ref, "ok"], ["-1.5", "-", "indel"]]


def test_a_vcf_that_is_cut_short_is_refused_at_that_line(space, substitutions):
    space.write("cut.vcf", made_up.vcf(vcf_rows(substitutions.head(40)))[:-9])
    assert "line 42: has fewer cells" in space.run("annotate cut.vcf")


@pytest.fixture(scope="module")
def unlabelled(space, substitutions):
    """Files that name no assembly: of `many` variants, of a `few`, and of many `moved` by one base."""
    variants = substitutions.sample(40, random_state=1)[["chrom", "pos", "ref", "alt"]]
    files = {"many": variants, "few": variants.head(3), "moved": variants.assign(pos=variants["pos"] + 1)}
    for name, rows in files.items():
        space.write(name, rows.to_csv(index=False))
    return space


def test_many_matching_reference_bases_show_the_assembly(unlabelled):
    assert set(as_text(unlabelled.run("annotate many"))["state_status"]) == {"ok"}


def test_a_few_do_not(unlabelled):
    assert "does not show which assembly" in unlabelled.run("annotate few")


def test_a_table_of_another_assembly_is_refused(unlabelled):
    assert "is of mm10, but the variants are of hg38" in unlabelled.run("annotate many --alleles t --assembly hg38")


def test_many_wrong_reference_bases_leave_no_output(unlabelled):
    assert "probably of another assembly" in unlabelled.run("annotate moved --assembly mm10 --out moved.tsv")
    assert not (unlabelled.folder / "moved.tsv").exists()


def test_wrong_reference_bases_can_be_allowed(unlabelled):
    assert "ref_mismatch" in unlabelled.run("annotate moved --assembly mm10 --allow-mismatches")


# Counting


def test_changes_within_an_annotation_equal_counting_them(space, substitutions):
    space.write("x.bed", "1\t199000\t200400\n")
    space.run("states changes t x.bed --out tests.tsv")
    found = space.table("tests.tsv").query("annotation == 'x'")
    assert len(found) > 6
    for row in found.itertuples():
        of_state = substitutions[substitutions["state"] == row.state]
        changed = of_state["alt_state"] == row.alt_state
        within = of_state["pos"].between(199_001, 200_400)
        assert (row.changed, row.substitutions) == ((changed & within).sum(), within.sum())
        p = stats.hypergeom.sf(row.changed - 1, len(of_state), changed.sum(), within.sum())
        assert (row.p, row.bonferroni_p) == pytest.approx((p, min(1, STATES * p)))


def test_the_major_allele_need_not_be_the_reference(space, substitutions, monkeypatch):
    monkeypatch.setattr(vcf, "BLOCK", 1)  # so that a site's alleles lie in different blocks
    varied = substitutions.groupby("pos").filter(lambda site: site["alt_state"].nunique() > 1)
    sites = [site for _, site in varied.groupby("pos")]
    rare, common, two_alleles, tied, absent, no_frequency = sites[:6]

    def row(site, allele, info, filters="PASS"):
        return [1, *site[["pos", "ref", "alt"]].iloc[allele], filters, info]

    rows = [
        row(rare, 0, "AF=0.1"),
        row(common, 0, "AC=9;AN=10"),
        row(two_alleles, 0, "AF=0.3"),
        row(two_alleles, 1, "AF=0.6"),
        row(tied, 0, "AF=0.5"),
        row(absent, 0, "AF=0"),
        row(no_frequency, 0, "DP=1"),
        row(rare, 2, "AF=0.4", filters="low"),
    ]
    space.write("population.vcf", made_up.vcf(rows))
    printed = space.run("states major-minor t population.vcf --assembly mm10")
    found = pd.read_csv(io.StringIO(printed), sep="\t", index_col="state")
    major = [rare["state"].iloc[0], common["alt_state"].iloc[0], two_alleles["alt_state"].iloc[1]]
    minor = [rare["alt_state"].iloc[0], common["state"].iloc[0], two_alleles["alt_state"].iloc[0]]
    assert found.index.repeat(found["major"]).tolist() == sorted(major)
    assert found.index.repeat(found["minor"]).tolist() == sorted(minor)


@pytest.fixture(scope="module")
def bare_mutations(space, substitutions):
    variants = substitutions.sample(200, random_state=2)[["chrom", "pos", "ref", "alt"]]
    space.write("de-novo.vcf", made_up.vcf(variants.to_numpy().tolist()))
    return space


def test_dnm_refuses_bare_variants_that_it_cannot_test_by_state(bare_mutations):
    assert "no consequences" in bare_mutations.run("dnm de-novo.vcf --trios 50 --out refused")


def test_dnm_writes_the_state_tables_for_bare_variants(bare_mutations):
    printed = bare_mutations.run("dnm de-novo.vcf --trios 50 --out results --sequencing genomes --assembly mm10")
    assert "by the states of t" in printed
    written = {path.stem for path in (bare_mutations.folder / "results").iterdir()}
    assert written == {"report", "state_rows", "by_state", "by_state_group", "by_state_change"}
    assert len(bare_mutations.table("results/state_rows.tsv")) == 200
