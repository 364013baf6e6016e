"""One typed change or position: its residue on the bundled transcript, and which build it is of."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.alleles import BASES, UNKNOWN_BASE
from conatlas.data.errors import InputError
from conatlas.data.genome import GenomeReader
from conatlas.data.store import Store
from conatlas.pipeline.core.assemblies import on_assembly
from conatlas.pipeline.core.chromosomes import matching_sequences
from conatlas.pipeline.genome.effects import DEFINITION_OF_TERM, NON_CODING
from conatlas.pipeline.genome.exome import BUILDS, exome, protein, residues
from conatlas.pipeline.genome.genes.identity import mane_select
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.genetic_code import COMPLEMENT, THREE_LETTERS, codons, genetic_code
from conatlas.pipeline.genome.structure import Structure
from conatlas.pipeline.genome.variants.notation import CodingChange, ProteinChange, TypedChange, typed_change
from conatlas.pipeline.genome.variants.places import SPLICE_SITE, layout, locate

CODING_TERMS = [term for term, definition in DEFINITION_OF_TERM.items() if definition.name != NON_CODING]


class Place(NamedTuple):
    """Where a site lies in one gene."""

    gene: str
    is_coding: bool  # in a coding exon or an essential splice site
    consequence: str
    residue: int | None


class Reading(NamedTuple):
    """A site, if it is of this build."""

    build: str
    places: list[Place]  # the most severe first
    ref: str  # as typed; "" for a position or an insertion
    genome_ref: str  # "" if no stored genome has the site

    @property
    def coding(self) -> list[Place]:
        """The places in a coding exon or an essential splice site."""
        return [place for place in self.places if place.is_coding]

    @property
    def matches(self) -> bool:
        """Whether a stored genome has the typed reference bases."""
        return bool(self.genome_ref) and self.genome_ref == self.ref

    @property
    def differs(self) -> bool:
        """Whether a stored genome has other bases. Without a genome, a reading neither matches nor differs."""
        return bool(self.genome_ref) and self.genome_ref != self.ref


def reference_bases(store: Store, build: str, chrom: str, positions: np.ndarray) -> np.ndarray:
    """As places in ACGTN, from whichever stored genome of the build has each. The rest are N."""
    bases = np.full(len(positions), UNKNOWN_BASE, np.uint8)
    for dataset in on_assembly(store.datasets("genome"), build):
        genome = GenomeReader(dataset)
        spelled = matching_sequences(pd.Series([chrom], dtype="str"), genome.sizes, build).iloc[0]
        missing = bases == UNKNOWN_BASE
        if spelled:
            bases[missing] = genome.at(spelled, positions[missing])
    return bases


def _known_text(bases: np.ndarray) -> str:
    return "" if UNKNOWN_BASE in bases else "".join(BASES[base] for base in bases)


# Positions on a genome


def read_site(store: Store, build: str, chrom: str, start: int, ref: str = "", alt: str = "") -> Reading:
    """A variant, or without alleles a position, on one build. `start` counts from 0."""
    has_alleles = ref != alt and "N" not in ref + alt
    # Coordinates alone place every substitution of a base alike, so any stands for a bare position.
    alleles = {"ref": ref, "alt": alt} if has_alleles else {"ref": "A", "alt": "C"}
    site = pd.DataFrame([{"assembly": build, "chrom": chrom, "start": start, **alleles}])
    places = []
    for row in locate(exome(store, build).dataset, site).query("gene != ''").itertuples():
        residue = residues(store, row.gene, site)["residue"].iloc[0]
        has_residue = pd.notna(row.protein_position) and pd.notna(residue)
        is_coding = row.consequence in CODING_TERMS
        places.append(Place(row.gene, is_coding, row.consequence, int(residue) if has_residue else None))
    ref = "" if "N" in ref else ref.strip("-")
    genome_ref = _known_text(reference_bases(store, build, chrom, start + np.arange(len(ref))))
    return Reading(build, places, ref, genome_ref)


def likely_reading(readings: Sequence[Reading]) -> tuple[Reading, str] | None:
    """The reading that the evidence singles out, and that evidence: "exon", "base", or "" if it has no rival.

    About 1 position in 100 is coding by chance, but 1 reference base in 4 matches by chance. So a match never
    outweighs a coding exon on a build whose genome is not there to contradict it. None if the evidence is divided.
    """
    if len(readings) == 1:
        return None if readings[0].differs else (readings[0], "")
    coding = [reading for reading in readings if reading.coding]
    if len(coding) == 1 and not coding[0].differs:
        return coding[0], "exon"
    matching = [reading for reading in readings if reading.matches]
    if len(matching) == 1 and all(reading.matches or reading.differs for reading in coding):
        return matching[0], "base"
    return None


# Positions in a transcript


def read_change(store: Store, text: str) -> TypedChange | None:
    """`typed_change`, where a gene is any name that a human gene has had."""
    names = gene_index(store).names["name"]
    return typed_change(text, lambda word: not word.isdecimal() and names.eq(word.upper()).any())


def gene_of_accession(store: Store, accession: str) -> str:
    """The gene of a transcript's or a protein's ID, or "" if it is not known."""
    transcript = _as_transcript(accession)
    for build in BUILDS:
        bundled = layout(exome(store, build).dataset).transcripts
        genes = bundled["symbol"][bundled["transcript"] == transcript]
        if len(genes):
            return genes.iloc[0]
    return gene_index(store).resolve_one(transcript).gene


def residue_of(store: Store, gene: str, typed: TypedChange) -> int:
    """The residue that a p. or c. change names, on `protein(store, gene)`.

    Raises InputError if the change is of another transcript, as its ID, its position or, where the store has the
    genome, its reference amino acid or base shows.
    """
    transcript = protein(store, gene)
    if transcript is None:
        raise InputError(f"{gene} has no bundled coding transcript, so its residues cannot be numbered.")
    for accession in typed.accessions:
        _check_accession(store, transcript, accession)
    from_coding = _coding_residue(store, transcript, typed.coding) if typed.coding else 0
    if not typed.protein:
        return from_coding
    _check_protein(store, transcript, typed.protein)
    # An indel's first changed residue may lie downstream of its first base.
    if typed.coding and typed.coding.ref and not typed.coding.offset and from_coding != typed.protein.residue:
        raise InputError(f"{typed.coding.name} is in codon {from_coding:,}, not {typed.protein.residue:,}.")
    return typed.protein.residue


def _named(transcript: Structure) -> str:
    """Its ID, with RefSeq's for the same transcript if there is one."""
    ids = mane_select()
    refseq = ids["refseq"][ids["transcript"] == transcript.transcript]
    return f"{transcript.transcript} ({refseq.iloc[0]})" if len(refseq) else transcript.transcript


