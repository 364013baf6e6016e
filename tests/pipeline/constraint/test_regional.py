"""Regional missense constraint, and the default release."""

from dataclasses import replace

import numpy as np
import pytest

from conatlas.api.constraint.release import constraint_release
from conatlas.data import queries
from conatlas.pipeline.constraint.regional import all_regions, gene_regions, place_region
from conatlas.pipeline.constraint.releases import default_release
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.stored import load_study
from conatlas.pipeline.genome.structure import Structure

# Ten codons and the stop. On the plus strand the intron cuts codon 5 after its first base.
CDS = np.array([[100, 113], [200, 220]])
PLUS = Structure("G", "G", "T", is_mane=True, chrom="chr1", sign=1, exons=CDS, cds=CDS)


@pytest.mark.parametrize(
    ("sign", "start", "end", "codons", "expected"),
    [
        (1, 100, 113, 4, (1, 4, "")),
        (1, 113, 220, 7, (5, 10, "")),
        (-1, 200, 220, 7, (1, 7, "")),
        (-1, 100, 200, 4, (8, 10, "")),
        (1, 120, 190, 4, (None, None, "outside the bundled protein")),
        (1, 100, 190, 20, (None, None, "of another length on the bundled protein")),
    ],
)
def test_a_span_is_placed_by_its_coordinates(sign, start, end, codons, expected):
    assert place_region(replace(PLUS, sign=sign), "1", start, end, codons=codons) == expected


def test_the_places_agree_with_the_files_own_residues(published):
    regions = queries.table(published.get("regional-missense", "regional_constraint"), "regions")
    assert len(regions) == 4534
    # The source's last region ends with the stop codon.
    agrees = (regions["first"] == regions["published_first"]) & (regions["published_last"] - regions["last"]).isin(
        [0, 1]
    )
    assert agrees.mean() > 0.99
    assert (regions["first"].isna() == (regions["unplaced"] != "")).all()


def test_a_genes_regions_do_not_overlap(published):
    regions = all_regions(published)
    assert not (regions["first"] <= regions.groupby("gene")["last"].shift()).any()


def test_a_gene_on_the_minus_strand(published):
    regions = gene_regions(published, "KCNQ2")
    assert regions[["first", "last", "observed"]].to_numpy().tolist() == [[1, 369, 27], [370, 872, 144]]
    assert regions["oe"].tolist() == pytest.approx([0.1783, 0.6265], abs=1e-4)


def test_there_are_no_regions_before_the_fetch(store):
    regions = gene_regions(store, "KCNQ2")
    assert regions.empty
    assert list(regions) == ["first", "last", "observed", "expected", "oe"]


@pytest.mark.parametrize(("origin", "default"), [("published", "gnomad-4.1"), ("user", "gnomad-2.1")])
def test_the_default_release_is_the_newest_that_is_not_a_users(own_store, origin, default):
    older = own_store.get("gnomad-2.1", "constraint")
    tables = {"constraint": queries.table(older, "constraint")}
    own_store.put("gnomad-4.1", replace(older.manifest, origin=origin), tables, replace=False)
    assert default_release(own_store) == constraint_release(store=own_store).name == default


@pytest.mark.parametrize(("as_published", "release"), [(False, "gnomad-2.1"), (True, "exac-constraint")])
def test_an_analysis_as_published_keeps_exac(store, as_published, release):
    study = load_study(store, "example-simulated")
    assert Analysis(store, study, as_published=as_published).release.name == release
