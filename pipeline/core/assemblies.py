"""What an assembly's name tells."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.pipeline.core.accessions import accession_build, accessions_assembly


class Genome(NamedTuple):
    """What is known of a species from its assemblies' names alone."""

    organism: str
    megabases: int  # roughly


# The reference genomes of the ConsHMM Atlas, by the stem of their UCSC name.
GENOMES = {
    "hg": Genome("Human", 3100),
    "mm": Genome("Mouse", 2700),
    "rn": Genome("Rat", 2800),
    "canfam": Genome("Dog", 2400),
    "danrer": Genome("Zebrafish", 1400),
    "dm": Genome("Fruit fly", 140),
    "ce": Genome("C. elegans", 100),
    "saccer": Genome("Yeast", 12),
}
RENAMED = {"papanu": "papham", "grch": "hg", "grcm": "mm"}  # the hg38 alignment has another baboon
UCSC_NAMES = {
    **dict.fromkeys(("grch37", "b37", "hg37", "hs37d5"), "hg19"),
    **dict.fromkeys(("grch38", "b38"), "hg38"),
    "grcm38": "mm10",
    "grcm39": "mm39",
}
HUMAN = re.compile(r"(?i)hg ?\d|grch|hs\d|t2t|chm13|human|homo|(b|build|ncbi)? ?3[678]$")
TELOMERE_TO_TELOMERE = re.compile(r"hs1$|t2t|chm13")
CONTIG_ID = re.compile(r"##contig=<ID=([^,>]+)")


def stem(assembly: str) -> str:
    """`bosTau8` and `bosTau7` are both the cow."""
    name = re.sub(r"\d+$", "", assembly).lower()
    return RENAMED.get(name, name)


def organism_of(assembly: str) -> str:
    """The species in English, or the assembly's name if it is not among `GENOMES`."""
    genome = GENOMES.get(stem(assembly))
    return genome.organism if genome else assembly


def assembly_key(assembly: str) -> str:
    """What all names of an assembly have in common: `GRCh38.p14` and `hg38` give `hg38`."""
    without_patch = re.sub(r"\.p\d+$", "", assembly.strip().lower())
    return UCSC_NAMES.get(without_patch, without_patch)


def is_human(assembly: str) -> bool:
    """Whether the name is that of a human assembly. An empty one is taken to be."""
    return not assembly or bool(HUMAN.match(assembly.strip()))


def assemblies_named(file: str) -> set[str]:
    """The `assembly_key` of each known assembly in a file's name, as in `RefSeqExon.hg19.bed`."""
    words = re.findall(r"[A-Za-z]+\d+", file)
    return {assembly_key(word) for word in words if stem(word) in GENOMES}


def header_assembly(meta: Iterable[str]) -> str:
    """The assembly that a VCF's ## lines name, by their accessions or else in words, if it is only one; else ""."""
    lines = " ".join(line for line in meta if line.startswith(("##reference", "##contig")))
    by_accession = {build for build in map(accession_build, CONTIG_ID.findall(lines)) if build}
    named = by_accession or assemblies_named(lines)
    return named.pop() if len(named) == 1 else ""


def check_file_name(file: str, assembly: str) -> None:
    """Refuse a file whose name mentions assemblies, but not this one."""
    named = assemblies_named(file)
    if assembly and named and assembly_key(assembly) not in named:
        raise InputError(f"is named for {some(named)}, not {assembly}. Lift it over, or rename it.", file)


def check_accessions(
    names: Iterable[str], assembly: str, file: str | None = None, *, beside: Iterable[str] = ()
) -> None:
    """Refuse sequence names whose versions are of another build, as `NC_000001.10` is in GRCh38.

    Where the assembly's name tells nothing, the names must agree with each other and with the sequences `beside`.
    """
    builds = {name: build for name in names if (build := accession_build(name)) is not None}
    if not builds:
        return
    expected = assembly_key(assembly)
    if stem(expected) not in GENOMES and not TELOMERE_TO_TELOMERE.match(expected):
        expected = assembly = accessions_assembly([*beside, *builds])
    for name, build in builds.items():
        may_be_older_build = not build and expected not in ("hg19", "hg38")
        if build != expected and not may_be_older_build:
            raise InputError(
                f"The sequence {name} is of {build or 'another build'}, not of {assembly}. Use files of one assembly.",
                file,
            )


def on_assembly(datasets: Iterable[Dataset], assembly: str) -> list[Dataset]:
    """Those of this assembly, under any of its names. "" picks those that state none."""
    key = assembly_key(assembly)
    return [dataset for dataset in datasets if assembly_key(dataset.manifest.assembly or "") == key]


def is_excerpt(assembly: str, bases: int, sequence_bases: int) -> bool:
    """Whether `bases` are under half of the genome or, where its size is not known, of the sequences that were seen."""
    genome = GENOMES.get(stem(assembly))
    genome_bases = genome.megabases * 10**6 if genome else 0
    return 2 * bases < max(sequence_bases, genome_bases)
