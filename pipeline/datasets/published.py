"""The published data sets, which state no licence that would let them be bundled."""

import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd
import yaml

from conatlas.data import sources
from conatlas.data.manifest import Manifest
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states.importing import (
    SPECIES_NAMES,
    ModelFiles,
    ModelLabels,
    import_model,
    model_record,
)
from conatlas.pipeline.conshmm.states.stored_models import find_model
from conatlas.pipeline.core.cells import among
from conatlas.pipeline.datasets import chains, published_genes
from conatlas.pipeline.datasets.recipe import Recipe
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.intake import read_mutations
from conatlas.pipeline.denovo.rate_tables import PAPER_RATES, read_rates
from conatlas.pipeline.denovo.stored import save_cohort
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.genes.sets import GeneSet, from_symbols, intersection, set_tables
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.state_model import read_model


class GeneList(NamedTuple):
    """A published gene set, with one symbol on each line of its file."""

    file: str
    title: str


AN_2018 = "10.1126/science.aat6576"
FIRST_DATA_LINE = 2
PAPER_SETS = {
    "constrained": GeneList("denovo/constraint/constrained_1003.txt", "Constrained (Samocha 2014)"),
    "fmrp": GeneList("denovo/genesets/fmrp_list_edited.txt", "FMRP targets"),
    "betancur": GeneList("denovo/genesets/betancur_asd110_list.txt", "Autism genes (Betancur 2011)"),
}
MACARTHUR = "denovo/genesets/macarthur"
MACARTHUR_SETS = {
    "dominant": GeneList(f"{MACARTHUR}/all_ad.tsv", "Autosomal dominant disease"),
    "recessive": GeneList(f"{MACARTHUR}/all_ar.tsv", "Autosomal recessive disease"),
    "clingen_haploinsufficient": GeneList(
        f"{MACARTHUR}/clingen_level3_genes_2018_09_13.tsv", "Haploinsufficient (ClinGen 2018)"
    ),
    "haploinsufficient_severe": GeneList(
        f"{MACARTHUR}/haploinsufficiency_severe_curated_2016.tsv", "Haploinsufficient, severe"
    ),
    "haploinsufficient_moderate": GeneList(
        f"{MACARTHUR}/haploinsufficiency_moderate_curated_2016.tsv", "Haploinsufficient, moderate"
    ),
    "haploinsufficient_mild": GeneList(
        f"{MACARTHUR}/haploinsufficiency_mild_curated_2016.tsv", "Haploinsufficient, mild"
    ),
    "essential_in_culture": GeneList(f"{MACARTHUR}/CEGv2_subset_universe.tsv", "Essential in culture"),
    "nonessential_in_culture": GeneList(f"{MACARTHUR}/NEGv1_subset_universe.tsv", "Non-essential in culture"),
    "essential_in_mice": GeneList(f"{MACARTHUR}/mgi_essential.tsv", "Essential in mice"),
    "olfactory_receptors": GeneList(f"{MACARTHUR}/olfactory_receptors.tsv", "Olfactory receptors"),
    "homozygous_lof_tolerant": GeneList(
        f"{MACARTHUR}/homozygous_lof_tolerant_twohit.tsv", "Tolerant of homozygous LoF"
    ),
}
RATE_FILE = "denovo/rates/fixed_mut_prob_fs_adjdepdiv.txt"
KAPLANIS_FILES = (
    "denovo/dnm/kaplanis2020/DDD_RUMC_GDX_denovos_cadd_shet_wweights_minrep_indelfix_2025_09_18.txt.gz",
    "denovo/dnm/kaplanis2020/fordist_joint_dnm_ID_sex_2019_08_30.txt",
)
AN_FILES = ("denovo/dnm/dnm_cohorts_2019/de_novos.grch37.txt.gz", "denovo/dnm/dnm_cohorts_2019/cohort.txt.gz")
NAMES_FILE = "conshmm/species/hg19_100way.speciesNames.yaml"
HG19_FILES = (
    "conshmm/models/hg19_multiz100way/published_order/model_100.txt",
    "conshmm/species/hg19.100way.nh",
    "conshmm/models/hg19_multiz100way/state_notes.csv",
    NAMES_FILE,
)
HG38_FILES = ("conshmm/models/hg38_multiz100way_2018/model_100.txt", NAMES_FILE)


def _tsv(source: Source) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(source.unpacked()), sep="\t", dtype=str, comment="#")


