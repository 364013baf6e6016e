"""Lifting substitutions and regions from one human build to the other, with a stored chain."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.messages import fetch_hint
from conatlas.data.store import Store
from conatlas.pipeline.core.cells import per_distinct
from conatlas.pipeline.core.chromosomes import human_chromosome, is_chromosome, sequence_key
from conatlas.pipeline.core.intervals import NOWHERE, Intervals, clipped, merged
from conatlas.pipeline.genome.exome import build_of
from conatlas.pipeline.genome.variants.sites import substitutions
from conatlas.pipeline.io.chain import Link, Side

BASES = np.array(list("ACGT"))
COMPLEMENTS = np.array(list("TGCA"))
BLOCK_COLUMNS = ["chrom", "size", "start", "end", "target_chrom", "target_size", "target_start", "inverted"]


def chain_name(source: str, target: str) -> str:
    """The data set that leads from one build to the other, such as GRCh37-to-GRCh38."""
    return f"{build_of(source)}-to-{build_of(target)}"


def are_two_builds(first: str | None, second: str | None) -> bool:
    """Whether one is GRCh37 and the other GRCh38, under any of their names."""
    return {build_of(first), build_of(second)} == {"GRCh37", "GRCh38"}


def stored_chain(store: Store, source: str, target: str) -> Dataset:
    """The chain between the two builds, or an InputError that offers to fetch it."""
    name = chain_name(source, target)
    if not store.exists(name):
        raise InputError(
            f"To lift positions from {build_of(source)} to {build_of(target)}, download Ensembl's chain, which comes "
            f"with the published data{fetch_hint('published')}.",
            fetch="published",
        )
    return store.get(name, "chain")


def is_nuclear_chromosome(name: str) -> bool:
    """Whether all makers of a build agree on the sequence.

    They do not on the mitochondrion, which is another in hg19 than in GRCh37. Nor on patches and haplotypes, which
    Ensembl pads to their chromosome's length.
    """
    return is_chromosome(name) and sequence_key(name) != "MT"


def chain_blocks(links: Iterable[Link]) -> pd.DataFrame:
    """The table of a stored chain: its blocks between nuclear chromosomes, in order."""
    is_kept = lru_cache(maxsize=None)(is_nuclear_chromosome)
    rows = [
        (
            sequence_key(source.chrom),
            source.size,
            source.start,
            source.start + length,
            sequence_key(target.chrom),
            target.size,
            target.start,
            source.minus != target.minus,
        )
        for source, target, length in links
        if is_kept(source.chrom) and is_kept(target.chrom)
    ]
    return pd.DataFrame(rows, columns=BLOCK_COLUMNS).sort_values(["chrom", "start"], ignore_index=True)


@lru_cache(maxsize=2)
def _blocks(chain: Dataset) -> pd.DataFrame:
    return queries.table(chain, "blocks")[BLOCK_COLUMNS].sort_values("start", ignore_index=True)


def stored_links(chain: Dataset) -> Iterator[Link]:
    """A stored chain's blocks as `read_chain` gives a file's, in the order of the source."""
    rows = _blocks(chain).sort_values(["chrom", "start"]).itertuples(index=False)
    for chrom, size, start, end, target_chrom, target_size, target_start, inverted in rows:
        source = Side(chrom, size, minus=False, start=start)
        yield Link(source, Side(target_chrom, target_size, minus=inverted, start=target_start), end - start)


def lift_positions(chain: Dataset, chrom: pd.Series, start: pd.Series) -> pd.DataFrame:
    """The new `chrom` and `start` of single bases, and whether each is `inverted`. Those in no block get no row."""
    bases = pd.DataFrame(
        {"chrom": per_distinct(chrom, human_chromosome).astype("str"), "position": start.astype(np.int64)}
    ).sort_values("position")
    blocks = _blocks(chain).astype({"chrom": "str"})
    found = pd.merge_asof(bases, blocks, left_on="position", right_on="start", by="chrom").set_axis(bases.index)
    found = found[found["position"] < found["end"]]
    inverted = found["inverted"].astype(bool)
    offset = (found["position"] - found["start"]).mask(inverted, found["end"] - 1 - found["position"])
    new_start = (found["target_start"] + offset).astype(np.int64)
    return pd.DataFrame({"chrom": found["target_chrom"], "start": new_start, "inverted": inverted}).sort_index()


def lift_substitutions(chain: Dataset, sites: pd.DataFrame) -> pd.DataFrame:
    """Chrom, start, ref and alt on the other build, of the single-base changes that lift. They keep their index.

    In an inverted block, both alleles are complemented.
    """
    changes = substitutions(sites).query("kind == 'snv'")
    lifted = lift_positions(chain, sites["chrom"].loc[changes.index], changes["start"])
    for allele in ("ref", "alt"):
        numbers = changes[allele].loc[lifted.index].to_numpy()
        lifted[allele] = pd.array(np.where(lifted["inverted"], COMPLEMENTS[numbers], BASES[numbers]), dtype="str")
    return lifted.drop(columns="inverted")


def lift_regions(chain: Dataset, regions: Intervals | None) -> Intervals:
    """The bases of the other build to which these regions lift. None stands for the whole genome."""
    pieces = defaultdict(list)
    for source, target, length in stored_links(chain):
        within_block = np.array([[0, length]])
        if regions is not None:
            on_chromosome = regions.get(source.chrom, NOWHERE)
            within_block = clipped(on_chromosome, source.start, source.start + length) - source.start
        if target.minus:
            within_block = length - within_block[:, ::-1]
        if len(within_block):
            pieces[target.chrom].append(target.start + within_block)
    return {chrom: merged(np.concatenate(parts)) for chrom, parts in pieces.items()}
