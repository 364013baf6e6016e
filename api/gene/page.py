"""Everything on one gene, in the order of its page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from conatlas.api.gene import constraint
from conatlas.api.gene.denovo import denovo_blocks
from conatlas.api.gene.mutations import gene_mutations, mutation_blocks
from conatlas.api.gene.naming import Subject, release_row
from conatlas.api.gene.protein import Features, protein_chart
from conatlas.api.gene.residue import Residue, check_change, clinvar_there, residue_number, what_lies_there
from conatlas.api.gene.sequence import Sequenced, amino_acid, mutability_blocks, rates, sequences
from conatlas.components import text
from conatlas.components.blocks import Block, Column, Listing, Note
from conatlas.components.links import link
from conatlas.data.errors import InputError
from conatlas.pipeline.conshmm.alleles.tables import in_regions, regions
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.denovo.summaries import Summary, stored_summaries
from conatlas.pipeline.genome.exome import build_of, exome
from conatlas.pipeline.genome.genes.diseases import gene_diseases
from conatlas.pipeline.genome.genes.models import find_gene

PLACE = ["chrom", "start", "end"]
DISEASE_COLUMNS = [
    Column("disease", "Disease"),
    Column("inheritance", "Inheritance"),
    Column("mechanism", "Mechanism"),
    Column("confidence", "Confidence"),
    Column("source", "Source"),
]


@dataclass(frozen=True, eq=False)
class GeneView:
    """A gene with its tables, each made when first read.

    `analysed` are the cohorts that are open on the De novo page. Each takes the place of its stored self.
    """

    subject: Subject
    analysed: Sequence[Summary] = ()

    @cached_property
    def cohorts(self) -> list[Summary]:
        """Those of the gene's organism: the analysed ones, the user's, and the published cases and controls."""
        replaced = [cohort.dataset for cohort in self.analysed]
        stored = [cohort for cohort in stored_summaries(self.subject.store) if cohort.dataset not in replaced]
        stored.sort(key=lambda cohort: (cohort.is_published, cohort.is_published and cohort.is_control, -cohort.trios))
        return [cohort for cohort in (*self.analysed, *stored) if self.subject.is_of_organism(cohort.assembly)]

    @property
    def real_cohorts(self) -> list[Summary]:
        """Those of `cohorts` that are not simulated."""
        return [cohort for cohort in self.cohorts if not cohort.is_simulated]

    @cached_property
    def sequenced(self) -> list[Sequenced]:
        """Its transcript in each stored genome."""
        return [] if self.subject.is_non_coding else sequences(self.subject)

    @cached_property
    def mutations(self) -> pd.DataFrame:
        """Its coding mutations in all `cohorts`, the simulated ones too."""
        return gene_mutations(self.subject, self.cohorts, self.sequenced)

    @cached_property
    def features(self) -> Features | None:
        """What lies along its protein, if it has a bundled transcript."""
        protein = self.subject.protein
        return Features(self.subject.store, protein) if protein else None

    @cached_property
    def rates(self) -> pd.DataFrame:
        """Its row in each rate table."""
        return rates(self.subject)

    @cached_property
    def diseases(self) -> pd.DataFrame:
        """Its diseases, if it is a human gene."""
        return gene_diseases(self.subject.store, "" if self.subject.hgnc is None else self.subject.name)

    def blocks(self, *, residue: str = "", change: str = "") -> Iterator[Block]:
        """The page. `residue` and `change` are as a link gives them."""
        gene = self.subject.name
        real = self.mutations[~self.mutations["simulated"]]
        if doubt := constraint.ambiguity(self.subject):
            yield Note(doubt, "warning")
        yield from self._what_is_lacking()
        if self.features:
            yield from self._protein(self.features, real, residue=residue, change=change)
        if len(self.rates) or not self.subject.is_non_coding:
            yield from denovo_blocks(gene, self.real_cohorts, title="De novo tests")
        yield from self._simulated()
        yield from self._diseases()
        yield from constraint.constraint_blocks(self.subject)
        yield from mutation_blocks(self.subject, real, self.sequenced)
        yield from mutability_blocks(self.subject, self.rates, self.sequenced, real)
        yield from self._conservation()

    def _what_is_lacking(self) -> Iterator[Note]:
        """One note for all that a human gene does not have."""
        subject = self.subject
        if subject.hgnc is None:
            return
        has = {
            "protein plot": subject.protein is not None,
            "mutation rate or de novo test": len(self.rates) > 0,
            "constraint score": any(release_row(release, subject.name) for release in subject.releases),
        }
        absent = [f"no {what}" for what, is_there in has.items() if not is_there]
        lacking = " and ".join(filter(None, [", ".join(absent[:-1]), *absent[-1:]]))
        if lacking and subject.is_non_coding:
            yield Note(
                f"{subject.name} does not code for a protein, so it has {lacking} here. Constraint Atlas lists and "
                "tests only coding mutations, so this says nothing about whether the gene has de novo mutations."
            )
        elif lacking:
            yield Note(f"The store has {lacking} for {subject.name}.")

    def _protein(self, features: Features, mutations: pd.DataFrame, *, residue: str, change: str) -> Iterator[Block]:
        asked = None
        try:
            if residue:
                number = residue_number(features, residue)
                asked = Residue(number, amino_acid=amino_acid(self.subject, self.sequenced, number))
                check_change(features, asked._replace(change=change))
                asked = asked._replace(change=change)
        except InputError as error:
            yield Note(error.message, "warning")
        if asked:
            yield what_lies_there(features, asked, mutations)
        yield protein_chart(
            features, mutations, self.real_cohorts, marked=(asked.number, asked.name) if asked else None
        )
        if asked:
            yield from clinvar_there(features, asked)

    def _simulated(self) -> Iterator[Block]:
        """Apart from the real data, and only for the cohort that the De novo page has open."""
        cohorts = [cohort for cohort in self.cohorts if cohort.is_simulated and cohort in self.analysed]
        if not cohorts:
            return
        mutations = gene_mutations(self.subject, cohorts, self.sequenced)
        yield from denovo_blocks(self.subject.name, cohorts, title="Simulated data: de novo tests")
        if self.features and mutations["residue"].notna().any():
            yield protein_chart(self.features, mutations, cohorts)

    def _diseases(self) -> Iterator[Block]:
        if self.subject.hgnc is None:
            return
        sources = " or ".join(dataset.title for dataset in self.subject.datasets("diseases"))
        if not sources:
            more = "" if self.subject.is_non_coding else " So do published cohorts and regional constraint."
            yield Note(f"Diseases and their inheritance come with the published data.{more}", fetch="published")
        elif self.diseases.empty:
            yield Note(f"No disease is listed for {self.subject.name} in {sources}.")
        else:
            yield Listing("Diseases and inheritance", self.diseases, DISEASE_COLUMNS)

    def _conservation(self) -> Iterator[Note]:
        """Links to the Region page, for each allele table that covers the middle of the gene."""
        links = []
        hgnc = self.subject.hgnc
        chrom = "" if hgnc is None else text.words(hgnc["chrom"])
        for alleles in self.subject.datasets("alleles"):
            if chrom and sequence_key(chrom) not in map(sequence_key, regions(alleles)["chrom"].unique()):
                continue
            places = self._places(alleles.manifest.assembly or "")
            middles = places.assign(start=(places["start"] + places["end"]) // 2)
            if len(places) and in_regions(alleles, middles).any():
                links.append((alleles.title, link("region", table=alleles.name, at=self.subject.name)))
        if links:
            yield Note("Its conservation states and scores, on the Region page:", links=links)

    def _places(self, assembly: str) -> pd.DataFrame:
        """Chrom, start and end of the gene. A bundled transcript spares a search of all gene models."""
        build = build_of(assembly)
        transcript = exome(self.subject.store, build).get(self.subject.name) if build else None
        if transcript:
            return pd.DataFrame([(transcript.chrom, *transcript.exons.ravel()[[0, -1]])], columns=PLACE)
        if constraint.ambiguity(self.subject):
            return pd.DataFrame(columns=PLACE)
        return find_gene(self.subject.store, assembly, self.subject.name)
