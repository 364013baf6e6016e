"""ExAC's and gnomAD's published tables as `constraint` tables."""

import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.schemas import SCHEMAS
from conatlas.pipeline.genome.genes.resolve import GeneIndex
from conatlas.pipeline.stats.constraint import oe_interval

CLASSES = ("syn", "mis", "lof")
COLUMNS = [column.name for column in SCHEMAS["constraint"]["constraint"].columns]
EXAC = "exac-constraint"


def identify_exac(exac: pd.DataFrame, index: GeneIndex) -> pd.DataFrame:
    """ExAC's table under our column names, with the `gene` keys of a rate table."""
    exac = exac.rename(columns={"gene": "symbol", "chr": "chrom", "pLI": "pli"})
    exac["transcript"] = exac["transcript"].str.replace(r"\.\d+$", "", regex=True)
    exac["gene"] = index.identify(exac["symbol"], exac["transcript"], exac["chrom"], merge=True)
    return exac.rename(columns={f"n_{kind}": f"obs_{kind}" for kind in CLASSES})


def exac_constraint(exac: pd.DataFrame, index: GeneIndex) -> pd.DataFrame:
    """ExAC published no intervals, so they are computed here by gnomAD's method.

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
    """The canonical transcripts. Of two with one symbol, the one that ExAC also used comes first."""
    table = gnomad.rename(columns={"gene": "symbol", "pLI": "pli"})
    table["flags"] = table["gene_issues"].str.replace(r'[][" ]', "", regex=True)
    in_exac = exac.set_index("transcript")
    table["chrom"] = table["transcript"].map(in_exac["chrom"])
    table = table.assign(new=table["chrom"].isna()).sort_values(["new", "exp_mis"], ascending=[True, False])
    table["gene"] = index.identify(table["symbol"], table["transcript"], table["chrom"])
    table["chrom"] = table["chrom"].fillna(table["gene"].map(index.genes["chrom"]))
    return table[COLUMNS].sort_values("gene")


def loeuf_is_computed(release: Dataset) -> bool:
    """Whether the release's LOEUF was computed by this program, and not by the release's authors."""
    if release.name == EXAC and release.manifest.origin == "bundled":
        return True
    return "oe_lof_upper" in release.manifest.parameters.get("computed", [])
