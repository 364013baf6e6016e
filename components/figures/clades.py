"""The columns of the emission heatmap: species, or clades that open into them."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
import pandas as pd

from conatlas.components.blocks import Spec
from conatlas.components.text import plain
from conatlas.components.theme import CATEGORIES, NULL

VERTEBRATE_CLADES = (
    "Primate",
    "Euarchontoglires",
    "Laurasiatheria",
    "Afrotheria",
    "Other mammals",
    "Aves",
    "Sarcopterygii",
    "Fish",
)
MOST_SPECIES_UNFOLDED = 20
NEIGHBOURHOODS = 10  # how many columns a model without clades gets


def clade_colours(clades: pd.Series) -> dict[str, str]:
    """The vertebrate clades keep their colours from model to model. Others take what is left."""
    present = clades.dropna().unique()
    fixed = {clade: colour for clade, colour in zip(VERTEBRATE_CLADES, CATEGORIES, strict=False) if clade in present}
    free = cycle([colour for colour in CATEGORIES if colour not in fixed.values()])
    return {clade: fixed.get(clade) or next(free) for clade in present}


def species_columns(species: pd.DataFrame) -> pd.DataFrame:
    """A column for each species, which has a name and a clade.

    A column has a `label`, a `meaning` for hovers, a `clade`, its `members`, and what a click on it `opens` or closes.
    """
    return pd.DataFrame(
        {
            "label": species["name"],
            "meaning": species["name"],
            "clade": species["clade"],
            "members": [[member] for member in species.index],
            "opens": None,
        }
    )


def clade_columns(species: pd.DataFrame, open_clades: Sequence[str]) -> pd.DataFrame:
    """As `species_columns`, but a clade that is not open is one column. It stands where its first species would."""
    parts = []
    for clade, members in species.groupby(_clades_or_neighbourhoods(species), sort=False):
        if len(members) == 1:
            parts.append(species_columns(members))
        elif clade in open_clades:
            parts.append(species_columns(members).assign(opens=clade))
        else:
            column = {
                "label": clade,
                "meaning": f"{clade}, mean of {len(members)} species",
                "clade": members["clade"].iloc[0],
                "members": members.index.tolist(),
                "opens": clade,
            }
            parts.append(pd.DataFrame([column], index=[clade]))
    return pd.concat(parts)


def _clades_or_neighbourhoods(species: pd.DataFrame) -> pd.Series:
    """Species without a clade are put with their neighbours, under the names of the first and the last."""
    has_clade = species["clade"].notna()
    names = species["name"][~has_clade]
    size = np.ceil(len(species) / NEIGHBOURHOODS)
    stretches = has_clade.cumsum()[~has_clade]
    neighbours = names.groupby([stretches, names.groupby(stretches).cumcount() // size])
    spans = neighbours.transform("first") + " to " + neighbours.transform("last")
    return species["clade"].astype(object).where(has_clade, spans)


def column_means(values: pd.DataFrame, columns: pd.DataFrame) -> pd.DataFrame:
    """From states x species to states x columns."""
    cells = values.to_numpy()
    means = [cells[:, values.columns.get_indexer(members)].mean(axis=1) for members in columns["members"]]
    return pd.DataFrame(np.column_stack(means), values.index, columns.index)


def clade_bar(columns: pd.DataFrame, colours: Mapping[str, str]) -> Spec:
    """A strip of colour above the columns. An open clade is one piece, which bears its name."""
    places = columns.assign(place=np.arange(len(columns)), opens=columns["opens"].fillna(""))
    is_same_piece = (places["opens"] != "") & (places["opens"] == places["opens"].shift())
    pieces = places.groupby((~is_same_piece).cumsum().to_numpy()).agg(
        middle=("place", "mean"), width=("place", "size"), clade=("clade", "first"), opens=("opens", "first")
    )
    names = pieces["clade"].fillna("").map(plain)
    return {
        "type": "bar",
        "x": pieces["middle"],
        "y": [1] * len(pieces),
        "width": pieces["width"],
        "marker": {"color": pieces["clade"].map(colours).fillna(NULL), "line": {"width": 0}},
        "text": names.where(pieces["width"] > 0.6 * names.str.len(), ""),
        "textposition": "inside",
        "insidetextanchor": "middle",
        "textangle": 0,
        "textfont": {"size": 11},
        "constraintext": "none",
        "customdata": [{"clade": clade} if clade else None for clade in pieces["opens"]],
        "showlegend": False,
        "hoverinfo": "text",
        "hovertext": names,
    }
