"""Variants' genes, exons and codons, and what they do as far as coordinates tell without a genome."""

from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.pipeline.core.chromosomes import matching_sequences
from conatlas.pipeline.genome.coding import SHORTEST_INTRON
from conatlas.pipeline.genome.effects import TERMS, Effect
from conatlas.pipeline.genome.variants.sites import changed_spans

STRIDE = 2**34  # longer than any sequence: transcript number x STRIDE + position lays all transcripts on one line
SPLICE_SITE = 2  # bases at either end of an intron
CODON = 3


class Parts:
    """Intervals of every transcript, such as their exons, on the line that `STRIDE` makes."""

    def __init__(self, starts: np.ndarray, ends: np.ndarray) -> None:
        # An empty interval in front gives every position one to its left.
        self.starts = np.r_[-STRIDE, starts]
        self._bases_before = np.r_[0, 0, np.cumsum(ends - starts)]  # each interval, and then the end

    @property
    def ends(self) -> np.ndarray:
        """They are quick to make and large to keep."""
        return self.starts + np.diff(self._bases_before)

    @classmethod
    def of_column(cls, edges: pa.ChunkedArray) -> "Parts":
        """From each transcript's list of starts and ends, which alternate."""
        on_line = pc.list_parent_indices(edges).to_numpy() * STRIDE + pc.list_flatten(edges).to_numpy()
        return cls(on_line[::2], on_line[1::2])

    def begun(self, positions: np.ndarray) -> np.ndarray:
        """How many intervals start at or before each position."""
        return np.searchsorted(self.starts, positions, "right") - 1

    def bases(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """How many of their bases lie from each start to its end."""
        return self._left_of(end) - self._left_of(start)

    def touched(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Whether each change removes one of their bases, or inserts between two."""
        return np.where(start < end, self.bases(start, end) > 0, self.bases(start - 1, end + 1) == 2)

    def _left_of(self, positions: np.ndarray) -> np.ndarray:
        last = self.begun(positions)
        return np.minimum(self._bases_before[last] + positions - self.starts[last], self._bases_before[last + 1])


class Layout:
    """The coding transcripts of a `transcripts` table, one for each gene, laid out so that all are searched at once."""

    def __init__(self, table: pa.Table) -> None:
        self.transcripts = table.drop_columns(["exons", "cds"]).to_pandas()
        self.cds = Parts.of_column(table["cds"])
        self.exons = Parts.of_column(table["exons"])

    def _splice_sites(self) -> tuple[Parts, Parts]:
        """At the introns' left ends, and at their right ends. They are quick to make and large to keep."""
        gap_starts = self.exons.ends[1:-1]
        gap_ends = self.exons.starts[2:]
        is_intron = (gap_starts // STRIDE == gap_ends // STRIDE) & (gap_ends - gap_starts >= SHORTEST_INTRON)
        starts = gap_starts[is_intron]
        ends = gap_ends[is_intron]
        return Parts(starts, starts + SPLICE_SITE), Parts(ends - SPLICE_SITE, ends)

    def overlapping(self, chrom: pd.Series, spans: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Every pair of a span and a transcript that overlap, as their two row numbers."""
        # With each sequence a `STRIDE` further on, one search serves them all.
        transcript_sequence, names = pd.factorize(self.transcripts["chrom"])
        transcript_start = transcript_sequence * STRIDE + self.transcripts["start"].to_numpy(np.int64)
        transcript_end = transcript_sequence * STRIDE + self.transcripts["end"].to_numpy(np.int64)
        sequence = names.get_indexer(chrom)
        rows = np.flatnonzero((sequence >= 0) & (spans["start"].to_numpy() < STRIDE // 2))
        start = sequence[rows] * STRIDE + spans["start"].to_numpy(np.int64)[rows]
        end = sequence[rows] * STRIDE + spans["end"].to_numpy(np.int64)[rows]
        order = np.argsort(start, kind="stable")

        longest = (end - start).max(initial=0)
        first = start[order].searchsorted(transcript_start - longest)
        counts = start[order].searchsorted(transcript_end) - first
        candidates = order[np.arange(counts.sum()) + np.repeat(first - (np.cumsum(counts) - counts), counts)]
        transcript_rows = np.repeat(np.arange(len(counts)), counts)
        reaches = end[candidates] > transcript_start[transcript_rows]
        return rows[candidates[reaches]], transcript_rows[reaches]

    def coding_bases_near(self, genes: pd.Series, positions: np.ndarray, *, within: int) -> np.ndarray:
        """How many of each gene's coding bases lie so near its position; -1 for a gene that is not here."""
        rows = pd.Index(self.transcripts["symbol"]).get_indexer(genes)
        on_line = rows.clip(min=0) * STRIDE + positions.clip(0, STRIDE // 2)
        return np.where(rows >= 0, self.cds.bases(on_line - within, on_line + within + 1), -1)

    def describe(self, rows: np.ndarray, spans: pd.DataFrame) -> pd.DataFrame:
        """The `effect`, `exon` and `protein_position` of each of the `changed_spans` on the transcript of its row."""
        origin = rows * STRIDE
        start = origin + spans["start"].to_numpy()
        end = origin + spans["end"].to_numpy()
        is_plus = (self.transcripts["strand"] == "+").to_numpy()[rows]
        on_the_left = self.cds.bases(origin, start)
        on_the_right = self.cds.bases(end, origin + STRIDE)
        upstream = np.where(is_plus, on_the_left, on_the_right)  # coding bases that are read before the change
        downstream = np.where(is_plus, on_the_right, on_the_left)

        left_sites, right_sites = self._splice_sites()
        at_left_site = left_sites.touched(start, end)
        at_right_site = right_sites.touched(start, end)
        at_donor = np.where(is_plus, at_left_site, at_right_site)
        at_acceptor = np.where(is_plus, at_right_site, at_left_site)
        is_within_orf = (upstream > 0) & (downstream > 0)
        # Bases inserted at the edge of an exon are spliced in with it.
        is_inserted = (start == end) & is_within_orf & (self.cds.bases(start - 1, end + 1) > 0)
        is_coding = (self.cds.bases(start, end) > 0) | is_inserted
        is_exonic = self.exons.touched(start, end) | is_coding
        growth = spans["inserted"].to_numpy() - (end - start)
        # In the start or the stop codon, only the sequence can tell what an indel does.
        is_plain_indel = is_coding & (growth != 0) & (upstream >= CODON) & (downstream >= CODON)
        rules = {
            Effect.splice_acceptor_variant: at_acceptor,
            Effect.splice_donor_variant: at_donor,
            Effect.frameshift_variant: is_plain_indel & (growth % CODON != 0),
            Effect.inframe_insertion: is_plain_indel & (growth > 0),
            Effect.inframe_deletion: is_plain_indel,
            Effect.coding_sequence_variant: is_coding,
            Effect.utr_5: is_exonic & (upstream == 0),
            Effect.utr_3: is_exonic,
        }
        effect = np.select(list(rules.values()), list(rules), Effect.intron_variant)

        # A splice site takes the exon and the codon beside it.
        is_splice = at_donor | at_acceptor
        follows_its_exon = at_donor & ~is_coding
        codon = (upstream - follows_its_exon - self.transcripts["phase"].to_numpy()[rows]) // CODON + 1
        has_codon = (is_coding | (is_splice & is_within_orf)) & (codon > 0)
        exon = self._exon_numbers(origin, start, end, is_plus) - (at_donor & ~is_exonic)
        return pd.DataFrame(
            {
                "effect": effect,
                "exon": pd.Series(exon, dtype="Int64").where(is_exonic | is_splice),
                "protein_position": pd.Series(codon, dtype="Int64").where(has_codon),
            }
        )

    def _exon_numbers(self, origin: np.ndarray, start: np.ndarray, end: np.ndarray, is_plus: np.ndarray) -> np.ndarray:
        """Of the first exon, in reading order, that does not lie wholly before the change."""
        is_insertion = start == end
        ended_on_the_left = np.searchsorted(self.exons.ends, start - is_insertion, "right") - 1
        on_the_left = ended_on_the_left - self.exons.begun(origin - 1)
        on_the_right = self.exons.begun(origin + STRIDE - 1) - self.exons.begun(end + is_insertion - 1)
        return np.where(is_plus, on_the_left, on_the_right) + 1


@lru_cache(maxsize=4)
def layout(models: Dataset) -> Layout:
    """The `Layout` of stored gene models. A gene takes a marked transcript, else that with the most coding parts."""
    table = queries.arrow_table(models, "transcripts")
    transcripts = table.select(["symbol", "strand", "canonical"]).to_pandas()
    transcripts["parts"] = pc.list_value_length(table["cds"]).to_numpy()
    coding = transcripts[(transcripts["parts"] > 0) & (transcripts["strand"] != ".")]
    best = coding.sort_values(["canonical", "parts"], ascending=False, kind="stable").drop_duplicates("symbol")
    return Layout(table.take(best.index.to_numpy()))


def locate(models: Dataset, sites: pd.DataFrame) -> pd.DataFrame:
    """Site (its row number), gene, gene_id, transcript, exon, protein_position and consequence.

    A site has a row for each gene that it lies in, the most severe first, and else one without a gene. A substitution
    in a codon is a coding_sequence_variant, and an indel is taken where it is written, even in a repeat. A site that
    cannot be placed has the reason as its consequence: no_position, unreadable_alleles or uncovered.
    """
    sites = sites.reset_index(drop=True)
    genes = layout(models)
    chrom = matching_sequences(sites["chrom"], genes.transcripts["chrom"].unique(), models.manifest.assembly or "")
    are_bases = (sites["ref"] + " " + sites["alt"]).str.fullmatch(r"([ACGT]*|-) ([ACGT]+|-)")
    reasons = {
        "no_position": (sites["start"].fillna(-1).to_numpy(np.int64) < 0) | (sites["chrom"] == ""),
        "unreadable_alleles": ~are_bases | (sites["ref"] == sites["alt"]),
        "uncovered": chrom == "",
    }
    reason = np.select(list(reasons.values()), list(reasons), "")

    spans = changed_spans(sites)
    site_rows, transcript_rows = genes.overlapping(chrom.where(reason == "", ""), spans)
    hits = genes.describe(transcript_rows, spans.iloc[site_rows])
    names = genes.transcripts[["symbol", "gene_id", "transcript"]].iloc[transcript_rows].reset_index(drop=True)
    hits = hits.assign(site=site_rows, consequence=TERMS[hits["effect"]]).join(names.rename(columns={"symbol": "gene"}))

    elsewhere = np.setdiff1d(sites.index, site_rows)
    unplaced = np.where(reason == "", TERMS[Effect.none], reason)[elsewhere]
    table = pd.concat([hits, pd.DataFrame({"site": elsewhere, "effect": Effect.none, "consequence": unplaced})])
    table = table.sort_values(["site", "effect", "gene"], ascending=[True, False, True], ignore_index=True)
    table = table.fillna(dict.fromkeys(["gene", "gene_id", "transcript"], "")).astype({"consequence": "str"})
    return table[["site", "gene", "gene_id", "transcript", "exon", "protein_position", "consequence"]]
