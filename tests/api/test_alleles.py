"""annotate, state_changes, major_minor and region, as a notebook calls them."""

import io

import pandas as pd
import pytest

from conatlas.api.alleles.changes import state_changes
from conatlas.api.alleles.frequency import major_minor
from conatlas.api.alleles.region import region
from conatlas.api.variants.annotation import annotate
from conatlas.cli.main import main
from conatlas.data.errors import InputError
from conatlas.pipeline.conshmm.alleles.simulate import example_variants
from tests import made_up

TABLE = "hg38-8way-alleles"
SITE = ["chrom", "pos", "ref", "alt"]
PEAKS = pd.DataFrame({"name": ["a", "b"], "chrom": "chr16", "start": [200_000, 290_000], "end": [210_000, 300_000]})


@pytest.fixture(scope="module")
def variants(store):
    """Simulated: person, chrom, pos, ref, alt and AF."""
    simulated = example_variants(store.get(TABLE, "alleles"))
    return pd.read_csv(io.BytesIO(simulated.data), sep="\t").iloc[::10].reset_index(drop=True)


@pytest.fixture
def command_table(store, tmp_path):
    """Runs a command, and reads the file that it writes."""

    def run(*words):
        out = tmp_path / "command.tsv"
        with pytest.raises(SystemExit) as ended:
            main([*map(str, words), "--out", str(out), "--store", str(store.root)])
        assert not ended.value.code
        return pd.read_csv(out, sep="\t")

    return run


@pytest.fixture
def variants_file(variants, tmp_path):
    variants.to_csv(tmp_path / "variants.tsv", sep="\t", index=False)
    return tmp_path / "variants.tsv"


def assert_same_values(frame, from_file):
    as_read = pd.read_csv(io.StringIO(frame.to_csv(index=False)))
    pd.testing.assert_frame_equal(as_read, from_file, check_dtype=False)


def built(figures):
    return [name for name, figure in figures.items() if figure.to_json()]


# annotate


@pytest.fixture(scope="module")
def annotated(store, variants):
    return annotate(variants, store=store)


def test_annotate_gives_the_commands_table(annotated, variants_file, command_table):
    assert_same_values(annotated, command_table("annotate", variants_file))


def test_added_columns_are_typed_and_missing_values_are_missing(annotated):
    assert annotated["ref_state"].dtype == "Int64"
    assert pd.api.types.is_float_dtype(annotated["score_hg38_8way_fitconsd_track"])
    assert annotated["gene"].isna().any()
    assert "" not in set(annotated["gene"])


def test_a_frame_comes_back_whole_with_its_index_and_types(store, variants):
    frame = variants.head(4).set_axis(["c", "a", "a", "b"])
    frame = frame.assign(seen=pd.Timestamp("2020-01-01"), note=["##x", "two\tcells\non two lines", '"', "=1+1"])
    frame["pos"] = frame["pos"].astype(float)
    frame.iloc[3] = None
    before = frame.copy()
    found = annotate(frame, assembly="hg38", store=store)
    pd.testing.assert_frame_equal(found[frame.columns], before)
    pd.testing.assert_frame_equal(frame, before)
    assert found["state_status"].tolist() == ["ok", "ok", "ok", "no_position"]


@pytest.mark.parametrize(
    "reshape",
    [
        lambda sites: sites.set_index(["chrom", "pos"]),
        lambda sites: sites.set_axis(range(4), axis=1),
        lambda sites: sites.set_axis(["#CHROM", "POS", "REF", "ALT"], axis=1),
        lambda sites: sites.astype(str).agg(":".join, axis=1).to_frame("snp"),
    ],
    ids=["in the index", "no headings", "VCF headings", "one column"],
)
def test_a_frame_may_hold_its_variants_in_other_ways(store, variants, annotated, reshape):
    frame = reshape(variants[SITE].head(3))
    found = annotate(frame, assembly="hg38", store=store)
    assert found.index.equals(frame.index)
    assert found["alt_state"].tolist() == annotated["alt_state"].head(3).tolist()


def test_a_row_is_repeated_for_each_alternate_allele(store):
    frame = pd.DataFrame({"chrom": 16, "pos": 287_500, "ref": "T", "alt": ["G,TA", "c"]}, index=[7, 3])
    found = annotate(frame, assembly="hg38", store=store)
    assert found.index.tolist() == [7, 7, 3]
    assert found[["alt", "state_status"]].to_numpy().tolist() == [["G", "ok"], ["TA", "indel"], ["c", "ok"]]


def test_an_input_column_gives_way_to_an_added_one(store, variants):
    found = annotate(variants.head(1).assign(gene="mine"), assembly="hg38", store=store)
    assert found["gene_input"].tolist() == ["mine"]


