"""How often windows around a base, as in Arneson et al. 2020, give its exact state."""

from collections.abc import Iterator

import pandas as pd

from conatlas.components.blocks import About, Chart
from conatlas.components.figures import alleles as figures
from conatlas.pipeline.conshmm.alleles.tables import window_agreement


def agreement_chart(
    agreement: pd.DataFrame | None, about: About, *, initial_from_segmentation: bool
) -> Iterator[Chart]:
    """There is no chart for a run that did not measure the agreement."""
    if agreement is None:
        return
    initial = "each state's share of a segmentation" if initial_from_segmentation else "the model's own"
    sampled = agreement["sampled"].iloc[0]
    method = f"{sampled:,} random substitutions, with 95% intervals. Initial probabilities: {initial}."
    yield figures.window_agreement(window_agreement(agreement), method, about)
