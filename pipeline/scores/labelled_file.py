"""A user's table of variants with labels or effects, and scores."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint
from conatlas.pipeline.core.cells import blank_missing, is_numeric, numbers, per_distinct
from conatlas.pipeline.genome.variants.headings import SITE_ROLES, locate, site_columns
from conatlas.pipeline.genome.variants.sites import read_sites
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.table import Table, heading_key, read_table
from conatlas.pipeline.scores.labelled import VARIANT_COLUMNS, Labelled

SIMULATED = "simulated"  # the heading of the labels of held-out training changes
HEADINGS = {
    "label": ("label", "class", "pathogenic", "clinicalsignificance", "clnsig", "y", "truth", SIMULATED),
    "effect": ("effect", "coefficient", "log2fc", "log2effect", "effectsize"),
    "consequence": ("consequence", "annotation"),
    "frequency": ("af", "maf", "frequency", "allelefrequency", "espaf"),
    "tss_distance": ("tssdistance", "distancetotss", "mindisttss", "tssdist", "disttss"),
    "element": ("element", "experiment"),
}
TEXT_ROLES = ("consequence", "element")
POSITIVE = {"1", "1.0", "true", "yes", "positive", "case"}
POSITIVE |= {"pathogenic", "likely pathogenic", "pathogenic/likely pathogenic"}
NEGATIVE = {"0", "0.0", "-1", "false", "no", "negative", "control"}
NEGATIVE |= {"common", "benign", "likely benign", "benign/likely benign"}
UNDECIDED = re.compile(r"uncertain|unknown|conflict|vus|not provided|ambiguous|\?")
PLACE_OR_ID = re.compile(
    r"\b(start|end|stop|begin|pos|position|coord\w*|chr|chrom|chromosome|strand|id|ids|rsid|rs|pmid|omim|entrez|index|row"
    r"|unnamed|(gene|variant|variation|allele|sample|hgnc)id|chrom(start|end))\b"
)
FRACTION = r"^-?0?[.,][0-9]*[1-9]|[.,][0-9]?[1-9]$"  # 0.003 or 2.5, but neither 12.0 nor 1,500
MOST_COLUMNS = 300  # that are searched for scores


def read_scored_table(source: Source, named: Sequence[str] = ()) -> Table:
    """The table without its comments and repeated headers. `named` are more headings by which to know the header."""
    known = {"chrom", "pos", *map(heading_key, named)} - {""}
    for headings in HEADINGS.values():
        known.update(headings)
    table = read_table(source, known.__contains__).headed()
    first_cell, last_cell = table.cells[0], table.cells.iloc[:, -1]
    is_comment = first_cell.str.startswith("#")
    is_header = (first_cell == table.header[0]) & (last_cell == table.header[-1])
    return replace(table, cells=table.cells[~(is_comment | is_header)])


def role_columns(table: Table, chosen: Mapping[str, str]) -> dict[str, int]:
    """The column of each role in HEADINGS: by its heading, unless `chosen` names it. "" is no choice."""
    columns = {}
    for role, headings in HEADINGS.items():
        column = table.find(headings)
        if column is not None:
            columns[role] = column
    # Some annotators head their consequences "effect".
    if "effect" in columns and not is_numeric(table.cells[columns["effect"]]):
        columns.setdefault("consequence", columns.pop("effect"))
    return columns | {role: locate(table, name) for role, name in chosen.items() if name}


def score_columns(table: Table, roles: Mapping[str, int]) -> list[str]:
    """The names of the columns of numbers that have no other role, and are no position or ID."""
    taken = {*roles.values(), *site_columns(table).values()}
    return [
        table.label(column)
        for column in table.cells.columns[:MOST_COLUMNS]
        if column not in taken and not _is_place_or_id(table, column) and is_numeric(table.cells[column])
    ]


def _is_place_or_id(table: Table, column: int) -> bool:
    """By heading. A score such as `start_lost_score` or `GeneID_prob` holds fractions, which these never do."""
    heading = table.header[column] if column < len(table.header) else "unnamed"
    camel_case_parted = re.sub(r"([a-z])([A-Z])", r"\1 \2", heading)
    words = re.sub(r"[^a-z0-9]+", " ", camel_case_parted.lower())
    if heading and not PLACE_OR_ID.search(words):
        return False
    return not table.cells[column].str.contains(FRACTION).any()


def labelled_from(
    table: Table,
    roles: Mapping[str, int],
    scores: Sequence[str],
    *,
    positive: Sequence[str] = (),
    negative: Sequence[str] = (),
) -> Labelled:
    """Read the roles' and the scores' columns. Where `positive` or `negative` lists no labels, they are recognised."""
    if "label" not in roles and "effect" not in roles:
        raise InputError(
            f"needs a column of labels{hint('label')} or of measured effects{hint('effect')}. "
            f"It has: {some(table.header, 20)}.",
            table.file,
        )
    # Words alone in the first cell are a note below the table.
    is_note = (table.cells.iloc[:, 1:] == "").all(axis=1) & table.cells[0].str.contains(" ")
    cells = table.cells[~is_note]
    variants = _sites(cells, site_columns(table))
    notes: list[str] = []
    for role, column in roles.items():
        texts = blank_missing(cells[column])
        heading = table.label(column)
        if role in TEXT_ROLES:
            variants[role] = texts.mask(texts == "")
        elif role == "label":
            variants[role], left_out = _labels(texts, heading, table.file, positive=positive, negative=negative)
            notes += left_out
        else:
            variants[role], left_out = _values(texts, heading, table.file)
            notes += left_out

    values = pd.DataFrame(index=cells.index)
    for name in scores:
        column = locate(table, name)
        heading = table.label(column)
        values[heading], left_out = _values(cells[column], heading, table.file)
        notes += left_out

    is_simulated = "label" in roles and table.label(roles["label"]).lower() == SIMULATED
    return Labelled(
        table.file,
        variants.reindex(columns=VARIANT_COLUMNS).reset_index(drop=True),
        values.reset_index(drop=True),
        flag="Simulated positives" if is_simulated else "",
        notes=tuple(notes),
    )


def _sites(cells: pd.DataFrame, columns: Mapping[str, int]) -> pd.DataFrame:
    if not columns:
        return pd.DataFrame(index=cells.index)
    blank = cells[0].str[:0]
    texts = [cells[columns[role]] if role in columns else blank for role in SITE_ROLES]
    return read_sites(*texts).replace("", None)


def _plain(label: str) -> str:
    return label.lower().replace("_", " ")


def _labels(
    cells: pd.Series, heading: str, file: str, *, positive: Sequence[str], negative: Sequence[str]
) -> tuple[pd.Series, list[str]]:
    """1, 0, or NaN for a label that is neither positive nor negative; and a note on those left out."""
    labels = per_distinct(cells, _plain)
    present = set(labels.unique()) - {""}
    positives = set(map(_plain, positive))
    negatives = set(map(_plain, negative))
    if any(named and not named & present for named in (positives, negatives)):
        raise InputError(f"no row has such a label under {heading}. It holds: {some(cells.unique(), 12)}.", file)
    positives, negatives = _both_classes(positives, negatives, present)

    is_known = labels.isin(positives | negatives)
    values = labels.isin(positives).astype(float).where(is_known)
    unknown = cells[(labels != "") & ~is_known]
    if unknown.empty:
        return values, []
    if not (positives & present and negatives & present):
        raise InputError(
            f"“{some(unknown[:1])}” under {heading} is not known as positive or negative. "
            f"Name the labels of each{hint('positive', 'negative')}.",
            file,
            unknown.index[0],
        )
    counts = some([f"{label} ({count:,})" for label, count in unknown.value_counts().items()], 8)
    return values, [f"These labels are neither positive nor negative, and count as no label: {counts}."]


def _both_classes(positives: set[str], negatives: set[str], present: set[str]) -> tuple[set[str], set[str]]:
    """The positive and the negative labels, from those that the user named."""
    if positives & negatives:
        raise InputError(f"“{some(positives & negatives)}” is named as positive and as negative. Choose one.")
    if positives and negatives:
        return positives, negatives
    if positives:
        return positives, _opposites(positives, present, usual=NEGATIVE, reverse=POSITIVE)
    if negatives:
        return _opposites(negatives, present, usual=POSITIVE, reverse=NEGATIVE), negatives
    return POSITIVE, NEGATIVE


def _opposites(named: set[str], present: set[str], *, usual: set[str], reverse: set[str]) -> set[str]:
    """The labels of the other class: those known as such, else the only other label, unless that is undecided.

    They are among the `usual` ones, unless the user has turned the classes round, as by calling "benign" positive.
    """
    is_turned_round = named & usual and not named & reverse
    unnamed = present - named
    known = unnamed & (reverse if is_turned_round else usual)
    if known:
        return known
    others = {label for label in unnamed - usual - reverse if not UNDECIDED.search(label)}
    return others if len(others) == 1 else set()


def _values(cells: pd.Series, heading: str, file: str) -> tuple[pd.Series, list[str]]:
    """A column's numbers, and a note on any cells such as `0.1;0.2` or `<0.001`, which count as missing."""
    values = numbers(cells, heading, file, odd_as_missing=is_numeric(cells))
    odd = blank_missing(cells[values.isna()])
    odd = odd[odd != ""]
    if odd.empty:
        return values, []
    first = f"the first is “{some(odd[:1])}”, on line {odd.index[0]:,}"
    return values, [f"Cells under {heading} that are not one number count as missing: {len(odd):,}; {first}."]
