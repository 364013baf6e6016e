"""Adding a genome and its gene models to the store."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from conatlas.api.inputs import PathLike
from conatlas.api.notes import progress_bar
from conatlas.api.store import StoreLike, ready_store
from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.store import name_from
from conatlas.pipeline.genome.genes.models import import_gene_models
from conatlas.pipeline.genome.sequence import save_genome
from conatlas.pipeline.io.genome import read_genome


@dataclass(frozen=True, repr=False)
class Genome:
    """A stored genome. Give its `name` to `mutability`, `trinucleotides` or `constraint`."""

    name: str
    dataset: Dataset

    @property
    def sequences(self) -> pd.DataFrame:
        """Each sequence's `chrom`, and its `size` in bases."""
        return queries.table(self.dataset, "sequences")

    def __repr__(self) -> str:
        return f"Genome({self.name!r}, of {self.dataset.manifest.assembly})"


@dataclass(frozen=True, repr=False)
class GeneModels:
    """Stored gene models. Give their `name` to `mutability` or `constraint`."""

    name: str
    dataset: Dataset

    @property
    def transcripts(self) -> pd.DataFrame:
        """A row for each transcript, read from the store when asked for. Positions count from 0."""
        return queries.arrow_table(self.dataset, "transcripts").to_pandas()

    def __repr__(self) -> str:
        return f"GeneModels({self.name!r}, of {self.dataset.manifest.assembly})"


def import_genome(
    file: PathLike,
    *,
    assembly: str,
    reference: str = "",
    name: str = "",
    replace: bool = False,
    store: StoreLike = None,
) -> Genome:
    """Add a genome to the store. With gene models of its assembly, bare variants get their consequences.

    Parameters
    ----------
    file : path
        FASTA, plain or gzip; 2bit; or MAF, with `reference`.
    assembly : str
        Such as "hg38". A file that is named for another assembly is refused.
    reference : str, optional
        Take the bases of this species from a MAF file.
    name : str, optional
        The data set's name. By default it is the assembly, and "-genome".
    replace : bool
        Replace a genome of the same name.
    store : Store or path, optional
        By default CONATLAS_STORE, else your data directory.

    Returns
    -------
    Genome
        Its `name`, and the table of its `sequences`.
    """
    path = Path(file)
    opened = ready_store(store)
    name = name or name_from(f"{assembly}-genome.")  # the dot keeps the ".p13" of an assembly from being cut
    with progress_bar("Reading") as progress, opened.scratch() as scratch:
        if reference:
            from conatlas.pipeline.conshmm.alignment.reference import reference_sequences

            sequences = reference_sequences(path, reference, scratch)
        else:
            sequences = read_genome(path)
        dataset = save_genome(opened, name, sequences, path=path, assembly=assembly, progress=progress, replace=replace)
    return Genome(name, dataset)


def import_genes(
    file: PathLike, *, assembly: str, name: str = "", replace: bool = False, store: StoreLike = None
) -> GeneModels:
    """Add gene models to the store.

    Parameters
    ----------
    file : path
        GTF, GFF3, JGI's GFF2 or BED12, plain or gzip.
    assembly : str
        Such as "hg38". A file that is named for another assembly is refused.
    name : str, optional
        The data set's name. By default it is the assembly, and "-gene-models".
    replace : bool
        Replace gene models of the same name.
    store : Store or path, optional
        By default CONATLAS_STORE, else your data directory.

    Returns
    -------
    GeneModels
        Their `name`, and the table of their `transcripts`.
    """
    name = name or name_from(f"{assembly}-gene-models.")
    return GeneModels(name, import_gene_models(ready_store(store), name, Path(file), assembly, replace=replace))
