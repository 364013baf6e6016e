"""Selection in classes of sites: INSIGHT, fitCons and fitConsD."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from conatlas.api.figures import Figures
from conatlas.api.inputs import PathLike, Paths, TableLike, as_names, as_paths, files_among, optional_path
from conatlas.api.notes import progress_bar, say, tally
from conatlas.api.outputs import output, write_table
from conatlas.api.scores.files import FrameFiles
from conatlas.api.scores.layers import Tracks, layer_files
from conatlas.api.scores.sections.selection import Fit, find_fit, selection
from conatlas.api.store import StoreLike, ready_store
from conatlas.components.blocks import Chart
from conatlas.data.errors import InputError
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.messages import hint, setting
from conatlas.data.store import Store, name_from
from conatlas.data.tsv import with_p_values
from conatlas.pipeline.conshmm.states import from_alignment
from conatlas.pipeline.genome import annotation_sets
from conatlas.pipeline.genome.variants.reading import open_variants
from conatlas.pipeline.io.ins import read_ins
from conatlas.pipeline.io.stream import checksum
from conatlas.pipeline.scores.fitcons.blocks import usable_betas
from conatlas.pipeline.scores.fitcons.building import fit_classes
from conatlas.pipeline.scores.fitcons.class_scores import check_names, described, save_classes
from conatlas.pipeline.scores.fitcons.classes import fingerprints, site_mask
from conatlas.pipeline.scores.fitcons.divergence import class_divergences
from conatlas.pipeline.scores.fitcons.fits import as_stored, fitted_class, fraction_under_selection
from conatlas.pipeline.scores.fitcons.polymorphism import Population, VcfSample, check_cutoff
from conatlas.pipeline.scores.layers import Context, open_context


@dataclass(frozen=True, eq=False, repr=False)
class ClassScores:
    """Scored classes of sites.

    Attributes
    ----------
    classes : DataFrame
        A row for each class of each cell type. `flag` says why one is unreliable.
    under_selection : DataFrame or None
        For fitCons of a genome: a `lower` and an `upper` bound on the fraction of each cell type's scored bases that
        are under selection, and the fraction that is `unscored`.
    figures : Figures
        "classes"; and for stored fitCons, "divergence" if fitConsD of the same classes is stored too. Where there are
        cell types, each has its own, as "classes-liver".
    name : str
        The data set's name, or "" if it is not stored.
    """

    classes: pd.DataFrame
    under_selection: pd.DataFrame | None
    figures: Figures
    name: str

    def __repr__(self) -> str:
        return f"ClassScores({len(self.classes):,} classes, {(self.classes['flag'] != '').sum():,} flagged)"


def fit_insight(
    files: Paths,
    *,
    flanks: PathLike | None = None,
    out: PathLike | None = None,
    save: bool = False,
    name: str = "",
    replace: bool = False,
    store: StoreLike = None,
) -> ClassScores:
    """Fit INSIGHT (Gronau et al. 2013) to each file's sites: rho, the fraction under selection, with eta and gamma.

    Parameters
    ----------
    files : path or list of paths
        INSIGHT's .ins files, one for each class.
    flanks : path
        An .ins file of neutral sites, to estimate the betas from. By default each file's own `beta` line is taken.
    out : path
        Write the classes' table here.
    save : bool
        Add the classes to the store.
    name : str
        Save them under this name. By default the first file's.
    replace : bool
        Replace a data set of that name.
    store : Store or path
        By default CONATLAS_STORE, else your data directory.

    Returns
    -------
    ClassScores
    """
    paths = as_paths(files)
    if not paths:
        raise InputError("Give one or more .ins files.")
    save = save or bool(name)
    name = name or name_from(paths[0].name)
    inputs = [*paths, *files_among(flanks)]
    with output(optional_path(out), inputs) as file:
        classes = as_stored(_fit_files(paths, optional_path(flanks)), "fitcons")
        credit = Credit(f"Fitted to {', '.join(path.name for path in paths)}")
        if file:
            write_table(file, classes)
        if not save:
            return _result(Fit.unstored(classes, Manifest("fitcons", name, credit)))
        opened = ready_store(store)
        manifest = Manifest("fitcons", name, credit, inputs={path.name: checksum(path) for path in inputs})
        opened.put(name, manifest, {"classes": classes}, replace=replace)
    return _stored_result(opened, name, classes)


def _fit_files(paths: Sequence[Path], flanks: Path | None) -> pd.DataFrame:
    neutral_betas = None
    if flanks:
        neutral_sites, _ = read_ins(flanks)
        neutral_betas = usable_betas(neutral_sites)
        if neutral_betas is None:
            raise InputError("has too few polymorphisms.", flanks.name)
    rows = []
    for path in paths:
        sites, file_betas = read_ins(path)
        betas = neutral_betas or file_betas
        if betas is None:
            raise InputError(f"has no beta line. Add one, or give {setting('flanks')}.", path.name)
        rows.append({"class": name_from(path.name), **fitted_class(sites, betas)})
    return pd.DataFrame(rows)


def fitcons(
    mafs: Paths,
    *,
    reference: str,
    outgroups: str | Sequence[str],
    neutral: TableLike,
    strains: str | Sequence[str] = (),
    vcf: Paths = (),
    chromosomes: int | None = None,
    callable_regions: TableLike | None = None,
    cutoff: float = 0.15,
    genes: PathLike = "",
    regions: Tracks = (),
    labels: Tracks = (),
    signal: Tracks = (),
    cuts: Mapping[str, Sequence[float]] | None = None,
    assembly: str = "",
    out: PathLike | None = None,
    save: bool = False,
    name: str = "",
    replace: bool = False,
    store: StoreLike = None,
) -> ClassScores:
    """fitCons (after Gulko et al. 2015): class the bases by their tracks, and fit INSIGHT to each class.

    Parameters
    ----------
    mafs : path or list of paths
        MAF files, plain or gzip. Where blocks overlap, the first counts.
    reference : str
        The reference, as the s lines spell it before the sequence's name.
    outgroups : list of str
        The species of the alignment that show the ancestor's bases.
    neutral : path, DataFrame or str
        The neutral sites: BED intervals, or with `genes` one of "four-fold", "intron" and "intergenic".
    strains : list of str
        The population sample, as species of the alignment.
    vcf : path or list of paths
        Or else the sample's variants, with AF or with AC and AN.
    chromosomes : int
        How many the VCF sampled. By default its highest AN.
    callable_regions : path or DataFrame
        BED intervals where variants could be called. A VCF needs them.
    cutoff : float
        A minor allele is rare below this frequency.
    genes : path or str
        Gene models, as a file or a stored name. They class each base by its part of a gene.
    regions, labels, signal : mapping from name to path or DataFrame
        The tracks, such as ``{"liver:dnase": "peaks.bed"}``. A name without a cell type before a colon holds for all
        cell types. Paths without names are named after their files. `regions` are BED intervals, which a base is in
        or out of. `labels` are BED intervals with a label in the fourth column. A `signal` is a bedGraph, a bigWig or
        the name of a stored score.
    cuts : mapping from name to list of float
        Where to cut a signal into levels. By default at 0, and into thirds above that.
    assembly : str
        The reference's assembly, if that is not its name.
    out : path
        Write the classes' table here.
    save : bool
        Add the classes to the store, with a genome track of rho for each cell type.
    name : str
        Save them under this name. By default ASSEMBLY-fitcons.
    replace : bool
        Replace a data set of that name.
    store : Store or path
        By default CONATLAS_STORE, else your data directory.

    Returns
    -------
    ClassScores
    """
    maf_paths = as_paths(mafs)
    vcf_paths = as_paths(vcf)
    strains = as_names(strains)
    _check_sample(strains, vcf_paths, callable_regions, cutoff)
    save = save or bool(name)
    name = name or name_from(f"{assembly or reference}-fitcons.")
    with FrameFiles() as frames:
        files = layer_files(frames, genes=genes, regions=regions, labels=labels, signal=signal)
        neutral_sites = frames.path_of(neutral)
        opened = ready_store(store)
        if save:
            check_names(opened, name, "fitcons", files, replace=replace)
        inputs = [*maf_paths, *files.paths(), *vcf_paths, *files_among(neutral, callable_regions)]
        with (
            output(optional_path(out), inputs) as file,
            progress_bar("fitCons:") as progress,
            open_context(opened, maf_paths, files, progress, reference=reference, assembly=assembly) as context,
        ):
            sample = _read_sample(context, vcf_paths, chromosomes)
            called = None if callable_regions is None else site_mask(context, frames.path_of(callable_regions))
            population = Population(strains, sample, as_names(outgroups), cutoff=cutoff, callable_bases=called)
            cells = fingerprints(context, cuts or {})
            fitted = fit_classes(context, population, site_mask(context, neutral_sites), cells, progress)
            classes = as_stored(fitted, "fitcons")

            parameters = {
                "chromosomes": population.chromosomes,
                "cutoff": cutoff,
                "neutral": Path(neutral_sites).name,
                "outgroups": _as_text(outgroups),
            }
            credit = Credit(f"Computed from {from_alignment.file_names([*maf_paths, *vcf_paths])}")
            manifest = described(Manifest("fitcons", name, credit, parameters=parameters), context, cells)
            if file:
                write_table(file, classes)
            if save:
                save_classes(opened, name, manifest, fitted, context=context, cells=cells, replace=replace)
    return _stored_result(opened, name, classes) if save else _result(Fit.unstored(classes, manifest))


def _check_sample(strains: Sequence[str], vcfs: Sequence[Path], called: TableLike | None, cutoff: float) -> None:
    if bool(strains) == bool(vcfs):
        raise InputError(f"Give the sample either as {setting('strains')} or as {setting('vcf')}.")
    if vcfs and called is None:
        raise InputError(
            f"A VCF cannot show where nothing varies. Give the bases that were called{hint('callable_regions')}."
        )
    if strains:
        check_cutoff(cutoff, len(strains))


def _read_sample(context: Context, vcfs: Sequence[Path], chromosomes: int | None) -> VcfSample | None:
    """None without a VCF. Says what was left out of the alignment and of the sample."""
    sample = None
    if vcfs:
        files = (open_variants(stream, name) for name, stream in annotation_sets.open_each(vcfs))
        sample = VcfSample.read(files, context.genome, chromosomes)
    say(*context.alignment.notes())
    if sample:
        say(f"Alternate alleles: {tally(sample.fates)}.")
    return sample


def fitcons_divergence(
    mafs: Paths,
    *,
    reference: str,
    outgroups: str | Sequence[str],
    neutral: TableLike,
    genes: PathLike = "",
    regions: Tracks = (),
    labels: Tracks = (),
    signal: Tracks = (),
    cuts: Mapping[str, Sequence[float]] | None = None,
    assembly: str = "",
    out: PathLike | None = None,
    save: bool = False,
    name: str = "",
    replace: bool = False,
    store: StoreLike = None,
) -> ClassScores:
    """fitConsD: how much less each class has diverged than neutral sites. The same tracks give `fitcons`'s classes.

    Parameters
    ----------
    mafs : path or list of paths
        MAF files, plain or gzip. Where blocks overlap, the first counts.
    reference : str
        The reference, as the s lines spell it before the sequence's name.
    outgroups : list of str
        The other species of the alignment to measure divergence over.
    neutral : path, DataFrame or str
        The neutral sites: BED intervals, or with `genes` one of "four-fold", "intron" and "intergenic".
    genes : path or str
        Gene models, as a file or a stored name. They class each base by its part of a gene.
    regions, labels, signal : mapping from name to path or DataFrame
        The tracks, as for `fitcons`.
    cuts : mapping from name to list of float
        Where to cut a signal into levels. By default at 0, and into thirds above that.
    assembly : str
        The reference's assembly, if that is not its name.
    out : path
        Write the classes' table here.
    save : bool
        Add the classes to the store, with a genome track of the score for each cell type.
    name : str
        Save them under this name. By default ASSEMBLY-fitconsd.
    replace : bool
        Replace a data set of that name.
    store : Store or path
        By default CONATLAS_STORE, else your data directory.

    Returns
    -------
    ClassScores
    """
    maf_paths = as_paths(mafs)
    save = save or bool(name)
    name = name or name_from(f"{assembly or reference}-fitconsd.")
    with FrameFiles() as frames:
        files = layer_files(frames, genes=genes, regions=regions, labels=labels, signal=signal)
        neutral_sites = frames.path_of(neutral)
        opened = ready_store(store)
        if save:
            check_names(opened, name, "fitconsd", files, replace=replace)
        with (
            output(optional_path(out), [*maf_paths, *files.paths(), *files_among(neutral)]) as file,
            progress_bar("fitConsD:") as progress,
            open_context(opened, maf_paths, files, progress, reference=reference, assembly=assembly) as context,
        ):
            cells = fingerprints(context, cuts or {})
            fitted = class_divergences(context, as_names(outgroups), site_mask(context, neutral_sites), cells, progress)
            classes = as_stored(fitted, "fitconsd")

            parameters = {"neutral": Path(neutral_sites).name, "outgroups": _as_text(outgroups)}
            credit = Credit(f"Computed from {from_alignment.file_names(maf_paths)}")
            manifest = described(Manifest("fitconsd", name, credit, parameters=parameters), context, cells)
            if file:
                write_table(file, classes)
            if save:
                save_classes(opened, name, manifest, fitted, context=context, cells=cells, replace=replace)
    return _stored_result(opened, name, classes) if save else _result(Fit.unstored(classes, manifest))


def fitcons_classes(name: str, *, store: StoreLike = None) -> ClassScores:
    """The classes of a stored fitCons or fitConsD data set, with the figures of the Scores page.

    Parameters
    ----------
    name : str
        Such as the bundled "ztritici-fitcons".
    store : Store or path
        By default CONATLAS_STORE, else your data directory.

    Returns
    -------
    ClassScores
    """
    opened = ready_store(store)
    return _result(Fit.stored(opened, find_fit(opened, name)), name)


def _as_text(names: str | Sequence[str]) -> str:
    return names if isinstance(names, str) else ",".join(names)


def _stored_result(store: Store, name: str, classes: pd.DataFrame) -> ClassScores:
    return _result(Fit.stored(store, find_fit(store, name))._replace(classes=classes), name)


def _result(fit: Fit, name: str = "") -> ClassScores:
    has_bases = fit.manifest.kind == "fitcons" and fit.classes["bases"].notna().any()
    return ClassScores(
        classes=with_p_values(fit.classes),
        under_selection=fraction_under_selection(fit.classes) if has_bases else None,
        figures=Figures(lambda: _charts(fit)),
        name=name,
    )


def _charts(fit: Fit) -> Iterator[Chart]:
    for cell in fit.classes["cell"].unique():
        for block in selection(fit, cell):
            if isinstance(block, Chart):
                yield dataclasses.replace(block, name=f"{block.name}-{cell}") if cell else block
