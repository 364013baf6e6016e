"""What the joint test is checked against: published lists of genes, and null cohorts with real hot spots."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from conatlas.pipeline.denovo.discovery.evidence import NOT_A_BASE, UNPLACED
from conatlas.pipeline.denovo.discovery.gene_test import gene_test, synonymous_control
from conatlas.pipeline.genome.exome import protein_lengths
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.genetic_code import codon_effects, codons
from conatlas.pipeline.genome.transcripts import stored_catalogue
from conatlas.pipeline.genome.trinucleotides import bundled_rates
from conatlas.pipeline.mutability.sums import CLASS_OF, CLASSES, TRIPLETS

TESTED_TOGETHER = 20  # cohorts; much of a test's time goes on reading the store


def paper_genes(store, mirror):
    """The 285 genes of Kaplanis et al. 2020, Table S2, by current symbol."""
    table = pd.read_csv(mirror / "denovo/expected/kaplanis2020_table_s2.tsv", sep="\t", dtype={"hgnc_id": str})
    table = table[table["significant"]]
    return table.set_axis(gene_index(store).resolve(table["symbol"], "HGNC:" + table["hgnc_id"])["gene"].array)


def ddg2p_genes(store, mirror):
    """Every gene of DDG2P, whatever its confidence and inheritance."""
    table = pd.read_csv(mirror / "denovo/genesets/DDG2P_2025-01-28.csv.gz", dtype=str)
    return set(gene_index(store).resolve(table["gene symbol"], "HGNC:" + table["hgnc id"])["gene"])


def real_changes(genome_store, kind):
    """Every "mis" or "syn" substitution of the store's GRCh37 genes: template, length, offset, old, new and rate."""
    catalogue = stored_catalogue(genome_store, "GRCh37")
    transcripts = [gene for chrom in catalogue.genome.sizes for gene in catalogue.on(chrom).genes]
    by_context = np.pad(bundled_rates(), [(0, 1), (0, 1), (0, 1), (0, 0)]).reshape(TRIPLETS, 4)
    is_of_kind = CLASS_OF[codon_effects()] == CLASSES.index(kind)
    changes = []
    for template, transcript in enumerate(transcripts):
        bases = transcript.bases
        rates = by_context[transcript.contexts[: len(bases)]] * is_of_kind[codons(bases)].reshape(-1, 4)
        offset, new = np.nonzero(rates)
        columns = {"offset": offset, "old": bases[offset], "new": new, "rate": rates[offset, new]}
        changes.append(pd.DataFrame({"template": template, "length": len(bases), **columns}))
    return pd.concat(changes, ignore_index=True)


