"""Data sets of releases up to 0.2.0, which have no seal: what they belong to, and sealing them."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from conatlas.data.dataset import Dataset
from conatlas.data.manifest import Links
from conatlas.data.privacy import is_public, make_private
from conatlas.data.seal import SEAL, sealed_files, write_seal

# Checksums of a larger one would hold up the start, so they wait for `conatlas list --verify`.
MOST_BYTES_AT_START = 200_000_000


def with_links(datasets: Sequence[Dataset]) -> list[Dataset]:
    """The same data sets. Those without a seal get the links that their names, credits and digests show."""
    unsealed = [dataset for dataset in datasets if not dataset.seal]
    linked = []
    for dataset in datasets:
        if dataset.seal:
            linked.append(dataset)
        else:
            manifest = replace(dataset.manifest, links=_links(dataset, datasets, unsealed))
            linked.append(replace(dataset, manifest=manifest))
    return linked


def needs_seal(dataset: Dataset) -> bool:
    """Whether it has none, and this account may write one."""
    return not dataset.seal and os.access(dataset.path, os.W_OK)


def seal(dataset: Dataset) -> None:
    """Record the links that `with_links` found, and checksums of the files as they are now."""
    kind = dataset.manifest.kind
    size = sum((dataset.path / file).stat().st_size for file in sealed_files(dataset.path, kind))
    write_seal(dataset.path, kind, dataset.manifest.links, checksums=size <= MOST_BYTES_AT_START)


def close_to_others(folders: Iterable[Path]) -> None:
    """Make private what a user added with an earlier release, which left it open to other accounts."""
    for folder in folders:
        with suppress(OSError):  # it is another account's
            if not (folder / SEAL).exists() and _is_dataset(folder) and not is_public(folder):
                make_private(folder)


def _is_dataset(folder: Path) -> bool:
    """A store's folder may hold other programs' folders, with manifests of their own."""
    return any(folder.glob("*.parquet")) and b"format_version" in (folder / "manifest.json").read_bytes()


def _links(dataset: Dataset, datasets: Sequence[Dataset], unsealed: Sequence[Dataset]) -> Links:
    origin = dataset.manifest.origin
    others = [other for other in datasets if other.name != dataset.name]
    if origin != "user":  # what the product made never depends on a user's copy
        others = [other for other in others if other.manifest.origin == origin]
    wholes = [other.name for other in others if other in unsealed and _is_part(dataset, other)]
    if not wholes:
        return Links(depends_on=tuple(_sources(dataset, others)))
    whole = max(wholes, key=len)
    return Links(part_of=whole) if origin == "user" else Links(depends_on=(whole,))


def _is_part(part: Dataset, whole: Dataset) -> bool:
    """Whether one command wrote both."""
    if part.manifest.credit != whole.manifest.credit or not part.name.startswith(f"{whole.name}-"):
        return False
    ending = part.name.removeprefix(whole.name)
    match (part.manifest.kind, whole.manifest.kind, ending):
        case ("segmentation", "state_model", "-segments"):
            return _agree(part, whole, "model_digest")
        case ("cohort", "cohort", "-controls") | ("gene_sets", "constraint", "-constrained"):
            return part.manifest.inputs == whole.manifest.inputs
        case ("scores", "fitcons" | "fitconsd", _):
            facts = {key: value for key, value in part.manifest.parameters.items() if key != "by_allele"}
            return facts == whole.manifest.parameters
    return False


def _sources(dataset: Dataset, others: Sequence[Dataset]) -> list[str]:
    manifest = dataset.manifest
    match manifest.kind:
        case "segmentation" | "alleles":
            return _model(dataset, others)
        case "enrichment":
            for other in others:
                if other.name == _counted_in(dataset) and _agree(dataset, other, "model_digest"):
                    return [other.name, *_model(other, others)]
            return _model(dataset, others)
        case "state_changes" if manifest.origin == "user":
            return [_counted_in(dataset)]
        case "state_changes":
            return [other.name for other in others if _holds_totals(other, dataset)]
        case "fitconsd":
            twins = [twin for twin in _of_kind(others, "fitcons") if twin.manifest.origin == manifest.origin]
            return [twin.name for twin in twins if _agree(dataset, twin, "classes_digest")]
        case "score_model" if manifest.parameters.get("alleles"):
            return [manifest.parameters["alleles"]]
        case "scores" if manifest.credit.source.startswith("The model "):
            return [manifest.credit.source.removeprefix("The model ")]
    return []


def _model(dataset: Dataset, others: Sequence[Dataset]) -> list[str]:
    """Among models of the same emissions: the one that it is named after, else a user's before the product's."""
    if dataset.manifest.kind == "segmentation" and dataset.manifest.credit.source.startswith("Imported from"):
        return [dataset.name.removesuffix("-segments")]  # it came with that model, even if that is gone

    def rank(model: Dataset) -> tuple[int, bool]:
        shared = len(model.name) if dataset.name.startswith(f"{model.name}-") else 0
        return shared, model.manifest.origin == "user"

    models = [model for model in _of_kind(others, "state_model") if _agree(dataset, model, "model_digest")]
    return [max(models, key=rank).name] if models else []


def _of_kind(datasets: Sequence[Dataset], kind: str) -> list[Dataset]:
    return [dataset for dataset in datasets if dataset.manifest.kind == kind]


def _agree(one: Dataset, other: Dataset, digest: str) -> bool:
    value = one.manifest.parameters.get(digest)
    return value is not None and value == other.manifest.parameters.get(digest)


def _counted_in(dataset: Dataset) -> str:
    """The name that opens a credit such as "toy-alleles against peaks.bed"."""
    name, _, _ = dataset.manifest.credit.source.partition(" against ")
    return name


def _holds_totals(table: Dataset, changes: Dataset) -> bool:
    if table.manifest.kind != "alleles":
        return False
    digest = sha256((table.path / "changes.parquet").read_bytes()).hexdigest()
    return digest == changes.manifest.parameters.get("changes_digest")
