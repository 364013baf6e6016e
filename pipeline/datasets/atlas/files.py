"""The files in an alignment's folder: learning which there are, and getting them from the server or a mirror."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from conatlas.data.errors import InputError
from conatlas.data.messages import hint
from conatlas.data.store import Store
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.datasets import makers
from conatlas.pipeline.datasets.atlas.catalogue import AlignmentFolder
from conatlas.pipeline.datasets.download import Downloader, NotFoundError
from conatlas.pipeline.datasets.partial import Checksum
from conatlas.pipeline.io.source import Source

MAF_NAME = re.compile(r"\w[\w.-]*\.maf(\.gz)?", re.ASCII)
TREE_NAME = re.compile(r"\w[\w.-]*\.nh", re.ASCII)
NOT_THE_MAFS_NAMES = re.compile(r"(?i)common|scientific|taxid")  # in a tree's name
GENE_TRACKS = ("ncbiRefSeq", "ensGene", "refGene")


class Maf(NamedTuple):
    """One file of a genome's alignment."""

    location: str  # host and path
    checksum: Checksum
    sequence: str  # the one that it is named for, or "" if it holds the whole genome

    @property
    def name(self) -> str:
        """Without its folder."""
        return PurePosixPath(self.location).name


class Listing(NamedTuple):
    """What an alignment's folder holds."""

    mafs: list[Maf]
    trees: list[str]  # locations to try in turn; some may not be there


@dataclass(frozen=True)
class MakersFiles:
    """Files by their host and path: in the mirror folder if there is one, and else on their server."""

    store: Store
    mirror: Path | None
    downloader: Downloader

    def read(self, location: str, progress: Progress) -> Source | None:
        """A file that fits in memory, or None if there is none."""
        if self.mirror:
            path = self.mirror / location
            return Source.open(path) if path.is_file() else None
        place = makers.download_place(self.store, location)
        place.discard()  # a killed run's may be out of date
        try:
            self.downloader.save(makers.address(location), place, progress)
            return Source.open(place.path)
        except NotFoundError:
            return None
        finally:
            place.discard()

    def first_of(self, locations: Iterable[str], progress: Progress) -> Source | None:
        """The first of these that is there."""
        return next(filter(None, (self.read(location, progress) for location in locations)), None)

    def size(self, maf: Maf) -> int | None:
        """Its bytes, or None if the server does not tell."""
        if self.mirror:
            return self._in_mirror(self.mirror, maf).stat().st_size
        return self.downloader.size(makers.address(maf.location))

    def downloaded(self, maf: Maf) -> int:
        """The bytes of it that are here already."""
        if self.mirror:
            return self.size(maf) or 0
        return makers.download_place(self.store, maf.location).size

    def obtain(self, maf: Maf, progress: Progress) -> Path:
        """The whole file, with the listed checksum. A download goes on from where an earlier one stopped."""
        progress(0, 1, f"Checking {maf.name}")
        if self.mirror:
            path = self._in_mirror(self.mirror, maf)
            if not maf.checksum.fits(path):
                cause = f"does not have the checksum in {makers.MD5_LIST}. Copy both to the mirror again."
                raise InputError(cause, str(path))
            return path
        place = makers.download_place(self.store, maf.location)
        self.downloader.save(makers.address(maf.location), place, progress, checksum=maf.checksum)
        return place.path

    def discard(self, maf: Maf) -> None:
        """Delete its download. A mirror's file stays."""
        makers.download_place(self.store, maf.location).discard()

    @staticmethod
    def _in_mirror(mirror: Path, maf: Maf) -> Path:
        path = mirror / maf.location
        if not path.is_file():
            raise InputError(
                f"The mirror folder lacks {maf.name}. Copy https://{maf.location} into {path.parent}, "
                f"or choose the chromosomes that it has{hint('chromosomes')}."
            )
        return path


def read_listing(files: MakersFiles, alignment: AlignmentFolder, progress: Progress) -> Listing:
    """The alignment's files, from the md5sum.txt in its folder and that in its maf/ folder. One of them will do."""
    at_top = dict(_listed(files, alignment.location, progress))
    under_maf = dict(_listed(files, f"{alignment.location}/maf", progress))
    mafs = _genome_mafs(under_maf, alignment.assembly) or _genome_mafs(at_top, alignment.assembly)
    if not mafs:
        raise InputError(_no_alignment(files, alignment))

    listed_trees = [
        location
        for location in at_top
        if TREE_NAME.fullmatch(name := PurePosixPath(location).name) and not NOT_THE_MAFS_NAMES.search(name)
    ]
    listed_trees.sort(key=lambda location: "sequenceNames" not in location)
    usual_names = (f"{alignment.assembly}.{alignment.species}way.nh", f"{alignment.species}way.nh")
    usual_trees = [f"{alignment.location}/{name}" for name in usual_names]
    return Listing(mafs, list(dict.fromkeys([*listed_trees, *usual_trees])))


def gene_files(alignment: AlignmentFolder) -> list[str]:
    """Where UCSC may keep the assembly's genes, the best first."""
    folder = PurePosixPath(alignment.location).parent / "bigZips" / "genes"
    return [f"{folder}/{alignment.assembly}.{track}.gtf.gz" for track in GENE_TRACKS]


def _listed(files: MakersFiles, folder: str, progress: Progress) -> Iterator[tuple[str, Checksum]]:
    """The location and checksum of each file that the folder's list has in the folder itself or under maf/."""
    md5_list = files.read(f"{folder}/{makers.MD5_LIST}", progress)
    if md5_list is None:
        return
    for written, checksum in makers.read_md5_list(md5_list.data).items():
        path = PurePosixPath(written)
        if len(path.parts) == 1:
            yield f"{folder}/{path.name}", checksum
        elif str(path.parent) == "maf":
            yield f"{folder.removesuffix('/maf')}/maf/{path.name}", checksum


def _genome_mafs(checksums: dict[str, Checksum], assembly: str) -> list[Maf]:
    """A file for each sequence, in the order of their numbers, or else the file of the whole genome."""
    mafs = []
    for location, checksum in checksums.items():
        name = PurePosixPath(location).name
        if MAF_NAME.fullmatch(name) and "upstream" not in name.lower():
            mafs.append(Maf(location, checksum, _sequence_named(name, assembly)))
    by_sequence = [maf for maf in mafs if maf.sequence]
    return sorted(by_sequence, key=_numbered_order) or mafs


def _sequence_named(file: str, assembly: str) -> str:
    stem = file.removesuffix(".gz").removesuffix(".maf")
    if stem.startswith("chr"):
        return stem.partition(".")[0]
    is_whole_genome = stem.startswith(assembly) or re.search(r"\dway", stem)
    return "" if is_whole_genome else stem


def _numbered_order(maf: Maf) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(12), maf.sequence)


def _no_alignment(files: MakersFiles, alignment: AlignmentFolder) -> str:
    cause = f"no {makers.MD5_LIST} that lists a genome's MAF files, in the folder itself or under maf/."
    if files.mirror:
        return (
            f"{files.mirror / alignment.location} has {cause} Copy https://{alignment.location} there. "
            f"Or, to download from the makers, unset CONATLAS_MIRROR and name no mirror folder{hint('mirror')}."
        )
    return f"{makers.address(alignment.location)} has {cause} Check the address."
