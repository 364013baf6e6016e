"""What every de novo figure and table says of its data."""

from conatlas.components import text
from conatlas.components.blocks import About, Column, Note
from conatlas.components.theme import class_name, class_phrase
from conatlas.pipeline.denovo.burden import Burden

CLASS = Column("class", "Class", class_name)
OBSERVED = Column("observed", "Observed", text.count)
EXPECTED = Column("expected", "Expected", text.amount)
FOLD = Column("fold", "Fold", text.fixed)
FOLD_INTERVAL = [Column("fold_low", "95% from", text.fixed), Column("fold_high", "95% to", text.fixed)]
P = Column("log10_p", "p", text.p_value)
Q = Column("log10_q", "q", text.p_value, tip="False discovery rate, within the class")
SIMULATED = "Simulated data"


def about(*burdens: Burden) -> About:
    """The cohorts, their rates and the model's options, for a figure's footnote."""
    cohorts = [burden.cohort for burden in burdens]
    rate_tables = [burden.rates for burden in burdens]
    parts = [
        "; ".join(f"{cohort.title}: {cohort.trios:,} trios" for cohort in cohorts),
        "Rates: " + ", ".join(dict.fromkeys(rates.name for rates in rate_tables)),
    ]
    first = burdens[0]  # all were counted under the same options
    if first.as_published:
        parts.append("Methods as published in 2014")
    if first.calibrate:
        parts.append("Calibrated on synonymous mutations")
    is_x_corrected = [burden.model.x_factor is not None for burden in burdens]
    if all(is_x_corrected):
        parts.append("chrX corrected")
    elif any(is_x_corrected):
        parts.append("chrX corrected where sexes are known")
    if first.gene_trios:
        parts.append("Own trio counts: " + ", ".join(f"{gene} {trios:,}" for gene, trios in first.gene_trios.items()))

    citations = [f"{cohort.title}: {cohort.citation}" for cohort in cohorts if cohort.citation]
    citations += dict.fromkeys(f"Rates {rates.name}: {rates.citation}" for rates in rate_tables if rates.citation)
    flag = SIMULATED if any(cohort.simulated for cohort in cohorts) else ""
    return About(". ".join(parts), flag, tuple(citations))


def count_test_name(burden: Burden) -> str:
    """What the test of a single gene is called."""
    return "Exact test against the synonymous count" if burden.calibrate else "Exact Poisson test"


def total_test_name(burden: Burden) -> str:
    """What the test of the class totals is called. It alone allows for the error in the rates' calibration."""
    if not burden.rates.variance("lof"):
        return count_test_name(burden)
    test = count_test_name(burden) if burden.calibrate else "Exact test"
    return f"{test}, allowing for the error in the rates' calibration"


def no_mutations(name: str) -> Note:
    """What stands in the place of a class's figure that would be empty."""
    return Note(f"No {class_phrase(name)} mutation could be tested here. The ledger says what became of each row.")
