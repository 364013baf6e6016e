"""A user's table of variants with labels or effects, and scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from data.errors import InputError, some
from pipeline.denovo.columns import SITE_ROLES, locate, site_columns
from pipeline.io.cells import blank_missing, is_numeric, numbers, per_distinct
from pipeline.io.source import Source
from pipeline.io.table import Table, heading_key, read_table
from pipeline.scores.labelled import COLUMNS, Labelled
from pipeline.variants.sites import read_sites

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
    """Those of numbers that have no other role."""
    taken = {*roles.values(), *site_columns(table).values()}
    return [table.label(c) for c in table.cells.columns[:300] if c not in taken and is_numeric(table.cells[c])]


def _labels(cells: pd.Series, heading: str, positive: str, file: str) -> pd.Series:
    words = per_distinct(cells, lambda cell: cell.lower().replace("_", " "))
    given = words != ""
    if positive:
        return (
            words.isin([word.strip().lower().replace("_", " ") for word in positive.split(",")])
            .astype(float)
            .where(given)
        )
    if (odd := given & ~words.isin([*POSITIVE, *NEGATIVE])).any():
        cause = f"“{some(cells[odd][:1])}” under {heading} is not known as positive or negative. "
        raise InputError(cause + "Leave its rows out, or name the positive value (--positive).", file, odd.idxmax())
    return words.isin(POSITIVE).astype(float).where(given)


def labelled_from(table: Table, roles: Mapping[str, int], scores: Sequence[str], positive: str = "") -> Labelled:
    if not roles.keys() & {"label", "effect"}:
        seen = some(table.header, 20)
        raise InputError(
            f"needs a column of labels (--label) or of measured effects (--effect). It has: {seen}.", table.file
        )
    cells, sites = table.cells, site_columns(table)
    # A cell of words alone below the table is a note.
    cells = cells[(cells.iloc[:, 1:] != "").any(axis=1) | ~cells[0].str.contains(" ")]
    texts = [cells[sites[role]] if role in sites else cells[0].str[:0] for role in SITE_ROLES]
    variants = read_sites(*texts).replace("", None) if sites else pd.DataFrame(index=cells.index)
    for role, column in roles.items():
        own, heading = blank_missing(cells[column]), table.label(column)
        if role == "label":
            variants[role] = _labels(own, heading, positive, table.file)
        else:
            variants[role] = (
                own.mask(own == "") if role in ("consequence", "element") else numbers(own, heading, table.file)
            )
    columns = [locate(table, name) for name in scores]
    values = pd.DataFrame({table.label(c): numbers(cells[c], table.label(c), table.file) for c in columns}, cells.index)
    flag = "Simulated positives" * ("label" in roles and table.label(roles["label"]).lower() == SIMULATED)
    variants = variants.reindex(columns=COLUMNS[1:]).reset_index(drop=True)
    return Labelled(table.file, variants, values.reset_index(drop=True), flag)
