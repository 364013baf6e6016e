"""UCSC's alignments of the ConsHMM Atlas's organisms, the part of one that is asked for, and what that will cost."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from conatlas.data.errors import InputError, some
from conatlas.data.messages import setting
from conatlas.pipeline.conshmm.states.settings import TrainingSettings, atlas_states
from conatlas.pipeline.core.assemblies import GENOMES, organism_of, stem
from conatlas.pipeline.core.chromosomes import is_chromosome, sequence_key
from conatlas.pipeline.core.lengths import HUMAN_LENGTHS
from conatlas.pipeline.datasets import bundled_states
from conatlas.pipeline.datasets.human_genomes import LEFT_OUT
from conatlas.pipeline.genome.exome import build_of
from conatlas.pipeline.io.state_model import CHUNK
from conatlas.pipeline.io.stream import MB

GOLDEN_PATH = "hgdownload.soe.ucsc.edu/goldenPath"
PUBLISHED_MODELS = {"hg19-100way": "hg19-100way", "hg38-100way": "hg38-100way-2018"}
LOCATION = re.compile(r"\w[\w.:-]*(/[\w~][\w.~-]*)*/[A-Za-z][\w.-]{0,30}/[A-Za-z]{0,20}[1-9]\d{0,3}way", re.ASCII)

# Gzipped MAF takes about this for each species and base: hg38's 4-way is 3.0 GB, and its 100-way 75 GB.
BYTES_PER_SPECIES = 0.245
# CPU-seconds for each base, from benchmarks/: for each species to read it, and for each state to do the rest.
READING = 9e-9
DECODING = 5.5e-9
CALLING_ALLELES = 9e-9
TRAINING = 7e-9  # in each iteration
MEGABITS_A_SECOND = 100  # the line for which a download's time is given


@dataclass(frozen=True)
class AlignmentFolder:
    """A multiple alignment, known by its folder."""

    location: str  # host and path, as in "hgdownload.soe.ucsc.edu/goldenPath/sacCer3/multiz7way"

    @property
    def assembly(self) -> str:
        """The reference, which names the folder above."""
        return self.location.split("/")[-2]

    @property
    def _folder_name(self) -> str:
        return self.location.split("/")[-1]

    @property
    def species(self) -> int:
        """How many there are, with the reference."""
        return int(re.sub(r"\D", "", self._folder_name))

    @property
    def name(self) -> str:
        """Such as sacCer3-7way. Its data sets' names begin with it."""
        name = f"{self.assembly}-{self._folder_name.removeprefix('multiz')}"
        is_bundled_excerpt = any(recipe.name == name for recipe in bundled_states.RECIPES)
        return f"{name}-ucsc" if is_bundled_excerpt else name

    @property
    def label(self) -> str:
        """Such as MULTIZ 7-way."""
        aligner = re.sub(r"\d+way$", "", self._folder_name)
        aligner = "MULTIZ" if aligner == "multiz" else aligner.capitalize()
        return f"{aligner} {self.species}-way".strip()

    @property
    def title(self) -> str:
        """Such as "Yeast sacCer3, MULTIZ 7-way"."""
        organism = organism_of(self.assembly)
        genome = organism if organism == self.assembly else f"{organism} {self.assembly}"
        return f"{genome}, {self.label}"

    @property
    def published_model(self) -> str:
        """The name of the published model that is applied to it, or "" if one is learned."""
        return PUBLISHED_MODELS.get(self.name, "")

    @property
    def model_name(self) -> str:
        """Its model's name in the store."""
        return self.published_model or self.name

    @property
    def unusable(self) -> tuple[str, ...]:
        """Sequences that are not those of the build, so that variants would be misread against them."""
        return LEFT_OUT.get(build_of(self.assembly), ())

    @property
    def chromosome_lengths(self) -> dict[str, int]:
        """Of a human build. For any other it is empty, since they are known only once its files have been read."""
        lengths = HUMAN_LENGTHS.get(build_of(self.assembly), {})
        return {chrom: length for chrom, length in lengths.items() if chrom not in self.unusable}


