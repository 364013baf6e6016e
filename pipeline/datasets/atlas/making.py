"""One fetch of an alignment: which of its files are still needed, and taking them in turn."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alignment.spool import Alignment
from conatlas.pipeline.conshmm.states import from_alignment
from conatlas.pipeline.conshmm.states.enrich import gene_enrichments
from conatlas.pipeline.conshmm.states.importing import ModelRecord
from conatlas.pipeline.conshmm.states.stored_models import find_model, model_from_tables
from conatlas.pipeline.core.chromosomes import is_chromosome, sequence_key
from conatlas.pipeline.core.intervals import Intervals
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.datasets import makers
from conatlas.pipeline.datasets.atlas import catalogue, genes, stored
from conatlas.pipeline.datasets.atlas.catalogue import AlignmentFolder, Choice
from conatlas.pipeline.datasets.atlas.computing import Contents, OpenFiles, only_sequences, stage
from conatlas.pipeline.datasets.atlas.files import Listing, Maf, MakersFiles, gene_files, read_listing
from conatlas.pipeline.genome.exome import build_of
from conatlas.pipeline.genome.genes.models import gene_models
from conatlas.pipeline.io.stream import MB

WORK_PER_BYTE = 3  # beside a gzipped MAF: its parsed form, the finished chunks and the result


@dataclass
class AlignmentRun:
    """Adds the chosen chromosomes that the store lacks. Each can be used as soon as it is done."""

    store: Store
    alignment: AlignmentFolder
    choice: Choice
    files: MakersFiles
    progress: Progress
    again: bool = False  # also those that it has, and a learned model too
    added: list[str] = field(default_factory=list)  # data sets that are new, or have grown
    notes: list[str] = field(default_factory=list)

    def make(self, announce: Callable[[str], object]) -> None:
        """`announce` is told the size and the expected time, before any MAF is downloaded."""
        names = stored.dataset_names(self.alignment, self.choice)
        stored.check_not_users(self.store, [self.alignment.model_name, *names.values()])
        has_model = stored.stored_model(self.store, self.alignment) is not None
        learns = not self.alignment.published_model and (self.again or not has_model)

        to_do = self._files_to_do()
        if to_do:
            sizes = self._sizes(to_do)
            announce(self._announcement(sizes, learns=learns))
            # Training draws from the whole genome, so it needs all files at once.
            batches = [to_do] if learns else [[maf] for maf in to_do]
            for batch in batches:
                self._check_room({maf: sizes[maf] or 0 for maf in batch})
                self._add(batch, learns=learns)
                self._count_genes(names["segmentation"])
        if self._add_genes():
            self._count_genes(names["segmentation"])

    @cached_property
    def _listing(self) -> Listing:
        self.progress(0, 1, f"Reading the folder of {self.alignment.name}")
        return read_listing(self.files, self.alignment, self.progress)

    @cached_property
    def _exons(self) -> Intervals:
        return genes.coding_regions(self.store, self.alignment.assembly)

    def _is_usable(self, sequence: str) -> bool:
        if self.choice.exons_only and sequence_key(sequence) not in self._exons:
            return False
        return sequence not in self.alignment.unusable

    def _chosen(self, sequences: Sequence[str]) -> list[str]:
        """Those of all the alignment's sequences that are asked for. A name that is none of them is refused."""
        usable = [name for name in sequences if self._is_usable(name)]
        keys = set(map(sequence_key, usable))
        if unknown := [name for name in self.choice.chromosomes if sequence_key(name) not in keys]:
            having = "coding exons on" if self.choice.exons_only else "sequence"
            chromosomes = some([name for name in usable if is_chromosome(name)], 30) or some(usable)
            raise InputError(f"{self.alignment.name} has no {having} {some(unknown)}. Choose among {chromosomes}.")
        chosen = [name for name in usable if self.choice.takes(name)]
        if not chosen:
            raise InputError(
                f"{self.alignment.name} has no whole chromosomes, only {some(usable)}. "
                f"Ask for scaffolds too{hint('scaffolds')}."
            )
        return chosen

    def _done(self) -> list[str]:
        return [] if self.again else stored.done_sequences(self.store, self.alignment, self.choice)

    def _files_to_do(self) -> list[Maf]:
        """Those that hold a sequence which is asked for and not done. A whole genome's says so only once read."""
        asks_for_all_chromosomes = not (self.choice.chromosomes or self.choice.scaffolds)
        if asks_for_all_chromosomes and not self.again and stored.is_complete(self.store, self.alignment, self.choice):
            return []
        datasets = stored.begun(self.store, self.alignment, self.choice)
        contents = datasets["segmentation"].manifest.parameters["files"] if "segmentation" in datasets else {}
        mafs = self._listing.mafs
        if not all(maf.sequence or maf.name in contents for maf in mafs):
            return mafs
        sequences = {maf: [maf.sequence] if maf.sequence else contents[maf.name] for maf in mafs}
        every_sequence = [name for names in sequences.values() for name in names]
        needed = set(self._chosen(every_sequence)) - set(self._done())
        if needed and mafs[0].sequence:
            self._note_left_out(every_sequence)
        return [maf for maf in mafs if needed.intersection(sequences[maf])]

    def _note_left_out(self, sequences: Iterable[str]) -> None:
        if self.choice.chromosomes or self.choice.exons_only:
            return
        for name in self.alignment.unusable:
            self.notes.append(f"Left out: {name}, which in {self.alignment.assembly} is an older sequence.")
        if scaffolds := [name for name in sequences if not self.choice.takes(name)]:
            self.notes.append(f"Scaffolds and alternate haplotypes left out: {len(scaffolds):,}{hint('scaffolds')}.")

    def _sizes(self, mafs: Sequence[Maf]) -> dict[Maf, int | None]:
        sizes = {}
        for done, maf in enumerate(mafs):
            self.progress(done, len(mafs), f"Asking for the size: {maf.name}")
            sizes[maf] = self.files.size(maf)
        return sizes

    def _announcement(self, sizes: dict[Maf, int | None], *, learns: bool) -> str:
        known = [size for size in sizes.values() if size is not None]
        megabytes = sum(known) / MB if len(known) == len(sizes) else catalogue.megabytes(self.alignment, self.choice)
        cost = "The server does not tell the size."
        if megabytes:
            cost = catalogue.cost_text(self.alignment, megabytes, learns=learns, downloads=not self.files.mirror)
        return f"{self.alignment.title}: {some((maf.name for maf in sizes), 2)}. {cost}"

    def _work_folder(self, batch: Sequence[Maf]) -> Path:
        """Finished chunks are known by their numbers, so a run that takes other chunks of a file works apart."""
        chunks_depend_on = self.choice.exons_only if batch[0].sequence else self.choice
        key = hashlib.sha256(repr(chunks_depend_on).encode()).hexdigest()[:8]
        return self.store.work_folder() / f"{self.alignment.name}-{key}"

    def _check_room(self, sizes: dict[Maf, int]) -> None:
        needed = (1 + WORK_PER_BYTE) * sum(sizes.values())
        work = self._work_folder(list(sizes))
        here = sum(map(self.files.downloaded, sizes)) + sum(path.stat().st_size for path in work.rglob("*"))
        makers.check_free_space(self.store, needed - here)

    def _add(self, batch: Sequence[Maf], *, learns: bool) -> None:
        """Get the files, add their chromosomes to the store, and only then delete them."""
        tree = self.files.first_of(self._listing.trees, self.progress) if learns else None
        paths = [self.files.obtain(maf, self.progress) for maf in batch]
        resources = from_alignment.Resources(self._work_folder(batch))
        parsing = stage(self.progress, "Parsing")
        with from_alignment.open_alignment(paths, self.alignment.assembly, resources, parsing) as (parsed, workers):
            self.notes += [f"{from_alignment.file_names(paths)}: {note}" for note in parsed.notes()]
            chosen = only_sequences(parsed, self._sequences_to_do(batch, parsed))
            open_files = OpenFiles(self.alignment, chosen, workers, self.progress)
            learned = None
            if learns:
                learned, notes = open_files.learn(self.store, tree)
                self.notes += notes
            contents = {maf.name: [maf.sequence] if maf.sequence else parsed.sequences.index.tolist() for maf in batch}
            self._save(open_files, learned, contents)
            for maf in batch:
                self.files.discard(maf)

    def _save(self, open_files: OpenFiles, learned: ModelRecord | None, contents: Contents) -> None:
        """Compute the states, and add them in one step. A model that was `learned` begins the data sets anew."""
        model_name = self.alignment.model_name
        model = model_from_tables(learned.tables) if learned else find_model(self.store, model_name)[0]
        names = stored.dataset_names(self.alignment, self.choice)
        exons = None
        if self.choice.exons_only:
            exons = {name: self._exons[sequence_key(name)] for name in open_files.alignment.sequences.index}
        every_sequence = [name for maf in self._listing.mafs for name in contents.get(maf.name, [maf.sequence])]
        chromosomes = [name for name in every_sequence if is_chromosome(name) and self._is_usable(name)]

        with self.store.scratch() as scratch, self.store.together(replace=True) as staged:
            earlier = {} if learned else stored.begun(self.store, self.alignment, self.choice)
            parts = {
                kind: open_files.save_states(
                    Store(scratch), name, kind, model, exons=exons, files=contents, earlier=earlier.get(kind)
                )
                for kind, name in names.items()
            }
            # Asked again, since the store may have changed in the meantime.
            stored.check_not_users(self.store, [model_name, *names.values()])
            earlier = {} if learned else stored.begun(self.store, self.alignment, self.choice)
            for kind, part in parts.items():
                stored.join(staged, earlier.get(kind), part, chromosomes)
            if learned:
                staged.put(model_name, learned.manifest, learned.tables)
        if learned:
            self.added.append(model_name)
        self.added += [name for name in names.values() if name not in self.added]

    def _sequences_to_do(self, batch: Sequence[Maf], parsed: Alignment) -> list[str]:
        """Those of the files that are to get states now. Files that are not what their names say are refused."""
        sizes = parsed.sequences["size"]
        for chrom, length in self.alignment.chromosome_lengths.items():
            if sizes.get(chrom, length) != length:
                raise InputError(
                    f"In these files {chrom} has {sizes[chrom]:,} bases, and in {self.alignment.assembly} "
                    f"it has {length:,}. They are of another assembly."
                )
        if not batch[0].sequence:
            self._note_left_out(sizes.index)
            done = self._done()
            chosen = self._chosen(sizes.index.tolist())
            return [name for name in chosen if name not in done] or chosen
        named = [maf.sequence for maf in batch]
        if set(named) != set(sizes.index):
            raise InputError(f"The files are named for {some(named)}, but they hold {some(sizes.index)}.")
        return sizes.index.tolist()

    def _add_genes(self) -> bool:
        """Store UCSC's genes, if the assembly has none but those of a bundled excerpt. Whether any were stored."""
        assembly = self.alignment.assembly
        has_genes = any(models.manifest.origin != "bundled" for models in gene_models(self.store, assembly))
        if has_genes or build_of(assembly):  # a human build has the bundled transcripts
            return False
        gtf = self.files.first_of(gene_files(self.alignment), self.progress)
        if gtf is None:
            self.notes.append(
                f"No gene file of {assembly} was found beside the alignment, so the states have "
                "no gene enrichments. They appear once gene models of that assembly are imported."
            )
            return False
        self.progress(0, 1, f"Reading {gtf.name}")
        genes.save_genes(self.store, self.alignment, gtf)
        self.added.append(genes.genes_name(self.alignment))
        return True

    def _count_genes(self, segmentation: str) -> None:
        """Now, so that no page has to wait for it."""
        self.progress(0, 1, "Counting the genes' bases in each state")
        gene_enrichments(self.store, self.store.get(segmentation, "segmentation"))
