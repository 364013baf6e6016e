"""Cohorts in the store."""

import dataclasses
from functools import lru_cache
from pathlib import Path

import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.manifest import Credit, Links, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.denovo.assembly import entries_evidence
from conatlas.pipeline.denovo.coding_mutations import coding_mutations
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.study import Study
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.stream import checksum

# The fields of a cohort that are parameters of its manifest.
PARAMETERS = ("trios", "males", "females", "sequencing", "simulated")


def save_cohort(store: Store, name: str, cohort: Cohort, manifest: Manifest, *, replace: bool = False) -> Dataset:
    """Keep the entries as written, so that any later analysis can read them its own way."""
    return store.put(name, _described(manifest, cohort), _tables(store, cohort), replace=replace)


def save_study(store: Store, name: str, study: Study, source: Source | Path, *, replace: bool) -> list[Dataset]:
    """Store a user's file. Its controls become a cohort of their own, NAME-controls, which is a part of NAME."""
    inputs = source.checksum() if isinstance(source, Source) else {source.name: checksum(source)}
    manifest = Manifest("cohort", name, Credit(f"Saved from {source.name}"), "user", study.cases.assembly, inputs)
    cohorts = {name: study.cases}
    groups = {"has_controls": bool(study.controls), "only_controls": study.holds_no_case}
    manifests = {name: dataclasses.replace(manifest, parameters=groups)}
    if study.controls:
        part = _controls_name(name)
        cohorts[part] = study.controls
        manifests[part] = dataclasses.replace(manifest, title=part, links=Links(part_of=name))

    for cohort_name in cohorts:
        store.check_free(cohort_name, "cohort", replace=replace)
    with store.together(replace=replace) as staged:
        for cohort_name, cohort in cohorts.items():
            staged.put(cohort_name, _described(manifests[cohort_name], cohort), _tables(store, cohort))
    return [store.get(cohort_name, "cohort") for cohort_name in cohorts]


def _controls_name(name: str) -> str:
    return f"{name}-controls"


def _described(manifest: Manifest, cohort: Cohort) -> Manifest:
    parameters = {name: getattr(cohort, name) for name in PARAMETERS}
    if cohort.provenance:
        parameters["provenance"] = cohort.provenance
    return dataclasses.replace(manifest, parameters=manifest.parameters | parameters)


def _tables(store: Store, cohort: Cohort) -> dict[str, pd.DataFrame]:
    return {"entries": cohort.entries, "mutations": coding_mutations(store, cohort).drop(columns="person")}


def load_study(store: Store, name: str) -> Study:
    """A stored cohort, with the controls that were saved with it. If those are gone, the study has a warning."""
    dataset = store.get(name, "cohort")
    cases = load_cohort(dataset)
    # Earlier releases did not say, and could leave the controls of a cohort that was saved again without any.
    sets_controls_aside = bool((cases.entries["skip"] == "control").any())
    if not dataset.manifest.parameters.get("has_controls", sets_controls_aside):
        return Study(cases)

    _, problems = store.scan()
    if _controls_name(name) in problems:
        raise InputError(problems[_controls_name(name)])
    parts = store.dependents(dataset, "cohort")
    if not parts:
        gone = f"{name} was saved with controls, which have since been removed or replaced. Only its cases are shown."
        return Study(cases, warnings=(gone,))
    controls = load_cohort(parts[0])
    dataset.check_current()  # so that both were saved together
    return Study(cases, controls)


@lru_cache(maxsize=8)
def load_cohort(dataset: Dataset) -> Cohort:
    """One data set alone. `load_study` brings its controls too."""
    return read_cohort(dataset)


def read_cohort(dataset: Dataset) -> Cohort:
    """The same for a single use: nothing of it stays in memory."""
    manifest = dataset.manifest
    return Cohort(
        dataset.title,
        queries.arrow_table(dataset, "entries").to_pandas().astype({"start": "Int64"}),
        assembly=manifest.assembly,
        citation=manifest.credit.citation,
        provenance=manifest.parameters.get("provenance", ""),
        **{name: manifest.parameters[name] for name in PARAMETERS},
    )


@lru_cache(maxsize=64)
def cohort_assembly(store: Store, dataset: Dataset) -> str | None:
    """The one that it was stored with, else the human build that its positions show."""
    if dataset.manifest.assembly:
        return dataset.manifest.assembly
    return entries_evidence(store, read_cohort(dataset).entries).build or None
