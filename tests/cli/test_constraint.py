from pathlib import Path

import numpy as np
import pandas as pd
import pybigtools
import pysam
import pytest

from conatlas.data import queries
from conatlas.data.alleles import LETTER_NUMBER, Bases
from conatlas.data.sources import BUNDLED
from conatlas.pipeline.conshmm.alleles.simulate import simulate_sites
from conatlas.pipeline.genome.trinucleotides import CHANGES, read_trinucleotides, strandless_rates
from conatlas.pipeline.io import vcf
from tests import made_up, made_up_genes

FILES = "--genome genome.fa --genes genes.gtf"
SCORES = ["exp_mis", "syn_z", "mis_z", "lof_z", "pli", "loeuf"]


def tsv(name):
    return pd.read_csv(name, sep="\t", index_col="gene")


def variants(genome, count, seed, chrom="1"):
    """Simulated from the rates, as rows for a VCF."""
    ref = LETTER_NUMBER[list(genome[chrom].encode())]
    sites = simulate_sites(Bases(chrom, np.arange(len(ref)), ref, np.empty((5, 0))), count, seed)
    return sites.assign(start=sites["start"] + 1, filter="PASS", info="AF=0.0001").to_numpy().tolist()


def test_exacs_scores_follow_from_its_counts(conatlas):
    exac = pd.read_parquet(BUNDLED / "exac.parquet")
    exac.drop(columns=["syn_z", "mis_z", "lof_z", "pLI"]).to_csv("counts.csv", index=False)
    assert "18,225 genes, 1,61" in conatlas("constraint --counts counts.csv --out o.tsv")
    ours = tsv("o.tsv").reset_index()
    assert (ours["gene"] == exac["gene"]).all() and abs((ours["mis_z"] > 3.09).sum() - 1614) <= 1
    assert (ours[["syn_z", "mis_z"]] - exac[["syn_z", "mis_z"]]).abs().max(axis=None) < 0.002
    assert (ours["pli"] - exac["pLI"]).abs().max() < 1e-6
    conatlas("constraint --counts counts.csv --out paper.tsv --outliers paper")
    paper = tsv("paper.tsv")
    assert (
        paper["outlier"].sum()
        == ((ours["syn_z"] * ours["mis_z"] > 0) & (ours[["syn_z", "mis_z"]].abs() > 3.09).all(axis=1)).sum()
    )
    assert paper["constrained"].sum() < ours["constrained"].sum() and paper["outlier"].sum() > ours["outlier"].sum()

    exac[:50][["gene", "chr", "n_syn", "n_mis", "n_lof", "exp_syn", "exp_mis", "exp_lof"]].to_csv(
        "few.csv", index=False
    )
    assert "takes 500 genes with variants, and there are 50" in conatlas("constraint --counts few.csv --out few.tsv")
    conatlas("constraint --counts few.csv --out few.tsv --calibration exac-constraint")
    assert tsv("few.tsv")[["mis_z", "lof_z", "pli"]].to_numpy() == pytest.approx(
        exac[:50][["mis_z", "lof_z", "pLI"]].to_numpy(), abs=1e-4
    )


def test_a_release_with_no_constrained_gene_leaves_an_empty_set_untested(conatlas):
    exac = pd.read_parquet(BUNDLED / "exac.parquet")
    exac[exac["mis_z"] < 1].to_csv("counts.csv", index=False)
    conatlas("constraint --counts counts.csv --assembly GRCh37 --name mild")
    Path("d.tsv").write_text("gene\tclass\nSCN2A\tframeshift\nCHD8\tmissense\n")
    conatlas("dnm d.tsv --trios 9 --out o")
    sets = pd.read_csv("o/gene_sets.tsv", sep="\t", index_col="gene_set")
    assert (sets.loc["mild-constrained", "genes"] == 0).all() and sets.loc["mild-constrained", "p"].isna().all()
    assert sets.loc["exac_pli", "p"].notna().all()


@pytest.mark.parametrize(
    ("file", "genes", "z", "loeuf"),
    [
        ("packages/constraint/gnomad_2.1_constraint.tsv.gz", 19_724, "mis_z", "oe_lof_upper"),
        ("denovo/constraint/gnomad_v2.1_2018_lof_metrics_by_gene.txt.gz", 19_705, "mis_z", "oe_lof_upper"),
        ("denovo/constraint/gnomad.v4.1.constraint_metrics_reduced.tsv", 238, "mis.z_score", "lof.oe_ci.upper"),
        ("denovo/constraint/forweb_cleaned_exac_r03_march16_z_data_pLI.txt.gz", 18_225, "mis_z", None),
    ],
)
def test_published_tables_keep_their_scores(conatlas, mirror, file, genes, z, loeuf):
    theirs = (
        pd.read_csv(mirror / file, sep="\t", low_memory=False).drop_duplicates("transcript").set_index("transcript")
    )
    conatlas(f"constraint --counts {mirror / file} --out o.tsv")
    ours = tsv("o.tsv").set_index("transcript")
    assert len(ours) == genes and ours.index.str.startswith("ENST").mean() > 0.95
    assert ours["mis_z"].tolist() == pytest.approx(theirs[z][ours.index].tolist(), nan_ok=True)
    if loeuf:
        conatlas(f"constraint --counts {mirror / file} --out again.tsv --refit --calibration exac-constraint")
        assert (tsv("again.tsv").set_index("transcript")["loeuf"] - theirs[loeuf]).abs().max() < 0.00101


