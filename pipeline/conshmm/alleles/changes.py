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
from conatlas.pipeline.conshmm.alleles.tables import NEEDS_REFERENCE, coverage_text
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.core.intervals import Intervals, clipped, inside
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.io.enrichments import annotation_label
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.stream import checksum
from conatlas.pipeline.stats.counts import binomial_interval, hypergeometric_upper

PAIR = ["state", "alt_state"]
EVERYWHERE = "All covered bases"


def changes_by_chromosome(dataset: Dataset) -> pd.DataFrame:
    """The stored counts of possible substitutions. A table without reference bases has none, and is refused."""
    table = queries.table(dataset, "changes")
    if table.empty:
        raise InputError(NEEDS_REFERENCE, dataset.name)
    return table


@lru_cache(maxsize=4)
def all_changes(dataset: Dataset) -> pd.DataFrame:
    """State, alt_state and the number of possible substitutions, over all covered bases."""
    return changes_by_chromosome(dataset).groupby(PAIR, as_index=False)["substitutions"].sum()


def change_counts(everywhere: pd.DataFrame, states: pd.Index) -> pd.DataFrame:
    """`all_changes` as reference states x alternate states, both in the order given."""
    counts = everywhere.set_index(PAIR)["substitutions"].unstack(fill_value=0)
    return counts.reindex(states, fill_value=0).reindex(columns=states, fill_value=0)


def commonest_pair(everywhere: pd.DataFrame, state: int | None = None) -> tuple[int, int]:
    """The commonest change in `all_changes`, from `state` if that is given. If nothing changes, a state twice."""
    if state is not None:
        everywhere = everywhere[everywhere["state"] == state]
        if everywhere.empty:
            return state, state
    pairs = everywhere.assign(is_change=everywhere["state"] != everywhere["alt_state"])
    commonest = pairs.sort_values(["is_change", "substitutions"]).iloc[-1]
    return int(commonest["state"]), int(commonest["alt_state"])


def changes_within(
    dataset: Dataset, annotations: Mapping[str, Intervals], progress: Progress = lambda *_: None
) -> pd.DataFrame:
    """The `changes` table for the bases of each annotation, in one pass over the row groups that they touch."""
    from conatlas.pipeline.conshmm.alleles.tally import ChangeCounter  # it loads numba

    frames = [changes_by_chromosome(dataset).iloc[:0].assign(annotation="")]
    reader = AlleleReader(dataset)
    counters = {name: ChangeCounter(dataset.manifest.parameters["states"]) for name in annotations}
    for done, chrom in enumerate(reader.table.chromosomes):
        key = sequence_key(chrom)
        here = {name: intervals[key] for name, intervals in annotations.items() if key in intervals}
        _, starts, ends = reader.table.index(chrom)
        for start, end in zip(starts, ends, strict=True):
            progress(done, len(reader.table.chromosomes), chrom)
            in_group = {name: clipped(intervals, start, end) for name, intervals in here.items()}
            touching = {name: intervals for name, intervals in in_group.items() if len(intervals)}
            if not touching:
                continue
            bases = reader.between(chrom, start - 1, end + 1)  # with the neighbours that give context
            for name, intervals in touching.items():
                counters[name].add(bases, inside(bases.start, intervals))
        frames += [counters[name].take().assign(chrom=chrom, annotation=name) for name in here]
    table = pd.concat(frames, ignore_index=True)
    if table.empty:
        raise InputError(f"{some(annotations)} overlaps no covered base. {coverage_text(dataset)}")
    return table


def changes_by_annotation(dataset: Dataset, annotations: Mapping[str, Intervals]) -> pd.DataFrame:
    """Annotation, state, alt_state and substitutions. Annotations' names lose their files' endings."""
    table = changes_within(dataset, {annotation_label(name): intervals for name, intervals in annotations.items()})
    return table.groupby(["annotation", *PAIR], as_index=False, sort=False)["substitutions"].sum()


