"""Choose the bundled transcripts: one for each coding gene, and the same one on GRCh37 and GRCh38.

Ensembl's two files name different transcripts for some genes. Such a transcript is carried to the other build by
the exons that both files have: between two of them that moved equally far, everything moved that far.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.pipeline.genome.genes.identity import MISLABELLED, unversioned
from conatlas.pipeline.genome.genes.resolve import HUMAN_CHROMOSOMES, GeneIndex
from conatlas.pipeline.genome.structure import MANE_SELECT, Structure
from conatlas.pipeline.io.transcripts import CANONICAL, read_transcripts

SYMBOL_COLUMN = 12
NAME_COLUMN = 3
FRAGMENT = 0.8  # of the gene's longest protein, and of MANE's span on the genome


class Candidate(NamedTuple):
    """One version of a transcript. It is None on a build to which it cannot be carried."""

    source: Structure
    source_build: str
    grch37: Structure | None
    grch38: Structure | None


def chosen_transcripts(folder: Path, index: GeneIndex) -> dict[str, pd.DataFrame]:
    """The `transcripts` table of each build, from the files of Ensembl, MANE and RefSeq in the folder."""
    mane = _read_mane(folder)
    grch38 = _read_build(folder / "ensembl_transcripts.GRCh38.bed.gz", index, mane, known={})
    grch37 = _read_build(folder / "ensembl_transcripts.GRCh37.bed.gz", index, mane, known=grch38)

    by_gene: dict[str, list[Candidate]] = {}
    for candidate in _candidates(grch37, grch38):
        if _lies_at_its_gene(candidate, mane):
            by_gene.setdefault(candidate.source.gene, []).append(candidate)

    chosen: dict[str, list[Structure]] = {"GRCh37": [], "GRCh38": []}
    for gene, versions in by_gene.items():
        longest = max(version.source.residues for version in versions)
        candidates = [_checked_as_mane(version, mane, longest) for version in versions]
        mane_residues = mane["residues"].get(gene)
        candidates.sort(key=lambda candidate: _merit(candidate, mane_residues), reverse=True)
        on_grch37 = [candidate.grch37 for candidate in candidates if candidate.grch37]
        on_grch38 = [candidate.grch38 for candidate in candidates if candidate.grch38]
        # Where none is on both builds, another ID may still have the same coding exons.
        twins = [old for old in on_grch37 if on_grch38 and _alike(old, on_grch38[0])]
        chosen["GRCh37"] += (twins or on_grch37)[:1]
        chosen["GRCh38"] += on_grch38[:1]
    return {build: _as_table(transcripts) for build, transcripts in chosen.items()}


def _read_mane(folder: Path) -> pd.DataFrame:
    """By gene: its MANE Select `transcript`, that one's place, and its protein's `residues` where RefSeq gives them."""
    mane = pd.read_csv(folder / "MANE.GRCh38.v1.5.summary.txt.gz", sep="\t").query("MANE_status == 'MANE Select'")
    proteins = pd.read_csv(folder / "protein_domains.csv.gz", usecols=["refseq.ID", "aa.length"]).dropna()
    lengths = proteins.groupby("refseq.ID")["aa.length"].first()
    return mane.assign(
        transcript=unversioned(mane["Ensembl_nuc"]),
        residues=unversioned(mane["RefSeq_nuc"]).map(lengths),
        on_chromosome=mane["GRCh38_chr"].str.startswith("NC_"),
    ).set_index("symbol")


def _read_build(path: Path, index: GeneIndex, mane: pd.DataFrame, known: dict[str, Structure]) -> dict[str, Structure]:
    """The transcripts of coding genes, by ID. Those `known` from a newer file keep their gene."""
    with path.open("rb") as file:
        table = read_transcripts(file, path.name)
    symbols = pd.read_csv(path, sep="\t", header=None, index_col=NAME_COLUMN)[SYMBOL_COLUMN]
    chrom = table["chrom"].str.removeprefix("chr")
    by_symbol = index.resolve(table["transcript"].map(symbols).astype("str"), chrom=chrom)

    gene_of_transcript = {name: transcript.gene for name, transcript in known.items()}
    gene_of_transcript |= MISLABELLED
    gene_of_transcript |= dict(zip(mane["transcript"], mane.index, strict=True))
    table["symbol"] = table["transcript"].map(gene_of_transcript).fillna(by_symbol["gene"])
    table["gene_id"] = table["symbol"].map(index.genes["ensembl_id"]).fillna(table["symbol"])
    table["canonical"] = np.where(table["transcript"].isin(mane["transcript"]), MANE_SELECT, CANONICAL)

    is_coding_gene = table["symbol"].isin(index.genes.index[index.genes["coding"]])
    table = table[is_coding_gene & chrom.isin(HUMAN_CHROMOSOMES)]
    return {row.transcript: _in_phase(Structure.of_row(row)) for row in table.itertuples()}


def _in_phase(transcript: Structure) -> Structure:
    """BED has no phase. Where the coding sequence runs off the 5' end alone, its stop codon gives the frame."""
    open_at_start, open_at_stop = _open_ends(transcript)[:: transcript.sign]
    if open_at_start and not open_at_stop:
        return replace(transcript, phase=int(transcript.coding_lengths.sum() % 3))
    return transcript


