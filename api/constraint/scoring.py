"""Computing constraint, from counts per gene or from a cohort's variants."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd

from conatlas.api.constraint.release import Constraint, release_blocks
from conatlas.api.figures import Figures
from conatlas.api.inputs import PathLike, TableLike, as_source, files_among, optional_path, optional_source
from conatlas.api.mutability import GeneticCode, Tables, as_tables, check_model_options
from conatlas.api.notes import progress_bar, say, tally
from conatlas.api.outputs import output, write_table
from conatlas.api.store import StoreLike, ready_store
from conatlas.components.blocks import Block
from conatlas.data.errors import InputError
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.messages import setting
from conatlas.data.store import Store, name_from
from conatlas.pipeline.constraint.counting import RareCounter, count_genes
from conatlas.pipeline.constraint.counts_file import read_counts, with_rates
from conatlas.pipeline.constraint.releases import as_release, check_release_name, read_release, save_release
from conatlas.pipeline.constraint.scoring import OUTLIER_RULES, Calibration, Scored, score
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.stream import checksum
from conatlas.pipeline.mutability.model import Inputs, open_model


class _Observed(NamedTuple):
    """Each gene's counts before they are scored, and what a manifest says of where they came from."""

    table: pd.DataFrame
    assembly: str
    checksums: dict[str, str]
    parameters: dict[str, Any]


def constraint(
    counts: TableLike | None = None,
    *,
    variants: Tables | None = None,
    genome: PathLike = "",
    genes: PathLike = "",
    assembly: str = "",
    max_af: float = 0.001,
    af_key: str = "AF",
    rates: TableLike | None = None,
    calibration: str = "",
    refit: bool = False,
    refit_expected: bool = False,
    outliers: Literal["exac", "paper"] = "exac",
    trinucleotides: TableLike | None = None,
    depth: PathLike | None = None,
    divergence: PathLike | None = None,
    fit: bool = False,
    mitochondria: GeneticCode = "vertebrate",
    out: PathLike | None = None,
    save: bool = False,
    name: str = "",
    replace: bool = False,
    store: StoreLike = None,
) -> Constraint:
    """Each gene's expected counts, Z scores, pLI and LOEUF, from either `counts` or `variants`.

    Z is (expected - observed) / sqrt(expected), scaled to a standard deviation of 1, so that a deficit is positive
    (Samocha et al. 2014). pLI follows Lek et al. 2016, and LOEUF is the upper end of gnomAD's 90% interval.

    Parameters
    ----------
    counts : DataFrame or path, optional
        Rare variants per gene: ExAC's or gnomAD's table, or gene, obs_syn, obs_mis and obs_lof, with exp_ or mu_
        columns or with `rates`. Every expected count and score that it brings is kept.
    variants : DataFrame or path, or a list of them, optional
        VCFs, or tables of chrom, pos, ref, alt and a frequency, to count the rare SNVs in.
    genome : str or path
        With `variants`: a stored genome's name, or a FASTA or 2bit file.
    genes : str or path, optional
        With `variants`: stored gene models' name, or a GTF, GFF3, JGI's GFF2 or BED12 file. With a genome of
        GRCh37 or GRCh38, the default is the bundled transcripts.
    assembly : str, optional
        By default the stored genome's, or as the genome's files are named. Without any, genes are taken as human.
    max_af : float
        A variant is rare below this frequency.
    af_key : str
        The INFO key or column of the frequency. Where "AF" is missing, AC / AN is taken.
    rates : DataFrame, str or path, optional
        With `counts`: the rates that `mutability` gives, or their name in the store, or their file.
    calibration : str, optional
        Take the scales from this stored release, such as "exac-constraint". Under 500 genes, this is needed.
    refit : bool
        Compute the scores that `counts` brings again.
    refit_expected : bool
        Compute its expected counts again too.
    outliers : {"exac", "paper"}
        A gene is an outlier, and not constrained, if its missense Z is beyond 3.09 and its synonymous Z is beyond
        3.71 ("exac") or 3.09 ("paper") on the same side.
    trinucleotides, depth, divergence, mitochondria
        With `variants`: the options of the sequence model, as for `mutability`.
    fit : bool
        With `variants`: fit the coefficients of `depth` and `divergence` on the synonymous counts.
    out : path, optional
        Write the genes to this .tsv file.
    save : bool
        Add the result to the store as a release, with its constrained genes as the gene set NAME-constrained.
    name : str, optional
        Store it under this name. With `save` alone, it is named after the first input.
    replace : bool
        Replace a release of the same name.
    store : Store or path, optional
        By default CONATLAS_STORE, else your data directory.

    Returns
    -------
    Constraint
        `genes` has the columns of the file: gene (as written), obs_mis, exp_mis, syn_z, mis_z, lof_z, pli, loeuf,
        constrained, outlier and more. `figures` are the Constraint page's, whether or not the result is stored.
    """
    variant_tables = [] if variants is None else as_tables(variants)
    if (counts is None) == (not variant_tables):
        raise InputError(f"Give either {setting('counts')} or {setting('variants')}.")
    if variant_tables and (rates is not None or not genome):
        raise InputError(f"{setting('variants')} needs {setting('genome')}, from which it computes its own rates.")
    if counts is not None and any((genome, genes, trinucleotides is not None, depth, divergence, fit)):
        raise InputError(
            f"The sequence model's options go with {setting('variants')}. "
            f"Run `mutability` first, and give {setting('rates')}."
        )
    check_model_options(mitochondria, depth=depth, divergence=divergence, fit=fit)
    _check_thresholds(max_af, outliers)

    opened = ready_store(store)
    save = save or bool(name)
    files = [_as_file(table) for table in variant_tables or [counts]]
    name = name or name_from(files[0].name)
    stored = _stored_calibration(opened, calibration)
    if save:
        check_release_name(opened, name, replace=replace)

    input_files = files_among(counts, *variant_tables, genome, genes, rates, trinucleotides, depth, divergence)
    with output(optional_path(out), input_files) as out_file:
        if variant_tables:
            inputs = Inputs(
                genome=os.fspath(genome),
                genes=os.fspath(genes),
                assembly=assembly,
                trinucleotides=optional_source(trinucleotides),
                depth=optional_path(depth),
                divergence=optional_path(divergence),
                mitochondria=mitochondria,
            )
            observed = _count_variants(opened, files, inputs, max_af=max_af, af_key=af_key, fit=fit, save=save)
        else:
            observed = _read_counts(opened, files[0], rates=rates, assembly=assembly)
        scored = score(observed.table, stored, outliers=outliers, refit=refit, refit_expected=refit_expected)
        table = scored.for_file()
        manifest = _manifest(name, observed, scored, outliers=outliers, calibration=calibration)
        if out_file:
            write_table(out_file, table)
        if save:
            save_release(opened, name, manifest, scored.table, replace=replace)

    summary = f"Computed: {', '.join(scored.computed) or 'nothing'}."
    if counts is not None:
        summary += " The rest is as the table has it."
    say(summary)

    def blocks() -> Iterator[Block]:
        return release_blocks(opened, as_release(opened, name, manifest, scored.table))

    return Constraint(genes=table, name=name if save else "", figures=Figures(blocks))


