"""Every possible substitution of a gene, with its own rate, laid along the protein that the evidence numbers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.genome import GenomeReader
from conatlas.data.store import Store
from conatlas.pipeline.core.assemblies import on_assembly
from conatlas.pipeline.core.chromosomes import names_by_key, sequence_key
from conatlas.pipeline.denovo.discovery.evidence import NOT_A_BASE, UNPLACED, Evidence
from conatlas.pipeline.genome.coding import Transcript, UnreadableError, read_coding
from conatlas.pipeline.genome.exome import BUILDS, Exome, build_of, exome, shared_exons
from conatlas.pipeline.genome.genetic_code import OTHER_STRAND, TRIPLET_COUNT, triplets
from conatlas.pipeline.genome.structure import Structure
from conatlas.pipeline.genome.trinucleotides import bundled_rates
from conatlas.pipeline.mutability.sums import CLASS_OF, CLASSES


class GeneSites(NamedTuple):
    """The coding bases of a gene at which a mutation of any of the cohorts would have a place, and its mutations."""

    gene: int  # a row number of the evidence's genes
    transcript: Transcript
    in_transcript: np.ndarray  # each base's offset in `transcript`
    in_protein: np.ndarray  # and in the evidence's numbering
    rates: np.ndarray  # bases x new base, on the coding strand; 0 for a change of another kind
    rows: np.ndarray  # of the evidence's missense mutations that lie on these bases
    base: np.ndarray  # of each of those, as a row of `rates`
    new: np.ndarray  # its new base; NOT_A_BASE if that is not known, or if its old base is not the genome's


@dataclass(frozen=True, eq=False)
class Sites:
    """The evidence's genes on a stored genome of either build. `kind` is the class that it treats as missense."""

    store: Store
    evidence: Evidence
    genome: Dataset
    kind: str

    @property
    def build(self) -> str:
        """The genome's."""
        return build_of(self.genome.manifest.assembly)

    def read(self, genes: np.ndarray) -> Iterator[GeneSites]:
        """Those of these row numbers whose bundled transcript can be read whole, in the genome's order."""
        genome = GenomeReader(self.genome)
        spellings = names_by_key(genome.sizes)
        transcripts = _transcripts(self.store)
        symbols = self.evidence.genes["gene"].to_numpy()
        of_build = transcripts[self.build]
        models = {
            gene: of_build.row(symbols[gene]) for gene in genes.tolist() if symbols[gene] in of_build.coding_bases
        }
        uses_grch37 = "GRCh37" in [self.build, *cohort_builds(self.evidence)]
        placed = placed_missense(self.evidence)
        of_gene = placed.groupby("gene").indices
        changes = placed.reset_index()[["index", "offset", "old", "new"]].to_numpy(np.int64)

        for gene, model in sorted(models.items(), key=lambda item: (item[1].chrom, item[1].start)):
            chrom = spellings.get(sequence_key(model.chrom))
            transcript = _read_whole(model, of_build.coding_bases[model.symbol], chrom, genome)
            if transcript is None:
                continue
            rates = _rates(transcript, self.kind)
            in_transcript = in_protein = np.arange(len(rates))
            if uses_grch37 and (shared := _shared_bases(transcripts, model.symbol)):
                in_transcript, in_protein = shared[self.build], shared["GRCh38"]
                rates = rates[in_transcript]
            if not rates.any():
                continue
            rows, offset, old, new = changes[of_gene.get(gene, [])].T
            base = in_protein.searchsorted(offset).clip(max=len(rates) - 1)
            new = np.where(transcript.bases[in_transcript[base]] == old, new, NOT_A_BASE)
            is_here = in_protein[base] == offset
            yield GeneSites(
                gene, transcript, in_transcript, in_protein, rates, rows[is_here], base[is_here], new[is_here]
            )


def stored_genome(store: Store, build: str) -> Dataset | None:
    """The user's newest genome of the build, else a fetched one. The bundled excerpt does not count."""
    genomes = [genome for genome in on_assembly(store.datasets("genome"), build) if genome.manifest.origin != "bundled"]
    return max(genomes, key=lambda genome: (genome.manifest.origin == "user", genome.stamp[1]), default=None)


def best_genome(store: Store, evidence: Evidence) -> Dataset | None:
    """One of a cohort's build, else of the other: a protein's bases are the same on both."""
    builds = [*cohort_builds(evidence), *BUILDS] if evidence.has_positions else []
    return next((genome for build in builds if (genome := stored_genome(store, build))), None)


