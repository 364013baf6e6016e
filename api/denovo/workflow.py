"""`conatlas.dnm`: from a table or a VCF of de novo mutations to every test."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from conatlas.api.denovo.result import DeNovoResult
from conatlas.api.denovo.sections import ledger
from conatlas.api.denovo.sections.children import who_was_counted
from conatlas.api.gene_lists import renamed_genes
from conatlas.api.inputs import FRAME_NAME, PathLike, TableLike, as_names, as_source, files_among
from conatlas.api.notes import progress_bar, say
from conatlas.api.store import StoreLike, bare_store, build, ready_store
from conatlas.data.errors import InputError
from conatlas.data.messages import setting
from conatlas.data.store import Store
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.assembly import with_assembly
from conatlas.pipeline.denovo.calling import Calling
from conatlas.pipeline.denovo.children import read_children
from conatlas.pipeline.denovo.cohort import check_trios
from conatlas.pipeline.denovo.intake import read_mutations
from conatlas.pipeline.denovo.power import DEFAULT_RISK
from conatlas.pipeline.denovo.rate_tables import RateTable, read_rates, stored_rates
from conatlas.pipeline.denovo.selection import rule_columns
from conatlas.pipeline.denovo.state_basis import Basis
from conatlas.pipeline.denovo.state_rates import is_long, state_rates
from conatlas.pipeline.denovo.stored import load_study
from conatlas.pipeline.denovo.study import build_study
from conatlas.pipeline.denovo.trios import Limits
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.genes.sets import GeneSet, from_text, read_sets
from conatlas.pipeline.io.pedigree import read_pedigree
from conatlas.pipeline.io.source import Source

GeneSetLike: TypeAlias = TableLike | Mapping[str, Iterable[str]]


def dnm(
    mutations: TableLike,
    *,
    trios: int | None = None,
    ped: TableLike | None = None,
    males: int | None = None,
    females: int | None = None,
    sequencing: str | None = None,
    assembly: str | None = None,
    rates: TableLike | None = None,
    as_published: bool = False,
    calibrate: bool = False,
    gene_trios: Mapping[str, int] | None = None,
    pool_with: str | Sequence[str] = (),
    score: str = "",
    sheet: str | None = None,
    column: Mapping[str, str] | None = None,
    keep: str | Sequence[str] = (),
    tag: str = "",
    min_gq: float | None = None,
    min_depth: float | None = None,
    min_allele_balance: float | None = None,
    max_parent_reads: float | None = None,
    max_frequency: float | None = None,
    no_limits: bool = False,
    cases: str = "",
    controls: str = "",
    control_trios: int | None = None,
    children: TableLike | None = None,
    gene_set: GeneSetLike | Sequence[GeneSetLike] = (),
    intersect: bool = False,
    constraint: str = "",
    other_rates: str = "",
    compare: str | Sequence[str] = (),
    split: str = "",
    cut: float | None = None,
    group_trios: Mapping[str, int] | None = None,
    trait: str = "",
    trait_cut: float | None = None,
    trait_set: str = "",
    focus: str = "lof",
    power_gene: str = "",
    relative_risk: float = DEFAULT_RISK,
    alleles: str = "",
    callable_regions: TableLike | None = None,
    out: PathLike | None = None,
    save: bool = False,
    name: str | None = None,
    replace: bool = False,
    store: StoreLike = None,
) -> DeNovoResult:
    """Test de novo mutations against the mutation rates, in the framework of Samocha et al. 2014.

    The input is read and counted at once. Each further test runs when its table is first read.

    Parameters
    ----------
    mutations
        A data frame; the path of a table, workbook, VCF or BCF; or, as a str that names no file, a stored cohort.
        A data frame's first row is line 2 in `rows` and in messages. A stored cohort has its trios and its controls,
        and takes none of the options for reading a file.
    trios
        The number of trios sequenced, with or without a mutation. With controls, that of the cases alone. It is
        required unless there is a pedigree.
    ped
        The pedigree: a PED file, or a table with its columns. It counts the trios, and finds the de novo mutations
        in a joint VCF.
    males, females
        The numbers of sons and daughters. Together they correct the expectation on chrX.
    sequencing
        "exomes" or "genomes". It picks the default rates.
    assembly
        That of the positions, such as "GRCh38". By default it is worked out from where they fall in the genes, and
        one that contradicts them is refused. A stored cohort that has one keeps it.
    rates
        A stored rate table's name, such as "exac" or "samocha2014", or a table of your own.
    as_published
        Follow Samocha et al. 2014 wherever the defaults differ.
    calibrate
        Scale the expectations to the cohort's synonymous count.
    gene_trios
        The trios of each gene that was followed up in more, such as ``{"CHD8": 2750}``.
    pool_with
        Stored cohorts, such as "dd-2020", over which genes are tested together with yours. Each has its own trios,
        sexes, assembly and default rates. Shared children count once, or the pooling is refused with the reason.
        Class totals and the other tests stay those of your cohort.
    score
        A stored score, such as CADD or AlphaMissense, that grades missense changes in the test of each gene.
    sheet
        The workbook's sheet.
    column
        Overrule the detected columns, by role: ``{"gene": "Symbol"}``. An empty heading switches a role off.
    keep
        Use only the rows that meet these rules, such as ``["confidence=high", "gnomAD_AF<0.001"]``. A rule's sign is
        one of =, !=, <, <=, > and >=.
    tag
        The caller's INFO key that lists the children, or "none". By default, any known one.
    min_gq, min_depth
        The least genotype quality and depth of child and parents in a joint VCF. By default, 20 and 10.
    min_allele_balance
        The least fraction of the child's reads that have the allele. By default, 0.2.
    max_parent_reads
        The most reads with the allele, in both parents together. By default, 1.
    max_frequency
        The allele's highest frequency among the samples that are not children. By default, 0.001.
    no_limits
        Call by genotype alone, without those five limits.
    cases, controls
        Rules for which rows are the cases' and the controls', such as ``"arm=B"``. By default a status column is
        looked for; ``controls="none"`` pools all rows.
    control_trios
        The number of the controls' trios.
    children
        A table with one row for every child, with or without a mutation.
    gene_set
        One or a list of: a stored set's name, a GO ID, an intersection such as "constrained&fmrp", the path of a
        list or GMT file, a data frame with a column of genes, or a mapping of titles to genes. By default, every
        stored set but GO's.
    intersect
        Also test the intersection of the sets.
    constraint
        The stored release whose missense Z scores are used. By default it is the newest published one in the
        store, or ExAC's with `as_published`.
    other_rates
        The stored rate table under which the top genes are tested again.
    compare
        Stored cohorts to compare with, up to 8.
    split
        Compare the groups of this column, of `mutations` or of `children`.
    cut
        Split a numeric column here. The cut itself is above.
    group_trios
        Each group's trios, unless the column is of `children`. A cut's groups are "below" and "above".
    trait
        Test this column of `children` in carriers against the other children.
    trait_cut
        Cut a numeric trait here.
    trait_set
        Count as carriers only those with a mutation in this stored set.
    focus
        The class for carriers, for power, and for Z by cohort.
    power_gene
        The gene for the power curves. By default, the top gene of that class.
    relative_risk
        The relative risk for the power curves.
    alleles
        The stored allele table or segmentation whose conservation states are tested. By default, the one that covers
        most mutations. Those of the other human build are lifted to it.
    callable_regions
        Where mutations could be called, for the tests by state: a BED file, or a data frame whose first three
        columns are its chrom, start and end. They are of the mutations' assembly.
    out
        A folder for the tables and report.html, as `DeNovoResult.write` fills it.
    save
        Add the mutations to the store as a cohort, as `DeNovoResult.save` does.
    name
        The cohort's name in the store; giving it implies `save`. By default, the file's name.
    replace
        Replace a stored cohort of that name.
    store
        The store, or its folder. By default CONATLAS_STORE, else your data directory.

    Returns
    -------
    DeNovoResult
        Each output file's table under the file's name, such as `by_class` and `by_gene`; `figures`; and `methods`.

    Examples
    --------
    >>> result = conatlas.dnm(frame, trios=1078, sequencing="exomes")
    >>> result.genes.query("significant")
    >>> result.figures["enrichment-by-class"].show()
    """
    keep = (keep,) if isinstance(keep, str) else tuple(keep)
    limits = {
        "min_gq": min_gq,
        "min_depth": min_depth,
        "min_allele_balance": min_allele_balance,
        "max_parent_reads": max_parent_reads,
        "max_frequency": max_frequency,
    }
    counts = {"trios": trios, "males": males, "females": females, "control_trios": control_trios}

    if isinstance(mutations, str) and _is_stored(mutations, store):
        source = None
        _refuse_for_stored_cohort(
            mutations,
            **counts,
            **limits,
            ped=ped,
            sequencing=sequencing,
            sheet=sheet,
            column=column or None,
            keep=keep or None,
            tag=tag or None,
            no_limits=no_limits or None,
            cases=cases or None,
            controls=controls or None,
            children=children,
        )
        store = ready_store(store)
        study = load_study(store, mutations)
    else:
        source = _mutation_source(mutations)
        calling = _calling(ped, limits, no_limits=no_limits, tag=tag, assembly=assembly)
        fields = [*rule_columns(keep=keep, cases=cases, controls=controls), split]
        store = ready_store(store)
        study = build_study(
            read_mutations(source, gene_index(store), sheet, column, calling=calling, fields=fields),
            **{keyword: _plain_count(count) for keyword, count in counts.items()},
            sequencing=sequencing,
            assembly=assembly or None,
            keep=keep,
            cases=cases,
            controls=controls,
            children=None if children is None else read_children(as_source(children)),
        )

    analysis = Analysis(
        store,
        with_assembly(store, study, assembly),
        rates=_rate_table(rates, store),
        as_published=as_published,
        calibrate=calibrate,
        gene_trios=_trio_counts(gene_trios),
    )
    _say_what_was_counted(analysis)

    gene_sets = _listed_sets(gene_set)
    analysis = dataclasses.replace(
        analysis,
        pool_with=as_names(pool_with),
        score=score,
        focus=focus,
        set_names=tuple(given for given in gene_sets if isinstance(given, str)),
        user_sets=_read_user_sets(gene_sets, store),
        intersect=intersect,
        constraint=constraint,
        other_rates=other_rates,
        compare=as_names(compare),
        split=split,
        cut=cut,
        group_trios=_trio_counts(group_trios),
        trait=trait,
        trait_cut=trait_cut,
        trait_set=trait_set,
        power_gene=power_gene,
        relative_risk=relative_risk,
        alleles=alleles,
        callable_regions=_bed_source(callable_regions),
        sum_rates=_state_rates_with_progress,
    )
    say(*(note.text for note in renamed_genes(analysis.user_sets)))
    if analysis.pool_with:
        say(*analysis.pooling.notes, *(f"Warning: {warning}" for warning in analysis.pooling.warnings))

    set_files = [given for given in gene_sets if isinstance(given, Path)]
    inputs = files_among(mutations, ped, children, rates, callable_regions, *set_files)
    result = DeNovoResult(analysis, source, [path.absolute() for path in inputs if path.is_file()])
    if out is not None:
        result.write(out)
    if save or name:
        result.save(name, replace=replace)
    return result


def _is_stored(given: str, store: StoreLike) -> bool:
    """A file goes before a data set of the same name."""
    if _names_file(given):
        return False
    opened = bare_store(store)
    build(opened)  # a new store has no cohorts until then
    return opened.exists(given)


def _names_file(given: str) -> bool:
    return "/" in given or Path(given).is_file()


def _refuse_for_stored_cohort(cohort: str, **file_options: object) -> None:
    given = [setting(keyword) for keyword, value in file_options.items() if value is not None]
    if given:
        raise InputError(
            f"“{cohort}” is a stored cohort, and was read when it was saved. Leave out {', '.join(given)}."
        )


def _mutation_source(mutations: TableLike) -> Source | Path:
    """A regular file stays a path, so that a VCF of any size is streamed. A pipe can be read only once."""
    if not isinstance(mutations, pd.DataFrame) and Path(mutations).is_file():
        return Path(mutations)
    return as_source(mutations)


def _calling(
    ped: TableLike | None, limits: Mapping[str, float | None], *, no_limits: bool, tag: str, assembly: str | None
) -> Calling:
    if no_limits and any(value is not None for value in limits.values()):
        raise InputError(f"Give genotype limits or {setting('no_limits')}, not both.")
    return Calling(
        pedigree=None if ped is None else read_pedigree(as_source(ped)),
        limits=None if no_limits else Limits.given(limits),
        tag=tag,
        assembly=assembly or "",
    )


def _plain_count(count: Any) -> Any:
    """A count taken from a data frame is one of NumPy's integers, which a manifest cannot hold."""
    return int(count) if isinstance(count, Integral) else count