@dataclass(frozen=True)
class Choice:
    """The part of a genome that is to get states."""

    chromosomes: tuple[str, ...] = ()  # in any spelling; none means all
    scaffolds: bool = False  # and alternate haplotypes
    exons_only: bool = False

    def takes(self, sequence: str) -> bool:
        """Whether it asks for a sequence. A scaffold may be named among the chromosomes."""
        if sequence_key(sequence) in map(sequence_key, self.chromosomes):
            return True
        return not self.chromosomes if is_chromosome(sequence) else self.scaffolds

    def check(self, alignment: AlignmentFolder) -> None:
        """Refuse what cannot be done with this alignment."""
        if self.exons_only and not alignment.published_model:
            raise InputError(f"{setting('exons_only')} is only for {' and '.join(PUBLISHED_MODELS)}.")
        if self.exons_only and self.scaffolds:
            raise InputError(f"The bundled exons lie on chromosomes only. Leave out {setting('scaffolds')}.")
        for name in alignment.unusable:
            if self.chromosomes and self.takes(name):
                build = build_of(alignment.assembly)
                raise InputError(f"{alignment.assembly}'s {name} is another sequence than {build}'s. Leave it out.")


EVERY_CHROMOSOME = Choice()
ALIGNMENTS = tuple(
    AlignmentFolder(f"{GOLDEN_PATH}/{folder}")
    for folder in (
        "hg38/multiz100way",
        "hg19/multiz100way",
        "mm39/multiz35way",
        "mm10/multiz60way",
        "rn6/multiz20way",
        "canFam2/multiz4way",
        "danRer7/multiz8way",
        "dm6/multiz27way",
        "dm6/multiz124way",
        "ce11/multiz26way",
        "ce11/multiz135way",
        "sacCer3/multiz7way",
    )
)


def at_address(address: str) -> AlignmentFolder:
    """The alignment whose folder, or whose maf/ folder, has this address. It is asked for by HTTPS."""
    try:
        parts = urlsplit(address.strip() if "://" in address else f"//{address.strip()}")
        location = (parts.netloc + parts.path).rstrip("/").removesuffix("/maf")
    except ValueError:
        location = ""
    if not LOCATION.fullmatch(location):
        raise InputError(
            f"“{some([address])}” is not the address of an alignment's folder, which ends in the assembly and the "
            f"number of species, as https://{GOLDEN_PATH}/ce10/multiz7way does."
        )
    return AlignmentFolder(location)


def megabytes(alignment: AlignmentFolder, choice: Choice) -> int:
    """The download, judged by the genome's size and the number of species. It is 0 for an unknown genome."""
    genome = GENOMES.get(stem(alignment.assembly))
    bases = genome.megabases * 10**6 if genome else 0
    if lengths := alignment.chromosome_lengths:
        bases = sum(length for chrom, length in lengths.items() if choice.takes(chrom))
    return round(BYTES_PER_SPECIES * alignment.species * bases / MB)


def cpu_seconds(alignment: AlignmentFolder, megabytes: float, *, learns: bool) -> float:
    """Roughly, the computing for so much of the alignment's gzipped MAF."""
    bases = megabytes * MB / (BYTES_PER_SPECIES * alignment.species)
    states = atlas_states(alignment.species)
    seconds = bases * (READING * alignment.species + DECODING * states)
    if alignment.published_model:
        seconds += bases * CALLING_ALLELES * states
    if learns:
        settings = TrainingSettings()
        seconds += settings.iterations * min(bases, settings.chunks * CHUNK) * TRAINING * states
    return seconds


def cost_text(alignment: AlignmentFolder, megabytes: float, *, learns: bool, downloads: bool) -> str:
    """The size and the expected time, as they are put to the user beforehand."""
    size = f"{megabytes / 1000:.1f} GB" if megabytes >= 1000 else f"{max(megabytes, 1):.0f} MB"
    getting = f"{size} to read from the mirror folder"
    if downloads:
        waiting = _duration(8 * megabytes / MEGABITS_A_SECOND)
        getting = f"{size} to download ({waiting} at {MEGABITS_A_SECOND} Mbit/s)"
    computing = _duration(cpu_seconds(alignment, megabytes, learns=learns))
    return f"About {getting}, and roughly {computing} of computing on one core."


def _duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if minutes <= 1:
        return "a minute"
    if minutes < 90:
        return f"{minutes} minutes"
    return f"{minutes / 60:.1f} hours"
