"""The two builds of the human genome, from UCSC's 2bit files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from conatlas.data.errors import InputError
from conatlas.data.genome import write_genome
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.datasets.makers import MakersFile, MakersRecipe
from conatlas.pipeline.io.twobit import read_twobit, twobit_lengths

STORED_MEGABYTES = 1000  # at most
# In bases, on GRCh37 and on GRCh38, from UCSC's chrom.sizes.
_LENGTHS = {
    "chr1": (249_250_621, 248_956_422),
    "chr2": (243_199_373, 242_193_529),
    "chr3": (198_022_430, 198_295_559),
    "chr4": (191_154_276, 190_214_555),
    "chr5": (180_915_260, 181_538_259),
    "chr6": (171_115_067, 170_805_979),
    "chr7": (159_138_663, 159_345_973),
    "chr8": (146_364_022, 145_138_636),
    "chr9": (141_213_431, 138_394_717),
    "chr10": (135_534_747, 133_797_422),
    "chr11": (135_006_516, 135_086_622),
    "chr12": (133_851_895, 133_275_309),
    "chr13": (115_169_878, 114_364_328),
    "chr14": (107_349_540, 107_043_718),
    "chr15": (102_531_392, 101_991_189),
    "chr16": (90_354_753, 90_338_345),
    "chr17": (81_195_210, 83_257_441),
    "chr18": (78_077_248, 80_373_285),
    "chr19": (59_128_983, 58_617_616),
    "chr20": (63_025_520, 64_444_167),
    "chr21": (48_129_895, 46_709_983),
    "chr22": (51_304_566, 50_818_468),
    "chrX": (155_270_560, 156_040_895),
    "chrY": (59_373_566, 57_227_415),
}
CHROMOSOME_LENGTHS = {
    "GRCh37": {chrom: length for chrom, (length, _) in _LENGTHS.items()},
    "GRCh38": {chrom: length for chrom, (_, length) in _LENGTHS.items()},
}
# hg19's chrM is an older sequence than GRCh37's MT, and two bases longer. Calls on MT would be misread against it.
LEFT_OUT = {"GRCh37": ("chrM",), "GRCh38": ()}


def check_lengths(lengths: dict[str, int], build: str, file: str) -> None:
    """Refuse a genome unless each of the 24 chromosomes has the length that it has in this build."""
    for chrom, expected in CHROMOSOME_LENGTHS[build].items():
        if lengths.get(chrom) != expected:
            found = f"its {chrom} has {lengths[chrom]:,} bases" if chrom in lengths else f"it has no {chrom}"
            raise InputError(
                f"is not {build}: {found}, and {build}'s has {expected:,}. "
                "Get the genome elsewhere, and add it with `conatlas genome import`.",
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

    with store.draft(name, manifest, replace=True) as draft:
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
