"""Variants' effects on each gene's chosen transcript."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from conatlas.data.alleles import BASE_NUMBER, UNKNOWN_BASE
from conatlas.pipeline.core.chromosomes import matching_sequences
from conatlas.pipeline.core.intervals import inside, merged
from conatlas.pipeline.genome.coding import Transcript
from conatlas.pipeline.genome.effects import TERMS, Effect
from conatlas.pipeline.genome.transcripts import Catalogue
from conatlas.pipeline.genome.variants.indels import Change, mildest_effect, placements, splice_effects
from conatlas.pipeline.genome.variants.sites import substitutions, trimmed

COLUMNS = {"site": np.int64, "gene": "str", "gene_id": "str", "transcript": "str", "effect": np.int64}
CDS_MARGIN = 3  # bases: an indel this near a coding exon may touch its splice site
UNCHECKED = ""  # the status of a site whose reference bases have not been compared with the genome


def consequences(catalogue: Catalogue, sites: pd.DataFrame, most_checked: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """Each site's consequences, and how many reference alleles match the genome and how many do not.

    The rows have site, gene, gene_id, transcript and consequence, most severe first for each site. A site that cannot
    be annotated has the reason as its consequence. With `most_checked`, only about so many non-coding sites have
    their reference bases checked, which would otherwise read the whole genome.
    """
    sites = sites.reset_index(drop=True)
    assembly = catalogue.genome.dataset.manifest.assembly or ""
    chrom = matching_sequences(sites["chrom"], catalogue.genome.sizes, assembly)
    changes = substitutions(sites)
    status = _first_status(sites, changes, covered=chrom.isin(catalogue.sequences))
    check_every = max(1, len(sites) // most_checked) if most_checked else 1

    frames = [pd.DataFrame({"site": sites.index, "effect": Effect.none})]
    for name, on_chrom in changes[status == UNCHECKED].groupby(chrom):
        found = [frame for frame in _effects_on(catalogue, name, sites, on_chrom) if len(frame)]
        coding_sites = [frame["site"][frame["effect"] >= Effect.coding_sequence_variant] for frame in found]
        checked = np.unique(np.concatenate([on_chrom.index[::check_every], *coding_sites]))
        status[checked] = _reference_status(catalogue, name, sites.loc[checked])
        frames += found

    has_reference = ~sites["ref"].isin(["", "-"])
    counts = np.array([(has_reference & (status == outcome)).sum() for outcome in ("ok", "ref_mismatch")])
    return _consequence_table(frames, status), counts


def snv_effects(transcript: Transcript, start: np.ndarray, alt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each substitution's `Effect`, and its place among the coding and then the splice sites, or -1."""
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


def genes_hit(genes: list[Transcript], start: np.ndarray, reach: int = 1) -> Iterator[tuple[Transcript, np.ndarray]]:
    """Each gene with the rows that lie in its transcript, or less than `reach` before it."""
    order = np.argsort(start, kind="stable")
    spans = [
        (min(gene.exons[0, 0], gene.cds[0, 0]) - reach + 1, max(gene.exons[-1, 1], gene.cds[-1, 1])) for gene in genes
    ]
    for gene, (first, last) in zip(genes, np.searchsorted(start[order], spans), strict=True):
        if first < last:
            yield gene, order[first:last]


def _first_status(sites: pd.DataFrame, changes: pd.DataFrame, covered: pd.Series) -> pd.Series:
    """Why each site cannot be annotated, as far as that shows without reading the genome."""
    are_bases = (sites["ref"] + " " + sites["alt"]).str.fullmatch(r"([ACGT]*|-) ([ACGT]+|-)")
    reasons = {
        "no_position": changes["kind"] == "no_position",
        "unreadable_alleles": ~are_bases | (sites["ref"] == sites["alt"]),
        "uncovered": ~covered,
    }
    return pd.Series(np.select(list(reasons.values()), list(reasons), UNCHECKED), dtype="str")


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

    base_differs = in_genome != _base_numbers("".join(ref.tolist()))
    differs = np.bincount(site_of_base, weights=base_differs, minlength=len(start)) > 0
    off_the_end = start >= catalogue.genome.sizes[chrom]
    mismatch = off_the_end | (differs & (first_base < UNKNOWN_BASE))
    return np.select([mismatch, first_base == UNKNOWN_BASE], ["ref_mismatch", "uncovered"], "ok")


