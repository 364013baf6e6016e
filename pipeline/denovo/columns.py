"""Which column of a lab's table plays which role."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint
from conatlas.pipeline.core.cells import blank_missing, per_distinct
from conatlas.pipeline.core.chromosomes import chromosome
from conatlas.pipeline.genome.genes.resolve import HUMAN_CHROMOSOMES, GeneIndex
from conatlas.pipeline.genome.variants.headings import (
    HEADINGS,
    SITE_ROLES,
    Columns,
    locate,
    mostly,
    site_columns,
)
from conatlas.pipeline.genome.variants.sites import LOCUS, holds_variants, read_sites
from conatlas.pipeline.genome.variants.terms import UNKNOWN, effect
from conatlas.pipeline.io.table import Table, heading_key

Recognise = Callable[[pd.Series], pd.Series]


ANNOTATION_ROLES = tuple(role for role in HEADINGS if role not in (*SITE_ROLES, "person"))


class ColumnsNeededError(InputError):
    """The table was read, but the user has to say which column is which."""

    def __init__(self, table: Table, columns: Columns, role: str, example: str, *, found: str = "no") -> None:
        seen = some(table.header or table.cells.iloc[0], 8)
        super().__init__(
            f"{found} {role} column was found ({example}). The columns are: {seen}. "
            "Add one, or choose it under Columns" + hint("column", value=f"{role}=HEADING") + ".",
            table.file,
        )
        self.table, self.columns = table, columns


def known_terms(cells: pd.Series) -> pd.Series:
    return per_distinct(cells, lambda cell: effect(cell) != UNKNOWN, bool)


def detect(table: Table, index: GeneIndex, chosen: Mapping[str, str]) -> tuple[Table, Columns]:
    """Find each role's column by heading and content. `chosen` overrides a role; "" switches it off."""

    def known_genes(cells: pd.Series) -> pd.Series:
        first = cells.str.replace(r"[;,|(\\].*", "", regex=True)
        match = index.resolve(first)["match"]
        return (match != "unknown") & ~first.str.isdecimal()

    if not table.header:
        table = _promote_header(table, known_genes)
    columns = _by_heading(table)
    for role, recognise in (("consequence", known_terms), ("gene", known_genes)):
        if role not in chosen:
            columns.pop(role, None)
            found = _by_content(table, HEADINGS[role], recognise)
            if role == "gene" and len(found) > 1:
                found = [_gene_column(table, found, index, columns)]
            if found:
                columns[role] = found[0]
    _settle_guesses(table, columns)
    _overrule(table, columns, chosen)
    if "consequence" not in columns and _has_variants(table, sites := site_columns(table) | columns):
        return table, {role: column for role, column in sites.items() if chosen.get(role) != ""}
    if "gene" not in columns and "gene_id" not in columns:
        raise ColumnsNeededError(table, columns, "gene", "symbols such as CHD8, or HGNC or Ensembl IDs")
    if "consequence" not in columns:
        raise ColumnsNeededError(table, columns, "consequence", "terms such as missense, stop_gained or lof")
    return table, columns


def vcf_columns(table: Table, chosen: Mapping[str, str]) -> Columns:
    """The same for the fields of a VCF, whose names leave no doubt."""
    columns = _by_heading(table)
    _settle_guesses(table, columns)
    if "consequence" not in columns and "region" in columns:
        columns["consequence"] = columns.pop("region")
    _overrule(table, columns, chosen)
    if "consequence" in columns and "gene" not in columns and "gene_id" not in columns:
        raise ColumnsNeededError(table, columns, "gene", "symbols such as CHD8, or HGNC or Ensembl IDs")
    return columns


def _by_heading(table: Table) -> Columns:
    return {role: found for role, headings in HEADINGS.items() if (found := table.find(headings)) is not None}


def _overrule(table: Table, columns: Columns, chosen: Mapping[str, str]) -> None:
    if unknown := sorted(chosen.keys() - HEADINGS.keys()):
        raise InputError(f"“{unknown[0]}” is not a column role. The roles are: {', '.join(HEADINGS)}.")
    for role, name in chosen.items():
        columns.pop(role, None)
        if name:
            columns[role] = locate(table, name)


def _gene_column(table: Table, likely: list[int], index: GeneIndex, columns: Columns) -> int:
    """Of several columns that could be genes, best first. IDs such as F2 and F5 are symbols too."""
    cells = table.cells.iloc[:1000]
    unlike_ids = [column for column in likely if not mostly(cells[column], r"[A-Za-z]{1,2}[0-9]+")]
    best, *others = [column for column in unlike_ids if column != columns.get("person")] or likely
    genes = index.resolve(cells[best])["gene"]
    for other in others:
        rival = index.resolve(cells[other])
        comparable = (genes != "") & rival["match"].isin(["current", "id"])
        if comparable.mean() > 0.5 and (genes != rival["gene"])[comparable].mean() > 0.5:
            both = f"“{table.label(best)}” and “{table.label(other)}” could both be it"
            raise ColumnsNeededError(table, columns, "gene", both, found="no single")
    return best


