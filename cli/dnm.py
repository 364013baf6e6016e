"""`conatlas dnm`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from conatlas.cli.common import ReplaceOption, StoreOption, option
from conatlas.cli.wording import as_options
from conatlas.data.errors import InputError, some

if TYPE_CHECKING:
    import pandas as pd

    from conatlas.pipeline.denovo.analysis import Analysis

Texts = list[str] | None
GENES_NAMED = 10


def dnm(
    mutations: Annotated[
        str,
        typer.Argument(
            help="De novo mutations: a table, workbook, VCF or BCF; or a stored cohort's name.",
            metavar="FILE_OR_COHORT",
        ),
    ],
    trios: Annotated[int | None, option("Trios sequenced, with or without a mutation. Required without --ped.")] = None,
    ped: Annotated[
        Path | None, option("The pedigree. Counts the trios, and finds mutations in a joint VCF.", metavar="FILE")
    ] = None,
    out: Annotated[Path | None, option("Write tables and report.html here, and store nothing.", metavar="DIR")] = None,
    males: Annotated[int | None, option("Sons. With --females, corrects chrX.")] = None,
    females: Annotated[int | None, option("Daughters.")] = None,
    sequencing: Annotated[str | None, option("Picks the default rates.", metavar="exomes|genomes")] = None,
    rates: Annotated[
        str, option("A stored table, such as exac or samocha2014, or a file.", metavar="NAME_OR_FILE")
    ] = "",
    as_published: Annotated[bool, option("Follow Samocha et al. 2014.", "--as-published")] = False,
    calibrate: Annotated[bool, option("Scale expectations to the synonymous count.", "--calibrate")] = False,
    gene_trios: Annotated[Texts, option("A gene followed up in more trios.", metavar="GENE=N")] = None,
    pool_with: Annotated[
        Texts, option("Test genes together with this stored cohort.", "--with", metavar="NAME")
    ] = None,
    score: Annotated[str, option("A stored score that grades missense changes.", metavar="NAME")] = "",
    sheet: Annotated[str | None, option("The workbook's sheet.")] = None,
    column: Annotated[Texts, option("Overrule a detected column.", metavar="ROLE=HEADING")] = None,
    keep: Annotated[Texts, option("Use only these rows. Also !=, <, <=, > and >=.", metavar="COLUMN=VALUE")] = None,
    tag: Annotated[str, option("The caller's INFO key that lists the children, or none.", metavar="KEY")] = "",
    min_gq: Annotated[float | None, option("Of child and parents. Default: 20.")] = None,
    min_depth: Annotated[float | None, option("Of child and parents. Default: 10.")] = None,
    min_allele_balance: Annotated[float | None, option("Of the child. Default: 0.2.")] = None,
    max_parent_reads: Annotated[float | None, option("With the allele, in both parents together. Default: 1.")] = None,
    max_frequency: Annotated[float | None, option("Among the samples that are not children. Default: 0.001.")] = None,
    no_limits: Annotated[bool, option("Call by genotype alone, without those five.", "--no-limits")] = False,
    cases: Annotated[str, option("Which rows are cases'.", metavar="COLUMN=VALUE")] = "",
    controls: Annotated[str, option("Which rows are controls', or none.", metavar="COLUMN=VALUE")] = "",
    control_trios: Annotated[int | None, option("Trios of the controls.")] = None,
    children: Annotated[Path | None, option("A table with one row for every child.")] = None,
    gene_set: Annotated[Texts, option("A stored set, a GO ID, a&b, or a list or GMT.", metavar="NAME_OR_FILE")] = None,
    intersect: Annotated[bool, option("Also test the intersection of the sets.", "--intersect")] = False,
    constraint: Annotated[str, option("The release whose Z scores are used. Default: the newest stored.")] = "",
    other_rates: Annotated[str, option("The rate table to show the top genes under.", metavar="NAME")] = "",
    compare: Annotated[Texts, option("A stored cohort to compare with.", metavar="NAME")] = None,
    split: Annotated[str, option("Compare the groups of this column.", metavar="COLUMN")] = "",
    cut: Annotated[float | None, option("Split a numeric column here.")] = None,
    group_trios: Annotated[Texts, option("A group's trios; for a cut, below and above.", metavar="GROUP=N")] = None,
    trait: Annotated[str, option("Test this per-child column in carriers.", metavar="COLUMN")] = "",
    trait_cut: Annotated[float | None, option("Cut a numeric trait here.")] = None,
    trait_set: Annotated[str, option("Count carriers in this stored set only.", metavar="NAME")] = "",
    focus: Annotated[str, option("The class for carriers, power and Z by cohort. Default: lof.", "--class")] = "lof",
    power_gene: Annotated[str, option("The gene for the power curves. Default: the top gene.")] = "",
    relative_risk: Annotated[float | None, option("For the power curves. Default: 50.")] = None,
    name: Annotated[str, option("The cohort's name in the store. Default: the file's.")] = "",
    assembly: Annotated[str, option("Of the positions, such as GRCh38.")] = "",
    alleles: Annotated[str, option("Test by this allele table or segmentation.", metavar="NAME")] = "",
    regions: Annotated[Path | None, option("Where mutations could be called.", "--callable", metavar="BED")] = None,
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """Test de novo mutations against the mutation rates. Without --out, add a file's to the store as a cohort."""
    from conatlas.api.denovo import workflow
    from conatlas.pipeline.denovo.cohort import trio_counts
    from conatlas.pipeline.denovo.power import DEFAULT_RISK

    if out is None:  # no further test is run, so their inputs are not read
        gene_set = group_trios = regions = None
    result = workflow.dnm(
        mutations,
        trios=trios,
        ped=ped,
        males=males,
        females=females,
        sequencing=sequencing,
        assembly=assembly,
        rates=rates,
        as_published=as_published,
        calibrate=calibrate,
        gene_trios=trio_counts(gene_trios or [], "GENE"),
        pool_with=pool_with or (),
        score=score,
        sheet=sheet,
        column=_headings_by_role(column or []),
        keep=keep or (),
        tag=tag,
        min_gq=min_gq,
        min_depth=min_depth,
        min_allele_balance=min_allele_balance,
        max_parent_reads=max_parent_reads,
        max_frequency=max_frequency,
        no_limits=no_limits,
        cases=cases,
        controls=controls,
        control_trios=control_trios,
        children=children,
        gene_set=gene_set or (),
        intersect=intersect,
        constraint=constraint,
        other_rates=other_rates,
        compare=compare or (),
        split=split,
        cut=cut,
        group_trios=trio_counts(group_trios or [], "GROUP"),
        trait=trait,
        trait_cut=trait_cut,
        trait_set=trait_set,
        focus=focus,
        power_gene=power_gene,
        relative_risk=DEFAULT_RISK if relative_risk is None else relative_risk,
        alleles=alleles,
        callable_regions=regions,
        store=store,
    )
    # The totals are printed first, so that they are seen even if saving or a further test fails.
    if not result.analysis.bare:
        _print_totals(result.analysis)
        _print_genes(result.analysis)
    if out is None and not (result.analysis.study.mutation_file or name):
        print("For tables and a report, use --out DIR.")
        return
    if out is None:
        saved = result.save(name, replace=replace)
        print(f"Added to the store: {', '.join(saved)}. For tables and a report, use --out DIR.")
        return
    result.write(out, wording=as_options)
    states = result.analysis.states_if_possible
    if states:
        print(f"Tested {states.tested:,} mutations by the states of {states.basis.dataset.name}.")
    print(f"Wrote {out / 'report.html'} and the tables beside it.")


