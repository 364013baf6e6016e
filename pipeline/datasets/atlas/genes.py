"""The genes that go with an alignment: the bundled coding exons of a human build, or UCSC's file for another."""

import io

import numpy as np

from conatlas.data import queries
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.core.intervals import Intervals, merged
from conatlas.pipeline.datasets.atlas.catalogue import AlignmentFolder
from conatlas.pipeline.genome.exome import build_of, exome
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.transcripts import read_transcripts

FLANK = 50  # bases on each side of a coding exon


def coding_regions(store: Store, assembly: str) -> Intervals:
    """By `sequence_key`, the coding exons of the build's bundled transcripts, with their flanks."""
    transcripts = queries.arrow_table(exome(store, build_of(assembly)).dataset, "transcripts")
    regions = {}
    for chrom, coding_parts in transcripts.select(["chrom", "cds"]).to_pandas().groupby("chrom")["cds"]:
        exons = np.concatenate(coding_parts.tolist()).astype(np.int64).reshape(-1, 2)
        regions[sequence_key(chrom)] = merged((exons + np.array([-FLANK, FLANK])).clip(min=0))
    return regions


def genes_name(alignment: AlignmentFolder) -> str:
    """The name of UCSC's genes in the store."""
    return f"{alignment.assembly}-ucsc-genes"


def save_genes(store: Store, alignment: AlignmentFolder, gtf: Source) -> None:
    """Store one of UCSC's gene files."""
    transcripts = read_transcripts(io.BytesIO(gtf.data), gtf.name)
    title = f"{gtf.name.removesuffix('.gtf.gz')}, from UCSC"
    credit = Credit(f"UCSC's {gtf.name}", citation="UCSC Genome Browser")
    manifest = Manifest("gene_models", title, credit, "published", alignment.assembly, gtf.checksum())
    store.put(genes_name(alignment), manifest, {"transcripts": transcripts}, replace=True)
