"""A gene's constraint in each release."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from conatlas.api.gene.naming import Subject, release_row
from conatlas.components import text
from conatlas.components.blocks import About, Block, Column, Listing, Note, cited
from conatlas.components.figures.z_scores import gene_ratios
from conatlas.components.links import gene_link
from conatlas.components.theme import CLASS_NAMES
from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.pipeline.constraint.percentiles import percentile
from conatlas.pipeline.constraint.releases import CLASSES, COLUMNS, loeuf_is_computed, namesakes
from conatlas.pipeline.genome.genes.resolve import gene_index

# The flags of gnomAD 2.1, of gnomAD 4 and of this program.
FLAGS = {
    "no_variants": "no variant was observed in the gene",
    "no_exp_lof": "no LoF variant is expected",
    "no_exp_mis": "no missense variant is expected",
    "no_exp_syn": "no synonymous variant is expected",
    "lof_too_many": "it has far more LoF variants than expected",
    "mis_too_many": "it has far more missense variants than expected",
    "syn_outlier": "its synonymous count is far from expectation",
    "outlier": "its synonymous and missense counts are both far from expectation, in the same direction",
    "outlier_lof": "it has far more LoF variants than expected",
    "outlier_mis": "it has far more missense variants than expected",
    "outlier_syn": "its synonymous count is far from expectation",
    "no_rate": "the rate table lacks it",
    "no_calibration": "its chromosome has too few synonymous variants to calibrate on",
}
SCORES = {f"{kind}_z": f"{CLASS_NAMES[kind]} Z" for kind in CLASSES} | {"pli": "pLI", "oe_lof_upper": "LOEUF"}
PERCENTILE = "The percentage of the release's scored genes that are less constrained"


def _tenths(value: Any) -> str:
    """Rounded down, so that no gene seems to beat all genes."""
    return text.ABSENT if pd.isna(value) else f"{math.floor(10 * value) / 10:.1f}"


RELEASE_COLUMNS = [
    Column("title", "Release"),
    Column("transcript", "Transcript"),
    Column("obs_lof", "LoF", text.count, tip="Rare LoF variants observed"),
    Column("exp_lof", "Expected", text.amount),
    Column("pli", "pLI", text.fixed),
    Column("oe_lof_upper", "LOEUF", text.fixed),
    Column("loeuf_percentile", "Percentile", _tenths, tip=f"{PERCENTILE}, by LOEUF"),
    Column("obs_mis", "Missense", text.count, tip="Rare missense variants observed"),
    Column("exp_mis", "Expected", text.amount),
    Column("mis_z", "Missense Z", text.fixed),
    Column("mis_z_percentile", "Percentile", _tenths, tip=f"{PERCENTILE}, by missense Z"),
    Column("syn_z", "Synonymous Z", text.fixed),
]


def by_release(subject: Subject) -> pd.DataFrame:
    """The gene's row in each release that has it, with `release`, `title`, and the percentiles of two scores."""
    rows = []
    for release in subject.releases:
        if row := dict(release_row(release, subject.name)):
            genes = queries.table(release, "constraint")
            row["loeuf_percentile"] = percentile(genes["oe_lof_upper"], row["oe_lof_upper"], low_is_constrained=True)
            row["mis_z_percentile"] = percentile(genes["mis_z"], row["mis_z"])
            rows.append({"release": release.name, "title": release.title, **row})
    return pd.DataFrame(rows, columns=["release", "title", *COLUMNS, "loeuf_percentile", "mis_z_percentile"])


def warning(release: Dataset, key: str) -> str:
    """Why the release lacks the gene or one of its scores, or distrusts them. It is empty if all is well."""
    row = release_row(release, key)
    if not row:
        return f"{release.title} has no row for {key}."
    flags = "; ".join(FLAGS.get(flag, flag) for flag in row["flags"].split(",") if flag)
    missing = [label for score, label in SCORES.items() if pd.isna(row[score])]
    if missing:
        return f"{release.title} has no {', '.join(missing)}: {flags or 'it gives no reason'}."
    if flags:
        return f"{release.title} flags this gene, so its scores are unreliable: {flags}."
    return ""


def ambiguity(subject: Subject) -> str:
    """A sentence if the name is a release's own, and fits several human genes."""
    if subject.hgnc is not None or subject.other_assembly:
        return ""
    candidates = gene_index(subject.store).resolve_one(subject.name).candidates
    return f"This is the release's own name for the row. It could be {candidates}." if candidates else ""


def constraint_blocks(subject: Subject) -> Iterator[Block]:
    """A table of the releases and a figure of one. The table's note says what the others lack."""
    table = by_release(subject)
    if table.empty:
        return
    # A release of the user's may hold only a few genes, so its lack of one is no news.
    expected = [release for release in subject.releases if release.manifest.origin != "user"]
    present = [release for release in subject.releases if release.name in set(table["release"])]
    lacks = [warning(release, subject.name) for release in expected if release not in present]
    doubts = " ".join(filter(None, (warning(release, subject.name) for release in present)))
    notes = [f"Percentile: {PERCENTILE.lower()}. LOEUF is the upper end of the LoF ratio's 90% interval.", *lacks]
    notes += [
        f"{release.title} gives no LOEUF: Constraint Atlas computed it from the counts, by gnomAD's method."
        for release in present
        if loeuf_is_computed(release)
    ]
    yield Listing("Constraint", table, RELEASE_COLUMNS, " ".join(notes))
    if doubts:
        yield Note(doubts, "warning")
    if subject.release:
        yield from _ratios(subject.release, subject.name)
        yield from _other_rows(subject, subject.release)


def _ratios(release: Dataset, key: str) -> Iterator[Block]:
    if row := release_row(release, key):
        by_class = _by_class(row).dropna(subset="oe").reset_index(drop=True)
        if len(by_class):
            about = About(f"{release.title}, {row['transcript']}", citations=cited(release))
            yield gene_ratios(by_class, key, about, computed=loeuf_is_computed(release))


def _other_rows(subject: Subject, release: Dataset) -> Iterator[Note]:
    others = namesakes(gene_index(subject.store), release, subject.name)
    if others:
        links = [(other, gene_link(other, release=release.name)) for other in others]
        yield Note(f"{release.title} also gives a name of {subject.name} to another transcript or locus:", links=links)


def _by_class(row: Mapping[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "class": kind,
            "observed": row[f"obs_{kind}"],
            "expected": row[f"exp_{kind}"],
            "oe": row[f"oe_{kind}"],
            "oe_lower": row[f"oe_{kind}_lower"],
            "oe_upper": row[f"oe_{kind}_upper"],
            "z": row[f"{kind}_z"],
        }
        for kind in CLASSES
    )