def cohort_builds(evidence: Evidence) -> list[str]:
    """Those of the mutations that have a place, in the cohorts' order."""
    mutations = evidence.mutations
    return mutations["build"][mutations["offset"] != UNPLACED].unique().tolist()


def placed_missense(evidence: Evidence) -> pd.DataFrame:
    """The missense mutations that have a place, indexed by their row number."""
    mutations = evidence.mutations.reset_index(drop=True)
    return mutations[(mutations["kind"] == "mis") & (mutations["offset"] != UNPLACED)]


def on_shared_bases(store: Store, evidence: Evidence) -> Evidence:
    """The evidence with its proteins cut down to the bases at which every cohort's mutations can have a place.

    GRCh37's have one only in the exons that the two builds share. Along the whole protein they would seem to cluster.
    """
    if "GRCh37" not in cohort_builds(evidence):
        return evidence
    mutations = evidence.mutations
    offset, length = (mutations[column].to_numpy(copy=True) for column in ("offset", "length"))
    symbols = evidence.genes["gene"].to_numpy()
    placed = placed_missense(evidence)
    repeated = placed[placed["gene"].duplicated(keep=False)]
    transcripts = _transcripts(store)
    row_numbers = repeated.index.to_numpy()
    for gene, members in repeated.groupby("gene").indices.items():
        if shared := _shared_bases(transcripts, symbols[gene]):
            rows = row_numbers[members]
            offset[rows] = pd.Index(shared["GRCh38"]).get_indexer(offset[rows])
            length[rows] = len(shared["GRCh38"])
    return replace(evidence, mutations=mutations.assign(offset=offset, length=length))


def _shared_bases(transcripts: dict[str, Exome], symbol: str) -> dict[str, np.ndarray]:
    """By build, the offsets of the coding bases that both have. It is empty where the two number a gene alike."""
    grch37, grch38 = (transcripts[build].coding_bases.get(symbol) for build in BUILDS)
    if grch37 is None or grch38 is None or grch37 == grch38:
        return {}
    structures = [Structure.of_row(transcripts[build].row(symbol)) for build in BUILDS]
    runs = shared_exons(*structures)
    shared = {}
    for side, (build, structure) in enumerate(zip(BUILDS, structures, strict=True)):
        is_shared = np.zeros(len(structure.cds), bool)
        for run in runs:
            is_shared[run[side] : run[side] + run[2]] = True
        shared[build] = np.flatnonzero(is_shared.repeat(structure.coding_lengths))
    return shared


def _transcripts(store: Store) -> dict[str, Exome]:
    return {build: exome(store, build) for build in BUILDS}


def _read_whole(model: Any, bases: int, chrom: str | None, genome: GenomeReader) -> Transcript | None:
    """None if any base is missing, since a stretch without a rate would make a cluster of the mutations in it."""
    if chrom is None:
        return None
    try:
        transcript = read_coding(model, chrom, genome, mitochondria="")
    except UnreadableError:
        return None
    is_whole = len(transcript.bases) == bases and transcript.bases.max() < NOT_A_BASE
    return transcript if is_whole else None


def _rates(transcript: Transcript, kind: str) -> np.ndarray:
    rates = _rates_by_context().take(_coding_contexts(transcript), axis=0)
    rates *= np.equal(CLASS_OF, CLASSES.index(kind)).take(transcript.effects())
    return rates


def _coding_contexts(transcript: Transcript) -> np.ndarray:
    """As `Transcript.contexts` without the splice sites, which spares unpacking the introns."""
    flanked = transcript.cds + np.array([-1, 1])
    bases = np.frombuffer(transcript.genome.joined(transcript.chrom, flanked), np.uint8)
    ends = np.cumsum(flanked[:, 1] - flanked[:, 0])[:-1]
    is_in_one_exon = np.ones(len(bases) - 2, bool)
    is_in_one_exon[ends - 2] = False
    is_in_one_exon[ends - 1] = False
    contexts = triplets(bases[:-2], bases[1:-1], bases[2:])[is_in_one_exon]
    return contexts if transcript.sign > 0 else OTHER_STRAND.take(contexts[::-1])


@cache
def _rates_by_context() -> np.ndarray:
    """Triplets x new base. A context with an N has no rate."""
    return np.pad(bundled_rates(), [(0, 1), (0, 1), (0, 1), (0, 0)]).reshape(TRIPLET_COUNT, 4)
