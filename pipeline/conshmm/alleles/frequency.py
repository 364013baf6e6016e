"""The states of common variants' major and minor alleles (Arneson et al. 2020, Table S4)."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.pipeline.conshmm.alleles.lookup import PLACED, letter_counts, variant_states
from conatlas.pipeline.conshmm.alleles.tables import coverage_text
from conatlas.pipeline.genome.variants.frequencies import frequencies, passed
from conatlas.pipeline.genome.variants.reading import VariantFile
from conatlas.pipeline.genome.variants.sites import check_letters
from conatlas.pipeline.stats.counts import benjamini_hochberg
from conatlas.pipeline.stats.paired import paired_ratio

SITE = ["chrom", "start"]
TIED = 1e-9


@dataclass(frozen=True, eq=False)
class MajorMinor:
    by_state: pd.DataFrame
    fates: Counter[str]  # of the file's alternate alleles
    sites: int
    reference_is_minor: int


def _ranked(alleles: pd.DataFrame, file: str) -> pd.DataFrame:
    """For each position: its two commonest alleles' states, the second's frequency, and whether any rank is tied."""
    alleles = alleles.drop_duplicates([*SITE, "alt"])
    reference = alleles.groupby(SITE, as_index=False).agg(state=("ref_state", "first"), frequency=("frequency", "sum"))
    if len(over := reference[reference["frequency"] > 1.01]):
        at = f"{over['chrom'].iloc[0]}:{over['start'].iloc[0] + 1:,}"
        raise InputError(f"has frequencies at {at} that add up to more than 1. Give each allele once.", file)
    reference = reference.assign(frequency=1 - reference["frequency"], is_ref=True)
    every = pd.concat([reference, alleles.assign(state=alleles["alt_state"], is_ref=False)[reference.columns]])
    every = every.sort_values([*SITE, "frequency"], ascending=[True, True, False]).set_index(SITE)
    rank = every.groupby(SITE).cumcount()
    major, minor, third = (every[rank == place] for place in range(3))
    gaps = major["frequency"] - minor["frequency"], minor["frequency"] - third["frequency"].reindex(minor.index)
    return pd.DataFrame(
        {
            "major": major["state"],
            "minor": minor["state"],
            "frequency": minor["frequency"],
            "reference_is_minor": minor["is_ref"],
            "tied": (gaps[0] < TIED) | (gaps[1] < TIED),
        }
    )


def _counted(alleles: pd.DataFrame, least: float, file: str, fates: Counter[str], pairs: np.ndarray) -> int:
    """Add to `fates` and to `pairs` of major and minor state. Returns at how many sites the reference is minor."""
    sites = _ranked(alleles, file)
    rules = [sites["frequency"] < max(least, TIED), sites["tied"]]
    sites["fate"] = np.select(rules, ["too rare", "equally frequent alleles"], "counted")
    fates.update(alleles.join(sites["fate"], on=SITE)["fate"].value_counts().to_dict())
    sites = sites[sites["fate"] == "counted"]
    np.add.at(pairs, (sites["major"].to_numpy(int), sites["minor"].to_numpy(int)), 1)
    return int(sites["reference_is_minor"].sum())


def major_and_minor(dataset: Dataset, variants: VariantFile, least: float = 0.0) -> MajorMinor:
    """The major allele is a site's commonest, be it the reference's or not, and the minor is the next.

    A site's alleles may be on one line or on several in a row. `least` is the lowest minor frequency counted.
    """
    states = dataset.manifest.parameters["states"]
    pairs, letters = np.zeros((states + 1, states + 1), np.int64), np.zeros(2, np.int64)
    fates: Counter[str] = Counter()
    waiting, reference_is_minor = pd.DataFrame(), 0
    for block in variants.blocks():
        found = variant_states(dataset, block.sites).assign(frequency=frequencies(variants, block))
        check_letters(letters := letters + letter_counts(found), dataset, variants.name)
        fate = found["status"].astype("str")
        fate = fate.mask(fate.isin(PLACED) & found["frequency"].isna(), "no frequency")
        fate = fate.where(passed(variants, block), "filtered")
        fates.update(fate[~fate.isin(PLACED)].value_counts().to_dict())
        alleles = pd.concat([waiting, found.assign(alt=block.sites["alt"])[fate.isin(PLACED)]], ignore_index=True)
        if len(alleles):
            # The last site's other alleles may be in the next block.
            last = (alleles[SITE] == alleles[SITE].iloc[-1]).all(axis=1)
            reference_is_minor += _counted(alleles[~last], least, variants.name, fates, pairs)
            waiting = alleles[last]
    if len(waiting):
        reference_is_minor += _counted(waiting, least, variants.name, fates, pairs)
    if not pairs.any():
        why = ", ".join(f"{count:,} {fate}" for fate, count in fates.most_common())
        raise InputError(f"has no variant that can be counted ({why}). {coverage_text(dataset)}", variants.name)
    table = pd.DataFrame({"state": np.arange(states + 1), "major": pairs.sum(axis=1), "minor": pairs.sum(axis=0)})
    table = table.assign(both=np.diag(pairs)).query("major + minor > 0")
    table = table.assign(**paired_ratio(table["major"], table["minor"], table["both"]))
    table["log10_q"] = benjamini_hochberg(table["log10_p"])
    return MajorMinor(table.reset_index(drop=True), fates, int(pairs.sum()), reference_is_minor)
