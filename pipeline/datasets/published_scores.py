"""Published sets of scored variants."""

import io
from collections.abc import Callable, Mapping, Sequence

import pandas as pd

from conatlas.data import sources
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.datasets.recipe import Recipe
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.scores.labelled import VARIANT_COLUMNS, Labelled, save_labelled

# Every file is brought to CADD's headings, and then to the store's.
POSITION = ["Chrom", "Pos"]
VARIANT = [*POSITION, "Ref", "Alt"]
CADD_HEADINGS = {"Chromosome": "Chrom", "Position": "Pos"}
STORE_HEADINGS = {
    "Chrom": "chrom",
    "Pos": "start",
    "Ref": "ref",
    "Alt": "alt",
    "Consequence": "consequence",
    "minDistTSS": "tss_distance",
    "Coefficient": "effect",
    "Element": "element",
}
# Each score's heading in its file, and its name in the store.
CADD_SCORES = {
    "PHRED": "CADD 1.3 PHRED",
    "fitCons": "fitCons",
    "GerpS": "GERP",
    "verPhyloP": "phyloP",
    "verPhCons": "phastCons",
}
REGBASE_SCORES = {"CADD": "CADD raw", **{name: name for name in ("fitCons", "LINSIGHT", "Eigen", "ReMM", "DANN")}}
REVIEWED = "multiple submitters|expert panel|guideline"
COMMON_FREQUENCIES = (0.05, 0.95)
COMPLEMENT = str.maketrans("ACGT", "TGCA")
LEAST_BARCODES = 10


def _read(source: Source, *, separator: str = "\t", wanted: Sequence[str] | None = None) -> pd.DataFrame:
    data = source.unpacked()
    table = pd.read_csv(
        io.BytesIO(data),
        sep=separator,
        skiprows=1 if data.startswith(b"##") else 0,
        usecols=(lambda heading: heading.lstrip("#") in wanted) if wanted else None,
        na_values=".",
        low_memory=False,
    )
    table = table.rename(columns=lambda heading: heading.lstrip("#")).rename(columns=CADD_HEADINGS)
    return table.astype({"Chrom": "str"}) if "Chrom" in table else table


def _cadd_variants(source: Source) -> pd.DataFrame:
    """A row for each variant: that of its most severe consequence."""
    table = _read(source, wanted=[*VARIANT, "Consequence", "ConsScore", "minDistTSS", "ESP_AF", *CADD_SCORES])
    return table.sort_values("ConsScore", ascending=False, kind="stable").drop_duplicates(VARIANT)


def _pathogenic_changes(source: Source) -> pd.DataFrame:
    """Chrom, Pos, and the `old` and `new` base as the transcript has them, which may be on either strand."""
    clinvar = _read(source).query("pathogenic == 1 and conflicted == 0")
    clinvar = clinvar[clinvar["review_status"].str.contains(REVIEWED)]
    changes = clinvar["all_molecular_consequences"].str.extractall("(?P<old>[ACGT])>(?P<new>[ACGT])").droplevel("match")
    return changes.assign(Chrom=clinvar["chrom"].astype("str"), Pos=clinvar["pos"]).dropna()


def _clinvar_against_common(files: Sequence[Source]) -> pd.DataFrame:
    """CADD's two files list all three alleles of each position, most of which are neither pathogenic nor common."""
    cadd_of_clinvar, cadd_of_esp, clinvar = files
    candidates = _cadd_variants(cadd_of_clinvar).merge(_pathogenic_changes(clinvar))
    on_genome = candidates["Ref"] + candidates["Alt"]
    on_transcript = candidates["old"] + candidates["new"]
    is_same = (on_genome == on_transcript) | (on_genome == on_transcript.str.translate(COMPLEMENT))
    pathogenic = candidates[is_same].drop_duplicates(VARIANT)
    esp = _cadd_variants(cadd_of_esp)
    common = esp[esp["ESP_AF"].between(*COMMON_FREQUENCIES)]
    return pd.concat([pathogenic.assign(label=1), common.assign(label=0)])