def _check_thresholds(max_af: float, outliers: str) -> None:
    if not 0 <= max_af <= 1:
        raise InputError(f"{setting('max_af')} must be from 0 to 1.")
    if outliers not in OUTLIER_RULES:
        raise InputError(f"{setting('outliers')} must be one of: {', '.join(OUTLIER_RULES)}.")


def _as_file(table: TableLike) -> Path | Source:
    """A path stays one, since a VCF may be too large to hold and may have an index beside it."""
    return as_source(table) if isinstance(table, pd.DataFrame) else Path(table)


def _stored_calibration(store: Store, name: str) -> Calibration | None:
    if not name:
        return None
    return Calibration(read_release(store.get(name, "constraint")).with_mutability(), name)


def _read_counts(store: Store, file: Path | Source, *, rates: TableLike | None, assembly: str) -> _Observed:
    source = file if isinstance(file, Source) else Source.open(file)
    table, other_transcripts = read_counts(source)
    if rates is not None:
        rate_table = as_source(rates) if isinstance(rates, pd.DataFrame) else os.fspath(rates)
        table = with_rates(store, table, rate_table, assembly)
    if other_transcripts:
        say(f"Rows of other transcripts, left out: {other_transcripts:,}.")
    return _Observed(table, assembly, source.checksum(), parameters={})


def _count_variants(
    store: Store, files: Sequence[Path | Source], inputs: Inputs, *, max_af: float, af_key: str, fit: bool, save: bool
) -> _Observed:
    with progress_bar("Reading") as progress, open_model(store, inputs, progress) as model:
        counter = RareCounter(model.catalogue, max_af=max_af, af_key=af_key)
        table, parameters = count_genes(model, counter, files, progress, fit=fit)
    say(*model.notes(parameters), f"Alternate alleles: {tally(counter.fates)}.")
    left_out = len(model.sums.genes) - len(table)
    if left_out:
        say(f"Genes left out, since the files have no variant on their sequence: {left_out:,}.")

    checksums = dict(model.checksums)
    for file in files:
        if isinstance(file, Source):
            checksums |= file.checksum()
        else:
            checksums[file.name] = checksum(file) if save else ""  # it takes reading the whole VCF
    return _Observed(table, model.assembly, checksums, parameters)


def _manifest(name: str, observed: _Observed, scored: Scored, *, outliers: str, calibration: str) -> Manifest:
    choices = {"computed": scored.computed, "outliers": outliers, "calibration": calibration}
    return Manifest(
        kind="constraint",
        title=name,
        credit=Credit(f"Computed from {', '.join(observed.checksums)}"),
        assembly=observed.assembly or None,
        inputs=observed.checksums,
        parameters=observed.parameters | scored.scales | choices,
    )
