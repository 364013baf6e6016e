"""`conatlas dnm`."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from conatlas.api.notes import say
from conatlas.api.outputs import write_together
from conatlas.api.store import ready_store
from conatlas.cli.common import ReplaceOption, StoreOption, option
from conatlas.cli.wording import as_options
from conatlas.data.errors import InputError

if TYPE_CHECKING:
    from conatlas.pipeline.denovo.results import Results

Texts = list[str] | None
# Files that an analysis does not always write. One left by an earlier run would pass for this run's.
OPTIONAL = (
    *("by_class", "by_gene", "gene_sets", "go", "multi_hit", "z_shift", "other_rates", "rows", "case_control"),
    *("rows_controls", "cohorts", "cohort_ratios", "groups", "group_ratios", "carriers", "power"),
    *("by_state", "by_state_group", "by_state_change", "state_rows", "per_child", "de_novo_calls"),
)


def dnm(
    file: Annotated[Path, typer.Argument(help="De novo mutations: a table or workbook, or a VCF or BCF.")],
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
    constraint: Annotated[str, option("The release whose Z scores are used.")] = "exac-constraint",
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
    alleles: Annotated[str, option("Test by this allele table's states.", metavar="NAME")] = "",
    regions: Annotated[Path | None, option("Where mutations could be called.", "--callable", metavar="BED")] = None,
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """Test de novo mutations against the mutation rates. Without --out, add them to the store as a cohort."""
    from conatlas.api.denovo.outputs import files
    from conatlas.api.denovo.sections.children import who_was_counted
    from conatlas.api.denovo.sections.cohorts import overlap_warnings
    from conatlas.api.gene_lists import renamed_genes
    from conatlas.data.store import name_from
    from conatlas.pipeline.denovo import rate_tables
    from conatlas.pipeline.denovo.analysis import Settings
    from conatlas.pipeline.denovo.annotation import why_bare
    from conatlas.pipeline.denovo.answers import DEFAULT_RISK, Answers, Questions
    from conatlas.pipeline.denovo.calling import Calling
    from conatlas.pipeline.denovo.children import read_children
    from conatlas.pipeline.denovo.design import Design
    from conatlas.pipeline.denovo.intake import read_mutations
    from conatlas.pipeline.denovo.results import Results
    from conatlas.pipeline.denovo.stored import save_study
    from conatlas.pipeline.denovo.study import build_study
    from conatlas.pipeline.denovo.trios import Limits
    from conatlas.pipeline.denovo.typed import trio_counts
    from conatlas.pipeline.genome.genes.resolve import gene_index
    from conatlas.pipeline.genome.genes.sets import read_sets
    from conatlas.pipeline.io.pedigree import read_pedigree
    from conatlas.pipeline.io.source import Source

    source = file if file.is_file() else Source.open(file)  # a pipe can be read only once
    given_limits = {
        "min_gq": min_gq,
        "min_depth": min_depth,
        "min_allele_balance": min_allele_balance,
        "max_parent_reads": max_parent_reads,
        "max_frequency": max_frequency,
    }
    if no_limits and any(value is not None for value in given_limits.values()):
        raise InputError("Give genotype limits or --no-limits, not both.")
    calling = Calling(
        pedigree=read_pedigree(Source.open(ped)) if ped else None,
        limits=None if no_limits else Limits.given(given_limits),
        tag=tag,
        assembly=assembly,
    )
    design = Design(
        trios,
        males,
        females,
        sequencing=sequencing,
        control_trios=control_trios,
        controls=controls,
        cases=cases,
        keep=tuple(keep or ()),
        assembly=assembly or None,
    )
    opened = ready_store(store)
    index = gene_index(opened)
    intake = read_mutations(
        source, index, sheet, _roles(column or []), calling=calling, fields=[*design.columns, split]
    )
    study = build_study(intake, design, read_children(Source.open(children)) if children else None)
    table = None
    if _is_file(rates) and not opened.exists(rates):
        table = rate_tables.read_rates(Source.open(Path(rates)), index)
    elif rates:
        table = rate_tables.stored_rates(opened, rates)
    results = Results(opened, study, Settings(as_published, calibrate, trio_counts(gene_trios or [], "GENE")), table)
    for note in who_was_counted(results):
        say(f"{note.title}: {note.text}")
    if not results.bare:
        _summarise(results)
    if out is None:
        saved = save_study(opened, name or name_from(file.name), study, source, overwrite=replace)
        print(f"Added to the store: {', '.join(d.name for d in saved)}. For tables and a report, use --out DIR.")
        return

    questions = Questions(
        focus=focus,
        sets=tuple(given for given in gene_set or [] if not _is_file(given)),
        own_sets=tuple(s for f in gene_set or [] if _is_file(f) for s in read_sets(Source.open(Path(f)), index)),
        intersect=intersect,
        constraint=constraint,
        other_rates=other_rates,
        compare=tuple(compare or ()),
        split=split,
        cut=cut,
        group_trios=trio_counts(group_trios or [], "GROUP"),
        trait=trait,
        trait_cut=trait_cut,
        trait_set=trait_set,
        power_gene=power_gene,
        relative_risk=DEFAULT_RISK if relative_risk is None else relative_risk,
        alleles=alleles,
        callable=Source.open(regions) if regions else None,
    )
    say(*(note.text for note in renamed_genes(questions.own_sets)))
    inputs = [
        file,
        *filter(None, [ped, children, regions]),
        *(Path(given) for given in (rates, *(gene_set or [])) if _is_file(given)),
    ]
    _write(out, dict(files(answers := Answers(results, questions), as_options)), inputs)
    if results.bare:
        say(f"Note: {file.name} {why_bare(study.cases)}")
    else:
        say(*overlap_warnings(answers))
    if answers.state_tables():
        print(f"Tested {answers.states.tested:,} mutations by the states of {answers.states.background.dataset.name}.")
    print(f"Wrote {out / 'report.html'} and the tables beside it.")


def _is_file(given: str) -> bool:
    return "/" in given or Path(given).is_file()


def _roles(pairs: list[str]) -> dict[str, str]:
    if bad := [pair for pair in pairs if "=" not in pair]:
        raise InputError(f"“{bad[0]}” is not of the form ROLE=HEADING, such as gene=Symbol.")
    return {role.strip().lower(): heading.strip() for role, _, heading in (pair.partition("=") for pair in pairs)}


def _summarise(results: "Results") -> None:
    from conatlas.api.denovo.sections import ledger
    from conatlas.components import text

    print(ledger.fates(results).note, ledger.headline(results), sep="\n", file=sys.stderr)
    for note in ledger.checks(results):
        say(f"{note.title or 'Note'}: {note.text}")
    if results.case_control is not None:
        print("Cases against controls:")
        for row in results.case_control.to_dict("records"):
            counts = f"{row['observed']:>8,} vs {row['other_observed']:>9,}"
            print(f"  {row['class']:5}{counts}  {text.fixed(row['ratio'])}-fold  p = {text.p_value(row['log10_p'])}")
    print(f"Against the {results.cases.rates.name} rates:")
    for row in results.by_class.to_dict("records"):
        verdict = "calibration" if row["class"] == "syn" else f"p = {text.p_value(row['log10_p'])}"
        counts = f"{row['observed']:>8,} vs {text.amount(row['expected']):>9}"
        print(f"  {row['class']:5}{counts}  {row['fold']:.2f}-fold  {verdict}")


def _write(folder: Path, contents: dict[str, Iterable[str]], inputs: list[Path]) -> None:
    stale = [folder / f"{name}.tsv" for name in OPTIONAL if f"{name}.tsv" not in contents]
    for path in (*stale, *(folder / name for name in contents)):
        if path.exists() and any(path.samefile(given) for given in inputs):
            raise InputError("is an input, and has the name of an output. Choose another --out folder.", str(path))
    earlier_run = (folder / "report.html").exists() and any(
        (folder / f"{name}.tsv").exists() for name in ("by_class", "by_state")
    )
    folder.mkdir(parents=True, exist_ok=True)
    write_together({folder / name: content for name, content in contents.items()}, inputs)
    for path in stale if earlier_run else ():
        path.unlink(missing_ok=True)
