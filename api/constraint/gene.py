"""One gene: its constraint, its mutability, and its mutations in the stored cohorts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from conatlas.api.constraint.release import with_loeuf
from conatlas.api.figures import Figures
from conatlas.api.notes import say
from conatlas.api.store import StoreLike, ready_store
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
from conatlas.pipeline.constraint.releases import CLASSES, EXAC, gene_key, loeuf_is_computed, namesakes
from conatlas.pipeline.core.assemblies import assembly_key, is_human, on_assembly
from conatlas.pipeline.denovo.stored import gene_mutations
from conatlas.pipeline.genome.coding import Transcript
from conatlas.pipeline.genome.effects import CLASS_OF_EFFECT
from conatlas.pipeline.genome.genes.models import find_gene, other_names
from conatlas.pipeline.genome.genes.resolve import GeneIndex, gene_index
from conatlas.pipeline.genome.transcripts import Catalogue, how_to_add, stored_catalogue
from conatlas.pipeline.mutability.profile import codon_numbers, exon_edges, rate_profile

# The flags of gnomAD 2.1, of gnomAD 4 and of this program.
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
SCORES = {f"{kind}_z": f"{CLASS_NAMES[kind]} Z" for kind in CLASSES} | {"pli": "pLI", "oe_lof_upper": "LOEUF"}
CONSTRAINT_COLUMNS = [
    Column("class", "Class", class_name),
    Column("observed", "Observed", text.count),
    Column("expected", "Expected", text.amount),
    Column("oe", "Ratio", text.fixed),
    Column("oe_lower", "90% from", text.fixed),
    Column("oe_upper", "90% to", text.fixed),
    Column("z", "Z", text.fixed),
]
RATE_COLUMNS = [
    Column("table", "Rate table"),
    *(Column(kind, CLASS_NAMES[kind], text.rate) for kind in CLASSES),
    Column("bp", "Coding bases", text.count),
    Column("estimated", "Estimated", text.yes),
]
MOST_UNPAGED_MUTATIONS = 12


@dataclass(frozen=True, eq=False, repr=False)
class Gene:
    """What the store holds on one gene.

    Attributes
    ----------
    name : str
        Its current HGNC symbol, or else the release's name for it.
    constraint : DataFrame
        Its row in the release, with the columns of `constraint_release`. It is empty if the release lacks the gene.
    mutability : DataFrame
        Its row in each stored rate `table`: syn, mis and lof, per chromosome copy and generation.
    mutations : DataFrame
        Its coding de novo mutations in each stored `cohort`. `start` counts from 0. Published cohorts overlap.
    figures : mapping of str to Plotly figure
        "constraint-NAME" and, if the store has the gene's sequence, its mutability along the "transcript".
    """

    name: str
    constraint: pd.DataFrame
    mutability: pd.DataFrame
    mutations: pd.DataFrame
    figures: Figures

    def __repr__(self) -> str:
        return f"Gene({self.name!r}, {len(self.mutations):,} stored mutations)"


def gene(name: str, *, release: str = EXAC, store: StoreLike = None) -> Gene:
    """One gene's constraint, its mutability and its de novo mutations in the stored cohorts.

    Parameters
    ----------
    name : str
        A current or former symbol, an alias, or an HGNC, Ensembl or RefSeq ID.
    release : str
        The stored constraint release: "exac-constraint", "gnomad-2.1", or one that `constraint` stored.
    store : Store or path, optional
        By default CONATLAS_STORE, else your data directory.

    Returns
    -------
    Gene
        The tables `constraint`, `mutability` and `mutations`, and `figures`. A note says if the release lacks the
        gene or one of its scores, or flags it as unreliable.
    """
    opened = ready_store(store)
    dataset = opened.get(release, "constraint")
    index = gene_index(opened)
    key = gene_key(index, dataset, name)
    rows = queries.gene_rows(dataset, "constraint", key)
    warnings = [*_ambiguity(index, dataset, key), *_score_warnings(dataset, key, rows)]
    say(*(warning.text for warning in warnings))
    return Gene(
        name=key,
        constraint=with_loeuf(rows),
        mutability=_rates(opened, key).reset_index(drop=True),
        mutations=gene_mutations(opened, key),
        figures=Figures(lambda: gene_view(opened, dataset, name)),
    )


def gene_view(store: Store, release: Dataset, symbol: str) -> Iterator[Block]:
    """Everything that the store holds on the gene with this name or ID."""
    index = gene_index(store)
    key = gene_key(index, release, symbol)
    yield from _identity(index, key)
    yield from _other_rows(index, release, key)
    yield from _ambiguity(index, release, key)
    yield from _constraint(release, key)
    yield _mutability(store, key)
    mutations = gene_mutations(store, key)
    yield from _transcripts(store, key, release.manifest.assembly or "", mutations)
    yield _mutations(store, key, mutations)


def _identity(index: GeneIndex, key: str) -> Iterator[Note]:
    if key not in index.genes.index:
        return
    row = index.genes.loc[key]
    facts = []
    if text.words(row["name"]):
        facts.append(row["name"])
    if text.words(row["chrom"]):
        facts.append(f"chromosome {row['chrom']}")
    if pd.notna(row["hgnc_id"]):
        facts.append(f"HGNC:{row['hgnc_id']:.0f}")
    if text.words(row["ensembl_id"]):
        facts.append(row["ensembl_id"])
    yield Note("; ".join(facts), title=key)


def _other_rows(index: GeneIndex, release: Dataset, key: str) -> Iterator[Note]:
    links = [(other, link("constraint", release=release.name, gene=other)) for other in namesakes(index, release, key)]
    if links:
        yield Note(f"{release.title} also gives a name of {key} to another transcript or locus:", links=links)


def _ambiguity(index: GeneIndex, release: Dataset, key: str) -> Iterator[Note]:
    candidates = index.resolve_one(key).candidates
    if candidates and is_human(release.manifest.assembly or ""):
        yield Note(f"This is the release's own name for the row. It could be {candidates}.", "warning")


def _score_warnings(release: Dataset, key: str, rows: pd.DataFrame) -> Iterator[Note]:
    if rows.empty:
        yield Note(f"{release.title} has no row for {key}. Try another release.", "warning")
        return
    row = rows.iloc[0]
    flags = "; ".join(FLAGS.get(flag, flag) for flag in row["flags"].split(",") if flag)
    missing = [label for score, label in SCORES.items() if pd.isna(row[score])]
    if missing:
        yield Note(f"No {', '.join(missing)}: {flags or 'the release gives no reason'}.", "warning")
    elif flags:
        yield Note(f"The release flags this gene, so its scores are unreliable: {flags}.", "warning")


def _constraint(release: Dataset, key: str) -> Iterator[Block]:
    rows = queries.gene_rows(release, "constraint", key)
    yield from _score_warnings(release, key, rows)
    if rows.empty:
        return
    row = rows.iloc[0]
    by_class = _by_class(row)
    is_computed = loeuf_is_computed(release)
    with_ratio = by_class.dropna(subset="oe").reset_index(drop=True)
    if len(with_ratio):
        about = About(f"{release.title}, {row['transcript']}", citations=cited(release))
        yield gene_ratios(with_ratio, key, about, computed=is_computed)

    title = f"pLI {text.fixed(row['pli'])}, LOEUF {text.fixed(row['oe_lof_upper'])}"
    note = (
        f"The counts are those of {row['symbol']} in {release.title}. "
        "LOEUF is the upper end of the LoF ratio's interval."
    )
    if is_computed:
        title += " (computed here)"
        note += " The release gives none: Constraint Atlas computed it from these counts, by gnomAD's method."
    yield Listing(title, by_class, CONSTRAINT_COLUMNS, note)


def _by_class(row: pd.Series) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "class": kind,
            "observed": row[f"obs_{kind}"],
            "expected": row[f"exp_{kind}"],
            "oe": row[f"oe_{kind}"],
            "oe_lower": row[f"oe_{kind}_lower"],
            "oe_upper": row[f"oe_{kind}_upper"],
            "z": row[f"{kind}_z"],
        }
        for kind in CLASSES
    )


def _rates(store: Store, key: str) -> pd.DataFrame:
    return pd.concat(
        queries.gene_rows(dataset, "rates", key).assign(table=dataset.name) for dataset in store.datasets("rates")
    )


def _mutability(store: Store, key: str) -> Block:
    rates = _rates(store, key)
    if rates.empty:
        return Note(f"No stored rate table covers {key}.")
    return Listing("Mutability", rates, RATE_COLUMNS, "Mutations per chromosome copy per generation.")


def _transcripts(store: Store, key: str, release_assembly: str, mutations: pd.DataFrame) -> Iterator[Block]:
    """In each assembly of the release's organism that has the gene's sequence."""
    has_sequence = False
    for assembly in _assemblies_with_genes(store, release_assembly):
        catalogue = stored_catalogue(store, assembly)
        if catalogue:
            transcript = catalogue.gene(other_names(store, key) if is_human(release_assembly) else [key])
            if transcript:
                has_sequence = True
                yield _transcript_chart(catalogue, transcript, mutations)
        links = _conservation_links(store, assembly, key)
        if links:
            yield Note("Its conservation, on the Region page:", links=links)
    if not has_sequence:
        yield Note(f"The store has no sequence of {key}. To see its mutability along it, run {how_to_add('')}.")


def _assemblies_with_genes(store: Store, release_assembly: str) -> list[str]:
    """Every human one for a human release, and else the release's own."""
    stored = sorted({assembly_key(models.manifest.assembly or "") for models in store.datasets("gene_models")})
    if is_human(release_assembly):
        return [assembly for assembly in stored if is_human(assembly)]
    return [assembly for assembly in stored if assembly == assembly_key(release_assembly)]


