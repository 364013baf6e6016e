"""From some of an alignment's files, once they are open, to its model and its states."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.manifest import Credit, Links, Manifest
from conatlas.data.segments import Segments
from conatlas.data.sources import ARNESON_2019
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alignment.spool import Alignment
from conatlas.pipeline.conshmm.alleles.binned_table import save_called_alleles
from conatlas.pipeline.conshmm.alleles.calling import AlleleCaller
from conatlas.pipeline.conshmm.states import from_alignment, segmenting, within
from conatlas.pipeline.conshmm.states.importing import ModelFiles, ModelLabels, ModelRecord, model_record
from conatlas.pipeline.conshmm.states.settings import TrainingSettings
from conatlas.pipeline.conshmm.states.training import train
from conatlas.pipeline.core.intervals import Intervals
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.core.workers import Workers
from conatlas.pipeline.datasets.atlas.catalogue import AlignmentFolder
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.state_model import StateModel

SETTINGS = TrainingSettings()
METHOD = f"{ARNESON_2019}; alignment from the UCSC Genome Browser"
T = TypeVar("T")
Contents = dict[str, list[str]]  # by a file's name, its sequences


def stage(progress: Progress, doing: str) -> Progress:
    """Words the steps of one stage, as "Segmenting chr21: chunk (3 of 234)"."""

    def report(done: int, total: int, step: str) -> None:
        progress(done, total, f"{doing}: {step} ({done + 1:,} of {total:,})")

    return report


@dataclass(frozen=True)
class OpenFiles:
    """Files of an alignment's folder that have been parsed, with only the sequences that are to get states."""

    folder: AlignmentFolder
    alignment: Alignment
    workers: Workers
    progress: Progress

    def learn(self, store: Store, tree: Source | None) -> tuple[ModelRecord, list[str]]:
        """A model as the ConsHMM Atlas learns one, and a note if the tree is of no use."""
        model, curve = train(self.alignment, SETTINGS, self.workers, stage(self.progress, "Learning the states"))
        credit = Credit(f"Learned here from https://{self.folder.location}", citation=METHOD)
        parameters = {"iterations": SETTINGS.iterations, "chunks": SETTINGS.chunks, "whole_chromosomes": False}
        manifest = Manifest("state_model", "", credit, "published", parameters=parameters, seed=SETTINGS.seed)
        manifest = from_alignment.with_alignment_facts(manifest, self.alignment, self.folder.assembly)
        labels = ModelLabels(self.folder.assembly, self.folder.label)

        without_tree = "The species are ordered by how often they match, and not by a tree."
        notes = [] if tree else [f"The folder has no tree. {without_tree}"]
        try:
            record = model_record(store, model, files=ModelFiles(tree=tree), labels=labels, manifest=manifest)
        except InputError as error:  # a fault in UCSC's tree must not cost the training
            notes.append(f"{error.message} {without_tree}")
            record = model_record(store, model, files=ModelFiles(), labels=labels, manifest=manifest)
        record.tables["training"] = curve[["iteration", "log_likelihood", "bases"]]
        return record, notes

    def save_states(
        self,
        store: Store,
        name: str,
        kind: str,
        model: StateModel,
        *,
        exons: Intervals | None,
        files: Contents,
        earlier: Dataset | None,
    ) -> Dataset:
        """Write a segmentation or an allele table of these sequences alone, fit to join the `earlier` one.

        `files` goes into its manifest.
        """
        # Species may well be absent from one chromosome, such as chrY.
        segmenting.check_species(self.alignment, model, (), allow_missing=True)
        alignment = self.alignment if exons is None else within.alignment_within(self.alignment, exons)
        sequences = some(alignment.sequences.index, 2)
        manifest = Manifest(
            kind,
            self.folder.title if exons is None else f"{self.folder.title}, coding exons",
            Credit(f"Computed here from https://{self.folder.location}", citation=METHOD),
            origin="published",
            parameters={"whole_chromosomes": False, "exons_only": exons is not None, "files": files},
            links=Links((self.folder.model_name,)),
        )
        manifest = from_alignment.with_alignment_facts(manifest, alignment, self.folder.assembly)

        if kind == "segmentation":
            progress = stage(self.progress, f"Segmenting {sequences}")
            blocks: Iterator[Segments] = segmenting.segment(alignment, model, self.workers, progress, whole=False)
            if exons is not None:
                blocks = _at_least_one(within.segments_within(blocks, exons), sequences)
            return from_alignment.save_alignment_segmentation(
                store, name, manifest, alignment, model, blocks, replace=False
            )

        species = earlier.manifest.parameters["species"] if earlier else []
        caller = AlleleCaller(alignment, model, samples_agreement=False, species=species)
        stretches = caller.stretches(self.workers, stage(self.progress, f"Calling the alleles of {sequences}"))
        if exons is not None:
            stretches = _at_least_one(within.stretches_within(stretches, exons), sequences)
        return save_called_alleles(store, name, manifest, caller, stretches, replace=False)


def only_sequences(alignment: Alignment, sequences: list[str]) -> Alignment:
    """The alignment without its other sequences."""
    return replace(alignment, sequences=alignment.sequences.loc[sequences])


def _at_least_one(parts: Iterable[T], sequences: str) -> Iterator[T]:
    is_empty = True
    for part in parts:
        is_empty = False
        yield part
    if is_empty:
        raise InputError(f"The alignment covers no coding exon of {sequences}. Choose other chromosomes.")
