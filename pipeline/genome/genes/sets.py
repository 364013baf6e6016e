"""Gene sets: stored, pasted or uploaded."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.store import Store
from conatlas.pipeline.core.cells import MISSING, among
from conatlas.pipeline.genome.genes.resolve import GeneIndex
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.stream import MB
from conatlas.pipeline.io.table import heading_key, read_table
from conatlas.pipeline.io.workbook import is_workbook

GO = "go"  # the data set of Gene Ontology terms
SHORTEST_SEARCH = 3  # characters
MOST_FOUND = 30

MAX_SETS = 50_000
MAX_MEMBERS = 5_000_000
MAX_LIST_BYTES = 5 * MB
MAX_GMT_BYTES = 60 * MB

# How much of a table is looked at to find its column of genes, and that column's heading.
SAMPLED_COLUMNS = 50
SAMPLED_ROWS = 500
HEADING_ROWS = 20
LIST_HEADINGS = ("symbol", "genesymbol", "hgncsymbol", "genename", "gene", "genes")
# Words of other columns that a paste brings along, and that were once some gene's name.
NOT_GENES = frozenset([*MISSING, "mis", "syn", "non", "lof", "del", "ins", "dup", "yes", "no", "all", "id", "p", "q"])
FORMER_NAMES = ("recent", "previous", "alias")


@dataclass(frozen=True, eq=False)
class GeneSet:
    """A named list of genes. A member that is no known gene has its symbol as its `gene`."""

    name: str
    title: str
    members: pd.DataFrame  # gene, and the symbol as it was written
    unresolved: tuple[str, ...] = ()
    renamed: tuple[str, ...] = ()  # of a user's set, such as "MLL as KMT2A"

    def keys(self, *, as_written: bool) -> pd.Series:
        """What to match the members by: their current symbols, or their written ones in upper case."""
        return self.members["symbol"].str.upper() if as_written else self.members["gene"]


def from_symbols(name: str, title: str, symbols: Iterable[str], index: GeneIndex) -> GeneSet:
    """A published list, in which every word is a gene."""
    symbol = _distinct(symbols, title)
    members = pd.DataFrame({"gene": index.resolve(symbol)["gene"], "symbol": symbol, "renamed": False})
    return _gene_set(name, title, members)


def from_text(name: str, title: str, text: str, index: GeneIndex) -> GeneSet:
    """A pasted list, with any separator, and perhaps a heading."""
    if len(text) > MAX_LIST_BYTES:
        raise InputError(f"“{title}” is over the limit of {MAX_LIST_BYTES // MB} MB for a list. Give each gene once.")
    words = [word for word in re.split(r"[\s,;|\"']+", text) if word and heading_key(word) not in LIST_HEADINGS]
    gene_set = _gene_set(name, title, _users_members(_distinct(words, title), index))
    if len(gene_set.unresolved) == len(gene_set.members):
        raise InputError(f"“{title}” holds no known gene ({some(gene_set.unresolved)}). Use symbols or IDs.")
    return gene_set


def _distinct(symbols: Iterable[str], title: str) -> pd.Series:
    distinct = pd.Series(list(dict.fromkeys(symbols)), dtype="str")
    if distinct.empty:
        raise InputError(f"“{title}” holds no genes. Give one symbol or ID per line.")
    return distinct


def _users_members(symbol: pd.Series, index: GeneIndex) -> pd.DataFrame:
    """Each word's gene, and whether it was `renamed`. A former name counts only if it is written as a symbol."""
    resolved = index.resolve(symbol)
    is_former = resolved["match"].isin(FORMER_NAMES)
    is_plain_word = symbol.str.lower().isin(NOT_GENES)
    symbols_are_in_capitals = symbol[resolved["match"] == "current"].str.isupper().any()
    if symbols_are_in_capitals:
        is_plain_word |= symbol.str.isalpha() & ~symbol.str.isupper()
    gene = resolved["gene"].mask(is_former & is_plain_word, "")
    renamed = (gene != "") & (is_former | (resolved["match"] == "date"))
    return pd.DataFrame({"gene": gene, "symbol": symbol, "renamed": renamed})


