"""Ensembl's real chains, against the bundled transcripts of both builds."""

import numpy as np
import pandas as pd
import pytest

from conatlas.data import queries
from conatlas.data.errors import InputError
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.segments import Segments
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states.compare import common_bases
from conatlas.pipeline.conshmm.states.segmentations import save_segmentation
from conatlas.pipeline.datasets import chains
from conatlas.pipeline.genome.lifting import lift_positions, stored_chain
from conatlas.pipeline.io.source import Source

DIRECTIONS = [("GRCh37", "GRCh38"), ("GRCh38", "GRCh37")]


@pytest.fixture(scope="module")
def with_chains(mirror, tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("chains"))
    for recipe in chains.RECIPES:
        files = [Source.open(mirror / file) for file in recipe.files]
        recipe.make(store, recipe.name, recipe.manifest("published", {}), files)
    return store


@pytest.fixture(scope="module")
def first_bases(store):
    """By build: the first coding base of each gene whose coding length is the same on both."""
    tables = {}
    for build in ("GRCh37", "GRCh38"):
        genes = queries.table(store.get(f"{build}-transcripts", "gene_models"), "transcripts")
        start = [cds[0] if strand == "+" else cds[-1] - 1 for cds, strand in genes[["cds", "strand"]].to_numpy()]
        length = [sum(cds[1::2]) - sum(cds[::2]) for cds in genes["cds"]]
        tables[build] = genes.assign(start=start, length=length).set_index(["symbol", "length"])
    shared = tables["GRCh37"].index.intersection(tables["GRCh38"].index)
    return {build: table.loc[shared].reset_index() for build, table in tables.items()}


@pytest.mark.parametrize(("source", "target"), DIRECTIONS)
def test_start_codons_lift_to_start_codons(with_chains, first_bases, source, target):
    here = first_bases[source]
    lifted = lift_positions(stored_chain(with_chains, source, target), here["chrom"], here["start"])
    there = first_bases[target].loc[lifted.index]
    agrees = (lifted["start"] == there["start"]) & ("chr" + lifted["chrom"] == there["chrom"])
    assert len(lifted) > 0.99 * len(here)
    assert agrees.mean() > 0.995
    changes_strand = here["strand"].loc[lifted.index] != there["strand"]
    assert (lifted["inverted"] == changes_strand)[agrees].all()
    assert (lifted["inverted"] & agrees).sum() > 30


@pytest.mark.parametrize(("source", "target"), DIRECTIONS)
def test_no_base_has_two_places(with_chains, source, target):
    blocks = queries.table(stored_chain(with_chains, source, target), "blocks")
    assert not (blocks["start"] < blocks.groupby("chrom")["end"].shift()).any()


def segmentation(store, assembly, start, sizes):
    """Ten states of 100 bases each on chr1, and one on chrM."""
    starts = start + 100 * np.arange(10)
    blocks = [Segments("chr1", starts, starts + 100, np.arange(1, 11)), Segments("chrM", *np.array([[0], [50], [1]]))]
    manifest = Manifest("segmentation", assembly, Credit(""), assembly=assembly)
    return save_segmentation(store, assembly, manifest, blocks, states=10, sizes=pd.Series(sizes))


@pytest.fixture(scope="module")
def two_builds(tmp_path_factory):
    """The same kilobase, which chain 3 of the file turns round: hg19's chr1:317,720 is hg38's chr1:501,617."""
    store = Store(tmp_path_factory.mktemp("builds"))
    old = segmentation(store, "hg19", 317_719, {"chr1": 249_250_621, "chrM": 16_571})
    new = segmentation(store, "hg38", 500_617, {"chr1": 248_956_422, "chrM": 16_569})
    return old, new


def test_compare_counts_each_base_once_by_the_file_and_by_the_stored_chain(with_chains, two_builds, mirror):
    for chain in (mirror / "conshmm/chains/GRCh37_to_GRCh38.chain.gz", None):
        counts = common_bases(*two_builds, chain, with_chains)
        assert counts[:10, :10].tolist() == np.fliplr(100 * np.eye(10)).tolist()


def test_compare_refuses_the_chain_of_the_other_direction(with_chains, two_builds, mirror):
    with pytest.raises(InputError, match="must lead from the first to the second"):
        common_bases(*two_builds, mirror / "conshmm/chains/GRCh38_to_GRCh37.chain.gz", with_chains)


def test_compare_offers_to_fetch_the_chain(two_builds, store):
    with pytest.raises(InputError, match="Ensembl's chain") as refusal:
        common_bases(*two_builds, None, store)
    assert refusal.value.fetch == "published"
