"""`constraint`, `constraint_release` and `gene`, as a notebook calls them."""

import pandas as pd
import pytest

from conatlas.api.constraint.release import constraint_release
from conatlas.api.constraint.scoring import constraint
from conatlas.api.gene.tables import gene
from conatlas.api.mutability import mutability
from conatlas.cli.main import main
from conatlas.data.errors import InputError
from conatlas.data.sources import BUNDLED
from conatlas.data.tsv import to_tsv
from tests import made_up_genes

Z_FIGURES = [f"{figure}-{kind}" for kind in ("mis", "syn", "lof") for figure in ("z", "observed-expected")]
CHECK_FIGURES = ["model-mu_syn", "model-bp", "z-dnds", "compare-scores"]


def run_command(store, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(["constraint", *map(str, arguments), "--store", str(store.root)])
    assert not ended.value.code


def as_json(figures):
    return {name: figure.to_json() for name, figure in figures.items()}


@pytest.fixture(scope="module")
def counts():
    exac = pd.read_parquet(BUNDLED / "exac.parquet")
    return exac.drop(columns=["syn_z", "mis_z", "lof_z", "pLI"]).head(600)


@pytest.fixture(scope="module")
def result(counts, store):
    return constraint(counts, store=store)


def test_scores_from_a_data_frame_are_those_of_the_commands_file(result, counts, store, tmp_path):
    counts.to_csv(tmp_path / "counts.csv", index=False)
    run_command(store, "--counts", tmp_path / "counts.csv", "--out", tmp_path / "scores.tsv")
    assert to_tsv(result.genes) == (tmp_path / "scores.tsv").read_text()


def test_by_default_nothing_is_stored(result, store):
    assert repr(result) == "Constraint(600 genes)"
    assert {dataset.manifest.origin for dataset in store.datasets("constraint")} == {"bundled"}


def test_the_figures_of_a_result_are_those_that_it_has_once_stored(result, counts, own_store):
    stored = constraint(counts, save=True, store=own_store)
    assert list(result.figures) == Z_FIGURES + CHECK_FIGURES
    assert as_json(result.figures) == as_json(constraint_release(stored.name, store=own_store).figures)


def test_a_name_alone_stores_the_release_and_its_gene_set(counts, own_store):
    constraint(counts, name="ours", store=own_store)
    assert own_store.exists("ours")
    assert own_store.exists("ours-constrained")


def test_a_figure_without_data_is_left_out_with_a_note(counts, store, caplog):
    figures = constraint(counts.drop(columns="n_lof"), store=store).figures
    assert "z-mis" in figures
    assert "z-lof" not in figures
    assert "A figure is left out" in caplog.text


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """The options for a simulated genome, and variants on it."""
    folder = tmp_path_factory.mktemp("cohort")
    genome = made_up_genes.write_catalogue(folder, 6, 0)
    options = {"genome": folder / "genome.fa", "genes": folder / "genes.gtf", "calibration": "exac-constraint"}
    return options, made_up_genes.rare_variants(genome, 200, seed=0)


@pytest.fixture(scope="module")
def counted(cohort, store):
    options, variants = cohort
    return constraint(variants=variants, **options, store=store)


def test_scores_from_a_data_frame_of_variants_are_those_of_the_commands_file(counted, cohort, store, tmp_path):
    options, variants = cohort
    (tmp_path / "cohort.vcf").write_text(made_up_genes.vcf(variants))
    flags = [word for option, value in options.items() for word in (f"--{option}", value)]
    run_command(store, "--variants", tmp_path / "cohort.vcf", *flags, "--out", tmp_path / "scores.tsv")
    assert to_tsv(counted.genes) == (tmp_path / "scores.tsv").read_text()


def test_counts_take_the_rates_that_mutability_returns(counted, cohort, store):
    options, _ = cohort
    rates = mutability(options["genome"], options["genes"], store=store).rates
    bare_counts = counted.genes[["gene", "obs_syn", "obs_mis", "obs_lof"]]
    scored = constraint(bare_counts, rates=rates, calibration="exac-constraint", store=store)
    assert scored.genes["mis_z"].tolist() == pytest.approx(counted.genes["mis_z"].tolist())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give either `counts` or `variants`"),
        ({"variants": pd.DataFrame()}, "`variants` needs `genome`, from which"),
        ({"counts": pd.DataFrame(), "trinucleotides": pd.DataFrame()}, "options go with `variants`"),
        ({"counts": "counts.tsv", "outliers": "none"}, "`outliers` must be one of: exac, paper"),
        ({"counts": "counts.tsv", "max_af": 5}, "`max_af` must be from 0 to 1"),
    ],
)
def test_a_refusal_of_constraint_names_the_keyword(store, options, message):
    with pytest.raises(InputError, match=message):
        constraint(**options, store=store)


