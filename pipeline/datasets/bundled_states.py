"""What our own pipeline computed from package data. data/bundled/rebuild_states.sh makes them."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from conatlas.data import sources
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.datasets.recipe import Recipe
from conatlas.pipeline.io.source import Source

FOLDER = sources.BUNDLED / "states"
HUMAN_ALLELES = "hg38-8way-alleles"
DEPENDS_ON = {
    "hg38-8way-segments": ("hg38-8way",),
    "hg38-8way-genes": ("hg38-8way",),
    HUMAN_ALLELES: ("hg38-8way",),
    "hg38-8way-changes": (HUMAN_ALLELES,),
    "hg38-8way-fitconsd-track": ("hg38-8way-fitconsd",),
    "mm9-30way-segments": ("mm9-30way",),
    "mm9-30way-alleles": ("mm9-30way",),
    "ztritici-13way-genes": ("ztritici-13way",),
    "ztritici-fitconsd": ("ztritici-fitcons",),
}


def _recipe(name: str, kind: str, title: str, credit: Credit, *, revision: int = 1) -> Recipe:
    """A data set that is bundled as it lies in a store."""
    tables = sorted(path.relative_to(FOLDER / name) for path in (FOLDER / name).rglob("*.parquet"))

    def copy(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
        manifest_file, *table_files = files
        made = json.loads(manifest_file.data)
        fields = {field: made[field] for field in ("assembly", "inputs", "seed")}
        parameters = made["parameters"] | manifest.parameters
        with store.draft(name, replace(manifest, parameters=parameters, **fields), replace=True) as draft:
            for table, file in zip(tables, table_files, strict=True):
                (draft.path / table).parent.mkdir(exist_ok=True)
                (draft.path / table).write_bytes(file.data)

    files = tuple(f"states/{name}/{file}" for file in (Path("manifest.json"), *tables))
    return Recipe(name, kind, title, credit, files, copy, revision=revision, depends_on=DEPENDS_ON.get(name, ()))


RECIPES = (
    _recipe("hg38-8way", "state_model", "Human hg38, 8-way excerpt", sources.HG38_8WAY),
    _recipe("hg38-8way-segments", "segmentation", "Human chr16 excerpt, 8-way states", sources.HG38_8WAY),
    _recipe("hg38-8way-genes", "enrichment", "RefSeq genes in the human excerpt", sources.HG38_8WAY, revision=2),
    _recipe(HUMAN_ALLELES, "alleles", "Human hg38 chr16 excerpt, 8-way", sources.HG38_8WAY),
    _recipe("hg38-8way-changes", "state_changes", "Changes in the human excerpt's genes", sources.HG38_8WAY),
    _recipe("hg38-8way-gene-models", "gene_models", "RefSeq, chr16 excerpt", sources.HG38_8WAY),
    _recipe("hg38-8way-genome", "genome", "Letters of the human excerpt", sources.HG38_8WAY),
    _recipe("mm9-30way", "state_model", "Mouse mm9, 30-way excerpt", sources.MM9_30WAY),
    _recipe("mm9-30way-segments", "segmentation", "Mouse chr10 excerpt, 30-way states", sources.MM9_30WAY),
    _recipe("mm9-30way-alleles", "alleles", "Mouse mm9 chr10 excerpt, 30-way", sources.MM9_30WAY),
    _recipe("ztritici-13way", "state_model", "Zymoseptoria tritici IPO323, 13-way", sources.ZYMOSEPTORIA),
    _recipe(
        "ztritici-13way-genes", "enrichment", "JGI genes in Zymoseptoria tritici", sources.ZYMOSEPTORIA, revision=2
    ),
    _recipe("hg38-8way-fitconsd", "fitconsd", "fitConsD of the human chr16 excerpt", sources.HG38_8WAY),
    _recipe("hg38-8way-fitconsd-track", "scores", "fitConsD, chr16 excerpt", sources.HG38_8WAY),
    _recipe("ztritici-fitcons", "fitcons", "fitCons of five Zymoseptoria pseudotritici strains", sources.ZYMOSEPTORIA),
    _recipe("ztritici-fitconsd", "fitconsd", "fitConsD of four Zymoseptoria species", sources.ZYMOSEPTORIA),
    _recipe("ztritici-held-out", "labelled", "Simulated against real changes in Zymoseptoria", sources.HELD_OUT),
)