class NullCohorts:
    """Cohorts in which every gene has Poisson counts at the `evidence`'s expectations.

    Each gene borrows the sequence of the real gene that is most like it in length and in rate per base, cut or
    repeated to its own length. Its missense changes are drawn from that sequence's, by their rates. With the `kind`
    "syn", the cohorts have only synonymous mutations, and get the synonymous control.
    """

    def __init__(self, store, evidence, genome_store, kind="mis"):
        self.store = store
        self.evidence = evidence
        self.kinds = ["syn"] if kind == "syn" else ["lof", "inframe", "mis"]
        self.test = synonymous_control if kind == "syn" else gene_test
        self.changes = changes = real_changes(genome_store, kind)
        genes = evidence.genes
        residues = genes["gene"].map(protein_lengths(store))
        self.length = (3 * (residues + 1)).fillna(genes["bp"]).fillna(genes["bp"].median()).to_numpy(int)

        templates = changes.groupby("template").agg(length=("length", "first"), rate=("rate", "sum"))
        real = np.log(np.c_[templates["length"], templates["rate"] / templates["length"]])
        rate_per_base = genes[kind] / (2 * genes["trios"] * genes["bp"])
        wanted = np.log(np.c_[self.length, rate_per_base.where(rate_per_base > 0, rate_per_base.median())])
        # Each on its own scale, since the expectations carry calibration factors that the sequence's rates lack.
        _, nearest = KDTree(_standardised(real)).query(_standardised(wanted))
        self.period = templates["length"].to_numpy()[nearest]
        self.period_rate = templates["rate"].to_numpy()[nearest]

        self.cumulative = np.r_[0, changes["rate"].cumsum()]
        stride = changes["length"].max()
        places = (changes["template"] * stride + changes["offset"]).to_numpy()
        origin = templates.index.to_numpy()[nearest] * stride
        repeats, rest = np.divmod(self.length, self.period)
        self.before = self.cumulative[np.searchsorted(places, origin)]
        rest_rate = self.cumulative[np.searchsorted(places, origin + rest)] - self.before
        self.whole_rate = repeats * self.period_rate + rest_rate

    def draw(self, cohorts, random, rate_error=0.0):
        """The evidence of several cohorts, with a row of `genes` for each gene that was hit in each.

        Those rows also have their `cohort` and their `row` in the original evidence. With a `rate_error`, each gene's
        true rate is off by a Gamma factor of that standard deviation.
        """
        genes = self.evidence.genes
        shape = (cohorts, len(genes))
        factor = random.gamma(rate_error**-2, rate_error**2, shape) if rate_error else np.ones(shape)
        counts = {kind: random.poisson(factor * genes[kind].to_numpy()) for kind in self.kinds}
        cohort, row = np.nonzero(sum(counts.values()))
        unplaced = {"offset": UNPLACED, "length": 0, "old": NOT_A_BASE, "new": NOT_A_BASE}
        tables = []
        for kind, count in counts.items():
            gene = np.repeat(np.arange(len(row)), count[cohort, row])
            places = self._places(random, row[gene]) if kind in ("mis", "syn") else unplaced
            tables.append(pd.DataFrame({"gene": gene, "kind": kind, **places}))
        mutations = pd.concat(tables, ignore_index=True)
        mutations = mutations.assign(child=mutations.index, build="GRCh38")
        return replace(
            self.evidence,
            genes=genes.iloc[row].reset_index(drop=True).assign(cohort=cohort, row=row),
            mutations=mutations.reindex(columns=self.evidence.mutations.columns),
        )

    def _places(self, random, gene):
        repeat, within = np.divmod(random.uniform(0, self.whole_rate[gene]), self.period_rate[gene])
        drawn = self.changes.iloc[np.searchsorted(self.cumulative, self.before[gene] + within, "right") - 1]
        return {
            "offset": repeat.astype(int) * self.period[gene] + drawn["offset"].to_numpy(),
            "length": self.length[gene],
            "old": drawn["old"].to_numpy(int),
            "new": drawn["new"].to_numpy(),
        }

    def p_values(self, cohorts, *, seed, rate_error=0.0):
        """For each gene that was hit in each of so many cohorts: its p-values, `cohort` and `significant`."""
        random = np.random.default_rng(seed)
        log10_thresholds = np.log10(self.test(self.store, self.evidence).thresholds)
        tables = []
        for first in range(0, cohorts, TESTED_TOGETHER):
            drawn = self.draw(min(TESTED_TOGETHER, cohorts - first), random, rate_error)
            table = self.test(self.store, drawn).p_values(np.ones(len(drawn.mutations), bool))
            table["cohort"] = first + drawn.genes["cohort"]
            table["significant"] = table["log10_p"] < log10_thresholds[drawn.genes["row"]]
            tables.append(table)
        return pd.concat(tables, ignore_index=True)


def _standardised(columns):
    return (columns - columns.mean(axis=0)) / columns.std(axis=0)


def with_trios(evidence, trios):
    """The same genes' expectations in a cohort of another size."""
    genes = evidence.genes
    scaled = genes[["lof", "mis", "inframe", "syn"]].mul(trios / genes["trios"], axis=0)
    return replace(evidence, genes=genes.assign(**scaled, trios=trios))
