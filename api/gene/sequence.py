"""What a stored genome adds to a gene: amino acids, and its mutability along the transcript."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.api.gene.naming import Subject
from conatlas.components import text
from conatlas.components.blocks import About, Block, Chart, Column, Listing, cited
from conatlas.components.figures.transcript import along_transcript
from conatlas.components.theme import CLASS_NAMES
from conatlas.data import queries
from conatlas.pipeline.constraint.releases import CLASSES
from conatlas.pipeline.core.assemblies import assembly_key
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.genome.coding import Transcript
from conatlas.pipeline.genome.effects import CLASS_OF_EFFECT
from conatlas.pipeline.genome.genes.models import other_names
from conatlas.pipeline.genome.structure import Structure
from conatlas.pipeline.genome.transcripts import Catalogue, stored_catalogue
from conatlas.pipeline.genome.variants.consequences import protein_changes
from conatlas.pipeline.mutability.profile import codon_numbers, exon_edges, rate_profile

RATE_COLUMNS = [
    Column("table", "Rate table"),
    *(Column(kind, CLASS_NAMES[kind], text.rate) for kind in CLASSES),
    Column("bp", "Coding bases", text.count),
]
ESTIMATED = Column("estimated", "Estimated", text.yes)


class Sequenced(NamedTuple):
    """A gene's transcript, read from a stored genome."""

    catalogue: Catalogue
    transcript: Transcript

    @property
    def assembly(self) -> str:
        """The genome's."""
        return self.catalogue.genome.dataset.manifest.assembly or ""

    def numbers_like(self, protein: Structure) -> bool:
        """Whether its coding exons have that transcript's lengths, so that the two count residues alike."""
        starts, ends = self.transcript.cds.T
        return np.array_equal((ends - starts)[:: self.transcript.sign], protein.coding_lengths)


def sequences(subject: Subject) -> list[Sequenced]:
    """One for each stored genome that has the gene. Those that number residues as the plot does come first."""
    assemblies = {assembly_key(genome.manifest.assembly or "") for genome in subject.datasets("genome")}
    found = []
    for assembly in sorted(assemblies, reverse=True):
        catalogue = stored_catalogue(subject.store, assembly)
        transcript = _transcript_in(catalogue, subject) if catalogue else None
        if catalogue and transcript:
            found.append(Sequenced(catalogue, transcript))
    protein = subject.protein
    return sorted(found, key=lambda sequenced: not (protein and sequenced.numbers_like(protein)))


def _transcript_in(catalogue: Catalogue, subject: Subject) -> Transcript | None:
    """By its current symbol, else by a former one or an ID. Looking those up is slow, so it comes last."""
    if subject.protein and sequence_key(subject.protein.chrom) not in map(sequence_key, catalogue.sequences):
        return None
    transcript = catalogue.gene([subject.name])
    if transcript or subject.hgnc is None:
        return transcript
    return catalogue.gene(other_names(subject.store, subject.name))


def rates(subject: Subject) -> pd.DataFrame:
    """The gene's row in each stored rate `table` of its organism."""
    rows = []
    for dataset in subject.datasets("rates"):
        genes = queries.table(dataset, "rates")
        rows.append(genes[genes["gene"] == subject.name].assign(table=dataset.name))
    return pd.concat(rows, ignore_index=True) if rows else pd.DataFrame(columns=["gene", *CLASSES, "table"])


def mutability_blocks(
    subject: Subject, gene_rates: pd.DataFrame, sequenced: list[Sequenced], mutations: pd.DataFrame
) -> Iterator[Block]:
    """The rates, and their course along the transcript. That shows the mutations of a gene that has no other plot."""
    if len(gene_rates):
        columns = [*RATE_COLUMNS, ESTIMATED] if gene_rates["estimated"].any() else RATE_COLUMNS
        yield Listing("Mutability", gene_rates, columns, "Mutations per chromosome copy per generation.")
    if sequenced:
        yield _transcript_chart(sequenced[0], mutations.iloc[:0] if subject.protein else mutations)


def _transcript_chart(sequenced: Sequenced, mutations: pd.DataFrame) -> Chart:
    catalogue, transcript = sequenced
    placed = _placed_on(sequenced, mutations)
    method = "Unadjusted rates per generation; LoF includes frameshifts. Every other exon is shaded."
    if len(mutations):
        method += f" {len(placed):,} of {len(mutations):,} mutations have a place on it in {sequenced.assembly}."
    source = f"{transcript.transcript}, {sequenced.assembly}, from {catalogue.models.title}"
    return along_transcript(
        rate_profile(transcript),
        exon_edges(transcript),
        placed,
        title=f"Mutability along {transcript.symbol}",
        method=method,
        about=About(source, citations=cited(catalogue.models)),
    )


def on_assembly_with_position(mutations: pd.DataFrame, assembly: str) -> pd.DataFrame:
    """The mutations that have a position on this assembly."""
    key = assembly_key(assembly)
    is_on_assembly = np.array([assembly_key(name) == key for name in mutations["assembly"]], bool)
    return mutations[is_on_assembly & mutations["start"].notna().to_numpy()]


def _placed_on(sequenced: Sequenced, mutations: pd.DataFrame) -> pd.DataFrame:
    """The mutations of this assembly that lie in or near a coding exon, with their codon, class and label."""
    placed = on_assembly_with_position(mutations, sequenced.assembly)
    placed["codon"] = codon_numbers(sequenced.transcript, placed["start"].to_numpy(np.int64))
    placed = placed[placed["codon"] > 0]
    placed["class"] = [CLASS_OF_EFFECT.get(effect, "") for effect in placed["effect"]]
    placed["label"] = [f"{row.effect}, codon {row.codon}: {row.cohort}" for row in placed.itertuples()]
    return placed


def named_changes(subject: Subject, sequenced: list[Sequenced], mutations: pd.DataFrame) -> pd.Series:
    """Such as p.Arg853Gln, for mutations that have a `residue` and whose genome is stored; else empty.

    Where the genome's transcript counts residues otherwise than the plot does, only a change whose number agrees
    is given.
    """
    changes = pd.Series("", index=mutations.index, dtype="str")
    for one in sequenced:
        sites = on_assembly_with_position(mutations, one.assembly)
        if sites.empty:
            continue
        found = protein_changes(one.catalogue, one.transcript, sites)
        if subject.protein and not one.numbers_like(subject.protein):
            found = found[(found["protein_position"] == sites["residue"]).fillna(value=False)]
        changes[found.index] = found["protein_change"]
    return changes


def amino_acid(subject: Subject, sequenced: list[Sequenced], residue: int) -> str:
    """The genome's amino acid there, such as Arg. It is empty without a genome that counts as the plot does."""
    if subject.protein and sequenced and sequenced[0].numbers_like(subject.protein):
        return sequenced[0].transcript.amino_acid(residue)
    return ""
