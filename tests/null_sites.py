"""Missense mutations drawn from real genes' own site rates."""

import numpy as np
import pandas as pd

from conatlas.pipeline.denovo.discovery.evidence import Evidence
from conatlas.pipeline.genome.exome import protein_lengths


def null_missense(store, evidence, genes, *, count, copies):
    """Evidence with `copies` of each of the `GeneSites`, each with `count` mutations on GRCh37."""
    random = np.random.default_rng(count)
    lengths = 3 * (protein_lengths(store) + 1)
    tables = []
    for number, gene in enumerate(genes):
        drawn = random.choice(gene.rates.size, count * copies, p=gene.rates.ravel() / gene.rates.sum())
        base, new = np.divmod(drawn, 4)
        columns = {
            "gene": number * copies + np.arange(copies).repeat(count),
            "offset": gene.in_protein[base],
            "length": int(lengths[gene.transcript.symbol]),
            "old": gene.transcript.bases[gene.in_transcript[base]],
            "new": new,
        }
        tables.append(pd.DataFrame(columns))
    mutations = pd.concat(tables, ignore_index=True)
    mutations = mutations.assign(kind="mis", build="GRCh37", cohort="null", child=mutations.index)
    copied = evidence.genes.iloc[np.repeat([gene.gene for gene in genes], copies)]
    return Evidence(copied.reset_index(drop=True), mutations)
