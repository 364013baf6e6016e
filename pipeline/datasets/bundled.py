"""The data sets that every store has, made from the tables in data/bundled."""

import io
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from conatlas.data import queries, sources
from conatlas.data.manifest import Manifest
from conatlas.data.store import Store
from conatlas.pipeline.constraint import exac_rates, releases
from conatlas.pipeline.constraint.releases import EXAC
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.datasets import bundled_states
from conatlas.pipeline.datasets.recipe import Recipe, check_not_users, outdated
from conatlas.pipeline.denovo.calibration import CALIBRATION
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.default_rates import EXOME_RATES, GENOME_RATES, calibrated_rates, completed_rates
from conatlas.pipeline.denovo.intake import read_mutations
from conatlas.pipeline.denovo.rate_tables import RETIRED_RATES
from conatlas.pipeline.denovo.simulate import simulate_mutations
from conatlas.pipeline.denovo.stored import save_cohort
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.genes.sets import GO, GeneSet, set_tables
from conatlas.pipeline.io.source import Source

GNOMAD = "gnomad-2.1"
EXAMPLE = "example-simulated"
EXAMPLE_TRIOS, EXAMPLE_SEED, EXAMPLE_RISK_GENES = 2000, 2014, 60
EXAMPLE_RISKS = {"syn": 1.0, "mis": 5.0, "lof": 80.0}
# Set ID -> title, release, condition.
CONSTRAINT_SETS = {
    "exac_mis_z": ("Missense Z > 3.09 (ExAC)", EXAC, "mis_z > 3.09"),
    "exac_pli": ("pLI ≥ 0.9 (ExAC)", EXAC, "pli >= 0.9"),
    "gnomad_mis_z": ("Missense Z > 3.09 (gnomAD 2.1)", GNOMAD, "mis_z > 3.09"),
    "gnomad_loeuf": ("LOEUF < 0.35 (gnomAD 2.1)", GNOMAD, "oe_lof_upper < 0.35"),
    "gnomad_lof_tolerant": ("LoF tolerant: lower bound > 0.5 (gnomAD 2.1)", GNOMAD, "oe_lof_lower > 0.5"),
}


def _frame(source: Source) -> pd.DataFrame:
    return pd.read_parquet(io.BytesIO(source.data))


def _constraint(store: Store, name: str) -> pd.DataFrame:
    return queries.table(store.get(name, "constraint"), "constraint")


