"""A stored score as columns of annotated variants."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.pipeline.genome.variants.sites import check_reference_bases
from conatlas.pipeline.scores.linked import LinkError, check_link
from conatlas.pipeline.scores.lookup import is_phred, reference_base_checks, variant_scores


class ScoreAnnotator:
    """One stored score, of bases or of alleles. A linked file that cannot be read does not stop the other columns.

    If that is known from the start, the score gets no columns, since empty ones would say that there is no score.
    """

    def __init__(self, dataset: Dataset, file: str, *, strict: bool = True) -> None:
        self._dataset = dataset
        self._file = file
        self._strict = strict  # stop if many reference bases are wrong
        self._scored = 0
        self._matches = np.zeros(2, np.int64)
        self._not_looked_up: Counter[str] = Counter()  # sites, by the cause
        self._broken = ""
        try:
            check_link(dataset)
        except LinkError as error:
            self._broken = error.message

    @property
    def fields(self) -> dict[str, tuple[str, str]]:
        """They are named after the data set, in characters that an INFO key may hold."""
        if self._broken:
            return {}
        name = re.sub(r"\W", "_", self._dataset.name)
        title = self._dataset.title
        if is_phred(self._dataset):
            return {f"phred_{name}": ("Float", title), f"raw_{name}": ("Float", f"Raw score of {title}")}
        return {f"score_{name}": ("Float", title)}

    def __call__(self, sites: pd.DataFrame) -> pd.DataFrame:
        """A site that has no score gets NaN."""
        empty = pd.DataFrame(np.nan, sites.index, list(self.fields), np.float32)
        if self._broken:
            return empty
        try:
            found = variant_scores(self._dataset, sites)
        except LinkError as error:
            self._not_looked_up[error.message] += len(sites)
            return empty
        self._scored += found["score"].count()
        self._matches += reference_base_checks(found)
        if self._strict:
            check_reference_bases(self._matches, self._dataset, self._file)
        columns = ["score", "raw"] if is_phred(self._dataset) else ["score"]
        return found[columns].set_axis(list(self.fields), axis=1)

    def summary(self) -> list[str]:
        """How many sites got a score, and why any were not looked up."""
        if self._broken:
            return [f"WARNING: the result has no column of {self._dataset.name}. {self._broken}"]
        lines = [f"Scored by {self._dataset.name}: {self._scored:,}."]
        for cause, sites in self._not_looked_up.items():
            lines.append(f"WARNING: {sites:,} variants were not looked up, and their cells are empty. {cause}")
        return lines
