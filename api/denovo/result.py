"""What `conatlas.dnm` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import pandas as pd

from conatlas.api.denovo import outputs
from conatlas.api.denovo.sections.cohorts import overlap_warnings
from conatlas.api.denovo.sections.report import report_blocks
from conatlas.api.figures import Figures
from conatlas.api.inputs import PathLike
from conatlas.api.notes import say
from conatlas.data.errors import InputError
from conatlas.data.messages import Wording, as_keywords
from conatlas.data.store import name_from
from conatlas.data.tsv import with_p_values
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.annotation import why_bare
from conatlas.pipeline.denovo.methods import methods
from conatlas.pipeline.denovo.stored import save_study
from conatlas.pipeline.io.source import Source


@dataclass(frozen=True, eq=False, repr=False)
class DeNovoResult:
    """The tables, figures and methods of a de novo analysis.

    Each table has the name and the columns of its file, and is made when first read. It is None where it does not
    apply: variants without consequences, for one, have only the tables by state. `p` stops at 1e-300, and `log10_p`
    does not. With `pool_with`, the tables that say so are pooled, and the others are of the user's cohort alone.
    """

    analysis: Analysis
    _source: Source | Path | None  # None for a stored cohort
    _input_files: Sequence[Path]  # which no output may replace

    def __repr__(self) -> str:
        cases = self.analysis.study.cases
        if self.analysis.bare:
            counts = "no consequences, so tested by state only"
        else:
            totals = self.analysis.cases.totals["observed"]
            counts = ", ".join(f"{count:,} {class_name}" for class_name, count in totals.items())
        return f"DeNovoResult({cases.title}: {cases.trios:,} trios; {counts})"

    def write(self, folder: PathLike, *, wording: Wording = as_keywords) -> None:
        """Write every table that applies as NAME.tsv, and report.html.

        Parameters
        ----------
        folder
            It is made if need be. The files of an earlier run in it are replaced or removed.
        wording
            How the report's notes name a setting. By default, as a keyword of `conatlas.dnm`.
        """
        outputs.write_folder(self.analysis, Path(folder), wording, self._input_files)
        cases = self.analysis.study.cases
        no_states = self.analysis.states_error
        if no_states and no_states.fetch:
            say(f"Not tested by state: {no_states.message}")
        if self.analysis.bare:
            say(f"Note: {self._source.name if self._source else cases.title} {why_bare(cases)}")
        else:
            say(*overlap_warnings(self.analysis))
            if self.analysis.recurrence_warning:
                say(f"Warning: {self.analysis.recurrence_warning}")

    def save(self, name: str | None = None, *, replace: bool = False) -> list[str]:
        """Add the mutations to the store as a cohort, and any controls as NAME-controls.

        Parameters
        ----------
        name
            The cohort's name. By default, the file's.
        replace
            Replace a cohort of that name.

        Returns
        -------
        list of str
            The names of the data sets that were added.
        """
        study = self.analysis.study
        if self._source is None:
            raise InputError(f"“{study.cases.title}” is in the store already. Only a table or a file can be saved.")
        name = name or name_from(self._source.name)
        saved = save_study(self.analysis.store, name, study, self._source, replace=replace)
        return [dataset.name for dataset in saved]

    @cached_property
    def methods(self) -> str:
        """A paragraph on what was done, with citations, for pasting into a paper."""
        return methods(self.analysis)

    @cached_property
    def figures(self) -> Figures:
        """The report's charts as Plotly figures, by name, such as `figures["enrichment-by-class"]`."""
        analysis = self.analysis
        return Figures(lambda: chain.from_iterable(report_blocks(analysis).values()))

    def _table(self, name: str) -> pd.DataFrame | None:
        table = outputs.table(self.analysis, name)
        if table is None:
            return None
        return with_p_values(table).reset_index(drop=True)

    @cached_property
    def by_class(self) -> pd.DataFrame | None:
        """Each class's observed and expected total, with its fold and p-value."""
        return self._table("by_class")

    @cached_property
    def genes(self) -> pd.DataFrame | None:
        """One row and one test for each gene that was hit and has a rate, the best first. It is pooled."""
        return self._table("genes")

    @cached_property
    def pooled_cohorts(self) -> pd.DataFrame | None:
        """The trios, rates and chrX factor of each cohort in the pooled tables. Needs `pool_with`."""
        return self._table("pooled_cohorts")

    @cached_property
    def tada(self) -> pd.DataFrame | None:
        """TADA's parameters for each class, and their source. It is pooled. None with `as_published`."""
        return self._table("tada")

    @cached_property
    def by_loeuf(self) -> pd.DataFrame | None:
        """Each class's fold in each LOEUF decile. Needs a constraint release that has LOEUF."""
        return self._table("by_loeuf")

    @cached_property
    def excess(self) -> pd.DataFrame | None:
        """The excess of each class: in all genes, and in known, new and other ones."""
        return self._table("excess")

    @cached_property
    def by_gene(self) -> pd.DataFrame | None:
        """The test of each gene and class that was hit and has a rate, the best first."""
        return self._table("by_gene")

    @cached_property
    def gene_sets(self) -> pd.DataFrame | None:
        """The test of each gene set in each class."""
        return self._table("gene_sets")

    @cached_property
    def go(self) -> pd.DataFrame | None:
        """The same test of every Gene Ontology term of 10 to 2,000 genes."""
        return self._table("go")

    @cached_property
    def multi_hit(self) -> pd.DataFrame | None:
        """The number of genes hit more than once in each class, against chance."""
        return self._table("multi_hit")

    @cached_property
    def z_shift(self) -> pd.DataFrame | None:
        """The mean missense Z of the genes hit in each class, against its null."""
        return self._table("z_shift")

    @cached_property
    def other_rates(self) -> pd.DataFrame | None:
        """The top genes, tested again under another rate table."""
        return self._table("other_rates")

    @cached_property
    def power(self) -> pd.DataFrame | None:
        """The trios needed for 80% power in one gene, by relative risk."""
        return self._table("power")

    @cached_property
    def rows(self) -> pd.DataFrame | None:
        """The ledger: the gene, class and fate of every input row."""
        return self._table("rows")

    @cached_property
    def rows_controls(self) -> pd.DataFrame | None:
        """The same ledger of the controls' rows. Needs controls."""
        return self._table("rows_controls")

    @cached_property
    def per_child(self) -> pd.DataFrame | None:
        """Each child's number of mutations, and whether it is an outlier. It names children."""
        return self._table("per_child")

    @cached_property
    def de_novo_calls(self) -> pd.DataFrame | None:
        """The mutations that were found in a VCF with samples. It names children."""
        return self._table("de_novo_calls")

    @cached_property
    def case_control(self) -> pd.DataFrame | None:
        """The cases' mutations per trio over their own controls'. Needs controls."""
        return self._table("case_control")

    @cached_property
    def cohorts(self) -> pd.DataFrame | None:
        """Each cohort's class totals against its own expectation. Needs controls or `compare`."""
        return self._table("cohorts")

    @cached_property
    def cohort_ratios(self) -> pd.DataFrame | None:
        """The cases' mutations per trio over each other cohort's. Needs controls or `compare`."""
        return self._table("cohort_ratios")

    @cached_property
    def groups(self) -> pd.DataFrame | None:
        """Each group's class totals against its own expectation. Needs `split`."""
        return self._table("groups")

    @cached_property
    def group_ratios(self) -> pd.DataFrame | None:
        """The ratio of mutations per trio in each pair of groups. Needs `split`."""
        return self._table("group_ratios")

    @cached_property
    def carriers(self) -> pd.DataFrame | None:
        """The test of a trait in carriers against the other children. Needs `trait`."""
        return self._table("carriers")

    @cached_property
    def by_state(self) -> pd.DataFrame | None:
        """The test of each conservation state. Needs positions, and a segmentation or an allele table."""
        return self._table("by_state")

    @cached_property
    def by_state_group(self) -> pd.DataFrame | None:
        """As `by_state`, for each group of states."""
        return self._table("by_state_group")

    @cached_property
    def by_state_change(self) -> pd.DataFrame | None:
        """As `by_state`, for each pair of the reference and the alternate allele's states. Needs an allele table."""
        return self._table("by_state_change")

    @cached_property
    def state_rows(self) -> pd.DataFrame | None:
        """The fate and the two states of every input row, in the tests by state."""
        return self._table("state_rows")

    @cached_property
    def state_rows_controls(self) -> pd.DataFrame | None:
        """The same of the controls' rows. Needs controls."""
        return self._table("state_rows_controls")
