"""One gene: its constraint, its mutability, and its mutations in the stored cohorts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from conatlas.components import text
from conatlas.components.blocks import About, Block, Chart, Column, Listing, Note, cited
from conatlas.components.figures.transcript import along_transcript
from conatlas.components.figures.z_scores import gene_ratios
from conatlas.components.links import link
from conatlas.components.theme import CLASS_NAMES, class_name
from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.search import around
from conatlas.pipeline.conshmm.alleles.tables import in_regions, locus
from conatlas.pipeline.constraint.lookup import gene_key, namesakes
from conatlas.pipeline.constraint.releases import CLASSES, loeuf_is_computed
from conatlas.pipeline.core.assemblies import assembly_key, is_human, on_assembly
from conatlas.pipeline.denovo.stored import gene_mutations
from conatlas.pipeline.genome.coding import Coding
from conatlas.pipeline.genome.genes.models import find_gene, other_names
from conatlas.pipeline.genome.genes.resolve import GeneIndex, gene_index
from conatlas.pipeline.genome.transcripts import Catalogue, how_to_add, stored_catalogue
from conatlas.pipeline.genome.variants.terms import CLASS_OF_EFFECT
from conatlas.pipeline.mutability.profile import codon_numbers, exon_edges, rate_profile

FLAGS = {
    "no_variants": "no variant was observed in the gene",
    "no_exp_lof": "no LoF variant is expected",
    "no_exp_mis": "no missense variant is expected",
    "no_exp_syn": "no synonymous variant is expected",
    "lof_too_many": "it has far more LoF variants than expected",
    "mis_too_many": "it has far more missense variants than expected",
    "syn_outlier": "its synonymous count is far from expectation",
    "outlier": "its synonymous and missense counts are both far from expectation, in the same direction",
    "outlier_lof": "it has far more LoF variants than expected",
    "outlier_mis": "it has far more missense variants than expected",
    "outlier_syn": "its synonymous count is far from expectation",
    "no_rate": "the rate table lacks it",
    "no_calibration": "its chromosome has too few synonymous variants to calibrate on",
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
MUTATIONS = [Column("cohort", "Cohort"), Column("effect", "Effect")]


def gene_view(store: Store, release: Dataset, symbol: str) -> Iterator[Block]:
    """Everything that the store holds on the gene with this name or ID."""
    index = gene_index(store)
    gene = gene_key(index, release, symbol)
    if gene in index.genes.index:
        own = index.genes.loc[gene]
        chrom = f"chromosome {own['chrom']}" if text.words(own["chrom"]) else ""
        hgnc = f"HGNC:{own['hgnc_id']:.0f}" if pd.notna(own["hgnc_id"]) else ""
        facts = (text.words(own["name"]), chrom, hgnc, text.words(own["ensembl_id"]))
        yield Note("; ".join(filter(None, facts)), title=gene)
    yield from _other_rows(index, release, gene)
    yield from _constraint(release, gene)
    yield from _mutability(store, gene)
    mutations = gene_mutations(store, gene)
    yield from _transcripts(store, gene, release.manifest.assembly or "", mutations)
    yield from _mutations(store, gene, mutations)


def _other_rows(index: GeneIndex, release: Dataset, gene: str) -> Iterator[Block]:
    if others := namesakes(index, release, gene):
        links = [(other, link("constraint", release=release.name, gene=other)) for other in others]
        yield Note(f"{release.title} also gives a name of {gene} to another transcript or locus:", links=links)
    candidates = index.resolve(pd.Series([gene], dtype="str"))["candidates"].iloc[0]
    if candidates and is_human(release.manifest.assembly or ""):
        yield Note(f"This is the release's own name for the row. It could be {candidates}.", "warning")


def _constraint(release: Dataset, gene: str) -> Iterator[Block]:
    rows = queries.gene_rows(release, "constraint", gene)
    if rows.empty:
        yield Note(f"{release.title} has no row for {gene}. Try another release.", "warning")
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
        about = About(f"{release.title}, {row['transcript']}", "", cited(release))
        yield gene_ratios(scored, gene, about, computed=loeuf_is_computed(release))
    title = f"pLI {text.fixed(row['pli'])}, LOEUF {text.fixed(row['oe_lof_upper'])}"
    note = f"The counts are those of {row['symbol']} in {release.title}. "
    note += "LOEUF is the upper end of the LoF ratio's interval."
    if loeuf_is_computed(release):
        title += " (computed here)"
        note += " The release gives none: Constraint Atlas computed it from these counts, by gnomAD's method."
    yield Listing(title, table, CONSTRAINT, note)


def _mutability(store: Store, gene: str) -> Iterator[Block]:
    table = pd.concat(queries.gene_rows(d, "rates", gene).assign(table=d.name) for d in store.datasets("rates"))
    if len(table):
        yield Listing("Mutability", table, RATES, "Mutations per chromosome copy per generation.")
    else:
        yield Note(f"No stored rate table covers {gene}.")


def _along(catalogue: Catalogue, coding: Coding, mutations: pd.DataFrame) -> Chart:
    assembly = catalogue.genome.dataset.manifest.assembly or ""
    table = mutations.reindex(columns=["cohort", "effect", "start", "assembly"]).dropna()
    table = table[np.array([assembly_key(own) == assembly_key(assembly) for own in table["assembly"]], bool)]
    table = table.assign(codon=codon_numbers(coding, table["start"].to_numpy(np.int64))).query("codon > 0")
    table["class"] = [CLASS_OF_EFFECT.get(effect, "") for effect in table["effect"]]
    table["label"] = [f"{row.effect}, codon {row.codon}: {row.cohort}" for row in table.itertuples()]
    method = "Unadjusted rates per generation; LoF includes frameshifts. Every other exon is shaded."
    if len(mutations):
        method += f" {len(table):,} of {len(mutations):,} stored mutations have a place on it in {assembly}."
    about = About(f"{coding.transcript}, {assembly}, from {catalogue.models.title}", "", cited(catalogue.models))
    rates = rate_profile(coding)
    return along_transcript(f"Mutability along {coding.symbol}", rates, exon_edges(coding), table, method, about)


def _transcripts(store: Store, gene: str, organism: str, mutations: pd.DataFrame) -> Iterator[Block]:
    """In each assembly of the release's organism that has the gene's sequence."""
    human, shown = is_human(organism), False
    assemblies = {assembly_key(own.manifest.assembly or "") for own in store.datasets("gene_models")}
    for assembly in sorted(own for own in assemblies if (is_human(own) if human else own == assembly_key(organism))):
        catalogue = stored_catalogue(store, assembly)
        if catalogue and (coding := catalogue.gene(other_names(store, gene) if human else [gene])):
            yield _along(catalogue, coding, mutations)
            shown = True
        if len(places := find_gene(store, assembly, gene)):
            middle = places.assign(start=(places["start"] + places["end"]) // 2)
            tables = [own for own in on_assembly(store.datasets("alleles"), assembly) if in_regions(own, middle).any()]
            links = [(own.title, link("region", table=own.name, at=gene)) for own in tables]
            yield from [Note("Its conservation, on the Region page:", links=links)] * bool(links)
    if not shown:
        yield Note(f"The store has no sequence of {gene}. To see its mutability along it, run {how_to_add('')}.")


def _region_links(store: Store, mutations: pd.DataFrame) -> dict[str, str]:
    """For the variants that an allele table of their assembly covers."""
    paths = {}
    for assembly, own in mutations.dropna(subset="start").groupby("assembly"):
        for dataset in on_assembly(store.datasets("alleles"), assembly):
            for row in own[in_regions(dataset, own)].itertuples():
                paths[row.variant] = link("region", table=dataset.name, at=locus(*around(row.chrom, int(row.start))))
    return paths


def _mutations(store: Store, gene: str, table: pd.DataFrame) -> Iterator[Block]:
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
    paths = _region_links(store, table)
    columns = [*MUTATIONS, Column("variant", "Variant", link=lambda variant: paths.get(variant, ""))]
    yield Listing(title, table, columns, note, "mutations" * (len(table) > 12))