def _make_rates(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    (rate_file,) = files
    rates = read_rates(rate_file, gene_index(store))
    store.put(name, manifest, {"rates": rates.genes.drop(columns=list(rates.extras))}, replace=True)


def _read_lists(store: Store, lists: Mapping[str, GeneList], files: Sequence[Source]) -> dict[str, GeneSet]:
    return {
        name: from_symbols(name, gene_list.title, file.text().split(), gene_index(store))
        for (name, gene_list), file in zip(lists.items(), files, strict=True)
    }


def _make_paper_sets(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    gene_sets = _read_lists(store, PAPER_SETS, files)
    in_both = intersection([gene_sets["constrained"], gene_sets["fmrp"]]).members["symbol"]
    constrained_fmrp = from_symbols("constrained_fmrp", "Constrained FMRP targets", in_both, gene_index(store))
    store.put(name, manifest, set_tables([*gene_sets.values(), constrained_fmrp]), replace=True)


def _make_macarthur_sets(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    gene_sets = _read_lists(store, MACARTHUR_SETS, files)
    store.put(name, manifest, set_tables(list(gene_sets.values())), replace=True)


def _paper_cohort(name: str, title: str, *, file_stem: str, study: str | None = None) -> Recipe:
    """A cohort of Samocha et al. 2014, or one of the numbered studies that it pools."""

    def make(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
        mutations_file, studies_file = files
        mutations = read_mutations(mutations_file, gene_index(store))
        studies = _tsv(studies_file)
        entries = mutations.entries
        if study:
            entries = entries[mutations.cells(mutations.table.header.index("study")) == study]
            studies = studies[studies["study"] == study]
        trios = int(studies["num_trios"].astype(int).sum())
        save_cohort(store, name, Cohort(manifest.title, entries, trios, sequencing="exomes"), manifest, replace=True)

    return Recipe(
        name=name,
        kind="cohort",
        title=f"{title} (Samocha 2014)",
        credit=sources.COHORTS_2014,
        files=tuple(f"denovo/dnm/samocha2014/{file_stem}_{part}_web.txt" for part in ("dnm", "header")),
        make=make,
        assembly="GRCh37",
    )


def _make_kaplanis(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    mutations_file, children_file = files
    sex = _tsv(children_file)["sex"]
    cohort = Cohort(
        manifest.title,
        read_mutations(mutations_file, gene_index(store)).entries,
        trios=len(sex),
        males=int((sex == "M").sum()),
        females=int((sex == "F").sum()),
        sequencing="exomes",
    )
    save_cohort(store, name, cohort, manifest, replace=True)


def _an_2018_cohort(name: str, title: str, *, role: str) -> Recipe:
    """The children whose IDs have this role: `.p1` is a proband, and `.s1` a sibling."""

    def make(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
        mutations_file, people_file = files
        rows = _tsv(mutations_file)
        # A mutation that several studies reported is kept under one of them, so children are chosen, not rows.
        children = rows["person_id"][(rows["study"] == AN_2018) & rows["person_id"].str.contains(rf"\.{role}\d")]
        rows = rows[among(rows["person_id"], children) & (rows["confidence"] == "high")]
        rows = rows.drop_duplicates(["person_id", "chrom", "pos"])
        chosen_rows = Source(mutations_file.name, rows.to_csv(sep="\t", index=False).encode())
        entries = read_mutations(chosen_rows, gene_index(store)).entries
        entries["line"] = rows.index[entries.index] + FIRST_DATA_LINE  # of the published file

        people = _tsv(people_file).drop_duplicates("person_id")
        sex = people["sex"][among(people["person_id"], children)]
        males = int((sex == "male").sum())
        cohort = Cohort(
            manifest.title, entries, trios=len(sex), males=males, females=len(sex) - males, sequencing="genomes"
        )
        save_cohort(store, name, cohort, manifest, replace=True)

    return Recipe(
        name=name,
        kind="cohort",
        title=f"{title} (An 2018)",
        credit=sources.AN_2018,
        files=AN_FILES,
        make=make,
        assembly="GRCh37",
    )


def _make_species(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    (names_file,) = files
    rows = []
    for species, about in yaml.safe_load(names_file.text()).items():
        common_name = about["commonName"]
        rows.append((species, common_name[0].upper() + common_name[1:], about["group"], about["distanceToHuman"]))
    table = pd.DataFrame(rows, columns=["species", "name", "clade", "rank"])
    # The source's "Mammal" is what remains after the four clades that it names.
    store.put(name, manifest, {"species": table.replace({"clade": {"Mammal": "Other mammals"}})}, replace=True)


def hg19_notes(file: Source) -> pd.DataFrame:
    """The authors' notes as state and note, in the paper's numbering.

    The file has a row for each state of an hg38 model that we do not have. Its note is on the hg19 state most like it.
    """
    columns = {
        "Best matching hg19 state": "state",
        "Notable Enrichments in the hg19 model for best matching hg19 state": "note",
    }
    notes = pd.read_csv(io.StringIO(file.text()), usecols=list(columns)).rename(columns=columns).dropna()
    notes["note"] = notes["note"].str.split().str.join(" ")
    return notes.drop_duplicates().sort_values("state", ignore_index=True)


def _make_hg19_model(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    model_file, tree, notes_file, _ = files
    labels = ModelLabels("hg19", "MULTIZ 100-way", keep_order=True)
    model = read_model(model_file)
    record = model_record(store, model, files=ModelFiles(model_file, tree), labels=labels, manifest=manifest)
    store.put(name, record.manifest, record.tables | {"notes": hg19_notes(notes_file)}, replace=True)


def _make_hg38_model(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    model_file, _ = files
    labels = ModelLabels("hg38", "MULTIZ 100-way (2018 model)")
    import_model(store, name, ModelFiles(model_file), labels, manifest, replace=True)


def _no_progress(done: int, total: int, step: str) -> None:
    pass


def _excerpt(name: str, title: str, *, model_name: str, assembly: str, file: str) -> Recipe:
    """A short alignment, segmented by a published model."""

    def make(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
        # Imported here, so that a start with nothing to fetch does not wait for numba.
        from conatlas.pipeline.conshmm.states import from_alignment, segmenting

        (maf,) = files
        model, _ = find_model(store, model_name)
        with store.scratch() as scratch:
            path = scratch / maf.name
            path.write_bytes(maf.data)
            with from_alignment.open_alignment([path], assembly, from_alignment.Resources(scratch), _no_progress) as (
                alignment,
                workers,
            ):
                segmenting.check_species(alignment, model, (), allow_missing=False)
                segments = segmenting.segment(alignment, model, workers, _no_progress, whole=False)
                described = from_alignment.with_alignment_facts(manifest, alignment, assembly)
                from_alignment.save_alignment_segmentation(
                    store, name, described, alignment, model, segments, replace=True
                )

    return Recipe(
        name=name,
        kind="segmentation",
        title=title,
        credit=sources.EXCERPTS,
        files=(f"conshmm/maf/{file}",),
        make=make,
        assembly=assembly,
        depends_on=(model_name,),
    )


# The models list the names file too, so that neither is made without its common names.
RECIPES = (
    Recipe(
        name=PAPER_RATES,
        kind="rates",
        title="Samocha 2014 rates",
        credit=sources.RATES_2014,
        files=(RATE_FILE,),
        make=_make_rates,
        assembly="GRCh37",
    ),
    Recipe(
        name="samocha2014-sets",
        kind="gene_sets",
        title="Sets of Samocha 2014",
        credit=sources.SETS_2014,
        files=tuple(gene_list.file for gene_list in PAPER_SETS.values()),
        make=_make_paper_sets,
    ),
    Recipe(
        name="macarthur-sets",
        kind="gene_sets",
        title="MacArthur lab lists",
        credit=sources.MACARTHUR,
        files=tuple(gene_list.file for gene_list in MACARTHUR_SETS.values()),
        make=_make_macarthur_sets,
    ),
    *published_genes.RECIPES,
    *chains.RECIPES,
    _paper_cohort("asd-2014", "Autism", file_stem="asd"),
    _paper_cohort("id-2014", "Intellectual disability", file_stem="id"),
    _paper_cohort("controls-2014", "Controls", file_stem="control"),
    _paper_cohort("siblings-2014", "Unaffected siblings", file_stem="control", study="1"),
    Recipe(
        name="dd-2020",
        kind="cohort",
        title="Developmental disorders (Kaplanis 2020)",
        credit=sources.KAPLANIS,
        files=KAPLANIS_FILES,
        make=_make_kaplanis,
        assembly="GRCh37",
    ),
    _an_2018_cohort("asd-2018", "Autism", role="p"),
    _an_2018_cohort("siblings-2018", "Unaffected siblings", role="s"),
    Recipe(
        name=SPECIES_NAMES,
        kind="species",
        title="Names and clades of 100 vertebrates",
        credit=sources.CONSHMM,
        files=(NAMES_FILE,),
        make=_make_species,
    ),
    Recipe(
        name="hg19-100way",
        kind="state_model",
        title="",
        credit=sources.CONSHMM_HG19,
        files=HG19_FILES,
        make=_make_hg19_model,
        revision=2,
    ),
    Recipe(
        name="hg38-100way-2018",
        kind="state_model",
        title="",
        credit=sources.CONSHMM_HG38,
        files=HG38_FILES,
        make=_make_hg38_model,
    ),
    _excerpt(
        "hg19-100way-chr22",
        "hg19 chr22 excerpt, for browsing",
        model_name="hg19-100way",
        assembly="hg19",
        file="hg19_100way_chr22.maf",
    ),
    _excerpt(
        "hg38-100way-malat1",
        "hg38 MALAT1, for browsing",
        model_name="hg38-100way-2018",
        assembly="hg38",
        file="hg38_100way_MALAT1.maf",
    ),
)
