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
from conatlas.pipeline.scores.labelled import COLUMNS, Labelled

SIMULATED = "simulated"  # the heading of the labels of held-out training changes
HEADINGS = {
    "label": ("label", "class", "pathogenic", "clinicalsignificance", "clnsig", "y", "truth", SIMULATED),
    "effect": ("effect", "coefficient", "log2fc", "log2effect", "effectsize"),
    "consequence": ("consequence", "annotation"),
    "frequency": ("af", "maf", "frequency", "allelefrequency", "espaf"),
    "tss_distance": ("tssdistance", "distancetotss", "mindisttss", "tssdist", "disttss"),
    "element": ("element", "experiment"),
}
POSITIVE: tuple[str, ...] = ("1", "1.0", "true", "yes", "positive", "case")
POSITIVE += ("pathogenic", "likely pathogenic", "pathogenic/likely pathogenic")
NEGATIVE: tuple[str, ...] = ("0", "0.0", "-1", "false", "no", "negative", "control")
NEGATIVE += ("common", "benign", "likely benign", "benign/likely benign")
UNDECIDED = re.compile(r"uncertain|unknown|conflict|vus|not provided|ambiguous|\?")
PLACE_OR_ID = re.compile(
    r"\b(start|end|stop|begin|pos|position|coord\w*|chr|chrom|chromosome|strand|id|ids|rsid|rs|pmid|omim|entrez|index|row"
    r"|unnamed|(gene|variant|variation|allele|sample|hgnc)id|chrom(start|end))\b"
)


def read_scored_table(source: Source, named: Sequence[str] = ()) -> Table:
    known = {
        *filter(None, map(heading_key, named)),
        *(own for headings in HEADINGS.values() for own in headings),
        "chrom",
        "pos",
    }
    table = read_table(source, known.__contains__).headed()
    first = table.cells[0]
    notes = first.str.startswith("#") | (first == table.header[0]) & (table.cells.iloc[:, -1] == table.header[-1])
    return replace(table, cells=table.cells[~notes])


def role_columns(table: Table, chosen: Mapping[str, str]) -> dict[str, int]:
    """By heading, unless `chosen` names the column. "" is no choice."""
    found = {role: column for role, own in HEADINGS.items() if (column := table.find(own)) is not None}
    if "effect" in found and not is_numeric(table.cells[found["effect"]]):
        found.setdefault("consequence", found.pop("effect"))
    return found | {role: locate(table, name) for role, name in chosen.items() if name}


def score_columns(table: Table, roles: Mapping[str, int]) -> list[str]:
    """Those of numbers that have no other role, and are no position or ID."""
    taken = {*roles.values(), *site_columns(table).values()}
    others = [c for c in table.cells.columns[:300] if c not in taken and not _is_place_or_id(table, c)]
    return [table.label(column) for column in others if is_numeric(table.cells[column])]


def _is_place_or_id(table: Table, column: int) -> bool:
    """By heading. A score such as `start_lost_score` or `GeneID_prob` holds fractions, which these never do."""
    heading = table.header[column] if column < len(table.header) else "unnamed"
    words = re.sub(r"([a-z])([A-Z])", r"\1 \2", heading).lower()
    is_named = not heading or bool(PLACE_OR_ID.search(re.sub(r"[^a-z0-9]+", " ", words)))
    return is_named and not table.cells[column].str.contains(r"^-?0?[.,][0-9]*[1-9]|[.,][0-9]?[1-9]$").any()


def _words(labels: str) -> set[str]:
    return {word.strip().lower().replace("_", " ") for word in labels.split(",")} - {""}


