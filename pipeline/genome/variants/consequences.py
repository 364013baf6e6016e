"""Variants' effects on each gene's chosen transcript."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from conatlas.data.alleles import LETTER_NUMBER, OTHER
from conatlas.pipeline.core.chromosomes import own_names
from conatlas.pipeline.core.intervals import inside, merged
from conatlas.pipeline.genome.coding import Coding
from conatlas.pipeline.genome.genetic_code import Effect
from conatlas.pipeline.genome.transcripts import Catalogue, Chosen
from conatlas.pipeline.genome.variants.indels import mildest_effect, placements
from conatlas.pipeline.genome.variants.sites import substitutions, trimmed

TERMS = np.array([effect.name for effect in Effect], object)
TERMS[[Effect.none, Effect.utr_5, Effect.utr_3]] = "non_coding", "5_prime_UTR_variant", "3_prime_UTR_variant"
COLUMNS = {"site": np.int64, "gene": "str", "gene_id": "str", "transcript": "str", "effect": np.int64}


def _around(coding: Coding, start: np.ndarray) -> np.ndarray:
    """The effect of a change that is known to leave the protein alone."""
    upstream = (start < coding.cds[0, 0]) if coding.sign > 0 else (start >= coding.cds[-1, 1])
    untranslated = inside(start, coding.exons) & ((start < coding.cds[0, 0]) | (start >= coding.cds[-1, 1]))
    return np.where(untranslated, np.where(upstream, Effect.utr_5, Effect.utr_3), Effect.intron_variant)


def snv_effects(coding: Coding, start: np.ndarray, alt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each one's effect, and its place among the coding and then the splice sites, or -1."""
    effects, places, sites = _around(coding, start), coding.offsets(start), coding.splice_sites
    if (own := places >= 0).any():
        found = coding.effects()[places[own], alt[own] if coding.sign > 0 else 3 - alt[own]]
        effects[own] = np.maximum(found, Effect.coding_sequence_variant)
    if len(sites):
        at = np.searchsorted(sites, start).clip(max=len(sites) - 1)
        own, ends = sites[at] == start, [Effect.splice_donor_variant, Effect.splice_acceptor_variant]
        effects[own], places[own] = np.take(ends[:: coding.sign], at[own] % 4 // 2), len(coding.letters) + at[own]
    return effects, places


def genes_hit(genes: list[Coding], start: np.ndarray, reach: int = 1) -> Iterator[tuple[Coding, np.ndarray]]:
    """Each gene with the rows that lie in its transcript, or less than `reach` before it."""
    order = np.argsort(start, kind="stable")
    spans = [(min(own.exons[0, 0], own.cds[0, 0]) - reach + 1, max(own.exons[-1, 1], own.cds[-1, 1])) for own in genes]
    for coding, (first, last) in zip(genes, np.searchsorted(start[order], spans), strict=True):
        if first < last:
            yield coding, order[first:last]


def _numbers(allele: str) -> np.ndarray:
    return LETTER_NUMBER[list(allele.encode())]


def _longer_effects(catalogue: Catalogue, chrom: str, sites: pd.DataFrame) -> Iterator[tuple[int, Coding, int]]:
    """Of indels and changes of several bases. With a dash for its reference, an insertion follows its position."""
    changes = []
    for start, ref, alt in sites[["start", "ref", "alt"]].itertuples(index=False):
        shift, old, new = trimmed(ref.replace("-", ""), alt.replace("-", ""))
        changes.append((first := start + shift + (ref in ("-", "")), first + len(old), _numbers(new)))
    spans = np.array([change[:2] for change in changes])
    for coding, rows in genes_hit(catalogue.on(chrom).genes, spans[:, 0], int(np.diff(spans).max()) + 1):
        first = np.maximum(spans[rows, 0], coding.exons[0, 0])
        ends = np.searchsorted(merged(coding.cds + np.array([-3, 3])).ravel(), spans[rows], "right")
        for row, outside, (a, b) in zip(rows, _around(coding, first), ends, strict=True):
            near = a % 2 or a != b
            effect = mildest_effect(coding, list(placements(catalogue.genome, chrom, *changes[row]))) if near else 0
            if effect or spans[row].max() > coding.exons[0, 0]:
                yield sites.index[row], coding, effect or outside


def _effects_on(catalogue: Catalogue, chrom: str, sites: pd.DataFrame, changes: pd.DataFrame) -> Iterator[pd.DataFrame]:
    chosen: Chosen = catalogue.on(chrom)
    single = changes[changes["kind"] == "snv"]
    start, alt = single["start"].to_numpy(), single["alt"].to_numpy()
    found: list[tuple[int, Coding, int]] = []
    for coding, rows in genes_hit(chosen.genes, start):
        effects, _ = snv_effects(coding, start[rows], alt[rows])
        found += zip(single.index[rows], [coding] * len(rows), effects, strict=True)
    if len(longer := sites.loc[changes.index[changes["kind"] != "snv"]]):
        found += _longer_effects(catalogue, chrom, longer)
    yield pd.DataFrame([(at, g.symbol, g.gene_id, g.transcript, e) for at, g, e in found], columns=list(COLUMNS))
    if len(chosen.unread):
        hit = changes.index[inside(changes["start"].to_numpy(), merged(chosen.unread))]
        yield pd.DataFrame({"site": hit, "effect": Effect.coding_sequence_variant})


def _letters(catalogue: Catalogue, chrom: str, sites: pd.DataFrame) -> np.ndarray:
    """For each site: ok, uncovered or ref_mismatch."""
    ref, start = sites["ref"].str.replace("-", ""), sites["start"].to_numpy(np.int64)
    lengths = ref.str.len().to_numpy()
    owner = np.repeat(np.arange(len(ref)), lengths)
    positions = np.arange(len(owner)) + (start + lengths - np.cumsum(lengths))[owner]
    found = catalogue.genome.at(chrom, np.r_[start, positions])
    differs = np.bincount(owner, found[len(start) :] != _numbers("".join(ref.tolist())), len(start)) > 0
    wrong = np.where(start >= catalogue.genome.sizes[chrom], True, differs & (found[: len(start)] < OTHER))
    return np.select([wrong, found[: len(start)] == OTHER], ["ref_mismatch", "uncovered"], "ok")


def consequences(catalogue: Catalogue, sites: pd.DataFrame, most_checked: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """Rows of site, gene, gene_id, transcript and consequence, most severe first for each site; and how many
    reference alleles agree with the genome and how many do not.

    A site that cannot be annotated has the reason as its consequence. With `most_checked`, only about so many
    non-coding sites have their letters checked, which would otherwise read the whole genome.
    """
    sites, assembly = sites.reset_index(drop=True), catalogue.genome.dataset.manifest.assembly or ""
    changes, chrom = substitutions(sites), own_names(sites["chrom"], catalogue.genome.sizes, assembly)
    alleles = (sites["ref"] + " " + sites["alt"]).str.fullmatch(r"([ACGT]*|-) ([ACGT]+|-)") & (
        sites["ref"] != sites["alt"]
    )
    rules = [changes["kind"] == "no_position", ~alleles, ~chrom.isin(catalogue.sequences)]
    status = pd.Series(np.select(rules, ["no_position", "unreadable_alleles", "uncovered"], ""), dtype="str")
    frames = [pd.DataFrame({"site": sites.index, "effect": Effect.none})]
    for name, own in changes[status == ""].groupby(chrom):
        found = [frame for frame in _effects_on(catalogue, name, sites, own) if len(frame)]
        coding = [frame["site"][frame["effect"] >= Effect.coding_sequence_variant] for frame in found]
        rows = np.unique(np.concatenate([own.index[:: len(sites) // (most_checked or len(sites)) or 1], *coding]))
        status[rows], frames = _letters(catalogue, name, sites.loc[rows]), frames + found
    table = pd.concat(frames, ignore_index=True).reindex(columns=list(COLUMNS)).astype(COLUMNS).fillna("")
    table = table.sort_values(["site", "effect", "gene"], ascending=[True, False, True])
    fine = status.isin(["", "ok"]).to_numpy()[table["site"]]
    table = table[np.where(fine, table["effect"] > Effect.none, False) | ~table["site"].duplicated()]
    fine = status.isin(["", "ok"]).to_numpy()[table["site"]]
    table.loc[~fine, ["gene", "gene_id", "transcript"]] = ""
    table["consequence"] = pd.array(np.where(fine, TERMS[table["effect"]], status.to_numpy()[table["site"]]), "str")
    counts = np.array([((status == own) & ~sites["ref"].isin(["", "-"])).sum() for own in ("ok", "ref_mismatch")])
    return table.drop(columns="effect").reset_index(drop=True), counts
