"""The assembly of a study's positions: as stated and checked, or else worked out."""

from dataclasses import replace

import pandas as pd

from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.lookup import matching_assembly
from conatlas.pipeline.core.assemblies import is_human
from conatlas.pipeline.core.cells import per_distinct
from conatlas.pipeline.denovo.study import Study
from conatlas.pipeline.genome.builds import (
    BuildEvidence,
    check_build,
    evidence_of_genes,
    evidence_of_positions,
    sample_of,
)
from conatlas.pipeline.genome.effects import NON_CODING, UNKNOWN
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.variants.terms import most_severe_effect


def with_assembly(store: Store, study: Study, stated: str | None = None) -> Study:
    """The study with its assembly: its own, else the `stated` one, else the human build that its positions show.

    A build that contradicts the positions is refused, unless a cohort was stored with it.
    """
    cases = study.cases
    is_stored_with_one = bool(cases.assembly) and not study.mutation_file
    assembly = cases.assembly or stated or ""
    if is_stored_with_one or not is_human(assembly):
        return _on(study, assembly)

    evidence = entries_evidence(store, cases.entries)
    if assembly:
        check_build(evidence, assembly, cases.title)
        return _on(study, assembly)
    if evidence.build:
        note = f"The positions are of {evidence.build}. Of those that were checked against the genes, {evidence}."
        return replace(_on(study, evidence.build), notes=(*study.notes, note))
    if evidence.is_mixed:
        warning = f"The positions are of two builds, so only genes and consequences are used: {evidence}."
        return replace(study, warnings=(*study.warnings, warning))
    if cases.bare:
        return _by_reference_bases(store, study)
    return study


def _by_reference_bases(store: Store, study: Study) -> Study:
    """For calls from whole genomes, too few of which are coding."""
    genomes = [genome for genome in store.datasets("genome") if genome.manifest.origin != "bundled"]
    assembly = matching_assembly(genomes, study.cases.entries)
    if not assembly:
        return study
    return replace(_on(study, assembly), notes=(*study.notes, f"The reference bases are those of {assembly}."))


def entries_evidence(store: Store, entries: pd.DataFrame) -> BuildEvidence:
    """From the genes that a cohort's entries name or, if they name none, from their positions alone."""
    names_gene = (entries["symbol"] != "") | (entries["gene_id"] != "")
    if not names_gene.any():
        return evidence_of_positions(store, entries)
    sites = sample_of(entries[names_gene])
    if sites.empty:
        return BuildEvidence()
    effects = per_distinct(sites["consequence"], most_severe_effect)
    genes = gene_index(store).resolve(sites["symbol"], sites["gene_id"], sites["chrom"])["gene"]
    return evidence_of_genes(store, sites.assign(gene=genes, coding=~effects.isin([NON_CODING, UNKNOWN])))


def _on(study: Study, assembly: str) -> Study:
    controls = replace(study.controls, assembly=assembly) if study.controls else None
    return replace(study, cases=replace(study.cases, assembly=assembly), controls=controls)
