"""gnomAD 4.1's constraint table, with its published scores."""

import dataclasses
from pathlib import Path

import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.constraint.counts_file import read_counts
from conatlas.pipeline.constraint.releases import CLASSES, COLUMNS
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.datasets.makers import MakersFile, MakersRecipe
from conatlas.pipeline.genome.genes.identity import unversioned
from conatlas.pipeline.genome.genes.resolve import GeneIndex, gene_index
from conatlas.pipeline.io.source import Source

FEWEST_GENES = 17_000  # the release has about 17,500 genes with a MANE transcript alone
ROWS_AT_ONCE = 20_000
NAME_COLUMNS = ["gene", "gene_id", "transcript", "canonical", "mane_select", "chromosome", "constraint_flags"]
SCORES = ("obs", "exp", "z_score", "oe_ci.lower", "oe_ci.upper")
SCORE_COLUMNS = ["lof.pLI", *(f"{kind}.{score}" for kind in CLASSES for score in SCORES)]


def gnomad4_constraint(path: Path, index: GeneIndex) -> pd.DataFrame:
    """The `constraint` table: each gene's MANE Select transcript, else its canonical one.

    Counts, intervals, Z scores and pLI are gnomAD's own. LoF means its high-confidence variants.
    """
    marked = _marked_rows(path)
    genes = read_counts(Source(path.name, marked.to_csv(sep="\t", index=False).encode())).genes
    genes = genes[~_is_refseq_repeat(genes, index)].reindex(columns=COLUMNS)
    genes["transcript"] = unversioned(genes["transcript"])
    genes["gene"] = index.identify(genes["symbol"], genes["transcript"], genes["chrom"])
    # gnomAD gives no chromosome for RefSeq's transcripts.
    genes["chrom"] = genes["chrom"].mask(genes["chrom"] == "", genes["gene"].map(index.genes["chrom"]))
    for kind in CLASSES:
        expected = genes[f"exp_{kind}"]
        genes[f"oe_{kind}"] = genes[f"obs_{kind}"] / expected.where(expected > 0)
    return genes.sort_values("gene")


def _marked_rows(path: Path) -> pd.DataFrame:
    """The MANE and canonical transcripts, as text. They are a sixth of the file, which is never held whole."""
    columns = NAME_COLUMNS + SCORE_COLUMNS
    parts = []
    try:
        header = pd.read_csv(path, sep="\t", nrows=0).columns
        if missing := [column for column in columns if column not in header]:
            raise _not_the_table(path, f"it lacks the columns {some(missing)}")
        with pd.read_csv(path, sep="\t", dtype="str", na_filter=False, chunksize=ROWS_AT_ONCE) as chunks:
            for rows in chunks:
                if (rows[header[-1]] == "").any():
                    raise _not_the_table(path, "a row is cut short")
                parts.append(rows.loc[(rows["mane_select"] == "true") | (rows["canonical"] == "true"), columns])
    except ValueError as error:
        raise _not_the_table(path, "it is not a table of text") from error
    return pd.concat(parts)


def _is_refseq_repeat(genes: pd.DataFrame, index: GeneIndex) -> pd.Series:
    """gnomAD has most genes from Ensembl and from RefSeq, at times under two names. RefSeq's only fills a gap."""
    is_ensembl = genes["transcript"].str.startswith("ENST")
    current = index.resolve(genes["symbol"])["gene"]
    from_ensembl = index.identify(genes["symbol"][is_ensembl], unversioned(genes["transcript"][is_ensembl]))
    return ~is_ensembl & ((current == "") | current.isin(from_ensembl))


def _not_the_table(path: Path, cause: str) -> InputError:
    return InputError(f"is not gnomAD 4.1's whole constraint table: {cause}. Fetch or copy it again.", path.name)


def _make_release(store: Store, name: str, manifest: Manifest, path: Path, progress: Progress) -> None:
    progress(0, 1, f"Importing {path.name}")
    genes = gnomad4_constraint(path, gene_index(store))
    if len(genes) < FEWEST_GENES:
        raise _not_the_table(path, f"it has only {len(genes):,} genes")
    facts = manifest.parameters | {"transcripts": "MANE Select, else canonical"}
    store.put(name, dataclasses.replace(manifest, parameters=facts), {"constraint": genes}, replace=True)


GNOMAD_4_1 = MakersRecipe(
    name="gnomad-4.1",
    kind="constraint",
    title="gnomAD 4.1 (autosomes only)",
    credit=Credit("gnomAD 4.1 constraint table", "CC0", "gnomAD v4.1; Chen et al. 2024, Nature 625:92"),
    assembly="GRCh38",
    file=MakersFile(
        "storage.googleapis.com/gcp-public-data--gnomad/release/4.1/constraint",
        "gnomad.v4.1.constraint_metrics.tsv",
        megabytes=96,
    ),
    stored_megabytes=5,
    make=_make_release,
)
