"""`dnm`, as in a notebook."""

import inspect
import re

import numpy as np
import pandas as pd
import pytest

from conatlas.api.denovo.outputs import TABLES
from conatlas.api.denovo.workflow import dnm
from conatlas.cli import dnm as command
from conatlas.cli.main import main
from conatlas.data.alleles import AlleleReader
from conatlas.data.errors import InputError
from conatlas.pipeline.conshmm.alleles.simulate import simulate_sites

CALLS = pd.DataFrame(
    [
        ["patient1", "SCN2A", "stop_gained", "case"],
        ["patient2", "SCN2A", "frameshift", "case"],
        ["patient3", "CHD8", "missense", "case"],
        ["patient4", "TTN", "synonymous", "case"],
        ["sibling1", "TTN", "missense", "control"],
    ],
    columns=["person", "gene", "class", "status"],
)
CASES = CALLS[CALLS["status"] == "case"].drop(columns="status")
CHILDREN = pd.DataFrame({"person": [f"patient{number}" for number in range(10)], "sex": list("MF") * 5})


@pytest.fixture(scope="module")
def result(store):
    """With every table that needs no positions."""
    return dnm(CALLS, trios=10, control_trios=8, children=CHILDREN, split="sex", trait="sex", store=store)


@pytest.fixture(scope="module")
def commands_folder(store, tmp_path_factory):
    """What the command writes for the same input."""
    folder = tmp_path_factory.mktemp("dnm")
    CALLS.to_csv(folder / "data-frame", sep="\t", index=False)
    CHILDREN.to_csv(folder / "children.tsv", sep="\t", index=False)
    line = f"dnm {folder}/data-frame --trios 10 --control-trios 8 --children {folder}/children.tsv"
    with pytest.raises(SystemExit):
        main(f"{line} --split sex --trait sex --out {folder}/out --store {store.root}".split())
    return folder / "out"


@pytest.fixture(scope="module")
def sites(store):
    bases = AlleleReader(store.get("hg38-8way-alleles", "alleles")).between("chr16", 0, 10**6)
    sites = simulate_sites(bases, 200, 0)
    return sites.assign(pos=sites["start"] + 1)[["chrom", "pos", "ref", "alt"]]


@pytest.fixture(scope="module")
def by_state_only(store, sites):
    return dnm(sites, trios=1000, assembly="GRCh38", sequencing="genomes", store=store)


def test_a_frame_and_a_number_of_trios_are_enough(store):
    by_class = dnm(CASES, trios=1078, store=store).by_class
    assert by_class.set_index("class")["observed"].to_dict() == {"syn": 1, "mis": 1, "lof": 2, "prot": 3}


@pytest.mark.parametrize("name", TABLES)
def test_each_table_is_the_commands_file_or_none(result, commands_folder, name):
    table = getattr(result, name)
    path = commands_folder / f"{name}.tsv"
    assert (table is not None) == path.exists()
    if table is not None:
        written = pd.read_csv(path, sep="\t", low_memory=False)
        assert list(table) == list(written)
        numbers = table.select_dtypes("number")
        pd.testing.assert_frame_equal(numbers, written[numbers.columns], check_dtype=False)


def test_write_gives_the_commands_files(result, commands_folder, tmp_path):
    result.write(tmp_path)
    written = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert written == {path.name: path.read_bytes() for path in commands_folder.iterdir()}


def test_every_figure_builds(result, by_state_only):
    assert {"enrichment-by-class", "genes-lof", "rate-ratios"} <= result.figures.keys()
    assert "by-state" in by_state_only.figures
    for figure in (*result.figures.values(), *by_state_only.figures.values()):
        assert figure.to_json()


def test_the_methods_are_a_paragraph(result):
    assert "De novo mutations in 10 trios" in result.methods


def test_the_repr_has_totals_and_no_row(result):
    assert repr(result) == "DeNovoResult(data-frame, cases: 10 trios; 1 syn, 1 mis, 2 lof, 3 prot)"


def test_variants_without_consequences_have_only_the_tables_by_state(by_state_only):
    made = {name for name in TABLES if getattr(by_state_only, name) is not None}
    assert made == {"by_state", "by_state_group", "by_state_change", "state_rows"}
    assert "by state only" in repr(by_state_only)