def _candidates(grch37: dict[str, Structure], grch38: dict[str, Structure]) -> Iterator[Candidate]:
    pairs = [(grch37[name], new) for name, new in grch38.items() if name in grch37 and _alike(grch37[name], new)]
    paired = {new.transcript for _, new in pairs}
    to_grch38 = _landmarks(pairs)
    to_grch37 = _landmarks([(new, old) for old, new in pairs])
    for old, new in pairs:
        # The newer release's untranslated exons, so that both builds number the exons alike.
        carried = _carried(new, to_grch37)
        has_same_cds = carried is not None and np.array_equal(carried.cds, old.cds)
        yield Candidate(new, "GRCh38", carried if has_same_cds else old, new)
    for name, new in grch38.items():
        if name not in paired:
            yield Candidate(new, "GRCh38", _carried(new, to_grch37), new)
    for name, old in grch37.items():
        if name not in paired:
            yield Candidate(old, "GRCh37", old, _carried(old, to_grch38))


def _alike(old: Structure, new: Structure) -> bool:
    return old.chrom == new.chrom and np.array_equal(old.coding_lengths, new.coding_lengths)


def _landmarks(pairs: list[tuple[Structure, Structure]]) -> dict[str, pd.Series]:
    """For each chromosome, how far each edge of a shared coding exon moves, by its position on the first build."""
    tables = []
    for here, there in pairs:
        shift = there.cds.ravel() - here.cds.ravel() if here.sign == there.sign else np.nan  # inverted: no guide
        tables.append(pd.DataFrame({"chrom": here.chrom, "position": here.cds.ravel(), "shift": shift}))
    edges = pd.concat(tables).drop_duplicates()
    edges["shift"] = edges["shift"].mask(edges.duplicated(["chrom", "position"], keep=False))
    edges = edges.drop_duplicates().set_index("position").sort_index()
    return {chrom: on_chrom["shift"] for chrom, on_chrom in edges.groupby("chrom")}


def _carried(transcript: Structure, landmarks: dict[str, pd.Series]) -> Structure | None:
    """The transcript on the other build, or None if one of its exons may have changed."""
    shifts = landmarks[transcript.chrom]
    moved = {}
    for part in ("exons", "cds"):
        edges = getattr(transcript, part)
        on_the_left = shifts.reindex(edges.ravel(), method="ffill").to_numpy().reshape(-1, 2)
        on_the_right = shifts.reindex(edges.ravel(), method="bfill").to_numpy().reshape(-1, 2)
        around_each_exon = np.hstack([on_the_left, on_the_right])
        if not (around_each_exon == around_each_exon[:, :1]).all():
            return None
        moved[part] = edges + on_the_left.astype(np.int64)
    if (np.diff(moved["exons"].ravel()) < 0).any():
        return None
    return replace(transcript, exons=moved["exons"], cds=moved["cds"])


