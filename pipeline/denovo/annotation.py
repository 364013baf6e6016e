"""Giving bare variants their genes and consequences."""

from dataclasses import replace

import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.messages import fetch_hint, hint
from conatlas.data.store import Store
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.genome.exome import build_of, exome
from conatlas.pipeline.genome.transcripts import Catalogue, how_to_add, stored_catalogue
from conatlas.pipeline.genome.variants.consequences import consequences
from conatlas.pipeline.genome.variants.places import locate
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
    build = build_of(cohort.assembly)
    if build:
        remedy = f"To tell missense from synonymous, download the genome of {build}{fetch_hint(build)}."
    elif cohort.assembly:
        remedy = f"To have them annotated, add a genome and gene models with {how_to_add(cohort.assembly)}."
    else:
        remedy = f"To have them annotated, give their assembly{hint('assembly')}."
    return (
        f"has variants but no consequences, so only conservation states can be tested. {remedy} If the file has a "
        f"consequence column, choose it under Columns{hint('column', value='consequence=HEADING')}."
    )


def bare_error(cohort: Cohort) -> InputError:
    """`why_bare`, with the download that would mend it."""
    return InputError(why_bare(cohort), cohort.title, fetch=build_of(cohort.assembly))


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
    return _with_consequences(cohort, called, catalogue.models)


def located(store: Store, cohort: Cohort) -> Cohort:
    """As `annotated`, for a cohort of GRCh37 or GRCh38, by the bundled transcripts' coordinates alone.

    That is enough to show its mutations, but not to test them: a substitution in a codon gets no class.
    """
    models = exome(store, build_of(cohort.assembly)).dataset
    return _with_consequences(cohort, locate(models, cohort.entries), models)


def _with_consequences(cohort: Cohort, called: pd.DataFrame, models: Dataset) -> Cohort:
    entries = cohort.entries.iloc[called["site"]].reset_index(drop=True)  # a variant in two genes comes twice
    ensembl_ids = called["gene_id"].where(called["gene_id"].str.startswith("ENSG"), "")
    entries = entries.assign(
        symbol=called["gene"].array,
        gene_id=ensembl_ids.array,
        canonical=0,
        transcript=called["transcript"].array,
        consequence=called["consequence"].array,
    )
    return replace(cohort, entries=entries, annotation=models.title)
