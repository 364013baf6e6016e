"""The published data sets, which state no licence that would let them be bundled."""

import io
from collections.abc import Sequence

import pandas as pd
import yaml

from conatlas.data import sources
from conatlas.data.manifest import Manifest
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states.importing import SPECIES_NAMES, ModelFiles, ModelLabels, import_model
from conatlas.pipeline.conshmm.states.view import find_model
from conatlas.pipeline.core.cells import among
from conatlas.pipeline.datasets.recipe import Make, Recipe
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.intake import read_mutations
from conatlas.pipeline.denovo.rate_tables import read_rates
from conatlas.pipeline.denovo.stored import save_cohort
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.genes.sets import from_symbols, intersection, set_tables
from conatlas.pipeline.io.source import Source

AN_2018 = "10.1126/science.aat6576"
# Set ID -> file, title.
PAPER_SETS = {
    "constrained": ("denovo/constraint/constrained_1003.txt", "Constrained (Samocha 2014)"),
    "fmrp": ("denovo/genesets/fmrp_list_edited.txt", "FMRP targets"),
    "betancur": ("denovo/genesets/betancur_asd110_list.txt", "Autism genes (Betancur 2011)"),
}
MACARTHUR_SETS = {
    name: (f"denovo/genesets/macarthur/{file}.tsv", title)
    for name, file, title in (
        ("dominant", "all_ad", "Autosomal dominant disease"),
        ("recessive", "all_ar", "Autosomal recessive disease"),
        ("clingen_haploinsufficient", "clingen_level3_genes_2018_09_13", "Haploinsufficient (ClinGen 2018)"),
        ("haploinsufficient_severe", "haploinsufficiency_severe_curated_2016", "Haploinsufficient, severe"),
        (
            "haploinsufficient_moderate",
            "haploinsufficiency_moderate_curated_2016",
            "Haploinsufficient, moderate",
        ),
        ("haploinsufficient_mild", "haploinsufficiency_mild_curated_2016", "Haploinsufficient, mild"),
        ("essential_in_culture", "CEGv2_subset_universe", "Essential in culture"),
        ("nonessential_in_culture", "NEGv1_subset_universe", "Non-essential in culture"),
        ("essential_in_mice", "mgi_essential", "Essential in mice"),
        ("olfactory_receptors", "olfactory_receptors", "Olfactory receptors"),
        ("homozygous_lof_tolerant", "homozygous_lof_tolerant_twohit", "Tolerant of homozygous LoF"),
    )
}


def _tsv(source: Source) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(source.unpacked()), sep="\t", dtype=str, comment="#")


