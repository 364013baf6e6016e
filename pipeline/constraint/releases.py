"""Constraint releases: ExAC's and gnomAD's as published, one's own in the store, and finding a gene in them."""

import dataclasses
from dataclasses import dataclass
from functools import lru_cache

import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.manifest import Links, Manifest
from conatlas.data.schemas import SCHEMAS
from conatlas.data.store import Store
from conatlas.pipeline.core.assemblies import is_human
from conatlas.pipeline.genome.genes.identity import unversioned
from conatlas.pipeline.genome.genes.resolve import GeneIndex, gene_index
from conatlas.pipeline.genome.genes.sets import GeneSet, set_tables
from conatlas.pipeline.stats.constraint import oe_interval

EXAC = "exac-constraint"
GNOMAD_2 = "gnomad-2.1"
GNOMAD_4 = "gnomad-4.1"
NEWEST_FIRST = (GNOMAD_4, GNOMAD_2, EXAC)
CLASSES = ("syn", "mis", "lof")
COLUMNS = [column.name for column in SCHEMAS["constraint"]["constraint"].columns]
MUTABILITY_COLUMNS = [column.name for column in SCHEMAS["constraint"]["mutability"].columns]


@dataclass(frozen=True, eq=False)
class Release:
    """A release's tables in memory, whether it is stored or has only been computed."""

    name: str
    manifest: Manifest
    constraint: pd.DataFrame
    mutability: pd.DataFrame | None

    @property
    def title(self) -> str:
        """Its name for people."""
        return self.manifest.title

    def with_mutability(self) -> pd.DataFrame:
        """The `constraint` table, with bp and the mu_ columns if the release gives them."""
        if self.mutability is None:
            return self.constraint
        return self.constraint.merge(self.mutability, how="left")


def read_release(dataset: Dataset) -> Release:
    """A stored one. The store caches its tables, so this is cheap to repeat."""
    constraint = queries.table(dataset, "constraint")
    mutability = queries.table(dataset, "mutability") if dataset.has("mutability") else None
    return Release(dataset.name, dataset.manifest, constraint, mutability)


def default_release(store: Store) -> str:
    """The name of the newest published release in the store. One that a user made is never the default."""
    published = {dataset.name for dataset in store.datasets("constraint") if dataset.manifest.origin != "user"}
    return next((name for name in NEWEST_FIRST if name in published), GNOMAD_2)


def loeuf_is_computed(release: Dataset | Release) -> bool:
    """Whether the release's LOEUF was computed by this program, and not by the release's authors."""
    if release.name == EXAC and release.manifest.origin == "bundled":
        return True
    return "oe_lof_upper" in release.manifest.parameters.get("computed", [])


# The published releases


def identify_exac(exac: pd.DataFrame, index: GeneIndex) -> pd.DataFrame:
    """ExAC's table under our column names, with the `gene` keys of a rate table."""
    exac = exac.rename(columns={"gene": "symbol", "chr": "chrom", "pLI": "pli"})
    exac["transcript"] = unversioned(exac["transcript"])
    exac["gene"] = index.identify(exac["symbol"], exac["transcript"], exac["chrom"], merge=True)
    return exac.rename(columns={f"n_{kind}": f"obs_{kind}" for kind in CLASSES})


def exac_constraint(exac: pd.DataFrame, index: GeneIndex) -> pd.DataFrame:
    """ExAC's `constraint` table. ExAC published no intervals, so they are computed here by gnomAD's method.

    Of two rows with an equal claim to a gene, the one that expects more missense variants takes it.
    """
    table = exac.assign(flags="").sort_values("exp_mis", ascending=False, kind="stable")
    table["gene"] = index.identify(table["symbol"], table["transcript"], table["chrom"])
    for kind in CLASSES:
        observed, expected = table[f"obs_{kind}"], table[f"exp_{kind}"]
        table[f"oe_{kind}"] = observed / expected
        table[f"oe_{kind}_lower"], table[f"oe_{kind}_upper"] = oe_interval(observed, expected)
    return table[COLUMNS].sort_values("gene")


def gnomad_constraint(gnomad: pd.DataFrame, exac: pd.DataFrame, index: GeneIndex) -> pd.DataFrame:
    """gnomAD's `constraint` table, of canonical transcripts. Of two with one symbol, the one in ExAC comes first."""
    table = gnomad.rename(columns={"gene": "symbol", "pLI": "pli"})
    table["flags"] = plain_flags(table["gene_issues"])
    table["chrom"] = table["transcript"].map(exac.set_index("transcript")["chrom"])
    table["not_in_exac"] = table["chrom"].isna()
    table = table.sort_values(["not_in_exac", "exp_mis"], ascending=[True, False])
    table["gene"] = index.identify(table["symbol"], table["transcript"], table["chrom"])
    table["chrom"] = table["chrom"].fillna(table["gene"].map(index.genes["chrom"]))
    return table[COLUMNS].sort_values("gene")


