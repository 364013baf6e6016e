"""Data sets of releases up to 0.2.0, which have no seal: what they belong to, and sealing them."""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256

from conatlas.data.dataset import Dataset
from conatlas.data.manifest import Links
from conatlas.data.seal import sealed_files, write_seal

# Checksums of a larger one would hold up the start, so they wait for `conatlas list --verify`.
MOST_BYTES_AT_START = 200_000_000


def with_links(datasets: Sequence[Dataset]) -> list[Dataset]:
    """The same data sets. Those without a seal get the links that their names, credits and digests show."""
    unsealed = [dataset for dataset in datasets if not dataset.seal]
    return [
        own if own.seal else replace(own, manifest=replace(own.manifest, links=_links(own, datasets, unsealed)))
        for own in datasets
    ]


def seal(dataset: Dataset) -> None:
    """Record the links that `with_links` found, and checksums of the files as they are now."""
    kind = dataset.manifest.kind
    size = sum((dataset.path / file).stat().st_size for file in sealed_files(dataset.path, kind))
    write_seal(dataset.path, kind, dataset.manifest.links, checksums=size <= MOST_BYTES_AT_START)


def _links(dataset: Dataset, datasets: Sequence[Dataset], unsealed: Sequence[Dataset]) -> Links:
    is_users = dataset.manifest.origin == "user"
    # What the product made never depends on a user's copy.
    others = [own for own in datasets if is_users or own.manifest.origin == dataset.manifest.origin]
    others = [own for own in others if own.name != dataset.name]
    wholes = [own.name for own in others if own in unsealed and _is_part(dataset, own)]
    if wholes:
        whole = max(wholes, key=len)
        return Links(part_of=whole) if is_users else Links((whole,))
    return Links(tuple(_sources(dataset, others)))


def _is_part(part: Dataset, whole: Dataset) -> bool:
    """Whether one command wrote both."""
    mine, theirs = part.manifest, whole.manifest
    if mine.credit != theirs.credit or not part.name.startswith(f"{whole.name}-"):
        return False
    ending = part.name.removeprefix(whole.name)
    match (mine.kind, theirs.kind, ending):
        case ("segmentation", "state_model", "-segments"):
            return _agree(part, whole, "model_digest")
        case ("cohort", "cohort", "-controls") | ("gene_sets", "constraint", "-constrained"):
            return mine.inputs == theirs.inputs
        case ("scores", "fitcons" | "fitconsd", _):
            facts = {key: value for key, value in mine.parameters.items() if key != "by_allele"}
            return facts == theirs.parameters
    return False


def _sources(dataset: Dataset, others: Sequence[Dataset]) -> list[str]:
    manifest = dataset.manifest
    match manifest.kind:
        case "segmentation" | "alleles":
            return _model(dataset, others)
        case "enrichment":
            for own in others:
                if own.name == _counted_in(dataset) and _agree(dataset, own, "model_digest"):
                    return [own.name, *_model(own, others)]
            return _model(dataset, others)
        case "state_changes" if manifest.origin == "user":
            return [_counted_in(dataset)]
        case "state_changes":
            return [own.name for own in others if _holds_totals(own, dataset)]
        case "fitconsd":
            twins = [own for own in others if own.manifest.kind == "fitcons" and own.manifest.origin == manifest.origin]
            return [own.name for own in twins if _agree(dataset, own, "classes_digest")]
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

    models = [own for own in others if own.manifest.kind == "state_model" and _agree(dataset, own, "model_digest")]
    return [max(models, key=rank).name] if models else []


def _agree(one: Dataset, other: Dataset, digest: str) -> bool:
    value = one.manifest.parameters.get(digest)
    return value is not None and value == other.manifest.parameters.get(digest)


def _counted_in(dataset: Dataset) -> str:
    return dataset.manifest.credit.source.partition(" against ")[0]


def _holds_totals(table: Dataset, changes: Dataset) -> bool:
    if table.manifest.kind != "alleles":
        return False
    digest = sha256((table.path / "changes.parquet").read_bytes()).hexdigest()
    return digest == changes.manifest.parameters.get("changes_digest")
