"""Per-gene mutation rates: a stored table, or the user's own."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint
from conatlas.data.store import Store
from conatlas.pipeline.core.assemblies import GENOMES, is_human, on_assembly, stem
from conatlas.pipeline.core.cells import blank_missing, numbers, per_distinct, whole_numbers
from conatlas.pipeline.core.chromosomes import human_chromosome, is_chromosome, sequence_key
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.default_rates import EXOME_RATES, GENOME_RATES
from conatlas.pipeline.genome.effects import CLASS_OF_EFFECT
from conatlas.pipeline.genome.genes.resolve import GeneIndex, gene_index
from conatlas.pipeline.genome.variants.terms import EFFECT_OF_TERM, term_key
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.table import Table, heading_key, read_table
from conatlas.pipeline.mutability.sums import FRAMESHIFT_PER_BASE

PAPER_RATES = "samocha2014"
RETIRED_RATES = "exac-depth"
MAX_RATE = 0.01  # TTN's is about 0.001
HEADINGS = {
    "symbol": ["gene", "symbol", "genesymbol", "hgncsymbol", "genename", "hgnc"],
    "transcript": ["transcript", "enstid", "transcriptid"],
    "chrom": ["chrom", "chr", "chromosome"],
    "bp": ["bp", "cdslength", "length"],
    "syn": ["syn", "musyn", "psyn", "synonymous"],
    "mis": ["mis", "mumis", "pmis", "missense"],
    "lof": ["lof", "plof", "mulof"],
    "non": ["non", "pnon", "nonsense"],
    "splice": ["splice", "css", "pcss", "splicesite"],
    "frameshift": ["frameshift", "pfs", "pframeshift"],
}
ALL_HEADINGS = frozenset(heading for headings in HEADINGS.values() for heading in headings)
LOF_PARTS = ("non", "splice", "frameshift")
NOT_EXTRA_CLASSES = (*HEADINGS, "gene", "estimated", "all", "prot", "stop_lost")


@dataclass(frozen=True, eq=False)
class RateTable:
    """Each gene's mutation rate by class, per chromosome copy and generation."""

    name: str
    citation: str
    genes: pd.DataFrame  # the `rates` table, and a column for each extra class
    extras: tuple[str, ...] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)  # its manifest's parameters

    def variance(self, class_name: str) -> float:
        """The relative variance that calibration leaves in a class's expected total; 0 for other tables."""
        return float(self.facts.get("variances", {}).get(class_name, 0.0))


def rates_for(store: Store, cohort: Cohort, *, as_published: bool) -> RateTable:
    """The default table: unless the cohort is known to be exomes, the higher rates, which overstate no excess."""
    assembly = cohort.assembly or ""
    if is_other_species(store, assembly):
        tables = on_assembly(store.datasets("rates"), assembly)
        if len(tables) != 1:
            raise InputError(
                f"{assembly} is not a human assembly, and the store has {len(tables)} rate tables of it. "
                f"Choose one{hint('rates')}, or make one with `conatlas mutability`."
            )
        return stored_rates(store, tables[0].name)
    if as_published:
        return stored_rates(store, PAPER_RATES)
    return stored_rates(store, EXOME_RATES if cohort.sequencing == "exomes" else GENOME_RATES)


def is_other_species(store: Store, assembly: str) -> bool:
    """Whether it is known not to be human. A name that means nothing here is taken for a spelling of a human one."""
    if is_human(assembly):
        return False
    datasets, _ = store.scan()
    not_cohorts = [dataset for dataset in datasets if dataset.manifest.kind != "cohort"]
    return bool(on_assembly(not_cohorts, assembly)) or stem(assembly) in GENOMES


def stored_rates(store: Store, name: str) -> RateTable:
    """A rate table of the store, by name."""
    if name == RETIRED_RATES and not store.exists(name):
        raise InputError(f"The rate table {name} made false findings, and is gone. Use {EXOME_RATES}.")
    return _load(store.get(name, "rates"), gene_index(store))


@lru_cache(maxsize=8)
def _load(dataset: Dataset, index: GeneIndex) -> RateTable:
    genes = queries.table(dataset, "rates")
    # A stored table may spell chromosomes as its genome did, and the correction for sex must still find chrX.
    chrom = genes["chrom"].fillna("")
    if is_human(dataset.manifest.assembly or ""):
        genes["chrom"] = _off_patches(per_distinct(chrom, human_chromosome), genes["gene"], index)
    else:
        genes["chrom"] = per_distinct(chrom, sequence_key)
    return RateTable(dataset.name, dataset.manifest.credit.citation, genes, facts=dataset.manifest.parameters)


def _off_patches(chrom: pd.Series, genes: pd.Series, index: GeneIndex) -> pd.Series:
    """Each human gene's chromosome: as given, or HGNC's if it is missing, or a patch or a scaffold."""
    is_whole = per_distinct(chrom, is_chromosome, bool)
    return chrom.where(is_whole, genes.map(index.genes["chrom"]))


