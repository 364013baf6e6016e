"""Giving bare variants their genes and consequences."""

from dataclasses import replace

from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint
from conatlas.data.store import Store
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.genome.transcripts import Catalogue, how_to_add, stored_catalogue
from conatlas.pipeline.genome.variants.consequences import consequences
from conatlas.pipeline.genome.variants.sites import check_letters

CHECKED, MOST_UNCOVERED = 300, 0.1


def catalogue_for(store: Store, cohort: Cohort) -> Catalogue | None:
    """The bundled excerpt would pass every other gene's mutations for non-coding."""
    return stored_catalogue(store, cohort.assembly, excerpts=False) if cohort.assembly else None


def why_bare(cohort: Cohort) -> str:
    ask = "" if cohort.assembly else f"give their assembly{hint('assembly')}, and "
    return (
        f"has variants but no consequences, so only conservation states can be tested. To have them annotated, {ask}"
        f"add a genome and gene models with {how_to_add(cohort.assembly or '')}. If the file has a consequence "
        f"column, choose it under Columns{hint('column', value='consequence=HEADING')}."
    )


def annotated(cohort: Cohort, catalogue: Catalogue) -> Cohort:
    """An entry for each gene that a variant lies in."""
    found, letters = consequences(catalogue, cohort.entries, CHECKED)
    check_letters(letters, catalogue.genome.dataset, cohort.title)
    entries = cohort.entries.iloc[found["site"]]
    uncovered = entries["chrom"][(found["consequence"] == "uncovered").to_numpy() & (entries["skip"] == "")]
    if len(uncovered) > MOST_UNCOVERED * len(cohort.entries):
        raise InputError(
            f"has {len(uncovered):,} variants where “{catalogue.genome.dataset.name}” has no sequence or "
            f"“{catalogue.models.name}” no genes (on {some(uncovered.unique())}). Import the whole genome's.",
            cohort.title,
        )
    columns = {name: found[name].array for name in ("transcript", "consequence")}
    gene_id = found["gene_id"].where(found["gene_id"].str.startswith("ENSG"), "")
    entries = entries.assign(symbol=found["gene"].array, gene_id=gene_id.array, canonical=0, **columns)
    return replace(cohort, entries=entries, annotation=catalogue.models.title)
