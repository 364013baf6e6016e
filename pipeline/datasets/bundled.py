"""The data sets that every store has, made from the tables in data/bundled."""

import dataclasses
import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data import queries, sources
from conatlas.data.manifest import Manifest
from conatlas.data.store import Store
from conatlas.pipeline.constraint import exac_rates, releases
from conatlas.pipeline.constraint.releases import EXAC, GNOMAD_2
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.datasets import bundled_states
from conatlas.pipeline.datasets.recipe import Recipe, check_not_users, outdated
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.default_rates import (
    CALIBRATION,
    EXOME_RATES,
    GENOME_RATES,
    calibrated_rates,
    completed_rates,
)
from conatlas.pipeline.denovo.intake import read_mutations
from conatlas.pipeline.denovo.model import simulate_mutations
from conatlas.pipeline.denovo.rate_tables import RETIRED_RATES
from conatlas.pipeline.denovo.stored import save_cohort
from conatlas.pipeline.genome.exome import BUILDS, transcripts_name
from conatlas.pipeline.genome.genes.clinvar import placed_variants
from conatlas.pipeline.genome.genes.proteins import CLINVAR, DOMAINS
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.genes.sets import GO, GeneSet, set_tables
from conatlas.pipeline.io.source import Source


class ConstraintSet(NamedTuple):
    """The genes of a release that meet a condition."""

    title: str
    release: str
    condition: str


EXAC_FILE = "exac.parquet"
GNOMAD_FILE = "gnomad.parquet"
LENGTHS_FILE = "coding_lengths.parquet"
CONSTRAINT_SETS = {
    "exac_mis_z": ConstraintSet("Missense Z > 3.09 (ExAC)", EXAC, "mis_z > 3.09"),
    "exac_pli": ConstraintSet("pLI ≥ 0.9 (ExAC)", EXAC, "pli >= 0.9"),
    "gnomad_mis_z": ConstraintSet("Missense Z > 3.09 (gnomAD 2.1)", GNOMAD_2, "mis_z > 3.09"),
    "gnomad_loeuf": ConstraintSet("LOEUF < 0.35 (gnomAD 2.1)", GNOMAD_2, "oe_lof_upper < 0.35"),
    "gnomad_lof_tolerant": ConstraintSet(
        "LoF tolerant: lower bound > 0.5 (gnomAD 2.1)", GNOMAD_2, "oe_lof_lower > 0.5"
    ),
}
EXAMPLE = "example-simulated"
EXAMPLE_TRIOS = 2000
EXAMPLE_SEED = 2014
EXAMPLE_RISK_GENES = 60
EXAMPLE_RISKS = {"syn": 1.0, "mis": 5.0, "lof": 80.0}


def build(store: Store, progress: Progress, *, everything: bool = False) -> list[str]:
    """Make the bundled data sets that the store lacks, or all of them. Returns their names."""
    recipes = list(RECIPES) if everything else outdated(store, RECIPES)
    datasets, _ = store.scan()
    if any(dataset.name == RETIRED_RATES and dataset.manifest.origin == "bundled" for dataset in datasets):
        store.remove(RETIRED_RATES)
    for done, recipe in enumerate(recipes):
        progress(done, len(recipes), recipe.title)
        check_not_users(store, recipe)
        files = [Source.open(sources.BUNDLED / file) for file in recipe.files]
        checksums = {name: digest for file in files for name, digest in file.checksum().items()}
        recipe.make(store, recipe.name, recipe.manifest("bundled", checksums), files)
    return [recipe.name for recipe in recipes]


def uncalibrated_rates(store: Store) -> pd.DataFrame:
    """The `exac` rates, completed for every coding gene."""
    lengths = pd.read_parquet(sources.BUNDLED / LENGTHS_FILE).set_index("gene")["bp"]
    return completed_rates(queries.table(store.get("exac", "rates"), "rates"), lengths, gene_index(store).genes)