def test_constraint_from_a_vcf_finds_the_planted_genes_and_no_others(conatlas, own_store, tmp_path, monkeypatch):
    monkeypatch.setattr(vcf, "BLOCK", 300_000)
    genome = made_up_genes.write_catalogue(tmp_path, 1200, 0, codons=400, chromosomes=("1", "2"))
    conatlas("genome import genome.fa --assembly toy")
    conatlas("genes import genes.gtf --assembly toy")
    Path("all.vcf").write_text(made_up.vcf(variants(genome, 45_000, 1)))
    conatlas("annotate all.vcf --out all.tsv")
    rows = pd.read_csv("all.tsv", sep="\t")
    planted = [f"simulated{number}" for number in range(0, 20, 2)]
    rows = rows[~(rows["gene"].isin(planted) & rows["consequence"].str.match("mis|stop_g|splice"))]
    lines = rows[["CHROM", "POS", "REF", "ALT", "FILTER", "INFO"]].to_numpy().tolist()
    for at, change in enumerate([{4: "RF"}, {5: "AF=0.001"}, {5: "AC=0;AN=9"}]):
        lines[5000 + at] = [change.get(column, cell) for column, cell in enumerate(lines[5000 + at])]
    lines[9000][3], lines[9000][5] = f"{lines[9000][2]}TT,{lines[9000][3]}", "AF=0.2,0.0002"
    Path("v.vcf").write_text(made_up.vcf(lines))
    assert "600 genes" in conatlas(f"constraint --variants v.vcf {FILES} --out o.tsv")
    table, counted = tsv("o.tsv"), rows.drop(rows.index[5000:5003]).drop_duplicates(["POS", "ALT"])
    for name, terms in {"obs_syn": "syn", "obs_mis": "mis|start", "obs_lof": "stop_g|splice"}.items():
        naive = counted["gene"][counted["consequence"].str.match(terms)].value_counts()
        assert (table[name] == naive.reindex(table.index, fill_value=0)).all()
    assert set(planted) <= set(table.index[table["constrained"]]) and table["constrained"].sum() <= 13
    assert table["syn_z"].std() == pytest.approx(1, abs=0.02) and table["exp_syn"].sum() == pytest.approx(
        table["obs_syn"].sum()
    )

    pysam.tabix_index("v.vcf", preset="vcf")
    conatlas("constraint --variants v.vcf.gz --genome toy-genome --genes toy-gene-models --name ours")
    stored = queries.table(own_store.get("ours", "constraint"), "constraint").set_index("gene")
    assert stored["mis_z"][table.index].tolist() == pytest.approx(table["mis_z"].tolist())
    assert set(queries.table(own_store.get("ours-constrained", "gene_sets"), "members")["gene"]) >= set(planted)
    conatlas("mutability --genome toy-genome --genes toy-gene-models")
    table[["obs_syn", "obs_mis", "obs_lof"]].to_csv("counts.csv")
    conatlas("constraint --counts counts.csv --rates toy-rates --assembly toy --out again.tsv")
    pd.testing.assert_frame_equal(tsv("again.tsv")[SCORES], table[SCORES])
    assert "needs a higher --max-af" in conatlas(f"constraint --variants v.vcf.gz {FILES} --max-af 0.00001")


@pytest.mark.parametrize("assembly", ["GRCh38", "toy"])
def test_bare_mutations_are_annotated_and_tested_on_computed_rates(conatlas, tmp_path, assembly):
    names = ["SCN2A", "MLL", "orphan.1", "Dl"]
    genome = made_up_genes.write_catalogue(
        tmp_path, 4, 0, chromosomes=("2", "23" if assembly == "toy" else "11"), names=names
    )
    rows = [row[:4] for chrom in genome for row in variants(genome, 150, 0, chrom)]
    Path("d.txt").write_text(made_up.table([*rows, [2, 20, genome["2"][19:21], genome["2"][19]]]))
    line = f"dnm d.txt --trios 1000 --assembly {assembly} --out o"
    assert f"conatlas genome import FASTA --assembly {assembly}" in conatlas(line)
    conatlas(f"genome import genome.fa --assembly {assembly}")
    conatlas(f"genes import genes.gtf --assembly {assembly}")
    conatlas(f"mutability {FILES} --out rates.tsv")
    assert "Added ours: 4 genes" in conatlas(f"mutability {FILES} --assembly {assembly} --name ours")
    conatlas(f"annotate d.txt --assembly {assembly} --out annotated.tsv")
    terms = pd.read_csv("annotated.tsv", sep="\t")["consequence"]
    naive = [terms.str.match(own).sum() for own in ("syn", "mis", "stop_g|splice|frameshift")]
    for rates in ("ours", "rates.tsv"):
        conatlas(f"{line} --rates {rates}")
        found = pd.read_csv("o/by_class.tsv", sep="\t")[:3]
        assert found["observed"].tolist() == naive and terms.iloc[-1] == "frameshift_variant"
        assert found["expected"].tolist() == pytest.approx(
            (2000 * tsv("rates.tsv")[["syn", "mis", "lof"]].sum()).tolist()
        )
    assert ("Against the ours rates" in conatlas(line)) == (assembly == "toy")
    Path("d.txt").write_text(made_up.table([chrom, pos + 1, ref, alt] for chrom, pos, ref, alt in rows))
    assert "probably of another assembly" in conatlas(line)
    Path("d.txt").write_text(made_up.table([[5, 100, "A", "C"], *rows[:3]]))
    assert "Import the whole genome's" in conatlas(line)


