"""A table of rare variants per gene: ExAC's, gnomAD's of version 2 or 4, or a lab's own."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.errors import InputError, some
from conatlas.data.store import Store
from conatlas.pipeline.constraint.releases import CLASSES, plain_flags
from conatlas.pipeline.core.assemblies import is_human
from conatlas.pipeline.core.cells import blank_missing, numbers, per_distinct, whole_numbers
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.table import Table, read_table

# Our name for each column, and its headings in others' tables, without case or punctuation. The first found is taken.
Headings = dict[str, list[str]]


def _number_headings() -> Headings:
    patterns = {
        "obs_{}": ["obs{}", "n{}", "{}obs", "observed{}", "{}observed"],
        "exp_{}": ["exp{}", "{}exp", "expected{}", "{}expected"],
        "mu_{}": ["mu{}", "{}mu"],
        "{}_z": ["{}z", "{}zscore"],
        "oe_{}_lower": ["oe{}lower", "{}oecilower"],
        "oe_{}_upper": ["oe{}upper", "{}oeciupper"],
    }
    headings = {}
    for name, spellings in patterns.items():
        for kind in CLASSES:
            headings[name.format(kind)] = [spelling.format(kind) for spelling in spellings]
    headings["oe_lof_upper"].insert(0, "loeuf")
    return headings | {"pli": ["pli", "lofpli"], "bp": ["bp", "cdslength"]}


NUMBERS = _number_headings()
TEXTS: Headings = {
    "symbol": ["gene", "symbol", "genesymbol", "genename"],
    "gene_id": ["geneid"],
    "transcript": ["transcript", "transcriptid"],
    "chrom": ["chrom", "chr", "chromosome"],
    "flags": ["flags", "constraintflags", "constraintflag", "geneissues"],
    "canonical": ["canonical"],
    "mane": ["maneselect"],
}
RATES: Headings = {"mu_syn": ["syn"], "mu_mis": ["mis"], "non": ["non"], "splice": ["splice"]}
KNOWN_HEADINGS = frozenset().union(*NUMBERS.values(), *TEXTS.values(), *RATES.values())
RATE_COLUMNS = ["bp", "mu_syn", "mu_mis", "mu_lof"]  # what a rate table gives to a table of counts
YES = ["true", "yes", "1"]
# gnomAD 2.1 gives a few symbols to two genes. More than this fraction is a table of unmarked transcripts.
MOST_REPEATED_SYMBOLS = 0.01


class Counts(NamedTuple):
    """A table of counts, with one row for each gene."""

    genes: pd.DataFrame  # symbol, gene_id, transcript, chrom, flags, and whichever of NUMBERS the table has
    other_transcripts: int  # the rows that were left out


def read_counts(source: Source) -> Counts:
    """Read any table with a gene's synonymous and missense counts, and with its scores if it has them."""
    table = _read(source)
    if table.find(NUMBERS["obs_syn"]) is None or table.find(NUMBERS["obs_mis"]) is None:
        raise InputError(
            "needs the columns gene, obs_syn and obs_mis, or their names in ExAC's or gnomAD's tables. "
            f"It has: {_first_row(table)}.",
            source.name,
        )
    rows = _named_columns(table, NUMBERS)
    if rows[["obs_syn", "obs_mis"]].isna().all().any():
        raise InputError("holds no counts. Fill the obs_syn and obs_mis columns.", source.name)
    genes = _one_per_gene(rows, source.name).dropna(axis=1, how="all")
    genes["flags"] = plain_flags(genes["flags"]).str.replace("|", ",")
    genes["chrom"] = per_distinct(genes["chrom"], sequence_key)
    return Counts(genes, other_transcripts=len(rows) - len(genes))


def _read(source: Source) -> Table:
    return read_table(source, lambda heading: heading in KNOWN_HEADINGS)


def _first_row(table: Table) -> str:
    return some(table.header or table.cells.iloc[0], 12)


def _named_columns(table: Table, number_headings: Headings) -> pd.DataFrame:
    """All of TEXTS and those number columns that the table has, with a row for each line that holds a number."""
    columns = {name: table.find(headings) for name, headings in (TEXTS | number_headings).items()}
    found = {name: column for name, column in columns.items() if column is not None}
    if "symbol" not in found:
        raise InputError(f"needs a header with a gene column. It has: {_first_row(table)}.", table.file)
    rows = pd.DataFrame({name: blank_missing(table.cells[column]) for name, column in found.items()})

    number_names = [name for name in number_headings if name in found]
    rows = rows[(rows[number_names] != "").any(axis=1)]
    not_genes = [table.label(found["symbol"]).lower(), "total", "sum"]  # the first is a header that comes again
    rows = rows[~rows["symbol"].str.lower().isin(not_genes)]
    for name in number_names:
        rows[name] = _as_numbers(rows[name], name, label=table.label(found[name]), file=table.file)
    blank = pd.Series("", rows.index, dtype="str")
    return rows.assign(**{name: blank for name in TEXTS if name not in found})


def _as_numbers(cells: pd.Series, name: str, *, label: str, file: str) -> pd.Series:
    is_count = name.startswith("obs_")
    if not is_count and name != "bp":
        return numbers(cells, label, file)
    # A count cannot be a decimal, so its comma groups thousands.
    whole = whole_numbers(cells)
    values = whole.astype(float).fillna(numbers(cells[whole.isna()], label, file))
    is_bad = (values < 0) | (values % 1 > 0)
    if is_count and is_bad.any():
        raise InputError(f"needs a whole count under {label}.", file, is_bad.idxmax())
    return values


