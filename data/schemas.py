"""Every table of the store, declared once. `make docs` writes docs/store-columns.md from this file."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace

import pandas as pd
import pyarrow as pa

TEXT = pa.string()
BYTES = pa.binary()
INT = pa.int64()
REAL = pa.float64()
FLAG = pa.bool_()
COUNTS = pa.list_(pa.int32())
POSITIONS = pa.list_(INT)


@dataclass(frozen=True)
class Column:
    """One column. `doc` is its meaning, as the manual gives it."""

    name: str
    type: pa.DataType
    doc: str
    _: KW_ONLY
    nullable: bool = False


@dataclass(frozen=True)
class Table:
    """No two rows agree in all columns of the `key`. A data set may lack a table that is `optional`."""

    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()
    optional: bool = False

    @property
    def arrow(self) -> pa.Schema:
        """The schema as Parquet writers take it."""
        return pa.schema(pa.field(column.name, column.type, column.nullable) for column in self.columns)

    def check(self, frame: pd.DataFrame) -> pa.Table:
        """Convert a frame to Arrow, refusing wrong columns, types, nulls and repeated keys."""
        names = [column.name for column in self.columns]
        if sorted(frame.columns) != sorted(names):
            raise ValueError(f"columns {sorted(frame.columns)} are not {sorted(names)}")
        if self.key and frame.duplicated(list(self.key)).any():
            raise ValueError(f"key {self.key} repeats")
        arrays = []
        for column in self.columns:
            array = pa.array(frame[column.name], from_pandas=True)
            if array.null_count and not column.nullable:
                raise ValueError(f"column {column.name} has missing values")
            if array.null_count == len(array):  # pandas may have given it a type that cannot be cast
                arrays.append(pa.nulls(len(array), column.type))
            else:
                arrays.append(array.cast(column.type))
        return pa.table(arrays, names=names)


GENE = Column("gene", TEXT, "Current HGNC symbol; the source's own name where none was found")
SYMBOL = Column("symbol", TEXT, "Symbol as the source wrote it")
TRANSCRIPT = Column("transcript", TEXT, "Transcript that the values are for", nullable=True)
CHROM = Column("chrom", TEXT, "Chromosome, without `chr`", nullable=True)
LINE = Column("line", INT, "Line of the source file")
STATE = Column("state", INT, "State number, from 1")


def _constraint_columns(kind: str, name: str) -> tuple[Column, ...]:
    return (
        Column(f"obs_{kind}", INT, f"Rare {name} variants observed", nullable=True),
        Column(f"exp_{kind}", REAL, f"Rare {name} variants expected", nullable=True),
        Column(f"oe_{kind}", REAL, "Observed over expected", nullable=True),
        Column(f"oe_{kind}_lower", REAL, "Lower end of its 90% interval", nullable=True),
        Column(f"oe_{kind}_upper", REAL, "Upper end of its 90% interval", nullable=True),
        Column(f"{kind}_z", REAL, "Z score; positive means constrained", nullable=True),
    )


ENRICHMENTS = Table(
    (STATE, Column("annotation", TEXT, "Annotation"), Column("fold", REAL, "Fold enrichment", nullable=True)),
    key=("state", "annotation"),
)

SEQUENCE = Column("chrom", TEXT, "Sequence name as written")
SPAN = (Column("start", INT, "First base, 0-based"), Column("end", INT, "One past the last base"))
SEQUENCES = Table(
    (Column("chrom", TEXT, "Sequence name"), Column("size", INT, "Its whole length")),
    key=("chrom",),
    optional=True,
)
BIN = (
    SEQUENCE,
    *SPAN,
    Column("states", COUNTS, "Bases in each state, from 0 (not known)"),
    Column("aligned", COUNTS, "Bases at which each species aligns, in the order of the manifest's `species`"),
    Column("matched", COUNTS, "Bases at which each species matches"),
)
CHANGE = (
    Column("state", INT, "State of the reference base"),
    Column("alt_state", INT, "State of the alternate base"),
    Column("substitutions", INT, "Possible single-base substitutions that make this change"),
)

CLASS = (
    Column("class", TEXT, "Its level in each track that marks it"),
    Column("sites", REAL, "Bases that could be used"),
)
CLASS_FACTS = (
    Column("flag", TEXT, "Why it is unreliable; else empty"),
    Column("cell", TEXT, "Cell type; may be empty"),
    Column("bases", INT, "Aligned bases of the class", nullable=True),
)


def _estimates(**meanings: str) -> Iterator[Column]:
    for name, meaning in meanings.items():
        yield Column(name, REAL, meaning, nullable=True)
        yield Column(f"{name}_se", REAL, "Its standard error", nullable=True)


def _ratio_tests(*names: str) -> Iterator[Column]:
    for name in names:
        yield Column(f"{name}_lrt", REAL, f"Twice the log likelihood ratio against {name} = 0", nullable=True)
        yield Column(f"{name}_log10_p", REAL, "Its log10 p", nullable=True)


SCHEMAS: dict[str, dict[str, Table]] = {
    "genes": {
        "genes": Table(
            (
                Column("gene", TEXT, "Current symbol"),
                Column("hgnc_id", INT, "HGNC ID, without the prefix", nullable=True),
                Column("ensembl_id", TEXT, "Ensembl gene ID", nullable=True),
                Column("name", TEXT, "Full name"),
                CHROM,
                Column("start_grch38", INT, "Start of the MANE transcript on GRCh38, 0-based", nullable=True),
                Column("coding", FLAG, "Codes for a protein"),
                Column("pseudoautosomal", FLAG, "Lies on both X and Y"),
            ),
            key=("gene",),
        ),
        "names": Table(
            (
                Column("name", TEXT, "A symbol or ID, in upper case"),
                Column("gene", TEXT, "Current symbol of a gene that it can mean"),
                Column(
                    "match",
                    TEXT,
                    "`id`, `current`, `recent` (approved in 2016 or 2022), `previous` or `alias`",
                ),
            ),
            key=("name", "gene"),
        ),
    },
    "rates": {
        "rates": Table(
            (
                GENE,
                SYMBOL,
                TRANSCRIPT,
                CHROM,
                Column("bp", INT, "Coding length", nullable=True),
                Column("syn", REAL, "Synonymous mutations per chromosome copy per generation"),
                Column("mis", REAL, "The same for missense"),
                Column("lof", REAL, "The same for nonsense, essential splice and frameshift"),
                Column("estimated", FLAG, "Estimated from coding length or from gnomAD; for per-gene tests only"),
            ),
            key=("symbol",),
        ),
        "parts": Table(
            (
                SYMBOL,
                Column("non", REAL, "The nonsense part of `lof`"),
                Column("splice", REAL, "Its essential splice part"),
                Column("frameshift", REAL, "Its frameshift part"),
                Column("stop_lost", REAL, "The rate of losing the stop codon, which is in no class"),
            ),
            key=("symbol",),
            optional=True,
        ),
        "skipped": Table(
            (SYMBOL, Column("transcript", TEXT, "A transcript that was not used"), Column("reason", TEXT, "Why")),
            optional=True,
        ),
    },
    "constraint": {
        "constraint": Table(
            (
                GENE,
                SYMBOL,
                TRANSCRIPT,
                CHROM,
                *_constraint_columns("syn", "synonymous"),
                *_constraint_columns("mis", "missense"),
                *_constraint_columns("lof", "nonsense and essential splice"),
                Column("pli", REAL, "Probability of LoF intolerance", nullable=True),
                Column("flags", TEXT, "The release's warnings, joined by commas"),
            ),
            key=("gene",),
        ),
        "mutability": Table(
            (
                GENE,
                Column("bp", INT, "Coding length", nullable=True),
                Column("mu_syn", REAL, "Synonymous mutability", nullable=True),
                Column("mu_mis", REAL, "Missense mutability", nullable=True),
                Column("mu_lof", REAL, "Nonsense and essential splice mutability", nullable=True),
            ),
            key=("gene",),
            optional=True,
        ),
    },
    "regional_constraint": {
        "regions": Table(
            (
                GENE,
                SYMBOL,
                TRANSCRIPT,
                CHROM,
                *SPAN,
                Column("published_first", INT, "First residue on that transcript, from 1"),
                Column("published_last", INT, "Last residue on it; the stop codon counts"),
                Column("first", INT, "First residue on the bundled protein", nullable=True),
                Column("last", INT, "Last residue on it", nullable=True),
                Column("unplaced", TEXT, "Why it has no place on the bundled protein; usually empty"),
                Column("observed", INT, "Rare missense variants observed"),
                Column("expected", REAL, "Rare missense variants expected"),
                Column("oe", REAL, "Observed over expected"),
            )
        ),
    },
    "domains": {
        "domains": Table(
            (
                GENE,
                Column("residues", INT, "Length of the isoform that the domain is on"),
                Column("first", INT, "First residue, from 1"),
                Column("last", INT, "Last residue"),
                Column("name", TEXT, "Name of the domain"),
                Column("source", TEXT, "`InterPro`, or `CDD` for NCBI's Conserved Domain Database"),
            )
        ),
    },
    "clinvar": {
        "variants": Table(
            (
                Column("gene", TEXT, "Current HGNC symbol; empty outside the bundled transcripts"),
                Column("residue", INT, "Residue of the bundled protein, from 1", nullable=True),
                Column("effect", TEXT, "Effect on the bundled transcript, such as `nonsense`"),
                CHROM,
                Column("start", INT, "Position, 0-based"),
                Column("ref", TEXT, "Reference allele, as in VCF"),
                Column("alt", TEXT, "Alternate allele"),
                Column("significance", TEXT, "`Pathogenic`, `Likely pathogenic` or `Pathogenic/Likely pathogenic`"),
                Column("disease", TEXT, "Its diseases that have a MONDO ID, joined by semicolons; may be empty"),
                Column("clinvar_id", INT, "ClinVar's variation ID"),
            ),
            key=("gene", "clinvar_id", "chrom"),
        ),
    },
    "diseases": {
        "diseases": Table(
            (
                GENE,
                SYMBOL,
                Column("disease", TEXT, "Name of the disease"),
                Column("confidence", TEXT, "The source's confidence, such as `definitive` or `little evidence`"),
                Column("inheritance", TEXT, "In words, such as `Autosomal dominant`"),
                Column("mechanism", TEXT, "In words, such as `loss of function`"),
                Column("is_dominant", FLAG, "Monoallelic or X-linked"),
            )
        ),
    },
    "gene_sets": {
        "sets": Table(
            (
                Column("gene_set", TEXT, "ID, such as `fmrp` or `GO:0045202`"),
                Column("title", TEXT, "Name shown to people"),
                Column("genes", INT, "Number of members"),
            ),
            key=("gene_set",),
        ),
        "members": Table((Column("gene_set", TEXT, "ID of the set"), GENE, SYMBOL)),
    },
    "cohort": {
        "entries": Table(
            (
                LINE,
                Column("person", TEXT, "Child's ID; empty if not given"),
                Column("chrom", TEXT, "Chromosome, without `chr`; empty if not given"),
                Column("start", INT, "Position, 0-based", nullable=True),
                Column("ref", TEXT, "Reference allele as written"),
                Column("alt", TEXT, "Alternate allele as written"),
                Column("variant", TEXT, "The source's own name for the variant"),
                SYMBOL,
                Column("gene_id", TEXT, "HGNC or Ensembl gene ID as written"),
                Column("transcript", TEXT, "Transcript as written; `*` if the rows are unnamed transcripts"),
                Column("consequence", TEXT, "Consequence terms as written"),
                Column("canonical", INT, "2 for MANE Select, 1 for canonical, else 0"),
                Column("skip", TEXT, "Why the entry is set aside, such as `filtered`; usually empty"),
            )
        ),
        "mutations": Table(
            (
                LINE,
                Column("gene", TEXT, "Current HGNC symbol"),
                Column("effect", TEXT, "The coding effect chosen for the mutation, such as `nonsense`"),
                Column("chrom", TEXT, "Chromosome, without `chr`; empty if not given"),
                Column("start", INT, "Position, 0-based", nullable=True),
                Column("ref", TEXT, "Reference allele as written"),
                Column("alt", TEXT, "Alternate allele as written"),
            )
        ),
    },
    "species": {
        "species": Table(
            (
                Column("species", TEXT, "UCSC assembly name"),
                Column("name", TEXT, "Common name"),
                Column("clade", TEXT, "Clade"),
                Column("rank", INT, "Rank by divergence from human"),
            ),
            key=("species",),
        ),
    },
    "state_model": {
        "states": Table(
            (
                STATE,
                Column("rank", INT, "Row of the heatmap, from 0"),
                Column("group", TEXT, "Letter of the group inferred by clustering"),
                Column("initial", REAL, "Initial probability", nullable=True),
                Column("share", REAL, "Fraction of bases, from the enrichment table", nullable=True),
            ),
            key=("state",),
        ),
        "species": Table(
            (
                Column("species", TEXT, "Name in the alignment"),
                Column("rank", INT, "Column of the heatmap, from 0"),
                Column("name", TEXT, "Common name, else the name in the alignment"),
                Column("clade", TEXT, "Clade", nullable=True),
                Column("distance", REAL, "Branch length to the reference", nullable=True),
            ),
            key=("species",),
        ),
        "emissions": Table(
            (
                STATE,
                Column("species", TEXT, "Name in the alignment"),
                Column("aligned", REAL, "P(aligned)"),
                Column("unaligned", REAL, "P(not aligned), kept because 1 - p loses small values"),
                Column("match", REAL, "P(match given aligned)"),
                Column("mismatch", REAL, "P(mismatch given aligned)"),
            ),
            key=("state", "species"),
        ),
        "transitions": Table(
            (STATE, Column("next", INT, "State of the next base"), Column("p", REAL, "Probability")),
            key=("state", "next"),
            optional=True,
        ),
        "enrichments": replace(ENRICHMENTS, optional=True),
        "notes": Table((STATE, Column("note", TEXT, "What its authors found of it")), key=("state",), optional=True),
        "training": Table(
            (
                Column("iteration", INT, "Iteration, from 1"),
                Column("log_likelihood", REAL, "Log likelihood of the iteration's sample, before its update"),
                Column("bases", INT, "Bases in the sample"),
            ),
            key=("iteration",),
            optional=True,
        ),
    },
    "enrichment": {
        "enrichments": ENRICHMENTS,
        "shares": Table((STATE, Column("share", REAL, "Fraction of the segmented bases")), key=("state",)),
        "annotations": Table(
            (
                Column("annotation", TEXT, "Annotation"),
                Column("features", REAL, "Effective number of its merged intervals on the segmentation"),
            ),
            key=("annotation",),
            optional=True,
        ),
    },
    "segmentation": {
        "segments": Table((SEQUENCE, *SPAN, STATE)),
        "coverage": Table(
            (STATE, Column("bases", INT, "Bases in the state"), Column("segments", INT, "Runs of the state")),
            key=("state",),
        ),
        "bins_10kb": Table(
            (
                SEQUENCE,
                Column(
                    "start", INT, "First base of the bin, 0-based. Only sequences of over 100,000 segments have bins"
                ),
                Column("end", INT, "One past its last base"),
                STATE,
                Column("bases", INT, "The bin's bases in the state; a state with none has no row"),
            ),
            optional=True,
        ),
        "sequences": SEQUENCES,
    },
    "alleles": {
        "bases": Table(
            (
                SEQUENCE,
                Column("start", INT, "Position, 0-based"),
                Column("ref", TEXT, "The reference base; `N` for any other, or if not known"),
                *(Column(base, pa.int16(), f"State if the base is {base}") for base in "ACGT"),
                Column("state", pa.int16(), "State of the reference as it is; 0 if not known"),
            )
        ),
        "bins_1kb": Table(
            (
                *BIN,
                Column(
                    "outcomes",
                    pa.binary(),
                    "For every five species, a byte per base. Its digits in base 3, lowest first, are "
                    "0 unaligned, 1 mismatch and 2 match",
                ),
            )
        ),
        "bins_100kb": Table(BIN),
        "regions": Table((SEQUENCE, *SPAN, Column("bases", INT, "Covered bases; a gap of 100 kb ends a region"))),
        "changes": Table(
            (
                SEQUENCE,
                *CHANGE,
                Column("in_context", INT, "Those whose two neighbouring bases are known"),
                Column("rate", REAL, "Their summed trinucleotide mutation rate"),
            ),
            key=("chrom", "state", "alt_state"),
        ),
        "agreement": Table(
            (
                Column("flank", INT, "W: bases on each side of the window's centre"),
                Column("sampled", INT, "Substitutions drawn at random"),
                Column("agreeing", INT, "Those to which the window gives the exact state"),
            ),
            key=("flank",),
            optional=True,
        ),
        "sequences": SEQUENCES,
    },
    "state_changes": {
        "changes": Table((Column("annotation", TEXT, "Annotation"), *CHANGE), key=("annotation", "state", "alt_state")),
    },
    "fitcons": {
        "classes": Table(
            (
                *CLASS,
                *_estimates(
                    rho="Fraction of sites under selection",
                    eta="Divergence at those sites, relative to neutral",
                    gamma="Rare polymorphism at those sites, relative to neutral",
                    adaptive_per_kb="Adaptive substitutions per kb",
                    weak_per_kb="Weakly deleterious polymorphisms per kb",
                ),
                *_ratio_tests("rho", "eta", "gamma"),
                Column("log_likelihood", REAL, "Log likelihood at the estimates", nullable=True),
                Column("beta1", REAL, "Fraction of neutral polymorphisms with a rare derived allele", nullable=True),
                Column("beta2", REAL, "The same with an intermediate one", nullable=True),
                Column("beta3", REAL, "The same with a common one", nullable=True),
                *CLASS_FACTS,
                Column("neutral_bases", INT, "Those of them that were taken as neutral", nullable=True),
            )
        )
    },
    "fitconsd": {
        "classes": Table(
            (
                *CLASS,
                Column("score", REAL, "1 - scale / neutral_scale", nullable=True),
                Column("score_low", REAL, "Lower end of its 95% interval", nullable=True),
                Column("score_high", REAL, "Upper end", nullable=True),
                Column("scale", REAL, "The factor for the neutral tree's branches that fits the class", nullable=True),
                Column("neutral_scale", REAL, "The one that fits the neutral sites near it", nullable=True),
                *CLASS_FACTS,
            )
        )
    },
    "scores": {
        "scores": Table(
            (
                SEQUENCE,
                *SPAN,
                Column("score", pa.float32(), "The score; PHRED, if there is a raw one"),
                Column("ref", TEXT, "Reference allele, if it is by allele", nullable=True),
                Column("alt", TEXT, "Alternate allele", nullable=True),
                Column("raw", pa.float32(), "Raw score", nullable=True),
            ),
            optional=True,
        ),
        "bins": Table(
            (
                SEQUENCE,
                *SPAN,
                Column("bases", INT, "Scored bases in this kilobase"),
                Column("total", REAL, "Their summed score; by allele, each base's highest"),
            ),
            optional=True,
        ),
        "values": Table(
            (Column("score", pa.float32(), "A value"), Column("bases", INT, "Bases that have it")), optional=True
        ),
        "lengths": Table(
            (
                Column("length", INT, "Length of a run of one value, in bases"),
                Column("segments", INT, "Runs of that length"),
            ),
            optional=True,
        ),
        "sequences": SEQUENCES,
        "files": Table(
            (
                SEQUENCE,
                Column("end", INT, "One past its last scored base; in a bigWig, its length"),
                Column("path", TEXT, "A file that is read in place. A score with this table has no other"),
                Column("fingerprint", TEXT, "Its size, its time of change, and a digest of its two ends"),
                Column("index", TEXT, "Its tabix index; none for a bigWig", nullable=True),
                Column("index_fingerprint", TEXT, "The same of the index", nullable=True),
            ),
            optional=True,
        ),
    },
    "score_model": {
        "weights": Table(
            (
                Column("feature", TEXT, "A feature, one of its levels, or `intercept`"),
                Column("part", TEXT, "`all`, or `coding` and `noncoding`"),
                Column("weight", REAL, "Log odds of being simulated, per unit"),
            )
        ),
        "validation": Table(
            (
                Column("labels", TEXT, "`true`, or `shuffled` as a control"),
                Column("part", TEXT, "Which of the held-out changes were scored"),
                Column("simulated", INT, "How many of them are simulated"),
                Column("derived", INT, "How many are real"),
                Column("auroc", REAL, "Area under the ROC curve"),
                Column("low", REAL, "Lower end of its 95% interval", nullable=True),
                Column("high", REAL, "Upper end", nullable=True),
            )
        ),
    },
    "labelled": {
        "variants": Table(
            (
                Column("row", INT, "The variant's number, from 0"),
                replace(SEQUENCE, nullable=True),
                Column("start", INT, "Position, 0-based", nullable=True),
                Column("ref", TEXT, "Reference allele", nullable=True),
                Column("alt", TEXT, "Alternate allele", nullable=True),
                Column("label", REAL, "1 for a positive, 0 for a negative", nullable=True),
                Column("effect", REAL, "Measured effect", nullable=True),
                Column("element", TEXT, "The element or experiment that it was measured in", nullable=True),
                Column("consequence", TEXT, "As written", nullable=True),
                Column("frequency", REAL, "Allele frequency", nullable=True),
                Column("tss_distance", REAL, "Bases to the nearest transcription start", nullable=True),
            )
        ),
        "scores": Table(
            (
                Column("row", INT, "The variant's number"),
                Column("score", TEXT, "The score's name"),
                Column("value", REAL, "Its value"),
            )
        ),
    },
    "genome": {
        "packed": Table(
            (
                SEQUENCE,
                *SPAN,
                Column("bases", BYTES, "Four bases a byte, the first in the lowest two bits: A 0, C 1, G 2, T 3"),
                Column("unknown", POSITIONS, "Start and end of each run of N in turn; a block of N alone has no row"),
            ),
            optional=True,
        ),
        "letters": Table(
            (SEQUENCE, *SPAN, Column("letters", TEXT, "A, C, G, T or N, in place of `packed` in a genome of 0.3.0")),
            optional=True,
        ),
        "sequences": replace(SEQUENCES, optional=False),
    },
    "gene_models": {
        "transcripts": Table(
            (
                Column("symbol", TEXT, "Gene name as written; else its ID, or the transcript's"),
                Column("gene_id", TEXT, "Gene ID as written; else the same as `symbol`"),
                Column("transcript", TEXT, "Transcript ID as written"),
                SEQUENCE,
                Column("strand", TEXT, "`+`, `-` or `.`"),
                *SPAN,
                Column("exons", POSITIONS, "Start and end of each exon in turn, ascending"),
                Column("cds", POSITIONS, "The same for the coding parts, with the stop codon if the file marks one"),
                Column("phase", INT, "Bases before the first whole codon"),
                Column("canonical", INT, "2 for MANE Select, 1 for canonical, else 0"),
                Column("biotype", TEXT, "The transcript's type as written; may be empty"),
            )
        ),
    },
    "chain": {
        "blocks": Table(
            (
                Column("chrom", TEXT, "Sequence of the assembly that the chain leads from"),
                Column("size", INT, "Its whole length"),
                *SPAN,
                Column("target_chrom", TEXT, "Sequence of the assembly that it leads to"),
                Column("target_size", INT, "Its whole length"),
                Column("target_start", INT, "The block's lowest position there, 0-based"),
                Column("inverted", FLAG, "The two run in opposite directions"),
            )
        ),
    },
    "state_rates": {
        "rates": Table(
            (
                SEQUENCE,
                STATE,
                Column("alt_state", INT, "State of the alternate base; 0 for a segmentation, which has none"),
                Column("in_context", INT, "Possible substitutions whose two neighbouring bases are known"),
                Column("rate", REAL, "Their summed trinucleotide mutation rate"),
            ),
            key=("chrom", "state", "alt_state"),
        ),
    },
}