def plain_flags(flags: pd.Series) -> pd.Series:
    """gnomAD's `["no_exp_lof", "syn_outlier"]` as `no_exp_lof,syn_outlier`."""
    return flags.str.replace(r'[][" ]', "", regex=True)


# One's own releases


def constrained_set_name(release_name: str) -> str:
    """The name of the gene set that is stored with a release."""
    return f"{release_name}-constrained"


def check_release_name(store: Store, name: str, *, replace: bool) -> None:
    """Refuse a name that the release or its gene set could not take, before the work begins."""
    store.check_free(name, "constraint", replace=replace)
    store.check_free(constrained_set_name(name), "gene_sets", replace=replace)


def save_release(store: Store, name: str, manifest: Manifest, scored: pd.DataFrame, *, replace: bool) -> None:
    """Store scored genes. The constrained ones become a gene set, which is a part of the release."""
    genes = _with_gene_keys(store, scored, manifest)
    members = genes.loc[genes["constrained"], ["gene", "symbol"]]
    constrained = GeneSet(constrained_set_name(name), f"Constrained in {name}", members)
    set_manifest = dataclasses.replace(manifest, kind="gene_sets", title=constrained.title, links=Links(part_of=name))
    with store.together(replace=replace) as staged:
        staged.put(name, manifest, _release_tables(genes))
        staged.put(constrained.name, set_manifest, set_tables([constrained]))


def as_release(store: Store, name: str, manifest: Manifest, scored: pd.DataFrame) -> Release:
    """Scored genes as `read_release` would give them after `save_release`. Nothing is stored."""
    tables = _release_tables(_with_gene_keys(store, scored, manifest))
    typed = {table: SCHEMAS["constraint"][table].check(rows).to_pandas() for table, rows in tables.items()}
    return Release(name, manifest, typed["constraint"], typed.get("mutability"))


def _with_gene_keys(store: Store, scored: pd.DataFrame, manifest: Manifest) -> pd.DataFrame:
    """Sorted by a `gene` that no two rows share. In humans it is the current symbol."""
    symbol = scored["symbol"]
    if is_human(manifest.assembly or ""):
        gene = gene_index(store).identify(symbol, unversioned(scored["transcript"]), scored["chrom"])
    else:
        gene = symbol.mask(symbol.duplicated(), symbol + " (" + scored["transcript"] + ")")
    chrom = scored["chrom"].mask(scored["chrom"] == "")
    return scored.assign(gene=gene, chrom=chrom).sort_values("gene")


def _release_tables(genes: pd.DataFrame) -> dict[str, pd.DataFrame]:
    tables = {"constraint": genes.reindex(columns=COLUMNS)}
    values = [column for column in MUTABILITY_COLUMNS if column != "gene"]
    mutability = genes.reindex(columns=MUTABILITY_COLUMNS).dropna(how="all", subset=values)
    if len(mutability):
        tables["mutability"] = mutability
    return tables


# Finding a gene


def gene_key(index: GeneIndex, release: Dataset, name: str) -> str:
    """The `gene` under which to look up a name that someone typed. Every name of a human gene gives the same one.

    The release's own names serve for another organism, and for rows that fit no single human gene.
    """
    identity = index.resolve_one(name)
    if identity.gene and is_human(release.manifest.assembly or ""):
        return identity.gene
    if len(queries.gene_rows(release, "constraint", name)):
        return name
    if identity.gene:
        return identity.gene
    cause = f"could be {identity.candidates}" if identity.candidates else "is not a known symbol or ID"
    raise InputError(f"“{name}” {cause}. Try the current HGNC symbol.")


def namesakes(index: GeneIndex, release: Dataset, gene: str) -> list[str]:
    """The keys of the rows that the release lists under a name of this gene, but that are not the gene's row."""
    if not is_human(release.manifest.assembly or ""):
        return []
    rekeyed = _rekeyed_rows(index, release)
    return rekeyed["gene"][rekeyed["named"] == gene].tolist()


@lru_cache(maxsize=8)
def _rekeyed_rows(index: GeneIndex, release: Dataset) -> pd.DataFrame:
    """The key of each row whose symbol is a name of another gene, and that gene as `named`."""
    rows = queries.table(release, "constraint")
    rekeyed = rows.loc[rows["gene"] != rows["symbol"], ["gene", "symbol"]]
    rekeyed["named"] = index.resolve(rekeyed["symbol"])["gene"]
    return rekeyed[rekeyed["named"] != rekeyed["gene"]]
