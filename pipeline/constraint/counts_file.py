"""A table of rare variants per gene: ExAC's, gnomAD's of version 2 or 4, or a lab's own."""

from pathlib import Path

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.errors import InputError, some
from conatlas.data.store import Store
from conatlas.pipeline.constraint.releases import CLASSES
from conatlas.pipeline.core.assemblies import is_human
from conatlas.pipeline.core.cells import blank_missing, numbers, per_distinct, whole_numbers
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.table import Table, read_table

PER_CLASS = {
    "obs_{}": "obs{0} n{0} {0}obs observed{0} {0}observed",
    "exp_{}": "exp{0} {0}exp expected{0} {0}expected",
    "mu_{}": "mu{0} {0}mu",
    "{}_z": "{0}z {0}zscore",
    "oe_{}_lower": "oe{0}lower {0}oecilower",
    "oe_{}_upper": "oe{0}upper {0}oeciupper",
}
NUMBERS = {name.format(kind): words.format(kind).split() for name, words in PER_CLASS.items() for kind in CLASSES}
NUMBERS |= {"pli": ["pli", "lofpli"], "bp": ["bp", "cdslength"], "oe_lof_upper": ["loeuf", *NUMBERS["oe_lof_upper"]]}
TEXTS = {
    "symbol": ["gene", "symbol", "genesymbol", "genename"],
    "gene_id": ["geneid"],
    "transcript": ["transcript", "transcriptid"],
    "chrom": ["chrom", "chr", "chromosome"],
    "flags": ["flags", "constraintflags", "constraintflag", "geneissues"],
    "canonical": ["canonical"],
    "mane": ["maneselect"],
}
RATES = {"mu_syn": ["syn"], "mu_mis": ["mis"], "non": ["non"], "splice": ["splice"]}
HEADINGS = frozenset(heading for known in (NUMBERS, TEXTS, RATES) for own in known.values() for heading in own)
YES = ["true", "yes", "1"]


def _columns(table: Table, wanted: dict[str, list[str]]) -> pd.DataFrame:
    """A row for each line that holds a number."""
    found = {name: column for name, own in (TEXTS | wanted).items() if (column := table.find(own)) is not None}
    if "symbol" not in found:
        seen = some(table.header or table.cells.iloc[0], 12)
        raise InputError(f"needs a header with a gene column. It has: {seen}.", table.file)
    cells = pd.DataFrame({name: blank_missing(table.cells[column]) for name, column in found.items()})
    cells = cells[(cells[[name for name in wanted if name in found]] != "").any(axis=1)]
    cells = cells[~cells["symbol"].str.lower().isin([table.label(found["symbol"]).lower(), "total", "sum"])]
    for name in wanted.keys() & found.keys():
        # A count cannot be a decimal, so its comma groups thousands.
        whole = whole_numbers(cells[name]) if name.startswith(("obs_", "bp")) else pd.Series(np.nan, cells.index)
        rest = numbers(cells[name][whole.isna()], table.label(found[name]), table.file)
        cells[name] = whole.astype(float).fillna(rest)
        if name.startswith("obs_") and (bad := (cells[name] < 0) | (cells[name] % 1 > 0)).any():
            raise InputError(f"needs a whole count under {table.label(found[name])}.", table.file, bad.idxmax())
    return cells.assign(**{name: cells["symbol"].str[:0] for name in TEXTS if name not in found})


def _one_per_gene(rows: pd.DataFrame, file: str) -> pd.DataFrame:
    """Each gene's MANE Select transcript, else its canonical one, else its longest.

    gnomAD 4 has most transcripts twice, and Ensembl's row is taken. With no mark at all, a gene must have one row.
    """
    rows = rows.assign(symbol=rows["symbol"].mask(rows["symbol"] == "", rows["gene_id"]))
    if (nameless := rows["symbol"] == "").any():
        raise InputError("the gene is missing. Fill it in.", file, nameless.idxmax())
    mark = 2 * rows["mane"].str.lower().isin(YES) + rows["canonical"].str.lower().isin(YES)
    if mark.any():
        rank = 2 * mark + rows["transcript"].str.startswith("ENST")
        rows = rows[rank == rank.groupby(rows["symbol"]).transform("max")]
        rows = rows.drop(_shorter_transcripts(rows[mark[rows.index] == 0]))
    rows = rows.drop_duplicates()
    # gnomAD 2.1 gives a few symbols to two genes. More than that is a table of unmarked transcripts.
    again = rows.duplicated(["symbol", "transcript"]) | (
        rows["symbol"].duplicated() & (rows["symbol"].duplicated().mean() > 0.01)
    )
    if again.any():
        cause = f"“{rows['symbol'][again].iloc[0]}” has a second row. Keep one transcript, or add a canonical column."
        raise InputError(cause, file, again.idxmax())
    return rows.drop(columns=["mane", "canonical"]).reset_index(drop=True)


