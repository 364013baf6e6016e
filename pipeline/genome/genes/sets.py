"""Gene sets: stored, pasted or uploaded."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from conatlas.data import queries
from conatlas.data.errors import InputError, some
from conatlas.data.store import Store
from conatlas.pipeline.core.cells import MISSING, among
from conatlas.pipeline.genome.genes.resolve import GeneIndex
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.stream import MB
from conatlas.pipeline.io.table import heading_key, read_table
from conatlas.pipeline.io.workbook import is_workbook

GO = "go"
MAX_SETS = 50_000
MAX_MEMBERS = 5_000_000
LIST_HEADINGS = ("symbol", "genesymbol", "hgncsymbol", "genename", "gene", "genes")
MAX_LIST_BYTES, MAX_GMT_BYTES = 5 * MB, 60 * MB
# Words of other columns that a paste brings along, and that were once some gene's name.
NOT_GENES = frozenset([*MISSING, "mis", "syn", "non", "lof", "del", "ins", "dup", "yes", "no", "all", "id", "p", "q"])
FORMER_NAMES = ("recent", "previous", "alias")


@dataclass(frozen=True, eq=False)
class GeneSet:
    name: str
    title: str
    members: pd.DataFrame  # gene, symbol
    unresolved: tuple[str, ...] = ()
    renamed: tuple[str, ...] = ()  # of a user's set, such as "MLL as KMT2A"

    def keys(self, *, as_written: bool) -> pd.Series:
        return self.members["symbol"].str.upper() if as_written else self.members["gene"]


def from_symbols(name: str, title: str, symbols: Iterable[str], index: GeneIndex) -> GeneSet:
    """A published list, in which every word is a gene."""
    symbol = _distinct(symbols, title)
    return _gene_set(name, title, pd.DataFrame({"gene": index.resolve(symbol)["gene"], "symbol": symbol}))


def _distinct(symbols: Iterable[str], title: str) -> pd.Series:
    symbol = pd.Series(list(dict.fromkeys(symbols)), dtype="str")
    if symbol.empty:
        raise InputError(f"“{title}” holds no genes. Give one symbol or ID per line.")
    return symbol


def _users_members(symbol: pd.Series, index: GeneIndex) -> pd.DataFrame:
    """Each word's gene, and whether it was `renamed`. A former name counts only if it is written as a symbol."""
    found = index.resolve(symbol)
    is_former = found["match"].isin(FORMER_NAMES)
    is_word = symbol.str.lower().isin(NOT_GENES)
    if symbol[found["match"] == "current"].str.isupper().any():
        is_word |= symbol.str.isalpha() & ~symbol.str.isupper()
    gene = found["gene"].mask(is_former & is_word, "")
    renamed = (gene != "") & (is_former | (found["match"] == "date"))
    return pd.DataFrame({"gene": gene, "symbol": symbol, "renamed": renamed})


def _gene_set(name: str, title: str, members: pd.DataFrame) -> GeneSet:
    lost = members["gene"] == ""
    # An unresolved symbol can still meet a table's row of the same name.
    resolved = members[["gene", "symbol"]].assign(gene=members["gene"].mask(lost, members["symbol"]))
    renamed = members[members["renamed"]] if "renamed" in members else members.iloc[:0]
    return GeneSet(
        name, title, resolved, tuple(members["symbol"][lost]), tuple(renamed["symbol"] + " as " + renamed["gene"])
    )


def from_text(name: str, title: str, text: str, index: GeneIndex) -> GeneSet:
    """A pasted list, with any separator, and perhaps a heading."""
    if len(text) > MAX_LIST_BYTES:
        raise InputError(f"“{title}” is over the limit of {MAX_LIST_BYTES // MB} MB for a list. Give each gene once.")
    words = [word for word in re.split(r"[\s,;|\"']+", text) if word and heading_key(word) not in LIST_HEADINGS]
    return _require_genes(_gene_set(name, title, _users_members(_distinct(words, title), index)))


def _require_genes(gene_set: GeneSet) -> GeneSet:
    if len(gene_set.unresolved) == len(gene_set.members):
        raise InputError(f"“{gene_set.title}” holds no known gene ({some(gene_set.unresolved)}). Use symbols or IDs.")
    return gene_set


