"""Mutation rates from sequence: of each gene, and of each trinucleotide."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

import pandas as pd

from conatlas.api.inputs import PathLike, TableLike, as_source, as_stream, files_among, optional_path, optional_source
from conatlas.api.notes import progress_bar, say, tally
from conatlas.api.outputs import output, write_table
from conatlas.api.store import StoreLike, bare_store, ready_store
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.genome import GenomeReader
from conatlas.data.messages import hint, setting
from conatlas.data.store import Store, name_from
from conatlas.pipeline.constraint.counts_file import matching_rows, read_counts
from conatlas.pipeline.core.assemblies import is_human
from conatlas.pipeline.core.intervals import Intervals
from conatlas.pipeline.genome.annotation_sets import regions_for
from conatlas.pipeline.genome.genetic_code import MITOCHONDRIAL
from conatlas.pipeline.genome.sequence import open_reference
from conatlas.pipeline.genome.variants.reading import open_variants
from conatlas.pipeline.mutability.model import Inputs, SequenceModel, open_model, save_rates
from conatlas.pipeline.mutability.neutral_variants import ChangeCounter, estimate_rates

GeneticCode: TypeAlias = Literal["vertebrate", "invertebrate", "yeast", "mold", "plant"]
Tables: TypeAlias = TableLike | Sequence[TableLike]
LEAST_MEAN_RATE = 1e-12
MOST_MEAN_RATE = 1e-6


@dataclass(frozen=True, eq=False, repr=False)
class Mutability:
    """Each gene's mutation rates, per chromosome copy and generation.

    Attributes
    ----------
    rates : DataFrame
        gene, transcript, bp, syn, mis, non, splice, frameshift, lof, stop_lost, chrom and gene_id.
    skipped : DataFrame
        gene, transcript and reason, for each transcript that was not used.
    name : str
        The rate table's name in the store, or "" if it was not stored.
    skipped_file : Path or None
        Where `skipped` was written or stored.
    """

    rates: pd.DataFrame
    skipped: pd.DataFrame
    name: str
    skipped_file: Path | None

    def __repr__(self) -> str:
        stored = f", stored as {self.name!r}" if self.name else ""
        return f"Mutability({len(self.rates):,} genes, {len(self.skipped):,} transcripts skipped{stored})"


def mutability(
    genome: PathLike,
    genes: PathLike = "",
    *,
    assembly: str = "",
    trinucleotides: TableLike | None = None,
    depth: PathLike | None = None,
    divergence: PathLike | None = None,
    fit: TableLike | None = None,
    mitochondria: GeneticCode = "vertebrate",
    out: PathLike | None = None,
    skipped: PathLike | None = None,
    save: bool = False,
    name: str = "",
    replace: bool = False,
    store: StoreLike = None,
) -> Mutability:
    """Each gene's mutation rates by class, summed over its possible substitutions (Samocha et al. 2014).

    Parameters
    ----------
    genome : str or path
        A stored genome's name, or a FASTA or 2bit file.
    genes : str or path, optional
        Stored gene models' name, or a GTF, GFF3, JGI's GFF2 or BED12 file. With a genome of GRCh37 or GRCh38,
        the default is the bundled transcripts, one for each coding gene.
    assembly : str, optional
        By default the stored genome's, or as the files are named. Storing the rates needs one.
    trinucleotides : DataFrame or path, optional
        The rate of each change, as from, to and mu_snp, such as `trinucleotides` gives. By default the 2014 paper's.
    depth : path, optional
        Median sequencing depth, as bigWig or bedGraph. A base under 50-fold depth counts less.
    divergence : path, optional
        Divergence from a near species, as bigWig or bedGraph. A gene in a more diverged megabase counts more.
    fit : DataFrame or path, optional
        Counts of gene, obs_syn and obs_mis. The coefficients of `depth` and `divergence` are fitted on its obs_syn.
    mitochondria : {"vertebrate", "invertebrate", "yeast", "mold", "plant"}
        The genetic code of chrM.
    out : path, optional
        Write the rates to this .tsv file.
    skipped : path, optional
        Write the skipped transcripts here. By default they go beside `out`, if that is given.
    save : bool
        Add the rates to the store, where a de novo analysis can use them.
    name : str, optional
        Store them under this name. With `save` alone, it is the assembly and "-rates".
    replace : bool
        Replace a rate table of the same name.
    store : Store or path, optional
        By default CONATLAS_STORE, else your data directory.

    Returns
    -------
    Mutability
        The tables `rates` and `skipped`. Genes keep their names as the gene models write them.
    """
    save = save or bool(name)
    check_model_options(mitochondria, depth=depth, divergence=divergence, fit=fit is not None)
    needs_bundled_data = save or fit is not None or not (Path(genome).is_file() and Path(genes).is_file())
    opened = ready_store(store) if needs_bundled_data else bare_store(store)
    counts = None if fit is None else read_counts(as_source(fit)).genes
    if name:
        opened.check_free(name, "rates", replace=replace)

    out_path = optional_path(out)
    skipped_path = optional_path(skipped) or _skipped_beside(out_path)
    input_files = files_among(genome, genes, trinucleotides, depth, divergence, fit)
    inputs = Inputs(
        genome=os.fspath(genome),
        genes=os.fspath(genes),
        assembly=assembly,
        trinucleotides=optional_source(trinucleotides),
        depth=optional_path(depth),
        divergence=optional_path(divergence),
        mitochondria=mitochondria,
    )
    with (
        output(out_path, input_files) as rates_file,
        output(skipped_path, input_files) as skipped_file,
        progress_bar("Summing rates:") as progress,
        open_model(opened, inputs, progress) as model,
    ):
        rates = model.rates(None if counts is None else _synonymous_counts(opened, model, counts))
        say(*model.notes(rates.parameters))
        if skipped_file:
            write_table(skipped_file, model.sums.skipped)
        if rates_file:
            write_table(rates_file, rates.table)
        if save:
            if not model.assembly:
                raise InputError(f"Give the assembly{hint('assembly')}, such as GRCh38, to store the table.")
            name = name or name_from(f"{model.assembly}-rates.")
            dataset = save_rates(opened, name, model, rates, replace=replace)
            skipped_path = skipped_path or dataset.path / "skipped.parquet"
    return Mutability(rates=rates.table, skipped=model.sums.skipped, name=name, skipped_file=skipped_path)


def check_model_options(mitochondria: str, *, depth: PathLike | None, divergence: PathLike | None, fit: bool) -> None:
    """Refuse options of the sequence model that make no sense, before any file is read."""
    if mitochondria not in MITOCHONDRIAL:
        raise InputError(f"{setting('mitochondria')} must be one of: {', '.join(MITOCHONDRIAL)}.")
    if fit and not (depth or divergence):
        raise InputError(
            f"{setting('fit')} needs {setting('depth')} or {setting('divergence')}, whose coefficients it fits."
        )


def _skipped_beside(out: Path | None) -> Path | None:
    """rates.tsv.gz has rates.skipped.tsv."""
    if out is None:
        return None
    stem = Path(out.name.removesuffix(".gz")).stem
    return out.with_name(f"{stem}.skipped.tsv")


def _synonymous_counts(store: Store, model: SequenceModel, counts: pd.DataFrame) -> pd.Series:
    """One for each gene of the model, or NaN."""
    genes = model.sums.genes.rename(columns={"gene": "symbol"})
    return matching_rows(store, genes, counts, human=is_human(model.assembly))["obs_syn"]


def trinucleotides(
    variants: Tables,
    genome: PathLike,
    *,
    regions: TableLike | None = None,
    mean_rate: float = 1.2e-8,
    assembly: str = "",
    out: PathLike | None = None,
    store: StoreLike = None,
) -> pd.DataFrame:
    """Estimate the rate of each substitution in each trinucleotide, from neutral variants.

    A change's rate is proportional to -ln(1 - the fraction of its sites that vary), with both strands pooled.
    Alleles over 50% are left out.

    Parameters
    ----------
    variants : DataFrame or path, or a list of them
        VCFs, or tables of chrom, pos (from 1), ref and alt.
    genome : str or path
        A stored genome's name, or a FASTA or 2bit file.
    regions : DataFrame or path, optional
        Where the variants were sought, as BED: chrom, start (from 0) and end. By default their whole sequences.
    mean_rate : float
        Mutations per base and generation. Variants give only ratios, so this sets the scale.
    assembly : str, optional
        By default the stored genome's, or as the file is named.
    out : path, optional
        Write the table to this .tsv file.
    store : Store or path, optional
        By default CONATLAS_STORE, else your data directory.

    Returns
    -------
    DataFrame
        The 192 changes: from, to, mu_snp, and the numbers of variants and sites behind each.
        `mutability` and `constraint` take it as `trinucleotides`.
    """
    if not LEAST_MEAN_RATE <= mean_rate <= MOST_MEAN_RATE:
        raise InputError(f"{setting('mean_rate')} must be from {LEAST_MEAN_RATE} to {MOST_MEAN_RATE}.")
    tables = as_tables(variants)
    with (
        output(optional_path(out), files_among(*tables, genome, regions)) as file,
        open_reference(ready_store(store), os.fspath(genome), assembly=assembly) as reference,
    ):
        counter = ChangeCounter(GenomeReader(reference.genome), _read_regions(regions, reference.genome))
        for table in tables:
            with as_stream(table) as (table_name, stream):
                counter.add(open_variants(stream, table_name))
        say(f"Alternate alleles: {tally(counter.fates)}.")
        rates = estimate_rates(counter.changes(), counter.contexts(), mean_rate)
        if file:
            write_table(file, rates)
    return rates


def as_tables(given: Tables) -> list[TableLike]:
    """One path or data frame, or several."""
    if isinstance(given, str | os.PathLike | pd.DataFrame):
        return [given]
    return list(given)


def _read_regions(regions: TableLike | None, genome: Dataset) -> Intervals | None:
    if regions is None:
        return None
    with as_stream(regions) as (name, stream):
        return regions_for(genome, name, stream)
