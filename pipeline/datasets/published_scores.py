"""Published sets of scored variants."""

import io
from collections.abc import Callable, Sequence

import pandas as pd

from conatlas.data import sources
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.datasets.recipe import Recipe
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.scores.labelled import COLUMNS, Labelled, save_labelled

SITE = ["Chrom", "Pos", "Ref", "Alt"]
NAMES = dict(
    zip(
        [*SITE, "Consequence", "minDistTSS", "Coefficient", "Element"],
        ["chrom", "start", "ref", "alt", "consequence", "tss_distance", "effect", "element"],
        strict=True,
    )
)
CADD_SCORES = {
    "PHRED": "CADD 1.3 PHRED",
    "fitCons": "fitCons",
    "GerpS": "GERP",
    "verPhyloP": "phyloP",
    "verPhCons": "phastCons",
}
REGBASE_SCORES = {"CADD": "CADD raw", **{name: name for name in ("fitCons", "LINSIGHT", "Eigen", "ReMM", "DANN")}}
REVIEWED = "multiple submitters|expert panel|guideline"
COMPLEMENT = str.maketrans("ACGT", "TGCA")
LEAST_BARCODES = 10


def _read(source: Source, separator: str = "\t", wanted: Sequence[str] | None = None) -> pd.DataFrame:
    data = source.unpacked()
    columns = (lambda name: name.lstrip("#") in wanted) if wanted else None
    table = pd.read_csv(
        io.BytesIO(data),
        sep=separator,
        skiprows=int(data.startswith(b"##")),
        usecols=columns,
        na_values=".",
        low_memory=False,
    )
    table = table.rename(
        columns=lambda name: {"Chromosome": "Chrom", "Position": "Pos"}.get(name.lstrip("#"), name.lstrip("#"))
    )
    return table.astype({"Chrom": "str"}) if "Chrom" in table else table


def clinvar_against_common(files: Sequence[Source]) -> pd.DataFrame:
    """CADD's two files list all three alleles of each position, most of which are neither pathogenic nor common."""
    wanted = [*SITE, "Consequence", "ConsScore", "minDistTSS", "ESP_AF", *CADD_SCORES]
    rare, common = (
        _read(file, wanted=wanted).sort_values("ConsScore", ascending=False, kind="stable").drop_duplicates(SITE)
        for file in files[:2]
    )
    clinvar = _read(files[2]).query("pathogenic == 1 and conflicted == 0")
    clinvar = clinvar[clinvar["review_status"].str.contains(REVIEWED)]
    change = clinvar["all_molecular_consequences"].str.extractall("(?P<old>[ACGT])>(?P<new>[ACGT])").droplevel(1)
    rare = rare.merge(change.assign(Chrom=clinvar["chrom"].astype("str"), Pos=clinvar["pos"]).dropna())
    written = rare["old"] + rare["new"]
    same = (rare["Ref"] + rare["Alt"] == written) | (rare["Ref"] + rare["Alt"] == written.str.translate(COMPLEMENT))
    return pd.concat(
        [rare[same].drop_duplicates(SITE).assign(label=1), common[common["ESP_AF"].between(0.05, 0.95)].assign(label=0)]
    )


def _mutagenesis(source: Source, release: str) -> pd.DataFrame:
    """The file lists every variant once for each assembly."""
    return _read(source).query(f"Release == '{release}' and Alt != '-' and Barcodes >= {LEAST_BARCODES}")


def _with_conservation(files: Sequence[Source]) -> pd.DataFrame:
    columns = [*SITE[:2], "phastCon", "phyloP", "GerpRS"]
    scores = pd.concat([_read(files[1], ",", columns), _read(files[2], "\t", columns)]).drop_duplicates(SITE[:2])
    return _mutagenesis(files[0], "GRCh37").merge(scores)


def _with_cadd(files: Sequence[Source]) -> pd.DataFrame:
    scores = _read(files[1], wanted=["chrom", "pos", "CADD_PHRED_base", "phyloP_mam241_base"])
    return _mutagenesis(files[0], "GRCh38").merge(
        scores.assign(Chrom=scores["chrom"].str[3:], Pos=scores["pos"]).drop(columns=["chrom", "pos"])
    )


def _recipe(
    name: str,
    title: str,
    credit: Credit,
    files: Sequence[str],
    read: Callable[[Sequence[Source]], pd.DataFrame],
    scores: dict[str, str],
    assembly: str = "GRCh37",
) -> Recipe:
    def make(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
        table = read(files).reset_index(drop=True)
        variants = table.assign(Pos=table["Pos"] - 1).rename(columns=NAMES).reindex(columns=COLUMNS[1:])
        save_labelled(
            store, name, manifest, Labelled(title, variants, table[list(scores)].rename(columns=scores)), overwrite=True
        )

    return Recipe(name, "labelled", title, credit, tuple(f"scores/{file}" for file in files), make, assembly)


def _regbase(name: str, title: str, stem: str) -> Recipe:
    files = [f"regbase/{stem}_eQTL_dataset_XY.tsv"]
    return _recipe(name, f"{title} (regBase)", sources.REGBASE, files, lambda own: _read(own[0]), REGBASE_SCORES)


RECIPES = (
    _recipe(
        "clinvar-common",
        "ClinVar against common variants",
        sources.CLINVAR_COMMON,
        [
            f"clinvar_esp/{name}.tsv.gz"
            for name in (
                "clinvar_CADDv1.3_annotations",
                "ESP6500_CADDv1.3_annotations",
                "clinvar.combined.dedup.reduced",
            )
        ],
        clinvar_against_common,
        CADD_SCORES,
    ),
    _regbase("eqtl-gtex", "GTEx eQTLs", "GTEx"),
    _regbase("eqtl-reporter", "eQTLs tested by reporter assay", "MPRA"),
    _regbase("eqtl-somatic", "Somatic eQTLs", "Somatic"),
    _recipe(
        "mutagenesis",
        "Saturation mutagenesis of regulatory elements",
        sources.MUTAGENESIS,
        ["satmut/elements.tsv.gz", "satmut/cagi5_df.csv", "satmut/submission-with-cons.tsv"],
        _with_conservation,
        {"GerpRS": "GERP", "phastCon": "phastCons, primates", "phyloP": "phyloP, primates"},
    ),
    _recipe(
        "mutagenesis-ldlr",
        "Saturation mutagenesis of the LDLR promoter",
        sources.MUTAGENESIS_LDLR,
        ["satmut/elements.tsv.gz", "satmut/satmut_promoters_individual_promoters_LDLR.txt.gz"],
        _with_cadd,
        {"CADD_PHRED_base": "CADD PHRED, mean of alleles", "phyloP_mam241_base": "phyloP, 241 mammals"},
        "GRCh38",
    ),
)
