"""The Constraint page's tabs that check a release or compare it."""

from collections.abc import Iterator

import pandas as pd

from conatlas.callbacks.site import Site
from conatlas.callbacks.uploads import held
from conatlas.components import text
from conatlas.components.blocks import Block, Column, Listing, Note, about_datasets, cited
from conatlas.components.figures import comparisons as figures
from conatlas.components.pages.constraint import CLASSES, SCORES
from conatlas.components.pages.controls import View
from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.pipeline.constraint import comparisons
from conatlas.pipeline.constraint.releases import loeuf_is_computed
from conatlas.pipeline.constraint.scoring import with_mutability
from conatlas.pipeline.core.assemblies import is_human
from conatlas.pipeline.core.cells import among
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.genes.sets import catalogue, stored_sets
from conatlas.pipeline.stats.correlation import spearman

DISEASE_SETS = (
    *("haploinsufficient_severe", "haploinsufficient_moderate", "haploinsufficient_mild", "clingen_haploinsufficient"),
    *("dominant", "recessive", "olfactory_receptors"),
)
MOST_SETS = 20


def model(site: Site, release: Dataset, view: View) -> Iterator[Block]:
    genes, fits = comparisons.model_check(with_mutability(release))
    fits["name"] = fits["predictor"].map(comparisons.PREDICTORS)
    if "mu_syn" not in genes:
        yield Note(
            f"{release.title} gives no mutability, so the model itself cannot be checked. ExAC's does.", "warning"
        )
    for fit in fits[fits["predictor"] != ("exp_syn" if len(fits) > 2 else "")].itertuples():
        yield figures.counts_against(genes, fit.predictor, fit.name, fit.r, fit.ceiling, about_datasets(release))
    columns = [Column("name", "Predictor"), Column("r", "Correlation", text.three)]
    columns.append(Column("ceiling", "With Poisson noise alone", text.three, "If this predictor were the true mean"))
    note = "Synonymous variants are nearly neutral, so they test the model. The expected count includes any depth term."
    yield Listing(f"Rare synonymous counts of {len(genes):,} genes", fits, columns, note)


def dnds(site: Site, release: Dataset, view: View) -> Iterator[Block]:
    table = comparisons.against_dnds(queries.table(release, "constraint"))
    if table.empty:
        raise InputError("This release has no gene with counts and a missense Z.")
    yield figures.z_against_dnds(table, comparisons.DNDS_LEVEL, about_datasets(release))
    columns = [Column("gene", "Gene"), Column("found_by", "Found by"), Column("mis_z", "Missense Z", text.fixed)]
    columns += [Column("obs_mis", "Missense", text.count), Column("obs_syn", "Synonymous", text.count)]
    columns.append(Column("dnds_log10_p", "dN/dS p", text.p_value))
    found = table[table["found_by"] != "Neither"].sort_values("mis_z", ascending=False)
    yield Listing(f"Genes that either test finds: {len(found):,}", found, columns, paged="dnds")


def uploaded_scores(site: Site, view: View) -> tuple[pd.DataFrame, str]:
    source = held(site, view["scores_file"])
    return site.remembered(
        ["gene scores", view["scores_file"]["token"]],
        lambda: comparisons.read_gene_scores(source, gene_index(site.store)),
        lambda read: int(read[0].memory_usage().sum()),
    )


def _score_name(release: Dataset, score: str) -> str:
    if score == "oe_lof_upper" and loeuf_is_computed(release):
        return f"LOEUF, computed from {release.title}"
    return f"{SCORES[score]}, {release.title}"


def _other(site: Site, release: Dataset, view: View) -> tuple[pd.Series, str, str, list[Dataset]]:
    """Scores by gene, their name, a warning, and the release that they are from."""
    if view["scores_file"]:
        scores, note = uploaded_scores(site, view)
        column = view["column"] if view["column"] in scores else scores.columns[0]
        return scores[column], f"{column}, {view['scores_file']['name']}", note, []
    names = [own.name for own in site.store.datasets("constraint") if own.name != release.name]
    other = site.store.get(view["other"] or next(iter(names), release.name), "constraint")
    if is_human(other.manifest.assembly or "") != is_human(release.manifest.assembly or ""):
        raise InputError(f"{release.title} and {other.title} are of different organisms. Choose another release.")
    scores = queries.table(other, "constraint").set_index("gene")[view["score"]]
    return scores, _score_name(other, view["score"]), "", [other]


def compare(site: Site, release: Dataset, view: View) -> Iterator[Block]:
    """One score against another, over all genes and among those of like expected count."""
    genes = with_mutability(release)
    own = genes.set_index("gene")[view["score"]].dropna()
    other, name, warning, others = _other(site, release, view)
    yield from [Note(warning, "warning")] * bool(warning)
    table = pd.concat({"first": own, "second": other.dropna()}, axis=1, join="inner").reset_index()
    if len(table) < 4:
        raise InputError(f"Only {len(table)} genes have both scores. Check the genes' names.")
    found = spearman(table["first"], table["second"])
    # Most scores grow with a gene's length, which alone makes any two of them agree.
    alike = comparisons.correlation_at_like_counts(table, genes, view["score"])
    matched = f", and {alike:.3f} among genes of like expected count and size" if pd.notna(alike) else ""
    method = (
        f"{found.n:,} genes; Spearman's ρ = {found.r:.3f} (95% interval {found.low:.3f} to {found.high:.3f})"
        f"{matched}. "
        f"Scored only by the first: {len(own) - found.n:,}; only by the second: {other.count() - found.n:,}."
    )
    yield figures.score_against_score(
        table,
        _score_name(release, view["score"]),
        name,
        method,
        about_datasets(release)._replace(citations=cited(release, *others)),
    )


def gene_sets(site: Site, release: Dataset, view: View) -> Iterator[Block]:
    """Each set's share of constrained genes, against that of genes of like expected count."""
    known = set(catalogue(site.store)["gene_set"])
    if not (names := view["sets"] or [name for name in DISEASE_SETS if name in known]):
        yield Note(
            "Choose sets above. The dominant, recessive and haploinsufficient genes come with Fetch published data.",
            links=[("Data page", "data")],
        )
        return
    if len(names) > MOST_SETS:
        raise InputError(f"Choose at most {MOST_SETS} sets.")
    sets, genes = stored_sets(site.store, names), with_mutability(release)
    if absent := [own.title for own in sets if not among(genes["gene"], own.members["gene"]).any()]:
        yield Note(f"Not shown, since none of their genes is in {release.title}: {some(absent)}.", "warning")
    z = f"{view['class']}_z"
    for score, name, line in ((z, view["class"], f"{CLASSES[view['class']]} Z > 3.09"), ("pli", "lof", "pLI ≥ 0.9")):
        if len(table := comparisons.by_gene_set(genes, sets, score)):
            yield figures.set_shares(table, score, name, line, about_datasets(release))


TABS = {"model": model, "dnds": dnds, "compare": compare, "sets": gene_sets}
