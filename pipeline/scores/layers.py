"""What is known of each base beside the alignment: genes, regions, labels and signals."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.store import Store, name_from
from conatlas.pipeline.conshmm.alignment.reference import aligned_genome
from conatlas.pipeline.conshmm.alignment.spool import Alignment, Chunk
from conatlas.pipeline.conshmm.states import from_alignment
from conatlas.pipeline.core.assemblies import check_file_name, on_assembly
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.core.intervals import NOWHERE, Intervals, inside
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.genome.annotation_sets import regions_for
from conatlas.pipeline.genome.coding import Transcript
from conatlas.pipeline.genome.effects import Effect
from conatlas.pipeline.genome.sequence import find_gene_models, one_assembly
from conatlas.pipeline.genome.transcripts import Catalogue
from conatlas.pipeline.io.stream import checksum
from conatlas.pipeline.io.tracks import Labels, Track, check_track, open_track
from conatlas.pipeline.scores.linked import is_linked
from conatlas.pipeline.scores.lookup import StoredTrack

LAYER_KINDS = ("regions", "labels", "signals")
LONGEST_NAME = 40
CELL_AND_NAME = rf"(?:([\w.-]{{1,{LONGEST_NAME}}}):)?([\w .-]{{1,{LONGEST_NAME}}})"
LAYER_TEXT = re.compile(rf"(?:{CELL_AND_NAME}=)?(.+)")
# Where genes overlap, the later one counts.
GENE_PARTS = ("intergenic", "intron", "untranslated", "four-fold", "other coding", "zero-fold")
# A coding base's part, by how many of its three substitutions are synonymous.
PART_BY_SYNONYMS = np.array(
    [GENE_PARTS.index(part) for part in ("zero-fold", "other coding", "other coding", "four-fold")]
)


class LayerFile(NamedTuple):
    """A track as the user gives it."""

    kind: str  # one of LAYER_KINDS
    cell: str  # its cell type; "" if it holds for all
    name: str
    file: str  # a signal's may be a stored score's name

    @classmethod
    def named(cls, kind: str, full_name: str, file: str) -> "LayerFile":
        """`full_name` is NAME or CELL:NAME. If it is empty, the track is named after its file."""
        if not full_name:
            stem, _, _ = Path(file).name.partition(".")
            return cls(kind, "", name_from(f"{stem}.")[:LONGEST_NAME], file)
        parts = re.fullmatch(CELL_AND_NAME, full_name)
        if not parts:
            raise InputError(
                f"“{full_name}” cannot name a track. Use NAME or CELL:NAME, "
                f"each of up to {LONGEST_NAME} letters, digits, dots, - and _."
            )
        cell, name = parts.groups("")
        return cls(kind, cell, name, file)

    @classmethod
    def parse(cls, kind: str, text: str) -> "LayerFile":
        """From [[CELL:]NAME=]FILE, as the command line and a model's manifest write it."""
        parts = LAYER_TEXT.fullmatch(text)
        if not parts:
            raise InputError(f"“{text}” is not of the form NAME=FILE or CELL:NAME=FILE.")
        cell, name, file = parts.groups("")
        return cls(kind, cell, name, file) if name else cls.named(kind, "", file)

    @property
    def full_name(self) -> str:
        """NAME, or CELL:NAME."""
        return f"{self.cell}:{self.name}" if self.cell else self.name


@dataclass(frozen=True)
class LayerFiles:
    """The gene models, stored or as a file, and the tracks. No two tracks of a cell type may share a name."""

    genes: str = ""
    tracks: Sequence[LayerFile] = ()

    def __post_init__(self) -> None:
        keys = [(track.cell, track.name) for track in self.tracks]
        for cell, name in keys:
            if keys.count((cell, name)) > 1 or (cell and ("", name) in keys):
                raise InputError(f"Two tracks are named {name}. Give each as NAME=FILE.")

    @classmethod
    def parse(
        cls, *, genes: str = "", regions: Sequence[str] = (), labels: Sequence[str] = (), signals: Sequence[str] = ()
    ) -> "LayerFiles":
        """From each track's [[CELL:]NAME=]FILE."""
        by_kind = zip(LAYER_KINDS, (regions, labels, signals), strict=True)
        return cls(genes, [LayerFile.parse(kind, text) for kind, texts in by_kind for text in texts])

    def for_manifest(self, store: Store) -> dict[str, Any]:
        """The arguments for `parse`, with paths that hold from any folder."""

        def absolute(given: str) -> str:
            return str(Path(given).resolve()) if given and store.means_file(given) else given

        texts: dict[str, list[str]] = {kind: [] for kind in LAYER_KINDS}
        for track in self.tracks:
            texts[track.kind].append(f"{track.full_name}={absolute(track.file)}")
        return {"genes": absolute(self.genes), **texts}

    def cell_types(self) -> list[str]:
        """In order. If no track names one, there is one cell type, called ""."""
        return sorted({track.cell for track in self.tracks if track.cell}) or [""]

    def paths(self) -> list[Path]:
        """Whatever among them may be a file, which no output must overwrite."""
        return [Path(self.genes), *(Path(track.file) for track in self.tracks)]


