"""How often a substitution changes the state, everywhere and within annotations (Arneson et al. 2020, Figure 2)."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.alleles import AlleleReader
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.manifest import Credit, Links, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.tables import NEEDS_LETTERS, coverage_text
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.core.intervals import Intervals, clipped, inside
from conatlas.pipeline.io.enrichments import annotation_label
from conatlas.pipeline.io.stream import checksum
from conatlas.pipeline.stats.counts import binomial_interval, hypergeometric_upper

PAIR = ["state", "alt_state"]
EVERYWHERE = "All covered bases"


def changes_by_chromosome(dataset: Dataset) -> pd.DataFrame:
    if (table := queries.table(dataset, "changes")).empty:
        raise InputError(NEEDS_LETTERS, dataset.name)
    return table


@lru_cache(maxsize=4)
def all_changes(dataset: Dataset) -> pd.DataFrame:
    return changes_by_chromosome(dataset).groupby(PAIR, as_index=False)["substitutions"].sum()


def changes_within(dataset: Dataset, annotations: Mapping[str, Intervals]) -> pd.DataFrame:
    """The `changes` table for the bases of each annotation, in one pass over the row groups that they touch."""
    from conatlas.pipeline.conshmm.alleles.tally import ChangeCounter

    frames = [changes_by_chromosome(dataset).iloc[:0].assign(annotation="")]
    reader = AlleleReader(dataset)
    counters = {name: ChangeCounter(dataset.manifest.parameters["states"]) for name in annotations}
    for chrom in reader.table.chromosomes:
        key, (_, starts, ends) = sequence_key(chrom), reader.table.index(chrom)
        here = {name: intervals[key] for name, intervals in annotations.items() if key in intervals}
        for start, end in zip(starts, ends, strict=True):
            if touched := {name: cut for name, own in here.items() if len(cut := clipped(own, start, end))}:
                bases = reader.between(chrom, start - 1, end + 1)
                for name, own in touched.items():
                    counters[name].add(bases, inside(bases.start, own))
        frames += [counters[name].take().assign(chrom=chrom, annotation=name) for name in here]
    if (table := pd.concat(frames, ignore_index=True)).empty:
        raise InputError(f"{some(annotations)} overlaps no covered base. {coverage_text(dataset)}")
    return table


def changes_by_annotation(dataset: Dataset, annotations: Mapping[str, Intervals]) -> pd.DataFrame:
    table = changes_within(dataset, {annotation_label(name): own for name, own in annotations.items()})
    return table.groupby(["annotation", *PAIR], as_index=False, sort=False)["substitutions"].sum()


def save_changes(
    store: Store, name: str, dataset: Dataset, paths: Sequence[Path], table: pd.DataFrame, *, overwrite: bool
) -> Dataset:
    credit = Credit(f"{dataset.name} against {some(path.name for path in paths)}")
    manifest = Manifest(
        "state_changes",
        name,
        credit,
        assembly=dataset.manifest.assembly,
        inputs={path.name: checksum(path) for path in paths},
        parameters={"changes_digest": changes_digest(dataset)},
        links=Links((dataset.name,)),
    )
    return store.put(name, manifest, {"changes": table}, replace=overwrite)


def changes_digest(dataset: Dataset) -> str:
    """Counts within annotations belong with these very totals, not with a later table of the same name."""
    return checksum(dataset.path / "changes.parquet")


def stored_changes(store: Store, dataset: Dataset) -> list[tuple[str, pd.DataFrame]]:
    """The counts within annotations that name this allele table, each with its data set's name."""
    digest = changes_digest(dataset)
    found = store.dependents(dataset, "state_changes")
    return [(d.name, queries.table(d, "changes")) for d in found if d.manifest.parameters["changes_digest"] == digest]


def combined(tables: Sequence[tuple[str, pd.DataFrame]]) -> pd.DataFrame:
    """An annotation whose name is taken gets its source's in brackets."""
    frames = [pd.DataFrame({"annotation": pd.Series(dtype="str"), **dict.fromkeys([*PAIR, "substitutions"], 0)})]
    for source, table in tables:
        taken = table["annotation"].isin({name for frame in frames for name in frame["annotation"].unique()})
        frames.append(table.assign(annotation=table["annotation"].mask(taken, table["annotation"] + f" ({source})")))
    return pd.concat(frames, ignore_index=True)


def pair_tests(
    everywhere: pd.DataFrame, annotated: pd.DataFrame, states: int, only: tuple[int, int] | None = None
) -> pd.DataFrame:
    """For each annotation and pair of states: `changed` of the reference state's `substitutions` there.

    The test is the paper's: the annotation's substitutions as a draw from all of that reference state. The paper
    multiplies p by the number of states. With several annotations it is multiplied by their number too.
    """
    pairs = everywhere.rename(columns={"substitutions": "all_changed"})
    pairs["all_substitutions"] = pairs.groupby("state")["all_changed"].transform("sum")
    pairs = pairs[(pairs[PAIR] == list(only)).all(axis=1)] if only else pairs
    counts = pd.concat([everywhere.assign(annotation=EVERYWHERE), annotated], ignore_index=True)
    totals = counts.groupby(["annotation", "state"], as_index=False, sort=False)["substitutions"].sum()
    table = totals.merge(pairs).merge(counts.rename(columns={"substitutions": "changed"}), how="left")
    changed, drawn = table["changed"].fillna(0).astype(np.int64), table["substitutions"]
    low, high = binomial_interval(changed, drawn)
    log10_p = hypergeometric_upper(changed, drawn, table["all_changed"], table["all_substitutions"])
    log10_p[table["annotation"] == EVERYWHERE] = np.nan
    tests = states * max(1, annotated["annotation"].nunique())
    estimates = {"frequency": changed / drawn, "low": low, "high": high, "log10_p": log10_p}
    return table[["annotation", *PAIR]].assign(
        changed=changed,
        substitutions=drawn,
        **estimates,
        bonferroni_log10_p=np.minimum(0, log10_p + np.log10(tests)),
    )