def example_file(store: Store) -> Source:
    """A simulated cohort in which a few LoF-intolerant genes, drawn at random, raise the risk."""
    rates = queries.table(store.get(EXOME_RATES, "rates"), "rates").query("not estimated").sort_values("symbol")
    intolerant = np.sort(_constraint(store, EXAC).query("pli >= 0.9 and mis_z > 3.09")["gene"].to_numpy())
    risk_genes = np.random.default_rng(EXAMPLE_SEED).choice(intolerant, EXAMPLE_RISK_GENES, replace=False)
    is_risk_gene = rates["gene"].isin(risk_genes)
    risks = {class_name: np.where(is_risk_gene, risk, 1.0) for class_name, risk in EXAMPLE_RISKS.items()}
    mutations = simulate_mutations(rates, EXAMPLE_TRIOS, EXAMPLE_SEED, pd.DataFrame(risks, index=rates.index))
    return Source("simulated-example.tsv", mutations.to_csv(sep="\t", index=False).encode())


def _parquet(source: Source) -> pd.DataFrame:
    return pd.read_parquet(io.BytesIO(source.data))


def _constraint(store: Store, release: str) -> pd.DataFrame:
    return queries.table(store.get(release, "constraint"), "constraint")


def _make_genes(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    genes, names = map(_parquet, files)
    store.put(name, manifest, {"genes": genes, "names": names}, replace=True)


def _make_transcripts(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    (transcripts,) = map(_parquet, files)
    store.put(name, manifest, {"transcripts": transcripts}, replace=True)


def _make_domains(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    (domains,) = map(_parquet, files)
    store.put(name, manifest, {"domains": domains}, replace=True)


def _make_clinvar(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    (variants,) = map(_parquet, files)
    transcripts = store.get(transcripts_name("GRCh38"), "gene_models")
    store.put(name, manifest, {"variants": placed_variants(variants, transcripts)}, replace=True)


def _make_go(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    sets, members = map(_parquet, files)
    store.put(name, manifest, {"sets": sets, "members": members.assign(symbol=members["gene"])}, replace=True)


def _make_exac_release(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    (exac_file,) = files
    index = gene_index(store)
    exac = releases.identify_exac(_parquet(exac_file), index)
    constraint = releases.exac_constraint(exac, index)
    mutability = exac[["bp", "mu_syn", "mu_mis", "mu_lof"]].assign(gene=constraint["gene"]).sort_values("gene")
    store.put(name, manifest, {"constraint": constraint, "mutability": mutability}, replace=True)


def _make_gnomad_release(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    exac_file, gnomad_file = files
    index = gene_index(store)
    exac = releases.identify_exac(_parquet(exac_file), index)
    constraint = releases.gnomad_constraint(_parquet(gnomad_file), exac, index)
    store.put(name, manifest, {"constraint": constraint}, replace=True)


def _make_exac_rates(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    exac_file, _ = files  # gnomAD's table is read from the store
    exac = releases.identify_exac(_parquet(exac_file), gene_index(store))
    rates = exac_rates.exac_rates(exac)
    estimated = exac_rates.estimated_rates(exac, _constraint(store, GNOMAD_2))
    store.put(name, manifest, {"rates": pd.concat([rates, estimated]).sort_values("gene")}, replace=True)


def _make_default_rates(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    exomes = name == EXOME_RATES
    rates = calibrated_rates(uncalibrated_rates(store), CALIBRATION, exomes=exomes)
    facts = {"calibration": CALIBRATION._asdict(), "exomes": exomes, "variances": CALIBRATION.variances(exomes=exomes)}
    store.put(
        name, dataclasses.replace(manifest, parameters=manifest.parameters | facts), {"rates": rates}, replace=True
    )


def _make_constraint_sets(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    gene_sets = [
        GeneSet(set_name, title, _constraint(store, release).query(condition)[["gene", "symbol"]])
        for set_name, (title, release, condition) in CONSTRAINT_SETS.items()
    ]
    store.put(name, manifest, set_tables(gene_sets), replace=True)


def _make_example(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    entries = read_mutations(example_file(store), gene_index(store)).entries
    cohort = Cohort(manifest.title, entries, EXAMPLE_TRIOS, sequencing="exomes", simulated=True)
    parameters = manifest.parameters | {"risk_genes": EXAMPLE_RISK_GENES, "relative_risks": EXAMPLE_RISKS}
    save_cohort(
        store, name, cohort, dataclasses.replace(manifest, seed=EXAMPLE_SEED, parameters=parameters), replace=True
    )


# In the order in which they need each other.
RECIPES = (
    Recipe(
        name="genes",
        kind="genes",
        title="Gene identity",
        credit=sources.GENES,
        files=("genes.parquet", "names.parquet"),
        make=_make_genes,
    ),
    *(
        Recipe(
            name=transcripts_name(build),
            kind="gene_models",
            title=f"Ensembl transcripts, {build}",
            credit=sources.TRANSCRIPTS,
            files=(f"transcripts_{build}.parquet",),
            make=_make_transcripts,
            assembly=build,
        )
        for build in BUILDS
    ),
    Recipe(
        name=DOMAINS,
        kind="domains",
        title="Protein domains",
        credit=sources.DOMAINS,
        files=("domains.parquet",),
        make=_make_domains,
    ),
    Recipe(
        name=CLINVAR,
        kind="clinvar",
        title="ClinVar's pathogenic variants (2024)",
        credit=sources.CLINVAR,
        files=("clinvar.parquet",),
        make=_make_clinvar,
        assembly="GRCh38",
        depends_on=(transcripts_name("GRCh38"),),
    ),
    Recipe(
        name=EXAC,
        kind="constraint",
        title="ExAC r0.3",
        credit=sources.EXAC,
        files=(EXAC_FILE,),
        make=_make_exac_release,
        assembly="GRCh37",
        revision=3,
    ),
    Recipe(
        name=GNOMAD_2,
        kind="constraint",
        title="gnomAD 2.1 (2018 release)",
        credit=sources.GNOMAD,
        files=(EXAC_FILE, GNOMAD_FILE),
        make=_make_gnomad_release,
        assembly="GRCh37",
        revision=2,
    ),
    Recipe(
        name="exac",
        kind="rates",
        title="ExAC rates, not calibrated",
        credit=sources.EXAC,
        files=(EXAC_FILE, GNOMAD_FILE),
        make=_make_exac_rates,
        assembly="GRCh37",
        revision=2,
    ),
    Recipe(
        name=GENOME_RATES,
        kind="rates",
        title="The default for genomes",
        credit=sources.CALIBRATED,
        files=(LENGTHS_FILE,),
        make=_make_default_rates,
        assembly="GRCh37",
    ),
    Recipe(
        name=EXOME_RATES,
        kind="rates",
        title="The default for exomes",
        credit=sources.CALIBRATED,
        files=(LENGTHS_FILE,),
        make=_make_default_rates,
        assembly="GRCh37",
    ),
    Recipe(
        name="constraint-sets",
        kind="gene_sets",
        title="Sets by constraint",
        credit=sources.CONSTRAINT_SETS,
        files=(EXAC_FILE, GNOMAD_FILE),
        make=_make_constraint_sets,
        revision=2,
    ),
    Recipe(
        name=GO,
        kind="gene_sets",
        title="Gene Ontology",
        credit=sources.GO,
        files=("go_sets.parquet", "go_members.parquet"),
        make=_make_go,
    ),
    Recipe(
        name=EXAMPLE,
        kind="cohort",
        title="Simulated example",
        credit=sources.SIMULATED,
        files=(EXAC_FILE,),
        make=_make_example,
        revision=2,
    ),
    *bundled_states.RECIPES,
)
