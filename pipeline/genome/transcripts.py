"""The transcript that stands for each gene: MANE Select, else the canonical, else the longest that can be read.

A transcript on a chromosome comes before any on a patch, whatever their marks.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.genome import GenomeReader
from conatlas.data.store import Store
from conatlas.pipeline.core.assemblies import check_accessions, on_assembly
from conatlas.pipeline.core.cells import among, per_distinct
from conatlas.pipeline.core.chromosomes import is_chromosome, names_by_key, sequence_key
from conatlas.pipeline.genome.coding import TOO_MANY_N, Transcript, UnreadableError, read_coding
from conatlas.pipeline.genome.exome import build_of, transcripts_name
from conatlas.pipeline.genome.genes.models import gene_models

CODING_TYPES = r"|(?i:protein_coding|mrna|(ig|tr)_[cdjv]_gene)"  # or none at all
OUTRANKED = "the gene has a better transcript"
# Gene models are refused unless this fraction of a sample of their transcripts reads through.
SAMPLED_TRANSCRIPTS = 200
LEAST_FITTING = 0.5
NEAR = 3  # bases: enough for a splice site, or for a stop codon that the gene models leave out
SHIFTS = (-1, 1)  # the slips between files that count from 0 and from 1


class Skipped(NamedTuple):
    """A transcript that does not stand for its gene."""

    gene: str
    transcript: str
    reason: str


class Chosen(NamedTuple):
    """What became of the transcripts of one sequence."""

    genes: list[Transcript]  # each gene's transcript, by position
    skipped: list[Skipped]
    unreadable: pa.Table  # the best transcript of each gene that has none left, as the gene models have it

    @property
    def unread(self) -> np.ndarray:
        """The coding parts of the `unreadable` transcripts, as rows of start and end."""
        return pc.list_flatten(self.unreadable["cds"]).to_numpy().reshape(-1, 2)


class Catalogue:
    """Gene models on a genome, checked to fit it. Threads may share it.

    `on(sequence)` gives a sequence's `Chosen` transcripts, which are read from the genome when first asked for.
    `set_aside` lists the transcripts that were ruled out without reading.
    """

    def __init__(self, genome: Dataset, models: Dataset, mitochondria: str = "vertebrate") -> None:
        self.genome = GenomeReader(genome)
        self.models = models
        self.mitochondria = mitochondria
        self._table = queries.arrow_table(models, "transcripts")

        transcripts = self._table.drop_columns(["exons", "cds"]).to_pandas()
        assembly = genome.manifest.assembly or models.manifest.assembly or ""
        check_accessions([*self.genome.sizes, *transcripts["chrom"].unique()], assembly)
        transcripts["sequence"] = _genome_spellings(transcripts["chrom"], self.genome.sizes)
        transcripts["bp"] = _coding_lengths(self._table["cds"])
        transcripts = _best_first(transcripts)
        transcripts["reason"] = _reasons_to_set_aside(transcripts)
        is_usable = transcripts["reason"] == ""

        self.sequences: set[str] = set(transcripts["sequence"].unique()) - {""}
        self.set_aside = transcripts.loc[~is_usable, ["symbol", "transcript", "reason"]]
        self._ranked = transcripts.loc[is_usable, ["symbol", "sequence", "start"]]
        self._by_sequence = self._ranked.groupby("sequence").indices
        self.on = lru_cache(maxsize=None)(self._choose_on)
        self._check_fit()

    def gene(self, names: Sequence[str]) -> Transcript | None:
        """The transcript of the first of these symbols that the gene models have, in any case."""
        symbols = self._ranked["symbol"].str.upper()
        for name in names:
            is_gene = symbols == name.upper()
            if is_gene.any():
                readable = self._choose(self._ranked[is_gene]).genes
                return readable[0] if readable else None
        return None

    def around(self, sequence: str, spans: np.ndarray) -> tuple[list[Transcript], pa.Table]:
        """The genes that these rows of start and end lie in: those that were read, and the table of the others.

        The others cannot be read, or need not be: they have one transcript, and no span comes near its coding
        parts or the edge of an exon.
        """
        ranked = self._ranked.iloc[self._by_sequence.get(sequence, [])]
        table = self._table.take(ranked.index.to_numpy())
        is_hit = _is_near(table["start"].to_numpy(), table["end"].to_numpy(), spans)
        needs_sequence = is_hit & ranked["symbol"].duplicated(keep=False).to_numpy()
        exon_edges, exon_rows = _edges(table["exons"])
        needs_sequence[exon_rows[_is_near(exon_edges, exon_edges, spans)]] = True
        cds_edges, cds_rows = _edges(table["cds"])
        needs_sequence[cds_rows[::2][_is_near(cds_edges[::2], cds_edges[1::2], spans)]] = True
        is_read = among(ranked["symbol"], ranked["symbol"][needs_sequence])
        chosen = self._choose(ranked[is_read])
        return chosen.genes, pa.concat_tables([chosen.unreadable, table.filter(is_hit & ~is_read)])

    def _choose_on(self, sequence: str) -> Chosen:
        return self._choose(self._ranked.iloc[self._by_sequence.get(sequence, [])])

    def _choose(self, ranked: pd.DataFrame) -> Chosen:
        """Each gene takes the first of its transcripts that can be read."""
        # Genes in order of position, so that each block of the genome is read once.
        gene_start = ranked.groupby("symbol")["start"].transform("min")
        ranked = ranked.assign(gene_start=gene_start, rank=np.arange(len(ranked)))
        ranked = ranked.sort_values(["gene_start", "symbol", "rank"])

        genes = []
        skipped = []
        unreadable_rows = []
        for symbol, gene_rows in groupby(self._rows(ranked), key=lambda row: row.symbol):
            rows = list(gene_rows)
            chosen = None
            for row in rows:
                if chosen:
                    skipped.append(Skipped(symbol, row.transcript, OUTRANKED))
                    continue
                try:
                    chosen = self._read(row)
                except UnreadableError as error:
                    skipped.append(Skipped(symbol, row.transcript, str(error)))
            if chosen:
                genes.append(chosen)
            else:
                unreadable_rows.append(rows[0].Index)
        return Chosen(genes, skipped, self._table.take(np.array(unreadable_rows, np.int64)))

    def _rows(self, ranked: pd.DataFrame) -> Iterator[Any]:
        """These transcripts in full, with their exons and coding parts."""
        rows = self._table.take(ranked.index.to_numpy()).to_pandas()
        return rows.set_axis(ranked.index).assign(sequence=ranked["sequence"]).astype(object).itertuples()

    def _read(self, row: Any, shift: int = 0) -> Transcript:
        mitochondria = self.mitochondria if sequence_key(row.sequence) == "MT" else ""
        return read_coding(row, row.sequence, self.genome, mitochondria=mitochondria, shift=shift)

    def _count_fitting(self, rows: Sequence[Any], shift: int) -> tuple[int, int]:
        """How many read through, from a start codon or to a stop codon; and how many have the bases to tell."""
        fitting = tried = 0
        for row in rows:
            try:
                transcript = self._read(row, shift)
            except UnreadableError as error:
                if str(error) != TOO_MANY_N:
                    tried += 1
                continue
            tried += 1
            if transcript.has_start or transcript.has_stop:
                fitting += 1
        return fitting, tried

    def _check_fit(self) -> None:
        if self._ranked.empty:
            reasons = tally_reasons(self.set_aside)
            raise InputError(f"No transcript can be used ({reasons}). Give gene models with CDS lines.")
        # A genome may hold only the start of a chromosome, so what lies beyond counts only if everything does.
        is_within = self._ranked["start"] < self._ranked["sequence"].map(self.genome.sizes)
        candidates = self._ranked[is_within] if is_within.any() else self._ranked
        step = math.ceil(len(candidates) / SAMPLED_TRANSCRIPTS)
        sample = list(self._rows(candidates.sort_index().iloc[::step]))
        fitting, tried = self._count_fitting(sample, shift=0)
        if fitting < LEAST_FITTING * tried:
            raise InputError(
                f"The gene models do not fit the genome: {tried - fitting} of {tried} transcripts tried "
                "stop early, run off the end, or have neither start nor stop codon. "
                + self._cause_of_misfit(sample, tried)
            )

    def _cause_of_misfit(self, sample: Sequence[Any], tried: int) -> str:
        for shift in SHIFTS:
            fitting, _ = self._count_fitting(sample, shift)
            if fitting >= LEAST_FITTING * tried:
                return f"They fit if {shift:+} is added to every position, so the two files count from different bases."
        return "The two are probably of different assemblies."


def _is_near(starts: np.ndarray, ends: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Whether any of the spans, which are rows of start and end in any order, is within `NEAR` of each interval."""
    begun = np.sort(spans[:, 0]).searchsorted(ends + NEAR)
    ended = np.sort(spans[:, 1]).searchsorted(starts - NEAR, "right")
    return begun > ended