def _has_variants(table: Table, columns: Columns) -> bool:
    cells = table.cells.iloc[:1000]
    texts = (cells[columns[role]] if role in columns else cells[0].str[:0] for role in SITE_ROLES)
    return holds_variants(read_sites(*texts))


def _share(cells: pd.Series, recognise: Recognise) -> float:
    """The share of filled cells recognised, judged on the commonest values so that row order has no say."""
    counts = cells.value_counts().sort_index()
    counts = counts[blank_missing(counts.index.to_series()) != ""].nlargest(300)
    return float(counts[recognise(counts.index.to_series()).to_numpy()].sum() / counts.sum()) if len(counts) else 0.0


def _by_content(table: Table, headings: list[str], recognise: Recognise) -> list[int]:
    """The first column with such a heading and such contents; else all that could be meant, best first."""
    named = [column for heading in headings if (column := table.find([heading])) is not None]
    for column in named:
        if _share(table.cells[column], recognise) >= 0.5:
            return [column]
    # Numbers and single letters are neither genes nor terms, though T and C are aliases of genes.
    wordy = [c for c in table.cells.columns[:200] if c in named or _is_wordy(table.cells[c])]
    shares = {column: _share(table.cells[column], recognise) for column in wordy}
    likely = [column for column in wordy if shares[column] >= 0.5] or [c for c in named if shares[c] > 0]
    if likely:
        return sorted(likely, key=lambda column: -shares[column] * (table.cells[column] != "").sum())
    # ANNOVAR leaves its exonic column blank where no row is exonic.
    return [column for column in named if (blank_missing(table.cells[column]) == "").all()][:1]


def _is_wordy(cells: pd.Series) -> bool:
    return bool((~cells.str.fullmatch(r"[-+.,0-9eE]*|[ACGTN]+|[A-Za-z]")).mean() > 0.2)


def _promote_header(table: Table, known_genes: Recognise) -> Table:
    """Take the row before the first mutation as a header of unfamiliar words, if it could not be data."""
    top = table.cells.iloc[:100, :200]
    has_term = pd.concat([known_terms(top[column]) for column in top], axis=1).any(axis=1).to_numpy()
    first = int(has_term.argmax()) if has_term.any() else 1
    if first == 0 or first >= len(top):
        return table
    before, row = top.iloc[first - 1], top.iloc[first]
    genes = known_genes(row).to_numpy()
    if (before != "").sum() < 2 or before.str.fullmatch(r"[0-9.]+").any() or known_genes(before[genes]).any():
        return table
    header = table.cells.iloc[first - 1].tolist()
    return replace(table, header=header, above=table.cells.iloc[: first - 1], cells=table.cells.iloc[first:])


def _settle_guesses(table: Table, columns: Columns) -> None:
    """Drop guesses that rest on a vague heading, and find the position where no heading names it."""
    cells = table.cells

    def key(role: str) -> str:
        return heading_key(table.label(columns[role])) if role in columns else ""

    if key("gene_id") in ("gene", "hgnc"):
        pattern = r"(?i)ENSG.*|HGNC:.*" + (r"|[0-9.]+" if key("gene_id") == "hgnc" else "")
        if columns["gene_id"] == columns.get("gene") or not mostly(cells[columns["gene_id"]], pattern):
            del columns["gene_id"]
    # Beside a VCF's other columns, or full of rs numbers, `ID` names the variant.
    if key("person") == "id" and (
        table.header[columns["person"] - 1] == "POS" or mostly(cells[columns["person"]], r"rs\d+")
    ):
        del columns["person"]
    if "region" in columns and columns["region"] == columns.get("consequence"):
        exonic = table.find(h for h in HEADINGS["consequence"] if h.startswith("exonicfunc"))
        if exonic is None:
            del columns["region"]
        else:
            columns["consequence"] = exonic
    if "pos" in columns:
        return
    for column in cells.columns[:200].difference(list(columns.values())):
        if mostly(cells[column], LOCUS):
            columns["pos"] = column
            return
        if not table.header and column + 1 in cells and mostly(cells[column + 1], r"[0-9]{4,}"):
            names = per_distinct(cells[column], chromosome)
            if names.isin(HUMAN_CHROMOSOMES).mean() > 0.5:
                columns.update(chrom=column, pos=column + 1)
                return
