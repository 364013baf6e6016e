"""An upload's build, from where its positions fall."""

import pandas as pd
import pytest

import conatlas
from conatlas.data import queries
from conatlas.data.errors import InputError
from conatlas.pipeline.denovo.assembly import entries_evidence
from conatlas.pipeline.genome.builds import evidence_of_positions
from conatlas.pipeline.genome.exome import BUILDS, exome

GENES = ["SCN2A", "CHD8", "DYRK1A", "ADNP", "DDX3X", "ARID1B"]


def calls_on(store, build):
    rows = []
    for gene in GENES:
        transcript = exome(store, build).get(gene)
        first_base, *_ = transcript.codon_positions(100)
        rows.append((gene, "missense_variant", transcript.chrom, first_base + 1, "A", "C"))
    return pd.DataFrame(rows, columns=["gene", "consequence", "chrom", "pos", "ref", "alt"])


@pytest.mark.parametrize("build", BUILDS)
def test_the_build_is_worked_out_and_stored(own_store, build):
    result = conatlas.dnm(calls_on(own_store, build).head(1), trios=10, name="mine", store=own_store)
    assert result.analysis.study.cases.assembly == build
    assert own_store.get("mine", "cohort").manifest.assembly == build


@pytest.mark.parametrize("columns", [slice(None), slice(2, None)], ids=["annotated", "bare"])
def test_a_build_that_contradicts_the_positions_is_refused(store, columns):
    with pytest.raises(InputError, match="is of GRCh37, not hg38"):
        conatlas.dnm(calls_on(store, "GRCh37").iloc[:, columns], trios=10, assembly="hg38", store=store)


def test_two_builds_in_one_file_get_no_assembly(store):
    mixed = pd.concat([calls_on(store, build) for build in BUILDS])
    study = conatlas.dnm(mixed, trios=10, store=store).analysis.study
    assert study.cases.assembly is None
    assert "two builds" in study.warnings[0]
    with pytest.raises(InputError, match="two builds"):
        conatlas.dnm(mixed, trios=10, assembly="GRCh38", store=store)


def test_bare_calls_name_the_genome_that_they_need(store, tmp_path):
    with pytest.raises(InputError, match=r'conatlas\.fetch\("GRCh38"\)') as refusal:
        conatlas.dnm(calls_on(store, "GRCh38").iloc[:, 2:], trios=10, out=tmp_path, store=store)
    assert refusal.value.fetch == "GRCh38"


def test_bare_calls_that_are_stored_without_a_genome_have_their_genes(own_store):
    conatlas.dnm(calls_on(own_store, "GRCh38").iloc[:, 2:], trios=10, name="mine", store=own_store)
    assert conatlas.gene("CHD8", store=own_store).mutations.query("cohort == 'mine'")["effect"].tolist() == [
        "other coding"
    ]


@pytest.mark.parametrize("name", ["dd-2020", "asd-2014", "siblings-2018"])
def test_published_cohorts_are_of_grch37(published, name):
    entries = queries.table(published.get(name, "cohort"), "entries")
    assert entries_evidence(published, entries).build == "GRCh37"


def test_positions_alone_tell_the_build_of_exomes_but_not_of_genomes(published):
    exomes, genomes = (queries.table(published.get(name, "cohort"), "entries") for name in ("dd-2020", "asd-2018"))
    assert evidence_of_positions(published, exomes).build == "GRCh37"
    assert evidence_of_positions(published, genomes).build == ""


def test_non_coding_calls_get_the_build_whose_reference_bases_they_have(real_genome_store):
    entries = queries.table(real_genome_store.get("siblings-2018", "cohort"), "entries").query("chrom == '20'")
    calls = entries[["chrom", "ref", "alt"]].assign(pos=entries["start"] + 1)
    result = conatlas.dnm(calls, trios=1902, sequencing="genomes", store=real_genome_store)
    assert result.analysis.study.cases.assembly == "GRCh37"
    assert result.by_class["observed"].sum() > 0
