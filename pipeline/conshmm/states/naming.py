"""Plain names for a model's states and groups."""

import pandas as pd


def state_names(aligned: pd.DataFrame, matched: pd.DataFrame) -> pd.Series:
    """By row: how many species align, and how many match."""
    aligning = aligned.mean(axis=1).map("{:.0%} of species align".format)
    return aligning + matched.mean(axis=1).map(", {:.0%} match".format)
