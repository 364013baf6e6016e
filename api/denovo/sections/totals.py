"""Class totals: against controls where there are any, then against the model."""

from collections.abc import Iterator

from conatlas.api.denovo.sections.captions import (
    CLASS,
    EXPECTED,
    FOLD,
    FOLD_INTERVAL,
    OBSERVED,
    P,
    about,
    total_test_name,
)
from conatlas.components.blocks import Block, Column, Listing
from conatlas.components.figures import totals
from conatlas.pipeline.denovo.analysis import Analysis

COLUMNS = [CLASS, OBSERVED, EXPECTED, FOLD, *FOLD_INTERVAL, P, Column("tail", "Tail")]


def case_control(analysis: Analysis) -> Iterator[Block]:
    """The cases' mutations per trio over their own controls', if they have any."""
    if analysis.controls:
        caption = about(analysis.cases, analysis.controls)
        yield totals.rate_ratios(analysis.case_control, caption, calibrated=analysis.calibrate)


def bars(analysis: Analysis) -> Iterator[Block]:
    """Each class against its expectation."""
    yield totals.class_bars(analysis.by_class, about(analysis.cases), total_test_name(analysis.cases))


def table(analysis: Analysis) -> Iterator[Block]:
    """The numbers behind the bars."""
    note = "The synonymous count is a check, never a finding."
    if not analysis.cases.rates.variance("lof"):
        note += " These rates are not calibrated by class, so confirm a modest excess against controls, under Compare."
    yield Listing("Class totals", analysis.by_class, COLUMNS, note=note)