def _gene_set(name: str, title: str, members: pd.DataFrame) -> GeneSet:
    """From rows of gene ("" if there is none), symbol and renamed."""
    is_unresolved = members["gene"] == ""
    # An unresolved symbol can still meet a table's row of the same name.
    gene = members["gene"].mask(is_unresolved, members["symbol"])
    renamed = members[members["renamed"]]
    return GeneSet(
        name,
        title,
        members[["gene", "symbol"]].assign(gene=gene),
        unresolved=tuple(members["symbol"][is_unresolved]),
        renamed=tuple(renamed["symbol"] + " as " + renamed["gene"]),
    )


def read_sets(source: Source, index: GeneIndex) -> list[GeneSet]:
    """A GMT file (name, description, genes), or one set as a list or as the gene column of a table."""
    if source.name.lower().removesuffix(".gz").endswith(".gmt"):
        return _read_gmt(source, index)
    name, *_ = source.name.removesuffix(".gz").rsplit(".", 1)
    if not is_workbook(source) and _is_one_line(source):
        return [from_text(name, name, source.text(), index)]
    symbols = _distinct(_listed_symbols(source, index), name)
    return [_gene_set(name, name, _users_members(symbols, index))]


def _is_one_line(source: Source) -> bool:
    return source.unpacked_size() <= MAX_LIST_BYTES and len(source.text().strip().splitlines()) == 1


def _listed_symbols(source: Source, index: GeneIndex) -> pd.Series:
    """The filled cells of a table's column of genes, without comments and what stands above the genes."""
    cells = read_table(source, lambda _: False).cells
    is_gene = pd.DataFrame(
        {column: index.knows(cells[column].head(SAMPLED_ROWS)) for column in cells.columns[:SAMPLED_COLUMNS]}
    )
    column = _gene_column(cells, is_gene, source.name)
    symbols = cells[column][~cells[column].str.startswith("#") & (cells[column] != "")]
    is_heading = _is_heading(symbols)
    if is_heading.any():
        heading_line = is_heading.idxmax()
        if not is_gene[column].loc[:heading_line].any():
            return symbols[symbols.index > heading_line]
    return symbols


def _is_heading(cells: pd.Series) -> pd.Series:
    return cells.head(HEADING_ROWS).map(heading_key).isin(LIST_HEADINGS)


def _gene_column(cells: pd.DataFrame, is_gene: pd.DataFrame, file: str) -> int:
    """The one with most genes, among those headed as genes if there are any."""
    if not is_gene.any(axis=None):
        raise InputError("holds no known gene. Give one symbol or ID per line.", file)
    headed = [column for column in is_gene.columns if _is_heading(cells[column]).any()]
    headed_with_genes = [column for column in headed if is_gene[column].any()]
    gene_counts = is_gene[headed_with_genes or is_gene.columns].sum()
    contenders = (gene_counts > gene_counts.max() / 2).sum()
    if not headed and contenders > 1:
        raise InputError("has several columns of genes. Head the one to use “gene”.", file)
    return gene_counts.idxmax()


def _read_gmt(source: Source, index: GeneIndex) -> list[GeneSet]:
    lists = pd.Series(_gmt_lists(source))
    members = lists.explode().astype("str").rename("symbol").rename_axis("set").reset_index()
    members = members[["set"]].join(_users_members(members["symbol"], index))
    return [_gene_set(name, name, rows) for name, rows in members.groupby("set", sort=False)]


