"""Ensembl's chains between the two human builds."""

from collections.abc import Sequence

from conatlas.data.manifest import Credit, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.datasets.recipe import Recipe
from conatlas.pipeline.genome.lifting import chain_blocks, chain_name
from conatlas.pipeline.io.chain import read_chain
from conatlas.pipeline.io.source import Source

ENSEMBL = Credit(
    "Ensembl's assembly mapping, as copied in github.com/Al-Murphy/MungeSumstats",
    "Artistic-2.0 (repository)",
    "Ensembl (EMBL-EBI)",
)


def _make_chain(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    (chain_file,) = files
    with store.scratch() as scratch:
        path = scratch / chain_file.name
        path.write_bytes(chain_file.data)
        store.put(name, manifest, {"blocks": chain_blocks(read_chain(path))}, replace=True)


def _recipe(source: str, target: str) -> Recipe:
    return Recipe(
        name=chain_name(source, target),
        kind="chain",
        title=f"Ensembl's chain from {source} to {target}",
        credit=ENSEMBL,
        files=(f"conshmm/chains/{source}_to_{target}.chain.gz",),
        make=_make_chain,
        assembly=source,
    )


RECIPES = (_recipe("GRCh37", "GRCh38"), _recipe("GRCh38", "GRCh37"))
