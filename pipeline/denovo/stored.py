"""Cohorts in the store."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.manifest import Credit, Links, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.denovo.annotation import annotated, catalogue_for
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.ledger import classify
from conatlas.pipeline.denovo.model import build_model
from conatlas.pipeline.denovo.rate_tables import stored_rates
from conatlas.pipeline.denovo.study import Study
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.variants.terms import NON_CODING, UNKNOWN
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.stream import checksum

DESIGN = ("trios", "males", "females", "sequencing", "simulated")


def save_cohort(store: Store, name: str, cohort: Cohort, manifest: Manifest, *, overwrite: bool = False) -> Dataset:
    """Keep the entries as written, so that any later analysis can read them its own way."""
    return store.put(name, _described(manifest, cohort), _tables(store, cohort), replace=overwrite)


def _described(manifest: Manifest, cohort: Cohort) -> Manifest:
    design = {field: getattr(cohort, field) for field in DESIGN}
    if cohort.provenance:
        design["provenance"] = cohort.provenance
    return replace(manifest, parameters=manifest.parameters | design)


def _tables(store: Store, cohort: Cohort) -> dict[str, pd.DataFrame]:
    index = gene_index(store)
    model = build_model(cohort, stored_rates(store, "exac"), (), index, {}, as_published=False)
    catalogue = catalogue_for(store, cohort) if cohort.bare else None
    table = classify(
        (annotated(cohort, catalogue) if catalogue else cohort).entries, model, (), index, as_published=False
    )
    coding = ~table["effect"].isin([NON_CODING, UNKNOWN]) & (table["gene"] != "")
    mutations = table[coding & (table["fate"] != "merged") & (table["skip"] == "")].sort_values(["gene", "line"])
    return {
        "entries": cohort.entries,
        "mutations": mutations[["line", "gene", "effect", "chrom", "start", "ref", "alt"]].astype({"effect": "str"}),
    }


def save_study(store: Store, name: str, study: Study, source: Source | Path, *, overwrite: bool) -> list[Dataset]:
    """A user's upload. Its controls become a cohort of their own, NAME-controls, which is a part of NAME."""
    inputs = source.checksum() if isinstance(source, Source) else {source.name: checksum(source)}
    manifest = Manifest("cohort", name, Credit(f"Saved from {source.name}"), "user", study.cases.assembly, inputs)
    cohorts = {name: (study.cases, replace(manifest, parameters={"has_controls": bool(study.controls)}))}
    if study.controls:
        part = _controls_name(name)
        cohorts[part] = (study.controls, replace(manifest, title=part, links=Links(part_of=name)))
    for own in cohorts:
        store.check_free(own, "cohort", replace=overwrite)
    with store.together(replace=overwrite) as staged:
        for own, (cohort, own_manifest) in cohorts.items():
            staged.put(own, _described(own_manifest, cohort), _tables(store, cohort))
    return [store.get(own, "cohort") for own in cohorts]


def _controls_name(name: str) -> str:
    return f"{name}-controls"


def load_study(store: Store, name: str) -> Study:
    """A stored cohort, with the controls that were saved with it. If those are gone, the study has a warning."""
    dataset = store.get(name, "cohort")
    cases = load_cohort(dataset)
    # Earlier releases did not say, and could leave the controls of a cohort that was saved again without any.
    sets_controls_aside = bool((cases.entries["skip"] == "control").any())
    if not dataset.manifest.parameters.get("has_controls", sets_controls_aside):
        return Study(cases)
    if cause := store.scan()[1].get(_controls_name(name)):
        raise InputError(cause)
    parts = store.dependents(dataset, "cohort")
    if not parts:
        gone = f"{name} was saved with controls, which have since been removed or replaced. Only its cases are shown."
        return Study(cases, warnings=(gone,))
    controls = load_cohort(parts[0])
    dataset.check_current()  # both are of one saving
    return Study(cases, controls)


@lru_cache(maxsize=8)
def load_cohort(dataset: Dataset) -> Cohort:
    """One data set alone. `load_study` brings its controls too."""
    design = {field: dataset.manifest.parameters[field] for field in DESIGN}
    design |= {"assembly": dataset.manifest.assembly, "citation": dataset.manifest.credit.citation}
    design["provenance"] = dataset.manifest.parameters.get("provenance", "")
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