def _one_per_gene(rows: pd.DataFrame, file: str) -> pd.DataFrame:
    """Each gene's best transcript. In a table that marks none as MANE or canonical, a gene must have one row."""
    rows = rows.assign(symbol=rows["symbol"].mask(rows["symbol"] == "", rows["gene_id"]))
    is_nameless = rows["symbol"] == ""
    if is_nameless.any():
        raise InputError("the gene is missing. Fill it in.", file, is_nameless.idxmax())
    rows = _best_transcripts(rows).drop_duplicates()

    is_repeat = rows["symbol"].duplicated()
    if is_repeat.mean() <= MOST_REPEATED_SYMBOLS:
        is_repeat = rows.duplicated(["symbol", "transcript"])
    if is_repeat.any():
        gene = rows["symbol"][is_repeat].iloc[0]
        cause = f"“{gene}” has a second row. Keep one transcript, or add a canonical column."
        raise InputError(cause, file, is_repeat.idxmax())
    return rows.drop(columns=["mane", "canonical"]).reset_index(drop=True)


def _best_transcripts(rows: pd.DataFrame) -> pd.DataFrame:
    """Each gene's MANE Select transcript, else its canonical one, else its longest; or all, if none is marked."""
    is_mane = rows["mane"].str.lower().isin(YES)
    is_canonical = rows["canonical"].str.lower().isin(YES)
    is_marked = is_mane | is_canonical
    if not is_marked.any():
        return rows
    is_ensembl = rows["transcript"].str.startswith("ENST")  # gnomAD 4 has most transcripts as RefSeq's too
    rank = 4 * is_mane + 2 * is_canonical + is_ensembl
    best = rows[rank == rank.groupby(rows["symbol"]).transform("max")]
    return best.drop(_shorter_transcripts(best[~is_marked[best.index]]))


def _shorter_transcripts(rows: pd.DataFrame) -> pd.Index:
    """All of each gene's rows but the longest: by coding length, else by synonymous variants."""
    lengths = [name for name in ("bp", "exp_syn", "mu_syn", "obs_syn") if name in rows]
    longest_first = rows.sort_values([*lengths, "transcript"], ascending=[False] * len(lengths) + [True])
    return longest_first.index[longest_first["symbol"].duplicated()]


def with_rates(store: Store, genes: pd.DataFrame, rates: str | Source, assembly: str) -> pd.DataFrame:
    """The counts with these rates in the place of their own. A gene that the rates lack is flagged.

    `rates` is a table from the sequence model: its name in the store, its path or its contents.
    """
    found = matching_rows(store, genes, _snv_rates(store, rates), human=is_human(assembly))
    chrom = genes["chrom"].mask(genes["chrom"] == "", found["chrom"]).fillna("")
    flags = genes["flags"].mask(found["mu_syn"].isna(), (genes["flags"] + ",no_rate").str.lstrip(","))
    return genes.assign(**found[RATE_COLUMNS], chrom=chrom, flags=flags)


def _snv_rates(store: Store, given: str | Source) -> pd.DataFrame:
    """Symbol, transcript, chrom and RATE_COLUMNS. LoF leaves frameshifts out, since they are not counted."""
    if isinstance(given, Source):
        rates = _read_rates(given)
    elif store.means_file(given):
        rates = _read_rates(Source.open(Path(given)))
    else:
        rates = _stored_rates(store, given)
    if missing := [heading for name, (heading,) in RATES.items() if name not in rates]:
        origin = given.name if isinstance(given, Source) else given
        raise InputError(f"lacks the columns {some(missing)}. Use a table from `conatlas mutability`.", origin)
    rates["mu_lof"] = rates["non"] + rates["splice"]
    rates["chrom"] = per_distinct(rates["chrom"].fillna(""), sequence_key)
    return rates.reindex(columns=["symbol", "transcript", "chrom", *RATE_COLUMNS])


def _read_rates(source: Source) -> pd.DataFrame:
    return _one_per_gene(_named_columns(_read(source), RATES | {"bp": ["bp"]}), source.name)


def _stored_rates(store: Store, name: str) -> pd.DataFrame:
    dataset = store.get(name, "rates")
    if not dataset.has("parts"):
        raise InputError("does not tell nonsense and splice from frameshift. Use one from `conatlas mutability`.", name)
    rates = queries.table(dataset, "rates").merge(queries.table(dataset, "parts"))
    return rates.rename(columns={"syn": "mu_syn", "mis": "mu_mis"})


def matching_rows(store: Store, genes: pd.DataFrame, other: pd.DataFrame, *, human: bool) -> pd.DataFrame:
    """For each of `genes`, the row of `other` with its symbol or, in humans, with another name of that gene.

    A gene that has no such row, or several, gets NaN.
    """
    key_pairs = [(genes["symbol"].str.upper(), other["symbol"].str.upper())]
    if human:
        key_pairs.append((_current_symbols(store, genes), _current_symbols(store, other)))
    matched = pd.Series(np.nan, genes.index)
    for keys, other_keys in key_pairs:
        is_free = (other_keys != "") & ~other_keys.duplicated(keep=False) & ~other_keys.index.isin(matched)
        row_of_key = pd.Series(other_keys.index[is_free], other_keys[is_free].array)
        matched = matched.fillna(keys.map(row_of_key))
    return other.reindex(matched).set_axis(genes.index)


def _current_symbols(store: Store, genes: pd.DataFrame) -> pd.Series:
    return gene_index(store).resolve(genes["symbol"], chrom=genes["chrom"])["gene"]
