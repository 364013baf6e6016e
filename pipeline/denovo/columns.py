"""Which column of a lab's table plays which role."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint
from conatlas.pipeline.core.cells import blank_missing, per_distinct
from conatlas.pipeline.core.chromosomes import human_chromosome
from conatlas.pipeline.genome.effects import UNKNOWN
from conatlas.pipeline.genome.genes.resolve import HUMAN_CHROMOSOMES, GeneIndex
from conatlas.pipeline.genome.variants.headings import (
    COLUMNS_SEARCHED,
    HEADINGS,
    ROWS_JUDGED,
    SITE_ROLES,
    Columns,
    columns_by_heading,
    columns_headed,
    locate,
    mostly,
    site_columns,
)
from conatlas.pipeline.genome.variants.sites import LOCUS, holds_variants, read_sites
from conatlas.pipeline.genome.variants.terms import most_severe_effect
from conatlas.pipeline.io.table import Table, heading_key

Recognise = Callable[[pd.Series], pd.Series]  # whether each cell is of some kind, such as a gene

ANNOTATION_ROLES = tuple(role for role in HEADINGS if role not in (*SITE_ROLES, "person"))
VALUES_JUDGED = 300  # the commonest of a column
ROWS_SEARCHED_FOR_HEADER = 100
FEWEST_WORDS = 0.2  # the fraction of a column's cells, for it to be tried as genes or as terms


class ColumnsNeededError(InputError):
    """The table was read, but the user has to say which column is which."""

    def __init__(self, table: Table, columns: Columns, role: str, example: str, *, found: str = "no") -> None:
        seen = some(table.header or table.cells.iloc[0], 8)
        super().__init__(
            f"{found} {role} column was found ({example}). The columns are: {seen}. "
            "Add one, or choose it under Columns" + hint("column", value=f"{role}=HEADING") + ".",
            table.file,
        )
        self.table = table
        self.columns = columns


def known_terms(cells: pd.Series) -> pd.Series:
    """Whether each cell is a consequence that we can read."""
    return per_distinct(cells, lambda cell: most_severe_effect(cell) != UNKNOWN, bool)


def detect(table: Table, index: GeneIndex, chosen: Mapping[str, str]) -> tuple[Table, Columns]:
    """Find each role's column by heading and content. `chosen` overrides a role; "" switches it off.

    The table is returned too, since one of its rows may turn out to be the header.
    """
    known_genes = partial(_known_genes, index)
    if not table.header:
        table = _promote_header(table, known_genes)
    columns = columns_by_heading(table, HEADINGS)
    if "consequence" not in chosen:
        columns.pop("consequence", None)
        likely = _by_content(table, HEADINGS["consequence"], known_terms)
        if likely:
            columns["consequence"] = likely[0]
    if "gene" not in chosen:
        columns.pop("gene", None)
        likely = _by_content(table, HEADINGS["gene"], known_genes)
        if likely:
            columns["gene"] = _gene_column(table, likely, index, columns)
    _settle_guesses(table, columns)
    _overrule(table, columns, chosen)

    if "consequence" not in columns:
        with_sites = site_columns(table) | columns
        if _has_variants(table, with_sites):  # we annotate them ourselves
            return table, {role: column for role, column in with_sites.items() if chosen.get(role) != ""}
    _require_gene(table, columns)
    if "consequence" not in columns:
        raise ColumnsNeededError(table, columns, "consequence", "terms such as missense, stop_gained or lof")
    return table, columns


def vcf_columns(table: Table, chosen: Mapping[str, str]) -> Columns:
    """Each role's column in a table made from a VCF, whose fields' names leave no doubt."""
    columns = columns_by_heading(table, HEADINGS)
    _settle_guesses(table, columns)
    if "consequence" not in columns and "region" in columns:
        columns["consequence"] = columns.pop("region")
    _overrule(table, columns, chosen)
    if "consequence" in columns:
        _require_gene(table, columns)
    return columns


def _known_genes(index: GeneIndex, cells: pd.Series) -> pd.Series:
    first_listed = cells.str.replace(r"[;,|(\\].*", "", regex=True)
    match = index.resolve(first_listed)["match"]
    return (match != "unknown") & ~first_listed.str.isdecimal()


def _require_gene(table: Table, columns: Columns) -> None:
    if "gene" not in columns and "gene_id" not in columns:
        raise ColumnsNeededError(table, columns, "gene", "symbols such as CHD8, or HGNC or Ensembl IDs")


def _overrule(table: Table, columns: Columns, chosen: Mapping[str, str]) -> None:
    unknown_roles = chosen.keys() - HEADINGS.keys()
    if unknown_roles:
        raise InputError(f"“{min(unknown_roles)}” is not a column role. The roles are: {', '.join(HEADINGS)}.")
    for role, name in chosen.items():
        columns.pop(role, None)
        if name:
            columns[role] = locate(table, name)


def _gene_column(table: Table, likely: list[int], index: GeneIndex, columns: Columns) -> int:
    """The best of the `likely` columns, which come best first. Asks the user if two of them name different genes."""
    if len(likely) == 1:
        return likely[0]
    cells = table.cells.iloc[:ROWS_JUDGED]
    # Children's IDs such as F2 and F5 are gene symbols too.
    unlike_ids = [
        column
        for column in likely
        if column != columns.get("person") and not mostly(cells[column], r"[A-Za-z]{1,2}[0-9]+")
    ]
    best, *others = unlike_ids or likely
    genes = index.resolve(cells[best])["gene"]
    for other in others:
        rival = index.resolve(cells[other])
        comparable = (genes != "") & rival["match"].isin(["current", "id"])
        differs = genes != rival["gene"]
        if comparable.mean() > 0.5 and differs[comparable].mean() > 0.5:
            both = f"“{table.label(best)}” and “{table.label(other)}” could both be it"
            raise ColumnsNeededError(table, columns, "gene", both, found="no single")
    return best


def _has_variants(table: Table, columns: Columns) -> bool:
    cells = table.cells.iloc[:ROWS_JUDGED]
    empty = pd.Series("", index=cells.index, dtype="str")
    texts = [cells[columns[role]] if role in columns else empty for role in SITE_ROLES]
    return holds_variants(read_sites(*texts))


def _fraction_recognised(cells: pd.Series, recognise: Recognise) -> float:
    """Of the filled cells. It is judged on the commonest values, so that the order of rows has no say."""
    counts = cells.value_counts().sort_index()
    filled = blank_missing(counts.index.to_series()) != ""
    counts = counts[filled].nlargest(VALUES_JUDGED)
    if counts.empty:
        return 0.0
    recognised = recognise(counts.index.to_series()).to_numpy()
    return float(counts[recognised].sum() / counts.sum())


def _by_content(table: Table, headings: list[str], recognise: Recognise) -> list[int]:
    """The first column with such a heading and such contents; else all that could be meant, best first."""
    cells = table.cells
    named = columns_headed(table, headings)
    for column in named:
        if _fraction_recognised(cells[column], recognise) >= 0.5:
            return [column]

    tried = [column for column in cells.columns[:COLUMNS_SEARCHED] if column in named or _has_words(cells[column])]
    fractions = {column: _fraction_recognised(cells[column], recognise) for column in tried}
    likely = [column for column in tried if fractions[column] >= 0.5]
    if not likely:
        likely = [column for column in named if fractions[column] > 0]
    if likely:
        return sorted(likely, key=lambda column: -fractions[column] * (cells[column] != "").sum())
    # ANNOVAR leaves its exonic column blank where no row is exonic.
    blank = [column for column in named if (blank_missing(cells[column]) == "").all()]
    return blank[:1]


def _has_words(cells: pd.Series) -> bool:
    """Numbers, alleles and single letters are neither genes nor terms, though T and C are aliases of genes."""
    is_word = ~cells.str.fullmatch(r"[-+.,0-9eE]*|[ACGTN]+|[A-Za-z]")
    return bool(is_word.mean() > FEWEST_WORDS)


def _promote_header(table: Table, known_genes: Recognise) -> Table:
    """Take the row before the first mutation as a header of unfamiliar words, if it could not be data."""
    top = table.cells.iloc[:ROWS_SEARCHED_FOR_HEADER, :COLUMNS_SEARCHED]
    has_term = pd.concat([known_terms(top[column]) for column in top], axis=1).any(axis=1).to_numpy()
    first_mutation = int(has_term.argmax()) if has_term.any() else 1
    if first_mutation == 0 or first_mutation >= len(top):
        return table
    header_row = first_mutation - 1
    headings = top.iloc[header_row]
    if (headings != "").sum() < 2 or headings.str.fullmatch(r"[0-9.]+").any():
        return table
    above_genes = headings[known_genes(top.iloc[first_mutation]).to_numpy()]
    if known_genes(above_genes).any():
        return table
    return replace(
        table,
        header=table.cells.iloc[header_row].tolist(),
        above=table.cells.iloc[:header_row],
        cells=table.cells.iloc[first_mutation:],
    )


def _settle_guesses(table: Table, columns: Columns) -> None:
    """Drop guesses that rest on a vague heading, and find the position where no heading names it."""
    if "gene_id" in columns and not _holds_gene_ids(table, columns):
        del columns["gene_id"]
    if "person" in columns and _holds_variant_ids(table, columns["person"]):
        del columns["person"]
    if "region" in columns and columns["region"] == columns.get("consequence"):
        exonic = table.find(heading for heading in HEADINGS["consequence"] if heading.startswith("exonicfunc"))
        if exonic is None:
            del columns["region"]
        else:
            columns["consequence"] = exonic
    if "pos" not in columns:
        columns.update(_position_by_content(table, taken=list(columns.values())))


def _holds_gene_ids(table: Table, columns: Columns) -> bool:
    """A column headed Gene or HGNC can hold either symbols or IDs."""
    column = columns["gene_id"]
    patterns = {"gene": r"(?i)ENSG.*|HGNC:.*", "hgnc": r"(?i)ENSG.*|HGNC:.*|[0-9.]+"}
    heading = heading_key(table.label(column))
    if heading not in patterns:
        return True
    return column != columns.get("gene") and mostly(table.cells[column], patterns[heading])


def _holds_variant_ids(table: Table, column: int) -> bool:
    """Beside a VCF's other columns, or full of rs numbers, `ID` names the variant."""
    if heading_key(table.label(column)) != "id":
        return False
    return table.header[column - 1] == "POS" or mostly(table.cells[column], r"rs\d+")


def _position_by_content(table: Table, taken: list[int]) -> Columns:
    """A column of cells such as 1:1000; or, with no header, one of chromosomes and then one of long numbers."""
    cells = table.cells
    for column in cells.columns[:COLUMNS_SEARCHED].difference(taken):
        if mostly(cells[column], LOCUS):
            return {"pos": column}
        if not table.header and column + 1 in cells and mostly(cells[column + 1], r"[0-9]{4,}"):
            names = per_distinct(cells[column], human_chromosome)
            if names.isin(HUMAN_CHROMOSOMES).mean() > 0.5:
                return {"chrom": column, "pos": column + 1}
    return {}