def read_rates(source: Source, index: GeneIndex) -> RateTable:
    """A user's table of rates per chromosome copy and generation, linear or log10. A missing rate is zero."""
    table = read_table(source, ALL_HEADINGS.__contains__)
    columns = _find_columns(table)
    # A footnote fills no rate cell, and a gene that fills none has no rate.
    has_rate = (_text(table, columns, "syn") != "") | (_text(table, columns, "mis") != "")
    table = table.only(has_rate.to_numpy())

    genes = _genes(table, columns)
    genes["syn"] = _rates(table, columns["syn"])
    genes["mis"] = _rates(table, columns["mis"])
    genes["lof"] = _lof_rates(table, columns, genes["bp"])

    chrom = per_distinct(_text(table, columns, "chrom"), human_chromosome)
    genes["gene"] = index.identify(genes["symbol"], genes["transcript"], chrom, merge=True)
    genes["chrom"] = _off_patches(chrom, genes["gene"], index)
    extras = _extra_classes(table, used_columns=set(columns.values()))
    genes = genes.assign(estimated=False, **extras).reset_index(drop=True)
    return RateTable(source.name, "the user's own table", genes, tuple(extras))


def _find_columns(table: Table) -> dict[str, int]:
    columns = {}
    for role, headings in HEADINGS.items():
        column = table.find(headings)
        if column is not None:
            columns[role] = column
    has_lof = "lof" in columns or set(LOF_PARTS) <= columns.keys()
    if not (has_lof and {"symbol", "syn", "mis"} <= columns.keys()):
        raise InputError(
            "a rate table needs the columns gene, syn, mis, and either lof or non, splice and frameshift. "
            f"It has: {some(table.header or table.cells.iloc[0], 12)}.",
            table.file,
        )
    return columns


def _text(table: Table, columns: Mapping[str, int], role: str) -> pd.Series:
    """A role's cells, or blanks if no column has it."""
    if role not in columns:
        return pd.Series("", index=table.cells.index, dtype="str")
    return blank_missing(table.cells[columns[role]])


def _genes(table: Table, columns: Mapping[str, int]) -> pd.DataFrame:
    """Each row's symbol, transcript and coding length."""
    lengths = _text(table, columns, "bp")
    genes = pd.DataFrame(
        {
            "symbol": _text(table, columns, "symbol"),
            "transcript": _text(table, columns, "transcript"),
            "bp": whole_numbers(lengths),
        }
    )
    in_other_notation = genes["bp"].isna()
    genes.loc[in_other_notation, "bp"] = numbers(lengths[in_other_notation], "bp", table.file).round().astype("Int64")
    if genes.empty:
        raise InputError("holds no rates. Fill the syn and mis columns.", table.file)
    is_bad = (genes["symbol"] == "") | genes["symbol"].str.upper().duplicated()
    if is_bad.any():
        symbol = genes["symbol"][is_bad].iloc[0]
        cause = f"“{symbol}” has a second row. Keep one transcript per gene." if symbol else "the gene is missing."
        raise InputError(cause, table.file, is_bad.idxmax())
    return genes


def _rates(table: Table, column: int) -> pd.Series:
    """A column in which most values are negative holds logarithms."""
    cells = table.cells[column]
    values = numbers(cells, table.label(column), table.file)
    if (values.dropna() < 0).mean() > 0.5:
        values = 10**values
    rates = values.fillna(0.0)
    is_bad = (rates < 0) | (rates > MAX_RATE)
    if is_bad.any():
        raise InputError(
            f"{cells[is_bad].iloc[0]} under {table.label(column)} is not a rate per generation. "
            f"Give probabilities up to {MAX_RATE}, or their log10.",
            table.file,
            is_bad.idxmax(),
        )
    return rates


def _lof_rates(table: Table, columns: Mapping[str, int], bp: pd.Series) -> pd.Series:
    if "lof" not in columns:
        return sum(_rates(table, columns[part]) for part in LOF_PARTS)
    rates = _rates(table, columns["lof"])
    if heading_key(table.label(columns["lof"])) != "mulof":
        return rates
    # ExAC's and gnomAD's `mu_lof` leaves frameshifts out, which would overstate every LoF excess.
    if "frameshift" in columns:
        return rates + _rates(table, columns["frameshift"])
    if bp.isna().any():
        raise InputError("mu_lof leaves frameshifts out. Add a frameshift column, or coding lengths as bp.", table.file)
    return rates + FRAMESHIFT_PER_BASE * bp.astype(np.float64)


def _extra_classes(table: Table, used_columns: set[int]) -> dict[str, pd.Series]:
    """Every other column of rates. One becomes a class when the mutations use its heading as a term."""
    extras = {}
    for column, heading in enumerate(table.header):
        term = term_key(heading)
        is_syn_or_lof = CLASS_OF_EFFECT.get(EFFECT_OF_TERM.get(term, "")) in ("syn", "lof")
        if column in used_columns or not term or is_syn_or_lof or term in NOT_EXTRA_CLASSES:
            continue
        try:
            extras[heading] = _rates(table, column)
        except InputError:
            continue  # coordinates, IDs and the like
    return extras
