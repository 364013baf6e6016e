"""The published data sets on genes' diseases and regional constraint."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from conatlas.data import sources
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.constraint import regional
from conatlas.pipeline.datasets.recipe import Recipe
from conatlas.pipeline.genome.exome import transcripts_name
from conatlas.pipeline.genome.genes import diseases
from conatlas.pipeline.genome.genes.resolve import GeneIndex, gene_index
from conatlas.pipeline.genome.genes.sets import GeneSet, set_tables
from conatlas.pipeline.io.source import Source


class DiseaseSet(NamedTuple):
    """The genes with an established disease whose inheritance and mechanism have these words."""

    title: str
    inheritance: str = ""
    mechanism: str = ""


DDG2P_SETS = {
    "ddg2p_monoallelic": DiseaseSet("Monoallelic", diseases.DOMINANT),
    "ddg2p_monoallelic_lof": DiseaseSet("Monoallelic, LoF", diseases.DOMINANT, diseases.LOSS_OF_FUNCTION),
    "ddg2p_monoallelic_altered": DiseaseSet(
        "Monoallelic, altered protein", diseases.DOMINANT, diseases.ALTERED_PROTEIN
    ),
    "ddg2p_biallelic": DiseaseSet("Biallelic", diseases.RECESSIVE),
    "ddg2p_x_linked": DiseaseSet("X-linked", diseases.X_LINKED),
}
CLINGEN_SETS = {"clingen_haploinsufficient_2026": DiseaseSet("Haploinsufficient", mechanism=diseases.LOSS_OF_FUNCTION)}


def _disease_recipes(
    name: str,
    title: str,
    *,
    credit: Credit,
    file: str,
    read: Callable[[Source, GeneIndex], pd.DataFrame],
    sets: Mapping[str, DiseaseSet],
) -> tuple[Recipe, Recipe]:
    """One source's diseases, and its gene sets."""

    def make_diseases(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
        (source,) = files
        store.put(name, manifest, {"diseases": read(source, gene_index(store))}, replace=True)

    def make_sets(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
        (source,) = files
        table = read(source, gene_index(store))
        gene_sets = [
            GeneSet(set_name, f"{wanted.title} ({title})", _members(table, wanted)) for set_name, wanted in sets.items()
        ]
        store.put(name, manifest, set_tables(gene_sets), replace=True)

    return (
        Recipe(name, kind="diseases", title=title, credit=credit, files=(file,), make=make_diseases),
        Recipe(
            f"{name}-sets", kind="gene_sets", title=f"Sets of {title}", credit=credit, files=(file,), make=make_sets
        ),
    )


def _members(table: pd.DataFrame, wanted: DiseaseSet) -> pd.DataFrame:
    is_member = table["confidence"].isin(diseases.ESTABLISHED)
    is_member &= table["inheritance"].str.startswith(wanted.inheritance)
    is_member &= table["mechanism"].str.contains(wanted.mechanism, regex=False)
    return table.loc[is_member, ["gene", "symbol"]].drop_duplicates("gene")


def _make_regions(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    (source,) = files
    store.put(name, manifest, {"regions": regional.read_regions(source, store)}, replace=True)


RECIPES = (
    *_disease_recipes(
        "ddg2p",
        "DDG2P 2025",
        credit=sources.DDG2P,
        file="denovo/genesets/DDG2P_2025-01-28.csv.gz",
        read=diseases.read_ddg2p,
        sets=DDG2P_SETS,
    ),
    *_disease_recipes(
        "clingen-dosage",
        "ClinGen 2026",
        credit=sources.CLINGEN,
        file="denovo/genesets/ClinGen_dosage_2026-02-06.tsv",
        read=diseases.read_clingen,
        sets=CLINGEN_SETS,
    ),
    Recipe(
        name=regional.REGIONS,
        kind=regional.KIND,
        title="Regional missense constraint",
        credit=sources.REGIONAL,
        files=("denovo/constraint/regional_missense_constraint.tsv",),
        make=_make_regions,
        assembly="GRCh38",
        depends_on=(transcripts_name("GRCh38"),),
    ),
)
