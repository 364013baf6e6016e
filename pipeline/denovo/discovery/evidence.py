"""What the gene test starts from: each gene's expected mutations and its observed ones, over one cohort or several."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from conatlas.data.store import Store
from conatlas.pipeline.denovo.burden import Burden
from conatlas.pipeline.denovo.fates import TESTED
from conatlas.pipeline.genome.exome import build_of, coding_offsets
from conatlas.pipeline.genome.variants.sites import substitutions

KINDS = ["lof", "mis", "inframe", "syn"]
# No rate table has in-frame indels. Per missense mutation, the 31,058 exome trios of Kaplanis et al. 2020 have 0.021
# in genes with LOEUF above 1, and the siblings' genomes of An et al. 2018 have 0.027. This errs upward.
INFRAME_PER_MISSENSE = 0.03
UNPLACED = -1
NOT_A_BASE = 4
ONE_EVENT = 10  # bases within which changes that name no child are taken for one child's


@dataclass(frozen=True, eq=False)
class Evidence:
    """`genes` is indexed by the model's key, and has label, gene, chrom, bp, estimated and trios, and the expected
    count of each of `KINDS`.

    `mutations` has `gene` (a row number of `genes`), `kind`, `child` (a number), `cohort` (its title), build, chrom,
    start, ref and alt. A substitution in a codon also has its `offset` from 0 in the coding sequence of
    `exome.protein`, that sequence's `length`, and `old` and `new`: its bases on the coding strand, as places in ACGTN.
    Any other mutation's offset is `UNPLACED`.
    """

    genes: pd.DataFrame
    mutations: pd.DataFrame
    variance: float = 0.0  # of the expectations, relative, where they were scaled to a synonymous count

    @property
    def has_positions(self) -> bool:
        """Whether any mutation has a place in its protein."""
        return bool((self.mutations["offset"] != UNPLACED).any())

    def only(self, genes: np.ndarray) -> "Evidence":
        """The genes with these row numbers, in that order, and their mutations."""
        renumbered = pd.Index(genes).get_indexer(self.mutations["gene"])
        mutations = self.mutations.assign(gene=renumbered)[renumbered >= 0]
        return replace(self, genes=self.genes.iloc[genes], mutations=mutations)

    def synonymous_as_missense(self) -> "Evidence":
        """A negative control: the synonymous mutations and rates in the place of the missense ones, and no others."""
        genes = self.genes.assign(mis=self.genes["syn"], lof=0.0, inframe=0.0)
        return replace(self, genes=genes, mutations=self.mutations.query("kind == 'syn'").assign(kind="mis"))


def gather(store: Store, burdens: Sequence[Burden]) -> Evidence:
    """The cohorts must not share children. Only genes that have a rate in all of them are kept."""
    keys = burdens[0].model.genes.index
    for burden in burdens[1:]:
        keys = keys[burden.model.genes.index.get_indexer(keys) >= 0]
    expected = sum(burden.scale * burden.model.expected.loc[keys, ["lof", "mis", "syn"]] for burden in burdens)
    genes = burdens[0].model.genes.loc[keys, ["label", "gene", "chrom", "bp"]].join(expected)
    genes["inframe"] = INFRAME_PER_MISSENSE * genes["mis"]
    genes["trios"] = sum(burden.model.genes.loc[keys, "trios"] for burden in burdens)
    genes["estimated"] = np.any([burden.model.genes.loc[keys, "estimated"] for burden in burdens], axis=0)

    tables = [_mutations(store, burden, keys) for burden in burdens]
    mutations = pd.concat(tables, ignore_index=True)
    cohort = np.repeat(range(len(tables)), [len(table) for table in tables])  # two can have one title
    mutations["child"] = mutations.groupby([cohort, "person", "child"], sort=False).ngroup()
    has_rate = genes[KINDS].to_numpy()[mutations["gene"], pd.Index(KINDS).get_indexer(mutations["kind"])] > 0
    return Evidence(genes, mutations[has_rate].drop(columns="person"), _variance(burdens))


def _variance(burdens: Sequence[Burden]) -> float:
    """Scaling a cohort to its S synonymous mutations makes its part of the expectation uncertain by 1 / S."""
    parts = np.array([burden.scale * burden.totals.loc["syn", "expected"] for burden in burdens])
    variances = [1 / burden.totals.loc["syn", "observed"] if burden.calibrate else 0.0 for burden in burdens]
    return float((parts / parts.sum()) ** 2 @ variances)


def _mutations(store: Store, burden: Burden, keys: pd.Index) -> pd.DataFrame:
    kept = burden.kept
    is_inframe = (kept["fate"] == "unmodelled class") & (kept["effect"] == "in-frame")
    kind = kept["class"].mask(is_inframe, "inframe")
    gene = keys.get_indexer(kept["key"])
    is_used = (is_inframe | kept["fate"].isin(TESTED)) & kind.isin(KINDS) & (gene >= 0)
    is_used &= ~_repeats_a_siblings(burden, is_used)

    build = build_of(burden.cohort.assembly)
    sites = burden.cohort.entries.iloc[kept.index[is_used]][["person", "chrom", "start", "ref", "alt"]]
    sites = sites.reset_index(drop=True).assign(
        gene=gene[is_used], kind=kind[is_used].array, cohort=burden.cohort.title, build=build
    )
    sites["child"] = _nameless_children(sites, burden.model.genes.loc[keys, "trios"].to_numpy())
    return sites.join(_places(store, build, kept["gene"][is_used].reset_index(drop=True), sites))


def _repeats_a_siblings(burden: Burden, is_used: pd.Series) -> np.ndarray:
    """A variant that siblings share arose once, in a parent. This marks every copy but the first child's."""
    is_repeat = np.zeros(len(is_used), bool)
    if burden.cohort.sibships:
        sites = burden.cohort.entries.iloc[burden.kept.index[is_used]].set_axis(np.flatnonzero(is_used))
        sites = sites.assign(sibship=sites["person"].map(burden.cohort.sibships)).dropna(subset=["sibship", "start"])
        sites = sites.sort_values("person")
        is_repeat[sites.index[sites.duplicated(["sibship", "chrom", "start", "ref", "alt"])]] = True
    return is_repeat


