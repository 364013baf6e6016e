"""The two builds of the human genome, from UCSC's 2bit files."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from conatlas.data.errors import InputError
from conatlas.data.genome import write_genome
from conatlas.data.manifest import PACKED_GENOME_FORMAT, Credit, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.core.lengths import HUMAN_LENGTHS
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.datasets.makers import MakersFile, MakersRecipe
from conatlas.pipeline.io.twobit import read_twobit, twobit_lengths

STORED_MEGABYTES = 850  # at most: 3.2 billion bases with the scaffolds, four to a byte
CHROMOSOME_LENGTHS = {
    build: {chrom: length for chrom, length in lengths.items() if chrom != "chrM"}
    for build, lengths in HUMAN_LENGTHS.items()
}
# hg19's chrM is an older sequence than GRCh37's MT, and two bases longer. Calls on MT would be misread against it.
LEFT_OUT = {"GRCh37": ("chrM",), "GRCh38": ()}


def check_lengths(lengths: dict[str, int], build: str, file: str) -> None:
    """Refuse a genome unless each of the 24 chromosomes has the length that it has in this build."""
    for chrom, expected in CHROMOSOME_LENGTHS[build].items():
        if lengths.get(chrom) != expected:
            found = f"its {chrom} has {lengths[chrom]:,} bases" if chrom in lengths else f"it has no {chrom}"
            raise InputError(
                f"is not {build}: {found}, and {build}'s has {expected:,}. Get the genome elsewhere, and import it.",
                file,
            )


def _make_genome(store: Store, name: str, manifest: Manifest, path: Path, progress: Progress) -> None:
    build = str(manifest.assembly)
    lengths = twobit_lengths(path)
    check_lengths(lengths, build, path.name)

    def sequences() -> Iterator[tuple[str, np.ndarray]]:
        total = sum(lengths.values())
        done = 0
        for chrom, bases in read_twobit(path):
            progress(done, total, f"Importing {path.name}: {chrom}")
            done += len(bases)
            if chrom not in LEFT_OUT[build]:
                yield chrom, bases

    with store.draft(name, replace(manifest, format_version=PACKED_GENOME_FORMAT), replace=True) as draft:
        write_genome(draft, sequences())


def _recipe(build: str, ucsc_name: str, *, megabytes: int) -> MakersRecipe:
    file = MakersFile(
        f"hgdownload.soe.ucsc.edu/goldenPath/{ucsc_name}/bigZips", f"{ucsc_name}.2bit", megabytes, has_md5_list=True
    )
    source = f"UCSC's {file.name}"
    if LEFT_OUT[build]:
        source += f", without {', '.join(LEFT_OUT[build])}, which is not {build}'s"
    return MakersRecipe(
        name=f"{build}-genome",
        kind="genome",
        title=f"Human genome {build} ({ucsc_name})",
        credit=Credit(source, "free for public use", "Genome Reference Consortium; UCSC Genome Browser"),
        assembly=build,
        file=file,
        stored_megabytes=STORED_MEGABYTES,
        make=_make_genome,
    )


GRCH37 = _recipe("GRCh37", "hg19", megabytes=816)
GRCH38 = _recipe("GRCh38", "hg38", megabytes=835)
