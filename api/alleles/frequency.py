"""Which states favour a site's commoner allele."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from conatlas.api.alleles.captions import about
from conatlas.api.figures import Figures
from conatlas.api.inputs import PathLike, TableLike, as_stream, files_among, optional_path
from conatlas.api.notes import say, tally
from conatlas.api.outputs import output, write_table
from conatlas.api.store import StoreLike, ready_store
from conatlas.components.blocks import Block, Note
from conatlas.components.figures.alleles import major_minor_ratios
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.messages import setting
from conatlas.data.tsv import with_p_values
from conatlas.pipeline.conshmm.alleles.frequency import MajorMinor, major_and_minor
from conatlas.pipeline.conshmm.alleles.lookup import table_for
from conatlas.pipeline.conshmm.alleles.tables import model_for
from conatlas.pipeline.conshmm.states.stored_models import ModelView
from conatlas.pipeline.genome.variants.reading import open_variants

HIGHEST_MAF = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class MajorMinorStates:
    """The result of `major_minor`.

    Attributes
    ----------
    by_state : DataFrame
        A row for each state, as in the command's file: the sites whose major allele, minor allele or both have
        it, and the ratio major / minor with its 95% interval, p and q.
    fates : DataFrame
        Fate and alleles: how many alternate alleles were counted, and why the others were not.
    sites : int
        How many sites were counted.
    reference_is_minor : int
        At how many of them the reference has the minor allele.
    figures : Figures
        "major-minor", the ratios by state.
    """

    by_state: pd.DataFrame
    fates: pd.DataFrame
    sites: int
    reference_is_minor: int
    figures: Figures

    def __repr__(self) -> str:
        return f"MajorMinorStates({self.sites:,} sites, {len(self.by_state)} states)"


def major_minor(
    table: str,
    variants: TableLike,
    *,
    min_maf: float = 0,
    assembly: str = "",
    out: PathLike | None = None,
    store: StoreLike = None,
) -> MajorMinorStates:
    """Count the major and the minor alleles of a population's variants in each conservation state.

    They are a site's two commonest alleles, whether or not either is the reference's. Each state's ratio has
    Fieller's interval and McNemar's exact test, two-sided.

    Parameters
    ----------
    table : str
        The name of a stored allele table.
    variants : path or DataFrame
        A VCF, or a table of chrom, pos (from 1), ref and alt. It needs AF, or AC and AN.
    min_maf : float
        The lowest minor allele frequency that is counted, from 0 to 0.5.
    assembly : str
        The variants' assembly. Default: as a VCF's header names it, else the table's if the reference bases match.
    out : path, optional
        Write `by_state` to this TSV file.
    store : Store or path, optional
        Default: CONATLAS_STORE, else your data directory.

    Returns
    -------
    MajorMinorStates
        With `by_state`, `fates` and `figures`.
    """
    if min_maf < 0 or min_maf > HIGHEST_MAF:
        raise InputError(f"{setting('min_maf')} must be from 0 to {HIGHEST_MAF}.")
    opened = ready_store(store)
    with output(optional_path(out), files_among(variants)) as written, as_stream(variants) as (file, stream):
        read = open_variants(stream, file)
        dataset = table_for(opened, table, assembly, read)
        counted = major_and_minor(dataset, read, min_maf)
        say(f"Alternate alleles: {tally(counted.fates)}.")
        if written:
            write_table(written, counted.by_state)
    return MajorMinorStates(
        by_state=with_p_values(counted.by_state),
        fates=pd.DataFrame(counted.fates.most_common(), columns=["fate", "alleles"]),
        sites=counted.sites,
        reference_is_minor=counted.reference_is_minor,
        figures=Figures(lambda: major_minor_blocks(dataset, model_for(opened, dataset), counted, file, min_maf)),
    )


def major_minor_blocks(
    dataset: Dataset, model: ModelView, counted: MajorMinor, file: str, min_maf: float
) -> Iterator[Block]:
    """What became of the file's alleles, then each state's ratio, in the model's order of states."""
    yield Note(f"{tally(counted.fates)}.", title="Alternate alleles")
    sites = f"{counted.sites:,} sites"
    if min_maf:
        sites += f" with a minor frequency of {min_maf:g} or more"
    method = (
        f"{sites}; at {counted.reference_is_minor:,} the reference has the minor allele. "
        "McNemar's exact test, two-sided."
    )
    table = (
        model.states[["name", "group", "group_name"]]
        .join(counted.by_state.set_index("state"), how="inner")
        .reset_index()
    )
    yield major_minor_ratios(table, method, about(dataset, model, file))