def _lies_at_its_gene(candidate: Candidate, mane: pd.DataFrame) -> bool:
    """Symbols have passed to neighbours and paralogues, so it must overlap the gene where MANE has it."""
    transcript = candidate.grch38
    if transcript is None or transcript.gene not in mane.index:
        return True
    gene = mane.loc[transcript.gene]
    if not gene["on_chromosome"]:
        return True
    overlaps = transcript.cds[0, 0] < gene["chr_end"] and transcript.cds[-1, 1] >= gene["chr_start"]
    return overlaps and transcript.sign == (1 if gene["chr_strand"] == "+" else -1)


def _checked_as_mane(candidate: Candidate, mane: pd.DataFrame, longest: int) -> Candidate:
    """Ensembl's files are older than MANE, and some of its IDs were then fragments or had other coding exons."""
    transcript = candidate.grch38
    if not candidate.source.is_mane or (transcript and _can_be(transcript, mane.loc[transcript.gene], longest)):
        return candidate
    grch37, grch38 = (version and replace(version, is_mane=False) for version in (candidate.grch37, transcript))
    return Candidate(replace(candidate.source, is_mane=False), candidate.source_build, grch37, grch38)


def _can_be(transcript: Structure, mane: pd.Series, longest: int) -> bool:
    """Whether it has whole codons and lies within MANE's transcript, and is no fragment of it."""
    if transcript.coding_lengths.sum() % 3:
        return False
    if not mane["on_chromosome"] or transcript.residues == mane["residues"]:
        return True
    is_within = transcript.cds[0, 0] >= mane["chr_start"] - 1 and transcript.cds[-1, 1] <= mane["chr_end"]
    span = (transcript.exons[-1, 1] - transcript.exons[0, 0]) / (mane["chr_end"] - mane["chr_start"])
    is_cut_off = any(_open_ends(transcript)) or span < FRAGMENT
    is_fragment = (is_cut_off and transcript.residues < FRAGMENT * longest) or 2 * transcript.residues < mane[
        "residues"
    ]
    return is_within and not is_fragment


def _open_ends(transcript: Structure) -> tuple[bool, bool]:
    """Whether the coding sequence runs to the transcript's left end, and whether to its right."""
    return transcript.cds[0, 0] == transcript.exons[0, 0], transcript.cds[-1, 1] == transcript.exons[-1, 1]


def _merit(candidate: Candidate, mane_residues: float | None) -> tuple[bool | int | str, ...]:
    """The larger is the better, and the first that differs decides."""
    transcript = candidate.source
    coding_bases = int(transcript.coding_lengths.sum())
    return (
        coding_bases % 3 == 0,
        candidate.grch37 is not None and candidate.grch38 is not None,
        transcript.is_mane,
        bool(transcript.residues == mane_residues),
        transcript.is_mane and candidate.source_build == "GRCh38",
        coding_bases,
        transcript.transcript,
    )


def _as_table(transcripts: list[Structure]) -> pd.DataFrame:
    rows = [
        {
            "symbol": transcript.gene,
            "gene_id": transcript.gene_id,
            "transcript": transcript.transcript,
            "chrom": transcript.chrom,
            "strand": "+" if transcript.sign > 0 else "-",
            "start": transcript.exons[0, 0],
            "end": transcript.exons[-1, 1],
            "exons": transcript.exons.ravel(),
            "cds": transcript.cds.ravel(),
            "phase": transcript.phase,
            "canonical": MANE_SELECT if transcript.is_mane else CANONICAL,
            "biotype": "protein_coding",
        }
        for transcript in transcripts
    ]
    return pd.DataFrame(rows).sort_values(["chrom", "start", "symbol"], ignore_index=True)
