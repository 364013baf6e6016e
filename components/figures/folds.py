"""The cells of the heatmap's enrichment panel."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from conatlas.components.blocks import Spec
from conatlas.components.figures.state_rows import state_titles
from conatlas.components.text import plain
from conatlas.components.theme import DIVERGING, NULL, REDS

LOG2_LIMIT = 4
HATCHED = {"shape": "/", "size": 6, "solidity": 0.25, "fgcolor": NULL, "bgcolor": "#f4f6f9", "fgopacity": 1}


@dataclass(frozen=True, eq=False)
class FoldPanel:
    """States x annotations of the whole model, so that the colours do not depend on which states are shown."""

    folds: pd.DataFrame  # missing where there is no estimate
    why_missing: pd.DataFrame
    scale: str  # "fold" (one log scale for all) or "column" (each from its least to its greatest)

    @property
    def scale_title(self) -> str:
        """Of the colour bar."""
        return "Fold, by column" if self.scale == "column" else "Fold enrichment"

    @property
    def scale_ticks(self) -> Spec:
        """Of the colour bar."""
        if self.scale == "column":
            return {"tickvals": [0, 1], "ticktext": ["min", "max"]}
        return {"tickvals": [-4, -2, 0, 2, 4], "ticktext": ["≤ 1/16", "1/4", "1", "4", "≥ 16"]}

    def _shades(self) -> pd.DataFrame:
        folds = self.folds
        if self.scale == "column":
            return (folds - folds.min()) / (folds.max() - folds.min())
        return np.log2(folds.clip(2.0**-LOG2_LIMIT, 2.0**LOG2_LIMIT))

    def estimates(self, states: pd.Index) -> Spec:
        """A heatmap's values and colours for these states, with gaps where there is no estimate."""
        colouring = {"zmin": -LOG2_LIMIT, "zmax": LOG2_LIMIT, "colorscale": DIVERGING}
        if self.scale == "column":
            colouring = {"zmin": 0, "zmax": 1, "colorscale": REDS}
        hovers = self.folds.loc[states].map("{:.3g}-fold".format, na_action="ignore")
        return {"z": self._shades().loc[states], "hovertext": hovers, "hoverongaps": False, **colouring}

    def gaps(self, names: pd.Series) -> Spec | None:
        """A hatched box in each of those gaps, whose hover says why. `names` are by state. None if there is no gap."""
        states = names.index
        rows, columns = np.nonzero(self._shades().loc[states].isna().to_numpy())
        if not len(rows):
            return None
        unscaled = self.folds.map("{:.3g}-fold, and the column has no other value to scale it by".format)
        reasons = self.why_missing.where(self.folds.isna(), unscaled).loc[states].to_numpy()
        titles = state_titles(names)
        hovers = [
            f"<b>{titles[row]}</b><br>{plain(self.folds.columns[column])}<br>{reasons[row, column]}"
            for row, column in zip(rows, columns, strict=True)
        ]
        return {
            "type": "bar",
            "name": "No estimate",
            "x": columns,
            "width": 1,
            "base": rows - 0.5,
            "y": [1] * len(rows),
            "marker": {"pattern": HATCHED, "line": {"width": 0}},
            "customdata": states[rows],
            "hoverinfo": "text",
            "hovertext": hovers,
        }
