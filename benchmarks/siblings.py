"""How much of the unaffected siblings' LoF excess comes from annotating every transcript?

The file gives the worst consequence over all Ensembl transcripts, while a rate is for one transcript.
A mutation outside every RefSeq exon, or outside the modelled transcript's span, is very unlikely to be on it.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from data import queries
from data.store import Store
from pipeline.constraint.exac_rates import FRAMESHIFT_PER_BASE
from pipeline.datasets.fetch import configured_mirror
from pipeline.denovo.comparison import rate_ratios
from pipeline.denovo.results import Results
from pipeline.denovo.stored import load_cohort
from pipeline.denovo.study import Study
from pipeline.genes.resolve import gene_index
from pipeline.stats.counts import poisson_interval

SPLICE_SITE = 2


def on_exon(entries: pd.DataFrame, mirror: Path) -> np.ndarray:
    exons = pd.read_csv(mirror / "conshmm/annotations/hg19/RefSeqExon.hg19.bed.gz", sep="\t", header=None)
    found = pd.Series(False, index=entries.index)
    for chrom, own in entries.groupby("chrom"):
        there = exons[exons[0] == f"chr{chrom}"].sort_values(1)
        reach = np.r_[-1, np.maximum.accumulate(there[2].to_numpy()) + SPLICE_SITE]
        # An indel reaches as far as its reference allele, and an insertion one base beyond.
        ends = own["start"].to_numpy(int) + own["ref"].str.len().to_numpy() + (own["alt"].str.len() > 1).to_numpy()
        found[own.index] = reach[np.searchsorted(there[1].to_numpy() - SPLICE_SITE, ends)] > own["start"].to_numpy(int)
    return found.to_numpy()


def in_span(entries: pd.DataFrame, store: Store, mirror: Path) -> np.ndarray:
    exac = pd.read_csv(next((mirror / "denovo/constraint").glob("forweb_cleaned_exac*")), sep="\t")
    spans = exac.set_index(exac["transcript"].str.split(".").str[0])[["tx_start", "tx_end"]]
    rates = queries.table(store.get("exac", "rates"), "rates").join(spans, on="transcript").groupby("gene")
    gene = gene_index(store).resolve(entries["symbol"])["gene"]
    first, last = gene.map(rates["tx_start"].min()).to_numpy(), gene.map(rates["tx_end"].max()).to_numpy()
    start = entries["start"].to_numpy(float)
    return ~((start + entries["ref"].str.len().to_numpy() < first - SPLICE_SITE) | (start > last + SPLICE_SITE))


def fold(observed: float, expected: float) -> str:
    low, high = (end[0] / expected for end in poisson_interval(observed))
    return f"{observed:,.0f} / {expected:,.1f} = {observed / expected:.2f} ({low:.2f} to {high:.2f})"


def main() -> None:
    store, mirror = Store(), configured_mirror()
    assert mirror, "set CONATLAS_MIRROR"
    analyses = {}
    for name in ("siblings-2018", "asd-2018"):
        cohort = load_cohort(store.get(name, "cohort"))
        kept = cohort.entries[on_exon(cohort.entries, mirror) & in_span(cohort.entries, store, mirror)]
        analyses[name] = [Results(store, Study(replace(cohort, entries=e))).cases for e in (cohort.entries, kept)]

    rows: dict[str, list[str]] = {}
    for analysis in analyses["siblings-2018"]:
        for name in ("syn", "mis", "lof"):
            rows.setdefault(name, []).append(fold(*analysis.totals.loc[name]))
        genes, ledger = analysis.model.genes.query("in_totals"), analysis.rows
        lof = ledger[(ledger["class"] == "lof") & (ledger["fate"] == "counted")]["consequence_as_written"]
        copies = analysis.model.expected["lof"] / analysis.rates.genes.groupby("gene")["lof"].sum()
        shifts = (FRAMESHIFT_PER_BASE * genes["bp"] * copies).sum()
        frameshift = (lof == "frameshift_variant").sum()
        rows.setdefault("frameshift", []).append(fold(frameshift, shifts))
        expected = analysis.totals.loc["lof", "expected"] - shifts
        rows.setdefault("nonsense and splice", []).append(fold(len(lof) - frameshift, expected))
        print(lof.value_counts().to_dict())
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")
    for probands, siblings in zip(analyses["asd-2018"], analyses["siblings-2018"], strict=True):
        print(rate_ratios(probands, siblings).drop(columns=["cohort", "against"]).round(3).to_string())


if __name__ == "__main__":
    main()