def _trio_counts(counts: Mapping[str, int] | None) -> dict[str, int]:
    if counts is None:
        return {}
    return {str(name): check_trios(_plain_count(trios), f"The trio count of {name}") for name, trios in counts.items()}


def _rate_table(rates: TableLike | None, store: Store) -> RateTable | None:
    if rates is None:
        return None
    if isinstance(rates, str):
        if not rates:
            return None
        if store.exists(rates) or not _names_file(rates):
            return stored_rates(store, rates)
    return read_rates(as_source(rates), gene_index(store))


def _listed_sets(gene_set: GeneSetLike | Sequence[GeneSetLike]) -> list[GeneSetLike]:
    """As a list in which every str is a stored set's name, and every file a Path."""
    if isinstance(gene_set, str) and not _names_file(gene_set):
        return list(as_names(gene_set))
    if isinstance(gene_set, str | os.PathLike | pd.DataFrame | Mapping):
        gene_set = [gene_set]
    listed: list[GeneSetLike] = []
    for given in gene_set:
        if isinstance(given, os.PathLike) or (isinstance(given, str) and _names_file(given)):
            listed.append(Path(given))
        else:
            listed.append(given)
    return listed


def _read_user_sets(gene_sets: Sequence[GeneSetLike], store: Store) -> tuple[GeneSet, ...]:
    index = gene_index(store)
    user_sets = []
    for given in gene_sets:
        if isinstance(given, Mapping):
            for title, genes in given.items():
                pasted = genes if isinstance(genes, str) else "\n".join(map(str, genes))
                user_sets.append(from_text(title, title, pasted, index))
        elif not isinstance(given, str):
            user_sets += read_sets(as_source(given), index)
    return tuple(user_sets)


def _bed_source(regions: TableLike | None) -> Source | None:
    if regions is None:
        return None
    if isinstance(regions, pd.DataFrame):  # BED has no header
        return Source(FRAME_NAME, regions.to_csv(sep="\t", header=False, index=False).encode())
    return as_source(regions)


def _state_rates_with_progress(store: Store, basis: Basis) -> pd.DataFrame:
    if not is_long(basis):
        return state_rates(store, basis)
    with progress_bar("Summing mutability by state on") as progress:
        return state_rates(store, basis, progress)


def _say_what_was_counted(analysis: Analysis) -> None:
    for note in who_was_counted(analysis):
        say(f"{note.title}: {note.text}")
    if analysis.bare:
        return
    headline = ledger.headline(analysis)  # first, since it is the count that may fail
    if analysis.study.mutation_file:
        say(ledger.columns_read(analysis))
    say(headline)
    for note in ledger.checks(analysis):
        say(f"{note.title or 'Note'}: {note.text}")