def _rates(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    table = read_rates(files[0], gene_index(store))
    store.put(name, manifest, {"rates": table.genes.drop(columns=list(table.extras))}, replace=True)


def _gene_sets(listed: dict[str, tuple[str, str]]) -> Make:
    def make(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
        sets = {
            set_name: from_symbols(set_name, title, file.text().split(), gene_index(store))
            for (set_name, (_, title)), file in zip(listed.items(), files, strict=True)
        }
        if listed is PAPER_SETS:
            both = intersection([sets["constrained"], sets["fmrp"]]).members["symbol"]
            sets["both"] = from_symbols("constrained_fmrp", "Constrained FMRP targets", both, gene_index(store))
        store.put(name, manifest, set_tables(list(sets.values())), replace=True)

    return make


def _paper_cohort(study: str | None) -> Make:
    def make(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
        intake, studies = read_mutations(files[0], gene_index(store)), _tsv(files[1])
        entries = intake.entries
        if study:
            entries = entries[intake.cells(intake.table.header.index("study")) == study]
            studies = studies[studies["study"] == study]
        cohort = Cohort(manifest.title, entries, int(studies["num_trios"].astype(int).sum()), sequencing="exomes")
        save_cohort(store, name, cohort, manifest, overwrite=True)

    return make


def _kaplanis(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    sex = _tsv(files[1])["sex"]
    entries = read_mutations(files[0], gene_index(store)).entries
    cohort = Cohort(manifest.title, entries, len(sex), int((sex == "M").sum()), int((sex == "F").sum()), "exomes")
    save_cohort(store, name, cohort, manifest, overwrite=True)


def _an_2018(role: str) -> Make:
    def make(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
        # A mutation that several studies reported is kept under one of them, so children are chosen, not rows.
        rows, people = _tsv(files[0]), _tsv(files[1]).drop_duplicates("person_id")
        children = rows["person_id"][(rows["study"] == AN_2018) & rows["person_id"].str.contains(rf"\.{role}\d")]
        rows = rows[among(rows["person_id"], children) & (rows["confidence"] == "high")]
        rows = rows.drop_duplicates(["person_id", "chrom", "pos"])
        sex = people["sex"][among(people["person_id"], children)]
        source = Source(files[0].name, rows.to_csv(sep="\t", index=False).encode())
        entries = read_mutations(source, gene_index(store)).entries
        entries["line"] = rows.index[entries.index] + 2
        males = int((sex == "male").sum())
        save_cohort(
            store,
            name,
            Cohort(manifest.title, entries, len(sex), males, len(sex) - males, "genomes"),
            manifest,
            overwrite=True,
        )

    return make


def _species(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
    rows = [
        (
            species,
            about["commonName"][0].upper() + about["commonName"][1:],
            about["group"],
            about["distanceToHuman"],
        )
        for species, about in yaml.safe_load(files[0].text()).items()
    ]
    table = pd.DataFrame(rows, columns=["species", "name", "clade", "rank"])
    # The source's "Mammal" is what remains after the four clades that it names.
    store.put(name, manifest, {"species": table.replace({"clade": {"Mammal": "Other mammals"}})}, replace=True)


def _model(labels: ModelLabels) -> Make:
    def make(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
        tree = files[1] if files[1].name.endswith(".nh") else None
        import_model(store, name, ModelFiles(files[0], tree), labels, manifest, overwrite=True)

    return make


def _excerpt(name: str, title: str, model: str, assembly: str, file: str) -> Recipe:
    def make(store: Store, name: str, manifest: Manifest, files: Sequence[Source]) -> None:
        # Imported here, so that a start with nothing to fetch does not wait for numba.
        from conatlas.pipeline.conshmm.states import runs, segmenting

        own, _ = find_model(store, model)
        with store.scratch() as scratch:
            (path := scratch / files[0].name).write_bytes(files[0].data)
            with runs.open_alignment([path], assembly, runs.Resources(scratch), lambda *_: None) as (read, workers):
                segmenting.check_species(read, own, (), allow_missing=False)
                blocks = segmenting.segment(read, own, workers, lambda *_: None, whole=False)
                runs.store_segments(
                    store, name, runs.described(manifest, read, assembly), read, own, blocks, overwrite=True
                )

    files = (f"conshmm/maf/{file}",)
    return Recipe(name, "segmentation", title, sources.EXCERPTS, files, make, assembly, depends_on=(model,))


def _paper_recipe(name: str, title: str, stem: str, study: str | None = None) -> Recipe:
    files = tuple(f"denovo/dnm/samocha2014/{stem}_{part}_web.txt" for part in ("dnm", "header"))
    return Recipe(
        name, "cohort", f"{title} (Samocha 2014)", sources.COHORTS_2014, files, _paper_cohort(study), "GRCh37"
    )


RATE_FILE = ("denovo/rates/fixed_mut_prob_fs_adjdepdiv.txt",)
KAPLANIS_FILES = (
    "denovo/dnm/kaplanis2020/DDD_RUMC_GDX_denovos_cadd_shet_wweights_minrep_indelfix_2025_09_18.txt.gz",
    "denovo/dnm/kaplanis2020/fordist_joint_dnm_ID_sex_2019_08_30.txt",
)
AN_FILES = ("denovo/dnm/dnm_cohorts_2019/de_novos.grch37.txt.gz", "denovo/dnm/dnm_cohorts_2019/cohort.txt.gz")
NAMES_FILE = "conshmm/species/hg19_100way.speciesNames.yaml"
HG19_FILES = (
    "conshmm/models/hg19_multiz100way/published_order/model_100.txt",
    "conshmm/species/hg19.100way.nh",
    NAMES_FILE,
)
HG38_FILES = ("conshmm/models/hg38_multiz100way_2018/model_100.txt", NAMES_FILE)

# The models list the names file too, so that neither is made without its common names.
RECIPES = (
    Recipe("samocha2014", "rates", "Samocha 2014 rates", sources.RATES_2014, RATE_FILE, _rates, "GRCh37"),
    Recipe(
        "samocha2014-sets",
        "gene_sets",
        "Sets of Samocha 2014",
        sources.SETS_2014,
        tuple(f for f, _ in PAPER_SETS.values()),
        _gene_sets(PAPER_SETS),
    ),
    Recipe(
        "macarthur-sets",
        "gene_sets",
        "MacArthur lab lists",
        sources.MACARTHUR,
        tuple(f for f, _ in MACARTHUR_SETS.values()),
        _gene_sets(MACARTHUR_SETS),
    ),
    _paper_recipe("asd-2014", "Autism", "asd"),
    _paper_recipe("id-2014", "Intellectual disability", "id"),
    _paper_recipe("controls-2014", "Controls", "control"),
    _paper_recipe("siblings-2014", "Unaffected siblings", "control", study="1"),
    Recipe(
        "dd-2020",
        "cohort",
        "Developmental disorders (Kaplanis 2020)",
        sources.KAPLANIS,
        KAPLANIS_FILES,
        _kaplanis,
        "GRCh37",
    ),
    Recipe("asd-2018", "cohort", "Autism (An 2018)", sources.AN_2018, AN_FILES, _an_2018("p"), "GRCh37"),
    Recipe(
        "siblings-2018",
        "cohort",
        "Unaffected siblings (An 2018)",
        sources.AN_2018,
        AN_FILES,
        _an_2018("s"),
        "GRCh37",
    ),
    Recipe(
        SPECIES_NAMES,
        "species",
        "Names and clades of 100 vertebrates",
        sources.CONSHMM,
        (NAMES_FILE,),
        _species,
    ),
    Recipe(
        "hg19-100way",
        "state_model",
        "",
        sources.CONSHMM_HG19,
        HG19_FILES,
        _model(ModelLabels("hg19", "MULTIZ 100-way", keep_order=True)),
    ),
    Recipe(
        "hg38-100way-2018",
        "state_model",
        "",
        sources.CONSHMM_HG38,
        HG38_FILES,
        _model(ModelLabels("hg38", "MULTIZ 100-way (2018 model)")),
    ),
    _excerpt("hg19-100way-chr22", "hg19 chr22 excerpt, for browsing", "hg19-100way", "hg19", "hg19_100way_chr22.maf"),
    _excerpt("hg38-100way-malat1", "hg38 MALAT1, for browsing", "hg38-100way-2018", "hg38", "hg38_100way_MALAT1.maf"),
)
