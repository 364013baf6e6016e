"""What every de novo figure and table says of its data."""

from conatlas.components import text
from conatlas.components.blocks import About, Column, Note
from conatlas.components.theme import class_name, class_phrase
from conatlas.pipeline.denovo.analysis import Analysis

CLASS = Column("class", "Class", class_name)
COUNTS = [Column("observed", "Observed", text.count), Column("expected", "Expected", text.amount)]
FOLD = [
    Column("fold", "Fold", text.fixed),
    Column("fold_low", "95% from", text.fixed),
    Column("fold_high", "95% to", text.fixed),
]
P = Column("log10_p", "p", text.p_value)
Q = Column("log10_q", "q", text.p_value, "False discovery rate, within the class")


def about(*analyses: Analysis) -> About:
    settings = analyses[0].settings
    parts = [
        "; ".join(f"{a.cohort.title}: {a.cohort.trios:,} trios" for a in analyses),
        "Rates: " + ", ".join(dict.fromkeys(a.rates.name for a in analyses)),
    ]
    if settings.as_published:
        parts.append("Methods as published in 2014")
    if settings.calibrate:
        parts.append("Calibrated on synonymous mutations")
    if corrected := sum(a.model.x_factor is not None for a in analyses):
        parts.append("chrX corrected" + " where sexes are known" * (corrected < len(analyses)))
    if settings.gene_trios:
        parts.append("Own trio counts: " + ", ".join(f"{gene} {n:,}" for gene, n in settings.gene_trios.items()))
    citations = [f"{a.cohort.title}: {a.cohort.citation}" for a in analyses if a.cohort.citation]
    citations += dict.fromkeys(f"Rates {a.rates.name}: {a.rates.citation}" for a in analyses if a.rates.citation)
    return About(". ".join(parts), "Simulated data" * any(a.cohort.simulated for a in analyses), tuple(citations))


def count_test(analysis: Analysis) -> str:
    return "Exact test against the synonymous count" if analysis.settings.calibrate else "Exact Poisson test"


def total_test(analysis: Analysis) -> str:
    """The test of the class totals, which alone allows for the error in the rates' calibration."""
    if analysis.rates.variance("lof"):
        test = count_test(analysis) if analysis.settings.calibrate else "Exact test"
        return f"{test}, allowing for the error in the rates' calibration"
    return count_test(analysis)


def no_mutations(name: str) -> Note:
    return Note(f"No {class_phrase(name)} mutation could be tested here. The ledger says what became of each row.")