def test_tracks_adjust_the_rates_and_planted_coefficients_are_found(conatlas, tmp_path):
    chromosomes = tuple(map(str, range(1, 11)))
    genome = made_up_genes.write_catalogue(tmp_path, 1000, 0, chromosomes=chromosomes)
    spans = pd.read_csv("genes.gtf", sep="\t", header=None).groupby(8, sort=False).agg({0: "first", 3: "min", 4: "max"})
    depth, divergence = np.resize([80, 50, 20, 3, 0.5, np.nan], 1000), np.arange(1000) % 10 / 50
    steps = [
        (c, start - 1, end, own) for (c, start, end), own in zip(spans.to_numpy(), depth, strict=True) if own == own
    ]
    Path("depth.bedgraph").write_text("track type=bedGraph\n" + made_up.table(steps[::-1], " "))
    sizes = {chrom: len(genome[chrom]) for chrom in sorted(genome)}
    pybigtools.open("d.bw", "w").write(sizes, iter([(c, 0, size, (int(c) - 1) / 50) for c, size in sizes.items()]))
    conatlas(f"mutability {FILES} --out plain.tsv")
    line, names = (
        f"mutability {FILES} --depth depth.bedgraph --divergence d.bw --out o.tsv",
        [f"simulated{n}" for n in range(1000)],
    )
    plain = tsv("plain.tsv").loc[names]

    def factor(floor, slope, b):
        return np.where(depth >= 50, 1, floor + slope * np.log(np.fmax(depth, 1))) * (1 + b * divergence)

    conatlas(line)
    for kind in ("syn", "lof"):
        assert (tsv("o.tsv")[kind] / plain[kind])[names].tolist() == pytest.approx(
            0.9822219 * factor(0.089, 0.217, 0.31898)
        )
    assert plain["frameshift"].sum() == pytest.approx(1.25 * plain["non"].sum())
    truth = plain["syn"] * factor(0.3, 0.1, 2)
    pd.DataFrame({"obs_syn": np.random.default_rng(0).poisson(2e9 * truth), "obs_mis": 1}, truth.index).to_csv(
        "counts.csv"
    )
    conatlas(f"{line} --fit counts.csv")
    ratio = tsv("o.tsv")["syn"] / truth
    assert ratio.std() / ratio.mean() < 0.01
    Path("depth.bedgraph").write_text("1\t0\t10\t5\n1\t9\t20\t6\n")
    assert "gives 1:10 two values" in conatlas(line)
    Path("depth.bedgraph").write_text("1\t0\t10000000\t5\n")
    assert "another assembly" in conatlas(line)


def test_a_trinucleotide_table_is_estimated_from_saturated_variants(conatlas):
    genome = {"1": made_up_genes.letters(np.random.default_rng(0), 600_000)}
    Path("genome.fa").write_text(f">1\n{genome['1']}\n")
    Path("neutral.bed").write_text("chr1\t50000\t600000\n")
    rows = variants(genome, 120_000, 0)
    Path("v.vcf").write_text(made_up.vcf({tuple(row): 0 for row in rows}))
    conatlas("trinucleotides v.vcf --genome genome.fa --regions neutral.bed --out mu.tsv --mean-rate 1e-8")
    found = read_trinucleotides(made_up.source(Path("mu.tsv").read_text()))
    ratio = pd.Series(
        [found[place] / strandless_rates()[place] for _, _, place in CHANGES], [a + b for a, b, _ in CHANGES]
    )
    assert ratio.std() / ratio.mean() < 0.08 and ratio["ACGATG"] / ratio.mean() == pytest.approx(1, abs=0.04)
    assert found.sum() / 64 == pytest.approx(1e-8, rel=0.01)
    Path("v.vcf").write_text(made_up.vcf(rows[:200]))
    assert "must be seen 10 times" in conatlas("trinucleotides v.vcf --genome genome.fa")
