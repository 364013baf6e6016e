"""Giving bare variants their genes and consequences."""

from dataclasses import replace

from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint
from conatlas.data.store import Store
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.genome.transcripts import Catalogue, how_to_add, stored_catalogue
from conatlas.pipeline.genome.variants.consequences import consequences
from conatlas.pipeline.genome.variants.sites import check_reference_bases

REFERENCE_BASES_CHECKED = 300
MAX_UNCOVERED_FRACTION = 0.1


def catalogue_for(store: Store, cohort: Cohort) -> Catalogue | None:
    """The stored genome and gene models of the cohort's assembly.

    The bundled excerpt does not count: with it, every other gene's mutations would pass for non-coding.
    """
    if not cohort.assembly:
        return None
    return stored_catalogue(store, cohort.assembly, excerpts=False)


def why_bare(cohort: Cohort) -> str:
    """What can be done for a cohort without consequences, in words that follow its title."""
    ask = "" if cohort.assembly else f"give their assembly{hint('assembly')}, and "
    return (
        f"has variants but no consequences, so only conservation states can be tested. To have them annotated, {ask}"
        f"add a genome and gene models with {how_to_add(cohort.assembly or '')}. If the file has a consequence "
        f"column, choose it under Columns{hint('column', value='consequence=HEADING')}."
    )


def annotated(cohort: Cohort, catalogue: Catalogue) -> Cohort:
    """The cohort with an entry for each gene that a variant lies in."""
    called, reference_check = consequences(catalogue, cohort.entries, REFERENCE_BASES_CHECKED)
    check_reference_bases(reference_check, catalogue.genome.dataset, cohort.title)
    entries = cohort.entries.iloc[called["site"]]
    is_uncovered = (called["consequence"] == "uncovered").to_numpy() & (entries["skip"] == "")
    uncovered = entries["chrom"][is_uncovered]
    if len(uncovered) > MAX_UNCOVERED_FRACTION * len(cohort.entries):
        raise InputError(
            f"has {len(uncovered):,} variants where “{catalogue.genome.dataset.name}” has no sequence or "
            f"“{catalogue.models.name}” no genes (on {some(uncovered.unique())}). Import the whole genome's.",
            cohort.title,
        )
    ensembl_ids = called["gene_id"].where(called["gene_id"].str.startswith("ENSG"), "")
    entries = entries.assign(
        symbol=called["gene"].array,
        gene_id=ensembl_ids.array,
        canonical=0,
        transcript=called["transcript"].array,
        consequence=called["consequence"].array,
    )
    return replace(cohort, entries=entries, annotation=catalogue.models.title)