def _nameless_children(sites: pd.DataFrame, trios: np.ndarray) -> pd.Series:
    """A number for the child of each mutation that names none, and -1 for the others. `trios` are each gene's.

    One change of several bases is often written as a row for each, so neighbouring positions get one number. Rows at
    the same position are different children's. No gene gets more children than there are trios.
    """
    rows = sites[sites["person"] == ""].sort_values(["gene", "start", "kind", "alt"])
    gap = rows.groupby("gene")["start"].diff()
    event = (gap > ONE_EVENT).fillna(value=True).cumsum()
    copy = rows.groupby([event, "start"], dropna=False).cumcount()
    number = rows.groupby([event, copy]).ngroup()
    first_in_gene = number.groupby(rows["gene"]).transform("min")
    child = first_in_gene + (number - first_in_gene) % trios[rows["gene"]]
    return child.reindex(sites.index, fill_value=-1)


def _places(store: Store, build: str, symbols: pd.Series, sites: pd.DataFrame) -> pd.DataFrame:
    places = pd.DataFrame({"offset": UNPLACED, "length": 0, "old": NOT_A_BASE, "new": NOT_A_BASE}, index=sites.index)
    if not build or sites.empty:
        return places
    changes = substitutions(sites)
    is_placed = sites["kind"].isin(["mis", "syn"]) & (changes["kind"] != "no_position")
    found = coding_offsets(store, build, symbols[is_placed], changes["start"][is_placed].to_numpy())
    places.loc[is_placed, ["offset", "length"]] = found[["offset", "length"]]
    is_snv = is_placed & (changes["kind"] == "snv")
    for column, bases in (("old", changes["ref"][is_snv]), ("new", changes["alt"][is_snv])):
        places.loc[is_snv, column] = bases.where(found["sign"] > 0, 3 - bases)  # 3 - base is its complement
    return places