def _headings_by_role(pairs: list[str]) -> dict[str, str]:
    headings = {}
    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"“{pair}” is not of the form ROLE=HEADING, such as gene=Symbol.")
        role, heading = pair.split("=", 1)
        headings[role.strip().lower()] = heading.strip()
    return headings


def _print_totals(analysis: "Analysis") -> None:
    from conatlas.components import text

    if analysis.case_control is not None:
        print("Cases against controls:")
        for row in analysis.case_control.to_dict("records"):
            counts = f"{row['observed']:>8,} vs {row['other_observed']:>9,}"
            print(f"  {row['class']:5}{counts}  {text.fixed(row['ratio'])}-fold  {text.p_statement(row['log10_p'])}")
    print(f"Against the {analysis.cases.rates.name} rates:")
    for row in analysis.by_class.to_dict("records"):
        verdict = "calibration" if row["class"] == "syn" else text.p_statement(row["log10_p"])
        counts = f"{row['observed']:>8,} vs {text.amount(row['expected']):>9}"
        print(f"  {row['class']:5}{counts}  {row['fold']:.2f}-fold  {verdict}")


def _print_genes(analysis: "Analysis") -> None:
    significant = analysis.discovery.genes.query("significant")
    pooling = analysis.pooling
    over = f", over {pooling.trios:,} pooled trios" if pooling.is_pooled else ""
    print(f"Significant genes{over}: {len(significant):,}")
    if significant.empty:
        return
    if significant["known"].isna().any():
        print("  To tell which are new, get the lists of disease genes with `conatlas fetch`.")
    else:
        _print_some("new, in no stored list of disease genes", significant["gene"][~significant["known"]])
    if pooling.is_pooled:
        _print_some("significant only with your trios", significant["gene"][significant["needs_yours"]])


def _print_some(what: str, genes: "pd.Series") -> None:
    named = f" ({some(genes, GENES_NAMED)})" if len(genes) else ""
    print(f"  {what}: {len(genes):,}{named}")