def test_a_stored_release_has_its_published_scores(store):
    genes = constraint_release("gnomad-2.1", store=store).genes.set_index("gene")
    published = pd.read_parquet(BUNDLED / "gnomad.parquet").set_index("gene")
    assert genes.loc["SCN2A", "loeuf"] == published.loc["SCN2A", "oe_lof_upper"]


def test_a_list_of_genes_is_marked_and_its_odd_names_are_told(store, caplog):
    genes = constraint_release(gene_set=pd.Series(["SCN2A", "MLL", "XYZZY", None]), store=store).genes
    assert genes["gene"][genes["in_set"]].tolist() == ["KMT2A", "SCN2A"]
    assert "MLL as KMT2A" in caplog.text
    assert "no single gene: XYZZY" in caplog.text


def test_the_figures_of_a_release_show_what_was_chosen(counts, own_store):
    constraint(counts, name="ours", store=own_store)
    scores = pd.DataFrame({"gene": counts["gene"], "length": counts["bp"], "invented": -counts["n_mis"]})
    release = constraint_release(
        "ours",
        gene_set="GO:0005634",
        against="all",
        score="loeuf",
        other_scores=scores,
        column="invented",
        sets=["exac_pli"],
        store=own_store,
    )
    figures = as_json(release.figures)
    assert list(figures) == [*Z_FIGURES, *CHECK_FIGURES, "sets-mis_z", "sets-syn_z", "sets-lof_z", "sets-pli"]
    assert "All other genes" in figures["z-mis"]
    assert "LOEUF, computed from ours" in figures["compare-scores"]
    assert "invented, data-frame" in figures["compare-scores"]


def test_sets_that_have_no_gene_in_the_release_are_named_and_not_drawn(cohort, own_store, caplog):
    options, variants = cohort
    constraint(variants=variants, **options, name="simulated", store=own_store)
    figures = constraint_release("simulated", sets=["exac_pli"], store=own_store).figures
    assert list(figures["sets-pli"].layout.yaxis.ticktext) == ["All genes"]
    assert "none of their genes is in simulated" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gene_set": "nothing"}, "No stored gene set is named nothing"),
        ({"other": "nothing"}, "no constraint data set named “nothing”"),
        ({"score": "rvis"}, "`score` must be one of"),
        ({"column": "rvis"}, "`column` needs `other_scores`"),
        ({"other_scores": pd.DataFrame({"gene": ["TTN"], "rvis": [1.5]}), "column": "gdi"}, "It has: rvis"),
    ],
)
def test_a_slip_in_browsing_fails_at_once(store, options, message):
    with pytest.raises(InputError, match=message):
        constraint_release(**options, store=store)


def test_a_gene_is_found_by_a_former_symbol(store):
    kmt2a = gene("MLL", store=store)
    assert kmt2a.name == "KMT2A"
    assert kmt2a.constraint["pli"].item() > 0.99
    assert "exac" in kmt2a.mutability["table"].tolist()
    assert set(kmt2a.mutations["gene"]) <= {"KMT2A"}


def test_a_gene_whose_sequence_is_stored_has_every_figure(store):
    assert list(as_json(gene("AXIN1", release="gnomad-2.1", store=store).figures)) == [
        "protein",
        "constraint-AXIN1",
        "transcript",
    ]


def test_a_gene_that_the_release_lacks_has_no_row_and_says_so(store, caplog):
    assert gene("FOXG1", release="exac-constraint", store=store).constraint.empty
    assert "has no row for FOXG1" in caplog.text


def test_an_unknown_gene_is_refused(store):
    with pytest.raises(InputError, match="not a known symbol"):
        gene("XYZZY", store=store)


@pytest.mark.parametrize("blank", ["obs_syn", "obs_mis"])
def test_a_blank_column_of_counts_is_refused(store, blank):
    counts = pd.DataFrame({"gene": ["SCN2A", "CHD8"], "obs_syn": 50, "obs_mis": 60}).assign(**{blank: None})
    with pytest.raises(InputError, match="Fill the obs_syn and obs_mis columns"):
        constraint(counts, store=store)
