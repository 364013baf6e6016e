"""The transcript that stands for each gene: MANE Select, else the canonical, else the longest that can be read."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.genome import GenomeReader
from conatlas.data.messages import setting
from conatlas.data.store import Store
from conatlas.pipeline.core.assemblies import on_assembly
from conatlas.pipeline.core.cells import per_distinct
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.genome.coding import UNREAD, Coding, UnreadableError, read_coding
from conatlas.pipeline.genome.genes.models import ADD_MODELS, gene_models

CODING_TYPES = r"|(?i:protein_coding|mrna|(ig|tr)_[cdjv]_gene)"
OUTRANKED = "the gene has a better transcript"
SAMPLED, LEAST_FITTING = 200, 0.5
SHIFTS = (-1, 1)


class Chosen(NamedTuple):
    genes: list[Coding]  # by position
    skipped: list[tuple[str, str, str]]  # gene, transcript and reason
    unread: np.ndarray  # the coding parts of genes that have no transcript left


class Catalogue:
    """Threads may share it."""

    def __init__(self, genome: Dataset, models: Dataset, mitochondria: str = "vertebrate") -> None:
        self.genome, self.models, self.mitochondria = GenomeReader(genome), models, mitochondria
        self._table = queries.arrow_table(models, "transcripts")
        table = self._table.drop_columns(["exons", "cds"]).to_pandas()
        names = {sequence_key(name): name for name in self.genome.sizes}
        self.sequences = {names.get(sequence_key(name), "") for name in table["chrom"].unique()} - {""}
        if not self.sequences:
            raise InputError(
                f"The gene models are on {some(table['chrom'].unique())}, but the genome's sequences are "
                f"{some(names.values())}. Use files that name them alike."
            )
        table["sequence"] = per_distinct(table["chrom"], lambda name: names.get(sequence_key(name), ""))
        edges, owners = pc.list_flatten(self._table["cds"]).to_numpy(), pc.list_parent_indices(self._table["cds"])
        table["bp"] = np.bincount(owners.to_numpy()[::2], edges[1::2] - edges[::2], len(table))
        rules = {
            "has no coding sequence": table["bp"] == 0,
            "is not of a protein-coding type": ~table["biotype"].str.fullmatch(CODING_TYPES),
            "has no strand": table["strand"] == ".",
            "its sequence is not in the genome": table["sequence"] == "",
        }
        table["reason"] = np.select(list(rules.values()), list(rules), "")
        # Of equals, chrX comes before chrY, and a chromosome before its patches.
        order = table.assign(marks=-table["canonical"], short=-table["bp"], patch=table["chrom"].str.len())
        table = table.loc[order.sort_values(["marks", "short", "patch", "chrom", "transcript"]).index]
        usable = table[table["reason"] == ""]
        best = usable.groupby(usable["symbol"].str.upper())[["symbol", "sequence"]].transform("first")
        table.loc[usable.index[usable["sequence"] != best["sequence"]], "reason"] = (
            "the gene is on another sequence too"
        )
        table.loc[usable.index[usable["symbol"] != best["symbol"]], "reason"] = "a gene has this name in another case"
        self.set_aside = table.loc[table["reason"] != "", ["symbol", "transcript", "reason"]]
        self._ranked = table.loc[table["reason"] == "", ["symbol", "sequence", "start"]]
        self._by_sequence = self._ranked.groupby("sequence").indices
        self.on = lru_cache(None)(self._choose)
        self._check_fit()

    def _rows(self, ranked: pd.DataFrame) -> Iterator[Any]:
        rows = self._table.take(ranked.index.to_numpy()).to_pandas()
        return rows.assign(sequence=ranked["sequence"].array).itertuples()

    def _read(self, row: Any, shift: int = 0) -> Coding:
        code = self.mitochondria if sequence_key(row.sequence) == "MT" else ""
        return read_coding(row, row.sequence, self.genome, code, shift)

    def _fitting(self, rows: Sequence[Any], shift: int) -> list[bool]:
        """For each that has letters: whether it reads through, from a start codon or to a stop codon."""
        fits = []
        for row in rows:
            try:
                coding = self._read(row, shift)
                fits.append(coding.has_start or coding.has_stop)
            except UnreadableError as error:
                fits += [False] * (str(error) != UNREAD)
        return fits

    def _check_fit(self) -> None:
        if self._ranked.empty:
            reasons = ", ".join(f"{n:,}: {why}" for why, n in self.set_aside["reason"].value_counts().items())
            raise InputError(f"No transcript can be used ({reasons}). Give gene models with CDS lines.")
        rows = list(self._rows(self._ranked.sort_index().iloc[:: -(-len(self._ranked) // SAMPLED)]))
        fits = self._fitting(rows, 0)
        if sum(fits) < LEAST_FITTING * len(fits):
            better = [shift for shift in SHIFTS if sum(self._fitting(rows, shift)) >= LEAST_FITTING * len(fits)]
            cause = (
                f"They fit if {better[0]:+} is added to every position, so the two files count from different bases."
                if better
                else "The two are probably of different assemblies."
            )
            raise InputError(
                f"The gene models do not fit the genome: {len(fits) - sum(fits)} of {len(fits)} transcripts tried "
                f"stop early, run off the end, or have neither start nor stop codon. {cause}"
            )

    def _chosen(self, ranked: pd.DataFrame) -> Chosen:
        genes, skipped, unread = [], [], [np.empty(0, np.int64)]
        # Genes in order of position, so that each block of the genome is read once.
        ranked = ranked.assign(at=ranked.groupby("symbol")["start"].transform("min"), rank=np.arange(len(ranked)))
        for _, own in groupby(self._rows(ranked.sort_values(["at", "symbol", "rank"])), key=lambda row: row.symbol):
            found, rows = None, list(own)
            for row in rows:
                try:
                    if found:
                        raise UnreadableError(OUTRANKED)
                    genes.append(found := self._read(row))
                except UnreadableError as error:
                    skipped.append((row.symbol, row.transcript, str(error)))
            unread += [] if found else [rows[0].cds]
        return Chosen(genes, skipped, np.concatenate(unread).reshape(-1, 2))

    def _choose(self, sequence: str) -> Chosen:
        return self._chosen(self._ranked.iloc[self._by_sequence.get(sequence, [])])

    def gene(self, names: Sequence[str]) -> Coding | None:
        """The first of these symbols, in any case."""
        symbols = self._ranked["symbol"].str.upper()
        name = next(iter(name for name in map(str.upper, names) if (symbols == name).any()), None)
        return next(iter(self._chosen(self._ranked[symbols == name]).genes), None) if name else None


@lru_cache(maxsize=2)
def _catalogue(genome: Dataset, models: Dataset) -> Catalogue:
    return Catalogue(genome, models)


def stored_catalogue(store: Store, assembly: str, *, excerpts: bool = True) -> Catalogue | None:
    """The fullest gene models of the assembly, on its newest genome. The bundled `excerpts` come last."""
    genomes = sorted(on_assembly(store.datasets("genome"), assembly), key=lambda own: -own.stamp[1])
    found = [
        sorted((own for own in datasets if excerpts or own.manifest.origin == "user"), key=_is_bundled)
        for datasets in (genomes, gene_models(store, assembly))
    ]
    return _catalogue(found[0][0], found[1][0]) if all(found) else None


def _is_bundled(dataset: Dataset) -> bool:
    return dataset.manifest.origin != "user"


def how_to_add(assembly: str) -> str:
    own = setting("assembly", assembly or "NAME")
    return f"`conatlas genome import FASTA {own}` and {ADD_MODELS[:-1]} GTF {own}`"
