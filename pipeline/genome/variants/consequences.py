"""Variants' effects on each gene's chosen transcript, from a genome."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from conatlas.data.alleles import BASE_NUMBER, UNKNOWN_BASE
from conatlas.pipeline.core.chromosomes import matching_sequences, sequence_key
from conatlas.pipeline.core.intervals import inside
from conatlas.pipeline.core.lengths import HUMAN_LENGTHS
from conatlas.pipeline.genome.coding import Transcript
from conatlas.pipeline.genome.effects import TERMS, Effect
from conatlas.pipeline.genome.exome import build_of
from conatlas.pipeline.genome.transcripts import Catalogue
from conatlas.pipeline.genome.variants.indels import splice_effects
from conatlas.pipeline.genome.variants.places import Layout
from conatlas.pipeline.genome.variants.sites import changed_spans, substitutions
from conatlas.pipeline.genome.variants.translation import placed_changes, translated_changes

COLUMNS = {
    "site": np.int64,
    "gene": "str",
    "gene_id": "str",
    "transcript": "str",
    "exon": "Int64",
    "protein_position": "Int64",
    "effect": np.int64,
    "protein_change": "str",
}
TEXT_COLUMNS = [name for name, dtype in COLUMNS.items() if dtype == "str"]
UNCHECKED = ""  # the status of a site whose reference bases have not been compared with the genome


def consequences(catalogue: Catalogue, sites: pd.DataFrame, most_checked: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """Each site's consequences, and how many reference alleles match the genome and how many do not.

    The rows have site, gene, gene_id, transcript, exon, protein_position, protein_change and consequence, most severe
    first for each site. A site that cannot be annotated has the reason as its consequence. With `most_checked`, only
    about so many non-coding sites have their reference bases checked, which would otherwise read the whole genome.
    """
    sites = sites[["chrom", "start", "ref", "alt"]].reset_index(drop=True)
    assembly = catalogue.genome.dataset.manifest.assembly or ""
    chrom = matching_sequences(sites["chrom"], catalogue.genome.sizes, assembly)
    single_bases = substitutions(sites)
    status = _first_status(sites, single_bases, covered=chrom.isin(catalogue.sequences))
    changes = _changes(sites, single_bases)
    check_every = max(1, len(sites) // most_checked) if most_checked else 1

    frames = []
    for name, on_chrom in changes[status == UNCHECKED].groupby(chrom):
        found = list(_effects_on(catalogue, name, on_chrom))
        coding_sites = [frame["site"][frame["effect"] >= Effect.coding_sequence_variant] for frame in found]
        checked = np.unique(np.concatenate([on_chrom.index[::check_every], *coding_sites]))
        status[checked] = _reference_status(catalogue, name, sites.take(checked))
        frames += found

    has_reference = ~sites["ref"].isin(["", "-"])
    counts = np.array([(has_reference & (status == outcome)).sum() for outcome in ("ok", "ref_mismatch")])
    return _consequence_table(frames, status), counts


def protein_changes(catalogue: Catalogue, transcript: Transcript, sites: pd.DataFrame) -> pd.DataFrame:
    """The exon, protein_position, protein_change and consequence on one transcript, under the sites' index.

    They are missing or "" for a site that lies outside it, or whose reference allele is not the genome's.
    """
    numbered = sites[["chrom", "start", "ref", "alt"]].reset_index(drop=True)
    chrom = matching_sequences(numbered["chrom"], [transcript.chrom], catalogue.genome.dataset.manifest.assembly or "")
    single_bases = substitutions(numbered)
    status = _first_status(numbered, single_bases, covered=chrom != "")
    is_placed = status == UNCHECKED
    status[is_placed] = _reference_status(catalogue, transcript.chrom, numbered[is_placed])
    changes = _changes(numbered, single_bases)[status == "ok"]
    table = _consequence_table([translated_changes([transcript], changes)] if len(changes) else [], status)
    table["consequence"] = table["consequence"].mask(table["transcript"] == "", "")
    return table[["exon", "protein_position", "protein_change", "consequence"]].set_axis(sites.index)


def snv_effects(transcript: Transcript, start: np.ndarray, alt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each substitution's `Effect`, and its place among the coding and then the splice sites, or -1.

    These are the sites and classes that have mutation rates, so a splice site in an untranslated region is not one.
    """
    effects = _non_coding_effects(transcript, start)
    places = transcript.offsets(start)
    in_cds = places >= 0
    if in_cds.any():
        new_base = alt[in_cds] if transcript.sign > 0 else 3 - alt[in_cds]  # 3 - base is its complement
        in_codon = transcript.effects()[places[in_cds], new_base]
        effects[in_cds] = np.maximum(in_codon, Effect.coding_sequence_variant)
    splice_sites = transcript.splice_sites
    if len(splice_sites):
        nearest = np.searchsorted(splice_sites, start).clip(max=len(splice_sites) - 1)
        at_splice_site = splice_sites[nearest] == start
        site_number = nearest[at_splice_site]
        intron_end = site_number % 4 // 2  # each intron has two sites at its left end, and then two at its right
        effects[at_splice_site] = np.take(splice_effects(transcript), intron_end)
        places[at_splice_site] = len(transcript.bases) + site_number
    return effects, places


