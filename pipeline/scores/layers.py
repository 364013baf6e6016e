"""What is known of each base beside the alignment: genes, regions, labels and signals."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.store import Store, name_from
from conatlas.pipeline.conshmm.alignment.letters import aligned_genome
from conatlas.pipeline.conshmm.alignment.spool import Alignment, Chunk
from conatlas.pipeline.conshmm.states import runs
from conatlas.pipeline.core.assemblies import check_file_name, on_assembly
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.core.intervals import NOWHERE, Intervals, inside
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.genome.annotation_sets import regions_for
from conatlas.pipeline.genome.coding import Coding
from conatlas.pipeline.genome.genetic_code import Effect
from conatlas.pipeline.genome.sequence import find_gene_models, one_assembly
from conatlas.pipeline.genome.transcripts import Catalogue
from conatlas.pipeline.io.stream import checksum
from conatlas.pipeline.io.tracks import Labels, Track, check_track, open_track
from conatlas.pipeline.scores.lookup import StoredTrack

SPEC = re.compile(r"(?:(?:([\w.-]{1,40}):)?([\w .-]{1,40})=)?(.+)")
# Where genes overlap, the later one counts.
GENE_PARTS = ("intergenic", "intron", "untranslated", "four-fold", "other coding", "zero-fold")
BY_SYNONYMS = np.array([GENE_PARTS.index(name) for name in ("zero-fold", "other coding", "other coding", "four-fold")])


@dataclass(frozen=True)
class LayerFiles:
    """Each is [[CELL:]NAME=]FILE. One without a cell type holds for all."""

    genes: str = ""
    regions: Sequence[str] = ()
    labels: Sequence[str] = ()
    signals: Sequence[str] = ()

    def parsed(self) -> list[tuple[str, str, str, str]]:
        """Kind, cell type, name and file."""
        found = []
        for kind in ("regions", "labels", "signals"):
            for spec in getattr(self, kind):
                if not (parts := SPEC.fullmatch(spec)):
                    raise InputError(f"“{spec}” is not of the form NAME=FILE or CELL:NAME=FILE.")
                cell, name, file = parts.groups("")
                found.append((kind, cell, name or name_from(Path(file).name.split(".")[0] + ".")[:40], file))
        keys = [(cell, name) for _, cell, name, _ in found]
        if twice := [key[1] for key in keys if keys.count(key) > 1 or (key[0] and ("", key[1]) in keys)]:
            raise InputError(f"Two tracks are named {twice[0]}. Give each as NAME=FILE.")
        return found

    def resolved(self, store: Store) -> "LayerFiles":
        """The same from any folder."""

        def whole(given: str) -> str:
            return str(Path(given).resolve()) if given and store.means_file(given) else given

        specs: dict[str, list[str]] = {"regions": [], "labels": [], "signals": []}
        for kind, cell, name, given in self.parsed():
            specs[kind].append(f"{cell}:" * bool(cell) + f"{name}={whole(given)}")
        return LayerFiles(whole(self.genes), **specs)

    def paths(self) -> list[Path]:
        return [Path(self.genes), *(Path(own[3]) for own in self.parsed())]


@dataclass(frozen=True, eq=False)
class Layer:
    cell: str
    name: str
    source: Intervals | Track  # regions; or a track, which is of `Labels` or a signal

    def values(self, chunk: Chunk) -> np.ndarray:
        """For each base: whether it is in a region; else the track's value, or NaN."""
        key = sequence_key(chunk.chrom)
        if isinstance(self.source, Track):
            return self.source.between(key, chunk.start, chunk.start + chunk.length)
        return inside(chunk.start + np.arange(chunk.length), self.source.get(key, NOWHERE))