def _labels(cells: pd.Series, heading: str, positive: str, negative: str, file: str) -> tuple[pd.Series, list[str]]:
    """1, 0, or NaN for a label that is neither positive nor negative; and notes on those left out."""
    words = per_distinct(cells, lambda cell: cell.lower().replace("_", " "))
    present = set(words.unique()) - {""}
    positives, negatives = _words(positive), _words(negative)
    if any(named and not named & present for named in (positives, negatives)):
        raise InputError(f"no row has such a label under {heading}. It holds: {some(cells.unique(), 12)}.", file)
    if positives and not negatives:
        negatives = _opposites(positives, present, usual=NEGATIVE, reverse=POSITIVE)
    elif negatives and not positives:
        positives = _opposites(negatives, present, usual=POSITIVE, reverse=NEGATIVE)
    elif not positives:
        positives, negatives = set(POSITIVE), set(NEGATIVE)
    elif positives & negatives:
        raise InputError(f"“{some(positives & negatives)}” is named as positive and as negative. Choose one.")
    odd = (words != "") & ~words.isin(positives | negatives)
    if odd.any() and not (positives & present and negatives & present):
        cause = f"“{some(cells[odd][:1])}” under {heading} is not known as positive or negative. "
        raise InputError(cause + f"Name the labels of each{hint('positive', 'negative')}.", file, odd.idxmax())
    counts = some([f"{label} ({count:,})" for label, count in cells[odd].value_counts().items()], 8)
    notes = [f"These labels are neither positive nor negative, and count as no label: {counts}."]
    return words.isin(positives).astype(float).where((words != "") & ~odd), notes if odd.any() else []


def _opposites(named: set[str], present: set[str], *, usual: Sequence[str], reverse: Sequence[str]) -> set[str]:
    """The labels of the other class: those known as such, else the only other label, unless that is undecided."""
    known = set(reverse if named & set(usual) and not named & set(reverse) else usual) & present - named
    others = {word for word in present - named if not UNDECIDED.search(word)} - {*usual, *reverse}
    return known or (others if len(others) == 1 else set())


def _values(cells: pd.Series, heading: str, file: str) -> tuple[pd.Series, list[str]]:
    """A column's numbers, and a note on any cells such as `0.1;0.2` or `<0.001`, which count as missing."""
    values = numbers(cells, heading, file, odd_as_missing=is_numeric(cells))
    odd = blank_missing(cells[values.isna()])
    odd = odd[odd != ""]
    if odd.empty:
        return values, []
    first = f"the first is “{some(odd[:1])}”, on line {odd.index[0]:,}"
    return values, [f"Cells under {heading} that are not one number count as missing: {len(odd):,}; {first}."]


def labelled_from(
    table: Table, roles: Mapping[str, int], scores: Sequence[str], positive: str = "", negative: str = ""
) -> Labelled:
    """`positive` and `negative` list labels, with commas between. Where one is empty, its labels are recognised."""
    if not roles.keys() & {"label", "effect"}:
        seen = some(table.header, 20)
        raise InputError(
            f"needs a column of labels{hint('label')} or of measured effects{hint('effect')}. It has: {seen}.",
            table.file,
        )
    cells, sites = table.cells, site_columns(table)
    # A cell of words alone below the table is a note.
    cells = cells[(cells.iloc[:, 1:] != "").any(axis=1) | ~cells[0].str.contains(" ")]
    texts = [cells[sites[role]] if role in sites else cells[0].str[:0] for role in SITE_ROLES]
    variants = read_sites(*texts).replace("", None) if sites else pd.DataFrame(index=cells.index)
    notes: list[str] = []
    for role, column in roles.items():
        own, heading = blank_missing(cells[column]), table.label(column)
        if role in ("consequence", "element"):
            variants[role] = own.mask(own == "")
            continue
        if role == "label":
            variants[role], found = _labels(own, heading, positive, negative, table.file)
        else:
            variants[role], found = _values(own, heading, table.file)
        notes += found
    values = pd.DataFrame(index=cells.index)
    for column in (locate(table, name) for name in scores):
        values[table.label(column)], found = _values(cells[column], table.label(column), table.file)
        notes += found
    flag = "Simulated positives" * ("label" in roles and table.label(roles["label"]).lower() == SIMULATED)
    variants = variants.reindex(columns=COLUMNS[1:]).reset_index(drop=True)
    return Labelled(table.file, variants, values.reset_index(drop=True), flag, notes=tuple(notes))