def genes_hit(genes: list[Transcript], start: np.ndarray) -> Iterator[tuple[Transcript, np.ndarray]]:
    """Each gene with the rows that lie in its transcript."""
    order = np.argsort(start, kind="stable")
    spans = [(min(gene.exons[0, 0], gene.cds[0, 0]), max(gene.exons[-1, 1], gene.cds[-1, 1])) for gene in genes]
    for gene, (first, last) in zip(genes, np.searchsorted(start[order], spans), strict=True):
        if first < last:
            yield gene, order[first:last]


def _changes(sites: pd.DataFrame, single_bases: pd.DataFrame) -> pd.DataFrame:
    """As `translated_changes` takes them, from the sites and their `substitutions`."""
    return changed_spans(sites).assign(ref=sites["ref"], alt=sites["alt"], new_base=single_bases["alt"])


def _first_status(sites: pd.DataFrame, changes: pd.DataFrame, covered: pd.Series) -> np.ndarray:
    """Why each site cannot be annotated, as far as that shows without reading the genome."""
    are_bases = (sites["ref"] + " " + sites["alt"]).str.fullmatch(r"([ACGT]*|-) ([ACGT]+|-)")
    reasons = {
        "no_position": changes["kind"] == "no_position",
        "unreadable_alleles": ~are_bases | (sites["ref"] == sites["alt"]),
        "uncovered": ~covered,
    }
    return np.select(list(reasons.values()), list(reasons), UNCHECKED).astype(object)


def _reference_status(catalogue: Catalogue, chrom: str, sites: pd.DataFrame) -> np.ndarray:
    """For each site: ok, uncovered or ref_mismatch."""
    ref = sites["ref"].str.replace("-", "")
    start = sites["start"].to_numpy(np.int64)
    lengths = ref.str.len().to_numpy()
    # All the reference alleles are laid end to end, so that the genome is read once.
    site_of_base = np.repeat(np.arange(len(ref)), lengths)
    bases_before = np.cumsum(lengths) - lengths
    positions = np.arange(len(site_of_base)) + (start - bases_before)[site_of_base]
    first_base, in_genome = np.split(catalogue.genome.at(chrom, np.r_[start, positions]), [len(start)])

    base_differs = in_genome != BASE_NUMBER[list("".join(ref.tolist()).encode())]
    differs = np.bincount(site_of_base, weights=base_differs, minlength=len(start)) > 0
    off_the_end = start >= _whole_length(catalogue, chrom)
    mismatch = off_the_end | (differs & (first_base < UNKNOWN_BASE))
    return np.select([mismatch, first_base == UNKNOWN_BASE], ["ref_mismatch", "uncovered"], "ok")


def _whole_length(catalogue: Catalogue, chrom: str) -> int:
    """A human genome may hold only the start of a chromosome. A site further on is not wrong, but has no sequence."""
    lengths = HUMAN_LENGTHS.get(build_of(catalogue.genome.dataset.manifest.assembly), {})
    return max(catalogue.genome.sizes[chrom], lengths.get(f"chr{sequence_key(chrom)}", 0))


def _consequence_table(frames: list[pd.DataFrame], status: np.ndarray) -> pd.DataFrame:
    """A row for each gene that a site affects. Any other site keeps one row, without a gene."""
    is_usable = (status == UNCHECKED) | (status == "ok")
    hits = [frame[is_usable[frame["site"]]] for frame in frames]
    is_elsewhere = np.ones(len(status), bool)
    for frame in hits:
        is_elsewhere[frame["site"]] = False
    elsewhere = pd.DataFrame({"site": np.flatnonzero(is_elsewhere), "effect": Effect.none})
    table = pd.concat([*hits, elsewhere], ignore_index=True).reindex(columns=list(COLUMNS)).astype(COLUMNS)
    table = table.fillna(dict.fromkeys(TEXT_COLUMNS, ""))
    table = table.sort_values(["site", "effect", "gene"], ascending=[True, False, True], ignore_index=True)
    written = np.where(is_usable[table["site"]], TERMS[table["effect"]], status[table["site"]])
    return table.drop(columns="effect").assign(consequence=pd.array(written, "str"))


def _effects_on(catalogue: Catalogue, chrom: str, changes: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Rows of `COLUMNS` for one chromosome's `_changes`."""
    transcripts, without_sequence = catalogue.around(chrom, changes[["start", "end"]].to_numpy())
    if len(without_sequence):
        yield placed_changes(Layout(without_sequence), changes)
    if transcripts:
        yield translated_changes(transcripts, changes)


def _non_coding_effects(transcript: Transcript, start: np.ndarray) -> np.ndarray:
    """UTR or intron, for changes that are known to leave the protein alone."""
    left_of_cds = start < transcript.cds[0, 0]
    right_of_cds = start >= transcript.cds[-1, 1]
    upstream = left_of_cds if transcript.sign > 0 else right_of_cds
    untranslated = inside(start, transcript.exons) & (left_of_cds | right_of_cds)
    utr = np.where(upstream, Effect.utr_5, Effect.utr_3)
    return np.where(untranslated, utr, Effect.intron_variant)
