"""The data sets that an alignment's folder gives, and how far they have come.

Their manifests' parameters hold `files`, the sequences in each file that has been read, and `missing`, the
chromosomes that are still to do.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.growing import adopt_chromosomes, joined_summaries
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states.stored_models import made_with
from conatlas.pipeline.core.assemblies import is_excerpt
from conatlas.pipeline.datasets.atlas.catalogue import AlignmentFolder, Choice

MOST_NAMED_IN_TITLE = 3


def dataset_names(alignment: AlignmentFolder, choice: Choice) -> dict[str, str]:
    """By kind, the data sets that grow by chromosomes. Exons have their own, so that the two are never mixed."""
    stem = f"{alignment.name}-exons" if choice.exons_only else alignment.name
    names = {"segmentation": f"{stem}-segments"}
    if alignment.published_model:
        names["alleles"] = f"{stem}-alleles"
    return names


def check_not_users(store: Store, names: Sequence[str]) -> None:
    """Refuse to overwrite, or to build on, a user's data set that has one of these names."""
    datasets, _ = store.scan()
    for dataset in datasets:
        if dataset.name in names and dataset.manifest.origin == "user":
            raise InputError(f"“{dataset.name}” is a data set of your own. Remove it first to get this one.")


def stored_model(store: Store, alignment: AlignmentFolder) -> Dataset | None:
    """The alignment's published model, or the one that an earlier fetch learned."""
    return next((model for model in store.datasets("state_model") if model.name == alignment.model_name), None)


def begun(store: Store, alignment: AlignmentFolder, choice: Choice) -> dict[str, Dataset]:
    """By kind, those of `dataset_names` that a fetch has made with the model that is now in the store."""
    model = stored_model(store, alignment)
    if model is None:
        return {}
    return {
        kind: dataset
        for kind, name in dataset_names(alignment, choice).items()
        for dataset in made_with(store, model, kind)
        if dataset.name == name and dataset.manifest.origin != "user"
    }


def done_sequences(store: Store, alignment: AlignmentFolder, choice: Choice) -> list[str]:
    """Those that each of the data sets has, in the order in which they came."""
    datasets = begun(store, alignment, choice)
    if len(datasets) < len(dataset_names(alignment, choice)):
        return []
    first, *others = (queries.table(dataset, "sequences")["chrom"].tolist() for dataset in datasets.values())
    return [chrom for chrom in first if all(chrom in other for other in others)]


def is_complete(store: Store, alignment: AlignmentFolder, choice: Choice) -> bool:
    """Whether each of the data sets has every chromosome."""
    datasets = begun(store, alignment, choice).values()
    finished = [dataset for dataset in datasets if not dataset.manifest.parameters["missing"]]
    return len(finished) == len(dataset_names(alignment, choice))


def join(staged: Store, old: Dataset | None, new: Dataset, chromosomes: Sequence[str]) -> None:
    """Write a data set with the chromosomes of both. Once it has all of `chromosomes`, its title names none."""
    tables = joined_summaries(old, new)
    sequences = tables["sequences"]
    bases = int(tables["coverage" if "coverage" in tables else "regions"]["bases"].sum())
    done = sequences["chrom"].tolist()
    missing = [chrom for chrom in chromosomes if chrom not in done]
    earlier = old.manifest if old else new.manifest
    if earlier.parameters.get("species") != new.manifest.parameters.get("species"):
        raise InputError(f"“{new.name}” was replaced while this ran. Fetch it again.")
    files: Mapping[str, list[str]] = earlier.parameters["files"] | new.manifest.parameters["files"]
    facts = {
        "bases": bases,
        "excerpt": is_excerpt(new.manifest.assembly or "", bases, int(sequences["size"].sum())),
        "files": files,
        "missing": missing,
    }
    manifest = replace(
        new.manifest,
        title=f"{new.title}: {some(done, MOST_NAMED_IN_TITLE)}" if missing else new.title,
        inputs=earlier.inputs | new.manifest.inputs,
        parameters=new.manifest.parameters | facts,
    )
    with staged.draft(new.name, manifest) as draft:
        adopt_chromosomes(draft, old, new)
        for name, table in tables.items():
            draft.write(name, table)
