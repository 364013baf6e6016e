"""The tabs of the Constraint page that check a release, or compare it with other evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from conatlas.api.constraint.z_scores import about_release
from conatlas.components import text
from conatlas.components.blocks import Block, Column, Listing, Note
from conatlas.components.figures import comparisons as figures
from conatlas.components.figures.z_scores import CLASS_LABELS, SCORE_LABELS
from conatlas.data.errors import InputError, some
from conatlas.data.store import Store
from conatlas.pipeline.constraint import comparisons
from conatlas.pipeline.constraint.comparisons import INTOLERANT_PLI, PREDICTORS, Agreement, GeneScores
from conatlas.pipeline.constraint.releases import Release, loeuf_is_computed, read_release
from conatlas.pipeline.constraint.scoring import CONSTRAINED_Z
from conatlas.pipeline.core.assemblies import is_human
from conatlas.pipeline.core.cells import among
from conatlas.pipeline.genome.genes.sets import GeneSet, list_sets, stored_sets

DISEASE_SETS = (
    "haploinsufficient_severe",
    "haploinsufficient_moderate",
    "haploinsufficient_mild",
    "clingen_haploinsufficient",
    "dominant",
    "recessive",
    "olfactory_receptors",
)
MOST_SETS = 20
FIT_COLUMNS = [
    Column("name", "Predictor"),
    Column("r", "Correlation", text.three),
    Column("ceiling", "With Poisson noise alone", text.three, tip="If this predictor were the true mean"),
]
DNDS_COLUMNS = [
    Column("gene", "Gene"),
    Column("found_by", "Found by"),
    Column("mis_z", "Missense Z", text.fixed),
    Column("obs_mis", "Missense", text.count),
    Column("obs_syn", "Synonymous", text.count),
    Column("dnds_log10_p", "dN/dS p", text.p_value),
]


def model(release: Release) -> Iterator[Block]:
    """The rare synonymous counts against what should predict them."""
    genes, fits = comparisons.model_check(release.with_mutability())
    fits["name"] = fits["predictor"].map(PREDICTORS)
    if "mu_syn" not in genes:
        warning = f"{release.title} gives no mutability, so the model itself cannot be checked. ExAC's does."
        yield Note(warning, "warning")
    drawn = fits
    if len(fits) == len(PREDICTORS):
        drawn = fits[fits["predictor"] != "exp_syn"]  # two charts fit side by side
    about = about_release(release)
    for fit in drawn.itertuples():
        chart = figures.counts_against(genes, fit.predictor, about, label=fit.name, r=fit.r, ceiling=fit.ceiling)
        yield replace(chart, wide=len(drawn) == 1)
    note = "Synonymous variants are nearly neutral, so they test the model. The expected count includes any depth term."
    yield Listing(f"Rare synonymous counts of {len(genes):,} genes", fits, FIT_COLUMNS, note)


def dnds(release: Release) -> Iterator[Block]:
    """The missense Z against a test of dN/dS, and the genes that either finds."""
    table = comparisons.against_dnds(release.constraint)
    if table.empty:
        raise InputError("This release has no gene with counts and a missense Z.")
    yield figures.z_against_dnds(table, comparisons.DNDS_LEVEL, about_release(release))
    found = table[table["found_by"] != "Neither"].sort_values("mis_z", ascending=False)
    yield Listing(f"Genes that either test finds: {len(found):,}", found, DNDS_COLUMNS, paged="dnds")


class OtherScore(NamedTuple):
    """What a release's score is compared with."""

    values: pd.Series  # indexed by gene
    label: str
    warning: str = ""
    cited: tuple[Release, ...] = ()


def score_of_release(store: Store, release: Release, score: str, other_name: str = "") -> OtherScore:
    """The same score in another release: the one named, else the first other one in the store."""
    if not other_name:
        others = [dataset.name for dataset in store.datasets("constraint") if dataset.name != release.name]
        other_name = others[0] if others else release.name
    other = read_release(store.get(other_name, "constraint"))
    if is_human(other.manifest.assembly or "") != is_human(release.manifest.assembly or ""):
        raise InputError(f"{release.title} and {other.title} are of different organisms. Choose another release.")
    return OtherScore(other.constraint.set_index("gene")[score], _score_label(other, score), cited=(other,))


def score_of_table(scores: GeneScores, column: str, file: str) -> OtherScore:
    """A column of a user's table, or its first if it has none of that name."""
    if column not in scores.table:
        column = scores.table.columns[0]
    return OtherScore(scores.table[column], f"{column}, {file}", warning=scores.warning)


def _score_label(release: Release, score: str) -> str:
    if score == "oe_lof_upper" and loeuf_is_computed(release):
        return f"LOEUF, computed from {release.title}"
    return f"{SCORE_LABELS[score]}, {release.title}"


def comparison(release: Release, score: str, other: OtherScore) -> Iterator[Block]:
    """One score against another, with their correlation over all genes and among those of like expected count."""
    if other.warning:
        yield Note(other.warning, "warning")
    agreement = comparisons.compare_scores(release.with_mutability(), score, other.values)
    yield figures.score_against_score(
        agreement.pairs,
        about_release(release, *other.cited),
        first=_score_label(release, score),
        second=other.label,
        method=_agreement_in_words(agreement),
    )


def _agreement_in_words(agreement: Agreement) -> str:
    rho = agreement.overall
    words = f"{rho.n:,} genes; Spearman's ρ = {rho.r:.3f} (95% interval {rho.low:.3f} to {rho.high:.3f})"
    if pd.notna(agreement.at_like_counts):
        words += f", and {agreement.at_like_counts:.3f} among genes of like expected count and size"
    return (
        f"{words}. Scored only by the first: {agreement.only_first:,}; only by the second: {agreement.only_second:,}."
    )


def sets_to_show(store: Store, names: Sequence[str]) -> list[GeneSet]:
    """The stored sets of these names or, if there are none, the sets of disease genes that the store has."""
    if len(names) > MOST_SETS:
        raise InputError(f"Choose at most {MOST_SETS} sets.")
    if not names:
        stored = set(list_sets(store)["gene_set"])
        names = [name for name in DISEASE_SETS if name in stored]
    return stored_sets(store, names) if names else []


def gene_sets(release: Release, sets: Sequence[GeneSet], kinds: Sequence[str]) -> Iterator[Block]:
    """Each set's fraction of constrained genes, by the Z of each class in `kinds` and by pLI."""
    if not sets:
        advice = "Choose sets above. The dominant, recessive and haploinsufficient genes come with the published data."
        yield Note(advice, fetch="published")
        return
    genes = release.with_mutability()
    absent = [gene_set.title for gene_set in sets if not among(genes["gene"], gene_set.members["gene"]).any()]
    if absent:
        yield Note(f"Not shown, since none of their genes is in {release.title}: {some(absent)}.", "warning")
    charts = [(f"{kind}_z", kind, f"{CLASS_LABELS[kind]} Z > {CONSTRAINED_Z}") for kind in kinds]
    charts.append(("pli", "lof", f"pLI ≥ {INTOLERANT_PLI}"))
    for score, kind, threshold in charts:
        table = comparisons.by_gene_set(genes, sets, score)
        if len(table):
            yield figures.constrained_in_sets(
                table, about_release(release), score=score, kind=kind, threshold=threshold
            )
