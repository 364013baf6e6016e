"""What an assembly's name tells."""

import re
from collections.abc import Iterable

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some

# The reference genomes of the ConsHMM Atlas, by the stem of their UCSC name: organism and rough megabases.
GENOMES = {
    "hg": ("Human", 3100),
    "mm": ("Mouse", 2700),
    "rn": ("Rat", 2800),
    "canfam": ("Dog", 2400),
    "danrer": ("Zebrafish", 1400),
    "dm": ("Fruit fly", 140),
    "ce": ("C. elegans", 100),
    "saccer": ("Yeast", 12),
}
RENAMED = {"papanu": "papham", "grch": "hg", "grcm": "mm"}  # the hg38 alignment has another baboon
UCSC_NAMES = {"grch37": "hg19", "grch38": "hg38", "grcm38": "mm10", "grcm39": "mm39"}
UCSC_NAMES |= {"b37": "hg19", "hg37": "hg19", "b38": "hg38", "hs37d5": "hg19"}
HUMAN = re.compile(r"(?i)hg ?\d|grch|hs\d|t2t|chm13|human|homo|(b|build|ncbi)? ?3[678]$")


def stem(assembly: str) -> str:
    """`bosTau8` and `bosTau7` are both the cow."""
    name = re.sub(r"\d+$", "", assembly).lower()
    return RENAMED.get(name, name)


def organism_of(assembly: str) -> str:
    return GENOMES.get(stem(assembly), (assembly,))[0]


def assembly_key(assembly: str) -> str:
    return UCSC_NAMES.get(name := re.sub(r"\.p\d+$", "", assembly.strip().lower()), name)


def is_human(assembly: str) -> bool:
    """Also where none is stated."""
    return not assembly or bool(HUMAN.match(assembly.strip()))


def assemblies_named(file: str) -> set[str]:
    """As in `RefSeqExon.hg19.bed`."""
    words = re.findall(r"[A-Za-z]+\d+", file)
    return {assembly_key(word) for word in words if stem(word) in GENOMES}


def header_assembly(meta: Iterable[str]) -> str:
    """The assembly that a VCF's ## lines name, if they name only one; else ""."""
    named = assemblies_named(" ".join(line for line in meta if line.startswith(("##reference", "##contig"))))
    return named.pop() if len(named) == 1 else ""


def check_file_name(file: str, assembly: str) -> None:
    if assembly and (named := assemblies_named(file)) and assembly_key(assembly) not in named:
        raise InputError(f"is named for {some(named)}, not {assembly}. Lift it over, or rename it.", file)


def on_assembly(datasets: Iterable[Dataset], assembly: str) -> list[Dataset]:
    return [own for own in datasets if assembly_key(own.manifest.assembly or "") == assembly_key(assembly)]


def is_excerpt(assembly: str, bases: int, sequence_bases: int) -> bool:
    """Under half of the genome or, where its size is not known, of the sequences that were seen."""
    return 2 * bases < max(sequence_bases, 10**6 * GENOMES.get(stem(assembly), ("", 0))[1])
