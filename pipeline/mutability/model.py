"""The sequence model from start to finish: a genome, gene models and tracks in, each gene's rates out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from conatlas.data.errors import InputError
from conatlas.data.messages import hint, setting
from conatlas.data.store import Store
from conatlas.pipeline.core.assemblies import check_file_name
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.genome.sequence import open_reference
from conatlas.pipeline.genome.transcripts import Catalogue
from conatlas.pipeline.genome.trinucleotides import bundled_rates, read_trinucleotides
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.stream import checksum
from conatlas.pipeline.io.tracks import open_track
from conatlas.pipeline.mutability.adjustments import FULL_DEPTH, Coefficients
from conatlas.pipeline.mutability.sums import Sums, gene_sums


@dataclass(frozen=True)
class Inputs:
    genome: str  # a name in the store, or a file
    genes: str
    assembly: str = ""
    trinucleotides: Path | None = None
    depth: Path | None = None
    divergence: Path | None = None
    mitochondria: str = "vertebrate"

    @property
    def extras(self) -> list[Path]:
        return list(filter(None, [self.trinucleotides, self.depth, self.divergence]))

    @property
    def paths(self) -> list[Path]:
        return [Path(self.genome), Path(self.genes), *self.extras]

    def check_fittable(self) -> None:
        if not (self.depth or self.divergence):
            raise InputError(
                f"{setting('fit')} needs {setting('depth')} or {setting('divergence')}, whose coefficients it fits."
            )


@dataclass(frozen=True, eq=False)
class SequenceModel:
    inputs: Inputs
    catalogue: Catalogue
    sums: Sums
    assembly: str
    checksums: dict[str, str]

    def rates(self, synonymous: pd.Series | None) -> tuple[pd.DataFrame, dict[str, Any]]:
        """With coefficients fitted on these counts, if there are any; and what a manifest says of them."""
        own = Coefficients() if synonymous is None else self.sums.fitted(synonymous)
        facts = {"frameshift_per_base": self.sums.frameshift_per_base(), "mitochondria": self.inputs.mitochondria}
        if self.inputs.depth:
            facts["depth"] = f"{own.origin}: {own.floor:.4g} + {own.slope:.4g} ln(depth) below {FULL_DEPTH}"
        if self.inputs.divergence:
            facts["divergence"] = f"{own.origin}: {own.scale:.4g} (1 + {own.divergence:.4g} d)"
        return self.sums.table(own), facts

    def notes(self, facts: dict[str, Any]) -> list[str]:
        reasons = self.sums.skipped["reason"].value_counts()
        factors = [f"Factor for {name}, {facts[name]}" for name in ("depth", "divergence") if name in facts]
        return [*(f"{count:>9,} transcripts skipped: {why}" for why, count in reasons.items()), *factors]


@contextmanager
def open_model(store: Store, inputs: Inputs, progress: Progress) -> Iterator[SequenceModel]:
    rates = read_trinucleotides(Source.open(inputs.trinucleotides)) if inputs.trinucleotides else bundled_rates()
    with open_reference(store, inputs.genome, inputs.genes, inputs.assembly, progress) as (genome, models, assembly):
        if models is None:
            raise InputError(f"Give the gene models{hint('genes')}.")
        catalogue, tracks = Catalogue(genome, models, inputs.mitochondria), []
        for path in (inputs.depth, inputs.divergence):
            check_file_name(path.name if path else "", assembly)
            tracks.append(open_track(path, catalogue.genome.sizes) if path else None)
        checksums = genome.manifest.inputs | models.manifest.inputs | {own.name: checksum(own) for own in inputs.extras}
        sums = gene_sums(catalogue, rates, tracks[0], tracks[1], progress)
        yield SequenceModel(inputs, catalogue, sums, assembly, checksums)