def save_changes(
    store: Store, name: str, dataset: Dataset, paths: Sequence[Path | Source], table: pd.DataFrame, *, replace: bool
) -> Dataset:
    """Store the counts of `changes_by_annotation`, as made with `dataset` from the annotations in `paths`."""
    inputs: dict[str, str] = {}
    for path in paths:
        inputs |= path.checksum() if isinstance(path, Source) else {path.name: checksum(path)}
    credit = Credit(f"{dataset.name} against {some(path.name for path in paths)}")
    manifest = Manifest(
        "state_changes",
        name,
        credit,
        assembly=dataset.manifest.assembly,
        inputs=inputs,
        parameters={"changes_digest": changes_digest(dataset)},
        links=Links(depends_on=(dataset.name,)),
    )
    return store.put(name, manifest, {"changes": table}, replace=replace)


def changes_digest(dataset: Dataset) -> str:
    """Counts within annotations belong with these very totals, not with a later table of the same name."""
    return checksum(dataset.path / "changes.parquet")


def stored_changes(store: Store, dataset: Dataset) -> list[tuple[str, pd.DataFrame]]:
    """The counts within annotations that name this allele table, each with its data set's name."""
    digest = changes_digest(dataset)
    return [
        (counted.name, queries.table(counted, "changes"))
        for counted in store.dependents(dataset, "state_changes")
        if counted.manifest.parameters["changes_digest"] == digest
    ]


def combined(tables: Sequence[tuple[str, pd.DataFrame]]) -> pd.DataFrame:
    """Several sources' counts as one table. An annotation whose name is taken gets its source's in brackets."""
    frames = [pd.DataFrame({"annotation": pd.Series(dtype="str"), "state": 0, "alt_state": 0, "substitutions": 0})]
    taken: set[str] = set()
    for source, table in tables:
        names = table["annotation"]
        names = names.mask(names.isin(taken), names + f" ({source})")
        taken.update(names.unique())
        frames.append(table.assign(annotation=names))
    return pd.concat(frames, ignore_index=True)


def pair_tests(
    everywhere: pd.DataFrame, annotated: pd.DataFrame, states: int, only: tuple[int, int] | None = None
) -> pd.DataFrame:
    """For each annotation and pair of states, or `only` one pair: changed / the reference state's substitutions there.

    The interval is the exact binomial one, at 95%. The test is that of Arneson et al. 2020: the upper tail of the
    hypergeometric, with the annotation's substitutions as a draw from all of that reference state. The paper
    multiplies p by the number of states. With several annotations it is multiplied by their number too.
    """
    pairs = everywhere.rename(columns={"substitutions": "all_changed"})
    pairs["all_substitutions"] = pairs.groupby("state")["all_changed"].transform("sum")
    if only:
        pairs = pairs[(pairs[PAIR] == list(only)).all(axis=1)]
    counts = pd.concat([everywhere.assign(annotation=EVERYWHERE), annotated], ignore_index=True)
    totals = counts.groupby(["annotation", "state"], as_index=False, sort=False)["substitutions"].sum()
    table = totals.merge(pairs).merge(counts.rename(columns={"substitutions": "changed"}), how="left")
    changed = table["changed"].fillna(0).astype(np.int64)
    drawn = table["substitutions"]
    low, high = binomial_interval(changed, drawn)
    log10_p = hypergeometric_upper(changed, drawn, table["all_changed"], table["all_substitutions"])
    log10_p[table["annotation"] == EVERYWHERE] = np.nan
    tests = states * max(1, annotated["annotation"].nunique())
    return table[["annotation", *PAIR]].assign(
        changed=changed,
        substitutions=drawn,
        frequency=changed / drawn,
        low=low,
        high=high,
        log10_p=log10_p,
        bonferroni_log10_p=np.minimum(0, log10_p + np.log10(tests)),
    )