def test_a_frame_without_variants_is_refused_with_its_columns(store):
    with pytest.raises(InputError, match=r"needs the columns chrom, pos.*It has: gene, count"):
        annotate(pd.DataFrame({"gene": ["TTN"], "count": [3]}), store=store)


def test_a_missing_assembly_is_asked_for_by_its_keyword(store, variants):
    with pytest.raises(InputError, match="`assembly`"):
        annotate(variants.head(2), store=store)


def test_a_vcf_gives_the_commands_table_as_a_frame(store, variants, tmp_path, command_table):
    rows = [*variants[SITE].head(20).to_numpy().tolist(), ["chr16", 287_500, "T", "G,C"]]
    lines = made_up.vcf(rows).splitlines()
    with_sample = [lines[0], f"{lines[1]}\tFORMAT\tchild", *(f"{line}\tGT\t0/1" for line in lines[2:])]
    path = tmp_path / "calls.vcf"
    path.write_text("\n".join(with_sample) + "\n")
    found = annotate(str(path), store=store)
    assert found["POS"].dtype == "Int64"
    assert_same_values(found, command_table("annotate", path))


def test_a_frame_is_written_as_the_command_writes_its_file(store, variants, variants_file, tmp_path, command_table):
    assert annotate(variants, out=tmp_path / "out.tsv", store=store) is None
    assert pd.read_csv(tmp_path / "out.tsv", sep="\t").equals(command_table("annotate", variants_file))


# state_changes


@pytest.fixture(scope="module")
def changes(store):
    return state_changes(TABLE, {"peaks": PEAKS}, pair=(3, 4), store=store)


def test_state_changes_gives_the_commands_tests(changes, tmp_path, command_table):
    PEAKS[["chrom", "start", "end"]].to_csv(tmp_path / "peaks.bed", sep="\t", header=False, index=False)
    assert_same_values(changes.tests, command_table("states", "changes", TABLE, tmp_path / "peaks.bed"))


def test_state_changes_draws_the_matrix_and_the_chosen_pair(changes):
    assert built(changes.figures) == ["state-changes", "state-pair"]
    assert "turn state 3 into state 4" in changes.figures["state-pair"].layout.title.text


def test_state_changes_stores_nothing_by_default(store, changes):
    assert not changes.name
    assert not store.exists(f"{TABLE}-changes")


def test_a_name_stores_the_counts_as_made_with_the_table(own_store):
    result = state_changes(TABLE, PEAKS, name="mine", store=own_store)
    assert result.name == "mine"
    assert own_store.get("mine", "state_changes").manifest.links.depends_on == (TABLE,)


def test_a_pair_must_be_of_the_models_states(store):
    with pytest.raises(InputError, match="`pair` must be two of the model's states"):
        state_changes(TABLE, PEAKS, pair=(1, 999), store=store)


# major_minor


@pytest.fixture(scope="module")
def common(store, variants):
    return major_minor(TABLE, variants, min_maf=0.01, store=store)


def test_major_minor_gives_the_commands_table(common, variants_file, command_table):
    expected = command_table("states", "major-minor", TABLE, variants_file, "--min-maf", 0.01)
    assert_same_values(common.by_state, expected)


def test_major_minor_accounts_for_every_allele(common, variants):
    assert common.fates["alleles"].sum() == len(variants)
    assert common.sites == variants["AF"].between(0.01, 0.99).sum()


def test_major_minor_draws_its_ratios(common):
    assert built(common.figures) == ["major-minor"]


def test_a_minor_frequency_cannot_be_over_a_half(store, variants):
    with pytest.raises(InputError, match="`min_maf` must be from 0 to"):
        major_minor(TABLE, variants, min_maf=5, store=store)


# region


def test_a_variants_region_has_its_states_and_three_figures(store):
    found = region("chr16:287,500 T>G", store=store)
    site = found.table.set_index("first").loc[287_500]
    assert (site["ref"], site["state"]) == ("T", site["T"])
    assert built(found.figures) == ["region", "two-states", "surroundings"]


def test_a_genes_region_marks_the_variants_given(store, variants):
    found = region("AXIN1", table=TABLE, variants=variants, store=store)
    assert found.locus == "chr16:284,179-355,920"
    assert "Keeps state" in [trace.name for trace in found.figures["region"].data]


def test_a_segmentation_is_browsed_without_alleles(store):
    found = region("chr16:287,500 T>G", table="hg38-8way-segments", store=store)
    assert "A" not in found.table
    assert built(found.figures) == ["region", "surroundings"]


def test_a_place_outside_another_organisms_table_is_refused_with_what_it_covers(store):
    with pytest.raises(InputError, match=r"outside the data.*covers chr10:"):
        region("chr2:5", table="mm9-30way-alleles", store=store)