def _transcript_chart(catalogue: Catalogue, transcript: Transcript, mutations: pd.DataFrame) -> Chart:
    assembly = catalogue.genome.dataset.manifest.assembly or ""
    placed = _placed_on(transcript, assembly, mutations)
    method = "Unadjusted rates per generation; LoF includes frameshifts. Every other exon is shaded."
    if len(mutations):
        method += f" {len(placed):,} of {len(mutations):,} stored mutations have a place on it in {assembly}."
    source = f"{transcript.transcript}, {assembly}, from {catalogue.models.title}"
    return along_transcript(
        rate_profile(transcript),
        exon_edges(transcript),
        placed,
        title=f"Mutability along {transcript.symbol}",
        method=method,
        about=About(source, citations=cited(catalogue.models)),
    )


def _placed_on(transcript: Transcript, assembly: str, mutations: pd.DataFrame) -> pd.DataFrame:
    """The mutations of this assembly that lie in or near a coding exon, with their codon, class and label."""
    placed = mutations.reindex(columns=["cohort", "effect", "start", "assembly"]).dropna()
    is_on_assembly = np.array([assembly_key(name) == assembly_key(assembly) for name in placed["assembly"]], bool)
    placed = placed[is_on_assembly]
    placed["codon"] = codon_numbers(transcript, placed["start"].to_numpy(np.int64))
    placed = placed[placed["codon"] > 0]
    placed["class"] = [CLASS_OF_EFFECT.get(effect, "") for effect in placed["effect"]]
    placed["label"] = [f"{row.effect}, codon {row.codon}: {row.cohort}" for row in placed.itertuples()]
    return placed


