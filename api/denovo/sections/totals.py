"""Class totals: against controls where there are any, then against the model."""

from collections.abc import Iterator

from conatlas.api.denovo.sections.captions import CLASS, COUNTS, FOLD, P, about, total_test
from conatlas.api.denovo.sections.genes import manhattan
from conatlas.components.blocks import Block, Column, Listing
from conatlas.components.figures import totals
from conatlas.pipeline.denovo.answers import Answers


def case_control(answers: Answers) -> Iterator[Block]:
    own = answers.results
    if own.controls:
        yield totals.rate_ratios(own.case_control, about(own.cases, own.controls), calibrated=own.settings.calibrate)


def classes(answers: Answers) -> Iterator[Block]:
    own = answers.results
    yield totals.class_bars(own.by_class, about(own.cases), total_test(own.cases))
    yield manhattan(own, answers.classes[0])
    note = "The synonymous count is a check, never a finding."
    if not own.cases.rates.variance("lof"):
        note += " These rates are not calibrated by class, so confirm a modest excess against controls, under Compare."
    yield Listing("Class totals", own.by_class, [CLASS, *COUNTS, *FOLD, P, Column("tail", "Tail")], note)