def _genes(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    store.put(name, manifest, {"genes": _frame(files[0]), "names": _frame(files[1])}, replace=True)


def _go(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    members = _frame(files[1])
    store.put(
        name, manifest, {"sets": _frame(files[0]), "members": members.assign(symbol=members["gene"])}, replace=True
    )


def _release(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    index = gene_index(store)
    exac = releases.identify_exac(_frame(files[0]), index)
    table = (
        releases.exac_constraint(exac, index)
        if name == EXAC
        else releases.gnomad_constraint(_frame(files[1]), exac, index)
    )
    tables = {"constraint": table}
    if name == EXAC:
        tables["mutability"] = exac[["bp", "mu_syn", "mu_mis", "mu_lof"]].assign(gene=table["gene"]).sort_values("gene")
    store.put(name, manifest, tables, replace=True)


def _rates(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    exac = releases.identify_exac(_frame(files[0]), gene_index(store))
    rates = exac_rates.exac_rates(exac)
    estimated = exac_rates.estimated_rates(exac, _constraint(store, GNOMAD))
    store.put(name, manifest, {"rates": pd.concat([rates, estimated]).sort_values("gene")}, replace=True)


def uncalibrated_rates(store: Store) -> pd.DataFrame:
    """The `exac` rates, completed for every coding gene."""
    lengths = pd.read_parquet(sources.BUNDLED / LENGTHS).set_index("gene")["bp"]
    return completed_rates(queries.table(store.get("exac", "rates"), "rates"), lengths, gene_index(store).genes)


def _default_rates(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    exomes = name == EXOME_RATES
    rates = calibrated_rates(uncalibrated_rates(store), CALIBRATION, exomes=exomes)
    facts = {"calibration": CALIBRATION._asdict(), "exomes": exomes, "variances": CALIBRATION.variances(exomes=exomes)}
    store.put(name, replace(manifest, parameters=manifest.parameters | facts), {"rates": rates}, replace=True)


def _constraint_sets(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    gene_sets = [
        GeneSet(set_name, title, _constraint(store, release).query(condition)[["gene", "symbol"]])
        for set_name, (title, release, condition) in CONSTRAINT_SETS.items()
    ]
    store.put(name, manifest, set_tables(gene_sets), replace=True)


def example_file(store: Store) -> Source:
    """A simulated cohort in which a few LoF-intolerant genes, drawn at random, raise the risk."""
    rates = queries.table(store.get(EXOME_RATES, "rates"), "rates").query("not estimated").sort_values("symbol")
    intolerant = np.sort(_constraint(store, EXAC).query("pli >= 0.9 and mis_z > 3.09")["gene"].to_numpy())
    risky = rates["gene"].isin(np.random.default_rng(EXAMPLE_SEED).choice(intolerant, EXAMPLE_RISK_GENES, False))
    risks = pd.DataFrame({kind: np.where(risky, risk, 1.0) for kind, risk in EXAMPLE_RISKS.items()}, index=rates.index)
    table = simulate_mutations(rates, EXAMPLE_TRIOS, EXAMPLE_SEED, risks)
    return Source("simulated-example.tsv", table.to_csv(sep="\t", index=False).encode())


def _example(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    entries = read_mutations(example_file(store), gene_index(store)).entries
    cohort = Cohort(manifest.title, entries, EXAMPLE_TRIOS, sequencing="exomes", simulated=True)
    parameters = manifest.parameters | {"risk_genes": EXAMPLE_RISK_GENES, "relative_risks": EXAMPLE_RISKS}
    save_cohort(store, name, cohort, replace(manifest, seed=EXAMPLE_SEED, parameters=parameters), overwrite=True)


LENGTHS = "coding_lengths.parquet"
BOTH = ("exac.parquet", "gnomad.parquet")
# In the order in which they need each other.
RECIPES = (
    Recipe("genes", "genes", "Gene identity", sources.GENES, ("genes.parquet", "names.parquet"), _genes),
    Recipe(EXAC, "constraint", "ExAC r0.3", sources.EXAC, BOTH[:1], _release, "GRCh37", revision=3),
    Recipe(GNOMAD, "constraint", "gnomAD 2.1 (2018 release)", sources.GNOMAD, BOTH, _release, "GRCh37", revision=2),
    Recipe("exac", "rates", "ExAC rates, not calibrated", sources.EXAC, BOTH, _rates, "GRCh37", revision=2),
    Recipe(GENOME_RATES, "rates", "The default for genomes", sources.CALIBRATED, (LENGTHS,), _default_rates, "GRCh37"),
    Recipe(EXOME_RATES, "rates", "The default for exomes", sources.CALIBRATED, (LENGTHS,), _default_rates, "GRCh37"),
    Recipe(
        "constraint-sets",
        "gene_sets",
        "Sets by constraint",
        sources.CONSTRAINT_SETS,
        BOTH,
        _constraint_sets,
        revision=2,
    ),
    Recipe(GO, "gene_sets", "Gene Ontology", sources.GO, ("go_sets.parquet", "go_members.parquet"), _go),
    Recipe(EXAMPLE, "cohort", "Simulated example", sources.SIMULATED, BOTH[:1], _example, revision=2),
    *bundled_states.RECIPES,
)


def build(store: Store, progress: Progress, *, everything: bool = False) -> list[str]:
    """Make the bundled data sets that the store lacks, or all of them. Returns their names."""
    recipes = list(RECIPES) if everything else outdated(store, RECIPES)
    if any(own.name == RETIRED_RATES and own.manifest.origin == "bundled" for own in store.scan()[0]):
        store.remove(RETIRED_RATES)
    for done, recipe in enumerate(recipes):
        progress(done, len(recipes), recipe.title)
        check_not_users(store, recipe)
        files = [Source.open(sources.BUNDLED / file) for file in recipe.files]
        inputs = {name: digest for file in files for name, digest in file.checksum().items()}
        recipe.make(store, recipe.name, recipe.manifest("bundled", inputs), files)
    return [recipe.name for recipe in recipes]