def _conservation_links(store: Store, assembly: str, key: str) -> list[tuple[str, str]]:
    """To the Region page, for each allele table that covers the middle of the gene."""
    places = find_gene(store, assembly, key)
    if places.empty:
        return []
    middles = places.assign(start=(places["start"] + places["end"]) // 2)
    return [
        (alleles.title, link("region", table=alleles.name, at=key))
        for alleles in on_assembly(store.datasets("alleles"), assembly)
        if in_regions(alleles, middles).any()
    ]


def _mutations(store: Store, key: str, mutations: pd.DataFrame) -> Block:
    if mutations.empty:
        return Note(f"No stored cohort has a coding de novo mutation in {key}.")
    table = mutations.assign(variant=[_variant_in_words(row) for row in mutations.to_dict("records")])
    paths = _region_paths(store, table)
    return Listing(
        title=f"De novo mutations in stored cohorts: {len(table):,}",
        table=table,
        columns=[
            Column("cohort", "Cohort"),
            Column("effect", "Effect"),
            Column("variant", "Variant", link=lambda variant: paths.get(variant, "")),
        ],
        note="Published cohorts overlap, so one child can appear in several.",
        paged="mutations" if len(table) > MOST_UNPAGED_MUTATIONS else "",
    )


def _variant_in_words(mutation: dict) -> str:
    if pd.isna(mutation["start"]):
        return ""
    position = int(mutation["start"]) + 1
    assembly = mutation["assembly"] or "assembly not stated"
    return f"{mutation['chrom']}:{position} {mutation['ref']}>{mutation['alt']} ({assembly})"


def _region_paths(store: Store, mutations: pd.DataFrame) -> dict[str, str]:
    """A path to the Region page for each `variant` that an allele table of its assembly covers."""
    paths = {}
    for assembly, placed in mutations.dropna(subset="start").groupby("assembly"):
        for alleles in on_assembly(store.datasets("alleles"), assembly):
            for row in placed[in_regions(alleles, placed)].itertuples():
                paths[row.variant] = link("region", table=alleles.name, at=locus(*around(row.chrom, int(row.start))))
    return paths
