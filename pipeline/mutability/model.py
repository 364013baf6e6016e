"""The sequence model from start to finish: a genome, gene models and tracks in, a rate table out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.messages import fetch_hint, hint, setting
from conatlas.data.sources import SAMOCHA_2014
from conatlas.data.store import Store
from conatlas.pipeline.core.accessions import accessions_assembly
from conatlas.pipeline.core.assemblies import check_file_name, is_human
from conatlas.pipeline.core.cells import per_distinct
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.genome.exome import BUILDS
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.sequence import open_reference, sequence_sizes
from conatlas.pipeline.genome.transcripts import Catalogue, bundled_transcripts
from conatlas.pipeline.genome.trinucleotides import bundled_rates, read_trinucleotides
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.stream import checksum
from conatlas.pipeline.io.tracks import Track, open_track
from conatlas.pipeline.mutability.adjustments import FULL_DEPTH, Coefficients
from conatlas.pipeline.mutability.sums import Sums, gene_sums


@dataclass(frozen=True)
class Inputs:
    """What the sequence model is computed from."""

    genome: str  # a name in the store, or a file
    genes: str = ""  # the same; without it, the bundled transcripts of a human build
    assembly: str = ""
    trinucleotides: Source | None = None
    depth: Path | None = None
    divergence: Path | None = None
    mitochondria: str = "vertebrate"


class Rates(NamedTuple):
    """Each gene's mutability, and what a manifest says of how it was computed."""

    table: pd.DataFrame
    parameters: dict[str, Any]


@dataclass(frozen=True, eq=False)
class SequenceModel:
    """The genes' summed rates, before depth and divergence are given their coefficients."""

    inputs: Inputs
    catalogue: Catalogue  # it can be read only while the model is open
    sums: Sums
    assembly: str  # as given, stored or named, or as accessions tell it
    checksums: dict[str, str]

    def rates(self, synonymous: pd.Series | None = None) -> Rates:
        """With the ExAC-era coefficients, or ones fitted on the rare `synonymous` count of each of `sums.genes`."""
        factors = Coefficients() if synonymous is None else self.sums.fitted(synonymous)
        parameters = {"frameshift_per_base": self.sums.frameshift_per_base(), "mitochondria": self.inputs.mitochondria}
        if self.inputs.depth:
            formula = f"{factors.floor:.4g} + {factors.slope:.4g} ln(depth) below {FULL_DEPTH}"
            parameters["depth"] = f"{factors.origin}: {formula}"
        if self.inputs.divergence:
            parameters["divergence"] = f"{factors.origin}: {factors.scale:.4g} (1 + {factors.divergence:.4g} d)"
        return Rates(self.sums.table(factors), parameters)

    def notes(self, parameters: dict[str, Any]) -> list[str]:
        """For the user: which transcripts were used, how many were skipped and why, and the tracks' factors."""
        notes = []
        if not self.inputs.genes:
            notes.append(f"Transcripts: {self.catalogue.models.name} ({self.catalogue.models.title}).")
        has_mitochondria = "MT" in map(sequence_key, self.catalogue.sequences)
        if self.inputs.mitochondria != "vertebrate" and not has_mitochondria:
            notes.append(f"No gene is on a sequence named chrM or MT, so {setting('mitochondria')} changed nothing.")
        reasons = self.sums.skipped["reason"].value_counts()
        skipped = [f"{count:>9,} transcripts skipped: {reason}" for reason, count in reasons.items()]
        factors = [f"Factor for {name}, {parameters[name]}" for name in ("depth", "divergence") if name in parameters]
        return notes + skipped + factors


@contextmanager
def open_model(store: Store, inputs: Inputs, progress: Progress) -> Iterator[SequenceModel]:
    """Choose each gene's transcript and sum its rates. A genome from a file is kept until the block ends."""
    rates = read_trinucleotides(inputs.trinucleotides) if inputs.trinucleotides else bundled_rates()
    _check_fetched(store, inputs.genome)
    with open_reference(
        store, inputs.genome, genes=inputs.genes, assembly=inputs.assembly, progress=progress
    ) as reference:
        genome, models, assembly = reference
        assembly = assembly or accessions_assembly(sequence_sizes(genome))
        models = models or bundled_transcripts(store, assembly)
        if models is None:
            raise _no_models_error(assembly)
        catalogue = Catalogue(genome, models, inputs.mitochondria)
        depth = _track(inputs.depth, catalogue, assembly)
        divergence = _track(inputs.divergence, catalogue, assembly)
        checksums = genome.manifest.inputs | models.manifest.inputs | _optional_checksums(inputs)
        sums = gene_sums(catalogue, rates, depth=depth, divergence=divergence, progress=progress)
        yield SequenceModel(inputs=inputs, catalogue=catalogue, sums=sums, assembly=assembly, checksums=checksums)


def _check_fetched(store: Store, genome: str) -> None:
    for build in BUILDS:
        if genome == f"{build}-genome" and not store.exists(genome):
            raise InputError(f"Download the genome of {build} first{fetch_hint(build)}.", fetch=build)


def _no_models_error(assembly: str) -> InputError:
    cause = f"not for {assembly}" if assembly else f"and the genome's assembly is not known{hint('assembly')}"
    return InputError(
        f"Give the gene models{hint('genes')}. Transcripts are bundled only for GRCh37 and GRCh38, {cause}."
    )


def _track(path: Path | None, catalogue: Catalogue, assembly: str) -> Track | None:
    if path is None:
        return None
    check_file_name(path.name, assembly)
    return open_track(path, catalogue.genome.sizes, assembly)


def _optional_checksums(inputs: Inputs) -> dict[str, str]:
    checksums = inputs.trinucleotides.checksum() if inputs.trinucleotides else {}
    for track in (inputs.depth, inputs.divergence):
        if track:
            checksums[track.name] = checksum(track)
    return checksums


def save_rates(store: Store, name: str, model: SequenceModel, rates: Rates, *, replace: bool) -> Dataset:
    """Add the rates to the store, with the parts of LoF and the skipped transcripts. The assembly must be known."""
    title = f"Computed for {model.assembly}"
    if model.inputs.depth:
        title += ", with depth"
    credit = Credit(f"Computed from {', '.join(model.checksums)}", citation=f"computed by the model of {SAMOCHA_2014}")
    manifest = Manifest(
        "rates", title, credit, assembly=model.assembly, inputs=model.checksums, parameters=rates.parameters
    )
    genes = rates.table.rename(columns={"gene": "symbol"})
    genes["chrom"] = per_distinct(genes["chrom"], sequence_key)
    genes["gene"] = _gene_keys(store, genes, model.assembly)
    tables = {
        "rates": genes[["gene", "symbol", "transcript", "chrom", "bp", "syn", "mis", "lof"]].assign(estimated=False),
        "parts": genes[["symbol", "non", "splice", "frameshift", "stop_lost"]],
        "skipped": model.sums.skipped.rename(columns={"gene": "symbol"}),
    }
    return store.put(name, manifest, tables, replace=replace)


def _gene_keys(store: Store, genes: pd.DataFrame, assembly: str) -> pd.Series:
    """Of rows of symbol, gene_id and chrom. Human genes resolve as an upload's do; others keep their names."""
    if not is_human(assembly):
        return genes["symbol"]
    ensembl_ids = genes["gene_id"].where(genes["gene_id"].str.startswith("ENSG"), "")
    resolved = gene_index(store).resolve(genes["symbol"], ensembl_ids, genes["chrom"])["gene"]
    return resolved.mask(resolved == "", genes["symbol"])