def test_callable_regions_can_be_a_frame(store, sites):
    regions = pd.DataFrame({"chrom": ["chr16"], "start": [200_000], "end": [300_000]})
    by_state = dnm(sites, trios=1000, assembly="GRCh38", callable_regions=regions, store=store).by_state
    assert by_state["observed"].sum() == sites["pos"].between(200_001, 300_000).sum()


def test_a_pedigree_and_rates_can_be_frames(store):
    ped = CHILDREN.assign(father="father" + CHILDREN["person"], mother="mother" + CHILDREN["person"])
    rates = pd.DataFrame({"gene": ["SCN2A"], "syn": [1e-3], "mis": [2e-3], "lof": [1e-4]})
    by_class = dnm(CASES, ped=ped, rates=rates, store=store).by_class.set_index("class")
    assert by_class.loc["lof", "expected"] == pytest.approx(2 * len(ped) * 1e-4)


def test_gene_sets_by_name_file_frame_and_mapping(store, tmp_path):
    (tmp_path / "listed.txt").write_text("SCN2A\nTTN\n")
    gene_sets = ["exac_pli", tmp_path / "listed.txt", pd.DataFrame({"gene": ["SCN2A", "POGZ"]}), {"Mine": ["CHD8"]}]
    tests = dnm(CASES, trios=10, gene_set=gene_sets, store=store).gene_sets
    observed = tests[tests["class"] == "prot"].set_index("gene_set")["observed"]
    assert observed.to_dict() == {"exac_pli": 3, "listed": 2, "data-frame": 2, "Mine": 1}


@pytest.mark.parametrize("gene_set", ["exac_pli", {"exac_pli": {"SCN2A", "CHD8"}}])
def test_one_gene_set_needs_no_list(store, gene_set):
    assert set(dnm(CASES, trios=10, gene_set=gene_set, store=store).gene_sets["gene_set"]) == {"exac_pli"}


def test_one_rule_needs_no_list(store):
    assert dnm(CASES, trios=10, keep="gene=CHD8,TTN", store=store).by_class["observed"].tolist() == [1, 1, 0, 1]


def test_nothing_is_stored_by_default(own_store):
    before = own_store.scan()
    dnm(CASES, trios=10, store=own_store)
    assert own_store.scan() == before


def test_a_name_stores_the_cohort_and_opens_it_again(own_store):
    saved = dnm(CALLS, trios=np.int64(10), control_trios=8, name="lab", store=own_store.root)
    opened = dnm("lab", store=own_store.root)
    pd.testing.assert_frame_equal(opened.by_class, saved.by_class)
    assert opened.case_control["other_trios"].tolist() == [8] * 4
    assert opened.per_child is None


def test_a_stored_cohort_refuses_the_options_for_reading_a_file(store):
    with pytest.raises(InputError, match="Leave out `trios`, `keep`"):
        dnm("example-simulated", trios=10, keep="gene=TTN", store=store)


def test_a_stored_cohort_is_not_saved_again(store):
    with pytest.raises(InputError, match="in the store already"):
        dnm("example-simulated", save=True, store=store)


def test_out_never_replaces_an_input(store, tmp_path):
    CASES.to_csv(tmp_path / "rows.tsv", sep="\t", index=False)
    with pytest.raises(InputError, match="another `out` folder"):
        dnm(str(tmp_path / "rows.tsv"), trios=10, out=tmp_path, store=store)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, r"number of trios sequenced \(`trios`\)"),
        ({"trios": 10.5}, "whole number"),
        ({"trios": 10, "gene_trios": {"CHD8": 0}}, "trio count of CHD8"),
        ({"trios": 10, "min_gq": 5, "no_limits": True}, "`no_limits`, not both"),
    ],
)
def test_bad_options_are_named_as_in_python(store, options, cause):
    with pytest.raises(InputError, match=cause):
        dnm(CASES, store=store, **options)


def test_the_ledger_and_the_synonymous_check_are_logged(store, caplog):
    dnm(CASES, trios=10, store=store)
    assert "4 rows: 4 counted." in caplog.messages
    assert "Synonymous check: 1 synonymous" in caplog.text


def test_it_has_every_option_of_the_command_and_documents_each():
    keywords = inspect.signature(dnm).parameters.keys()
    assert inspect.signature(command.dnm).parameters.keys() - keywords == {"regions"}
    headings = re.findall(r"^[a-z_, ]+$", inspect.getdoc(dnm), flags=re.MULTILINE)
    assert set(", ".join(headings).split(", ")) >= keywords
