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
from conatlas.pipeline.core.chromosomes import chromosome
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.default_rates import EXOME_RATES, GENOME_RATES
from conatlas.pipeline.genome.genes.resolve import GeneIndex
from conatlas.pipeline.genome.variants.terms import CLASS_OF_EFFECT, EFFECT_OF_TERM, term_key
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.table import Table, heading_key, read_table
from conatlas.pipeline.mutability.sums import FRAMESHIFT_PER_BASE

RETIRED_RATES = "exac-depth"
MAX_RATE = 0.01  # TTN's is about 0.001
HEADINGS = {
    role: words.split()
    for role, words in {
        "symbol": "gene symbol genesymbol hgncsymbol genename hgnc",
        "transcript": "transcript enstid transcriptid",
        "chrom": "chrom chr chromosome",
        "bp": "bp cdslength length",
        "syn": "syn musyn psyn synonymous",
        "mis": "mis mumis pmis missense",
        "lof": "lof plof mulof",
        "non": "non pnon nonsense",
        "splice": "splice css pcss splicesite",
        "frameshift": "frameshift pfs pframeshift",
    }.items()
}
ALL_HEADINGS = frozenset(heading for headings in HEADINGS.values() for heading in headings)


@dataclass(frozen=True, eq=False)
class RateTable:
    name: str
    citation: str
    genes: pd.DataFrame  # the `rates` table, and a column for each extra class
    extras: tuple[str, ...] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)  # its manifest's parameters

    def variance(self, name: str) -> float:
        """The relative variance that calibration leaves in a class's expected total; 0 for other tables."""
        return float(self.facts.get("variances", {}).get(name, 0.0))


def rates_for(store: Store, cohort: Cohort, *, as_published: bool) -> RateTable:
    """Unless the cohort is known to be exomes, the higher rates: they cannot overstate an excess."""
    assembly = cohort.assembly or ""
    # A name that means nothing here is taken to be some spelling of a human assembly.
    known = on_assembly((own for own in store.scan()[0] if own.manifest.kind != "cohort"), assembly)
    if is_human(assembly) or not (known or stem(assembly) in GENOMES):
        if as_published:
            return stored_rates(store, "samocha2014")
        return stored_rates(store, EXOME_RATES if cohort.sequencing == "exomes" else GENOME_RATES)
    if len(own := on_assembly(store.datasets("rates"), assembly)) != 1:
        raise InputError(
            f"{assembly} is not a human assembly, and the store has {len(own)} rate tables of it. "
            f"Choose one{hint('rates')}, or make one with `conatlas mutability`."
        )
    return _stored(own[0])


def stored_rates(store: Store, name: str) -> RateTable:
    """A rate table of the store, by name."""
    if name == RETIRED_RATES and not store.exists(name):
        raise InputError(f"The rate table {name} made false findings, and is gone. Use {EXOME_RATES}.")
    return _stored(store.get(name, "rates"))


@lru_cache(maxsize=8)
def _stored(dataset: Dataset) -> RateTable:
    genes = queries.table(dataset, "rates")
    return RateTable(dataset.name, dataset.manifest.credit.citation, genes, facts=dataset.manifest.parameters)


def read_rates(source: Source, index: GeneIndex) -> RateTable:
    """Rates per chromosome copy per generation, linear or log10. A missing rate is zero."""
    table = read_table(source, ALL_HEADINGS.__contains__)
    at = {role: column for role, headings in HEADINGS.items() if (column := table.find(headings)) is not None}
    parts = ["non", "splice", "frameshift"]
    if not ({"symbol", "syn", "mis"} <= at.keys() and ("lof" in at or set(parts) <= at.keys())):
        raise InputError(
            "a rate table needs the columns gene, syn, mis, and either lof or non, splice and frameshift. "
            f"It has: {some(table.header or table.cells.iloc[0], 12)}.",
            table.file,
        )
    # A footnote fills no rate cell, and a gene that fills none has no rate.
    cells = table.cells[(blank_missing(table.cells[at["syn"]]) != "") | (blank_missing(table.cells[at["mis"]]) != "")]

    def text(role: str) -> pd.Series:
        return blank_missing(cells[at[role]]) if role in at else cells[0].str[:0]

    genes = pd.DataFrame({"symbol": text("symbol"), "transcript": text("transcript"), "bp": whole_numbers(text("bp"))})
    odd = genes["bp"].isna()
    genes.loc[odd, "bp"] = numbers(text("bp")[odd], "bp", table.file).round().astype("Int64")
    if genes.empty:
        raise InputError("holds no rates. Fill the syn and mis columns.", table.file)
    if (bad := (genes["symbol"] == "") | genes["symbol"].str.upper().duplicated()).any():
        name = genes["symbol"][bad].iloc[0]
        problem = f"“{name}” has a second row. Keep one transcript per gene." if name else "the gene is missing."
        raise InputError(problem, table.file, bad.idxmax())
    for kind in ("syn", "mis"):
        genes[kind] = _rates(cells[at[kind]], table, at[kind])
    genes["lof"] = sum(_rates(cells[at[k]], table, at[k]) for k in (["lof"] if "lof" in at else parts))
    if "lof" in at and heading_key(table.label(at["lof"])) == "mulof":
        genes["lof"] += _frameshift(table, cells, at, genes["bp"])

    chrom = per_distinct(text("chrom"), chromosome)
    genes["gene"] = index.identify(genes["symbol"], genes["transcript"], chrom, merge=True)
    genes["chrom"] = chrom.mask(chrom == "", genes["gene"].map(index.genes["chrom"]))
    extras = _extra_classes(table, cells, set(at.values()))
    genes = genes.assign(estimated=False, **extras).reset_index(drop=True)
    return RateTable(source.name, "the user's own table", genes, tuple(extras))


def _rates(cells: pd.Series, table: Table, column: int) -> pd.Series:
    values = numbers(cells, table.label(column), table.file)
    rates = (10**values if (values.dropna() < 0).mean() > 0.5 else values).fillna(0.0)
    if (bad := (rates < 0) | (rates > MAX_RATE)).any():
        raise InputError(
            f"{cells[bad].iloc[0]} under {table.label(column)} is not a rate per generation. "
            f"Give probabilities up to {MAX_RATE}, or their log10.",
            table.file,
            bad.idxmax(),
        )
    return rates


def _frameshift(table: Table, cells: pd.DataFrame, at: dict[str, int], bp: pd.Series) -> pd.Series:
    """ExAC's and gnomAD's `mu_lof` leaves frameshifts out, which would overstate every LoF excess."""
    if "frameshift" in at:
        return _rates(cells[at["frameshift"]], table, at["frameshift"])
    if bp.isna().any():
        raise InputError("mu_lof leaves frameshifts out. Add a frameshift column, or coding lengths as bp.", table.file)
    return FRAMESHIFT_PER_BASE * bp.astype(np.float64)


def _extra_classes(table: Table, cells: pd.DataFrame, used: set[int]) -> dict[str, pd.Series]:
    """Every other column of rates. One becomes a class when the mutations use its heading as a term."""
    extras = {}
    for column, heading in enumerate(table.header):
        key = term_key(heading)
        basic = CLASS_OF_EFFECT.get(EFFECT_OF_TERM.get(key, "")) in ("syn", "lof")
        if column in used or not key or basic or key in (*HEADINGS, "gene", "estimated", "all", "prot", "stop_lost"):
            continue
        try:
            extras[heading] = _rates(cells[column], table, column)
        except InputError:
            continue  # coordinates, IDs and the like
    return extras
