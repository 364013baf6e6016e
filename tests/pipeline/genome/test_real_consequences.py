"""On GRCh37's chr20 and the bundled transcripts: the published consequences, and those of bcftools csq."""

import gzip
import shutil

import pandas as pd
import pytest

from conatlas.pipeline.genome.transcripts import stored_catalogue
from conatlas.pipeline.genome.variants.consequences import consequences, protein_changes
from tests import consequence_peers as peers
from tests.needs import CHR20, require


@pytest.fixture(scope="module")
def catalogue(real_genome_store):
    return stored_catalogue(real_genome_store, "GRCh37")


@pytest.fixture(scope="module")
def calls(catalogue, mirror):
    return peers.cohort_calls(mirror, catalogue.genome.sizes)


@pytest.fixture(scope="module")
def found(catalogue, calls):
    table, (_, mismatches) = consequences(catalogue, peers.as_sites(calls))
    assert mismatches == 0
    return table


def test_the_trios_calls_get_their_published_consequences(catalogue, calls, found):
    compared = peers.beside_published(calls, found, catalogue.on("20").genes)
    assert len(compared) == 1282
    assert (compared["kind"] == peers.AGREES).mean() >= 0.96
    assert peers.UNEXPLAINED not in set(compared["kind"])


def test_bcftools_gives_the_same_consequences_and_proteins(catalogue, calls, tmp_path):
    require(shutil.which("bcftools"), "bcftools")
    with gzip.open(CHR20) as packed, (tmp_path / "20.fa").open("wb") as plain:
        shutil.copyfileobj(packed, plain)
    transcripts = catalogue.on("20").genes
    simulated = peers.simulated_indels(catalogue.genome, transcripts, 1000, seed=1)
    both = pd.concat([calls, simulated]).sort_values("pos", ignore_index=True)

    ours, _ = consequences(catalogue, peers.as_sites(both))
    theirs = peers.csq_calls(tmp_path, tmp_path / "20.fa", transcripts, both, catalogue.genome.sizes)
    compared = peers.beside_csq(ours, theirs, both, transcripts)
    assert (compared["kind"] == peers.AGREES).sum() > 0.95 * len(both)
    assert compared[compared["kind"] == peers.UNEXPLAINED].to_dict("records") == []


def test_one_transcript_alone_gives_what_the_whole_chromosome_does(catalogue, calls, found):
    alone = protein_changes(catalogue, catalogue.gene(["KCNQ2"]), peers.as_sites(calls))
    in_gene = found[found["gene"] == "KCNQ2"].set_index("site")[alone.columns]
    assert len(in_gene) > 50
    pd.testing.assert_frame_equal(alone[alone["consequence"] != ""], in_gene, check_names=False)


def test_known_variants_have_their_usual_names(catalogue):
    known = {
        (57484420, "C", "T"): ("GNAS", "p.Arg201Cys"),
        (4680251, "A", "G"): ("PRNP", "p.Met129Val"),
        (4680464, "G", "A"): ("PRNP", "p.Glu200Lys"),
    }
    calls = pd.DataFrame(list(known), columns=["pos", "ref", "alt"]).assign(chrom="chr20")
    table, _ = consequences(catalogue, peers.as_sites(calls))
    assert list(zip(table["gene"], table["protein_change"], strict=True)) == list(known.values())
