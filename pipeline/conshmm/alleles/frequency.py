"""The states of common variants' major and minor alleles (Arneson et al. 2020, Table S4)."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.pipeline.conshmm.alleles.lookup import WITH_STATES, reference_matches, variant_states
from conatlas.pipeline.conshmm.alleles.tables import coverage_text
from conatlas.pipeline.genome.variants.frequencies import frequencies, passed
from conatlas.pipeline.genome.variants.reading import VariantFile
from conatlas.pipeline.genome.variants.sites import check_reference_bases
from conatlas.pipeline.stats.counts import benjamini_hochberg
from conatlas.pipeline.stats.paired import paired_ratio

SITE = ["chrom", "start"]
TIED = 1e-9  # frequencies closer than this are equal
HIGHEST_SUM = 1.01  # of a site's frequencies, which may have been rounded up


@dataclass(frozen=True, eq=False)
class MajorMinor:
    """Each state's major and minor alleles, and what was counted."""

    by_state: pd.DataFrame
    fates: Counter[str]  # of the file's alternate alleles
    sites: int
    reference_is_minor: int  # at so many of the sites


def major_and_minor(dataset: Dataset, variants: VariantFile, least: float = 0.0) -> MajorMinor:
    """The major allele is a site's commonest, be it the reference's or not, and the minor is the next.

    A site's alleles may be on one line or on several in a row. `least` is the lowest minor frequency counted.
    Each state's ratio, major / minor, has Fieller's 95% interval and McNemar's exact test, two-sided.
    """
    states = dataset.manifest.parameters["states"]
    pairs = np.zeros((states + 1, states + 1), np.int64)  # sites, by major and minor state
    fates: Counter[str] = Counter()
    reference_is_minor = 0
    for alleles in _whole_sites(_usable_alleles(dataset, variants, fates)):
        sites = _two_commonest(alleles, variants.name)
        too_rare = sites["frequency"] < max(least, TIED)
        sites["fate"] = np.select([too_rare, sites["tied"]], ["too rare", "equally frequent alleles"], "counted")
        fates.update(alleles.join(sites["fate"], on=SITE)["fate"].value_counts().to_dict())
        counted = sites[sites["fate"] == "counted"]
        np.add.at(pairs, (counted["major"].to_numpy(int), counted["minor"].to_numpy(int)), 1)
        reference_is_minor += int(counted["reference_is_minor"].sum())
    if not pairs.any():
        why = ", ".join(f"{count:,} {fate}" for fate, count in fates.most_common())
        raise InputError(f"has no variant that can be counted ({why}). {coverage_text(dataset)}", variants.name)
    return MajorMinor(_state_tests(pairs), fates, sites=int(pairs.sum()), reference_is_minor=reference_is_minor)


def _usable_alleles(dataset: Dataset, variants: VariantFile, fates: Counter[str]) -> Iterator[pd.DataFrame]:
    """Each block's alleles that passed the filters and have states and a frequency. The rest are added to `fates`."""
    matches = np.zeros(2, np.int64)
    for block in variants.blocks():
        alleles = variant_states(dataset, block.sites)
        alleles = alleles.assign(frequency=frequencies(variants, block), alt=block.sites["alt"])
        matches += reference_matches(alleles)
        check_reference_bases(matches, dataset, variants.name)
        fate = alleles["status"].astype("str")
        fate = fate.mask(fate.isin(WITH_STATES) & alleles["frequency"].isna(), "no frequency")
        fate = fate.where(passed(variants, block), "filtered")
        is_usable = fate.isin(WITH_STATES)
        fates.update(fate[~is_usable].value_counts().to_dict())
        yield alleles[is_usable]


def _whole_sites(blocks: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """The same alleles. Those of a block's last site wait, since the next block may have more of them."""
    waiting = pd.DataFrame()
    for block in blocks:
        alleles = pd.concat([waiting, block], ignore_index=True)
        if len(alleles):
            at_last_site = (alleles[SITE] == alleles[SITE].iloc[-1]).all(axis=1)
            yield alleles[~at_last_site]
            waiting = alleles[at_last_site]
    if len(waiting):
        yield waiting


def _with_reference(alleles: pd.DataFrame, file: str) -> pd.DataFrame:
    """Every allele's state and frequency. The reference allele has what the alternate ones leave."""
    alleles = alleles.drop_duplicates([*SITE, "alt"])
    sites = alleles.groupby(SITE, as_index=False).agg(state=("ref_state", "first"), frequency=("frequency", "sum"))
    impossible = sites[sites["frequency"] > HIGHEST_SUM]
    if len(impossible):
        position = f"{impossible['chrom'].iloc[0]}:{impossible['start'].iloc[0] + 1:,}"
        raise InputError(f"has frequencies at {position} that add up to more than 1. Give each allele once.", file)
    reference = sites.assign(frequency=1 - sites["frequency"], is_ref=True)
    alternate = alleles.assign(state=alleles["alt_state"], is_ref=False)
    return pd.concat([reference, alternate[reference.columns]])


def _two_commonest(alleles: pd.DataFrame, file: str) -> pd.DataFrame:
    """For each site: its two commonest alleles' states, the second's frequency, and whether either rank is tied."""
    ranked = _with_reference(alleles, file).sort_values([*SITE, "frequency"], ascending=[True, True, False])
    ranked = ranked.set_index(SITE)
    rank = ranked.groupby(SITE).cumcount()
    major, minor, third = (ranked[rank == place] for place in range(3))
    major_lead = major["frequency"] - minor["frequency"]
    minor_lead = minor["frequency"] - third["frequency"].reindex(minor.index)
    return pd.DataFrame(
        {
            "major": major["state"],
            "minor": minor["state"],
            "frequency": minor["frequency"],
            "reference_is_minor": minor["is_ref"],
            "tied": (major_lead < TIED) | (minor_lead < TIED),
        }
    )


def _state_tests(pairs: np.ndarray) -> pd.DataFrame:
    counts = {"major": pairs.sum(axis=1), "minor": pairs.sum(axis=0), "both": np.diag(pairs)}
    table = pd.DataFrame({"state": np.arange(len(pairs)), **counts}).query("major + minor > 0")
    table = table.assign(**paired_ratio(table["major"], table["minor"], table["both"]))
    table["log10_q"] = benjamini_hochberg(table["log10_p"])
    return table.reset_index(drop=True)
