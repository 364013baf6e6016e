"""The 31,058 trios' bare calls on GRCh37's chr20 and chrX, beside their published consequences and `bcftools csq`."""

import gzip
import os
import shutil
import tempfile
from pathlib import Path

import pandas as pd

import conatlas
from conatlas.api.store import ready_store
from conatlas.pipeline.genome.transcripts import stored_catalogue
from conatlas.pipeline.genome.variants.consequences import consequences
from tests import consequence_peers as peers
from tests.needs import CHR20, CHRX

SIMULATED_INDELS = 3000


def print_kinds(title: str, compared: pd.DataFrame) -> None:
    print(f"\n{title}: {len(compared):,} rows\n\n| kind | rows | share |\n| --- | --- | --- |")
    for kind, count in compared["kind"].value_counts().items():
        print(f"| {kind} | {count:,} | {count / len(compared):.1%} |")


def main(folder: Path, mirror: Path) -> None:
    fasta = folder / "chr20_and_chrX.fa"
    with fasta.open("wb") as both:
        for path in (CHR20, CHRX):
            with gzip.open(path) as one:
                shutil.copyfileobj(one, both)
    store = ready_store(folder / "store")
    conatlas.import_genome(fasta, assembly="GRCh37", store=store)
    catalogue = stored_catalogue(store, "GRCh37")
    assert catalogue
    sizes = catalogue.genome.sizes
    transcripts = [gene for chrom in sizes for gene in catalogue.on(chrom).genes]
    calls = peers.cohort_calls(mirror, sizes)
    found, (matches, mismatches) = consequences(catalogue, peers.as_sites(calls))
    print(f"{len(transcripts):,} genes. Reference alleles: {matches:,} match, and {mismatches:,} do not.")
    print_kinds("Beside the published consequences", peers.beside_published(calls, found, transcripts))

    simulated = peers.simulated_indels(catalogue.genome, transcripts, SIMULATED_INDELS, seed=1)
    for title, variants in (("The trios' calls", calls), ("Simulated indels and changes of several bases", simulated)):
        ours, _ = consequences(catalogue, peers.as_sites(variants))
        theirs = peers.csq_calls(folder, fasta, transcripts, variants, sizes)
        print_kinds(f"{title}, beside bcftools csq", peers.beside_csq(ours, theirs, variants, transcripts))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        # Without the variable, the new store is spared the published data sets.
        main(Path(scratch), Path(os.environ.pop("CONATLAS_MIRROR")))
