"""Variants placed on transcripts by their coordinates, and then translated where they touch a protein."""

import numpy as np
import pandas as pd
import pyarrow as pa

from conatlas.data.alleles import UNKNOWN_BASE
from conatlas.data.genome import AS_NUMBERS
from conatlas.pipeline.genome.coding import Transcript
from conatlas.pipeline.genome.effects import Effect
from conatlas.pipeline.genome.variants.codon_changes import codon_changes
from conatlas.pipeline.genome.variants.indels import Change, mildest_placement
from conatlas.pipeline.genome.variants.places import STRIDE, Layout
from conatlas.pipeline.genome.variants.sites import trimmed


def placed_changes(layout: Layout, changes: pd.DataFrame) -> pd.DataFrame:
    """A row for each change in each transcript, from coordinates alone. All are of one sequence.

    To the columns of the changes, which are `changed_spans`, it adds site (their index), row (the layout's), gene,
    gene_id, transcript, exon, protein_position and effect.
    """
    chrom = pd.Series(layout.transcripts["chrom"].iloc[0], range(len(changes)))
    change_rows, rows = layout.overlapping(chrom, changes)
    hits = changes.take(change_rows).reset_index(names="site").assign(row=rows)
    names = layout.transcripts[["symbol", "gene_id", "transcript"]].rename(columns={"symbol": "gene"})
    return pd.concat([hits, names.take(rows).reset_index(drop=True), layout.describe(rows, hits)], axis=1)


def translated_changes(transcripts: list[Transcript], changes: pd.DataFrame) -> pd.DataFrame:
    """`placed_changes`, with the effects that the sequence shows, and protein_change.

    The changes also have ref, alt and new_base, which is N for any but a substitution of one base.
    """
    layout = _layout_of(transcripts)
    hits = placed_changes(layout, changes)

    is_snv = hits["new_base"] < UNKNOWN_BASE
    is_coding_snv = is_snv & (hits["effect"] == Effect.coding_sequence_variant)
    is_coding_longer = ~is_snv & (hits["effect"] >= Effect.coding_sequence_variant)
    parts = [hits[~is_coding_snv & ~is_coding_longer]]
    if is_coding_snv.any():
        parts.append(_translated_snvs(layout, transcripts, hits[is_coding_snv]))
    if is_coding_longer.any():
        parts.append(_translated_longer(layout, transcripts, hits[is_coding_longer]))
    return pd.concat(parts)


def _layout_of(transcripts: list[Transcript]) -> Layout:
    """As they were read, which may have cut a partial codon or added a stop codon."""
    all_exons = []
    for transcript in transcripts:
        exons = transcript.exons.ravel().tolist()
        exons[0] = min(exons[0], int(transcript.cds[0, 0]))
        exons[-1] = max(exons[-1], int(transcript.cds[-1, 1]))
        all_exons.append(exons)
    columns = {
        "symbol": [transcript.symbol for transcript in transcripts],
        "gene_id": [transcript.gene_id for transcript in transcripts],
        "transcript": [transcript.transcript for transcript in transcripts],
        "chrom": [transcript.chrom for transcript in transcripts],
        "strand": ["+" if transcript.sign > 0 else "-" for transcript in transcripts],
        "start": [exons[0] for exons in all_exons],
        "end": [exons[-1] for exons in all_exons],
        "exons": all_exons,
        "cds": [transcript.cds.ravel() for transcript in transcripts],
        "phase": [0] * len(transcripts),
    }
    return Layout(pa.table(columns))


def _translated_snvs(layout: Layout, transcripts: list[Transcript], hits: pd.DataFrame) -> pd.DataFrame:
    """The hits, which are substitutions in codons, with their effects and protein changes."""
    rows = hits["row"].to_numpy()
    origin = rows * STRIDE
    coding_on_the_left = layout.cds.bases(origin, origin + hits["start"].to_numpy())
    effects, names = codon_changes(transcripts, rows, coding_on_the_left, hits["new_base"].to_numpy())
    return hits.assign(effect=effects, protein_change=names.array)


def _translated_longer(layout: Layout, transcripts: list[Transcript], hits: pd.DataFrame) -> pd.DataFrame:
    """The same for indels and changes of several bases. One in a repeat is moved to where it does least harm."""
    outcomes = []
    for row, start, end, ref, alt in hits[["row", "start", "end", "ref", "alt"]].to_numpy(object).tolist():
        _, _, inserted = trimmed(ref.replace("-", ""), alt.replace("-", ""))
        change, outcome = mildest_placement(
            transcripts[row], Change(start, end, inserted.encode().translate(AS_NUMBERS))
        )
        outcomes.append((change.start, change.end, len(change.bases), *outcome))
    moved = pd.DataFrame(outcomes, columns=["start", "end", "inserted", "effect", "residue", "protein_change"])
    placed = layout.describe(hits["row"].to_numpy(), moved)
    return hits.assign(
        effect=np.where(moved["effect"] == Effect.none, placed["effect"], moved["effect"]),
        exon=placed["exon"].array,
        protein_position=placed["protein_position"].mask(moved["residue"] > 0, moved["residue"]).array,
        protein_change=moved["protein_change"].array,
    )
