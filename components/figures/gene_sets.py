"""Figures of gene-set enrichment."""

import numpy as np
import pandas as pd

from components import text
from components.blocks import About, Chart
from components.figures.estimates import estimate_rows, rows_height
from components.figures.marks import key
from components.text import p_label, plain
from components.theme import INK, class_colour, class_name, class_phrase

MOST_ROWS = 20


def set_bars(table: pd.DataFrame, name: str, about: About, go: bool = False) -> Chart:
    """One class's tested sets, best first."""
    shown = table.head(MOST_ROWS)
    rows = shown.assign(label=shown["title"], value=shown["fold"], low=shown["fold_low"], high=shown["fold_high"])
    rows["note"] = [
        f"{row.observed:,} vs {text.amount(row.expected)}, in {row.genes_hit:,} gene{'s' * (row.genes_hit != 1)}; "
        f"<b>{row.fold:.2f}×</b>; " + (p_label(row.log10_q, "q =") if go else p_label(row.log10_p))
        for row in shown.itertuples()
    ]
    data, layout = estimate_rows(rows, "Share of mutations in the set / its share of the rate", bars=True)
    method = (
        f"Binomial test of {shown['total'].iloc[0]:,} {class_phrase(name)} mutations, upper tail, with exact 95% "
        "intervals. Right: mutations in the set, observed vs expected."
    )
    if len(table) > len(shown):
        method += f" The best {len(shown)} of {len(table):,} sets."
    if go:
        method += " q is the false discovery rate over all of them."
    if "matched_fold" in shown:
        diamonds = key("Matched for gene length", "#ffffff", "diamond")
        diamonds["marker"] |= {"size": 9, "line": {"color": INK, "width": 1.3}}
        diamonds |= {"x": shown["matched_fold"], "y": np.arange(len(shown)), "hoverinfo": "text"}
        diamonds["hovertext"] = [
            f"Matched for length: {text.fixed(row.matched_fold)}×, {p_label(row.matched_log10_p)}"
            for row in shown.itertuples()
        ]
        data += [key(plain(class_name(name)), class_colour(name)), diamonds]
        layout["showlegend"] = True
    title = f"De novo {class_phrase(name)} mutations in {'GO terms' if go else 'gene sets'}"
    file = f"{'go' if go else 'gene-sets'}-{name}"
    return Chart(file, title, method, about, data, layout, shown, rows_height(len(shown) + 1, rows["label"]), wide=True)