def _consequence_table(frames: list[pd.DataFrame], status: pd.Series) -> pd.DataFrame:
    """A row for each gene that a site affects. Any other site keeps one row, without a gene."""
    table = pd.concat(frames, ignore_index=True).reindex(columns=list(COLUMNS)).astype(COLUMNS).fillna("")
    table = table.sort_values(["site", "effect", "gene"], ascending=[True, False, True])
    usable_site = status.isin([UNCHECKED, "ok"]).to_numpy()
    affects_gene = usable_site[table["site"]] & (table["effect"] > Effect.none)
    table = table[affects_gene | ~table["site"].duplicated()]

    usable = usable_site[table["site"]]
    table.loc[~usable, ["gene", "gene_id", "transcript"]] = ""
    written = np.where(usable, TERMS[table["effect"]], status.to_numpy()[table["site"]])
    table["consequence"] = pd.array(written, "str")
    return table.drop(columns="effect").reset_index(drop=True)


def _effects_on(catalogue: Catalogue, chrom: str, sites: pd.DataFrame, changes: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Rows of `COLUMNS` for the `changes`, which are one chromosome's `substitutions`."""
    chosen = catalogue.on(chrom)
    is_snv = changes["kind"] == "snv"
    snvs = changes[is_snv]
    start = snvs["start"].to_numpy()
    alt = snvs["alt"].to_numpy()
    hits: list[tuple[int, Transcript, int]] = []
    for transcript, rows in genes_hit(chosen.genes, start):
        effects, _ = snv_effects(transcript, start[rows], alt[rows])
        hits += zip(snvs.index[rows], [transcript] * len(rows), effects, strict=True)
    if not is_snv.all():
        hits += _longer_effects(catalogue, chrom, sites.loc[changes.index[~is_snv]])
    records = [(site, gene.symbol, gene.gene_id, gene.transcript, effect) for site, gene, effect in hits]
    yield pd.DataFrame(records, columns=list(COLUMNS))

    if len(chosen.unread):  # coding exons of transcripts whose sequence could not be read
        in_unread = inside(changes["start"].to_numpy(), merged(chosen.unread))
        yield pd.DataFrame({"site": changes.index[in_unread], "effect": Effect.coding_sequence_variant})


def _longer_effects(catalogue: Catalogue, chrom: str, sites: pd.DataFrame) -> Iterator[tuple[int, Transcript, int]]:
    """The site, transcript and effect of indels and of changes of several bases."""
    changes = [_change(*site) for site in sites[["start", "ref", "alt"]].itertuples(index=False)]
    spans = np.array([(change.start, change.end) for change in changes])
    starts = spans[:, 0]
    longest = int(np.diff(spans).max())
    for transcript, rows in genes_hit(catalogue.on(chrom).genes, starts, reach=longest + 1):
        transcript_start = transcript.exons[0, 0]
        non_coding = _non_coding_effects(transcript, np.maximum(starts[rows], transcript_start))
        # A position lies in a widened exon if an odd number of their edges come before it.
        edges = merged(transcript.cds + np.array([-CDS_MARGIN, CDS_MARGIN])).ravel()
        edges_passed = np.searchsorted(edges, spans[rows], "right")
        for row, non_coding_effect, (before_start, before_end) in zip(rows, non_coding, edges_passed, strict=True):
            effect = Effect.none
            if before_start % 2 or before_start != before_end:
                effect = mildest_effect(transcript, list(placements(catalogue.genome, chrom, changes[row])))
            if effect != Effect.none:
                yield sites.index[row], transcript, effect
            elif changes[row].end > transcript_start:
                yield sites.index[row], transcript, non_coding_effect


def _change(start: int, ref: str, alt: str) -> Change:
    shift, old, new = trimmed(ref.replace("-", ""), alt.replace("-", ""))
    start += shift
    if ref in ("-", ""):  # such an insertion follows its position
        start += 1
    return Change(start, start + len(old), _base_numbers(new))


def _non_coding_effects(transcript: Transcript, start: np.ndarray) -> np.ndarray:
    """UTR or intron, for changes that are known to leave the protein alone."""
    left_of_cds = start < transcript.cds[0, 0]
    right_of_cds = start >= transcript.cds[-1, 1]
    upstream = left_of_cds if transcript.sign > 0 else right_of_cds
    untranslated = inside(start, transcript.exons) & (left_of_cds | right_of_cds)
    utr = np.where(upstream, Effect.utr_5, Effect.utr_3)
    return np.where(untranslated, utr, Effect.intron_variant)


def _base_numbers(allele: str) -> np.ndarray:
    return BASE_NUMBER[list(allele.encode())]