def _gmt_lists(source: Source) -> dict[str, list[str]]:
    """Each set's distinct symbols, by its name."""
    limits = f"{MAX_SETS:,} sets, with at most {MAX_MEMBERS:,} members and {MAX_GMT_BYTES // MB} MB"
    outside_limits = InputError(f"must hold 1 to {limits}.", source.name)
    if source.unpacked_size() > MAX_GMT_BYTES:
        raise outside_limits
    lists: dict[str, list[str]] = {}
    member_count = 0
    for line, text in enumerate(source.text().splitlines(), 1):
        name, *cells = (cell.strip(' "') for cell in text.split("\t"))
        if text.startswith("#") or not (name or any(cells)):
            continue
        symbols = list(dict.fromkeys(cell for cell in cells[1:] if cell))  # after the description
        if not name or not symbols:
            raise InputError("a GMT line needs a name, a description and genes, separated by tabs.", source.name, line)
        if name in lists:
            raise InputError(f"the set “{name}” occurs twice. Rename one.", source.name, line)
        lists[name] = symbols
        member_count += len(symbols)
        if len(lists) > MAX_SETS or member_count > MAX_MEMBERS:
            raise outside_limits
    if not lists:
        raise outside_limits
    return lists


def intersection(gene_sets: Sequence[GeneSet]) -> GeneSet:
    """The genes that are in all of the sets, under the name `a&b`."""
    first, *others = gene_sets
    members = first.members
    for other in others:
        members = members[among(members["gene"], other.members["gene"])]
    name = "&".join(gene_set.name for gene_set in gene_sets)
    title = " ∩ ".join(gene_set.title for gene_set in gene_sets)
    return GeneSet(name, title, members)


def set_tables(gene_sets: Sequence[GeneSet]) -> dict[str, pd.DataFrame]:
    """The tables of a `gene_sets` data set."""
    sets = [(gene_set.name, gene_set.title, len(gene_set.members)) for gene_set in gene_sets]
    return {
        "sets": pd.DataFrame(sets, columns=["gene_set", "title", "genes"]),
        "members": pd.concat(gene_set.members.assign(gene_set=gene_set.name) for gene_set in gene_sets),
    }


def list_sets(store: Store, search: str = "") -> pd.DataFrame:
    """Every stored set but GO's, which are too many to list and come by `search`."""
    collections = [
        queries.table(dataset, "sets").assign(collection=dataset.title)
        for dataset in store.datasets("gene_sets")
        if dataset.name != GO
    ]
    if len(search) >= SHORTEST_SEARCH:
        go = store.get(GO, "gene_sets")
        collections.append(queries.search_sets(go, search, MOST_FOUND).assign(collection=go.title))
    return pd.concat(collections, ignore_index=True)


def stored_sets(store: Store, names: Sequence[str]) -> list[GeneSet]:
    """Stored sets by ID. `a&b` is the intersection of two."""
    wanted = frozenset(part for name in names for part in name.split("&"))
    found: dict[str, GeneSet] = {}
    for dataset in store.datasets("gene_sets"):
        found |= _sets_in(dataset, wanted)
    if missing := sorted(wanted - found.keys()):
        raise InputError(
            f"No stored gene set is named {some(missing)}. Use a GO ID or one of: "
            f"{some(list_sets(store)['gene_set'], 30)}."
        )
    return [found.get(name) or intersection([found[part] for part in name.split("&")]) for name in names]


@lru_cache(maxsize=8)
def _sets_in(dataset: Dataset, wanted: frozenset[str]) -> dict[str, GeneSet]:
    sets = queries.table(dataset, "sets")
    titles = sets[sets["gene_set"].isin(wanted)].set_index("gene_set")["title"]
    if titles.empty:
        return {}
    members = queries.set_members(dataset, titles.index.tolist())
    rows_by_set = members.groupby("gene_set").indices
    found = {}
    for name, title in titles.items():
        rows = rows_by_set.get(name, [])  # a release with no constrained gene has an empty set
        full_title = f"{title} ({name})" if dataset.name == GO else title
        found[name] = GeneSet(name, full_title, members[["gene", "symbol"]].iloc[rows])
    return found