@dataclass(frozen=True, eq=False)
class Context:
    """An alignment with its layers."""

    alignment: Alignment
    assembly: str
    genome: Dataset  # the reference's letters, from the alignment
    catalogue: Catalogue | None
    layers: list[Layer]
    checksums: dict[str, str] = field(default_factory=dict)  # of the layers

    def chunks(self, species: Sequence[str]) -> list[Chunk]:
        known = [self.alignment.reference, *self.alignment.species]
        if strangers := [name for name in species if name not in known]:
            raise InputError(f"The alignment has no {some(strangers)}. It has: {some(known, 30)}.")
        if len(set(species)) < len(species):
            raise InputError("A species is named twice. Give each once, as a strain or as an outgroup.")
        return [chunk for chunk in self.alignment.chunks(species, False) if chunk.parts]

    def genes(self, chunk: Chunk) -> list[Coding]:
        genes = self.catalogue.on(chunk.chrom).genes if self.catalogue else []
        return [own for own in genes if own.exons[0, 0] < chunk.start + chunk.length and own.exons[-1, 1] > chunk.start]

    def gene_parts(self, chunk: Chunk) -> np.ndarray:
        """Each base's place in GENE_PARTS."""
        assert self.catalogue
        parts = np.zeros(chunk.length, np.int64)

        def paint(intervals: np.ndarray, name: str) -> None:
            for start, end in (intervals - chunk.start).clip(0, chunk.length).tolist():
                np.maximum(parts[start:end], GENE_PARTS.index(name), out=parts[start:end])

        paint(self.catalogue.on(chunk.chrom).unread, "other coding")
        for coding in self.genes(chunk):
            paint(coding.exons.ravel()[None, [0, -1]], "intron")
            paint(coding.exons, "untranslated")
            at, synonyms = coding.positions() - chunk.start, (coding.effects() == Effect.synonymous_variant).sum(axis=1)
            own = (at >= 0) & (at < chunk.length)
            parts[at[own]] = np.maximum(parts[at[own]], BY_SYNONYMS[synonyms[own]])
        return parts


def _source(store: Store, kind: str, given: str, genome: Dataset, sizes: dict[str, int]) -> Intervals | Track:
    assembly, path = genome.manifest.assembly or "", Path(given)
    if kind == "signals" and store.exists(given):
        if not on_assembly([dataset := store.get(given, "scores")], assembly):
            raise InputError(f"is of {dataset.manifest.assembly}, but the alignment is of {assembly}.", given)
        return check_track(StoredTrack(dataset), sizes)
    check_file_name(path.name, assembly)
    if kind != "regions":
        return open_track(path, sizes) if kind == "signals" else check_track(Labels(path), sizes)
    with path.open("rb") as file:
        regions = regions_for(genome, path.name, file)
    if not regions.keys() & set(map(sequence_key, sizes)):
        raise InputError(f"has none of the alignment's sequences ({some(sizes)}). Check their names.", path.name)
    return regions


@contextmanager
def open_context(
    store: Store, mafs: Sequence[Path], reference: str, assembly: str, files: LayerFiles, progress: Progress
) -> Iterator[Context]:
    specs = files.parsed()
    assembly = one_assembly(store, assembly or reference, gene_models=files.genes)
    with (
        store.scratch() as scratch,
        runs.open_alignment(mafs, reference, runs.Resources(scratch), progress) as (alignment, _),
    ):
        genome = aligned_genome(Store(scratch), alignment, assembly)
        models = find_gene_models(store, Store(scratch), files.genes, assembly)
        sizes, checksums = alignment.sequences["size"].to_dict(), dict(models.manifest.inputs if models else {})
        source = cache(lambda kind, given: _source(store, kind, given, genome, sizes))
        layers = [Layer(cell, name, source(kind, given)) for kind, cell, name, given in specs]
        for *_, given in specs:
            stored = store.exists(given) and not Path(given).is_file()
            checksums[Path(given).name] = checksum(store.root / given / "values.parquet" if stored else Path(given))
        yield Context(alignment, assembly, genome, Catalogue(genome, models) if models else None, layers, checksums)
