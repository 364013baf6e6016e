"""Figures of gene-set enrichment."""

import numpy as np
import pandas as pd

from conatlas.components import text
from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.estimates import estimate_rows
from conatlas.components.figures.marks import legend_key
from conatlas.components.text import p_label, plain
from conatlas.components.theme import INK, class_colour, class_name, class_phrase

MOST_ROWS = 10  # more cannot be read on a slide


def set_folds(table: pd.DataFrame, name: str, about: About, *, go: bool = False) -> Chart:
    """The sets that were tested for the class `name`, best first. GO terms show q where other sets show p."""
    shown = table.head(MOST_ROWS)
    rows = shown.assign(label=shown["title"], value=shown["fold"], low=shown["fold_low"], high=shown["fold_high"])
    rows["note"] = [_note(row, go=go) for _, row in shown.iterrows()]
    title = "Share of the mutations / share of the rate"
    data, layout = estimate_rows(rows, title, also=shown.get("matched_fold"), bars=False)
    if "matched_fold" in shown:
        data += [legend_key(plain(class_name(name)), class_colour(name), "circle"), _length_matched_diamonds(shown)]
        layout["showlegend"] = True

    method = (
        f"Points and {'q' if go else 'p'}: binomial test of the set's share of {shown['total'].iloc[0]:,} "
        f"{class_phrase(name)} mutations, upper tail, with exact 95% intervals. Second line: mutations observed vs "
        "expected by the rates."
    )
    if len(table) > len(shown):
        method += f" The best {len(shown)} of {len(table):,} sets."
    if go:
        method += " q is the false discovery rate over all of them."
    return Chart(
        name=f"go-{name}" if go else f"gene-sets-{name}",
        title=f"De novo {class_phrase(name)} mutations in {'GO terms' if go else 'gene sets'}",
        method=method,
        about=about,
        data=data,
        layout=layout,
        table=shown,
        height=max(300, 130 + 38 * len(shown)),  # each note has two lines
        wide=True,
    )


def _note(row: pd.Series, *, go: bool) -> str:
    test = p_label(row["log10_q"], "q =") if go else p_label(row["log10_p"])
    genes = "1 gene" if row["genes_hit"] == 1 else f"{row['genes_hit']:,} genes"
    where = f"carried by <i>{plain(row['carried_by'], 20)}</i>" if row["carried_by"] else f"in {genes}"
    counts = f"{row['observed']:,} vs {text.amount(row['rate_expected'])}"
    return f"Share ratio <b>{row['fold']:.2f}</b>; {test}<br>{counts}, {row['rate_fold']:.2f}-fold; {where}"


def _length_matched_diamonds(shown: pd.DataFrame) -> Spec:
    diamonds = legend_key("Matched for gene length", "#ffffff", "diamond")
    diamonds["marker"] |= {"size": 9, "line": {"color": INK, "width": 1.3}}
    hover = [
        f"Share ratio, matched for length: {text.fixed(row.matched_fold)}, {p_label(row.matched_log10_p)}"
        for row in shown.itertuples()
    ]
    return diamonds | {"x": shown["matched_fold"], "y": np.arange(len(shown)), "hoverinfo": "text", "hovertext": hover}
