"""Cohorts in the store."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import pandas as pd

from data import queries
from data.dataset import Dataset
from data.manifest import Credit, Manifest
from data.store import Store
from pipeline.denovo.annotation import annotated, catalogue_for
from pipeline.denovo.cohort import Cohort
from pipeline.denovo.consequences import NON_CODING, UNKNOWN
from pipeline.denovo.ledger import classify
from pipeline.denovo.model import build_model
from pipeline.denovo.rate_tables import stored_rates
from pipeline.denovo.study import Study
from pipeline.genes.resolve import gene_index
from pipeline.io.source import Source
from pipeline.io.stream import checksum

DESIGN = ("trios", "males", "females", "sequencing", "simulated")


def save_cohort(store: Store, name: str, cohort: Cohort, manifest: Manifest, overwrite: bool = False) -> Dataset:
    """Keep the entries as written, so that any later analysis can read them its own way."""
    index = gene_index(store)
    model = build_model(cohort, stored_rates(store, "exac"), (), index, False, {})
    catalogue = catalogue_for(store, cohort) if cohort.bare else None
    table = classify((annotated(cohort, catalogue) if catalogue else cohort).entries, model, (), index, False)
    coding = ~table["effect"].isin([NON_CODING, UNKNOWN]) & (table["gene"] != "")
    mutations = table[coding & (table["fate"] != "merged") & (table["skip"] == "")].sort_values(["gene", "line"])
    design = {field: getattr(cohort, field) for field in DESIGN}
    tables = {
        "entries": cohort.entries,
        "mutations": mutations[["line", "gene", "effect", "chrom", "start", "ref", "alt"]].astype({"effect": "str"}),
    }
    return store.put(name, replace(manifest, parameters=manifest.parameters | design), tables, overwrite)


def save_study(store: Store, name: str, study: Study, source: Source | Path, overwrite: bool) -> list[Dataset]:
    """A user's upload. Its controls become a cohort of their own, NAME-controls."""
    cohorts = {name: study.cases} | ({f"{name}-controls": study.controls} if study.controls else {})
    for own in cohorts:
        store.check_free(own, overwrite, "cohort")
    inputs = source.checksum() if isinstance(source, Source) else {source.name: checksum(source)}
    manifest = Manifest("cohort", "", Credit(f"Saved from {source.name}"), "user", study.cases.assembly, inputs)
    return [save_cohort(store, own, cohort, replace(manifest, title=own), overwrite) for own, cohort in cohorts.items()]


@lru_cache(maxsize=8)
def load_cohort(dataset: Dataset) -> Cohort:
    design = {field: dataset.manifest.parameters[field] for field in DESIGN}
    design |= {"assembly": dataset.manifest.assembly, "citation": dataset.manifest.credit.citation}
    return Cohort(dataset.title, queries.table(dataset, "entries").astype({"start": "Int64"}), **design)


def gene_mutations(store: Store, gene: str) -> pd.DataFrame:
    """The gene's coding mutations in every stored cohort."""
    frames = [
        queries.gene_rows(dataset, "mutations", gene).assign(
            cohort=dataset.title,
            assembly=dataset.manifest.assembly,
        )
        for dataset in store.datasets("cohort")
    ]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
