"""The clustering test on the real sequence of chr20 and chrX: its level, and its p-values beside denovonear's."""

import tempfile
from collections import defaultdict
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit

from conatlas.api.store import ready_store
from conatlas.data.store import Store
from conatlas.pipeline.datasets.fetch import configured_mirror
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.discovery.evidence import Evidence
from conatlas.pipeline.denovo.discovery.gene_test import gene_test
from conatlas.pipeline.denovo.discovery.hot_spots import Stretches, cluster_test, even_stretches
from conatlas.pipeline.denovo.discovery.sites import GeneSites, Sites, stored_genome
from conatlas.pipeline.denovo.stored import load_study
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.sequence import save_genome
from conatlas.pipeline.io.fasta import read_fasta
from tests.needs import CHR20, CHRX
from tests.null_sites import null_missense

PUBLISHED = "denovo/expected/kaplanis2020_clustering.tsv"
MUTATIONS_PER_GENE = (2, 3, 5, 10, 20, 50)
MUTATIONS = 1_000_000  # for each of those
PARTS = 20
SHORTEST_PART = 30  # bases
LEVELS = (0.05, 0.01, 1e-3, 1e-4, 1e-5)


def unevenness(store: Store, evidence: Evidence) -> None:
    """What `UNEVENNESS` holds for chr20, and the same for chrX."""
    for kind in ("mis", "syn"):
        log_odds = defaultdict(list)
        for gene in Sites(store, evidence, stored_genome(store, "GRCh37"), kind).read(np.arange(len(evidence.genes))):
            parts = np.array_split(gene.rates.sum(axis=1), PARTS)
            if len(parts[-1]) >= SHORTEST_PART:
                shares = np.array([part.sum() for part in parts]) / gene.rates.sum()
                log_odds[gene.transcript.chrom] += list(logit(shares) - logit(1 / PARTS))
        print(f"Unevenness of {kind}:", {chrom: f"{np.std(values):.2f}" for chrom, values in log_odds.items()})


def own_stretches(genes: list[GeneSites], null: Evidence, even: Stretches) -> Stretches:
    """As `site_stretches`, without reading a gene again for each of its copies."""
    starts = []
    ends = []
    for gene, rows in zip(genes, np.split(null.mutations[["offset", "new"]].to_numpy(), len(genes)), strict=True):
        edges = np.r_[0, gene.rates.cumsum()] / gene.rates.sum()
        change = 4 * gene.in_protein.searchsorted(rows[:, 0]) + rows[:, 1]
        starts.append(edges[change])
        ends.append(edges[change + 1])
    return Stretches(np.concatenate(starts), np.concatenate(ends), even.narrowest, 0)


def level(store: Store, evidence: Evidence) -> None:
    sites = Sites(store, evidence, stored_genome(store, "GRCh37"), "mis")
    genes = list(sites.read(np.arange(len(evidence.genes))))
    print(f"Null genes at or under each level, over the level, from the site rates of {len(genes)} genes:")
    print(f"| mutations | genes | stretches | {' | '.join(map(str, LEVELS))} |")
    for count in MUTATIONS_PER_GENE:
        null = null_missense(store, evidence, genes, count=count, copies=MUTATIONS // count // len(genes))
        even = even_stretches(store, null)
        own = own_stretches(genes, null, even)
        for name, stretches in {"even, no spread": even._replace(spread=0), "even": even, "sites": own}.items():
            p = 10 ** cluster_test(null, stretches, np.ones(len(null.mutations), bool))
            ratios = " | ".join(f"{np.mean(p <= alpha) / alpha:.2f}" for alpha in LEVELS)
            print(f"| {count} | {len(p):,} | {name} | {ratios} |", flush=True)


def beside_denovonear(store: Store, evidence: Evidence, published: pd.DataFrame) -> None:
    test = gene_test(store, evidence)
    sites = Sites(store, evidence, stored_genome(store, "GRCh37"), "mis")
    read = [gene.gene for gene in sites.read(np.arange(len(evidence.genes)))]
    results = test.results().assign(gene=evidence.genes["gene"])
    results["even"] = replace(test, stretches=even_stretches(store, evidence)).results()["cluster_log10_p"]
    theirs = published.query("mutation_category == 'missense'").dropna(subset="probability")
    theirs = theirs.assign(gene=gene_index(store).resolve(theirs["gene_id"])["gene"])
    both = results.iloc[read].query("mis_observed >= 2").merge(theirs, on="gene")
    p = pd.DataFrame(
        {"sites": 10 ** both["cluster_log10_p"], "even": 10 ** both["even"], "denovonear": both["probability"]}
    )
    print(f"\n{len(p)} genes; the same count of mutations in {(both['mis_observed'] == both['events_n']).sum()}.")
    print("Spearman with denovonear:", p.corr("spearman")["denovonear"].round(2).to_dict())
    for alpha in LEVELS:
        passes = p <= alpha
        agreed = (passes["sites"] & passes["denovonear"]).sum()
        print(f"p <= {alpha}: {passes.sum().to_dict()}; sites and denovonear both: {agreed}")
    table = both[["gene", "mis_observed", "events_n"]].join(p)
    print(table[p.min(axis=1) <= 1e-3].sort_values("denovonear").to_string(index=False, float_format="%.2g"))


def main() -> None:
    mirror = configured_mirror()
    assert mirror, "set CONATLAS_MIRROR"
    with tempfile.TemporaryDirectory() as folder:
        store = ready_store(Path(folder))
        sequences = chain(read_fasta(CHR20), read_fasta(CHRX))
        save_genome(store, "genome", sequences, path=CHR20, assembly="GRCh37", progress=lambda *_: None)
        evidence = Analysis(store, load_study(store, "dd-2020")).discovery.evidence
        beside_denovonear(store, evidence, pd.read_csv(mirror / PUBLISHED, sep="\t"))
        unevenness(store, evidence)
        level(store, evidence)


if __name__ == "__main__":
    main()