def _check_accession(store: Store, transcript: Structure, accession: str) -> None:
    if _as_transcript(accession) == transcript.transcript:
        return
    owner = gene_of_accession(store, accession)
    if owner and owner != transcript.gene:
        raise InputError(f"{accession} is of {owner}, not of {transcript.gene}.")
    raise InputError(
        f"{transcript.gene} is numbered here on {_named(transcript)}, and {accession} may number it differently. "
        "Type the variant's position on the genome instead."
    )


def _as_transcript(accession: str) -> str:
    """Ensembl's transcript ID for any ID of a MANE Select transcript or its protein. Any other ID stays."""
    ids = mane_select()
    same = ids["transcript"][ids.eq(accession).any(axis=1)]
    return same.iloc[0] if len(same) else accession


def _coding_residue(store: Store, transcript: Structure, change: CodingChange) -> int:
    bases = int(transcript.coding_lengths.sum())
    if change.is_untranslated:
        raise InputError(f"{change.name} is in an untranslated region of {transcript.gene}, so it has no residue.")
    if transcript.phase:
        raise InputError(f"{transcript.transcript} lacks the start codon, from which c. positions count.")
    if not 1 <= change.base <= bases:
        raise InputError(f"{transcript.gene} has no c.{change.base}: {_named(transcript)} has {bases:,} coding bases.")
    residue = (change.base - 1) // 3 + 1
    if change.offset:
        exon_ends = np.cumsum(transcript.coding_lengths)[:-1]
        if change.base not in (exon_ends if change.offset > 0 else exon_ends + 1):
            raise InputError(f"{_named(transcript)} has no intron at {change.name}. It may be of another transcript.")
        if abs(change.offset) > SPLICE_SITE:
            raise InputError(f"{change.name} is in an intron, {abs(change.offset):,} bases from codon {residue:,}.")
    elif change.ref:
        base = _known_text(_coding_bases(store, transcript, change.base - 1, count=1))
        if base not in ("", change.ref):
            raise _mismatch(transcript, f"c.{change.base}", found=base, typed=change.ref)
    return residue


def _check_protein(store: Store, transcript: Structure, change: ProteinChange) -> None:
    last = transcript.residues + 1 if change.ref == "Ter" else transcript.residues
    if not 1 <= change.residue <= last:
        raise InputError(
            f"{transcript.gene} has no residue {change.residue:,}: "
            f"its protein has {transcript.residues:,} on {_named(transcript)}."
        )
    codon = _coding_bases(store, transcript, transcript.phase + 3 * (change.residue - 1), count=3)
    if not change.ref or not _known_text(codon):
        return
    found = THREE_LETTERS[chr(genetic_code()[codons(codon)[0]])]
    if change.residue == 1 and change.ref == "Met":  # whichever the start codon is
        return
    if _known_text(codon) == "TGA" and change.residue <= transcript.residues:
        found = "Sec"
    if found != change.ref:
        raise _mismatch(transcript, f"residue {change.residue:,}", found=found, typed=change.ref)


def _mismatch(transcript: Structure, place: str, *, found: str, typed: str) -> InputError:
    return InputError(
        f"In {transcript.gene}, {place} is {found} on {_named(transcript)}, not {typed}. "
        "The change may be numbered on another transcript."
    )


def same_transcript(store: Store, transcript: Structure, build: str) -> Structure | None:
    """The gene's transcript on a build, if it is this one and is numbered alike there."""
    there = exome(store, build).get(transcript.gene)
    if there is None or there.transcript != transcript.transcript or there.phase != transcript.phase:
        return None
    return there if np.array_equal(there.coding_lengths, transcript.coding_lengths) else None


def _coding_bases(store: Store, transcript: Structure, first: int, *, count: int) -> np.ndarray:
    """Some bases of the coding sequence, from GRCh38's genome or else GRCh37's. They are N if neither is stored."""
    for build in reversed(BUILDS):
        there = same_transcript(store, transcript, build)
        if there:
            bases = reference_bases(store, build, there.chrom, there.coding_positions()[first : first + count])
            if UNKNOWN_BASE not in bases:
                return bases if there.sign > 0 else COMPLEMENT[bases]
    return np.full(count, UNKNOWN_BASE, np.uint8)