def _shorter_transcripts(rows: pd.DataFrame) -> pd.Index:
    """All of each gene's rows but the longest: by coding length, else by synonymous variants."""
    lengths = [name for name in ("bp", "exp_syn", "mu_syn", "obs_syn") if name in rows]
    ordered = rows.sort_values([*lengths, "transcript"], ascending=[False] * len(lengths) + [True])
    return ordered.index[ordered["symbol"].duplicated()]


def read_counts(source: Source) -> tuple[pd.DataFrame, int]:
    """Symbol, gene_id, transcript, chrom, flags and whichever of NUMBERS it has; and the rows of other transcripts."""
    table = read_table(source, HEADINGS.__contains__)
    if any(table.find(NUMBERS[name]) is None for name in ("obs_syn", "obs_mis")):
        raise InputError(
            "needs the columns gene, obs_syn and obs_mis, or their names in ExAC's or gnomAD's tables. "
            f"It has: {some(table.header or table.cells.iloc[0], 12)}.",
            source.name,
        )
    rows = _columns(table, NUMBERS)
    if rows.empty:
        raise InputError("holds no counts. Fill the obs_syn and obs_mis columns.", source.name)
    genes = _one_per_gene(rows, source.name).dropna(axis=1, how="all")
    genes["flags"] = genes["flags"].str.replace(r'[][" ]', "", regex=True).str.replace("|", ",")
    return genes.assign(chrom=per_distinct(genes["chrom"], sequence_key)), len(rows) - len(genes)


def snv_rates(store: Store, given: str) -> pd.DataFrame:
    """Symbol, transcript, chrom, bp and mu_ by class, whose LoF leaves frameshifts out: they are not counted."""
    if store.means_file(given):
        table = read_table(source := Source.open(Path(given)), HEADINGS.__contains__)
        rates = _one_per_gene(_columns(table, RATES | {"bp": ["bp"]}), source.name)
    elif (dataset := store.get(given, "rates")).has("parts"):
        rates = queries.table(dataset, "rates").merge(queries.table(dataset, "parts"))
        rates = rates.rename(columns={"syn": "mu_syn", "mis": "mu_mis"})
    else:
        raise InputError(
            "does not tell nonsense and splice from frameshift. Use one from `conatlas mutability`.", given
        )
    if missing := [own[0] for name, own in RATES.items() if name not in rates]:
        raise InputError(f"lacks the columns {some(missing)}. Use a table from `conatlas mutability`.", given)
    rates = rates.assign(
        mu_lof=rates["non"] + rates["splice"], chrom=per_distinct(rates["chrom"].fillna(""), sequence_key)
    )
    return rates.reindex(columns=["symbol", "transcript", "chrom", "bp", "mu_syn", "mu_mis", "mu_lof"])


def matched(store: Store, genes: pd.DataFrame, other: pd.DataFrame, *, human: bool) -> pd.DataFrame:
    """For each of `genes`, the row of `other` with its symbol or, in humans, with another name of that gene."""
    keys = [[own["symbol"].str.upper()] for own in (genes, other)]
    for own, table in zip(keys, (genes, other), strict=True) if human else ():
        own.append(gene_index(store).resolve(table["symbol"], chrom=table["chrom"])["gene"])
    rows = pd.Series(np.nan, genes.index)
    for ours, theirs in zip(*keys, strict=True):
        single = theirs[(theirs != "") & ~theirs.duplicated(keep=False) & ~theirs.index.isin(rows)]
        rows = rows.fillna(ours.map(pd.Series(single.index, single.array)))
    return other.reindex(rows).set_axis(genes.index)


def with_rates(store: Store, genes: pd.DataFrame, rates: str, assembly: str) -> pd.DataFrame:
    """These rates take the place of the table's own. A gene that they lack is flagged."""
    found = matched(store, genes, snv_rates(store, rates), human=is_human(assembly))
    genes = genes.assign(
        **found.filter(regex="^(mu_|bp)"), chrom=genes["chrom"].mask(genes["chrom"] == "", found["chrom"])
    )
    flags = genes["flags"].mask(found["mu_syn"].isna(), (genes["flags"] + ",no_rate").str.lstrip(","))
    return genes.assign(flags=flags, chrom=genes["chrom"].fillna(""))