def _edges(parts: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """The starts and ends of every transcript's parts, which alternate, and the transcript's row for each."""
    return pc.list_flatten(parts).to_numpy(), pc.list_parent_indices(parts).to_numpy()


def _genome_spellings(chrom: pd.Series, sizes: Mapping[str, int]) -> pd.Series:
    """Each transcript's sequence as the genome spells it, or "" if the genome lacks it."""
    by_key = names_by_key(sizes)
    spellings = per_distinct(chrom, lambda name: by_key.get(sequence_key(name), ""))
    if (spellings == "").all():
        raise InputError(
            f"The gene models are on {some(chrom.unique())}, but the genome's sequences are "
            f"{some(by_key.values())}. Use files that name them alike."
        )
    return spellings


def _coding_lengths(cds: pa.ChunkedArray) -> np.ndarray:
    """From each transcript's list of starts and ends, which alternate."""
    edges, rows = _edges(cds)
    return np.bincount(rows[::2], weights=edges[1::2] - edges[::2], minlength=len(cds))


def _best_first(transcripts: pd.DataFrame) -> pd.DataFrame:
    """Chromosomes before patches and chrY after the others, since variants are called there. Then mark and length."""
    keys = transcripts.assign(
        on_chromosome=per_distinct(transcripts["chrom"], is_chromosome),
        on_y=per_distinct(transcripts["chrom"], sequence_key) == "Y",
        name_length=transcripts["chrom"].str.len(),
    )
    ascending = {
        "on_chromosome": False,
        "on_y": True,
        "canonical": False,
        "bp": False,
        "name_length": True,
        "chrom": True,
        "transcript": True,
    }
    return transcripts.loc[keys.sort_values(list(ascending), ascending=list(ascending.values())).index]


def _reasons_to_set_aside(transcripts: pd.DataFrame) -> pd.Series:
    """For each transcript, the first rule that it breaks, or "". Each gene's best transcript must come first."""
    rules = {
        "has no coding sequence": transcripts["bp"] == 0,
        "is not of a protein-coding type": ~transcripts["biotype"].str.fullmatch(CODING_TYPES),
        "has no strand": transcripts["strand"] == ".",
        "its sequence is not in the genome": transcripts["sequence"] == "",
    }
    reasons = pd.Series(np.select(list(rules.values()), list(rules), ""), transcripts.index)
    usable = transcripts[reasons == ""]
    best = usable.groupby(usable["symbol"].str.upper())[["symbol", "sequence"]].transform("first")
    reasons.loc[usable.index[usable["sequence"] != best["sequence"]]] = "the gene is on another sequence too"
    reasons.loc[usable.index[usable["symbol"] != best["symbol"]]] = "a gene has this name in another case"
    return reasons


def tally_reasons(skipped: pd.DataFrame) -> str:
    """Why transcripts were skipped, for a message: "12: has no strand, 3: has no coding sequence"."""
    return ", ".join(f"{count:,}: {reason}" for reason, count in skipped["reason"].value_counts().items())


@lru_cache(maxsize=2)
def _catalogue(genome: Dataset, models: Dataset) -> Catalogue:
    return Catalogue(genome, models)


def stored_catalogue(store: Store, assembly: str, *, excerpts: bool = True) -> Catalogue | None:
    """The user's newest genome, else a fetched one; with the user's gene models, else the bundled transcripts.

    Failing that, `excerpts` allows the bundled excerpt of a genome, with the gene models of that excerpt.
    """
    genomes = sorted(on_assembly(store.datasets("genome"), assembly), key=_time_written, reverse=True)
    all_models = gene_models(store, assembly)
    transcripts = bundled_transcripts(store, assembly)
    genome = _first_from("user", genomes) or _first_from("published", genomes)
    models = _first_from("user", all_models) or transcripts
    if excerpts and not (genome and models):
        genome = _first_from("bundled", genomes)
        models = _first_from("bundled", [other for other in all_models if other != transcripts])
    if genome is None or models is None:
        return None
    return _catalogue(genome, models)


def bundled_transcripts(store: Store, assembly: str) -> Dataset | None:
    """The gene models with one transcript of every human gene, if the store has them of this assembly."""
    name = transcripts_name(build_of(assembly))
    return _first_from("bundled", [models for models in gene_models(store, assembly) if models.name == name])


def _time_written(dataset: Dataset) -> int:
    _, nanoseconds = dataset.stamp
    return nanoseconds


def _first_from(origin: str, datasets: Sequence[Dataset]) -> Dataset | None:
    return next((dataset for dataset in datasets if dataset.manifest.origin == origin), None)


def how_to_add(assembly: str) -> str:
    """The command or commands that give the store a genome and gene models, for a message.

    They are to be copied into a shell, so no front end may reword their option.
    """
    if build := build_of(assembly):
        return f"`conatlas fetch {build}`"
    option = f"--assembly {assembly or 'NAME'}"
    return f"`conatlas genome import FASTA {option}` and `conatlas genes import GTF {option}`"
