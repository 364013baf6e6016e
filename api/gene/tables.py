"""One gene, for a notebook: the tables and figures of its page."""

from dataclasses import dataclass

import pandas as pd

from conatlas.api.constraint.release import with_loeuf
from conatlas.api.figures import Figures
from conatlas.api.gene import constraint
from conatlas.api.gene.denovo import gene_tests
from conatlas.api.gene.naming import Subject, find_subject, how_it_was_named, release_rows
from conatlas.api.gene.page import GeneView
from conatlas.api.notes import say
from conatlas.api.store import StoreLike, ready_store
from conatlas.data.store import Store
from conatlas.pipeline.constraint.regional import gene_regions
from conatlas.pipeline.constraint.releases import default_release, gene_key
from conatlas.pipeline.genome.genes.proteins import clinvar_variants, gene_domains
from conatlas.pipeline.genome.genes.resolve import gene_index


@dataclass(frozen=True, eq=False, repr=False)
class Gene:
    """What the store holds on one gene. Residues count from 1, on `transcript`.

    Attributes
    ----------
    name : str
        Its current HGNC symbol, or else the release's name for it.
    transcript : str
        The bundled transcript by which its residues are numbered. It is empty if there is none.
    constraint : DataFrame
        Its row in the release, with the columns of `constraint_release`. It is empty if the release lacks the gene.
    releases : DataFrame
        The same for each stored `release` that has it, with `loeuf_percentile` and `mis_z_percentile`: the percentage
        of that release's scored genes that are less constrained.
    mutability : DataFrame
        Its row in each stored rate `table`: syn, mis and lof, per chromosome copy and generation.
    mutations : DataFrame
        Its coding de novo mutations in each stored `cohort`, in the order of the protein, with `residue`, `exon`,
        `protein_change` (given a genome), `group` (cases or controls), `published` and `simulated`. `start` counts
        from 0. Published cohorts overlap.
    tests : DataFrame
        Its de novo test in each stored `cohort` and `class`, as `dnm` gives it with the default options. The columns
        that begin with `joint_` are the cohort's one test of the gene, over all classes.
    diseases : DataFrame
        Source, disease, confidence, inheritance and mechanism. It is empty until the published data is fetched.
    domains, regions, clinvar : DataFrame
        Its protein domains, its regional missense constraint, and ClinVar's pathogenic variants.
    figures : mapping of str to Plotly figure
        The mutations along the "protein", "constraint-NAME" and, if the store has the gene's sequence, its
        mutability along the "transcript".
    """

    name: str
    transcript: str
    constraint: pd.DataFrame
    releases: pd.DataFrame
    mutability: pd.DataFrame
    mutations: pd.DataFrame
    tests: pd.DataFrame
    diseases: pd.DataFrame
    domains: pd.DataFrame
    regions: pd.DataFrame
    clinvar: pd.DataFrame
    figures: Figures

    def __repr__(self) -> str:
        return f"Gene({self.name!r}, {len(self.mutations):,} stored mutations)"


def gene(name: str, *, release: str = "", store: StoreLike = None) -> Gene:
    """One gene's de novo mutations and tests in the stored cohorts, its constraint, diseases and mutability.

    Parameters
    ----------
    name : str
        A current or former symbol, an alias, or an HGNC, Ensembl or RefSeq ID.
    release : str, optional
        The stored constraint release for `constraint` and its figure, such as "exac-constraint", "gnomad-2.1", or one
        that `constraint` stored. By default the newest that has the gene.
    store : Store or path, optional
        By default CONATLAS_STORE, else your data directory.

    Returns
    -------
    Gene
        Its tables and `figures`. A note says if the name is a former symbol or an alias, and if the release lacks the
        gene or one of its scores, or flags it as unreliable.
    """
    opened = ready_store(store)
    subject = find_subject(opened, name, release) or _by_any_name(opened, name, release)
    dataset = subject.release or opened.get(default_release(opened), "constraint")
    notes = [how_it_was_named(subject, name), constraint.ambiguity(subject), constraint.warning(dataset, subject.name)]
    say(*filter(None, notes))

    view = GeneView(subject)
    protein_name = subject.name if subject.protein else ""
    return Gene(
        name=subject.name,
        transcript=subject.protein.transcript if subject.protein else "",
        constraint=with_loeuf(release_rows(dataset, subject.name)),
        releases=with_loeuf(constraint.by_release(subject)).drop(columns="title"),
        mutability=view.rates,
        mutations=view.mutations.drop(columns=["person", "source", "child"]),
        tests=gene_tests(subject.name, view.cohorts),
        diseases=view.diseases,
        domains=gene_domains(opened, protein_name),
        regions=gene_regions(opened, protein_name),
        clinvar=clinvar_variants(opened, protein_name),
        figures=Figures(view.blocks),
    )


def _by_any_name(store: Store, name: str, release: str) -> Subject:
    """An alias will do here, with a note. InputError if the name fits no gene, or several."""
    dataset = store.get(release or default_release(store), "constraint")
    key = gene_key(gene_index(store), dataset, name)
    is_of_release = bool(release) or key not in gene_index(store).genes.index
    return Subject(store, key, dataset if is_of_release else None)