def _mutagenesis(source: Source, assembly: str) -> pd.DataFrame:
    """The substitutions that were well measured. The file lists every variant once for each assembly."""
    return _read(source).query(f"Release == '{assembly}' and Alt != '-' and Barcodes >= {LEAST_BARCODES}")


def _mutagenesis_with_conservation(files: Sequence[Source]) -> pd.DataFrame:
    effects, scores_csv, scores_tsv = files
    wanted = [*POSITION, "phastCon", "phyloP", "GerpRS"]
    scores = pd.concat([_read(scores_csv, separator=",", wanted=wanted), _read(scores_tsv, wanted=wanted)])
    return _mutagenesis(effects, "GRCh37").merge(scores.drop_duplicates(POSITION))


def _mutagenesis_with_cadd(files: Sequence[Source]) -> pd.DataFrame:
    effects, scores_file = files
    scores = _read(scores_file, wanted=["chrom", "pos", "CADD_PHRED_base", "phyloP_mam241_base"])
    scores = scores.rename(columns={"chrom": "Chrom", "pos": "Pos"})
    scores["Chrom"] = scores["Chrom"].str.removeprefix("chr")
    return _mutagenesis(effects, "GRCh38").merge(scores)


def _only_file(files: Sequence[Source]) -> pd.DataFrame:
    (file,) = files
    return _read(file)


def _recipe(
    name: str,
    *,
    title: str,
    credit: Credit,
    files: Sequence[str],
    read: Callable[[Sequence[Source]], pd.DataFrame],
    scores: Mapping[str, str],
    assembly: str = "GRCh37",
) -> Recipe:
    def make(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
        table = read(files).reset_index(drop=True)
        variants = table.assign(Pos=table["Pos"] - 1).rename(columns=STORE_HEADINGS).reindex(columns=VARIANT_COLUMNS)
        labelled = Labelled(title, variants, table[list(scores)].rename(columns=scores))
        save_labelled(store, name, manifest, labelled, replace=True)

    paths = tuple(f"scores/{file}" for file in files)
    return Recipe(name, kind="labelled", title=title, credit=credit, files=paths, make=make, assembly=assembly)


def _regbase(name: str, title: str, stem: str) -> Recipe:
    return _recipe(
        name,
        title=f"{title} (regBase)",
        credit=sources.REGBASE,
        files=[f"regbase/{stem}_eQTL_dataset_XY.tsv"],
        read=_only_file,
        scores=REGBASE_SCORES,
    )


RECIPES = (
    _recipe(
        "clinvar-common",
        title="ClinVar against common variants",
        credit=sources.CLINVAR_COMMON,
        files=[
            "clinvar_esp/clinvar_CADDv1.3_annotations.tsv.gz",
            "clinvar_esp/ESP6500_CADDv1.3_annotations.tsv.gz",
            "clinvar_esp/clinvar.combined.dedup.reduced.tsv.gz",
        ],
        read=_clinvar_against_common,
        scores=CADD_SCORES,
    ),
    _regbase("eqtl-gtex", "GTEx eQTLs", "GTEx"),
    _regbase("eqtl-reporter", "eQTLs tested by reporter assay", "MPRA"),
    _regbase("eqtl-somatic", "Somatic eQTLs", "Somatic"),
    _recipe(
        "mutagenesis",
        title="Saturation mutagenesis of regulatory elements",
        credit=sources.MUTAGENESIS,
        files=["satmut/elements.tsv.gz", "satmut/cagi5_df.csv", "satmut/submission-with-cons.tsv"],
        read=_mutagenesis_with_conservation,
        scores={"GerpRS": "GERP", "phastCon": "phastCons, primates", "phyloP": "phyloP, primates"},
    ),
    _recipe(
        "mutagenesis-ldlr",
        title="Saturation mutagenesis of the LDLR promoter",
        credit=sources.MUTAGENESIS_LDLR,
        files=["satmut/elements.tsv.gz", "satmut/satmut_promoters_individual_promoters_LDLR.txt.gz"],
        read=_mutagenesis_with_cadd,
        scores={"CADD_PHRED_base": "CADD PHRED, mean of alleles", "phyloP_mam241_base": "phyloP, 241 mammals"},
        assembly="GRCh38",
    ),
)