def read_sets(source: Source, index: GeneIndex) -> list[GeneSet]:
    """A GMT file (name, description, genes), or one set as a list or as the gene column of a table."""
    stem = source.name.removesuffix(".gz").rsplit(".", 1)[0]
    if source.name.lower().removesuffix(".gz").endswith(".gmt"):
        return _read_gmt(source, index)
    if not is_workbook(source) and _is_one_line(source):
        return [from_text(stem, stem, source.text(), index)]
    table = read_table(source, lambda key: False)
    cells = table.cells
    known = pd.DataFrame({column: index.knows(cells[column].head(500)) for column in cells.columns[:50]})
    if not known.any(axis=None):
        raise InputError("holds no known gene. Give one symbol or ID per line.", source.name)
    headed = [c for c in known.columns if cells[c].head(20).map(heading_key).isin(LIST_HEADINGS).any()]
    scores = known[[c for c in headed if known[c].any()] or known.columns].sum()
    column = scores.idxmax()
    if not headed and (scores > scores.max() / 2).sum() > 1:
        raise InputError("has several columns of genes. Head the one to use “gene”.", source.name)
    symbols = cells[column][~cells[column].str.startswith("#") & (cells[column] != "")]
    heading = symbols.head(20).map(heading_key).isin(LIST_HEADINGS)
    if heading.any() and not known[column].loc[: heading.idxmax()].any():
        symbols = symbols[symbols.index > heading.idxmax()]
    return [_gene_set(stem, stem, _users_members(_distinct(symbols, stem), index))]


def _is_one_line(source: Source) -> bool:
    return source.unpacked_size() <= MAX_LIST_BYTES and len(source.text().strip().splitlines()) == 1


def _read_gmt(source: Source, index: GeneIndex) -> list[GeneSet]:
    lists: dict[str, list[str]] = {}
    limits = f"{MAX_SETS:,} sets, with at most {MAX_MEMBERS:,} members and {MAX_GMT_BYTES // MB} MB"
    too_many = InputError(f"must hold 1 to {limits}.", source.name)
    if source.unpacked_size() > MAX_GMT_BYTES:
        raise too_many
    size = 0
    for line, text in enumerate(source.text().splitlines(), 1):
        cells = [cell.strip(' "') for cell in text.split("\t")]
        if not any(cells) or text.startswith("#"):
            continue
        if not cells[0] or not any(cells[2:]):
            raise InputError("a GMT line needs a name, a description and genes, separated by tabs.", source.name, line)
        if cells[0] in lists:
            raise InputError(f"the set “{cells[0]}” occurs twice. Rename one.", source.name, line)
        lists[cells[0]] = list(dict.fromkeys(filter(None, cells[2:])))
        size += len(lists[cells[0]])
        if len(lists) > MAX_SETS or size > MAX_MEMBERS:
            raise too_many
    if not lists:
        raise too_many
    members = pd.Series(lists).explode().astype("str").rename("symbol").rename_axis("set").reset_index()
    members = members[["set"]].join(_users_members(members["symbol"], index))
    return [_gene_set(name, name, rows) for name, rows in members.groupby("set", sort=False)]


def intersection(gene_sets: Sequence[GeneSet]) -> GeneSet:
    members = gene_sets[0].members
    for other in gene_sets[1:]:
        members = members[among(members["gene"], other.members["gene"])]
    return GeneSet("&".join(s.name for s in gene_sets), " ∩ ".join(s.title for s in gene_sets), members)


def set_tables(gene_sets: Sequence[GeneSet]) -> dict[str, pd.DataFrame]:
    """The tables of a `gene_sets` data set."""
    sets = [(s.name, s.title, len(s.members)) for s in gene_sets]
    return {
        "sets": pd.DataFrame(sets, columns=["gene_set", "title", "genes"]),
        "members": pd.concat(s.members.assign(gene_set=s.name) for s in gene_sets),
    }


def catalogue(store: Store, search: str = "") -> pd.DataFrame:
    """Every stored set but GO's, which are too many to list and come by `search`."""
    frames = [
        queries.table(dataset, "sets").assign(collection=dataset.title)
        for dataset in store.datasets("gene_sets")
        if dataset.name != GO
    ]
    if len(search) >= 3:
        go = store.get(GO, "gene_sets")
        frames.append(queries.search_sets(go, search, 30).assign(collection=go.title))
    return pd.concat(frames, ignore_index=True)


def stored_sets(store: Store, names: Sequence[str]) -> list[GeneSet]:
    """Stored sets by ID. `a&b` is the intersection of two."""
    wanted = {part for name in names for part in name.split("&")}
    found = {}
    for dataset in store.datasets("gene_sets"):
        sets = queries.table(dataset, "sets")
        titles = sets[sets["gene_set"].isin(wanted)].set_index("gene_set")["title"]
        if len(titles):
            members = queries.set_members(dataset, titles.index.tolist())
            rows = members.groupby("gene_set").indices
            for name, title in titles.items():
                # A release with no constrained gene has an empty set.
                own = members[["gene", "symbol"]].iloc[rows.get(name, [])]
                found[name] = GeneSet(name, f"{title} ({name})" if dataset.name == GO else title, own)
    if missing := sorted(wanted - found.keys()):
        raise InputError(
            f"No stored gene set is named {some(missing)}. Use a GO ID or one of: "
            f"{some(catalogue(store)['gene_set'], 30)}."
        )
    return [found.get(name) or intersection([found[part] for part in name.split("&")]) for name in names]
