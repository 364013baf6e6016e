"""One gene: its constraint, its mutability, and its mutations in the stored cohorts."""

from collections.abc import Iterator

import pandas as pd

from components import text
from components.blocks import About, Block, Column, Listing, Note
from components.figures.z_scores import gene_ratios
from components.theme import CLASS_NAMES, class_name
from data import queries
from data.errors import InputError
from data.store import Dataset, Store
from pipeline.constraint.releases import CLASSES
from pipeline.denovo.stored import gene_mutations
from pipeline.genes.resolve import gene_index

FLAGS = {
    "no_variants": "no variant was observed in the gene",
    "no_exp_lof": "no LoF variant is expected",
    "no_exp_mis": "no missense variant is expected",
    "no_exp_syn": "no synonymous variant is expected",
    "lof_too_many": "it has far more LoF variants than expected",
    "mis_too_many": "it has far more missense variants than expected",
    "syn_outlier": "its synonymous count is far from expectation",
}
CONSTRAINT = [
    Column("class", "Class", class_name),
    Column("observed", "Observed", text.count),
    Column("expected", "Expected", text.amount),
    Column("oe", "Ratio", text.fixed),
    Column("oe_lower", "90% from", text.fixed),
    Column("oe_upper", "90% to", text.fixed),
    Column("z", "Z", text.fixed),
]
RATES = [
    Column("table", "Rate table"),
    *(Column(name, CLASS_NAMES[name], text.rate) for name in CLASSES),
    Column("bp", "Coding bases", text.count),
    Column("estimated", "Estimated", text.yes),
]
MUTATIONS = [Column("cohort", "Cohort"), Column("effect", "Effect"), Column("variant", "Variant")]


def gene_view(store: Store, release: Dataset, symbol: str) -> Iterator[Block]:
    index = gene_index(store)
    found = index.resolve(pd.Series([symbol], dtype="str")).iloc[0]
    # A release's own name comes first: its table shows a few that HGNC does not know.
    gene = symbol if len(queries.gene_rows(release, "constraint", symbol)) else found["gene"]
    if not gene:
        cause = f"could be {found['candidates']}" if found["candidates"] else "is not a known symbol or ID"
        raise InputError(f"“{symbol}” {cause}. Try the current HGNC symbol.")
    if gene in index.genes.index:
        own = index.genes.loc[gene]
        chrom = f"chromosome {own['chrom']}" if text.words(own["chrom"]) else ""
        hgnc = f"HGNC:{own['hgnc_id']:.0f}" if pd.notna(own["hgnc_id"]) else ""
        facts = (text.words(own["name"]), chrom, hgnc, text.words(own["ensembl_id"]))
        yield Note("; ".join(filter(None, facts)), title=gene)
    yield from _constraint(release, gene)
    yield from _mutability(store, gene)
    yield from _mutations(store, gene)


def _constraint(release: Dataset, gene: str) -> Iterator[Block]:
    rows = queries.gene_rows(release, "constraint", gene)
    if rows.empty:
        yield Note(f"{release.title} has no row for {gene}, and does not say why. Try another release.", "warning")
        return
    row = rows.iloc[0]
    flags = "; ".join(FLAGS.get(flag, flag) for flag in row["flags"].split(",") if flag)
    scores = {f"{CLASS_NAMES[name]} Z": f"{name}_z" for name in CLASSES} | {"pLI": "pli", "LOEUF": "oe_lof_upper"}
    if missing := [label for label, column in scores.items() if pd.isna(row[column])]:
        yield Note(f"No {', '.join(missing)}: {flags or 'the release gives no reason'}.", "warning")
    elif flags:
        yield Note(f"The release flags this gene, so its scores are unreliable: {flags}.", "warning")
    fields = ("obs_{}", "exp_{}", "oe_{}", "oe_{}_lower", "oe_{}_upper", "{}_z")
    table = pd.DataFrame(
        [(name, *(row[field.format(name)] for field in fields)) for name in CLASSES],
        columns=[column.field for column in CONSTRAINT],
    )
    if len(scored := table.dropna(subset="oe").reset_index(drop=True)):
        yield gene_ratios(scored, gene, About(f"{release.title}, {row['transcript']}"))
    title = f"pLI {text.fixed(row['pli'])}, LOEUF {text.fixed(row['oe_lof_upper'])}"
    note = f"Listed in {release.title} as {row['symbol']}. LOEUF is the upper end of the LoF ratio's interval."
    yield Listing(title, table, CONSTRAINT, note)


def _mutability(store: Store, gene: str) -> Iterator[Block]:
    table = pd.concat(queries.gene_rows(d, "rates", gene).assign(table=d.name) for d in store.datasets("rates"))
    if len(table):
        yield Listing("Mutability", table, RATES, "Mutations per chromosome copy per generation.")
    else:
        yield Note(f"No stored rate table covers {gene}.")


def _mutations(store: Store, gene: str) -> Iterator[Block]:
    table = gene_mutations(store, gene)
    if table.empty:
        yield Note(f"No stored cohort has a coding de novo mutation in {gene}.")
        return
    table["variant"] = [
        f"{row.chrom}:{int(row.start) + 1} {row.ref}>{row.alt} ({row.assembly or 'assembly not stated'})"
        if pd.notna(row.start)
        else ""
        for row in table.itertuples()
    ]
    title = f"De novo mutations in stored cohorts: {len(table):,}"
    note = "Published cohorts overlap, so one child can appear in several."
    yield Listing(title, table, MUTATIONS, note, "mutations" * (len(table) > 12))