@dataclass(frozen=True, eq=False)
class Layer:
    """A track that has been read."""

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
    genome: Dataset  # the reference's bases, from the alignment
    catalogue: Catalogue | None
    layers: list[Layer]
    cell_types: list[str]
    checksums: dict[str, str]  # of the gene models and the layers

    def check_species(self, species: Sequence[str]) -> None:
        """Each must be in the alignment, and be named once."""
        known = [self.alignment.reference, *self.alignment.species, *self.alignment.ancestors]
        unknown = [name for name in species if name not in known]
        if unknown:
            raise InputError(f"The alignment has no {some(unknown)}. It has: {some(known, 30)}.")
        if len(set(species)) < len(species):
            raise InputError("A species is named twice. Give each once, as a strain or as an outgroup.")

    def chunks(self, species: Sequence[str]) -> list[Chunk]:
        """Those that hold some alignment, set to read these species in this order."""
        self.check_species(species)
        return [chunk for chunk in self.alignment.chunks(species, whole=False) if chunk.parts]

    def transcripts(self, chunk: Chunk) -> list[Transcript]:
        """Those that reach into the chunk."""
        if not self.catalogue:
            return []
        end = chunk.start + chunk.length
        return [
            transcript
            for transcript in self.catalogue.on(chunk.chrom).genes
            if transcript.exons[0, 0] < end and transcript.exons[-1, 1] > chunk.start
        ]

    def gene_parts(self, chunk: Chunk) -> np.ndarray:
        """Each base's place in GENE_PARTS."""
        assert self.catalogue
        parts = np.zeros(chunk.length, np.int64)

        def paint(intervals: np.ndarray, part: str) -> None:
            for start, end in (intervals - chunk.start).clip(0, chunk.length).tolist():
                np.maximum(parts[start:end], GENE_PARTS.index(part), out=parts[start:end])

        paint(self.catalogue.on(chunk.chrom).unread, "other coding")
        for transcript in self.transcripts(chunk):
            span = np.array([[transcript.exons[0, 0], transcript.exons[-1, 1]]])
            paint(span, "intron")
            paint(transcript.exons, "untranslated")
            offsets = transcript.positions() - chunk.start
            synonyms = (transcript.effects() == Effect.synonymous_variant).sum(axis=1)
            in_chunk = (offsets >= 0) & (offsets < chunk.length)
            coding = offsets[in_chunk]
            parts[coding] = np.maximum(parts[coding], PART_BY_SYNONYMS[synonyms[in_chunk]])
        return parts


@contextmanager
def open_context(
    store: Store, mafs: Sequence[Path], files: LayerFiles, progress: Progress, *, reference: str, assembly: str
) -> Iterator[Context]:
    """Read the alignment and the layers. Without `assembly`, it is the reference's name."""
    assembly = one_assembly(store, assembly or reference, gene_models=files.genes)
    with (
        store.scratch() as scratch,
        from_alignment.open_alignment(mafs, reference, from_alignment.Resources(scratch), progress) as (alignment, _),
    ):
        genome = aligned_genome(Store(scratch), alignment, assembly)
        models = find_gene_models(store, Store(scratch), files.genes, assembly)
        sizes = alignment.sequences["size"].to_dict()

        @cache  # several cell types may share a file
        def read(kind: str, file: str) -> Intervals | Track:
            return _read_layer(store, kind, file, genome, sizes)

        layers = [Layer(track.cell, track.name, read(track.kind, track.file)) for track in files.tracks]
        checksums = dict(models.manifest.inputs) if models else {}
        for track in files.tracks:
            checksums[Path(track.file).name] = _checksum(store, track.file)
        yield Context(
            alignment=alignment,
            assembly=assembly,
            genome=genome,
            catalogue=Catalogue(genome, models) if models else None,
            layers=layers,
            cell_types=files.cell_types(),
            checksums=checksums,
        )


def _read_layer(store: Store, kind: str, given: str, genome: Dataset, sizes: dict[str, int]) -> Intervals | Track:
    assembly = genome.manifest.assembly or ""
    if kind == "signals" and store.exists(given):
        dataset = store.get(given, "scores")
        if not on_assembly([dataset], assembly):
            raise InputError(f"is of {dataset.manifest.assembly}, but the alignment is of {assembly}.", given)
        return check_track(StoredTrack(dataset), sizes)

    path = Path(given)
    check_file_name(path.name, assembly)
    if kind == "signals":
        return open_track(path, sizes, assembly)
    if kind == "labels":
        return check_track(Labels(path), sizes, assembly)
    with path.open("rb") as file:
        regions = regions_for(genome, path.name, file)
    if not regions.keys() & set(map(sequence_key, sizes)):
        raise InputError(f"has none of the alignment's sequences ({some(sizes)}). Check their names.", path.name)
    return regions


def _checksum(store: Store, given: str) -> str:
    if store.exists(given) and not Path(given).is_file():
        table = "files" if is_linked(store.get(given, "scores")) else "values"
        return checksum(store.root / given / f"{table}.parquet")
    return checksum(Path(given))
